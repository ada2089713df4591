//! The simplifier and prover of sizes against plain arithmetic, on random expressions.
//!
//! `EYRIE_TEST_EFFORT=100` runs a hundred times as many cases.

use cranelift_entity::EntityRef;
use eyrie_graph::size::{axes, delinearize, linearize};
use eyrie_graph::{Atom, Function, OpKind, Scalar, Size, Symbol};
use fastrand::Rng;

const SYMBOLS: [(&str, i64, i64); 4] =
    [("a", 0, Symbol::LARGEST_SIZE), ("b", 1, Symbol::LARGEST_SIZE), ("c", 2, 6), ("d", -3, 4)];

/// An expression as written, before any simplification.
#[derive(Clone, Debug)]
enum Expr {
    Constant(i64),
    Symbol(usize),
    Axis(usize),
    /// The one index read from data, clamped to the extent of an axis.
    Data(usize),
    Binary(u8, Box<[Expr; 2]>),
}

/// A value for every leaf.
#[derive(Debug)]
struct Point {
    symbols: [i64; 4],
    extents: Vec<i64>,
    position: Vec<i64>,
    data: i64,
}

fn symbol(number: usize) -> Size {
    let (name, min, max) = SYMBOLS[number];
    Symbol { name: name.into(), min, max }.into()
}

fn binary(op: u8, a: Expr, b: Expr) -> Expr {
    Expr::Binary(op, Box::new([a, b]))
}

impl Expr {
    fn random(random: &mut Rng, depth: u32, rank: usize) -> Expr {
        if depth == 0 || random.u8(..6) == 0 {
            return match random.u8(..if rank == 0 { 6 } else { 12 }) {
                0..3 => Expr::Constant(random.i64(-4..=12)),
                3..6 => Expr::Symbol(random.usize(..4)),
                6 => Expr::Data(random.usize(..rank)),
                _ => Expr::Axis(random.usize(..rank)),
            };
        }
        let op = random.choice(*b"+++-**//%%<>").unwrap();
        let [a, b] = [(); 2].map(|()| Expr::random(random, depth - 1, rank));
        match op {
            b'*' | b'/' | b'%' if random.u8(..4) > 0 => binary(op, a, Expr::extent(random)),
            b'/' | b'%' => binary(op, a, binary(b'>', b, Expr::Constant(0))),
            _ => binary(op, a, b),
        }
    }

    /// What a model's sizes look like. Never negative.
    fn extent(random: &mut Rng) -> Expr {
        let constant = Expr::Constant(random.choice([1, 2, 2, 3, 4, 6, 8, 12]).unwrap());
        match random.u8(..12) {
            0..5 => constant,
            5..8 => Expr::Symbol(random.usize(..3)),
            8 => binary(b'*', Expr::extent(random), Expr::extent(random)),
            9 => binary(b'+', Expr::extent(random), Expr::extent(random)),
            _ => binary(random.choice(*b"*/<>").unwrap(), Expr::extent(random), constant),
        }
    }

    fn size(&self, extents: &[Size]) -> Size {
        match self {
            Expr::Constant(value) => (*value).into(),
            Expr::Symbol(number) => symbol(*number),
            Expr::Axis(number) => Size::axis(*number, extents[*number].clone()),
            Expr::Data(number) => Size::data(Scalar::new(0), extents[*number].clone()),
            Expr::Binary(op, operands) => {
                let [a, b] = operands.each_ref().map(|operand| operand.size(extents));
                match op {
                    b'+' => a + b,
                    b'-' => a - b,
                    b'*' => a * b,
                    b'/' => a.floor_div(b),
                    b'%' => a.modulo(b),
                    b'<' => a.at_most(b),
                    _ => a.at_least(b),
                }
            }
        }
    }

    /// `None` where the value is unspecified, or too large to be a size.
    fn value(&self, point: &Point) -> Option<i64> {
        let value = match self {
            Expr::Constant(value) => *value,
            Expr::Symbol(number) => point.symbols[*number],
            Expr::Axis(number) => point.position[*number],
            Expr::Data(number) => point.data.clamp(0, point.extents[*number] - 1),
            Expr::Binary(op, operands) => {
                let (a, b) = (operands[0].value(point)?, operands[1].value(point)?);
                match op {
                    b'+' => a + b,
                    b'-' => a - b,
                    b'*' => a * b,
                    b'/' => a.checked_div_euclid(b)?,
                    b'%' => a.checked_rem_euclid(b)?,
                    b'<' => a.min(b),
                    _ => a.max(b),
                }
            }
        };
        (value.abs() < 1 << 30).then_some(value)
    }
}

impl Point {
    /// `None` if the iteration space came out empty, or huge.
    fn random(random: &mut Rng, extents: &[Expr]) -> Option<Point> {
        let mut between = |low: i64, high: i64| match random.u8(..4) {
            0 => low,
            1 => high,
            _ => random.i64(low..=high),
        };
        let symbols = SYMBOLS.map(|(_, min, max)| between(min, max.min(13)));
        let mut point = Point { symbols, extents: vec![], position: vec![], data: between(-2, 20) };
        for extent in extents {
            let extent = extent.value(&point).filter(|extent| (1..1 << 15).contains(extent))?;
            point.extents.push(extent);
            point.position.push(between(0, extent - 1));
        }
        Some(point)
    }

    fn evaluate(&self, size: &Size) -> i64 {
        size.evaluate(&|leaf| match leaf {
            Atom::Symbol(symbol) => self.symbols[usize::from(symbol.name.as_bytes()[0] - b'a')],
            Atom::Axis { number, .. } => self.position[*number],
            _ => self.data,
        })
    }
}

/// A random iteration space, and some points of it.
struct Space {
    seed: u64,
    random: Rng,
    extents: Vec<Size>,
    points: Vec<Point>,
}

fn spaces(count: u64) -> impl Iterator<Item = Space> {
    let effort = std::env::var("EYRIE_TEST_EFFORT").map_or(1, |effort| effort.parse().unwrap());
    (0..count * effort).map(|seed| {
        let mut random = Rng::with_seed(seed);
        let written: Vec<_> = (0..random.usize(1..=4)).map(|_| Expr::extent(&mut random)).collect();
        let points = (0..24).filter_map(|_| Point::random(&mut random, &written)).collect();
        Space { seed, random, extents: written.iter().map(|e| e.size(&[])).collect(), points }
    })
}

impl Space {
    fn expression(&mut self, depth: u32) -> (Expr, Size) {
        let written = Expr::random(&mut self.random, depth, self.extents.len());
        let size = written.size(&self.extents);
        (written, size)
    }

    fn assert_equal(&self, size: &Size, expected: impl Fn(&Point) -> Option<i64>) {
        for point in &self.points {
            if let Some(expected) = expected(point) {
                assert_eq!(
                    point.evaluate(size),
                    expected,
                    "seed {}: {size} at {point:?}",
                    self.seed
                );
            }
        }
    }
}

#[test]
fn simplifying_keeps_the_value() {
    for mut space in spaces(1000) {
        let (written, size) = space.expression(4);
        space.assert_equal(&size, |point| written.value(point));
        space.assert_equal(&size.recombine(), |point| written.value(point));
    }
}

#[test]
fn what_is_proved_is_true() {
    for mut space in spaces(1000) {
        let (written, size) = space.expression(3);
        let values: Vec<_> = space.points.iter().filter_map(|point| written.value(point)).collect();
        let (Some(&least), Some(&most)) = (values.iter().min(), values.iter().max()) else {
            continue;
        };
        // Each claim is false by the narrowest margin.
        let proved = (&size - least - 1).is_nonnegative() || size.is_at_most(most - 1);
        let bounded = size.lower_bound() <= least && most <= size.upper_bound();
        assert!(!proved && bounded, "seed {}: {size} takes {least} and {most}", space.seed);
    }
}

#[test]
fn a_product_of_many_unbounded_sizes_proves_nothing_false() {
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| Size::from(Symbol::size(name)));
    let positive = |size: &Size| size + 1;
    for count in [&a * &b, &a * &b * &c, &a * &b * &c * &d, positive(&a) * positive(&b) * &c] {
        for step in [2, 16, 64] {
            let (panel, lane) = (Size::axis(0, count.ceil_div(step)), Size::axis(1, step.into()));
            assert!(!(panel * step + lane).is_below(&count), "the last panel of {count} overhangs");
        }
        assert!(!(&count * 2).is_at_most(&count) && count.is_at_most(&count * 2), "{count}");
    }
}

#[test]
fn substituting_keeps_the_value() {
    for mut space in spaces(300) {
        let (written, size) = space.expression(3);
        let (inner, index) = space.expression(2);
        let moved = size.with_axis(0, &index.modulo(&space.extents[0]));
        space.assert_equal(&moved, |point| {
            let mut position = point.position.clone();
            position[0] = inner.value(point)?.rem_euclid(point.extents[0]);
            written.value(&Point { position, extents: point.extents.clone(), ..*point })
        });
        for point in space.points.iter().take(4) {
            let fixed = size.substitute(&|atom| {
                matches!(atom, Atom::Symbol(_)).then(|| point.evaluate(&atom.clone().into()).into())
            });
            if let Some(expected) = written.value(point) {
                assert_eq!(point.evaluate(&fixed), expected, "seed {}: {size}", space.seed);
            }
        }
    }
}

#[test]
fn a_reshape_and_its_inverse_cancel() {
    for space in spaces(500).filter(|space| !space.points.is_empty()) {
        let (shape, seed) = (&space.extents, space.seed);
        let offset = Size::axis(0, Size::product(shape));
        let back = linearize(&delinearize(&offset, shape), shape);
        assert_eq!(back, offset, "seed {seed}: {shape:?}");
        let index = axes(shape);
        let back = delinearize(&linearize(&index, shape), shape);
        assert_eq!(back, index, "seed {seed}: {shape:?}");
    }
}

#[test]
fn a_reshape_keeps_the_offset() {
    for mut space in spaces(300) {
        let mut shape = space.extents.clone();
        space.random.shuffle(&mut shape);
        let offset = linearize(&axes(&space.extents), &space.extents);
        let index = delinearize(&offset, &shape);
        let plain = |point: &Point| {
            point.position.iter().zip(&point.extents).fold(0, |offset, (i, size)| offset * size + i)
        };
        space.assert_equal(&linearize(&index, &shape), |point| Some(plain(point)));
        for (axis, size) in index.iter().enumerate() {
            let (stride, extent) = (Size::product(&shape[axis + 1..]), &shape[axis]);
            space.assert_equal(size, |p| Some(plain(p) / p.evaluate(&stride) % p.evaluate(extent)));
        }
    }
}

#[test]
fn printed_sizes_read_back() {
    for mut space in spaces(300) {
        let written = Expr::random(&mut space.random, 4, 0);
        let text = format!(
            r#"function f<b in 1.., c in 2..=6, d in -3..=4>(x = %0: i1[a, b, c, d]) {{
                check {} == 0 "" return }}"#,
            written.size(&[])
        );
        let function: Function = text.parse().unwrap();
        let OpKind::Check(check) = &function.body.ops[0].kind else { unreachable!() };
        space.assert_equal(&check.left, |point| written.value(point));
    }
}
