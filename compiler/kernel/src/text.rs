//! The text form of a kernel, for people to read.
//!
//! Values are numbered in the order they appear. A literal, a binding, a constant and a
//! workgroup's id are written where they are used.

use std::collections::HashMap;
use std::fmt;

use crate::{Access, Block, Inst, Kernel, Lanes, Mask, Statement, Type, Value};

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Data(element, 1) => write!(f, "{element}"),
            Type::Data(element, lanes) => write!(f, "{lanes}x{element}"),
            Type::View(element) => write!(f, "&{element}"),
        }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bindings = self.bindings.iter().enumerate().map(|(index, binding)| {
            format!("@{index}: &{}{}", if binding.writable { "mut " } else { "" }, binding.element)
        });
        let workgroup = self.workgroup.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
        writeln!(f, "kernel({}){workgroup} {{", list(bindings))?;
        Printer { kernel: self, names: HashMap::new(), numbered: 0, f }.block(&self.body, 1)?;
        writeln!(f, "}}")
    }
}

struct Printer<'a, 'f> {
    kernel: &'a Kernel,
    names: HashMap<Value, String>,
    numbered: usize,
    f: &'a mut fmt::Formatter<'f>,
}

impl Printer<'_, '_> {
    fn block(&mut self, block: &Block, depth: usize) -> fmt::Result {
        block.statements.iter().try_for_each(|statement| self.statement(statement, depth))?;
        match block.results.is_empty() {
            true => Ok(()),
            false => self.line(depth, format!("yield {}", self.names(&block.results))),
        }
    }

    fn statement(&mut self, Statement { inst, results }: &Statement, depth: usize) -> fmt::Result {
        if let (Some(name), &[result]) = (inline_name(inst), &results[..]) {
            self.names.insert(result, name);
            return Ok(());
        }
        let defined = list(results.iter().map(|&result| {
            let ty = self.kernel.types.get(result).map_or("?".to_owned(), Type::to_string);
            format!("{}: {ty}", self.define(result))
        }));
        let equals = if results.is_empty() { "" } else { " = " };
        let text = self.inst(inst);
        self.line(depth, format!("{defined}{equals}{text}"))?;
        match inst {
            Inst::For { body, .. } => self.block(body, depth + 1)?,
            Inst::If { then, otherwise, .. } => {
                self.block(then, depth + 1)?;
                if *otherwise != Block::default() {
                    self.line(depth, "} else {")?;
                    self.block(otherwise, depth + 1)?;
                }
            }
            _ => return Ok(()),
        }
        self.line(depth, "}")
    }

    fn inst(&mut self, inst: &Inst) -> String {
        let operands = self.names(&inst.operands());
        match inst {
            Inst::Literal(_) | Inst::Constant(_) | Inst::WorkgroupId(_) | Inst::Binding(_) => {
                inline_name(inst).unwrap_or_default()
            }
            Inst::Iota => "iota".to_owned(),
            Inst::Splat(_) => format!("splat {operands}"),
            Inst::Apply(op, _) => format!("{} {operands}", op.name()),
            Inst::Shuffle(_, _, lanes) => format!("shuffle {operands}, {lanes:?}"),
            Inst::MatrixQuads(_) => format!("matrix_quads {operands}"),
            Inst::Scratch(_) => format!("scratch {operands}"),
            Inst::Advance(..) => format!("advance {operands}"),
            Inst::Load(access) => format!("load {}", self.access(access)),
            Inst::Store(access, value) => {
                format!("store {} to {}", self.name(*value), self.access(access))
            }
            Inst::Prefetch(_) => format!("prefetch {operands}"),
            Inst::Mmt4d(product) => {
                format!("mmt4d {operands}, panel width {}", product.panel_width)
            }
            Inst::Gpu(inst) => inst.text(&operands),
            Inst::If { .. } => format!("if {operands} {{"),
            Inst::For { count, carried, body } => {
                let mut parameters =
                    Vec::from_iter(body.parameters.iter().map(|&p| self.define(p))).into_iter();
                let head = format!(
                    "for {} in 0..{}",
                    parameters.next().unwrap_or_default(),
                    self.name(*count)
                );
                let starts = parameters
                    .zip(carried)
                    .map(|(name, &start)| format!("{name} = {}", self.name(start)));
                match carried.is_empty() {
                    true => format!("{head} {{"),
                    false => format!("{head} with {} {{", list(starts)),
                }
            }
        }
    }

    fn access(&self, access: &Access) -> String {
        let lanes = match access.lanes {
            Lanes::Contiguous => String::new(),
            Lanes::Strided(stride) => format!(" stride {}", self.name(stride)),
            Lanes::Indexed(offsets) => format!("[{}]", self.name(offsets)),
        };
        let mask = match access.mask {
            Mask::All => String::new(),
            Mask::First(count) => format!(" first {}", self.name(count)),
            Mask::Where(mask) => format!(" where {}", self.name(mask)),
        };
        format!("{}{lanes}{mask}", self.name(access.view))
    }

    fn define(&mut self, value: Value) -> String {
        let name = format!("%{}", self.numbered);
        self.numbered += 1;
        self.names.insert(value, name.clone());
        name
    }

    fn name(&self, value: Value) -> &str {
        self.names.get(&value).map_or("%undefined", String::as_str)
    }

    fn names(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.name(value).to_owned()))
    }

    fn line(&mut self, depth: usize, text: impl fmt::Display) -> fmt::Result {
        writeln!(self.f, "{}{text}", "  ".repeat(depth))
    }
}

fn inline_name(inst: &Inst) -> Option<String> {
    match inst {
        Inst::Literal(literal) => Some(literal.to_string()),
        Inst::Constant(index) => Some(format!("${index}")),
        Inst::Binding(index) => Some(format!("@{index}")),
        Inst::WorkgroupId(axis) => {
            Some(format!("workgroup.{}", ["x", "y", "z"].get(*axis).unwrap_or(&"?")))
        }
        _ => None,
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
