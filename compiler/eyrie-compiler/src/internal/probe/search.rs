//! Searches a model for the fewest nodes that still go wrong.
//!
//! Tapping every node would undo the fusion in which a fault may lie. So each trial compiles a part
//! of the model afresh, with only its ends exposed, and a part is kept only if it goes wrong itself.

use std::collections::{BTreeSet, HashSet};

use eyrie_graph::{Origin, Value};

use super::{Part, Trace};

/// Where an error builds up over many nodes, few can be dropped, and trying them all would be slow.
const MOST_SHRINKING_TRIALS: usize = 48;

/// A small part of a model that goes wrong.
pub struct Reduced {
    /// The part itself.
    pub part: Part,
    /// The position of its result that is wrong.
    pub result: usize,
    /// The node that gives that result.
    pub node: Option<Origin>,
    /// All its nodes, in order, but for those that make constants.
    pub nodes: Vec<Origin>,
}

/// Runs a part, and gives the position of its first result that is wrong.
type Judge<'a> = &'a mut dyn FnMut(&Part) -> Option<usize>;

/// A part, and the position of a result of it that is wrong.
type Wrong = (Part, usize);

impl Trace {
    /// `None` if `judge` finds nothing wrong even with all the nodes together.
    pub fn reduce(&self, judge: Judge) -> Option<Reduced> {
        let wrong = self.shortest_start(judge)?;
        let (part, result) = self.shrink(wrong, judge);
        let origin = |position: usize| self.nodes[position].source.origins().first().cloned();
        let node = self.definer(part.outputs()[result]).and_then(origin);
        let nodes = part.nodes.iter().copied().filter_map(origin).collect();
        Some(Reduced { part, result, node, nodes })
    }

    /// By bisection, a start of the model that goes wrong, but not without its last node.
    fn shortest_start(&self, judge: Judge) -> Option<Wrong> {
        let is_traced = |value| self.tensors.contains_key(value);
        let nodes = (0..self.nodes.len()).filter(|&n| self.nodes[n].results.iter().any(is_traced));
        let nodes = Vec::from_iter(nodes);
        let mut trial = |count: usize| {
            let later = self.nodes[nodes[count - 1] + 1..].iter().flat_map(|node| &node.operands);
            let live = HashSet::<&Value>::from_iter(later.chain(&self.function.body.results));
            let results = nodes[..count].iter().flat_map(|&n| &self.nodes[n].results);
            let outputs = results.filter(|&it| live.contains(it) && is_traced(it));
            let allowed = nodes[..count].iter().copied().collect();
            let part = Part::cut(self, &allowed, &Vec::from_iter(outputs.copied()))?;
            judge(&part).map(|result| (part, result))
        };
        let (mut right, mut wrong) = (0, nodes.len());
        let mut found = (wrong > 0).then(|| trial(wrong))??;
        while wrong - right > 1 {
            let middle = right.midpoint(wrong);
            match trial(middle) {
                Some(shorter) => (wrong, found) = (middle, shorter),
                None => right = middle,
            }
        }
        Some(found)
    }

    /// Drops ever shorter runs of nodes, for as long as the same result stays wrong.
    fn shrink(&self, (mut best, result): Wrong, judge: Judge) -> Wrong {
        let culprit = best.outputs()[result];
        let last = self.definer(culprit);
        let others = |part: &Part| {
            Vec::from_iter(part.nodes.iter().copied().filter(|&node| Some(node) != last))
        };
        let mut trial = |part: &Part, dropped: &[usize], outputs: &[Value]| {
            let allowed = &part.nodes - &BTreeSet::from_iter(dropped.iter().copied());
            let remains = |it: &Value| self.definer(*it).is_some_and(|it| allowed.contains(&it));
            let outputs = Vec::from_iter(outputs.iter().copied().filter(remains));
            let smaller = Part::cut(self, &allowed, &outputs)?;
            judge(&smaller).is_some_and(|wrong| outputs[wrong] == culprit).then_some(smaller)
        };
        if best.outputs().len() > 1 {
            best = trial(&best, &[], &[culprit]).unwrap_or(best);
        }
        let (mut run, mut start) = (others(&best).len(), 0);
        for _ in 0..MOST_SHRINKING_TRIALS {
            let others = others(&best);
            if start >= others.len() {
                if run.min(others.len()) <= 1 {
                    break;
                }
                (run, start) = (run.min(others.len()).div_ceil(2), 0);
            }
            match trial(&best, &others[start..others.len().min(start + run)], best.outputs()) {
                Some(smaller) => (best, start) = (smaller, 0),
                None => start += run,
            }
        }
        let result = best.outputs().iter().position(|&output| output == culprit);
        (best, result.expect("a part is kept only if that result is wrong"))
    }

    fn definer(&self, value: Value) -> Option<usize> {
        self.nodes.iter().position(|node| node.results.contains(&value))
    }
}
