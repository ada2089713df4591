//! The text form reads back as it was printed, and faulty text or IR is refused with its cause.

use eyrie_graph::text::parse;
use eyrie_graph::{
    Builder, ElementType, ElementTypeExt, Function, Literal, Node, OpKind, Size, Tensor, TensorExt,
    verify,
};

const EVERY_FORM: &str = r#"function main<n in 1..=64, "past length" in 2..>(x = %0: f32[n, 3], "input.1" = %1: i32["past length", m]) {
  %2: f32[3, 2] = constant [1.0, -2.5, 1e-7, inf, NaN, 0x7fc00001]
  %3: i64[40] = constant 7
  %5: f32[n, 2] = reduce [3] { mul(%0[@0, @2], %2[@2, @1]) } by add  at Gemm "a\n\"b\"", "hlo.add" "c"
  %6: f32[n], %7: i64[n] = fold [3] { %0[@0, @1], index(@1) } from -inf, 0 by {
    s0 = lt($0, $2)
    select(s0, $2, $0), select(s0, $3, $1)
  }
  %8: f32[n] = reduce [3] { %0[@0, @1] } from 1.0 by mul
  check m <= 2*n + 1 "m is short"
  bind k in -3..=9 = %3[39]
  %9: f32[2*n] = reshape %5
  %10: f16[(2*n + 1) / 3, max(k, 0)] = map {
    max(cast<f16>(%9[3*@0 - 1 if @0 >= 1 else 0.0]), 0.5:f16)
  }
  %11: f32[m] = map {
    s0 = cast<i64>(%1[0, @0])
    s1 = require(s0, and(le(0, s0), true), "an index is negative")
    %0[clamp(s1, n), @0 % 3]
  }
  %13 = dispatch stages [1, 1] sharing 1 {
    %12: f32[n] = reduce [3] { %0[@0, @1] } by max
    %13: ui32[n, 3] = map { bitcast<ui32>(sub(%0[@0, @1], %12[@0])) }
  }
  %14: f32[n] = launch 2(%0, %13) workgroups [(n + 7) / 8, 1, 1] constants [n] scratch 64*n failures ["no"]
  return y = %14, z = %7
}

function empty() {
  return
}
"#;

#[test]
fn every_form_prints_as_it_was_read() {
    assert_eq!(parse(EVERY_FORM).unwrap().to_string(), EVERY_FORM);
}

#[test]
fn damaged_text_never_panics() {
    for (at, _) in EVERY_FORM.char_indices() {
        let _ = parse(&EVERY_FORM[..at]);
        let _ = parse(&format!("{}{}", &EVERY_FORM[..at], &EVERY_FORM[at + 1..]));
    }
}

#[test]
fn constants_of_every_type_keep_their_bits_and_long_ones_are_elided() {
    let mut random = fastrand::Rng::with_seed(0);
    for ty in ElementType::real() {
        let elements = (0..300).map(|_| Literal::from_bits(ty, random.u64(..)));
        let tensor = Tensor::from_literals(ty, &[300], elements).unwrap();
        let mut builder = Builder::new("main");
        builder.constant(tensor.clone());
        let function = builder.finish();
        assert!(parse(&function.to_string()).unwrap_err().message.contains("left out"));
        let read: Function = format!("{function:#}").parse().unwrap();
        assert!(matches!(&read.body.ops[0].kind, OpKind::Constant(read) if *read == tensor));
    }
}

fn function(ops: &str) -> eyrie_graph::Result<Function> {
    format!("function f(x = %0: f32[n, 3], y = %1: i64[2]) {{\n{ops}\nreturn }}").parse()
}

#[test]
fn faults_are_named() {
    let cases = [
        ("%2: f32[n] = mop { 1.0 }", "line 2, column 14: expected an operation, found `mop`"),
        ("%2: i8[1] = constant [128]", "expected a number of i8"),
        ("%2: f32[2] = constant [1.0]", "cannot be made of 4 bytes"),
        (&format!("check {}", "(".repeat(9999)), "nested too deeply"),
        ("%2: f32[n] = map { %2[@0] }", "%2 is not defined here"),
        ("%1: i64[2] = map { 1 }", "%1 is defined twice"),
        ("%2: f32[m] = map { 1.0 }", "the symbol m has no value here"),
        ("%2: f32[-1] = map { 1.0 }", "%2 has a negative size"),
        ("bind n = %1[0]", "the symbol n already has a value"),
        ("bind m = %1[2]", "i64[2] has no i64 at 2"),
        ("%2: f32[n] = map { %0[@0] }", "%0 needs 2 indices"),
        ("%2: i64[2] = map { %1[@0 + 1] }", "the index @0 + 1 leaves %1"),
        ("%2: f32[n] = map { 1 }", "%2 is said to be f32[n], but is i64[n]"),
        ("%2: f32[n] = map { 1.0, 2.0 }", "there must be 2 results"),
        ("%2: i64[n] = map { exp(1) }", "exp(i64) is not i64"),
        ("%2: i64[n] = map { %1[@0 if 1 >= @0 else 0.0] }", "do not agree"),
        ("%2: i64[] = map { s = 1.0 %1[clamp(s, 2)] }", "does not read an i64"),
        ("%2: i64[3] = reshape %1", "i64[2] cannot be reshaped to i64[3]"),
        ("%2: i64[] = reduce [2] { %1[@0] } from 0.0 by add", "the initial values"),
        ("%2: i64[] = reduce [2] { %1[@0] } from 0 by { lt($0, $1) }", "the combiner must"),
        ("%2: i64[] = reduce [2] { %1[@0] } from 0 by { %1[0] }", "loads nothing"),
        ("%2: i64[] = reduce [2] { %1[@0] } from 5 by add", "5 is not the combiner's identity"),
        (
            "%2: f32[] = reduce [n] { %0[@0, 0] } from 2.0 by { mul($1, $0) }",
            "is not the combiner's",
        ),
        ("%1 = dispatch { %2: i64[] = map { 1 } }", "%1 is not computed in the dispatch"),
        ("dispatch { %2: i64[] = map { 1 } } %3: i64[1] = reshape %2", "%2 is not defined here"),
        ("dispatch stages [2] sharing 0 { %2: i64[] = map { 1 } }", "share out"),
        (
            "dispatch stages [1, 1] sharing 1 { %2: i64[2] = map { 1 } %3: i64[n] = map { 1 } }",
            "1 axes in common",
        ),
    ];
    for (ops, cause) in cases {
        let error = function(ops).unwrap_err().to_string();
        assert!(error.contains(cause), "{ops}\ngave: {error}");
    }
}

#[test]
fn an_axis_must_carry_its_own_extent() {
    for (axis, cause) in [(0, "@0 has the extent n, not 7"), (1, "there is no axis @1")] {
        let mut function = function("%2: i64[n] = map { index(@0) }").unwrap();
        let OpKind::Structured(op) = &mut function.body.ops[0].kind else { unreachable!() };
        op.body.nodes[op.body.results[0]].0 = Node::Index(Size::axis(axis, 7.into()));
        assert!(verify(&function).unwrap_err().contains(cause));
    }
}

#[test]
fn the_manuals_examples_print_as_they_are_written() {
    let examples: Vec<_> =
        include_str!("../../../docs/ir.md").split("```\n").skip(1).step_by(2).collect();
    assert!(!examples.is_empty());
    for example in examples {
        assert_eq!(parse(example).unwrap().to_string(), example);
    }
}
