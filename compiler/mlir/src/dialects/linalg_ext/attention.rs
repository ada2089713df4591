//! Attention, as the stages that fusion brings together again.

use eyrie_graph::build::accumulator;
use eyrie_graph::formula;
use eyrie_mlir_text::AffineMap;

use super::yielded;
use crate::dialects::arith::cast::{Sign, convert};
use crate::dialects::linalg::space::Space;
use crate::dialects::linalg::syntax::WITH_REGION;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::tensor("iree_linalg_ext.attention", WITH_REGION, attention),
    Entry::general("iree_linalg_ext.online_attention", WITH_REGION, online_attention),
];

// The first operands. A mask may follow, and then come the outputs.
const QUERY: usize = 0;
const KEY: usize = 1;
const VALUE: usize = 2;
const SCALE: usize = 3;
const MASK: usize = 4;

/// A tensor whose axes are some of the loops.
#[derive(Clone, Copy)]
struct Stage<'a>(Value, &'a [usize]);

struct Attention {
    space: Space,
    /// What is computed in.
    ty: ElementType,
    /// What IREE raises to a score's power: 2, unless `use_exp2` is false.
    base: f64,
    /// The position of the first output among the operands.
    out: usize,
    /// The loops of that output, those over the queries, and those over the keys.
    result: Vec<usize>,
    rows: Vec<usize>,
    keys: Vec<usize>,
    /// The rows and then the keys.
    scores: Vec<usize>,
}

impl Stage<'_> {
    fn at(self, e: &mut BodyBuilder, position: &[Size]) -> Scalar {
        e.load(self.0, &Vec::from_iter(self.1.iter().map(|&number| position[number].clone())))
    }
}

impl Attention {
    fn of(n: &mut Node, outputs: usize) -> Result<Self> {
        let space = Space::of_operands(n, &n.get::<Vec<AffineMap>>("indexing_maps")?)?;
        let out = space.operands.len().saturating_sub(outputs);
        n.ensure((MASK..=MASK + 1).contains(&out), "the number of operands is wrong")?;
        let result = space.written_loops(n, out)?;
        n.ensure(
            result.len() == space.operands[out].loops.len(),
            "each of the output's axes must be a loop",
        )?;
        let has = |k: usize, number: &usize| space.operands[k].loops.contains(&Some(*number));
        let is_row = |number: &usize| (0..out).any(|k| k != VALUE && has(k, number));
        let rows = Vec::from_iter(result.iter().copied().filter(is_row));

        let all = 0..space.extents.len();
        let keys =
            Vec::from_iter(all.filter(|number| has(VALUE, number) && !result.contains(number)));
        let (ty, scores) = (accumulator(n.result_element(0)?), [&rows[..], &keys].concat());
        n.ensure(ty.is_float(), "the output must be floats")?;
        let is_binary = outputs == 1 || n.get_or("decomposition_config/use_exp2", true)?;
        let base = if is_binary { 2.0 } else { std::f64::consts::E };
        Ok(Self { space, ty, base, out, result, rows, keys, scores })
    }

    /// The tensor over the loops `kept` that `element` gives, reduced over the loops `reduced`.
    fn stage<'a>(
        &self,
        n: &mut Node,
        kept: &'a [usize],
        reduced: Option<(&[usize], Reduction)>,
        element: impl FnOnce(&mut Point, &[Size]) -> Result<Scalar>,
    ) -> Result<Stage<'a>> {
        let (reduced, reduction) = reduced.unzip();
        let (reduced, space) = (reduced.unwrap_or_default(), &self.space);
        let arrays = n.structured(
            &space.sizes(kept),
            &space.sizes(reduced),
            reduction,
            |p, outer, inner| {
                Ok(vec![element(p, &space.position(&[kept, reduced], &[outer, inner]))?.into()])
            },
        )?;
        Ok(Stage(arrays[0].first(), kept))
    }

    /// The element of operand `k`, in the type that is computed in.
    fn operand(&self, p: &mut Point, k: usize, position: &[Size]) -> Result<Scalar> {
        let element = self.space.read(p, k, position);
        p.real_of(&element).map(|x| p.cast(x, self.ty))
    }

    /// What the region makes of `score`. It takes and gives an exponent of the [base](Self::base).
    fn adjusted(&self, p: &mut Point, score: Scalar) -> Result<Scalar> {
        let argument = p.only_block(p.region(0)?)?.arguments.first();
        let declared = argument.map_or(Ok(self.ty), |&score| p.storage(p.type_of(score)))?;
        let exponent = formula!(p, mul(score, { self.base.ln().recip() }));
        let before = p.cast(exponent, declared);
        let after = yielded(p, &[before.into()])?;
        let exponent = p.cast(after, self.ty);
        Ok(if after == before { score } else { formula!(p, mul(exponent, { self.base.ln() })) })
    }

    /// `region(query · key × scale) + mask`. An integer mask adds −∞ where it is false.
    fn scores(&self, n: &mut Node) -> Result<Stage<'_>> {
        let is_depth =
            |number: &usize| !self.result.contains(number) && !self.keys.contains(number);
        let depth = Vec::from_iter((0..self.space.extents.len()).filter(is_depth));
        let products =
            self.stage(n, &self.scores, Some((&depth, Reduction::sum(self.ty))), |p, at| {
                let (query, key) = (self.operand(p, QUERY, at)?, self.operand(p, KEY, at)?);
                Ok(p.mul(query, key))
            })?;
        self.stage(n, &self.scores, None, |p, at| {
            let (product, scale) = (products.at(p, at), self.operand(p, SCALE, at)?);
            let score = p.mul(product, scale);
            let score = self.adjusted(p, score)?;
            if self.out == MASK {
                return Ok(score);
            }
            let mask = self.space.read(p, MASK, at);
            let mask = p.real_of(&mask)?;
            if p.ty(mask).is_float() {
                let mask = p.cast(mask, self.ty);
                return Ok(p.add(score, mask));
            }
            let attends = convert(p, mask, ElementType::Bool, Sign::Unsigned);
            Ok(formula!(p, select(attends, score, { f64::NEG_INFINITY })))
        })
    }

    fn greatest(&self, n: &mut Node, scores: Stage) -> Result<Stage<'_>> {
        self.stage(n, &self.rows, Some((&self.keys, Reduction::max(self.ty))), |p, at| {
            Ok(scores.at(p, at))
        })
    }

    /// With `exp(score − shift)` as weights: the weighted sum of the values, and that of the weights.
    fn sums(&self, n: &mut Node, scores: Stage, shift: Stage) -> Result<[Stage<'_>; 2]> {
        let weights = self.stage(n, &self.scores, None, |p, at| {
            let (score, shift) = (scores.at(p, at), shift.at(p, at));
            Ok(formula!(p, exp(sub(score, shift))))
        })?;
        let over_keys = || Some((&self.keys[..], Reduction::sum(self.ty)));
        let total = self.stage(n, &self.rows, over_keys(), |p, at| Ok(weights.at(p, at)))?;
        let weighted = self.stage(n, &self.result, over_keys(), |p, at| {
            let (weight, value) = (weights.at(p, at), self.operand(p, VALUE, at)?);
            Ok(p.mul(weight, value))
        })?;
        Ok([weighted, total])
    }
}

fn attention(n: &mut Node) -> Result<Array> {
    let attention = Attention::of(n, 1)?;
    let scores = attention.scores(n)?;
    let greatest = attention.greatest(n, scores)?;
    let [weighted, total] = attention.sums(n, scores, greatest)?;
    let Stage(mean, _) = attention.stage(n, &attention.result, None, |p, at| {
        let (weighted, total) = (weighted.at(p, at), total.at(p, at));
        Ok(p.div(weighted, total))
    })?;
    Ok(n.b.cast(mean, n.result_element(0)?)?.into())
}

/// Takes more keys into a weighted sum, a greatest score and a sum of weights. The greatest score
/// is an exponent of the [base](Attention::base).
fn online_attention(n: &mut Node) -> Result<Vec<Item>> {
    let a = Attention::of(n, 3)?;
    let (to_natural, from_natural) = (a.base.ln(), a.base.ln().recip());
    let old_greatest = |p: &mut Point, at: &[Size]| {
        let old = a.operand(p, a.out + 1, at)?;
        Ok(formula!(p, mul(old, to_natural)))
    };
    let scores = a.scores(n)?;
    let greatest = a.greatest(n, scores)?;
    let shift = a.stage(n, &a.rows, None, |p, at| {
        let (old, new) = (old_greatest(p, at)?, greatest.at(p, at));
        Ok(p.max(old, new))
    })?;
    let [weighted, total] = a.sums(n, scores, shift)?;

    let result = |(k, sum): (usize, Option<Stage>)| {
        let (loops, ty) = (a.space.written_loops(n, a.out + k)?, n.result_element(k)?);
        let Stage(value, _) = a.stage(n, &loops, None, |p, at| {
            let shift = shift.at(p, at);
            let Some(sum) = sum else { return Ok(formula!(p, mul(shift, from_natural))) };
            let (old, old_shift) = (a.operand(p, a.out + k, at)?, old_greatest(p, at)?);
            let added = sum.at(p, at);
            Ok(formula!(p, add(mul(old, exp(sub(old_shift, shift))), added)))
        })?;
        Ok(n.b.cast(value, ty)?.into())
    };
    [Some(weighted), None, Some(total)].into_iter().enumerate().map(result).collect()
}
