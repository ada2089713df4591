//! What a profiler is told while a host program records its commands.

use std::sync::Arc;

use eyrie_hal::Binding;
use eyrie_vm::Call;

use super::frame::Frame;
use crate::{Error, Result};

pub(crate) type RecordingObserver = Arc<dyn Fn(Recorded<'_>) + Send + Sync>;

/// A step of a host program.
#[allow(missing_docs)]
pub enum Recorded<'a> {
    /// See [`abi::NOTE`](crate::internal::abi::NOTE).
    Note { site: i64, operations: i64, bytes: i64, nodes: &'a str },
    /// It will run after those before it, unless it has no workgroups.
    Dispatch { workgroups: [i64; 3], bindings: &'a [Binding<'a>] },
}

pub(super) fn is_observed(frame: &mut Frame, call: &mut Call) -> Result<()> {
    call.push(i32::from(frame.resources.recording_observer.is_some()));
    Ok(())
}

pub(super) fn note(frame: &mut Frame, call: &mut Call) -> Result<()> {
    let (site, operations, bytes) = (call.i64(), call.i64(), call.i64());
    let nodes = call.str().map_err(Error::from_vm)?;
    tell(frame, Recorded::Note { site, operations, bytes, nodes });
    Ok(())
}

pub(super) fn tell(frame: &Frame, step: Recorded) {
    if let Some(observer) = &frame.resources.recording_observer {
        observer(step);
    }
}
