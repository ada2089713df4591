//! `eyrie check`.

use crate::sandbox::Sandbox;

pub const GOOD: &str = r#"vm.module @good
vm.export @test_returns
vm.export @fail_always
vm.func @test_returns() -> () {
  vm.return
}
vm.func @fail_always() -> () {
  vm.fail %i0, "as it should"
}"#;

#[test]
fn counts_the_checks_of_every_file() {
    let sandbox = Sandbox::new();
    sandbox.write("good.vmasm", GOOD);
    let output = sandbox.stdout("check good.vmasm good.vmasm --target=host --device=local-sync");
    assert_eq!(output, "4 checks passed, 0 dispatches\n");
}

#[test]
fn a_wrong_outcome_exits_1_and_names_its_export() {
    let sandbox = Sandbox::new();
    sandbox.write("a.vmasm", GOOD.replace("fail_always", "test_always"));
    sandbox.fails("check a.vmasm", 1, &["@test_always in a.vmasm:8:3: as it should"]);
    sandbox.write("b.vmasm", GOOD.replace("test_returns", "fail_returns"));
    sandbox.fails("check b.vmasm", 1, &["@fail_returns in b.vmasm: it succeeded"]);
}

#[test]
fn what_cannot_be_checked_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("typo.vmasm", GOOD.replace("vm.return", "vm.retrun"));
    sandbox.fails("check typo.vmasm", 2, &["typo.vmasm:5:3: `vm.retrun`"]);
    sandbox.write("empty.vmasm", "vm.module @empty");
    sandbox.fails("check empty.vmasm", 2, &["empty.vmasm", "nothing to check"]);
    sandbox.write("add.mlir", "func.func @add() { return }");
    sandbox.fails("check add.mlir", 2, &["add.mlir", "nothing to check"]);
    sandbox.fails("check pair.onnx", 2, &["pair.onnx", ".vmasm"]);
    sandbox.fails("check absent.vmasm", 2, &["cannot read absent.vmasm"]);
    sandbox.fails("check empty.vmasm --compile-to=vm", 2, &["--compile-to"]);
}

const SUM: &str = "func.func @sum() {
  %x = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %y = stablehlo.add %x, %x : tensor<2xi32>
  check.expect_eq_const %y, dense<[2, 4]> : tensor<2xi32>
  return
}";

#[test]
fn an_operation_on_constants_really_runs() {
    let sandbox = Sandbox::new();
    sandbox.write("sum.mlir", format!("{SUM}\n// -----\n{SUM}"));
    for flag in ["", "--target=portable"] {
        let output = sandbox.stdout(&format!("check sum.mlir {flag}"));
        assert_eq!(output, "2 checks passed, 2 dispatches\n");
    }
    let output = sandbox.stdout("check sum.mlir --device=reference");
    assert_eq!(output, "2 checks passed, 0 dispatches\n");
}

#[test]
fn a_wrong_value_exits_1_and_a_wrong_text_2() {
    let sandbox = Sandbox::new();
    sandbox.write("a.mlir", SUM.replace("[2, 4]", "[2, 5]"));
    sandbox.fails("check a.mlir", 1, &["@sum in a.mlir:4:3", "[1] is 4, not 5"]);
    sandbox.write("b.mlir", SUM.replace("stablehlo.add", "stablehlo.plus"));
    for command in ["check b.mlir", "inspect b.mlir", "compile b.mlir -o b.eyr"] {
        sandbox.fails(command, 2, &["b.mlir:3:8", "stablehlo.plus is not supported"]);
    }
}

#[test]
fn a_check_counts_as_often_as_it_is_reached() {
    let sandbox = Sandbox::new();
    let function = |name: &str, trips: usize| {
        format!(
            "func.func @{name}() {{
               %zero = arith.constant 0 : i32
               %one = arith.constant 1 : i32
               %trips = arith.constant {trips} : i32
               scf.for %n = %zero to %trips step %one : i32 {{
                 check.expect_true(%one) : i32
               }}
               return
             }}\n"
        )
    };
    sandbox.write("never.mlir", function("a", 0));
    sandbox.fails("check never.mlir", 2, &["never.mlir", "nothing to check"]);
    sandbox.write("some.mlir", function("a", 7) + &function("b", 0) + &function("c", 2));
    for device in ["local-task", "reference"] {
        let printed = sandbox.stdout(&format!("check some.mlir --device={device}"));
        assert!(printed.starts_with("9 checks passed"), "{printed}");
    }
}

#[test]
fn work_on_scalar_constants_runs_on_the_device() {
    let sandbox = Sandbox::new();
    let text = "func.func @f() {
      %two = arith.constant 2.0 : f32
      %0 = math.exp %two : f32
      %1 = tensor.from_elements %0 : tensor<f32>
      check.expect_almost_eq_const(%1, dense<7.389056> : tensor<f32>) : tensor<f32>
      return
    }";
    sandbox.write("scalar.mlir", text);
    assert_eq!(sandbox.stdout("check scalar.mlir"), "1 checks passed, 1 dispatches\n");
}
