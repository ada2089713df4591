//! What a driver implements.

use std::time::{Duration, Instant};

use eyrie_types::Bytes;

use crate::semaphore::settle;
use crate::{
    Allocator, Arguments, Buffer, CommandBuffer, Executable, Result, Submission, Timepoint,
};

/// How often a blocked caller asks its interrupt whether to go on waiting.
const INTERRUPT_PERIOD: Duration = Duration::from_millis(1);

/// The part of a [`Device`] that runs commands, which the device shares with its queue.
pub trait Executor: Send + Sync {
    /// Like [`execute`](Self::execute), but it may return before the commands are done.
    fn start(&self, commands: &CommandBuffer, arguments: &Arguments) -> Result<()>;

    /// Waits for all that has been started.
    fn wait(&self) -> Result<()>;

    /// Runs `commands`. Nothing of them is still running afterwards, even if one has failed.
    fn execute(&self, commands: &CommandBuffer, arguments: &Arguments) -> Result<()> {
        let started = self.start(commands, arguments);
        started.and(self.wait())
    }
}

/// Something that runs kernels, for any number of threads at once.
///
/// It may be dropped on any thread, in one of its own callbacks too. Work that is running then
/// finishes, and work that has not started fails with `DeviceLost`.
pub trait Device: Send + Sync {
    /// The driver's name, as `--device` spells it.
    fn name(&self) -> &str;

    /// The hardware, for a person to read.
    fn description(&self) -> String {
        self.name().to_owned()
    }

    /// The device's own pool, without a limit. A session takes [`Allocator::with_limit`] of it.
    fn allocator(&self) -> &Allocator;

    /// A buffer with the contents of `buffer` that commands on this device can use: `buffer` itself
    /// if the device can reach its memory, and otherwise a copy from `allocator`.
    fn import(&self, buffer: Buffer, allocator: &Allocator) -> Result<Buffer>;

    /// Loads kernels that were serialised in the named format. Machine code is trusted, as a shared
    /// library is. `Unsupported` means that another of a module's targets may do.
    fn load(&self, format: &str, data: &Bytes) -> Result<Executable>;

    /// What runs its commands.
    fn executor(&self) -> &dyn Executor;

    /// Runs `commands` now, and returns when they are done. The calling thread does what work it
    /// can. Malformed commands are refused before any of them runs.
    fn execute(&self, commands: &CommandBuffer, arguments: &Arguments) -> Result<()> {
        self.executor().execute(commands, arguments)
    }

    /// Like [`execute`](Self::execute), but it may return before the commands are done. Whatever
    /// this device does later, reads and writes of its buffers included, comes after them.
    fn start(&self, commands: &CommandBuffer, arguments: &Arguments) -> Result<()> {
        self.executor().start(commands, arguments)
    }

    /// Waits for what has been started, and brings the first so many bytes of each buffer to the host.
    fn finish(&self, results: &[(Buffer, usize)]) -> Result<Vec<Bytes>> {
        results.iter().map(|(buffer, len)| buffer.read_start(*len)).collect()
    }

    /// Queues work, which may wait for things that are not yet submitted. Every outcome arrives
    /// through the submission's signals.
    fn submit(&self, submission: Submission);

    /// Submits commands for a caller that would wait for them anyway: it does the waiting and the
    /// work on its own thread, and nothing is queued or allocated.
    fn submit_and_wait(
        &self,
        waits: &[Timepoint],
        commands: &CommandBuffer,
        arguments: &Arguments,
        signals: &[Timepoint],
    ) -> Result<()> {
        let outcome = wait_all(waits, arguments).and_then(|()| self.execute(commands, arguments));
        let signalled = settle(signals, &outcome);
        outcome.and(signalled)
    }
}

/// Waits for all of `waits`, or for the first of them to fail, or for the interrupt.
fn wait_all(waits: &[Timepoint], arguments: &Arguments) -> Result<()> {
    loop {
        let mut unmet = Vec::new();
        for wait in waits {
            if !wait.is_reached()? {
                unmet.push(wait);
            }
        }
        let Some(first) = unmet.first() else { return Ok(()) };
        arguments.proceed()?;
        let must_poll = unmet.len() > 1 || arguments.interrupt.is_some();
        // Whatever ended the wait, the next round sees it.
        let _ = first.wait(must_poll.then(|| Instant::now() + INTERRUPT_PERIOD));
    }
}
