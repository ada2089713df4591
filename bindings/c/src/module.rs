//! Loading modules.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::Arc;

use eyrie_runtime::Module;

use crate::error::{EyrieError, free, guard, make};
use crate::pointer::{self, required};
use crate::signature::{EyrieSignature, Signatures};

/// A compiled model.
pub struct EyrieModule {
    pub(crate) module: Module,
    pub(crate) signatures: Arc<Signatures>,
}

impl From<Module> for EyrieModule {
    fn from(module: Module) -> Self {
        Self { signatures: Arc::new(Signatures::new(module.functions())), module }
    }
}

/// Maps a .eyr file. While it is in use the file may be deleted, but not changed in place.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn eyrie_module_load(
    path: *const c_char,
    out: Option<&mut MaybeUninit<Option<Box<EyrieModule>>>>,
) -> Option<Box<EyrieError>> {
    // SAFETY: the header asks for a string.
    make(out, || Ok(Module::load(unsafe { pointer::path(path) }?)?.into()))
}

/// Copies the `size` bytes of a .eyr file from memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn eyrie_module_from_bytes(
    data: *const c_void,
    size: usize,
    out: Option<&mut MaybeUninit<Option<Box<EyrieModule>>>>,
) -> Option<Box<EyrieError>> {
    make(out, || {
        // SAFETY: the header asks for so many bytes.
        let bytes = unsafe { pointer::slice(data.cast::<u8>(), size, "data") }?;
        let mut copy = Vec::new();
        copy.try_reserve_exact(size).map_err(|_| EyrieError::out_of_memory(size))?;
        copy.extend_from_slice(bytes);
        Ok(Module::from_bytes(copy)?.into())
    })
}

/// Reads all the weights, and fails if they are damaged. Loading checks everything else.
#[unsafe(no_mangle)]
pub extern "C" fn eyrie_module_verify(module: Option<&EyrieModule>) -> Option<Box<EyrieError>> {
    guard(|| Ok(required(module, "module")?.module.verify()?))
}

/// The signature of the function at `index`, or NULL past the last one.
#[unsafe(no_mangle)]
pub extern "C" fn eyrie_module_signature(
    module: Option<&EyrieModule>,
    index: usize,
) -> Option<&EyrieSignature> {
    module?.signatures.all.get(index)
}

#[unsafe(no_mangle)]
pub extern "C" fn eyrie_module_free(module: Option<Box<EyrieModule>>) {
    free(module);
}
