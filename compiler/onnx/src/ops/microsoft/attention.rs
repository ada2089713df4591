//! The attention operators that preceded the standard's own.

use eyrie_graph::{Builder, ElementType, Result, Size, Value, formula};

use super::fused::sum;
use super::grouped::{GROUPED_ATTRIBUTES, group_query_attention};
use super::qlinear::to_float;
use crate::node::Node;
use crate::ops::attention::{
    add_to, attend, merge_heads, nonzero_scale, score_shape, split_heads, within_window,
};
use crate::ops::control::take;
use crate::ops::integer::integer_matmul;
use crate::ops::rotary::{look_up, rotate_input};
use crate::ops::sequence::stack;
use crate::ops::slice::split_into;
use crate::ops::{Operator, multi, op};

const OWN_CACHE: &str = "no shared cache buffer, and no mask of starts and ends";

pub const OPERATORS: &[Operator] = &[
    multi(
        "Attention",
        "mask_filter_value num_heads qkv_hidden_sizes scale unidirectional",
        attention,
    )
    .limited(OWN_CACHE),
    multi("QAttention", "mask_filter_value num_heads scale unidirectional", quantized_attention)
        .limited(OWN_CACHE),
    multi("MultiHeadAttention", "mask_filter_value num_heads scale unidirectional", multi_head)
        .limited(OWN_CACHE),
    multi("GroupQueryAttention", GROUPED_ATTRIBUTES, group_query_attention)
        .limited("no quantised cache, head sink or normalised heads"),
    op(
        "RotaryEmbedding",
        "interleaved is_packed_batching num_heads rotary_embedding_dim scale",
        rotary_embedding,
    ),
];

/// Projects its input to queries, keys and values.
fn attention(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    let ([x, weights], heads) = (n.first()?, n.count("num_heads", None)?);
    let [_, width] = n.shape(b, weights)?;
    let sizes = n.sizes("qkv_hidden_sizes").unwrap_or(vec![width.floor_div(3); 3]);
    n.ensure(sizes.len() == 3, "qkv_hidden_sizes must be three sizes")?;
    let (weights, biases) =
        (split_into(b, weights, 1, &sizes)?, split_bias(b, n.optional(2)?, &sizes)?);
    let [q, k, v] = [0, 1, 2].map(|part| {
        let y = b.matmul(x, weights[part]).and_then(|y| b.cast(y, b.element(x)))?;
        sum(b, y, &[biases[part]]).and_then(|y| split_heads(b, n, y, heads))
    });
    with_stacked_cache(b, n, [q?, k?, v?], n.optional(4)?, [n.optional(3)?, n.optional(5)?])
}

/// Only the projection is in integers.
fn quantized_attention(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    let ([x, weights, bias, x_scale, scale], heads) = (n.first()?, n.count("num_heads", None)?);
    let ([_, _, _], [_, width]) = (n.shape(b, x)?, n.shape(b, weights)?);
    let sums = integer_matmul(b, [x, weights], [n.optional(6)?, n.optional(7)?])?;
    let y = to_float(b, sums, [x_scale, scale], Some(bias))?;
    let parts = split_into(b, y, 2, &vec![width.floor_div(3); 3])?;
    let [q, k, v] = [0, 1, 2].map(|part| split_heads(b, n, parts[part], heads));
    with_stacked_cache(b, n, [q?, k?, v?], n.optional(8)?, [n.optional(5)?, None])
}

/// Like [`masked`], for a cache that is the keys stacked on the values.
fn with_stacked_cache(
    b: &mut Builder,
    n: &Node,
    parts: [Value; 3],
    past: Option<Value>,
    mask_and_bias: [Option<Value>; 2],
) -> Result<Vec<Value>> {
    let past = past.map(|past| {
        b.equate(&n.shape::<5>(b, past)?[0], &2.into(), "the past must hold keys and values")?;
        Ok([take(b, past, 0, 0)?, take(b, past, 0, 1)?])
    });
    let [y, k, v] = masked(b, n, parts, past.transpose()?, mask_and_bias)?;
    Ok(if n.wants(1) { vec![y, stack(b, &[k, v], 0)?] } else { vec![y] })
}

fn split_bias(b: &mut Builder, bias: Option<Value>, sizes: &[Size]) -> Result<Vec<Option<Value>>> {
    let Some(bias) = bias else { return Ok(vec![None; sizes.len()]) };
    let bias = b.reshape(bias, &[b.ty(bias).element_count()])?;
    Ok(split_into(b, bias, 0, sizes)?.into_iter().map(Some).collect())
}

/// Keys and values come as rows, packed beside one another, or already split into heads.
fn multi_head(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    let (heads, mut parts) = (n.count("num_heads", None)?, Vec::new());
    for x in [n.optional(0)?, n.optional(1)?, n.optional(2)?].into_iter().flatten() {
        let Ok([batch, length, heads, count, size]) = n.shape(b, x) else {
            parts.push(x);
            continue;
        };
        for part in 0..count.as_usize().unwrap_or(0).min(4) {
            let rows = take(b, x, 3, part)?;
            parts.push(b.reshape(rows, &[batch.clone(), length.clone(), &heads * &size])?);
        }
    }
    let parts: [Value; 3] =
        parts.try_into().map_err(|_| n.error("it needs queries, keys and values"))?;
    let width = |x: Value| match &b.ty(x).shape[..] {
        [_, heads, _, size] => heads * size,
        shape => shape.last().cloned().unwrap_or_default(),
    };
    let sizes = parts.map(width);
    let biases = split_bias(b, n.optional(3)?, &sizes)?;
    let [q, k, v] = [0, 1, 2].map(|part| match b.rank(parts[part]) {
        4 => Ok(parts[part]),
        _ => sum(b, parts[part], &[biases[part]]).and_then(|x| split_heads(b, n, x, heads)),
    });
    let past = n.optional(6)?.map(|keys| Ok([keys, n.input(7)?])).transpose()?;
    Ok(masked(b, n, [q?, k?, v?], past, [n.optional(4)?, n.optional(5)?])?.to_vec())
}

/// The output, and all the keys and values. `mask` gives each sequence's length, or else is 0
/// for the keys to leave out. Those are not hidden outright: their scores are lowered.
fn masked(
    b: &mut Builder,
    n: &Node,
    [q, mut k, mut v]: [Value; 3],
    past: Option<[Value; 2]>,
    [mask, bias]: [Option<Value>; 2],
) -> Result<[Value; 3]> {
    if n.flag("unidirectional", false) {
        // Nothing defines where the diagonal lies otherwise.
        let ([_, _, queries, _], [_, _, keys, _]) = (n.shape(b, q)?, n.shape(b, k)?);
        b.equate(&queries, &keys, "a causal mask needs a new key for each query")?;
    }
    if let Some([keys, values]) = past {
        n.shape::<4>(b, keys)?;
        n.shape::<4>(b, values)?;
        (k, v) = (b.concat(&[keys, k], 2)?, b.concat(&[values, v], 2)?);
    }
    let shape = score_shape(b, n, [q, k, v])?;
    let mask = mask.map(|mask| kept_keys(b, n, mask, &shape)).transpose()?;
    mask.into_iter().chain(bias).try_for_each(|operand| b.check_broadcast(operand, &shape))?;
    let (y, _) = attend(b, n, [q, k, v], nonzero_scale(n), |e, mut score, index| {
        if let Some(mask) = mask {
            let (kept, penalty) =
                (e.load_broadcast(mask, index), n.float("mask_filter_value", -10000.0));
            score = formula!(e, select(lt(0.0, kept), score, add(score, penalty)));
        }
        if let Some(bias) = bias {
            let bias = e.load_broadcast(bias, index);
            score = add_to(e, score, bias);
        }
        let lag = e.index(&index[2] + &shape[3] - &shape[2] - &index[3]);
        within_window(e, score, lag, [-1, if n.flag("unidirectional", false) { 0 } else { -1 }])
    })?;
    Ok([merge_heads(b, n, y)?, k, v])
}

/// `mask` as a tensor that broadcasts to the scores, and is positive for the keys that count.
fn kept_keys(b: &mut Builder, n: &Node, mask: Value, scores: &[Size]) -> Result<Value> {
    let (batch, keys) = (&scores[0], &scores[3]);
    match &b.shape(mask)[..] {
        [count] => {
            b.equate(
                count,
                batch,
                "a mask of one axis is supported only with a length for each sequence",
            )?;
            b.map(&[batch.clone(), Size::ONE, Size::ONE, keys.clone()], |e, index| {
                let (length, key) = (e.load(mask, &index[..1]), e.index(&index[3]));
                let length = e.cast(length, ElementType::I64);
                e.sub(length, key)
            })
        }
        [batch, keys] => b.reshape(mask, &[batch.clone(), Size::ONE, Size::ONE, keys.clone()]),
        [batch, queries, keys] => {
            b.reshape(mask, &[batch.clone(), Size::ONE, queries.clone(), keys.clone()])
        }
        _ => Err(n.error("the mask must have from one to three axes")),
    }
}

/// One position stands for consecutive ones from there on.
fn rotary_embedding(b: &mut Builder, n: &Node) -> Result<Value> {
    let [x, mut positions, cos, sin] = n.first()?;
    let is_plain = !n.flag("is_packed_batching", false) && n.float("scale", 1.0) == 1.0;
    n.ensure(is_plain, "packed batches and a scale are not supported")?;
    let (shape, [_, pairs]) = (n.shape_from(b, x, 3)?, n.shape(b, cos)?);
    if b.rank(positions) < 2 {
        let first = b.reshape(positions, &[]).and_then(|first| b.cast(first, ElementType::I64))?;
        positions = b.map(&[Size::ONE, shape[shape.len() - 2].clone()], |e, index| {
            let (first, step) = (e.load(first, &[]), e.index(&index[1]));
            e.add(first, step)
        })?;
    }
    let heads =
        shape[2].exact_div(pairs * 2).and_then(|heads| heads.as_const()).filter(|&heads| heads > 0);
    let tables = look_up(b, n, [cos, sin], positions)?;
    rotate_input(b, n, heads, tables)
}
