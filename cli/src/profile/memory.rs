//! The memory plan as one call carried it out, from what its dispatches wrote and read.

use std::collections::HashMap;

use eyrie_hal::{Access, Binding, BufferRef, Span, Value};
use eyrie_runtime::internal::SignatureExt;
use eyrie_runtime::internal::abi::Buffers;
use eyrie_runtime::{Signature, TensorSpec};

/// A long loop is followed only so far.
const MOST_TENANTS: usize = 20_000;

pub struct MemoryPlan {
    /// The lower numbers are the constants', the inputs' and the outputs'.
    first_local: usize,
    pub dispatches: usize,
    pub tenants: Vec<Tenant>,
    /// The latest tenant at each offset of each buffer.
    latest: HashMap<(usize, i64), usize>,
}

/// An intermediate value, from the dispatch that writes it to the last that reads it.
pub struct Tenant {
    pub site: i64,
    pub buffer: usize,
    pub offset: i64,
    pub bytes: i64,
    pub first: usize,
    pub last: usize,
}

impl MemoryPlan {
    pub fn new(signature: &Signature) -> Self {
        let parts = signature.tensors();
        let [inputs, outputs] = [parts.inputs(), parts.outputs()].map(<[TensorSpec]>::len);
        let first_local = Buffers { inputs, outputs }.local(0);
        Self { first_local, dispatches: 0, tenants: Vec::new(), latest: HashMap::new() }
    }

    pub fn dispatch(&mut self, site: i64, bindings: &[Binding]) {
        if self.tenants.len() >= MOST_TENANTS {
            return;
        }
        let now = self.dispatches;
        self.dispatches += 1;
        for binding in bindings {
            let range = range(binding.span).filter(|&(buffer, ..)| buffer >= self.first_local);
            let Some((buffer, offset, bytes)) = range else { continue };
            if binding.access != Access::Read {
                self.latest.insert((buffer, offset), self.tenants.len());
                self.tenants.push(Tenant { site, buffer, offset, bytes, first: now, last: now });
            } else if let Some(&tenant) = self.latest.get(&(buffer, offset)) {
                self.tenants[tenant].last = now;
            }
        }
    }
}

fn range(span: Span) -> Option<(usize, i64, i64)> {
    match (span.buffer, span.offset, span.len?) {
        (BufferRef::Parameter(buffer), Value::Fixed(offset), Value::Fixed(bytes)) => {
            Some((buffer as usize, offset, bytes))
        }
        _ => None,
    }
}
