//! Odd shapes, element types, constants and attributes.

use eyrie_fuzz::awkward;
use eyrie_onnx::proto::{Attribute, Dimension, Shape, Tensor, TensorType, Type, ValueInfo};
use fastrand::Rng;

/// Codes of `TensorProto.DataType`.
const FLOAT: i32 = 1;
const INT32: i32 = 6;
const INT64: i32 = 7;
const DOUBLE: i32 = 11;

pub fn element_type(random: &mut Rng) -> i32 {
    [FLOAT, INT64, random.i32(1..=13), random.i32(0..=27)][random.usize(..4)]
}

pub fn size(old: &Dimension, random: &mut Rng) -> Dimension {
    let new = awkward(old.dim_value.unwrap_or(2), random);
    match new {
        ..0 => Dimension { dim_value: None, dim_param: ["", "m", "n"][random.usize(..3)].into() },
        _ => Dimension { dim_value: Some(new), dim_param: String::new() },
    }
}

pub fn shape(ty: &mut TensorType, random: &mut Rng) -> Option<()> {
    list(&mut ty.shape.get_or_insert_default().dim, size, random)
}

/// Drops, adds or changes an item, or changes or drops them all.
fn list<T: Default + Clone>(
    items: &mut Vec<T>,
    change: fn(&T, &mut Rng) -> T,
    random: &mut Rng,
) -> Option<()> {
    match random.u8(..10) {
        0 => items.clear(),
        1 => _ = items.remove(random.choice(0..items.len())?),
        2 => items.insert(random.usize(..=items.len()), change(&T::default(), random)),
        3 => {
            let new = change(items.first()?, random);
            items.fill(new);
        }
        _ => {
            let item = random.choice(items.iter_mut())?;
            *item = change(item, random);
        }
    }
    Some(())
}

fn integer(old: &i64, random: &mut Rng) -> i64 {
    awkward(*old, random)
}

fn float(old: &f32, random: &mut Rng) -> f32 {
    let extremes = [f32::NAN, f32::INFINITY, -f32::INFINITY, f32::MAX, 1e-30, 1e-45, 0.5, -old];
    if random.bool() { extremes[random.usize(..8)] } else { awkward(*old as i64, random) as f32 }
}

pub fn attribute(attribute: &mut Attribute, random: &mut Rng) -> Option<()> {
    match attribute {
        Attribute { i: Some(i), .. } => *i = integer(i, random),
        Attribute { f: Some(f), .. } => *f = float(f, random),
        Attribute { s: Some(s), .. } => *s = eyrie_fuzz::mutate_bytes(s).into(),
        Attribute { t: Some(t), .. } => tensor(t, random)?,
        Attribute { floats, .. } if !floats.is_empty() => list(floats, float, random)?,
        Attribute { strings, .. } if !strings.is_empty() => {
            list(strings, |s, _| s.clone(), random)?
        }
        Attribute { ints, .. } => list(ints, integer, random)?,
    }
    Some(())
}

/// Changes a constant's values, shape or type. Its data stays of the right length.
pub fn tensor(tensor: &mut Tensor, random: &mut Rng) -> Option<()> {
    let raw = tensor.raw_data.take().unwrap_or_default();
    let length = match (random.u8(..4), tensor.data_type) {
        (1.., INT64) => {
            tensor.int64_data.extend(raw.as_chunks().0.iter().copied().map(i64::from_le_bytes));
            list(&mut tensor.int64_data, integer, random).map(|()| tensor.int64_data.len())?
        }
        (1.., FLOAT) => {
            tensor.float_data.extend(raw.as_chunks().0.iter().copied().map(f32::from_le_bytes));
            list(&mut tensor.float_data, float, random).map(|()| tensor.float_data.len())?
        }
        (_, old) => {
            let Tensor { name, mut dims, .. } = std::mem::take(tensor);
            let element = if random.bool() { old } else { element_type(random) };
            if random.bool() {
                list(&mut dims, integer, random)?;
            }
            *tensor = constant(name, element, dims, random)?;
            return Some(());
        }
    };
    if count(&tensor.dims) != Some(length) {
        tensor.dims = vec![length as i64];
    }
    Some(())
}

/// A constant of random values, unless it would be long.
pub fn constant(name: String, data_type: i32, dims: Vec<i64>, random: &mut Rng) -> Option<Tensor> {
    let count = count(&dims).filter(|&count| count <= 64)?;
    let integers = Vec::from_iter((0..count).map(|_| integer(&1, random))).into_iter();
    let floats = (0..count).map(|_| float(&1.0, random));
    let mut tensor = Tensor { name, data_type, dims, ..Tensor::default() };
    match data_type {
        FLOAT => tensor.float_data.extend(floats),
        DOUBLE => tensor.double_data.extend(floats.map(f64::from)),
        INT64 => tensor.int64_data.extend(integers),
        12 | 13 => tensor.uint64_data.extend(integers.map(i64::cast_unsigned)),
        INT32 => tensor.int32_data.extend(integers.map(|n| n.clamp(-1 << 31, !(-1 << 31)) as i32)),
        _ => tensor.int32_data.extend(integers.map(|n| n as i32)),
    }
    Some(tensor)
}

fn count(dims: &[i64]) -> Option<usize> {
    dims.iter().try_fold(1_usize, |count, &size| count.checked_mul(size.try_into().ok()?))
}

pub fn input_like(constant: &Tensor) -> ValueInfo {
    let size = |&size| Dimension { dim_value: Some(size), dim_param: String::new() };
    let shape = Some(Shape { dim: constant.dims.iter().map(size).collect() });
    let tensor_type = Some(TensorType { elem_type: constant.data_type, shape });
    ValueInfo { name: constant.name.clone(), r#type: Some(Type { tensor_type, ..Type::default() }) }
}
