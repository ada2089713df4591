//! Loading a module, and putting it on a device.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use eyrie_runtime::{Bytes, Dim, ElementType, ParameterFile, Tensor, TensorSpec};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::argument::Input;
use crate::array::{self, Array, Dense};
use crate::error::{at, detached, raise};
use crate::function::Function;
use crate::operator::Operator;
use crate::{dtype, fork, tensor};

/// A file's bytes. Unlike Python's `mmap`, this keeps no descriptor open.
#[pyfunction]
pub fn map(py: Python<'_>, path: PathBuf) -> PyResult<Array<'_>> {
    let bytes = eyrie_runtime::internal::map(&path).map_err(raise)?;
    array::share(py, Tensor::new(ElementType::U8, &[bytes.len()], bytes).map_err(raise)?, false)
}

#[pyfunction]
pub fn save(py: Python<'_>, file: Array, path: PathBuf) -> PyResult<()> {
    let file = bytes(file)?;
    let write = || eyrie_runtime::internal::write_atomically(&path, |out| out.write_all(&file));
    let named =
        |cause: io::Error| io::Error::new(cause.kind(), format!("{}: {cause}", path.display()));
    Ok(detached(py, write)?.map_err(named)?)
}

/// The memory of an array of bytes.
pub fn bytes(array: Array) -> PyResult<Bytes> {
    Ok(Dense::read(array, ElementType::U8)?.into_tensor()?.bytes().clone())
}

#[pyclass(frozen)]
pub struct Module(eyrie_runtime::Module);

type Specs<'py> = Vec<Bound<'py, PyAny>>;

#[pymethods]
impl Module {
    #[new]
    fn new(file: Array) -> PyResult<Self> {
        eyrie_runtime::Module::from_bytes(bytes(file)?).map(Self).map_err(raise)
    }

    /// Each function's name, its signature as text, its inputs and its outputs.
    fn functions<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<Vec<(&str, String, Specs<'py>, Specs<'py>)>> {
        let all = |specs: &[TensorSpec]| {
            specs.iter().map(|spec| describe(py, spec)).collect::<PyResult<_>>()
        };
        let functions = self.0.functions().iter();
        functions
            .map(|f| Ok((f.name(), f.to_string(), all(f.inputs())?, all(f.outputs())?)))
            .collect()
    }

    fn targets(&self) -> Vec<&str> {
        self.0.targets().iter().map(|target| target.name()).collect()
    }
}

/// The fields of `eyrie.TensorSpec`.
fn describe<'py>(py: Python<'py>, spec: &TensorSpec) -> PyResult<Bound<'py, PyAny>> {
    let sizes = spec.shape().iter().map(|dim| match dim {
        Dim::Fixed(size) => size.into_bound_py_any(py),
        Dim::Symbol(name) => name.into_bound_py_any(py),
        other => other.to_string().into_bound_py_any(py),
    });
    let shape = PyTuple::new(py, sizes.collect::<PyResult<Vec<_>>>()?)?;
    let dtype = dtype::of(py, spec.element_type())?;
    (spec.name(), dtype, shape, spec.is_sequence(), spec.is_optional()).into_bound_py_any(py)
}

#[derive(FromPyObject)]
enum Parameters<'py> {
    Arrays(BTreeMap<String, Bound<'py, PyAny>>),
    File(PathBuf),
}

impl Parameters<'_> {
    fn open(self) -> PyResult<ParameterFile> {
        let tensor = |(key, value): (String, Bound<PyAny>)| {
            let place = |error| at(value.py(), error, format_args!("parameter {key:?}"));
            let tensor = Input::of(&value, ElementType::F32).map_err(place)?.into_tensor()?;
            Ok((key, tensor))
        };
        match self {
            Self::File(path) => ParameterFile::open(path).map_err(raise),
            Self::Arrays(arrays) => {
                let tensors = arrays.into_iter().map(tensor).collect::<PyResult<Vec<_>>>()?;
                Ok(ParameterFile::from_tensors(tensors))
            }
        }
    }
}

#[pyclass(frozen)]
pub struct Session(eyrie_runtime::Session);

#[pymethods]
impl Session {
    #[new]
    fn new(
        py: Python<'_>,
        module: &Module,
        device: Option<&str>,
        threads: Option<usize>,
        memory_limit: Option<usize>,
        parameters: Vec<(String, Parameters)>,
        operators: BTreeMap<String, Py<PyAny>>,
    ) -> PyResult<Self> {
        let mut builder = eyrie_runtime::Session::builder().keep_results_on_device();
        if let Some(device) = device {
            builder = builder.device(device.parse::<eyrie_runtime::Device>().map_err(raise)?);
        }
        builder = threads.into_iter().fold(builder, |builder, count| builder.threads(count));
        builder =
            memory_limit.into_iter().fold(builder, |builder, most| builder.memory_limit(most));
        for (scope, parameters) in parameters {
            builder = builder.parameters(&scope, &parameters.open()?);
        }
        for (name, function) in operators {
            let operator = Operator { name: name.clone(), function };
            builder = builder.import(&name, move |inputs, outputs| operator.call(inputs, outputs));
        }
        let _running = fork::Running::start(py);
        detached(py, || builder.build(&module.0))?.map(Self).map_err(raise)
    }

    fn function(&self, name: &str) -> PyResult<Function> {
        self.0.function(name).map(Function).map_err(raise)
    }

    fn state<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Array<'py>> {
        tensor::Tensor(self.0.global(name).map_err(raise)?).read(py)
    }
}
