//! Builds a function, one operation at a time.

mod abbreviate;
mod body;
mod broadcast;
mod budget;
mod contract;
mod control;
pub mod elementary;
mod evaluate;
mod extent;
mod flag;
pub mod formula;
mod fourier;
mod layout;
mod list;
mod ordered;
mod ranking;
mod rules;
mod scope;
mod state;
mod symbols;
mod trace;
mod track;
mod unify;

use std::collections::{HashMap, HashSet};

pub use body::BodyBuilder;
pub use contract::accumulator;
pub use control::{Loop, Trip, UNLIKE_BRANCHES};
use eyrie_types::{ElementType, Tensor};
pub use flag::Flag;
pub use layout::Stride;
pub use list::{List, Shapes};
pub use ranking::precedes;
pub use symbols::Epoch;

use crate::size::axes;
use crate::{
    Body, Check, Error, Function, Node, Op, OpKind, Reduction, Relation, Result, Role, Scalar,
    Scoped, Size, Source, Structured, Symbol, Type, Value, limits,
};

/// Builds a [`Function`].
#[derive(Default)]
pub struct Builder {
    function: Function,
    source: Source,
    /// The position of the operation that defines each value but the inputs.
    definitions: HashMap<Value, usize>,
    /// The values that depend on no input and no symbol.
    constants: HashSet<Value>,
    evaluated: evaluate::Evaluated,
    checks: Scoped<(Size, Relation, Size), ()>,
    /// The symbols that stand for long sizes.
    names: Scoped<Size, Size>,
    /// The counters of the loops that are being built, the outermost first.
    trips: Vec<Size>,
    symbols: symbols::Symbols,
    equalities: unify::Equalities,
    broadcasts: broadcast::Broadcasts,
    tracked: track::Tracked,
    state: state::State,
    budget: budget::Budget,
}

impl Builder {
    pub fn new(name: &str) -> Self {
        let function = Function { name: name.to_owned(), ..Function::default() };
        Self { function, ..Self::default() }
    }

    pub fn finish(mut self) -> Function {
        self.add_state_ports();
        self.apply_equalities();
        self.function
    }

    /// The function without the operations that no output needs, such as shape arithmetic.
    /// It fails if a [limit](limits) has been passed, or if its sizes cannot agree.
    pub fn finish_pruned(self) -> Result<Function> {
        self.within_limits()?;
        let mut function = self.finish();
        function.body.remove_dead_ops();
        // A size that was fixed only later may rule out what an earlier check made sure of.
        match refuted_check(&function).filter(|_| crate::verify(&function).is_err()) {
            Some(error) => Err(error),
            None => Ok(function),
        }
    }

    /// Gives the operations and errors that follow this source.
    pub fn set_source(&mut self, source: Source) {
        self.source = source;
    }

    /// An error at the current source.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(&self.source, message)
    }

    pub fn ty(&self, value: Value) -> &Type {
        &self.function.values[value]
    }

    pub fn shape(&self, value: Value) -> Vec<Size> {
        self.ty(value).shape.clone()
    }

    pub fn rank(&self, value: Value) -> usize {
        self.ty(value).shape.len()
    }

    pub fn element(&self, value: Value) -> ElementType {
        self.ty(value).element
    }

    pub fn input(&mut self, name: &str, ty: Type) -> Value {
        let ty = Type::new(ty.element, self.resolve_all(&ty.shape));
        self.enforce(limits::check_shape(&ty.shape));
        let value = self.function.values.push(ty);
        self.function.input_names.push(name.to_owned());
        self.function.body.parameters.push(value);
        value
    }

    pub fn output(&mut self, name: &str, value: Value) {
        self.function.output_names.push(name.to_owned());
        self.function.body.results.push(value);
    }

    /// Gives the next input a role.
    pub fn mark_input(&mut self, role: Role) {
        self.function.input_roles.insert(self.function.input_names.len(), role);
    }

    /// Gives the next output a role.
    pub fn mark_output(&mut self, role: Role) {
        self.function.output_roles.insert(self.function.output_names.len(), role);
    }

    pub fn constant(&mut self, tensor: Tensor) -> Value {
        let ty = Type::of(&tensor);
        self.push(OpKind::Constant(tensor), [ty])[0]
    }

    /// The tensor of `shape` whose element at each index is `element(index)`.
    pub fn map(
        &mut self,
        shape: &[Size],
        element: impl FnOnce(&mut BodyBuilder, &[Size]) -> Scalar,
    ) -> Result<Value> {
        Ok(self.structured(shape, &[], None, |e, index, _| vec![element(e, index)])?[0])
    }

    /// The tensor of `shape` whose element at each index reduces `element(index, r)` over all `r`
    /// in `reduced`.
    pub fn reduce(
        &mut self,
        shape: &[Size],
        reduced: &[Size],
        reduction: Reduction,
        element: impl FnOnce(&mut BodyBuilder, &[Size], &[Size]) -> Scalar,
    ) -> Result<Value> {
        Ok(self.structured(shape, reduced, Some(reduction), |e, i, r| vec![element(e, i, r)])?[0])
    }

    /// The general form of [`map`](Self::map) and [`reduce`](Self::reduce), with several results.
    pub fn structured(
        &mut self,
        parallel: &[Size],
        reduced: &[Size],
        reduction: Option<Reduction>,
        elements: impl FnOnce(&mut BodyBuilder, &[Size], &[Size]) -> Vec<Scalar>,
    ) -> Result<Vec<Value>> {
        let (parallel, reduced) = (&self.resolve_all(parallel)[..], &self.resolve_all(reduced)[..]);
        let extents = [parallel, reduced].concat();
        self.enforce(limits::check_shape(parallel).and_then(|()| limits::check_extents(&extents)));
        self.within_limits()?;
        let position = axes(&extents);
        let (outer, inner) = position.split_at(parallel.len());
        let mut builder = BodyBuilder::new(&self.function.values);
        let results = elements(&mut builder, outer, inner);
        let mut body = builder.finish(&results);
        for (node, _) in body.nodes.values_mut() {
            if let Node::Require { message, .. } = node {
                *message = self.source.locate(message).into();
            }
        }
        self.check_types(&body)?;
        reduction.iter().try_for_each(|reduction| self.check_types(&reduction.combiner))?;
        let types: Vec<_> = body.results.iter().map(|&r| Type::new(body.ty(r), parallel)).collect();
        let op =
            Structured { parallel: parallel.to_vec(), reduced: reduced.to_vec(), body, reduction };
        Ok(self.push(OpKind::Structured(op), types))
    }

    fn check_types(&self, body: &Body) -> Result<()> {
        for (node, ty) in body.nodes.values() {
            let Node::Apply(op, operands) = node else { continue };
            let types: Vec<_> = operands.iter().map(|&operand| body.ty(operand)).collect();
            if !op.accepts(&types, *ty) {
                let names: Vec<_> = types.iter().map(|ty| ty.name()).collect();
                return Err(self.error(format!("cannot {} {}", op.name(), names.join(" and "))));
            }
        }
        Ok(())
    }

    /// `value` with another shape, which must hold as many elements.
    pub fn reshape(&mut self, value: Value, shape: &[Size]) -> Result<Value> {
        let old = self.ty(value).clone();
        let new = Type::new(old.element, self.resolve_all(shape));
        if old == new {
            return Ok(value);
        }
        self.enforce(limits::check_shape(&new.shape));
        self.within_limits()?;
        let message = "a reshape must keep the number of elements";
        self.check(&old.element_count(), Relation::Equal, &new.element_count(), message)?;
        Ok(self.push(OpKind::Reshape(value), [new])[0])
    }

    /// Makes sure of a relation: now if it can be settled, else when the function is called.
    pub fn check(
        &mut self,
        left: &Size,
        relation: Relation,
        right: &Size,
        message: &str,
    ) -> Result<()> {
        if let Some(check) = self.unsettled(left, relation, right, message)? {
            self.push(OpKind::Check(check), []);
        }
        Ok(())
    }

    /// The check that a relation needs, unless it is proved or was checked before.
    fn unsettled(
        &mut self,
        left: &Size,
        relation: Relation,
        right: &Size,
        message: &str,
    ) -> Result<Option<Check>> {
        let (left, right) = (self.resolve(left), self.resolve(right));
        let (below, above) = (left.is_at_most(&right), right.is_at_most(&left));
        let exceeds = |a: &Size, b: &Size| (b + 1).is_at_most(a);
        let (proved, refuted) = match relation {
            Relation::Equal => (below && above, exceeds(&left, &right) || exceeds(&right, &left)),
            Relation::AtMost => (below, exceeds(&left, &right)),
        };
        if refuted {
            return Err(self.error(relation.explain(message, left, right)));
        }
        let needed = !proved && self.checks.insert((left.clone(), relation, right.clone()), ());
        Ok(needed.then(|| Check { left, relation, right, message: message.to_owned() }))
    }

    /// A size that is the element at a row-major `position` of the `i64` `tensor`.
    pub fn bind(&mut self, symbol: Symbol, tensor: Value, position: usize) -> Size {
        self.push(OpKind::Bind { symbol: symbol.clone(), tensor, position }, []);
        self.mark_bound(&symbol);
        symbol.into()
    }

    fn push(&mut self, kind: OpKind, types: impl IntoIterator<Item = Type>) -> Vec<Value> {
        let results: Vec<_> = types.into_iter().map(|ty| self.function.values.push(ty)).collect();
        let op = Op { kind, results: results.clone(), source: self.source.clone() };
        self.enforce_on(&op);
        if self.is_closed(&op) {
            self.constants.extend(&results);
        }
        let position = self.function.body.ops.len();
        self.definitions.extend(results.iter().map(|&result| (result, position)));
        self.function.body.ops.push(op);
        results
    }
}

/// The failure of the first check in `function` whose sides are constants that do not pass it.
fn refuted_check(function: &Function) -> Option<Error> {
    let mut first = None;
    function.body.walk(&mut |op| {
        if let OpKind::Check(Check { left, relation, right, message }) = &op.kind
            && let Some((left, right)) = left.as_const().zip(right.as_const())
            && !relation.holds(left, right)
        {
            first.get_or_insert(Error::new(&op.source, relation.explain(message, left, right)));
        }
    });
    first
}
