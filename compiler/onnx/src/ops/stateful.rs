//! Sequence layers that carry a state from one call to the next.

use eyrie_graph::build::{Loop, Stride, Trip, accumulator};
use eyrie_graph::{Builder, ElementType, Literal, Reduction, Result, Size, Value, formula};

use super::attention::{merge_heads, nonzero_scale, scaled, share_heads, split_heads};
use super::control::{place_steps, take};
use super::conv::add_bias;
use super::unary::swish;
use crate::node::Node;

/// A depthwise convolution over the samples kept from earlier calls, and then the new ones.
pub fn causal_conv(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    let ([x, weights], dilation) = (n.first()?, n.count("dilation", Some(1))?);
    let ([batch, channels, length], [.., taps], ty) =
        (n.shape(b, x)?, n.shape::<3>(b, weights)?, b.element(x));
    let filter = [channels.clone(), Size::ONE, taps.clone()];
    b.equate_all(&b.shape(weights), &filter, "each channel must have one kernel")?;
    let history = [batch, channels, (&taps - 1) * dilation];
    b.check_extent(&history[2])?;
    let past = n.optional(3)?.map_or_else(|| b.splat(&history, Literal::zero(ty)), Ok)?;
    b.equate_all(&b.shape(past), &history, "the state must span the kernel")?;
    let samples = b.concat(&[past, x], 2)?;
    let sums =
        b.reduce(&b.shape(x), &[taps], Reduction::sum(accumulator(ty)), |e, index, tap| {
            let sample =
                e.load(samples, &[&index[..2], &[&tap[0] * dilation + &index[2]]].concat());
            let weight = e.load(weights, &[index[1].clone(), Size::ZERO, tap[0].clone()]);
            e.wide_mul(sample, weight)
        })?;
    let mut y = add_bias(b, sums, n.optional(2)?, accumulator(ty))?;
    if n.choice("activation", &[("none", false), ("silu", true), ("swish", true)])? {
        y = b.elementwise([y], |e, [y]| swish(e, y, 1.0))?;
    }
    Ok(vec![b.cast(y, ty)?, b.slice_axis(samples, 2, Stride::run(length, &history[2]))?])
}

/// For each token the state decays, and then gains the outer product of a key and a value. The
/// delta rule first takes from the value what the state already gives for that key.
pub fn linear_attention(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    let rules = [
        ("gated_delta", [true, true]),
        ("linear", [false, false]),
        ("gated", [true, false]),
        ("delta", [false, true]),
    ];
    let [gated, delta] = n.choice("update_rule", &rules)?;
    let (query_heads, key_heads) = (n.count("q_num_heads", None)?, n.count("kv_num_heads", None)?);
    let heads = n.int("v_num_heads").filter(|&heads| heads > 0).unwrap_or(key_heads);
    let ([batch, length, _], ty) = (n.shape(b, n.input(0)?)?, b.element(n.input(0)?));
    // `[batch, heads, length, 1, size]`: a row for each token.
    let rows = |b: &mut Builder, input: usize, own_heads: i64, heads: i64| {
        let x = b.cast(n.input(input)?, ElementType::F32)?;
        b.equate_all(
            &n.shape::<3>(b, x)?[..2],
            &[batch.clone(), length.clone()],
            "the inputs must cover the same tokens",
        )?;
        let x = split_heads(b, n, x, own_heads).and_then(|x| share_heads(b, x, &heads.into()))?;
        let mut shape = b.shape(x);
        shape.insert(3, Size::ONE);
        b.reshape(x, &shape)
    };
    let readers = query_heads.max(heads);
    let (q, k, v) = (
        rows(b, 0, query_heads, readers)?,
        rows(b, 1, key_heads, heads)?,
        rows(b, 2, heads, heads)?,
    );
    // A rule that has no use for the decay or the rate may be given them all the same.
    n.optional(5)?;
    let decay = gated.then(|| rows(b, 4, heads, heads)).transpose()?;
    let rate = delta.then(|| {
        rows(b, 5, if b.shape(n.input(5)?).pop() == Some(Size::ONE) { 1 } else { heads }, heads)
    });
    let (rate, size) = (rate.transpose()?, b.shape(k).swap_remove(4));
    let shape = [batch.clone(), heads.into(), size.clone(), b.shape(v).swap_remove(4)];
    let past = n.optional(3)?.map_or_else(|| b.splat(&shape, Literal::zero(ty)), Ok)?;
    b.equate_all(&b.shape(past), &shape, "the state must have a matrix for each head")?;

    let initial = vec![b.cast(past, ElementType::F32)?];
    let start = Loop { limit: Some(length.clone()), initial, ..Loop::default() };
    let results = b.repeat(&start, |b, step, carried| {
        let mut state = carried[0];
        let column =
            |b: &mut Builder, x| take(b, x, 2, step).and_then(|x| b.transpose(x, &[0, 1, 3, 2]));
        let (query, key, mut value) =
            (take(b, q, 2, step)?, take(b, k, 2, step)?, take(b, v, 2, step)?);
        if let Some(decay) = decay {
            let decay = column(b, decay)?;
            b.check_broadcast(decay, &shape)?;
            state =
                b.elementwise([state, decay], |e, [s, decay]| formula!(e, mul(s, exp(decay))))?;
        }
        if let Some(rate) = rate {
            let operands = [value, b.matmul(key, state)?, take(b, rate, 2, step)?];
            value = b.elementwise(operands, |e, [v, known, rate]| {
                formula!(e, mul(rate, sub(v, known)))
            })?;
        }
        let key = column(b, k)?;
        state =
            b.elementwise([state, key, value], |e, [s, k, v]| formula!(e, add(s, mul(k, v))))?;
        let shared = share_heads(b, state, &readers.into())?;
        let output = b.matmul(query, shared).and_then(|row| take(b, row, 2, 0))?;
        let stacked = [output].into_iter().chain(n.wants(2).then_some(state)).collect();
        Ok(Trip { carried: vec![state], stacked, condition: None })
    })?;
    // With no token the loop makes no trip, and cannot tell the sizes of what it would have yielded.
    let steps = std::slice::from_ref(&length);
    let y = b.reshape(results[1], &[steps, &[batch, readers.into(), shape[3].clone()]].concat())?;
    let y = place_steps(b, y, 2, false)?;
    let y = b.elementwise([y], |e, [y]| scaled(e, y, nonzero_scale(n), &size))?;
    let y = merge_heads(b, n, y)?;
    let mut outputs = vec![b.cast(y, ty)?, b.cast(results[0], b.element(past))?];
    if let Some(&states) = results.get(2) {
        let states = b.reshape(states, &[steps, &shape].concat())?;
        outputs.push(place_steps(b, states, 1, false).and_then(|x| b.cast(x, b.element(past)))?);
    }
    Ok(outputs)
}
