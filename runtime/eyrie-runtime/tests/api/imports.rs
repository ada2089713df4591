//! Functions that the host registers, and the spans that a call opens.

use std::error::Error;
use std::sync::{Arc, Mutex};

use eyrie_runtime::ErrorKind::{Import, Unsupported};
use eyrie_runtime::internal::abi;
use eyrie_runtime::{ElementType, Module};
use tracing::span::{Attributes, Id, Record};

use crate::fixture::*;

/// Runs the kernel, and then replaces `y` by `reverse(y)`.
fn module() -> Module {
    let program = program(&["main"], |module, f, [n, bytes]| {
        dispatch(module, f, [n, bytes]);
        let element = ElementType::ALL.iter().position(|&ty| ty == ElementType::F32).unwrap();
        let y = constants(f, [BUFFERS.output(0), 0, element, 1]);
        f.call_variadic(&module.import("host.reverse", abi::HOST_CONVENTION), &[&y, &y, &[n, n]]);
    });
    image_of(program).to_module().unwrap()
}

#[test]
fn an_import_sees_earlier_kernels_and_its_failure_is_the_calls() {
    let builder = builder().import("reverse", |inputs, outputs| {
        let reversed = outputs[0].as_mut_slice::<f32>()?;
        if reversed.len() > 3 {
            return Err("too long".into());
        }
        reversed.copy_from_slice(inputs[0].as_slice()?);
        reversed.reverse();
        Ok(())
    });
    let session = builder.build(&module()).unwrap();

    let error = session.call(&[view(&[0.0; 4]), view(&[1.0])]).unwrap_err();
    assert_eq!(
        (error.kind(), &*error.to_string()),
        (Import, "import \"reverse\" failed: too long")
    );
    assert_eq!(error.source().unwrap().to_string(), "too long");
    let results = session.call(&[view(&[1.0, 2.0, 3.0]), view(&[2.0])]).unwrap();
    assert_eq!(results, [tensor(&[6.5, 4.5, 2.5])]);
}

#[test]
fn a_missing_import_is_named_before_any_call() {
    assert_eq!(
        failure(builder().build(&module()), Unsupported),
        "the module imports functions that the session was not given: \"reverse\""
    );
}

/// Keeps the names of the spans that are open.
#[derive(Clone, Default)]
struct OpenSpans(Arc<Mutex<(Vec<&'static str>, Vec<&'static str>)>>);

impl tracing::Subscriber for OpenSpans {
    fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let (names, _) = &mut *self.0.lock().unwrap();
        names.push(span.metadata().name());
        Id::from_u64(names.len() as u64)
    }

    fn enter(&self, id: &Id) {
        let (names, open) = &mut *self.0.lock().unwrap();
        open.push(names[id.into_u64() as usize - 1]);
    }

    fn exit(&self, _: &Id) {
        self.0.lock().unwrap().1.pop();
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &tracing::Event<'_>) {}
}

#[test]
fn kernels_run_inside_the_spans_of_their_call_and_dispatch() {
    let spans = OpenSpans::default();
    let seen = spans.clone();
    let session =
        start(watched(move |_| assert_eq!(seen.0.lock().unwrap().1, ["call", "dispatch"])));
    // With one subscriber alone, `tracing` would ask other tests' threads whether a span is wanted.
    let _second = tracing::Dispatch::new(OpenSpans::default());
    tracing::subscriber::with_default(spans, || assert_works(&session));
}
