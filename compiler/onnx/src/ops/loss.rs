//! Classification losses.

use eyrie_graph::{Builder, ElementType, Result, Value, formula};

use super::gather::load_along;
use super::over::Over;
use super::softmax::log_softmax;
use super::{Operator, multi, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("NegativeLogLikelihoodLoss", "ignore_index reduction", |b, n| loss(b, n, n.input(0)?)),
    multi("SoftmaxCrossEntropyLoss", "ignore_index reduction", |b, n| {
        let scores = n.input(0)?;
        let logs = log_softmax(b, scores, &Over::new(&b.shape(scores), |axis| axis == 1))?;
        Ok(vec![loss(b, n, logs)?, logs])
    }),
];

#[derive(Clone, Copy, PartialEq)]
enum Total {
    Mean,
    Sum,
    None,
}

/// The negated, weighted log-probability of each target class. The mean is over the weights.
fn loss(b: &mut Builder, n: &Node, logs: Value) -> Result<Value> {
    let (targets, weights, ty) = (n.input(1)?, n.optional(2)?, b.element(logs));
    let total = n.choice(
        "reduction",
        &[("mean", Total::Mean), ("sum", Total::Sum), ("none", Total::None)],
    )?;
    let mut shape = n.shape_from(b, logs, 2)?;
    let classes = [shape.remove(1)];
    let shape =
        b.equate_all(&b.shape(targets), &shape, "there must be one target for each sample")?;
    if let Some(weights) = weights {
        b.equate_all(&b.shape(weights), &classes, "there must be one weight for each class")?;
    }
    let terms = b.structured(&shape, &[], None, |e, index, _| {
        let (target, count) = (e.load(targets, index), e.index(&classes[0]));
        let target = e.cast(target, ElementType::I64);
        let ignored = match n.int("ignore_index").map(|ignored| e.index(ignored)) {
            Some(ignored) => e.eq(target, ignored),
            None => e.literal(eyrie_graph::Literal::zero(ElementType::Bool)),
        };
        let valid = formula!(e, or(ignored, and(le(0.0, target), lt(target, count))));
        let target = e.require(target, valid, "a target is not a class");
        let log = load_along(e, logs, &[&index[..1], &classes, &index[1..]].concat(), 1, target);
        let weight = match weights {
            Some(weights) => load_along(e, weights, &classes, 0, target),
            None => e.number(log, 1.0),
        };
        let (loss, weight) = (e.wide_mul(log, weight), e.widen(weight));
        vec![
            formula!(e, select(ignored, 0.0, neg(loss))),
            formula!(e, select(ignored, 0.0, weight)),
        ]
    })?;
    let (over, mut loss) = (Over::new(&shape, |_| true), terms[0]);
    if total != Total::None {
        loss = over.sum(b, loss, |_, x| x)?;
    }
    if total == Total::Mean {
        let weight = over.sum(b, terms[1], |_, x| x)?;
        loss = b.elementwise([loss, weight], |e, [loss, weight]| e.div(loss, weight))?;
    }
    b.cast(loss, ty)
}
