//! Random operands that are stored as narrow integers.

use eyrie_graph::ElementType::{self, *};
use eyrie_graph::{Literal, Result, Size, Value};

use super::case::Case;
use super::data::Data;

/// `(codes - zero point) · scale` as `f32`, or without the scale as `i32`. A scale is a power of
/// two, so that sums stay exact. It varies along any one axis, or in blocks if the codes are short,
/// and so may the zero point.
fn expand(case: &mut Case, codes: Value, ty: ElementType) -> Result<Value> {
    let (shape, stored) = (case.builder.shape(codes), case.builder.element(codes));
    let middle = if stored.is_signed() { 0 } else { 1 << (stored.bits() - 1) };
    let zero_point = Literal::from_int(I32, middle + case.pick(&[0, 0, -3, 2]));
    let (varying, blocked) = (case.random.usize(..2 * shape.len()), stored.bits() < 8);
    let block = |axis: usize| if axis == varying { Some(1) } else { blocked.then_some(16) };
    let blocks = shape.iter().enumerate().filter_map(|(n, size)| Some(size.ceil_div(block(n)?)));
    let blocks: Vec<_> = blocks.collect();
    let zero_points = case.one_in(3).then(|| case.operand(stored, &blocks, Data::Small));
    let exponents = case.operand(Bool, &blocks, Data::Small);
    let scales = case.builder.elementwise([exponents], |e, [exponent]| {
        let [half, one] = [0.5, 1.0].map(|scale| e.literal(Literal::from_f64(F32, scale)));
        e.select(exponent, half, one)
    })?;
    let scales = case.builder.fold(scales)?;
    let expanded = case.builder.map(&shape, |e, index| {
        let at = index.iter().enumerate().filter_map(|(n, at)| Some(at.floor_div(block(n)?)));
        let at: Vec<_> = at.collect();
        let zero_point = match zero_points {
            Some(all) => e.load(all, &at),
            None => e.literal(zero_point),
        };
        let code = e.load(codes, index);
        let [code, zero_point] = [code, zero_point].map(|it| e.cast(it, I32));
        let centred = e.sub(code, zero_point);
        if ty == I32 {
            return centred;
        }
        let (value, scale) = (e.cast(centred, ty), e.load(scales, &at));
        e.mul(value, scale)
    })?;
    case.moved(codes, expanded)
}

pub fn weights(case: &mut Case, ty: ElementType, shape: &[Size]) -> Result<Value> {
    let stored = case.pick(&[I8, I8, U8, I4, U4]);
    let codes = case.operand(stored, shape, Data::Small);
    expand(case, codes, ty)
}

/// An input of `shape`, mostly quantised too. From here on, weights are.
pub fn input(case: &mut Case, shape: &[Size]) -> Result<Value> {
    case.quantised = true;
    let (stored, ty) = (case.pick(&[U8, U8, I8, F32]), case.pick(&[F32, F32, I32]));
    let codes = case.input(stored, shape, Data::Small);
    if stored == F32 { Ok(codes) } else { expand(case, codes, ty) }
}
