//! What each kind of check lets pass, on the host and compiled into a function.

use eyrie_compiler::{Model, Options};
use eyrie_runtime::Session;

use crate::harness::faults;

/// Each case is the value found, the one expected, their type, and whether `check` lets it pass.
fn judge(check: &str, cases: &[(&str, &str, &str, bool)]) {
    let function = |(n, (x, y, ty, _)): (usize, &(&str, &str, &str, bool))| {
        let (x, y, check) = (format!("dense<{x}>"), format!("dense<{y}>"), check.to_owned());
        let (x, y) = [x, y].map(|value| format!("stablehlo.constant {value} : T")).into();
        let text = format!("func.func @f{n}() {{ %x = {x} %y = {y} {check} return }}\n");
        text.replace(": T", &format!(": tensor<{ty}>"))
            .replace("(T, T)", &format!("(tensor<{ty}>, tensor<{ty}>)"))
    };
    let text: String = cases.iter().enumerate().map(function).collect();
    let faults = faults(&text);
    let compiled = Model::from_bytes(text).unwrap().compile(&Options::default()).unwrap();
    let session = Session::new(&compiled.to_module().unwrap()).unwrap();
    for (n, case) in cases.iter().enumerate() {
        let line = format!("t.mlir:{}:", n + 1);
        assert_eq!(!faults.iter().any(|fault| fault.starts_with(&line)), case.3, "{case:?}");
        let outcome = session.function(&format!("f{n}")).unwrap().call(&[]);
        assert_eq!(outcome.is_ok(), case.3, "compiled: {case:?}");
        assert!(
            outcome.err().is_none_or(|error| error.to_string().contains(eyrie_mlir::CHECK_FAILED))
        );
    }
}

const NAN: &str = "0x7FC00000";
const INFINITY: &str = "0x7F800000";

#[test]
fn equal() {
    let cases = [
        ("[1, 2]", "[1, 3]", "2xi64", false),
        ("0.0", "-0.0", "f32", true),
        (NAN, NAN, "f32", true),
        (NAN, "1.0", "f32", false),
        ("(1.0, 2.0)", "(1.0, 2.5)", "complex<f64>", false),
    ];
    judge("check.expect_eq %x, %y : T", &cases);
    judge(
        "check.expect_eq(%x, %y) : T",
        &[("0.0", "-0.0", "f32", false), ("1.5", "1.5", "f16", true)],
    );
}

#[test]
fn close_counts_units_in_the_last_place() {
    let cases = [
        ("0x3F800000", "0x3F800003", "f32", true),
        ("0x3F800000", "0x3F800004", "f32", false),
        ("0x3BFE", "0x3C01", "f16", true),
        ("0x3BFE", "0x3C02", "f16", false),
        ("0x8001", "0x0002", "bf16", true),
        ("0x8002", "0x0002", "bf16", false),
        ("0x3FF0000000000000", "0x3FF0000000000003", "f64", true),
        ("0x3FF0000000000000", "0x3FF0000000000004", "f64", false),
        ("0x7F7FFFFF", INFINITY, "f32", false),
        (INFINITY, INFINITY, "f32", true),
        (NAN, "0xFFC00001", "f32", true),
    ];
    judge("stablehlo.custom_call @check.expect_close(%x, %y) : (T, T) -> ()", &cases);
    judge(
        "stablehlo.custom_call @check.expect_close(%x, %y) {max_ulp_difference = 1} : (T, T) -> ()",
        &[("0x3C00", "0x3C01", "f16", true), ("0x3C00", "0x3C02", "f16", false)],
    );
    let cases = [("0x3C00", "0x3C01", "f16", true), ("0x3C00", "0x3C00", "f16", false)];
    judge("check.expect_close %x, %y, min_ulp_difference = 1 : T", &cases);
}

#[test]
fn almost_equal_follows_each_suite() {
    let cases = [
        ("1.0", "1.00009", "f64", true),
        ("1.0", "1.00011", "f64", false),
        ("1.0e-9", "-1.0e-9", "f64", false),
        (NAN, NAN, "f32", true),
    ];
    judge("check.expect_almost_eq %x, %y : T", &cases);
    let cases = [
        ("1.0e-9", "-1.0e-9", "f64", true),
        ("100.9", "100.0", "f64", true),
        ("101.1", "100.0", "f64", false),
        ("1.0", INFINITY, "f32", false),
        (NAN, NAN, "f32", true),
        (NAN, "1.0", "f32", false),
    ];
    judge("check.expect_almost_eq(%x, %y, rtol 1.0e-2) : T", &cases);
}

#[test]
fn a_failure_gives_the_first_and_the_worst_element() {
    let text = "func.func @f() {
        %x = stablehlo.constant dense<[[1, 2], [3, 40]]> : tensor<2x2xi32>
        check.expect_eq_const %x, dense<[[1, 3], [3, 4]]> : tensor<2x2xi32>
        return }";
    let fault = "t.mlir:3:9: check.expect_eq_const: 2 of 4 elements differ: \
        first, [0, 1] is 2, not 3; worst, [1, 1] is 40, not 4";
    assert_eq!(faults(text), [fault]);
}

#[test]
fn a_check_in_a_branch_counts_only_if_that_is_taken() {
    let text = |condition: bool| {
        format!(
            r#"func.func @f() {{
              %taken = stablehlo.constant dense<{condition}> : tensor<i1>
              %one = stablehlo.constant dense<1> : tensor<i32>
              %0 = "stablehlo.if"(%taken) ({{
                check.expect_eq_const %one, dense<2> : tensor<i32>
                stablehlo.return %one : tensor<i32>
              }}, {{
                stablehlo.return %one : tensor<i32>
              }}) : (tensor<i1>) -> tensor<i32>
              return
            }}"#
        )
    };
    assert!(faults(&text(false)).is_empty());
    let [fault] = &faults(&text(true))[..] else { panic!() };
    assert!(fault.contains("t.mlir:5:17") && fault.contains(eyrie_mlir::CHECK_FAILED), "{fault}");
}
