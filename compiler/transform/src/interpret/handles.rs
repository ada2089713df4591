//! The operations that find nodes and rearrange handles. None of them changes anything.

use std::collections::HashSet;

use eyrie_mlir_text::{Attribute, Operation, Type};

use super::failure::{Result, definite, optional, required, silenceable, unsupported};
use super::{Interpreter, Item, Lists};
use crate::outline::pattern::{is_at, is_named};
use crate::outline::{Node, NodeId};

impl Interpreter<'_> {
    pub(super) fn navigate(&self, op: &Operation, name: &str, operands: &Lists) -> Result<Lists> {
        let mut found = match (name, &operands[..]) {
            ("split_handle", [items]) => return split(op, items),
            ("structured.match", [roots]) => self.match_structure(op, roots)?,
            ("eyrie.match", [roots]) => self.match_sources(op, roots)?,
            ("select", [items]) => {
                let kind: String = required(op, "op_name")?;
                items.iter().copied().filter(|&item| self.kind(item) == kind).collect()
            }
            ("merge_handles", _) => operands.concat(),
            ("cast", [items]) => items.clone(),
            ("get_producer_of_operand", [items]) => self.producers(op, items)?,
            ("get_consumers_of_result", [items]) => self.consumers(op, items)?,
            ("get_parent_op", [items]) => self.parents(op, items)?,
            _ => return Err(unsupported(op)),
        };
        if op.attribute("deduplicate").is_some() {
            let mut seen = HashSet::new();
            found.retain(|&item| seen.insert(item));
        }
        Ok(vec![found])
    }

    /// All that is in `roots`, and they themselves. A region comes after the node that it was made of.
    fn within(&self, roots: &[Item]) -> Vec<Item> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        for &root in roots.iter().filter(|&&root| seen.insert(root)) {
            let mut nodes = Vec::new();
            match root {
                Item::Node(node) => self.outline.walk(node, &mut nodes),
                Item::Region(region) => {
                    let mut members = self.regions[region].nodes.clone();
                    members.sort();
                    members.into_iter().for_each(|node| self.outline.walk(node, &mut nodes));
                    found.extend(nodes.into_iter().map(Item::Node).chain([root]));
                    continue;
                }
            }
            for node in nodes {
                let made = self.homes[node].filter(|&home| self.regions[home].nodes[0] == node);
                found.push(Item::Node(node));
                found.extend(made.filter(|_| root != Item::Node(node)).map(Item::Region));
            }
        }
        found
    }

    fn node(&self, item: Item) -> Option<&Node> {
        if let Item::Node(node) = item { Some(&self.outline.nodes[node]) } else { None }
    }

    fn match_structure(&self, op: &Operation, roots: &[Item]) -> Result<Vec<Item>> {
        let kinds: Option<Vec<String>> = optional(op, "ops")?;
        let result: Option<Type> = optional(op, "filter_result_type")?;
        let implements = interface(op)?;
        let wanted = match op.attribute("op_attrs") {
            Some(Attribute::Dictionary(wanted)) => Vec::from_iter(wanted.iter()),
            Some(_) => return Err(definite(op, "its attributes must be a dictionary")),
            None => Vec::new(),
        };
        let mut found = self.within(roots);
        found.retain(|&item| {
            let (kind, node) = (self.kind(item), self.node(item));
            let has = |name: &str, value| {
                node.and_then(|node| node.attributes.get(name)).is_some_and(|own| equal(own, value))
            };
            kinds.as_ref().is_none_or(|kinds| kinds.iter().any(|wanted| wanted == kind))
                && implements(kind)
                && wanted.iter().all(|(name, value)| has(name, value))
                && result
                    .as_ref()
                    .is_none_or(|ty| node.is_some_and(|node| node.result_types == [ty.clone()]))
        });
        Ok(found)
    }

    /// The nodes that each pattern picks, in turn. One that picks none is likely a slip.
    fn match_sources(&self, op: &Operation, roots: &[Item]) -> Result<Vec<Item>> {
        let names: Vec<String> = optional(op, "names")?.unwrap_or_default();
        let locations: Vec<String> = optional(op, "locations")?.unwrap_or_default();
        if names.is_empty() && locations.is_empty() {
            return Err(definite(op, "it needs names or locations"));
        }
        let (all, mut found) = (self.within(roots), Vec::new());
        let mut pick = |test: &dyn Fn(&Node) -> bool, what: String| {
            let before = found.len();
            found.extend(all.iter().filter(|&&item| self.node(item).is_some_and(test)));
            if found.len() > before {
                Ok(())
            } else {
                Err(silenceable(op, format!("no operation is {what}")))
            }
        };
        for name in &names {
            pick(
                &|node| node.name.as_ref().is_some_and(|own| is_named(own, name)),
                format!("named {name:?}"),
            )?;
        }
        for location in &locations {
            pick(&|node| is_at(node, location), format!("at {location:?}"))?;
        }
        let mut seen = HashSet::new();
        found.retain(|&item| seen.insert(item));
        Ok(found)
    }

    pub(super) fn nodes(&self, op: &Operation, items: &[Item]) -> Result<Vec<NodeId>> {
        let node = |&item: &Item| match item {
            Item::Node(node) => Ok(node),
            Item::Region(_) => {
                Err(silenceable(op, "it takes an operation in a region, not the region"))
            }
        };
        items.iter().map(node).collect()
    }

    /// What `node` is to its neighbour `from`: its region, if it is in one and `from` is not in that.
    fn seen_from(&self, from: NodeId, node: NodeId) -> Item {
        let home = self.homes[node].filter(|&home| !self.regions[home].nodes.contains(&from));
        home.map_or(Item::Node(node), Item::Region)
    }

    fn producers(&self, op: &Operation, items: &[Item]) -> Result<Vec<Item>> {
        let n: usize = required(op, "operand_number")?;
        let producer = |node: NodeId| {
            let Node { producers, origin, .. } = &self.outline.nodes[node];
            let producer = producers.get(n).copied().flatten();
            let producer = producer.ok_or_else(|| {
                silenceable(op, format!("no operation computes operand {n} of {origin}"))
            })?;
            Ok(self.seen_from(node, producer))
        };
        self.nodes(op, items)?.into_iter().map(producer).collect()
    }

    fn consumers(&self, op: &Operation, items: &[Item]) -> Result<Vec<Item>> {
        let (n, mut found) = (required::<usize>(op, "result_number")?, Vec::new());
        for node in self.nodes(op, items)? {
            let Node { consumers, origin, .. } = &self.outline.nodes[node];
            let users = consumers
                .get(n)
                .ok_or_else(|| definite(op, format!("{origin} has no result {n}")))?;
            found.extend(users.iter().map(|&user| Item::Node(user)));
        }
        Ok(found)
    }

    fn parents(&self, op: &Operation, items: &[Item]) -> Result<Vec<Item>> {
        let kind: Option<String> = optional(op, "op_name")?;
        let skipped = optional::<usize>(op, "nth_parent")?.unwrap_or(1).saturating_sub(1);
        let is_isolated = |kind: &str| {
            [
                "builtin.module",
                "func.func",
                "util.func",
                "flow.dispatch.workgroups",
                "graph",
                "function",
            ]
            .contains(&kind)
        };
        let is_wanted = |&item: &Item| {
            kind.as_ref().is_none_or(|kind| kind == self.kind(item))
                && (op.attribute("isolated_from_above").is_none() || is_isolated(self.kind(item)))
        };
        let around = |node: NodeId| self.outline.nodes[node].parent.map(Item::Node);
        let parent = |item: &Item| match *item {
            Item::Node(node) => self.homes[node].map(Item::Region).or_else(|| around(node)),
            Item::Region(region) => around(self.regions[region].nodes[0]),
        };
        let mut found = Vec::new();
        for item in items {
            match std::iter::successors(parent(item), parent).filter(is_wanted).nth(skipped) {
                Some(parent) => found.push(parent),
                None if op.attribute("allow_empty_results").is_some() => return Ok(Vec::new()),
                None => {
                    return Err(silenceable(
                        op,
                        format!("{} has no such parent", self.describe(*item)),
                    ));
                }
            }
        }
        Ok(found)
    }
}

fn split(op: &Operation, items: &[Item]) -> Result<Lists> {
    let (count, flag) =
        (op.results.len(), |name| optional(op, name).map(|flag| flag.unwrap_or(true)));
    let overflow: Option<usize> = optional(op, "overflow_result")?;
    if overflow.is_some_and(|result| result >= count) {
        return Err(definite(op, "overflow_result is not one of its results"));
    }
    let passes_through = items.is_empty() && flag("pass_through_empty_handle")?;
    let is_short = items.len() < count && !passes_through && flag("fail_on_payload_too_small")?;
    if is_short || items.len() > count && overflow.is_none() {
        return Err(silenceable(
            op,
            format!("the handle holds {} operations, not {count}", items.len()),
        ));
    }
    let mut results = vec![Vec::new(); count];
    for (n, &item) in items.iter().enumerate() {
        results[overflow.filter(|_| n >= count).unwrap_or(n)].push(item);
    }
    Ok(results)
}

/// The test of a kind for the interface that `op` asks for. The generic form gives that as a number.
fn interface(op: &Operation) -> Result<fn(&str) -> bool> {
    fn is_linalg(kind: &str) -> bool {
        let others = ["yield", "index", "softmax", "pack", "unpack"];
        kind.strip_prefix("linalg.").is_some_and(|name| !others.contains(&name))
    }
    let Some(interface) = op.attribute("interface") else { return Ok(|_| true) };
    Ok(match (interface.as_str(), interface.to::<i64>()) {
        (Some("LinalgOp"), _) | (_, Some(0)) => is_linalg,
        (Some("TilingInterface"), _) | (_, Some(1)) => |kind| {
            let others = ["linalg.softmax", "linalg.pack", "linalg.unpack", "tensor.pad"];
            is_linalg(kind)
                || others.contains(&kind)
                || kind.starts_with("iree_linalg_ext.") && !kind.ends_with(".yield")
        },
        (Some("LoopLikeInterface"), _) | (_, Some(2)) => {
            |kind| ["scf.for", "scf.forall", "scf.while", "Loop", "Scan"].contains(&kind)
        }
        _ => {
            return Err(definite(
                op,
                "the interface must be LinalgOp, TilingInterface or LoopLikeInterface",
            ));
        }
    })
}

/// Numbers are equal whatever their types, since ONNX's attributes have none.
fn equal(own: &Attribute, wanted: &Attribute) -> bool {
    match (own, wanted) {
        (Attribute::Number(a, _), Attribute::Number(b, _)) if a.ty().is_float() => {
            *a == b.cast(a.ty())
        }
        (Attribute::Number(a, _), Attribute::Number(b, _)) => {
            !b.ty().is_float() && a.to_int() == b.to_int()
        }
        (Attribute::Array(a), Attribute::Array(b)) => {
            a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| equal(a, b))
        }
        _ => own == wanted || own.as_str().is_some_and(|text| wanted.as_str() == Some(text)),
    }
}
