//! A public function's inputs and outputs.

use std::collections::HashSet;

use eyrie_graph::{Role, Symbol};
use eyrie_mlir_text::FunctionType;

use crate::names::{self, Names};
use crate::prelude::*;
use crate::{Options, fault};

/// Builds the function that `n` is at. The names of its inputs' `?` sizes are added to `labels`.
pub fn lower(n: &mut Node, options: &Options, labels: &mut Vec<String>) -> Result<()> {
    let (function, document) = (n.op, n.program.document);
    let names = Names::of(n.program, function);
    let (mut taken, mut arguments) = (HashSet::new(), Vec::new());
    for (position, &value) in names::parameters(function).iter().enumerate() {
        let name = unique(names.inputs.get(&value).cloned(), format!("arg{position}"), &mut taken);
        let size_name = |axis| names.sizes.get(&(value, axis)).cloned();
        arguments.push(input(n, &name, document.type_of(value), &size_name, options, labels)?);
    }
    let results = n.call(function, arguments)?;
    taken.clear();
    for (position, result) in results.into_iter().enumerate() {
        let given = names::result_name(function, position);
        let declared = &function_type(n, function)?.results[position];
        if matches!(declared, Type::Scalar(_) | Type::Index) {
            n.b.mark_output(Role::Scalar);
        }
        output(n, &unique(given, format!("result{position}"), &mut taken), result)?;
    }
    Ok(())
}

pub fn function_type<'a>(
    site: &impl Site<'a>,
    function: &'a Operation,
) -> Result<&'a FunctionType> {
    match function.attribute("function_type") {
        Some(Attribute::Type(Type::Function(ty))) => Ok(ty),
        _ => Err(site.error(format!("{} is not a function", function.name))),
    }
}

/// Makes sure that each size that `options` fixes is among the `labels` of the inputs.
pub fn check_dims(options: &Options, labels: &[String]) -> Result<()> {
    let Some(name) = options.dims.keys().find(|name| !labels.contains(name)) else { return Ok(()) };
    let known = if labels.is_empty() { "none".to_owned() } else { labels.join(", ") };
    Err(fault(format!("no input has a size named {name:?}; the sizes that can be fixed: {known}")))
}

fn unique(given: Option<String>, otherwise: String, taken: &mut HashSet<String>) -> String {
    let mut name = given.filter(|name| !taken.contains(name)).unwrap_or(otherwise);
    while !taken.insert(name.clone()) {
        name.push('_');
    }
    name
}

/// A tuple's elements are inputs of their own.
fn input(
    n: &mut Node,
    name: &str,
    ty: &Type,
    size_name: &dyn Fn(usize) -> Option<String>,
    options: &Options,
    labels: &mut Vec<String>,
) -> Result<Item> {
    match ty {
        Type::Tuple(types) => {
            let part = |(k, ty)| input(n, &format!("{name}.{k}"), ty, &|_| None, options, labels);
            return types.iter().enumerate().map(part).collect::<Result<_>>().map(Item::Tuple);
        }
        Type::Other(text) if text.ends_with(".token") => return Ok(Item::Token),
        _ => {}
    }
    let element = n.storage(ty)?;
    let mut shape = Vec::new();
    for (axis, size) in ty.shape().iter().enumerate() {
        let label = size_name(axis).unwrap_or_else(|| format!("{name}_{axis}"));
        shape.push(match size.or(options.dims.get(&label).copied()) {
            Some(size) => Size::from(size),
            None => n.b.symbol(&label, 0, Symbol::LARGEST_SIZE).into(),
        });
        if size.is_none() && !labels.contains(&label) {
            labels.push(label);
        }
    }
    if !ty.is_complex() {
        return Ok(n.b.input(name, eyrie_graph::Type::new(element, shape)).into());
    }
    check_complex_port(n, element)?;
    n.b.mark_input(Role::Complex);
    let pairs = n.b.input(name, eyrie_graph::Type::new(element, with_last(&shape, 2)));
    let [re, im] = [0, 1].map(|part| n.b.rearrange(pairs, &shape, |index| with_last(index, part)));
    Ok(Array::Complex(re?, im?).into())
}

fn output(n: &mut Node, name: &str, item: Item) -> Result<()> {
    match item {
        Item::Tuple(items) => {
            let mut parts = items.into_iter().enumerate();
            parts.try_for_each(|(k, item)| output(n, &format!("{name}.{k}"), item))
        }
        Item::Token => Ok(()),
        item => {
            let value = match n.array_of(&item)? {
                Array::Real(value) => value,
                Array::Complex(re, im) => {
                    check_complex_port(n, n.b.element(re))?;
                    n.b.mark_output(Role::Complex);
                    interleave(n.b, re, im)?
                }
            };
            n.b.output(name, value);
            Ok(())
        }
    }
}

/// `re` and `im` side by side, along a new last axis.
fn interleave(b: &mut Builder, re: Value, im: Value) -> Result<Value> {
    let shape = b.shape(re);
    b.map(&with_last(&shape, 2), |e, index| {
        let (index, part) = (&index[..shape.len()], &index[shape.len()]);
        let re = e.load(re, index);
        e.load_if(im, index, vec![part - 1], re)
    })
}

fn with_last(sizes: &[Size], last: i64) -> Vec<Size> {
    sizes.iter().cloned().chain([last.into()]).collect()
}

fn check_complex_port(n: &Node, part: ElementType) -> Result<()> {
    n.ensure(part.complex().is_some(), "a complex input or result must have f32 or f64 parts")
}
