//! The safetensors format: a length, a JSON index, and the tensors end to end.

use std::cmp::Reverse;
use std::io::{self, Write};

use eyrie_types::{ALIGNMENT, Bytes, ElementType, Tensor, TensorExt};
use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensorError, SafeTensors};

use crate::cursor::data;
use crate::{Entry, Index, Result};

const LENGTH_BYTES: usize = size_of::<u64>();

#[rustfmt::skip]
const TYPES: &[(Dtype, ElementType)] = {
    use ElementType::*;
    &[
        (Dtype::BOOL, Bool), (Dtype::I8, I8), (Dtype::I16, I16), (Dtype::I32, I32),
        (Dtype::I64, I64), (Dtype::U8, U8), (Dtype::U16, U16), (Dtype::U32, U32), (Dtype::U64, U64),
        (Dtype::F16, F16), (Dtype::BF16, Bf16), (Dtype::F32, F32), (Dtype::F64, F64),
        (Dtype::F8_E4M3, F8E4M3Fn), (Dtype::F8_E5M2, F8E5M2), (Dtype::F8_E8M0, F8E8M0Fnu),
        (Dtype::F8_E4M3FNUZ, F8E4M3Fnuz), (Dtype::F8_E5M2FNUZ, F8E5M2Fnuz), (Dtype::C64, ComplexF32),
    ]
};

/// The type that a file gives elements of a real type: bytes, where the format has no better.
pub fn stored_as(element: ElementType) -> ElementType {
    match TYPES.iter().any(|&(_, known)| known == element) {
        true => element,
        false if element.is_signed() => ElementType::I8,
        false => ElementType::U8,
    }
}

pub fn read(file: &Bytes) -> Result<Index> {
    let (header, metadata) = SafeTensors::read_metadata(file).map_err(|error| match error {
        SafeTensorError::MetadataIncompleteBuffer | SafeTensorError::InvalidHeaderLength => {
            format!("it is truncated or damaged: its header does not fit its {} bytes", file.len())
        }
        error => error.to_string().escape_debug().to_string(),
    })?;
    let entry = |(name, info): (String, &TensorInfo)| {
        let (start, end) = info.data_offsets;
        let bytes =
            data(file, (LENGTH_BYTES + header + start) as u64, (end - start) as u64, &name)?;
        let entry = match TYPES.iter().find(|(dtype, _)| *dtype == info.dtype) {
            Some(&(_, element)) => Entry::Typed(
                Tensor::new(element, &info.shape, bytes).map_err(|e| format!("{name:?}: {e}"))?,
            ),
            None => Entry::Opaque { kind: info.dtype.to_string(), bytes },
        };
        Ok((name, entry))
    };
    metadata.tensors().into_iter().map(entry).collect()
}

/// Writes tensors whose names differ, in one pass.
pub fn write(tensors: &[(String, Tensor)], out: &mut dyn Write) -> io::Result<()> {
    let mut tensors = Vec::from_iter(tensors.iter().map(|(name, t)| (name, t.to_parts())));
    // The format allows no gaps, so alignment comes from the order: those that keep the most first.
    let kept = |tensor: &Tensor| (tensor.bytes().len() | ALIGNMENT).trailing_zeros();
    tensors.sort_by_key(|(_, tensor)| Reverse(kept(tensor)));
    let mut end = 0;
    let infos = tensors.iter().map(|(name, tensor)| {
        let stored = stored_as(tensor.element_type());
        let (dtype, _) = *TYPES.iter().find(|(_, known)| *known == stored).expect("it is listed");
        let data_offsets = (end, end + tensor.bytes().len());
        end = data_offsets.1;
        (name.to_string(), TensorInfo { dtype, shape: tensor.shape().to_vec(), data_offsets })
    });
    let metadata = Metadata::new(None, infos.collect()).map_err(io::Error::other)?;
    let mut header = serde_json::to_vec(&metadata)?;
    header.resize((LENGTH_BYTES + header.len()).next_multiple_of(ALIGNMENT) - LENGTH_BYTES, b' ');
    out.write_all(&(header.len() as u64).to_le_bytes())?;
    out.write_all(&header)?;
    tensors.iter().try_for_each(|(_, tensor)| out.write_all(tensor.bytes()))
}
