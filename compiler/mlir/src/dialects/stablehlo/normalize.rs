//! Batch normalisation, and its gradient. Narrow floats are computed in `f32`.

use eyrie_graph::build::accumulator;
use eyrie_graph::formula;

use super::axes::{others, pick, place};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::general("stablehlo.batch_norm_inference", PLAIN, inference),
    Entry::general("stablehlo.batch_norm_training", PLAIN, training),
    Entry::general("stablehlo.batch_norm_grad", PLAIN, gradient),
];

/// The operand, and the axis of its features.
struct Batch {
    x: Value,
    shape: Vec<Size>,
    axis: usize,
    epsilon: f64,
}

impl Batch {
    fn of(n: &mut Node) -> Result<Self> {
        let x = operand(n, 0)?;
        let (shape, axis) = (n.b.shape(x), n.axis("feature_index", n.b.rank(x))?);
        Ok(Self { x, shape, axis, epsilon: n.get("epsilon")? })
    }

    /// Operand `k`, which has an element for each feature, shaped so that it broadcasts.
    fn features(&self, n: &mut Node, k: usize) -> Result<Value> {
        let (value, message) = (operand(n, k)?, "there must be one element for each feature");
        n.b.equate_all(&n.b.shape(value), &self.shape[self.axis..=self.axis], message)?;
        self.spread(n.b, value)
    }

    fn spread(&self, b: &mut Builder, value: Value) -> Result<Value> {
        let mut shape = vec![Size::ONE; self.shape.len() - self.axis];
        shape[0] = self.shape[self.axis].clone();
        b.reshape(value, &shape)
    }

    /// For each feature, the sum and the mean of `value`, which has the operand's shape.
    fn average(&self, b: &mut Builder, value: Value) -> Result<[Value; 2]> {
        let rest = others(self.shape.len(), &[self.axis]);
        let (reduced, order) = (pick(&self.shape, &rest), [&[self.axis], &rest[..]].concat());
        let (features, ty) = (pick(&self.shape, &[self.axis]), b.element(value));
        let sum = b.reduce(&features, &reduced, Reduction::sum(ty), |e, index, inner| {
            e.load(value, &place(&order, &[index, inner].concat()))
        })?;
        let sum = self.spread(b, sum)?;
        let mean = b.elementwise([sum], |e, [sum]| {
            let count = e.index(Size::product(&reduced));
            let count = e.cast(count, ty);
            e.div(sum, count)
        })?;
        Ok([sum, mean])
    }

    /// `value / sqrt(variance + epsilon)`
    fn scaled(&self, b: &mut Builder, value: Value, variance: Value) -> Result<Value> {
        let epsilon = self.epsilon;
        let deviation = b.elementwise([variance], |e, [v]| formula!(e, sqrt(add(v, epsilon))))?;
        b.elementwise([value, deviation], |e, [x, deviation]| e.div(x, deviation))
    }

    fn centred(&self, b: &mut Builder, mean: Value) -> Result<Value> {
        b.elementwise([self.x, mean], |e, [x, mean]| e.sub(x, mean))
    }

    fn normalised(&self, n: &mut Node, centred: Value, variance: Value) -> Result<Value> {
        let (scale, offset) = (self.features(n, 1)?, self.features(n, 2)?);
        let z = self.scaled(n.b, centred, variance)?;
        n.b.elementwise([z, scale, offset], |e, [z, a, b]| formula!(e, add(mul(z, a), b)))
    }

    /// The first of `values` has the operand's shape, and the rest an element for each feature.
    fn results(&self, n: &mut Node, values: &[Value]) -> Result<Vec<Item>> {
        let result = |(k, &value): (usize, &Value)| {
            let shape = if k == 0 { &self.shape } else { &self.shape[self.axis..=self.axis] };
            let value = n.b.reshape(value, shape)?;
            let value = n.b.cast(value, n.result_element(k)?)?;
            n.stored(k, value.into()).map(Item::Array)
        };
        values.iter().enumerate().map(result).collect()
    }
}

fn operand(n: &mut Node, k: usize) -> Result<Value> {
    let array = n.expressed(k)?;
    let value = n.real_of(&array.into())?;
    n.ensure(n.b.element(value).is_float(), "the operands must be floats")?;
    n.b.cast(value, accumulator(n.b.element(value)))
}

fn inference(n: &mut Node) -> Result<Vec<Item>> {
    let batch = Batch::of(n)?;
    let (mean, variance) = (batch.features(n, 3)?, batch.features(n, 4)?);
    let centred = batch.centred(n.b, mean)?;
    let y = batch.normalised(n, centred, variance)?;
    batch.results(n, &[y])
}

fn training(n: &mut Node) -> Result<Vec<Item>> {
    let batch = Batch::of(n)?;
    let [_, mean] = batch.average(n.b, batch.x)?;
    let centred = batch.centred(n.b, mean)?;
    let squares = n.b.elementwise([centred], |e, [x]| e.mul(x, x))?;
    let [_, variance] = batch.average(n.b, squares)?;
    let y = batch.normalised(n, centred, variance)?;
    batch.results(n, &[y, mean, variance])
}

/// With `z` the normalised operand and `g` the result's gradient, that of the operand is
/// `scale · (g - mean(g) - z · mean(g · z)) / deviation`.
fn gradient(n: &mut Node) -> Result<Vec<Item>> {
    let batch = Batch::of(n)?;
    let (scale, mean, variance) =
        (batch.features(n, 1)?, batch.features(n, 2)?, batch.features(n, 3)?);
    let g = operand(n, 4)?;
    n.b.equate_all(&n.b.shape(g), &batch.shape, "the gradient must have the operand's shape")?;
    let centred = batch.centred(n.b, mean)?;
    let z = batch.scaled(n.b, centred, variance)?;
    let weighted = n.b.elementwise([g, z], |e, [g, z]| e.mul(g, z))?;
    let ([of_offset, level], [of_scale, slope]) =
        (batch.average(n.b, g)?, batch.average(n.b, weighted)?);
    let residue =
        n.b.elementwise([g, z, level, slope, scale], |e, [g, z, level, slope, scale]| {
            formula!(e, mul(scale, sub(sub(g, level), mul(z, slope))))
        })?;
    let of_operand = batch.scaled(n.b, residue, variance)?;
    batch.results(n, &[of_operand, of_scale, of_offset])
}
