//! Bytecode that no compiler wrote is refused, or fails, but never panics.

use eyrie_interpreter::bytecode::*;
use eyrie_types::ElementType::{Bf16, F32, I64};

use crate::{run_code, tensor};

fn attempt(code: Vec<u8>) -> eyrie_hal::Result<()> {
    run_code(code, &[5], &[tensor(F32, 0..64), tensor(F32, 0..64)], &[false, true]).map(drop)
}

fn encode(code: &[Instruction]) -> Vec<u8> {
    Executable { kernels: vec![("k".into(), code.to_vec())] }.to_bytes()
}

fn apply(op: Operation, ty: eyrie_types::ElementType) -> Instruction {
    Instruction::Apply { op, ty, lanes: 40, to: Register(64), operands: Default::default() }
}

const R: Register = Register(0);
const ACCESS: Access =
    Access { view: R, width: Width::Four, lanes: 8, spacing: Spacing::Contiguous, mask: Mask::All };

#[test]
fn each_fault_is_named() {
    let store = |bits| {
        vec![Instruction::Set { to: R, bits }, Instruction::Store { from: R, access: ACCESS }]
    };
    let outside = Register(REGISTER_BYTES as u32);
    // A great many rows, all in one place.
    let (zero, set) = (Register(8), |to, bits| Instruction::Set { to, bits });
    let stacked = Instruction::Mmt4d(Box::new(Product {
        types: [F32; 3],
        out: [zero; 2],
        lhs: [zero; 2],
        rhs: [zero; 2],
        rows: R,
        panels: R,
        depth: zero,
        n0: 1,
        k0: 1,
        accumulate: zero,
    }));
    for (code, message) in [
        (vec![Instruction::Jump { target: 2 }], "instruction 0 of kernel `k` is invalid: it jumps"),
        (vec![Instruction::Set { to: outside, bits: 0 }], "outside the file"),
        (vec![Instruction::WorkgroupId { to: R, dimension: 3 }], "three dimensions"),
        (vec![apply(Operation::Sqrt, I64)], "does not take its type"),
        (vec![apply(Operation::Add, Bf16)], "does not take its type"),
        (vec![Instruction::Constant { to: R, index: 1 }], "constant 1 was not given"),
        (vec![set(R, 1 << 40), set(zero, 0), stacked], "mmt4d is larger than"),
        (store(view(0)), "binding 0 is read-only"),
        (store(view(2)), "binding 2 is not among"),
        (store(crate::SCRATCH as u64 - 31), "overrun the scratch memory"),
    ] {
        let error = attempt(encode(&code)).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn no_damage_causes_a_panic() {
    let last = Register(REGISTER_BYTES as u32 - 1);
    let code = encode(&[
        Instruction::Set { to: R, bits: view(1) },
        Instruction::Iota { to: last, lanes: u16::MAX },
        Instruction::Load { to: last, access: ACCESS },
        apply(Operation::Div, I64),
        Instruction::Shuffle { to: last, width: Width::Eight, from: [last; 2].into() },
        Instruction::Store { from: last, access: ACCESS },
    ]);
    attempt(code.clone()).unwrap();
    for position in 0..code.len() {
        assert!(attempt(code[..position].to_vec()).is_err());
        // No jump is made by these, so every variant ends.
        for byte in [0, 1, 2, 3, 7, 9, 0x7F, 0xFF] {
            let mut damaged = code.clone();
            damaged[position] = byte;
            let _ = attempt(damaged);
        }
    }
}
