//! The elementwise operations, which `linalg.elementwise` names by its `kind`.

use eyrie_graph::formula;

use super::contraction::{cast_like, cast_sign};
use super::space::{Space, projection};
use super::{lower, named};
use crate::dialects::arith::cast::Sign;
use crate::dialects::arith::integer::Integer;
use crate::dialects::find;
use crate::formulas::{element, operation};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = named! { elementwise;
    elementwise copy select add sub mul div div_unsigned max min powf
    abs negf ceil floor round reciprocal square sqrt rsqrt exp log tanh erf
};

fn elementwise(n: &mut Node) -> Result<Vec<Item>> {
    let kind = match n.op.name.trim_start_matches("linalg.") {
        "elementwise" => n.get("kind")?,
        name => name.to_owned(),
    };
    let (rank, sign) = (n.result_type(0)?.shape().len(), cast_sign(n)?);
    let maps = n.get_or("indexing_maps", vec![projection(rank, 0..rank); n.operand_count()])?;
    let space = Space::of_operands(n, &maps)?;
    lower(n, &space, |p, mut elements| {
        let out = &elements.pop().ok_or_else(|| p.error("the output is missing"))?;
        let conditions = usize::from(kind == "select");
        elements.iter_mut().skip(conditions).for_each(|x| *x = cast_like(p, x, out, sign));
        let result = apply(&mut p.given(elements), &kind)?;
        // The magnitude of a complex number is real.
        Ok(vec![cast_like(p, &result, out, sign)])
    })
}

fn apply(p: &mut Point, kind: &str) -> Result<Element> {
    let is_float = p.result_element(0)?.is_float();
    match kind {
        "copy" => p.operands().map(|[x]| x),
        "select" => operation::select(p),
        "add" => operation::add(p),
        "sub" => operation::sub(p),
        "mul" => operation::mul(p),
        "div" => operation::div(p),
        "div_unsigned" => Integer::Div.of_operands(p, Sign::Unsigned),
        "max" | "max_signed" | "max_unsigned" if is_float => operation::max(p),
        "min" | "min_signed" | "min_unsigned" if is_float => operation::min(p),
        "max" | "max_signed" => Integer::Max.of_operands(p, Sign::Signed),
        "min" | "min_signed" => Integer::Min.of_operands(p, Sign::Signed),
        "max_unsigned" => Integer::Max.of_operands(p, Sign::Unsigned),
        "min_unsigned" => Integer::Min.of_operands(p, Sign::Unsigned),
        "abs" => operation::abs(p),
        "negf" => operation::neg(p),
        "reciprocal" => operation::of_float(p, |e, x| formula!(e, div(1.0, x))),
        "square" => p.operands().map(|[x]| element::mul(p, &x, &x)),
        _ => match find(&format!("math.{kind}")) {
            Some(entry) => Ok(p.formula(entry)?.remove(0)),
            None => Err(p.error(format!("the kind {kind} is not supported"))),
        },
    }
}
