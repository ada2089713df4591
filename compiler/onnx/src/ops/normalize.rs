//! Normalisation by statistics of the tensor itself.

use eyrie_graph::build::accumulator;
use eyrie_graph::{Builder, ElementType, Literal, Reduction, Result, Size, Value, formula};

use super::axes::Axes;
use super::conv::per_group;
use super::over::{Over, square};
use super::reduce::l2_norm;
use super::{Operator, multi, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    multi("LayerNormalization", "axis epsilon stash_type", layer_normalization),
    multi("RMSNormalization", "axis epsilon stash_type", rms_normalization),
    multi("SimplifiedLayerNormalization", "axis epsilon stash_type", rms_normalization),
    multi(
        "BatchNormalization",
        "epsilon is_test momentum spatial training_mode",
        batch_normalization,
    ),
    op("InstanceNormalization", "epsilon", instance_normalization),
    op("GroupNormalization", "epsilon num_groups stash_type", group_normalization),
    op("MeanVarianceNormalization", "axes epsilon", mean_variance_normalization),
    op("LpNormalization", "axis p", lp_normalization),
    op("LRN", "alpha beta bias size", local_response),
];

/// The mean of `x`, and `x` less that. Taking the variance from this keeps a large mean from
/// cancelling it.
pub fn centre(b: &mut Builder, x: Value, over: &Over) -> Result<(Value, Value)> {
    let mean = over.mean(b, x, |_, x| x)?;
    let centred = b.map(&b.shape(x), |e, index| {
        let (x, mean) = (e.load(x, index), over.load(e, mean, index));
        let x = e.widen(x);
        e.sub(x, mean)
    })?;
    Ok((mean, centred))
}

/// 1 / sqrt(mean(x²) + epsilon).
pub fn inverse_rms(b: &mut Builder, x: Value, over: &Over, epsilon: f64) -> Result<Value> {
    let sum = over.sum(b, x, square)?;
    b.elementwise([sum], |e, [sum]| {
        let count = over.count(e, sum);
        formula!(e, div(1.0, sqrt(add(div(sum, count), epsilon))))
    })
}

/// `x · factor · scale + bias` in the type of `scale`, where `factor` is a reduction's result.
pub fn rescale(
    b: &mut Builder,
    (x, over, factor): (Value, &Over, Value),
    scale: Value,
    bias: Option<Value>,
) -> Result<Value> {
    let (shape, ty) = (b.shape(x), b.element(scale));
    [scale].into_iter().chain(bias).try_for_each(|operand| b.check_broadcast(operand, &shape))?;
    b.map(&shape, |e, index| {
        let (x, factor) = (e.load(x, index), over.load(e, factor, index));
        let (unit, scale) = (e.wide_mul(x, factor), e.load_broadcast(scale, index));
        let unit = e.cast(unit, accumulator(ty));
        let mut y = e.wide_mul(unit, scale);
        if let Some(bias) = bias {
            let bias = e.load_broadcast(bias, index);
            let bias = e.widen(bias);
            y = e.add(y, bias);
        }
        e.cast(y, ty)
    })
}

/// `x` normalised and rescaled, with its mean and the inverse of its deviation.
pub fn standardize(
    b: &mut Builder,
    x: Value,
    over: &Over,
    epsilon: f64,
    scale: Value,
    bias: Option<Value>,
) -> Result<[Value; 3]> {
    let (mean, centred) = centre(b, x, over)?;
    let factor = inverse_rms(b, centred, over, epsilon)?;
    Ok([rescale(b, (centred, over, factor), scale, bias)?, mean, factor])
}

/// The axes from `axis` on.
fn trailing(b: &Builder, n: &Node, x: Value) -> Result<Over> {
    let first = n.axis(-1, b.rank(x))?;
    Ok(Over::new(&b.shape(x), |axis| axis >= first))
}

/// A statistic as an output.
pub fn stashed(b: &mut Builder, n: &Node, over: &Over, statistic: Value) -> Result<Value> {
    let statistic = b.cast(statistic, n.element_type("stash_type")?.unwrap_or(ElementType::F32))?;
    over.keep(b, statistic)
}

fn layer_normalization(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    let [x, scale] = n.first()?;
    let over = trailing(b, n, x)?;
    let [y, mean, factor] =
        standardize(b, x, &over, n.float("epsilon", 1e-5), scale, n.optional(2)?)?;
    Ok(vec![y, stashed(b, n, &over, mean)?, stashed(b, n, &over, factor)?])
}

fn rms_normalization(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    let [x, scale] = n.first()?;
    let over = trailing(b, n, x)?;
    let factor = inverse_rms(b, x, &over, n.float("epsilon", 1e-5))?;
    Ok(vec![rescale(b, (x, &over, factor), scale, None)?, stashed(b, n, &over, factor)?])
}

/// `parameter`, which has the shape `leading`, shaped to broadcast over `trailing` more axes.
fn spread(b: &mut Builder, parameter: Value, leading: &[Size], trailing: usize) -> Result<Value> {
    let count = b.ty(parameter).element_count();
    b.equate(&count, &Size::product(leading), "a parameter must have an element for each channel")?;
    b.reshape(parameter, &[leading, &vec![Size::ONE; trailing]].concat())
}

fn instance_normalization(b: &mut Builder, n: &Node) -> Result<Value> {
    let [x, scale, bias] = n.first()?;
    let shape = n.shape_from(b, x, 2)?;
    let [scale, bias] =
        [scale, bias].map(|parameter| spread(b, parameter, &shape[1..2], shape.len() - 2));
    let over = Over::new(&shape, |axis| axis >= 2);
    Ok(standardize(b, x, &over, n.float("epsilon", 1e-5), scale?, Some(bias?))?[0])
}

/// Before opset 21 a parameter has an element for each group, and from then for each channel.
fn group_normalization(b: &mut Builder, n: &Node) -> Result<Value> {
    let ([x, scale, bias], groups) = (n.first()?, n.count("num_groups", None)?);
    let shape = n.shape_from(b, x, 2)?;
    let width = per_group(b, &shape[1], groups)?;
    let split = [&shape[..1], &[groups.into(), width.clone()], &shape[2..]].concat();
    let leading = [groups.into(), if n.opset < 21 { Size::ONE } else { width }];
    let [scale, bias] =
        [scale, bias].map(|parameter| spread(b, parameter, &leading, shape.len() - 2));
    let (x, over) = (b.reshape(x, &split)?, Over::new(&split, |axis| axis >= 2));
    let [y, ..] = standardize(b, x, &over, n.float("epsilon", 1e-5), scale?, Some(bias?))?;
    b.reshape(y, &shape)
}

/// Before opset 7 a layer trains unless it is told not to.
pub fn check_is_test(n: &Node) -> Result<()> {
    n.ensure(n.flag("is_test", n.opset >= 7), "before opset 7, only is_test=1 is supported")
}

/// In training mode it uses the batch's own statistics, and moves the running ones towards them.
fn batch_normalization(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    check_is_test(n)?;
    let [x, parameters @ ..] = n.first::<5>()?;
    let (shape, ty) = (n.shape_from(b, x, 1)?, b.element(x));
    let channels = if n.flag("spatial", true) { 1..shape.len().min(2) } else { 1..shape.len() };
    let [scale, bias, mean, variance] = parameters.map(|parameter| {
        let parameter = b.cast(parameter, accumulator(ty))?;
        spread(b, parameter, &shape[channels.clone()], shape.len() - channels.end)
    });
    let (mut statistics, mut running) = ([mean?, variance?], Vec::new());
    if n.flag("training_mode", false) {
        let (over, momentum) = (Over::new(&shape, |axis| axis != 1), n.float("momentum", 0.9));
        let (mean, centred) = centre(b, x, &over)?;
        for (k, new) in [mean, over.mean(b, centred, square)?].into_iter().enumerate() {
            let new = b.reshape(new, &b.shape(statistics[k]))?;
            let moved = b.elementwise([statistics[k], new], |e, [old, new]| {
                formula!(e, add(mul(old, momentum), mul(new, { 1.0 - momentum })))
            })?;
            let moved = b.cast(moved, b.element(parameters[k + 2]))?;
            running.push(b.reshape(moved, &b.shape(parameters[k + 2]))?);
            statistics[k] = new;
        }
    }
    let factor = b.elementwise([scale?, statistics[1]], |e, [scale, variance]| {
        formula!(e, div(scale, sqrt(add(variance, { n.float("epsilon", 1e-5) }))))
    })?;
    let y = b.elementwise([x, statistics[0], factor, bias?], |e, [x, mean, factor, bias]| {
        let x = e.widen(x);
        let y = formula!(e, add(mul(sub(x, mean), factor), bias));
        e.cast(y, ty)
    })?;
    Ok([vec![y], running].concat())
}

/// `x` over a reduction's result, as `ty`. Where that is 0, so is the quotient.
fn divide(
    b: &mut Builder,
    x: Value,
    over: &Over,
    divisor: Value,
    ty: ElementType,
) -> Result<Value> {
    b.map(&b.shape(x), |e, index| {
        let (x, divisor) = (e.load(x, index), over.load(e, divisor, index));
        let x = e.widen(x);
        let y = formula!(e, select(eq(divisor, 0.0), 0.0, div(x, divisor)));
        e.cast(y, ty)
    })
}

fn mean_variance_normalization(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.input(0)?;
    let list = n.sizes("axes").unwrap_or(vec![0.into(), 2.into(), 3.into()]);
    let axes = Axes::new(b, n, &list, b.rank(x))?.fixed().unwrap_or_default();
    let over = Over::new(&b.shape(x), |axis| axes.is_empty() || axes.contains(&axis));
    let (_, centred) = centre(b, x, &over)?;
    let (variance, epsilon) = (over.mean(b, centred, square)?, n.float("epsilon", 1e-9));
    let deviation = b.elementwise([variance], |e, [x]| formula!(e, add(sqrt(x), epsilon)))?;
    divide(b, centred, &over, deviation, b.element(x))
}

fn lp_normalization(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.input(0)?;
    let axis = n.axis(-1, b.rank(x))?;
    let over = Over::new(&b.shape(x), |other| other == axis);
    let norm = match n.int("p").unwrap_or(2) {
        1 => over.sum(b, x, |e, x| e.abs(x))?,
        2 => l2_norm(b, &over, x)?,
        _ => return Err(n.error("p must be 1 or 2")),
    };
    divide(b, x, &over, norm, b.element(x))
}

/// x / (bias + alpha · the mean square of `size` neighbouring channels) ^ beta
fn local_response(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, size) = (n.input(0)?, n.count("size", None)?);
    let (shape, ty) = (n.shape_from(b, x, 2)?, b.element(x));
    let sums =
        b.reduce(&shape, &[size.into()], Reduction::sum(accumulator(ty)), |e, index, k| {
            let source = [&index[..1], &[&index[1] + &k[0] - (size - 1) / 2], &index[2..]].concat();
            let zero = e.literal(Literal::zero(ty));
            let x = e.load_padded(x, &source, zero);
            e.wide_mul(x, x)
        })?;
    let (alpha, beta, bias) =
        (n.float("alpha", 1e-4) / size as f64, n.float("beta", 0.75), n.float("bias", 1.0));
    b.elementwise([x, sums], |e, [x, sum]| {
        let x = e.widen(x);
        let y = formula!(e, div(x, pow(add(mul(sum, alpha), bias), beta)));
        e.cast(y, ty)
    })
}
