//! Weights of a few bits each, with a scale for each block of them.

use eyrie_graph::build::Stride;
use eyrie_graph::{Builder, ElementType, Literal, Result, Size, Value, formula};

use super::fused::sum;
use crate::node::Node;
use crate::ops::gather::load_along;
use crate::ops::interpolate::number;
use crate::ops::{Operator, op};

pub const OPERATORS: &[Operator] = &[
    op("MatMulNBits", "K N accuracy_level bits block_size", matmul_n_bits).limited("no `g_idx`"),
    op("GatherBlockQuantized", "bits block_size gather_axis quantize_axis", gather_blocks)
        .limited("integer data"),
];

fn bits(n: &Node) -> Result<i64> {
    let bits = n.int("bits").unwrap_or(4);
    n.ensure(matches!(bits, 2 | 4 | 8), "bits must be 2, 4 or 8").map(|()| bits)
}

/// The first `count` codes along the last axis of `bytes`, lowest bits first.
fn unpack(b: &mut Builder, bytes: Value, bits: i64, count: &Size) -> Result<Value> {
    let (mut shape, per_byte) = (b.shape(bytes), 8 / bits);
    let last = shape.len() - 1;
    b.check(
        count,
        eyrie_graph::Relation::AtMost,
        &(&shape[last] * per_byte),
        "the packed data must be whole",
    )?;
    let codes = b.map(&[&shape[..], &[per_byte.into()]].concat(), |e, index| {
        let byte = e.load(bytes, &index[..=last]);
        let shift = number(e, &index[last + 1] * bits, e.ty(byte));
        formula!(e, and(shr(byte, shift), { ((1 << bits) - 1) as f64 }))
    })?;
    shape[last] = &shape[last] * per_byte;
    let codes = b.reshape(codes, &shape)?;
    b.slice_axis(codes, last, Stride::run(0, count))
}

/// The zero points, one for each scale. Unsigned codes are centred by default.
fn zero_points(b: &mut Builder, n: &Node, codes: ElementType, shape: &[Size]) -> Result<Value> {
    let (bits, last) = (bits(n)?, shape.len() - 1);
    match n.optional(3)? {
        Some(zeros) if b.element(zeros) == ElementType::U8 => {
            let packed = [&shape[..last], &[(&shape[last] * bits).ceil_div(8)]].concat();
            b.reshape(zeros, &packed).and_then(|zeros| unpack(b, zeros, bits, &shape[last]))
        }
        Some(zeros) => b.reshape(zeros, shape),
        None => b.splat(
            shape,
            Literal::from_int(codes, if codes == ElementType::U8 { 1 << (bits - 1) } else { 0 }),
        ),
    }
}

fn matmul_n_bits(b: &mut Builder, n: &Node) -> Result<Value> {
    n.ensure(n.optional(4)?.is_none(), "g_idx is not supported")?;
    let ([x, weights, scales], bits) = (n.first()?, bits(n)?);
    let [depth, columns, block] =
        ["K", "N", "block_size"].map(|name| n.count(name, None).map(Size::from));
    let (depth, columns, block, ty) = (depth?, columns?, block?, b.element(x));
    let grid = [columns.clone(), depth.ceil_div(&block)];
    let bytes = b.reshape(weights, &[&grid[..], &[(&block * bits).ceil_div(8)]].concat())?;
    let (codes, scales) = (unpack(b, bytes, bits, &block)?, b.reshape(scales, &grid)?);
    let zeros = zero_points(b, n, ElementType::U8, &grid)?;
    let weights = b.map(&b.shape(codes), |e, index| {
        let loaded =
            [e.load(codes, index), e.load(zeros, &index[..2]), e.load(scales, &index[..2])];
        let [code, zero, scale] = loaded.map(|x| e.cast(x, ElementType::F32));
        formula!(e, mul(sub(code, zero), scale))
    })?;
    let weights = b.reshape(weights, &[columns, &grid[1] * block])?;
    let weights = b.slice_axis(weights, 1, Stride::run(0, depth))?;
    let weights = b.transpose(weights, &[1, 0])?;
    let product = b.matmul(x, weights).and_then(|product| b.cast(product, ty))?;
    sum(b, product, &[n.optional(5)?])
}

/// Only what is gathered is dequantised. An index that is out of range gives zeros.
fn gather_blocks(b: &mut Builder, n: &Node) -> Result<Value> {
    let ([data, indices, scales], block) = (n.first()?, n.count("block_size", Some(128))?);
    n.ensure(b.element(data).is_integer(), "only integer data is supported")?;
    let (mut from, ty) = (n.shape_from(b, data, 1)?, b.element(scales));
    let [axis, blocked] = [("gather_axis", 0), ("quantize_axis", 1)]
        .map(|(name, default)| n.axis_of(n.int(name).unwrap_or(default), from.len()));
    let (axis, blocked, last) = (axis?, blocked?, from.len() - 1);
    let bits = if b.element(data) == ElementType::U8 { bits(n)? } else { 8 };
    n.ensure(bits == 8 || axis != last, "a packed axis cannot be gathered")?;
    from[last] = &from[last] * (8 / bits);
    let mut grid = from.clone();
    grid[blocked] = from[blocked].ceil_div(block);
    b.equate_all(&b.shape(scales), &grid, "each block must have a scale")?;
    let (zeros, picks) = (zero_points(b, n, b.element(data), &grid)?, b.shape(indices));
    b.map(&[&from[..axis], &picks, &from[axis + 1..]].concat(), |e, index| {
        let (pick, after) = index[axis..].split_at(picks.len());
        let (row, rows) = (e.load(indices, pick), e.index(&from[axis]));
        let row = e.cast(row, ElementType::I64);
        let row = formula!(e, select(lt(row, 0.0), add(row, rows), row));
        let mut source = [&index[..axis], &[Size::ZERO], after].concat();
        let mut entry = source.clone();
        entry[blocked] = source[blocked].floor_div(block);
        let (byte, slot) = source[last].div_mod(&(8 / bits).into());
        source[last] = byte;
        let mut code = load_along(e, data, &source, axis, row);
        if bits < 8 {
            let shift = number(e, slot * bits, ElementType::U8);
            code = formula!(e, and(shr(code, shift), { ((1 << bits) - 1) as f64 }));
        }
        let group = if axis == blocked { formula!(e, div(row, { block as f64 })) } else { row };
        let [zero, scale] = [zeros, scales].map(|table| load_along(e, table, &entry, axis, group));
        let [code, zero, scale] = [code, zero, scale].map(|x| e.cast(x, ElementType::F32));
        let y =
            formula!(e, select(and(le(0.0, row), lt(row, rows)), mul(sub(code, zero), scale), 0.0));
        e.cast(y, ty)
    })
}
