//! Rounds large float weights to 8 or 4 bits, where that is asked for.
//!
//! A weight becomes a map of codes and scales, as if the model had come quantised. The `compressed`
//! rewrite then keeps it small.

use eyrie_graph::size::axes;
use eyrie_graph::{
    Body, BodyBuilder, Contraction, ElementType, Function, Literal, Node, OpKind, Reduction,
    Scalar, Size, Structured, Tensor, Value, formula,
};

use crate::copies::{placed, replacing, used_axes};
use crate::layout::sort_by_stride;
use crate::operands::is_worth_packing;
use crate::rewrite::{Rewriter, rewrite};
use crate::views::Through;

/// Smaller weights would add error, and save next to nothing.
const FEWEST_WEIGHTS: i64 = 1 << 14;
/// The steps of the depth that share a scale of 4-bit codes. Shorter sums are left alone.
const GROUP: i64 = 32;
/// So many columns score a vocabulary. No later layer averages their errors, so they keep 8 bits.
const VOCABULARY: i64 = 30_000;
/// Smaller tables, and ones of shorter rows, mostly hold positions and not learned weights.
const FEWEST_IN_TABLE: i64 = 1 << 21;
const SHORTEST_ROW: i64 = 256;

/// `codes` is `i8` or `i4`.
pub fn quantise_weights(function: &mut Function, codes: ElementType) {
    rewrite(function, Through::Views, |rewriter, mut op| {
        if !rewriter.reads_only_constants(&op.body) {
            let quantised = in_contraction(rewriter, &op, codes);
            op.body = quantised.unwrap_or_else(|| in_lookups(rewriter, &op.body));
        }
        rewriter.structured(op)
    });
}

/// The body of a contraction, with a scale for each column of its weights or each group in one.
fn in_contraction(rewriter: &mut Rewriter, op: &Structured, codes: ElementType) -> Option<Body> {
    let contraction = Contraction::of(op).filter(|it| is_worth_packing(rewriter, op, it))?;
    let (right, extents) = (op.body.extract(&[contraction.right]), op.extents());
    let (tensor, inner) = (widened(&right)?, extents.len() - 1);
    let offset = right.loads().next()?.offset(rewriter.values);
    let strides = (0..=inner).map(|axis| right.typical_stride(&offset, axis, &extents[axis]));
    let mut order = used_axes(op, contraction.right);
    sort_by_stride(&mut order, &strides.collect::<Vec<_>>());

    let shape: Vec<_> = order.iter().map(|&axis| extents[axis].clone()).collect();
    let count = Size::product(&shape).as_const()?;
    let is_large = (FEWEST_WEIGHTS..=rewriter.values[tensor].element_count().estimate())
        .contains(&count)
        && order.contains(&inner)
        && extents[inner].estimate() >= GROUP;
    let is_fixed = offset.is_static();
    if !is_large || !is_fixed || !is_finite_constant(rewriter, tensor) {
        return None;
    }
    let is_wide = op.parallel.last()?.estimate() >= VOCABULARY;
    let codes = if is_wide { ElementType::I8 } else { codes };
    let block = order.iter().map(|&axis| match codes {
        ElementType::I4 if axis == inner => GROUP.into(),
        ElementType::I8 if axis >= op.parallel.len() => extents[axis].clone(),
        _ => Size::ONE,
    });
    let weight = |e: &mut BodyBuilder, index: &[Size]| {
        e.inline(&right, &placed(&order, index, extents.len()), &mut BodyBuilder::push)[0]
    };
    let blocks = Blocks::new(rewriter, &shape, block.collect(), codes, &weight);
    let expanded = rewriter.map(&shape, |e, index| blocks.expand(e, index));

    let position = axes(&extents);
    let index: Vec<_> = order.iter().map(|&axis| position[axis].clone()).collect();
    Some(replacing(rewriter, &op.body, contraction.right, |e| e.load(expanded, &index)))
}

/// `body`, with 8 bits and a scale for each row in the tables that it looks rows up in. A lookup
/// reads so little that fewer bits would save no time.
fn in_lookups(rewriter: &mut Rewriter, body: &Body) -> Body {
    let mut tables = Vec::new();
    for load in body.loads().filter(|load| load.guard.is_none()) {
        let shape = rewriter.values[load.tensor].shape.clone();
        if let ([row, column], [_, length]) = (&load.index[..], &shape[..])
            && row.uses_data()
            && !column.uses_data()
            && length.estimate() >= SHORTEST_ROW
            && Size::product(&shape).estimate() >= FEWEST_IN_TABLE
            && is_finite_constant(rewriter, load.tensor)
        {
            let weight = |e: &mut BodyBuilder, index: &[Size]| {
                let stored = e.load(load.tensor, index);
                e.cast(stored, ElementType::F32)
            };
            let block = vec![Size::ONE, length.clone()];
            tables.push((
                load.tensor,
                Blocks::new(rewriter, &shape, block, ElementType::I8, &weight),
            ));
        }
    }
    let mut e = BodyBuilder::new(rewriter.values);
    let results = e.inline(body, &[], &mut |e, node, ty| {
        if let Node::Load(load) = &node
            && load.guard.is_none()
            && let Some((_, blocks)) = tables.iter().find(|(tensor, _)| *tensor == load.tensor)
        {
            let weight = blocks.expand(e, &load.index);
            return e.cast(weight, ty);
        }
        e.push(node, ty)
    });
    e.finish(&results)
}

/// A tensor as codes, with one scale for each block of them.
struct Blocks {
    codes: Value,
    scales: Value,
    /// The shape of a block.
    block: Vec<Size>,
}

impl Blocks {
    /// The weight that is furthest from zero in each block takes the lowest code, which has no
    /// positive twin. So every code is of use, and zero stays zero.
    fn new(
        rewriter: &mut Rewriter,
        shape: &[Size],
        block: Vec<Size>,
        ty: ElementType,
        weight: &dyn Fn(&mut BodyBuilder, &[Size]) -> Scalar,
    ) -> Self {
        let grid: Vec<_> = shape.iter().zip(&block).map(|(size, n)| size.ceil_div(n)).collect();
        let position = axes(&[&grid[..], &block].concat());
        // A block that overhangs the tensor repeats the last weight.
        let at = |n: usize| {
            (&position[n] * &block[n] + &position[shape.len() + n]).at_most(&shape[n] - 1)
        };
        let mut e = BodyBuilder::new(rewriter.values);
        let element = weight(&mut e, &Vec::from_iter((0..shape.len()).map(at)));
        let body = e.finish(&[element]);
        let ends = [Reduction::min, Reduction::max].map(|by| {
            let (parallel, reduced, body) = (grid.clone(), block.clone(), body.clone());
            let reduction = Some(by(ElementType::F32));
            rewriter.structured(Structured { parallel, reduced, body, reduction })[0]
        });
        let scales = rewriter.map(&grid, |e, index| {
            let ([low, high], lowest) = (ends.map(|end| e.load(end, index)), Literal::lowest(ty));
            let scale =
                formula!(e, div(select(lt(neg(low), high), high, low), { lowest.to_f64() }));
            e.cast(scale, if ty == ElementType::I4 { ElementType::Bf16 } else { ElementType::F32 })
        });
        let codes = rewriter.map(shape, |e, index| {
            let (weight, scale) = (weight(e, index), scale_at(e, scales, &block, index));
            // The cast saturates, and makes 0 of 0 / 0.
            let code = formula!(e, round_even(div(weight, scale)));
            e.cast(code, ty)
        });
        Self { codes, scales, block }
    }

    fn expand(&self, e: &mut BodyBuilder, index: &[Size]) -> Scalar {
        let (code, scale) =
            (e.load(self.codes, index), scale_at(e, self.scales, &self.block, index));
        let code = e.cast(code, ElementType::F32);
        e.mul(code, scale)
    }
}

fn scale_at(e: &mut BodyBuilder, scales: Value, block: &[Size], index: &[Size]) -> Scalar {
    let entry: Vec<_> = index.iter().zip(block).map(|(at, length)| at.floor_div(length)).collect();
    let scale = e.load(scales, &entry);
    e.cast(scale, ElementType::F32)
}

/// The tensor that `body` reads, if all it does is to load from it and give that as an `f32`.
fn widened(body: &Body) -> Option<Value> {
    let load = body.load(body.before_casts(body.results[0]))?;
    let is_plain = load.guard.is_none() && body.nodes.len() <= 2;
    (is_plain && body.ty(body.results[0]) == ElementType::F32).then_some(load.tensor)
}

/// Whether `value` is a float constant, or is widened from one, that codes can stand for. None
/// stands for an infinity or a NaN.
fn is_finite_constant(rewriter: &Rewriter, value: Value) -> bool {
    match rewriter.producer(value).map(|op| &op.kind) {
        Some(OpKind::Constant(tensor)) => is_finite(tensor),
        _ => rewriter
            .map_of(value)
            .and_then(widened)
            .is_some_and(|it| is_finite_constant(rewriter, it)),
    }
}

/// The very largest values count as infinite, since a rounded scale could make them so.
fn is_finite(tensor: &Tensor) -> bool {
    let limit = match tensor.element_type() {
        ElementType::F32 | ElementType::Bf16 => 0x7F7F,
        ElementType::F16 => 0x7BFF,
        _ => return false,
    };
    let size = tensor.element_type().bytes();
    let top = |x: &[u8]| u16::from_le_bytes([x[size - 2], x[size - 1]]);
    tensor.bytes().chunks_exact(size).all(|x| top(x) & 0x7FFF < limit)
}
