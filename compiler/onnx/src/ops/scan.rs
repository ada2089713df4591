//! `Scan`: a loop over slices of its inputs.

use eyrie_graph::build::{Loop, Trip};
use eyrie_graph::{Builder, Literal, Result, Size, Value};

use super::control::{place_steps, take};
use super::gather::checked_lengths;
use crate::item::Item;
use crate::node::Node;

pub const SCAN_ATTRIBUTES: &str = "body directions num_scan_inputs scan_input_axes \
    scan_input_directions scan_output_axes scan_output_directions";

const UNEQUAL: &str = "the scanned inputs must be equally long";

pub fn scan(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    let is_batched = n.opset < 9;
    let states = (usize::from(is_batched)..n.inputs.len()).map(|k| n.input(k));
    let mut states = states.collect::<Result<Vec<_>>>()?;
    let count = states.len().checked_sub(n.count("num_scan_inputs", None)? as usize);
    let outputs = n.graph("body")?.output.len();
    let count = count.filter(|&count| count <= outputs);
    let inputs = states.split_off(count.ok_or_else(|| n.error("num_scan_inputs does not fit"))?);
    if is_batched {
        return scan_batch(b, n, &states, &inputs);
    }
    let axis =
        |(k, &x): (usize, &Value)| Ok((x, n.axis_of(setting(n, "scan_input_axes", k), b.rank(x))?));
    let inputs = inputs.iter().enumerate().map(axis).collect::<Result<Vec<_>>>()?;
    let length = common_size(b, &inputs, UNEQUAL)?;
    let mut results = run(b, n, &states, &inputs, &length)?;
    for (k, result) in results[states.len()..].iter_mut().enumerate() {
        let axis = n.axis_of(setting(n, "scan_output_axes", k), b.rank(*result))?;
        *result = place_steps(b, *result, axis, setting(n, "scan_output_directions", k) != 0)?;
    }
    Ok(results)
}

/// The form of opset 8, which scans each member of a batch for its own length. Outputs are padded
/// with zeros.
fn scan_batch(b: &mut Builder, n: &Node, states: &[Value], inputs: &[Value]) -> Result<Vec<Value>> {
    let all = [states, inputs].concat();
    states.iter().try_for_each(|&x| n.shape_from(b, x, 1).map(drop))?;
    inputs.iter().try_for_each(|&x| n.shape_from(b, x, 2).map(drop))?;
    let along = |values: &[Value], axis| Vec::from_iter(values.iter().map(|&x| (x, axis)));
    let batch = common_size(b, &along(&all, 0), "the inputs must have one batch size")?;
    let longest = common_size(b, &along(inputs, 1), UNEQUAL)?;
    let lengths = n.optional(0)?.map(|x| checked_lengths(b, x, &batch, &longest)).transpose()?;
    b.repeat(&Loop { limit: Some(batch), ..Loop::default() }, |b, member, _| {
        let own = all.iter().map(|&x| take(b, x, 0, member)).collect::<Result<Vec<_>>>()?;
        let length = match lengths {
            Some(lengths) => {
                take(b, lengths, 0, member).and_then(|x| b.extents(x))?[0].at_most(&longest)
            }
            None => longest.clone(),
        };
        let (states, inputs) = own.split_at(states.len());
        let mut stacked = run(b, n, states, &along(inputs, 0), &length)?;
        for output in &mut stacked[states.len()..] {
            let (mut shape, zero) = (b.shape(*output), Literal::zero(b.element(*output)));
            shape[0] = longest.clone();
            *output = b.map(&shape, |e, index| {
                let zero = e.literal(zero);
                e.load_padded(*output, index, zero)
            })?;
        }
        Ok(Trip { stacked, ..Trip::default() })
    })
}

/// The final states and the stacked outputs, after `length` slices along each input's axis.
fn run(
    b: &mut Builder,
    n: &Node,
    states: &[Value],
    inputs: &[(Value, usize)],
    length: &Size,
) -> Result<Vec<Value>> {
    let directions = if n.opset < 9 { "directions" } else { "scan_input_directions" };
    let start = Loop { limit: Some(length.clone()), initial: states.to_vec(), ..Loop::default() };
    b.repeat(&start, |b, step, states| {
        let mut arguments = states.to_vec();
        for (k, &(x, axis)) in inputs.iter().enumerate() {
            let backward = setting(n, directions, k) != 0;
            arguments.push(take(
                b,
                x,
                axis,
                if backward { length - 1 - step } else { step.clone() },
            )?);
        }
        let outputs =
            n.inline(b, n.graph("body")?, arguments.into_iter().map(Item::Tensor).collect())?;
        let mut carried =
            outputs.iter().map(|item| n.as_tensor(item)).collect::<Result<Vec<_>>>()?;
        Ok(Trip { stacked: carried.split_off(states.len()), carried, condition: None })
    })
}

fn common_size(b: &mut Builder, axes: &[(Value, usize)], message: &str) -> Result<Size> {
    let first = b.shape(axes[0].0).swap_remove(axes[0].1);
    axes.iter().try_fold(first, |size, &(x, axis)| b.equate(&size, &b.shape(x)[axis], message))
}

fn setting(n: &Node, name: &str, position: usize) -> i64 {
    n.ints(name).and_then(|all| all.get(position).copied()).unwrap_or(0)
}
