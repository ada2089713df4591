//! A cache that is fed back grows in place, and every tensor still keeps its value.

use eyrie_compiler::{Options, Phase, Target};
use eyrie_runtime::{ErrorKind, OutputBuffer, Session, Tensor, TensorView};

use crate::{call, compile, floats, model};

pub const STEP: &str = r#"function main(past = %0: f32[b, p, w], new = %1: f32[b, n, w]) {
  %2: f32[b, n + p, w] = map {
    %1[@0, @1 - p, @2 if @1 >= p else %0[@0, @1, @2 if p >= @1 + 1 else 0.0]]
  }
  %3: f32[b] = reduce [n + p, w] { require(%2[@0, @1, @2], le(0.0, %2[@0, @1, @2]), "negative") } by add
  return present = %2, sums = %3
}"#;

/// One step, checked against the definition. `rows` holds what `past` should, without touching it.
pub fn step(
    session: &Session,
    past: &Tensor,
    rows: &[Vec<f32>],
    new: &Tensor,
) -> (Tensor, Vec<Vec<f32>>) {
    let [present, sums] = call(session, "main", &[past, new]).unwrap().try_into().unwrap();
    let (values, mut rows) = (new.as_slice::<f32>().unwrap(), rows.to_vec());
    let added = values.chunks((values.len() / rows.len()).max(1));
    rows.iter_mut().zip(added).for_each(|(row, added)| row.extend(added));
    let expected = Vec::from_iter(rows.iter().map(|row| row.iter().sum::<f32>()));
    assert_eq!(sums.as_slice::<f32>().unwrap(), expected);
    (present, rows)
}

/// A cache that has come round often enough to have room.
pub fn warm(session: &Session, width: usize) -> (Tensor, Vec<Vec<f32>>) {
    let start = (floats(&[2, 0, width], []), vec![Vec::new(); 2]);
    (0..3).fold(start, |(past, rows), n| {
        step(session, &past, &rows, &floats(&[2, 1, width], n..n + 2 * width as i32))
    })
}

#[test]
fn steps_from_any_earlier_result_change_none_of_them() {
    for target in [Target::Host, Target::Portable] {
        let (session, mut random) =
            (Session::new(&compile(STEP, target)).unwrap(), fastrand::Rng::with_seed(1));
        let mut live = vec![warm(&session, 3)];
        for _ in 0..400 {
            let from = if random.u8(..4) > 0 { live.len() - 1 } else { random.usize(..live.len()) };
            let count = [0, 1, 1, 1, 2, 20][random.usize(..6)];
            let new = floats(&[2, count, 3], (0..6 * count).map(|_| random.i32(0..9)));
            live.push(step(&session, &live[from].0, &live[from].1, &new));
            if live.len() > 4 {
                let (tensor, rows) = live.remove(random.usize(..live.len()));
                assert_eq!(tensor.as_slice::<f32>().unwrap(), rows.concat());
            }
        }
    }
}

#[test]
fn a_step_needs_no_memory_for_its_past() {
    // The cache takes 16 rows of 8 kB, and a copy of three rows would not fit beside it.
    let limit = 16 * 8000 + 20_000;
    let session =
        Session::builder().memory_limit(limit).build(&compile(STEP, Target::Host)).unwrap();
    let (mut past, mut rows) = warm(&session, 1000);
    let [good, bad] = [1, -1].map(|value| floats(&[2, 1, 1000], [value; 2000]));
    for _ in 3..16 {
        // Neither a failure nor a result that is dropped keeps the room.
        let error = call(&session, "main", &[&past, &bad]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument, "{error}");
        step(&session, &past, &rows, &good);
        (past, rows) = step(&session, &past, &rows, &good);
    }
    assert_eq!(call(&session, "main", &[&past, &good]).unwrap_err().kind(), ErrorKind::OutOfMemory);
}

#[test]
fn threads_may_step_from_one_past_at_once() {
    let session = Session::new(&compile(STEP, Target::Host)).unwrap();
    let (past, rows) = warm(&session, 3);
    let steps = |value| {
        for _ in 0..200 {
            let (present, rows) = step(&session, &past, &rows, &floats(&[2, 1, 3], [value; 6]));
            assert_eq!(present.as_slice::<f32>().unwrap(), rows.concat());
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|value| drop(scope.spawn(move || steps(value)))));
}

#[test]
fn a_result_with_room_serves_wherever_a_tensor_does() {
    let session = Session::new(&compile(STEP, Target::Host)).unwrap();
    let (past, rows) = warm(&session, 2);
    // As the new rows too; then with its runs in other places, and with rows of another length.
    let (twice, both) = step(&session, &past, &rows, &past);
    assert_eq!(twice.as_slice::<f32>().unwrap(), both.concat());
    drop(twice);
    let flat = past.reshape(&[1, 6, 2]).unwrap();
    step(&session, &flat, &[rows.concat()], &floats(&[1, 1, 2], [5, 6]));
    step(&session, &past.reshape(&[2, 2, 3]).unwrap(), &rows, &floats(&[2, 1, 3], 0..6));

    let (new, mut present, mut sums) = (floats(&[2, 1, 2], 7..11), [0.0f32; 16], [0.0f32; 2]);
    let mut outputs = [OutputBuffer::new(&mut present), OutputBuffer::new(&mut sums)];
    let inputs = [TensorView::from(&past), TensorView::from(&new)];
    session.main().unwrap().call_into(&inputs, &mut outputs).unwrap();
    assert_eq!(present[..], step(&session, &past, &rows, &new).1.concat());
}

#[test]
fn only_a_plain_join_of_an_input_that_nothing_else_reads_is_extended() {
    let extends = |text: &str| {
        model(text).compile_to(Phase::GlobalOpt, &Options::default()).unwrap().contains("extend")
    };
    assert!(extends(STEP));
    for (from, to) in [
        ("sums = %3", "sums = %3, again = %0"),
        ("present = %2, ", ""),
        ("%0[@0, @1, @2 if p >= @1 + 1", "%0[@0, @1, @2 if p >= @1 + 2"),
        ("%0[@0, @1, @2 if", "%0[@0, @1, w - 1 - @2 if"),
        ("%1[@0, @1 - p,", "%1[b - 1 - @0, @1 - p,"),
        ("if @1 >= p else", "if @1 >= p + 1 else"),
    ] {
        assert!(STEP.contains(from) && !extends(&STEP.replace(from, to)), "{to}");
    }
}
