//! Portable executables: the interpreter, given checked bindings.
#![allow(unsafe_code)]

use eyrie_hal::{Access, Error, Executable, Result};
use eyrie_interpreter::{Memory, Program, bytecode};

use crate::{CheckedBinding, CheckedKernels, Workgroup, checked_executable};

/// The name of the portable target's format.
pub const FORMAT: &str = bytecode::Executable::FORMAT;

pub fn load(bytes: &[u8]) -> Result<Executable> {
    Program::load(bytes).map(checked_executable).map_err(Error::Invalid)
}

impl CheckedKernels for Program {
    fn entries(&self) -> Vec<String> {
        self.names().map(str::to_owned).collect()
    }

    fn run(&self, entry: usize, workgroup: &Workgroup, scratch: &mut [u8]) -> Result<(), String> {
        Program::run(self, entry, workgroup, scratch)
    }
}

impl eyrie_interpreter::Workgroup for Workgroup<'_> {
    fn id(&self) -> [u32; 3] {
        self.id
    }

    fn constants(&self) -> &[i64] {
        Workgroup::constants(self)
    }

    #[inline]
    fn binding(&self, index: usize) -> Result<impl Memory, String> {
        Workgroup::binding(self, index)
    }

    fn read_only(&self, index: usize) -> Result<&[u8], String> {
        let binding = Workgroup::binding(self, index)?;
        if binding.access() != Access::Read {
            return Err(format!("a microkernel cannot read binding {index}, which is writable"));
        }
        let start = binding.address(0, binding.size(), Access::Read)?;
        // SAFETY: the range is pinned for the dispatch. A module that writes it meanwhile, through
        // another binding, spoils only its own sums: microkernels take no address from the data.
        Ok(unsafe { std::slice::from_raw_parts(start, binding.size()) })
    }

    #[cold]
    fn proceed(&self) -> Result<(), String> {
        self.call.proceed().then_some(()).ok_or_else(|| "it was stopped".into())
    }
}

impl Memory for CheckedBinding<'_> {
    #[inline]
    fn read(&self, offset: usize, target: &mut [u8]) -> Result<(), String> {
        CheckedBinding::read(self, offset, target)
    }

    #[inline]
    fn write(&mut self, offset: usize, source: &[u8]) -> Result<(), String> {
        CheckedBinding::write(self, offset, source)
    }
}
