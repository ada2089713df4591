//! Sets the sizes that a recipe asks for on the dispatches of a function, however they were formed.

use std::collections::HashMap;

use eyrie_graph::{Configuration, Dispatch, Function, Op, OpKind, Origin, Value};
use eyrie_mlir_text::{Error, Result};

use crate::recipe::{Action, Check, Recipe, Region, Step, Subject};

/// The dispatches of a function, in order. Each is known by its first operation's first result.
pub struct Dispatches<'f> {
    by_member: HashMap<Value, Value>,
    by_node: HashMap<&'f Origin, Vec<Part>>,
}

/// A dispatch that computes some of a node.
struct Part {
    dispatch: Value,
    /// Whether the node's sums of products are in it.
    contracts: bool,
}

impl<'f> Dispatches<'f> {
    pub fn of(function: &'f Function) -> Self {
        let mut all = Self { by_member: HashMap::new(), by_node: HashMap::new() };
        function.body.walk(&mut |op| {
            let OpKind::Dispatch(dispatch) = &op.kind else { return };
            dispatch.ops.iter().for_each(|member| all.add(member, key(dispatch)));
        });
        all
    }

    fn add(&mut self, member: &'f Op, dispatch: Value) {
        self.by_member.insert(member.results[0], dispatch);
        let contracts = member.as_structured().is_some_and(|op| op.factors().is_some());
        for origin in member.source.origins() {
            let parts = self.by_node.entry(origin).or_default();
            match parts.last_mut().filter(|part| part.dispatch == dispatch) {
                Some(part) => part.contracts |= contracts,
                None => parts.push(Part { dispatch, contracts }),
            }
        }
    }

    /// The dispatch that is this `part` of `node`. With no part, those of its contractions, or else all.
    pub fn of_node(&self, node: &Origin, part: Option<usize>) -> Vec<Value> {
        let parts = self.by_node.get(node).map_or(&[][..], Vec::as_slice);
        let contracts = parts.iter().any(|part| part.contracts);
        let is_meant =
            |n: usize, it: &Part| part.map_or(it.contracts == contracts, |part| part == n);
        parts
            .iter()
            .enumerate()
            .filter(|(n, it)| is_meant(*n, it))
            .map(|(_, it)| it.dispatch)
            .collect()
    }

    /// Which part of `node` a dispatch is.
    pub fn part(&self, node: &Origin, dispatch: &Dispatch) -> Option<usize> {
        self.by_node.get(node)?.iter().position(|part| part.dispatch == key(dispatch))
    }
}

pub fn key(dispatch: &Dispatch) -> Value {
    dispatch.ops[0].results[0]
}

impl Recipe {
    /// A later step overrides the sizes that it gives, and is blamed if they do not fit the rest.
    pub(crate) fn configure(
        &mut self,
        function: &mut Function,
        members: &HashMap<Region, Vec<Value>>,
        check: Check,
    ) -> Result<()> {
        let dispatches = Dispatches::of(function);
        let mut settings = HashMap::<Value, (usize, Configuration)>::new();
        for Step { at, action } in &self.steps {
            let Action::Configure(subject, new) = action else { continue };
            let meant = match subject {
                Subject::Node(node, part) => dispatches.of_node(node, *part),
                Subject::Region(region) => members
                    .get(region)
                    .into_iter()
                    .flatten()
                    .map(|value| dispatches.by_member[value])
                    .collect(),
            };
            for dispatch in meant {
                let (blamed, sizes) = settings.entry(dispatch).or_default();
                *blamed = *at;
                sizes.rows = new.rows.or(sizes.rows);
                sizes.columns = new.columns.or(sizes.columns);
                sizes.register_rows = new.register_rows.or(sizes.register_rows);
                sizes.workgroup_size = new.workgroup_size.or(sizes.workgroup_size);
                self.effective.insert(*at);
            }
        }

        let mut fault = None;
        function.body.for_each_block(&mut |block| {
            for op in &mut block.ops {
                let OpKind::Dispatch(dispatch) = &mut op.kind else { continue };
                let Some(&(at, sizes)) = settings.get(&key(dispatch)) else { continue };
                dispatch.workgroups.as_mut().expect("flow closes every region").configuration =
                    sizes;
                if let Err(reason) = check(op, &function.values) {
                    let node = op.source.origins().first().map(|node| format!(" of {node}"));
                    let node = node.unwrap_or_default();
                    fault.get_or_insert(Error::new(
                        at,
                        format!("cannot configure the dispatch{node}: {reason}"),
                    ));
                }
            }
        });
        fault.map_or(Ok(()), Err)
    }
}
