//! Mutations of any Protocol Buffers message, which keep the lengths around a change right.

use fastrand::Rng;
use prost::encoding::{decode_varint, encode_varint};

use crate::{awkward, mutate_bytes};

/// A field's key, which has its tag and its wire type, and its value.
type Field = (u64, Value);

#[derive(Clone)]
enum Value {
    Number(u64),
    Fixed(Vec<u8>),
    Delimited(Vec<u8>),
}

/// Changes, drops, repeats or adds one field, at any depth.
pub fn mutate(input: &[u8], donor: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let (mut fields, donated) = (decode(input)?, decode(donor).unwrap_or_default());
    // Half of the choices go by size, so that a long field of code gets its share.
    let size =
        |(_, value): &Field| if let Value::Delimited(bytes) = value { bytes.len() } else { 1 };
    let at = match (random.bool(), random.usize(..input.len().max(1))) {
        (true, byte) => {
            let mut end = 0;
            fields.iter().position(|field| {
                end += size(field) + 2;
                end > byte
            })?
        }
        (false, _) => random.choice(0..fields.len())?,
    };
    let alike = Vec::from_iter(donated.iter().filter(|(key, _)| *key == fields[at].0));
    match (random.u8(..32), &mut fields[at].1) {
        (0, _) => _ = fields.remove(at),
        (1, _) => fields.insert(at, random.choice(&donated)?.clone()),
        (2, _) => fields[at] = random.choice(alike)?.clone(),
        (3, _) => fields.push((random.u64(1..10) << 3, Value::Number(awkward(1, random) as u64))),
        (_, Value::Number(number)) => *number = awkward(*number as i64, random) as u64,
        (_, Value::Fixed(bytes)) => random.fill(bytes),
        (_, Value::Delimited(bytes)) => {
            let donor = match random.choice(alike) {
                Some((_, Value::Delimited(donor))) => &donor[..],
                _ => &[],
            };
            *bytes = mutate(bytes, donor, random).unwrap_or_else(|| mutate_varints(bytes, random));
        }
    }
    Some(encode(&fields))
}

/// Changes one number. A packed list is made of varints, and so is all that `postcard` writes.
pub fn mutate_varints(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    let ends = bytes.iter().enumerate().filter(|(_, byte)| **byte < 0x80).map(|(at, _)| at + 1);
    let starts = Vec::from_iter([0].into_iter().chain(ends));
    let [start, other] = [(); 2].map(|()| starts[random.usize(..starts.len())]);
    let mut rest = &bytes[start..];
    let (Ok(old), 1..) = (decode_varint(&mut rest), random.u8(..4)) else {
        return mutate_bytes(bytes);
    };
    let new = match random.u8(..4) {
        0 => decode_varint(&mut &bytes[other..]).unwrap_or(0),
        1 => old ^ 1 << random.u8(..8),
        _ => awkward(old as i64, random) as u64,
    };
    let mut changed = bytes[..start].to_vec();
    encode_varint(new, &mut changed);
    [&changed, rest].concat()
}

fn decode(mut bytes: &[u8]) -> Option<Vec<Field>> {
    let mut fields = Vec::new();
    while !bytes.is_empty() {
        let key = decode_varint(&mut bytes).ok().filter(|key| (1..32).contains(&(key >> 3)))?;
        let value = match key & 7 {
            0 => Value::Number(decode_varint(&mut bytes).ok()?),
            1 => Value::Fixed(bytes.split_off(..8)?.to_vec()),
            2 => {
                let len = decode_varint(&mut bytes).ok()?.try_into().ok()?;
                Value::Delimited(bytes.split_off(..len)?.to_vec())
            }
            5 => Value::Fixed(bytes.split_off(..4)?.to_vec()),
            _ => return None,
        };
        fields.push((key, value));
    }
    Some(fields)
}

fn encode(fields: &[Field]) -> Vec<u8> {
    let mut out = Vec::new();
    for (key, value) in fields {
        encode_varint(*key, &mut out);
        match value {
            Value::Number(number) => encode_varint(*number, &mut out),
            Value::Fixed(bytes) => out.extend(bytes),
            Value::Delimited(bytes) => {
                encode_varint(bytes.len() as u64, &mut out);
                out.extend(bytes);
            }
        }
    }
    out
}
