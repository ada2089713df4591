//! Runs machine code with every buffer against pages that cannot be touched, so that one byte too
//! far ends the process. Scratch memory is poisoned before each workgroup, and those run backwards.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::io;
use std::ops::Range;

use eyrie_hal::{Access, Executable};
use eyrie_hal_cpu::{
    CheckedKernels, Entry, KernelFn, NativeExecutable, Workgroup, checked_executable,
};
use memmap2::{Mmap, MmapMut};

/// How far a stray access may go and still be caught. A multiple of any page size.
const GUARD_BYTES: usize = 1 << 20;
/// Every other byte around a buffer must be left as it was, for this far.
const MARGIN_BYTES: usize = 256;
/// As a float, this is a NaN.
const POISON: u8 = 0xFF;
const SCRATCH_ALIGNMENT: usize = 64;

/// Which end of each buffer touches the guard.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Above,
    Below,
}

/// Loads `code`, which must be for this CPU.
pub fn load(code: &NativeExecutable, side: Side) -> Result<Executable, String> {
    code.check_host().map_err(|error| error.to_string())?;
    let map = || {
        let mut pages = MmapMut::map_anon(code.image.len().max(1))?;
        pages[..code.image.len()].copy_from_slice(&code.image);
        pages.make_exec()
    };
    let image = map().map_err(|error| error.to_string())?;
    Ok(checked_executable(Guarded { entries: code.entries.clone(), image, side }))
}

struct Guarded {
    entries: Vec<Entry>,
    image: Mmap,
    side: Side,
}

thread_local! {
    /// One for the constants, one for the scratch, and one for each binding.
    static PENS: RefCell<Vec<Pen>> = const { RefCell::new(Vec::new()) };
}

impl CheckedKernels for Guarded {
    fn entries(&self) -> Vec<String> {
        self.entries.iter().map(|entry| entry.name.clone()).collect()
    }

    /// The first workgroup runs them all, so that the bindings are copied once.
    fn run(&self, entry: usize, workgroup: &Workgroup, scratch: &mut [u8]) -> Result<(), String> {
        if workgroup.id != [0; 3] {
            return Ok(());
        }
        let bindings = Vec::from_iter((0..).map_while(|index| workgroup.binding(index).ok()));
        let constants =
            Vec::from_iter(workgroup.constants().iter().flat_map(|it| it.to_ne_bytes()));
        let sizes = [constants.len(), scratch.len().next_multiple_of(SCRATCH_ALIGNMENT)];
        let sizes = Vec::from_iter(sizes.into_iter().chain(bindings.iter().map(|it| it.size())));
        PENS.with_borrow_mut(|pens| {
            let pens = pens_for(pens, &sizes, self.side).map_err(|error| error.to_string())?;
            pens[0].buffer().copy_from_slice(&constants);
            bindings
                .iter()
                .zip(&mut pens[2..])
                .try_for_each(|(it, pen)| it.read(0, pen.buffer()))?;
            self.dispatch(entry, workgroup.count, pens);
            if !pens.iter().all(Pen::is_margin_whole) {
                return Err("it wrote outside a buffer".to_owned());
            }
            bindings.iter().zip(&mut pens[2..]).try_for_each(|(binding, pen)| {
                if binding.access() == Access::ReadWrite {
                    return binding.write(0, pen.buffer());
                }
                let mut before = vec![0; binding.size()];
                binding.read(0, &mut before)?;
                (before == pen.buffer()).then_some(()).ok_or("it wrote to an operand".to_owned())
            })
        })
    }
}

impl Guarded {
    fn dispatch(&self, entry: usize, [nx, ny, nz]: [u32; 3], pens: &mut [Pen]) {
        let code = self.image[self.entries[entry].offset..].as_ptr();
        // SAFETY: the format promises a kernel there, and the image outlives the pointer.
        let kernel = unsafe { std::mem::transmute::<*const u8, KernelFn>(code) };
        let [constants, scratch, bindings @ ..] = pens else {
            unreachable!("those two come first")
        };
        let addresses = Vec::from_iter(bindings.iter_mut().map(|pen| pen.buffer().as_mut_ptr()));
        let ids = (0..nz).flat_map(|z| (0..ny).flat_map(move |y| (0..nx).map(move |x| [x, y, z])));
        for [x, y, z] in ids.rev() {
            scratch.buffer().fill(POISON);
            let (constants, scratch) = (constants.buffer().as_ptr(), scratch.buffer().as_mut_ptr());
            // SAFETY: the arguments are as the ABI says. A kernel that strays meets a guard.
            unsafe {
                kernel(addresses.as_ptr(), constants.cast(), &[x, y, z, nx, ny, nz], scratch)
            };
        }
    }
}

/// The first of `pens`, each holding a buffer of one of `sizes`.
fn pens_for<'a>(pens: &'a mut Vec<Pen>, sizes: &[usize], side: Side) -> io::Result<&'a mut [Pen]> {
    for (n, &size) in sizes.iter().enumerate() {
        if pens.get(n).is_none_or(|pen| pen.room().len() < size + MARGIN_BYTES) {
            pens.splice(n..pens.len().min(n + 1), [Pen::new(size + MARGIN_BYTES)?]);
        }
        pens[n].hold(size, side);
    }
    Ok(&mut pens[..sizes.len()])
}

/// Memory between two guards, with a buffer at one end and a poisoned margin beside it.
struct Pen {
    pages: MmapMut,
    buffer: Range<usize>,
    margin: Range<usize>,
}

impl Pen {
    fn new(size: usize) -> io::Result<Self> {
        let room = size.next_multiple_of(GUARD_BYTES);
        let mut pages = MmapMut::map_anon(room + 2 * GUARD_BYTES)?;
        forbid(&mut pages[..GUARD_BYTES])?;
        forbid(&mut pages[GUARD_BYTES + room..])?;
        Ok(Self { pages, buffer: 0..0, margin: 0..0 })
    }

    fn room(&self) -> Range<usize> {
        GUARD_BYTES..self.pages.len() - GUARD_BYTES
    }

    fn hold(&mut self, size: usize, side: Side) {
        let Range { start, end } = self.room();
        (self.buffer, self.margin) = match side {
            Side::Above => (end - size..end, end - size - MARGIN_BYTES..end - size),
            Side::Below => (start..start + size, start + size..start + size + MARGIN_BYTES),
        };
        self.pages[self.margin.clone()].fill(POISON);
    }

    fn buffer(&mut self) -> &mut [u8] {
        &mut self.pages[self.buffer.clone()]
    }

    fn is_margin_whole(&self) -> bool {
        self.pages[self.margin.clone()].iter().all(|&byte| byte == POISON)
    }
}

#[cfg(unix)]
fn forbid(pages: &mut [u8]) -> io::Result<()> {
    // SAFETY: these are whole pages of a pen, which never reads or writes them.
    let status = unsafe { libc::mprotect(pages.as_mut_ptr().cast(), pages.len(), libc::PROT_NONE) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Elsewhere, only the margins notice.
#[cfg(not(unix))]
fn forbid(_: &mut [u8]) -> io::Result<()> {
    Ok(())
}
