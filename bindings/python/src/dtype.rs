//! Element types as NumPy's dtypes. Those that NumPy lacks are the `ml_dtypes` package's.

use eyrie_runtime::ElementType::{self, *};
use eyrie_runtime::internal::ElementTypeExt;
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::error::InputError;

#[rustfmt::skip]
const NUMPY: &[(ElementType, &str)] = &[
    (Bool, "bool"), (I8, "int8"), (I16, "int16"), (I32, "int32"), (I64, "int64"), (U8, "uint8"),
    (U16, "uint16"), (U32, "uint32"), (U64, "uint64"), (F16, "float16"), (F32, "float32"),
    (F64, "float64"), (ComplexF32, "complex64"), (ComplexF64, "complex128"),
];

#[rustfmt::skip]
const ML_DTYPES: &[(ElementType, &str)] = &[
    (Bf16, "bfloat16"), (I2, "int2"), (I4, "int4"), (U2, "uint2"), (U4, "uint4"),
    (F8E4M3Fn, "float8_e4m3fn"), (F8E4M3Fnuz, "float8_e4m3fnuz"), (F8E5M2, "float8_e5m2"),
    (F8E5M2Fnuz, "float8_e5m2fnuz"), (F8E8M0Fnu, "float8_e8m0fnu"), (F8E3M4, "float8_e3m4"),
    (F8E4M3, "float8_e4m3"), (F8E4M3B11Fnuz, "float8_e4m3b11fnuz"), (F4E2M1Fn, "float4_e2m1fn"),
    (F6E2M3Fn, "float6_e2m3fn"), (F6E3M2Fn, "float6_e3m2fn"),
];

static DTYPES: [PyOnceLock<Py<PyArrayDescr>>; ElementType::ALL.len()] =
    [const { PyOnceLock::new() }; ElementType::ALL.len()];

pub fn of(py: Python<'_>, element: ElementType) -> PyResult<&Bound<'_, PyArrayDescr>> {
    let name = |table: &[(_, &'static str)]| table.iter().find(|e| e.0 == element).map(|e| e.1);
    let make = || match (name(NUMPY), name(ML_DTYPES)) {
        (Some(name), _) => PyArrayDescr::new(py, name),
        (_, Some(name)) => PyArrayDescr::new(py, py.import("ml_dtypes")?.getattr(name)?),
        _ => Err(InputError::new_err(format!("NumPy has no type for {element}"))),
    };
    let known = &DTYPES[usize::from(element.code())];
    Ok(known.get_or_try_init(py, || make().map(Bound::unbind))?.bind(py))
}

/// The element type of `dtype`, in either byte order. It is quickest if that is the `likely` one.
pub fn element(dtype: &Bound<PyArrayDescr>, likely: ElementType) -> PyResult<ElementType> {
    if of(dtype.py(), likely)?.num() == dtype.num() {
        return Ok(likely);
    }
    let name: String = dtype.getattr("name")?.extract()?;
    let found = NUMPY.iter().chain(ML_DTYPES).find(|entry| entry.1 == name);
    let unknown = || InputError::new_err(format!("arrays of {name} are not supported"));
    found.map(|entry| entry.0).ok_or_else(unknown)
}
