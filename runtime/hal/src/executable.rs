//! Kernels that a device has loaded.

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use eyrie_task::available_threads;

/// A driver's own form of an executable.
pub trait LoadedCode: Any + Send + Sync {
    /// The entry points' names. A dispatch picks one by its index here.
    fn entries(&self) -> &[String];
}

/// A set of kernels, ready to dispatch. Clones share it.
#[derive(Clone)]
pub struct Executable(Arc<dyn LoadedCode>);

impl Executable {
    /// Wraps what a driver has loaded.
    pub fn new(code: impl LoadedCode) -> Self {
        Self(Arc::new(code))
    }

    /// The entry points' names, by index.
    pub fn entries(&self) -> &[String] {
        self.0.entries()
    }

    /// The driver's own form, or `None` if another driver loaded it.
    pub fn downcast<T: LoadedCode>(&self) -> Option<&T> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Executable").field(&self.entries()).finish()
    }
}

/// Calls `compile` once for each of `kernels`, which may be named many times, on all cores: a GPU's
/// own compiler takes a good part of a second for one.
pub fn compile_in_parallel<'a, K: Sync + 'a>(
    kernels: impl Iterator<Item = &'a K>,
    compile: impl Fn(&K) + Sync,
) {
    let mut kernels = Vec::from_iter(kernels);
    kernels.sort_by_key(|&kernel| std::ptr::from_ref(kernel));
    kernels.dedup_by_key(|kernel| std::ptr::from_ref(*kernel));
    if kernels.is_empty() {
        return;
    }
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some(kernel) = kernels.get(next.fetch_add(1, Relaxed)) {
            compile(kernel);
        }
    };
    thread::scope(|scope| {
        for _ in 1..available_threads().min(kernels.len()) {
            // Without the thread, the others do its share.
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
}
