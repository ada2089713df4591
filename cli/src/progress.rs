//! Shows on a terminal what a slow step is doing. Nothing is left behind, and a pipe gets nothing.

use std::io::{self, IsTerminal};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

/// A step that is quicker than this shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);
const FRAME: Duration = Duration::from_millis(100);

/// A bar in the form of one of `indicatif`'s templates.
pub fn bar(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is well formed");
    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Runs the compiler, and shows which phase it is in.
pub fn compiling<T>(step: impl FnOnce() -> T) -> T {
    spin("compiling", |bar| {
        tracing::subscriber::with_default(Phases { bar: bar.clone(), depth: 0.into() }, step)
    })
}

pub fn waiting<T>(what_for: &str, step: impl FnOnce() -> T) -> T {
    spin(&format!("waiting {what_for}"), |_| step())
}

fn spin<T>(title: &str, step: impl FnOnce(&ProgressBar) -> T) -> T {
    let bar = &bar("{spinner} {elapsed:>3}  {prefix}{msg}");
    bar.set_draw_target(ProgressDrawTarget::hidden());
    bar.set_prefix(title.to_owned());
    if !io::stderr().is_terminal() {
        return step(bar);
    }
    thread::scope(|scope| {
        let (_running, end) = mpsc::channel::<()>();
        let goes_on = move |time| end.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        // Without a thread there is no spinner, and the work is done all the same.
        let _ = thread::Builder::new().spawn_scoped(scope, move || {
            if goes_on(PATIENCE) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                while goes_on(FRAME) {
                    bar.tick();
                }
                bar.finish_and_clear();
            }
        });
        step(bar)
    })
}

/// Names each of the compiler's phases on a bar as it begins.
struct Phases {
    bar: ProgressBar,
    /// A phase that compiles work on constants goes through the others itself.
    depth: AtomicUsize,
}

impl Subscriber for Phases {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_span() && metadata.name() == "phase"
    }

    fn new_span(&self, span: &Attributes) -> Id {
        span.record(&mut |_: &Field, name: &dyn std::fmt::Debug| {
            if self.depth.load(Relaxed) == 0 {
                self.bar.set_message(format!(": {name:?}").replace('"', ""));
            }
        });
        Id::from_u64(1)
    }

    fn enter(&self, _: &Id) {
        self.depth.fetch_add(1, Relaxed);
    }

    fn exit(&self, _: &Id) {
        self.depth.fetch_sub(1, Relaxed);
    }

    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event) {}
}
