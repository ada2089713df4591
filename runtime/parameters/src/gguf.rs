//! GGUF, versions 2 and 3: keys with values, a table of tensors, and then their aligned data.

use eyrie_types::{Bytes, ElementType, Tensor};

use crate::cursor::{Cursor, data};
use crate::{Entry, Index, Result, insert};

const DEFAULT_ALIGNMENT: u64 = 32;
const MOST_AXES: u64 = 8;
/// How deeply arrays of values may nest.
const MOST_DEPTH: usize = 8;
/// The types of values that matter here.
const U32: u64 = 4;
const STRING: u64 = 8;
const ARRAY: u64 = 9;

const PLAIN_TYPES: &[(u64, ElementType)] = {
    use ElementType::*;
    &[(0, F32), (1, F16), (24, I8), (25, I16), (26, I32), (27, I64), (28, F64), (30, Bf16)]
};

/// Each quantised type's number and name, and the elements and the bytes in one of its blocks.
#[rustfmt::skip]
const BLOCK_TYPES: &[(u64, &str, u64, u64)] = &[
    (2, "Q4_0", 32, 18), (3, "Q4_1", 32, 20), (6, "Q5_0", 32, 22), (7, "Q5_1", 32, 24),
    (8, "Q8_0", 32, 34), (10, "Q2_K", 256, 84), (11, "Q3_K", 256, 110), (12, "Q4_K", 256, 144),
    (13, "Q5_K", 256, 176), (14, "Q6_K", 256, 210), (15, "Q8_K", 256, 292),
    (16, "IQ2_XXS", 256, 66), (17, "IQ2_XS", 256, 74), (18, "IQ3_XXS", 256, 98),
    (19, "IQ1_S", 256, 50), (20, "IQ4_NL", 32, 18), (21, "IQ3_S", 256, 110), (22, "IQ2_S", 256, 82),
    (23, "IQ4_XS", 256, 136), (29, "IQ1_M", 256, 56), (34, "TQ1_0", 256, 54),
    (35, "TQ2_0", 256, 66), (39, "MXFP4", 32, 17),
];

pub fn read(file: &Bytes) -> Result<Index> {
    let mut cursor = Cursor::new(file, 4);
    match cursor.number(4)? {
        2 | 3 => {}
        version if version.trailing_zeros() >= 24 && version > 0 => Err("it is big-endian")?,
        version => Err(format!("it is of version {version}, and 2 and 3 are supported"))?,
    }
    let (tensors, keys) = (cursor.number(8)?, cursor.number(8)?);
    let mut alignment = DEFAULT_ALIGNMENT;
    for _ in 0..keys {
        match (string(&mut cursor)?, cursor.number(4)?) {
            (b"general.alignment", U32) => alignment = cursor.number(4)?,
            (_, kind) => skip_value(&mut cursor, kind, 0)?,
        }
    }
    if !alignment.is_power_of_two() {
        return Err(format!("its alignment of {alignment} is not a power of two"));
    }
    let mut table = Vec::new();
    for _ in 0..tensors {
        let name = String::from_utf8_lossy(string(&mut cursor)?);
        let rank = cursor.number(4)?;
        if rank > MOST_AXES {
            return Err(format!("{name:?} claims to have {rank} axes"));
        }
        let mut shape = (0..rank).map(|_| cursor.number(8)).collect::<Result<Vec<_>>>()?;
        // The innermost axis is listed first.
        shape.reverse();
        table.push((name, shape, cursor.number(4)?, cursor.number(8)?));
    }
    let (start, mut index) = (cursor.position.next_multiple_of(alignment), Index::new());
    for (name, shape, kind, offset) in table {
        let bytes = |len| data(file, start.saturating_add(offset), len, &name);
        insert(&mut index, &name, entry(kind, &shape, bytes)?)?;
    }
    Ok(index)
}

fn entry(kind: u64, shape: &[u64], bytes: impl Fn(u64) -> Result<Bytes>) -> Result<Entry> {
    let count = shape.iter().fold(1u64, |count, &size| count.saturating_mul(size));
    if let Some(&(_, element)) = PLAIN_TYPES.iter().find(|(number, _)| *number == kind) {
        let bytes = bytes(count.saturating_mul(element.bytes() as u64))?;
        let shape = Vec::from_iter(shape.iter().map(|&size| size as usize));
        return Ok(Entry::Typed(Tensor::new(element, &shape, bytes).map_err(|e| e.to_string())?));
    }
    Ok(match BLOCK_TYPES.iter().find(|(number, ..)| *number == kind) {
        Some(&(_, name, elements, block)) => Entry::Opaque {
            kind: format!("{name} blocks for {shape:?}"),
            bytes: bytes(count.div_ceil(elements).saturating_mul(block))?,
        },
        None => Entry::Unreadable(format!("a tensor of the unknown type {kind}")),
    })
}

fn string<'a>(cursor: &mut Cursor<'a>) -> Result<&'a [u8]> {
    let len = cursor.number(8)?;
    cursor.take(len)
}

fn skip_value(cursor: &mut Cursor, kind: u64, depth: usize) -> Result<()> {
    let bytes = match kind {
        0 | 1 | 7 => 1,
        2 | 3 => 2,
        4..=6 => 4,
        10..=12 => 8,
        STRING => cursor.number(8)?,
        ARRAY if depth < MOST_DEPTH => {
            // Every item takes a byte at least, so the file's size bounds the count.
            let (kind, count) = (cursor.number(4)?, cursor.number(8)?);
            return (0..count).try_for_each(|_| skip_value(cursor, kind, depth + 1));
        }
        ARRAY => return Err(format!("its arrays nest more than {MOST_DEPTH} deep")),
        _ => return Err(format!("a value before byte {} has no known type", cursor.position)),
    };
    cursor.take(bytes).map(drop)
}
