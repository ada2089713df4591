//! Lists of axes, which a model may supply only at run time.
//!
//! A tensor's rank is always known, so such a list becomes a [`Flag`] for each axis. With a
//! constant list every flag is constant, and the expressions here fold to plain sizes.

use eyrie_graph::build::Flag;
use eyrie_graph::{Builder, ElementType, Relation, Result, Size, Symbol, limits};

use crate::node::Node;

/// Distinct axes of a tensor.
pub struct Axes {
    positions: Vec<Size>,
    rank: usize,
}

/// The most axes among which a value that comes at run time may choose. Each size is then an
/// expression in all of the choices, and the work on those grows steeply.
const MOST_CHOICES: usize = 12;

/// Refuses a choice at run time among too many axes.
pub fn check_choices(n: &Node, count: usize) -> Result<()> {
    let refusal = || format!("a run-time choice can be among {MOST_CHOICES} axes, not {count}");
    if count > MOST_CHOICES { Err(n.error(refusal())) } else { Ok(()) }
}

/// `position` in `0..size`, counted from the end if it is negative.
pub fn from_end(position: &Size, size: &Size) -> Size {
    position + Flag::less(position, 0).select(size, 0)
}

impl Axes {
    pub fn new(b: &mut Builder, n: &Node, list: &[Size], rank: usize) -> Result<Self> {
        limits::check_rank(rank).map_err(|refusal| n.error(refusal))?;
        n.ensure(list.len() <= rank, "more axes are listed than the tensor has")?;
        let mut positions: Vec<Size> = Vec::new();
        for axis in list {
            let position = match axis.as_const() {
                Some(axis) => n.axis_of(axis, rank)?.into(),
                None => {
                    check_choices(n, rank)?;
                    let message = "an axis must be within the rank";
                    b.check(axis, Relation::AtMost, &(rank - 1).into(), message)?;
                    b.check(&-Size::from(rank), Relation::AtMost, axis, message)?;
                    axis.modulo(rank)
                }
            };
            let repeats = Flag::any(positions.iter().map(|other| Flag::equal(other, &position)));
            n.ensure(repeats.known() != Some(true), "an axis is listed twice")?;
            b.check(&repeats.into(), Relation::Equal, &Size::ZERO, "no axis may be listed twice")?;
            positions.push(position);
        }
        Ok(Self { positions, rank })
    }

    /// The axes in `list`, or without one all of them.
    pub fn or_all(b: &mut Builder, n: &Node, list: Option<Vec<Size>>, rank: usize) -> Result<Self> {
        list.map_or(Ok(Self::leading(rank, rank)), |list| Self::new(b, n, &list, rank))
    }

    /// The first `count` axes.
    pub fn leading(count: usize, rank: usize) -> Self {
        Self { positions: (0..count.min(rank)).map(Size::from).collect(), rank }
    }

    pub fn len(&self) -> usize {
        self.positions.len()
    }

    /// The axes, if they are known when compiling.
    pub fn fixed(&self) -> Option<Vec<usize>> {
        self.positions.iter().map(Size::as_usize).collect()
    }

    pub fn contains(&self, axis: usize) -> Flag {
        Flag::any(self.positions.iter().map(|position| Flag::equal(position, axis)))
    }

    /// Of `values`, which has one for each listed axis, the one for `axis`, or else `default`.
    pub fn pick(&self, axis: usize, values: &[Size], default: impl Into<Size>) -> Size {
        let default = default.into();
        let changes = self.positions.iter().zip(values);
        let changes = changes.map(|(at, value)| Flag::equal(at, axis).select(value - &default, 0));
        changes.sum::<Size>() + default
    }

    /// What [`pick`](Self::pick) gives for each axis, with 0 for a default. Unless the list is
    /// constant, symbols stand for these long expressions, whose products would be longer still.
    pub fn spread(&self, b: &mut Builder, values: &[Size]) -> Result<Vec<Size>> {
        let picks = Vec::from_iter((0..self.rank).map(|axis| self.pick(axis, values, 0)));
        if self.positions.iter().all(|at| at.as_const().is_some()) {
            return Ok(picks);
        }
        // The axes are distinct, so each pick is one of the values, or 0.
        let least = values.iter().map(Size::lower_bound).fold(0, i64::min);
        let most = values.iter().map(Size::upper_bound).fold(0, i64::max);
        let tensor = b.tensor_of(ElementType::I64, &[self.rank], &picks)?;
        let name = |axis| {
            let symbol = b.symbol("pick", least, most);
            b.bind(symbol, tensor, axis)
        };
        Ok((0..self.rank).map(name).collect())
    }

    /// `shape` as three sizes: all before the first listed axis, that axis, and all after it.
    pub fn around(&self, b: &mut Builder, shape: &[Size]) -> Result<[Size; 3]> {
        let axis = &self.positions[0];
        let sides: [fn(&Size, usize) -> Flag; 3] =
            [|axis, k| Flag::less(&k.into(), axis), Flag::equal, Flag::less];
        let sizes = sides.map(|is_on_side| {
            let factor = |(k, size)| is_on_side(axis, k).select(size, 1).at_least(0);
            shape.iter().enumerate().map(factor).fold(Size::ONE, |product, size| product * size)
        });
        if axis.as_const().is_some() {
            return Ok(sizes);
        }
        // Symbols stand for these long expressions, whose products would be longer still.
        let tensor = b.tensor_of(ElementType::I64, &[3], &sizes)?;
        Ok([0, 1, 2].map(|side| {
            let most = sizes[side].upper_bound().min(Symbol::LARGEST_SIZE);
            let symbol = b.symbol("side", 0, most);
            b.bind(symbol, tensor, side)
        }))
    }

    /// `shape` without these axes.
    pub fn remove(&self, shape: &[Size]) -> Vec<Size> {
        let size = |to: usize| {
            let sources = to..=to + self.len();
            largest(sources.map(|from| self.keeps(from, to).select(&shape[from], 0)))
        };
        (0..self.rank - self.len()).map(size).collect()
    }

    /// `shape` with a 1 inserted at each of these axes.
    pub fn insert(&self, shape: &[Size]) -> Vec<Size> {
        let size = |to: usize| {
            let sources = shape.iter().enumerate().take(to + 1).skip(to.saturating_sub(self.len()));
            let kept = sources.map(|(from, size)| self.keeps(to, from).select(size, 0));
            largest(kept.chain([self.contains(to).into()]))
        };
        (0..self.rank).map(size).collect()
    }

    /// Whether `axis` is not listed, and has this `number` among those that are not.
    fn keeps(&self, axis: usize, number: usize) -> Flag {
        let before: Size = self.positions.iter().map(|at| Flag::less(at, axis).into()).sum();
        !Flag::any([self.contains(axis), !Flag::equal(&(before + number), axis)])
    }
}

/// A maximum stays one factor in a product of sizes, where a sum would be multiplied out.
fn largest(sizes: impl Iterator<Item = Size>) -> Size {
    sizes.filter(|size| *size != 0).reduce(|a, b| a.at_least(b)).unwrap_or_default()
}
