//! The ways to pass inputs and take results, and what a wrong one is told.

use std::sync::{Arc, Mutex};

use eyrie_hal::Access;
use eyrie_runtime::ErrorKind::{InvalidArgument, OutOfMemory};
use eyrie_runtime::internal::SessionBuilderExt;
use eyrie_runtime::{Device, ElementType, OutputBuffer, TensorView};

use crate::fixture::*;

#[test]
fn every_device_gives_the_result_at_every_size() {
    for name in ["local-task", "local-sync"] {
        let session = start(builder().device(name.parse().unwrap()));
        for n in [3, 0, 1, 1000, 2] {
            let x: Vec<_> = (0..n).map(|i| i as f32).collect();
            let y: Vec<_> = x.iter().map(|x| 2.0 * x + 0.5).collect();
            assert_eq!(session.call(&[view(&x), view(&[2.0])]).unwrap(), [tensor(&y)]);
        }
    }
}

#[test]
fn wrong_options_are_refused() {
    assert_eq!(
        failure("tpu".parse::<Device>(), InvalidArgument),
        "there is no device \"tpu\"; the devices are local-task, local-sync, cuda, vulkan"
    );
    let module = image().to_module().unwrap();
    for threads in [0, usize::MAX] {
        let message = failure(builder().threads(threads).build(&module), InvalidArgument);
        assert!(message.ends_with(&format!("not {threads}")), "{message}");
    }
}

#[test]
fn a_wrong_input_gets_its_name_what_was_expected_and_what_came() {
    let session = start(builder());
    let refusal = |inputs: &[TensorView]| failure(session.call(inputs), InvalidArgument);
    let one = || view(&[1.0]);
    assert_eq!(refusal(&[one()]), "\"main\" has 2 inputs (\"x\", \"k\"), and the call has 1");
    assert_eq!(
        refusal(&[TensorView::new(&[2], &[1i64, 2]).unwrap(), one()]),
        "input \"x\": expected f32[n], got i64[2]"
    );
    assert_eq!(
        refusal(&[TensorView::new(&[1, 1], &[1f32]).unwrap(), one()]),
        "input \"x\": expected f32[n], got f32[1, 1]"
    );
    assert_eq!(refusal(&[one(), view(&[1.0, 2.0])]), "input \"k\": expected f32[1], got f32[2]");
    assert_eq!(
        failure(TensorView::new(&[2, 2], &[1f32]), InvalidArgument),
        "a tensor of f32 with shape [2, 2] cannot be made of 4 bytes"
    );
    assert_works(&session);
}

#[test]
fn named_inputs_come_in_any_order_and_once_each() {
    let main = start(builder()).main().unwrap();
    let (x, k) = (("x", view(&[1.0, 2.0])), ("k", view(&[3.0])));
    assert_eq!(main.call_named(&[k.clone(), x.clone()]).unwrap(), [tensor(&[3.5, 6.5])]);
    let refusal = |inputs: &[_]| failure(main.call_named(inputs), InvalidArgument);
    assert_eq!(refusal(&[x.clone(), k.clone(), x]), "input \"x\" is given twice");
    assert_eq!(refusal(&[k]), "input \"x\" is missing: expected f32[n]");
    assert_eq!(
        refusal(&[("z", view(&[]))]),
        "there is no input \"z\"; the inputs are \"x\", \"k\""
    );
}

#[test]
fn the_default_function_is_the_only_one_or_main() {
    let session = |names: &[&str]| {
        builder().build(&image_of(program(names, dispatch)).to_module().unwrap()).unwrap()
    };
    assert_eq!(session(&["__init"]).main().unwrap().signature().name(), "__init");
    assert_eq!(session(&["a", "main"]).main().unwrap().signature().name(), "main");
    let two = session(&["a", "b"]);
    assert_eq!(
        two.function("b").unwrap().signature().to_string(),
        "b(x: f32[n], k: f32[1]) -> (y: f32[n])"
    );
    assert_eq!(
        failure(two.main(), InvalidArgument),
        "the module has no function \"main\"; it has \"a\", \"b\""
    );
}

#[test]
fn kernels_use_the_callers_own_memory() {
    let seen = Arc::new(Mutex::new([0; 2]));
    let record = seen.clone();
    let session = start(watched(move |workgroup| {
        let address = |n| workgroup.binding(n).unwrap().address(0, 0, Access::Read).unwrap().addr();
        *record.lock().unwrap() = [address(0), address(3)];
    }));
    let (x, mut y) = ([1.0, 2.0], [9.0f32; 3]);
    let inputs = [view(&x), view(&[3.0])];

    let results = session.call(&inputs).unwrap();
    assert_eq!(*seen.lock().unwrap(), [x.as_ptr().addr(), results[0].bytes().as_ptr().addr()]);

    let mut outputs = [OutputBuffer::new(&mut y)];
    session.main().unwrap().call_into(&inputs, &mut outputs).unwrap();
    assert_eq!(outputs[0].shape(), [2]);
    assert_eq!(outputs[0].view().as_slice::<f32>().unwrap(), [3.5, 6.5]);
    drop(outputs);
    assert_eq!(y, [3.5, 6.5, 9.0]);
    assert_eq!(*seen.lock().unwrap(), [x.as_ptr().addr(), y.as_ptr().addr()]);
}

#[test]
fn an_unaligned_input_is_read_right() {
    let mut words = [0u32; 3];
    let bytes = &mut bytemuck::cast_slice_mut(&mut words)[1..9];
    bytes.copy_from_slice(tensor(&[1.0, 2.0]).bytes());
    let x = TensorView::from_bytes(ElementType::F32, &[2], bytes).unwrap();
    assert_eq!(start(builder()).call(&[x, view(&[3.0])]).unwrap(), [tensor(&[3.5, 6.5])]);
}

#[test]
fn a_wrong_output_buffer_is_refused() {
    let main = start(builder()).main().unwrap();
    let refusal = |outputs: &mut [OutputBuffer]| {
        failure(main.call_into(&[view(&[1.0, 2.0]), view(&[3.0])], outputs), InvalidArgument)
    };
    assert_eq!(refusal(&mut []), "\"main\" has 1 output (\"y\"), and the call has 0");
    assert_eq!(
        refusal(&mut [OutputBuffer::new(&mut [0f32])]),
        "output \"y\": expected a buffer of at least 8 bytes, got 4"
    );
    assert_eq!(
        refusal(&mut [OutputBuffer::new(&mut [0i32; 2])]),
        "output \"y\": expected a buffer for f32[n], got one of i32"
    );
    let mut words = [0u32; 3];
    let askew = &mut bytemuck::cast_slice_mut(&mut words)[1..];
    assert_eq!(
        refusal(&mut [OutputBuffer::from_bytes(ElementType::F32, askew)]),
        "output \"y\": the buffer is not aligned for f32"
    );
}

#[test]
fn results_outlive_later_calls_and_their_session() {
    let session = start(builder());
    let first = session.call(&[view(&[1.0, 1.0]), view(&[1.0])]).unwrap();
    assert_works(&session);
    drop(session);
    assert_eq!(first, [tensor(&[1.5, 1.5])]);
}

#[test]
fn a_call_past_the_memory_limit_fails_and_the_session_goes_on() {
    let session = start(builder().memory_limit(1000));
    let call = |n| session.call(&[view(&vec![0.0; n]), view(&[1.0])]);
    let message = failure(call(251), OutOfMemory);
    assert!(message.contains("1004 bytes") && message.contains("limit of 1000"), "{message}");
    let held = call(250).unwrap();
    failure(call(1), OutOfMemory);
    drop(held);
    assert_works(&session);
}

#[test]
fn a_repeated_call_allocates_only_its_results() {
    let main = start(builder()).main().unwrap();
    let (inputs, mut y) = ([view(&[1.0, 2.0]), view(&[3.0])], [0f32; 2]);
    let allocations = |call: &mut dyn FnMut()| {
        (0..3).for_each(|_| call());
        allocation_counter::measure(call).count_total
    };
    let into = &mut || main.call_into(&inputs, &mut [OutputBuffer::new(&mut y)]).unwrap();
    assert_eq!(allocations(into), 0);
    // The list, the tensor's shape, and the handle to its pooled memory.
    assert_eq!(allocations(&mut || drop(main.call(&inputs).unwrap())), 3);
}

#[test]
fn arrays_are_borrowed_only_in_standard_layout() {
    let x = ndarray::arr1(&[1f32, 2.0, 3.0]);
    let results = start(builder()).call(&[(&x).try_into().unwrap(), view(&[2.0])]).unwrap();
    let y = TensorView::from(&results[0]).as_array::<f32>().unwrap();
    assert_eq!(y, ndarray::arr1(&[2.5, 4.5, 6.5]).into_dyn());

    let matrix = ndarray::arr2(&[[1f32, 2.0], [3.0, 4.0]]);
    assert!(failure(TensorView::try_from(matrix.t()), InvalidArgument).contains("not row-major"));
}

#[test]
fn the_observer_hears_of_each_dispatch_by_name() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = seen.clone();
    assert_works(&start(builder().observe_dispatches(move |name, timing| {
        record.lock().unwrap().push((name.to_owned(), timing.workgroups));
    })));
    assert_eq!(*seen.lock().unwrap(), [("scale".to_owned(), [2, 1, 1])]);
}
