//! The course of a call from Python.

use eyrie_runtime::internal::SignatureExt;
use eyrie_runtime::{ErrorKind, Tensor, TensorSpec, Value};
use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;
use pyo3::types::{PyList, PySlice, PyTuple};
use smallvec::SmallVec;

use crate::argument::{self, Input};
use crate::array::{self, Dense};
use crate::error::{InputError, at, detached, raise};
use crate::tensor::{self, fetch};
use crate::{fork, interrupt};

type Few<T> = SmallVec<[T; 4]>;
type Object<'py> = Bound<'py, PyAny>;

#[pyclass(frozen)]
pub struct Function(pub eyrie_runtime::Function);

#[pymethods]
impl Function {
    /// The results as arrays, or as `Tensor`s if `is_lazy`.
    fn call<'py>(&self, inputs: &Bound<'py, PyTuple>, is_lazy: bool) -> PyResult<Object<'py>> {
        let py = inputs.py();
        let show = |result: Tensor| match is_lazy {
            true => Ok(Bound::new(py, tensor::Tensor(result))?.into_any()),
            false => array::share(py, result, true).map(Bound::into_any),
        };
        if !self.0.signature().is_plain() {
            let inputs = self.each(inputs, false, argument::value)?;
            let results = self.run(py, |function| function.call_values(&inputs[..]))?;
            return one_or_tuple(
                py,
                results.into_iter().map(|result| match result {
                    Value::Tensor(tensor) => show(tensor),
                    Value::Sequence(parts) => {
                        let parts = parts.into_iter().map(show).collect::<PyResult<Vec<_>>>()?;
                        Ok(PyList::new(py, parts)?.into_any())
                    }
                    _ => Ok(py.None().into_bound(py)),
                }),
            );
        }
        let inputs =
            self.each(inputs, false, |value, spec| Input::of(value, spec.element_type()))?;
        let views = inputs.iter().map(Input::view).collect::<PyResult<Few<_>>>()?;
        let results = self.run(py, |function| {
            let results = function.call(&views)?;
            results.iter().filter(|_| !is_lazy).for_each(fetch);
            Ok(results)
        })?;
        one_or_tuple(py, results.into_iter().map(show))
    }

    fn call_into<'py>(
        &self,
        inputs: &Bound<'py, PyTuple>,
        buffers: &Bound<'py, PyTuple>,
    ) -> PyResult<Object<'py>> {
        let (py, signature) = (inputs.py(), self.0.signature());
        if !signature.is_plain() {
            let reason = "has a sequence or an optional, so it cannot take `out`";
            return Err(InputError::new_err(format!("{signature} {reason}")));
        }
        let mut inputs =
            self.each(inputs, false, |value, spec| Input::of(value, spec.element_type()))?;
        let mut outputs = self.each(buffers, true, |value, spec| {
            let array = argument::view(value)?;
            let array = array.ok_or_else(|| InputError::new_err("a buffer must be an array"))?;
            Dense::write(array, spec.element_type())
        })?;
        for (position, output) in outputs.iter().enumerate() {
            if outputs[..position].iter().any(|other| other.overlaps(output.bytes())) {
                let name = signature.outputs()[position].name();
                let reason = "its buffer overlaps another output's";
                return Err(InputError::new_err(format!("output {name:?}: {reason}")));
            }
            inputs.iter_mut().try_for_each(|input| input.keep_clear_of(output))?;
        }
        let views = inputs.iter().map(Input::view).collect::<PyResult<Few<_>>>()?;
        let mut written = Few::from_iter(outputs.iter_mut().map(Dense::buffer));
        self.run(py, |function| function.call_into(&views, &mut written))?;
        let shapes = Few::from_iter(written.into_iter().map(|it| Few::from_slice(it.shape())));
        one_or_tuple(py, outputs.iter().zip(shapes).map(|(output, shape)| filled(output, &shape)))
    }
}

impl Function {
    /// Converts the values for the inputs or the outputs.
    fn each<'py, T>(
        &self,
        values: &Bound<'py, PyTuple>,
        are_outputs: bool,
        convert: impl Fn(&Object<'py>, &TensorSpec) -> PyResult<T>,
    ) -> PyResult<Few<T>> {
        let signature = self.0.signature();
        let (noun, specs) = if are_outputs {
            ("output", signature.outputs())
        } else {
            ("input", signature.inputs())
        };
        if values.len() != specs.len() {
            let (expected, got) = (specs.len(), values.len());
            let plural = if expected == 1 { "" } else { "s" };
            let message =
                format!("{signature} has {expected} {noun}{plural}, and the call has {got}");
            return Err(InputError::new_err(message));
        }
        let placed = |(value, spec): (Object<'py>, &TensorSpec)| {
            let place = |error| at(values.py(), error, format_args!("{noun} {:?}", spec.name()));
            convert(&value, spec).map_err(place)
        };
        values.iter().zip(specs).map(placed).collect()
    }

    /// Makes a call without the GIL. Ctrl-C stops it so that Python's handler can run, and if that
    /// raises nothing the call starts again: one that is stopped has changed nothing.
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        mut call: impl FnMut(&eyrie_runtime::Function) -> eyrie_runtime::Result<T> + Send,
    ) -> PyResult<T> {
        loop {
            let outcome = {
                let (_running, watch) = (fork::Running::start(py), interrupt::Watch::start());
                py.check_signals()?;
                let watched = watch.as_ref().map(|watch| self.0.with_cancel_token(watch.token()));
                detached(py, || call(watched.as_ref().unwrap_or(&self.0)))?
            };
            match outcome {
                Err(error) if error.kind() == ErrorKind::Cancelled => {}
                outcome => return outcome.map_err(raise),
            }
        }
    }
}

/// The start of a buffer, which a result of this shape has filled.
fn filled<'py>(output: &Dense<'py>, shape: &[usize]) -> PyResult<Object<'py>> {
    let array = output.array();
    if array.shape() == shape {
        return Ok(array.clone().into_any());
    }
    let start = PySlice::new(array.py(), 0, shape.iter().product::<usize>().try_into()?, 1);
    array.call_method1("reshape", (-1,))?.get_item(start)?.call_method1("reshape", (shape,))
}

fn one_or_tuple<'py>(
    py: Python<'py>,
    results: impl Iterator<Item = PyResult<Object<'py>>>,
) -> PyResult<Object<'py>> {
    match results.collect::<PyResult<Few<_>>>()? {
        mut one if one.len() == 1 => Ok(one.remove(0)),
        all => Ok(PyTuple::new(py, all)?.into_any()),
    }
}
