//! Loads, stores and asynchronous copies.

use eyrie_kernel::gpu::ROW_BYTES;
use eyrie_kernel::{Access, Lanes, Mask, Value};

use crate::Result;
use crate::machine::Machine;
use crate::memory::Write;

/// The memory and the offset that a copy is on its way to.
pub type Transfer = (usize, usize);

impl Machine<'_> {
    pub fn load(&mut self, access: &Access, result: Value, active: &[usize]) -> Result {
        let (slot, memory) = (self.slots[result], self.slots[access.view].memory);
        let bytes = self.kernel.types[result].element().bytes();
        for &i in active {
            let agent = self.agent(i, memory);
            if *access == Access::contiguous(access.view) {
                let offset = self.registers[self.slots[access.view].at(i, 0)] as i64;
                let read = self.memories[memory].read(agent, offset, slot.lanes * bytes)?;
                let lanes = self.registers[slot.at(i, 0)..].iter_mut();
                lanes
                    .zip(read.chunks_exact(bytes))
                    .for_each(|(lane, read)| *lane = little_endian(read));
                continue;
            }
            for lane in 0..slot.lanes {
                let mut bits = 0;
                if let Some(offset) = self.locate(access, i, lane, bytes) {
                    let read = self.memories[memory].read(agent, offset, bytes)?;
                    bits = little_endian(read);
                }
                self.registers[slot.at(i, lane)] = bits;
            }
        }
        Ok(())
    }

    pub fn store(&mut self, access: &Access, value: Value, active: &[usize]) -> Result {
        let how = if self.workgroup.byte_stores { Write::Plain } else { Write::WholeWords };
        self.write(access, value, active, how)
    }

    pub fn store_atomic(&mut self, view: Value, value: Value, active: &[usize]) -> Result {
        self.write(&Access::contiguous(view), value, active, Write::Atomic)
    }

    pub fn start_copies(
        &mut self,
        to: Value,
        from: Value,
        valid: Value,
        active: &[usize],
    ) -> Result {
        let (to, valid) = (self.slots[to], self.slots[valid]);
        for &i in active {
            let is_valid = self.registers[valid.at(i, 0)] != 0;
            let bytes = if is_valid { self.read_row(from, i)? } else { [0; ROW_BYTES] };
            let (agent, offset) = (self.agent(i, to.memory), self.registers[to.at(i, 0)] as i64);
            self.memories[to.memory].check_alignment(agent, offset, ROW_BYTES)?;
            self.memories[to.memory].write(agent, offset, &bytes, Write::Started)?;
            self.copies[i].back_mut().expect("a group is open").push((to.memory, offset as usize));
        }
        Ok(())
    }

    pub fn await_copies(&mut self, pending: usize, active: &[usize]) {
        for &i in active {
            while self.copies[i].len() > pending + 1 {
                for (memory, offset) in self.copies[i].pop_front().unwrap_or_default() {
                    let agent = self.agent(i, memory);
                    self.memories[memory].arrive(agent, offset..offset + ROW_BYTES);
                }
            }
        }
    }

    /// The 16 aligned bytes at an invocation's `view`.
    pub fn read_row(&mut self, view: Value, invocation: usize) -> Result<[u8; ROW_BYTES]> {
        let slot = self.slots[view];
        let (agent, offset) =
            (self.agent(invocation, slot.memory), self.registers[slot.at(invocation, 0)]);
        let memory = &mut self.memories[slot.memory];
        memory.check_alignment(agent, offset as i64, ROW_BYTES)?;
        Ok(memory.read(agent, offset as i64, ROW_BYTES)?.try_into().expect("so many were read"))
    }

    fn write(&mut self, access: &Access, value: Value, active: &[usize], how: Write) -> Result {
        let (slot, memory) = (self.slots[value], self.slots[access.view].memory);
        let bytes = self.kernel.types[value].element().bytes();
        for &i in active {
            let agent = self.agent(i, memory);
            for lane in 0..slot.lanes {
                if let Some(offset) = self.locate(access, i, lane, bytes) {
                    let bits = self.registers[slot.at(i, lane)].to_le_bytes();
                    self.memories[memory].write(agent, offset, &bits[..bytes], how)?;
                }
            }
        }
        Ok(())
    }

    /// The offset in bytes of a lane's element, unless the mask leaves it out.
    fn locate(&self, access: &Access, i: usize, lane: usize, bytes: usize) -> Option<i64> {
        let takes_part = match access.mask {
            Mask::All => true,
            Mask::First(count) => (lane as i64) < self.index(count, i, 0),
            Mask::Where(mask) => self.registers[self.slots[mask].at(i, lane)] != 0,
        };
        let elements = match access.lanes {
            Lanes::Contiguous => lane as i64,
            Lanes::Strided(stride) => lane as i64 * self.index(stride, i, 0),
            Lanes::Indexed(offsets) => self.index(offsets, i, lane),
        };
        let start = self.registers[self.slots[access.view].at(i, 0)] as i64;
        takes_part.then(|| start + elements * bytes as i64)
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}
