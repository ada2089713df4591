//! Holding a call's arguments against its signature. The bytecode checks the symbolic sizes.

use std::fmt::Display;

use crate::error::{ensure, error};
use crate::signature::quoted;
use crate::view::Shape;
use crate::{Dim, Error, OutputBuffer, Result, Signature, TensorSpec, TensorView};

/// The first `own` inputs are the caller's, and the rest are globals.
pub(super) fn check_inputs(signature: &Signature, inputs: &[TensorView], own: usize) -> Result<()> {
    for (position, (spec, input)) in signature.inputs().iter().zip(inputs).enumerate() {
        let fits = |(dim, size): (&Dim, &usize)| match dim {
            Dim::Fixed(fixed) => fixed == size,
            _ => i64::try_from(*size).is_ok(),
        };
        if input.element_type() != spec.element_type()
            || input.shape().len() != spec.shape().len()
            || !spec.shape().iter().zip(input.shape()).all(fits)
        {
            return Err(wrong_input(spec, input, position < own, ""));
        }
    }
    Ok(())
}

#[cold]
pub(super) fn wrong_input(
    spec: &TensorSpec,
    input: &TensorView,
    is_own: bool,
    detail: impl Display,
) -> Error {
    let noun = if is_own { "input" } else { "global" };
    error!(InvalidArgument, "{noun} {:?}: expected {spec}, got {input:?}{detail}", spec.name())
}

pub(super) fn check_outputs(specs: &[TensorSpec], outputs: &[OutputBuffer]) -> Result<()> {
    for (spec, OutputBuffer { element, bytes, .. }) in specs.iter().zip(outputs) {
        let name = spec.name();
        ensure!(
            *element == spec.element_type(),
            InvalidArgument,
            "output {name:?}: expected a buffer for {spec}, got one of {element}"
        );
        ensure!(
            bytes.is_empty() || bytes.as_ptr().addr().is_multiple_of(element.part().bytes()),
            InvalidArgument,
            "output {name:?}: the buffer is not aligned for {element}"
        );
    }
    Ok(())
}

/// Checks that a result of so many `bytes` fits the caller's buffer.
pub(super) fn check_room(spec: &TensorSpec, bytes: usize, room: usize) -> Result<()> {
    let name = spec.name();
    ensure!(
        bytes <= room,
        InvalidArgument,
        "output {name:?}: expected a buffer of at least {bytes} bytes, got {room}"
    );
    Ok(())
}

pub(crate) fn check_count(
    signature: &Signature,
    noun: &str,
    specs: &[TensorSpec],
    got: usize,
) -> Result<()> {
    let expected = specs.len();
    ensure!(
        got == expected,
        InvalidArgument,
        "{:?} has {expected} {noun}{} ({}), and the call has {got}",
        signature.name(),
        if expected == 1 { "" } else { "s" },
        quoted(specs.iter().map(TensorSpec::name))
    );
    Ok(())
}

/// The sizes that the bytecode takes: those that the signature does not fix.
pub(super) fn varying_sizes(
    signature: &Signature,
    inputs: &[TensorView],
) -> impl Iterator<Item = i64> {
    let dims = signature.inputs().iter().zip(inputs);
    let dims = dims.flat_map(|(spec, input)| spec.shape().iter().zip(input.shape()));
    dims.filter(|(dim, _)| !matches!(dim, Dim::Fixed(_))).map(|(_, &size)| size as i64)
}

/// An output's shape, given the next of the sizes that the bytecode returned.
pub(super) fn output_shape(spec: &TensorSpec, varying: &mut impl Iterator<Item = usize>) -> Shape {
    let size = |dim: &Dim| match dim {
        Dim::Fixed(size) => *size,
        _ => varying.next().expect("loading checked the bytecode's signature"),
    };
    spec.shape().iter().map(size).collect()
}
