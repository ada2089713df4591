//! Adds the sections of a text to a module: their globals, initialisers and public functions.

use eyrie_graph::{Global, Module};
use eyrie_mlir_text::Text;

use crate::calls::Calls;
use crate::dialects::util::globals;
use crate::lower::State;
use crate::prelude::*;
use crate::program::{self, Program};

/// The module of `bytes`. `define` builds each public function that it wants, and says if it did.
/// The functions may also use the `shared` globals, which the caller declares.
pub fn lower(
    name: &str,
    bytes: &[u8],
    shared: &[Global],
    mut define: impl FnMut(&mut Node) -> Result<bool>,
) -> Result<Module> {
    let (text, mut module) = (Text::new(name, bytes).map_err(crate::fault)?, Module::default());
    for (number, section) in text.sections().into_iter().enumerate() {
        let document = program::parse(&text, section)?;
        let program = Program::new(&text, &document, number)?;
        add(&mut module, &program, shared, &mut define).map_err(|error| program.explain(error))?;
    }
    Ok(module)
}

fn add(
    module: &mut Module,
    program: &Program,
    shared: &[Global],
    define: &mut dyn FnMut(&mut Node) -> Result<bool>,
) -> Result<()> {
    let (mut declared, mut calls) = (Vec::new(), Calls::default());
    for op in program.members.iter().filter(|op| globals::is_global(op)) {
        let (mut b, mut state) = (Builder::default(), State::default());
        declared.extend(globals::declare(&program.node(&mut b, &mut state, op))?);
    }
    for op in program.members.iter().filter(|op| &*op.name == "util.initializer") {
        let name = format!("initializer#{}", module.initializers.len());
        let (mut b, mut state) = (Builder::initializer(&name, &declared), State::default());
        b.expect(calls.check(program, op)?);
        let mut n = program.node(&mut b, &mut state, op);
        n.run(n.region(0)?, Vec::new())?;
        module.initializers.push(b.finish_pruned()?);
    }
    let visible = [&declared, shared].concat();
    for (name, op) in program.public_functions() {
        let is_taken = module.functions.iter().any(|other| other.name == name);
        let name = format!("{name}{}", if is_taken { &program.suffix } else { "" });
        let mut b = Builder::with_globals(&name, &visible);
        b.expect(calls.check(program, op)?);
        if define(&mut program.node(&mut b, &mut State::default(), op))? {
            module.functions.push(b.finish_pruned()?);
        }
    }
    module.globals.extend(declared);
    Ok(())
}
