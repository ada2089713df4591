//! The inputs and outputs of public functions.

use eyrie_compiler::{Model, Options};
use eyrie_graph::{ElementType, Tensor, TensorExt};
use eyrie_runtime::{Session, TensorSpec};

const NAMED: &str = r#"#x = loc("x")
func.func @main(%a: tensor<?x3xf32> loc(#x), %b: tensor<?x3xf32> {iree.abi.name = "bias"}, %c: tuple<i8, index>)
    -> (tensor<?x3xf32> {jax.result_info = "sum"}, tuple<i8, index>) {
  %0 = stablehlo.add %a, %b : tensor<?x3xf32> loc(#add)
  return %0, %c : tensor<?x3xf32>, tuple<i8, index>
}
func.func private @hidden() { return }
#add = loc("jit(f)/add"(#file))
#file = loc("model.py":12:4 to :9)"#;

fn ports(options: &Options) -> Vec<String> {
    let reference = Model::from_bytes(NAMED).unwrap().reference(options).unwrap();
    let [main] = reference.functions() else { panic!("only one is public") };
    let show = |spec: &TensorSpec| format!("{}: {spec}", spec.name());
    main.inputs().iter().chain(main.outputs()).map(show).collect()
}

#[test]
fn names_come_from_attributes_and_locations() {
    let names: Vec<_> = ports(&Options::default())
        .iter()
        .map(|port| port.split(':').next().unwrap().to_owned())
        .collect();
    assert_eq!(names, ["x", "bias", "arg2.0", "arg2.1", "sum", "result1.0", "result1.1"]);
}

#[test]
fn a_size_can_be_fixed_by_its_name() {
    assert!(ports(&Options::default())[0].contains("x_0"));
    let fixed = ports(&Options::default().dim("bias_0", 7));
    assert!([0, 1, 4].iter().all(|&port| fixed[port].contains('7')), "{fixed:?}");
    let error = Model::from_bytes(NAMED).unwrap().reference(&Options::default().dim("n", 1));
    assert!(error.unwrap_err().to_string().ends_with("can be fixed: x_0, bias_0"));
}

#[test]
fn an_operation_keeps_its_place_and_its_location() {
    let module = eyrie_mlir::import("t.mlir", NAMED.as_bytes(), &Default::default()).unwrap();
    let add = module.functions[0].body.ops.iter().find(|op| op.as_structured().is_some()).unwrap();
    let names: Vec<_> = add.source.origins().iter().map(|origin| &*origin.name).collect();
    assert_eq!(names, ["t.mlir:4:8", "jit(f)/add", "model.py:12:4"]);
}

#[test]
fn complex_tensors_go_in_and_out() {
    let text = "!z = tensor<?xcomplex<f32>>
        func.func @main(%z: !z) -> !z { %0 = stablehlo.add %z, %z : !z return %0 : !z }";
    let complex = |parts: &[f32]| Tensor::from_slice(&[2, 2], parts).unwrap().to_complex().unwrap();
    let compiled = Model::from_bytes(text).unwrap().compile(&Options::default()).unwrap();
    let session = Session::new(&compiled.to_module().unwrap()).unwrap();
    let results = session.call(&[(&complex(&[1.0, 2.0, 3.0, 4.0])).into()]).unwrap();
    assert_eq!(results[0].element_type(), ElementType::ComplexF32);
    assert_eq!(results, [complex(&[2.0, 4.0, 6.0, 8.0])]);
}

#[test]
fn parameters_are_named_with_their_scopes() {
    let text = r#"util.global private @w = #stream.parameter.named<"model"::"w"> : tensor<2xf32>
        util.global private mutable @v = #flow.parameter.named<"v"> : tensor<2xf32>
        func.func @main() { return }"#;
    let module = eyrie_mlir::import("t.mlir", text.as_bytes(), &Default::default()).unwrap();
    let name = |global: &eyrie_graph::Global| match &global.initial {
        eyrie_graph::Initial::Parameter(name) => name.to_string(),
        other => panic!("{other:?}"),
    };
    assert_eq!(Vec::from_iter(module.globals.iter().map(name)), [r#""model"::"w""#, r#""v""#]);
}

#[test]
fn names_come_from_the_function_that_an_export_wraps() {
    let text = r#"func.func @main(%a: tensor<3x?xf32>) {
          %n = stablehlo.get_dimension_size %a, dim = 1 : (tensor<3x?xf32>) -> tensor<i32>
          call @inner(%n, %a) : (tensor<i32>, tensor<3x?xf32>) -> ()
          return
        }
        func.func private @inner(%n: tensor<i32> {jax.global_constant = "length"}, %a: tensor<3x?xf32> loc("tokens")) {
          return
        }"#;
    let reference = Model::from_bytes(text).unwrap().reference(&Options::default()).unwrap();
    let input = &reference.functions()[0].inputs()[0];
    assert_eq!(format!("{}: {input}", input.name()), "tokens: f32[3, length]");
}
