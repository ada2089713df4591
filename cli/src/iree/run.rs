//! `iree-run-module`.

use eyrie_runtime::Value;
use eyrie_runtime::internal::TensorSpecExt;
use eyrie_types::{ElementType, Literal, Tensor, TensorExt};

use super::arguments::Arguments;
use super::invoke::Invocation;
use super::print::{View, element};
use crate::failure::{Failure, Result, Status};
use crate::terminal::{count, inert, print};
use crate::values::tensors;
use crate::values::text::TensorType;

pub const USAGE: &str = "--module=FILE [FLAGS]

  --function=NAME  --input=VALUE  --output=WHERE  --expected_output=VALUE
  --device=local-task|local-sync  --task_topology_group_count=N  --parameters=[SCOPE=]FILE
  --output_max_element_count=N  --expected_f32_threshold=X  --expected_rtol=X  --flagfile=FILE";

const MOST_PRINTED: usize = 1024;

pub fn execute(mut arguments: Arguments) -> Result<()> {
    let most = arguments.number("output_max_element_count")?.unwrap_or(MOST_PRINTED);
    let tolerance = Tolerance::new(&mut arguments)?;
    let invocation = Invocation::new(arguments)?;
    let callee = invocation.callee(invocation.function())?;
    let call = invocation.call(&callee)?;
    let inputs = call.given_inputs()?;
    print(format_args!("EXEC @{}", inert(callee.signature().name())))?;
    let results = callee.bind(&inputs)()?;
    call.write_files(&results)?;

    let (has_outputs, is_checked) = invocation.directs_results();
    if is_checked {
        return compare(&results, call.expected(), &tolerance);
    }
    for (n, result) in results.iter().enumerate().filter(|(n, _)| !has_outputs || call.prints(*n)) {
        let label = if has_outputs { String::new() } else { format!("result[{n}]: ") };
        for tensor in tensors(result) {
            let is_bare = callee.signature().outputs()[n].is_bare_scalar();
            let kind = if is_bare { "" } else { "hal.buffer_view\n" };
            print(format_args!("{label}{kind}{}", View(tensor, most)))?;
        }
    }
    Ok(())
}

fn compare(results: &[Value], expected: &[Option<Value>], tolerance: &Tolerance) -> Result<()> {
    let mut failed = 0;
    for (n, (result, expected)) in results.iter().zip(expected).enumerate() {
        let Some(expected) = expected else { continue };
        let (actual, expected) = (tensors(result), tensors(expected));
        let how = match actual.len() == expected.len() {
            true => actual.iter().zip(expected).find_map(|(a, e)| difference(a, e, tolerance)),
            false => Some(format!("expected {}", count(expected.len(), "tensor"))),
        };
        if let Some(how) = how {
            failed += 1;
            print(format_args!("[FAILED] result[{n}]: {how}"))?;
        }
    }
    match failed {
        0 => print("[SUCCESS] all function outputs matched their expected values."),
        _ => Err(Failure::new(Status::Differs, format!("{} differed", count(failed, "result")))),
    }
}

fn difference(actual: &Tensor, expected: &Tensor, tolerance: &Tolerance) -> Option<String> {
    let (found, wanted) = (TensorType::of(actual), TensorType::of(expected));
    let how = if found == wanted {
        let mut pairs = actual.literals().zip(expected.literals()).enumerate();
        let (part, _) = pairs.find(|&(_, (a, e))| !tolerance.accepts(a, e))?;
        let n = if found.element.is_complex() { part / 2 } else { part };
        let (a, e) = (element(actual, n), element(expected, n));
        format!("element at index {n} ({a}) does not match the expected ({e})")
    } else {
        format!("metadata is {found}; expected that the view matches {wanted}")
    };
    Some(format!(
        "{how}; expected that the view is equal to contents of a view of {wanted}\n  \
         expected:\n{}\n  actual:\n{}",
        View(expected, MOST_PRINTED),
        View(actual, MOST_PRINTED)
    ))
}

/// IREE's rule: `|actual - expected| <= absolute + relative * |expected|`.
struct Tolerance {
    /// A type that is not listed is compared bit for bit.
    absolute: Vec<(ElementType, f64)>,
    relative: f64,
}

impl Tolerance {
    fn new(arguments: &mut Arguments) -> Result<Self> {
        use ElementType::{Bf16, F16, F32, F64};
        let mut absolute = vec![(F16, 1e-3), (Bf16, 1e-2), (F32, 1e-4), (F64, 1e-4)];
        for (ty, bound) in &mut absolute {
            *bound = arguments.number(&format!("expected_{ty}_threshold"))?.unwrap_or(*bound);
        }
        let modes = [("approximate", false), ("exact", true)];
        if arguments.choice("equality_mode", &modes)? == Some(true) {
            absolute.clear();
        }
        Ok(Self { absolute, relative: arguments.number("expected_rtol")?.unwrap_or(1e-5) })
    }

    fn accepts(&self, actual: Literal, expected: Literal) -> bool {
        let Some((_, absolute)) = self.absolute.iter().find(|(ty, _)| *ty == expected.ty()) else {
            return actual == expected;
        };
        let (a, e) = (actual.to_f64(), expected.to_f64());
        let is_near = e.is_finite() && (a - e).abs() <= absolute + self.relative * e.abs();
        is_near || a == e || (a.is_nan() && e.is_nan())
    }
}
