//! A Python function as a module's import.

use eyrie_runtime::{ImportError, OutputBuffer, TensorView};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::argument::{Input, copy};
use crate::array;
use crate::error::{InputError, at};

pub struct Operator {
    pub name: String,
    pub function: Py<PyAny>,
}

impl Operator {
    pub fn call(
        &self,
        inputs: &[TensorView],
        outputs: &mut [OutputBuffer],
    ) -> Result<(), ImportError> {
        Python::attach(|py| {
            // Copies, since the function may keep them.
            let arrays = inputs.iter().map(|input| array::share(py, copy(input)?, true));
            let arrays = PyTuple::new(py, arrays.collect::<PyResult<Vec<_>>>()?)?;
            let results = self.function.bind(py).call1(arrays)?;
            let place = |error| at(py, error, format_args!("operator {:?}", self.name));
            Ok(store(&results, outputs).map_err(place)?)
        })
    }
}

fn store(results: &Bound<PyAny>, outputs: &mut [OutputBuffer]) -> PyResult<()> {
    let results = results.cast::<PyTuple>().map_or_else(|_| vec![results.clone()], Vec::from_iter);
    if results.len() != outputs.len() {
        let (expected, got) = (outputs.len(), results.len());
        return Err(InputError::new_err(format!(
            "expected a tuple of {expected} results, got {got}"
        )));
    }
    for (position, (result, output)) in results.iter().zip(outputs).enumerate() {
        let result = Input::of(result, output.element_type())?;
        let got = result.view()?;
        if (got.element_type(), got.shape()) != (output.element_type(), output.shape()) {
            let message = format!("result {position}: expected {:?}, got {got:?}", output.view());
            return Err(InputError::new_err(message));
        }
        output.bytes_mut().copy_from_slice(got.bytes());
    }
    Ok(())
}
