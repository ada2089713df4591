//! A host program linked to a device, and the course of one call through it.

use std::sync::Mutex;

use eyrie_hal::{Allocator, Arguments, Buffer, Device, Executable, Loans, Observer, lend};
use eyrie_hal_cpu::NativeExecutable;
use eyrie_types::{Bytes, Tensor};
use eyrie_vm::{Instance, Stack, Value};

use super::arguments::{check_inputs, check_outputs, output_shape, varying_sizes};
use super::frame::{Frame, Recording, Runtime};
use super::{Interruption, imports, lock};
use crate::error::{ensure, error};
use crate::{Error, Module, OutputBuffer, Result, SessionBuilder, Signature, Target, TensorView};

/// On these, native kernels load an element from any address.
const LOADS_UNALIGNED: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));

pub(crate) struct Engine {
    pub module: Module,
    target: usize,
    instance: Instance<Runtime>,
    resources: Resources,
    /// One for each call that has ever run at once.
    #[expect(clippy::vec_box, reason = "a call moves its workspace in and out")]
    workspaces: Mutex<Vec<Box<Workspace>>>,
}

/// What every call uses of the device.
pub(super) struct Resources {
    pub device: Box<dyn Device>,
    pub allocator: Allocator,
    pub executable: Executable,
    constants: Buffer,
    /// What a buffer's number names while it has no memory.
    pub vacant: Buffer,
    observer: Option<Observer>,
    pub recording_observer: Option<super::observe::RecordingObserver>,
    reads_unaligned: bool,
}

/// The lists that a call fills, kept so that the next one allocates nothing.
struct Workspace {
    stack: Stack,
    recording: Recording,
    /// The sizes that the bytecode returned.
    sizes: Vec<usize>,
}

impl Engine {
    pub fn new(module: &Module, options: &SessionBuilder) -> Result<Self> {
        let device = options.device.open(options.threads)?;
        let (target, executable) = match &options.kernels {
            Some(kernels) => (0, kernels.clone()),
            None => load_first_usable(&*device, module.targets(), options)?,
        };
        let Target { bytecode, format, .. } = &module.targets()[target];
        let constants = Buffer::from_bytes(module.0.constants.clone());
        let resources = Resources {
            constants: device.import(constants, device.allocator()).map_err(Error::from_hal)?,
            vacant: device
                .import(Buffer::from_bytes(Bytes::new([])), device.allocator())
                .map_err(Error::from_hal)?,
            allocator: device.allocator().with_limit(options.memory_limit.unwrap_or(usize::MAX)),
            observer: options.observer.clone(),
            recording_observer: options.recording_observer.clone(),
            reads_unaligned: LOADS_UNALIGNED && format == NativeExecutable::FORMAT,
            executable,
            device,
        };

        // An initialiser runs as a call without inputs or outputs.
        let Workspace { mut stack, mut recording, .. } = resources.workspace();
        let signature = Signature::new("", Vec::new(), Vec::new());
        let mut frame = Frame::new(&resources, &mut recording, &signature, &[], false);
        let imports = imports::link(bytecode, &options.imports)?;
        let instance = Instance::new(bytecode.clone(), &imports, &mut stack, &mut frame);
        let instance = instance.map_err(Error::from_vm)?;
        frame.flush()?;
        Ok(Self {
            module: module.clone(),
            target,
            instance,
            resources,
            workspaces: Mutex::default(),
        })
    }

    pub fn target(&self) -> &Target {
        &self.module.targets()[self.target]
    }

    pub fn call(
        &self,
        function: usize,
        interruption: &Interruption,
        inputs: &[TensorView],
    ) -> Result<Vec<Tensor>> {
        let signature = self.module.functions()[function].tensors();
        self.in_workspace(interruption, |workspace| {
            lend(|loans| self.run(function, workspace, loans, inputs, None))?;
            // An output is not copied if it has no other name.
            workspace
                .recording
                .arguments
                .buffers
                .truncate(1 + inputs.len() + signature.outputs().len());
            let buffers = workspace.recording.arguments.buffers.drain(1..).skip(inputs.len());
            let mut sizes = workspace.sizes.iter().copied();
            let mut results = Vec::with_capacity(signature.outputs().len());
            for (spec, buffer) in signature.outputs().iter().zip(buffers) {
                let shape = output_shape(spec, &mut sizes);
                let tensor = buffer.into_tensor(0, spec.element_type(), &shape);
                results.push(tensor.map_err(Error::from_hal)?);
            }
            Ok(results)
        })
    }

    pub fn call_into(
        &self,
        function: usize,
        interruption: &Interruption,
        inputs: &[TensorView],
        outputs: &mut [OutputBuffer],
    ) -> Result<()> {
        let signature = self.module.functions()[function].tensors();
        outputs.iter_mut().for_each(OutputBuffer::clear);
        check_outputs(signature, outputs)?;
        self.in_workspace(interruption, |workspace| {
            lend(|loans| self.run(function, workspace, loans, inputs, Some(&mut *outputs)))?;
            let mut sizes = workspace.sizes.iter().copied();
            for (spec, output) in signature.outputs().iter().zip(outputs) {
                let shape = output_shape(spec, &mut sizes);
                let bytes = Tensor::byte_len(output.element, &shape);
                let fits = bytes.is_some_and(|bytes| bytes <= output.bytes.len());
                ensure!(fits, Internal, "output {:?} is larger than was written", spec.name());
                output.shape = shape;
            }
            Ok(())
        })
    }

    /// Runs `call` in a workspace of its own, and then releases every buffer but the constants.
    fn in_workspace<T>(
        &self,
        interruption: &Interruption,
        call: impl FnOnce(&mut Workspace) -> Result<T>,
    ) -> Result<T> {
        let spare = lock(&self.workspaces).pop();
        let mut workspace = spare.unwrap_or_else(|| Box::new(self.resources.workspace()));
        workspace.stack.limits.deadline = interruption.deadline;
        workspace.stack.limits.cancel.clone_from(&interruption.cancel);
        workspace.recording.arguments.interrupt.clone_from(&interruption.interrupt);
        let outcome = call(&mut workspace);
        workspace.recording.commands.clear();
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
        outputs: Option<&'data mut [OutputBuffer]>,
    ) -> Result<()> {
        let signature = self.module.functions()[function].tensors();
        let _span = tracing::debug_span!("call", function = signature.name()).entered();
        check_inputs(signature, inputs)?;

        let (buffers, outputs_are_lent) = (&mut recording.arguments.buffers, outputs.is_some());
        for input in inputs {
            buffers.push(self.resources.import(input, loans).map_err(Error::from_hal)?);
        }
        match outputs {
            Some(outputs) => buffers.extend(outputs.iter_mut().map(|o| loans.writable(o.bytes))),
            None => {
                buffers.extend(signature.outputs().iter().map(|_| self.resources.vacant.clone()))
            }
        }

        let mut frame = Frame::new(&self.resources, recording, signature, inputs, outputs_are_lent);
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

impl Resources {
    fn workspace(&self) -> Workspace {
        let arguments = Arguments {
            buffers: vec![self.constants.clone()],
            allocator: Some(self.allocator.clone()),
            observer: self.observer.clone(),
            ..Arguments::default()
        };
        let recording = Recording { commands: Default::default(), arguments };
        Workspace { stack: Stack::new(), recording, sizes: Vec::new() }
    }

    /// An input as a buffer: the caller's own memory wherever the kernels can read that.
    fn import<'data>(
        &self,
        input: &TensorView<'data>,
        loans: &Loans<'data>,
    ) -> eyrie_hal::Result<Buffer> {
        let (bytes, width) = (input.bytes(), input.element_type().bytes());
        if self.reads_unaligned || bytes.as_ptr().addr().is_multiple_of(width) {
            self.device.import(loans.read_only(bytes), &self.allocator)
        } else {
            self.allocator.allocate_copy(bytes)
        }
    }
}

fn load_first_usable(
    device: &dyn Device,
    targets: &[Target],
    options: &SessionBuilder,
) -> Result<(usize, Executable)> {
    let mut refusals = Vec::new();
    for (index, target) in targets.iter().enumerate() {
        let name = target.name.escape_debug();
        if options.refuses_native_code && target.format == NativeExecutable::FORMAT {
            refusals.push(format!("target {name}: the session refuses native code"));
            continue;
        }
        match device.load(&target.format, &target.code) {
            Ok(executable) => return Ok((index, executable)),
            Err(eyrie_hal::Error::Unsupported(reason)) => {
                refusals.push(format!("target {name}: {reason}"));
            }
            Err(eyrie_hal::Error::Invalid(reason)) => {
                return Err(error!(InvalidModule, "target {name}: {reason}"));
            }
            Err(error) => return Err(Error::from_hal(error)),
        }
    }
    Err(error!(Unsupported, "the module cannot run here: {}", refusals.join("; ")))
}
