//! A connection to an adapter, with wgpu's errors as values.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::{Context, Poll, Waker};

use eyrie_hal::{Error, Result};
use wgpu::{BufferUsages, ErrorFilter, Features};

use super::adapter;
use super::kernels::Pipeline;
use super::probe::Findings;
use super::run::Lane;

/// The most that passes to or from the host at once.
pub const PIECE_BYTES: usize = 16 << 20;

/// An index has 32 bits, and an element may be a byte.
const MOST_BINDING_BYTES: u64 = (1 << 31) - 256;

pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub info: wgpu::AdapterInfo,
    pub limits: wgpu::Limits,
    pub features: Features,
    pub memory_bytes: u64,
    pub findings: Findings,
    /// The bytes that have been uploaded since they were last waited for.
    pub staged: AtomicUsize,
    pub transfer: OnceLock<Result<Pipeline>>,
    /// Those that no call is using.
    pub lanes: Mutex<Vec<Lane>>,
    /// Idle buffers that the host can read.
    pub downloads: Mutex<Vec<wgpu::Buffer>>,
    /// The batches of jobs since the last wait.
    pub backlog: AtomicUsize,
    /// Why nothing more can be done.
    loss: Arc<OnceLock<String>>,
}

impl Gpu {
    /// The process's own. Connecting is slow, so it stays open until it is lost.
    pub fn shared() -> Result<Arc<Self>> {
        static SHARED: Mutex<Option<Arc<Gpu>>> = Mutex::new(None);
        let mut shared = lock(&SHARED);
        if let Some(gpu) = shared.as_ref().filter(|gpu| gpu.loss.get().is_none()) {
            return Ok(gpu.clone());
        }
        let gpu = Self::open(false, |_| {})?;
        Ok(shared.insert(Arc::new(gpu)).clone())
    }

    pub fn open(validates: bool, lower: impl FnOnce(&mut wgpu::Limits)) -> Result<Self> {
        let (adapter, properties) = adapter::choose(validates)?;
        let (info, mut limits) = (adapter.get_info(), adapter.limits());
        lower(&mut limits);
        limits.max_storage_buffer_binding_size =
            limits.max_storage_buffer_binding_size.min(MOST_BINDING_BYTES);
        let mut wanted = Features::SUBGROUP | Features::SHADER_INT64 | Features::TIMESTAMP_QUERY;
        wanted.set(Features::SHADER_F64, properties.has_strict_f64);
        let features = adapter.features() & wanted | Features::PASSTHROUGH_SHADERS;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: features,
            required_limits: limits.clone(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = at_once(adapter.request_device(&descriptor))
            .map_err(|error| Error::Unsupported(format!("cannot open {}: {error}", info.name)))?;

        let loss = Arc::new(OnceLock::new());
        let (on_loss, on_error) = (loss.clone(), loss.clone());
        device.set_device_lost_callback(move |reason, message| {
            on_loss
                .get_or_init(|| if message.is_empty() { format!("{reason:?}") } else { message });
        });
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| error.to_string());
        }));
        let (findings, staged, transfer, lanes, downloads, backlog) = Default::default();
        let memory_bytes = properties.memory_bytes;
        Ok(Self {
            device,
            queue,
            info,
            limits,
            features,
            memory_bytes,
            findings,
            staged,
            transfer,
            lanes,
            downloads,
            backlog,
            loss,
        })
    }

    pub fn is_software(&self) -> bool {
        self.info.device_type == wgpu::DeviceType::Cpu
    }

    /// Makes calls to wgpu, and fails if any of them did.
    pub fn attempt<T>(&self, calls: impl FnOnce() -> T) -> Result<T> {
        self.allocating(None, calls)
    }

    /// Like [`attempt`](Self::attempt), for calls that may take a known number of `bytes`.
    pub fn allocating<T>(&self, bytes: Option<usize>, calls: impl FnOnce() -> T) -> Result<T> {
        let filters = [ErrorFilter::OutOfMemory, ErrorFilter::Validation, ErrorFilter::Internal];
        let scopes = filters.map(|filter| self.device.push_error_scope(filter));
        let value = calls();
        let errors = Vec::from_iter(scopes.into_iter().rev().filter_map(|it| at_once(it.pop())));
        self.check()?;
        let name = &self.info.name;
        match (errors.last(), bytes) {
            (None, _) => Ok(value),
            (Some(wgpu::Error::OutOfMemory { .. }), Some(bytes)) => Err(Error::OutOfMemory(bytes)),
            (Some(error), _) => Err(Error::Invalid(format!("{name} refuses the work: {error}"))),
        }
    }

    fn check(&self) -> Result<()> {
        self.loss.get().map_or(Ok(()), |reason| Err(Error::DeviceLost(reason.clone())))
    }

    pub fn buffer(&self, size: usize, usage: BufferUsages) -> Result<wgpu::Buffer> {
        let descriptor = wgpu::BufferDescriptor {
            label: None,
            size: size as u64,
            usage,
            mapped_at_creation: false,
        };
        self.allocating(Some(size), || self.device.create_buffer(&descriptor))
    }

    /// A buffer that kernels and transfers can use.
    pub fn storage(&self, size: usize) -> Result<wgpu::Buffer> {
        self.buffer(size, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
    }

    /// Starts what `record` records, after everything that was submitted or written before.
    pub fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<()> {
        self.attempt(|| {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            record(&mut encoder);
            self.queue.submit([encoder.finish()]);
        })
    }

    /// Waits for all that has been submitted.
    pub fn wait(&self) -> Result<()> {
        self.backlog.store(0, Relaxed);
        // `wgpu::Device::poll` panics if the device is lost.
        let device = self.device.as_core().expect("a native device has a core");
        let outcome = device.poll(wgpu::wgt::PollType::wait_indefinitely());
        self.check()?;
        outcome.map(drop).map_err(|error| Error::DeviceLost(error.to_string()))
    }
}

/// Outside a browser, wgpu's futures are ready when they are made.
pub fn at_once<T>(future: impl Future<Output = T>) -> T {
    match std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => value,
        Poll::Pending => unreachable!("a native call to wgpu does not suspend"),
    }
}

/// No invariant spans these locks, so a panic elsewhere spoils nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
