//! `DequantizePacked`: GGUF's blocks of small codes, each with its scale.

use eyrie_graph::{BodyBuilder, Builder, ElementType, Result, Scalar, Size, Value, formula};

use super::interpolate::number;
use crate::node::Node;

/// The element at a position in a block.
type Decode = fn(&mut BodyBuilder, &Block, &Size) -> Scalar;

/// Each with how many elements and how many bytes a block has.
const FORMATS: &[(&str, (i64, i64, Decode))] = &[
    ("gguf:q4_0", (32, 18, |e, block, j| centred(e, block, j, 4))),
    ("gguf:q5_0", (32, 22, |e, block, j| centred(e, block, j, 5))),
    ("gguf:q4_1", (32, 20, |e, block, j| offset(e, block, j, 4))),
    ("gguf:q5_1", (32, 24, |e, block, j| offset(e, block, j, 5))),
    ("gguf:q8_0", (32, 34, |e, block, j| signed(e, block, j + 2))),
    ("gguf:q8_1", (32, 36, |e, block, j| signed(e, block, j + 4))),
    ("gguf:q2_k", (256, 84, two_level)),
    ("gguf:iq4_nl", (32, 18, non_linear)),
    ("gguf:mxfp4", (32, 17, microscaled)),
];

struct Block {
    bytes: Value,
    number: Size,
}

impl Block {
    fn byte(&self, e: &mut BodyBuilder, position: impl Into<Size>) -> Scalar {
        e.load(self.bytes, &[self.number.clone(), position.into()])
    }

    /// The `f16` at a byte position.
    fn half(&self, e: &mut BodyBuilder, position: i64) -> Scalar {
        let bytes = [position, position + 1].map(|position| self.byte(e, position));
        let [low, high] = bytes.map(|byte| e.cast(byte, ElementType::U16));
        let bits = formula!(e, or(low, shl(high, 8.0)));
        let half = e.bitcast(bits, ElementType::F16);
        e.widen(half)
    }

    /// Code `j` of those from byte `start` on. Sixteen bytes hold the first half of the codes in
    /// their low bits. Fifth bits come before those, in four bytes.
    fn code(&self, e: &mut BodyBuilder, start: i64, j: &Size, bits: i64) -> Scalar {
        let byte = self.byte(e, j.modulo(16) + start + 4 * (bits - 4));
        let shift = number(e, j.floor_div(16) * 4, ElementType::U8);
        let mut code = formula!(e, and(shr(byte, shift), 15.0));
        if bits == 5 {
            let (byte, shift) =
                (self.byte(e, j.floor_div(8) + start), number(e, j.modulo(8), ElementType::U8));
            code = formula!(e, or(code, shl(and(shr(byte, shift), 1.0), 4.0)));
        }
        e.cast(code, ElementType::F32)
    }
}

fn centred(e: &mut BodyBuilder, block: &Block, j: &Size, bits: i64) -> Scalar {
    let (scale, code) = (block.half(e, 0), block.code(e, 2, j, bits));
    formula!(e, mul(sub(code, { f64::from(1 << (bits - 1)) }), scale))
}

fn offset(e: &mut BodyBuilder, block: &Block, j: &Size, bits: i64) -> Scalar {
    let (scale, least, code) = (block.half(e, 0), block.half(e, 2), block.code(e, 4, j, bits));
    formula!(e, add(mul(code, scale), least))
}

fn signed(e: &mut BodyBuilder, block: &Block, position: Size) -> Scalar {
    let (scale, code) = (block.half(e, 0), block.byte(e, position));
    let code = e.cast(code, ElementType::I8);
    let code = e.cast(code, ElementType::F32);
    e.mul(code, scale)
}

/// Each 16 codes of 2 bits have a 4-bit scale and minimum, which the block's own two multiply.
fn two_level(e: &mut BodyBuilder, block: &Block, j: &Size) -> Scalar {
    let byte = block.byte(e, j.floor_div(128) * 32 + j.modulo(32) + 16);
    let shift = number(e, j.floor_div(32).modulo(4) * 2, ElementType::U8);
    let (code, pair) = (formula!(e, and(shr(byte, shift), 3.0)), block.byte(e, j.floor_div(16)));
    let parts = [code, formula!(e, and(pair, 15.0)), formula!(e, shr(pair, 4.0))];
    let [code, scale, least] = parts.map(|part| e.cast(part, ElementType::F32));
    let (unit, least_unit) = (block.half(e, 80), block.half(e, 82));
    formula!(e, sub(mul(mul(unit, scale), code), mul(least_unit, least)))
}

fn non_linear(e: &mut BodyBuilder, block: &Block, j: &Size) -> Scalar {
    const LEVELS: [i8; 16] =
        [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];
    let (scale, code) = (block.half(e, 0), block.code(e, 2, j, 4));
    let level = (0..).zip(LEVELS).fold(code, |other, (k, level)| {
        formula!(e, select(eq(code, { f64::from(k) }), { f64::from(level) }, other))
    });
    e.mul(level, scale)
}

/// A power of two, times a sign and one of 0, 0.5, 1, 1.5, 2, 3, 4 and 6.
fn microscaled(e: &mut BodyBuilder, block: &Block, j: &Size) -> Scalar {
    let (exponent, code) = (block.byte(e, 0), block.code(e, 1, j, 4));
    let level = formula!(e, select(lt(code, 8.0), code, sub(code, 8.0)));
    let twice = formula!(e, max(max(level, sub(mul(level, 2.0), 4.0)), sub(mul(level, 4.0), 16.0)));
    // The bits of half the scale, which is finite for every exponent, and subnormal for 0 and 1.
    let exponent = e.cast(exponent, ElementType::U32);
    let bits = formula!(
        e,
        select(lt(exponent, 2.0), shl(add(exponent, 1.0), 21.0), shl(sub(exponent, 1.0), 23.0))
    );
    let half = e.bitcast(bits, ElementType::F32);
    formula!(e, mul(select(lt(code, 8.0), twice, sub(0.0, twice)), half))
}

pub fn dequantize_packed(b: &mut Builder, n: &Node) -> Result<Value> {
    n.require("format")?;
    let ((count, length, decode), bytes) = (n.choice("format", FORMATS)?, n.input(0)?);
    let shape = n.sizes("shape").ok_or_else(|| n.missing("shape"))?;
    shape.iter().try_for_each(|size| b.check_extent(size))?;
    n.ensure(b.element(bytes) == ElementType::U8, "the data must be ui8")?;
    let blocks = Size::product(&shape).floor_div(count);
    let bytes = b.reshape(bytes, &[blocks.clone(), length.into()])?;
    let ty = n.element_type("output_dtype")?.unwrap_or(ElementType::F32);
    let elements = b.map(&[blocks, count.into()], |e, index| {
        let element = decode(e, &Block { bytes, number: index[0].clone() }, &index[1]);
        e.cast(element, ty)
    })?;
    b.reshape(elements, &shape)
}
