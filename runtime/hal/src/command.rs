//! Recording commands. A recording is plain data, the same for every driver, and is checked when
//! it meets its arguments.

use std::ops::Range;

use crate::{Buffer, Executable};

/// An integer in a command: a size, an offset, a workgroup count or a kernel's constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// Known when recorded.
    Fixed(i64),
    /// An index into [`Arguments::integers`](crate::Arguments).
    Parameter(u32),
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Fixed(value)
    }
}

/// A buffer in a command.
#[derive(Clone, Copy, Debug)]
pub enum BufferRef<'a> {
    /// Known when recorded. The command buffer keeps a handle until it is cleared.
    Fixed(&'a Buffer),
    /// An index into [`Arguments::buffers`](crate::Arguments).
    Parameter(u32),
}

impl<'a> From<&'a Buffer> for BufferRef<'a> {
    fn from(buffer: &'a Buffer) -> Self {
        Self::Fixed(buffer)
    }
}

/// Part of a buffer.
#[derive(Clone, Copy, Debug)]
pub struct Span<'a> {
    /// The buffer.
    pub buffer: BufferRef<'a>,
    /// The first byte.
    pub offset: Value,
    /// How many bytes, or `None` for all that follow.
    pub len: Option<Value>,
}

impl<'a> Span<'a> {
    /// `len` bytes of `buffer`, from `offset`.
    pub fn new(
        buffer: impl Into<BufferRef<'a>>,
        offset: impl Into<Value>,
        len: impl Into<Value>,
    ) -> Self {
        Self { buffer: buffer.into(), offset: offset.into(), len: Some(len.into()) }
    }

    /// All of `buffer`.
    pub fn whole(buffer: impl Into<BufferRef<'a>>) -> Self {
        Self { buffer: buffer.into(), offset: Value::Fixed(0), len: None }
    }

    /// A binding of this span.
    pub fn bind(self, access: Access) -> Binding<'a> {
        Binding { span: self, access }
    }
}

/// What a kernel may do with a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Only read it.
    Read,
    /// Read it and write it.
    ReadWrite,
}

/// A span that a kernel is given.
#[derive(Clone, Copy, Debug)]
pub struct Binding<'a> {
    /// The bytes.
    pub span: Span<'a>,
    /// What the kernel may do with them.
    pub access: Access,
}

/// A kernel, and the grid of workgroups to run it over.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch<'a> {
    /// The executable.
    pub executable: &'a Executable,
    /// The index of the entry point.
    pub entry: u32,
    /// The workgroup count along x, y and z. If any is 0, nothing runs.
    pub workgroups: [Value; 3],
    /// How many bytes of scratch a workgroup needs.
    pub scratch: Value,
}

/// What a fill repeats: one little-endian element of 1, 2, 4 or 8 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    repeated: [u8; 8],
    width: usize,
}

impl Pattern {
    /// A zero byte.
    pub const ZERO: Self = Self { repeated: [0; 8], width: 1 };

    /// The pattern for `element`, or `None` if it has some other size.
    pub fn new(element: &[u8]) -> Option<Self> {
        let width = element.len();
        matches!(width, 1 | 2 | 4 | 8)
            .then(|| Self { repeated: std::array::from_fn(|i| element[i % width]), width })
    }

    /// The element, repeated to 8 bytes.
    pub fn repeated(self) -> [u8; 8] {
        self.repeated
    }

    /// The element's size in bytes.
    pub fn width(self) -> usize {
        self.width
    }
}

/// A list of commands, to run any number of times, from any number of threads at once.
///
/// Commands with no barrier between them may overlap. Recording into a cleared command buffer
/// reuses its memory.
#[derive(Clone, Debug, Default)]
pub struct CommandBuffer {
    pub(crate) commands: Vec<Command>,
    pub(crate) constants: Vec<Value>,
    pub(crate) operands: Vec<Operand>,
    pub(crate) buffers: Vec<Buffer>,
    pub(crate) executables: Vec<Executable>,
}

/// A command, with indices into the command buffer's tables.
#[derive(Clone, Debug)]
pub(crate) enum Command {
    Dispatch(RecordedDispatch),
    /// With a count and a length of runs, unless it is of whole spans.
    Copy {
        source: usize,
        target: usize,
        runs: Option<[usize; 2]>,
    },
    Fill {
        target: usize,
        pattern: Pattern,
    },
    Barrier,
}

#[derive(Clone, Debug)]
pub(crate) struct RecordedDispatch {
    pub executable: usize,
    pub entry: u32,
    pub workgroups: [Value; 3],
    pub scratch: Value,
    pub constants: Range<usize>,
    pub operands: Range<usize>,
}

/// A recorded [`Binding`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub buffer: Slot,
    pub offset: Value,
    pub len: Option<Value>,
    pub access: Access,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Slot {
    Fixed(usize),
    Parameter(u32),
}

impl CommandBuffer {
    /// An empty command buffer.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether nothing is recorded.
    pub fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    /// How many commands, ranges and constants it holds, which its memory is in proportion to.
    pub fn size(&self) -> usize {
        self.commands.len() + self.operands.len() + self.constants.len()
    }

    /// Forgets the commands, and drops their handles to buffers and executables.
    pub fn clear(&mut self) {
        self.commands.clear();
        self.constants.clear();
        self.operands.clear();
        self.buffers.clear();
        self.executables.clear();
    }

    /// Records a run of a kernel.
    pub fn dispatch<'a>(
        &mut self,
        dispatch: Dispatch<'_>,
        constants: impl IntoIterator<Item = Value>,
        bindings: impl IntoIterator<Item = Binding<'a>>,
    ) {
        let Dispatch { executable, entry, workgroups, scratch } = dispatch;
        let (first_constant, first_operand) = (self.constants.len(), self.operands.len());
        self.constants.extend(constants);
        for binding in bindings {
            self.operand(binding);
        }
        self.commands.push(Command::Dispatch(RecordedDispatch {
            executable: intern(&mut self.executables, executable, Executable::is),
            entry,
            workgroups,
            scratch,
            constants: first_constant..self.constants.len(),
            operands: first_operand..self.operands.len(),
        }));
    }

    /// Records a copy between spans that have one length and do not overlap.
    pub fn copy(&mut self, source: Span<'_>, target: Span<'_>) {
        self.push_copy(source, target, None);
    }

    /// Records a copy of `count` runs of `len` bytes, between spans that do not overlap. In each
    /// span the runs are evenly spaced from its start to its end, and the gaps are not touched.
    pub fn copy_runs(&mut self, source: Span<'_>, target: Span<'_>, count: usize, len: usize) {
        self.push_copy(source, target, Some([count, len]));
    }

    fn push_copy(&mut self, source: Span<'_>, target: Span<'_>, runs: Option<[usize; 2]>) {
        let source = self.operand(source.bind(Access::Read));
        let target = self.operand(target.bind(Access::ReadWrite));
        self.commands.push(Command::Copy { source, target, runs });
    }

    /// Records a fill of a span whose offset and length are multiples of the pattern's width.
    pub fn fill(&mut self, target: Span<'_>, pattern: Pattern) {
        let target = self.operand(target.bind(Access::ReadWrite));
        self.commands.push(Command::Fill { target, pattern });
    }

    /// Makes later commands start after earlier ones end, and see what they wrote.
    pub fn barrier(&mut self) {
        self.commands.push(Command::Barrier);
    }

    fn operand(&mut self, Binding { span, access }: Binding<'_>) -> usize {
        let buffer = match span.buffer {
            BufferRef::Fixed(buffer) => Slot::Fixed(intern(&mut self.buffers, buffer, Buffer::is)),
            BufferRef::Parameter(index) => Slot::Parameter(index),
        };
        self.operands.push(Operand { buffer, offset: span.offset, len: span.len, access });
        self.operands.len() - 1
    }
}

/// The index of `item` in `table`. Only recent entries are searched, which keeps recording linear;
/// a duplicate costs a handle and no more.
fn intern<T: Clone>(table: &mut Vec<T>, item: &T, same: impl Fn(&T, &T) -> bool) -> usize {
    (0..table.len()).rev().take(16).find(|&index| same(&table[index], item)).unwrap_or_else(|| {
        table.push(item.clone());
        table.len() - 1
    })
}
