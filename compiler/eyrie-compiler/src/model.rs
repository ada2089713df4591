//! A model, and the things that can be made of it.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use eyrie_runtime::{Bytes, Tensor};
use eyrie_transform::{Outline, Text};

use crate::error::contain;
use crate::export::export_parameters;
use crate::internal::probe;
use crate::pipeline::{self, Product};
use crate::script::Script;
use crate::{Compiled, Error, Options, Phase, Reference, Result, Weights, format};

/// What errors call MLIR that is in no file.
const UNNAMED: &str = "<input>";

/// A model to compile: ONNX, or MLIR text.
#[derive(Clone, Debug)]
pub struct Model(pub(crate) Form);

#[derive(Clone, Debug)]
pub(crate) enum Form {
    File(PathBuf),
    Bytes(Bytes),
    MlirFile(PathBuf),
    MlirBytes(Bytes),
    /// With the file of MLIR that it was made of, if any.
    Graph(eyrie_graph::Module, Option<PathBuf>),
}

impl Model {
    /// The model in a file, whatever that is called. Its external weights are found beside it.
    ///
    /// The files are mapped whenever the model is used, and must not change meanwhile.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (start, is_file) = read_start(path).map_err(|cause| Error::io("read", path, cause))?;
        refuse_foreign(&start, path.display())?;
        Ok(Self(match (is_file, format::is_mlir(&start)) {
            (true, true) => Form::MlirFile(path.to_owned()),
            (true, false) => Form::File(path.to_owned()),
            (false, _) => return Self::from_bytes(start),
        }))
    }

    /// The model in these bytes. Having no folder, it cannot have external weights.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        refuse_foreign(bytes.as_ref(), "the data")?;
        let bytes = Bytes::new(bytes);
        Ok(Self(if format::is_mlir(&bytes) { Form::MlirBytes(bytes) } else { Form::Bytes(bytes) }))
    }

    /// Compiles the model.
    pub fn compile(&self, options: &Options) -> Result<Compiled> {
        match self.lower(options, None)? {
            (Product::Image(image), parameters) => Ok(Compiled { image, parameters }),
            _ => Err(Error::bug("the pipeline stopped unasked")),
        }
    }

    /// Compiles as far as `phase`, and gives the IR as text. Any release may change that text.
    pub fn compile_to(&self, phase: Phase, options: &Options) -> Result<String> {
        match self.lower(options, Some(phase))?.0 {
            Product::Text(text) => Ok(text),
            _ => Err(Error::bug("the pipeline did not stop").during(phase)),
        }
    }

    /// The model on the reference interpreter. Of the options, only the fixed sizes matter.
    pub fn reference(&self, options: &Options) -> Result<Reference> {
        self.import(options).map(Reference::new)
    }

    /// What the pipeline makes, and the parameters that were exported on the way.
    pub(crate) fn lower(
        &self,
        options: &Options,
        stop: Option<Phase>,
    ) -> Result<(Product, Vec<(String, Tensor)>)> {
        if options.export_parameters && options.weights != Weights::Exact {
            let weights = options.weights;
            return Err(Error::invalid(format!(
                "weights cannot be both exported as parameters and rounded to {weights}"
            )));
        }
        let defers_constants = matches!(self.0, Form::Graph(_, Some(_)));
        let options = &Options { defers_constants, ..options.clone() };
        let mut module = self.import(options)?;
        let script = || {
            let given = options.transform.as_ref();
            let run = given
                .map(|(name, text)| Phase::Flow.run(|| Script::run(name, text, &self.outline()?)));
            run.transpose()
        };
        contain(|| {
            let parameters = options.export_parameters.then(|| export_parameters(&mut module));
            Ok((pipeline::run(module, options, script, stop)?, parameters.unwrap_or_default()))
        })
    }

    /// The model as a transform script sees it.
    pub(crate) fn outline(&self) -> Result<Outline> {
        let onnx = |bytes| {
            let model = eyrie_onnx::decode(bytes, "the model").map_err(Error::from_graph)?;
            Ok(Outline::of_onnx(&model))
        };
        let mlir = |name: &str, bytes: &[u8]| {
            let text = Text::new(name, bytes).map_err(Error::invalid)?;
            let documents = text.sections().into_iter().map(|part| eyrie_mlir::parse(&text, part));
            let documents = documents.collect::<Result<Vec<_>, _>>().map_err(Error::from_graph)?;
            Ok(Outline::of_mlir(&text, &documents))
        };
        match &self.0 {
            Form::File(path) => onnx(map(path)?),
            Form::Bytes(bytes) => onnx(bytes.clone()),
            Form::MlirFile(path) | Form::Graph(_, Some(path)) => {
                mlir(&path.display().to_string(), &map(path)?)
            }
            Form::MlirBytes(bytes) => mlir(UNNAMED, bytes),
            Form::Graph(module, None) => Ok(Outline::of_graph(module)),
        }
    }

    pub(crate) fn import(&self, options: &Options) -> Result<eyrie_graph::Module> {
        let onnx = eyrie_onnx::Options {
            dims: options.dims.clone(),
            extern_domains: options.extern_domains.clone(),
            taps: options.taps.clone(),
        };
        let mlir = eyrie_mlir::Options { dims: options.dims.clone() };
        Phase::Input.run(|| {
            let module = match &self.0 {
                Form::MlirFile(path) => {
                    eyrie_mlir::import(&path.display().to_string(), &map(path)?, &mlir)
                }
                Form::MlirBytes(bytes) => eyrie_mlir::import(UNNAMED, bytes, &mlir),
                Form::File(path) => eyrie_onnx::import(path, &onnx),
                Form::Bytes(bytes) => eyrie_onnx::import_bytes(bytes.clone(), &onnx),
                Form::Graph(module, _) if options.dims.is_empty() => Ok(module.clone()),
                Form::Graph(..) => return Err(Error::invalid("a graph's sizes cannot be fixed")),
            };
            let mut module = module.map_err(Error::from_graph)?;
            if options.trap_nan {
                module.all_functions_mut().for_each(probe::trap_nans);
            }
            probe::add_taps(&mut module, &options.taps)?;
            eyrie_graph::verify_module(&module).map_err(Error::bug)?;
            Ok(module)
        })
    }
}

/// Enough of a file to recognise it, or all of a pipe, which can be read only once; and which it was.
fn read_start(path: &Path) -> io::Result<(Vec<u8>, bool)> {
    let file = File::open(path)?;
    let is_file = file.metadata()?.is_file();
    let mut start = Vec::new();
    file.take(if is_file { format::TELLING_BYTES as u64 } else { u64::MAX })
        .read_to_end(&mut start)?;
    Ok((start, is_file))
}

pub(crate) fn map(path: &Path) -> Result<Bytes> {
    eyrie_onnx::map_file(path).map_err(|cause| Error::io("read", path, cause))
}

fn refuse_foreign(start: &[u8], name: impl std::fmt::Display) -> Result<()> {
    format::foreign(start).map_or(Ok(()), |what| Err(Error::invalid(format!("{name} is {what}"))))
}
