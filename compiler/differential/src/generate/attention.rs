//! Random attention, over a whole sequence or a growing cache.

use eyrie_graph::ElementType::F32;
use eyrie_graph::{Result, Size, Value};

use super::case::Case;
use super::contract::project;
use super::data::Data;
use super::reduce::softmax_along;
use super::{Step, chain, elementwise, movement};

/// Projections, heads, a masked softmax and a residual, as exporters write them.
pub fn attention(case: &mut Case) -> Result<Value> {
    case.budget = 1_000_000;
    let (batch, length) = (case.size(0..=3), case.size(0..=129));
    let (heads, head) = (case.random.usize(1..=3), case.pick(&[1usize, 5, 8, 16, 32, 33, 64]));
    let width = Size::from(case.awkward(1..=33));
    let x = case.input(F32, &[batch.clone(), length.clone(), width.clone()], Data::Uniform(1.0));
    let memory = match case.one_in(3) {
        true => {
            let shape = [batch.clone(), case.size(0..=129), width.clone()];
            case.input(F32, &shape, Data::Uniform(1.0))
        }
        false => x,
    };
    let mut split = |x: Value, order: &[usize]| {
        let shape = [&case.builder.shape(x)[..2], &[heads.into(), head.into()]].concat();
        let x = project(case, x, (heads * head).into())?;
        let x = case.builder.reshape(x, &shape)?;
        case.builder.transpose(x, order)
    };
    let (queries, keys) = (split(x, &[0, 2, 1, 3])?, split(memory, &[0, 2, 3, 1])?);
    let values = split(memory, &[0, 2, 1, 3])?;

    let scores = case.builder.matmul(queries, keys)?;
    let (shape, causal) = (case.builder.shape(scores), case.one_in(3));
    let mask = case.input(F32, &[batch.clone(), shape[3].clone()], Data::Uniform(1.0));
    let scores = case.builder.map(&shape, |e, index| {
        let (score, bias) =
            (e.load(scores, index), e.load(mask, &[0, 3].map(|n| index[n].clone())));
        let scale = e.number(score, (head as f64).powf(-0.5));
        let score = e.mul(score, scale);
        let (query, key) = (e.index(&index[2]), e.index(&index[3]));
        let (visible, hidden) = (e.le(key, query), e.number(score, f64::NEG_INFINITY));
        if causal { e.select(visible, score, hidden) } else { e.add(score, bias) }
    })?;
    let shares = softmax_along(case, scores, 3)?;
    let mixed = case.builder.matmul(shares, values)?;
    let mixed = case.builder.transpose(mixed, &[0, 2, 1, 3])?;
    let mixed = case.builder.reshape(mixed, &[batch, length, (heads * head).into()])?;
    let mixed = project(case, mixed, width)?;
    case.builder.elementwise([x, mixed], |e, [x, mixed]| e.add(x, mixed))
}

/// Queries against a cache of keys and values, which grow and are outputs too. Heads may share them.
pub fn decoding(case: &mut Case) -> Result<Value> {
    case.budget = 600_000;
    let (new, past) = (case.size(0..=5), case.size(0..=129));
    let (heads, group) = (case.random.usize(1..=2), case.random.usize(1..=3));
    let head = Size::from(case.pick(&[8usize, 32, 33, 64]));
    let queries = [(heads * group).into(), new.clone(), head.clone()];
    let queries = case.input(F32, &queries, Data::Uniform(0.5));
    let mut cache = || {
        let parts = [&past, &new].map(|length| {
            case.input(F32, &[heads.into(), length.clone(), head.clone()], Data::Uniform(1.0))
        });
        let joined = case.builder.concat(&parts, 1)?;
        case.output(joined);
        let shape = [(heads * group).into(), &past + &new, head.clone()];
        case.builder.rearrange(joined, &shape, |index| {
            vec![index[0].floor_div(group), index[1].clone(), index[2].clone()]
        })
    };
    let (keys, values) = (cache()?, cache()?);
    let keys = case.builder.transpose(keys, &[0, 2, 1])?;
    let scores = case.builder.matmul(queries, keys)?;
    let ty = case.builder.ty(scores).clone();
    let steps: &[Step] = &[elementwise::unary, elementwise::binary, movement::slice, movement::pad];
    let scores = chain(case, scores, 2, &[steps])?;
    let scores = movement::refill(case, scores, &ty)?;
    let shares = softmax_along(case, scores, 2)?;
    case.builder.matmul(shares, values)
}
