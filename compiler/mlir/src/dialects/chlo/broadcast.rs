//! The elementwise operations whose operands are broadcast together.

use crate::dialects::stablehlo::elementwise::compare;
use crate::entry::{Formula, OnTensors};
use crate::formulas::operation::{self, of_floats, primitive};
use crate::formulas::{bits, gamma};
use crate::prelude::*;

const fn broadcasting(name: &'static str, formula: Formula) -> Entry {
    Entry { on_tensors: OnTensors::One(broadcast), ..Entry::elementwise(name, PLAIN, formula) }
}

pub const ENTRIES: &[Entry] = &[
    broadcasting("chlo.broadcast_add", operation::add),
    broadcasting("chlo.broadcast_subtract", operation::sub),
    broadcasting("chlo.broadcast_multiply", operation::mul),
    broadcasting("chlo.broadcast_divide", operation::div),
    broadcasting("chlo.broadcast_remainder", |p| primitive(p, ScalarOp::Rem)),
    broadcasting("chlo.broadcast_power", operation::pow),
    broadcasting("chlo.broadcast_atan2", operation::atan2),
    broadcasting("chlo.broadcast_maximum", operation::max),
    broadcasting("chlo.broadcast_minimum", operation::min),
    broadcasting("chlo.broadcast_and", |p| primitive(p, ScalarOp::And)),
    broadcasting("chlo.broadcast_or", |p| primitive(p, ScalarOp::Or)),
    broadcasting("chlo.broadcast_xor", |p| primitive(p, ScalarOp::Xor)),
    broadcasting("chlo.broadcast_shift_left", |p| primitive(p, ScalarOp::Shl)),
    broadcasting("chlo.broadcast_shift_right_logical", operation::shift_right_logical),
    broadcasting("chlo.broadcast_shift_right_arithmetic", operation::shift_right_arithmetic),
    broadcasting("chlo.broadcast_complex", operation::from_parts),
    broadcasting("chlo.broadcast_compare", compare),
    broadcasting("chlo.broadcast_select", operation::select),
    broadcasting("chlo.broadcast_next_after", |p| of_floats(p, bits::next_after)),
    broadcasting("chlo.broadcast_polygamma", |p| of_floats(p, gamma::polygamma)),
    broadcasting("chlo.broadcast_zeta", |p| of_floats(p, gamma::zeta)),
];

/// As in NumPy, unless `broadcast_dimensions` says where the axes of the lower rank go.
fn broadcast(n: &mut Node) -> Result<Array> {
    let count = n.operand_count();
    let mut operands = (0..count).map(|k| n.expressed(k)).collect::<Result<Vec<_>>>()?;
    let rank = operands.iter().map(|&x| n.rank(x)).max().unwrap_or(0);
    let axes: Vec<usize> = n.get_or("broadcast_dimensions", Vec::new())?;
    let rises = axes.is_sorted_by(|a, b| a < b) && axes.iter().all(|&axis| axis < rank);
    n.ensure(rises, "broadcast_dimensions must be axes of the result, in order")?;
    for operand in &mut operands {
        let own = n.shape(*operand);
        if own.len() < rank && !axes.is_empty() {
            n.ensure(axes.len() == own.len(), "broadcast_dimensions do not fit")?;
            let mut shape = vec![Size::ONE; rank];
            axes.iter().zip(own).for_each(|(&axis, size)| shape[axis] = size);
            *operand = operand.try_map(|part| n.b.reshape(part, &shape))?;
        }
    }
    let result = n.broadcast_formula(&operands)?;
    n.stored(0, result)
}
