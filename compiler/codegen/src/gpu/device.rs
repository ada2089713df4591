//! What code generation knows of a GPU, and what it must refuse for one.

use eyrie_kernel::Kernel;
use eyrie_kernel::gpu::WARP;

/// A GPU, or what a family of them has at least.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gpu {
    /// The fewest invocations that a subgroup has: a power of two. With 1, nothing is shuffled.
    pub subgroup: usize,
    /// The most that a workgroup may have: a power of two.
    pub invocations: usize,
    pub shared_bytes: usize,
    /// The most workgroups along each dimension.
    pub grid: [usize; 3],
    /// So many workgroups keep it busy. A dispatch that needs scratch for each launches no more.
    pub resident: usize,
    /// It launches fewer still, down to one, to keep the scratch within so many bytes.
    pub scratch_bytes: usize,
    /// The most buffers that a kernel may have, its status and its scratch included.
    pub bindings: usize,
    /// Whether two invocations may store to one 32-bit word.
    pub byte_stores: bool,
    /// Whether it has 64-bit integers and floats.
    pub wide_types: bool,
    /// Whether it has `mma.sync` and `ldmatrix`.
    pub tensor_cores: bool,
    /// Whether those may round the operands of an `f32` contraction to TF32.
    pub tf32: bool,
    /// Whether it has `cp.async`.
    pub async_copies: bool,
}

impl Gpu {
    /// Compute capability 8.0 and later. The shared memory is what 8.6 gives a block.
    pub const CUDA: Gpu = Gpu {
        subgroup: WARP,
        invocations: 1024,
        shared_bytes: 99 << 10,
        grid: [i32::MAX as usize, 65535, 65535],
        resident: 528,
        scratch_bytes: 512 << 20,
        bindings: 256,
        byte_stores: true,
        wide_types: true,
        tensor_cores: true,
        tf32: false,
        async_copies: true,
    };

    /// WebGPU's default limits, but with subgroups, 64-bit types and twice the bindings.
    pub const VULKAN: Gpu = Gpu {
        subgroup: 4,
        invocations: 256,
        shared_bytes: 16 << 10,
        grid: [65535; 3],
        resident: 128,
        scratch_bytes: 128 << 20,
        bindings: 16,
        byte_stores: false,
        wide_types: true,
        tensor_cores: false,
        tf32: false,
        async_copies: false,
    };

    /// How many multiprocessors it is taken to have.
    pub fn processors(&self) -> usize {
        self.resident.div_ceil(4)
    }

    /// Says what `kernel` needs that the device has not got, if anything.
    pub fn admit(&self, kernel: &Kernel) -> Result<(), String> {
        let workgroup = kernel.workgroup.as_ref().ok_or("it is a CPU's kernel")?;
        let (mut has_scratch, mut wide) = (false, None);
        kernel.body.walk(&mut |statement| {
            has_scratch |= matches!(statement.inst, eyrie_kernel::Inst::Scratch(_));
            let mut elements = statement.results.iter().map(|&value| kernel.types[value].element());
            wide = wide.or(elements.find(|element| element.bits() > 32));
        });
        let bindings = kernel.bindings.len() + usize::from(has_scratch);
        let needs = [
            (bindings, self.bindings, "buffers"),
            (workgroup.size, self.invocations, "invocations"),
            (workgroup.shared_bytes(), self.shared_bytes, "bytes of shared memory"),
        ];
        if let Some((needed, most, what)) = needs.iter().find(|(needed, most, _)| needed > most) {
            return Err(format!("it needs {needed} {what}, and the device allows {most}"));
        }
        match (wide.filter(|_| !self.wide_types), workgroup.excessive_index) {
            (Some(element), _) => {
                Err(format!("it needs {element}, which the device does not have"))
            }
            (_, Some(index)) => Err(format!("it needs an index of {index}, which exceeds 32 bits")),
            _ => Ok(()),
        }
    }
}
