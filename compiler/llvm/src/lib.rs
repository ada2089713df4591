//! Compiles kernels to a native executable or to PTX, with a libLLVM that is found at run time.
//!
//! Kernels arrive vectorised, unrolled and hoisted, so LLVM only selects instructions and allocates
//! registers: its optimiser does not run.
//!
//! Internal to eyrie.

mod emit;
mod error;
mod library;
mod link;
mod locate;
mod machine;
mod relocate;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use eyrie_hal_cpu::{Entry, NativeExecutable};
use eyrie_hal_cuda::CudaExecutable;
use eyrie_kernel::Kernel;

pub use crate::error::{Error, Result};
use crate::library::{Backend, Output};
pub use crate::locate::candidates;
pub use crate::machine::Machine;

/// The major version of the libLLVM in use, or why there is none.
pub fn version() -> Result<u32> {
    Ok(locate::library()?.version())
}

/// Compiles the kernels to entry points, in their order. The result is the same for any number of
/// threads.
pub fn compile(
    kernels: &[(impl AsRef<str>, &Kernel)],
    machine: &Machine,
    threads: usize,
) -> Result<NativeExecutable> {
    machine.check()?;
    let objects = generate(kernels, machine, Output::Object, threads)?;
    let (mut image, mut entries) = (Vec::new(), Vec::new());
    for ((name, _), object) in kernels.iter().zip(objects) {
        let name = name.as_ref();
        let offset = link::append(&mut image, &object).map_err(Error::in_kernel(name))?;
        entries.push(Entry { name: name.to_owned(), offset });
    }
    let architecture = machine.architecture().to_owned();
    Ok(NativeExecutable { architecture, features: machine.features.clone(), image, entries })
}

/// The image of a function named `kernel`, given as LLVM IR, and where in it that starts.
pub fn compile_ir(ir: &str, machine: &Machine) -> Result<(Vec<u8>, usize)> {
    machine.check()?;
    let backend = Backend::new(locate::library()?, machine).map_err(Error::Unsupported)?;
    let mut image = Vec::new();
    let object =
        backend.generate(&format!("target triple = {:?}\n{ir}", machine.triple), Output::Object);
    let start = object.and_then(|object| link::append(&mut image, &object));
    Ok((image, start.map_err(Error::in_kernel(emit::FUNCTION))?))
}

/// The LLVM IR of the kernels: a module for each, one after another.
pub fn ir(kernels: &[(impl AsRef<str>, &Kernel)], machine: &Machine) -> Result<String> {
    machine.check()?;
    Ok(modules(kernels, machine)?.join("\n"))
}

/// The assembly text of the kernels.
pub fn assembly(kernels: &[(impl AsRef<str>, &Kernel)], machine: &Machine) -> Result<String> {
    machine.check()?;
    let texts = generate(kernels, machine, Output::Assembly, 1)?;
    let titled = kernels.iter().zip(texts).map(|((name, _), text)| {
        format!("# {}\n{}\n", name.as_ref().escape_debug(), String::from_utf8_lossy(&text))
    });
    Ok(titled.collect())
}

/// Compiles a GPU's kernels to PTX, for a compute `capability` such as 80 and any later one.
pub fn ptx(
    kernels: &[(impl AsRef<str>, &Kernel)],
    capability: u32,
    threads: usize,
) -> Result<CudaExecutable> {
    let machine = Machine::cuda(capability);
    machine.check_version()?;
    let texts = generate(kernels, &machine, Output::Assembly, threads)?;
    let kernels = kernels.iter().zip(texts).map(|((name, kernel), text)| {
        emit::ptx_kernel(name.as_ref(), kernel, String::from_utf8_lossy(&text).into_owned())
    });
    Ok(CudaExecutable { capability, kernels: kernels.collect() })
}

fn modules(kernels: &[(impl AsRef<str>, &Kernel)], machine: &Machine) -> Result<Vec<String>> {
    let library = locate::library()?;
    let mut machine = machine.clone();
    if machine.cpu == Machine::HOST_CPU {
        machine.cpu = library.host_cpu();
    }
    let modules = kernels.iter().map(|(name, kernel)| {
        let name = name.as_ref();
        emit::module(name, kernel, &machine, library.version()).map_err(Error::in_kernel(name))
    });
    modules.collect()
}

/// Runs LLVM's code generator on each kernel by itself.
fn generate(
    kernels: &[(impl AsRef<str>, &Kernel)],
    machine: &Machine,
    output: Output,
    threads: usize,
) -> Result<Vec<Vec<u8>>> {
    let modules = modules(kernels, machine)?;
    let library = locate::library()?;
    // The longest go first, so that the threads finish together.
    let mut order: Vec<_> = (0..modules.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(modules[index].len()));
    let next = AtomicUsize::new(0);
    let work = || -> Result<Vec<_>> {
        let backend = Backend::new(library, machine).map_err(Error::Unsupported)?;
        let taken = std::iter::from_fn(|| order.get(next.fetch_add(1, Ordering::Relaxed)));
        Ok(taken.map(|&index| (index, backend.generate(&modules[index], output))).collect())
    };
    let shares = thread::scope(|scope| {
        // LLVM recurses along chains of instructions, and expects a main thread's stack.
        let spawn = |_| thread::Builder::new().stack_size(16 << 20).spawn_scoped(scope, work);
        let workers: Vec<_> = (0..threads.max(1).min(modules.len())).map(spawn).collect();
        let joined = workers.into_iter().map(|worker| match worker {
            Ok(worker) => worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => work(),
        });
        joined.collect::<Result<Vec<_>>>()
    })?;
    let mut results: Vec<_> = shares.into_iter().flatten().collect();
    results.sort_by_key(|&(index, _)| index);
    let named = kernels.iter().zip(results);
    named.map(|((name, _), (_, result))| result.map_err(Error::in_kernel(name.as_ref()))).collect()
}
