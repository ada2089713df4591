//! Functions, and the two ways to call them.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::Arc;

use eyrie_runtime::internal::{ElementTypeExt, SignatureExt};
use eyrie_runtime::{Function, OutputBuffer, Tensor, TensorView};
use smallvec::SmallVec;

use crate::element::element_type;
use crate::error::{EyrieError, Result, free, guard, make};
use crate::pointer::{self, required};
use crate::session::EyrieSession;
use crate::signature::{EyrieSignature, Signatures};

/// Keeps the arguments of a usual call off the heap.
type Few<T> = SmallVec<[T; 8]>;

/// A dense, row-major tensor. It owns nothing.
#[repr(C)]
pub struct EyrieTensor {
    /// An `EyrieElement`.
    pub element: u32,
    pub rank: usize,
    /// The size of each axis, outermost first.
    pub shape: *const usize,
    pub data: *const c_void,
    /// The bytes at `data`, which must be just those of the shape.
    pub size: usize,
}

/// Your memory for one result, which fills its start.
#[repr(C)]
pub struct EyrieBuffer {
    /// An `EyrieElement`.
    pub element: u32,
    /// Aligned to the size of an element. It may overlap no other buffer, and no input.
    pub data: *mut c_void,
    /// The bytes at `data`.
    pub capacity: usize,
    /// Receives the size of each of the result's axes, as many as the signature says. May be NULL.
    pub shape: *mut usize,
}

/// One function of a session.
pub struct EyrieFunction {
    function: Function,
    signatures: Arc<Signatures>,
    index: usize,
}

/// The results of one call.
pub struct EyrieResults {
    views: Vec<EyrieTensor>,
    _tensors: Vec<Tensor>,
}

/// Finds a function. With a NULL `name`, that is the only one, or else "main".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn eyrie_session_function(
    session: Option<&EyrieSession>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<Option<Box<EyrieFunction>>>>,
) -> Option<Box<EyrieError>> {
    make(out, || {
        let EyrieSession { session, signatures } = required(session, "session")?;
        // SAFETY: the header asks for a string.
        let name = unsafe { pointer::text(name, "name") }?;
        let function = name.map_or_else(|| session.main(), |name| session.function(name))?;
        let index = session.module().functions().iter().position(|it| it == function.signature());
        let index = index.expect("a session's function is one of its module's");
        Ok(EyrieFunction { function, signatures: signatures.clone(), index })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn eyrie_function_signature(
    function: Option<&EyrieFunction>,
) -> Option<&EyrieSignature> {
    function.and_then(|function| function.signatures.all.get(function.index))
}

/// Calls a function, which reads its inputs in place, and makes results that the library owns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn eyrie_function_call(
    function: Option<&EyrieFunction>,
    inputs: *const EyrieTensor,
    input_count: usize,
    out: Option<&mut MaybeUninit<Option<Box<EyrieResults>>>>,
) -> Option<Box<EyrieError>> {
    make(out, || {
        // SAFETY: the header asks for so many tensors.
        let tensors = callable(function)?.call(&unsafe { views(inputs, input_count) }?)?;
        let views = tensors.iter().map(|tensor| EyrieTensor {
            element: tensor.element_type().code().into(),
            rank: tensor.shape().len(),
            shape: tensor.shape().as_ptr(),
            data: tensor.bytes().as_ptr().cast(),
            size: tensor.bytes().len(),
        });
        Ok(EyrieResults { views: views.collect(), _tensors: tensors })
    })
}

/// Calls a function, which writes its results straight into your buffers. After a failure they hold
/// no result, but may have been written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn eyrie_function_call_into(
    function: Option<&EyrieFunction>,
    inputs: *const EyrieTensor,
    input_count: usize,
    outputs: *const EyrieBuffer,
    output_count: usize,
) -> Option<Box<EyrieError>> {
    guard(|| {
        // SAFETY: the header asks for so many tensors and buffers.
        let (inputs, outputs) = unsafe {
            (views(inputs, input_count)?, pointer::slice(outputs, output_count, "outputs")?)
        };
        let mut buffers = Few::new();
        for (n, output) in outputs.iter().enumerate() {
            // SAFETY: the header asks for memory of that capacity.
            let buffer = unsafe { output.borrow(&inputs, &outputs[..n]) };
            buffers.push(buffer.map_err(|error| error.at(format_args!("outputs[{n}]")))?);
        }
        callable(function)?.call_into(&inputs, &mut buffers)?;
        for (output, buffer) in outputs.iter().zip(&buffers).filter(|it| !it.0.shape.is_null()) {
            // SAFETY: the header asks for room for the signature's rank, which is the result's.
            unsafe { output.shape.copy_from(buffer.shape().as_ptr(), buffer.shape().len()) };
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn eyrie_function_free(function: Option<Box<EyrieFunction>>) {
    free(function);
}

/// The result at `index`, or NULL past the last one. It can be an input of a later call.
#[unsafe(no_mangle)]
pub extern "C" fn eyrie_results_get(
    results: Option<&EyrieResults>,
    index: usize,
) -> Option<&EyrieTensor> {
    results?.views.get(index)
}

#[unsafe(no_mangle)]
pub extern "C" fn eyrie_results_free(results: Option<Box<EyrieResults>>) {
    free(results);
}

fn callable(function: Option<&EyrieFunction>) -> Result<&Function> {
    let function = &required(function, "function")?.function;
    let signature = function.signature();
    let refusal = || format!("{signature} has a sequence or an optional, which C cannot pass");
    signature.is_plain().then_some(function).ok_or_else(|| EyrieError::invalid(refusal()))
}

/// # Safety
/// `inputs` is null, or points to `count` tensors that are as the header says for `'a`.
unsafe fn views<'a>(inputs: *const EyrieTensor, count: usize) -> Result<Few<TensorView<'a>>> {
    let view = |tensor: &EyrieTensor| -> Result<_> {
        // SAFETY: as the caller promises.
        let (shape, bytes) = unsafe {
            let shape = pointer::slice(tensor.shape, tensor.rank, "shape")?;
            (shape, pointer::slice(tensor.data.cast(), tensor.size, "data")?)
        };
        Ok(TensorView::from_bytes(element_type(tensor.element)?, shape, bytes)?)
    };
    // SAFETY: as the caller promises.
    let inputs = unsafe { pointer::slice(inputs, count, "inputs") }?.iter().enumerate();
    inputs.map(|(n, it)| view(it).map_err(|error| error.at(format_args!("inputs[{n}]")))).collect()
}

impl EyrieBuffer {
    /// # Safety
    /// `data` is null, or points to `capacity` bytes that for `'a` nothing uses but this call.
    unsafe fn borrow<'a>(
        &self,
        inputs: &[TensorView],
        earlier: &[Self],
    ) -> Result<OutputBuffer<'a>> {
        let mut bytes = pointer::array(self.data.cast::<u8>(), self.capacity, "data")?;
        let end = self.data.addr().saturating_add(self.capacity);
        let overlaps = |start: usize, length: usize| {
            start.max(self.data.addr()) < start.saturating_add(length).min(end)
        };
        let input =
            inputs.iter().position(|it| overlaps(it.bytes().as_ptr().addr(), it.bytes().len()));
        let output = earlier.iter().position(|it| overlaps(it.data.addr(), it.capacity));
        if let Some((list, n)) = input.map(|n| ("inputs", n)).or(output.map(|n| ("outputs", n))) {
            return Err(EyrieError::invalid(format!("it overlaps {list}[{n}]")));
        }
        // SAFETY: as the caller promises, and no other argument of the call overlaps it.
        Ok(OutputBuffer::from_bytes(element_type(self.element)?, unsafe { bytes.as_mut() }))
    }
}
