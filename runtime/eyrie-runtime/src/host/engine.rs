//! A host program linked to a device, and the course of one call through it.

use std::sync::Mutex;

use eyrie_hal::{Allocator, Arguments, Buffer, Device, Executable, Loans, Observer, lend};
use eyrie_hal_cpu::NativeExecutable;
use eyrie_types::{Bytes, ElementType, Tensor};
use eyrie_vm::{Instance, Stack, Value};

use super::arguments::{check_count, check_inputs, check_outputs, output_shape, varying_sizes};
use super::extension::prefix;
use super::frame::{Frame, Recording, Runtime};
use super::state::State;
use super::{Interruption, imports, lock};
use crate::abi::Buffers;
use crate::error::{ensure, error};
use crate::signature::quoted;
use crate::{Error, Module, OutputBuffer, Result, SessionBuilder, Signature, Target, TensorView};

/// On these, native kernels load an element from any address.
const LOADS_UNALIGNED: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));

pub(crate) struct Engine {
    pub module: Module,
    pub(super) target: usize,
    instance: Instance<Runtime>,
    pub(super) resources: Resources,
    pub(super) state: State,
    /// For each function, the buffers that follow its inputs.
    pub(super) weights: Vec<Vec<Buffer>>,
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

        // The bytecode's own initialiser runs as a call without inputs or outputs.
        let Workspace { mut stack, mut recording, .. } = resources.workspace();
        let mut frame = Frame {
            resources: &resources,
            recording: &mut recording,
            signature: &Signature::new("", Vec::new(), Vec::new()),
            inputs: &[],
            own_inputs: 0,
            lent_outputs: 0,
            numbers: Buffers { inputs: 0, outputs: 0 },
        };
        let imports = imports::link(bytecode, &options.imports)?;
        let instance = Instance::new(bytecode.clone(), &imports, &mut stack, &mut frame);
        let instance = instance.map_err(Error::from_vm)?;
        frame.flush()?;
        let mut engine = Self {
            state: State::default(),
            weights: Vec::new(),
            module: module.clone(),
            target,
            instance,
            resources,
            workspaces: Mutex::default(),
        };
        engine.start(&options.parameters)?;
        Ok(engine)
    }

    pub fn target(&self) -> &Target {
        &self.module.targets()[self.target]
    }

    /// The value of the mutable global of this name.
    pub fn global(&self, name: &str) -> Result<Tensor> {
        let globals = self.target().linkage.globals.iter().enumerate();
        let mutable = globals.filter(|(_, global)| global.is_mutable());
        let names = mutable.map(|(position, global)| (position, global.spec().name()));
        let (position, _) = names.clone().find(|(_, own)| *own == name).ok_or_else(|| {
            let names = quoted(names.map(|(_, name)| name));
            error!(InvalidArgument, "the module has no mutable global {name:?}; it has {names}")
        })?;
        Ok(self.state.load(&[position]).remove(0))
    }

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
        let mut results = self.in_workspace(interruption, |workspace| {
            lend(|loans| self.run(function, workspace, loans, inputs, &mut *lent))?;
            workspace.collect(signature, self.numbers(function), lent)
        })?;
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
        workspace.stack.limits.deadline = interruption.deadline;
        workspace.stack.limits.cancel.clone_from(&interruption.cancel);
        workspace.recording.arguments.interrupt.clone_from(&interruption.interrupt);
        let outcome = call(&mut workspace);
        workspace.recording.commands.clear();
        workspace.recording.extensions.clear();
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
                let bytes = input.bytes();
                resources.import(bytes, input.element_type(), || loans.read_only(bytes))?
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
    /// After a run: gives the `lent` outputs their shapes, and returns the others.
    fn collect(
        &mut self,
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
                results.push(extensions.swap_remove(extension).finish(buffer, element, &shape)?);
            } else {
                results.push(buffer.into_tensor(0, element, &shape).map_err(Error::from_hal)?);
            }
        }
        Ok(results)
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
        let recording =
            Recording { commands: Default::default(), extensions: Vec::new(), arguments };
        Workspace { stack: Stack::new(), recording, sizes: Vec::new() }
    }

    /// A tensor's `bytes` as a buffer: the one `in_place`, wherever the kernels can read that.
    pub fn import(
        &self,
        bytes: &[u8],
        element: ElementType,
        in_place: impl FnOnce() -> Buffer,
    ) -> Result<Buffer> {
        let is_aligned = bytes.as_ptr().addr().is_multiple_of(element.part().bytes());
        let buffer = match self.reads_unaligned || is_aligned {
            true => self.device.import(in_place(), &self.allocator),
            false => self.allocator.allocate_copy(bytes),
        };
        buffer.map_err(Error::from_hal)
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
