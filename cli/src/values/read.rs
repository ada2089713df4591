//! The values that an `--input` or an `--expected_output` stands for.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use eyrie_runtime::{TensorSpec, Value};
use eyrie_types::{AlignedBytes, Bytes, Tensor, TensorError, TensorExt, npy};

use crate::failure::{Failure, Result};
use crate::terminal::count;
use crate::values::text::TensorType;
use crate::values::{Format, npz, path_of, proto};

const UNTYPED: &str = "a value starts with its type, as in f32=2 or 2x3xf32=1 2 3 4 5 6";

/// Reads values, and remembers how far each `.npy` file has been read.
#[derive(Default)]
pub struct Reader {
    files: HashMap<PathBuf, OpenFile>,
}

struct OpenFile {
    bytes: Bytes,
    /// Where the next array starts.
    next: usize,
}

/// A value as it was read, before it is known what it is for.
pub enum Given {
    Tensor(Tensor),
    /// An array of an archive, with its name if it has one.
    Member(Option<String>, Tensor),
    /// A protobuf does not say which message it is.
    Proto(PathBuf, Bytes),
    /// A scalar without its type.
    Number(String),
}

impl Given {
    /// The name that its file gives it.
    pub fn key(&self) -> Option<&str> {
        if let Given::Member(name, _) = self { name.as_deref() } else { None }
    }

    pub fn value(self, flag: &str, spec: &TensorSpec) -> Result<Value> {
        match self {
            Given::Tensor(tensor) | Given::Member(_, tensor) => Ok(Value::Tensor(tensor)),
            Given::Number(text) => {
                let ty = TensorType { element: spec.element_type(), shape: Vec::new() };
                let scalar = match spec.shape().is_empty() && !spec.is_sequence() {
                    true => ty.parse_elements(Some(&text)),
                    false => Err(Failure::invalid(UNTYPED)),
                };
                scalar.map(Value::Tensor).map_err(|error| error.at(format!("--{flag}={text}")))
            }
            Given::Proto(path, bytes) => proto::decode(bytes, spec).map_err(|error| {
                Failure::invalid(error).at(format!("--{flag}=@{}", path.display()))
            }),
        }
    }
}

impl Reader {
    pub fn read(&mut self, text: &str) -> Result<Vec<Given>> {
        match text.split_at_checked(1) {
            Some((mode @ ("@" | "+" | "*"), path)) => self.read_file(mode, &path_of(path)?),
            _ if text.parse::<f64>().is_ok() => Ok(vec![Given::Number(text.to_owned())]),
            _ => read_typed(text).map(|tensor| vec![Given::Tensor(tensor)]),
        }
    }

    fn read_file(&mut self, mode: &str, path: &Path) -> Result<Vec<Given>> {
        if !self.files.contains_key(path) {
            self.files.insert(path.to_owned(), OpenFile { bytes: contents(path)?, next: 0 });
        }
        let file = self.files.get_mut(path).expect("the file was just opened");
        if npz::is_archive(&file.bytes) {
            let arrays = npz::read(&file.bytes)?.into_iter();
            return Ok(arrays.map(|(name, tensor)| Given::Member(name, tensor)).collect());
        }
        if !file.bytes.starts_with(npy::MAGIC) {
            return read_other(mode, path, &file.bytes).map(|given| vec![given]);
        }
        let mut rest = &file.bytes[if mode == "@" { 0 } else { file.next }..];
        let mut arrays = Vec::new();
        while !rest.is_empty() && (mode == "*" || arrays.is_empty()) {
            arrays.push(npy::read(&mut rest)?);
        }
        file.next = file.bytes.len() - rest.len();
        if arrays.is_empty() && mode == "+" {
            return Err(Failure::invalid("every array in the file has been read"));
        }
        Ok(arrays.into_iter().map(Given::Tensor).collect())
    }
}

fn contents(path: &Path) -> Result<Bytes> {
    std::fs::read(path).map(Bytes::new).map_err(|error| Failure::io("read", path, error))
}

/// A protobuf has no mark to know it by, so its file's name has to say that it is one.
fn read_other(mode: &str, path: &Path, bytes: &Bytes) -> Result<Given> {
    Err(Failure::invalid(match Format::of(path) {
        _ if bytes.is_empty() => "the file is empty",
        Some(Format::Proto) if mode == "@" => {
            return Ok(Given::Proto(path.to_owned(), bytes.clone()));
        }
        Some(Format::Proto) => "a .pb file holds one value; name it with @",
        Some(Format::Npy) => "the file is not a .npy array",
        _ => "the file is not .npy, .npz or .pb; raw bytes need a type, as in 2x3xf32=@x.bin",
    }))
}

/// A type, and then its elements or a file of them.
fn read_typed(text: &str) -> Result<Tensor> {
    let (head, elements) = text.split_once('=').unzip();
    if head.is_none() && Format::of(Path::new(text)).is_some() {
        return Err(Failure::invalid(format!("to read a file, write @{text}")));
    }
    if head.is_none() && !text.contains(char::is_alphabetic) {
        return Err(Failure::invalid(UNTYPED));
    }
    let ty: TensorType = head.unwrap_or(text).parse()?;
    match elements.and_then(|elements| elements.trim_start().strip_prefix('@')) {
        Some(path) => read_raw(&ty, &path_of(path)?),
        None => ty.parse_elements(elements),
    }
}

fn read_raw(ty: &TensorType, path: &Path) -> Result<Tensor> {
    let (bytes, needed) = (contents(path)?, ty.byte_len()?);
    if bytes.starts_with(npy::MAGIC) {
        return Err(Failure::invalid(format!(
            "a .npy file has its own type; write just @{}",
            path.display()
        )));
    }
    if bytes.len() != needed {
        let (needed, given) = (count(needed, "byte"), bytes.len());
        return Err(Failure::invalid(format!("{ty} takes {needed}, but the file has {given}")));
    }
    let data = AlignedBytes::copy_of(&bytes).ok_or(TensorError::OutOfMemory(needed))?;
    let tensor = Tensor::new(ty.element, &ty.shape, Bytes::new(data))?;
    // Kernels rely on the spare bits of a type that is narrower than its byte.
    if ty.element.bits() < 8 {
        let canonical = tensor.literals().map(|element| element.bits() as u8);
        if let Some(n) = canonical.zip(bytes.iter()).position(|(wanted, &byte)| wanted != byte) {
            return Err(Failure::invalid(format!(
                "byte {n} is {:#04x}, which is not a value of {}",
                bytes[n], ty.element
            )));
        }
    }
    Ok(tensor)
}
