//! Arithmetic on floats.

use eyrie_graph::formula;
use eyrie_types::FloatFormat;

use super::{check_rounding, flagged};
use crate::formulas::operation::{floats, of_float, of_floats};
use crate::formulas::real;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    flagged("arith.addf", |p| rounded(p, ScalarOp::Add)),
    flagged("arith.subf", |p| rounded(p, ScalarOp::Sub)),
    flagged("arith.mulf", |p| rounded(p, ScalarOp::Mul)),
    flagged("arith.divf", |p| rounded(p, ScalarOp::Div)),
    flagged("arith.remf", |p| rounded(p, ScalarOp::Rem)),
    flagged("arith.negf", |p| of_float(p, |e, x| e.neg(x))),
    flagged("arith.maximumf", |p| of_floats(p, real::maximum)),
    flagged("arith.minimumf", |p| of_floats(p, real::minimum)),
    flagged("arith.maxnumf", |p| of_floats(p, max_number)),
    flagged("arith.minnumf", |p| of_floats(p, min_number)),
    flagged("arith.maximumnumf", |p| of_floats(p, |e, a, b| of_numbers(e, a, b, real::maximum))),
    flagged("arith.minimumnumf", |p| of_floats(p, |e, a, b| of_numbers(e, a, b, real::minimum))),
    flagged("arith.flush_denormals", |p| of_float(p, flush_subnormal)),
];

fn rounded(p: &mut Point, op: ScalarOp) -> Result<Element> {
    check_rounding(p)?;
    let operands = floats::<2>(p)?;
    Ok(p.apply(op, &operands).into())
}

/// The greater; or if one is NaN, the other.
pub fn max_number(e: &mut BodyBuilder, a: Scalar, b: Scalar) -> Scalar {
    formula!(e, select(or(lt(a, b), ne(a, a)), b, a))
}

/// The less; or if one is NaN, the other.
pub fn min_number(e: &mut BodyBuilder, a: Scalar, b: Scalar) -> Scalar {
    formula!(e, select(or(lt(b, a), ne(a, a)), b, a))
}

/// `choose` between two numbers, of which a NaN is none.
fn of_numbers(
    e: &mut BodyBuilder,
    a: Scalar,
    b: Scalar,
    choose: fn(&mut BodyBuilder, Scalar, Scalar) -> Scalar,
) -> Scalar {
    let chosen = choose(e, a, b);
    real::unless_nan(e, [a, b], chosen)
}

/// Whether the float `x` is a zero or a subnormal.
pub fn is_tiny(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    let fraction_bits = FloatFormat::of(e.ty(x)).map_or(0, |format| format.mantissa);
    let bits = if fraction_bits == 0 { 0 } else { 1 << fraction_bits };
    let least_normal = e.literal(Literal::from_bits(e.ty(x), bits));
    formula!(e, lt(abs(x), least_normal))
}

fn flush_subnormal(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    let is_tiny = is_tiny(e, x);
    formula!(e, select(is_tiny, mul(x, 0.0), x))
}
