//! One tensor of a file, and whether it can serve as a parameter of some type.

use eyrie_types::{AlignedBytes, Bytes, ElementType, Literal, Tensor, TensorError, TensorExt};

use crate::Result;

/// What a file says of one tensor.
#[derive(Clone, Debug)]
pub enum Entry {
    Typed(Tensor),
    /// Blocks of weights with their scales, or another layout that only the model can know.
    Opaque {
        kind: String,
        bytes: Bytes,
    },
    /// Elements of any type. Those of 2 or 4 bits may be packed, the first in the lowest bits.
    Raw(Bytes),
    /// `len` bytes of any type, which repeat a pattern.
    Splat {
        pattern: Vec<u8>,
        len: u64,
    },
    /// Something that cannot be read, and what it is.
    Unreadable(String),
}

impl Entry {
    /// The entry as a tensor of this type, in which `None` is any size. If it is no such thing, the
    /// error says what it is instead.
    pub fn tensor(&self, element: ElementType, shape: &[Option<usize>]) -> Result<Tensor> {
        let fixed: Option<Vec<_>> = shape.iter().copied().collect();
        let whole = |bytes: Bytes| Tensor::new(element, fixed.as_ref()?, bytes).ok();
        match self {
            Entry::Typed(tensor) => retype(&tensor.to_parts(), element, shape)
                .ok_or_else(|| format!("{}{:?}", tensor.element_type(), tensor.shape())),
            Entry::Opaque { kind, bytes } => whole(bytes.clone())
                .filter(|_| matches!(element, ElementType::I8 | ElementType::U8))
                .ok_or_else(|| format!("{} bytes of {kind}", bytes.len())),
            Entry::Raw(bytes) => whole(bytes.clone())
                .filter(|_| element.bits() >= 8 || element == ElementType::Bool)
                .or_else(|| unpack(bytes, element, fixed.as_ref()?))
                .ok_or_else(|| format!("{} bytes", bytes.len())),
            Entry::Splat { pattern, len } => {
                // The length is the file's claim, so the type has to bound it first.
                let most = fixed.as_ref().and_then(|shape| Tensor::byte_len(element, shape));
                let size = usize::try_from(*len).ok().filter(|&len| Some(len) <= most);
                let size = size.ok_or_else(|| format!("{len} bytes"))?;
                let mut bytes = AlignedBytes::zeroed(size)
                    .ok_or_else(|| format!("a splat: {}", TensorError::OutOfMemory(size)))?;
                bytes.iter_mut().zip(pattern.iter().cycle()).for_each(|(to, from)| *to = *from);
                Entry::Raw(Bytes::new(bytes)).tensor(element, shape)
            }
            Entry::Unreadable(what) => Err(what.clone()),
        }
    }
}

/// Formats differ on whether a scalar has an axis, so axes of size 1 may come and go.
fn retype(tensor: &Tensor, element: ElementType, shape: &[Option<usize>]) -> Option<Tensor> {
    let long = |sizes: &[usize]| Vec::from_iter(sizes.iter().copied().filter(|&size| size != 1));
    let shape = match shape.iter().copied().collect::<Option<Vec<_>>>() {
        Some(fixed) => Some(fixed).filter(|fixed| long(fixed) == long(tensor.shape()))?,
        None => {
            let mut pairs = shape.iter().zip(tensor.shape());
            let fits = pairs.all(|(wanted, size)| wanted.is_none_or(|wanted| wanted == *size));
            (fits && shape.len() == tensor.shape().len()).then(|| tensor.shape().to_vec())?
        }
    };
    let stored = tensor.element_type();
    // MLIR's signless integers are the signed types here, and may well be stored as unsigned ones.
    let is_signless = element.is_signed() && stored.is_integer() && stored.bits() == element.bits();
    let is_alike = [element, crate::safetensors::stored_as(element)].contains(&stored);
    Tensor::new(element, &shape, tensor.bytes().clone()).ok().filter(|_| is_alike || is_signless)
}

/// Gives each element of fewer than 8 bits a byte, if it has none yet.
fn unpack(bytes: &[u8], element: ElementType, shape: &[usize]) -> Option<Tensor> {
    let (count, bits) = (Tensor::byte_len(element, shape)?, element.bits() as usize);
    let per_byte = match bits {
        2 | 4 if bytes.len() == count.div_ceil(8 / bits) => 8 / bits,
        2..8 if bytes.len() == count => 1,
        _ => return None,
    };
    let pattern = |n: usize| u64::from(bytes[n / per_byte] >> (n % per_byte * bits));
    let elements = (0..count).map(|n| Literal::from_bits(element, pattern(n)));
    Tensor::from_literals(element, shape, elements).ok()
}
