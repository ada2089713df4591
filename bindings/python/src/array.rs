//! The memory of NumPy's arrays, in both directions.
//!
//! As for NumPy's own routines, no other thread may write to an array that a call is using.
#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr::{NonNull, null_mut};

use eyrie_runtime::{Bytes, ElementType, OutputBuffer, Tensor, TensorView};
use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use crate::dtype;
use crate::error::{InputError, raise};

pub type Array<'py> = Bound<'py, PyUntypedArray>;

/// An array whose elements lie as a tensor's do.
pub struct Dense<'py> {
    array: Array<'py>,
    element: ElementType,
    bytes: NonNull<[u8]>,
}

impl<'py> Dense<'py> {
    /// The array itself if it is dense, and else a copy.
    pub fn read(array: Array<'py>, likely: ElementType) -> PyResult<Self> {
        let element = dtype::element(&array.dtype(), likely)?;
        // `ml_dtypes` does not extend a narrow integer to its byte.
        let stored = match element {
            ElementType::I2 | ElementType::I4 => ElementType::I8,
            ElementType::U2 | ElementType::U4 => ElementType::U8,
            other => other,
        };
        match stored == element && is_dense(&array) {
            true => Ok(Self::new(array, element)),
            false => Ok(Self::new(copy(&array, stored)?, element)),
        }
    }

    /// The array itself, for a result.
    pub fn write(array: Array<'py>, likely: ElementType) -> PyResult<Self> {
        // SAFETY: the pointer is that of a live array.
        let is_writable =
            unsafe { (*array.as_array_ptr()).fields.flags } & NPY_ARRAY_WRITEABLE != 0;
        if !is_writable || !is_dense(&array) {
            return Err(InputError::new_err("a buffer must be writable and C-contiguous"));
        }
        let element = dtype::element(&array.dtype(), likely)?;
        Ok(Self::new(array, element))
    }

    fn new(array: Array<'py>, element: ElementType) -> Self {
        let start = NonNull::new(start(&array)).unwrap_or(NonNull::dangling());
        let bytes = NonNull::slice_from_raw_parts(start, array.len() * element.bytes());
        Self { array, element, bytes }
    }

    pub fn array(&self) -> &Array<'py> {
        &self.array
    }

    pub fn overlaps(&self, other: &[u8]) -> bool {
        let (own, other) = (self.bytes().as_ptr_range(), other.as_ptr_range());
        own.start.max(other.start) < own.end.min(other.end)
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: they are the array's, which `self` keeps alive.
        unsafe { self.bytes.as_ref() }
    }

    pub fn view(&self) -> PyResult<TensorView<'_>> {
        TensorView::from_bytes(self.element, self.array.shape(), self.bytes()).map_err(raise)
    }

    /// The caller must have made sure that no other argument [overlaps](Self::overlaps) it.
    pub fn buffer(&mut self) -> OutputBuffer<'_> {
        // SAFETY: as in `bytes`, and `write` found the array writable.
        OutputBuffer::from_bytes(self.element, unsafe { self.bytes.as_mut() })
    }

    /// A tensor over the same memory.
    pub fn into_tensor(self) -> PyResult<Tensor> {
        let shared = Shared { _array: self.array.clone().unbind(), bytes: self.bytes };
        Tensor::new(self.element, self.array.shape(), Bytes::new(shared)).map_err(raise)
    }
}

struct Shared {
    _array: Py<PyUntypedArray>,
    bytes: NonNull<[u8]>,
}

// SAFETY: the bytes are only read, and any thread may hold or drop a `Py`.
unsafe impl Send for Shared {}
// SAFETY: as above.
unsafe impl Sync for Shared {}

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: they are the array's, which `self` keeps alive.
        unsafe { self.bytes.as_ref() }
    }
}

fn start(array: &Array) -> *mut u8 {
    // SAFETY: the pointer is that of a live array.
    unsafe { (*array.as_array_ptr()).fields.data.cast() }
}

fn is_dense(array: &Array) -> bool {
    array.is_c_contiguous() && array.dtype().is_native_byteorder() != Some(false)
}

fn copy<'py>(array: &Array<'py>, element: ElementType) -> PyResult<Array<'py>> {
    let (py, options) = (array.py(), PyDict::new(array.py()));
    options.set_item("order", "C")?;
    // Not the array's own `astype`, which a subclass may have replaced.
    let new = py.import("numpy")?.getattr("array")?;
    Ok(new.call((array, dtype::of(py, element)?), Some(&options))?.cast_into()?)
}

/// Memory for NumPy to show.
pub struct Layout<'a> {
    pub element: ElementType,
    pub shape: &'a [usize],
    /// In bytes. Without them it is row-major.
    pub strides: Option<&'a [isize]>,
    pub start: *mut u8,
    pub is_writable: bool,
}

impl Layout<'_> {
    /// # Safety
    /// The memory must stay as described while `owner` lives.
    pub unsafe fn show<'py>(&self, owner: Bound<'py, PyAny>) -> PyResult<Array<'py>> {
        let py = owner.py();
        // SAFETY: the caller's promise. NumPy copies the sizes and the strides, and takes over the
        // references to the dtype and the owner, even if it fails.
        unsafe {
            let array = PY_ARRAY_API.PyArray_NewFromDescr(
                py,
                npyffi::get_type_object(py, NpyTypes::PyArray_Type),
                dtype::of(py, self.element)?.clone().into_dtype_ptr(),
                self.shape.len().try_into()?,
                self.shape.as_ptr().cast_mut().cast(),
                self.strides.map_or(null_mut(), |strides| strides.as_ptr().cast_mut()),
                self.start.cast(),
                if self.is_writable { NPY_ARRAY_WRITEABLE } else { 0 },
                null_mut(),
            );
            let array = Bound::from_owned_ptr_or_err(py, array)?;
            match PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_ptr().cast(), owner.into_ptr()) {
                0 => Ok(array.cast_into_unchecked()),
                _ => Err(PyErr::fetch(py)),
            }
        }
    }
}

/// Keeps an array's memory alive.
#[pyclass(frozen)]
struct Memory(Tensor);

/// An array over a tensor's memory. It may be writable only if nothing else has that memory.
pub fn share(py: Python<'_>, tensor: Tensor, is_writable: bool) -> PyResult<Array<'_>> {
    let owner = Bound::new(py, Memory(tensor))?;
    let Memory(tensor) = owner.get();
    let (element, shape) = (tensor.element_type(), tensor.shape());
    let start = tensor.bytes().as_ptr().cast_mut();
    // SAFETY: the owner holds the tensor.
    unsafe {
        Layout { element, shape, strides: None, start, is_writable }.show(owner.clone().into_any())
    }
}

/// A few elements of each array, spread over it. A change to a whole array shows in them.
#[pyfunction]
pub fn sample(arrays: &Bound<PyList>) -> PyResult<Vec<u8>> {
    const PLACES: Range<usize> = 0..8;
    let mut samples = Vec::new();
    for array in arrays {
        let array: Array = array.cast_into()?;
        let Some(last) = array.len().checked_sub(1) else { continue };
        for place in PLACES {
            let (mut position, mut offset) = (last * place / (PLACES.end - 1), 0);
            for (size, stride) in array.shape().iter().zip(array.strides()).rev() {
                offset += (position % size) as isize * stride;
                position /= size;
            }
            // SAFETY: that is the offset of one of the array's elements.
            samples.extend_from_slice(unsafe {
                std::slice::from_raw_parts(start(&array).offset(offset), array.dtype().itemsize())
            });
        }
    }
    Ok(samples)
}
