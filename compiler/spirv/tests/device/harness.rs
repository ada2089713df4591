//! Compiles and runs small kernels.

use eyrie_hal::{Access, Arguments, CommandBuffer, Device, Dispatch, Result, Span};
use eyrie_hal_wgpu::{FORMAT, VulkanDevice};
use eyrie_kernel::{Builder, Kernel};
use eyrie_types::Bytes;

pub const INVOCATIONS: usize = 32;

pub fn builder() -> Builder {
    Builder::for_gpu(INVOCATIONS, 4, false)
}

/// Runs a kernel whose bindings are the inputs and then an output of `len` bytes, and gives that.
/// It runs as on a device that meets none of the `shunned` needs.
pub fn run(
    kernel: &Kernel,
    shunned: &[&str],
    workgroups: usize,
    constants: &[i64],
    inputs: &[Vec<u8>],
    len: usize,
) -> Result<Bytes> {
    let device = VulkanDevice::new()?;
    let mut program = eyrie_spirv::compile(&[("test", kernel)]).unwrap();
    program.entries[0].forms.retain(|code| !shunned.iter().any(|need| code.needs(need)));
    let executable = &device.load(FORMAT, &Bytes::new(program.to_bytes()))?;
    let upload = |bytes: &Vec<u8>| device.allocator().allocate_copy(bytes).unwrap();
    let (inputs, output) = (Vec::from_iter(inputs.iter().map(upload)), upload(&vec![0xAA; len]));
    let bindings = inputs.iter().map(|input| Span::whole(input).bind(Access::Read));
    let (mut commands, workgroups) = (CommandBuffer::new(), [workgroups as i64, 1, 1]);
    commands.dispatch(
        Dispatch {
            executable,
            entry: 0,
            workgroups: workgroups.map(Into::into),
            scratch: 0.into(),
        },
        constants.iter().map(|&constant| constant.into()),
        bindings.chain([Span::whole(&output).bind(Access::ReadWrite)]),
    );
    device.execute(&commands, &Arguments::default())?;
    output.into_bytes()
}
