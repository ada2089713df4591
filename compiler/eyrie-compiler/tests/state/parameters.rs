//! Weights that are kept outside the module.

use std::sync::{Arc, Mutex};

use eyrie_compiler::{Options, Phase, Target};
use eyrie_runtime::internal::SessionBuilderExt;
use eyrie_runtime::{Module, ParameterFile, Session, Tensor};

use crate::{call, compile, floats, model};

pub fn weights() -> Tensor {
    floats(&[40, 24], (0..960).map(|n| n * 7919 % 1009 - 500))
}

/// Two functions that multiply by the same matrix, which `definition` gives.
pub fn layers(definition: &str) -> String {
    let function = |name, epilogue| {
        format!(
            r#"function {name}(x = %0: f32[n, 24]) {{
  %1: f32[40, 24] = {definition}  at initializer "w"
  %2: f32[n, 40] = reduce [24] {{ mul(%0[@0, @2], %1[@1, @2]) }} by add
  %3: f32[n, 40] = map {{ {epilogue} }}
  return y = %3
}}
"#
        )
    };
    function("relu", "max(%2[@0, @1], 0.0)") + &function("negated", "neg(%2[@0, @1])")
}

pub fn with_constants() -> String {
    layers(&format!("constant {:?}", weights().as_slice::<f32>().unwrap()))
}

pub fn file(tensors: &[(&str, Tensor)]) -> ParameterFile {
    let tensors = Vec::from_iter(tensors.iter().map(|(name, t)| (name.to_string(), t.clone())));
    let mut bytes = Vec::new();
    eyrie_parameters::write(&tensors, &mut bytes).unwrap();
    ParameterFile::from_bytes(bytes).unwrap()
}

/// Both functions' results, and the kernels that the calls ran.
fn outcome(module: &Module, scope: &str, file: &ParameterFile) -> (Vec<Vec<Tensor>>, Vec<String>) {
    let kernels = Arc::new(Mutex::new(Vec::new()));
    let seen = kernels.clone();
    let session = Session::builder()
        .parameters(scope, file)
        .observe_dispatches(move |name, _| seen.lock().unwrap().push(name.to_owned()));
    let session = session.build(module).unwrap();
    kernels.lock().unwrap().clear();
    let x = floats(&[3, 24], (0..72).map(|n| n % 5 - 2));
    let results = ["relu", "negated"].map(|name| call(&session, name, &[&x]).unwrap());
    (results.into(), std::mem::take(&mut kernels.lock().unwrap()))
}

#[test]
fn a_parameter_is_packed_once_and_then_serves_as_a_constant_does() {
    let (text, file) = (layers(r#"parameter "model"::"w""#), file(&[("w", weights())]));
    for target in [Target::Host, Target::Portable] {
        let (named, constant) = (compile(&text, target), compile(&with_constants(), target));
        let (results, kernels) = outcome(&named, "model", &file);
        assert_eq!(kernels.len(), 2, "{kernels:?}");
        assert_eq!(results, outcome(&constant, "", &file).0);
        assert_eq!((named.weight_bytes(), named.globals().len()), (0, 2));
        assert!(constant.weight_bytes() < 2 * weights().bytes().len());

        let reference = model(&text).reference(&Options::default()).unwrap();
        let x = floats(&[3, 24], (0..72).map(|n| n % 5 - 2));
        assert_eq!(reference.parameters("model", &file).call("relu", &[x]).unwrap(), results[0]);
    }
}

#[test]
fn exported_weights_give_the_same_results() {
    let options = Options::default().export_parameters(true);
    let (compiled, mut bytes) = (model(&with_constants()).compile(&options).unwrap(), Vec::new());
    compiled.write_parameters(&mut bytes).unwrap();
    let (module, file) = (compiled.to_module().unwrap(), ParameterFile::from_bytes(bytes).unwrap());
    assert_eq!(module.weight_bytes(), 0);
    assert!(module.globals().iter().any(|global| global.parameter() == Some(("", "w"))));
    let whole = compile(&with_constants(), Target::Host);
    assert_eq!(outcome(&module, "", &file).0, outcome(&whole, "", &file).0);
}

#[test]
fn a_parameter_that_needs_no_packing_is_read_in_place() {
    let text = r#"function main(x = %0: f32[6]) {
      %1: f32[2, 3] = parameter "b"
      %2: f32[6] = reshape %1
      %3: f32[6] = map { add(%0[@0], %2[@0]) }
      return y = %3, b = %2
    }"#;
    let optimised = model(text).compile_to(Phase::GlobalOpt, &Options::default()).unwrap();
    assert!(!optimised.contains("initializer"), "{optimised}");
    let builder = Session::builder().parameters("", &file(&[("b", floats(&[2, 3], 0..6))]));
    let session = builder.build(&compile(text, Target::Portable)).unwrap();
    let results = call(&session, "main", &[&floats(&[6], [10; 6])]).unwrap();
    assert_eq!(results, [floats(&[6], 10..16), floats(&[6], 0..6)]);
}

#[test]
fn a_missing_or_misshapen_parameter_is_named() {
    let module = compile(&layers(r#"parameter "model"::"w""#), Target::Portable);
    let good = file(&[("w", weights())]);
    let turned = file(&[("w", weights().reshape(&[24, 40]).unwrap())]);
    let integers = file(&[("w", Tensor::from_slice(&[40, 24], &[0i32; 960]).unwrap())]);
    for (files, ending) in [
        (vec![], " (f32[40, 24]) is missing: no parameter file was given"),
        (vec![("", &good)], " is missing: the files have the scopes \"\""),
        (vec![("model", &file(&[("v", weights())]))], " (f32[40, 24]) is not in the data"),
        (vec![("model", &turned)], ": expected f32[40, 24], but the data has f32[24, 40]"),
        (vec![("model", &integers)], ": expected f32[40, 24], but the data has i32[40, 24]"),
        (vec![("model", &good), ("model", &good)], " is both in the data and in the data"),
    ] {
        let builder = files.iter().fold(Session::builder(), |b, (s, file)| b.parameters(s, file));
        let message = builder.build(&module).unwrap_err().to_string();
        assert_eq!(message, format!("parameter \"w\" of scope \"model\"{ending}"));
    }
}
