//! Random transform scripts. Each grows a step at a time, and keeps the steps that are not refused.

use eyrie_compiler::internal::ModelExt;
use eyrie_compiler::{ErrorKind, Model, Options, Phase};
use eyrie_graph::{Function, Module, Op, Source};
use fastrand::Rng;

const HANDLE: &str = "!transform.any_op";
/// How many steps are tried.
const ATTEMPTS: usize = 24;

/// Makes nodes of the operations, mostly of one each.
pub fn name_nodes(function: &mut Function, random: &mut Rng) {
    let mut node = 0;
    for op in &mut function.body.ops {
        node += usize::from(random.u8(..4) > 0);
        op.source = Source::new("Node", &format!("n{node}"));
    }
}

/// A script so far. `%rN` are its regions' handles.
#[derive(Clone, Default)]
struct Draft {
    lines: Vec<String>,
    /// The latest handle of each region, and the operations that it has been given.
    regions: Vec<(String, Vec<usize>)>,
}

/// A script that `function` compiles with; or why a refusal was not one at a line of the script.
pub fn random(function: &Function, options: &Options, random: &mut Rng) -> Result<String, String> {
    let (model, mut draft) = (Model::from_graph(Module::from(function.clone())), Draft::default());
    let ops = Vec::from_iter(function.body.ops.iter().filter(|op| !op.results.is_empty()));
    // Interpreting the constants is quicker than compiling for them, and the tiles are the same.
    let options = options.clone().target(eyrie_compiler::Target::Portable);
    for _ in 0..if ops.is_empty() { 0 } else { ATTEMPTS } {
        let mut longer = draft.clone();
        longer.step(&ops, random);
        match model.compile_to(Phase::Flow, &options.clone().transform("random", &longer.text())) {
            Ok(_) => draft = longer,
            Err(error) if error.kind() == ErrorKind::Invalid && is_refusal(&error.to_string()) => {}
            Err(error) => return Err(format!("{error}\n{}", longer.text())),
        }
    }
    Ok(draft.text())
}

/// Whether a step was understood and then refused, so that no slip here leaves every script empty.
fn is_refusal(message: &str) -> bool {
    let reasons = [": cannot ", "already", "no dispatch computes", "has no part"];
    message.starts_with("random:") && reasons.iter().any(|reason| message.contains(reason))
}

impl Draft {
    fn step(&mut self, ops: &[&Op], random: &mut Rng) {
        let region = random.usize(..self.regions.len().max(1));
        match random.u8(..12) {
            choice if choice == 0 || self.regions.is_empty() => {
                let op = random.usize(..ops.len());
                let node = self.node(ops[op]);
                let handle = self.apply("wrap_in_dispatch_region", &node, 1);
                self.regions.push((handle, vec![op]));
            }
            1..3 => {
                let any = self.node(ops[random.usize(..ops.len())]);
                let subject = if random.bool() { any } else { self.regions[region].0.clone() };
                self.lines.push(format!(
                    "transform.eyrie.configure {subject} {{{}}} : {HANDLE}",
                    sizes(random)
                ));
            }
            3 if random.u8(..3) == 0 => {
                let handle = self.regions[region].0.clone();
                self.regions[region].0 = self.apply("region_to_workgroups", &handle, 1);
            }
            choice => self.join(region, choice < 9, ops, random),
        }
    }

    /// Mostly takes a neighbour of the region, but now and then any operation.
    fn join(&mut self, region: usize, precedes: bool, ops: &[&Op], random: &mut Rng) {
        let (handle, members) = self.regions[region].clone();
        let reads =
            |a: usize, b: usize| ops[a].operands().iter().any(|v| ops[b].results.contains(v));
        let is_next = |op: usize| {
            members.iter().any(|&it| if precedes { reads(it, op) } else { reads(op, it) })
        };
        let near =
            Vec::from_iter((0..ops.len()).filter(|&op| is_next(op) && !members.contains(&op)));
        let op =
            random.choice(near).filter(|_| random.u8(..6) > 0).unwrap_or(random.usize(..ops.len()));
        let moves = random.u8(..3) > 0;
        let verb = if moves { "move" } else { "clone" };
        let (side, flags) = match precedes {
            true => ("preceding", ""),
            false if moves => ("succeeding", ""),
            false => ("succeeding", " {update_uses_outside_of_region = false}"),
        };
        let operands = format!("{} into {handle}{flags}", self.node(ops[op]));
        let result = self.apply(&format!("{verb}_{side}_op_into_dispatch_region"), &operands, 2);
        let (handle, members) = &mut self.regions[region];
        members.push(op);
        if moves {
            *handle = result;
        }
    }

    fn node(&mut self, op: &Op) -> String {
        let (handle, name) = (format!("%n{}", self.lines.len()), &op.source.origins()[0].name);
        self.lines.push(format!(
            "{handle} = transform.eyrie.match names [{name:?}] in %all : ({HANDLE}) -> {HANDLE}"
        ));
        handle
    }

    fn apply(&mut self, name: &str, operands: &str, count: usize) -> String {
        let (handle, types) = (format!("%r{}", self.lines.len()), vec![HANDLE; count].join(", "));
        self.lines
            .push(format!("{handle} = transform.iree.{name} {operands} : ({types}) -> {HANDLE}"));
        handle
    }

    fn text(&self) -> String {
        format!(
            "transform.sequence failures(propagate) {{\n^bb0(%all: {HANDLE}):\n{}\n}}",
            self.lines.join("\n")
        )
    }
}

/// Sizes of which many suit some dispatch, and many do not.
fn sizes(random: &mut Rng) -> String {
    let mut pick = |choices: &[usize]| choices[random.usize(..choices.len())];
    let (rows, columns) =
        (pick(&[1, 2, 5, 6, 12, 24, 24, 48, 240]), pick(&[8, 16, 48, 64, 192, 384, 768]));
    match pick(&[0, 1, 2, 3, 4]) {
        4 => format!("workgroup_size = [{}, {}]", pick(&[4, 32, 48, 64]), pick(&[1, 2, 8])),
        0 => format!("tile_sizes = [{rows}]"),
        1 => format!("tile_sizes = [{rows}, {columns}]"),
        2 => format!("register_rows = {}", pick(&[1, 2, 3, 5, 7, 16])),
        _ => format!("tile_sizes = [{rows}, {columns}], register_rows = {}", pick(&[1, 2, 3])),
    }
}
