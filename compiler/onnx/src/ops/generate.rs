//! Tensors made from attributes, sizes and positions.

use eyrie_graph::build::Flag;
use eyrie_graph::{
    Builder, ElementType, Literal, Relation, Result, Size, Tensor, TensorExt, Value, formula,
};

use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("Constant", "value sparse_value value_float value_floats value_int value_ints", constant),
    op("ConstantOfShape", "value", constant_of_shape),
    op("Range", "stash_type", range),
];

fn constant(b: &mut Builder, n: &Node) -> Result<Value> {
    let [(name, attribute)] = n.attributes[..] else {
        return Err(n.error("it must have exactly one value"));
    };
    let tensor = match name {
        "value_float" => Tensor::from_slice(&[], &[attribute.f()]),
        "value_floats" => Tensor::from_slice(&[attribute.floats.len()], &attribute.floats),
        "value_int" => Tensor::from_slice(&[], &[attribute.i()]),
        "value_ints" => Tensor::from_slice(&[attribute.ints.len()], &attribute.ints),
        _ => Ok(n.tensor(name)?.ok_or_else(|| n.missing(name))?),
    };
    Ok(b.constant(tensor.map_err(|cause| n.error(cause.to_string()))?))
}

fn constant_of_shape(b: &mut Builder, n: &Node) -> Result<Value> {
    let value = n.tensor("value")?.map_or(Some(Literal::zero(ElementType::F32)), |t| t.literal(0));
    let shape = b.extents(n.input(0)?)?;
    b.splat(&shape, value.ok_or_else(|| n.missing("value"))?)
}

fn range(b: &mut Builder, n: &Node) -> Result<Value> {
    let [start, limit, step] = n.first()?.map(|value| b.reshape(value, &[]));
    let (start, limit, step) = (start?, limit?, step?);
    let ty = b.element(start);
    let known = [start, limit, step].map(|value| b.known(value)?.pop());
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
    let count = b.elementwise([start, limit, step], |e, operands| {
        let [start, limit, step] = operands.map(|x| e.cast(x, ElementType::F64));
        let count = formula!(e, max(ceil(div(sub(limit, start), step)), 0.0));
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
