//! A schedule as text. `%3@slot1` is a value and its place.

use std::fmt::{self, Display, Formatter};

use eyrie_graph::{Measure, Relation, Size, Source, Type};

use crate::Schedule;
use crate::schedule::{Binding, Command, Dispatch, Opening, Pass, Place, Reservation, Run, Stage};

impl Display for Schedule {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "schedule {} {{", self.signature)?;
        for (n, tensor) in self.constants.iter().enumerate() {
            let (shape, element) = (tensor.shape(), tensor.element_type());
            writeln!(f, "  {} = {element}{shape:?}", Place::Constant(n))?;
        }
        for (n, (weight, ty)) in self.weights.iter().enumerate() {
            writeln!(f, "  {} = {ty} {weight}", Place::Weight(n))?;
        }
        self.stages(&self.stages).iter().try_for_each(|line| writeln!(f, "  {line}"))?;
        writeln!(f, "}}")
    }
}

type Lines = Vec<String>;

impl Schedule {
    fn stages(&self, stages: &[Stage]) -> Lines {
        let stages = stages.iter().map(|s| braced(format!("stage {}", s.number), self.stage(s)));
        stages.flatten().collect()
    }

    fn stage(&self, stage: &Stage) -> Lines {
        let mut lines = Lines::new();
        if let Some((opening, source)) = &stage.opening {
            lines = self.opening(opening);
            lines[0] += &comment(source);
        }
        for (check, source) in &stage.checks {
            let relation = match check.relation {
                Relation::Equal => "==",
                Relation::AtMost => "<=",
            };
            lines.push(format!(
                "check {} {relation} {}{}",
                check.left,
                check.right,
                comment(source)
            ));
        }
        for Reservation { input, output, extend } in &stage.reservations {
            let (input, output) = (Place::Input(*input), Place::Output(*output));
            lines.push(format!("reserve {output} for {input}: {} rows", extend.capacity));
        }
        for &(output, value) in &stage.outputs {
            let bytes = self.values[value].byte_count();
            lines.push(format!("allocate {}: {bytes} bytes", Place::Output(output)));
        }
        for (slot, types) in self.arena(stage.number) {
            lines.push(format!("allocate {slot}: {} bytes", largest(types)));
        }
        lines.extend(stage.commands.iter().map(|command| self.command(command)));
        lines
    }

    fn opening(&self, opening: &Opening) -> Lines {
        match opening {
            Opening::Bind { symbol, tensor, position } => {
                vec![format!("bind {symbol} = {tensor}[{position}]")]
            }
            Opening::Branch(branch) => {
                let [yes, no] = branch.branches.each_ref().map(|run| self.run(run));
                let yes = braced(format!("if {}", branch.condition), yes);
                [yes, braced("else".into(), no), measures(&branch.result_sizes)].concat()
            }
            Opening::Repeat(repeat) => {
                let again = vec![format!("again if {}", repeat.repeats)];
                let body = [measures(&repeat.parameter_sizes), self.run(&repeat.body), again];
                let body =
                    braced(format!("while {} if {}", repeat.counter, repeat.enters), body.concat());
                [vec![repeat.entry.to_string()], body, measures(&repeat.result_sizes)].concat()
            }
        }
    }

    fn run(&self, run: &Run) -> Lines {
        [self.stages(&run.stages), vec![run.exit.to_string()]].concat()
    }

    fn command(&self, command: &Command) -> String {
        match command {
            Command::Dispatch(dispatch) => dispatch.to_string(),
            Command::Copy { from, to } => format!("copy {from} -> {to}"),
            Command::Allocate(value, variable) => {
                format!("allocate {variable}: {} bytes", self.values[*value].byte_count())
            }
            Command::Append { base, rows, result, variable } => {
                format!("append {base}, {rows} -> {result}@{variable}")
            }
            Command::Extend { rows, output } => {
                format!("extend {} by {rows}", Place::Output(*output))
            }
            Command::Release(variables) => format!("release {}", list(variables)),
            Command::Deliver { from, output } => {
                format!("deliver {from} -> {}", Place::Output(*output))
            }
            Command::Extern { name, inputs, results } => {
                format!("extern {name:?}({}) -> {}", list(inputs), list(results))
            }
        }
    }
}

fn braced(head: String, inside: Lines) -> Lines {
    let inside = inside.into_iter().map(|line| format!("  {line}"));
    [head + " {"].into_iter().chain(inside).chain(["}".into()]).collect()
}

fn measures(measures: &[Measure]) -> Lines {
    measures.iter().map(|m| format!("measure {} = {}:{}", m.symbol, m.position, m.axis)).collect()
}

impl Display for Pass {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let moves: Vec<_> = self.moves.iter().map(|(from, to)| format!("{from} -> {to}")).collect();
        write!(f, "pass({}) release({})", list(&moves), list(&self.released))
    }
}

impl Display for Dispatch {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Dispatch { launch, inputs, results, status, source } = self;
        write!(f, "dispatch {}({}) -> {}", launch.entry, list(inputs), list(results))?;
        for launch in launch.variants() {
            write!(f, " workgroups({})", list(&launch.workgroups))?;
            if !launch.constants.is_empty() {
                write!(f, " constants({})", list(&launch.constants))?;
            }
            if launch.scratch_bytes != 0 {
                write!(f, " scratch({})", launch.scratch_bytes)?;
            }
            if let Some((condition, other)) = launch.otherwise.as_deref() {
                write!(f, " for({condition}) else {}", other.entry)?;
            }
        }
        if let Some(status) = status {
            write!(f, " status({status})")?;
        }
        f.write_str(&comment(source))
    }
}

impl Display for Binding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.value, self.place)
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Place::Input(n) => write!(f, "input{n}"),
            Place::Output(n) => write!(f, "output{n}"),
            Place::Constant(n) => write!(f, "constant{n}"),
            Place::Weight(n) => write!(f, "weight{n}"),
            Place::Slot(slot) => write!(f, "{slot}"),
            Place::Variable(variable) => write!(f, "{variable}"),
        }
    }
}

/// The largest of the types' byte counts, leaving out those that provably are not.
fn largest(types: &[Type]) -> String {
    let mut sizes: Vec<Size> = Vec::new();
    for size in types.iter().map(Type::byte_count) {
        if !sizes.iter().any(|kept| size.is_at_most(kept)) {
            sizes.retain(|kept| !kept.is_at_most(&size));
            sizes.push(size);
        }
    }
    if sizes.len() == 1 { list(&sizes) } else { format!("max({})", list(&sizes)) }
}

fn list(items: &[impl Display]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

fn comment(source: &Source) -> String {
    source.origins().first().map(|origin| format!("  // {origin}")).unwrap_or_default()
}
