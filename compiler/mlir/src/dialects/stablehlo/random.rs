//! Random numbers and random bits.

use std::f64::consts::TAU;

use eyrie_graph::size::linearize;
use eyrie_graph::{ElementType::U64, formula};
use eyrie_types::FloatFormat;

use crate::algorithms::random::{Generator, generate, join, three_fry};
use crate::formulas::bits::next_after;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::tensor("stablehlo.rng", RNG, rng),
    Entry::general("stablehlo.rng_bit_generator", BIT_GENERATOR, |n| {
        bit_generator(n, &n.result_shape(1)?)
    }),
];

const RNG: Syntax = Format("%* , distribution = $rng_distribution <attrs> : <signature>");
const BIT_GENERATOR: Syntax = Format("% , algorithm = $rng_algorithm <attrs> : <signature>");

/// The next state after operand 0, and random bits of `shape`. The default is XLA's on a CPU.
pub fn bit_generator(n: &mut Node, shape: &[Size]) -> Result<Vec<Item>> {
    let generator = match n.get::<String>("rng_algorithm")?.as_str() {
        "THREE_FRY" => Generator::ThreeFry,
        "PHILOX" | "DEFAULT" => Generator::Philox,
        other => return Err(n.error(format!("the algorithm {other} is not supported"))),
    };
    let (state, ty) = (n.real(0)?, n.storage(n.result_type(1)?)?);
    generate(n.b, generator, state, ty, shape).map(Item::all)
}

/// Each operation, and each trip of the loops around it, has a stream of its own.
fn rng(n: &mut Node) -> Result<Array> {
    let (operands, shape) = ([n.real(0)?, n.real(1)?], n.extents(2)?);
    let ty = n.b.element(operands[0]);
    let are_scalars = operands.iter().all(|&x| n.b.rank(x) == 0 && n.b.element(x) == ty);
    n.ensure(are_scalars, "the distribution's parameters must be scalars of one type")?;
    let is_normal = match n.get::<String>("rng_distribution")?.as_str() {
        "UNIFORM" => false,
        "NORMAL" if ty.is_float() => true,
        other => return Err(n.error(format!("there is no {other} distribution of {ty}"))),
    };
    n.state.streams += 1;
    let (stream, trips) = (Literal::from_bits(U64, n.state.streams), n.b.trips().to_vec());
    let draw = |e: &mut BodyBuilder, key: Scalar, counter: &Size| {
        let counter = e.index(counter);
        let counter = e.cast(counter, U64);
        let words = three_fry(e, key, counter);
        join(e, words)
    };
    let drawn = n.b.map(&shape, |e, index| {
        let key = trips.iter().fold(e.literal(stream), |key, trip| draw(e, key, trip));
        let bits = [0, 1].map(|k| draw(e, key, &(linearize(index, &shape) * 2 + k)));
        let [a, b] = operands.map(|operand| e.load(operand, &[]));
        if is_normal { normal(e, bits, a, b) } else { uniform(e, bits[0], a, b) }
    });
    drawn.map(Array::Real)
}

/// A multiple of 2⁻ᵈⁱᵍⁱᵗˢ in [0, 1), as an `f64`.
fn fraction(e: &mut BodyBuilder, bits: Scalar, digits: u32) -> Scalar {
    let top = formula!(e, shr(bits, { f64::from(64 - digits) }));
    let top = e.cast(top, ElementType::F64);
    formula!(e, mul(top, { 0.5f64.powi(digits as i32) }))
}

/// A number in `low..high`.
fn uniform(e: &mut BodyBuilder, bits: Scalar, low: Scalar, high: Scalar) -> Scalar {
    let ty = e.ty(low);
    let Some(format) = FloatFormat::of(ty) else {
        let [low, high] = [low, high].map(|bound| e.cast(bound, U64));
        let drawn = formula!(e, add(low, rem(bits, max(sub(high, low), 1.0))));
        return e.cast(drawn, ty);
    };
    let [a, b] = [low, high].map(|bound| e.cast(bound, ElementType::F64));
    let u = fraction(e, bits, format.mantissa + 1);
    let drawn = formula!(e, fma(u, b, fma(neg(u), a, a)));
    let (drawn, last) = (e.cast(drawn, ty), next_after(e, high, low));
    e.min(drawn, last)
}

/// The Box–Muller transform.
fn normal(e: &mut BodyBuilder, bits: [Scalar; 2], mean: Scalar, deviation: Scalar) -> Scalar {
    let [u, v] = bits.map(|bits| fraction(e, bits, 53));
    let unit = formula!(e, mul(sqrt(mul(log1p(neg(u)), { -2.0 })), cos(mul(v, TAU))));
    let [centre, scale] = [mean, deviation].map(|x| e.cast(x, ElementType::F64));
    let drawn = e.fma(unit, scale, centre);
    e.cast(drawn, e.ty(mean))
}
