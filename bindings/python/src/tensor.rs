//! `eyrie.Tensor`: a result that has not been read.

use numpy::PyArrayDescr;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::array::{self, Array};
use crate::dtype;
use crate::error::detached;

/// A result that is left where it is: on a GPU, or in a cache that has room to grow. It never changes.
///
/// Pass it to another call, or read it with `numpy.asarray`.
#[pyclass(frozen, module = "eyrie")]
pub struct Tensor(pub eyrie_runtime::Tensor);

#[pymethods]
impl Tensor {
    /// The size of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.shape())
    }

    /// The type of the elements.
    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDescr>> {
        dtype::of(py, self.0.element_type()).cloned()
    }

    #[pyo3(signature = (dtype=None, copy=None))]
    fn __array__<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let options = PyDict::new(py);
        options.set_item("copy", copy)?;
        py.import("numpy")?.call_method("array", (self.read(py)?, dtype), Some(&options))
    }

    fn __repr__(&self) -> String {
        format!("<eyrie.Tensor {}{:?}>", self.0.element_type(), self.0.shape())
    }
}

impl Tensor {
    pub fn read<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        detached(py, || fetch(&self.0))?;
        array::share(py, self.0.clone(), false)
    }
}

/// Brings the elements side by side into host memory, which may mean waiting for a device.
pub fn fetch(tensor: &eyrie_runtime::Tensor) {
    let _: &[u8] = tensor.bytes();
}
