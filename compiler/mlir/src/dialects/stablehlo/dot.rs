//! Sums of products: the matrix products, and what convolution shares with them.

use eyrie_graph::build::accumulator;
use eyrie_mlir_text::Attributes;

use super::accumulate::is_short;
use super::axes::{axes, check_axes, inverse, others};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::tensor("stablehlo.dot", DOT, dot),
    Entry::tensor("stablehlo.dot_general", Custom(parse_general), dot_general),
    Entry::tensor("stablehlo.einsum", EINSUM, einsum),
    Entry::tensor("stablehlo.unary_einsum", EINSUM, einsum),
];

const DOT: Syntax = Format("% , % [? , precision = $precision_config ?] <attrs> : <signature>");
const EINSUM: Syntax = Format("%* , config = $einsum_config <attrs> : <signature>");
const NUMBERS: &str = "dot_dimension_numbers";

/// Gives an element of each of two tensors, for a parallel and a reduced position.
pub type Factors<'a> = &'a dyn Fn(&mut BodyBuilder, [Value; 2], &[Size], &[Size]) -> [Scalar; 2];

fn parse_general(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "% , %")?;
    let mut numbers = Attributes::new();
    for kind in ["batching", "contracting"] {
        let word = format!("{kind}_dims");
        if p.look(|p| p.eat(",") && p.peek(&word)) {
            p.format(op, &format!(", {word} ="))?;
            numbers.insert(format!("lhs_{kind}_dimensions").into(), p.attribute()?);
            p.expect("x")?;
            numbers.insert(format!("rhs_{kind}_dimensions").into(), p.attribute()?);
        }
    }
    op.attributes.insert(NUMBERS.into(), numbers.into());
    p.format(op, "[? , precision = $precision_config ?]")?;
    if p.eat(",") {
        p.format(op, "algorithm =")?;
        let algorithm = p.fields_or_keyword().ok_or_else(|| p.expected("an algorithm"))?;
        op.attributes.insert("algorithm".into(), algorithm);
    }
    p.format(op, "<attrs> : <signature>")
}

fn dot(n: &mut Node) -> Result<Array> {
    let operands = [n.expressed(0)?, n.expressed(1)?];
    let (left, right, result) = match operands.map(|x| n.rank(x)) {
        [1, 1] => ("k", "k", ""),
        [1, 2] => ("k", "kj", "j"),
        [2, 1] => ("ik", "k", "i"),
        [2, 2] => ("ik", "kj", "ij"),
        _ => return Err(n.error("the operands must be vectors or matrices")),
    };
    let sums = labelled(n, operands, [left, right].map(letters), &letters(result))?;
    n.stored(0, sums)
}

/// Each axis of the left operand is labelled by its number, and those of the right follow on.
fn dot_general(n: &mut Node) -> Result<Array> {
    let operands = [n.expressed(0)?, n.expressed(1)?];
    let ranks = operands.map(|x| n.rank(x));
    n.get::<Attribute>(NUMBERS)?;
    let paired = |side: &str, rank| -> Result<_> {
        let list = |kind| axes(n, &format!("{NUMBERS}/{side}_{kind}_dimensions"), rank);
        let (batch, contracted) = (list("batching")?, list("contracting")?);
        let all = [&batch[..], &contracted].concat();
        check_axes(n, &format!("the {side} dimensions"), &all, rank).map(|()| (batch.len(), all))
    };
    let ((batch, left), (right_batch, right)) =
        (paired("lhs", ranks[0])?, paired("rhs", ranks[1])?);
    let is_paired = batch == right_batch && left.len() == right.len();
    n.ensure(is_paired, "the batching and the contracting axes must pair up")?;
    let mut labels = [0..ranks[0], ranks[0]..ranks[0] + ranks[1]].map(Vec::from_iter);
    right.iter().zip(&left).for_each(|(&axis, &label)| labels[1][axis] = label);
    let columns = others(ranks[1], &right).into_iter().map(|axis| ranks[0] + axis).collect();
    let result = [left[..batch].to_vec(), others(ranks[0], &left), columns].concat();
    // An einsum is exported as this and a transpose. Its own order of axes says better which are
    // the columns: computed in that order and transposed back, the two transposes cancel.
    let order = transposed_by_user(n, result.len()).unwrap_or_else(|| (0..result.len()).collect());
    let sums =
        labelled(n, operands, labels, &Vec::from_iter(order.iter().map(|&axis| result[axis])))?;
    let sums = sums.try_map(|part| n.b.transpose(part, &inverse(&order)))?;
    n.stored(0, sums)
}

/// The new order of the result's axes, if the first thing done with it is a transpose.
fn transposed_by_user(n: &Node, rank: usize) -> Option<Vec<usize>> {
    let user = n.program.first_user(*n.op.results.first()?)?;
    let order: Vec<usize> = user.attribute("permutation")?.to()?;
    (&*user.name == "stablehlo.transpose" && order.len() == rank && others(rank, &order).is_empty())
        .then_some(order)
}

fn einsum(n: &mut Node) -> Result<Array> {
    let equation = n.get::<String>("einsum_config")?.replace(' ', "");
    let is_plain = |term: &str| term.bytes().all(|byte| byte.is_ascii_alphabetic());
    let terms = equation.split_once("->").and_then(|(inputs, result)| {
        let (left, right) = inputs.split_once(',').unwrap_or((inputs, ""));
        Some([left, right, result]).filter(|terms| terms.iter().copied().all(is_plain))
    });
    let [left, right, result] =
        terms.ok_or_else(|| n.error("the equation must be letters, as in ij,jk->ik"))?;
    let x = n.expressed(0)?;
    let y = if n.operand_count() == 1 {
        let (ty, mut parts) = (n.b.element(x.first()), [1, 0].into_iter());
        x.try_map(|_| n.b.splat(&[], Literal::from_int(ty, parts.next().unwrap_or(0))))?
    } else {
        n.expressed(1)?
    };
    let sums = labelled(n, [x, y], [left, right].map(letters), &letters(result))?;
    n.stored(0, sums)
}

fn letters(term: &str) -> Vec<usize> {
    term.bytes().map(usize::from).collect()
}

/// Axes with one label move together, and those whose label the result lacks are summed over.
fn labelled(
    n: &mut Node,
    operands: [Array; 2],
    labels: [Vec<usize>; 2],
    result: &[usize],
) -> Result<Array> {
    let mut axes = Vec::from_iter(result.iter().map(|&label| (label, None::<Size>)));
    for (&operand, labels) in operands.iter().zip(&labels) {
        n.ensure(labels.len() == n.rank(operand), "each axis must have one letter")?;
        for (&label, size) in labels.iter().zip(n.shape(operand)) {
            match axes.iter_mut().find(|(known, _)| *known == label) {
                Some((_, Some(known))) => {
                    *known = n.b.equate(known, &size, "paired axes must agree")?
                }
                Some((_, unknown)) => *unknown = Some(size),
                None => axes.push((label, Some(size))),
            }
        }
    }
    let sizes: Option<Vec<_>> = axes.iter().map(|(_, size)| size.clone()).collect();
    let sizes =
        sizes.ok_or_else(|| n.error("the result needs different letters of the operands"))?;
    let (shape, reduced) = sizes.split_at(result.len());
    contract(n, operands, shape, reduced, &|e, tensors, index, inner| {
        let position =
            Vec::from_iter(axes.iter().map(|axis| axis.0).zip(index.iter().chain(inner)));
        let at = |label: &usize| Some(position.iter().find(|axis| axis.0 == *label)?.1.clone());
        [0, 1].map(|k| e.load(tensors[k], &Vec::from_iter(labels[k].iter().filter_map(at))))
    })
}

/// The sums of the products of `factors`, in the type that the first result is computed in.
pub fn contract(
    n: &mut Node,
    operands: [Array; 2],
    shape: &[Size],
    reduced: &[Size],
    factors: Factors,
) -> Result<Array> {
    let result = n.result_element(0)?;
    let widest = operands.iter().map(|x| n.b.element(x.first())).fold(result, |widest, ty| {
        if ty.is_float() && (!widest.is_float() || ty.bits() > widest.bits()) { ty } else { widest }
    });
    let in_order = widest.is_float() && is_short(reduced);
    let ty = if in_order { widest } else { accumulator(widest) };
    let (reduction, times) = match ty {
        ElementType::Bool => (Reduction::by(ScalarOp::Or, Literal::zero(ty)), ScalarOp::And),
        _ => (Reduction { reorder: !in_order, ..Reduction::sum(ty) }, ScalarOp::Mul),
    };
    // The rewrites look for integers that are widened by a map, and floats as they are loaded.
    let mut widen = |x: Array| x.try_map(|x| if ty.is_float() { Ok(x) } else { n.b.cast(x, ty) });
    let operands = [widen(operands[0])?, widen(operands[1])?];

    let product = |e: &mut BodyBuilder, tensors, index: &[Size], inner: &[Size]| {
        let factors = factors(e, tensors, index, inner).map(|x| e.cast(x, ty));
        e.apply(times, &factors)
    };
    let sum = |b: &mut Builder, tensors| {
        b.reduce(shape, reduced, reduction.clone(), |e, i, r| product(e, tensors, i, r))
    };
    // A long complex sum is two real ones, so that each is a plain contraction.
    let sum_of_two = |b: &mut Builder, op: ScalarOp, terms: [[Value; 2]; 2]| {
        if in_order {
            return b.reduce(shape, reduced, reduction.clone(), |e, index, inner| {
                let products = terms.map(|tensors| product(e, tensors, index, inner));
                e.apply(op, &products)
            });
        }
        let sums = [sum(b, terms[0])?, sum(b, terms[1])?];
        b.elementwise(sums, |e, sums| e.apply(op, &sums))
    };
    let sums = match operands {
        [Array::Real(x), Array::Real(y)] => sum(n.b, [x, y])?.into(),
        [Array::Complex(a, b), Array::Complex(c, d)] => Array::Complex(
            sum_of_two(n.b, ScalarOp::Sub, [[a, c], [b, d]])?,
            sum_of_two(n.b, ScalarOp::Add, [[a, d], [b, c]])?,
        ),
        _ => return Err(n.error("the operands must be both real or both complex")),
    };
    sums.try_map(|part| n.b.cast(part, result))
}
