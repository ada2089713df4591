//! A model's inputs and outputs, and the symbols for their sizes.

use std::collections::{BTreeSet, HashSet};

use eyrie_graph::build::{List, Shapes};
use eyrie_graph::{Builder, ElementType, Result, Role, Size, Source, Symbol, Type, limits};
use eyrie_types::container::COLUMNS;

use crate::item::{Content, Form, Item};
use crate::{Options, fault, proto, tensor};

/// Declares the inputs of `graph`. One that has an initialiser is a constant instead.
pub fn declare_inputs<'m>(
    b: &mut Builder,
    graph: &'m proto::Graph,
    options: &Options,
) -> Result<Vec<(&'m str, Item)>> {
    let sparse = graph.sparse_initializer.iter().flat_map(|sparse| &sparse.values);
    let constants: HashSet<_> = graph.initializer.iter().chain(sparse).map(|t| &t.name).collect();
    let (mut inputs, mut labels) = (Vec::new(), BTreeSet::new());
    for input in graph.input.iter().filter(|input| !constants.contains(&input.name)) {
        b.set_source(Source::new("input", &input.name));
        let declared = Declared::of(input).map_err(|cause| b.error(cause))?;
        let flag = declared.is_optional.then(|| {
            b.mark_input(Role::Flag);
            b.input(&input.name, Type { element: ElementType::Bool, shape: Vec::new() })
        });
        let optional =
            |item: Item| flag.map_or(item.clone(), |flag| Item::Optional(flag, item.into()));
        limits::check_rank(declared.dims.map_or(0, <[_]>::len)).map_err(|cause| b.error(cause))?;
        if declared.is_sequence {
            inputs.push((input.name.as_str(), optional(sequence_input(b, &input.name, &declared))));
            continue;
        }
        let (element, dims) = (declared.element, declared.dims);
        let dims = dims.ok_or_else(|| b.error("the model must state how many axes it has"))?;
        let mut shape = Vec::new();
        for (axis, dim) in dims.iter().enumerate() {
            // Exporters write -1 or 0 for "any", but a list of no axes really is empty.
            let least = if element == ElementType::I64 && dims.len() == 1 { 0 } else { 1 };
            let size = match (dim.dim_value.filter(|&size| size >= least), &*dim.dim_param) {
                (Some(size), _) => size.into(),
                (None, label) => {
                    let label = match label {
                        "" | "?" | "-1" | "None" => format!("{}_{axis}", input.name),
                        _ => label.to_owned(),
                    };
                    labels.insert(label.clone());
                    match options.dims.get(&label) {
                        Some(&size) => Size::from(size),
                        None => b.symbol(&label, 0, Symbol::LARGEST_SIZE).into(),
                    }
                }
            };
            b.check_extent(&size)?;
            shape.push(size);
        }
        let tensor = Item::Tensor(b.input(&input.name, Type::new(element, shape)));
        inputs.push((input.name.as_str(), optional(tensor)));
    }
    match options.dims.keys().find(|name| !labels.contains(*name)) {
        Some(name) if labels.is_empty() => {
            Err(fault(format!("cannot fix the size {name:?}: the model has no symbolic sizes")))
        }
        Some(name) => Err(fault(format!("the model has no size {name:?}, only {labels:?}"))),
        None => Ok(inputs),
    }
}

/// A named size of a sequence's tensors may differ from one to the next.
fn sequence_input(b: &mut Builder, name: &str, declared: &Declared) -> Item {
    let [count, total] = ["length", "elements"]
        .map(|what| Size::from(b.symbol(&format!("{name}_{what}"), 0, Symbol::LARGEST_SIZE)));
    b.mark_input(Role::Table);
    let table = b.input(name, Type::new(ElementType::I64, [count, COLUMNS.into()]));
    let elements = b.input(name, Type::new(declared.element, [total]));
    let fixed = |dim: &proto::Dimension| {
        dim.dim_value.filter(|size| (1..=Symbol::LARGEST_SIZE).contains(size)).map(Size::from)
    };
    let shapes = declared.dims.map(|dims| Shapes::Ranked(dims.iter().map(fixed).collect()));
    Item::List(List { table, elements, shapes: shapes.unwrap_or(Shapes::Unranked) })
}

/// Makes `item` an output, which is optional if the model says so.
pub fn declare_output(b: &mut Builder, output: &proto::ValueInfo, mut item: Item) -> Result<()> {
    let declared = Declared::of(output).ok();
    if declared.as_ref().is_some_and(|declared| !declared.is_optional) {
        item = item.content(b)?;
    }
    let mut form = Form::of(b, &item, b.epoch());
    if let Some(Declared { is_optional, is_sequence, element, dims }) = declared {
        form.is_optional = is_optional;
        if let Content::Tensor(ty) = &form.content
            && ty.element != element
        {
            return Err(b.error(format!("it is declared as {element}, but is {}", ty.element)));
        }
        if let Content::Unknown | Content::List(_, Shapes::Empty) = form.content {
            form.content = match is_sequence || form.content != Content::Unknown {
                true => Content::List(element, Shapes::Empty),
                false => Content::Tensor(Type::new(element, dims.unwrap_or(&[]).iter().map(|_| 0))),
            };
        }
    }
    if form.content == Content::Unknown {
        return Err(b.error("the model must state the type of an optional that holds nothing"));
    }
    let is_sequence = matches!(form.content, Content::List(..));
    let roles = [form.is_optional.then_some(Role::Flag), is_sequence.then_some(Role::Table)];
    let mut roles = roles.into_iter().flatten();
    for value in form.flatten(b, &item)? {
        roles.next().into_iter().for_each(|role| b.mark_output(role));
        b.output(&output.name, value);
    }
    Ok(())
}

/// The code of a tensor's element type, and its axes, if `info` states both.
pub fn dimensions(info: &proto::ValueInfo) -> Option<(i32, &[proto::Dimension])> {
    let ty = info.r#type.as_ref()?.tensor_type.as_ref()?;
    Some((ty.elem_type, &ty.shape.as_ref()?.dim))
}

/// What the model says of an input or an output.
struct Declared<'m> {
    is_optional: bool,
    is_sequence: bool,
    element: ElementType,
    dims: Option<&'m [proto::Dimension]>,
}

impl<'m> Declared<'m> {
    fn of(info: &'m proto::ValueInfo) -> std::result::Result<Self, String> {
        let mut ty = info.r#type.as_ref();
        let mut enter = |container: fn(&proto::Type) -> Option<&proto::ContainerType>| {
            let inner = ty.and_then(container);
            ty = inner.map_or(ty, |inner| inner.elem_type.as_ref());
            inner.is_some()
        };
        let is_optional = enter(|ty| ty.optional_type.as_deref());
        let is_sequence = enter(|ty| ty.sequence_type.as_deref());
        match ty {
            Some(proto::Type { tensor_type: Some(ty), .. }) => {
                let element = tensor::element_type(ty.elem_type.into())?;
                let dims = ty.shape.as_ref().map(|shape| &shape.dim[..]);
                Ok(Self { is_optional, is_sequence, element, dims })
            }
            Some(proto::Type { map_type: Some(_), .. }) => Err("a map is not supported".to_owned()),
            _ => Err("it is not declared as a dense tensor, or a sequence or optional of such"
                .to_owned()),
        }
    }
}
