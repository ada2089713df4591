//! The custom calls that exporters write, by their targets.

use eyrie_graph::build::Stride;

use super::axes::{from_end, operand_numbers};
use super::reduce::{reduce_window, sort};
use super::structure::lower_as;
use super::window::Window;
use super::{lapack, random};
use crate::dialects::check;
use crate::dialects::chlo::ordered::top_k;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[Entry::general("stablehlo.custom_call", SYNTAX, custom_call)];

const SYNTAX: Syntax = Format("$call_target_name ( %* ) <attrs> : <signature>");

fn custom_call(n: &mut Node) -> Result<Vec<Item>> {
    match n.get::<String>("call_target_name")?.as_str() {
        "shape_assertion" => shape_assertion(n).map(|()| Vec::new()),
        "stablehlo.dynamic_reduce_window" => dynamic_reduce_window(n),
        "stablehlo.dynamic_top_k" => n.size(1).and_then(|k| top_k(n, &k)),
        "stablehlo.dynamic_rng_bit_generator" => {
            n.extents(1).and_then(|shape| random::bit_generator(n, &shape))
        }
        "ApproxTopK" => approximate_top_k(n, &n.get::<i64>("mhlo.backend_config/top_k")?.into()),
        "stablehlo.dynamic_approx_top_k" => n.size(4).and_then(|k| approximate_top_k(n, &k)),
        "mhlo.erf" => lower_as(n, "chlo.erf", "mhlo.attributes"),
        "mhlo.tan" => lower_as(n, "chlo.tan", "mhlo.attributes"),
        "mhlo.topk" if n.get_or("mhlo.attributes/largest", true)? => {
            lower_as(n, "chlo.top_k", "mhlo.attributes")
        }
        // These say where a value should be kept.
        "Sharding"
        | "LayoutConstraint"
        | "annotate_device_placement"
        | "xla.sdy.FuncResultSharding" => n.items(),
        target if target.starts_with("check.") => check::custom_call(n, target),
        target => lapack::call(n, target)
            .unwrap_or_else(|| Err(n.error(format!("the target @{target} is not supported")))),
    }
}

/// Checks the assertion when the function is called, and lets later operations rely on it.
fn shape_assertion(n: &mut Node) -> Result<()> {
    let condition = n.item(0)?;
    // One on a whole tensor says nothing about sizes. IREE drops it too.
    if !n.operand_type(0)?.shape().is_empty() {
        return Ok(());
    }
    let message = n.get_or("error_message", "a shape assertion must hold".to_owned())?;
    // What follows in JAX's messages quotes values; a failed check gives those by itself.
    let message = message.split(". Using the following").next().unwrap_or_default();
    let mut message = message.to_owned();
    for k in 1..n.operand_count() {
        message = message.replace(&format!("{{{}}}", k - 1), &n.size(k)?.to_string());
    }
    match compared(n) {
        Some(("EQ", [left, right])) => n.b.equate(&left, &right, &message).map(drop),
        Some(("GE", [larger, smaller]) | ("LE", [smaller, larger])) => {
            n.b.check_nonnegative(&(larger - smaller), &message)
        }
        _ => {
            let holds = n.condition_of(&condition)?;
            n.b.check(&holds, Relation::Equal, &Size::ONE, &message)
        }
    }
}

/// The direction and the sides, if the first operand compares two sizes.
fn compared<'a>(n: &mut Node<'a>) -> Option<(&'a str, [Size; 2])> {
    let test = n.definition(n.op.operands[0]).filter(|op| &*op.name == "stablehlo.compare")?;
    let mut size = |k: usize| {
        let value = n.real_of(&n.lookup(*test.operands.get(k)?).ok()?).ok()?;
        n.b.known(value)?.pop()
    };
    Some((test.attribute("comparison_direction")?.as_str()?, [size(0)?, size(1)?]))
}

/// The body of the one function that the call names.
fn computation<'a>(n: &Node<'a>) -> Result<&'a Region> {
    let names: Vec<String> = n.get("called_computations")?;
    let function = names.first().and_then(|name| n.program.symbol(name));
    n.body_of(function.ok_or_else(|| n.error("called_computations must name a function"))?)
}

/// The window's five lists are the last operands.
fn dynamic_reduce_window(n: &mut Node) -> Result<Vec<Item>> {
    let first = n.array(0)?;
    let (count, rank) = (n.operand_count().saturating_sub(5), n.rank(first));
    let window = Window {
        taps: operand_numbers(n, count, rank)?,
        strides: operand_numbers(n, count + 1, rank)?,
        base_dilations: operand_numbers(n, count + 2, rank)?,
        dilations: operand_numbers(n, count + 3, rank)?,
        padding: operand_numbers(n, count + 4, 2 * rank)?,
    };
    reduce_window(n, count, computation(n)?, &window)
}

/// The exact answer has any recall that is asked for. The result may be declared longer than `k`.
fn approximate_top_k(n: &mut Node, k: &Size) -> Result<Vec<Item>> {
    let axis = n.get("mhlo.backend_config/reduction_dim")?;
    let sorted = sort(n, 2, computation(n)?, axis)?;
    let (shape, declared) = (n.shape(sorted[0]), n.result_type(0)?.shape());
    let axis = from_end(n, axis, shape.len())?;
    let k = declared.get(axis).copied().flatten().map_or(k.clone(), Size::from);
    n.b.check_extent(&k)?;
    n.b.check(&k, Relation::AtMost, &shape[axis], "k cannot exceed the axis")?;
    let first =
        |x: Array| x.try_map(|x| n.b.slice_axis(x, axis, Stride::run(0, &k))).map(Item::Array);
    sorted.into_iter().map(first).collect()
}
