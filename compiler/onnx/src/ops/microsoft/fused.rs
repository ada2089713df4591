//! Operators that stand for a few standard ones. They are taken apart, for eyrie to fuse its way.

use eyrie_graph::build::Stride;
use eyrie_graph::{Builder, ElementType, Relation, Result, ScalarOp, Size, Value, formula};

use super::qlinear::dequantized;
use crate::node::Node;
use crate::ops::arithmetic::combine;
use crate::ops::conv::conv;
use crate::ops::gather::gather;
use crate::ops::matmul::{gemm, transposed_if};
use crate::ops::named::Named;
use crate::ops::normalize::{inverse_rms, rescale, standardize, stashed};
use crate::ops::over::Over;
use crate::ops::unary::{Activation, gelu, real, swish, tanh_gelu, widely};
use crate::ops::{Operator, multi, op};

pub const OPERATORS: &[Operator] = &[
    op("Gelu", "", |b, n| real(b, n, gelu)),
    op("BiasGelu", "", |b, n| biased(b, n, gelu)),
    op("FastGelu", "", |b, n| biased(b, n, tanh_gelu)),
    op("QuickGelu", "alpha", |b, n| real(b, n, |e, x| swish(e, x, n.float("alpha", 1.702)))),
    op("FusedMatMul", "alpha transA transB transBatchA transBatchB", fused_matmul),
    op(
        "FusedGemm",
        "activation activation_alpha activation_beta alpha beta transA transB",
        fused_gemm,
    ),
    op(
        "FusedConv",
        "activation activation_params auto_pad dilations group kernel_shape pads strides",
        fused_conv,
    ),
    multi("SkipLayerNormalization", "epsilon", |b, n| skip_normalization(b, n, true)),
    multi("SkipSimplifiedLayerNormalization", "epsilon", |b, n| skip_normalization(b, n, false)),
    multi("EmbedLayerNormalization", "epsilon mask_index_type", |b, n| {
        embed_normalization(b, n, false)
    }),
    multi("QEmbedLayerNormalization", "epsilon", |b, n| embed_normalization(b, n, true)),
];

/// The sum of `x` and those of `others` that are present.
pub fn sum(b: &mut Builder, x: Value, others: &[Option<Value>]) -> Result<Value> {
    let terms: Vec<_> = [x].into_iter().chain(others.iter().flatten().copied()).collect();
    combine(b, &terms, ScalarOp::Add)
}

fn biased(b: &mut Builder, n: &Node, activation: Activation) -> Result<Value> {
    let x = sum(b, n.input(0)?, &[n.optional(1)?])?;
    b.elementwise([x], |e, [x]| widely(e, x, activation))
}

/// `transBatch` moves an operand's first axis to just before its last.
fn fused_matmul(b: &mut Builder, n: &Node) -> Result<Value> {
    let [x, y] =
        [(0, "transBatchA", "transA"), (1, "transBatchB", "transB")].map(|(input, batch, last)| {
            let x = n.input(input)?;
            let mut order: Vec<_> = (0..b.rank(x)).collect();
            if let ([leading @ .., _], true) =
                (&mut order[..], n.flag(batch, false) && b.rank(x) > 2)
            {
                leading.rotate_left(1);
            }
            b.transpose(x, &order).and_then(|x| transposed_if(b, n, last, x))
        });
    let (mut product, alpha) = (b.matmul(x?, y?)?, n.float("alpha", 1.0));
    if alpha != 1.0 {
        product = b.elementwise([product], |e, [x]| formula!(e, mul(x, alpha)))?;
    }
    b.cast(product, b.element(n.input(0)?))
}

fn activated(
    b: &mut Builder,
    n: &Node,
    x: Value,
    parameter: impl FnMut(usize) -> Option<f64>,
) -> Result<Value> {
    let Some(name) = n.text("activation") else { return Ok(x) };
    let activation = Named::new(n, name, parameter)?;
    b.elementwise([x], |e, [x]| activation.apply(e, x))
}

fn fused_gemm(b: &mut Builder, n: &Node) -> Result<Value> {
    let y = gemm(b, n)?;
    activated(b, n, y, |k| n.number(["activation_alpha", "activation_beta"][k]))
}

fn fused_conv(b: &mut Builder, n: &Node) -> Result<Value> {
    let y = conv(b, n).and_then(|y| sum(b, y, &[n.optional(3)?]))?;
    activated(b, n, y, |k| n.floats("activation_params")?.get(k).map(|&x| x.into()))
}

fn last_axis(b: &Builder, x: Value) -> Over {
    Over::new(&b.shape(x), |axis| axis + 1 == b.rank(x))
}

fn skip_normalization(b: &mut Builder, n: &Node, centred: bool) -> Result<Vec<Value>> {
    let ([x, skip, scale], epsilon) = (n.first()?, n.float("epsilon", 1e-12));
    let x = sum(b, x, &[Some(skip), n.optional(if centred { 4 } else { 3 })?])?;
    let over = last_axis(b, x);
    let [y, mean, factor] = if centred {
        standardize(b, x, &over, epsilon, scale, n.optional(3)?)?
    } else {
        let factor = inverse_rms(b, x, &over, epsilon)?;
        let zeros = b.splat(&b.shape(factor), eyrie_graph::Literal::zero(ElementType::F32))?;
        [rescale(b, (x, &over, factor), scale, None)?, zeros, factor]
    };
    Ok(vec![y, stashed(b, n, &over, mean)?, stashed(b, n, &over, factor)?, x])
}

/// BERT's first layer. Its second output counts each sequence's unmasked tokens.
/// Inputs 2 to 6 may be `quantized`, with their scales from input 8 and their zero points from 13.
fn embed_normalization(b: &mut Builder, n: &Node, quantized: bool) -> Result<Vec<Value>> {
    let (tokens, places) = (n.input(0)?, n.input(3)?);
    let ([batch, length], [limit, _]) = (n.shape(b, tokens)?, n.shape(b, places)?);
    let real = |b: &mut Builder, x: Value, input: usize| match quantized {
        true => dequantized(b, n, x, [input + 6, input + 11]),
        false => Ok(x),
    };
    let look_up = |b: &mut Builder, input: usize, ids: Value| {
        n.ensure(b.element(ids).is_integer(), "ids must be integers")?;
        let table = n.input(input)?;
        n.shape::<2>(b, table)?;
        gather(b, table, ids, 0).and_then(|rows| real(b, rows, input))
    };
    let places = match n.optional(8)?.filter(|_| !quantized) {
        Some(ids) => look_up(b, 3, ids)?,
        None => {
            b.check(&length, Relation::AtMost, &limit, "every position needs an embedding")?;
            b.slice_axis(places, 0, Stride::run(0, &length)).and_then(|rows| real(b, rows, 3))?
        }
    };
    let segments = n.optional(1)?.map(|ids| look_up(b, 4, ids)).transpose()?;
    let x = look_up(b, 2, tokens).and_then(|x| sum(b, x, &[Some(places), segments]))?;
    let scale = real(b, n.input(5)?, 5)?;
    let bias = n.optional(6)?.map(|bias| real(b, bias, 6)).transpose()?;
    let [y, ..] = standardize(b, x, &last_axis(b, x), n.float("epsilon", 1e-12), scale, bias)?;
    let counts = match n.optional(7)? {
        Some(mask) => {
            b.equate_all(&b.shape(mask), &[batch, length], "the mask must match the tokens")?;
            last_axis(b, mask).sum(b, mask, |e, x| formula!(e, select(eq(x, 1.0), x, 0.0)))?
        }
        None => b.map(&[batch], |e, _| e.index(Size::ZERO))?,
    };
    Ok(vec![y, b.cast(counts, ElementType::I32)?, x])
}
