//! What a kernel may touch, and its loads and stores.

use crate::bytecode::{Access, Mask, OFFSET_BITS, Register, Spacing, Width};
use crate::registers::Registers;

/// What the driver gives one workgroup.
pub trait Workgroup {
    /// Its position along x, y and z.
    fn id(&self) -> [u32; 3];

    /// The dispatch's constants.
    fn constants(&self) -> &[i64];

    /// The dispatch's binding at `index`.
    fn binding(&self, index: usize) -> Result<impl Memory, String>;

    /// All the bytes of a binding, if it is read-only.
    fn read_only(&self, index: usize) -> Result<&[u8], String>;

    /// Fails if the dispatch is to stop. It is asked now and then, since a kernel may never end.
    fn proceed(&self) -> Result<(), String>;
}

/// Bytes that refuse an access which is out of range or not allowed.
pub trait Memory {
    fn read(&self, offset: usize, target: &mut [u8]) -> Result<(), String>;
    fn write(&mut self, offset: usize, source: &[u8]) -> Result<(), String>;
}

/// The worker's scratch memory.
pub(crate) struct Scratch<'a>(pub &'a mut [u8]);

impl Memory for Scratch<'_> {
    #[inline(always)]
    fn read(&self, offset: usize, target: &mut [u8]) -> Result<(), String> {
        let source = self.0.get(offset..).and_then(|rest| rest.get(..target.len()));
        target.copy_from_slice(source.ok_or_else(|| overrun(offset, target.len(), self.0.len()))?);
        Ok(())
    }

    #[inline(always)]
    fn write(&mut self, offset: usize, source: &[u8]) -> Result<(), String> {
        let size = self.0.len();
        let target = self.0.get_mut(offset..).and_then(|rest| rest.get_mut(..source.len()));
        target.ok_or_else(|| overrun(offset, source.len(), size))?.copy_from_slice(source);
        Ok(())
    }
}

#[cold]
fn overrun(offset: usize, len: usize, size: usize) -> String {
    format!("{len} bytes at offset {offset} overrun the scratch memory, of {size} bytes")
}

/// A view, taken apart.
#[derive(Clone, Copy)]
pub(crate) struct View {
    /// None for scratch memory.
    pub binding: Option<usize>,
    /// Negative if the view lies before the start, from where lanes may still reach in.
    pub offset: i64,
}

impl View {
    #[inline(always)]
    pub fn new(bits: u64) -> Self {
        let memory = bits.wrapping_add(1 << (OFFSET_BITS - 1)) >> OFFSET_BITS;
        let offset = bits.wrapping_sub(memory << OFFSET_BITS).cast_signed();
        Self { binding: (memory as usize).checked_sub(1), offset }
    }
}

/// A byte offset as [`Memory`] takes it. One that is negative is out of every range.
#[inline(always)]
pub(crate) fn unsigned(offset: i64) -> usize {
    usize::try_from(offset).unwrap_or(usize::MAX)
}

/// Does a store from `register`, or a load to it.
#[inline(always)]
pub(crate) fn transfer<const STORE: bool>(
    registers: &mut Registers,
    register: Register,
    access: &Access,
    workgroup: &impl Workgroup,
    scratch: &mut [u8],
) -> Result<(), String> {
    let View { binding, offset } = View::new(registers.get(access.view));
    let (lanes, width) = (usize::from(access.lanes), access.width.bytes());
    let count = match access.mask {
        Mask::First(count) => registers.get::<i64>(count).clamp(0, access.lanes.into()) as usize,
        Mask::All | Mask::Where(_) => lanes,
    };
    if !STORE && count < lanes {
        registers.bytes_mut(register.plus(count * width), (lanes - count) * width).fill(0);
    }
    let transfer = Transfer::<STORE> { register, access, offset, count };
    match binding {
        _ if count == 0 => Ok(()),
        Some(index) => transfer.run(registers, &mut workgroup.binding(index)?),
        None => transfer.run(registers, &mut Scratch(scratch)),
    }
}

/// The first `count` lanes of an access.
struct Transfer<'a, const STORE: bool> {
    register: Register,
    access: &'a Access,
    offset: i64,
    count: usize,
}

impl<const STORE: bool> Transfer<'_, STORE> {
    #[inline(always)]
    fn run(&self, registers: &mut Registers, memory: &mut impl Memory) -> Result<(), String> {
        let is_dense = match (self.access.spacing, self.access.mask) {
            (Spacing::Indexed(_), _) | (_, Mask::Where(_)) => false,
            (Spacing::Strided(stride), _) => registers.get::<i64>(stride) == 1,
            (Spacing::Contiguous, _) => true,
        };
        match self.access.width {
            width if is_dense && self.count > 1 => {
                let bytes = registers.bytes_mut(self.register, self.count * width.bytes());
                Self::copy(memory, self.offset, bytes)
            }
            Width::One => self.lane_by_lane::<1>(registers, memory),
            Width::Two => self.lane_by_lane::<2>(registers, memory),
            Width::Four => self.lane_by_lane::<4>(registers, memory),
            Width::Eight => self.lane_by_lane::<8>(registers, memory),
        }
    }

    #[inline(always)]
    fn copy(memory: &mut impl Memory, offset: i64, bytes: &mut [u8]) -> Result<(), String> {
        if STORE {
            memory.write(unsigned(offset), bytes)
        } else {
            memory.read(unsigned(offset), bytes)
        }
    }

    #[inline(never)]
    fn lane_by_lane<const WIDTH: usize>(
        &self,
        registers: &mut Registers,
        memory: &mut impl Memory,
    ) -> Result<(), String> {
        let Access { spacing, mask, .. } = *self.access;
        for lane in 0..self.count {
            let element = match spacing {
                Spacing::Contiguous => lane as i64,
                Spacing::Strided(stride) => registers.get::<i64>(stride).wrapping_mul(lane as i64),
                Spacing::Indexed(indices) => registers.lanes::<i64, 1>(indices, lane)[0],
            };
            let is_off =
                matches!(mask, Mask::Where(on) if registers.lanes::<u8, 1>(on, lane) == [0]);
            let bytes = registers.bytes_mut(self.register.plus(lane * WIDTH), WIDTH);
            if !is_off {
                let offset = self.offset.wrapping_add(element.wrapping_mul(WIDTH as i64));
                Self::copy(memory, offset, bytes)?;
            } else if !STORE {
                bytes.fill(0);
            }
        }
        Ok(())
    }
}
