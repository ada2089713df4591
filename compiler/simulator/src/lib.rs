//! Runs a GPU's kernels on the CPU, for tests, and reports what hardware would let pass.
//!
//! A workgroup's invocations go through each statement together. That is only one of the orders
//! that a device may take, so a race is found from what the barriers order, and not by its effect.
//!
//! Internal to eyrie.

mod access;
mod driver;
mod lanewise;
mod machine;
mod matrix;
mod memory;

pub use driver::load;
use eyrie_kernel::Kernel;

/// What a kernel is launched with.
pub struct Dispatch<'a> {
    pub workgroups: [u32; 3],
    pub constants: &'a [i64],
    /// The writable ones count as uninitialised.
    pub bindings: &'a mut [Vec<u8>],
    pub scratch_bytes: usize,
}

/// The first thing that a kernel did wrong, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("a race on {0}")]
    Race(String),
    #[error("only part of the workgroup reaches {0}")]
    Divergent(String),
    #[error("a read of uninitialised {0}")]
    Uninitialised(String),
    #[error("an access out of bounds, to {0}")]
    OutOfBounds(String),
    #[error("a misaligned view of {0}")]
    Misaligned(String),
    #[error("a copy has not been awaited to {0}")]
    InFlight(String),
    #[error("the kernel cannot be launched: {0}")]
    Refused(String),
}

type Result<T = ()> = std::result::Result<T, Fault>;

/// Runs every workgroup. The kernel must be well typed, but its control flow need not be uniform.
pub fn run(kernel: &Kernel, dispatch: Dispatch) -> Result {
    let mut machine = machine::Machine::new(kernel, &dispatch)?;
    let [width, height, depth] = dispatch.workgroups;
    for z in 0..depth {
        for y in 0..height {
            (0..width).try_for_each(|x| machine.run_workgroup([x, y, z]))?;
        }
    }
    for (binding, memory) in dispatch.bindings.iter_mut().zip(machine.memories) {
        *binding = memory.bytes;
    }
    Ok(())
}
