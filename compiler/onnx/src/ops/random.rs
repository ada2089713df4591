//! Random numbers, as a hash of a seed and the element's position.

use std::f64::consts::TAU;

use eyrie_graph::size::linearize;
use eyrie_graph::{
    BodyBuilder, Builder, ElementType, Literal, Reduction, Result, Scalar, Size, Value, formula,
};

use super::interpolate::{coordinate_type, number};
use super::normalize::check_is_test;
use super::over::Over;
use super::rank::position_of;
use super::{Operator, multi, op};
use crate::node::Node;

const REPEATS: &str = "every call draws the same numbers";

pub const OPERATORS: &[Operator] = &[
    op("RandomUniform", "dtype high low seed shape", uniform).limited(REPEATS),
    op("RandomUniformLike", "dtype high low seed", uniform).limited(REPEATS),
    op("RandomNormal", "dtype mean scale seed shape", normal).limited(REPEATS),
    op("RandomNormalLike", "dtype mean scale seed", normal).limited(REPEATS),
    op("Bernoulli", "dtype seed", bernoulli).limited(REPEATS),
    op("Multinomial", "dtype sample_size seed", multinomial).limited(REPEATS),
    multi("Dropout", "is_test ratio seed", dropout)
        .limited("in training mode, every call drops the same elements"),
];

/// A number in (0, 1) for each `counter`: SplitMix64's output at that step. Without a seed the
/// node's fingerprint stands for one, so that nodes differ and builds repeat.
fn draw(e: &mut BodyBuilder, n: &Node, counter: Size, ty: ElementType) -> Scalar {
    let seed = n.number("seed").map_or(n.fingerprint(), |seed| seed.to_bits() ^ n.scope.instance);
    let constants = [seed, 0x9E37_79B9_7F4A_7C15, 0xBF58_476D_1CE4_E5B9, 0x94D0_49BB_1331_11EB];
    let [seed, golden, first, second] =
        constants.map(|x| e.literal(Literal::from_bits(ElementType::U64, x)));
    // Each trip of a loop has a stream of its own.
    let seed = n.trips.iter().fold(seed, |seed, trip| {
        let trip = number(e, trip + 1, ElementType::U64);
        let z = formula!(e, mul(add(seed, trip), first));
        formula!(e, mul(xor(z, shr(z, 32.0)), second))
    });
    let step = number(e, counter + 1, ElementType::U64);
    let z = formula!(e, add(seed, mul(step, golden)));
    let z = formula!(e, mul(xor(z, shr(z, 30.0)), first));
    let z = formula!(e, mul(xor(z, shr(z, 27.0)), second));
    let bits = if ty == ElementType::F64 { 52 } else { 23 };
    let top = formula!(e, shr(xor(z, shr(z, 31.0)), { f64::from(64 - bits) }));
    let top = e.cast(top, ty);
    formula!(e, mul(add(top, 0.5), { 0.5f64.powi(bits) }))
}

/// A tensor like the input, or as the attributes say, of `element(position, real type)`.
fn generate(
    b: &mut Builder,
    n: &Node,
    element: impl FnOnce(&mut BodyBuilder, Size, ElementType) -> Scalar,
) -> Result<Value> {
    let (shape, ty) = match n.sizes("shape") {
        Some(shape) => (shape, ElementType::F32),
        None => (b.shape(n.input(0)?), b.element(n.input(0)?)),
    };
    shape.iter().try_for_each(|size| b.check_extent(size))?;
    let ty = n.element_type("dtype")?.unwrap_or(ty);
    b.map(&shape, |e, index| {
        let x = element(e, linearize(index, &shape), coordinate_type(ty));
        e.cast(x, ty)
    })
}

fn uniform(b: &mut Builder, n: &Node) -> Result<Value> {
    let (low, high) = (n.float("low", 0.0), n.float("high", 1.0));
    generate(b, n, |e, position, real| {
        let u = draw(e, n, position, real);
        formula!(e, add(mul(u, { high - low }), low))
    })
}

/// The Box–Muller transform.
fn normal(b: &mut Builder, n: &Node) -> Result<Value> {
    let (mean, scale) = (n.float("mean", 0.0), n.float("scale", 1.0));
    generate(b, n, |e, position, real| {
        let [u, v] = [0, 1].map(|k| draw(e, n, &position * 2 + k, real));
        let unit = formula!(e, mul(sqrt(mul(neg(log(u)), 2.0)), cos(mul(v, TAU))));
        formula!(e, add(mul(unit, scale), mean))
    })
}

fn bernoulli(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.input(0)?;
    let (shape, real) = (b.shape(x), coordinate_type(b.element(x)));
    let ty = n.element_type("dtype")?.unwrap_or(b.element(x));
    b.map(&shape, |e, index| {
        let (chance, u) = (e.load(x, index), draw(e, n, linearize(index, &shape), real));
        let chance = e.cast(chance, real);
        let happens = e.lt(u, chance);
        e.cast(happens, ty)
    })
}

/// The class whose log-probability is greatest once Gumbel noise is added.
fn multinomial(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.input(0)?;
    let ([batch, classes], real) = (n.shape(b, x)?, coordinate_type(b.element(x)));
    let shape = [batch, n.count("sample_size", Some(1))?.into(), classes];
    let noisy = b.map(&shape, |e, index| {
        let logit = e.load(x, &[index[0].clone(), index[2].clone()]);
        let (logit, u) = (e.cast(logit, real), draw(e, n, linearize(index, &shape), real));
        formula!(e, sub(logit, log(neg(log(u)))))
    })?;
    let chosen =
        position_of(b, noisy, &Over::new(&shape, |axis| axis == 2), Reduction::max, false)?;
    b.cast(chosen, n.element_type("dtype")?.unwrap_or(ElementType::I32))
}

fn dropout(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    check_is_test(n)?;
    let (x, ratio, training) = (n.input(0)?, n.scalar(b, 1)?, n.scalar(b, 2)?);
    let (shape, ty) = (b.shape(x), b.element(x));
    let Some(training) = training.filter(|&flag| b.known(flag) != Some(vec![Size::ZERO])) else {
        let kept = Literal::from_int(if n.opset < 10 { ty } else { ElementType::Bool }, 1);
        return Ok(vec![x, b.splat(&shape, kept)?]);
    };
    let real = coordinate_type(ty);
    b.structured(&shape, &[], None, |e, index, _| {
        let (x, training) = (e.load(x, index), e.load(training, &[]));
        let (x, u) = (e.cast(x, real), draw(e, n, linearize(index, &shape), real));
        let ratio = ratio.map(|ratio| e.load(ratio, &[])).unwrap_or_else(|| e.number(x, 0.5));
        let ratio = e.cast(ratio, real);
        let ratio = formula!(e, select(training, ratio, 0.0));
        let kept = e.le(ratio, u);
        let y = formula!(e, select(kept, div(x, sub(1.0, ratio)), 0.0));
        vec![e.cast(y, ty), kept]
    })
}
