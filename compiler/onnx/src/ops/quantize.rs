//! Linear quantisation: between floats, and integers with a scale and a zero point.

use eyrie_graph::build::accumulator;
use eyrie_graph::{
    BodyBuilder, Builder, ElementType, Literal, Reduction, Result, Scalar, Value, formula,
};

use super::cast::saturating_cast;

use super::{Operator, multi, op};
use crate::node::Node;

pub const QUANTIZE: Operator =
    op("QuantizeLinear", "axis block_size output_dtype precision saturate", quantize_linear);
pub const DEQUANTIZE: Operator =
    op("DequantizeLinear", "axis block_size output_dtype", dequantize_linear);

pub const OPERATORS: &[Operator] = &[
    QUANTIZE,
    DEQUANTIZE,
    multi("DynamicQuantizeLinear", "", |b, n| Ok(quantize_dynamically(b, n.input(0)?)?.to_vec())),
];

/// `x`, which is already divided by its scale, as the nearest element of `ty`. Ties go to even.
pub fn quantize_element(
    e: &mut BodyBuilder,
    x: Scalar,
    zero: Option<Scalar>,
    ty: ElementType,
    saturate: bool,
) -> Scalar {
    let mut x = e.widen(x);
    if !ty.is_float() {
        x = e.round_even(x);
    }
    if let Some(zero) = zero {
        let zero = e.cast(zero, e.ty(x));
        x = e.add(x, zero);
    }
    if saturate { saturating_cast(e, x, ty) } else { e.cast(x, ty) }
}

/// `x - zero`, exactly.
pub fn recentre(e: &mut BodyBuilder, x: Scalar, zero: Option<Scalar>) -> Scalar {
    let ty = if e.ty(x).is_float() { ElementType::F32 } else { ElementType::I32 };
    let (x, zero) = (e.cast(x, ty), zero.map(|zero| e.cast(zero, ty)));
    zero.map_or(x, |zero| e.sub(x, zero))
}

/// `element(x, scale, zero point)` for each element of the node's first three inputs. One scale
/// serves the whole tensor, a slice along `axis`, or a block of such slices.
fn with_parameters(
    b: &mut Builder,
    n: &Node,
    element: impl FnOnce(&mut BodyBuilder, Scalar, Scalar, Option<Scalar>) -> Scalar,
) -> Result<Value> {
    let ([x, scale], zero) = (n.first()?, n.optional(2)?);
    let (shape, block) = (b.shape(x), n.int("block_size").unwrap_or(0));
    let (axis, mut expected) = match b.ty(scale).element_count() == 1 {
        true => (None, Vec::new()),
        false => (Some(n.axis(1, shape.len())?), shape.clone()),
    };
    match axis {
        Some(axis) if block > 0 => expected[axis] = shape[axis].ceil_div(block),
        Some(axis) => expected = vec![shape[axis].clone()],
        None => {}
    }
    let mut fit = |tensor: Value| match axis {
        Some(_) => b
            .equate_all(&b.shape(tensor), &expected, "scales and zero points must fit the input")
            .map(|_| tensor),
        None => b.reshape(tensor, &[]),
    };
    let (scale, zero) = (fit(scale)?, zero.map(fit).transpose()?);
    b.map(&shape, |e, index| {
        let entry = match axis {
            Some(axis) if block > 0 => {
                [&index[..axis], &[index[axis].floor_div(block)], &index[axis + 1..]].concat()
            }
            Some(axis) => vec![index[axis].clone()],
            None => Vec::new(),
        };
        let (x, scale, zero) =
            (e.load(x, index), e.load(scale, &entry), zero.map(|zero| e.load(zero, &entry)));
        element(e, x, scale, zero)
    })
}

fn quantize_linear(b: &mut Builder, n: &Node) -> Result<Value> {
    let implied = n.optional(2)?.map(|zero| b.element(zero));
    let ty = implied.or(n.element_type("output_dtype")?).unwrap_or(ElementType::U8);
    let precision = n.element_type("precision")?.unwrap_or(b.element(n.input(1)?));
    let precision =
        if precision.is_float() && precision.bits() > 8 { precision } else { ElementType::F32 };
    with_parameters(b, n, |e, x, scale, zero| {
        let (x, scale) = (e.cast(x, precision), e.cast(scale, precision));
        let x = e.div(x, scale);
        quantize_element(e, x, zero, ty, n.flag("saturate", true))
    })
}

fn dequantize_linear(b: &mut Builder, n: &Node) -> Result<Value> {
    let ty = n.element_type("output_dtype")?.unwrap_or(b.element(n.input(1)?));
    with_parameters(b, n, |e, x, scale, zero| {
        let x = dequantize_element(e, x, scale, zero);
        e.cast(x, ty)
    })
}

pub fn dequantize_element(
    e: &mut BodyBuilder,
    x: Scalar,
    scale: Scalar,
    zero: Option<Scalar>,
) -> Scalar {
    let x = recentre(e, x, zero);
    let (x, scale) = (e.cast(x, ElementType::F32), e.cast(scale, ElementType::F32));
    e.mul(x, scale)
}

/// `x` as `ty`, given one scale and one zero point.
pub fn quantize(
    b: &mut Builder,
    x: Value,
    scale: Value,
    zero: Option<Value>,
    ty: ElementType,
) -> Result<Value> {
    let (scale, zero) =
        (b.reshape(scale, &[])?, zero.map(|zero| b.reshape(zero, &[])).transpose()?);
    b.elementwise([x, scale], |e, [x, scale]| {
        let (x, zero) = (e.div(x, scale), zero.map(|zero| e.load(zero, &[])));
        quantize_element(e, x, zero, ty, true)
    })
}

/// The least and the greatest element, found in one pass.
fn extremes(b: &mut Builder, x: Value) -> Result<[Value; 2]> {
    let ty = accumulator(b.element(x));
    let combiner = b.binary_body(&[ty, ty], |e, p, q| vec![e.min(p[0], q[0]), e.max(p[1], q[1])]);
    let init = vec![Literal::highest(ty), Literal::lowest(ty)];
    let both = Reduction { init, combiner, reorder: true };
    let results = b.structured(&[], &b.shape(x), Some(both), |e, _, index| {
        let element = e.load(x, index);
        vec![e.widen(element); 2]
    })?;
    Ok([results[0], results[1]])
}

/// `x` as `ui8` over a range that holds all of it and 0, with the scale and the zero point.
pub fn quantize_dynamically(b: &mut Builder, x: Value) -> Result<[Value; 3]> {
    let [low, high] = extremes(b, x)?;
    let scale = b.elementwise([low, high], |e, [low, high]| {
        let range = formula!(e, sub(max(high, 0.0), min(low, 0.0)));
        formula!(e, select(eq(range, 0.0), 1.0, div(range, 255.0)))
    })?;
    let zero = b.elementwise([low, scale], |e, [low, scale]| {
        let zero = formula!(e, neg(div(min(low, 0.0), scale)));
        quantize_element(e, zero, None, ElementType::U8, true)
    })?;
    Ok([quantize(b, x, scale, Some(zero), ElementType::U8)?, scale, zero])
}
