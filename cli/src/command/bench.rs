//! `eyrie bench`.

use std::time::{Duration, Instant};

use clap::Args;
use eyrie_runtime::internal::TensorSpecExt;
use eyrie_runtime::internal::with_room;
use eyrie_runtime::{Session, Signature, Value};
use serde_json::json;

use crate::command::run;
use crate::failure::{Failure, Result};
use crate::flags::MeasureFlags;
use crate::program::Callee;
use crate::terminal::{count, inert, print};
use crate::values::describe;

/// Fewer calls have no median to speak of.
pub const FEWEST_CALLS: usize = 3;

#[derive(Args)]
#[command(after_help = "Examples:
  eyrie bench model.onnx --dim batch=8
  eyrie bench model.eyr --input=@x.npy --threads=1 --seconds=10 --json")]
pub struct Flags {
    #[command(flatten)]
    measure: MeasureFlags,

    /// Time a step of a loop: an input that a result extends (a KV cache) comes as an earlier result
    #[arg(long)]
    feed_back: bool,

    #[command(flatten)]
    run: run::Flags,
}

pub fn execute(flags: &Flags) -> Result<()> {
    flags.measure.report.check(&flags.run.call, &flags.run.compiler)?;
    run::prepare(&flags.run, Session::builder(), |callee, call| {
        let mut inputs = call.completed_inputs(&flags.run.compiler.dims()?)?;
        if flags.feed_back {
            feed_back(callee, &mut inputs)?;
        }
        let invoke = callee.bind(&inputs);
        let (first, mut results) = timed(&invoke)?;

        let (start, mut times) = (Instant::now(), Vec::new());
        while times.len() < FEWEST_CALLS || start.elapsed() < flags.measure.seconds {
            // As a server would, give the last results' memory back before the next call.
            drop(results);
            let time;
            (time, results) = timed(&invoke)?;
            times.push(time);
        }
        times.sort_unstable();

        call.deliver(&results)?;
        report(callee.signature(), &inputs, first, &times, flags.measure.report.json)
    })
}

/// Gives each input that a result extends the room that it would have as an earlier call's result.
/// Dropping a result frees that room again, so every timed call has the same sizes.
fn feed_back(callee: &Callee, inputs: &mut [Value]) -> Result<()> {
    let extends = callee.signature().outputs().iter().map(|spec| spec.extends());
    let extends = Vec::from_iter(extends.map(|pair| pair.filter(|pair| pair.0 < inputs.len())));
    if extends.iter().all(Option::is_none) {
        return Err(Failure::invalid(
            "--feed-back: no result is compiled as an input with more rows, so feeding one back saves nothing",
        ));
    }
    let results = callee.bind(inputs)()?;
    for (pair, result) in extends.into_iter().zip(results) {
        if let (Some((input, axis)), Value::Tensor(result), Callee::Compiled(function)) =
            (pair, result, callee)
            && let (Value::Tensor(past), Some(&rows)) =
                (&mut inputs[input], result.shape().get(axis))
        {
            *past = with_room(function.session(), past, axis, rows)?;
        }
    }
    Ok(())
}

fn timed(invoke: &impl Fn() -> Result<Vec<Value>>) -> Result<(Duration, Vec<Value>)> {
    let start = Instant::now();
    let results = invoke()?;
    Ok((start.elapsed(), results))
}

fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

fn report(
    signature: &Signature,
    inputs: &[Value],
    first: Duration,
    sorted: &[Duration],
    as_json: bool,
) -> Result<()> {
    let percentile = |percent: usize| sorted[((sorted.len() - 1) * percent).div_ceil(100)];
    let [min, median, p90, max] = [0, 50, 90, 100].map(percentile);
    let inputs = signature.inputs().iter().zip(inputs);
    let inputs = inputs.map(|(spec, input)| (spec.name(), describe(input)));
    if as_json {
        return print(json!({
            "function": signature.name(),
            "inputs": Vec::from_iter(inputs.map(|(name, ty)| json!({ "name": name, "type": ty }))),
            "calls": sorted.len(),
            "first_ms": milliseconds(first),
            "min_ms": milliseconds(min),
            "median_ms": milliseconds(median),
            "p90_ms": milliseconds(p90),
            "max_ms": milliseconds(max),
        }));
    }
    let inputs = Vec::from_iter(inputs.map(|(name, ty)| format!("{name}: {ty}"))).join(", ");
    print(inert(&format!("{}({inputs})", signature.name())))?;
    let calls = count(sorted.len(), "call");
    print(format_args!(
        "median {median:.2?} over {calls} (min {min:.2?}, p90 {p90:.2?}, max {max:.2?}; first call {first:.2?})"
    ))
}
