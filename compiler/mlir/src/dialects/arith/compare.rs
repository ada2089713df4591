//! Comparisons of integers and of floats.

use eyrie_graph::formula;

use super::cast::Sign;
use super::integer::as_size;
use super::{enumerated, parse_test};
use crate::formulas::operation::{floats, pair};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::elementwise("arith.cmpi", COMPARISON, |p| of_integers(p, "predicate")),
    Entry::elementwise("arith.cmpf", COMPARISON, of_floats),
];

const COMPARISON: Syntax = Custom(|p, op| {
    p.format(op, "$predicate ,")?;
    parse_test(p, op)
});

/// In the order of their numbers, as are the next.
const ON_INTEGERS: [&str; 10] =
    ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];

/// An `o` is false of a NaN, and a `u` is true of it.
const ON_FLOATS: [&str; 16] = [
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule",
    "une", "uno", "true",
];

/// The comparison that the last two letters of a predicate name.
fn relate(e: &mut BodyBuilder, predicate: &str, a: Scalar, b: Scalar) -> Scalar {
    match &predicate[predicate.len() - 2..] {
        "eq" => e.eq(a, b),
        "ne" => e.ne(a, b),
        "lt" => e.lt(a, b),
        "le" => e.le(a, b),
        "gt" => e.lt(b, a),
        _ => e.le(b, a),
    }
}

pub fn of_integers(p: &mut Point, attribute: &str) -> Result<Element> {
    let predicate = ON_INTEGERS[enumerated(p, attribute, &ON_INTEGERS)?];
    // Sizes that are compared as they are need no kernel.
    let are_sizes = pair(p)?.iter().all(|x| as_size(p, x).is_some_and(|x| x.is_nonnegative()));
    let operands = p.reals()?;
    let [a, b] = match &predicate[..1] {
        "s" => operands.map(|x| Sign::Signed.number(p, x)),
        "u" if !are_sizes => operands.map(|x| Sign::Unsigned.number(p, x)),
        _ => operands,
    };
    Ok(relate(p, predicate, a, b).into())
}

fn of_floats(p: &mut Point) -> Result<Element> {
    let predicate = match p.op.attribute("predicate") {
        Some(Attribute::Number(truth, Type::Scalar(ElementType::Bool))) => {
            ["false", "true"][usize::from(truth.bits() != 0)]
        }
        _ => ON_FLOATS[enumerated(p, "predicate", &ON_FLOATS)?],
    };
    let [a, b] = floats(p)?;
    let holds = match predicate {
        "false" | "true" => {
            p.literal(Literal::from_int(ElementType::Bool, (predicate == "true").into()))
        }
        "ord" => formula!(p, and(eq(a, a), eq(b, b))),
        "uno" => formula!(p, or(ne(a, a), ne(b, b))),
        "one" => formula!(p, or(lt(a, b), lt(b, a))),
        "ueq" => formula!(p, not(or(lt(a, b), lt(b, a)))),
        "ult" => formula!(p, not(le(b, a))),
        "ule" => formula!(p, not(lt(b, a))),
        "ugt" => formula!(p, not(le(a, b))),
        "uge" => formula!(p, not(lt(a, b))),
        _ => relate(p, predicate, a, b),
    };
    Ok(holds.into())
}
