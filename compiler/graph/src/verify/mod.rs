//! Checks that a function is well formed. It runs after every phase, so it attempts no proofs.

use cranelift_entity::{EntitySet, PrimaryMap};

use crate::{
    Atom, Body, Dispatch, ElementType, Function, Literal, Load, Node, Op, OpKind, Ordered,
    Procedure, Reduction, Scalar, Scoped, Size, Structured, Symbol, Type, Value, Values,
    Workgroups, interpret,
};

type Verdict = Result<(), String>;

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

mod control;
mod state;

pub use state::verify_module;

/// The first rule of the IR that `function` breaks, with the operation that breaks it.
pub fn verify(function: &Function) -> Result<(), String> {
    let Function { name, input_names, output_names, input_roles, output_roles, values, body } =
        function;
    let mut scope = Scope {
        values,
        defined: EntitySet::new(),
        visible: EntitySet::new(),
        symbols: Scoped::default(),
    };
    let mut check = || {
        ensure!(input_names.len() == body.parameters.len(), "each input needs one name");
        ensure!(output_names.len() == body.results.len(), "each output needs one name");
        let sizes = body.parameters.iter().filter_map(|&v| values.get(v)).flat_map(|ty| &ty.shape);
        for symbol in sizes.filter_map(Size::as_symbol) {
            scope.symbols.insert(&symbol.name, symbol);
        }
        for op in &body.ops {
            if let OpKind::Extend(extend) = &op.kind {
                scope.declare(&extend.capacity)?;
                state::extend(function, op, extend)?;
            }
        }
        scope.block(body)?;
        scope.roles(input_roles, &body.parameters)?;
        scope.roles(output_roles, &body.results)
    };
    check().map_err(|fault| format!("function {name}: {fault}"))
}

/// A reduction in any order may start each of its parts from the initial values. That is harmless
/// if combining those with themselves changes nothing.
fn regrouping(Reduction { init, combiner, reorder }: &Reduction) -> Verdict {
    if !reorder {
        return Ok(());
    }
    let mut scalars = PrimaryMap::<Scalar, Literal>::new();
    for (node, ty) in combiner.nodes.values() {
        let operands = Vec::from_iter(node.operands().iter().map(|&operand| scalars[operand]));
        scalars.push(match node {
            Node::Literal(literal) => *literal,
            Node::Argument(position) => init[position % init.len()],
            Node::Apply(op, _) => interpret::apply(*op, &operands, *ty),
            _ => operands[0],
        });
    }
    for (&result, &start) in combiner.results.iter().zip(init) {
        let [again, once] = [scalars[result], start].map(Literal::to_f64);
        let is_same = start.ty().is_float() && (again == once || again.is_nan() && once.is_nan());
        ensure!(is_same || scalars[result] == start, "{start} is not the combiner's identity");
    }
    Ok(())
}

/// What has been defined so far.
struct Scope<'a> {
    values: &'a Values,
    defined: EntitySet<Value>,
    /// Those of `defined` that are not private to a dispatch or a block that has ended.
    visible: EntitySet<Value>,
    symbols: Scoped<&'a str, &'a Symbol>,
}

/// What the nodes of a body may refer to.
#[derive(Clone, Copy)]
enum Context<'a> {
    Elements { extents: &'a [Size] },
    Combiner { arguments: &'a [ElementType] },
}

impl<'a> Scope<'a> {
    fn define(&mut self, value: Value) -> Verdict {
        ensure!(self.values.is_valid(value), "{value} has no type");
        ensure!(self.defined.insert(value), "{value} is defined twice");
        self.visible.insert(value);
        let Type { element, shape } = &self.values[value];
        ensure!(!element.is_complex(), "{value} must hold the parts of its complex numbers");
        let negative = shape.iter().any(|size| size.as_const().is_some_and(|size| size < 0));
        ensure!(!negative, "{value} has a negative size");
        self.sizes(shape)
    }

    fn used(&self, value: Value) -> Result<&'a Type, String> {
        ensure!(self.visible.contains(value), "{value} is not defined here");
        Ok(&self.values[value])
    }

    /// Checks sizes that stand outside any body.
    fn sizes<'s>(&self, sizes: impl IntoIterator<Item = &'s Size>) -> Verdict {
        sizes.into_iter().try_for_each(|size| self.index(size, &Body::default(), &[]))
    }

    fn index(&self, size: &Size, body: &Body, extents: &[Size]) -> Verdict {
        for atom in size.atoms() {
            match atom {
                Atom::Symbol(symbol) => {
                    let known = self.symbols.get(&&*symbol.name).copied();
                    ensure!(known.is_some(), "the symbol {symbol} has no value here");
                    ensure!(known == Some(symbol), "the symbol {symbol} has two ranges");
                }
                Atom::Axis { number, extent } => {
                    ensure!(*number < extents.len(), "there is no axis {atom}");
                    let actual = &extents[*number];
                    ensure!(extent == actual, "{atom} has the extent {actual}, not {extent}");
                }
                Atom::Data { scalar, .. } => {
                    let ty = body.nodes.get(*scalar).map(|(_, ty)| *ty);
                    ensure!(ty == Some(ElementType::I64), "{atom} does not read an i64");
                }
                _ => {}
            }
            atom.operands().try_for_each(|operand| self.index(operand, body, extents))?;
        }
        Ok(())
    }

    fn op(&mut self, op: &'a Op) -> Verdict {
        match &op.kind {
            OpKind::Constant(tensor) => self.yields(op, [Type::of(tensor)])?,
            OpKind::Weight(_) => {
                let ty = op.results.first().and_then(|&result| self.values.get(result));
                let is_static = op.results.len() == 1 && ty.and_then(Type::static_shape).is_some();
                ensure!(is_static, "a weight is one tensor of a static shape");
            }
            OpKind::Structured(structured) => {
                self.structured(structured)?;
                let Structured { body, parallel, .. } = structured;
                self.yields(op, body.results.iter().map(|&r| Type::new(body.ty(r), parallel)))?;
            }
            OpKind::Ordered(ordered) => self.yields(op, self.ordered(ordered)?)?,
            OpKind::Reshape(value) => {
                let old = self.used(*value)?;
                let new = op.results.first().and_then(|&r| self.values.get(r)).unwrap_or(old);
                self.yields(op, [Type::new(old.element, &new.shape)])?;
                let counts = old.element_count().as_const().zip(new.element_count().as_const());
                ensure!(counts.is_none_or(|(a, b)| a == b), "{old} cannot be reshaped to {new}");
            }
            OpKind::Check(check) => {
                self.sizes([&check.left, &check.right])?;
                self.yields(op, [])?;
            }
            OpKind::Bind { symbol, tensor, position } => {
                let ty = self.used(*tensor)?;
                let inside = ty.element_count().as_usize().is_none_or(|count| *position < count);
                ensure!(ty.element == ElementType::I64 && inside, "{ty} has no i64 at {position}");
                self.declare(symbol)?;
                self.yields(op, [])?;
            }
            OpKind::Append { base, rows } => self.append(op, *base, *rows)?,
            OpKind::Extend(extend) => self.append(op, extend.base, extend.rows)?,
            OpKind::If(branch) => self.branch(op, branch)?,
            OpKind::While(repeat) => self.repeat(op, repeat)?,
            OpKind::Extern { inputs, .. } => {
                inputs.iter().try_for_each(|&input| self.used(input).map(drop))?;
            }
            OpKind::Dispatch(region) => return self.dispatch(region, &op.results),
            OpKind::Launch(launch) => {
                launch.inputs.iter().try_for_each(|&input| self.used(input).map(drop))?;
                for variant in launch.variants() {
                    let is_alike =
                        variant.inputs == launch.inputs && variant.failures == launch.failures;
                    ensure!(is_alike, "the variants of a launch must have its inputs and failures");
                    self.sizes(variant.constants.iter().chain(&variant.workgroups))?;
                    self.sizes(
                        variant.otherwise.iter().map(|it| &it.0).chain([&variant.scratch_bytes]),
                    )?;
                }
            }
        }
        op.results.iter().try_for_each(|&result| self.define(result))
    }

    fn yields(&self, op: &Op, types: impl IntoIterator<Item = Type>) -> Verdict {
        let types: Vec<_> = types.into_iter().collect();
        ensure!(op.results.len() == types.len(), "there must be {} results", types.len());
        for (&result, ty) in op.results.iter().zip(&types) {
            let stated = self.values.get(result).unwrap_or(ty);
            ensure!(stated == ty, "{result} is said to be {stated}, but is {ty}");
        }
        Ok(())
    }

    fn structured(&self, op: &Structured) -> Verdict {
        let extents = op.extents();
        self.sizes(&extents)?;
        let types = self.body(&op.body, Context::Elements { extents: &extents })?;
        let Some(reduction @ Reduction { init, combiner, .. }) = &op.reduction else {
            ensure!(op.reduced.is_empty(), "reduced axes need a reduction");
            return Ok(());
        };
        let starts = init.iter().map(|literal| literal.ty()).eq(types.iter().copied());
        ensure!(starts, "the initial values must have the types of the body's results");
        let combined = self.body(combiner, Context::Combiner { arguments: &types.repeat(2) })?;
        ensure!(combined == types, "the combiner must yield the types of the body's results");
        regrouping(reduction)
    }

    /// Checks `op`, and returns the types of its results.
    fn ordered(&self, op: &Ordered) -> Result<Vec<Type>, String> {
        let types = op.operands.iter().map(|&v| self.used(v)).collect::<Result<Vec<_>, _>>()?;
        let results: Vec<_> = op.subjects().iter().map(|&v| self.values[v].clone()).collect();
        let arguments = &results.iter().map(|ty| ty.element).collect::<Vec<_>>().repeat(2);
        op.check(&types, &self.body(op.procedure.body(), Context::Combiner { arguments })?)?;
        if let Procedure::Scan(reduction) = &op.procedure {
            regrouping(reduction)?;
        }
        Ok(results)
    }

    /// Checks `body`, and returns the types of its results.
    fn body(&self, body: &Body, context: Context) -> Result<Vec<ElementType>, String> {
        for (scalar, (node, ty)) in &body.nodes {
            let operands = node.operands();
            ensure!(operands.iter().all(|&x| x < scalar), "{scalar} uses a node after it");
            let well_typed = match (node, context) {
                (Node::Literal(literal), _) => literal.ty() == *ty,
                (Node::Apply(op, _), _) => {
                    let types: Vec<_> = operands.iter().map(|&x| body.ty(x)).collect();
                    let names = || types.iter().map(|ty| ty.name()).collect::<Vec<_>>().join(", ");
                    ensure!(op.accepts(&types, *ty), "{}({}) is not {ty}", op.name(), names());
                    true
                }
                (Node::Require { value, condition, .. }, _) => {
                    body.ty(*value) == *ty && body.ty(*condition) == ElementType::Bool
                }
                (Node::Argument(position), Context::Combiner { arguments }) => {
                    arguments.get(*position) == Some(ty)
                }
                (Node::Index(size), Context::Elements { extents }) => {
                    self.index(size, body, extents)?;
                    *ty == ElementType::I64
                }
                (Node::Load(load), Context::Elements { extents }) => {
                    node.sizes().try_for_each(|size| self.index(size, body, extents))?;
                    self.load(load, extents)? == *ty
                        && load.guard.as_ref().is_none_or(|guard| body.ty(guard.fill) == *ty)
                }
                (_, Context::Elements { .. }) => Err("only a combiner has arguments")?,
                (_, Context::Combiner { .. }) => Err("a combiner has no axes and loads nothing")?,
            };
            ensure!(well_typed, "the types of node {scalar} do not agree");
        }
        ensure!(!body.results.is_empty(), "a body must yield something");
        ensure!(body.results.iter().all(|&r| body.nodes.is_valid(r)), "a result is not a node");
        Ok(body.results.iter().map(|&result| body.ty(result)).collect())
    }

    /// Checks `load`, and returns the type that it reads.
    fn load(&self, load: &Load, extents: &[Size]) -> Result<ElementType, String> {
        let (tensor, ty) = (load.tensor, self.used(load.tensor)?);
        ensure!(load.index.len() == ty.shape.len(), "{tensor} needs {} indices", ty.shape.len());
        // With static extents, a sum of axes reaches both of its bounds.
        if load.guard.is_none() && extents.iter().all(|extent| extent.as_const() > Some(0)) {
            for (index, size) in load.index.iter().zip(&ty.shape) {
                let exact =
                    index.terms().iter().all(|t| matches!(t.factors(), [Atom::Axis { .. }]));
                let inside =
                    || index.lower_bound() >= 0 && index.upper_bound() < size.upper_bound();
                ensure!(!exact || inside(), "the index {index} leaves {tensor}, which is {ty}");
            }
        }
        Ok(ty.element)
    }

    fn dispatch(&mut self, Dispatch { ops, workgroups }: &'a Dispatch, kept: &[Value]) -> Verdict {
        let structured: Option<Vec<_>> = ops.iter().map(Op::as_structured).collect();
        let structured = structured.ok_or("a dispatch holds only structured operations")?;
        ops.iter().try_for_each(|op| self.op(op))?;
        let inside: Vec<_> = ops.iter().flat_map(|op| &op.results).collect();
        for &&value in &inside {
            self.visible.remove(value);
        }
        for result in kept {
            ensure!(inside.contains(&result), "{result} is not computed in the dispatch");
            ensure!(self.visible.insert(*result), "{result} is a result twice");
        }
        let Some(Workgroups { stages, shared_axes, .. }) = workgroups else { return Ok(()) };
        let covered = !stages.contains(&0) && stages.iter().sum::<usize>() == ops.len();
        ensure!(covered, "the stages must share out the operations");
        let mut first = 0;
        for length in stages {
            let shared = structured[first].parallel.get(..*shared_axes);
            let agree = shared.is_some() && shared == structured[0].parallel.get(..*shared_axes);
            ensure!(agree, "the stages must have {shared_axes} axes in common");
            first += length;
        }
        Ok(())
    }
}
