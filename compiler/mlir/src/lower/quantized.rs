//! Between a quantised tensor's stored integers and the floats that they express.

use eyrie_graph::{Tensor, TensorExt};
use eyrie_mlir_text::Quantization;

use crate::prelude::*;

/// Converts an element, given its scale and its zero point.
type Conversion = fn(&mut BodyBuilder, &Quantization, [Scalar; 3]) -> Scalar;

impl Node<'_> {
    /// Operand `k`, dequantised if it is quantised: `(q - zero_point) * scale`.
    pub fn expressed(&mut self, k: usize) -> Result<Array> {
        let Some(q) = self.operand_type(k)?.quantization() else { return self.array(k) };
        let stored = self.real(k)?;
        self.with_parameters(stored, q, dequantize)
    }

    /// `array` as result `k`, quantised if that is: `round(clamp(x / scale + zero_point))`.
    pub fn stored(&mut self, k: usize, array: Array) -> Result<Array> {
        self.stored_as(self.result_type(k)?, array)
    }

    /// Like [`stored`](Self::stored), for any type.
    pub fn stored_as(&mut self, ty: &Type, array: Array) -> Result<Array> {
        let Some(q) = ty.quantization() else { return Ok(array) };
        let expressed = self.real_of(&array.into())?;
        self.with_parameters(expressed, q, quantize)
    }

    /// `element` of each element of `value`, with its scale and its zero point.
    fn with_parameters(
        &mut self,
        value: Value,
        q: &Quantization,
        element: Conversion,
    ) -> Result<Array> {
        let mut shape = vec![1; self.b.rank(value)];
        if let Some(axis) = q.axis {
            self.ensure(axis < shape.len(), "the quantised axis is out of range")?;
            shape[axis] = q.scales.len();
        }
        let (scales, zero_points) = parameters(q);
        let tables = [
            Tensor::from_literals(q.expressed, &shape, scales),
            Tensor::from_literals(zero_point_type(q), &shape, zero_points),
        ];
        let [scales, zero_points] = tables.map(|table| {
            table.map(|table| self.b.constant(table)).map_err(|cause| self.error(cause.to_string()))
        });
        let operands = [value, scales?, zero_points?];
        self.b.elementwise(operands, |e, operands| element(e, q, operands)).map(Array::Real)
    }
}

impl Point<'_, '_> {
    /// The formula of `entry`, on what quantised operands express, and then quantised in turn.
    pub(super) fn expressed_formula(&mut self, entry: &Entry) -> Result<Vec<Element>> {
        let (op, stored) = (self.op, self.elements()?);
        let express = |(&value, x)| self.convert(x, self.type_of(value), dequantize);
        let expressed = op.operands.iter().zip(&stored).map(express).collect::<Result<_>>()?;
        let results = self.given(expressed).formula(entry)?;
        results.iter().zip(&op.result_types).map(|(x, ty)| self.convert(x, ty, quantize)).collect()
    }

    fn convert(&mut self, element: &Element, ty: &Type, convert: Conversion) -> Result<Element> {
        let Some(q) = ty.quantization() else { return Ok(element.clone()) };
        let (mut scales, mut zero_points) = parameters(q);
        let (Some(scale), Some(zero), None) = (scales.next(), zero_points.next(), q.axis) else {
            return Err(self.error("a quantised scalar must have one scale"));
        };
        let operands = [self.real_of(element)?, self.literal(scale), self.literal(zero)];
        Ok(convert(self, q, operands).into())
    }
}

fn zero_point_type(q: &Quantization) -> ElementType {
    if q.storage.bits() < 32 { ElementType::I32 } else { ElementType::I64 }
}

/// The scales, and the zero points.
fn parameters(
    q: &Quantization,
) -> (impl ExactSizeIterator<Item = Literal>, impl ExactSizeIterator<Item = Literal>) {
    (
        q.scales.iter().map(|&scale| Literal::from_f64(q.expressed, scale)),
        q.zero_points.iter().map(|&zero| Literal::from_int(zero_point_type(q), zero.into())),
    )
}

fn dequantize(
    e: &mut BodyBuilder,
    q: &Quantization,
    [x, scale, zero_point]: [Scalar; 3],
) -> Scalar {
    let x = e.cast(x, e.ty(zero_point));
    let centred = e.sub(x, zero_point);
    let centred = e.cast(centred, q.expressed);
    e.mul(centred, scale)
}

fn quantize(e: &mut BodyBuilder, q: &Quantization, [x, scale, zero_point]: [Scalar; 3]) -> Scalar {
    let (x, offset) = (e.cast(x, q.expressed), e.cast(zero_point, q.expressed));
    let scaled = e.div(x, scale);
    let shifted = e.add(scaled, offset);
    let rounded = e.round_even(shifted);
    // The bounds may not be exact in the float type, so the integer is clamped.
    let whole = e.cast(rounded, q.storage);
    let [least, most] = [q.range.0, q.range.1].map(|bound| e.number(whole, bound as f64));
    let raised = e.max(whole, least);
    e.min(raised, most)
}
