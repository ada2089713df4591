//! A model, and the things that can be made of it.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use eyrie_runtime::Bytes;

use crate::error::contain;
use crate::pipeline::{self, Product};
use crate::{Compiled, Error, Options, Phase, Reference, Result, format};

/// A model to compile. ONNX is the one format.
#[derive(Clone, Debug)]
pub struct Model(Form);

#[derive(Clone, Debug)]
enum Form {
    File(PathBuf),
    Bytes(Bytes),
    Graph(eyrie_graph::Module),
}

impl Model {
    /// The model in a file, whatever that is called. Its external weights are found beside it.
    ///
    /// The files are mapped whenever the model is used, and must not change meanwhile.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (start, is_file) = read_start(path).map_err(|cause| Error::io("read", path, cause))?;
        refuse_foreign(&start, path.display())?;
        Ok(Self(if is_file { Form::File(path.to_owned()) } else { Form::Bytes(Bytes::new(start)) }))
    }

    /// The model in these bytes. Having no folder, it cannot have external weights.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        refuse_foreign(bytes.as_ref(), "the data")?;
        Ok(Self(Form::Bytes(Bytes::new(bytes))))
    }

    /// A model that is IR already, for tests. Its sizes cannot be fixed.
    #[doc(hidden)]
    pub fn from_graph(module: eyrie_graph::Module) -> Self {
        Self(Form::Graph(module))
    }

    /// Compiles the model.
    pub fn compile(&self, options: &Options) -> Result<Compiled> {
        match self.lower(options, None)? {
            Product::Image(image) => Ok(Compiled(image)),
            Product::Text(_) => Err(Error::bug("the pipeline stopped unasked")),
        }
    }

    /// Compiles as far as `phase`, and gives the IR as text. Any release may change that text.
    pub fn compile_to(&self, phase: Phase, options: &Options) -> Result<String> {
        match self.lower(options, Some(phase))? {
            Product::Text(text) => Ok(text),
            Product::Image(_) => Err(Error::bug("the pipeline did not stop").during(phase)),
        }
    }

    /// The model on the reference interpreter. Of the options, only the fixed sizes matter.
    pub fn reference(&self, options: &Options) -> Result<Reference> {
        self.import(options).map(Reference::new)
    }

    /// Every file that compiling reads, or `None` for a model in memory.
    #[doc(hidden)]
    pub fn files(&self) -> Result<Option<Vec<PathBuf>>> {
        let Form::File(path) = &self.0 else { return Ok(None) };
        let weights =
            Phase::Input.run(|| eyrie_onnx::external_files(path).map_err(Error::from_graph))?;
        Ok(Some([vec![path.clone()], weights].concat()))
    }

    fn lower(&self, options: &Options, stop: Option<Phase>) -> Result<Product> {
        let module = self.import(options)?;
        contain(|| pipeline::run(module, options, stop))
    }

    fn import(&self, options: &Options) -> Result<eyrie_graph::Module> {
        let onnx = eyrie_onnx::Options {
            dims: options.dims.clone(),
            extern_domains: options.extern_domains.clone(),
        };
        Phase::Input.run(|| {
            let module = match &self.0 {
                Form::File(path) => eyrie_onnx::import(path, &onnx),
                Form::Bytes(bytes) => eyrie_onnx::import_bytes(bytes.clone(), &onnx),
                Form::Graph(module) if options.dims.is_empty() => Ok(module.clone()),
                Form::Graph(_) => return Err(Error::invalid("a graph's sizes cannot be fixed")),
            };
            let module = module.map_err(Error::from_graph)?;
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

fn refuse_foreign(start: &[u8], name: impl std::fmt::Display) -> Result<()> {
    format::foreign(start).map_or(Ok(()), |what| Err(Error::invalid(format!("{name} is {what}"))))
}
