//! What is handed to a device: an operation, its arguments, and its place in the order.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::{
    Allocator, Buffer, CommandBuffer, DeferredQueue, Executable, Executor, Result, Timepoint,
};

/// Asked now and then, on the thread that executes the commands, whether work may go on. An error
/// stops the work, and is its result: usually `Cancelled` or `DeadlineExceeded`.
pub type Interrupt = Arc<dyn Fn() -> Result<()> + Send + Sync>;

/// Told of each dispatch that has run, in order.
pub type Observer = Arc<dyn Fn(&DispatchTiming<'_>) + Send + Sync>;

/// When one dispatch ran.
#[derive(Clone, Copy, Debug)]
pub struct DispatchTiming<'a> {
    /// Its position among the command buffer's dispatches.
    pub ordinal: usize,
    /// The executable.
    pub executable: &'a Executable,
    /// The index of the entry point.
    pub entry: u32,
    /// The workgroup count along x, y and z.
    pub workgroups: [u32; 3],
    /// The kernel's constants.
    pub constants: &'a [i64],
    /// When the workgroups were handed out.
    pub start: Instant,
    /// From then until the last one ended.
    pub duration: Duration,
}

/// What may differ from one run of a command buffer to the next. Keep one to reuse its memory.
#[derive(Clone, Default)]
pub struct Arguments {
    /// The values of [`BufferRef::Parameter`](crate::BufferRef).
    pub buffers: Vec<Buffer>,
    /// The values of [`Value::Parameter`](crate::Value).
    pub integers: Vec<i64>,
    /// Where scratch comes from, if not from the device's own allocator.
    pub allocator: Option<Allocator>,
    /// Asked before each command, at least.
    pub interrupt: Option<Interrupt>,
    /// Without one, no clock is read.
    pub observer: Option<Observer>,
}

impl Arguments {
    /// Asks the interrupt, if there is one, whether work may go on.
    #[inline]
    pub fn proceed(&self) -> Result<()> {
        self.interrupt.as_ref().map_or(Ok(()), |interrupt| interrupt())
    }
}

/// Work for a device's queue.
pub enum Operation {
    /// Run commands.
    Execute(Arc<CommandBuffer>, Arguments),
    /// Give memory to a buffer from [`Buffer::reserve`].
    Allocate(Buffer, Allocator),
    /// Return a buffer's memory to its pool, whatever handles remain.
    Free(Buffer),
    /// Nothing: only pass the waits on to the signals.
    Barrier,
}

impl Operation {
    fn perform(self, executor: &dyn Executor) -> Result<()> {
        match self {
            Self::Execute(commands, arguments) => executor.execute(&commands, &arguments)?,
            Self::Allocate(buffer, allocator) => buffer.commit(&allocator)?,
            Self::Free(buffer) => buffer.release(),
            Self::Barrier => {}
        }
        Ok(())
    }
}

/// An operation and its place in the order. Only semaphores order submissions.
pub struct Submission {
    /// The operation starts when all of these are reached. If one fails, it does not run.
    pub waits: Vec<Timepoint>,
    /// The work. Its handles are dropped before anything is signalled.
    pub operation: Operation,
    /// Reached when the operation ends, or failed with its error or that of a wait.
    pub signals: Vec<Timepoint>,
}

impl Submission {
    /// Puts it in a driver's `queue`, for that driver's `executor`.
    pub fn enqueue(self, queue: &DeferredQueue, executor: Arc<dyn Executor>) {
        let Self { waits, operation, signals } = self;
        queue.push(&waits, signals, move |completion| {
            completion.finish(operation.perform(&*executor))
        });
    }
}
