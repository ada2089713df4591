//! Checking a module's bytes and taking them apart. The constants are not touched.

use std::collections::HashMap;

use eyrie_types::{ALIGNMENT, AlignedBytes, Bytes};
use prost::Message;

use super::description::decode_all;
use super::header::Header;
use super::wire;
use crate::error::{ensure, error};
use crate::global::{Linkage, Links};
use crate::internal::SignatureExt;
use crate::internal::abi;
use crate::signature::quoted;
use crate::{Error, Result, Signature, Target, TensorSpec};

pub(crate) struct Contents {
    pub signatures: Vec<Signature>,
    pub targets: Vec<Target>,
    pub constants: Bytes,
    pub constants_checksum: u32,
    pub file_bytes: usize,
}

pub(crate) fn read(file: &Bytes) -> Result<Contents> {
    let header = Header::decode(file)?;
    let section = |start: u64, end: u64| {
        file.slice(start as usize..end as usize).expect("the header fits the file")
    };
    let described = section(Header::BYTES as u64, header.description_end());
    ensure!(
        crc32fast::hash(&described) == header.description_checksum,
        InvalidModule,
        "the module is damaged: its description and code fail their checksum"
    );
    let wire::Description { functions, targets, .. } = describe(described)?;
    let signatures = decode_all(functions)?;
    ensure!(!targets.is_empty(), InvalidModule, "the module has no target");
    let targets = targets.into_iter().map(|target| read_target(target, &signatures));
    let targets = targets.collect::<Result<_>>()?;

    let checksum = file.last_chunk().expect("the header fits the file");
    Ok(Contents {
        signatures,
        targets,
        constants: aligned(section(header.constants_start(), header.constants_end()))?,
        constants_checksum: u32::from_le_bytes(*checksum),
        file_bytes: file.len(),
    })
}

fn describe(bytes: Bytes) -> Result<wire::Description> {
    let malformed = |cause| error!(InvalidModule, "the module's description is malformed: {cause}");
    let mut unknown = wire::Preamble::decode(&bytes[..]).map_err(malformed)?.required;
    unknown.retain(|feature| !wire::FEATURES.contains(&feature.as_str()));
    ensure!(
        unknown.is_empty(),
        Unsupported,
        "the module needs a newer runtime: version {} lacks {}",
        env!("CARGO_PKG_VERSION"),
        quoted(unknown.iter().map(String::as_str))
    );
    wire::Description::decode(prost::bytes::Bytes::from_owner(bytes)).map_err(malformed)
}

fn read_target(target: wire::Target, signatures: &[Signature]) -> Result<Target> {
    let bytecode = eyrie_vm::Module::from_bytes(&target.bytecode).map_err(Error::from_vm)?;
    let globals = decode_all(target.globals)?;
    let (initializers, mut links) = (decode_all(target.initializers)?, decode_all(target.links)?);
    links.resize(signatures.len() + initializers.len(), Links::default());

    for (signature, Links { loads, stores, .. }) in signatures.iter().zip(&links) {
        let (name, tensors) = (signature.name(), signature.tensors());
        ensure!(
            describes(signature.inputs(), tensors.inputs(), loads.len())
                && describes(signature.outputs(), tensors.outputs(), stores.len()),
            InvalidModule,
            "the signature of the module's function {name:?} does not fit its code"
        );
    }
    let names = signatures.iter().map(|signature| abi::export_name(signature.name()));
    let names = names.chain((0..initializers.len()).map(abi::initializer_name));
    let functions = signatures.iter().chain(&initializers).map(Signature::tensors);
    let exported: HashMap<_, _> = bytecode.exports().collect();
    let exports = functions.zip(names).zip(&links).map(|((signature, export), links)| {
        let (name, Links { loads, stores, weights }) = (signature.name(), links);
        ensure!(
            loads.len() <= signature.inputs().len()
                && stores.len() <= signature.outputs().len()
                && loads.iter().chain(stores).chain(weights).all(|&n| n < globals.len()),
            InvalidModule,
            "the module has no globals that fit its function {name:?}"
        );
        let sizes = [signature.inputs(), signature.outputs()].map(|specs| {
            vec![eyrie_vm::Type::I64; specs.iter().map(|spec| spec.varying_axes()).sum()]
        });
        let expected = eyrie_vm::Signature::new(&sizes[0], &sizes[1]);
        let export = exported.get(export.as_str()).copied();
        export.filter(|&export| *bytecode.signature(export) == expected).ok_or_else(|| {
            error!(InvalidModule, "the module has no bytecode that fits its function {name:?}")
        })
    });
    Ok(Target {
        name: target.name,
        features: target.features,
        exports: exports.collect::<Result<_>>()?,
        linkage: Linkage { globals, initializers, links },
        bytecode,
        bytecode_bytes: target.bytecode.len(),
        format: target.format,
        code: Bytes::new(target.code),
    })
}

/// Whether the `tensors` that code takes or gives are those that `ports` show a caller, and then
/// `globals` more. A caller in C sizes its arrays by the ports.
fn describes(ports: &[TensorSpec], tensors: &[TensorSpec], globals: usize) -> bool {
    let mut tensors = tensors.iter();
    let is_next = |port: &TensorSpec| {
        let elements = tensors.nth(usize::from(port.is_optional) + usize::from(port.is_sequence));
        elements.is_some_and(|it| {
            it.element == port.element && (port.is_sequence || it.shape == port.shape)
        })
    };
    ports.iter().all(is_next) && tensors.len() == globals
}

/// Kernels may rely on their constants' alignment. A mapped file has it; a caller's bytes may not.
fn aligned(constants: Bytes) -> Result<Bytes> {
    if constants.as_ptr().addr().is_multiple_of(ALIGNMENT) {
        return Ok(constants);
    }
    let size = constants.len();
    let copy = AlignedBytes::copy_of(&constants).map(Bytes::new);
    copy.ok_or_else(|| error!(OutOfMemory, "out of memory for {size} bytes of constants"))
}
