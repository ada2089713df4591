//! Kernels compiled to bytecode and run on the CPU driver.

mod control;
mod memory;
mod operations;
mod untrusted;

use eyrie_hal::{Access, Arguments, CommandBuffer, Device, Dispatch, Span};
use eyrie_hal_cpu::CpuDevice;
use eyrie_kernel::Kernel;
use eyrie_types::{Bytes, ElementType, Literal, Tensor, TensorExt};

const SCRATCH: i64 = 4096;

/// Runs one workgroup on `buffers`, and gives what they hold afterwards.
fn run(kernel: &Kernel, constants: &[i64], buffers: &[Tensor]) -> eyrie_hal::Result<Vec<Tensor>> {
    let code = eyrie_portable::compile(&[("test", kernel)]).unwrap();
    let writable: Vec<bool> = kernel.bindings.iter().map(|binding| binding.writable).collect();
    run_code(code, constants, buffers, &writable)
}

fn run_code(
    code: Vec<u8>,
    constants: &[i64],
    tensors: &[Tensor],
    writable: &[bool],
) -> eyrie_hal::Result<Vec<Tensor>> {
    let device = CpuDevice::local_sync();
    let executable = &device.load(eyrie_portable::FORMAT, &Bytes::new(code))?;
    let mut buffers = Vec::new();
    for tensor in tensors {
        buffers.push(device.allocator().allocate(tensor.bytes().len())?);
        buffers[buffers.len() - 1].write(0, tensor.bytes())?;
    }
    let bindings = buffers.iter().zip(writable).map(|(buffer, &writable)| {
        Span::whole(buffer).bind(if writable { Access::ReadWrite } else { Access::Read })
    });
    let workgroups = [1_i64.into(); 3];
    let dispatch = Dispatch { executable, entry: 0, workgroups, scratch: SCRATCH.into() };
    let mut commands = CommandBuffer::new();
    commands.dispatch(dispatch, constants.iter().map(|&constant| constant.into()), bindings);
    device.execute(&commands, &Arguments::default())?;
    let results = buffers.into_iter().zip(tensors);
    results.map(|(buffer, old)| buffer.into_tensor(0, old.element_type(), old.shape())).collect()
}

fn tensor(ty: ElementType, values: impl IntoIterator<Item = i128>) -> Tensor {
    let values: Vec<_> = values.into_iter().map(|value| Literal::from_int(ty, value)).collect();
    Tensor::from_literals(ty, &[values.len()], values).unwrap()
}

fn integers(tensor: &Tensor) -> Vec<i128> {
    tensor.literals().map(Literal::to_int).collect()
}
