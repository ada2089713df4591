//! Starting a session: finding its parameters, and running its initialisers.

use eyrie_hal::{Arguments, Buffer, CommandBuffer, Pattern, Span};
use eyrie_types::{Bytes, Tensor};

use super::engine::Engine;
use super::{Interruption, lock};
use crate::error::error;
use crate::global::{Initial, Links};
use crate::parameters::Parameters;
use crate::{Error, Global, Result, TensorSpec};

impl Engine {
    pub(super) fn start(
        &mut self,
        parameters: &Parameters,
        interruption: &Interruption,
    ) -> Result<()> {
        let module = self.module.clone();
        let linkage = &module.targets()[self.target].linkage;
        let (globals, functions) = (&linkage.globals, module.functions().len());
        let values = globals.iter().map(|global| initial(global, &module.0.constants, parameters));
        *lock(&self.state.values) = values.collect::<Result<_>>()?;
        self.weights = vec![Vec::new(); linkage.links.len()];
        if globals.is_empty() {
            return Ok(());
        }

        for (initializer, links) in linkage.links.iter().enumerate().skip(functions) {
            self.weights[initializer] = self.prepare(links)?;
            self.call(initializer, interruption, &[])?;
            self.weights[initializer].clear();
        }
        let mut is_kept = Vec::from_iter(globals.iter().map(Global::is_mutable));
        for (function, links) in linkage.links[..functions].iter().enumerate() {
            self.weights[function] = self.prepare(links)?;
            links.loads.iter().for_each(|&global| is_kept[global] = true);
        }
        self.set_zeros((0..globals.len()).filter(|&global| is_kept[global]))?;
        // A parameter that has been packed is needed no longer, and nor is the memory for packing it.
        let mut values = lock(&self.state.values);
        values.iter_mut().zip(is_kept).filter(|(_, kept)| !kept).for_each(|(old, _)| *old = None);
        self.resources.allocator.trim();
        Ok(())
    }

    /// Makes sure that each global which a function reads is on the device, and returns its weights.
    fn prepare(&self, links: &Links) -> Result<Vec<Buffer>> {
        self.set_zeros(links.loads.iter().chain(&links.weights).copied())?;
        for &global in links.loads.iter().chain(&links.weights) {
            let placed = self.resources.place(&self.state.load(&[global])[0])?;
            lock(&self.state.values)[global] = Some(placed);
        }
        let import = |tensor: &Tensor| {
            self.resources.import(&tensor.into(), || Buffer::from_bytes(tensor.bytes().clone()))
        };
        self.state.load(&links.weights).iter().map(import).collect()
    }

    /// Zeros are made only for the globals that no initialiser sets before they are read.
    fn set_zeros(&self, globals: impl Iterator<Item = usize>) -> Result<()> {
        let mut values = lock(&self.state.values);
        for global in globals {
            if values[global].is_none() {
                values[global] = Some(self.zeros(self.target().linkage.globals[global].spec())?);
            }
        }
        Ok(())
    }

    fn zeros(&self, spec: &TensorSpec) -> Result<Tensor> {
        let (element, shape) = (spec.element_type(), spec.least_shape());
        let len = Tensor::byte_len(element, &shape).unwrap_or(usize::MAX);
        let make = || {
            let buffer = self.resources.allocator.allocate(len).map_err(Error::from_hal)?;
            let mut commands = CommandBuffer::new();
            commands.fill(Span::whole(&buffer), Pattern::ZERO);
            self.resources
                .device
                .execute(&commands, &Arguments::default())
                .map_err(Error::from_hal)?;
            drop(commands);
            self.resources.tensor(buffer, element, &shape)
        };
        make().map_err(|error| error.at(format_args!("global {:?}", spec.name())))
    }
}

fn initial(global: &Global, constants: &Bytes, parameters: &Parameters) -> Result<Option<Tensor>> {
    let (name, element) = (global.spec.name(), global.spec.element_type());
    match &global.initial {
        Initial::Zeros => Ok(None),
        Initial::Parameter { scope, key } => parameters.get(scope, key, &global.spec).map(Some),
        Initial::Constant { offset, shape } => {
            let end = Tensor::byte_len(element, shape).and_then(|len| offset.checked_add(len));
            let bytes = end.and_then(|end| constants.slice(*offset..end));
            let outside =
                || error!(InvalidModule, "the global {name:?} lies outside the constants");
            Ok(Some(Tensor::new(element, shape, bytes.ok_or_else(outside)?)?))
        }
    }
}
