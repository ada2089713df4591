//! The calls of [`abi`], as the VM's imports.

use eyrie_hal::{Access, BufferRef, Dispatch, Pattern, Span, Value};
use eyrie_vm::{Call, Imports};
use smallvec::SmallVec;

use super::arguments::wrong_input;
use super::custom::{self, HostFunction};
use super::frame::{Frame, Runtime};
use super::observe::{self, Recorded};
use crate::error::{ensure, error};
use crate::internal::abi;
use crate::signature::quoted;
use crate::{Error, Result};

/// All that `bytecode` may import: the runtime's own functions, and the host's.
pub(super) fn link(
    bytecode: &eyrie_vm::Module,
    supplied: &[(String, HostFunction)],
) -> Result<Imports<Runtime>> {
    let wanted = bytecode.imports().filter_map(|(name, _)| name.strip_prefix(abi::HOST_PREFIX));
    let mut missing = wanted.filter(|name| supplied.iter().all(|(s, _)| s != name)).peekable();
    ensure!(
        missing.peek().is_none(),
        Unsupported,
        "the module imports functions that the session was not given: {}",
        quoted(missing)
    );

    let mut imports = Imports::new();
    offer(&mut imports, abi::ALLOCATE, |frame, call| frame.allocate(size(call)?, size(call)?));
    offer(&mut imports, abi::PASS, pass);
    offer(&mut imports, abi::GROW, |frame, call| frame.grow(sizes(call)?, size(call)?));
    offer(&mut imports, abi::DELIVER, |frame, call| frame.deliver(size(call)?, sizes(call)?));
    offer(&mut imports, abi::RESERVE, |frame, call| {
        let capacity = frame.reserve(sizes(call)?)?;
        call.push(i64::try_from(capacity).unwrap_or(i64::MAX));
        Ok(())
    });
    offer(&mut imports, abi::EXTEND, |frame, call| frame.extend(sizes(call)?));
    offer(&mut imports, abi::DISPATCH, dispatch);
    offer(&mut imports, abi::COPY, |frame, call| {
        frame.next_command().copy(span(call), span(call));
        Ok(())
    });
    offer(&mut imports, abi::CLEAR, |frame, call| {
        frame.next_command().fill(span(call), Pattern::ZERO);
        Ok(())
    });
    offer(&mut imports, abi::READ_I32, |frame, call| read(frame, call, i32::from_le_bytes));
    offer(&mut imports, abi::READ_I64, |frame, call| read(frame, call, i64::from_le_bytes));
    offer(&mut imports, abi::SIZE_ADD, |_, call| arithmetic(call, i64::checked_add));
    offer(&mut imports, abi::SIZE_MUL, |_, call| arithmetic(call, i64::checked_mul));
    offer(&mut imports, abi::REJECT, reject);
    offer(&mut imports, abi::IS_OBSERVED, observe::is_observed);
    offer(&mut imports, abi::NOTE, observe::note);
    for (name, function) in supplied {
        let (name, function) = (name.clone(), function.clone());
        let import = format!("{}{name}", abi::HOST_PREFIX);
        imports.function(&import, abi::HOST_CONVENTION, move |frame, call| {
            custom::call(&name, &function, frame, call).map_err(eyrie_vm::Error::host)
        });
    }
    Ok(imports)
}

fn offer(
    imports: &mut Imports<Runtime>,
    abi::Import { name, convention }: abi::Import,
    function: impl Fn(&mut Frame, &mut Call) -> Result<()> + Send + Sync + 'static,
) {
    imports.function(name, convention, move |frame, call| {
        function(frame, call).and_then(|()| frame.flush_if_long()).map_err(eyrie_vm::Error::host)
    });
}

fn dispatch(frame: &mut Frame, call: &mut Call) -> Result<()> {
    let executable = &frame.resources.executable;
    let entry = u32::try_from(call.i64()).unwrap_or(u32::MAX);
    let name = || executable.entries().get(entry as usize).map_or("", String::as_str);
    let counts = [call.i64(), call.i64(), call.i64()];
    ensure!(
        counts.iter().all(|&count| u32::try_from(count).is_ok()),
        InvalidArgument,
        "the inputs' sizes give kernel {:?} {counts:?} workgroups, and a count must be from 0 to {}",
        name(),
        u32::MAX
    );
    let (workgroups, scratch) = (counts.map(Value::Fixed), Value::Fixed(call.i64()));
    let mut bindings = SmallVec::<[_; 16]>::new();
    for access in [Access::Read, Access::ReadWrite] {
        (0..call.count()).for_each(|_| bindings.push(span(call).bind(access)));
    }
    observe::tell(frame, Recorded::Dispatch { workgroups: counts, bindings: &bindings });
    let constants = (0..call.count()).map(|_| Value::Fixed(call.i64()));
    let dispatch = Dispatch { executable, entry, workgroups, scratch };
    frame.next_command().dispatch(dispatch, constants, bindings.iter().copied());

    // For its span to cover it, a dispatch has to run at once.
    let span = tracing::trace_span!("dispatch", kernel = name());
    if span.is_disabled() {
        return frame.dispatched();
    }
    span.in_scope(|| frame.flush().and_then(|()| frame.resources.wait()))
}

fn pass(frame: &mut Frame, call: &mut Call) -> Result<()> {
    let moves: SmallVec<[_; 8]> = (0..call.count()).map(|_| sizes(call)).collect::<Result<_>>()?;
    let released: SmallVec<[_; 8]> =
        (0..call.count()).map(|_| size(call)).collect::<Result<_>>()?;
    frame.pass(&moves, &released)
}

fn read<const N: usize, T: Into<eyrie_vm::Value>>(
    frame: &mut Frame,
    call: &mut Call,
    decode: fn([u8; N]) -> T,
) -> Result<()> {
    let mut bytes = [0; N];
    frame.read(size(call)?, size(call)?, &mut bytes)?;
    call.push(decode(bytes));
    Ok(())
}

fn arithmetic(call: &mut Call, checked: fn(i64, i64) -> Option<i64>) -> Result<()> {
    let result = checked(call.i64(), call.i64()).ok_or_else(|| {
        error!(InvalidArgument, "the tensors are too large: a size does not fit in 64 bits")
    })?;
    call.push(result);
    Ok(())
}

fn reject(frame: &mut Frame, call: &mut Call) -> Result<()> {
    let input = usize::try_from(call.i32()).ok();
    let template = call.str().map_err(Error::from_vm)?;
    let message = abi::fill(template, (0..call.count()).map(|_| call.i64()));
    let is_own = input < Some(frame.own_inputs);
    Err(match input.and_then(|n| frame.signature.inputs().get(n).zip(frame.inputs.get(n))) {
        Some((spec, input)) => wrong_input(spec, input, is_own, format_args!(": {message}")),
        None => error!(InvalidArgument, "{message}"),
    })
}

/// The next three arguments, as a range. The device checks it.
fn span(call: &mut Call) -> Span<'static> {
    let buffer = BufferRef::Parameter(u32::try_from(call.i64()).unwrap_or(u32::MAX));
    Span::new(buffer, call.i64(), call.i64())
}

pub(super) fn sizes<const N: usize>(call: &mut Call) -> Result<[usize; N]> {
    let mut sizes = [0; N];
    sizes.iter_mut().try_for_each(|slot| size(call).map(|size| *slot = size))?;
    Ok(sizes)
}

/// The next argument, as a number of bytes or of a buffer.
pub(super) fn size(call: &mut Call) -> Result<usize> {
    let value = call.i64();
    usize::try_from(value).map_err(|_| match value {
        ..0 => error!(Internal, "the host program has {value} for a size"),
        _ => error!(OutOfMemory, "out of memory: {value} bytes are more than can be addressed"),
    })
}
