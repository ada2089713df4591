//! One input's trial: under a cap on memory, and if asked, going on past a panic.

use std::alloc::System;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use cap::Cap;

/// Past the cap an allocation fails. A reader that is ready for that gives an error, and any other
/// aborts, which libFuzzer reports.
#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, usize::MAX);

/// The name of the last panic's place, and its message.
static PANIC: Mutex<(String, String)> = Mutex::new((String::new(), String::new()));

/// The folder that `EYRIE_FUZZ_HARVEST` names.
static HARVEST: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let folder = std::env::var_os("EYRIE_FUZZ_HARVEST").map(PathBuf::from);
    let report = if folder.is_some() { Box::new(remember) } else { panic::take_hook() };
    panic::set_hook(Box::new(move |panic| {
        // A backtrace takes much memory, and hangs if it cannot have it.
        limit(usize::MAX);
        report(panic);
    }));
    folder.inspect(|folder| std::fs::create_dir_all(folder).expect("the folder can be made"))
});

fn limit(bytes: usize) {
    ALLOCATOR.set_limit(bytes).expect("the cap is above what is in use");
}

/// Calls `read` on `input` with so many megabytes. In a harvest, a panic does not end the run: the
/// shortest input for each place that panics is kept, with the message beside it.
pub fn trial(input: &[u8], megabytes: usize, read: impl FnOnce(&[u8])) {
    limit(ALLOCATOR.allocated() + (megabytes << 20));
    let harvest = &*HARVEST;
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| read(input)));
    limit(usize::MAX);
    // Outside a harvest, libFuzzer's hook has aborted.
    let (Err(_), Some(folder)) = (outcome, harvest) else { return };
    let (place, message) = &*PANIC.lock().unwrap();
    let path = folder.join(place);
    if path.metadata().map_or(true, |kept| kept.len() > input.len() as u64) {
        std::fs::write(&path, input).unwrap();
        std::fs::write(path.with_extension("txt"), message).unwrap();
    }
}

/// One place may panic for many causes, so its name ends with the letters of the message.
fn remember(panic: &PanicHookInfo) {
    let location = panic.location().expect("a panic has a place");
    let file = location.file().rsplit("src/").next().unwrap_or_default().replace(['/', '.'], "-");
    let cause = panic.payload_as_str().unwrap_or_default();
    let letters = String::from_iter(cause.chars().filter(char::is_ascii_alphabetic).take(32));
    *PANIC.lock().unwrap() =
        (format!("{file}-{}-{letters}", location.line()), format!("{panic}\n"));
}
