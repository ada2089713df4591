//! Pooling, over windows or over all the spatial axes.

use eyrie_graph::build::accumulator;
use eyrie_graph::size::linearize;
use eyrie_graph::{
    BodyBuilder, Builder, ElementType, Literal, Reduction, Result, Scalar, Size, Value, formula,
};

use super::over::{Over, Term};
use super::window::{Slide, Window, per_axis};
use super::{Operator, multi, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    multi(
        "MaxPool",
        "auto_pad ceil_mode dilations kernel_shape pads storage_order strides",
        max_pool,
    ),
    op(
        "AveragePool",
        "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
        |b, n| average_pool(b, n, n.input(0)?),
    ),
    op("LpPool", "auto_pad ceil_mode dilations kernel_shape p pads strides", lp_pool),
    op("GlobalMaxPool", "", |b, n| global(b, n, n.input(0)?, |b, over, x| over.max(b, x))),
    op("GlobalAveragePool", "", |b, n| global_average(b, n, n.input(0)?)),
    op("GlobalLpPool", "p", |b, n| {
        let p = n.float("p", 2.0);
        global(b, n, n.input(0)?, |b, over, x| {
            let sum = over.sum(b, x, |e, x| power(e, x, p))?;
            b.elementwise([sum], |e, [sum]| power(e, sum, 1.0 / p))
        })
    }),
];

/// The window, and the shape of the result.
fn window(b: &mut Builder, n: &Node, x: Value) -> Result<(Window, Vec<Size>)> {
    let input = n.shape_from(b, x, 3)?;
    n.require("kernel_shape")?;
    let kernel = per_axis(n, "kernel_shape", input.len() - 2, 1)?;
    let kernel: Vec<_> = kernel.into_iter().map(Size::from).collect();
    let window = Window::new(b, n, &input[2..], &kernel)?;
    let shape = [&input[..2], &window.output].concat();
    Ok((window, shape))
}

fn max_pool(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    let x = n.input(0)?;
    let ((window, shape), input) = (window(b, n, x)?, b.shape(x));
    let (kernel, ty) = (window.kernel(), b.element(x));
    let element = |e: &mut BodyBuilder, source: &[Size]| {
        let lowest = e.literal(Literal::lowest(ty));
        e.load_padded(x, source, lowest)
    };
    let max = b.reduce(&shape, &kernel, Reduction::max(ty), |e, index, taps| {
        element(e, &window.source(&index[..2], &index[2..], taps))
    })?;
    if !n.wants(1) {
        return Ok(vec![max]);
    }
    let none = Literal::highest(ElementType::I64);
    let first = b.reduce(&shape, &kernel, Reduction::min(none.ty()), |e, index, taps| {
        let source = window.source(&index[..2], &index[2..], taps);
        let (x, max, none) = (element(e, &source), e.load(max, index), e.literal(none));
        let (offset, inside) = (e.index(linearize(&source, &input)), inside(e, &source, &input));
        formula!(e, select(and(inside, or(eq(x, max), ne(x, x))), offset, none))
    })?;
    if !n.flag("storage_order", false) {
        return Ok(vec![max, first]);
    }
    let column_major = b.elementwise([first], |e, [mut rest]| {
        let mut offset = e.index(0);
        for size in input[2..].iter().rev() {
            let size = e.index(size);
            offset = formula!(e, add(mul(offset, size), rem(rest, size)));
            rest = e.div(rest, size);
        }
        let plane = e.index(Size::product(&input[2..]));
        formula!(e, add(mul(rest, plane), offset))
    })?;
    Ok(vec![max, column_major])
}

/// Whether `index` is within `shape`.
fn inside(e: &mut BodyBuilder, index: &[Size], shape: &[Size]) -> Scalar {
    let margins = index.iter().zip(shape).map(|(i, size)| i.at_most(size - 1 - i));
    let margin = e.index(margins.fold(Size::ZERO, |least, margin| least.at_most(margin)));
    formula!(e, le(0.0, margin))
}

fn window_sums(
    b: &mut Builder,
    x: Value,
    (window, shape): &(Window, Vec<Size>),
    term: impl Term,
) -> Result<Value> {
    let ty = b.element(x);
    b.reduce(shape, &window.kernel(), Reduction::sum(accumulator(ty)), |e, index, taps| {
        let zero = e.literal(Literal::zero(ty));
        let x = e.load_padded(x, &window.source(&index[..2], &index[2..], taps), zero);
        let x = e.widen(x);
        term(e, x)
    })
}

/// With `count_include_pad` every tap counts, even one that `ceil_mode` puts beyond the padding.
pub fn average_pool(b: &mut Builder, n: &Node, x: Value) -> Result<Value> {
    let pool = window(b, n, x)?;
    let (sums, input, ty) = (window_sums(b, x, &pool, |_, x| x)?, b.shape(x), b.element(x));
    let (window, shape) = pool;
    b.map(&shape, |e, index| {
        let taps = |((slide, size), position): ((&Slide, &Size), &Size)| {
            if n.flag("count_include_pad", false) {
                return slide.kernel.clone();
            }
            let start = slide.source(position, &Size::ZERO);
            let below = |end: &Size| (end - &start).ceil_div(slide.dilation);
            (below(size).at_most(&slide.kernel) - below(&Size::ZERO).at_least(0)).at_least(0)
        };
        let taps: Vec<_> =
            window.slides.iter().zip(&input[2..]).zip(&index[2..]).map(taps).collect();
        let (sum, count) = (e.load(sums, index), e.index(Size::product(&taps)));
        let count = e.cast(count, e.ty(sum));
        let mean = e.div(sum, count);
        e.cast(mean, ty)
    })
}

/// |x| to the power `p`.
fn power(e: &mut BodyBuilder, x: Scalar, p: f64) -> Scalar {
    match p {
        0.5 => formula!(e, sqrt(abs(x))),
        1.0 => e.abs(x),
        2.0 => e.mul(x, x),
        _ => formula!(e, pow(abs(x), p)),
    }
}

fn lp_pool(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, p) = (n.input(0)?, n.float("p", 2.0));
    let pool = window(b, n, x)?;
    let sums = window_sums(b, x, &pool, |e, x| power(e, x, p))?;
    let norms = b.elementwise([sums], |e, [sum]| power(e, sum, 1.0 / p))?;
    b.cast(norms, b.element(x))
}

pub fn global_average(b: &mut Builder, n: &Node, x: Value) -> Result<Value> {
    global(b, n, x, |b, over, x| over.mean(b, x, |_, x| x))
}

fn global(
    b: &mut Builder,
    n: &Node,
    x: Value,
    compute: impl FnOnce(&mut Builder, &Over, Value) -> Result<Value>,
) -> Result<Value> {
    let over = Over::new(&n.shape_from(b, x, 2)?, |axis| axis >= 2);
    let result = compute(b, &over, x)?;
    let result = b.cast(result, b.element(x))?;
    over.keep(b, result)
}
