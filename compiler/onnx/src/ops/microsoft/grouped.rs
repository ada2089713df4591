//! `GroupQueryAttention`, whose cache is a buffer that each sequence fills to its own length.

use eyrie_graph::build::Flag;
use eyrie_graph::{BodyBuilder, Builder, Literal, Result, Size, Value, formula};

use crate::node::Node;
use crate::ops::attention::{
    add_to, attend, hide_unless, merge_heads, nonzero_scale, split_heads, within_window,
};
use crate::ops::gather::{checked_lengths, load_along};
use crate::ops::rotary::{look_up, rotate};
use crate::ops::slice::split_into;

pub const GROUPED_ATTRIBUTES: &str = "causal do_rotary kv_num_heads local_window_size num_heads \
    qk_output rotary_interleaved scale smooth_softmax softcap";

pub fn group_query_attention(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    n.ensure(n.int("smooth_softmax") != Some(1), "smooth_softmax is not supported")?;
    let [mut q, mut k, v] = operands(b, n)?;
    let [batch, _, length, _] = n.shape(b, q)?;
    let total = n.scalar(b, 6)?.ok_or_else(|| n.missing("total_sequence_length"))?;
    let total = b.extents(total)?.remove(0);
    let lasts = checked_lengths(b, n.input(5)?, &batch, &(&total - 1))?;
    // How many tokens precede the new ones. A first prompt may be padded, and has none.
    let starts = b.elementwise([lasts], |e, [last]| {
        let (is_prompt, length) = (e.index(Flag::equal(&length, &total)), e.index(&length));
        let start = formula!(e, select(eq(is_prompt, 1.0), 0.0, sub(add(last, 1.0), length)));
        let is_valid = formula!(e, le(0.0, start));
        e.require(start, is_valid, "a sequence is shorter than its new tokens")
    })?;
    let position = |e: &mut BodyBuilder, sequence: &Size, step: Size| {
        let (start, step) = (e.load(starts, std::slice::from_ref(sequence)), e.index(step));
        e.add(start, step)
    };
    if n.flag("do_rotary", false) {
        n.ensure(n.optional(9)?.is_none(), "position_ids is not supported")?;
        let positions =
            b.map(&[batch, length], |e, index| position(e, &index[0], index[1].clone()))?;
        let (tables, interleaved) = (
            look_up(b, n, [n.input(7)?, n.input(8)?], positions)?,
            n.flag("rotary_interleaved", false),
        );
        (q, k) = (rotate(b, n, q, tables, interleaved)?, rotate(b, n, k, tables, interleaved)?);
    }
    let (k, v) = (
        cached(b, n, k, n.optional(3)?, starts, &total)?,
        cached(b, n, v, n.optional(4)?, starts, &total)?,
    );
    let bias = n.optional(10)?;
    if let Some(bias) = bias {
        b.check_broadcast(bias, &[&b.shape(q)[..3], std::slice::from_ref(&total)].concat())?;
    }
    let behind = n.int("local_window_size").filter(|&size| size > 0).map_or(-1, |size| size - 1);
    let (y, _) = attend(b, n, [q, k, v], nonzero_scale(n), |e, mut score, index| {
        let (last, key) = (e.load(lasts, &index[..1]), e.index(&index[3]));
        if let Some(bias) = bias {
            let bias =
                e.load_broadcast(bias, &[&index[..3], &[index[3].at_most(&total - 1)]].concat());
            score = add_to(e, score, bias);
        }
        let (is_real, lag) = (e.le(key, last), position(e, &index[0], &index[2] - &index[3]));
        let score = hide_unless(e, is_real, score);
        within_window(e, score, lag, [behind, if n.flag("causal", true) { 0 } else { -1 }])
    })?;
    Ok(vec![merge_heads(b, n, y)?, k, v])
}

/// The queries, keys and values by head. Without keys, the first input holds all three.
fn operands(b: &mut Builder, n: &Node) -> Result<[Value; 3]> {
    let (heads, key_heads) = (n.count("num_heads", None)?, n.count("kv_num_heads", None)?);
    if let Some(k) = n.optional(1)? {
        let q = split_heads(b, n, n.input(0)?, heads)?;
        return Ok([
            q,
            split_heads(b, n, k, key_heads)?,
            split_heads(b, n, n.input(2)?, key_heads)?,
        ]);
    }
    let packed = split_heads(b, n, n.input(0)?, heads + 2 * key_heads)?;
    let parts = split_into(b, packed, 1, &[heads, key_heads, key_heads].map(Size::from))?;
    Ok([parts[0], parts[1], parts[2]])
}

/// The `past` of each sequence up to its start, then `new`, then zeros. The buffer grows to `total`.
fn cached(
    b: &mut Builder,
    n: &Node,
    new: Value,
    past: Option<Value>,
    starts: Value,
    total: &Size,
) -> Result<Value> {
    let (mut shape, zero) = (b.shape(new), Literal::zero(b.element(new)));
    let length = std::mem::replace(&mut shape[2], total.clone());
    if let Some(past) = past {
        [_, _, shape[2], _] = n.shape(b, past)?;
        b.equate_all(&b.shape(past), &shape, "the cache must match the new keys and values")?;
        n.ensure(b.element(past) == zero.ty(), "the cache must have the keys' type")?;
        shape[2] = shape[2].at_least(total);
    }
    b.map(&shape, |e, index| {
        let (start, slot, length) =
            (e.load(starts, &index[..1]), e.index(&index[2]), e.index(length));
        let (step, zero) = (e.sub(slot, start), e.literal(zero));
        let old = past.map_or(zero, |past| e.load_padded(past, index, zero));
        let new = load_along(e, new, index, 2, step);
        formula!(e, select(lt(step, 0.0), old, select(lt(step, length), new, zero)))
    })
}
