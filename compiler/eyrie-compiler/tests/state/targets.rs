//! Modules for several targets: which one a session takes, and what they share.

use eyrie_compiler::Target::{self, Aarch64, Cuda, Host, Portable, Riscv64, X86_64V3, X86_64V4};
use eyrie_compiler::{Options, Phase};
use eyrie_runtime::{Module, Session, SessionBuilder, Tensor};

use crate::extension::STEP;
use crate::globals::LEDGER;
use crate::parameters::{file, layers, weights, with_constants};
use crate::{call, compile, floats, model};

const CPUS: [Target; 5] = [Portable, Aarch64, X86_64V3, Riscv64, X86_64V4];

fn compile_all(text: &str, targets: &[Target]) -> Module {
    let options = Options::default().targets(targets.iter().copied());
    model(text).compile(&options).unwrap().to_module().unwrap()
}

fn names(module: &Module) -> Vec<&str> {
    module.targets().iter().map(|target| target.name()).collect()
}

/// A session with the best target that this CPU can run, and one with the portable target.
fn sessions(module: &Module, builder: SessionBuilder) -> [Session; 2] {
    let sessions =
        [builder.clone(), builder.refuse_native_code()].map(|it| it.build(module).unwrap());
    assert_ne!(sessions[0].target().name(), "portable");
    assert_eq!(sessions[1].target().name(), "portable");
    sessions
}

fn results(session: &Session) -> [Vec<Tensor>; 2] {
    let x = floats(&[7, 24], (0..168).map(|n| n % 5 - 2));
    ["relu", "negated"].map(|name| call(session, name, &[&x]).unwrap())
}

#[test]
#[ignore = "needs libLLVM"]
fn the_best_target_comes_first_whatever_the_order_given() {
    let mut targets = [&CPUS[..], &[Cuda, Portable]].concat();
    for _ in 0..2 {
        let expected = ["cuda", "x86-64-v4", "x86-64-v3", "riscv64", "aarch64", "portable"];
        assert_eq!(names(&compile_all(&with_constants(), &targets)), expected);
        targets.reverse();
    }
}

#[test]
#[ignore = "needs libLLVM"]
fn weights_that_the_targets_pack_differently_are_stored_once() {
    let module = compile_all(&with_constants(), &[&CPUS[..], &[Cuda]].concat());
    assert_eq!(module.weight_bytes(), weights().bytes().len());
    let expected = results(&Session::new(&compile(&with_constants(), Portable)).unwrap());
    sessions(&module, Session::builder()).iter().for_each(|it| assert_eq!(results(it), expected));
}

#[test]
#[ignore = "needs libLLVM"]
fn arm_has_variants_only_for_integers_and_they_share_the_packed_weights() {
    assert_eq!(names(&compile(&with_constants(), Aarch64)), ["aarch64"]);
    let codes = Vec::from_iter((0..64 * 48).map(|n| (n * 7919 % 251) as u8 as i8));
    let text = format!(
        "function main(x = %0: ui8[n, 64]) {{
  %1: i8[64, 48] = constant {codes:?}
  %2: i32[n, 64] = map {{ cast<i32>(%0[@0, @1]) }}
  %3: i32[64, 48] = map {{ cast<i32>(%1[@0, @1]) }}
  %4: i32[n, 48] = reduce [64] {{ mul(%2[@0, @2], %3[@2, @1]) }} by add
  return y = %4
}}"
    );
    let module = compile(&text, Aarch64);
    assert_eq!(names(&module), ["aarch64+i8mm", "aarch64+dotprod", "aarch64"]);
    // Each column has a sum too. A session has nothing to compute.
    assert_eq!((module.weight_bytes(), module.globals().len()), (codes.len() + 48 * 4, 0));
}

#[test]
#[ignore = "needs libLLVM"]
fn each_target_reads_the_parameters() {
    let module = compile_all(&layers(r#"parameter "model"::"w""#), &CPUS);
    assert_eq!(module.weight_bytes(), 0);
    let expected = results(&Session::new(&compile(&with_constants(), Portable)).unwrap());
    for session in
        sessions(&module, Session::builder().parameters("model", &file(&[("w", weights())])))
    {
        assert_eq!(results(&session), expected);
    }
}

#[test]
#[ignore = "needs libLLVM"]
fn each_target_keeps_state_beside_its_packed_weights() {
    let module = compile_all(&(LEDGER.to_owned() + &with_constants() + STEP), &CPUS);
    for session in sessions(&module, Session::builder()) {
        for x in [[1, 2], [3, 4]] {
            call(&session, "add", &[&floats(&[2], x)]).unwrap();
        }
        assert_eq!(session.global("total").unwrap(), floats(&[2], [13, 20]));
        assert_eq!(session.global("log").unwrap(), floats(&[2, 2], [1, 3, 2, 4]));
        let cache = (0..9).fold(floats(&[1, 0, 1], []), |past, n| {
            call(&session, "main", &[&past, &floats(&[1, 1, 1], [n])]).unwrap().remove(0)
        });
        assert_eq!(cache, floats(&[1, 9, 1], 0..9));
    }
}

#[test]
#[ignore = "needs libLLVM"]
fn a_phase_is_printed_for_each_target() {
    let options = Options::default().targets([Portable, Host]);
    let text = model(&with_constants()).compile_to(Phase::Flow, &options).unwrap();
    let titles = Vec::from_iter(text.lines().filter(|line| line.starts_with("// target")));
    assert_eq!(titles, ["// target host", "// target portable"]);
}
