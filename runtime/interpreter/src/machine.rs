//! Runs one workgroup.

use std::cell::{Cell, RefCell};

use eyrie_types::AlignedBytes;

use crate::bytecode::{Instruction, Register, Width};
use crate::load::{Program, Step};
use crate::memory::{Workgroup, transfer};
use crate::product::multiply;
use crate::registers::{ALLOCATED, Registers};

/// How many jumps and workgroups a thread takes before it asks whether to proceed.
const PATIENCE: u32 = 1024;

thread_local! {
    /// What is left of [`PATIENCE`]. Kept between workgroups, which may be short and countless.
    static PATIENCE_LEFT: Cell<u32> = const { Cell::new(PATIENCE) };
    /// Each thread's register file, made when it first runs a kernel.
    static FILE: RefCell<Option<AlignedBytes>> = const { RefCell::new(None) };
}

impl Program {
    /// Runs one workgroup of a kernel. An error says what the kernel did wrong.
    pub fn run(
        &self,
        kernel: usize,
        workgroup: &impl Workgroup,
        scratch: &mut [u8],
    ) -> Result<(), String> {
        let (_, steps) = self.kernels.get(kernel).ok_or("there is no such kernel")?;
        FILE.with_borrow_mut(|file| {
            if file.is_none() {
                *file = AlignedBytes::zeroed(ALLOCATED);
            }
            let file = file.as_deref_mut().and_then(<[u8]>::first_chunk_mut);
            let registers = Registers(file.ok_or("there is no memory for the registers")?);
            execute(steps, registers, workgroup, scratch)
        })
    }
}

fn execute(
    steps: &[Step],
    mut registers: Registers,
    workgroup: &impl Workgroup,
    scratch: &mut [u8],
) -> Result<(), String> {
    let mut patience = PATIENCE_LEFT.get();
    let mut jump = |target: u32| {
        patience -= 1;
        if patience == 0 {
            patience = PATIENCE;
            workgroup.proceed()?;
        }
        Ok::<_, String>(target as usize)
    };
    let (r, mut next) = (&mut registers, jump(0)?);
    while let Some(step) = steps.get(next) {
        next += 1;
        let instruction = match step {
            Step::Plain(instruction) => instruction,
            Step::Lanewise(lanewise, strip) => {
                lanewise.run(r, strip);
                continue;
            }
            Step::Mmt4d(product, choice) => {
                multiply(product, *choice, r, workgroup, scratch)?;
                continue;
            }
        };
        match *instruction {
            Instruction::Set { to, bits } => r.set(to, bits),
            Instruction::Constant { to, index } => {
                let constant = workgroup.constants().get(index as usize);
                r.set(to, *constant.ok_or_else(|| format!("constant {index} was not given"))?);
            }
            Instruction::WorkgroupId { to, dimension } => {
                r.set(to, i64::from(workgroup.id()[usize::from(dimension)]));
            }
            Instruction::Advance { to, base, steps, scale } => {
                let distance = r.get::<i64>(steps).wrapping_mul(scale.into());
                r.set(to, r.get::<i64>(base).wrapping_add(distance));
            }
            Instruction::Multiply { to, a, b } => r.set(to, r.get::<i64>(a).wrapping_mul(r.get(b))),
            Instruction::Iota { to, lanes } => {
                let slots = r.bytes_mut(to, usize::from(lanes) * 4).as_chunks_mut().0;
                slots.iter_mut().zip(0..).for_each(|(slot, lane)| *slot = i32::to_le_bytes(lane));
            }
            Instruction::Shuffle { to, width, ref from } => match width {
                Width::One => shuffle::<1>(r, to, from),
                Width::Two => shuffle::<2>(r, to, from),
                Width::Four => shuffle::<4>(r, to, from),
                Width::Eight => shuffle::<8>(r, to, from),
            },
            Instruction::Load { to, ref access } => {
                transfer::<false>(r, to, access, workgroup, scratch)?;
            }
            Instruction::Store { from, ref access } => {
                transfer::<true>(r, from, access, workgroup, scratch)?;
            }
            Instruction::Loop { counter, count, exit } => {
                r.set(counter, 0_i64);
                if r.get::<i64>(count) <= 0 {
                    next = jump(exit)?;
                }
            }
            Instruction::Next { counter, count, body } => {
                let done = r.get::<i64>(counter).wrapping_add(1);
                r.set(counter, done);
                if done < r.get(count) {
                    next = jump(body)?;
                }
            }
            Instruction::JumpUnless { condition, target } => {
                if r.get::<u8>(condition) == 0 {
                    next = jump(target)?;
                }
            }
            Instruction::Jump { target } => next = jump(target)?,
            Instruction::Apply { .. } | Instruction::Mmt4d(_) => unreachable!("not a plain step"),
        }
    }
    PATIENCE_LEFT.set(patience);
    Ok(())
}

fn shuffle<const WIDTH: usize>(registers: &mut Registers, to: Register, from: &[Register]) {
    for (lane, &from) in from.iter().enumerate() {
        registers.set(to.plus(lane * WIDTH), registers.get::<[u8; WIDTH]>(from));
    }
}
