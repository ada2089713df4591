//! The fuzzer draws all that the IR has, and notices what it is meant to.

use std::collections::BTreeSet;
use std::process::Command;

use eyrie_compiler::internal::{ModelExt, OptionsExt};
use eyrie_compiler::{Model, Options};
use eyrie_differential::Program;
use eyrie_differential::guarded::{self, Side};
use eyrie_graph::{
    ElementType, ElementTypeExt, Function, Module, Node, OpKind, ScalarOp, Tensor, TensorExt,
};
use eyrie_hal_cpu::NativeExecutable;
use eyrie_runtime::internal::{SessionBuilderExt, TargetExt};
use eyrie_runtime::{Session, TensorView};

#[test]
fn a_few_rounds_have_every_operation_and_every_type() {
    let mut missing =
        BTreeSet::from(["scatter", "scan", "sort", "if", "while", "bind", "check", "append"]);
    missing.extend(ScalarOp::ALL.iter().map(|op| op.name()));
    missing.extend(ElementType::real().map(ElementType::name));
    // Only the rewrite to `bf16` makes this one.
    missing.remove(ScalarOp::DotBf16.name());
    for seed in 0..10 * Program::round() {
        let function = Program::of(seed).function;
        let mut found = Vec::from_iter(function.values.values().map(|ty| ty.element.name()));
        function.body.walk(&mut |op| match &op.kind {
            OpKind::Structured(op) => {
                found.extend(op.body.nodes.values().filter_map(|(node, _)| match node {
                    Node::Apply(op, _) => Some(op.name()),
                    _ => None,
                }));
            }
            OpKind::Ordered(op) => found.push(op.procedure.name()),
            OpKind::If(_) => found.push("if"),
            OpKind::While(_) => found.push("while"),
            OpKind::Bind { .. } => found.push("bind"),
            OpKind::Check(_) => found.push("check"),
            OpKind::Append { .. } => found.push("append"),
            _ => {}
        });
        missing.retain(|name| !found.contains(name));
        if missing.is_empty() {
            return;
        }
    }
    panic!("no program has {missing:?}");
}

#[test]
fn a_program_depends_only_on_its_seed() {
    for seed in (0..Program::round()).step_by(7) {
        let [a, b] = [Program::of(seed), Program::of(seed)];
        assert!(format!("{:#}", a.function) == format!("{:#}", b.function) && a.calls == b.calls);
    }
}

/// Reads one element outside its operand, on the side that `EYRIE_TEST_STRAY` names. The test below
/// runs this in a process of its own. Otherwise it stays inside.
#[test]
fn a_guarded_kernel_computes() {
    let (offset, side) = match std::env::var("EYRIE_TEST_STRAY").as_deref() {
        Ok("above") => ("+ 1", Side::Above),
        Ok("below") => ("- 1", Side::Below),
        _ => ("", Side::Above),
    };
    let text = format!(
        "function main(x = %0: ui8[n]) {{ %1: ui8[n] = map {{ not(%0[@0 {offset}]) }} return y = %1 }}"
    );
    let (function, options) = (text.parse::<Function>().unwrap(), Options::default());
    let module = Model::from_graph(Module::from(function)).compile(&options).unwrap();
    let module = module.to_module().unwrap();
    let mut session = Session::builder().threads(1);
    if options.fallback_reason().is_none() {
        let code = NativeExecutable::from_bytes(module.targets()[0].code()).unwrap();
        session = session.kernels(guarded::load(&code, side).unwrap());
    }
    let bytes = |byte| {
        let literals = [eyrie_graph::Literal::from_int(ElementType::U8, byte); 37];
        Tensor::from_literals(ElementType::U8, &[37], literals).unwrap()
    };
    let results = session.build(&module).unwrap().call(&[TensorView::from(&bytes(1))]).unwrap();
    assert!(results == [bytes(254)]);
}

#[test]
#[cfg(unix)]
#[ignore = "needs libLLVM"]
fn one_byte_too_far_ends_the_process() {
    use std::os::unix::process::ExitStatusExt;
    for side in ["above", "below"] {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.arg("a_guarded_kernel_computes").env("EYRIE_TEST_STRAY", side);
        let signal = command.output().unwrap().status.signal();
        assert!(matches!(signal, Some(libc::SIGSEGV | libc::SIGBUS)), "{side}: {signal:?}");
    }
}

#[test]
fn the_command_counts_faults_and_goes_on_after_each() {
    let run = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_eyrie-differential"));
        let output = command.args(arguments).env_remove("EYRIE_PTXAS").output().unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    };
    let (passed, text) = run(&["--count=2", "--devices=portable"]);
    assert!(passed && text.ends_with("of which 0 are faulty\n"), "{text}");
    // Without its assembler, this device finds fault with every program.
    let (passed, text) = run(&["--seed=5", "--count=2", "--devices=ptxas"]);
    assert!(!passed && text.ends_with("of which 2 are faulty\n"), "{text}");
    assert!(text.contains("FAULT at seed 6: on ptxas"), "{text}");
}
