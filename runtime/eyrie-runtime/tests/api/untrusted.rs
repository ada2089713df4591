//! Portable modules that no compiler wrote can be stopped, and take bounded memory.

use std::time::{Duration, Instant};

use eyrie_interpreter::bytecode::{Executable, Instruction};
use eyrie_runtime::internal::{Code, Image, Program, TensorSpecExt, abi};
use eyrie_runtime::internal::{Initial, SignatureExt};
use eyrie_runtime::{Dim, ElementType, ErrorKind, Module, Result, Session, Signature, TensorSpec};
use eyrie_vm::{FunctionBuilder, ModuleBuilder};

use crate::fixture::{BUFFERS, Body, constants, failure, program, view};

fn module(program: Program, kernel: Vec<Instruction>) -> Result<Module> {
    let bytes = Executable { kernels: vec![("kernel".into(), kernel)] }.to_bytes();
    let (mut image, format) = (Image::default(), Executable::FORMAT.into());
    image.add_target("portable", program, Code { format, features: Vec::new(), bytes });
    image.to_module()
}

fn soon() -> Instant {
    Instant::now() + Duration::from_millis(50)
}

/// Calls a function on two threads, by a deadline if there is one.
fn call(body: Body, kernel: Vec<Instruction>, deadline: Option<fn() -> Instant>) -> Result<()> {
    let module = module(program(&["main"], body), kernel)?;
    let main = Session::builder().threads(2).refuse_native_code().build(&module)?.main()?;
    let main = deadline.map_or(main.clone(), |deadline| main.with_deadline(deadline()));
    main.call(&[view(&[1.0]), view(&[1.0])]).map(drop)
}

fn dispatch<const WORKGROUPS: usize>(module: &mut ModuleBuilder, f: &mut FunctionBuilder) {
    let [zero, one, count] = constants(f, [0, 1, WORKGROUPS]);
    let dispatch = module.import(abi::DISPATCH.name, abi::DISPATCH.convention);
    f.call_variadic(&dispatch, &[&[zero], &[count], &[count], &[one], &[zero], &[], &[], &[]]);
}

#[test]
fn a_deadline_stops_a_kernel_that_never_ends_and_a_grid_that_hardly_does() {
    let endless = vec![Instruction::Jump { target: 0 }];
    for outcome in [
        call(|module, f, _| dispatch::<2>(module, f), endless, Some(soon)),
        call(|module, f, _| dispatch::<{ 1 << 31 }>(module, f), Vec::new(), Some(soon)),
    ] {
        failure(outcome, ErrorKind::DeadlineExceeded);
    }
}

#[test]
fn a_deadline_stops_an_initialiser() {
    for name in ["__init".to_owned(), abi::initializer_name(0)] {
        let mut bytecode = ModuleBuilder::new("endless");
        let mut f = bytecode.declare(&name, &[], &[]).body();
        dispatch::<1>(&mut bytecode, &mut f);
        f.ret(&[]);
        bytecode.export(f);
        let mut program =
            Program { bytecode: bytecode.finish().unwrap(), ..program(&[], |_, _, _| {}) };
        if name != "__init" {
            let spec = TensorSpec::new("state", ElementType::F32, Vec::new());
            program.linkage.globals.push(Initial::Zeros.into_global(spec, true));
            program.linkage.initializers.push(Signature::new("start", Vec::new(), Vec::new()));
        }
        let module = module(program, vec![Instruction::Jump { target: 0 }]).unwrap();
        failure(
            Session::builder().start_timeout(Duration::from_millis(20)).build(&module),
            ErrorKind::DeadlineExceeded,
        );
    }
}

#[test]
fn a_loop_does_not_pile_up_commands() {
    // The command is at fault, so the call ends when it is run.
    let body: Body = |module, f, _| {
        let ([zero, missing], again) = (constants(f, [0, 99]), f.label());
        f.place(again);
        let clear = module.import(abi::CLEAR.name, abi::CLEAR.convention);
        f.call(&clear, &[missing, zero, zero]);
        f.br(again);
    };
    assert!(failure(call(body, Vec::new(), None), ErrorKind::Internal).contains("parameter 99"));
}

#[test]
fn an_output_is_reserved_once() {
    let body: Body = |module, f, _| {
        let arguments = constants(f, [BUFFERS.input(0), BUFFERS.output(0), 1, 4, 1, 0]);
        let reserve = module.import(abi::RESERVE.name, abi::RESERVE.convention);
        f.call(&reserve, &arguments);
        f.call(&reserve, &arguments);
    };
    assert!(failure(call(body, Vec::new(), None), ErrorKind::Internal).contains("cannot reserve"));
}

#[test]
fn a_tensor_cannot_have_any_number_of_axes() {
    let mut program = program(&["main"], |_, _, _| {});
    let spec = TensorSpec::new("state", ElementType::F32, vec![Dim::Fixed(1); 100_000]);
    program.linkage.globals.push(Initial::Zeros.into_global(spec, true));
    let message = failure(module(program, Vec::new()), ErrorKind::InvalidModule);
    assert!(message.contains("\"state\" has 100000 axes"), "{message}");
}
