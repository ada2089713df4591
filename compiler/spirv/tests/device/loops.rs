//! A long loop runs to its end, or the dispatch fails.

use eyrie_graph::ScalarOp;
use eyrie_hal::{Error, Result};
use eyrie_hal_wgpu::VulkanDevice;
use eyrie_kernel::gpu::GpuInst;
use eyrie_kernel::{Inst, Type};
use eyrie_types::ElementType::I32;

use crate::harness::{builder, run};

fn step(x: i32, trip: i32) -> i32 {
    x.wrapping_mul(31).wrapping_add(trip)
}

/// Applies `step` in two nested loops, which no compiler can put in closed form.
fn nest(outer: i32, inner: i32) -> Result<i32> {
    let mut b = builder();
    let output = b.binding(I32, true);
    let counts = [0, 1].map(|n| b.pure(Inst::Constant(n), Type::Data(I32, 1)));
    let (start, factor) = (b.index(0), b.index(31));
    let (_, middle) = b.begin_for(&[start]);
    let (trip, x) = b.begin_for(&middle);
    let product = b.apply(ScalarOp::Mul, &[x[0], factor]);
    let next = b.apply(ScalarOp::Add, &[product, trip]);
    let next = b.end_for(counts[1], &middle, vec![next]);
    let end = b.end_for(counts[0], &[start], next);
    b.push(Inst::Gpu(GpuInst::StoreAtomic(output, end[0])), &[]);
    let bytes = run(&b.finish(), &[], 1, &[outer.into(), inner.into()], &[], 4)?;
    Ok(i32::from_le_bytes(bytes[..].try_into().unwrap()))
}

#[test]
#[ignore = "needs Vulkan"]
fn no_loop_ends_early_unnoticed() {
    let is_software = VulkanDevice::new().unwrap().is_software();
    for [outer, inner] in [[0, 5], [5, -1], [1, 70_000], [1, 60_000], [300, 300], [200, 200]] {
        let expected = (0..outer).flat_map(|_| 0..inner).fold(0, step);
        match nest(outer, inner) {
            Err(Error::Unsupported(reason)) if is_software && outer * inner > 65_535 => {
                assert!(reason.contains("`test`") && reason.contains("65535 trips"), "{reason}");
            }
            outcome => assert_eq!(outcome, Ok(expected), "{outer} by {inner}"),
        }
    }
}
