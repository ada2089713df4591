//! One running call, as its imports see it: its buffers, and the commands not yet run.

use eyrie_hal::{Arguments, Buffer, BufferRef, CommandBuffer, Span};
use smallvec::SmallVec;

use super::arguments::check_room;
use super::engine::Resources;
use super::extension::Extension;
use crate::error::{ensure, error};
use crate::internal::abi::Buffers;
use crate::{Error, Result, Signature, TensorView};

/// More than any program needs, and few enough that a faulty one cannot exhaust memory.
const MOST_BUFFERS: usize = 1 << 20;

/// The [size](CommandBuffer::size) at which commands are run, so that a loop cannot pile them up.
const LONGEST_RECORDING: usize = 1 << 16;

/// The dispatches of a call after which a GPU is set to work.
const EARLY_STARTS: [usize; 4] = [12, 48, 160, 512];

/// The runtime, as the VM's host.
pub(super) struct Runtime;

impl eyrie_vm::Host for Runtime {
    type Context<'call> = Frame<'call>;
}

/// Commands, and the buffers that they name by [`Buffers`]' numbers.
pub(super) struct Recording {
    pub commands: CommandBuffer,
    pub arguments: Arguments,
    pub extensions: Vec<Extension>,
    /// How many dispatches the call has recorded.
    pub dispatches: usize,
}

pub(super) struct Frame<'call> {
    pub resources: &'call Resources,
    pub recording: &'call mut Recording,
    pub signature: &'call Signature,
    /// The caller's `own_inputs`, and then the values of globals.
    pub inputs: &'call [TensorView<'call>],
    pub own_inputs: usize,
    /// How many outputs, from the first on, are in the caller's memory.
    pub lent_outputs: usize,
    pub numbers: Buffers,
}

impl Frame<'_> {
    /// The command buffer, ready for a command that starts after the earlier ones end.
    pub fn next_command(&mut self) -> &mut CommandBuffer {
        let commands = &mut self.recording.commands;
        if !commands.is_empty() {
            commands.barrier();
        }
        commands
    }

    /// Starts the recorded commands. Whatever touches a buffer afterwards comes after them.
    pub fn flush(&mut self) -> Result<()> {
        let Recording { commands, arguments, .. } = self.recording;
        if !commands.is_empty() {
            self.resources.device.start(commands, arguments).map_err(Error::from_hal)?;
            commands.clear();
        }
        Ok(())
    }

    pub fn flush_if_long(&mut self) -> Result<()> {
        if self.recording.commands.size() < LONGEST_RECORDING { Ok(()) } else { self.flush() }
    }

    /// Counts a dispatch. A GPU is given the first few at once and then ever more at a time, so
    /// that it works while the host records.
    pub fn dispatched(&mut self) -> Result<()> {
        self.recording.dispatches += 1;
        match self.resources.is_remote() && EARLY_STARTS.contains(&self.recording.dispatches) {
            true => self.flush(),
            false => Ok(()),
        }
    }

    pub fn buffer(&self, number: usize) -> Result<&Buffer> {
        let buffer = self.recording.arguments.buffers.get(number);
        buffer.ok_or_else(|| error!(Internal, "the host program has no buffer {number}"))
    }

    /// Copies bytes to the host, once the recorded commands have run.
    pub fn read(&mut self, buffer: usize, offset: usize, target: &mut [u8]) -> Result<()> {
        self.flush()?;
        self.buffer(buffer)?.read(offset, target).map_err(Error::from_hal)
    }

    /// Gives memory to an output or a local. A loop's next trip keeps what will do.
    pub fn allocate(&mut self, number: usize, bytes: usize) -> Result<()> {
        if self.is_lent(number) {
            let spec = &self.signature.outputs()[number - self.numbers.output(0)];
            check_room(spec, bytes, self.buffer(number)?.len())?;
        } else if !self.has_room(number, bytes) {
            self.replace(number, self.resources.vacant.clone())?;
            let buffer = self.resources.allocator.allocate(bytes).map_err(Error::from_hal)?;
            self.replace(number, buffer)?;
        }
        Ok(())
    }

    /// See [`abi::PASS`](crate::internal::abi::PASS).
    pub fn pass(&mut self, moves: &[[usize; 2]], released: &[usize]) -> Result<()> {
        let sources = moves.iter().map(|&[to, from]| Ok((to, self.buffer(from)?.clone())));
        let sources = sources.collect::<Result<SmallVec<[_; 8]>>>()?;
        let vacant = &self.resources.vacant;
        let changes = released.iter().map(|&number| (number, vacant.clone())).chain(sources);
        { changes }.try_for_each(|(number, buffer)| self.replace(number, buffer).map(drop))
    }

    /// See [`abi::GROW`](crate::internal::abi::GROW).
    pub fn grow(&mut self, [number, offset, length]: [usize; 3], bytes: usize) -> Result<()> {
        if offset == 0 && self.has_room(number, bytes) {
            return Ok(());
        }
        // Doubling keeps the copies linear, but is not worth a failed call.
        let allocator = &self.resources.allocator;
        let new = allocator.allocate(bytes.max(length.saturating_mul(2)));
        let new = new.or_else(|_| allocator.allocate(bytes)).map_err(Error::from_hal)?;
        let old = self.replace(number, new)?;
        self.next_command()
            .copy(Span::new(&old, offset as i64, length as i64), range(number, 0, length));
        Ok(())
    }

    /// See [`abi::DELIVER`](crate::internal::abi::DELIVER).
    pub fn deliver(&mut self, output: usize, [number, offset, length]: [usize; 3]) -> Result<()> {
        let source = self.buffer(number)?;
        // A local may be another name for an output that is in the caller's memory.
        let lent = &self.recording.arguments.buffers[self.numbers.output(0)..][..self.lent_outputs];
        let is_own = source.is_writable() && !lent.iter().any(|buffer| buffer.is(source));
        if !self.is_lent(output) && offset == 0 && is_own {
            return self.replace(output, source.clone()).map(drop);
        }
        self.allocate(output, length)?;
        self.next_command().copy(range(number, offset, length), range(output, 0, length));
        Ok(())
    }

    /// Whether `number` is the only name of that much writable memory.
    fn has_room(&self, number: usize, bytes: usize) -> bool {
        let buffer = self.recording.arguments.buffers.get(number);
        buffer.is_some_and(|b| b.is_writable() && b.is_unique() && b.len() >= bytes)
    }

    /// Makes `number` name another buffer, after the commands that mean the old one.
    pub fn replace(&mut self, number: usize, buffer: Buffer) -> Result<Buffer> {
        let first = self.numbers.output(self.lent_outputs);
        let is_changeable = (first..MOST_BUFFERS).contains(&number);
        ensure!(is_changeable, Internal, "the host program cannot replace buffer {number}");
        let (buffers, vacant) = (&mut self.recording.arguments.buffers, &self.resources.vacant);
        if number >= buffers.len() {
            buffers.resize(number + 1, vacant.clone());
        } else if !buffers[number].is(vacant) {
            self.flush()?;
        }
        Ok(std::mem::replace(&mut self.recording.arguments.buffers[number], buffer))
    }

    pub fn is_lent(&self, number: usize) -> bool {
        (self.numbers.output(0)..self.numbers.output(self.lent_outputs)).contains(&number)
    }
}

fn range(number: usize, offset: usize, length: usize) -> Span<'static> {
    Span::new(BufferRef::Parameter(number as u32), offset as i64, length as i64)
}
