//! `TensorProto` to and from host tensors.

use eyrie_graph::{Parameter, Result, Type};
use eyrie_types::{AlignedBytes, Bytes, ElementType, Literal, Tensor, TensorExt};
use prost::Message;

use crate::storage::Storage;
use crate::{fault, proto};

/// `TensorProto.DataType`.
#[rustfmt::skip]
const DATA_TYPES: &[(i32, ElementType)] = {
    use ElementType::*;
    &[
        (1, F32), (2, U8), (3, I8), (4, U16), (5, I16), (6, I32), (7, I64), (9, Bool), (10, F16),
        (11, F64), (12, U32), (13, U64), (16, Bf16), (17, F8E4M3Fn), (18, F8E4M3Fnuz),
        (19, F8E5M2), (20, F8E5M2Fnuz), (21, U4), (22, I4), (23, F4E2M1Fn), (24, F8E8M0Fnu),
        (25, U2), (26, I2),
    ]
};

const EXTERNAL: i32 = 1;

/// The tensor in a serialised `TensorProto`, such as a `.pb` file. Its data may be unaligned.
pub fn decode_tensor(bytes: Bytes) -> Result<Tensor> {
    let message = proto::Tensor::decode(prost::bytes::Bytes::from_owner(bytes));
    let message = message.map_err(|cause| fault(format!("not an ONNX tensor: {cause}")))?;
    read(&message, &Storage::default()).map_err(|why| fault(format!("not a usable tensor: {why}")))
}

/// `tensor` as a serialised `TensorProto`.
pub fn encode_tensor(tensor: &Tensor) -> Result<Vec<u8>> {
    let ty = tensor.element_type();
    let Some(&(data_type, _)) = DATA_TYPES.iter().find(|(_, known)| *known == ty) else {
        return Err(fault(format!("ONNX has no type for {ty}")));
    };
    let raw_data = match per_byte(ty) {
        1 => prost::bytes::Bytes::from_owner(tensor.bytes().clone()),
        count => {
            let mask = (1 << ty.bits()) - 1;
            let pack = |all: &[u8]| all.iter().rfold(0, |byte, x| byte << ty.bits() | x & mask);
            tensor.bytes().chunks(count).map(pack).collect()
        }
    };
    let dims = tensor.shape().iter().map(|&size| size as i64).collect();
    let message = proto::Tensor { dims, data_type, raw_data: Some(raw_data), ..Default::default() };
    Ok(message.encode_to_vec())
}

/// The element type with this code.
pub fn element_type(code: i64) -> std::result::Result<ElementType, String> {
    let known = DATA_TYPES.iter().find(|(known, _)| i64::from(*known) == code);
    known.map(|(_, ty)| *ty).ok_or_else(|| match code {
        0 => "the element type is missing".to_owned(),
        8 => "strings are not supported".to_owned(),
        14 | 15 => "complex numbers are not supported".to_owned(),
        27 | 28 => "6-bit floats are not supported".to_owned(),
        _ => format!("element type {code} is not supported"),
    })
}

/// The tensor in `message`, sharing its raw or external bytes unless they are packed.
pub fn read(message: &proto::Tensor, storage: &Storage) -> std::result::Result<Tensor, String> {
    let ty = element_type(message.data_type.into())?;
    let (shape, unpacked) = shape_of(&message.dims, ty)?;
    let stored = unpacked.div_ceil(per_byte(ty));
    let data = match &message.raw_data {
        _ if message.data_location == EXTERNAL => storage.read(&message.external_data, stored)?,
        Some(raw) if !raw.is_empty() => Bytes::new(raw.clone()),
        _ => Bytes::new(typed_data(message, ty)),
    };
    if data.len() != stored {
        let found = data.len();
        return Err(format!("{ty} of shape {shape:?} takes {stored} bytes, but it has {found}"));
    }
    let data = match per_byte(ty) {
        1 if ty == ElementType::Bool && data.iter().any(|&byte| byte > 1) => {
            Bytes::new(data.iter().map(|&byte| byte.min(1)).collect::<Vec<_>>())
        }
        1 => data,
        count => {
            let bits = |n: usize| u64::from(data[n / count]) >> ((n % count) as u32 * ty.bits());
            let element = |n| Literal::from_bits(ty, bits(n)).bits() as u8;
            Bytes::new((0..unpacked).map(element).collect::<Vec<_>>())
        }
    };
    Tensor::new(ty, &shape, data).map_err(|cause| cause.to_string())
}

/// The named parameter that `message` stands for, if its external data has the key `parameter`.
pub fn parameter(
    message: &proto::Tensor,
) -> std::result::Result<Option<(Parameter, Type)>, String> {
    let entry = message.external_data.iter().find(|entry| entry.key == "parameter");
    let Some(entry) = entry.filter(|_| message.data_location == EXTERNAL) else { return Ok(None) };
    let element = element_type(message.data_type.into())?;
    let (shape, length) = shape_of(&message.dims, element)?;
    if shape.iter().chain([&length]).any(|&size| size > eyrie_graph::Symbol::LARGEST_SIZE as usize)
    {
        return Err(format!("a parameter of shape {shape:?} is too large"));
    }
    Ok(Some((
        Parameter { scope: String::new(), key: entry.value.clone() },
        Type::new(element, shape),
    )))
}

/// The dense form of a sparse tensor.
pub fn read_sparse(
    message: &proto::SparseTensor,
    storage: &Storage,
) -> std::result::Result<Tensor, String> {
    let part = |part: &Option<_>| read(part.as_ref().ok_or("it lacks values or indices")?, storage);
    let (values, indices) = (part(&message.values)?, part(&message.indices)?);
    let ty = values.element_type();
    let (shape, length) = shape_of(&message.dims, ty)?;
    storage.densify(length, values.bytes().len())?;
    let mut dense = AlignedBytes::zeroed(length).ok_or("it is too large for memory")?;
    // Each index is either one offset or a coordinate for every axis.
    let extents =
        if indices.shape().len() == 1 { vec![length / ty.bytes()] } else { shape.clone() };
    let mut coordinates = indices.literals();
    for value in values.bytes().chunks(ty.bytes()) {
        let offset = extents.iter().try_fold(0, |offset, &extent| {
            let position = usize::try_from(coordinates.next()?.to_int()).ok()?;
            (position < extent).then(|| offset * extent + position)
        });
        let offset = offset.ok_or("an index is missing or out of range")?;
        dense[offset * ty.bytes()..][..ty.bytes()].copy_from_slice(value);
    }
    Tensor::new(ty, &shape, Bytes::new(dense)).map_err(|cause| cause.to_string())
}

/// The shape, and how many bytes a host tensor of it takes.
fn shape_of(dims: &[i64], ty: ElementType) -> std::result::Result<(Vec<usize>, usize), String> {
    let shape: Option<Vec<_>> = dims.iter().map(|&size| usize::try_from(size).ok()).collect();
    let length = shape.as_ref().and_then(|shape| Tensor::byte_len(ty, shape));
    shape.zip(length).ok_or_else(|| format!("{dims:?} is not a possible shape"))
}

/// How many elements ONNX packs into a byte.
fn per_byte(ty: ElementType) -> usize {
    if ty == ElementType::Bool { 1 } else { (8 / ty.bits() as usize).max(1) }
}

/// What `raw_data` would hold, from the field that lists numbers.
fn typed_data(message: &proto::Tensor, ty: ElementType) -> Vec<u8> {
    let low = |word: u64| word.to_le_bytes().into_iter().take(ty.bytes());
    match ty {
        ElementType::F32 => message.float_data.iter().flat_map(|x| x.to_le_bytes()).collect(),
        ElementType::F64 => message.double_data.iter().flat_map(|x| x.to_le_bytes()).collect(),
        ElementType::I64 => message.int64_data.iter().flat_map(|x| x.to_le_bytes()).collect(),
        ElementType::U32 | ElementType::U64 => {
            message.uint64_data.iter().flat_map(|&x| low(x)).collect()
        }
        _ => message.int32_data.iter().flat_map(|&x| low(x as u64)).collect(),
    }
}
