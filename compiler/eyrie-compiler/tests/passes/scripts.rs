//! What transform scripts make of MLIR, and what they are refused.

use eyrie_compiler::internal::OptionsExt;
use eyrie_compiler::internal::tuning::{Configuration, Tunable};
use eyrie_compiler::{Model, Options, Phase, Target};
use eyrie_graph::{ElementType, OpKind, Type};
use eyrie_runtime::{Session, TensorView};

use crate::harness::{assert_close, assert_has, portable, random_tensor};

/// `exp` has two users, one before `sine` and one after.
const DIAMOND: &str = r#"!t = tensor<24x32xf32>
func.func @main(%x: !t) -> (!t, !t) {
  %e = stablehlo.exponential %x : !t loc("top"("model.py":7:2))
  %n = stablehlo.negate %e : !t
  %s = stablehlo.sine %x {tag} : !t
  %m = stablehlo.multiply %e, %s : !t
  %a = stablehlo.add %m, %n : !t
  return %a, %n : !t, !t
}"#;

/// A script whose `lines` start on line 2. In them `op` is the handles' type, `%KIND` is the
/// operations `stablehlo.KIND`, and the operations that form regions have short names.
fn script(lines: &str) -> String {
    let mut text = String::from(
        "!op = !transform.any_op transform.sequence failures(propagate) { ^bb0(%all: !op):",
    );
    for kind in [
        "exponential",
        "negate",
        "sine",
        "multiply",
        "add",
        "transpose",
        "dot_general",
        "sort",
        "reshape",
    ] {
        text += &format!(
            r#" %{kind} = transform.structured.match ops{{["stablehlo.{kind}"]}} in %all : (!op) -> !op"#
        );
    }
    for line in lines.lines() {
        let line = line.replace("= wrap", "= transform.iree.wrap_in_dispatch_region");
        let line = line.replace("= close", "= transform.iree.region_to_workgroups");
        let line = line
            .replace("= move_", "= transform.iree.move_")
            .replace("= clone_", "= transform.iree.clone_");
        let types = match () {
            _ if line.contains(" : ") || !line.contains(" = transform") => "",
            _ if line.contains(" into ") => " : (!op, !op) -> !op",
            _ => " : (!op) -> !op",
        };
        text += &format!(
            "\n{}{types}",
            line.replace("ceding ", "ceding_op_into_dispatch_region ")
                .replace("ceeding ", "ceeding_op_into_dispatch_region ")
        );
    }
    text + "\n}"
}

/// The kinds of the operations of each dispatch, once the results are found to be right.
fn dispatches(model: &'static str, script: &str) -> Vec<String> {
    let (model, options) = (Model::from_bytes(model).unwrap(), portable().transform("s", script));
    let x =
        random_tensor(&Type::new(ElementType::F32, [24, 32]), 0, &mut fastrand::Rng::with_seed(0));
    let module =
        model.compile(&options).unwrap_or_else(|error| panic!("{error}")).to_module().unwrap();
    let actual = Session::new(&module).unwrap().call(&[TensorView::from(&x)]).unwrap();
    let expected = model.reference(&options).unwrap().call("main", &[x]).unwrap();
    actual.iter().zip(&expected).for_each(|(actual, expected)| assert_close(actual, expected, 0));

    let flow = eyrie_graph::text::parse(&model.compile_to(Phase::Flow, &options).unwrap()).unwrap();
    let dispatches = flow.functions[0].body.ops.iter().filter_map(|op| {
        let OpKind::Dispatch(dispatch) = &op.kind else { return None };
        let kinds =
            dispatch.ops.iter().map(|op| &op.source.origins()[0].kind["stablehlo.".len()..]);
        Some(format!("{} -> {}", Vec::from_iter(kinds).join(" "), op.results.len()))
    });
    dispatches.collect()
}

#[track_caller]
fn assert_refused(model: &'static str, lines: &str, line: usize, cause: &str) {
    let options =
        Options::default().tune_for(Some(Target::X86_64V3)).transform("s", &script(lines));
    let error = Model::from_bytes(model)
        .unwrap()
        .compile_to(Phase::Flow, &options)
        .unwrap_err()
        .to_string();
    let first = error.lines().next().unwrap();
    assert!(first.starts_with(&format!("s:{line}:")) && first.contains(cause), "{error}");
}

/// Wraps all of [`DIAMOND`] that `lines` leave, so that the policy has no part in the outcome.
fn diamond(lines: &str, rest: &str) -> Vec<String> {
    dispatches(
        DIAMOND,
        &script(&format!("{lines}\n%rest = transform.merge_handles {rest} : !op\n%w = wrap %rest")),
    )
}

#[test]
fn a_moved_operation_serves_its_other_users_from_the_region() {
    let formed = diamond(
        "%r = wrap %negate\n%q = move_preceding %exponential into %r",
        "%sine, %multiply, %add",
    );
    assert_eq!(formed, ["exponential negate -> 2", "sine -> 1", "multiply -> 1", "add -> 1"]);
}

#[test]
fn a_cloned_operation_stays_only_for_its_other_users() {
    let lines = "%r = wrap %multiply\n%both = transform.merge_handles %sine, %exponential : !op\n%c = clone_preceding %both into %r";
    let formed = diamond(lines, "%exponential, %negate, %add");
    assert_eq!(
        formed,
        ["exponential -> 1", "negate -> 1", "exponential sine multiply -> 1", "add -> 1"]
    );
}

#[test]
fn a_succeeding_clone_takes_over_the_uses_unless_told_not_to() {
    let formed = diamond(
        "%r = wrap %exponential\n%c = clone_succeeding %negate into %r",
        "%sine, %multiply, %add",
    );
    assert_eq!(formed, ["exponential negate -> 2", "sine -> 1", "multiply -> 1", "add -> 1"]);
    let model = "!t = tensor<24x32xf32>
        func.func @main(%x: !t) -> (!t, !t) {
          %e = stablehlo.exponential %x : !t
          %n = stablehlo.negate %e : !t
          %s = stablehlo.sine %n : !t
          return %n, %s : !t, !t
        }";
    let lines = "%r = wrap %exponential
        %c = clone_succeeding %negate into %r {update_uses_outside_of_region = false}
        %q = move_succeeding %sine into %r";
    assert_eq!(dispatches(model, &script(lines)), ["exponential negate sine -> 2", "negate -> 1"]);
}

#[test]
fn what_is_left_alone_is_fused_around_the_region() {
    assert_eq!(dispatches(DIAMOND, &script("")).len(), 1);
    let formed = dispatches(DIAMOND, &script("%r = wrap %sine"));
    assert!(formed.len() == 2 && formed[0] == "sine -> 1", "{formed:?}");
}

#[test]
fn handles_follow_names_places_attributes_and_uses() {
    let finds = |lines: &str, expected: &[&str]| {
        let formed = dispatches(DIAMOND, &script(&format!("{lines}\n%r = wrap %found")));
        let direct = Vec::from_iter(expected.iter().map(|kind| format!("%{kind}"))).join(", ");
        assert_eq!(formed, diamond("", &direct), "{lines}");
    };
    finds(
        r#"%found = transform.eyrie.match names ["t*"] locations ["6"] in %all"#,
        &["exponential", "multiply"],
    );
    finds(r#"%found = transform.eyrie.match locations ["model.py:7"] in %all"#, &["exponential"]);
    finds("%found = transform.structured.match attributes{tag} in %all", &["sine"]);
    finds("%found = transform.get_producer_of_operand %multiply[1]", &["sine"]);
    let users = "%users = transform.get_consumers_of_result %exponential[0]";
    finds(
        &format!("{users}\n%first, %found = transform.split_handle %users : (!op) -> (!op, !op)"),
        &["multiply"],
    );
}

#[test]
fn a_sequence_is_included_for_each_operation_and_applies_to_each_call() {
    let model = "!t = tensor<24x32xf32>
        func.func private @f(%x: !t) -> !t {
          %n = stablehlo.negate %x : !t
          %s = stablehlo.sine %n : !t
          return %s : !t
        }
        func.func @main(%x: !t) -> !t {
          %once = call @f(%x) : (!t) -> !t
          %twice = call @f(%once) : (!t) -> !t
          %s = stablehlo.sine %twice : !t
          return %s : !t
        }";
    let script = r#"!op = !transform.any_op
    module attributes {transform.with_named_sequence} {
      transform.named_sequence @with_producer(%op: !op {transform.readonly}) -> !op {
        %region = transform.iree.wrap_in_dispatch_region %op {generateWorkload = false} : (!op) -> !op
        %producer = transform.get_producer_of_operand %op[0] : (!op) -> !transform.op<"stablehlo.negate">
        %grown = transform.iree.move_preceding_op_into_dispatch_region %producer into %region
            : (!transform.op<"stablehlo.negate">, !op) -> !op
        transform.yield %grown : !op
      }
      transform.named_sequence @__transform_main(%all: !op {transform.readonly}) {
        %sines = transform.structured.match ops{["stablehlo.sine"]} in %all : (!op) -> !op
        %regions = transform.foreach %sines : !op -> !op {
        ^bb0(%one: !op):
          %region = transform.sequence %one : !op -> !op failures(suppress) {
          ^bb0(%same: !op):
            %formed = transform.include @with_producer failures(propagate) (%same) : (!op) -> !op
            transform.yield %formed : !op
          }
          transform.yield %region : !op
        }
        %only = transform.split_handle %regions : (!op) -> !op
        transform.yield
      }
    }"#;
    assert_eq!(dispatches(model, script), ["negate sine -> 1", "negate sine -> 1", "sine -> 1"]);
    let calls =
        "%calls = transform.structured.match ops{[\"func.call\"]} in %all\n%r = wrap %calls";
    assert_refused(model, calls, 3, "is inlined");
}

#[test]
fn a_region_stays_within_a_loops_body_and_behind_a_size_that_is_read() {
    let graph = r#"function main(x = %0: f32[n], m = %1: i64[1]) {
      %2: f32[n] = map { exp(%0[@0]) }  at "stablehlo.exponential" "e"
      bind k in 0..=9 = %1[0]  at Read "k"
      %3: f32[k, n] = map { neg(%2[@1]) }  at "stablehlo.negate" "n"
      %7: f32[n] = while t (%4: f32[n] = %2) if 3 {
        %5: f32[n] = map { sin(%4[@0]) }  at "stablehlo.sine" "s"
        %6: f32[n] = map { add(%5[@0], %2[@0]) }  at "stablehlo.add" "a"
        yield (%6)
        again if 2 - t
      }
      return y = %3, z = %7
    }"#;
    let flow = |lines| {
        let options = portable().transform("s", &script(lines));
        crate::harness::model(graph)
            .compile_to(Phase::Flow, &options)
            .unwrap_or_else(|error| error.to_string())
    };
    assert_has(&flow("%r = wrap %add\n%q = move_preceding %sine into %r"), "dispatch stages [2]");
    assert_has(
        &flow("%r = wrap %add\n%q = clone_preceding %exponential into %r"),
        "not in the region's block",
    );
    assert_has(
        &flow("%r = wrap %exponential\n%q = move_succeeding %negate into %r"),
        "after the region, by Read",
    );
}

const PRODUCT: &str = "func.func @main(%x: tensor<24x32xf32>) -> tensor<576xf32> {
  %e = stablehlo.exponential %x : tensor<24x32xf32>
  %t = stablehlo.transpose %e, dims = [1, 0] : (tensor<24x32xf32>) -> tensor<32x24xf32>
  %d = stablehlo.dot_general %x, %t, contracting_dims = [1] x [0] : (tensor<24x32xf32>, tensor<32x24xf32>) -> tensor<24x24xf32>
  %r = stablehlo.reshape %d : (tensor<24x24xf32>) -> tensor<576xf32>
  return %r : tensor<576xf32>
}";

#[test]
fn a_view_is_a_dispatch_only_if_it_is_wrapped() {
    assert!(
        dispatches(PRODUCT, &script("%r = wrap %transpose")).contains(&"transpose -> 1".into())
    );
    let lines = "%r = wrap %dot_general\n%both = transform.merge_handles %exponential, %transpose : !op\n%q = move_preceding %both into %r";
    let formed = dispatches(PRODUCT, &script(lines));
    assert!(formed.len() == 1 && formed[0].starts_with("exponential dot_general"), "{formed:?}");
}

#[test]
fn a_step_that_breaks_dominance_or_a_handles_rules_is_refused_at_its_line() {
    let refused = |lines, line, cause| assert_refused(DIAMOND, lines, line, cause);
    refused(
        "%r = wrap %multiply\n%q = move_preceding %exponential into %r",
        3,
        "used before the region, by stablehlo.negate",
    );
    refused(
        "%r = wrap %exponential\n%q = move_succeeding %multiply into %r",
        3,
        "after the region, by stablehlo.sine",
    );
    refused("%r = wrap %sine\n%q = move_preceding %multiply into %r", 3, "does not come before");
    refused("%r = wrap %sine\n%q = clone_succeeding %negate into %r", 3, "does not come after");
    refused("%r = wrap %sine\n%q = wrap %sine", 3, "already in a dispatch region");
    refused("%q = move_preceding %sine into %add", 2, "is not a dispatch region");
    refused(
        "%r = wrap %add\n%q = close %r\n%p = move_preceding %multiply into %q",
        4,
        "turned into workgroups",
    );
    let alias = "%r = wrap %add\n%same = transform.merge_handles %r : !op\n%q = move_preceding %multiply into %r\n%p = close %same";
    refused(alias, 5, "consumed on line 4");
    refused(
        "%a, %b = transform.split_handle %add : (!op) -> (!op, !op)",
        2,
        "holds 1 operations, not 2",
    );
    refused(
        "%a = transform.get_producer_of_operand %sine[0]",
        2,
        "no operation computes operand 0",
    );
    refused(r#"%a = transform.eyrie.match names ["bottom"] in %all"#, 2, "no operation is named");
    refused(r#""transform.split_handle"() : () -> ()"#, 2, "with 0 operands");
}

#[test]
fn a_dispatch_that_cannot_be_compiled_is_refused_at_its_line() {
    let configured = |fields, cause| {
        assert_refused(
            PRODUCT,
            &format!("transform.eyrie.configure %dot_general {{{fields}}} : !op"),
            2,
            cause,
        );
    };
    configured("tile_sizes = [7]", "must be a multiple of the register tile's");
    configured("tile_sizes = [0]", "each from 1 to");
    configured("register_rows = 99", "at most 16 rows");
    configured("tile_size = [8]", "and not \"tile_size\"");
    configured("part = 9", "has no part 9");
    assert_refused(PRODUCT, "%r = wrap %reshape", 2, "no dispatch computes stablehlo.reshape");
    assert_refused(
        DIAMOND,
        "%r = wrap %sine\ntransform.eyrie.configure %r {tile_sizes = [1, 3]} : !op",
        3,
        "columns must be a multiple",
    );
    let sorting = r#"func.func @main(%x: tensor<9xf32>) -> tensor<9xf32> {
      %s = "stablehlo.sort"(%x) ({
      ^bb0(%a: tensor<f32>, %b: tensor<f32>):
        %less = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
        stablehlo.return %less : tensor<i1>
      }) {dimension = 0} : (tensor<9xf32>) -> tensor<9xf32>
      return %s : tensor<9xf32>
    }"#;
    assert_refused(sorting, "%r = wrap %sort", 2, "only maps, reductions and contractions");
}

#[test]
fn a_script_that_would_not_end_is_stopped() {
    let compile = |script: &str| {
        let options = portable().transform("s", script);
        Model::from_bytes(DIAMOND)
            .unwrap()
            .compile_to(Phase::Flow, &options)
            .unwrap_err()
            .to_string()
    };
    let include =
        "transform.include @__transform_main failures(propagate) (%a) : (!transform.any_op) -> ()";
    let recursive = format!(
        "transform.named_sequence @__transform_main(%a: !transform.any_op) {{ {include} }}"
    );
    assert!(compile(&recursive).contains("includes itself"));
    let doubling =
        (0..30).map(|n| format!("%h{} = transform.merge_handles %h{n}, %h{n} : !op\n", n + 1));
    let doubling =
        format!("%h0 = transform.merge_handles %all : !op\n{}", String::from_iter(doubling));
    assert!(compile(&script(&doubling)).contains("a handle can hold at most"));
    let copies = (0..40).map(|n| format!("%c{n} = transform.merge_handles %h19 : !op\n"));
    let copies =
        String::from_iter(doubling.split_inclusive('\n').take(20).map(String::from).chain(copies));
    assert!(compile(&script(&copies)).contains("handles have passed on more than"));
}

#[test]
fn a_tuners_script_reaches_each_dispatch_and_no_other() {
    let model = Model::from_bytes(PRODUCT).unwrap();
    let (tunable, reference) =
        (Tunable::new(&model, &portable()).unwrap(), model.reference(&portable()).unwrap());
    let signature = &reference.functions()[0];
    for family in tunable.families(signature, &[&[24, 32]]) {
        let rows = 77 * family.steps[0];
        let setting =
            (&family, Configuration { rows: Some(rows), ..Default::default() }, String::new());
        let options = portable().transform("s", &tunable.script(signature, &[setting]));
        let flow = model.compile_to(Phase::Flow, &options).unwrap();
        let set =
            Vec::from_iter(flow.lines().filter(|line| line.contains(&format!(" rows {rows}"))));
        assert!(
            set.len() == 1 && set[0].trim().starts_with(&format!("%{} ", family.sites[0])),
            "{flow}"
        );
    }
}
