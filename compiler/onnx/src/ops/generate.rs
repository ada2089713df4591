//! Tensors made from attributes, sizes and positions.

use eyrie_graph::build::Flag;
use eyrie_graph::{
    BodyBuilder, Builder, ElementType, Literal, Relation, Result, Scalar, Size, Tensor, TensorExt,
    Value, formula,
};

use super::{Operator, op};
use crate::node::{Kind, Node};

pub const OPERATORS: &[Operator] = &[
    op("Constant", "value sparse_value value_float value_floats value_int value_ints", constant),
    op("ConstantOfShape", "value", constant_of_shape),
    op("Range", "stash_type", range),
];

fn constant(b: &mut Builder, n: &Node) -> Result<Value> {
    let [(name, _)] = n.attributes[..] else {
        return Err(n.error("it must have exactly one value"));
    };
    let tensor = match name {
        "value_float" => Tensor::from_slice(&[], &[n.float(name, 0.0) as f32]),
        "value_int" => Tensor::from_slice(&[], &[n.required(name)?]),
        "value_floats" if let Some(all) = n.floats(name) => Tensor::from_slice(&[all.len()], all),
        "value_ints" if let Some(all) = n.attribute(name, Kind::Ints) => {
            Tensor::from_slice(&[all.ints.len()], &all.ints)
        }
        _ => Ok(n.tensor(name)?.ok_or_else(|| n.missing(name))?),
    };
    Ok(b.constant(tensor.map_err(|cause| n.error(cause.to_string()))?))
}

fn constant_of_shape(b: &mut Builder, n: &Node) -> Result<Value> {
    let only = |tensor: Tensor| tensor.literal(0).filter(|_| tensor.len() == 1);
    let value = n.tensor("value")?.map_or(Some(Literal::zero(ElementType::F32)), only);
    let shape = n.extents(b, n.input(0)?)?;
    b.splat(&shape, value.ok_or_else(|| n.error("the value must have one element"))?)
}

fn range(b: &mut Builder, n: &Node) -> Result<Value> {
    let [start, limit, step] = n.first()?.map(|value| b.reshape(value, &[]));
    let (start, limit, step) = (start?, limit?, step?);
    let ty = b.element(start);
    let is_moderate = |size: &Size| size.as_const().is_none_or(|n| n.unsigned_abs() < 1 << 48);
    let known = [start, limit, step].map(|value| b.known(value)?.pop().filter(is_moderate));
    if let [Some(start), Some(limit), Some(step)] = known {
        let distance = step.at_least(-&step);
        b.check(&Size::ONE, Relation::AtMost, &distance, "the step cannot be 0")?;
        let span = Flag::less(&step, 0).select(&start - &limit, &limit - &start);
        let count = span.at_least(0).ceil_div(distance);
        b.check_extent(&count)?;
        return b.map(&[count], |e, index| {
            let value = e.index(&index[0] * step + start);
            e.cast(value, ty)
        });
    }
    let count = b.elementwise([start, limit, step], |e, operands @ [.., step]| {
        let count =
            if ty.is_float() { float_steps(e, operands) } else { integer_steps(e, operands) };
        let (count, moves) = (e.cast(count, ElementType::I64), formula!(e, ne(step, 0.0)));
        e.require(count, moves, "the step cannot be 0")
    })?;
    let count = b.extents(count)?;
    b.map(&count, |e, index| {
        let [start, step] = [start, step].map(|value| e.load(value, &[]));
        let (start, step, position) = (e.widen(start), e.widen(step), e.index(&index[0]));
        let position = e.cast(position, e.ty(step));
        let value = formula!(e, add(start, mul(position, step)));
        e.cast(value, ty)
    })
}

fn float_steps(e: &mut BodyBuilder, operands: [Scalar; 3]) -> Scalar {
    let [start, limit, step] = operands.map(|x| e.cast(x, ElementType::F64));
    formula!(e, max(ceil(div(sub(limit, start), step)), 0.0))
}

/// Distances are unsigned, so that none can overflow.
fn integer_steps(e: &mut BodyBuilder, operands: [Scalar; 3]) -> Scalar {
    let [start, limit, step] = operands.map(|x| e.cast(x, ElementType::I64));
    let falls = formula!(e, lt(step, 0.0));
    let (low, high) = (e.select(falls, limit, start), e.select(falls, start, limit));
    let [span, stride] = [e.sub(high, low), e.abs(step)].map(|x| e.cast(x, ElementType::U64));
    formula!(e, select(lt(low, high), add(div(sub(span, 1.0), stride), 1.0), 0.0))
}
