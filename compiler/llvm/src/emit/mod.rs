//! Writes a kernel as a module of LLVM IR text.

mod arithmetic;
mod cast;
mod control;
mod dot;
mod half;
mod memory;
mod operand;
mod ptx;
mod vector;

use std::collections::BTreeSet;
use std::fmt::Display;

use cranelift_entity::SecondaryMap;
use eyrie_kernel::{Block, Inst, Kernel, Statement, Type, Value};
use eyrie_types::{ElementType, Literal};

use self::operand::{Operand, type_name};
use crate::Machine;

pub use self::ptx::ptx_kernel;

/// The name of the module's one function.
pub const FUNCTION: &str = "kernel";

const BYTES: Type = Type::View(ElementType::U8);
const I32: Type = Type::Data(ElementType::I32, 1);

/// The module of a kernel, in the dialect of LLVM's major `version`.
pub fn module(
    name: &str,
    kernel: &Kernel,
    machine: &Machine,
    version: u32,
) -> Result<String, String> {
    kernel.verify().map_err(|error| error.to_string())?;
    match (&kernel.workgroup, machine.is_gpu()) {
        (Some(_), false) => return Err("it is a GPU's kernel".to_owned()),
        (None, true) => return Err("it is a CPU's kernel".to_owned()),
        _ => {}
    }
    let mut kernel = kernel.clone();
    kernel.remove_dead_code();
    let mut writer = Writer {
        kernel: &kernel,
        machine,
        version,
        operands: SecondaryMap::new(),
        alignments: if machine.is_gpu() { kernel.alignments() } else { SecondaryMap::new() },
        declarations: BTreeSet::new(),
        body: String::new(),
        label: "entry".to_owned(),
        names: 0,
    };
    writer.block(&kernel.body)?;
    if let Some(workgroup) = &kernel.workgroup {
        return Ok(ptx::module(name, workgroup, writer));
    }

    let Writer { body, declarations, .. } = writer;
    let declarations: String = declarations.into_iter().collect();
    let (name, triple, attributes) = (name.escape_debug(), &machine.triple, machine.attributes());
    Ok(format!(
        r#"; {name}
target triple = "{triple}"

define void @{FUNCTION}(ptr %bindings, ptr %constants, ptr %workgroup, ptr align 64 %scratch) #0 align 64 {{
entry:
{body}  ret void
}}

{declarations}
attributes #0 = {{ nounwind {attributes} }}
!0 = distinct !{{!0, !1}}
!1 = !{{!"llvm.loop.align", i32 32}}
"#
    ))
}

struct Writer<'a> {
    kernel: &'a Kernel,
    machine: &'a Machine,
    version: u32,
    operands: SecondaryMap<Value, Option<Operand>>,
    /// Of the views of a GPU's kernel.
    alignments: SecondaryMap<Value, usize>,
    declarations: BTreeSet<String>,
    body: String,
    /// The basic block being written.
    label: String,
    /// How many names have been given out.
    names: usize,
}

impl Writer<'_> {
    /// Writes the statements, and returns the block's results.
    fn block(&mut self, block: &Block) -> Result<Vec<Operand>, String> {
        for statement in &block.statements {
            let results = self.statement(statement)?;
            self.bind(&statement.results, results);
        }
        Ok(self.all(&block.results))
    }

    fn statement(
        &mut self,
        Statement { inst, results }: &Statement,
    ) -> Result<Vec<Operand>, String> {
        let ty = results.first().map_or(BYTES, |&result| self.kernel.types[result]);
        if self.machine.is_gpu()
            && let Some(results) = self.on_gpu(inst, ty)
        {
            return Ok(results);
        }
        let result = match inst {
            Inst::Literal(literal) => self.literal(*literal, ty.lanes()),
            Inst::Constant(index) => self.argument("%constants", ty, *index),
            Inst::Binding(index) => self.argument("%bindings", ty, *index),
            Inst::WorkgroupId(axis) => {
                let id = self.argument("%workgroup", Type::Data(ElementType::U32, 1), *axis);
                self.cast(&id, ty.element())
            }
            Inst::Iota => Operand::iota(ty),
            Inst::Splat(scalar) => self.splat(&self.get(*scalar), ty.lanes()),
            Inst::Apply(op, operands) => self.apply(*op, &self.all(operands), ty),
            Inst::Shuffle(a, b, lanes) => self.shuffle(&self.get(*a), &self.get(*b), lanes),
            Inst::MatrixQuads([a, b, sum]) if self.machine.has("i8mm") => {
                self.arm_dot("smmla", [&self.get(*a), &self.get(*b)], &self.get(*sum))
            }
            Inst::MatrixQuads(_) => return Err("`matrix_quads` needs i8mm".to_owned()),
            Inst::Scratch(bytes) => {
                let view = self.advance(&Operand::new(BYTES, "%scratch"), &self.get(*bytes));
                Operand { ty, ..view }
            }
            Inst::Advance(view, elements) => self.advance(&self.get(*view), &self.get(*elements)),
            Inst::Load(access) => self.load(access, ty),
            Inst::Store(access, value) => {
                self.store(access, &self.get(*value));
                return Ok(Vec::new());
            }
            Inst::Prefetch(view) => {
                self.prefetch(&self.get(*view));
                return Ok(Vec::new());
            }
            Inst::For { count, carried, body } => {
                return self.repeat(&self.get(*count), &self.all(carried), body);
            }
            Inst::If { condition, then, otherwise } => {
                let condition = self.get(*condition);
                return self
                    .choose(&condition, |w, taken| w.block(if taken { then } else { otherwise }));
            }
            Inst::Gpu(_) => unreachable!("only a GPU's kernel has {inst:?}"),
            Inst::Mmt4d(_) => return Err("native code has no microkernels".to_owned()),
        };
        Ok(vec![result])
    }

    fn get(&self, value: Value) -> Operand {
        self.operands[value].clone().expect("a verified kernel defines a value before its use")
    }

    fn all(&self, values: &[Value]) -> Vec<Operand> {
        values.iter().map(|&value| self.get(value)).collect()
    }

    fn bind(&mut self, values: &[Value], operands: Vec<Operand>) {
        for (&value, operand) in values.iter().zip(operands) {
            self.operands[value] = Some(operand);
        }
    }

    /// An element of one of the arrays that the function is given.
    fn argument(&mut self, array: &str, ty: Type, index: usize) -> Operand {
        let name = type_name(ty);
        let address = self.define(BYTES, format!("getelementptr {name}, ptr {array}, i64 {index}"));
        let align = if name == "i32" { 4 } else { 8 };
        self.define(ty, format!("load {name}, {address}, align {align}"))
    }

    fn literal(&self, literal: Literal, lanes: usize) -> Operand {
        Operand::literal(literal, lanes, self.version)
    }

    /// `number` in every lane of a `ty`.
    fn number(&self, ty: Type, number: impl Into<i128>) -> Operand {
        self.literal(Literal::from_int(ty.element(), number.into()), ty.lanes())
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn line(&mut self, instruction: impl Display) {
        self.body += &format!("  {instruction}\n");
    }

    fn define(&mut self, ty: Type, instruction: impl Display) -> Operand {
        let name = self.fresh("%v");
        self.line(format_args!("{name} = {instruction}"));
        Operand::new(ty, name)
    }

    /// The result of an intrinsic, which is a `ty`.
    fn call_on(&mut self, ty: Type, name: &str, operands: &[&Operand]) -> Operand {
        let arguments = Vec::from_iter(operands.iter().map(|x| x.argument()));
        let call = self.call(&type_name(ty), name, &arguments);
        self.define(ty, call)
    }

    /// Declares an intrinsic, and gives the instruction that calls it. An argument is its type,
    /// then its attributes and value.
    fn call(&mut self, result: &str, name: &str, arguments: &[(String, String)]) -> String {
        let types: Vec<_> = arguments.iter().map(|(ty, _)| ty.as_str()).collect();
        self.declarations.insert(format!("declare {result} @llvm.{name}({})\n", types.join(", ")));
        let arguments: Vec<_> = arguments.iter().map(|(ty, text)| format!("{ty} {text}")).collect();
        format!("call {result} @llvm.{name}({})", arguments.join(", "))
    }
}
