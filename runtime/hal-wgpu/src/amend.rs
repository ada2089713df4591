//! Amends the SPIR-V that naga writes, where naga has no way to say what is meant.

use spirv::{Capability, Decoration, ExecutionMode, GlslStd450Op, Op, StorageClass};

use crate::{Code, need};

const HEADER_WORDS: usize = 5;

impl Code {
    /// A module of naga's, amended. It needs the types that it declares, and no subgroup or shared
    /// memory until its maker says so.
    pub fn from_naga(module: &[u32]) -> Self {
        let (header, mut instructions) = (&module[..HEADER_WORDS], split(&module[HEADER_WORDS..]));
        let has = |capability: Capability| {
            instructions.contains(&&encode(Op::Capability, &[capability as u32])[..])
        };
        let (has_i64, has_f64) = (has(Capability::Int64), has(Capability::Float64));
        remove_shared_strides(&mut instructions);
        let needs = [has_i64.then_some(need::I64), has_f64.then_some(need::F64)];
        Self {
            words: [header, &with_exact_floats(&instructions, has_f64)].concat(),
            needs: needs.into_iter().flatten().map(String::from).collect(),
            subgroup: 1,
            shared_bytes: 0,
        }
    }
}

/// Vulkan lays shared memory out itself, and forbids a stride there. No buffer may have the same type.
fn remove_shared_strides(instructions: &mut Vec<&[u32]>) {
    let pointers = instructions.iter().filter(|it| is(it, Op::TypePointer));
    let shared = pointers.filter(|it| it[2] == StorageClass::Workgroup as u32);
    let types = Vec::from_iter(shared.map(|it| it[3]));
    instructions.retain(|it| {
        !(is(it, Op::Decorate) && it[2] == Decoration::ArrayStride as u32 && types.contains(&it[1]))
    });
}

/// Forbids a driver to regroup floats, or to assume that they are finite.
fn with_exact_floats(instructions: &[&[u32]], has_f64: bool) -> Vec<u32> {
    let mut words = encode(Op::Capability, &[Capability::SignedZeroInfNanPreserve as u32]);
    let mut is_decorated = false;
    for &instruction in instructions {
        if is(instruction, Op::Decorate) && !std::mem::replace(&mut is_decorated, true) {
            for result in instructions.iter().filter(|it| is_arithmetic(it)).map(|it| it[2]) {
                words.extend(encode(Op::Decorate, &[result, Decoration::NoContraction as u32]));
            }
        }
        words.extend(instruction);
        if is(instruction, Op::EntryPoint) {
            let (function, mode) = (instruction[2], ExecutionMode::SignedZeroInfNanPreserve as u32);
            for bits in [32].into_iter().chain(has_f64.then_some(64)) {
                words.extend(encode(Op::ExecutionMode, &[function, mode, bits]));
            }
        }
    }
    words
}

fn split(mut words: &[u32]) -> Vec<&[u32]> {
    std::iter::from_fn(|| words.split_off(..(words.first()? >> 16) as usize)).collect()
}

fn encode(op: Op, operands: &[u32]) -> Vec<u32> {
    [&[(operands.len() as u32 + 1) << 16 | op as u32], operands].concat()
}

fn is(instruction: &[u32], op: Op) -> bool {
    instruction[0] & 0xFFFF == op as u32
}

fn is_arithmetic(instruction: &[u32]) -> bool {
    [Op::FAdd, Op::FSub, Op::FMul, Op::FDiv, Op::FNegate].into_iter().any(|op| is(instruction, op))
        || is(instruction, Op::ExtInst) && instruction[4] == GlslStd450Op::Fma as u32
}
