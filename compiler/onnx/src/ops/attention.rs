//! Scaled dot-product attention, written out as exporters write it.

use eyrie_graph::{
    BodyBuilder, Builder, ElementType, Literal, Relation, Result, Scalar, Size, Value, formula,
};

use super::conv::per_group;
use super::gather::checked_lengths;
use super::interpolate::number;
use super::over::Over;
use super::resize::repeat;
use super::rotary::rotary_embedding;
use super::softmax::{Masked, softmax};
use super::stateful::{causal_conv, linear_attention};
use super::{Operator, multi, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    multi("Attention", ATTENTION_ATTRIBUTES, attention),
    op("RotaryEmbedding", "interleaved num_heads rotary_embedding_dim", rotary_embedding),
    multi(
        "LinearAttention",
        "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads",
        linear_attention,
    ),
    multi("CausalConvWithState", "activation dilation", causal_conv),
];

const ATTENTION_ATTRIBUTES: &str = "is_causal kv_num_heads left_window_size q_num_heads \
    qk_matmul_output_mode right_window_size scale softcap softmax_precision";

/// `[batch, length, heads · size]` as `[batch, heads, length, size]`.
pub fn split_heads(b: &mut Builder, n: &Node, x: Value, heads: i64) -> Result<Value> {
    let [batch, length, hidden] = n.shape(b, x)?;
    let size = per_group(b, &hidden, heads)?;
    let x = b.reshape(x, &[batch, length, heads.into(), size])?;
    b.transpose(x, &[0, 2, 1, 3])
}

/// The inverse of [`split_heads`].
pub fn merge_heads(b: &mut Builder, n: &Node, x: Value) -> Result<Value> {
    let [batch, heads, length, size] = n.shape(b, x)?;
    let x = b.transpose(x, &[0, 2, 1, 3])?;
    b.reshape(x, &[batch, length, heads * size])
}

/// `x` with each head repeated, to make `heads` of them.
pub fn share_heads(b: &mut Builder, x: Value, heads: &Size) -> Result<Value> {
    let own = b.shape(x).swap_remove(1);
    let count = heads.floor_div(&own);
    b.equate(&(&count * own), heads, "each key head must serve equally many query heads")?;
    repeat(b, x, 1, count)
}

/// The attribute `scale`, where 0 stands for the default, as it does in all but `Attention`.
pub fn nonzero_scale(n: &Node) -> Option<f64> {
    n.number("scale").filter(|&scale| scale != 0.0)
}

/// `x · scale`, by default over the root of the heads' `size`.
pub fn scaled(e: &mut BodyBuilder, x: Scalar, scale: Option<f64>, size: &Size) -> Scalar {
    let size = number(e, size, e.ty(x));
    match scale {
        Some(scale) => formula!(e, mul(x, scale)),
        None => formula!(e, mul(x, div(1.0, sqrt(size)))),
    }
}

/// The shape of the scores, `[batch, heads, queries, keys]`, once the operands are known to agree.
pub fn score_shape(b: &mut Builder, n: &Node, [q, k, v]: [Value; 3]) -> Result<Vec<Size>> {
    let ([batch, heads, queries, _], keys, values) =
        (n.shape(b, q)?, n.shape::<4>(b, k)?, n.shape::<4>(b, v)?);
    b.equate_all(&keys[..3], &values[..3], "there must be a value for each key")?;
    b.equate(&batch, &keys[0], "the batch sizes must be equal")?;
    Ok(b.resolve_all(&[batch, heads, queries, keys[2].clone()]))
}

/// The attended values, and the scores after each stage: scaling, capping, `mask`, and softmax.
/// A query that may see no key yields zeros.
pub fn attend(
    b: &mut Builder,
    n: &Node,
    [q, k, v]: [Value; 3],
    scale: Option<f64>,
    mask: impl FnOnce(&mut BodyBuilder, Scalar, &[Size]) -> Scalar,
) -> Result<(Value, [Value; 4])> {
    let (shape, size) = (score_shape(b, n, [q, k, v])?, b.shape(q).swap_remove(3));
    let (k, v) = (share_heads(b, k, &shape[1])?, share_heads(b, v, &shape[1])?);
    let k = b.transpose(k, &[0, 1, 3, 2])?;
    let products = b.matmul(q, k)?;
    let scores = b.elementwise([products], |e, [x]| scaled(e, x, scale, &size))?;
    let capped = match n.float("softcap", 0.0) {
        cap if cap > 0.0 => {
            b.elementwise([scores], |e, [x]| formula!(e, mul(tanh(div(x, cap)), cap)))?
        }
        _ => scores,
    };
    let masked = b.map(&shape, |e, index| {
        let score = e.load(capped, index);
        mask(e, score, index)
    })?;
    let precise = n.element_type("softmax_precision")?.filter(|&ty| ty == ElementType::F64);
    let logits = b.cast(masked, precise.unwrap_or(b.element(masked)))?;
    let weights = softmax(b, logits, &Over::new(&shape, |axis| axis == 3), Masked::Zeros)?;
    let weights = b.cast(weights, b.element(masked))?;
    let v = b.cast(v, b.element(weights))?;
    let attended = b.matmul(weights, v)?;
    Ok((b.cast(attended, b.element(q))?, [scores, capped, masked, weights]))
}

/// `score` where `allowed`, else negative infinity.
pub fn hide_unless(e: &mut BodyBuilder, allowed: Scalar, score: Scalar) -> Scalar {
    formula!(e, select(allowed, score, { f64::NEG_INFINITY }))
}

/// `score`, hidden unless its key is at most `behind` before the query and `ahead` after it.
/// A negative bound is no bound.
pub fn within_window(
    e: &mut BodyBuilder,
    mut score: Scalar,
    lag: Scalar,
    [behind, ahead]: [i64; 2],
) -> Scalar {
    for (distance, bound) in [(lag, behind), (e.neg(lag), ahead)] {
        if bound >= 0 {
            let allowed = formula!(e, le(distance, { bound as f64 }));
            score = hide_unless(e, allowed, score);
        }
    }
    score
}

fn attention(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    let [mut q, mut k, mut v] = n.first()?;
    let is_merged = b.rank(q) == 3;
    if is_merged {
        let (heads, key_heads) = (n.count("q_num_heads", None)?, n.count("kv_num_heads", None)?);
        q = split_heads(b, n, q, heads)?;
        (k, v) = (split_heads(b, n, k, key_heads)?, split_heads(b, n, v, key_heads)?);
    }
    let mut past = Size::ZERO;
    if let Some(past_key) = n.optional(4)? {
        [_, _, past, _] = n.shape(b, past_key)?;
        n.shape::<4>(b, n.input(5)?)?;
        (k, v) = (b.concat(&[past_key, k], 2)?, b.concat(&[n.input(5)?, v], 2)?);
    }
    let shape = score_shape(b, n, [q, k, v])?;
    let mask = n.optional(3)?.map(|mask| full_mask(b, n, mask, &shape)).transpose()?;
    let lengths =
        n.optional(6)?.map(|x| checked_lengths(b, x, &shape[0], &shape[3])).transpose()?;
    let ahead =
        if n.flag("is_causal", false) { 0 } else { n.int("right_window_size").unwrap_or(-1) };
    let window = [n.int("left_window_size").unwrap_or(-1), ahead];
    let (y, stages) = attend(b, n, [q, k, v], n.number("scale"), |e, mut score, index| {
        let mut lag = e.index(&index[2] + past - &index[3]);
        if let Some(lengths) = lengths {
            let (length, key, queries) =
                (e.load(lengths, &index[..1]), e.index(&index[3]), e.index(&shape[2]));
            let is_real = e.lt(key, length);
            (score, lag) =
                (hide_unless(e, is_real, score), formula!(e, add(lag, sub(length, queries))));
        }
        score = within_window(e, score, lag, window);
        match mask.map(|mask| e.load_broadcast(mask, index)) {
            Some(allowed) if e.ty(allowed) == ElementType::Bool => hide_unless(e, allowed, score),
            Some(bias) => add_to(e, score, bias),
            None => score,
        }
    })?;
    let stage = usize::try_from(n.int("qk_matmul_output_mode").unwrap_or(0))
        .ok()
        .and_then(|k| stages.get(k));
    let stage = *stage.ok_or_else(|| n.error("qk_matmul_output_mode must be from 0 to 3"))?;
    Ok(vec![if is_merged { merge_heads(b, n, y)? } else { y }, k, v, b.cast(stage, b.element(q))?])
}

/// `x + y` in the type of `x`.
pub fn add_to(e: &mut BodyBuilder, x: Scalar, y: Scalar) -> Scalar {
    let y = e.cast(y, e.ty(x));
    e.add(x, y)
}

/// A mask that covers every key. From opset 24, one that is too short hides the rest.
fn full_mask(b: &mut Builder, n: &Node, mut mask: Value, scores: &[Size]) -> Result<Value> {
    let mut shape = b.shape(mask);
    if let Some(keys) = shape.last_mut().filter(|keys| n.opset >= 24 && **keys != scores[3]) {
        b.check(keys, Relation::AtMost, &scores[3], "the mask cannot be longer than the keys")?;
        *keys = scores[3].clone();
        let hidden = Literal::lowest(b.element(mask));
        mask = b.map(&shape, |e, index| {
            let hidden = e.literal(hidden);
            e.load_padded(mask, index, hidden)
        })?;
    }
    b.check_broadcast(mask, scores)?;
    Ok(mask)
}
