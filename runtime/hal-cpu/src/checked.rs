//! Kernels that are not trusted: they see each binding as a range with an access mode, and can fail.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr;

use eyrie_hal::Access;

use crate::kernels::Call;

/// Kernels that an interpreter runs, or that are written in safe Rust.
pub trait CheckedKernels: Send + Sync + 'static {
    /// The entry points' names, by index.
    fn entries(&self) -> Vec<String>;

    /// Runs one workgroup of entry point `entry`. `scratch` is 64-byte aligned and holds stale
    /// bytes. An error stops the dispatch, and says what the kernel did wrong.
    fn run(
        &self,
        entry: usize,
        workgroup: &Workgroup<'_>,
        scratch: &mut [u8],
    ) -> Result<(), String>;
}

/// What one workgroup of a checked kernel is given.
pub struct Workgroup<'a> {
    /// Its position along x, y and z.
    pub id: [u32; 3],
    /// The workgroup count along x, y and z.
    pub count: [u32; 3],
    pub(crate) call: &'a Call<'a>,
}

impl<'a> Workgroup<'a> {
    /// # Safety
    /// Each of the call's addresses must be valid for its region's length and access.
    pub(crate) unsafe fn new([x, y, z, count @ ..]: [u32; 6], call: &'a Call<'a>) -> Self {
        Self { id: [x, y, z], count, call }
    }

    /// The dispatch's constants.
    pub fn constants(&self) -> &'a [i64] {
        self.call.constants
    }

    /// The dispatch's binding at `index`.
    pub fn binding(&self, index: usize) -> Result<CheckedBinding<'a>, String> {
        let Call { regions, addresses, .. } = self.call;
        let missing = || format!("binding {index} is not among the {} given", regions.len());
        let region = regions.get(index).ok_or_else(missing)?;
        let (start, len, access) = (addresses[index], region.len, region.access);
        Ok(CheckedBinding { index, start, len, access, memory: PhantomData })
    }
}

/// A binding that refuses what is out of range or not allowed. It is not a slice, because bindings
/// may overlap and other workgroups write to them meanwhile.
#[derive(Clone, Copy, Debug)]
pub struct CheckedBinding<'a> {
    index: usize,
    start: *mut u8,
    len: usize,
    access: Access,
    memory: PhantomData<&'a [u8]>,
}

impl CheckedBinding<'_> {
    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.len
    }

    /// What the kernel may do with it.
    pub fn access(&self) -> Access {
        self.access
    }

    /// The address of the `len` bytes at `offset`, if they are in range and allow `access`: for
    /// microkernels that work in place.
    #[inline]
    pub fn address(&self, offset: usize, len: usize, access: Access) -> Result<*mut u8, String> {
        let allowed = access == Access::Read || self.access == Access::ReadWrite;
        if allowed && offset <= self.len && len <= self.len - offset {
            return Ok(self.start.wrapping_add(offset));
        }
        Err(self.refusal(offset, len, allowed))
    }

    /// Copies the bytes at `offset` to `target`.
    #[inline]
    pub fn read(&self, offset: usize, target: &mut [u8]) -> Result<(), String> {
        let source = self.address(offset, target.len(), Access::Read)?;
        // SAFETY: the range was checked, and the memory is pinned for the dispatch.
        unsafe { ptr::copy(source, target.as_mut_ptr(), target.len()) };
        Ok(())
    }

    /// Copies `source` to the bytes at `offset`.
    #[inline]
    pub fn write(&self, offset: usize, source: &[u8]) -> Result<(), String> {
        let target = self.address(offset, source.len(), Access::ReadWrite)?;
        // SAFETY: the range and the access were checked, and the memory is pinned for the dispatch.
        unsafe { ptr::copy(source.as_ptr(), target, source.len()) };
        Ok(())
    }

    #[cold]
    fn refusal(&self, offset: usize, len: usize, allowed: bool) -> String {
        let Self { index, len: size, .. } = self;
        if allowed {
            format!("{len} bytes at offset {offset} overrun binding {index}, of {size} bytes")
        } else {
            format!("binding {index} is read-only")
        }
    }
}
