//! Turns each statement into instructions, giving its result a register.

use std::collections::HashMap;

use eyrie_graph::ScalarOp;
use eyrie_interpreter::bytecode::{
    self, Instruction, Operand, Operation, REGISTER_BYTES, Register, Spacing, Width,
};
use eyrie_kernel::{Access, Inst, Kernel, Lanes, Mask, Product, Type, Value};
use eyrie_types::ElementType;

use crate::liveness::Live;
use crate::registers::{Allocator, Shape, Slot};

pub type Result<T> = std::result::Result<T, String>;

pub fn kernel(kernel: &Kernel) -> Result<Vec<Instruction>> {
    if kernel.workgroup.is_some() {
        return Err("it is a GPU's kernel".to_owned());
    }
    let (code, slots, registers, carried, temporaries) = Default::default();
    let mut emitter = Emitter { kernel, code, slots, registers, carried, temporaries };
    emitter.block(&kernel.body, &[])?;
    match emitter.registers.used {
        ..=REGISTER_BYTES => Ok(emitter.code),
        used => Err(format!("it needs {used} bytes of registers, and there are {REGISTER_BYTES}")),
    }
}

pub struct Emitter<'a> {
    kernel: &'a Kernel,
    pub code: Vec<Instruction>,
    /// Where each live value is.
    pub slots: HashMap<Value, Slot>,
    pub registers: Allocator,
    /// The registers that the enclosing loops carry.
    pub carried: Vec<Register>,
    /// Slots that last until the end of the statement.
    temporaries: Vec<Slot>,
}

impl Emitter<'_> {
    /// Emits a statement that has no block.
    pub fn statement(&mut self, live: &Live) -> Result<()> {
        match (&live.statement.inst, &live.statement.results[..]) {
            (Inst::Store(access, value), _) => {
                let from = self.spread(self.slots[value], self.shape(*value)?);
                let access = self.access(access, from.shape);
                self.code.push(Instruction::Store { from: from.register, access });
            }
            (Inst::Mmt4d(product), _) => self.product(product)?,
            (Inst::MatrixQuads(_), _) => return Err("only Arm has `matrix_quads`".to_owned()),
            (Inst::Apply(op, operands), &[result]) => self.lanewise(live, *op, operands, result)?,
            (inst, &[result]) => self.producer(inst, result)?,
            (inst, _) => unreachable!("{inst:?} has one result"),
        }
        self.temporaries.drain(..).for_each(|slot| self.registers.release(slot));
        Ok(())
    }

    fn producer(&mut self, inst: &Inst, result: Value) -> Result<()> {
        let mut shape = self.shape(result)?;
        if matches!(inst, Inst::Literal(_) | Inst::Splat(_)) && shape.lanes > 1 {
            shape = Shape::uniform(shape.element);
        }
        let slot = self.registers.allocate(shape);
        self.slots.insert(result, slot);
        let (to, spread) =
            (slot.register, if shape.uniform { Operation::Splat } else { Operation::Copy });
        match *inst {
            Inst::Literal(literal) => {
                self.code.push(Instruction::Set { to, bits: literal.bits() });
                self.apply(spread, slot, &[slot]);
            }
            Inst::Splat(x) | Inst::Scratch(x) => self.apply(spread, slot, &[self.slots[&x]]),
            Inst::Constant(index) => {
                self.code.push(Instruction::Constant { to, index: fit(index, "constants")? });
            }
            Inst::WorkgroupId(axis) => {
                self.code
                    .push(Instruction::WorkgroupId { to, dimension: fit(axis, "dimensions")? });
            }
            Inst::Binding(index) => {
                fit::<u16>(index + 1, "bindings")?;
                self.code.push(Instruction::Set { to, bits: bytecode::view(index as u16) });
            }
            Inst::Advance(view, elements) => {
                let scale = self.kernel.types[view].element().bytes() as i32;
                let [base, steps] = [view, elements].map(|value| self.slots[&value].register);
                self.code.push(Instruction::Advance { to, base, steps, scale });
            }
            Inst::Iota => {
                let numbers = self.temporary(Shape { element: ElementType::I32, ..shape });
                self.code.push(Instruction::Iota { to: numbers.register, lanes: shape.lanes });
                self.apply(Operation::Cast(shape.element), slot, &[numbers]);
            }
            Inst::Shuffle(a, b, ref lanes) => self.shuffle(slot, [a, b], lanes),
            Inst::Load(ref access) => {
                let access = self.access(access, shape);
                self.code.push(Instruction::Load { to, access });
            }
            _ => unreachable!("{inst:?} is emitted elsewhere"),
        }
        Ok(())
    }

    fn lanewise(
        &mut self,
        live: &Live,
        op: ScalarOp,
        values: &[Value],
        result: Value,
    ) -> Result<()> {
        let mut shape = self.shape(result)?;
        let mut operands: Vec<Slot> = values.iter().map(|value| self.slots[value]).collect();
        if op == ScalarOp::Select && operands[0].shape.lanes < shape.lanes.min(2) {
            let condition = self.temporary(Shape::uniform(ElementType::Bool));
            self.apply(Operation::Splat, condition, &operands[..1]);
            operands[0] = condition;
        }
        if operands.iter().all(|operand| operand.shape.uniform) {
            shape = Shape::uniform(shape.element);
        }

        // Taking over a dying operand's register keeps strips in cache. If a loop carries that
        // register, it also saves a move at the end of each trip.
        let spent = values.iter().filter(|value| {
            let old = self.slots[*value].shape;
            live.dying.contains(value) && !old.uniform && old.bytes() == shape.bytes()
        });
        let spent = spent.max_by_key(|value| self.carried.contains(&self.slots[*value].register));
        let slot = match spent.and_then(|value| self.slots.remove(value)) {
            Some(old) => Slot { shape, ..old },
            None => self.registers.allocate(shape),
        };
        self.slots.insert(result, slot);

        match (op, &operands[..]) {
            (ScalarOp::Add | ScalarOp::Sub, [a, b]) if self.kernel.types[result] == Type::INDEX => {
                let (to, base, steps) = (slot.register, a.register, b.register);
                let scale = if op == ScalarOp::Add { 1 } else { -1 };
                self.code.push(Instruction::Advance { to, base, steps, scale });
            }
            (ScalarOp::Mul, [a, b]) if self.kernel.types[result] == Type::INDEX => {
                let (to, a, b) = (slot.register, a.register, b.register);
                self.code.push(Instruction::Multiply { to, a, b });
            }
            _ => self.apply(operation(op, shape.element)?, slot, &operands),
        }
        Ok(())
    }

    fn shuffle(&mut self, to: Slot, [a, b]: [Value; 2], lanes: &[usize]) {
        let (split, width) = (self.kernel.types[a].lanes(), Width::of(to.shape.element));
        let place = |&lane: &usize| match lane.checked_sub(split) {
            None => self.slots[&a].lane(lane),
            Some(lane) => self.slots[&b].lane(lane),
        };
        let from: Box<[Register]> = lanes.iter().map(place).collect();
        if from.windows(2).all(|pair| pair[0].plus(width.bytes()) == pair[1]) {
            self.apply(Operation::Copy, to, &[Slot { register: from[0], ..to }]);
        } else {
            self.code.push(Instruction::Shuffle { to: to.register, width, from });
        }
    }

    fn access(&mut self, access: &Access, data: Shape) -> bytecode::Access {
        let spacing = match access.lanes {
            Lanes::Contiguous => Spacing::Contiguous,
            Lanes::Strided(stride) => Spacing::Strided(self.slots[&stride].register),
            Lanes::Indexed(indices) => {
                let shape = Shape { element: ElementType::I64, ..data };
                Spacing::Indexed(self.spread(self.slots[&indices], shape).operand())
            }
        };
        let mask = match access.mask {
            Mask::All => bytecode::Mask::All,
            Mask::First(count) => bytecode::Mask::First(self.slots[&count].register),
            Mask::Where(lanes) => bytecode::Mask::Where(self.slots[&lanes].operand()),
        };
        let view = self.slots[&access.view].register;
        bytecode::Access { view, width: Width::of(data.element), lanes: data.lanes, spacing, mask }
    }

    fn product(&mut self, product: &Product) -> Result<()> {
        let register = |value: Value| self.slots[&value].register;
        let Product { out, lhs, rhs, .. } = *product;
        self.code.push(Instruction::Mmt4d(Box::new(bytecode::Product {
            types: [lhs, rhs, out].map(|[view, _]| self.kernel.types[view].element()),
            out: out.map(register),
            lhs: lhs.map(register),
            rhs: rhs.map(register),
            rows: register(product.rows),
            panels: register(product.panels),
            depth: register(product.depth),
            n0: fit(product.panel_width, "columns in a panel")?,
            k0: 1,
            accumulate: register(product.accumulate),
        })));
        Ok(())
    }

    /// Emits a lanewise instruction, unless it would copy a register to itself.
    pub fn apply(&mut self, op: Operation, to: Slot, from: &[Slot]) {
        if op == Operation::Copy && to.register == from[0].register {
            return;
        }
        let operands = [0, 1, 2].map(|n| from.get(n).map_or(Operand::default(), |x| x.operand()));
        let (ty, lanes) = (from[from.len() - 1].shape.element, to.shape.lanes);
        self.code.push(Instruction::Apply { op, ty, lanes, to: to.register, operands });
    }

    /// The value in `slot`, with every lane of `shape` written out.
    fn spread(&mut self, slot: Slot, shape: Shape) -> Slot {
        if slot.shape == shape {
            return slot;
        }
        let spread = self.temporary(shape);
        self.apply(Operation::Cast(shape.element), spread, &[slot]);
        spread
    }

    fn temporary(&mut self, shape: Shape) -> Slot {
        let slot = self.registers.allocate(shape);
        self.temporaries.push(slot);
        slot
    }

    /// How `value` is stored, if it is not uniform.
    pub fn shape(&self, value: Value) -> Result<Shape> {
        let (element, lanes) = match self.kernel.types[value] {
            Type::Data(element, lanes) => (element, fit(lanes, "lanes")?),
            Type::View(_) => (ElementType::I64, 1),
        };
        Ok(Shape { element, lanes, uniform: false })
    }

    /// Gives `value` a register of its own.
    pub fn define(&mut self, value: Value) -> Result<Slot> {
        let slot = self.registers.allocate(self.shape(value)?);
        self.slots.insert(value, slot);
        Ok(slot)
    }

    /// Frees the register of `value`, unless another value has taken it over.
    pub fn release(&mut self, value: Value) {
        if let Some(slot) = self.slots.remove(&value) {
            self.registers.release(slot);
        }
    }
}

fn fit<T: TryFrom<usize>>(count: usize, what: &str) -> Result<T> {
    T::try_from(count).map_err(|_| format!("{count} {what} are too many"))
}

fn operation(op: ScalarOp, result: ElementType) -> Result<Operation> {
    macro_rules! same_names {
        ($($name:ident)*) => {
            match op {
                $(ScalarOp::$name => Ok(Operation::$name),)*
                ScalarOp::Cast => Ok(Operation::Cast(result)),
                ScalarOp::Bitcast => Ok(Operation::Copy),
                _ => Err(format!("`{}` was not expanded", op.name())),
            }
        };
    }
    same_names! {
        Add Sub Mul Div Rem Min Max Neg Abs Fma Sqrt Floor Ceil Trunc RoundEven
        And Or Xor Not Shl Shr Popcount LeadingZeros Eq Ne Lt Le Select DotPairs
    }
}
