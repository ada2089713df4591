//! Makes what a node computes a further result.

use eyrie_graph::{Function, Module, Origin};

use super::nodes::{add_outputs, nodes_of};
use crate::{Error, Result};

/// Adds each of `taps` to every function that has such a node. One that is a result already, as the
/// ONNX importer makes those that it finds, is left alone.
pub fn add_taps(module: &mut Module, taps: &[String]) -> Result<()> {
    for tap in taps {
        let found = module.functions.iter_mut().filter_map(|it| add(it, tap).then_some(()));
        if found.count() == 0 {
            return Err(refusal(module, tap));
        }
    }
    Ok(())
}

fn add(function: &mut Function, tap: &str) -> bool {
    let is_tap = |name: &String| name.strip_suffix("#0").unwrap_or(name) == tap;
    if function.output_names.iter().any(is_tap) {
        return true;
    }
    let mut nodes = nodes_of(&function.body);
    nodes.retain(|node| node.source.origins().iter().any(|origin| is_named(origin, tap)));
    let outputs = match Vec::from_iter(nodes.into_iter().flat_map(|node| node.results))[..] {
        [] => return false,
        [only] => vec![(tap.to_owned(), only)],
        ref all => all.iter().enumerate().map(|(n, &it)| (format!("{tap}#{n}"), it)).collect(),
    };
    add_outputs(function, outputs);
    true
}

/// A place in a text, `FILE:LINE:COLUMN`, also goes by `LINE:COLUMN`, `FILE:LINE` and `LINE`.
fn is_named(origin: &Origin, tap: &str) -> bool {
    let place = || {
        let (rest, column) = origin.name.rsplit_once(':')?;
        let line = rest.rsplit_once(':')?.1;
        [line, column].iter().all(|it| it.parse::<usize>().is_ok()).then_some((rest, line, column))
    };
    &*origin.name == tap
        || place().is_some_and(|(rest, line, column)| {
            [rest, line, &format!("{line}:{column}")].contains(&tap)
        })
}

fn refusal(module: &Module, tap: &str) -> Error {
    let (mut is_nested, mut alike) = (false, Vec::new());
    for function in &module.functions {
        function.body.walk(&mut |op| {
            for origin in op.source.origins() {
                is_nested |= !op.results.is_empty() && is_named(origin, tap);
                if alike.len() < 5 && origin.name.contains(tap) && !alike.contains(&&*origin.name) {
                    alike.push(&*origin.name);
                }
            }
        });
    }
    let reason = match alike[..] {
        _ if is_nested => "it is inside a branch or a loop".to_owned(),
        [] => "no node of that name computes a tensor that the model uses".to_owned(),
        _ => format!("no node has that name, but there are {alike:?}"),
    };
    Error::invalid(format!("cannot tap {tap:?}: {reason}"))
}
