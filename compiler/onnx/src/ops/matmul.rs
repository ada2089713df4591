//! Matrix products.

use eyrie_graph::build::accumulator;
use eyrie_graph::{BodyBuilder, Builder, ElementType, Reduction, Result, Scalar, Value, formula};

use super::determinant::determinant;
use super::einsum::einsum;
use super::gather::position;
use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("MatMul", "", |b, n| {
        let [x, y] = n.first()?;
        let product = b.matmul(x, y)?;
        b.cast(product, b.element(x))
    }),
    op("Gemm", "alpha beta transA transB broadcast", gemm),
    op("Einsum", "equation", einsum),
    op("GroupedMatMul", "transB", grouped_matmul),
    op("Det", "", determinant),
];

/// `x` with its last two axes swapped, if it has two and the attribute `flag` is set.
pub fn transposed_if(b: &mut Builder, n: &Node, flag: &str, x: Value) -> Result<Value> {
    let mut order: Vec<_> = (0..b.rank(x)).collect();
    if let ([.., rows, columns], true) = (&mut order[..], n.flag(flag, false)) {
        std::mem::swap(rows, columns);
    }
    b.transpose(x, &order)
}

/// alpha · A · B + beta · C
pub fn gemm(b: &mut Builder, n: &Node) -> Result<Value> {
    let [x, y] = n.first()?;
    n.shape::<2>(b, y)?;
    let (x, y) = (transposed_if(b, n, "transA", x)?, transposed_if(b, n, "transB", y)?);
    let (product, ty) = (b.matmul(x, y)?, b.element(x));
    let (alpha, beta) = (n.float("alpha", 1.0), n.float("beta", 1.0));
    let addend = n.optional(2)?.filter(|_| beta != 0.0);
    if addend.is_none() && alpha == 1.0 {
        return b.cast(product, ty);
    }
    let shape = b.shape(product);
    addend.into_iter().try_for_each(|addend| b.check_broadcast(addend, &shape))?;
    let fractional = !ty.is_float() && (alpha.fract() != 0.0 || beta.fract() != 0.0);
    let scaled = |e: &mut BodyBuilder, x: Scalar, factor: f64| {
        let x = if fractional { e.cast(x, ElementType::F64) } else { e.widen(x) };
        if factor == 1.0 { x } else { formula!(e, mul(x, factor)) }
    };
    b.map(&shape, |e, index| {
        let product = e.load(product, index);
        let mut sum = scaled(e, product, alpha);
        if let Some(addend) = addend {
            let addend = e.load_broadcast(addend, index);
            let addend = scaled(e, addend, beta);
            sum = e.add(sum, addend);
        }
        e.cast(sum, ty)
    })
}

/// Each row of the input, times each of the matrices that it selects.
fn grouped_matmul(b: &mut Builder, n: &Node) -> Result<Value> {
    let ([x, weights, choices], ty) = (n.first()?, b.element(n.input(0)?));
    let weights = transposed_if(b, n, "transB", weights)?;
    let ([groups, depth, columns], [rows, count]) = (n.shape(b, weights)?, n.shape(b, choices)?);
    b.equate_all(
        &b.shape(x),
        &[rows.clone(), depth.clone()],
        "the input must fit the weights and the indices",
    )?;
    let shape = [rows, count, columns];
    let sums = b.reduce(&shape, &[depth], Reduction::sum(accumulator(ty)), |e, index, k| {
        let group = position(e, choices, &index[..2], &groups);
        let x = e.load(x, &[&index[..1], k].concat());
        let weight = e.load(weights, &[group, k[0].clone(), index[2].clone()]);
        e.wide_mul(x, weight)
    })?;
    let Some(bias) = n.optional(3)? else { return b.cast(sums, ty) };
    b.equate_all(
        &b.shape(bias),
        &[groups.clone(), shape[2].clone()],
        "each group must have a bias",
    )?;
    b.map(&shape, |e, index| {
        let group = position(e, choices, &index[..2], &groups);
        let (sum, bias) = (e.load(sums, index), e.load(bias, &[group, index[2].clone()]));
        let bias = e.widen(bias);
        let y = e.add(sum, bias);
        e.cast(y, ty)
    })
}
