//! Operators of the user's own domains, as calls of functions that the host program supplies.

use eyrie_graph::{Builder, ElementType, Result, Size, Tensor, Type, Value};

use crate::node::Node;
use crate::{proto, signature, tensor};

/// Calls the import `DOMAIN.OpType` with the node's inputs, and then its attributes in the order
/// of their names. An input that is left out is an `f32[0]`.
pub fn call(b: &mut Builder, n: &Node, node: &proto::Node) -> Result<Vec<Value>> {
    let mut inputs = Vec::new();
    for position in 0..n.inputs.len() {
        let absent = Type::new(ElementType::F32, [0]);
        inputs.push(n.optional(position)?.map_or_else(|| b.empty(absent), Ok)?);
    }
    let mut attributes = n.attributes.clone();
    attributes.sort_by_key(|(name, _)| *name);
    for (name, attribute) in attributes {
        inputs.push(b.constant(attribute_tensor(n, name, attribute)?));
    }
    let types = node.output.iter().map(|name| output_type(b, n, node, name));
    let types = types.collect::<Result<Vec<_>>>()?;
    Ok(b.call_extern(&format!("{}.{}", node.domain, node.op_type), &inputs, &types))
}

fn attribute_tensor(n: &Node, name: &str, attribute: &proto::Attribute) -> Result<Tensor> {
    let proto::Attribute { f, i, s, floats, ints, .. } = attribute;
    // `AttributeProto.AttributeType`. Only that tells a zero or an empty list from nothing.
    let tensor = match attribute.r#type {
        1 => Tensor::from_slice(&[], &[f.unwrap_or(0.0)]),
        2 => Tensor::from_slice(&[], &[i.unwrap_or(0)]),
        3 => Tensor::from_slice(&[s.as_ref().map_or(0, |s| s.len())], s.as_deref().unwrap_or(&[])),
        6 => Tensor::from_slice(&[floats.len()], floats),
        7 => Tensor::from_slice(&[ints.len()], ints),
        _ => {
            let message = format!(
                "an import cannot be given {name:?}: it is no number, list of numbers, string or tensor"
            );
            n.ensure(attribute.t.is_some() || attribute.sparse_tensor.is_some(), &message)?;
            return n.tensor(name)?.ok_or_else(|| n.missing(name));
        }
    };
    tensor.map_err(|cause| n.error(cause.to_string()))
}

fn output_type(b: &Builder, n: &Node, node: &proto::Node, name: &str) -> Result<Type> {
    if name.is_empty() {
        return Ok(Type::new(ElementType::F32, [0]));
    }
    let declared =
        n.scope.declared().filter(|info| info.name == name).find_map(signature::dimensions);
    let (element, dims) = declared.ok_or_else(|| {
        n.error(format!("the model's value_info must give the type and shape of {name:?}"))
    })?;
    let size = |(axis, dim): (usize, &proto::Dimension)| {
        let fixed =
            dim.dim_value.filter(|size| (0..=eyrie_graph::Symbol::LARGEST_SIZE).contains(size));
        fixed.map(Size::from).or_else(|| named_size(b, n, node, &dim.dim_param)).ok_or_else(|| {
            n.error(format!(
                "axis {axis} of {name:?} needs a size, or the name of an earlier tensor's axis"
            ))
        })
    };
    let shape = dims.iter().enumerate().map(size).collect::<Result<Vec<_>>>()?;
    Ok(Type::new(tensor::element_type(element.into()).map_err(|cause| n.error(cause))?, shape))
}

/// The size of an axis that the model calls `label`: of the node's own inputs, if they have one.
fn named_size(b: &Builder, n: &Node, node: &proto::Node, label: &str) -> Option<Size> {
    let own = n.scope.declared().filter(|info| node.input.contains(&info.name));
    own.chain(n.scope.declared()).filter(|_| !label.is_empty()).find_map(|info| {
        let dims = signature::dimensions(info)?.1;
        let axis = dims.iter().position(|dim| dim.dim_param == label)?;
        let shape = b.shape(n.scope.tensor(&info.name)?);
        (shape.len() == dims.len()).then(|| shape[axis].clone())
    })
}
