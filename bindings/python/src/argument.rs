//! Python's values as a call's arguments.

use eyrie_runtime::{ElementType, Tensor, TensorSpec, TensorView, Value};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use crate::array::{Array, Dense};
use crate::error::{InputError, blame_input, raise};
use crate::{dlpack, dtype, tensor};

/// An input, held for as long as it is read.
pub enum Input<'py> {
    Array(Dense<'py>),
    Tensor(Tensor),
}

impl<'py> Input<'py> {
    /// Python's own numbers become `element`s. Whatever has a type keeps it.
    pub fn of(value: &Bound<'py, PyAny>, element: ElementType) -> PyResult<Self> {
        let array = match value.cast::<PyUntypedArray>() {
            Ok(array) => array.clone(),
            Err(_) => match value.cast::<tensor::Tensor>() {
                Ok(tensor) => return Ok(Self::Tensor(tensor.get().0.clone())),
                Err(_) => view(value)?.map_or_else(|| convert(value, element), Ok)?,
            },
        };
        Dense::read(array, element).map(Self::Array)
    }

    pub fn view(&self) -> PyResult<TensorView<'_>> {
        match self {
            Self::Array(array) => array.view(),
            Self::Tensor(tensor) => Ok(tensor.into()),
        }
    }

    pub fn into_tensor(self) -> PyResult<Tensor> {
        match self {
            Self::Array(array) => array.into_tensor(),
            Self::Tensor(tensor) => Ok(tensor),
        }
    }

    /// Replaces it by a copy, if a result is to be written over it.
    pub fn keep_clear_of(&mut self, output: &Dense) -> PyResult<()> {
        if let Self::Array(array) = self
            && output.overlaps(array.bytes())
        {
            *self = Self::Tensor(copy(&array.view()?)?);
        }
        Ok(())
    }
}

/// A tensor with memory of its own.
pub fn copy(view: &TensorView) -> PyResult<Tensor> {
    let bytes = Tensor::from_slice(&[view.bytes().len()], view.bytes()).map_err(raise)?;
    Tensor::new(view.element_type(), view.shape(), bytes.bytes().clone()).map_err(raise)
}

/// An input that may be a sequence or an optional.
pub fn value(value: &Bound<PyAny>, spec: &TensorSpec) -> PyResult<Value> {
    let tensor = |value: &Bound<PyAny>| Input::of(value, spec.element_type())?.into_tensor();
    let is_list = value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>();
    Ok(match () {
        _ if value.is_none() => Value::Nothing,
        _ if spec.is_sequence() && is_list => {
            Value::Sequence(value.try_iter()?.map(|part| tensor(&part?)).collect::<PyResult<_>>()?)
        }
        _ => Value::Tensor(tensor(value)?),
    })
}

/// An array over the value's own memory, if it is an array or has DLPack.
#[pyfunction]
pub fn view<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Array<'py>>> {
    if let Ok(array) = value.cast::<PyUntypedArray>() {
        return Ok(Some(array.clone()));
    }
    let export = value.getattr_opt(intern!(value.py(), "__dlpack__"))?;
    export.as_ref().map(dlpack::import).transpose()
}

fn convert<'py>(value: &Bound<'py, PyAny>, element: ElementType) -> PyResult<Array<'py>> {
    let (py, asarray) = (value.py(), value.py().import("numpy")?.getattr("asarray")?);
    let natural: Array = asarray.call1((value,)).map_err(|e| blame_input(py, e))?.cast_into()?;
    let fits = match natural.dtype().kind() {
        _ if value.hasattr("__array__")? => return Ok(natural),
        _ if natural.is_empty() => true,
        b'b' => true,
        b'i' | b'u' => element != ElementType::Bool,
        b'f' => element.is_float() || element.is_complex(),
        b'c' => element.is_complex(),
        _ => {
            let found = value.get_type().name()?;
            return Err(InputError::new_err(format!("expected an array or numbers, got {found}")));
        }
    };
    if !fits {
        return Ok(natural);
    }
    // From the value again, so that an integer which is out of range is refused.
    let converted = asarray.call1((value, dtype::of(py, element)?));
    Ok(converted.map_err(|cause| blame_input(py, cause))?.cast_into()?)
}
