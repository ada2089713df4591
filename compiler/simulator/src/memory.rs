//! Memory that remembers who last read and wrote each element, and between which barriers.

use std::ops::Range;

use crate::{Fault, Result};

const WORD_BYTES: usize = 4;
/// Stands for more than one invocation, or workgroup.
const SEVERAL: u32 = u32::MAX;

/// An invocation at some moment.
#[derive(Clone, Copy, Default)]
pub struct Agent {
    /// Counted from 1, so that 0 is nobody.
    pub workgroup: u32,
    pub invocation: u32,
    /// How many barriers for this kind of memory it has passed.
    pub epoch: u32,
}

/// How an element is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Write {
    Plain,
    /// By reading the words that it is in, and writing them back.
    WholeWords,
    Atomic,
    /// By a copy, which has yet to arrive.
    Started,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    reader: Agent,
    writer: Agent,
    /// How it got its value, if it has one.
    written: Option<Write>,
}

/// A binding, a shared array or the scratch.
pub struct Memory {
    pub name: String,
    pub bytes: Vec<u8>,
    pub is_shared: bool,
    /// One for each `grain` of bytes, unless nothing can write to it.
    cells: Option<Vec<Cell>>,
    grain: usize,
}

impl Agent {
    /// Whether nothing orders what this one did before what `later` does.
    fn races(self, later: Agent) -> bool {
        let is_beside = self.epoch == later.epoch && self.invocation != later.invocation;
        self.workgroup != 0 && (self.workgroup != later.workgroup || is_beside)
    }
}

impl Memory {
    pub fn read_only(name: String, bytes: Vec<u8>) -> Self {
        Self { name, bytes, is_shared: false, cells: None, grain: 1 }
    }

    /// Uninitialised memory for elements of at least `grain` bytes.
    pub fn writable(name: String, bytes: Vec<u8>, grain: usize, is_shared: bool) -> Self {
        let cells = Some(vec![Cell::default(); bytes.len().div_ceil(grain)]);
        Self { name, bytes, is_shared, cells, grain }
    }

    /// Makes it uninitialised again.
    pub fn forget(&mut self) {
        self.cells.iter_mut().for_each(|cells| cells.fill(Cell::default()));
    }

    pub fn read(&mut self, by: Agent, offset: i64, length: usize) -> Result<&[u8]> {
        let range = self.range(by, offset, length)?;
        let grains = self.grains(&range);
        for cell in self.cells.iter_mut().flat_map(|cells| &mut cells[grains.clone()]) {
            let fault: fn(String) -> Fault = match cell.written {
                None => Fault::Uninitialised,
                Some(Write::Started) => Fault::InFlight,
                _ if cell.writer.races(by) => Fault::Race,
                _ => {
                    cell.reader = match cell.reader {
                        earlier if !earlier.races(by) => by,
                        earlier if earlier.workgroup == by.workgroup => {
                            Agent { invocation: SEVERAL, ..by }
                        }
                        _ => Agent { workgroup: SEVERAL, ..by },
                    };
                    continue;
                }
            };
            return Err(fault(place(&self.name, by, offset)));
        }
        Ok(&self.bytes[range])
    }

    pub fn write(&mut self, by: Agent, offset: i64, bytes: &[u8], how: Write) -> Result {
        let range = self.range(by, offset, bytes.len())?;
        let own = self.grains(&range);
        let touched = match how {
            Write::WholeWords => {
                let end = range.end.next_multiple_of(WORD_BYTES).min(self.bytes.len());
                self.grains(&(range.start / WORD_BYTES * WORD_BYTES..end))
            }
            _ => own.clone(),
        };
        let Some(cells) = &mut self.cells else {
            return Err(Fault::Refused(format!("it writes {}, which is read-only", self.name)));
        };
        for index in touched {
            let cell = &mut cells[index];
            let is_whole_atomic = how == Write::Atomic && bytes.len() == WORD_BYTES;
            let may_overwrite = is_whole_atomic && cell.written == Some(Write::Atomic);
            if cell.written == Some(Write::Started) {
                return Err(Fault::InFlight(place(&self.name, by, offset)));
            }
            if cell.reader.races(by) || cell.writer.races(by) && !may_overwrite {
                return Err(Fault::Race(place(&self.name, by, offset)));
            }
            cell.writer = by;
            if own.contains(&index) {
                cell.written = Some(how);
            }
        }
        self.bytes[range].copy_from_slice(bytes);
        Ok(())
    }

    /// Notes that a copy which was [started](Write::Started) has arrived only now.
    pub fn arrive(&mut self, by: Agent, range: Range<usize>) {
        let grains = self.grains(&range);
        for cell in self.cells.iter_mut().flat_map(|cells| &mut cells[grains.clone()]) {
            (cell.writer, cell.written) = (by, Some(Write::Plain));
        }
    }

    pub fn check_alignment(&self, by: Agent, offset: i64, bytes: usize) -> Result {
        match offset & (bytes as i64 - 1) {
            0 => Ok(()),
            _ => Err(Fault::Misaligned(place(&self.name, by, offset))),
        }
    }

    fn range(&self, by: Agent, offset: i64, length: usize) -> Result<Range<usize>> {
        let start = usize::try_from(offset).ok().filter(|start| start + length <= self.bytes.len());
        let outside = || Fault::OutOfBounds(place(&self.name, by, offset));
        start.map(|start| start..start + length).ok_or_else(outside)
    }

    fn grains(&self, bytes: &Range<usize>) -> Range<usize> {
        let shift = self.grain.trailing_zeros();
        bytes.start >> shift..(bytes.end + self.grain - 1) >> shift
    }
}

#[cold]
fn place(name: &str, by: Agent, offset: i64) -> String {
    let Agent { workgroup, invocation, .. } = by;
    format!("{name} at byte {offset}, by invocation {invocation} of workgroup {}", workgroup - 1)
}
