//! Checks each command against its arguments, and makes a step of it.

use super::{Launch, Region, Resolved, Runs, Step};
use crate::command::{Command, Operand, RecordedDispatch, Slot};
use crate::{Access, Arguments, CommandBuffer, Error, Pattern, Result, Value};

impl Resolved {
    pub(super) fn append(&mut self, commands: &CommandBuffer, arguments: &Arguments) -> Result<()> {
        for buffer in commands.buffers.iter().chain(&arguments.buffers) {
            self.pins.push(buffer.pin()?);
        }
        let mut resolver = Resolver { commands, arguments, resolved: self, dispatches: 0 };
        for (index, command) in commands.commands.iter().enumerate() {
            resolver.command(command).map_err(|error| {
                Error::Invalid(format!("command {index} ({}): {error}", name(commands, command)))
            })?;
        }
        Ok(())
    }
}

fn name(commands: &CommandBuffer, command: &Command) -> String {
    match command {
        Command::Dispatch(dispatch) => {
            let entries = commands.executables[dispatch.executable].entries();
            let entry = entries.get(dispatch.entry as usize);
            entry.map_or("dispatch".into(), |name| format!("dispatch of `{name}`"))
        }
        Command::Copy { .. } => "copy".into(),
        Command::Fill { .. } => "fill".into(),
        Command::Barrier => "barrier".into(),
    }
}

macro_rules! invalid {
    ($($message:tt)*) => { Error::Invalid(format!($($message)*)) };
}

struct Resolver<'a> {
    commands: &'a CommandBuffer,
    arguments: &'a Arguments,
    resolved: &'a mut Resolved,
    dispatches: usize,
}

impl Resolver<'_> {
    fn command(&mut self, command: &Command) -> Result<()> {
        match *command {
            Command::Dispatch(ref dispatch) => self.dispatch(dispatch),
            Command::Copy { source, target, runs } => self.copy(source, target, runs),
            Command::Fill { target, pattern } => self.fill(target, pattern),
            Command::Barrier => {
                self.resolved.steps.push(Step::Barrier);
                Ok(())
            }
        }
    }

    fn dispatch(&mut self, dispatch: &RecordedDispatch) -> Result<()> {
        let &RecordedDispatch { executable, entry, .. } = dispatch;
        let ordinal = self.dispatches;
        self.dispatches += 1;
        let entries = self.commands.executables[executable].entries().len();
        if entry as usize >= entries {
            return Err(invalid!("there is no entry point {entry} among {entries}"));
        }
        let mut workgroups = [0u32; 3];
        for (count, &value) in workgroups.iter_mut().zip(&dispatch.workgroups) {
            *count = self.unsigned(value, "workgroup count")?;
        }
        match workgroups.iter().try_fold(1u64, |total, &count| total.checked_mul(count.into())) {
            None => return Err(invalid!("{workgroups:?} workgroups are too many")),
            Some(0) => return Ok(()),
            Some(_) => {}
        }
        let scratch = self.unsigned(dispatch.scratch, "scratch size")?;
        let (first_constant, first_binding) =
            (self.resolved.constants.len(), self.resolved.regions.len());
        for &value in &self.commands.constants[dispatch.constants.clone()] {
            let constant = self.integer(value)?;
            self.resolved.constants.push(constant);
        }
        for (index, operand) in dispatch.operands.clone().enumerate() {
            let region = self.region(operand).map_err(|e| invalid!("binding {index}: {e}"))?;
            self.resolved.regions.push(region);
        }
        let constants = first_constant..self.resolved.constants.len();
        let bindings = first_binding..self.resolved.regions.len();
        let launch =
            Launch { ordinal, entry, workgroups, scratch, executable, constants, bindings };
        self.resolved.steps.push(Step::Dispatch(launch));
        Ok(())
    }

    fn copy(&mut self, source: usize, target: usize, runs: Option<[usize; 2]>) -> Result<()> {
        let (source, target) = (self.region(source)?, self.region(target)?);
        if runs.is_none() && source.len != target.len {
            return Err(invalid!("the source has {} bytes, the target {}", source.len, target.len));
        }
        let [count, len] = runs.unwrap_or([1, source.len]);
        if count == 0 || len == 0 {
            return Ok(());
        }
        let stride = |region: Region| {
            let last = region.len.checked_sub(len);
            let stride = last.and_then(|last| last.checked_div(count - 1)).unwrap_or(len);
            let is_even = stride >= len && last.is_some() && last == stride.checked_mul(count - 1);
            let uneven = || invalid!("{count} runs of {len} bytes do not span {}", region.len);
            is_even.then_some(stride).ok_or_else(uneven)
        };
        let runs = Runs { count, len, strides: [stride(source)?, stride(target)?] };
        let buffer = |region| self.resolved.buffer(region).buffer();
        let starts_in = |a: &Region, b: &Region| (b.offset..b.offset + b.len).contains(&a.offset);
        if buffer(&source).is(buffer(&target))
            && (starts_in(&source, &target) || starts_in(&target, &source))
        {
            return Err(invalid!("the source and the target overlap"));
        }
        self.resolved.steps.push(Step::Copy { source, target, runs });
        Ok(())
    }

    fn fill(&mut self, target: usize, pattern: Pattern) -> Result<()> {
        let (target @ Region { offset, len, .. }, width) = (self.region(target)?, pattern.width());
        if !offset.is_multiple_of(width) || !len.is_multiple_of(width) {
            return Err(invalid!("{len} bytes at offset {offset} are not {width}-byte elements"));
        }
        if len > 0 {
            self.resolved.steps.push(Step::Fill { target, pattern });
        }
        Ok(())
    }

    fn region(&self, operand: usize) -> Result<Region> {
        let Operand { buffer, offset, len, access } = self.commands.operands[operand];
        let given = self.arguments.buffers.len();
        let pin = match buffer {
            Slot::Fixed(index) => index,
            Slot::Parameter(index) if (index as usize) < given => {
                self.commands.buffers.len() + index as usize
            }
            Slot::Parameter(index) => {
                return Err(invalid!("buffer parameter {index} is not among the {given} given"));
            }
        };
        let buffer = self.resolved.pins[pin].buffer();
        let offset = self.unsigned(offset, "offset")?;
        let len = match len {
            Some(len) => self.unsigned(len, "length")?,
            None => buffer.len().saturating_sub(offset),
        };
        buffer.check_range(offset, len)?;
        if access == Access::ReadWrite {
            buffer.check_writable()?;
        }
        Ok(Region { pin, offset, len, access })
    }

    fn unsigned<T: TryFrom<i64>>(&self, value: Value, what: &str) -> Result<T> {
        let value = self.integer(value)?;
        T::try_from(value).map_err(|_| invalid!("the {what} {value} is out of range"))
    }

    fn integer(&self, value: Value) -> Result<i64> {
        let given = &self.arguments.integers;
        match value {
            Value::Fixed(value) => Ok(value),
            Value::Parameter(index) => given.get(index as usize).copied().ok_or_else(|| {
                invalid!("integer parameter {index} is not among the {} given", given.len())
            }),
        }
    }
}
