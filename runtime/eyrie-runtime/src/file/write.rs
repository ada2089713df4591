//! Putting a module together, and writing it in one pass.

use std::io::{self, Read, Write};
use std::path::Path;

use eyrie_hal_cpu::NativeExecutable;
use eyrie_types::AlignedBytes;
use prost::Message;

use super::description::encode_all;
use super::header::Header;
use super::{ConstantPool, wire, write_atomically};
use crate::error::error;
use crate::global::Linkage;
use crate::{Module, Result, Signature};

/// Constants are checksummed and written in pieces that stay in cache between the two.
const PIECE_BYTES: usize = 256 << 10;

/// A host program.
#[derive(Clone, Debug)]
pub struct Program {
    /// The functions that users see.
    pub signatures: Vec<Signature>,
    /// It exports each of them, as [`abi`](crate::internal::abi) says.
    pub bytecode: eyrie_vm::Module,
    /// What a session holds for them.
    pub linkage: Linkage,
}

/// An executable, as a device loads it.
#[derive(Clone, Debug)]
pub struct Code {
    /// Tells a device how to read `bytes`.
    pub format: String,
    /// What the hardware must have, for people to read. The device decides for itself.
    pub features: Vec<String>,
    /// The kernels.
    pub bytes: Vec<u8>,
}

impl From<&NativeExecutable> for Code {
    fn from(executable: &NativeExecutable) -> Self {
        let (features, bytes) = (executable.features.clone(), executable.to_bytes());
        Self { format: NativeExecutable::FORMAT.into(), features, bytes }
    }
}

/// A module that is not written yet. It shares its constants with whatever holds them.
#[derive(Clone, Debug, Default)]
pub struct Image {
    /// What every target's host program binds.
    pub constants: ConstantPool,
    signatures: Vec<Signature>,
    targets: Vec<(String, Vec<u8>, Linkage, Code)>,
}

impl Image {
    /// Adds a target. A session takes the first that its device can run.
    ///
    /// # Panics
    /// If the program's functions are not those of the earlier targets.
    pub fn add_target(&mut self, name: &str, program: Program, code: impl Into<Code>) {
        let is_first = self.targets.is_empty();
        assert!(is_first || self.signatures == program.signatures, "{name} has other functions");
        self.signatures = program.signatures;
        self.targets.push((name.into(), program.bytecode.to_bytes(), program.linkage, code.into()));
    }

    /// Writes the module, from start to end.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (header, description) = self.describe();
        self.write_described(header, &description, out)
    }

    /// Writes the module to `path`, as [`write_atomically`] does.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        write_atomically(path, |out| self.write(out))
    }

    /// The module as it would load from a file. Its constants are copied, once.
    pub fn to_module(&self) -> Result<Module> {
        let (header, description) = self.describe();
        let size = header.file_bytes();
        let bytes = usize::try_from(size).ok().and_then(AlignedBytes::zeroed);
        let mut bytes = bytes
            .ok_or_else(|| error!(OutOfMemory, "out of memory for a module of {size} bytes"))?;
        self.write_described(header, &description, &mut &mut *bytes).expect("the size is known");
        Module::from_bytes(bytes)
    }

    fn describe(&self) -> (Header, Vec<u8>) {
        let targets = self.targets.iter().map(|(name, bytecode, linkage, code)| wire::Target {
            name: name.clone(),
            features: code.features.clone(),
            bytecode: bytecode.clone().into(),
            format: code.format.clone(),
            code: code.bytes.clone().into(),
            globals: encode_all(&linkage.globals),
            initializers: encode_all(&linkage.initializers),
            links: encode_all(&linkage.links),
        });
        let (functions, targets) = (encode_all(&self.signatures), targets.collect());
        let description = wire::Description { required: Vec::new(), functions, targets };
        let description = description.encode_to_vec();
        let header = Header {
            description_checksum: crc32fast::hash(&description),
            description_bytes: description.len() as u64,
            constant_bytes: self.constants.bytes() as u64,
        };
        (header, description)
    }

    fn write_described(
        &self,
        header: Header,
        description: &[u8],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        out.write_all(&header.encode())?;
        out.write_all(description)?;
        let padding = header.constants_start() - header.description_end();
        io::copy(&mut io::repeat(0).take(padding), out)?;
        let mut checksum = crc32fast::Hasher::new();
        for piece in self.constants.chunks().flat_map(|chunk| chunk.chunks(PIECE_BYTES)) {
            checksum.update(piece);
            out.write_all(piece)?;
        }
        out.write_all(&checksum.finalize().to_le_bytes())
    }
}
