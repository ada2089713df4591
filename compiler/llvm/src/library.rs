//! The few functions of LLVM's C interface that turn IR text into an object.
#![allow(unsafe_code)]

use std::error::Error as _;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::ptr::null_mut;

use crate::Machine;

type Handle = *mut c_void;
type Text = *const c_char;
/// Text that the caller must give back.
type Message = *mut c_char;

const OPTIMISE_DEFAULT: c_int = 2;
const POSITION_INDEPENDENT: c_int = 2;
const SMALL_CODE_MODEL: c_int = 3;
const RETURN_STATUS: c_int = 2;

/// What the code generator writes.
#[derive(Clone, Copy)]
pub enum Output {
    Assembly = 0,
    Object = 1,
}

macro_rules! functions {
    ($($field:ident = $name:literal ($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        struct Functions {
            $($field: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Functions {
            fn of(file: &libloading::Library) -> Result<Self, String> {
                // SAFETY: each type is that of the declaration in LLVM's headers.
                unsafe { Ok(Self { $($field: symbol(file, $name)?,)* }) }
            }
        }
    };
}

functions! {
    host_cpu = "LLVMGetHostCPUName"() -> Message;
    set_options = "LLVMParseCommandLineOptions"(c_int, *const Text, Text);
    dispose_message = "LLVMDisposeMessage"(Message);
    target = "LLVMGetTargetFromTriple"(Text, *mut Handle, *mut Message) -> c_int;
    create_machine = "LLVMCreateTargetMachine"(Handle, Text, Text, Text, c_int, c_int, c_int) -> Handle;
    dispose_machine = "LLVMDisposeTargetMachine"(Handle);
    create_context = "LLVMContextCreate"() -> Handle;
    dispose_context = "LLVMContextDispose"(Handle);
    create_buffer = "LLVMCreateMemoryBufferWithMemoryRangeCopy"(Text, usize, Text) -> Handle;
    buffer_start = "LLVMGetBufferStart"(Handle) -> *const u8;
    buffer_size = "LLVMGetBufferSize"(Handle) -> usize;
    dispose_buffer = "LLVMDisposeMemoryBuffer"(Handle);
    parse = "LLVMParseIRInContext"(Handle, Handle, *mut Handle, *mut Message) -> c_int;
    verify = "LLVMVerifyModule"(Handle, c_int, *mut Message) -> c_int;
    emit = "LLVMTargetMachineEmitToMemoryBuffer"(Handle, Handle, c_int, *mut Message, *mut Handle) -> c_int;
}

/// A loaded libLLVM. It is never unloaded.
pub struct Library {
    functions: Functions,
    version: u32,
}

impl Library {
    pub fn open(path: &Path) -> Result<Self, String> {
        // SAFETY: the file is trusted to be libLLVM, as any installed library is.
        let file = unsafe { libloading::Library::new(path) }
            .map_err(|error| error.source().map_or(error.to_string(), ToString::to_string))?;
        let (functions, version) = (Functions::of(&file)?, major_version(&file)?);
        let start = |target: &str| {
            ["TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"].map(|part| {
                let name = format!("LLVMInitialize{target}{part}");
                // SAFETY: the initialisers take and return nothing.
                unsafe { symbol::<unsafe extern "C" fn()>(&file, &name).map(|start| start()) }
            })
        };
        // A library that lacks some of them is still of use for the rest.
        let [has_x86, ..] = ["X86", "AArch64", "RISCV", "NVPTX"].map(|it| start(it)[0].is_ok());
        let mut options = vec![c"eyrie".as_ptr()];
        if has_x86 {
            // LLVM 22 aborts in this pass, on a memory access whose size it does not know.
            options.push(c"-x86-disable-avoid-SFB".as_ptr());
            // It regroups an integer tile's sums into more than there are registers.
            options.push(c"-x86-machine-combiner=false".as_ptr());
        }
        if version <= 15 {
            // Otherwise one cheap instruction stays in a loop, with the lane mask made from it.
            options.push(c"-hoist-cheap-insts".as_ptr());
        }
        // SAFETY: the count is the array's, and the strings are static and end in NUL.
        unsafe { (functions.set_options)(options.len() as c_int, options.as_ptr(), c"".as_ptr()) };
        std::mem::forget(file);
        Ok(Self { functions, version })
    }

    pub fn version(&self) -> u32 {
        self.version
    }

    pub fn host_cpu(&self) -> String {
        // SAFETY: the function returns a message.
        unsafe { self.take((self.functions.host_cpu)()) }
    }

    /// Makes a call that returns nonzero when it fails, and may leave a message.
    ///
    /// # Safety
    /// `call` must leave the message null, or set it as LLVM does.
    unsafe fn attempt(&self, call: impl FnOnce(*mut Message) -> c_int) -> Result<(), String> {
        let mut message = null_mut();
        let status = call(&raw mut message);
        // SAFETY: the caller's promise.
        let message = unsafe { self.take(message) };
        if status == 0 { Ok(()) } else { Err(message) }
    }

    /// # Safety
    /// `message` must be null, or come from this library and have no other owner.
    unsafe fn take(&self, message: Message) -> String {
        if message.is_null() {
            return String::new();
        }
        // SAFETY: the caller's promise.
        unsafe {
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            (self.functions.dispose_message)(message);
            text
        }
    }
}

/// # Safety
/// `F` must be the function's type, and not be called once `file` is dropped.
unsafe fn symbol<F: Copy>(file: &libloading::Library, name: &str) -> Result<F, String> {
    // SAFETY: the caller's promise.
    let found = unsafe { file.get::<F>(name) };
    found.map(|function| *function).map_err(|_| format!("it has no function `{name}`"))
}

fn major_version(file: &libloading::Library) -> Result<u32, String> {
    type GetVersion = unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint);
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    // SAFETY: the first type is that of LLVM's header, and the second function is not called.
    unsafe {
        if let Ok(get_version) = symbol::<GetVersion>(file, "LLVMGetVersion") {
            get_version(&raw mut major, &raw mut minor, &raw mut patch);
            return Ok(major);
        }
        // 15 cannot say its version, but is the first to have this function.
        let is_15 = symbol::<Handle>(file, "LLVMContextSetOpaquePointers").is_ok();
        is_15.then_some(15).ok_or_else(|| "it is older than LLVM 15".to_owned())
    }
}

/// LLVM's code generator for one machine, on one thread.
pub struct Backend {
    library: &'static Library,
    machine: Handle,
}

impl Backend {
    /// An x86 or Arm CPU's features and tuning are not set here: each function states its own.
    /// RISC-V's also choose the calling convention, which saves float registers only if it has `d`.
    pub fn new(library: &'static Library, machine: &Machine) -> Result<Self, String> {
        let llvm = &library.functions;
        let triple = CString::new(&*machine.triple).map_err(|error| error.to_string())?;
        let texts = match machine.architecture() {
            "nvptx64" => [machine.cpu.clone(), machine.feature_list()],
            "riscv64" => [String::new(), machine.feature_list()],
            _ => Default::default(),
        };
        let [cpu, features] = texts.map(|text| CString::new(text).unwrap_or_default());
        let absent =
            || format!("this libLLVM has no code generator for {}", machine.architecture());
        let mut target = null_mut();
        // SAFETY: the strings end in NUL, and `target` is used only if it was found.
        let handle = unsafe {
            library
                .attempt(|message| (llvm.target)(triple.as_ptr(), &raw mut target, message))
                .map_err(|_| absent())?;
            (llvm.create_machine)(
                target,
                triple.as_ptr(),
                cpu.as_ptr(),
                features.as_ptr(),
                OPTIMISE_DEFAULT,
                POSITION_INDEPENDENT,
                SMALL_CODE_MODEL,
            )
        };
        match handle.is_null() {
            true => Err(absent()),
            false => Ok(Self { library, machine: handle }),
        }
    }

    pub fn generate(&self, ir: &str, output: Output) -> Result<Vec<u8>, String> {
        let llvm = &self.library.functions;
        // SAFETY: the context is new, and is disposed of, with its module, after its last use.
        unsafe {
            let context = (llvm.create_context)();
            let result = self.generate_in(context, ir, output);
            (llvm.dispose_context)(context);
            result
        }
    }

    /// # Safety
    /// `context` must be a live context that no other thread uses.
    unsafe fn generate_in(
        &self,
        context: Handle,
        ir: &str,
        output: Output,
    ) -> Result<Vec<u8>, String> {
        let (library, llvm) = (self.library, &self.library.functions);
        let (mut module, mut buffer) = (null_mut(), null_mut());
        // SAFETY: each handle is used only after the call that makes it has succeeded. Parsing
        // consumes `source`, and `buffer` is copied before it is disposed of.
        unsafe {
            let source = (llvm.create_buffer)(ir.as_ptr().cast(), ir.len(), c"module".as_ptr());
            library.attempt(|message| (llvm.parse)(context, source, &raw mut module, message))?;
            library.attempt(|message| (llvm.verify)(module, RETURN_STATUS, message))?;
            library.attempt(|message| {
                (llvm.emit)(self.machine, module, output as c_int, message, &raw mut buffer)
            })?;
            let (start, size) = ((llvm.buffer_start)(buffer), (llvm.buffer_size)(buffer));
            let bytes = std::slice::from_raw_parts(start, size).to_vec();
            (llvm.dispose_buffer)(buffer);
            Ok(bytes)
        }
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        // SAFETY: the handle is this value's own.
        unsafe { (self.library.functions.dispose_machine)(self.machine) }
    }
}
