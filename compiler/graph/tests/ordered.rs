//! Scatter, scan and sort: their text, their rules, and their values on the interpreter.

use eyrie_graph::{Function, Tensor, TensorExt, interpret};

const EVERY_FORM: &str = r#"function main(x = %0: f32[b, r, 2], rows = %1: i64[b, n], new = %2: f32[b, n, 2]) {
  %3: f32[b, r, 2] = scatter(%0, %1, %2) by { $1 }  at ScatterND "s"
  %4: f32[b, r, 2], %5: f32[b, r, 2] = scatter(%0, %3, %1, %2, %2) by { add($0, $2), $3 }
  %6: f32[b, r, 2] = scan(%4) by add
  %7: f32[b, r, 2] = scan(%5) in order from 1.0 by mul
  %8: f32[b, r, 2], %9: f32[b, r, 2] = scan(%6, %7) from 0.0, 1.0 by { add($0, $2), mul($1, $3) }
  %10: i64[b, n] = sort(%1) by { lt($1, $0) }
  return y = %9, z = %10
}
"#;

#[test]
fn every_form_prints_as_it_was_read() {
    assert_eq!(EVERY_FORM.parse::<Function>().unwrap().to_string(), EVERY_FORM);
}

#[test]
fn damaged_text_never_panics() {
    for at in 0..EVERY_FORM.len() {
        let _ = format!("{}{}", &EVERY_FORM[..at], &EVERY_FORM[at + 1..]).parse::<Function>();
    }
}

#[test]
fn faults_are_named() {
    for (op, cause) in [
        ("%2: i64[1, 2] = scan(%1) by add", "a scan takes tensors of rank 3"),
        ("%2: i64[1, 2] = sort() by { true }", "a sort takes tensors of rank 2"),
        ("%2: i64[1, 2] = sort(%1) by { $0 }", "must yield one i1"),
        ("%2: i64[1, 2] = sort(%1) by { require(true, lt($0, $1), \"\") }", "a sort cannot fail"),
        ("%2: i64[2, 1] = sort(%1) by { true }", "is said to be i64[2, 1]"),
        ("%2: f32[1, 3, 2] = scan(%0) from 0 by { $0 }", "the initial values"),
        ("%2: f32[1, 3, 2] = scan(%0) from 0.0 by { 1 }", "the combiner must"),
        ("%2: f32[1, 3, 2] = scatter(%0, %1) by { $1 }", "updates for each base"),
        (
            "%2: f32[1, 3, 2] = scatter(%0, %1, %0) by { $1 }",
            "needs f32[1, 2, 2], not f32[1, 3, 2]",
        ),
    ] {
        let text = format!("function f(x = %0: f32[1, 3, 2], y = %1: i64[1, 2]) {{ {op} return }}");
        let error = text.parse::<Function>().unwrap_err().to_string();
        assert!(error.contains(cause), "{op}\ngave: {error}");
    }
}

/// The elements of the results of a function with no inputs.
fn results(ops: &str) -> Vec<Vec<f64>> {
    let function: Function = format!("function f() {{ {ops} }}").parse().unwrap();
    let elements = |tensor: &Tensor| tensor.literals().map(|x| x.to_f64()).collect();
    interpret::run(&function, &[]).unwrap().iter().map(elements).collect()
}

#[test]
fn a_scatter_goes_in_order_and_skips_rows_that_are_outside() {
    let found = results(
        "%0: i32[2, 2, 1] = constant [1, 2, 3, 4]
         %1: i64[2, 3] = constant [1, 2, 1, -1, 0, -9223372036854775808]
         %2: i32[2, 3, 1] = constant [5, 6, 7, 8, 9, 1]
         %3: i32[2, 2, 1] = scatter(%0, %1, %2) by { add(mul($0, 10:i32), $1) }
         return y = %3",
    );
    assert_eq!(found, [[1.0, 257.0, 39.0, 4.0]]);
}

#[test]
fn a_scan_includes_each_element() {
    let found = results(
        "%0: i64[1, 3, 2] = constant [1, 2, 3, 4, 5, 6]
         %1: i64[1, 3, 2] = scan(%0) in order from 9 by { add(mul($0, 10), $1) }
         return y = %1",
    );
    assert_eq!(found, [[91.0, 92.0, 913.0, 924.0, 9135.0, 9246.0]]);
}

#[test]
fn a_sort_is_stable() {
    let found = results(
        "%0: f32[1, 5] = constant [2.0, 1.0, 2.0, -1.0, 1.0]
         %1: i64[1, 5] = map { index(@1) }
         %2: f32[1, 5], %3: i64[1, 5] = sort(%0, %1) by { lt($0, $2) }
         return y = %2, z = %3",
    );
    assert_eq!(found, [[-1.0, 1.0, 1.0, 2.0, 2.0], [3.0, 1.0, 4.0, 0.0, 2.0]]);
}
