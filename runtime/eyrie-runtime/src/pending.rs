//! Asynchronous calls: a queue, the thread that serves it, and a future for each call.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Context, Poll, Waker};

use eyrie_task::Thread;
use eyrie_types::Tensor;

use crate::error::error;
use crate::host::lock;
use crate::{Function, Result, TensorView};

/// A call from [`Function::call_async`]. Await it on any executor, or [`wait`](Self::wait) for it.
///
/// If it is dropped before the call starts, the call is skipped. To stop one that has started,
/// use [`Function::with_cancel_token`].
#[must_use = "a call that is dropped before it starts is skipped"]
pub struct PendingCall(Arc<Mailbox>);

#[derive(Default)]
struct Mailbox {
    state: Mutex<State>,
    delivered: Condvar,
}

#[derive(Default)]
struct State {
    outcome: Option<Result<Vec<Tensor>>>,
    waker: Option<Waker>,
}

impl Mailbox {
    fn deliver(&self, outcome: Result<Vec<Tensor>>) {
        let waker = {
            let mut state = lock(&self.state);
            state.outcome = Some(outcome);
            state.waker.take()
        };
        self.delivered.notify_one();
        waker.into_iter().for_each(Waker::wake);
    }
}

impl PendingCall {
    /// Blocks until the call ends.
    pub fn wait(self) -> Result<Vec<Tensor>> {
        let mut state = lock(&self.0.state);
        loop {
            if let Some(outcome) = state.outcome.take() {
                return outcome;
            }
            state = self.0.delivered.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

impl Future for PendingCall {
    type Output = Result<Vec<Tensor>>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut state = lock(&self.0.state);
        state.waker = Some(context.waker().clone());
        state.outcome.take().map_or(Poll::Pending, Poll::Ready)
    }
}

impl fmt::Debug for PendingCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PendingCall").finish_non_exhaustive()
    }
}

struct Job {
    /// Keeps the session, and so the thread, alive until the job has run.
    function: Function,
    inputs: Vec<Tensor>,
    mailbox: Weak<Mailbox>,
}

impl Job {
    fn run(self) {
        let Self { function, inputs, mailbox } = self;
        if mailbox.strong_count() == 0 {
            return;
        }
        // This lets go of the session and the inputs, so that a caller who has the outcome frees them.
        let call = move || function.call(&Vec::from_iter(inputs.iter().map(TensorView::from)));
        // A panic must reach its own caller, and not strand the calls behind it.
        let outcome = catch_unwind(AssertUnwindSafe(call))
            .unwrap_or_else(|_| Err(error!(Internal, "an asynchronous call panicked")));
        if let Some(mailbox) = mailbox.upgrade() {
            mailbox.deliver(outcome);
        }
    }
}

/// Its thread starts with the first call in each process.
#[derive(Default)]
pub(crate) struct CallQueue(Mutex<Option<Worker>>);

struct Worker {
    /// Dropped first, which ends the thread.
    jobs: Sender<Job>,
    _thread: Thread,
    process: u32,
}

impl CallQueue {
    pub fn push(&self, function: Function, inputs: Vec<Tensor>) -> PendingCall {
        let mailbox = Arc::<Mailbox>::default();
        if let Err(error) = self.send(Job { function, inputs, mailbox: Arc::downgrade(&mailbox) }) {
            mailbox.deliver(Err(error));
        }
        PendingCall(mailbox)
    }

    fn send(&self, job: Job) -> Result<()> {
        let mut worker = self.own_worker();
        let Worker { jobs, .. } = match &mut *worker {
            Some(started) => started,
            absent => {
                let (jobs, received) = channel();
                let serve = move || received.into_iter().for_each(Job::run);
                let thread = Thread::spawn("eyrie-calls".into(), serve)
                    .map_err(|cause| error!(Device, "cannot start a thread: {cause}"))?;
                absent.insert(Worker { jobs, _thread: thread, process: std::process::id() })
            }
        };
        jobs.send(job).map_err(|_| error!(Device, "the thread for asynchronous calls has ended"))
    }

    /// The child of a `fork` has its parent's worker without the thread, which cannot be joined.
    fn own_worker(&self) -> MutexGuard<'_, Option<Worker>> {
        let mut worker = lock(&self.0);
        std::mem::forget(worker.take_if(|worker| worker.process != std::process::id()));
        worker
    }
}

impl Drop for CallQueue {
    fn drop(&mut self) {
        drop(self.own_worker());
    }
}
