//! Mutations of a graph that keep its names bound, so that its operators are lowered.

use eyrie_fuzz::awkward;
use eyrie_onnx::proto::{Graph, Node, TensorType, Type, ValueInfo};
use fastrand::Rng;

use crate::parts;

pub fn mutate(graph: &mut Graph, donor: &Graph, random: &mut Rng) -> Option<()> {
    let nested = graph.node.iter_mut().flat_map(|node| &mut node.attribute).flat_map(|a| &mut a.g);
    if let Some(body) = Vec::from_iter(nested).pop().filter(|_| random.bool()) {
        return mutate(body, donor, random);
    }
    // Declared results that no longer fit would hide what follows them.
    if random.u8(..4) == 0 {
        graph.output.iter_mut().for_each(|output| output.r#type = None);
    }
    match random.u8(..20) {
        0..=3 => parts::shape(random.choice(types(graph))?, random),
        4 => {
            random.choice(types(graph))?.elem_type = parts::element_type(random);
            Some(())
        }
        5 | 6 => everywhere(graph, random),
        7..=9 => parts::tensor(random.choice(&mut graph.initializer)?, random),
        10 => exchange_input_and_constant(graph, random),
        11 => append(graph, donor, random),
        12..=14 => operands(graph, random),
        _ => attributes(random.choice(&mut graph.node)?, random.choice(&donor.node)?, random),
    }
}

/// The inputs' tensor types, those in sequences and optionals included.
fn types(graph: &mut Graph) -> Vec<&mut TensorType> {
    fn innermost(ty: &mut Type) -> Option<&mut TensorType> {
        match ty.sequence_type.as_mut().or(ty.optional_type.as_mut()) {
            Some(container) => innermost(container.elem_type.as_mut()?),
            None => ty.tensor_type.as_mut(),
        }
    }
    graph.input.iter_mut().filter_map(|input| innermost(input.r#type.as_mut()?)).collect()
}

/// Changes an element type or a size in all the inputs, so that they still agree.
fn everywhere(graph: &mut Graph, random: &mut Rng) -> Option<()> {
    let mut types = types(graph);
    if random.u8(..3) == 0 {
        let (old, new) = (random.choice(&types)?.elem_type, parts::element_type(random));
        types.into_iter().filter(|ty| ty.elem_type == old).for_each(|ty| ty.elem_type = new);
        return Some(());
    }
    let shapes = types.iter_mut().flat_map(|ty| &mut ty.shape);
    let sizes = Vec::from_iter(shapes.flat_map(|shape| &mut shape.dim));
    let old = (**random.choice(&sizes)?).clone();
    let new = parts::size(&old, random);
    sizes.into_iter().filter(|size| **size == old).for_each(|size| *size = new.clone());
    Some(())
}

fn exchange_input_and_constant(graph: &mut Graph, random: &mut Rng) -> Option<()> {
    if random.bool() {
        let constant = graph.initializer.remove(random.choice(0..graph.initializer.len())?);
        graph.input.push(parts::input_like(&constant));
    } else {
        let input = graph.input.remove(random.choice(0..graph.input.len())?);
        let ty = input.r#type?.tensor_type?;
        let dims = ty.shape?.dim.iter().map(|size| size.dim_value.unwrap_or(2)).collect();
        graph.initializer.push(parts::constant(input.name, ty.elem_type, dims, random)?);
    }
    Some(())
}

/// Adds the donor's nodes, with one of their inputs computed by this graph.
fn append(graph: &mut Graph, donor: &Graph, random: &mut Rng) -> Option<()> {
    (graph.node.len() + donor.node.len() <= 8).then_some(())?;
    let (joint, result) = (&random.choice(&donor.input)?.name, random.choice(&graph.output)?);
    let (result, suffix) = (result.name.clone(), graph.node.len());
    let rename = |name: &mut String| match name {
        _ if name == joint => name.clone_from(&result),
        _ if name.is_empty() => {}
        _ => *name = format!("{name}{suffix}"),
    };
    let mut added = donor.clone();
    added.input.retain(|input| input.name != *joint);
    let nodes = added.node.iter_mut().flat_map(|n| n.input.iter_mut().chain(&mut n.output));
    let ports = added.input.iter_mut().chain(&mut added.output).map(|port| &mut port.name);
    nodes.chain(ports).chain(added.initializer.iter_mut().map(|t| &mut t.name)).for_each(rename);
    graph.node.extend(added.node);
    graph.input.extend(added.input);
    graph.initializer.extend(added.initializer);
    graph.output = added.output.into_iter().map(|output| untyped(output.name)).collect();
    Some(())
}

/// Drops, adds or replaces one of a node's inputs or outputs.
fn operands(graph: &mut Graph, random: &mut Rng) -> Option<()> {
    let fresh = format!("v{}", random.u16(..));
    let node = random.choice(&mut graph.node)?;
    let new = match random.u8(..8) {
        0 => return node.input.pop().map(drop),
        1 => {
            let dropped = node.output.pop()?;
            graph.output.retain(|output| output.name != dropped);
            return Some(());
        }
        2 => {
            node.output.push(fresh.clone());
            graph.output.push(untyped(fresh));
            return Some(());
        }
        3 => String::new(),
        4 | 5 => random.choice(&graph.input)?.name.clone(),
        _ => {
            let dims = (0..random.usize(..3)).map(|_| random.i64(0..5)).collect();
            let element = parts::element_type(random);
            let constant = parts::constant(fresh.clone(), element, dims, random)?;
            graph.initializer.push(constant);
            fresh
        }
    };
    let position = random.usize(..=node.input.len());
    node.input.resize(node.input.len().max(position + 1), String::new());
    node.input[position] = new;
    Some(())
}

fn attributes(node: &mut Node, donor: &Node, random: &mut Rng) -> Option<()> {
    match random.u8(..12) {
        0 => _ = node.attribute.remove(random.choice(0..node.attribute.len())?),
        1 => (node.op_type, node.domain) = (donor.op_type.clone(), donor.domain.clone()),
        2..=4 => {
            let mut new = random.choice(&donor.attribute)?.clone();
            new.i = new.i.map(|old| if random.bool() { old } else { awkward(old, random) });
            node.attribute.retain(|old| old.name != new.name);
            node.attribute.push(new);
        }
        _ => parts::attribute(random.choice(&mut node.attribute)?, random)?,
    }
    Some(())
}

fn untyped(name: String) -> ValueInfo {
    ValueInfo { name, r#type: None }
}
