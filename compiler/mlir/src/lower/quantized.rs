//! Between a quantised tensor's stored integers and the floats that they express.

use eyrie_graph::Tensor;
use eyrie_mlir_text::Quantization;

use crate::prelude::*;

impl Node<'_> {
    /// Operand `k`, dequantised if it is quantised: `(q - zero_point) * scale`.
    pub fn expressed(&mut self, k: usize) -> Result<Array> {
        let Some(q) = self.operand_type(k)?.quantization() else { return self.array(k) };
        let stored = self.real(k)?;
        self.with_parameters(stored, q, |e, x, scale, zero_point| {
            let x = e.cast(x, e.ty(zero_point));
            let centred = e.sub(x, zero_point);
            let centred = e.cast(centred, q.expressed);
            e.mul(centred, scale)
        })
    }

    /// `array` as result `k`, quantised if that is: `round(clamp(x / scale + zero_point))`.
    pub fn stored(&mut self, k: usize, array: Array) -> Result<Array> {
        let Some(q) = self.result_type(k)?.quantization() else { return Ok(array) };
        let expressed = self.real_of(&array.into())?;
        self.with_parameters(expressed, q, |e, x, scale, zero_point| {
            let (x, offset) = (e.cast(x, q.expressed), e.cast(zero_point, q.expressed));
            let scaled = e.div(x, scale);
            let shifted = e.add(scaled, offset);
            let rounded = e.round_even(shifted);
            // The bounds may not be exact in the float type, so the integer is clamped.
            let whole = e.cast(rounded, q.storage);
            let [least, most] = [q.range.0, q.range.1].map(|bound| e.number(whole, bound as f64));
            let raised = e.max(whole, least);
            e.min(raised, most)
        })
    }

    /// `element` of each element of `value`, with its scale and its zero point.
    fn with_parameters(
        &mut self,
        value: Value,
        q: &Quantization,
        element: impl FnOnce(&mut BodyBuilder, Scalar, Scalar, Scalar) -> Scalar,
    ) -> Result<Array> {
        let mut shape = vec![1; self.b.rank(value)];
        if let Some(axis) = q.axis {
            self.ensure(axis < shape.len(), "the quantised axis is out of range")?;
            shape[axis] = q.scales.len();
        }
        let wide = if q.storage.bits() < 32 { ElementType::I32 } else { ElementType::I64 };
        let scales = q.scales.iter().map(|&scale| Literal::from_f64(q.expressed, scale));
        let zero_points = q.zero_points.iter().map(|&zero| Literal::from_int(wide, zero.into()));
        let tables = [
            Tensor::from_literals(q.expressed, &shape, scales),
            Tensor::from_literals(wide, &shape, zero_points),
        ];
        let [scales, zero_points] = tables.map(|table| {
            table.map(|table| self.b.constant(table)).map_err(|cause| self.error(cause.to_string()))
        });
        let operands = [value, scales?, zero_points?];
        self.b
            .elementwise(operands, |e, [x, scale, zero]| element(e, x, scale, zero))
            .map(Array::Real)
    }
}
