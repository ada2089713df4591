//! From schedules to VM bytecode. `eyrie_runtime::internal::abi` states the calls that it makes.

mod checks;
mod code;
mod commands;
mod control;
mod notes;
mod sizes;

use eyrie_graph::{Global, Relation, Size, Symbol, Value};
use eyrie_runtime::Dim;
use eyrie_runtime::internal::abi;
use eyrie_runtime::internal::{ConstantPool, Linkage, Program};
use eyrie_vm::ModuleBuilder;

use self::checks::Blame;
use self::code::{Code, Int};
use self::commands::Recorder;
use self::sizes::Sizes;
use crate::Schedule;
use crate::linkage::Table;
use crate::signature::dim;

/// The host program for one target's schedules, whose initialisers come last. Their constants are
/// added to `constants`, which the targets of a module share.
pub fn emit(schedules: &[Schedule], globals: &[Global], constants: &mut ConstantPool) -> Program {
    let mut module = ModuleBuilder::new("module");
    let (mut signatures, mut initializers) = (Vec::new(), Vec::new());
    for schedule in schedules {
        let (name, list) = match schedule.is_initializer {
            true => (abi::initializer_name(initializers.len()), &mut initializers),
            false => (abi::export_name(schedule.signature.name()), &mut signatures),
        };
        list.push(schedule.signature.clone());
        let offsets = schedule.constants.iter().map(|tensor| constants.add(tensor.bytes()));
        emit_function(&mut module, &name, schedule, offsets.collect());
    }
    let bytecode = module.finish().unwrap_or_else(|error| panic!("bad host program: {error}"));
    let mut table = Table::new(globals, constants);
    let links = schedules.iter().map(|schedule| table.links(schedule)).collect();
    let linkage = Linkage { globals: table.entries, initializers, links };
    Program { signatures, bytecode, linkage }
}

fn emit_function(
    module: &mut ModuleBuilder,
    name: &str,
    schedule: &Schedule,
    constant_offsets: Vec<usize>,
) {
    let inputs = varying_axes(schedule, &schedule.inputs);
    let outputs = varying_axes(schedule, &schedule.outputs);
    let [params, results] = [&inputs, &outputs].map(|axes| vec![eyrie_vm::Type::I64; axes.len()]);
    let body = module.declare(name, &params, &results).body();

    let (mut code, mut sizes) = (Code::new(module, body), Sizes::default());
    bind_inputs(&mut code, &mut sizes, schedule, &inputs);
    Recorder::new(schedule, &mut code, &mut sizes, constant_offsets)
        .record_stages(&schedule.stages);

    let extents: Vec<_> = outputs.iter().map(|axis| sizes.extent(&mut code, axis.size)).collect();
    let extents = code.registers(&extents);
    let mut body = code.body;
    body.ret(&extents);
    module.export(body);
}

/// An axis of an input or an output whose size the signature does not fix.
struct Axis<'s> {
    tensor: usize,
    number: usize,
    size: &'s Size,
}

fn varying_axes<'s>(schedule: &'s Schedule, tensors: &[(String, Value)]) -> Vec<Axis<'s>> {
    let axes = tensors.iter().enumerate().flat_map(|(tensor, &(_, value))| {
        let shape = schedule.values[value].shape.iter().enumerate();
        shape.map(move |(number, size)| Axis { tensor, number, size })
    });
    axes.filter(|axis| !matches!(dim(axis.size), Dim::Fixed(_))).collect()
}

/// Gives each symbol the size of the first axis that is just that symbol, and checks the rest.
fn bind_inputs(code: &mut Code, sizes: &mut Sizes, schedule: &Schedule, axes: &[Axis]) {
    let mut givers: Vec<(&Symbol, &Axis)> = Vec::new();
    let mut others = Vec::new();
    for (n, axis) in axes.iter().enumerate() {
        let actual = Int::of(code.body.param(n), 0, i64::MAX);
        match axis.size.as_symbol() {
            Some(symbol) if !sizes.is_bound(symbol) => {
                sizes.bind(code, symbol, actual, Blame::Input(axis.tensor));
                givers.push((symbol, axis));
            }
            _ => others.push((axis, actual)),
        }
    }
    for (axis, actual) in others {
        let mut message = format!("axis {} must be {}", axis.number, axis.size);
        let giver = givers.iter().find(|(symbol, _)| Some(*symbol) == axis.size.as_symbol());
        if let Some((_, giver)) = giver {
            let name = &schedule.inputs[giver.tensor].0;
            message += &format!(", like axis {} of {name:?}", giver.number);
        }
        let expected = sizes.value(code, axis.size);
        code.check(actual, Relation::Equal, expected, Blame::Input(axis.tensor), &message);
    }
}
