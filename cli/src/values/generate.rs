//! Inputs for a benchmark or a comparison that was not given them.

use std::collections::BTreeMap;

use eyrie_runtime::{Dim, TensorSpec, Value};
use eyrie_types::{ElementType, Literal, Tensor};

use crate::failure::{Failure, Result};
use crate::values::text::TensorType;

/// The size that each symbol has in the inputs that were given.
pub fn bound_sizes<'a>(
    specs: &'a [TensorSpec],
    inputs: &'a [Option<Value>],
) -> impl Iterator<Item = (&'a TensorSpec, &'a str, usize)> {
    let given = specs.iter().zip(inputs).filter_map(|(spec, input)| match input {
        Some(Value::Tensor(tensor)) => Some((spec, tensor)),
        _ => None,
    });
    let alike = given.filter(|(spec, input)| spec.shape().len() == input.shape().len());
    alike.flat_map(|(spec, input)| {
        spec.shape().iter().zip(input.shape()).filter_map(move |(dim, &size)| match dim {
            Dim::Symbol(name) => Some((spec, name.as_str(), size)),
            _ => None,
        })
    })
}

/// A tensor that `spec` accepts, with 1 for each symbol that `sizes` lacks.
///
/// Floats are spread over -1..1, since zeros can be quicker than real data. Integers are 1, which
/// is a mask that hides nothing, a safe divisor, and an index into nearly any table. Bytes are
/// data, such as pixels, and take any value. Each input has numbers of its own.
pub fn generate(spec: &TensorSpec, sizes: &BTreeMap<&str, usize>) -> Result<Tensor> {
    if spec.is_sequence() {
        let name = spec.name();
        return Err(Failure::invalid(format!(
            "input {name:?} is a sequence, so give it with --input"
        )));
    }
    let size = |dim: &Dim| match dim {
        Dim::Fixed(size) => Ok(*size),
        Dim::Symbol(name) => Ok(sizes.get(name.as_str()).copied().unwrap_or(1)),
        _ => Err(Failure::invalid(format!(
            "input {:?} has a size of {dim}, so give it with --input",
            spec.name()
        ))),
    };
    let element = spec.element_type();
    let ty = TensorType { element, shape: spec.shape().iter().map(size).collect::<Result<_>>()? };
    let seed = spec.name().bytes().fold(0_u64, |seed, byte| seed.rotate_left(7) ^ u64::from(byte));
    let mut random = fastrand::Rng::with_seed(seed);
    let element = element.part();
    ty.fill(|_| match element {
        ElementType::I8 | ElementType::U8 => Literal::from_bits(element, random.u8(..).into()),
        _ if element.is_float() => Literal::from_f64(element, 2.0 * random.f64() - 1.0),
        _ => Literal::from_f64(element, 1.0),
    })
}
