//! Builds a kernel. Each pure instruction is made once, outside every loop that it does not
//! depend on, so that no later pass has to share or hoist anything.

use std::collections::HashMap;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use eyrie_graph::ScalarOp;
use eyrie_types::{ElementType, Literal};

use crate::gpu::{GpuInst, Workgroup};
use crate::{Access, Binding, Block, Inst, Kernel, Statement, Type, Value};

/// Builds a [`Kernel`].
pub struct Builder {
    bindings: Vec<Binding>,
    types: PrimaryMap<Value, Type>,
    /// The blocks under construction, outermost first.
    scopes: Vec<Scope>,
    /// The position in `scopes` of the block that defines each value.
    depths: SecondaryMap<Value, usize>,
    literals: HashMap<Value, Literal>,
    workgroup: Option<Workgroup>,
}

#[derive(Default)]
struct Scope {
    block: Block,
    known: HashMap<(Inst, Type), Value>,
    /// Nothing is hoisted past this depth: a branch's work must stay in the branch.
    floor: usize,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            bindings: Vec::new(),
            types: PrimaryMap::new(),
            scopes: vec![Scope::default()],
            depths: SecondaryMap::new(),
            literals: HashMap::new(),
            workgroup: None,
        }
    }
}

impl Builder {
    /// Builds a GPU's kernel, for workgroups of so many invocations.
    pub fn for_gpu(size: usize, subgroup: usize, byte_stores: bool) -> Self {
        let workgroup =
            Workgroup { size, subgroup, byte_stores, shared: Vec::new(), excessive_index: None };
        Self { workgroup: Some(workgroup), ..Self::default() }
    }

    pub fn workgroup(&self) -> Option<&Workgroup> {
        self.workgroup.as_ref()
    }

    /// The type of offsets, counts and ids.
    pub fn index_type(&self) -> Type {
        Type::index(self.workgroup())
    }

    /// A view of the start of a GPU's shared array. The next `number` adds one, and an earlier one
    /// grows to `length` if it must.
    pub fn shared_array(&mut self, number: usize, element: ElementType, length: usize) -> Value {
        let arrays = &mut self.workgroup.as_mut().expect("only a GPU has shared memory").shared;
        match arrays.get_mut(number) {
            Some((_, known)) => *known = length.max(*known),
            None => arrays.push((element, length)),
        }
        self.pure(Inst::Gpu(GpuInst::Shared(number)), Type::View(element))
    }

    pub fn finish(mut self) -> Kernel {
        let body = self.close(Vec::new());
        Kernel { bindings: self.bindings, types: self.types, body, workgroup: self.workgroup }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.types[value]
    }

    /// The literal in every lane of `value`, if it is one.
    pub fn as_literal(&self, value: Value) -> Option<Literal> {
        self.literals.get(&value).copied()
    }

    /// How many loops and branches are around the definition of `value`.
    pub fn depth(&self, value: Value) -> usize {
        self.depths[value]
    }

    /// Adds a binding, and returns a view of its start.
    pub fn binding(&mut self, element: ElementType, writable: bool) -> Value {
        self.bindings.push(Binding { element, writable });
        self.pure(Inst::Binding(self.bindings.len() - 1), Type::View(element))
    }

    /// Adds an instruction whose result depends only on its operands.
    pub fn pure(&mut self, inst: Inst, ty: Type) -> Value {
        let operands = inst.operands();
        let deepest = operands.iter().map(|&operand| self.depths[operand]).max();
        let depth = deepest.map_or(0, |depth| depth.max(self.scope().floor));
        self.shared(inst, ty, depth)
    }

    pub fn literal(&mut self, literal: Literal, lanes: usize) -> Value {
        let value = self.pure(Inst::Literal(literal), Type::Data(literal.ty(), lanes));
        self.literals.insert(value, literal);
        value
    }

    /// `number` in the type of `like`.
    pub fn number(&mut self, like: Value, number: f64) -> Value {
        let ty = self.ty(like);
        self.literal(Literal::from_f64(ty.element(), number), ty.lanes())
    }

    /// A scalar of the [index type](Self::index_type).
    pub fn index(&mut self, index: i64) -> Value {
        if let Some(workgroup) = self.workgroup.as_mut().filter(|_| i32::try_from(index).is_err()) {
            workgroup.excessive_index.get_or_insert(index);
        }
        self.literal(Literal::from_int(self.index_type().element(), index.into()), 1)
    }

    /// `value` with so many lanes: it has them already, or it is a scalar.
    pub fn splat(&mut self, value: Value, lanes: usize) -> Value {
        let ty = self.ty(value);
        match self.as_literal(value) {
            _ if ty.lanes() == lanes => value,
            Some(literal) => self.literal(literal, lanes),
            None => self.pure(Inst::Splat(value), Type::Data(ty.element(), lanes)),
        }
    }

    /// Applies any operation but the two casts. Scalars among vectors are splatted.
    pub fn apply(&mut self, op: ScalarOp, operands: &[Value]) -> Value {
        if let Some(value) = self.fold(op, operands) {
            return value;
        }
        let lanes = operands.iter().map(|&operand| self.ty(operand).lanes()).max().unwrap_or(1);
        let splatted = operands.iter().enumerate().map(|(position, &operand)| {
            let is_condition = op == ScalarOp::Select && position == 0;
            if is_condition { operand } else { self.splat(operand, lanes) }
        });
        let operands: smallvec::SmallVec<_> = splatted.collect();
        let ty = match op.is_comparison() {
            true => Type::Data(ElementType::Bool, lanes),
            false => self.ty(operands[operands.len() - 1]),
        };
        self.pure(Inst::Apply(op, operands), ty)
    }

    pub fn cast(&mut self, value: Value, element: ElementType) -> Value {
        match self.as_literal(value) {
            Some(literal) => self.literal(literal.cast(element), self.ty(value).lanes()),
            None => self.convert(ScalarOp::Cast, value, element),
        }
    }

    pub fn bitcast(&mut self, value: Value, element: ElementType) -> Value {
        self.convert(ScalarOp::Bitcast, value, element)
    }

    pub fn shuffle(&mut self, a: Value, b: Value, lanes: Vec<usize>) -> Value {
        let ty = Type::Data(self.ty(a).element(), lanes.len());
        self.pure(Inst::Shuffle(a, b, lanes), ty)
    }

    pub fn advance(&mut self, view: Value, elements: Value) -> Value {
        match self.as_int(elements) {
            Some(0) => view,
            _ => self.pure(Inst::Advance(view, elements), self.ty(view)),
        }
    }

    pub fn load(&mut self, access: Access, lanes: usize) -> Value {
        let ty = Type::Data(self.ty(access.view).element(), lanes);
        self.push(Inst::Load(access), &[ty])[0]
    }

    /// A load of memory that nothing writes meanwhile, so that an earlier one may serve.
    pub fn load_unchanging(&mut self, access: Access, lanes: usize) -> Value {
        let ty = Type::Data(self.ty(access.view).element(), lanes);
        self.shared(Inst::Load(access), ty, self.scopes.len() - 1)
    }

    /// Adds a statement to the innermost block.
    pub fn push(&mut self, inst: Inst, types: &[Type]) -> Vec<Value> {
        self.place(inst, types, self.scopes.len() - 1)
    }

    /// Opens the body of a loop, and returns its counter and the carried values as it sees them.
    pub fn begin_for(&mut self, carried: &[Value]) -> (Value, Vec<Value>) {
        let floor = self.scope().floor;
        self.scopes.push(Scope { floor, ..Scope::default() });
        let types: Vec<_> =
            std::iter::once(self.index_type()).chain(self.types_of(carried)).collect();
        let parameters = self.define(&types, self.scopes.len() - 1);
        self.scope().block.parameters.clone_from(&parameters);
        (parameters[0], parameters[1..].to_vec())
    }

    /// Closes the loop that `begin_for(carried)` opened, whose body yields `next`.
    pub fn end_for(&mut self, count: Value, carried: &[Value], next: Vec<Value>) -> Vec<Value> {
        let body = self.close(next);
        self.push(Inst::For { count, carried: carried.to_vec(), body }, &self.types_of(carried))
    }

    /// Opens one branch of an `if`.
    pub fn begin_branch(&mut self) {
        self.scopes.push(Scope { floor: self.scopes.len(), ..Scope::default() });
    }

    /// Closes the innermost block, which yields `results`.
    pub fn close(&mut self, results: Vec<Value>) -> Block {
        let scope = self.scopes.pop().expect("a block is open");
        Block { results, ..scope.block }
    }

    /// Adds an `if` over two closed branches.
    pub fn branch(&mut self, condition: Value, then: Block, otherwise: Block) -> Vec<Value> {
        let types = self.types_of(&then.results);
        self.push(Inst::If { condition, then, otherwise }, &types)
    }

    fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("a block is open")
    }

    fn types_of(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    fn define(&mut self, types: &[Type], depth: usize) -> Vec<Value> {
        let values: Vec<_> = types.iter().map(|&ty| self.types.push(ty)).collect();
        values.iter().for_each(|&value| self.depths[value] = depth);
        values
    }

    fn place(&mut self, inst: Inst, types: &[Type], depth: usize) -> Vec<Value> {
        let results = self.define(types, depth);
        self.scopes[depth].block.statements.push(Statement { inst, results: results[..].into() });
        results
    }

    fn shared(&mut self, inst: Inst, ty: Type, depth: usize) -> Value {
        let key = (inst, ty);
        if let Some(&value) = self.scopes.iter().find_map(|scope| scope.known.get(&key)) {
            return value;
        }
        let value = self.place(key.0.clone(), &[ty], depth)[0];
        self.scopes[depth].known.insert(key, value);
        value
    }

    fn convert(&mut self, op: ScalarOp, value: Value, element: ElementType) -> Value {
        match self.ty(value) {
            ty if ty.element() == element => value,
            ty => self.pure(Inst::Apply(op, [value][..].into()), Type::Data(element, ty.lanes())),
        }
    }

    /// The value of a scalar literal that is not a float.
    fn as_int(&self, value: Value) -> Option<i128> {
        let literal = self.as_literal(value).filter(|literal| !literal.ty().is_float())?;
        (self.ty(value).lanes() == 1).then(|| literal.to_int())
    }

    /// The identities that index arithmetic meets all the time.
    fn fold(&mut self, op: ScalarOp, operands: &[Value]) -> Option<Value> {
        if let (ScalarOp::Select, &[condition, a, b]) = (op, operands) {
            let chosen = if self.as_int(condition)? != 0 { a } else { b };
            return Some(self.splat(chosen, self.ty(a).lanes().max(self.ty(b).lanes())));
        }
        let &[a, b] = operands else { return None };
        let is_bool = self.ty(a).element() == ElementType::Bool;
        match (op, self.as_int(a), self.as_int(b)) {
            (ScalarOp::Add, Some(0), _) | (ScalarOp::Mul, Some(1), _) => Some(b),
            (ScalarOp::Add | ScalarOp::Sub, _, Some(0)) | (ScalarOp::Mul, _, Some(1)) => Some(a),
            (ScalarOp::Eq, Some(a), Some(b)) => {
                Some(self.literal(Literal::from_int(ElementType::Bool, (a == b).into()), 1))
            }
            (ScalarOp::And, Some(1), _) if is_bool => Some(b),
            (ScalarOp::And, _, Some(1)) if is_bool => Some(a),
            _ => None,
        }
    }
}
