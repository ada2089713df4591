//! What a loop costs, and how it is stopped.

use std::time::Instant;

use eyrie_compiler::internal::ModelExt;
use eyrie_compiler::{Model, Options, Phase};
use eyrie_runtime::{CancelToken, ErrorKind, OutputBuffer, Session, TensorView};

use crate::harness::Case;
use crate::model::tensor;

const COUNT_UP: &str = "input i i64[]; input go i1[]; input v f32[n]; const one f32[] 1
                        w = Add v one; output go; output w";

#[test]
fn many_trips_need_two_values_of_memory_and_no_copy() {
    let case =
        Case::new("input m i64[]; input x f32[n]; y = Loop m _ x body=up", &[("up", COUNT_UP)]);
    let plan = case.text(Phase::Stream);
    assert!(!plan.contains("copy") && plan.contains("deliver"), "{plan}");
    let module = case.model.compile(&Options::default()).unwrap().to_module().unwrap();
    let session = Session::builder().threads(1).memory_limit(2 * 4096).build(&module).unwrap();
    let inputs = [tensor("i64[] 2000"), tensor("f32[1024] 1")];
    let inputs = inputs.each_ref().map(TensorView::from);
    assert_eq!(session.call(&inputs).unwrap(), [tensor("f32[1024] 2001")]);

    let mut lent = [0.0f32; 1024];
    session.main().unwrap().call_into(&inputs, &mut [OutputBuffer::new(&mut lent)]).unwrap();
    assert_eq!(lent, [2001.0; 1024]);
}

#[test]
fn appending_never_changes_a_value_that_is_still_needed() {
    let text = "function main(x = %0: i32[n]) {
      %1: i32[1] = constant 7
      %2: i32[n + 1] = append %0, %1
      %3: i32[2*n + 2] = append %2, %2
      %4: i32[a], %5: i32[b] = while t in 0..=2 (%6: i32[p] = %3, %7: i32[q] = %3) sizes [p = 0:0, q = 1:0] if 1 {
        %8: i32[1] = map { cast<i32>(index(t)) }
        %9: i32[p + 1] = append %6, %8
        %10: i32[1] = map { cast<i32>(index(t + 10)) }
        %11: i32[q + 1] = append %7, %10
        %14: i32[c] = if t {
          yield (%9)
        } else {
          yield (%11)
        } sizes [c = 0:0]
        yield (%9, %14)
        again if 2 - t
      } sizes [a = 0:0, b = 1:0]
      %12: i32[a + 1] = append %4, %1
      %13: i32[b + n] = append %5, %0
      return first = %12, second = %13, start = %3
    }";
    let model = Model::from_graph(eyrie_graph::text::parse(text).unwrap());
    let module = model.compile(&Options::default()).unwrap().to_module().unwrap();
    let (x, reference) = (tensor("i32[1] 5"), model.reference(&Options::default()).unwrap());
    let expected = ["i32[8] 5 7 5 7 0 1 2 7", "i32[8] 5 7 5 7 0 1 2 5", "i32[4] 5 7"].map(tensor);
    assert_eq!(Session::new(&module).unwrap().call(&[(&x).into()]).unwrap(), expected);
    assert_eq!(reference.call("main", &[x]).unwrap(), expected);
}

#[test]
fn weights_are_packed_when_compiling_and_other_steady_work_before_the_loop() {
    // On no CPU are 80 columns one panel, which would need no packing.
    let body = "input i i64[]; input go i1[]; input h f32[8,80]; const w f32[80,80] 0.125
                a = MatMul h w; b = MatMul a v; output go; output b";
    let text = "input m i64[]; input x f32[8,80]; input v f32[80,80]; y = Loop m _ x body=body";
    let case = Case::new(text, &[("body", body)]);
    case.gives(&["i64[] 2", "f32[8,80] 1", "f32[80,80] 0.25"], &["f32[8,80] 40000"]);
    let text = case.text(Phase::GlobalOpt);
    let inside = text.split_once("= while ").unwrap().1;
    assert_eq!(inside.matches("= reduce ").count(), 2, "{text}");
    assert!(!inside.contains("= map ") && !text.contains("f32[80, 80] = constant"), "{text}");
}

#[test]
fn a_deadline_or_a_token_stops_an_endless_loop() {
    let case = Case::new("input x f32[n]; y = Loop _ _ x body=up", &[("up", COUNT_UP)]);
    let x = tensor("f32[1] 0");
    let late = case.function.with_deadline(Instant::now() + std::time::Duration::from_millis(20));
    assert_eq!(late.call(&[(&x).into()]).unwrap_err().kind(), ErrorKind::DeadlineExceeded);

    // This one runs no kernel that could notice.
    let idle = "input i i64[]; input go i1[]; input v f32[n]; output go; output v";
    let case = Case::new("input x f32[n]; y = Loop _ _ x body=idle", &[("idle", idle)]);
    let token = CancelToken::new();
    let pending = case.function.with_cancel_token(&token).call_async(vec![x]);
    std::thread::sleep(std::time::Duration::from_millis(20));
    token.cancel();
    assert_eq!(pending.wait().unwrap_err().kind(), ErrorKind::Cancelled);
}
