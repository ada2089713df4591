//! Standard output and error, whose readers may go away at any time.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::sync::{Mutex, PoisonError};

use crate::failure::{Failure, Result};

/// Writes to standard output. A reader that has seen enough (`| head`) is no failure.
pub fn write(content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match content(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::invalid(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes a line to standard output.
pub fn print(line: impl Display) -> Result<()> {
    write(|out| writeln!(out, "{line}"))
}

/// Writes a message to standard error. If that fails, there is nowhere left to say so.
pub fn report(label: &str, message: impl Display) {
    let lines: Vec<_> = message.to_string().lines().map(inert).collect();
    let _ = writeln!(io::stderr(), "{label}: {}", lines.join("\n"));
}

/// `text` with its control characters spelled out, so that a name from a model stays text.
pub fn inert(text: &str) -> String {
    let spell = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
    text.chars().map(spell).collect()
}

/// `1 input`, `2 inputs`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `12 B`, `3.4 MB`.
pub fn size(bytes: usize) -> String {
    match bytes {
        ..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{:.1} kB", bytes as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}

static CLOSING: Mutex<Vec<(&str, String)>> = Mutex::new(Vec::new());

/// Keeps a message for the end, since the first line of a failed command must be its error.
pub fn close_with(label: &'static str, message: String) {
    let mut closing = CLOSING.lock().unwrap_or_else(PoisonError::into_inner);
    if closing.iter().all(|(_, earlier)| *earlier != message) {
        closing.push((label, message));
    }
}

/// Reports the messages that were kept.
pub fn close() {
    for (label, message) in CLOSING.lock().unwrap_or_else(PoisonError::into_inner).iter() {
        report(label, message);
    }
}
