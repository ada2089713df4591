//! `.vmasm` text and the VM's bytecode: assembled or loaded, verified, printed, read back and run.
#![no_main]

use std::time::{Duration, Instant};

use eyrie_fuzz::{mutate_with, text, trial};
use eyrie_vm::{Imports, Instance, Limits, Module, Stack, Type, Value, check};

libfuzzer_sys::fuzz_target!(|input: &[u8]| trial(input, 64, read));
mutate_with!(|input, donor, random| match random.u8(..32) {
    // As bytes, a module can be what no text assembles to.
    0 => Some(Module::assemble(str::from_utf8(input).ok()?).ok()?.to_bytes()),
    _ if input.starts_with(b"EYVM") => Some(eyrie_fuzz::wire::mutate_varints(input, random)),
    _ => text::mutate(input, donor, random),
});

fn read(input: &[u8]) {
    if let Ok(module) = Module::from_bytes(input) {
        let _ = Module::assemble(&module.to_string());
        return run(&module);
    }
    let Ok(text) = str::from_utf8(input) else { return };
    let Ok(module) = Module::assemble(text) else { return };
    Module::from_bytes(&module.to_bytes()).expect("what was assembled loads");
    let printed = module.to_string();
    let again = Module::assemble(&printed).expect("what was printed assembles");
    assert_eq!(again.to_string(), printed);
    match module.imports().next() {
        Some(_) => _ = check(text, &limits()),
        None => run(&module),
    }
}

fn run(module: &Module) {
    let mut stack = Stack::new();
    stack.limits = limits();
    let Ok(instance) = Instance::new(module.clone(), &Imports::<()>::new(), &mut stack, &mut ())
    else {
        return;
    };
    for (_, export) in module.exports() {
        let types = module.signature(export).params.iter().flat_map(|param| param.types());
        let arguments = types.map(|ty| match ty {
            Type::I32 => Value::I32(3),
            Type::I64 => Value::I64(3),
            Type::F32 => Value::F32(0.5),
            Type::F64 => Value::F64(0.5),
            Type::Ref => Value::Null,
        });
        let _ = instance.call(&mut stack, &mut (), export, arguments);
    }
}

/// A program may loop without end, or allocate without end. These must stop it.
fn limits() -> Limits {
    let deadline = Some(Instant::now() + Duration::from_millis(3));
    Limits { deadline, max_heap_bytes: 1 << 20, max_stack_bytes: 1 << 20, ..Limits::default() }
}
