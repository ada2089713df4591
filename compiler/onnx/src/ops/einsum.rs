//! Einstein summation, as a chain of contractions of two operands.

use std::collections::BTreeMap;

use eyrie_graph::build::accumulator;
use eyrie_graph::{BodyBuilder, Builder, Reduction, Result, Size, Value};

use crate::node::Node;

/// What an axis is called. The axes under `...` are counted back from its end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Ellipsis(isize),
    Letter(char),
}

type Operand = (Value, Vec<Label>);

pub fn einsum(b: &mut Builder, n: &Node) -> Result<Value> {
    let equation = n.text("equation").ok_or_else(|| n.missing("equation"))?;
    let equation = String::from_utf8_lossy(equation).replace(' ', "");
    let unfit = || n.error(format!("the equation {equation:?} does not fit the inputs"));
    let (left, right) = equation.split_once("->").map_or((&*equation, None), |(l, r)| (l, Some(r)));
    let (inputs, terms): (_, Vec<_>) = (n.all()?, left.split(',').collect());
    let operands = inputs.iter().zip(&terms).map(|(&x, term)| {
        let hidden = b.rank(x).checked_sub(term.replace("...", "").len())?;
        Some((x, labels(term, hidden).filter(|labels| labels.len() == b.rank(x))?))
    });
    let operands =
        operands.collect::<Option<Vec<Operand>>>().filter(|_| terms.len() == inputs.len());
    let operands = operands.ok_or_else(unfit)?;

    let (mut sizes, mut uses) = (BTreeMap::new(), BTreeMap::<Label, usize>::new());
    for (x, labels) in &operands {
        for (label, size) in labels.iter().zip(b.shape(*x)) {
            let known = sizes.remove(label).unwrap_or(Size::ONE);
            sizes.insert(*label, b.broadcast_shapes(&[vec![known], vec![size]])?.remove(0));
            *uses.entry(*label).or_default() += 1;
        }
    }
    let is_hidden = |label: &Label| matches!(label, Label::Ellipsis(_));
    let output = match right {
        Some(term) => {
            labels(term, sizes.keys().filter(|l| is_hidden(l)).count()).ok_or_else(unfit)?
        }
        None => {
            sizes.keys().copied().filter(|label| is_hidden(label) || uses[label] == 1).collect()
        }
    };
    if !output.iter().enumerate().all(|(k, l)| sizes.contains_key(l) && !output[..k].contains(l)) {
        return Err(unfit());
    }

    let mut total = operands[0].clone();
    for next in 1..operands.len() - 1 {
        let pair = [total, operands[next].clone()];
        let uses = |operands: &[Operand], label| operands.iter().any(|(_, l)| l.contains(label));
        let kept = sizes.keys().filter(|label| uses(&pair, label));
        let kept =
            kept.filter(|label| output.contains(label) || uses(&operands[next + 1..], label));
        let kept: Vec<_> = kept.copied().collect();
        total = (contract(b, &pair, &kept, &sizes)?, kept);
    }
    let last: Vec<_> = [total].into_iter().chain(operands[1..].last().cloned()).collect();
    let result = contract(b, &last, &output, &sizes)?;
    b.cast(result, b.element(inputs[0]))
}

/// The labels of one term, whose `...`, if it has one, stands for `hidden` axes.
fn labels(term: &str, hidden: usize) -> Option<Vec<Label>> {
    let letters = |text: &str| -> Option<Vec<_>> {
        text.chars().map(|c| c.is_ascii_alphabetic().then_some(Label::Letter(c))).collect()
    };
    let Some((before, after)) = term.split_once("...") else { return letters(term) };
    let hidden = (-(hidden as isize)..0).map(Label::Ellipsis).collect();
    Some([letters(before)?, hidden, letters(after)?].concat())
}

/// The product of one or two operands, summed over all their labels but `kept`.
fn contract(
    b: &mut Builder,
    operands: &[Operand],
    kept: &[Label],
    sizes: &BTreeMap<Label, Size>,
) -> Result<Value> {
    let is_summed =
        |l: &Label| !kept.contains(l) && operands.iter().any(|(_, own)| own.contains(l));
    let summed: Vec<_> = sizes.keys().copied().filter(is_summed).collect();
    let shape = |labels: &[Label]| -> Vec<_> { labels.iter().map(|l| sizes[l].clone()).collect() };
    let element = |e: &mut BodyBuilder, outer: &[Size], inner: &[Size]| {
        let at: BTreeMap<_, _> = kept.iter().zip(outer).chain(summed.iter().zip(inner)).collect();
        let load = |(x, labels): &Operand| {
            e.load_broadcast(*x, &labels.iter().map(|label| at[label].clone()).collect::<Vec<_>>())
        };
        let factors: Vec<_> = operands.iter().map(load).collect();
        match factors[..] {
            [x, y] => e.wide_mul(x, y),
            _ => e.widen(factors[0]),
        }
    };
    let ty = accumulator(b.element(operands[0].0));
    match summed.is_empty() {
        true => b.map(&shape(kept), |e, index| element(e, index, &[])),
        false => b.reduce(&shape(kept), &shape(&summed), Reduction::sum(ty), element),
    }
}
