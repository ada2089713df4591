//! A naga module of one entry point, under construction.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use eyrie_hal_wgpu::ENTRY_POINT;
use naga::{
    AddressSpace, Block, BuiltIn, Expression, Handle, Literal, Range, ResourceBinding, Span,
    Statement, TypeInner, VectorSize,
};

use crate::scalar::Scalar;

const NOWHERE: Span = Span::UNDEFINED;

pub type Node = Handle<Expression>;

/// It is changed through shared references, so that every [`Scalar`] can hold one.
#[derive(Default)]
pub struct Shader {
    module: RefCell<naga::Module>,
    /// Its body is the innermost block that is open.
    function: RefCell<naga::Function>,
    /// The functions that the entry point calls, by name and by the type that they work on.
    helpers: RefCell<HashMap<(&'static str, naga::Scalar), Handle<naga::Function>>>,
    /// Whether it would be wrong on a device that rounds a product before adding it.
    pub needs_fused_fma: Cell<bool>,
    /// Whether invocations read what others have stored to the device's memory.
    pub shares_storage: Cell<bool>,
}

/// A scalar that can be assigned, which is how a value leaves a loop or a branch.
#[derive(Clone, Copy)]
pub struct Variable<'a> {
    shader: &'a Shader,
    pointer: Node,
    ty: naga::Scalar,
}

impl Shader {
    pub fn finish(self, invocations: u32) -> naga::Module {
        self.push(Statement::Return { value: None });
        let mut module = self.module.into_inner();
        for (_, global) in module.global_variables.iter_mut() {
            // A barrier shows others only what was stored to coherent memory.
            let is_written = matches!(global.space, AddressSpace::Storage { access }
                if access.contains(naga::StorageAccess::STORE));
            let is_coherent = is_written && self.shares_storage.get();
            global.memory_decorations.set(naga::MemoryDecorations::COHERENT, is_coherent);
        }
        module.entry_points.push(naga::EntryPoint {
            name: ENTRY_POINT.to_owned(),
            stage: naga::ShaderStage::Compute,
            early_depth_test: None,
            workgroup_size: [invocations, 1, 1],
            workgroup_size_overrides: None,
            function: self.function.into_inner(),
            mesh_info: None,
            task_payload: None,
            incoming_ray_payload: None,
        });
        module
    }

    pub fn ty(&self, inner: TypeInner) -> Handle<naga::Type> {
        self.module.borrow_mut().types.insert(naga::Type { name: None, inner }, NOWHERE)
    }

    /// The type of 2, 3 or 4 words.
    pub fn words(&self, size: VectorSize) -> Handle<naga::Type> {
        self.ty(TypeInner::Vector { size, scalar: naga::Scalar::U32 })
    }

    /// Adds an expression, which is evaluated here unless it is a literal or a name.
    pub fn node(&self, expression: Expression) -> Node {
        let is_evaluated = !expression.needs_pre_emit()
            && !matches!(
                expression,
                Expression::SubgroupOperationResult { .. } | Expression::CallResult(_)
            );
        let node = self.function.borrow_mut().expressions.append(expression, NOWHERE);
        if is_evaluated {
            self.push(Statement::Emit(Range::new_from_bounds(node, node)));
        }
        node
    }

    pub fn scalar(&self, expression: Expression, ty: naga::Scalar) -> Scalar<'_> {
        Scalar { shader: self, node: self.node(expression), ty }
    }

    pub fn as_literal(&self, node: Node) -> Option<Literal> {
        match self.function.borrow().expressions[node] {
            Expression::Literal(literal) => Some(literal),
            _ => None,
        }
    }

    /// Component `index` of a vector of words.
    pub fn component(&self, base: Node, index: usize) -> Scalar<'_> {
        self.scalar(Expression::AccessIndex { base, index: index as u32 }, naga::Scalar::U32)
    }

    pub fn compose(&self, size: VectorSize, words: &[Scalar]) -> Node {
        let components = words.iter().map(|word| word.node).collect();
        self.node(Expression::Compose { ty: self.words(size), components })
    }

    pub fn push(&self, statement: Statement) {
        self.function.borrow_mut().body.push(statement, NOWHERE);
    }

    /// What `build` adds, as a block of its own.
    pub fn block(&self, build: impl FnOnce()) -> Block {
        let outer = std::mem::take(&mut self.function.borrow_mut().body);
        build();
        std::mem::replace(&mut self.function.borrow_mut().body, outer)
    }

    /// Runs what `build` adds if `condition` holds, or if there is none.
    pub fn when(&self, condition: Option<Scalar>, build: impl FnOnce()) {
        let Some(Scalar { node: condition, .. }) = condition else { return build() };
        self.push(Statement::If { condition, accept: self.block(build), reject: Block::new() });
    }

    pub fn variable(&self, ty: naga::Scalar) -> Variable<'_> {
        let local =
            naga::LocalVariable { name: None, ty: self.ty(TypeInner::Scalar(ty)), init: None };
        let local = self.function.borrow_mut().local_variables.append(local, NOWHERE);
        Variable { shader: self, pointer: self.node(Expression::LocalVariable(local)), ty }
    }

    /// A pointer to memory outside the function.
    pub fn global(&self, space: AddressSpace, slot: Option<u32>, ty: TypeInner) -> Node {
        // The name keeps the type apart from a buffer's, which has a stride.
        let name = (space == AddressSpace::WorkGroup).then(|| "shared".to_owned());
        let ty = self.module.borrow_mut().types.insert(naga::Type { name, inner: ty }, NOWHERE);
        let global = naga::GlobalVariable {
            name: None,
            space,
            binding: slot.map(|binding| ResourceBinding { group: 0, binding }),
            ty,
            init: None,
            memory_decorations: naga::MemoryDecorations::empty(),
        };
        let global = self.module.borrow_mut().global_variables.append(global, NOWHERE);
        self.node(Expression::GlobalVariable(global))
    }

    pub fn built_in(&self, built_in: BuiltIn, ty: Handle<naga::Type>) -> Node {
        self.argument(Some(naga::Binding::BuiltIn(built_in)), ty)
    }

    /// Calls a function whose operands and result have one type. Its `body` is written only once.
    pub fn call<'a, const N: usize>(
        &'a self,
        name: &'static str,
        operands: [Scalar<'a>; N],
        body: fn([Scalar<'a>; N]) -> Scalar<'a>,
    ) -> Scalar<'a> {
        let (scalar, ty) = (operands[0].ty, self.ty(TypeInner::Scalar(operands[0].ty)));
        let known = self.helpers.borrow().get(&(name, scalar)).copied();
        let function = known.unwrap_or_else(|| {
            let result = Some(naga::FunctionResult { ty, binding: None });
            let caller = self.function.replace(naga::Function { result, ..Default::default() });
            let value = body(operands.map(|x| Scalar { node: self.argument(None, ty), ..x }));
            self.push(Statement::Return { value: Some(value.node) });
            self.module.borrow_mut().functions.append(self.function.replace(caller), NOWHERE)
        });
        self.helpers.borrow_mut().insert((name, scalar), function);
        let (result, arguments) = (
            self.scalar(Expression::CallResult(function), scalar),
            operands.map(|x| x.node).into(),
        );
        self.push(Statement::Call { function, arguments, result: Some(result.node) });
        result
    }

    fn argument(&self, binding: Option<naga::Binding>, ty: Handle<naga::Type>) -> Node {
        let position = self.function.borrow().arguments.len() as u32;
        let argument = naga::FunctionArgument { name: None, ty, binding };
        self.function.borrow_mut().arguments.push(argument);
        self.node(Expression::FunctionArgument(position))
    }
}

impl<'a> Variable<'a> {
    pub fn get(self) -> Scalar<'a> {
        self.shader.scalar(Expression::Load { pointer: self.pointer }, self.ty)
    }

    pub fn set(self, value: Scalar) {
        self.shader.push(Statement::Store { pointer: self.pointer, value: value.node });
    }
}
