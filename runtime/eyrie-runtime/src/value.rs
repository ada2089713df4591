//! Sequences and optionals, and how they become the tensors that a function's code works on.

use eyrie_types::container::{COLUMNS, MOST_AXES, RANK, SIZES, START};
use eyrie_types::{AlignedBytes, Bytes, ElementType, Tensor, TensorError, TensorExt};

use crate::error::{ensure, error};
use crate::host::check_count;
use crate::internal::TensorSpecExt;
use crate::{Result, Signature, TensorSpec};

/// An input or an output of [`Function::call_values`](crate::Function::call_values).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A tensor, or an optional that holds one.
    Tensor(Tensor),
    /// Tensors of one element type and any shapes, or an optional that holds such.
    Sequence(Vec<Tensor>),
    /// An optional that holds nothing.
    Nothing,
}

/// The tensors that stand for a call's `inputs`.
pub fn pack(signature: &Signature, inputs: &[Value]) -> Result<Vec<Tensor>> {
    check_count(signature, "input", signature.inputs(), inputs.len())?;
    let mut tensors = Vec::new();
    for (spec, input) in signature.inputs().iter().zip(inputs) {
        if spec.is_optional() {
            tensors.push(Tensor::from_slice(&[], &[!matches!(input, Value::Nothing)])?);
        }
        let found = match (input, spec.is_sequence()) {
            (Value::Tensor(tensor), false) => Ok(vec![tensor.clone()]),
            (Value::Sequence(parts), true) => Ok(pack_sequence(spec, parts)?),
            (Value::Nothing, true) if spec.is_optional() => Ok(pack_sequence(spec, &[])?),
            (Value::Nothing, false) if spec.is_optional() => Ok(vec![spec.zeros()?]),
            (Value::Tensor(_), _) => Err("a tensor"),
            (Value::Sequence(_), _) => Err("a sequence"),
            (Value::Nothing, _) => Err("nothing"),
        };
        tensors.extend(found.map_err(|found| {
            error!(InvalidArgument, "input {:?}: expected {spec}, got {found}", spec.name())
        })?);
    }
    Ok(tensors)
}

/// The outputs that a call's `tensors` stand for.
pub fn unpack(signature: &Signature, tensors: Vec<Tensor>) -> Result<Vec<Value>> {
    let mut tensors = tensors.into_iter();
    let mut unpack = |spec: &TensorSpec| {
        let is_present = !spec.is_optional() || tensors.next()?.bytes()[..] != [0];
        let table = if spec.is_sequence() { Some(tensors.next()?) } else { None };
        Some(match (table, tensors.next()?) {
            _ if !is_present => Value::Nothing,
            (Some(table), elements) => Value::Sequence(unpack_sequence(&table, &elements)?),
            (None, tensor) => Value::Tensor(tensor),
        })
    };
    let outputs = signature.outputs().iter().map(|spec| {
        unpack(spec).ok_or_else(|| error!(Internal, "output {:?} is malformed", spec.name()))
    });
    outputs.collect()
}

fn pack_sequence(spec: &TensorSpec, parts: &[Tensor]) -> Result<Vec<Tensor>> {
    let (name, element) = (spec.name(), spec.element_type());
    let total = parts.iter().fold(0usize, |total, part| total.saturating_add(part.bytes().len()));
    let mut bytes = AlignedBytes::zeroed(total).ok_or(TensorError::OutOfMemory(total))?;
    let (mut table, mut start) = (Vec::with_capacity(parts.len() * COLUMNS), 0);
    for part in parts {
        let (found, shape) = (part.element_type(), part.shape());
        ensure!(
            found == element,
            InvalidArgument,
            "input {name:?}: expected {spec}, got one with {found}{shape:?}"
        );
        ensure!(
            shape.len() <= MOST_AXES,
            InvalidArgument,
            "input {name:?}: a tensor in a sequence has at most {MOST_AXES} axes, not {shape:?}"
        );
        let mut row = [1; COLUMNS];
        (row[START], row[RANK]) = (start, shape.len());
        row[SIZES..][..shape.len()].copy_from_slice(shape);
        table.extend(row.map(|entry| entry as i64));
        bytes[start * element.bytes()..][..part.bytes().len()].copy_from_slice(part.bytes());
        start += part.len();
    }
    let table = Tensor::from_slice(&[parts.len(), COLUMNS], &table)?;
    Ok(vec![table, Tensor::new(element, &[start], Bytes::new(bytes))?])
}

/// The tensors share the memory of `elements`.
fn unpack_sequence(table: &Tensor, elements: &Tensor) -> Option<Vec<Tensor>> {
    let element = elements.element_type();
    let entries = table.literals().map(|entry| usize::try_from(entry.to_int()).ok());
    let entries: Vec<_> = entries.collect::<Option<_>>()?;
    let part = |row: &[usize; COLUMNS]| {
        let shape = row[SIZES..].get(..row[RANK])?;
        let start = row[START].checked_mul(element.bytes())?;
        let end = start.checked_add(Tensor::byte_len(element, shape)?)?;
        Tensor::new(element, shape, elements.bytes().slice(start..end)?).ok()
    };
    (table.element_type() == ElementType::I64).then_some(())?;
    entries.as_chunks().0.iter().map(part).collect()
}
