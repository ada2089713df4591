//! The public interface, as a program that embeds the compiler uses it.

use eyrie_compiler::internal::ModelExt;
use eyrie_compiler::{ErrorKind, Model, Options, Phase, Target};
use eyrie_runtime::{Dim, Module, Session, Tensor};

const DIGITS: &[u8] = include_bytes!("../../../examples/digits/model.onnx");

#[test]
fn a_model_in_memory_compiles_to_bytes_that_agree_with_the_reference() {
    let (model, options) = (Model::from_bytes(DIGITS).unwrap(), Options::default().dim("batch", 3));
    let mut bytes = Vec::new();
    model.compile(&options).unwrap().write(&mut bytes).unwrap();
    let module = Module::from_bytes(bytes).unwrap();
    let reference = model.reference(&options).unwrap();
    assert_eq!(module.functions(), reference.functions());
    assert_eq!(module.functions()[0].inputs()[0].shape()[0], Dim::Fixed(3));

    let ink = Vec::from_iter((0..192_u16).map(|n| f32::from(n * n % 17)));
    let images = Tensor::from_slice(&[3, 8, 8], &ink).unwrap();
    let actual = Session::new(&module).unwrap().call(&[(&images).into()]).unwrap();
    let expected = reference.call("main", &[images]).unwrap();
    assert_eq!(actual[0], expected[0]);
    let [actual, expected] = [&actual[1], &expected[1]].map(|t| t.as_slice::<f32>().unwrap());
    assert!(
        actual.iter().zip(expected).all(|(a, e)| (a - e).abs() < 1e-4),
        "{actual:?} {expected:?}"
    );
}

#[test]
fn errors_have_a_kind_and_a_phase() {
    assert_eq!(Model::open("absent.onnx").unwrap_err().kind(), ErrorKind::Io);
    let error =
        Model::from_bytes(&DIGITS[..999]).unwrap().compile(&Options::default()).unwrap_err();
    assert_eq!((error.kind(), error.phase()), (ErrorKind::Invalid, Some(Phase::Input)));

    let compiled = Model::from_bytes(DIGITS).unwrap().compile(&Options::default()).unwrap();
    assert_eq!(compiled.save("absent/digits.eyr").unwrap_err().kind(), ErrorKind::Io);
}

#[test]
fn broken_ir_is_a_bug_and_not_the_users_fault() {
    let function = eyrie_graph::Function { input_names: vec!["x".into()], ..Default::default() };
    let model = Model::from_graph(eyrie_graph::Module::from(function));
    let error = model.compile(&Options::default()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Internal);
    assert!(error.to_string().starts_with("a bug in eyrie, in the input phase: "), "{error}");
}

#[test]
fn a_result_too_large_for_the_interpreter_is_out_of_memory() {
    let mut b = eyrie_graph::Builder::new("main");
    let x = b.input("x", eyrie_graph::Type::new(eyrie_runtime::ElementType::F32, [0_usize; 0]));
    let y = b.map(&[(1_usize << 47).into()], |e, _| e.load(x, &[])).unwrap();
    b.output("y", y);
    let model = Model::from_graph(eyrie_graph::Module::from(b.finish()));
    let x = Tensor::from_slice(&[], &[1.0_f32]).unwrap();
    let error = model.reference(&Options::default()).unwrap().call("main", &[x]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
}

#[test]
fn names_parse_back() {
    Phase::ALL.iter().for_each(|&phase| assert_eq!(phase.name().parse().ok(), Some(phase)));
    Target::ALL.iter().for_each(|&target| assert_eq!(target.name().parse().ok(), Some(target)));
    assert!("z80".parse::<Target>().unwrap_err().to_string().contains("x86-64-v3"));
}
