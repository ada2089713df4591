//! Lowers a step that updates its outputs at each point of a space.
//!
//! The graph keeps a reduction's combiner apart from its body, and starts it from a literal. So
//! the step is cut where it first uses an accumulator, and the outputs' old elements join in later.

mod regroup;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use eyrie_graph::size::axes;
use eyrie_graph::{Body, Node as Step};

use super::space::{Space, reordered};
use crate::prelude::*;

/// The operation's results, which are the last operands of `space` after `step` has run at each
/// point. It gets an element of every operand, and gives those of the outputs.
pub fn lower(
    n: &mut Node,
    space: &Space,
    step: impl FnOnce(&mut Point, Vec<Element>) -> Result<Vec<Element>>,
) -> Result<Vec<Item>> {
    let first = space.operands.len().checked_sub(n.op.results.len());
    let first = first.ok_or_else(|| n.error("each result needs an output"))?;
    let outs = Vec::from_iter(space.operands[first..].iter().map(|operand| operand.array));
    let step = n.body_over(&Vec::from_iter(&n.op.result_types), |p, accumulators| {
        let position = axes(&space.extents);
        let inputs = Vec::from_iter((0..first).map(|k| space.read(p, k, &position)));
        p.iteration = position.into();
        step(p, [inputs, accumulators].concat())
    })?;

    // From here on, each part of a complex output is an output.
    let mut outputs = Vec::new();
    for (k, (out, ty)) in outs.iter().zip(&n.op.result_types).enumerate() {
        n.conform((*out).into(), ty, "output")?;
        let loops = space.written_loops(n, first + k)?;
        outputs.extend(out.parts().into_iter().map(|old| Output { old, loops: loops.clone() }));
    }
    let yielded = step.results.iter().map(|&result| step.ty(result));
    let fits = yielded.eq(outputs.iter().map(|output| n.b.element(output.old)));
    n.ensure(fits, "what is yielded must have the outputs' element types")?;

    let mut groups = BTreeMap::<BTreeSet<usize>, Vec<usize>>::new();
    for (k, output) in outputs.iter().enumerate() {
        groups.entry(output.loops.iter().copied().collect()).or_default().push(k);
    }
    let (needs, mut results) = (accumulators_needed(&step), BTreeMap::new());
    for (kept, members) in groups {
        let reduced = (0..space.extents.len()).filter(|number| !kept.contains(number)).collect();
        let parallel = outputs[members[0]].loops.clone();
        let nest = Nest { space, step: &step, needs: &needs, outputs: &outputs, parallel, reduced };
        results.extend(nest.lower(n, &members)?);
    }
    Ok(Item::all(Array::regroup(&outs, &Vec::from_iter(results.into_values()))))
}

/// A single sum of so many terms takes a microsecond even in the order that it is written in.
const MOST_IN_ORDER: usize = 1024;

struct Output {
    old: Value,
    loops: Vec<usize>,
}

/// For each scalar of a step, the accumulators that it depends on.
type Needs = HashMap<Scalar, BTreeSet<usize>>;

fn accumulators_needed(step: &Body) -> Needs {
    let mut needs = Needs::new();
    for (scalar, (node, _)) in step.nodes.iter() {
        let needed = match node {
            Step::Argument(k) => BTreeSet::from([*k]),
            _ => node.operands().iter().flat_map(|operand| &needs[operand]).copied().collect(),
        };
        needs.insert(scalar, needed);
    }
    needs
}

/// The loop nest of the outputs that keep the same loops.
struct Nest<'a> {
    space: &'a Space,
    step: &'a Body,
    needs: &'a Needs,
    outputs: &'a [Output],
    parallel: Vec<usize>,
    reduced: Vec<usize>,
}

/// Tensors by the position of their output, with their axes in the order of the parallel loops.
type Tensors = BTreeMap<usize, Value>;

impl Nest<'_> {
    fn lower(&self, n: &mut Node, members: &[usize]) -> Result<Tensors> {
        let mut old = Tensors::new();
        for &k in members {
            let Output { old: value, loops } = &self.outputs[k];
            let value = n.b.reshape(*value, &self.space.sizes(loops))?;
            old.insert(k, reordered(n.b, value, loops, &self.parallel)?);
        }
        let results = Vec::from_iter(members.iter().map(|&k| self.step.results[k]));
        let mut used = self.step.pruned(&results).nodes.into_iter().map(|(_, (node, _))| node);
        let is_closed =
            used.all(|node| !matches!(node, Step::Argument(k) if !old.contains_key(&k)));
        n.ensure(is_closed, "an output cannot depend on one that keeps other loops")?;

        let mut new = match self.reduced.is_empty() {
            true => members.iter().copied().zip(self.map(n, &old, &results)?).collect(),
            false => self.reduce(n, &old)?,
        };
        for (&k, value) in &mut new {
            let Output { old, loops } = &self.outputs[k];
            let ordered = reordered(n.b, *value, &self.parallel, loops)?;
            *value = n.b.reshape(ordered, &n.b.shape(*old))?;
        }
        Ok(new)
    }

    fn map(&self, n: &mut Node, old: &Tensors, results: &[Scalar]) -> Result<Vec<Value>> {
        n.b.structured(&self.space.sizes(&self.parallel), &[], None, |e, index, _| {
            let position = self.space.position(&[&self.parallel], &[index]);
            e.inline(&self.step.pruned(results), &position, &mut |e, node, ty| match node {
                Step::Argument(k) => e.load(old[&k], index),
                _ => e.push(node, ty),
            })
        })
    }

    fn reduce(&self, n: &mut Node, old: &Tensors) -> Result<Tensors> {
        let is_plain = |(scalar, (node, _)): (Scalar, &(Step, _))| {
            matches!(node, Step::Argument(_) | Step::Apply(..)) || self.needs[&scalar].is_empty()
        };
        let are_plain = self.step.nodes.iter().all(is_plain);
        n.ensure(are_plain, "a load or an assertion cannot depend on an accumulator")?;
        let mut new = Tensors::new();
        let points = Size::product(&self.space.extents).as_usize();
        let is_tiny = self.parallel.is_empty() && points.is_some_and(|n| n <= MOST_IN_ORDER);
        for (&k, &old) in old {
            let keeps_order = is_tiny && n.b.element(old).bits() >= 32;
            if let Some((element, reduction)) = self.regrouped(n.b, k).filter(|_| !keeps_order) {
                new.insert(k, self.reduce_freely(n, k, old, element, reduction)?);
            }
        }
        let mut ordered = BTreeSet::from_iter(old.keys().copied().filter(|k| !new.contains_key(k)));
        if ordered.is_empty() {
            return Ok(new);
        }
        for _ in 0..old.len() {
            let needed = ordered.iter().flat_map(|&k| &self.needs[&self.step.results[k]]);
            ordered.extend(Vec::from_iter(needed.copied()));
        }
        let mut folded = self.fold(n, &ordered.iter().map(|&k| (k, old[&k])).collect())?;
        folded.extend(new);
        Ok(folded)
    }

    /// Reduces what `elements` makes, given the position of each loop.
    fn over_loops(
        &self,
        b: &mut Builder,
        reduction: Reduction,
        elements: impl FnOnce(&mut BodyBuilder, &[Size]) -> Vec<Scalar>,
    ) -> Result<Vec<Value>> {
        let [parallel, reduced] =
            [&self.parallel, &self.reduced].map(|loops| self.space.sizes(loops));
        b.structured(&parallel, &reduced, Some(reduction), |e, outer, inner| {
            elements(e, &self.space.position(&[&self.parallel, &self.reduced], &[outer, inner]))
        })
    }

    /// Scalars of the step that depend on no accumulator.
    fn compute(&self, e: &mut BodyBuilder, scalars: &[Scalar], position: &[Size]) -> Vec<Scalar> {
        e.inline(&self.step.pruned(scalars), position, &mut BodyBuilder::push)
    }

    /// Whether `scalar` depends on some of `accumulators`, and on no other.
    fn follows(&self, scalar: Scalar, accumulators: &BTreeSet<usize>) -> bool {
        !self.needs[&scalar].is_empty() && self.needs[&scalar].is_subset(accumulators)
    }

    /// What is combined with `accumulators`, or replaces them, and depends on none.
    fn frontier(&self, accumulators: &BTreeSet<usize>) -> impl Iterator<Item = Scalar> {
        let users = self.step.nodes.keys().filter(|&scalar| self.follows(scalar, accumulators));
        let operands = users.flat_map(|scalar| self.step.node(scalar).operands());
        let used = operands.chain(accumulators.iter().map(|&k| self.step.results[k]));
        BTreeSet::from_iter(used.filter(|scalar| self.needs[scalar].is_empty())).into_iter()
    }

    /// Runs the step in order. Beside each accumulator goes a flag that says whether it has begun.
    /// Each new element brings the old outputs to begin from, and what the step combines with them.
    fn fold(&self, n: &mut Node, old: &Tensors) -> Result<Tensors> {
        let members = BTreeSet::from_iter(old.keys().copied());
        let is_literal = |x: &Scalar| matches!(self.step.node(*x), Step::Literal(_));
        let brought = Vec::from_iter(self.frontier(&members).filter(|x| !is_literal(x)));
        let mut types = Vec::from_iter(old.values().map(|&value| n.b.element(value)));
        types.extend(brought.iter().map(|&x| self.step.ty(x)).chain([ElementType::Bool]));
        let (count, flag) = (old.len(), types.len() - 1);

        let combiner = n.b.binary_body(&types, |e, state, new| {
            let starts = members.iter().enumerate().map(|(slot, &k)| (k, slot));
            let (slots, mut scalars) = (HashMap::<_, _>::from_iter(starts), self.step.nodes.keys());
            let results = e.inline(self.step, &[], &mut |e, node, ty| {
                let scalar = scalars.next().expect("each node is copied once, in order");
                match (node, brought.binary_search(&scalar)) {
                    (_, Ok(slot)) => new[count + slot],
                    (Step::Argument(k), _) if let Some(&slot) = slots.get(&k) => {
                        e.select(state[flag], state[slot], new[slot])
                    }
                    (node, _) if self.follows(scalar, &members) || is_literal(&scalar) => {
                        e.push(node, ty)
                    }
                    _ => e.literal(Literal::zero(ty)),
                }
            });
            let next = members.iter().map(|&k| results[k]);
            next.chain(state[count..flag].iter().copied()).chain([new[flag]]).collect()
        });
        let init = types.iter().copied().map(Literal::zero).collect();
        let ends =
            self.over_loops(n.b, Reduction { init, combiner, reorder: false }, |e, position| {
                let index =
                    Vec::from_iter(self.parallel.iter().map(|&number| position[number].clone()));
                let starts = Vec::from_iter(old.values().map(|&value| e.load(value, &index)));
                let begun = e.literal(Literal::highest(ElementType::Bool));
                [starts, self.compute(e, &brought, position), vec![begun]].concat()
            })?;
        let runs = self.space.sizes(&self.reduced).iter().all(|extent| extent.lower_bound() > 0);
        let result = |((&k, &old), &end): ((&usize, &Value), &Value)| match runs {
            true => Ok((k, end)),
            false => Ok((
                k,
                n.b.elementwise([ends[flag], end, old], |e, [ran, end, old]| {
                    e.select(ran, end, old)
                })?,
            )),
        };
        old.iter().zip(&ends).map(result).collect()
    }
}
