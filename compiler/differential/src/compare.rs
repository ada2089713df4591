//! Runs a program on devices, and compares the results with the reference interpreter's.

use std::fmt;

use eyrie_compiler::Model;
use eyrie_compiler::internal::ModelExt;
use eyrie_graph::{Literal, Module, Tensor, TensorExt, Type, interpret};
use eyrie_runtime::TensorView;

use crate::generate::{Arithmetic, ON_PURPOSE};
use crate::{Device, Program};

/// How far a result of [`Arithmetic::Close`] may be off, relative to its largest element or to 1.
const TOLERANCE: f64 = 3e-5;

/// What a call gives: its results, or the message that it fails with.
type Outcome = Result<Vec<Tensor>, String>;

/// A way in which a device differs from the reference.
#[derive(Debug)]
pub struct Fault {
    pub device: Device,
    pub message: String,
}

/// Checks that each of `devices` gives what the reference does, and the same bits in every session.
pub fn check(program: &Program, devices: &[Device]) -> Result<(), Fault> {
    let interpret = |inputs: &Vec<_>| interpret::run(&program.function, inputs);
    let expected = program.calls.iter().map(|it| interpret(it).map_err(|error| error.message));
    let expected: Vec<Outcome> = expected.collect();
    let model = Model::from_graph(Module::from(program.function.clone()));
    devices.iter().try_for_each(|&device| {
        let checked = program.options(device.options()).and_then(|(options, script)| {
            let checked = device.builds(&model, &options).and_then(|builds| {
                builds.iter().try_for_each(|sessions| check_build(program, sessions, &expected))
            });
            checked.map_err(|message| format!("{message}\n{script}").trim_end().to_owned())
        });
        checked.map_err(|message| Fault { device, message })
    })
}

/// Checks `sessions`, which all run the same code.
fn check_build(
    program: &Program,
    sessions: &[(String, eyrie_runtime::Session)],
    expected: &[Outcome],
) -> Result<(), String> {
    for (call, (inputs, expected)) in program.calls.iter().zip(expected).enumerate() {
        let views: Vec<_> = inputs.iter().map(TensorView::from).collect();
        let mut first: Option<(&str, Option<Vec<Tensor>>)> = None;
        for (name, session) in sessions {
            let actual = session.call(&views).map_err(|error| error.to_string());
            let mut fault = difference(&actual, expected, program.arithmetic);
            let results = actual.ok();
            let (other, earlier) = first.get_or_insert((name, results.clone()));
            if fault.is_none() && results != *earlier {
                fault = Some(format!("the bits are not those that it gave {other}"));
            }
            fault.map_or(Ok(()), |fault| Err(format!("{name}, in call {call}, {fault}")))?;
        }
    }
    Ok(())
}

fn difference(actual: &Outcome, expected: &Outcome, arithmetic: Arithmetic) -> Option<String> {
    let (actual, expected) = match (actual, expected) {
        (Ok(actual), Ok(expected)) => (actual, expected),
        // Of several failures, any may come first.
        (Err(a), Err(b)) if a.contains(ON_PURPOSE) && b.contains(ON_PURPOSE) => return None,
        (_, Err(cause)) if !cause.contains(ON_PURPOSE) => {
            return Some(format!("the reference failed: {cause}"));
        }
        (Err(error), _) => return Some(format!("the call failed: {error}")),
        (Ok(_), Err(cause)) => return Some(format!("the call did not fail with: {cause}")),
    };
    let [found, wanted] =
        [actual, expected].map(|all| Vec::from_iter(all.iter().map(|it| Type::of(it).to_string())));
    if found != wanted {
        return Some(format!("the results are {found:?}, not {wanted:?}"));
    }
    let mut unequal = actual.iter().zip(expected).enumerate().filter(|(_, (a, b))| a != b);
    unequal.find_map(|(output, (actual, expected))| {
        let finite = expected.literals().map(|x| x.to_f64().abs()).filter(|x| x.is_finite());
        let allowed = match arithmetic {
            Arithmetic::Exact => 0.0,
            Arithmetic::Close => TOLERANCE * finite.fold(1.0, f64::max),
        };
        let pairs = actual.literals().zip(expected.literals()).enumerate();
        let mut wrong = pairs.filter(|&(_, (a, b))| !agree(a, b, allowed));
        let (position, (a, b)) = wrong.next()?;
        let others = wrong.count();
        Some(format!("result {output} has {a} at {position}, not {b}, and {others} more differ"))
    })
}

/// The IR leaves open the sign of a zero from `min` and `max`, and the bits of a NaN.
fn agree(a: Literal, b: Literal, allowed: f64) -> bool {
    let (x, y) = (a.to_f64(), b.to_f64());
    a == b || a.ty().is_float() && ((x - y).abs() <= allowed || x.is_nan() && y.is_nan())
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "on {}, {}", self.device, self.message)
    }
}
