//! The driver of every pass: it rebuilds a function in order, one operation at a time.
//! In a branch or a loop, a pass sees the operations before it as well as those in it.

use cranelift_entity::SecondaryMap;
use eyrie_graph::size::axes;
use eyrie_graph::{
    Block, Body, BodyBuilder, Function, Op, OpKind, Scalar, Size, Source, Structured, Type, Value,
    Values,
};

use crate::views::{self, Through};

/// The function as rebuilt so far.
pub struct Rewriter<'a> {
    pub values: &'a mut Values,
    /// The source of the operation being rewritten, which new operations take.
    pub source: Source,
    /// Those of the current block, after those that it sees in the blocks around it.
    ops: Vec<Op>,
    replacements: SecondaryMap<Value, Option<Value>>,
    positions: SecondaryMap<Value, Option<usize>>,
    constant: SecondaryMap<Value, bool>,
}

/// Hands each structured operation to `rule`, with what it reads `through` folded into its loads.
/// The rule adds operations that compute the same results, and returns those.
pub fn rewrite(
    function: &mut Function,
    through: Through,
    mut rule: impl FnMut(&mut Rewriter, Structured) -> Vec<Value>,
) {
    let mut rewriter = Rewriter {
        values: &mut function.values,
        source: Source::default(),
        ops: Vec::new(),
        replacements: SecondaryMap::new(),
        positions: SecondaryMap::new(),
        constant: SecondaryMap::new(),
    };
    rewriter.block(&mut function.body, through, &mut rule);
    function.body.remove_dead_ops();
}

/// Whether `op` can be evaluated before any call, given which values can. One that can fail the
/// call is left to do so.
pub fn is_constant(op: &Op, values: &Values, constant: &SecondaryMap<Value, bool>) -> bool {
    let has_no_symbols = match &op.kind {
        OpKind::Constant(_) | OpKind::Weight(_) => true,
        OpKind::Reshape(_) => values[op.results[0]].shape.iter().all(Size::is_static),
        OpKind::Ordered(op) => {
            op.operands.iter().flat_map(|&v| &values[v].shape).all(Size::is_static)
        }
        OpKind::Structured(op) => {
            op.extents().iter().chain(op.body.sizes()).all(Size::is_static) && !op.body.can_fail()
        }
        _ => false,
    };
    has_no_symbols && op.operands().into_iter().all(|operand| constant[operand])
}

/// Which values of `function` can be evaluated when compiling.
pub fn constants(function: &Function) -> SecondaryMap<Value, bool> {
    let mut constant = SecondaryMap::new();
    function.body.walk(&mut |op| {
        let is_constant = is_constant(op, &function.values, &constant);
        op.results.iter().for_each(|&result| constant[result] = is_constant);
    });
    constant
}

impl Rewriter<'_> {
    /// The operation that defines `value`, unless that is a parameter or out of sight.
    pub fn producer(&self, value: Value) -> Option<&Op> {
        Some(&self.ops[self.positions[value]?])
    }

    /// The body of the map that defines `value` and nothing else, if it cannot fail the call.
    pub fn map_of(&self, value: Value) -> Option<&Body> {
        let op = self.producer(value)?.as_structured()?;
        let is_plain = op.reduction.is_none() && op.body.results.len() == 1 && !op.body.can_fail();
        is_plain.then_some(&op.body)
    }

    /// Later for a value that is computed later.
    pub fn recency(&self, value: Value) -> Option<usize> {
        self.positions[value]
    }

    /// Whether `value` depends on no input and no symbol.
    pub fn is_constant(&self, value: Value) -> bool {
        self.constant[value]
    }

    pub fn reads_only_constants(&self, body: &Body) -> bool {
        body.loads().all(|load| self.constant[load.tensor])
    }

    pub fn structured(&mut self, op: Structured) -> Vec<Value> {
        let types = op.body.results.iter().map(|&r| Type::new(op.body.ty(r), &op.parallel));
        let types = types.collect();
        self.add(OpKind::Structured(op), types)
    }

    /// Adds the tensor of `shape` whose element at each index is `element(index)`.
    pub fn map(
        &mut self,
        shape: &[Size],
        element: impl FnOnce(&mut BodyBuilder, &[Size]) -> Scalar,
    ) -> Value {
        let mut builder = BodyBuilder::new(self.values);
        let result = element(&mut builder, &axes(shape));
        let body = builder.finish(&[result]);
        let op =
            Structured { parallel: shape.to_vec(), reduced: Vec::new(), body, reduction: None };
        self.structured(op)[0]
    }

    pub fn reshape(&mut self, value: Value, shape: &[Size]) -> Value {
        let ty = Type::new(self.values[value].element, shape);
        if ty == self.values[value] { value } else { self.add(OpKind::Reshape(value), vec![ty])[0] }
    }

    fn block(
        &mut self,
        block: &mut Block,
        through: Through,
        rule: &mut dyn FnMut(&mut Rewriter, Structured) -> Vec<Value>,
    ) {
        let first = self.ops.len();
        for mut op in std::mem::take(&mut block.ops) {
            op.replace_operands(&|value| self.replacements[value].unwrap_or(value));
            let OpKind::Structured(structured) = op.kind else {
                op.blocks_mut().iter_mut().for_each(|inner| self.block(inner, through, rule));
                self.keep(op);
                continue;
            };
            self.source = op.source;
            let structured = views::fold(self, structured, through);
            for (old, new) in op.results.into_iter().zip(rule(self, structured)) {
                self.replacements[old] = Some(new);
            }
        }
        for result in &mut block.results {
            *result = self.replacements[*result].unwrap_or(*result);
        }
        block.ops = self.ops.split_off(first);
        block.ops.iter().flat_map(|op| &op.results).for_each(|&own| self.positions[own] = None);
    }

    fn add(&mut self, kind: OpKind, types: Vec<Type>) -> Vec<Value> {
        let results: Vec<_> = types.into_iter().map(|ty| self.values.push(ty)).collect();
        self.keep(Op { kind, results: results.clone(), source: self.source.clone() });
        results
    }

    fn keep(&mut self, op: Op) {
        let constant = is_constant(&op, self.values, &self.constant);
        for &result in &op.results {
            self.positions[result] = Some(self.ops.len());
            self.constant[result] = constant;
        }
        self.ops.push(op);
    }
}

/// About how many bytes the operands of `op` have, and how many its results.
pub fn traffic(op: &Op, values: &Values) -> [i64; 2] {
    let bytes = |tensors: &[Value]| tensors.iter().map(|&it| values[it].byte_count()).sum::<Size>();
    [bytes(&op.operands()).estimate(), bytes(&op.results).estimate()]
}
