//! How much `Resize` stretches each axis, from either its scales or its sizes.

use eyrie_graph::{
    BodyBuilder, Builder, ElementType, Result, Scalar, ScalarOp, Size, Tensor, TensorExt, Value,
    formula,
};

use super::interpolate::number;
use crate::node::Node;

/// One axis that is resized.
pub struct Scaled {
    pub axis: usize,
    /// Its position in the node's list of axes.
    pub listed: usize,
    pub old: Size,
    pub new: Size,
    /// The scale, if it is known to be whole.
    pub factor: Option<i64>,
    /// The scale as a fraction of two scalars. Dividing last keeps a coordinate that lies halfway
    /// between pixels exact.
    ratio: Vec<Value>,
}

impl Scaled {
    /// The scale's numerator and denominator.
    pub fn ratio(&self, e: &mut BodyBuilder) -> (Scalar, Scalar) {
        (e.load(self.ratio[0], &[]), e.load(self.ratio[1], &[]))
    }

    /// The shape of `x` once this axis is resized.
    pub fn shape_of(&self, b: &Builder, x: Value) -> Vec<Size> {
        let mut shape = b.shape(x);
        shape[self.axis] = self.new.clone();
        shape
    }
}

/// Each of `axes`, with its ratio in the type `real`.
pub fn scaled_axes(
    b: &mut Builder,
    n: &Node,
    axes: &[usize],
    real: ElementType,
) -> Result<Vec<Scaled>> {
    let shape = b.shape(n.input(0)?);
    let old: Vec<_> = axes.iter().map(|&axis| shape[axis].clone()).collect();
    let stated = n.floats("scales").map(|scales| Tensor::from_slice(&[scales.len()], scales));
    let stated = stated.transpose().map_err(|cause| n.error(cause.to_string()))?;
    let stated = stated.map(|scales| b.constant(scales));
    let scales = stated.or(n.optional(if n.opset < 11 { 1 } else { 2 })?);
    let sizes = n.optional(3)?.filter(|&sizes| b.ty(sizes).element_count() != 0);
    let given = sizes.or(scales).ok_or_else(|| n.missing("scales"))?;
    b.equate_all(&b.shape(given), &[axes.len().into()], "each axis needs a scale or a size")?;
    let sizes = sizes.map(|sizes| n.extents(b, sizes)).transpose()?;
    let scaled = |(listed, &axis): (usize, &usize)| {
        let (new, factor, ratio) = match &sizes {
            Some(sizes) => by_size(b, n, &old, sizes, listed, real)?,
            None => by_scale(b, &old[listed], given, listed, real)?,
        };
        Ok(Scaled { axis, listed, old: old[listed].clone(), new, factor, ratio })
    };
    axes.iter().enumerate().map(scaled).collect()
}

type Stretch = (Size, Option<i64>, Vec<Value>);

/// The new size is the old one times the scale in single precision, rounded down.
fn by_scale(
    b: &mut Builder,
    old: &Size,
    scales: Value,
    listed: usize,
    real: ElementType,
) -> Result<Stretch> {
    let ratio = b.structured(&[], &[], None, |e, _, _| {
        let scale = e.load(scales, &[listed.into()]);
        let scale = e.cast(scale, real);
        let is_positive = formula!(e, lt(0.0, scale));
        vec![e.require(scale, is_positive, "a scale must be positive"), e.number(scale, 1.0)]
    })?;
    // A scale with few binary places gives a size that later operators can compare.
    let places =
        b.evaluate(scales).and_then(|scales| scales.literal(listed)).map(|s| s.to_f64() * 256.0);
    if let Some(places) =
        places.filter(|p| p.fract() == 0.0 && (1.0..1e9).contains(p)).map(|p| p as i64)
    {
        let factor = (places % 256 == 0).then_some(places / 256);
        return Ok(((old * places).floor_div(256), factor, ratio));
    }
    let new = b.elementwise([ratio[0]], |e, [scale]| {
        let (old, scale) = (number(e, old, ElementType::F32), e.cast(scale, ElementType::F32));
        let new = e.mul(old, scale);
        e.cast(new, ElementType::I64)
    })?;
    Ok((b.extents(new)?.remove(0), None, ratio))
}

/// To keep the aspect ratio, every axis takes the least or the greatest of the scales.
fn by_size(
    b: &mut Builder,
    n: &Node,
    old: &[Size],
    sizes: &[Size],
    listed: usize,
    real: ElementType,
) -> Result<Stretch> {
    let policies = [
        ("stretch", None),
        ("not_larger", Some(ScalarOp::Min)),
        ("not_smaller", Some(ScalarOp::Max)),
    ];
    let policy = n.choice("keep_aspect_ratio_policy", &policies)?;
    let ratio = b.structured(&[], &[], None, |e, _, _| {
        let fraction =
            |e: &mut BodyBuilder, k: usize| [&sizes[k], &old[k]].map(|size| number(e, size, real));
        let [mut grown, mut given] = fraction(e, listed);
        for (k, extreme) in (0..old.len()).zip(policy.into_iter().cycle()) {
            let [new, old] = fraction(e, k);
            let (own, rival) = (e.div(grown, given), e.div(new, old));
            let chosen = e.apply(extreme, &[own, rival]);
            let stays = e.eq(chosen, own);
            (grown, given) = (e.select(stays, grown, new), e.select(stays, given, old));
        }
        vec![grown, given]
    })?;
    if policy.is_none() {
        let factor = sizes[listed].exact_div(&old[listed]).and_then(|factor| factor.as_const());
        return Ok((sizes[listed].clone(), factor.filter(|&factor| factor > 0), ratio));
    }
    let new = b.elementwise([ratio[0], ratio[1]], |e, [grown, given]| {
        let old = number(e, &old[listed], real);
        let new = formula!(e, add(div(mul(old, grown), given), 0.5));
        e.cast(new, ElementType::I64)
    })?;
    Ok((b.extents(new)?.remove(0), None, ratio))
}
