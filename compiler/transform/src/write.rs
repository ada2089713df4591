//! Writes a script that configures dispatches, as a tuner does.

use std::collections::HashMap;

use eyrie_graph::{Configuration, Dispatch, Function, OpKind, Value};

use crate::Outline;
use crate::configure::{Dispatches, key};

const HANDLE: &str = "!transform.any_op";

/// The sizes for one dispatch.
pub struct Setting {
    /// Its first result.
    pub site: Value,
    pub configuration: Configuration,
    /// One line, which goes before it as a comment.
    pub comment: Option<String>,
}

/// A script that gives dispatches of `function` these settings. It leaves out those of no node.
pub fn write(outline: &Outline, function: &Function, settings: &[Setting]) -> String {
    let (dispatches, mut by_site) = (Dispatches::of(function), HashMap::new());
    function.body.walk(&mut |op| {
        if let OpKind::Dispatch(dispatch) = &op.kind {
            by_site.extend(op.results.first().map(|&site| (site, dispatch)));
        }
    });
    let selectors = outline.selectors();
    let select = |dispatch: &Dispatch| {
        let mut ops = Vec::from_iter(&dispatch.ops);
        ops.sort_by_key(|op| std::cmp::Reverse(op.as_structured().map(|op| op.points())));
        ops.iter().flat_map(|op| op.source.origins()).find_map(|node| {
            let is_plain = dispatches.of_node(node, None) == [key(dispatch)];
            Some((selectors.get(node)?, dispatches.part(node, dispatch).filter(|_| !is_plain)))
        })
    };
    let mut lines = Vec::new();
    for (n, Setting { site, configuration, comment }) in settings.iter().enumerate() {
        let Some((selector, part)) = by_site.get(site).and_then(|dispatch| select(dispatch)) else {
            continue;
        };
        let fields = fields(configuration, part);
        lines.extend(comment.iter().map(|comment| format!("// {comment}")));
        lines.push(format!(
            "%{n} = transform.eyrie.match {selector} in %model : ({HANDLE}) -> {HANDLE}"
        ));
        lines.push(format!("transform.eyrie.configure %{n} {{{fields}}} : {HANDLE}"));
    }
    let body = String::from_iter(lines.iter().map(|line| format!("    {line}\n")));
    format!(
        "module attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @__transform_main(%model: {HANDLE} {{transform.readonly}}) {{
{body}    transform.yield
  }}
}}
"
    )
}

fn fields(configuration: &Configuration, part: Option<usize>) -> String {
    let Configuration { rows, columns, register_rows, workgroup_size } = *configuration;
    let tile = rows.map(|rows| Vec::from_iter([rows].into_iter().chain(columns)));
    let fields = [
        part.map(|part| format!("part = {part}")),
        tile.map(|tile| format!("tile_sizes = {tile:?}")),
        register_rows.map(|rows| format!("register_rows = {rows}")),
        workgroup_size.map(|size| format!("workgroup_size = {size:?}")),
    ];
    Vec::from_iter(fields.into_iter().flatten()).join(", ")
}
