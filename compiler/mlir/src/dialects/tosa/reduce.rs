//! Reductions along an axis, and over windows.

use eyrie_graph::build::accumulator;
use eyrie_graph::formula;

use super::operands::{centred, ignores_nan, ranked, zero_point};
use super::rescale::{apply_scale, saturate};
use super::tensor;
use super::window::{Window, positive};
use crate::formulas::real::unless_nan;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    tensor("tosa.reduce_sum", |n| reduce(n, ScalarOp::Add)),
    tensor("tosa.reduce_product", |n| reduce(n, ScalarOp::Mul)),
    tensor("tosa.reduce_prod", |n| reduce(n, ScalarOp::Mul)),
    tensor("tosa.reduce_max", |n| reduce(n, ScalarOp::Max)),
    tensor("tosa.reduce_min", |n| reduce(n, ScalarOp::Min)),
    tensor("tosa.reduce_any", |n| reduce(n, ScalarOp::Or)),
    tensor("tosa.reduce_all", |n| reduce(n, ScalarOp::And)),
    tensor("tosa.argmax", |n| position_of(n, ScalarOp::Max)),
    tensor("tosa.argmin", |n| position_of(n, ScalarOp::Min)),
    tensor("tosa.max_pool2d", max_pool),
    tensor("tosa.max_pool2d_adaptive", max_pool),
    tensor("tosa.avg_pool2d", average_pool),
    tensor("tosa.avg_pool2d_adaptive", average_pool),
];

/// The reduction of elements of type `ty` by `op`, in their [`accumulator`] type.
fn reduction(n: &Node, op: ScalarOp, ty: ElementType) -> Result<Reduction> {
    let ty = accumulator(ty);
    Ok(match op {
        ScalarOp::Add | ScalarOp::Or => Reduction::by(op, Literal::zero(ty)),
        ScalarOp::Mul | ScalarOp::And => Reduction::by(op, Literal::from_int(ty, 1)),
        _ if ty.is_float() && ignores_nan(n)? => {
            let combiner = n.b.binary_body(&[ty], |e, a, b| {
                let chosen = e.apply(op, &[a[0], b[0]]);
                vec![unless_nan(e, [a[0], b[0]], chosen)]
            });
            Reduction { init: vec![Literal::from_f64(ty, f64::NAN)], combiner, reorder: true }
        }
        ScalarOp::Max => Reduction::max(ty),
        _ => Reduction::min(ty),
    })
}

fn reduce(n: &mut Node, op: ScalarOp) -> Result<Array> {
    let x = n.real(0)?;
    let (axis, mut shape, ty) = (n.axis("axis", n.b.rank(x))?, n.b.shape(x), n.b.element(x));
    let length = std::mem::replace(&mut shape[axis], Size::ONE);
    let reduced = n.b.reduce(&shape, &[length], reduction(n, op, ty)?, |e, index, k| {
        let x = e.load(x, &[&index[..axis], k, &index[axis + 1..]].concat());
        e.widen(x)
    })?;
    n.b.cast(reduced, ty).map(Array::Real)
}

/// The first position of the element that `op` chooses.
fn position_of(n: &mut Node, op: ScalarOp) -> Result<Array> {
    let (x, ty) = (n.real(0)?, n.storage(n.result_type(0)?)?);
    let (axis, mut shape) = (n.axis("axis", n.b.rank(x))?, n.b.shape(x));
    let (length, extreme) = (shape.remove(axis), reduction(n, op, n.b.element(x))?);
    let init = vec![extreme.init[0], Literal::zero(ty)];
    let combiner = n.b.binary_body(&[init[0].ty(), ty], |e, best, new| {
        let (old, chosen) =
            (best[0], crate::lower::scalar::apply(e, &extreme.combiner, &[best[0], new[0]])[0]);
        let stays = formula!(e, or(eq(chosen, old), and(ne(chosen, chosen), ne(old, old))));
        vec![chosen, e.select(stays, best[1], new[1])]
    });
    let first = Some(Reduction { init, combiner, reorder: false });
    let found = n.b.structured(&shape, &[length], first, |e, index, k| {
        let (x, position) =
            (e.load(x, &[&index[..axis], k, &index[axis..]].concat()), e.index(&k[0]));
        vec![e.widen(x), e.cast(position, ty)]
    })?;
    Ok(found[1].into())
}

/// The `reduction` of each window of `x`. The kernel is an attribute, or else operand `k`.
fn pool(n: &mut Node, x: Value, k: usize, reduction: Reduction) -> Result<(Value, Window)> {
    let ((_, input), kernel) = (ranked::<4>(n, 0)?, positive(n, k, "kernel", 2)?);
    let window = Window::new(n, &input[1..3], &kernel, k + 1)?;
    let (shape, identity) = (window.shape(&input[0], &input[3..]), reduction.init[0]);
    let x = n.b.cast(x, identity.ty())?;
    let pooled = n.b.reduce(&shape, &kernel, reduction, |e, index, taps| {
        let fill = e.literal(identity);
        e.load_padded(x, &window.source(index, taps, &index[3]), fill)
    })?;
    Ok((pooled, window))
}

fn max_pool(n: &mut Node) -> Result<Array> {
    let x = n.real(0)?;
    let ty = n.b.element(x);
    let (greatest, _) = pool(n, x, 1, reduction(n, ScalarOp::Max, ty)?)?;
    n.b.cast(greatest, ty).map(Array::Real)
}

/// Padding is not counted. Integers are divided by a 31-bit reciprocal that is rounded up.
fn average_pool(n: &mut Node) -> Result<Array> {
    let x = n.real(0)?;
    let (input, ty) = (n.b.shape(x), n.b.element(x));
    let wide = if ty.is_float() { accumulator(ty) } else { ElementType::I32 };
    let x = centred(n, x, 1, "input_zp", wide)?;
    let (sums, window) = pool(n, x, 3, Reduction::sum(wide))?;
    let zero_point = zero_point(n, 2, "output_zp")?;
    let means = n.b.map(&n.b.shape(sums), |e, index| {
        let covered = [0, 1].map(|axis| {
            let start = window.position(axis, &index[axis + 1], &Size::ZERO);
            (&start + &window.kernel[axis]).at_most(&input[axis + 1]) - start.at_least(0)
        });
        let (sum, count) = (e.load(sums, index), e.index(Size::product(&covered)));
        if ty.is_float() {
            let count = e.cast(count, wide);
            let mean = e.div(sum, count);
            return e.cast(mean, ty);
        }
        let bits = formula!(e, sub(64.0, leading_zeros(sub(count, 1.0))));
        let multiplier = formula!(e, div(shl({ f64::from((1 << 30) + 1) }, bits), count));
        let (shift, zero_point) = (formula!(e, add(bits, 30.0)), e.load(zero_point, &[]));
        let mean = apply_scale(e, [sum, multiplier, shift], false);
        let zero_point = e.cast(zero_point, ElementType::I64);
        let moved = e.add(mean, zero_point);
        saturate(e, moved, ty)
    });
    means.map(Array::Real)
}
