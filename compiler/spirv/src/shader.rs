//! A naga module of one function, under construction.

use std::cell::{Cell, RefCell};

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
    /// Whether it would be wrong on a device that rounds a product before adding it.
    pub depends_on_fma: Cell<bool>,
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
            && !matches!(expression, Expression::SubgroupOperationResult { .. });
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
        let global = naga::GlobalVariable {
            name: None,
            space,
            binding: slot.map(|binding| ResourceBinding { group: 0, binding }),
            ty: self.ty(ty),
            init: None,
            memory_decorations: naga::MemoryDecorations::empty(),
        };
        let global = self.module.borrow_mut().global_variables.append(global, NOWHERE);
        self.node(Expression::GlobalVariable(global))
    }

    pub fn built_in(&self, built_in: BuiltIn, ty: Handle<naga::Type>) -> Node {
        let binding = Some(naga::Binding::BuiltIn(built_in));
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
