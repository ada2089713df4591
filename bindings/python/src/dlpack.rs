//! Shows another library's tensor as a NumPy array. NumPy's own import refuses `bf16` and the like.
#![allow(unsafe_code)]

use eyrie_runtime::ElementType::{self, *};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyCapsule};

use crate::array::{Array, Layout};
use crate::error::{InputError, blame_input};

/// `DLTensor`, with which `DLManagedTensor` starts.
#[repr(C)]
struct Described {
    data: *mut u8,
    device: [i32; 2],
    rank: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    _manager: [usize; 2],
    flags: u64,
    tensor: Described,
}

const READ_ONLY: u64 = 1;
const COPIED: u64 = 2;
/// The CPU's memory, and that which CUDA or ROCm has pinned.
const HOST_DEVICES: [i32; 3] = [1, 3, 11];

/// With its `DLDataTypeCode`.
#[rustfmt::skip]
const TYPES: &[(ElementType, u8)] = &[
    (I8, 0), (I16, 0), (I32, 0), (I64, 0), (U8, 1), (U16, 1), (U32, 1), (U64, 1), (F16, 2), (F32, 2),
    (F64, 2), (Bf16, 4), (ComplexF32, 5), (ComplexF64, 5), (Bool, 6), (F8E3M4, 7), (F8E4M3, 8),
    (F8E4M3B11Fnuz, 9), (F8E4M3Fn, 10), (F8E4M3Fnuz, 11), (F8E5M2, 12), (F8E5M2Fnuz, 13),
    (F8E8M0Fnu, 14),
];

/// The array keeps the capsule unconsumed, so that its destructor hands the memory back.
pub fn import<'py>(export: &Bound<'py, PyAny>) -> PyResult<Array<'py>> {
    let py = export.py();
    let capsule = match export.call((), Some(&[("max_version", (1, 0))].into_py_dict(py)?)) {
        Err(error) if error.is_instance_of::<PyTypeError>(py) => export.call0(),
        outcome => outcome,
    };
    let capsule = capsule.map_err(|cause| blame_input(py, cause))?.cast_into::<PyCapsule>()?;
    let (tensor, is_writable): (&Described, _) = if capsule.is_valid_checked(Some(c"dltensor")) {
        // SAFETY: the protocol gives a capsule of this name this content. It cannot say "read-only".
        (unsafe { capsule.pointer_checked(Some(c"dltensor"))?.cast().as_ref() }, false)
    } else {
        let content = capsule.pointer_checked(Some(c"dltensor_versioned"))?.cast::<Versioned>();
        // SAFETY: as above, and the producer keeps to the major version that was asked for.
        let Versioned { flags, tensor, .. } = unsafe { content.as_ref() };
        (tensor, flags & (READ_ONLY | COPIED) == 0)
    };
    if !HOST_DEVICES.contains(&tensor.device[0]) {
        return Err(InputError::new_err("the tensor is on a device: copy it to the CPU first"));
    }
    let Described { code, bits, lanes, .. } = *tensor;
    let is_it =
        |(ty, own): &&(ElementType, u8)| (*own, ty.bytes() * 8, 1) == (code, bits.into(), lanes);
    let &(element, _) = TYPES.iter().find(is_it).ok_or_else(|| {
        InputError::new_err(format!("DLPack's type {code} of {lanes}x{bits} bits is not supported"))
    })?;
    // SAFETY: each list that is there has an entry for each axis.
    let entries =
        |list: *const i64| (0..tensor.rank).map(move |n| unsafe { *list.add(n as usize) });
    let shape = Vec::from_iter(entries(tensor.shape).map(|size| size as usize));
    let in_bytes = |stride: i64| (stride as isize).wrapping_mul(element.bytes() as isize);
    let strides: Option<Vec<_>> =
        (!tensor.strides.is_null()).then(|| entries(tensor.strides).map(in_bytes).collect());
    let start = tensor.data.wrapping_add(tensor.byte_offset as usize);
    let layout = Layout { element, shape: &shape, strides: strides.as_deref(), start, is_writable };
    // SAFETY: the producer keeps the memory until the capsule is destroyed.
    unsafe { layout.show(capsule.clone().into_any()) }
}
