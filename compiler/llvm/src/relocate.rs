//! Fills in the distances from code to its constants, as each architecture's instructions hold them.

use std::collections::HashMap;

use object::Architecture::{self, Aarch64, Riscv64, X86_64};
use object::elf::*;

/// Arm counts distances in pages of this many bits, and an image is mapped at the start of one.
const PAGE_BITS: u32 = 12;

/// A place in an image that refers to another.
pub struct Reference {
    pub kind: u32,
    pub place: usize,
    pub target: i64,
}

impl Reference {
    fn distance(&self) -> i64 {
        self.target - self.place as i64
    }
}

pub fn relocate(
    image: &mut [u8],
    architecture: Architecture,
    references: &[Reference],
) -> Result<(), String> {
    // Every distance then fits its instruction.
    if image.len() > 1 << 30 {
        return Err("the code is over 1 GiB".to_owned());
    }
    // On RISC-V, the instruction with the low bits refers to the one with the high.
    let distances: HashMap<_, _> =
        references.iter().map(|it| (it.place as i64, it.distance())).collect();
    for reference in references {
        let (&Reference { kind, place, target }, distance) = (reference, reference.distance());
        // Sets `width` bits, from bit `first` of the 32 at `place`.
        let mut set = |place: usize, first: u32, width: u32, value: i64| {
            let word = image[place..].first_chunk_mut().expect("LLVM refers from within its code");
            let mask = u32::MAX >> (32 - width) << first;
            *word =
                (u32::from_le_bytes(*word) & !mask | (value as u32) << first & mask).to_le_bytes();
        };
        let in_page = |scale: u32| (target % (1 << PAGE_BITS)) >> scale;
        // The low twelve bits are added with their sign.
        let upper = (distance + 0x800) >> 12;
        match (architecture, kind) {
            (X86_64, R_X86_64_PC32 | R_X86_64_PLT32) => set(place, 0, 32, distance),
            (Aarch64, R_AARCH64_ADR_PREL_PG_HI21) => {
                let pages = (target >> PAGE_BITS) - (place as i64 >> PAGE_BITS);
                set(place, 29, 2, pages);
                set(place, 5, 19, pages >> 2);
            }
            (Aarch64, R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC) => {
                set(place, 10, 12, in_page(0));
            }
            (Aarch64, R_AARCH64_LDST16_ABS_LO12_NC) => set(place, 10, 12, in_page(1)),
            (Aarch64, R_AARCH64_LDST32_ABS_LO12_NC) => set(place, 10, 12, in_page(2)),
            (Aarch64, R_AARCH64_LDST64_ABS_LO12_NC) => set(place, 10, 12, in_page(3)),
            (Aarch64, R_AARCH64_LDST128_ABS_LO12_NC) => set(place, 10, 12, in_page(4)),
            (Riscv64, R_RISCV_PCREL_HI20) => set(place, 12, 20, upper),
            (Riscv64, R_RISCV_PCREL_LO12_I) if distances.contains_key(&target) => {
                set(place, 20, 12, distances[&target]);
            }
            (Riscv64, R_RISCV_CALL_PLT) => {
                set(place, 12, 20, upper);
                set(place + 4, 20, 12, distance);
            }
            _ => return Err(format!("the code has an unknown relocation, {kind:?}")),
        }
    }
    Ok(())
}
