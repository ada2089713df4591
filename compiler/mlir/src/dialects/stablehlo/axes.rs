//! Attributes that name axes, or that hold a number for each.

use crate::prelude::*;

/// The different axes that the attribute at `path` lists, of `rank`. If it is absent, none.
pub fn axes(n: &Node, path: &str, rank: usize) -> Result<Vec<usize>> {
    let axes = n.get_or(path, Vec::new())?;
    check_axes(n, path, &axes, rank).map(|()| axes)
}

pub fn check_axes(n: &Node, what: &str, axes: &[usize], rank: usize) -> Result<()> {
    let what = what.rsplit('/').next().unwrap_or(what);
    for (position, axis) in axes.iter().enumerate() {
        if *axis >= rank {
            return Err(n.error(format!("axis {axis}, in {what}, is beyond the rank of {rank}")));
        } else if axes[..position].contains(axis) {
            return Err(n.error(format!("axis {axis} is in {what} twice")));
        }
    }
    Ok(())
}

/// The axis that `signed` names. A negative one counts from the end.
pub fn from_end(n: &Node, signed: i64, rank: usize) -> Result<usize> {
    let axis = usize::try_from(if signed < 0 { signed + rank as i64 } else { signed });
    let axis = axis.ok().filter(|&axis| axis < rank);
    axis.ok_or_else(|| n.error(format!("axis {signed} is beyond the rank of {rank}")))
}

/// The axes that are not among `taken`, in order.
pub fn others(rank: usize, taken: &[usize]) -> Vec<usize> {
    (0..rank).filter(|axis| !taken.contains(axis)).collect()
}

pub fn pick(sizes: &[Size], axes: &[usize]) -> Vec<Size> {
    axes.iter().map(|&axis| sizes[axis].clone()).collect()
}

/// Undoes [`pick`]: the index whose `axes`, which are all there are, have `positions`.
pub fn place(axes: &[usize], positions: &[Size]) -> Vec<Size> {
    let mut index = vec![Size::ZERO; axes.len()];
    axes.iter().zip(positions).for_each(|(&axis, position)| index[axis] = position.clone());
    index
}

/// The order of axes that undoes `order`.
pub fn inverse(order: &[usize]) -> Vec<usize> {
    let mut inverse = Vec::from_iter(0..order.len());
    inverse.sort_by_key(|&axis| order[axis]);
    inverse
}

/// The `count` numbers of the attribute `name`, which may be absent if they have a `default`.
pub fn numbers(n: &Node, name: &str, count: usize, default: Option<i64>) -> Result<Vec<Size>> {
    let numbers = match default {
        Some(default) => n.get_or(name, vec![default; count])?,
        None => n.get(name)?,
    };
    counted(n, name, numbers.into_iter().map(Size::from).collect(), count)
}

/// The `count` numbers of operand `k`.
pub fn operand_numbers(n: &mut Node, k: usize, count: usize) -> Result<Vec<Size>> {
    let sizes = n.sizes(k)?;
    counted(n, &format!("operand {k}"), sizes, count)
}

fn counted(n: &Node, what: &str, sizes: Vec<Size>, count: usize) -> Result<Vec<Size>> {
    match sizes.len() {
        found if found == count => Ok(sizes),
        found => Err(n.error(format!("{what} must hold {count} numbers, not {found}"))),
    }
}

/// The one shape of `values`, of which there must be some.
pub fn common_shape(n: &mut Node, values: &[Value]) -> Result<Vec<Size>> {
    let first = values.first().ok_or_else(|| n.error("there is no operand"))?;
    values.iter().try_fold(n.b.shape(*first), |shape, &value| {
        n.b.equate_all(&shape, &n.b.shape(value), "the operands must have one shape")
    })
}
