//! The types of elements, by the numbers that modules store.

use eyrie_runtime::ElementType;
use eyrie_runtime::internal::ElementTypeExt;

use crate::error::{EyrieError, Result};

/// The type of a tensor's elements. One of fewer than 8 bits takes a byte, and a complex number is
/// its real part, then its imaginary one. Later releases may add types.
#[repr(u32)]
#[allow(dead_code, reason = "C may pass any number, so Rust's own fields are `u32`")]
pub enum EyrieElement {
    Bool = 0,
    I8 = 1,
    I16 = 2,
    I32 = 3,
    I64 = 4,
    U8 = 5,
    U16 = 6,
    U32 = 7,
    U64 = 8,
    F16 = 9,
    Bf16 = 10,
    F32 = 11,
    F64 = 12,
    I2 = 13,
    I4 = 14,
    U2 = 15,
    U4 = 16,
    F8e4m3fn = 17,
    F8e4m3fnuz = 18,
    F8e5m2 = 19,
    F8e5m2fnuz = 20,
    F8e8m0fnu = 21,
    F4e2m1fn = 22,
    F8e3m4 = 23,
    F8e4m3 = 24,
    F8e4m3b11fnuz = 25,
    F6e2m3fn = 26,
    F6e3m2fn = 27,
    ComplexF32 = 28,
    ComplexF64 = 29,
}

pub fn element_type(code: u32) -> Result<ElementType> {
    let unknown = || EyrieError::invalid(format!("{code} is not an EyrieElement"));
    ElementType::from_code(code).ok_or_else(unknown)
}

/// The bytes that one element takes, or 0 if there is no such type.
#[unsafe(no_mangle)]
pub extern "C" fn eyrie_element_size(element: u32) -> usize {
    ElementType::from_code(element).map_or(0, ElementType::bytes)
}

#[test]
fn the_header_numbers_every_type_as_modules_do() {
    let header = include_str!("../include/eyrie.h").replace('_', "");
    for element in ElementType::ALL {
        let line = format!("EYRIEELEMENT{element:?} = {},", element.code()).to_uppercase();
        assert!(header.contains(&line), "{line}");
    }
}
