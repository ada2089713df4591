//! Matrix fragments, laid out over a warp as NVIDIA's PTX manual gives them.
//!
//! A warp is 8 groups of 4 invocations. A group has a row of the left operand and of the sums (and
//! the row 8 below), and a column of the right operand.

use eyrie_graph::{ElementType, Literal};
use eyrie_kernel::Value;
use eyrie_kernel::gpu::{Format, WARP};

use crate::Result;
use crate::machine::Machine;

impl Machine<'_> {
    pub fn load_matrices(&mut self, row: Value, transposed: bool, result: Value) -> Result {
        let all = Vec::from_iter(0..self.workgroup.size);
        let rows = all.iter().map(|&i| self.read_row(row, i)).collect::<Result<Vec<_>>>()?;
        self.set(result, &all, |_, i, matrix| {
            let element = |half: usize| {
                let (row, column) = (i % WARP / 4, i % 4 * 2 + half);
                let (row, column) = if transposed { (column, row) } else { (row, column) };
                let bytes = &rows[i / WARP * WARP + matrix * 8 + row][2 * column..];
                u64::from(u16::from_le_bytes([bytes[0], bytes[1]]))
            };
            element(0) | element(1) << 16
        });
        Ok(())
    }

    /// Hardware adds the products in an order, and with a rounding, that it does not specify. Here
    /// they are summed in `f64`.
    pub fn mma(&mut self, format: Format, operands: [Value; 3], result: Value) {
        let ([left, right, sums], result) = (operands.map(|it| self.slots[it]), self.slots[result]);
        let (packed, half) = (format.depth() / 8, format.depth() / 2);
        for warp in (0..self.workgroup.size).step_by(WARP) {
            let (mut rows, mut columns) = ([[0.0; 16]; 16], [[0.0; 16]; 8]);
            for (i, part) in (0..WARP).flat_map(|i| (0..packed).map(move |part| (i, part))) {
                let (group, k) = (i / 4, i % 4 * packed + part);
                let element = |place: usize| decode(format, self.registers[place], part);
                for n in 0..4 {
                    rows[group + n % 2 * 8][k + n / 2 * half] = element(left.at(warp + i, n));
                }
                for n in 0..2 {
                    columns[group][k + n * half] = element(right.at(warp + i, n));
                }
            }
            for (i, n) in (0..WARP).flat_map(|i| (0..4).map(move |n| (i, n))) {
                let (row, column) = (&rows[i / 4 + n / 2 * 8], &columns[i % 4 * 2 + n % 2]);
                let before = f32::from_bits(self.registers[sums.at(warp + i, n)] as u32);
                let sum = row.iter().zip(column).fold(f64::from(before), |sum, (a, b)| sum + a * b);
                self.registers[result.at(warp + i, n)] = (sum as f32).to_bits().into();
            }
        }
    }
}

/// One of the elements in a register.
fn decode(format: Format, register: u64, part: usize) -> f64 {
    let half = |element| Literal::from_bits(element, register >> (16 * part) & 0xFFFF).to_f64();
    match format {
        Format::F16 => half(ElementType::F16),
        Format::Bf16 => half(ElementType::Bf16),
        Format::Tf32 if f32::from_bits(register as u32).is_nan() => f64::NAN,
        Format::Tf32 => f32::from_bits((register as u32 + 0x1000) & !0x1FFF).into(),
    }
}
