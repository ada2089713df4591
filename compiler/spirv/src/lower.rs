//! A kernel's statements, as a shader's. A vector becomes its lanes, and a view becomes an offset.

use std::collections::HashMap;

use eyrie_graph::ScalarOp;
use eyrie_hal_wgpu::Constant;
use eyrie_kernel::gpu::{Fence, GpuInst};
use eyrie_kernel::{Access, Block, Inst, Kernel, Statement, Value};
use eyrie_types::{ElementType, Literal};
use naga::{Barrier, Expression, GatherMode, MathFunction, TypeInner};

use crate::float::Fma;
use crate::interface::Interface;
use crate::scalar::{Scalar, Type, register};
use crate::shader::{Shader, Variable};
use crate::survey::Survey;
use crate::{cast, float, integer};

pub struct Lowering<'a> {
    pub shader: &'a Shader,
    pub kernel: &'a Kernel,
    pub survey: &'a Survey<'a>,
    pub interface: Interface<'a>,
    /// The lanes of each value. A view has one: a `u32` that counts elements.
    pub values: HashMap<Value, Vec<Scalar<'a>>>,
    fma: Fma,
    /// Whether a loop has ended before its count, if the kernel looks out for that.
    is_cut_short: Option<Variable<'a>>,
}

/// Adds the kernel with this entry `number` to an empty shader.
pub fn kernel(shader: &Shader, kernel: &Kernel, survey: &Survey, number: u32, fma: Fma) {
    let interface = Interface::new(shader, kernel, survey);
    let (alarm, values) = (interface.alarm, HashMap::new());
    let is_cut_short = alarm.map(|_| shader.variable(Type::BOOL));
    Lowering { shader, kernel, survey, interface, values, fma, is_cut_short }.block(&kernel.body);
    if let Some((alarm, is_cut_short)) = alarm.zip(is_cut_short) {
        let [start, report] = [0, number + 1].map(|word| shader.literal(Type::U32, word.into()));
        shader.when(Some(is_cut_short.get()), || alarm.store(start, report));
    }
}

impl<'a> Lowering<'a> {
    pub fn scalar(&self, value: Value) -> Scalar<'a> {
        self.values[&value][0]
    }

    fn element(&self, value: Value) -> ElementType {
        self.kernel.types[value].element()
    }

    fn block(&mut self, block: &Block) {
        for Statement { inst, results } in &block.statements {
            match *inst {
                Inst::For { count, ref carried, ref body } => {
                    self.repeat(self.scalar(count), carried, body, results);
                }
                Inst::If { condition, ref then, ref otherwise } => {
                    self.branch(self.scalar(condition), [then, otherwise], results);
                }
                Inst::Store(ref access, value) => self.store(access, value),
                // Its memory is declared atomic, and so is every store to that.
                Inst::Gpu(GpuInst::StoreAtomic(view, x)) => {
                    self.store(&Access::contiguous(view), x)
                }
                Inst::Gpu(GpuInst::Barrier(fence)) => {
                    let mut memory = Barrier::WORK_GROUP;
                    memory.set(Barrier::STORAGE, fence == Fence::All);
                    self.shader.shares_storage.update(|shares| shares || fence == Fence::All);
                    self.shader.push(naga::Statement::ControlBarrier(memory));
                }
                _ => {
                    let lanes = self.evaluate(inst, results[0]);
                    self.values.insert(results[0], lanes);
                }
            }
        }
    }

    fn evaluate(&self, inst: &Inst, result: Value) -> Vec<Scalar<'a>> {
        let (element, lanes) = (self.element(result), self.kernel.types[result].lanes());
        let scalar = match *inst {
            Inst::Iota => {
                let number = |lane| self.literal(Literal::from_int(element, lane as i128));
                return (0..lanes).map(number).collect();
            }
            Inst::Shuffle(a, b, ref chosen) => {
                let both = [&self.values[&a][..], &self.values[&b][..]].concat();
                return chosen.iter().map(|&lane| both[lane]).collect();
            }
            Inst::Apply(op, ref operands) => {
                return (0..lanes).map(|lane| self.apply(op, operands, result, lane)).collect();
            }
            Inst::Load(ref access) => return self.load(access, result),
            Inst::Literal(literal) => self.literal(literal),
            Inst::Splat(x) => self.scalar(x),
            Inst::Constant(index) => {
                let is_wide = element.bits() == 64;
                self.interface.constants[&Constant { index: index as u32, is_wide }]
            }
            Inst::WorkgroupId(dimension) => self.interface.workgroup[dimension],
            Inst::Gpu(GpuInst::InvocationId) => self.interface.invocation,
            Inst::Gpu(GpuInst::ShuffleXor(x, bits)) => self.shuffle_xor(self.scalar(x), bits),
            Inst::Binding(_) | Inst::Gpu(GpuInst::Shared(_)) => self.shader.literal(Type::U32, 0),
            Inst::Scratch(bytes) => {
                self.scalar(bytes).bitcast(Type::U32) >> i64::from(element.bytes().ilog2())
            }
            Inst::Advance(view, by) => self.scalar(view) + self.scalar(by).bitcast(Type::U32),
            _ => unreachable!("the survey lets no {inst:?} pass"),
        };
        vec![scalar; lanes]
    }

    fn literal(&self, literal: Literal) -> Scalar<'a> {
        let bits = if literal.ty().is_float() { literal.bits() } else { literal.to_int() as u64 };
        self.shader.literal(register(literal.ty()), bits)
    }

    fn apply(&self, op: ScalarOp, operands: &[Value], result: Value, lane: usize) -> Scalar<'a> {
        let in_lane = |value| self.values[value].get(lane).copied().unwrap_or(self.scalar(*value));
        let x = Vec::from_iter(operands.iter().map(in_lane));
        let (from, to) = (self.element(operands[0]), self.element(result));
        let ordered =
            |n: usize| if from == ElementType::Bool { x[n].convert(Type::U32) } else { x[n] };
        match op {
            ScalarOp::Select => x[2].unless(x[0], x[1]),
            ScalarOp::Eq => x[0].eq(x[1]),
            ScalarOp::Ne if from.is_float() && operands[0] == operands[1] => x[0].is_nan(),
            ScalarOp::Ne => !x[0].eq(x[1]),
            ScalarOp::Lt => ordered(0).lt(ordered(1)),
            ScalarOp::Le => ordered(0).le(ordered(1)),
            ScalarOp::Cast => cast::cast(x[0], from, to),
            ScalarOp::Bitcast if from == to => x[0],
            ScalarOp::Bitcast => integer::wrap(x[0], to),
            ScalarOp::Fma if self.survey.running_sums.contains(&result) => {
                x[0].math(MathFunction::Fma, &x[1..])
            }
            ScalarOp::Add | ScalarOp::Sub | ScalarOp::Mul | ScalarOp::Div | ScalarOp::Fma
                if to.is_float() =>
            {
                float::apply(op, &self.disguise(op, x), self.fma)
            }
            _ if to.is_float() => float::apply(op, &x, self.fma),
            _ => integer::apply(op, &x, to),
        }
    }

    /// Whatever it is told, lavapipe takes `0 * x`, `0 / x` and `x - x` for zero. So it is not
    /// shown that an operand is zero, or that two are the same.
    fn disguise(&self, op: ScalarOp, mut operands: Vec<Scalar<'a>>) -> Vec<Scalar<'a>> {
        let is_own_difference = op == ScalarOp::Sub && operands[0].node == operands[1].node;
        for (position, x) in operands.iter_mut().enumerate() {
            let is_zero = matches!(
                self.shader.as_literal(x.node),
                Some(naga::Literal::F32(0.0) | naga::Literal::F64(0.0))
            );
            if is_zero || is_own_difference && position == 1 {
                let mut words = x.words();
                words[0] = words[0] | (self.interface.workgroup[2].bitcast(Type::U32) >> 31);
                *x = Scalar::from_words(&words, x.ty);
            }
        }
        operands
    }

    /// Word by word, since 64 bits at once would need a feature of its own.
    fn shuffle_xor(&self, x: Scalar<'a>, bits: usize) -> Scalar<'a> {
        let mode = GatherMode::ShuffleXor(self.shader.literal(Type::U32, bits as u64).node);
        let exchange = |Scalar { node: argument, .. }| {
            let ty = self.shader.ty(TypeInner::Scalar(Type::U32));
            let word = self.shader.scalar(Expression::SubgroupOperationResult { ty }, Type::U32);
            self.shader.push(naga::Statement::SubgroupGather { mode, argument, result: word.node });
            word
        };
        Scalar::from_words(&Vec::from_iter(x.words().into_iter().map(exchange)), x.ty)
    }

    /// The test comes last, since a device that masks lanes would run the body once more after it.
    fn repeat(&mut self, count: Scalar<'a>, carried: &[Value], body: &Block, results: &[Value]) {
        let (shader, variables) = (self.shader, self.variables(results));
        let counter = shader.variable(Type::I32);
        counter.set(count.number(0));
        self.assign(&variables, carried);
        shader.when(Some(count.gt(0)), || {
            let mut break_if = None;
            let body = shader.block(|| {
                let trip = counter.get();
                self.values.insert(body.parameters[0], vec![trip]);
                self.define(&body.parameters[1..], &variables);
                self.block(body);
                self.assign(&variables, &body.results);
                let next = trip + 1;
                counter.set(next);
                break_if = Some(next.ge(count).node);
            });
            shader.push(naga::Statement::Loop { body, continuing: naga::Block::new(), break_if });
        });
        if let Some(is_cut_short) = self.is_cut_short {
            is_cut_short.set(is_cut_short.get() | counter.get().lt(count));
        }
        self.define(results, &variables);
    }

    fn branch(&mut self, condition: Scalar<'a>, sides: [&Block; 2], results: &[Value]) {
        let (shader, variables) = (self.shader, self.variables(results));
        let [accept, reject] = sides.map(|side| {
            shader.block(|| {
                self.block(side);
                self.assign(&variables, &side.results);
            })
        });
        shader.push(naga::Statement::If { condition: condition.node, accept, reject });
        self.define(results, &variables);
    }

    /// One for each lane of each value.
    fn variables(&self, values: &[Value]) -> Vec<Variable<'a>> {
        let types = values.iter().map(|&value| self.kernel.types[value]);
        let lanes = types.flat_map(|ty| std::iter::repeat_n(register(ty.element()), ty.lanes()));
        lanes.map(|ty| self.shader.variable(ty)).collect()
    }

    fn assign(&self, variables: &[Variable], values: &[Value]) {
        let lanes = values.iter().flat_map(|value| &self.values[value]);
        variables.iter().zip(lanes).for_each(|(variable, &lane)| variable.set(lane));
    }

    fn define(&mut self, values: &[Value], variables: &[Variable<'a>]) {
        let mut lanes = variables.iter().map(|variable| variable.get());
        for &value in values {
            let own = lanes.by_ref().take(self.kernel.types[value].lanes());
            self.values.insert(value, own.collect());
        }
    }
}
