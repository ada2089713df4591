//! Functions that share globals, compiled and interpreted, with values worked out by hand.

use std::sync::Mutex;
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use eyrie_compiler::{Options, Target};
use eyrie_runtime::{ErrorKind, OutputBuffer, Session, Tensor};

use crate::{call, compile, floats, model};

/// `add` adds `scale * x` to `total` and logs `x`, unless an element is negative.
pub const LEDGER: &str = r#"
mutable global total: f32[2] = constant [2] [1.0, 2.0]
mutable global log: f32[2, ?] = zeros
global scale: f32[] = zeros

initializer function start(state of total = %0: f32[2]) {
  %1: f32[] = reduce [2] { %0[@0] } by add
  return state of scale = %1
}

function add(x = %0: f32[2], state of total = %1: f32[2], state of log = %2: f32[2, n]) {
  %3: f32[] = global scale
  %4: f32[2] = map { add(%1[@0], mul(%3[], require(%0[@0], le(0.0, %0[@0]), "negative"))) }
  %5: f32[2, 1] = reshape %0
  %6: f32[2, n + 1] = map { %5[@0, @1 - n if @1 >= n else %2[@0, @1 if n >= @1 + 1 else 0.0]] }
  return before = %1, state of total = %4, state of log = %6
}

function weigh(by = %0: f32[n], state of log = %1: f32[2, n]) {
  %2: f32[2] = reduce [n] { mul(%1[@0, @1], %0[@1]) } by add
  return sums = %2
}
"#;

#[test]
fn state_lasts_from_call_to_call_and_a_failure_leaves_it() {
    let sessions =
        [Target::Host, Target::Portable].map(|t| Session::new(&compile(LEDGER, t)).unwrap());
    let reference = model(LEDGER).reference(&Options::default()).unwrap();
    let check = |function, input: Tensor, expected: Option<[i32; 2]>| {
        let expected = expected.map(|values| vec![floats(&[2], values)]);
        sessions.iter().for_each(|s| assert_eq!(call(s, function, &[&input]).ok(), expected));
        assert_eq!(reference.call(function, &[input]).ok(), expected);
    };
    check("weigh", floats(&[0], []), Some([0, 0]));
    check("add", floats(&[2], [1, 2]), Some([1, 2]));
    check("add", floats(&[2], [5, -1]), None);
    check("add", floats(&[2], [3, 4]), Some([4, 8]));
    check("weigh", floats(&[1], [1]), None);
    check("weigh", floats(&[2], [1, 10]), Some([31, 42]));
    assert_eq!(sessions[0].global("total").unwrap(), floats(&[2], [13, 20]));
    assert_eq!(sessions[0].global("log").unwrap(), floats(&[2, 2], [1, 3, 2, 4]));
}

#[test]
fn globals_are_each_sessions_own_and_no_part_of_a_signature() {
    let module = compile(LEDGER, Target::Portable);
    assert_eq!(module.functions()[0].to_string(), "add(x: f32[2]) -> (before: f32[2])");
    let [first, second] = [(); 2].map(|()| Session::new(&module).unwrap());
    let (x, mut before) = (floats(&[2], [1, 1]), [0.0f32; 2]);
    let add = first.function("add").unwrap();
    add.call_into(&[(&x).into()], &mut [OutputBuffer::new(&mut before)]).unwrap();
    let kept = first.global("log").unwrap();
    add.call_into(&[(&x).into()], &mut [OutputBuffer::new(&mut before)]).unwrap();
    assert_eq!((before, kept), ([4.0, 5.0], floats(&[2, 1], [1, 1])));
    assert_eq!(second.global("total").unwrap(), floats(&[2], [1, 2]));

    let message = call(&second, "weigh", &[&x]).unwrap_err().to_string();
    assert!(message.starts_with("global \"log\": expected f32[2, n], got f32[2, 0]"), "{message}");
    let message = second.global("scale").unwrap_err().to_string();
    assert!(message.ends_with("it has \"total\", \"log\""), "{message}");
}

#[test]
fn a_result_in_the_callers_buffer_may_be_stored_too() {
    let text = "mutable global kept: f32[2] = zeros
function main(x = %0: f32[2], flags = %1: i1[n]) {
  %2: f32[2] = map { neg(%0[@0]) }
  %3: f32[2] = if n { yield (%2) } else { yield (%0) }
  return y = %2, again = %3, state of kept = %3
}";
    let session = Session::new(&compile(text, Target::Portable)).unwrap();
    let inputs = [floats(&[2], [1, 2]), Tensor::from_slice(&[1], &[true]).unwrap()];
    let (mut y, mut again) = ([0.0f32; 2], [0.0f32; 2]);
    let outputs = &mut [OutputBuffer::new(&mut y), OutputBuffer::new(&mut again)];
    session.main().unwrap().call_into(&inputs.each_ref().map(Into::into), outputs).unwrap();
    assert_eq!([y, again], [[-1.0, -2.0]; 2]);
    assert_eq!(session.global("kept").unwrap(), floats(&[2], [-1, -2]));
}

#[test]
fn no_store_is_lost_among_threads() {
    let session = Session::new(&compile(LEDGER, Target::Portable)).unwrap();
    let add =
        || (0..50).for_each(|_| drop(call(&session, "add", &[&floats(&[2], [1, 2])]).unwrap()));
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(add))));
    assert_eq!(session.global("total").unwrap(), floats(&[2], [601, 1202]));
    assert_eq!(session.global("log").unwrap(), floats(&[2, 200], (0..400).map(|n| 1 + n / 200)));
}

#[test]
fn while_a_call_stores_others_read_the_old_value_or_wait_until_their_deadline() {
    let text = r#"
mutable global g: f32[1] = zeros
function set(x = %0: f32[1]) {
  %1: f32[1] = extern "pause"(%0)
  return state of g = %0, state of h = %1
}
function get(state of g = %0: f32[1]) {
  return y = %0
}
mutable global h: f32[1] = zeros"#;
    let ((arrive, arrived), (release, released)) = (channel(), channel());
    let released = Mutex::new(released);
    let builder = Session::builder().import("pause", move |_, _| {
        arrive.send(())?;
        Ok(released.lock().unwrap().recv()?)
    });
    let session = builder.build(&compile(text, Target::Portable)).unwrap();
    let (set, x) = (session.function("set").unwrap(), floats(&[1], [7]));
    let pending = set.call_async(vec![x.clone()]);
    arrived.recv().unwrap();
    let hurried = set.with_deadline(Instant::now() + Duration::from_millis(5));
    let meanwhile = (call(&session, "get", &[]), hurried.call(&[(&x).into()]));
    release.send(()).unwrap();
    pending.wait().unwrap();
    assert_eq!(meanwhile.0.unwrap(), [floats(&[1], [0])]);
    assert_eq!(meanwhile.1.unwrap_err().kind(), ErrorKind::DeadlineExceeded);
    assert_eq!(call(&session, "get", &[]).unwrap(), [x]);
}

#[test]
fn state_counts_against_the_memory_limit() {
    let text = "mutable global big: f32[1000000] = zeros function main() { return }";
    let session = Session::builder().memory_limit(1 << 20).build(&compile(text, Target::Portable));
    let error = session.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    assert!(error.to_string().starts_with("global \"big\""), "{error}");
}

#[test]
fn complex_numbers_pass_in_and_out() {
    let text = "function main(parts of z = %0: f32[n, 2]) {
      %1: f32[n, 2] = map { %0[@0, 1 - @1] }
      return parts of swapped = %1
    }";
    let z = Tensor::from_slice(&[2], &[[1.0f32, 2.0], [3.0, 4.0]]).unwrap();
    let compiled =
        call(&Session::new(&compile(text, Target::Host)).unwrap(), "main", &[&z]).unwrap();
    assert_eq!(compiled[0].as_slice::<[f32; 2]>().unwrap(), [[2.0, 1.0], [4.0, 3.0]]);
    let reference = model(text).reference(&Options::default()).unwrap();
    assert_eq!(reference.call("main", &[z]).unwrap(), compiled);
}
