//! Putting a module on a device.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::sync::Arc;

use eyrie_runtime::{ParameterFile, Session, SessionBuilder};

use crate::error::{EyrieError, Result, free, guard, make};
use crate::module::EyrieModule;
use crate::pointer::{self, required};
use crate::signature::Signatures;

/// The choices that sessions are made with.
pub struct EyrieOptions(SessionBuilder);

/// A module on a device, with its threads, its pool of memory and its state.
pub struct EyrieSession {
    pub(crate) session: Session,
    pub(crate) signatures: Arc<Signatures>,
}

/// Options that all have their defaults.
#[unsafe(no_mangle)]
pub extern "C" fn eyrie_options_new() -> Box<EyrieOptions> {
    Box::new(EyrieOptions(Session::builder()))
}

fn change(
    options: Option<&mut EyrieOptions>,
    how: impl FnOnce(SessionBuilder) -> Result<SessionBuilder>,
) -> Option<Box<EyrieError>> {
    guard(|| {
        let options = required(options, "options")?;
        options.0 = how(options.0.clone())?;
        Ok(())
    })
}

/// Chooses a device by the name that `eyrie devices` gives it. The default is "local-task", the CPU
/// with a pool of threads, unless the module is only for a GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn eyrie_options_set_device(
    options: Option<&mut EyrieOptions>,
    name: *const c_char,
) -> Option<Box<EyrieError>> {
    change(options, |builder| {
        // SAFETY: the header asks for a string.
        let name = unsafe { pointer::text(name, "name") }?;
        Ok(builder.device(required(name, "name")?.parse()?))
    })
}

/// Sets how many threads share a kernel on "local-task", the calling one included. The default is
/// as many as the process may use.
#[unsafe(no_mangle)]
pub extern "C" fn eyrie_options_set_threads(
    options: Option<&mut EyrieOptions>,
    threads: usize,
) -> Option<Box<EyrieError>> {
    change(options, |builder| Ok(builder.threads(threads)))
}

/// Bounds the memory of a session's running calls, of their results until those are freed, and of
/// its state. Weights and your own buffers do not count.
#[unsafe(no_mangle)]
pub extern "C" fn eyrie_options_set_memory_limit(
    options: Option<&mut EyrieOptions>,
    bytes: usize,
) -> Option<Box<EyrieError>> {
    change(options, |builder| Ok(builder.memory_limit(bytes)))
}

/// Runs only a module's portable target, whose every memory access is checked.
#[unsafe(no_mangle)]
pub extern "C" fn eyrie_options_refuse_native_code(
    options: Option<&mut EyrieOptions>,
) -> Option<Box<EyrieError>> {
    change(options, |builder| Ok(builder.refuse_native_code()))
}

/// Maps a .safetensors, .gguf or .irpa file of named parameters. A NULL `scope` is the default one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn eyrie_options_add_parameters(
    options: Option<&mut EyrieOptions>,
    scope: *const c_char,
    path: *const c_char,
) -> Option<Box<EyrieError>> {
    change(options, |builder| {
        // SAFETY: the header asks for strings.
        let (scope, path) = unsafe { (pointer::text(scope, "scope")?, pointer::path(path)?) };
        Ok(builder.parameters(scope.unwrap_or_default(), &ParameterFile::open(path)?))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn eyrie_options_free(options: Option<Box<EyrieOptions>>) {
    free(options);
}

/// Starts the device, and runs the module's initialisers. NULL `options` are the defaults.
#[unsafe(no_mangle)]
pub extern "C" fn eyrie_session_new(
    module: Option<&EyrieModule>,
    options: Option<&EyrieOptions>,
    out: Option<&mut MaybeUninit<Option<Box<EyrieSession>>>>,
) -> Option<Box<EyrieError>> {
    make(out, || {
        let EyrieModule { module, signatures } = required(module, "module")?;
        let session = options.map_or_else(|| Session::new(module), |it| it.0.build(module))?;
        Ok(EyrieSession { session, signatures: signatures.clone() })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn eyrie_session_free(session: Option<Box<EyrieSession>>) {
    free(session);
}
