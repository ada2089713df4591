//! The course of one call: its arguments, its globals, its bytecode and its results.

use eyrie_hal::{Loans, lend};
use eyrie_types::Tensor;
use eyrie_vm::{Stack, Value};

use super::arguments::{check_count, check_inputs, check_outputs, output_shape, varying_sizes};
use super::engine::{Engine, Resources};
use super::extension::prefix;
use super::frame::{Frame, Recording};
use super::{Interruption, lock};
use crate::error::ensure;
use crate::internal::abi::Buffers;
use crate::internal::{SignatureExt, TensorSpecExt};
use crate::{Error, OutputBuffer, Result, Signature, TensorView};

/// The lists that a call fills, kept so that the next one allocates nothing.
pub(super) struct Workspace {
    pub stack: Stack,
    pub recording: Recording,
    /// The sizes that the bytecode returned.
    pub sizes: Vec<usize>,
}

impl Engine {
    /// What the code of a function takes and gives. The initialisers follow the module's functions.
    fn signature(&self, function: usize) -> &Signature {
        let functions = self.module.functions();
        let initializer = || &self.target().linkage.initializers[function - functions.len()];
        functions.get(function).unwrap_or_else(initializer).tensors()
    }

    pub fn call(
        &self,
        function: usize,
        interruption: &Interruption,
        inputs: &[TensorView],
    ) -> Result<Vec<Tensor>> {
        self.transact(function, interruption, inputs, None)
    }

    pub fn call_into(
        &self,
        function: usize,
        interruption: &Interruption,
        inputs: &[TensorView],
        outputs: &mut [OutputBuffer],
    ) -> Result<()> {
        outputs.iter_mut().for_each(OutputBuffer::clear);
        self.transact(function, interruption, inputs, Some(outputs)).map(drop)
    }

    /// Calls a function with its globals, and stores what it gives for them if it succeeds.
    fn transact(
        &self,
        function: usize,
        interruption: &Interruption,
        inputs: &[TensorView],
        lent: Option<&mut [OutputBuffer]>,
    ) -> Result<Vec<Tensor>> {
        let (signature, links) = (self.signature(function), &self.target().linkage.links[function]);
        let own_inputs = &signature.inputs()[..signature.inputs().len() - links.loads.len()];
        let own_outputs = &signature.outputs()[..signature.outputs().len() - links.stores.len()];
        if let Some(lent) = &lent {
            check_count(signature, "output", own_outputs, lent.len())?;
            check_outputs(own_outputs, lent)?;
        }
        check_count(signature, "input", own_inputs, inputs.len())?;

        let turn = (!links.stores.is_empty()).then(|| self.state.take_turn(interruption));
        let (turn, loaded) = (turn.transpose()?, self.state.load(&links.loads));
        let mut all = Vec::new();
        if !loaded.is_empty() {
            all.extend(inputs.iter().cloned().chain(loaded.iter().map(TensorView::from)));
        }
        let (inputs, lent) = (if all.is_empty() { inputs } else { &all }, lent.unwrap_or_default());
        // A GPU cannot write the caller's memory, so there the results are copied afterwards.
        let resources = &self.resources;
        let (written, copied) =
            lent.split_at_mut(if resources.is_remote() { 0 } else { lent.len() });
        let outcome = self.in_workspace(interruption, |workspace| {
            lend(|loans| self.run(function, workspace, loans, inputs, &mut *written))?;
            workspace.collect(resources, signature, self.numbers(function), written)
        });
        let mut results = resources.conclude(outcome?, own_outputs, copied)?;
        if let Some(turn) = turn {
            turn.store(&links.stores, results.drain(results.len() - links.stores.len()..));
        }
        Ok(results)
    }

    fn numbers(&self, function: usize) -> Buffers {
        let signature = self.signature(function);
        let inputs = signature.inputs().len() + self.weights[function].len();
        Buffers { inputs, outputs: signature.outputs().len() }
    }

    /// Runs `call` in a workspace of its own, and then releases every buffer but the constants.
    fn in_workspace<T>(
        &self,
        interruption: &Interruption,
        call: impl FnOnce(&mut Workspace) -> Result<T>,
    ) -> Result<T> {
        let spare = lock(&self.workspaces).pop();
        let mut workspace = spare.unwrap_or_else(|| Box::new(self.resources.workspace()));
        workspace.heed(interruption);
        // Commands that are still running may write to a cache, whose claim is given up below.
        let outcome = call(&mut workspace).inspect_err(|_| drop(self.resources.wait()));
        workspace.recording.commands.clear();
        workspace.recording.extensions.clear();
        workspace.recording.dispatches = 0;
        workspace.recording.arguments.buffers.truncate(1);
        lock(&self.workspaces).push(workspace);
        outcome
    }

    /// Runs a function to its end. Its results are then the workspace's buffers and sizes.
    fn run<'data>(
        &self,
        function: usize,
        Workspace { stack, recording, sizes }: &mut Workspace,
        loans: &Loans<'data>,
        inputs: &'data [TensorView],
        lent: &'data mut [OutputBuffer],
    ) -> Result<()> {
        let signature = self.signature(function);
        let _span = tracing::debug_span!("call", function = signature.name()).entered();
        let own_inputs = inputs.len() - self.target().linkage.links[function].loads.len();
        check_inputs(signature, inputs, own_inputs)?;

        let (resources, buffers) = (&self.resources, &mut recording.arguments.buffers);
        for (position, input) in inputs.iter().enumerate() {
            let mut extended = signature.outputs().iter().filter_map(|spec| spec.extends());
            // Reserving the output finds such an input's runs where they are.
            buffers.push(if prefix(input).is_some() && extended.any(|(n, _)| n == position) {
                resources.vacant.clone()
            } else {
                resources.import(input, || loans.read_only(input.bytes()))?
            });
        }
        buffers.extend_from_slice(&self.weights[function]);
        let (lent_outputs, numbers) = (lent.len(), self.numbers(function));
        buffers.extend(lent.iter_mut().map(|output| loans.writable(output.bytes)));
        buffers.resize(numbers.local(0), resources.vacant.clone());

        let mut frame =
            Frame { resources, recording, signature, inputs, own_inputs, lent_outputs, numbers };
        let arguments = varying_sizes(signature, inputs).map(Value::I64);
        let export = self.target().exports[function];
        let results = self.instance.call(stack, &mut frame, export, arguments);
        sizes.clear();
        sizes.extend(results.map_err(Error::from_vm)?.map(|size| match size {
            Value::I64(size) => usize::try_from(size).unwrap_or(usize::MAX),
            _ => unreachable!("loading checked the bytecode's signature"),
        }));
        frame.flush()
    }
}

impl Workspace {
    /// Lets `interruption` stop the bytecode and the commands.
    pub fn heed(&mut self, interruption: &Interruption) {
        self.stack.limits.deadline = interruption.deadline;
        self.stack.limits.cancel.clone_from(&interruption.cancel);
        self.recording.arguments.interrupt.clone_from(&interruption.interrupt);
    }

    /// After a run: gives the `lent` outputs their shapes, and returns the others.
    fn collect(
        &mut self,
        resources: &Resources,
        signature: &Signature,
        numbers: Buffers,
        lent: &mut [OutputBuffer],
    ) -> Result<Vec<Tensor>> {
        let Recording { arguments, extensions, .. } = &mut self.recording;
        // An output is not copied if it has no other name.
        arguments.buffers.truncate(numbers.local(0));
        let buffers = arguments.buffers.drain(1..).skip(numbers.inputs);
        let mut sizes = self.sizes.iter().copied();
        let mut results = Vec::with_capacity(numbers.outputs - lent.len());
        for (position, (spec, buffer)) in signature.outputs().iter().zip(buffers).enumerate() {
            let (element, shape) = (spec.element_type(), output_shape(spec, &mut sizes));
            let extension = extensions.iter().position(|e| e.output == numbers.output(position));
            if let Some(output) = lent.get_mut(position) {
                let bytes = Tensor::byte_len(element, &shape);
                let fits = bytes.is_some_and(|bytes| bytes <= output.bytes.len());
                ensure!(fits, Internal, "output {:?} is larger than was written", spec.name());
                output.shape = shape;
            } else if let Some(extension) = extension {
                results.push(
                    extensions.swap_remove(extension).finish(resources, buffer, element, &shape)?,
                );
            } else {
                results.push(resources.tensor(buffer, element, &shape)?);
            }
        }
        Ok(results)
    }
}
