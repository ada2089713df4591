//! A file's text, places in it, and errors that show their line.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// How much of a line is shown on each side of the caret. A constant's line can be gigabytes long.
const CONTEXT: usize = 60;

/// What is wrong, and the byte offset where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub at: usize,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(at: usize, message: impl Into<String>) -> Self {
        Self { at, message: message.into() }
    }
}

/// A named text, with an index of its lines.
pub struct Text<'a> {
    pub name: &'a str,
    pub content: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> Text<'a> {
    /// The error is a whole message.
    pub fn new(name: &'a str, bytes: &'a [u8]) -> std::result::Result<Self, String> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let content = std::str::from_utf8(bytes).map_err(|cause| {
            let line = memchr::memchr_iter(b'\n', &bytes[..cause.valid_up_to()]).count() + 1;
            format!("{name}:{line}: the text is not UTF-8")
        })?;
        let later = memchr::memchr_iter(b'\n', bytes).map(|end| end + 1);
        Ok(Self { name, content, line_starts: [0].into_iter().chain(later).collect() })
    }

    /// The line and the column of an offset, from 1. As in MLIR, columns count bytes.
    pub fn position(&self, at: usize) -> (usize, usize) {
        let line = self.line_starts.partition_point(|&start| start <= at);
        (line, at - self.line_starts[line - 1] + 1)
    }

    /// `file:line:column`.
    pub fn place(&self, at: usize) -> String {
        let (line, column) = self.position(at);
        format!("{}:{line}:{column}", self.name)
    }

    /// The offset that a [`place`](Self::place) stands for.
    pub fn offset(&self, place: &str) -> Option<usize> {
        let (line, column) = place.strip_prefix(self.name)?.strip_prefix(':')?.split_once(':')?;
        let start = self.line_starts.get(line.parse::<usize>().ok()?.checked_sub(1)?)?;
        start.checked_add(column.parse::<usize>().ok()?.checked_sub(1)?)
    }

    /// Each line, with its offset.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &'a str)> {
        let ends = self.line_starts[1..].iter().copied().chain([self.content.len()]);
        self.line_starts.iter().zip(ends).map(|(&start, end)| (start, &self.content[start..end]))
    }

    /// The parts that `// -----` lines divide the text into. Each is a document of its own.
    pub fn sections(&self) -> Vec<Range<usize>> {
        let dividers = self.lines().filter(|(_, line)| line.trim() == "// -----");
        let cuts: Vec<_> = dividers.map(|(start, _)| start).collect();
        let ends = cuts.iter().copied().chain([self.content.len()]);
        [0].iter().chain(&cuts).zip(ends).map(|(&start, end)| start..end).collect()
    }

    /// The place and the cause on one line, and then the source with a caret.
    pub fn render(&self, error: &Error) -> String {
        let at = self.content.floor_char_boundary(error.at);
        let (line, column) = self.position(at);
        let start = self.content.floor_char_boundary(at - (column - 1).min(CONTEXT));
        let after = &self.content[at..self.content.floor_char_boundary(at + CONTEXT)];
        let after = after.split(['\n', '\r']).next().unwrap_or_default();
        let word = after.find(|c: char| !c.is_alphanumeric() && !"_.%@#!^\"".contains(c));
        let caret = at - start..at - start + word.unwrap_or(after.len());
        let snippet = Snippet::source(&self.content[start..at + after.len()])
            .line_start(line)
            .annotation(AnnotationKind::Primary.span(caret));
        let shown = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        format!("{}: {}\n{shown}", self.place(at), error.message)
    }
}
