//! Shared memory is declared as Vulkan asks.

use eyrie_kernel::{Access, Inst, Type};
use eyrie_types::ElementType::I32;

use crate::harness::builder;

/// Here it has the shape of the constants' buffer, which must keep its stride.
#[test]
fn a_shared_array_has_no_stride() {
    const ARRAY: u32 = 4 << 16 | 28;
    const DECORATE: u32 = 4 << 16 | 71;
    const STRIDE: u32 = 6;
    let mut b = builder();
    let row = Access::contiguous(b.shared_array(0, I32, 4));
    let constant = b.pure(Inst::Constant(0), Type::Data(I32, 1));
    let store = Inst::Store(row, b.splat(constant, 4));
    b.push(store, &[]);
    let program = eyrie_spirv::compile(&[("test", &b.finish())]).unwrap();
    let instructions = || program.entries[0].forms[0].words.windows(4);
    let has_stride =
        |array: &[u32]| instructions().any(|it| it[..3] == [DECORATE, array[1], STRIDE]);
    let mut strides = Vec::from_iter(instructions().filter(|it| it[0] == ARRAY).map(has_stride));
    strides.sort();
    assert_eq!(strides, [false, true]);
}
