//! Models that are IR already, and what the command asks about a model.

use std::path::{Path, PathBuf};

use crate::model::{Form, map};
use crate::{Error, Model, Phase, Result};

/// What only eyrie asks of a [`Model`].
pub trait ModelExt: Sized {
    /// A model that is IR already, for tests. Its sizes cannot be fixed.
    fn from_graph(module: eyrie_graph::Module) -> Self;

    /// A model of the self-checking functions in a file of MLIR, and a case for each, in order.
    fn open_checks(path: &Path) -> Result<(Self, Vec<eyrie_mlir::Case>)>;

    /// What the model's format is called.
    fn format(&self) -> &'static str;

    /// Every file that compiling reads, or `None` for a model in memory.
    fn files(&self) -> Result<Option<Vec<PathBuf>>>;
}

impl ModelExt for Model {
    fn from_graph(module: eyrie_graph::Module) -> Self {
        Self(Form::Graph(module, None))
    }

    fn open_checks(path: &Path) -> Result<(Self, Vec<eyrie_mlir::Case>)> {
        let (name, text) = (path.display().to_string(), map(path)?);
        let suite = Phase::Input
            .run(|| eyrie_mlir::import_checks(&name, &text).map_err(Error::from_graph))?;
        Ok((Self(Form::Graph(suite.module, Some(path.to_owned()))), suite.cases))
    }

    fn format(&self) -> &'static str {
        if matches!(self.0, Form::MlirFile(_) | Form::MlirBytes(_)) { "MLIR" } else { "ONNX" }
    }

    fn files(&self) -> Result<Option<Vec<PathBuf>>> {
        let path = match &self.0 {
            Form::File(path) => path,
            Form::MlirFile(path) => return Ok(Some(vec![path.clone()])),
            _ => return Ok(None),
        };
        let weights =
            Phase::Input.run(|| eyrie_onnx::external_files(path).map_err(Error::from_graph))?;
        Ok(Some([vec![path.clone()], weights].concat()))
    }
}
