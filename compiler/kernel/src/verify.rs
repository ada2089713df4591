//! Checks that a kernel keeps the rules of its IR, so that a back end need not.

use std::collections::{HashMap, HashSet};

use eyrie_graph::ScalarOp;
use eyrie_types::ElementType::{self, Bool, F16, F32};

use crate::numeric::{register_type, storage_type};
use crate::{Access, Block, Inst, Kernel, Lanes, Mask, Statement, Type, Value};

/// The first rule that a kernel breaks, which is a bug in whatever built it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid kernel: {0}")]
pub struct InvalidKernel(String);

type Checked<T = ()> = Result<T, String>;

const CONDITION: Type = Type::Data(Bool, 1);

impl Kernel {
    /// Checks that values are defined once and before their use, that types agree, and that only
    /// what is writable is written.
    pub fn verify(&self) -> Result<(), InvalidKernel> {
        let mut verifier = Verifier {
            kernel: self,
            defined: HashSet::new(),
            visible: HashMap::new(),
            read_only: HashSet::new(),
        };
        verifier.block(&self.body, &[], &[]).map_err(InvalidKernel)?;
        self.workgroup.iter().try_for_each(|it| it.check(self)).map_err(InvalidKernel)
    }
}

struct Verifier<'a> {
    kernel: &'a Kernel,
    defined: HashSet<Value>,
    visible: HashMap<Value, Type>,
    /// The views that are known to be of a binding that is not writable.
    read_only: HashSet<Value>,
}

impl Verifier<'_> {
    fn block(&mut self, block: &Block, parameters: &[Type], results: &[Type]) -> Checked {
        let declared = self.declared(&block.parameters)?;
        require(declared == parameters, "a block's parameters have the wrong types")?;
        self.define(&block.parameters)?;
        for statement in &block.statements {
            self.statement(statement)?;
            self.define(&statement.results)?;
        }
        require(self.types(&block.results)? == results, "a block yields the wrong types")?;
        let inner = block.statements.iter().flat_map(|statement| &statement.results);
        for value in inner.chain(&block.parameters) {
            self.visible.remove(value);
        }
        Ok(())
    }

    fn statement(&mut self, Statement { inst, results }: &Statement) -> Checked {
        let (operands, types) = (self.types(&inst.operands())?, self.declared(results)?);
        match inst {
            Inst::For { body, .. } => {
                let expected = [&types[..], &[self.kernel.index_type()]].concat();
                require(
                    operands == expected,
                    "a loop's count or carried values have the wrong types",
                )?;
                self.block(body, &[&[self.kernel.index_type()], &types[..]].concat(), &types)
            }
            Inst::If { then, otherwise, .. } => {
                require(operands == [CONDITION], "a branch's condition is not a scalar i1")?;
                self.block(then, &[], &types)?;
                self.block(otherwise, &[], &types)
            }
            _ => {
                if !self.is_well_typed(inst, &operands, &types) {
                    let list = |types: &[Type]| {
                        Vec::from_iter(types.iter().map(Type::to_string)).join(", ")
                    };
                    return Err(format!(
                        "{inst:?} cannot take ({}) to ({})",
                        list(&operands),
                        list(&types)
                    ));
                }
                self.check_writes(inst, results)
            }
        }
    }

    fn is_well_typed(&self, inst: &Inst, operands: &[Type], results: &[Type]) -> bool {
        use Type::{Data, View};
        let index = self.kernel.index_type();
        match (inst, operands, results) {
            (Inst::Literal(literal), _, &[Data(element, _)]) => literal.ty() == element,
            (Inst::Constant(_), _, &[ty]) => ty == index || ty == Type::INDEX,
            (Inst::WorkgroupId(0..3), _, &[ty]) => ty == index,
            (Inst::Gpu(inst), ..) => inst.is_well_typed(self.kernel, operands, results),
            (Inst::Iota, _, [Data(element, _)]) => *element != F16,
            (Inst::Splat(_), [Data(from, 1)], [Data(to, _)]) => from == to,
            (Inst::Apply(op, _), _, &[result]) => applies(*op, operands, result),
            (Inst::Shuffle(_, _, lanes), &[Data(a, m), Data(b, n)], &[result]) => {
                a == b && result == Data(a, lanes.len()) && lanes.iter().all(|&lane| lane < m + n)
            }
            (Inst::MatrixQuads(_), &[a, b, sum], &[result]) => {
                [a, b, sum, result] == [Data(ElementType::I32, 4); 4]
            }
            (Inst::Binding(index), _, &[View(element)]) => {
                self.kernel.bindings.get(*index).is_some_and(|binding| binding.element == element)
            }
            (Inst::Scratch(_), &[bytes], [View(_)]) => bytes == index,
            (Inst::Advance(..), &[View(from), by], &[View(to)]) => from == to && by == index,
            (Inst::Load(access), _, &[ty]) | (Inst::Store(access, _), &[.., ty], []) => {
                self.accesses(access, ty)
            }
            (Inst::Prefetch(_), [View(_)], []) => true,
            (
                Inst::Mmt4d(_),
                &[View(_), out, View(_), lhs, View(_), rhs, m, n, k, CONDITION],
                [],
            ) => [out, lhs, rhs, m, n, k] == [Type::INDEX; 6],
            _ => false,
        }
    }

    fn accesses(&self, access: &Access, ty: Type) -> bool {
        let Type::Data(element, count) = ty else { return false };
        let lanes = match access.lanes {
            Lanes::Contiguous => true,
            Lanes::Strided(stride) => self.visible[&stride] == self.kernel.index_type(),
            Lanes::Indexed(offsets) => {
                matches!(self.visible[&offsets], Type::Data(offset, n) if offset.is_integer() && n == count)
            }
        };
        let mask = match access.mask {
            Mask::All => true,
            Mask::First(first) => self.visible[&first] == self.kernel.index_type(),
            Mask::Where(mask) => self.visible[&mask] == Type::Data(Bool, count),
        };
        lanes && mask && self.visible[&access.view] == Type::View(element)
    }

    fn check_writes(&mut self, inst: &Inst, results: &[Value]) -> Checked {
        let is_read_only = match inst {
            Inst::Binding(index) => !self.kernel.bindings[*index].writable,
            _ => inst.operands().iter().any(|operand| self.read_only.contains(operand)),
        };
        if is_read_only
            && matches!(results, &[view] if matches!(self.kernel.types[view], Type::View(_)))
        {
            self.read_only.insert(results[0]);
        }
        require(
            !(is_read_only && matches!(inst, Inst::Store(..))),
            "a store is to a read-only binding",
        )
    }

    fn types(&self, values: &[Value]) -> Checked<Vec<Type>> {
        let ty = |value| {
            self.visible
                .get(value)
                .copied()
                .ok_or_else(|| format!("{value} is used where it is not defined"))
        };
        values.iter().map(ty).collect()
    }

    fn declared(&self, values: &[Value]) -> Checked<Vec<Type>> {
        let ty = |&value| match self.kernel.types.get(value) {
            Some(&ty) if exists(ty) => Ok(ty),
            Some(ty) => Err(format!("{value} is {ty}, which a kernel does not have")),
            None => Err(format!("{value} has no type")),
        };
        values.iter().map(ty).collect()
    }

    fn define(&mut self, values: &[Value]) -> Checked {
        for &value in values {
            if !self.defined.insert(value) {
                return Err(format!("{value} is defined twice"));
            }
            self.visible.insert(value, self.kernel.types[value]);
        }
        Ok(())
    }
}

fn require(holds: bool, problem: &str) -> Checked {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

fn exists(ty: Type) -> bool {
    match ty {
        Type::Data(element, lanes) => {
            lanes > 0 && (element == F16 || register_type(element) == element)
        }
        Type::View(element) => storage_type(element) == element,
    }
}

fn applies(op: ScalarOp, operands: &[Type], result: Type) -> bool {
    if let (ScalarOp::Select, &[CONDITION, a, b]) = (op, operands) {
        return a == result && b == result;
    }
    let has_lanes = |ty: &Type| matches!(ty, Type::Data(_, lanes) if *lanes == result.lanes());
    let elements: Vec<ElementType> = operands.iter().map(|ty| ty.element()).collect();
    let is_primitive = match (op, &elements[..], result.element()) {
        (ScalarOp::Select | ScalarOp::Bitcast, ..) => true,
        (ScalarOp::Cast, [F16], F32) | (ScalarOp::Cast, [F32], F16) => true,
        (_, [F16, ..], _) | (_, _, F16) => false,
        (ScalarOp::Rem, _, element) => element.is_integer(),
        _ => !op.is_transcendental(),
    };
    is_primitive
        && operands.iter().chain([&result]).all(has_lanes)
        && op.accepts(&elements, result.element())
}
