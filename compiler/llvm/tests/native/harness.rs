//! Builds, compiles and runs small kernels.

use eyrie_graph::ScalarOp;
use eyrie_hal::{Arguments, BufferRef, CommandBuffer, Device, Dispatch, Executable, Span};
use eyrie_hal_cpu::CpuDevice;
use eyrie_kernel::{Access, Builder, Inst, Kernel, Type, Value, numeric};
use eyrie_llvm::Machine;
use eyrie_types::{ElementType, Literal};

/// Compiles and loads, for this CPU unless `EYRIE_TEST_DEVICES` names one to emulate.
pub fn load<'a>(kernels: impl IntoIterator<Item = &'a Kernel>) -> Executable {
    let named: Vec<_> = kernels.into_iter().map(|kernel| (kernel.to_string(), kernel)).collect();
    let compile = |machine: &Machine| eyrie_llvm::compile(&named, machine, 2).unwrap();
    match std::env::var("EYRIE_TEST_DEVICES").as_deref() {
        Ok("aarch64") => eyrie_emulator::load(&compile(&Machine::aarch64()[0]), 128).unwrap(),
        Ok("riscv64") => eyrie_emulator::load(&compile(&Machine::riscv64()), 128).unwrap(),
        _ => compile(&Machine::host()).load().unwrap(),
    }
}

/// Runs a kernel whose bindings are the inputs and then the output, with 256 bytes of scratch.
pub fn run(
    (executable, entry): (&Executable, usize),
    workgroups: [i64; 3],
    constants: &[i64],
    inputs: &[&[u8]],
    output: &mut [u8],
) {
    let workgroups = workgroups.map(Into::into);
    let dispatch = Dispatch { executable, entry: entry as u32, workgroups, scratch: 256.into() };
    let bindings = (0..=inputs.len()).map(|index| {
        let access = if index < inputs.len() {
            eyrie_hal::Access::Read
        } else {
            eyrie_hal::Access::ReadWrite
        };
        Span::whole(BufferRef::Parameter(index as u32)).bind(access)
    });
    let mut commands = CommandBuffer::new();
    commands.dispatch(dispatch, constants.iter().map(|&constant| constant.into()), bindings);
    eyrie_hal::lend(|loans| {
        let inputs = inputs.iter().map(|input| loans.read_only(input));
        let buffers = inputs.chain([loans.writable(output)]).collect();
        CpuDevice::local_sync().execute(&commands, &Arguments { buffers, ..Arguments::default() })
    })
    .unwrap();
}

pub fn constant(b: &mut Builder, index: usize) -> Value {
    b.pure(Inst::Constant(index), Type::INDEX)
}

pub fn to_bytes(values: impl IntoIterator<Item = Literal>) -> Vec<u8> {
    let bytes = |value: Literal| value.bits().to_le_bytes().into_iter().take(value.ty().bytes());
    values.into_iter().flat_map(bytes).collect()
}

/// Also checks that an element of fewer than 8 bits is stored as a tensor's should be.
pub fn from_bytes(ty: ElementType, bytes: &[u8]) -> Vec<Literal> {
    let values: Vec<_> = bytes
        .chunks(ty.bytes())
        .map(|element| {
            Literal::from_bits(
                ty,
                element.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
            )
        })
        .collect();
    assert!(to_bytes(values.iter().copied()) == bytes, "stray bits beside a {ty}");
    values
}

/// A kernel that applies a function to whole arrays, so many lanes at a time.
pub struct Map {
    pub kernel: Kernel,
    result: ElementType,
    lanes: usize,
}

impl Map {
    pub fn new(
        operands: &[ElementType],
        result: ElementType,
        lanes: usize,
        function: impl FnOnce(&mut Builder, &[Value]) -> Value,
    ) -> Self {
        let mut b = Builder::default();
        let (trips, step) = (constant(&mut b, 0), b.index(lanes as i64));
        let (trip, _) = b.begin_for(&[]);
        let offset = b.apply(ScalarOp::Mul, &[trip, step]);
        let access = |b: &mut Builder, ty, writable| {
            let view = b.binding(numeric::storage_type(ty), writable);
            Access::contiguous(b.advance(view, offset))
        };
        let values = Vec::from_iter(operands.iter().map(|&ty| {
            let access = access(&mut b, ty, false);
            let loaded = b.load(access, lanes);
            numeric::widen(&mut b, loaded, ty)
        }));
        let value = function(&mut b, &values);
        let store =
            Inst::Store(access(&mut b, result, true), numeric::narrow(&mut b, value, result));
        b.push(store, &[]);
        b.end_for(trips, &[], Vec::new());
        Self { kernel: b.finish(), result, lanes }
    }

    pub fn of(op: ScalarOp, operands: &[ElementType], result: ElementType, lanes: usize) -> Self {
        let from = operands[operands.len() - 1];
        Self::new(operands, result, lanes, |b, values| numeric::apply(b, op, values, from, result))
    }

    /// The result for each row of operands.
    pub fn run(&self, entry: (&Executable, usize), rows: &[Vec<Literal>]) -> Vec<Literal> {
        let padded = rows.len().next_multiple_of(self.lanes);
        let column =
            |index: usize| to_bytes(rows.iter().cycle().take(padded).map(|row| row[index]));
        let inputs: Vec<_> = (0..self.kernel.bindings.len() - 1).map(column).collect();
        let inputs: Vec<_> = inputs.iter().map(Vec::as_slice).collect();
        let mut output = vec![0xAA; padded * self.result.bytes()];
        run(entry, [1; 3], &[(padded / self.lanes) as i64], &inputs, &mut output);
        from_bytes(self.result, &output[..rows.len() * self.result.bytes()])
    }
}
