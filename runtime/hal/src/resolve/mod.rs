//! Joining a recording with its arguments: every parameter is looked up, every range checked and
//! every buffer pinned, before a driver runs anything.

mod resolver;

use std::ops::Range;
use std::time::{Duration, Instant};

use crate::{
    Access, Arguments, CommandBuffer, DispatchTiming, Error, Executable, LoadedCode, Pattern,
    Pinned, Result,
};

/// Commands in which everything is known and checked. A driver keeps one to reuse its memory.
#[derive(Debug, Default)]
pub struct Resolved {
    steps: Vec<Step>,
    constants: Vec<i64>,
    regions: Vec<Region>,
    /// The recording's own buffers, then the arguments'.
    pins: Vec<Pinned>,
}

/// A checked command. Barriers are kept; commands with nothing to do are not.
#[derive(Clone, Debug)]
pub enum Step {
    /// Run a kernel.
    Dispatch(Launch),
    /// Copy between regions that do not overlap.
    Copy {
        /// What is read.
        source: Region,
        /// What is written.
        target: Region,
        /// The parts of both that take part.
        runs: Runs,
    },
    /// Repeat a pattern over a whole number of elements.
    Fill {
        /// What is written.
        target: Region,
        /// The element.
        pattern: Pattern,
    },
    /// Finish earlier steps before starting later ones.
    Barrier,
}

/// A checked dispatch of at least one workgroup.
#[derive(Clone, Debug)]
pub struct Launch {
    /// Its position among the recorded dispatches.
    pub ordinal: usize,
    /// An entry point that the executable has.
    pub entry: u32,
    /// The workgroup count along x, y and z. The product fits in a `u64`.
    pub workgroups: [u32; 3],
    /// A workgroup's scratch, in bytes.
    pub scratch: usize,
    executable: usize,
    constants: Range<usize>,
    bindings: Range<usize>,
}

impl Launch {
    /// The executable, given the commands that were resolved.
    pub fn executable<'a>(&self, commands: &'a CommandBuffer) -> &'a Executable {
        &commands.executables[self.executable]
    }

    /// The executable in a driver's own form, unless another driver loaded it.
    pub fn code<'a, T: LoadedCode>(&self, commands: &'a CommandBuffer) -> Result<&'a T> {
        let code = self.executable(commands).downcast();
        code.ok_or_else(|| Error::Invalid("an executable was loaded by another driver".into()))
    }
}

/// Bytes that lie within a pinned buffer, which allows the access.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pin: usize,
    /// The first byte.
    pub offset: usize,
    /// How many bytes.
    pub len: usize,
    /// What may be done with them.
    pub access: Access,
}

impl Region {
    /// Its buffer's position in [`Resolved::buffers`].
    pub fn buffer_index(&self) -> usize {
        self.pin
    }
}

/// Evenly spaced runs of bytes, none of them empty, from the start of a copy's regions.
#[derive(Clone, Copy, Debug)]
pub struct Runs {
    /// How many there are.
    pub count: usize,
    /// The bytes in each.
    pub len: usize,
    /// How far apart they start, in the source and in the target. Neither is less than `len`.
    pub strides: [usize; 2],
}

impl Resolved {
    /// Replaces the contents with `commands` under `arguments`. An error leaves it empty.
    pub fn resolve(&mut self, commands: &CommandBuffer, arguments: &Arguments) -> Result<()> {
        self.clear();
        self.append(commands, arguments).inspect_err(|_| self.clear())
    }

    /// Forgets the steps, and unpins their buffers.
    pub fn clear(&mut self) {
        self.steps.clear();
        self.constants.clear();
        self.regions.clear();
        self.pins.clear();
    }

    /// The steps, in order.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The dispatches among the steps.
    pub fn launches(&self) -> impl Iterator<Item = &Launch> + Clone {
        self.steps.iter().filter_map(|step| match step {
            Step::Dispatch(launch) => Some(launch),
            _ => None,
        })
    }

    /// The most scratch that any dispatch asks for.
    pub fn largest_scratch(&self) -> usize {
        self.launches().map(|launch| launch.scratch).max().unwrap_or(0)
    }

    /// What an observer is told of a dispatch that has run.
    pub fn timing<'a>(
        &'a self,
        commands: &'a CommandBuffer,
        launch: &Launch,
        start: Instant,
        duration: Duration,
    ) -> DispatchTiming<'a> {
        let Launch { ordinal, entry, workgroups, .. } = *launch;
        let (executable, constants) = (launch.executable(commands), self.constants(launch));
        DispatchTiming { ordinal, executable, entry, workgroups, constants, start, duration }
    }

    /// A dispatch's constants.
    pub fn constants(&self, launch: &Launch) -> &[i64] {
        &self.constants[launch.constants.clone()]
    }

    /// A dispatch's bindings.
    pub fn bindings(&self, launch: &Launch) -> &[Region] {
        &self.regions[launch.bindings.clone()]
    }

    /// The buffer that `region` lies in.
    pub fn buffer(&self, region: &Region) -> &Pinned {
        &self.pins[region.pin]
    }

    /// Every buffer that the steps may use.
    pub fn buffers(&self) -> &[Pinned] {
        &self.pins
    }
}
