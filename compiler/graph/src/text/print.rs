//! Prints modules, functions and operations.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use super::print_body::{number, typed};
use super::usual_reduction;
use crate::{
    Check, Configuration, Dispatch, Extend, Function, Launch, Module, Node, Op, OpKind, Reduction,
    Relation, Role, Size, Structured, Symbol, Tensor, TensorExt, Type, Value, Values, Workgroups,
};

/// A constant with more elements than this is elided, unless they are all the same.
const MOST_ELEMENTS: usize = 16;

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.globals.iter().try_for_each(|global| global.fmt(f))?;
        for (position, function) in self.all_functions().enumerate() {
            f.write_str(if position > 0 || !self.globals.is_empty() { "\n" } else { "" })?;
            f.write_str(if position < self.initializers.len() { "initializer " } else { "" })?;
            function.fmt(f)?;
        }
        Ok(())
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let printer = Printer { values: &self.values, whole_constants: f.alternate() };
        let types = self.body.parameters.iter().filter_map(|&value| self.values.get(value));
        let symbols = types.flat_map(|ty| &ty.shape).filter_map(Size::as_symbol);
        let mut ranged: Vec<_> = symbols.filter(|symbol| has_range(symbol)).collect();
        ranged.sort();
        ranged.dedup();
        write!(f, "function {}", name(&self.name))?;
        if !ranged.is_empty() {
            write!(f, "<{}>", list(ranged.into_iter().map(declaration)))?;
        }
        let inputs = ports(&self.input_names, &self.input_roles).zip(&self.body.parameters);
        let inputs = inputs.map(|(n, &value)| format!("{n} = {}", printer.result(value)));
        write!(f, "({}) {{\n{}", list(inputs), printer.ops(&self.body.ops))?;
        let outputs = ports(&self.output_names, &self.output_roles).zip(&self.body.results);
        let outputs = list(outputs.map(|(n, value)| format!("{n} = {value}")));
        writeln!(f, "{}\n}}", format!("  return {outputs}").trim_end())
    }
}

/// The names of inputs or outputs, each after its role if it has one.
fn ports(names: &[String], roles: &BTreeMap<usize, Role>) -> impl Iterator<Item = String> {
    names.iter().enumerate().map(|(position, port)| match roles.get(&position) {
        Some(Role::Flag) => format!("flag of {}", name(port)),
        Some(Role::Table) => format!("table of {}", name(port)),
        Some(Role::Complex) => format!("parts of {}", name(port)),
        Some(Role::Scalar) => format!("number of {}", name(port)),
        Some(Role::State) => format!("state of {}", name(port)),
        None => name(port),
    })
}

impl Display for Op {
    /// As in a function, but without the types that only the function knows.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&Printer { values: &Values::new(), whole_constants: f.alternate() }.op(self))
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]", self.element, list(&self.shape))
    }
}

pub(super) struct Printer<'a> {
    values: &'a Values,
    whole_constants: bool,
}

impl Printer<'_> {
    /// The operations, indented, each ending its line.
    pub fn ops(&self, ops: &[Op]) -> String {
        ops.iter().map(|op| format!("  {}\n", self.op(op).replace('\n', "\n  "))).collect()
    }

    pub fn result(&self, value: Value) -> String {
        self.values.get(value).map_or(value.to_string(), |ty| format!("{value}: {ty}"))
    }

    fn op(&self, op: &Op) -> String {
        let results = list(op.results.iter().enumerate().map(|(n, &value)| match &op.kind {
            OpKind::Dispatch(_) => value.to_string(),
            OpKind::Structured(Structured { body, parallel, .. }) if self.values.is_empty() => {
                let node = body.results.get(n).and_then(|&result| body.nodes.get(result));
                let typed = node.map(|(_, ty)| format!("{value}: {}", Type::new(*ty, parallel)));
                typed.unwrap_or(value.to_string())
            }
            _ => self.result(value),
        }));
        let mut text = if results.is_empty() { results } else { results + " = " };
        text += &self.kind(&op.kind);
        let origins = op.source.origins().iter();
        let origins =
            list(origins.map(|origin| format!("{} {:?}", name(&origin.kind), origin.name)));
        if origins.is_empty() { text } else { format!("{text}  at {origins}") }
    }

    fn kind(&self, kind: &OpKind) -> String {
        match kind {
            OpKind::Constant(tensor) => {
                format!("constant {}", elements(tensor, self.whole_constants))
            }
            OpKind::Weight(weight) => weight.to_string(),
            OpKind::Structured(op) => structured(op),
            OpKind::Ordered(op) => op.to_string(),
            OpKind::Reshape(value) => format!("reshape {value}"),
            OpKind::Check(Check { left, relation, right, message }) => {
                let relation = if *relation == Relation::Equal { "==" } else { "<=" };
                format!("check {left} {relation} {right} {message:?}")
            }
            OpKind::Bind { symbol, tensor, position } => {
                format!("bind {} = {tensor}[{position}]", declaration(symbol))
            }
            OpKind::Dispatch(Dispatch { ops, workgroups }) => {
                let workgroups = workgroups.as_ref().map(division);
                format!("dispatch{} {{\n{}}}", workgroups.unwrap_or_default(), self.ops(ops))
            }
            OpKind::Append { base, rows } => format!("append {base}, {rows}"),
            OpKind::Extend(Extend { base, rows, axis, .. }) => {
                format!("extend {base}, {rows} along {axis}")
            }
            OpKind::If(op) => self.branch(op),
            OpKind::While(op) => self.repeat(op),
            OpKind::Extern { name, inputs } => format!("extern {name:?}({})", list(inputs)),
            OpKind::Launch(call) => launch(call),
        }
    }
}

pub(super) fn elements(tensor: &Tensor, whole: bool) -> String {
    match tensor.literal(0) {
        Some(first) if tensor.literals().all(|element| element == first) => number(first),
        _ if tensor.len() > MOST_ELEMENTS && !whole => "...".to_owned(),
        _ => format!("[{}]", list(tensor.literals().map(number))),
    }
}

fn structured(Structured { reduced, body, reduction, .. }: &Structured) -> String {
    let Some(reduction) = reduction else { return format!("map {body}") };
    let keyword = if reduction.reorder { "reduce" } else { "fold" };
    format!("{keyword} [{}] {body}{}", list(reduced), combination(reduction))
}

/// The ` from … by …` that ends a reduction.
pub(super) fn combination(Reduction { init, combiner, .. }: &Reduction) -> String {
    let op = match (combiner.nodes.values().last(), &init[..]) {
        (Some(&(Node::Apply(op, _), _)), &[init]) => {
            (*combiner == Reduction::by(op, init).combiner).then_some(op)
        }
        _ => None,
    };
    let from = match op.and_then(|op| usual_reduction(op, init[0].ty())) {
        Some(usual) if usual.init == *init => String::new(),
        _ => format!(" from {}", list(init.iter().copied().map(typed))),
    };
    let by = op.map_or_else(|| combiner.to_string(), |op| op.name().to_owned());
    format!("{from} by {by}")
}

fn division(Workgroups { stages, shared_axes, configuration }: &Workgroups) -> String {
    let Configuration { rows, columns, register_rows, workgroup_size } = configuration;
    let mut text = format!(" stages [{}] sharing {shared_axes}", list(stages));
    for (word, size) in [("rows", rows), ("columns", columns), ("register_rows", register_rows)] {
        text.extend(size.map(|size| format!(" {word} {size}")));
    }
    text.extend(workgroup_size.map(|size| format!(" workgroup_size [{}]", list(size))));
    text
}

fn launch(call: &Launch) -> String {
    let Launch { entry, inputs, constants, workgroups, scratch_bytes, failures, .. } = call;
    let mut text = format!("launch {entry}({}) workgroups [{}]", list(inputs), list(workgroups));
    if !constants.is_empty() {
        text += &format!(" constants [{}]", list(constants));
    }
    if *scratch_bytes != 0 {
        text += &format!(" scratch {scratch_bytes}");
    }
    if !failures.is_empty() {
        text += &format!(" failures {failures:?}");
    }
    if let Some((condition, other)) = call.otherwise.as_deref() {
        text += &format!(" for [{condition}] else {}", launch(other));
    }
    text
}

fn has_range(symbol: &Symbol) -> bool {
    (symbol.min, symbol.max) != (0, Symbol::LARGEST_SIZE)
}

pub(super) fn declaration(symbol: &Symbol) -> String {
    match symbol.max {
        _ if !has_range(symbol) => symbol.to_string(),
        Symbol::LARGEST_SIZE => format!("{symbol} in {}..", symbol.min),
        max => format!("{symbol} in {}..={max}", symbol.min),
    }
}

/// `name`, quoted as a symbol's would be.
pub(super) fn name(name: &str) -> String {
    Symbol::size(name).to_string()
}

pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
