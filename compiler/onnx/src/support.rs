//! What the importer can lower: the report of all that a model lacks, and the table for the docs.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use eyrie_graph::Result;

use crate::expansion::Functions;
use crate::graph::label;
use crate::{Options, fault, ops, proto};

/// The newest version of the default domain whose operators' meanings are known here.
const NEWEST_OPSET: i64 = 29;

/// Fails with one error that lists every operator or attribute that cannot be lowered.
pub fn check<'m>(
    model: &proto::Model,
    graph: &'m proto::Graph,
    functions: &Functions<'m>,
    options: &Options,
) -> Result<()> {
    let imports = model.functions.iter().flat_map(|f| &f.opset_import).chain(&model.opset_import);
    let mut defaults = imports.filter(|opset| ops::is_default(&opset.domain));
    if let Some(proto::Opset { version, .. }) = defaults.find(|set| set.version > NEWEST_OPSET) {
        return Err(fault(format!("opset {version} is too new: eyrie knows up to {NEWEST_OPSET}")));
    }
    let mut missing = BTreeMap::<String, (usize, &str)>::new();
    let (mut pending, mut called) = (vec![&graph.node], HashSet::new());
    while let Some(nodes) = pending.pop() {
        for node in nodes {
            pending.extend(node.attribute.iter().flat_map(|a| &a.g).map(|graph| &graph.node));
            let name = match ops::is_default(&node.domain) {
                true => node.op_type.escape_debug().to_string(),
                false => format!("{}.{}", node.domain.escape_debug(), node.op_type.escape_debug()),
            };
            let lack = if let Some(function) = functions.find(node) {
                if called.insert(std::ptr::from_ref(function)) {
                    pending.push(&function.node);
                }
                None
            } else if let Some(operator) = ops::find(&node.domain, &node.op_type) {
                let unknown = node.attribute.iter().find(|a| !operator.takes(&a.name));
                unknown.map(|attribute| format!("{name} with attribute {:?}", attribute.name))
            } else {
                (!options.extern_domains.contains(&node.domain)).then_some(name)
            };
            if let Some(lack) = lack {
                missing.entry(lack).or_insert((0, label(node))).0 += 1;
            }
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    let list = missing.iter().map(|(name, (count, node))| match count {
        1 => format!("{name} (1 node, {node:?})"),
        _ => format!("{name} ({count} nodes, such as {node:?})"),
    });
    Err(fault(format!("unsupported operators: {}", list.collect::<Vec<_>>().join(", "))))
}

/// The supported operators, as Markdown tables.
pub fn operator_table() -> String {
    let mut text = String::from("| family | operators |\n|---|---|\n");
    let mut limits = Vec::<(&str, Vec<String>)>::new();
    for family in ops::FAMILIES {
        let mut names: Vec<_> = family.operators.iter().map(|operator| operator.name).collect();
        names.sort_unstable();
        let domain = if family.domain.is_empty() { "" } else { &format!(" (`{}`)", family.domain) };
        let _ = writeln!(text, "| {}{domain} | {} |", family.title, names.join(", "));
        for operator in family.operators.iter().filter(|operator| !operator.limit.is_empty()) {
            let name = format!("{}{domain}", operator.name);
            match limits.iter_mut().find(|(limit, _)| *limit == operator.limit) {
                Some((_, names)) => names.push(name),
                None => limits.push((operator.limit, vec![name])),
            }
        }
    }
    text += "\n| operators | limit |\n|---|---|\n";
    for (limit, names) in limits {
        let _ = writeln!(text, "| {} | {limit} |", names.join(", "));
    }
    text
}
