//! Small codes packed into words, lowest bit first.

use eyrie_graph::{
    BodyBuilder, Builder, ElementType, Literal, Reduction, Result, Scalar, Size, Value, formula,
};

use super::gguf::dequantize_packed;
use super::interpolate::number;
use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("Pack", "axis bits group_size output_type radix", pack),
    op("Unpack", "axis bits group_size radix", unpack),
    op("DequantizePacked", "format output_dtype shape", dequantize_packed)
        .limited("q4_0, q4_1, q5_0, q5_1, q8_0, q8_1, q2_k, iq4_nl and mxfp4"),
];

const WIDE: ElementType = ElementType::U64;

/// `digits` codes in base `radix` make one field of `width` bits.
struct Fields {
    radix: i64,
    digits: i64,
    width: i64,
}

impl Fields {
    fn of(n: &Node) -> Result<Self> {
        let (radix, digits) = match (n.int("bits"), n.int("radix"), n.int("group_size")) {
            (Some(bits @ 1..=8), None, None) => (1 << bits, 1),
            (None, Some(radix @ 2..=256), Some(digits @ 1..=63)) => (radix, digits),
            _ => return Err(n.error("it needs bits from 1 to 8, or else a radix and a group_size")),
        };
        let limit = radix
            .checked_pow(digits as u32)
            .ok_or_else(|| n.error("a group must fit in 63 bits"))?;
        Ok(Self { radix, digits, width: (i64::BITS - (limit - 1).leading_zeros()).into() })
    }

    /// What a 1 is worth at this digit.
    fn place(&self, e: &mut BodyBuilder, digit: &Size) -> Scalar {
        let (radix, digit) = (number(e, self.radix, WIDE), number(e, digit, WIDE));
        e.pow(radix, digit)
    }
}

fn with(sizes: &[Size], axis: usize, size: Size) -> Vec<Size> {
    [&sizes[..axis], &[size], &sizes[axis + 1..]].concat()
}

/// The element of `x` at `position` along `axis`, or 0 beyond its end.
fn load_wide(e: &mut BodyBuilder, x: Value, index: &[Size], axis: usize, position: Size) -> Scalar {
    let zero = e.literal(Literal::zero(e.values()[x].element));
    let element = e.load_padded(x, &with(index, axis, position), zero);
    e.cast(element, WIDE)
}

/// The bits of `x`, `from` to an element, cut again into `count` elements of `to` bits.
fn recut(
    b: &mut Builder,
    x: Value,
    axis: usize,
    [from, to]: [i64; 2],
    count: Size,
) -> Result<Value> {
    let overlapping = Size::from((to + from - 2) / from + 1);
    let bits = b.reduce(
        &with(&b.shape(x), axis, count),
        &[overlapping],
        Reduction::sum(WIDE),
        |e, index, k| {
            let (first, skipped) = (&index[axis] * to).div_mod(&from.into());
            let (piece, shift) =
                (load_wide(e, x, index, axis, first + &k[0]), &k[0] * from - skipped);
            let (up, down) =
                (number(e, shift.at_least(0), WIDE), number(e, (-shift).at_least(0), WIDE));
            formula!(e, shl(shr(piece, down), up))
        },
    )?;
    b.elementwise([bits], |e, [bits]| {
        let mask = e.literal(Literal::from_bits(WIDE, u64::MAX >> (64 - to)));
        e.and(bits, mask)
    })
}

fn word_bits(n: &Node, ty: ElementType) -> Result<i64> {
    n.ensure(matches!(ty, ElementType::U8 | ElementType::U32), "words must be ui8 or ui32")?;
    Ok(ty.bits().into())
}

fn pack(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, fields) = (n.input(0)?, Fields::of(n)?);
    let (axis, shape) = (n.axis(-1, b.rank(x))?, b.shape(x));
    let ty = n.element_type("output_type")?.unwrap_or(ElementType::U8);
    let (word, count) = (word_bits(n, ty)?, shape[axis].ceil_div(fields.digits));
    let words = (&count * fields.width).ceil_div(word);
    let groups = b.reduce(
        &with(&shape, axis, count),
        &[fields.digits.into()],
        Reduction::sum(WIDE),
        |e, index, digit| {
            let code = load_wide(e, x, index, axis, &index[axis] * fields.digits + &digit[0]);
            let place = fields.place(e, &digit[0]);
            e.mul(code, place)
        },
    )?;
    let words = recut(b, groups, axis, [fields.width, word], words)?;
    b.cast(words, ty)
}

fn unpack(b: &mut Builder, n: &Node) -> Result<Value> {
    let ([x, count], fields) = (n.first()?, Fields::of(n)?);
    let (axis, shape, word) = (n.axis(-1, b.rank(x))?, b.shape(x), word_bits(n, b.element(x))?);
    let count = b.reshape(count, &[])?;
    let count = b.extents(count)?.remove(0);
    let groups = count.ceil_div(fields.digits);
    b.equate(
        &shape[axis],
        &(&groups * fields.width).ceil_div(word),
        "the words must hold just that many codes",
    )?;
    let groups = recut(b, x, axis, [word, fields.width], groups)?;
    b.map(&with(&shape, axis, count), |e, index| {
        let (group, digit) = index[axis].div_mod(&fields.digits.into());
        let (group, place) = (load_wide(e, groups, index, axis, group), fields.place(e, &digit));
        let code = formula!(e, rem(div(group, place), { fields.radix as f64 }));
        e.cast(code, ElementType::U8)
    })
}
