//! Forbids a driver to regroup floats, or to assume that they are finite. naga cannot say that, so
//! it is added to the words that naga wrote.

use eyrie_hal_wgpu::Code;
use spirv::{Capability, Decoration, ExecutionMode, GlslStd450Op, Op};

const HEADER_WORDS: usize = 5;

/// The module with its arithmetic marked exact, and the types that it needs.
pub fn with_exact_floats(module: &[u32]) -> Code {
    let (header, instructions) = (&module[..HEADER_WORDS], split(&module[HEADER_WORDS..]));
    let has = |capability: Capability| {
        instructions.contains(&&encode(Op::Capability, &[capability as u32])[..])
    };
    let (needs_i64, needs_f64) = (has(Capability::Int64), has(Capability::Float64));

    let mut words = header.to_vec();
    words.extend(encode(Op::Capability, &[Capability::SignedZeroInfNanPreserve as u32]));
    let mut is_decorated = false;
    for &instruction in &instructions {
        if is(instruction, Op::Decorate) && !std::mem::replace(&mut is_decorated, true) {
            for result in instructions.iter().filter(|it| is_arithmetic(it)).map(|it| it[2]) {
                words.extend(encode(Op::Decorate, &[result, Decoration::NoContraction as u32]));
            }
        }
        words.extend(instruction);
        if is(instruction, Op::EntryPoint) {
            let (function, mode) = (instruction[2], ExecutionMode::SignedZeroInfNanPreserve as u32);
            for bits in [32].into_iter().chain(needs_f64.then_some(64)) {
                words.extend(encode(Op::ExecutionMode, &[function, mode, bits]));
            }
        }
    }
    Code { words, needs_i64, needs_f64 }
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
