//! Calls `mmt4d` on views. The microkernel checks each operand's extent.

use eyrie_ukernel::{Extents, Isa, Mmt4d, Mmt4dType, Strides, Tile};

use crate::bytecode::{Product, Register};
use crate::memory::{View, Workgroup, unsigned};
use crate::registers::Registers;

pub(crate) fn multiply(
    product: &Product,
    (ty, isa): (Mmt4dType, Isa),
    registers: &Registers,
    workgroup: &impl Workgroup,
    scratch: &mut [u8],
) -> Result<(), String> {
    let count = |register: Register| unsigned(registers.get::<i64>(register).max(0));
    let [(out, out_m0), (lhs, lhs_m0), (rhs, rhs_n1)] = [product.out, product.lhs, product.rhs]
        .map(|[view, stride]| (View::new(registers.get(view)), unsigned(registers.get(stride))));
    let (n0, k0) = (product.n0.into(), product.k0.into());
    let call = Mmt4d {
        ty,
        tile: Tile { m0: count(product.rows), n0, k0 },
        extents: Extents { m1: 1, n1: count(product.panels), k1: count(product.depth) },
        strides: Strides { lhs_m1: 0, lhs_k1: k0, lhs_m0, rhs_n1, out_m1: 0, out_n1: n0, out_m0 },
        accumulate: registers.get::<u8>(product.accumulate) != 0,
    };
    if out.binding.is_some() {
        return Err("the result of mmt4d is not in scratch memory".into());
    }
    // Nothing interrupts the work, and with strides of 0 the memory alone would not bound it.
    if call.tile.m0.saturating_mul(call.extents.n1).saturating_mul(n0) > scratch.len() {
        return Err("the result of mmt4d is larger than the scratch memory".into());
    }

    // The result has the scratch memory from its start up to the next operand's. In an empty
    // sum the operands take no room, and may start where the result does.
    let start = unsigned(out.offset).min(scratch.len());
    let in_scratch =
        [lhs, rhs].into_iter().filter(|view| view.binding.is_none() && call.extents.k1 > 0);
    let later = in_scratch.map(|view| unsigned(view.offset)).filter(|&offset| offset >= start);
    let end = later.fold(scratch.len(), usize::min);
    let (before, rest) = scratch.split_at_mut(start);
    let (result, after) = rest.split_at_mut(end - start);
    let operand = |view: View| {
        let offset = unsigned(view.offset);
        let bytes = match view.binding {
            Some(index) => workgroup.read_only(index)?.get(offset..),
            None if offset < start => before.get(offset..),
            None => after.get(offset.saturating_sub(end)..),
        };
        Ok::<_, String>(bytes.unwrap_or_default())
    };
    call.run(isa, result, operand(lhs)?, operand(rhs)?)
        .map_err(|error| format!("in mmt4d, {error}"))
}
