//! The calls that a module's bytecode makes to the runtime. They are part of the file format.
//!
//! A function's bytecode takes the sizes of its inputs' axes that are not fixed, and returns
//! those of its outputs. It names memory by [`Buffers`]' numbers, and a *range* is a buffer, an
//! offset and a length in bytes. Commands are recorded, and run in order, at the latest by the next
//! read, call of the host's own function, change of what a number names, or return.
#![allow(missing_docs)]

/// Where constants and an arena's slots start, relative to their buffers, is a multiple of this.
pub const ALIGNMENT: usize = eyrie_types::ALIGNMENT;

/// A function that the runtime offers, with its calling convention.
#[derive(Clone, Copy, Debug)]
pub struct Import {
    pub name: &'static str,
    pub convention: &'static str,
}

const fn import(name: &'static str, convention: &'static str) -> Import {
    Import { name, convention }
}

/// `(buffer, bytes)`: gives an output or a local buffer its memory, whose contents are unspecified.
pub const ALLOCATE: Import = import("hal.allocate", "II_v");
/// `(pairs of a target and a source…, released…)`: each target, a local, becomes another name for
/// what its source was. The locals that are released let go of their memory first.
pub const PASS: Import = import("hal.pass", "CIIDCID_v");
/// `(range, bytes)`: makes a local buffer the only name of at least that much memory, which starts
/// with the range. If that takes a copy, it leaves room to grow.
pub const GROW: Import = import("hal.grow", "IIII_v");
/// `(output, range)`: makes an output hold the range, which nothing writes afterwards.
pub const DELIVER: Import = import("hal.deliver", "IIII_v");
/// `(input, output, runs, bytes in a row, old rows, new rows)`: gives an output memory for as many
/// runs as the input has, each of the input's old rows and then new ones. Returns how many rows
/// apart the runs are. The memory is the input's own, if that has room that nothing else uses.
pub const RESERVE: Import = import("hal.reserve", "IIIIII_I");
/// `(output, buffer, offset)`: fills an output that was reserved, given where the new rows are.
pub const EXTEND: Import = import("hal.extend", "III_v");
/// `(entry, x, y, z, scratch bytes, ranges read…, ranges written…, constants…)`
pub const DISPATCH: Import = import("hal.dispatch", "IIIIICIIIDCIIIDCID_v");
/// `(source range, target range)`
pub const COPY: Import = import("hal.copy", "IIIIII_v");
/// `(range)`: fills it with zeros.
pub const CLEAR: Import = import("hal.clear", "III_v");
/// `(buffer, offset)`
pub const READ_I32: Import = import("hal.read.i32", "II_i");
/// `(buffer, offset)`
pub const READ_I64: Import = import("hal.read.i64", "II_I");
/// `a + b`, or a failed call if that overflows.
pub const SIZE_ADD: Import = import("size.add", "II_I");
/// `a * b`, or a failed call if that overflows.
pub const SIZE_MUL: Import = import("size.mul", "II_I");
/// `(input or NO_INPUT, template, values…)`: fails the call, for a fault in its inputs.
pub const REJECT: Import = import("call.reject", "irCID_v");
/// Whether a profiler is listening.
pub const IS_OBSERVED: Import = import("profile.is_observed", "v_i");
/// `(site, operations, bytes, nodes)`: describes the first [`DISPATCH`] to come that has no note
/// yet. The site tells it from the function's others, and [`join_nodes`] writes the nodes.
pub const NOTE: Import = import("profile.note", "IIIr_v");

/// What the name of a function that the host registers is prefixed with.
pub const HOST_PREFIX: &str = "host.";
/// `(inputs…, outputs…, sizes…)`. A tensor is a buffer, an offset, its element type's position in
/// `ElementType::ALL`, and its rank; the sizes are those of every tensor in turn.
pub const HOST_CONVENTION: &str = "CIIIIDCIIIIDCID_v";

/// Tells [`REJECT`] that no one input is to blame.
pub const NO_INPUT: i32 = -1;
/// Stands for the next value in a template.
pub const VALUE: &str = "%d";

/// `text` as a template without values.
pub fn escape(text: &str) -> String {
    text.replace('%', "%%")
}

/// The message that a template makes with `values`.
pub(crate) fn fill(template: &str, mut values: impl Iterator<Item = i64>) -> String {
    let mut message = String::new();
    let mut chars = template.chars();
    while let Some(c) = chars.next() {
        match (c == '%').then(|| chars.next()).flatten() {
            Some('d') => message.extend(values.next().map(|value| value.to_string())),
            _ => message.push(c),
        }
    }
    message
}

/// A line for each node of a model: its kind, a tab and its name, with controls spelled out.
pub fn join_nodes<'a>(nodes: impl Iterator<Item = [&'a str; 2]>) -> String {
    let spell = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
    let line =
        |node: [&str; 2]| node.map(|text| String::from_iter(text.chars().map(spell))).join("\t");
    Vec::from_iter(nodes.map(line)).join("\n")
}

/// The kind and the name of each node that [`join_nodes`] wrote.
pub fn split_nodes(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| line.split_once('\t'))
}

/// The bytecode's name for a function. The prefix keeps it clear of the VM's own `__init`.
pub fn export_name(function: &str) -> String {
    format!("call.{function}")
}

/// The bytecode's name for the initialiser at a position.
pub fn initializer_name(position: usize) -> String {
    format!("start.{position}")
}

/// How a call's buffers are numbered: the constants, the inputs, the outputs, then the locals.
/// The weights that the session holds count as inputs, after all the others.
#[derive(Clone, Copy, Debug)]
pub struct Buffers {
    pub inputs: usize,
    pub outputs: usize,
}

impl Buffers {
    pub const CONSTANTS: usize = 0;

    pub fn input(self, n: usize) -> usize {
        1 + n
    }

    pub fn output(self, n: usize) -> usize {
        self.input(self.inputs) + n
    }

    /// A local is an arena, or holds a value that passes through a branch or a loop.
    pub fn local(self, n: usize) -> usize {
        self.output(self.outputs) + n
    }
}
