//! Fixed-point arithmetic: scaling by a multiplier and a shift, and tables.

use eyrie_graph::ElementType::{I8, I16, I32, I64};
use eyrie_graph::formula;

use super::operands::{number, numbers, ranked};
use super::{SYNTAX, tensor};
use crate::formulas::bits::{integer_type, reinterpret};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    tensor("tosa.rescale", rescale),
    tensor("tosa.table", table),
    Entry::elementwise("tosa.apply_scale", SYNTAX, |p| {
        let (operands, twice) = (p.reals()?, rounds_twice(p)?);
        let scaled = apply_scale(p, operands, twice);
        let ty = p.result_element(0)?;
        Ok(p.cast(scaled, ty).into())
    }),
];

/// The integer of type `ty` that is nearest to the wider `x`.
pub fn saturate(e: &mut BodyBuilder, x: Scalar, ty: ElementType) -> Scalar {
    let [least, most] = [Literal::lowest(ty), Literal::highest(ty)].map(Literal::to_f64);
    let clamped = formula!(e, min(max(x, least), most));
    e.cast(clamped, ty)
}

/// `x · multiplier / 2^shift` as an `i64`, with halves rounded up. Rounding `twice` does so first
/// at bit 31, away from zero, as TensorFlow Lite's kernels do.
pub fn apply_scale(e: &mut BodyBuilder, operands: [Scalar; 3], twice: bool) -> Scalar {
    let [x, multiplier, shift] = operands.map(|operand| e.cast(operand, I64));
    let mut half = formula!(e, shl(1.0, sub(shift, 1.0)));
    if twice {
        let nudge = f64::from(1 << 30);
        let nudged = formula!(e, select(lt(x, 0.0), sub(half, nudge), add(half, nudge)));
        half = formula!(e, select(lt(31.0, shift), nudged, half));
    }
    formula!(e, shr(add(mul(x, multiplier), half), shift))
}

fn rounds_twice<'a>(site: &impl Site<'a>) -> Result<bool> {
    match site.optional::<String>("rounding_mode")?.as_deref() {
        None => site.get("double_round"),
        Some("DOUBLE_ROUND") => Ok(true),
        Some("SINGLE_ROUND" | "INEXACT_ROUND") => Ok(false),
        Some(other) => Err(site.error(format!("{other} is not a rounding_mode"))),
    }
}

fn rescale(n: &mut Node) -> Result<Array> {
    let (x, stored) = (n.real(0)?, n.storage(n.result_type(0)?)?);
    let meant = |ty: ElementType, flag: &str| -> Result<ElementType> {
        let meant = integer_type(ty.bits(), ty.is_signed() && !n.get_or(flag, false)?);
        meant.filter(|_| ty.is_integer()).ok_or_else(|| n.error("only integers can be rescaled"))
    };
    let (from, to) = (meant(n.b.element(x), "input_unsigned")?, meant(stored, "output_unsigned")?);
    let twice = rounds_twice(n)? && n.get("scale32")?;
    let is_per_channel = n.get("per_channel")?;
    let mut factor = |k, name| -> Result<Value> {
        n.ensure(k < n.operand_count() || n.op.attribute(name).is_some(), "the scale is missing")?;
        let factor = if is_per_channel { numbers(n, k, name)? } else { number(n, k, name)? };
        n.b.check_broadcast(factor, &n.b.shape(x)).map(|()| factor)
    };
    let (multiplier, shift) = (factor(1, "multiplier")?, factor(2, "shift")?);
    let operands = [x, multiplier, shift, number(n, 3, "input_zp")?, number(n, 4, "output_zp")?];
    let rescaled = n.b.elementwise(operands, |e, [x, multiplier, shift, before, after]| {
        let [x, before, after] = [(x, from), (before, from), (after, to)].map(|(x, ty)| {
            let x = e.cast(x, ty);
            e.cast(x, I64)
        });
        let centred = e.sub(x, before);
        let scaled = apply_scale(e, [centred, multiplier, shift], twice);
        let moved = e.add(scaled, after);
        let y = saturate(e, moved, to);
        reinterpret(e, y, stored)
    });
    rescaled.map(Array::Real)
}

/// An `i8` picks an entry. An `i16` interpolates between two, and gains seven bits.
fn table(n: &mut Node) -> Result<Array> {
    let (x, (table, [length])) = (n.real(0)?, ranked(n, 1)?);
    let ty = n.b.element(x);
    n.ensure(matches!(ty, I8 | I16), "a table is indexed by i8 or by i16")?;
    let entries = Size::from(if ty == I8 { 256 } else { 513 });
    n.b.equate(&length, &entries, "the table has the wrong length")?;
    let entry = |e: &mut BodyBuilder, position: Scalar| {
        let position = e.clamped_index(position, &entries);
        e.load(table, &[position])
    };
    let found = n.b.elementwise([x], |e, [x]| {
        let x = e.cast(x, I32);
        if ty == I8 {
            let position = formula!(e, add(x, 128.0));
            return entry(e, position);
        }
        let [base, next] = [256.0, 257.0].map(|offset| {
            let position = formula!(e, add(shr(x, 7.0), offset));
            let entry = entry(e, position);
            e.cast(entry, I32)
        });
        formula!(e, add(shl(base, 7.0), mul(sub(next, base), and(x, 127.0))))
    });
    found.map(Array::Real)
}
