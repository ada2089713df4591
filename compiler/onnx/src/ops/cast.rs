//! Conversion between element types.

use eyrie_graph::{BodyBuilder, Builder, ElementType, Literal, Result, Scalar, Value, formula};
use eyrie_types::FloatFormat;

use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("Cast", "to saturate round_mode", |b, n| cast(b, n, target(n)?)),
    op("CastLike", "saturate round_mode", |b, n| cast(b, n, b.element(n.input(1)?))),
    op("BitCast", "to", |b, n| {
        let ty = target(n)?;
        // A boolean is stored as a byte.
        let stored = |ty| if ty == ElementType::Bool { ElementType::U8 } else { ty };
        b.elementwise(n.first()?, |e, [x]| {
            let x = e.cast(x, stored(e.ty(x)));
            let y = e.bitcast(x, stored(ty));
            e.cast(y, ty)
        })
    }),
];

#[derive(Clone, Copy)]
enum Rounding {
    Up,
    Down,
    Nearest,
}

fn target(n: &Node) -> Result<ElementType> {
    n.element_type("to")?.ok_or_else(|| n.missing("to"))
}

fn cast(b: &mut Builder, n: &Node, ty: ElementType) -> Result<Value> {
    let (x, saturate) = (n.input(0)?, n.flag("saturate", true));
    let modes = [("up", Rounding::Up), ("down", Rounding::Down), ("nearest", Rounding::Nearest)];
    let rounding = n.choice("round_mode", &modes)?;
    if b.element(x) == ty {
        return Ok(x);
    }
    b.elementwise([x], |e, [x]| match ty {
        ElementType::F8E8M0Fnu => power_of_two(e, x, rounding, saturate),
        _ if ty.is_float() && ty.bits() == 8 && saturate => saturating_cast(e, x, ty),
        // The standard leaves a float that is out of range undefined. Its evaluator gives 0 here.
        _ if ty.is_integer() && ty.bits() < 8 && e.ty(x).is_float() => {
            let [low, high] = [Literal::lowest(ty), Literal::highest(ty)].map(Literal::to_f64);
            let wide = e.widen(x);
            let whole = e.trunc(wide);
            let whole = formula!(e, select(and(le(low, whole), le(whole, high)), whole, 0.0));
            e.cast(whole, ty)
        }
        _ => e.cast(x, ty),
    })
}

/// `x` in the narrow type `ty`, or the finite value nearest to it.
pub fn saturating_cast(e: &mut BodyBuilder, x: Scalar, ty: ElementType) -> Scalar {
    let Some(format) = FloatFormat::of(ty) else { return e.cast(x, ty) };
    let largest = format.decode(format.largest());
    let x = if e.ty(x).is_float() { e.widen(x) } else { e.cast(x, ElementType::F32) };
    let x = formula!(e, min(max(x, { -largest }), largest));
    e.cast(x, ty)
}

/// `|x|` as an `f8E8M0FNU`, which is the exponent field of an `f32`.
fn power_of_two(e: &mut BodyBuilder, x: Scalar, rounding: Rounding, saturate: bool) -> Scalar {
    let x = e.cast(x, ElementType::F32);
    let magnitude = e.abs(x);
    let bits = e.bitcast(magnitude, ElementType::U32);
    let carry = f64::from(match rounding {
        Rounding::Up => (1 << 23) - 1,
        Rounding::Down => 0,
        Rounding::Nearest => 1 << 22,
    });
    let smallest = Literal::zero(ElementType::F8E8M0Fnu).to_f64();
    let field = formula!(e, select(le(magnitude, smallest), 0.0, shr(add(bits, carry), 23.0)));
    let field = match saturate {
        true => formula!(e, select(ne(x, x), 255.0, min(field, 254.0))),
        false => formula!(e, select(le(smallest, magnitude), min(field, 255.0), 255.0)),
    };
    let byte = e.cast(field, ElementType::U8);
    e.bitcast(byte, ElementType::F8E8M0Fnu)
}
