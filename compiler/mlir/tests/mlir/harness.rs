//! Runs self-checking text, and asks for errors.

use eyrie_compiler::internal::ModelExt;
use eyrie_compiler::{Model, Options, Target};
use eyrie_graph::Tensor;
use eyrie_mlir::{Case, import_checks};
use eyrie_runtime::{Session, TensorView};

type Outcome = Result<Vec<Tensor>, String>;

/// What fails among the checks in `text`, which is the same interpreted, native and portable.
pub fn faults(text: &str) -> Vec<String> {
    let suite = import_checks("t.mlir", text.as_bytes()).unwrap_or_else(|error| panic!("{error}"));
    assert!(suite.cases.iter().any(Case::has_checks));
    let names: Vec<_> = suite.module.functions.iter().map(|f| f.name.clone()).collect();
    let model = Model::from_graph(suite.module);
    let run = |call: &dyn Fn(&str, &[Tensor]) -> Outcome| -> Vec<String> {
        let cases = names.iter().zip(&suite.cases);
        cases.flat_map(|(name, case)| judge(case, call(name, &case.inputs))).collect()
    };
    let reference = model.reference(&Options::default()).unwrap();
    let interpreted = run(&|name, inputs| reference.call(name, inputs).map_err(|e| e.to_string()));
    for target in [Target::Host, Target::Portable] {
        let compiled = model.compile(&Options::default().target(target)).unwrap();
        let session = Session::new(&compiled.to_module().unwrap()).unwrap();
        let found = run(&|name, inputs| {
            let inputs: Vec<_> = inputs.iter().map(TensorView::from).collect();
            session.function(name).unwrap().call(&inputs).map_err(|error| error.to_string())
        });
        assert_eq!(
            found.len(),
            interpreted.len(),
            "{target:?}: {found:#?}\nreference: {interpreted:#?}"
        );
    }
    interpreted
}

fn judge(case: &Case, outcome: Outcome) -> Vec<String> {
    match outcome {
        Ok(outputs) => {
            case.expectations.iter().filter_map(|e| e.fault(&outputs).unwrap()).collect()
        }
        Err(failure) => vec![failure],
    }
}

pub fn passes(text: &str) {
    assert_eq!(faults(text), [""; 0]);
}

/// The whole error that importing `text` gives.
pub fn error(text: &str) -> String {
    eyrie_mlir::import("t.mlir", text.as_bytes(), &Default::default()).unwrap_err().to_string()
}

/// Asserts that `text` is refused, and that the error's first line has `words`.
#[track_caller]
pub fn refused(text: &str, words: &str) {
    let error = error(text);
    assert!(error.lines().next().unwrap().contains(words), "{error}");
}
