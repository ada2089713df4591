//! Between the runtime's types and the messages that a file holds, which change apart.

use eyrie_types::{ElementType, ElementTypeExt};

use super::wire;
use crate::error::{ensure, error};
use crate::global::{Initial, Links};
use crate::internal::SignatureExt;
use crate::{Dim, Global, Result, Signature, TensorSpec};

/// Far more than a compiler gives a tensor, and few enough to recurse on.
const MOST_AXES: usize = 1024;

/// Something that a file holds as a message.
pub(super) trait Described: Sized {
    type Message;

    fn encode(&self) -> Self::Message;
    fn decode(message: Self::Message) -> Result<Self>;
}

pub(super) fn encode_all<T: Described>(items: &[T]) -> Vec<T::Message> {
    items.iter().map(T::encode).collect()
}

pub(super) fn decode_all<T: Described>(messages: Vec<T::Message>) -> Result<Vec<T>> {
    messages.into_iter().map(T::decode).collect()
}

impl Described for usize {
    type Message = u64;

    fn encode(&self) -> u64 {
        *self as u64
    }

    fn decode(number: u64) -> Result<Self> {
        let too_large =
            |_| error!(Unsupported, "the module has a size of {number}, which is too large");
        // The bytecode and the C interface hold sizes as signed numbers.
        isize::try_from(number).map(isize::cast_unsigned).map_err(too_large)
    }
}

impl Described for Signature {
    type Message = wire::Function;

    fn encode(&self) -> wire::Function {
        let ports = |of: &Signature| wire::Ports {
            inputs: encode_all(&of.inputs),
            outputs: encode_all(&of.outputs),
        };
        let tensors = self.tensors.as_deref().map(ports);
        wire::Function { name: self.name.clone(), ports: ports(self), tensors }
    }

    fn decode(wire::Function { name, ports, tensors }: wire::Function) -> Result<Self> {
        let signature = |wire::Ports { inputs, outputs }| -> Result<_> {
            Ok(Signature::new(&name, decode_all(inputs)?, decode_all(outputs)?))
        };
        let tensors = tensors.map(signature).transpose()?.map(Box::new);
        Ok(Signature { tensors, ..signature(ports)? })
    }
}

impl Described for TensorSpec {
    type Message = wire::Tensor;

    fn encode(&self) -> wire::Tensor {
        wire::Tensor {
            name: self.name.clone(),
            element: self.element.code().into(),
            shape: encode_all(&self.shape),
            is_sequence: self.is_sequence,
            is_optional: self.is_optional,
            is_bare_scalar: self.is_bare_scalar,
            extended_input: self.extends.map(|(input, _)| input.encode()),
            extended_axis: self.extends.map_or(0, |(_, axis)| axis.encode()),
        }
    }

    fn decode(message: wire::Tensor) -> Result<Self> {
        let wire::Tensor { name, element, is_sequence, is_optional, is_bare_scalar, .. } = message;
        let element = ElementType::from_code(element).ok_or_else(|| {
            error!(Unsupported, "{name:?} has element type {element}, which needs a newer runtime")
        })?;
        let input = message.extended_input.map(usize::decode).transpose()?;
        let extends = input.zip(Some(usize::decode(message.extended_axis)?));
        let rank = message.shape.len();
        ensure!(rank <= MOST_AXES, InvalidModule, "the module's tensor {name:?} has {rank} axes");
        let shape = decode_all(message.shape)?;
        Ok(Self { name, element, shape, is_sequence, is_optional, is_bare_scalar, extends })
    }
}

impl Described for Dim {
    type Message = wire::Axis;

    fn encode(&self) -> wire::Axis {
        let size = match self {
            Dim::Fixed(size) => wire::Size::Fixed(size.encode()),
            Dim::Symbol(name) => wire::Size::Symbol(name.clone()),
            Dim::Expression(text) => wire::Size::Expression(text.clone()),
        };
        wire::Axis { size: Some(size) }
    }

    fn decode(axis: wire::Axis) -> Result<Self> {
        match axis.size {
            Some(wire::Size::Fixed(size)) => usize::decode(size).map(Dim::Fixed),
            Some(wire::Size::Symbol(name)) => Ok(Dim::Symbol(name)),
            Some(wire::Size::Expression(text)) => Ok(Dim::Expression(text)),
            None => Err(error!(InvalidModule, "the module has an axis without a size")),
        }
    }
}

impl Described for Global {
    type Message = wire::Global;

    fn encode(&self) -> wire::Global {
        let initial = match self.initial.clone() {
            Initial::Zeros => None,
            Initial::Constant { offset, shape } => {
                let (offset, shape) = (offset.encode(), encode_all(&shape));
                Some(wire::Initial::Constant(wire::Constant { offset, shape }))
            }
            Initial::Parameter { scope, key } => {
                Some(wire::Initial::Parameter(wire::Parameter { scope, key }))
            }
        };
        wire::Global { tensor: self.spec.encode(), is_mutable: self.is_mutable, initial }
    }

    fn decode(wire::Global { tensor, is_mutable, initial }: wire::Global) -> Result<Self> {
        let initial = match initial {
            None => Initial::Zeros,
            Some(wire::Initial::Constant(wire::Constant { offset, shape })) => {
                Initial::Constant { offset: usize::decode(offset)?, shape: decode_all(shape)? }
            }
            Some(wire::Initial::Parameter(wire::Parameter { scope, key })) => {
                Initial::Parameter { scope, key }
            }
        };
        Ok(Self { spec: TensorSpec::decode(tensor)?, is_mutable, initial })
    }
}

impl Described for Links {
    type Message = wire::Links;

    fn encode(&self) -> wire::Links {
        let [loads, stores, weights] =
            [&self.loads, &self.stores, &self.weights].map(|globals| encode_all(globals));
        wire::Links { loads, stores, weights }
    }

    fn decode(wire::Links { loads, stores, weights }: wire::Links) -> Result<Self> {
        let [loads, stores, weights] = [loads, stores, weights].map(decode_all);
        Ok(Self { loads: loads?, stores: stores?, weights: weights? })
    }
}
