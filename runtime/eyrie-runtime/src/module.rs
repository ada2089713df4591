//! A loaded module, before it meets a device.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use eyrie_types::Bytes;

use crate::error::{ensure, error};
use crate::file::{self, Contents};
use crate::global::Linkage;
use crate::signature::quoted;
use crate::{Global, Result, Signature};

/// A compiled model: its functions, its weights, and code for one or more targets. Clones share it.
///
/// Loading checks the module and runs nothing. A [`Session`](crate::Session) runs its machine
/// code, so call only a native module that you would trust as a shared library, or see
/// [`refuse_native_code`](crate::SessionBuilder::refuse_native_code).
#[derive(Clone)]
pub struct Module(pub(crate) Arc<Contents>);

/// The part of a module that serves one kind of hardware.
#[derive(Debug)]
pub struct Target {
    pub(crate) name: String,
    pub(crate) features: Vec<String>,
    pub(crate) bytecode: eyrie_vm::Module,
    pub(crate) bytecode_bytes: usize,
    pub(crate) linkage: Linkage,
    /// One for each of the module's signatures, and then for each initialiser.
    pub(crate) exports: Vec<eyrie_vm::Export>,
    pub(crate) format: String,
    pub(crate) code: Bytes,
}

impl Module {
    /// Maps a `.eyr` file. The weights are read as calls need them, and processes share them.
    ///
    /// While it is loaded the file may be deleted or renamed over, but not changed in place.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let _span = tracing::debug_span!("load", path = %path.display()).entered();
        let bytes = file::map(path)?;
        let contents = file::read(&bytes).map_err(|error| error.at(path.display()))?;
        Ok(Self(Arc::new(contents)))
    }

    /// Takes a module's bytes: a `Vec<u8>`, say, or those of `include_bytes!`. The weights are
    /// used in place if the bytes start at a multiple of 64, and are copied otherwise.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        Ok(Self(Arc::new(file::read(&Bytes::new(bytes))?)))
    }

    /// Reads all the weights, and fails if they are damaged. Loading checks everything else.
    pub fn verify(&self) -> Result<()> {
        let is_intact = crc32fast::hash(&self.0.constants) == self.0.constants_checksum;
        ensure!(is_intact, InvalidModule, "the module is damaged: its weights fail their checksum");
        Ok(())
    }

    /// The functions that can be called.
    pub fn functions(&self) -> &[Signature] {
        &self.0.signatures
    }

    /// What a session holds for the functions, and so also the named parameters that it needs.
    pub fn globals(&self) -> &[Global] {
        &self.0.targets[0].linkage.globals
    }

    /// The targets, in the order in which a session tries them.
    pub fn targets(&self) -> &[Target] {
        &self.0.targets
    }

    /// The size of the weights and other constants.
    pub fn weight_bytes(&self) -> usize {
        self.0.constants.len()
    }

    /// The size of the whole module.
    pub fn file_bytes(&self) -> usize {
        self.0.file_bytes
    }

    /// The position of the function with this name; or with none, of the only one or of `main`.
    pub(crate) fn find(&self, name: Option<&str>) -> Result<usize> {
        let functions = self.functions();
        if name.is_none() && functions.len() == 1 {
            return Ok(0);
        }
        let name = name.unwrap_or("main");
        functions.iter().position(|function| function.name() == name).ok_or_else(|| {
            let names = quoted(functions.iter().map(Signature::name));
            error!(InvalidArgument, "the module has no function {name:?}; it has {names}")
        })
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let targets: Vec<_> = self.targets().iter().map(Target::name).collect();
        let mut module = f.debug_struct("Module");
        module.field("functions", &self.functions()).field("targets", &targets).finish()
    }
}

impl Target {
    /// The name that the compiler's `--target` gives it. A variant adds a feature, as in
    /// `aarch64+dotprod`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The hardware features that the code needs.
    pub fn features(&self) -> &[String] {
        &self.features
    }

    /// The size of the kernels.
    pub fn code_bytes(&self) -> usize {
        self.code.len()
    }

    /// The size of the host program.
    pub fn bytecode_bytes(&self) -> usize {
        self.bytecode_bytes
    }
}
