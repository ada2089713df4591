//! Runs a script on an outline: its sequences and loops, and the rules that handles live by.

mod entry;
mod failure;
mod handles;
mod regions;

use std::collections::HashMap;
use std::fmt::Write;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use eyrie_mlir_text::{Operation, Text, Type, ValueId};

pub use self::entry::run;
use self::failure::{Result, definite, optional, required, silenceable};
use crate::outline::NodeId;
use crate::recipe::Region;
use crate::{Outline, Recipe};

/// How many operations a script may run, and how many nodes a handle may hold.
const MOST: usize = 1 << 20;
/// How many nodes there may be in all the handles that its operations take and give.
const MOST_HANDLED: usize = 1 << 24;
/// How deep sequences, loops and includes may be nested.
const DEEPEST: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Item {
    Node(NodeId),
    Region(Region),
}

#[derive(Clone)]
struct Handle {
    items: Vec<Item>,
    /// When it was made. It is void once one of its regions is consumed after that.
    time: usize,
}

struct RegionState {
    /// The one that it was made of comes first.
    nodes: Vec<NodeId>,
    is_closed: bool,
    /// When it was last consumed, and the place of the operation that did so.
    consumed: Option<(usize, usize)>,
}

type Lists = Vec<Vec<Item>>;

struct Interpreter<'a> {
    text: &'a Text<'a>,
    outline: &'a Outline,
    sequences: HashMap<&'a str, &'a Operation>,
    handles: HashMap<ValueId, Handle>,
    regions: PrimaryMap<Region, RegionState>,
    homes: SecondaryMap<NodeId, Option<Region>>,
    /// The operations that are running, the outermost first.
    running: Vec<&'a Operation>,
    time: usize,
    /// How many nodes have been taken from handles and put in them.
    handled: usize,
    recipe: &'a mut Recipe,
}

impl<'a> Interpreter<'a> {
    /// Runs the body of `op`, and gives what that yields.
    fn call(&mut self, op: &'a Operation, arguments: Lists, suppresses: bool) -> Result<Lists> {
        let block = op.regions.first().and_then(|region| region.blocks.first());
        let block = block.ok_or_else(|| definite(op, "it has no body"))?;
        if self.running.iter().any(|other| std::ptr::eq(*other, op)) {
            return Err(definite(op, "it includes itself"));
        }
        if self.running.len() == DEEPEST {
            return Err(definite(op, format!("it is nested more than {DEEPEST} deep")));
        }
        self.bind(op, &block.arguments, arguments, "arguments")?;
        self.running.push(op);
        let yielded = self.block(&block.operations, suppresses);
        self.running.pop();
        yielded
    }

    fn block(&mut self, operations: &'a [Operation], suppresses: bool) -> Result<Lists> {
        for op in operations {
            self.tick(op)?;
            let operands = op.operands.iter().map(|&value| self.read(op, value));
            let operands = operands.collect::<Result<Lists>>()?;
            if &*op.name == "transform.yield" {
                return Ok(operands);
            }
            let results = match self.execute(op, operands).and_then(|it| self.check_kinds(op, it)) {
                Err(failure) if failure.is_silenceable && suppresses => {
                    vec![Vec::new(); op.results.len()]
                }
                results => results?,
            };
            self.bind(op, &op.results, results, "results")?;
        }
        Ok(Vec::new())
    }

    fn execute(&mut self, op: &'a Operation, operands: Lists) -> Result<Lists> {
        let name = op.name.strip_prefix("transform.").unwrap_or_default();
        match (name, &operands[..]) {
            ("sequence", _) => self.call(op, operands, suppresses(op)),
            ("include", _) => {
                let target: String = required(op, "target")?;
                let callee = self.sequences.get(target.rsplit("::").next().unwrap_or_default());
                let callee =
                    callee.ok_or_else(|| definite(op, format!("there is no @{target}")))?;
                self.call(callee, operands, suppresses(op))
            }
            ("foreach", _) => self.for_each(op),
            ("print", [] | [_]) => {
                let root = [Item::Node(Outline::ROOT)];
                let items = operands.first().map_or(&root[..], Vec::as_slice);
                self.print(op, optional(op, "name")?.unwrap_or_default(), items, true)
            }
            ("debug.emit_remark_at", [items]) => {
                self.print(op, required(op, "message")?, items, false)
            }
            // Every compilation does these.
            ("apply_cse" | "apply_dce" | "verify", [_]) => Ok(Vec::new()),
            ("eyrie.configure", [items]) => self.configure(op, items),
            _ if name.starts_with("iree.") => self.form(op, name, &operands),
            _ => self.navigate(op, name, &operands),
        }
    }

    fn for_each(&mut self, op: &'a Operation) -> Result<Lists> {
        let handles = Vec::from_iter(op.operands.iter().map(|value| self.handles[value].clone()));
        let lengths = handles.iter().map(|handle| handle.items.len());
        let (trips, most) = (lengths.clone().min().unwrap_or(0), lengths.max().unwrap_or(0));
        if trips != most && op.attribute("with_zip_shortest").is_none() {
            return Err(silenceable(op, format!("its handles hold {trips} and {most} operations")));
        }
        let mut results = vec![Vec::new(); op.results.len()];
        for trip in 0..trips {
            self.tick(op)?;
            let arguments = handles.iter().map(|handle| vec![handle.items[trip]]).collect();
            let yielded = self.call(op, arguments, false)?;
            if yielded.len() != results.len() {
                return Err(definite(op, "its body must yield a handle for each result"));
            }
            results.iter_mut().zip(yielded).for_each(|(all, more)| all.extend(more));
            check_sizes(op, &results)?;
        }
        Ok(results)
    }

    fn tick(&mut self, op: &Operation) -> Result<()> {
        self.time += 1;
        if self.time.max(self.recipe.steps.len()) > MOST || self.recipe.printed.len() > 64 * MOST {
            return Err(definite(op, format!("the script has gone on for more than {MOST} steps")));
        }
        Ok(())
    }

    fn count_handled(&mut self, op: &Operation, count: usize) -> Result<()> {
        self.handled += count;
        match self.handled > MOST_HANDLED {
            true => Err(definite(
                op,
                format!("handles have passed on more than {MOST_HANDLED} operations"),
            )),
            false => Ok(()),
        }
    }

    fn read(&mut self, op: &Operation, value: ValueId) -> Result<Vec<Item>> {
        self.count_handled(op, self.handles.get(&value).map_or(0, |handle| handle.items.len()))?;
        let handle = self.handles.get(&value);
        let handle =
            handle.ok_or_else(|| definite(op, "it uses a handle that has no value yet"))?;
        for item in &handle.items {
            if let Item::Region(region) = *item
                && let Some((_, at)) =
                    self.regions[region].consumed.filter(|&(time, _)| time > handle.time)
            {
                let (line, _) = self.text.position(at);
                return Err(definite(
                    op,
                    format!("it uses a handle that was consumed on line {line}"),
                ));
            }
        }
        Ok(handle.items.clone())
    }

    fn bind(&mut self, op: &Operation, values: &[ValueId], lists: Lists, noun: &str) -> Result<()> {
        if values.len() != lists.len() {
            return Err(definite(
                op,
                format!("it must have {} {noun}, not {}", lists.len(), values.len()),
            ));
        }
        check_sizes(op, &lists)?;
        self.count_handled(op, lists.iter().map(Vec::len).sum())?;
        let handles = lists.into_iter().map(|items| Handle { items, time: self.time });
        self.handles.extend(values.iter().copied().zip(handles));
        Ok(())
    }

    /// Holds results to a type such as `!transform.op<"linalg.matmul">`.
    fn check_kinds(&self, op: &Operation, results: Lists) -> Result<Lists> {
        for (ty, items) in op.result_types.iter().zip(&results) {
            let Type::Other(ty) = ty else { continue };
            let kind =
                ty.strip_prefix("!transform.op<\"").and_then(|rest| rest.strip_suffix("\">"));
            if let Some(&other) =
                items.iter().find(|&&item| kind.is_some_and(|kind| self.kind(item) != kind))
            {
                return Err(silenceable(op, format!("{} is not a {ty}", self.describe(other))));
            }
        }
        Ok(results)
    }

    fn print(
        &mut self,
        op: &Operation,
        title: String,
        items: &[Item],
        is_deep: bool,
    ) -> Result<Lists> {
        let mut text = format!("{}: {}\n", self.text.place(op.at), title.escape_debug());
        let mut pending = Vec::from_iter(items.iter().rev().map(|&item| (item, 1)));
        while let Some((item, depth)) = pending.pop() {
            let _ = writeln!(text, "{}{}", "  ".repeat(depth), self.describe(item));
            let within = match item {
                Item::Node(node) => &self.outline.nodes[node].children,
                Item::Region(region) => &self.regions[region].nodes,
            };
            if is_deep && op.attribute("skip_regions").is_none() && text.len() < 64 * MOST {
                pending.extend(within.iter().rev().map(|&node| (Item::Node(node), depth + 1)));
            }
        }
        self.recipe.printed += &text;
        Ok(Vec::new())
    }

    fn kind(&self, item: Item) -> &str {
        match item {
            Item::Node(node) => &self.outline.nodes[node].origin.kind,
            Item::Region(region) if self.regions[region].is_closed => "flow.dispatch.workgroups",
            Item::Region(_) => "flow.dispatch.region",
        }
    }

    fn describe(&self, item: Item) -> String {
        match item {
            Item::Node(node) if node != Outline::ROOT => {
                self.outline.nodes[node].origin.to_string()
            }
            _ => self.kind(item).to_owned(),
        }
    }
}

fn body(op: &Operation) -> &[Operation] {
    op.regions
        .first()
        .and_then(|region| region.blocks.first())
        .map_or(&[], |block| &block.operations)
}

/// The generic form gives the mode as a number.
fn suppresses(op: &Operation) -> bool {
    let mode = op.attribute("failure_propagation_mode");
    mode.is_some_and(|mode| mode.as_str() == Some("suppress") || mode.to::<i64>() == Some(2))
}

fn check_sizes(op: &Operation, lists: &Lists) -> Result<()> {
    match lists.iter().any(|items| items.len() > MOST) {
        true => Err(definite(op, format!("a handle can hold at most {MOST} operations"))),
        false => Ok(()),
    }
}
