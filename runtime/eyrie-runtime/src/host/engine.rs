//! A host program linked to a device.

use std::sync::Mutex;
use std::time::Instant;

use eyrie_hal::{Allocator, Arguments, Buffer, Device, Executable, Observer};
use eyrie_hal_cpu::{NativeExecutable, PORTABLE_FORMAT};
use eyrie_types::{Bytes, Tensor};
use eyrie_vm::{Instance, Stack};

use super::call::Workspace;
use super::frame::{Frame, Recording, Runtime};
use super::state::State;
use super::{Interruption, imports};
use crate::error::error;
use crate::internal::SignatureExt;
use crate::internal::abi::Buffers;
use crate::signature::quoted;
use crate::{Error, ErrorKind, Module, Result, SessionBuilder, Signature, Target, TensorView};

/// On these, native kernels load an element from any address.
const LOADS_UNALIGNED: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));

/// What a host program may keep in the VM's own lists and buffers. Tensors are not there.
const MOST_HEAP_BYTES: usize = 16 << 20;

pub(crate) struct Engine {
    pub module: Module,
    pub device: crate::Device,
    pub(super) target: usize,
    pub(super) instance: Instance<Runtime>,
    pub(super) resources: Resources,
    pub(super) state: State,
    /// For each function, the buffers that follow its inputs.
    pub(super) weights: Vec<Vec<Buffer>>,
    /// One for each call that has ever run at once.
    #[expect(clippy::vec_box, reason = "a call moves its workspace in and out")]
    pub(super) workspaces: Mutex<Vec<Box<Workspace>>>,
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
    pub keeps_results: bool,
}

impl Engine {
    pub fn new(module: &Module, options: &SessionBuilder) -> Result<Self> {
        let (kind, device, target, executable) = open_first_usable(module, options)?;
        let Target { bytecode, format, .. } = &module.targets()[target];
        let constants = Buffer::from_bytes(module.0.constants.clone());
        let allocator = device.allocator().with_limit(options.memory_limit.unwrap_or(usize::MAX));
        let resources = Resources {
            constants: device.import(constants, device.allocator()).map_err(Error::from_hal)?,
            vacant: device
                .import(Buffer::from_bytes(Bytes::new([])), device.allocator())
                .map_err(Error::from_hal)?,
            allocator: if options.poisons { allocator.poisoning() } else { allocator },
            observer: options.observer.clone(),
            recording_observer: options.recording_observer.clone(),
            reads_unaligned: LOADS_UNALIGNED && format == NativeExecutable::FORMAT,
            keeps_results: options.keeps_results_on_device && !device.allocator().is_host(),
            executable,
            device,
        };

        // The bytecode's own initialiser runs as a call without inputs or outputs.
        let deadline =
            options.start_timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let interruption = Interruption::new(deadline, None);
        let mut workspace = resources.workspace();
        workspace.heed(&interruption);
        let Workspace { mut stack, mut recording, .. } = workspace;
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
            device: kind,
            target,
            instance,
            resources,
            workspaces: Mutex::default(),
        };
        engine.start(&options.parameters, &interruption)?;
        Ok(engine)
    }

    pub fn target(&self) -> &Target {
        &self.module.targets()[self.target]
    }

    pub fn fetch(&self, tensors: &mut [Tensor]) -> Result<()> {
        self.resources.fetch(tensors, |_| true)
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
        let mut value = self.state.load(&[position]);
        self.fetch(&mut value)?;
        Ok(value.remove(0))
    }
}

impl Resources {
    pub fn workspace(&self) -> Workspace {
        let arguments = Arguments {
            buffers: vec![self.constants.clone()],
            allocator: Some(self.allocator.clone()),
            observer: self.observer.clone(),
            ..Arguments::default()
        };
        let recording = Recording {
            commands: Default::default(),
            extensions: Vec::new(),
            dispatches: 0,
            arguments,
        };
        let mut stack = Stack::new();
        stack.limits.max_heap_bytes = MOST_HEAP_BYTES;
        Workspace { stack, recording, sizes: Vec::new() }
    }

    /// A tensor as a buffer: the one `in_place`, wherever the kernels can read that.
    pub fn import(&self, tensor: &TensorView, in_place: impl FnOnce() -> Buffer) -> Result<Buffer> {
        if let Some(buffer) = tensor.shared().map_or(Ok(None), |bytes| self.dense(bytes))? {
            return self.device.import(buffer, &self.allocator).map_err(Error::from_hal);
        }
        let (bytes, element) = (tensor.bytes(), tensor.element_type());
        let is_aligned = bytes.as_ptr().addr().is_multiple_of(element.part().bytes());
        let buffer = match self.reads_unaligned || is_aligned {
            true => self.device.import(in_place(), &self.allocator),
            false => self.allocator.allocate_copy(bytes),
        };
        buffer.map_err(Error::from_hal)
    }
}

/// The device that was asked for, or else the first that can run the module; and its target's code.
fn open_first_usable(
    module: &Module,
    options: &SessionBuilder,
) -> Result<(crate::Device, Box<dyn Device>, usize, Executable)> {
    let open = |kind: crate::Device| -> Result<_> {
        let device = kind.open(options.threads)?;
        let (target, executable) = match &options.kernels {
            Some(kernels) => kernels.clone(),
            None => load_first_usable(&*device, module.targets(), options)?,
        };
        Ok((kind, device, target, executable))
    };
    let mut refusals = Vec::new();
    for kind in options.device.map_or_else(|| crate::Device::defaults(module), |asked| vec![asked])
    {
        match open(kind) {
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                refusals.push(error.to_string())
            }
            outcome => return outcome,
        }
    }
    Err(error!(Unsupported, "{}", refusals.join("; ")))
}

fn load_first_usable(
    device: &dyn Device,
    targets: &[Target],
    options: &SessionBuilder,
) -> Result<(usize, Executable)> {
    let mut refusals = Vec::new();
    for (index, target) in targets.iter().enumerate() {
        let name = target.name.escape_debug();
        if options.refuses_native_code && target.format != PORTABLE_FORMAT {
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
