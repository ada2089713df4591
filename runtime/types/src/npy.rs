//! NumPy's `.npy` files: one array, or several that were saved one after another.

use std::io::{self, Write};

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

use crate::{AlignedBytes, Bytes, Category, ElementType, Tensor, TensorError};

/// What every array starts with.
pub const MAGIC: &[u8] = b"\x93NUMPY";

/// The element types that NumPy has.
const TYPES: [ElementType; 14] = {
    use ElementType::*;
    [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64, ComplexF32, ComplexF64]
};

/// NumPy's own limit. With [`MOST_BRACKETS`], it bounds the header parser's time and stack.
const LONGEST_HEADER: usize = 10_000;
const MOST_BRACKETS: usize = 4;

/// Why an array could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not a .npy array")]
    Foreign,
    #[error("the .npy header is damaged: {0}")]
    Header(String),
    #[error("the .npy file is truncated: {needed} bytes are needed, and {left} are left")]
    Truncated { needed: usize, left: usize },
    #[error(
        "the array holds {0}; only booleans, integers, floats and complex numbers are supported"
    )]
    Unsupported(String),
    #[error(transparent)]
    Tensor(#[from] TensorError),
}

/// Whether a `.npy` file can hold this type.
pub fn supports(element: ElementType) -> bool {
    TYPES.contains(&element)
}

/// Reads the array that `bytes` starts with, and leaves `bytes` at what follows it.
pub fn read(bytes: &mut &[u8]) -> Result<Tensor, Error> {
    let header = read_header(bytes)?;
    let DType::Plain(ty) = header.dtype() else { return Err(Error::Unsupported("records".into())) };
    let matches = |element: &ElementType| {
        type_char(*element) == ty.type_char() && element.bytes() as u64 == ty.size_field()
    };
    let unsupported = || Error::Unsupported(format!("the type '{ty}'"));
    let element = TYPES.into_iter().find(matches).ok_or_else(unsupported)?;

    let too_large = || Error::Header(format!("the shape {:?} is too large", header.shape()));
    let shape: Option<Vec<usize>> = header.shape().iter().map(|&n| n.try_into().ok()).collect();
    let shape = shape.ok_or_else(too_large)?;
    let stored = take(bytes, Tensor::byte_len(element, &shape).ok_or_else(too_large)?)?;

    let mut data = AlignedBytes::copy_of(stored).ok_or(TensorError::OutOfMemory(stored.len()))?;
    if header.order() == Order::Fortran && !stored.is_empty() {
        transpose(stored, &shape, element.bytes(), &mut data);
    }
    if ty.endianness() == Endianness::Big {
        data.chunks_exact_mut(element.part().bytes()).for_each(<[u8]>::reverse);
    }
    if element == ElementType::Bool {
        data.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
    }
    Ok(Tensor::new(element, &shape, Bytes::new(data))?)
}

/// Writes one array, whose type must be [supported](supports).
pub fn write(tensor: &Tensor, mut out: impl Write) -> io::Result<()> {
    let element = tensor.element_type();
    if !supports(element) {
        return Err(io::Error::other(format!("a .npy file cannot hold {element}")));
    }
    let order = if element.bytes() == 1 { '|' } else { '<' };
    let ty = format!("{order}{}{}", type_char(element), element.bytes());
    let shape: Vec<u64> = tensor.shape().iter().map(|&size| size as u64).collect();
    WriteOptions::new_header_only()
        .dtype(DType::Plain(ty.parse().map_err(io::Error::other)?))
        .shape(&shape)
        .writer(&mut out)
        .write_header_only()?;
    out.write_all(tensor.bytes())
}

fn type_char(element: ElementType) -> TypeChar {
    match element.category() {
        Category::Bool => TypeChar::Bool,
        Category::Signed => TypeChar::Int,
        Category::Unsigned => TypeChar::Uint,
        Category::Float => TypeChar::Float,
        Category::Complex => TypeChar::Complex,
    }
}

fn take<'a>(bytes: &mut &'a [u8], needed: usize) -> Result<&'a [u8], Error> {
    let left = bytes.len();
    bytes.split_off(..needed).ok_or(Error::Truncated { needed, left })
}

/// Finds the header's extent first, since the parser allocates whatever length a file claims.
fn read_header(bytes: &mut &[u8]) -> Result<NpyHeader, Error> {
    let whole = *bytes;
    *bytes = bytes.strip_prefix(MAGIC).ok_or(Error::Foreign)?;
    let length_bytes = if take(bytes, 2)?[0] == 1 { 2 } else { 4 };
    let length = take(bytes, length_bytes)?.iter().rfold(0, |n, &byte| n << 8 | usize::from(byte));
    if length > LONGEST_HEADER {
        return Err(Error::Header(format!("it claims to be {length} bytes long")));
    }
    if take(bytes, length)?.iter().filter(|byte| b"([{".contains(byte)).count() > MOST_BRACKETS {
        return Err(Error::Unsupported("records".into()));
    }
    NpyHeader::from_reader(whole).map_err(|error| {
        Error::Header(error.to_string().lines().next().unwrap_or_default().to_owned())
    })
}

/// Copies column-major elements of `width` bytes into row-major order.
fn transpose(column_major: &[u8], shape: &[usize], width: usize, row_major: &mut [u8]) {
    for (mut position, element) in row_major.chunks_exact_mut(width).enumerate() {
        let mut source = 0;
        for &size in shape.iter().rev() {
            source = source * size + position % size;
            position /= size;
        }
        element.copy_from_slice(&column_major[source * width..][..width]);
    }
}
