//! Takes the work that depends only on constants out of a function, to be done when compiling.

use std::collections::HashSet;

use cranelift_entity::SecondaryMap;
use eyrie_graph::limits::{FREE_BYTES, FREE_STEPS, MOST_GROWTH, MOST_STEPS_PER_BYTE};
use eyrie_graph::{Block, Function, Op, OpKind, Size, Tensor, Value, Values};

use crate::rewrite::{is_constant, traffic};

/// Replaces the results of constant work by constants. That work is handed to `evaluate` as one
/// function, with the tensors that it starts from as inputs. The work on `left` stays, and so
/// does what is beyond the [`Budget`].
pub fn hoist_constants<E>(
    function: &mut Function,
    left: &HashSet<Value>,
    evaluate: impl FnOnce(Function, Vec<Tensor>) -> Result<Vec<Tensor>, E>,
) -> Result<(), E> {
    let mut constant = SecondaryMap::<Value, bool>::new();
    let mut needed = SecondaryMap::<Value, bool>::new();
    function.body.results.iter().for_each(|&result| needed[result] = true);
    let (mut work, mut budget) = (Vec::new(), Budget::of(function));
    function.body.walk(&mut |op| {
        let is_left = match op.kind {
            OpKind::Constant(_) => false,
            OpKind::Weight(_) => true,
            _ => op.results.iter().any(|r| left.contains(r)) || is_huge_fill(op, &function.values),
        };
        let values = &function.values;
        if !is_left && is_constant(op, values, &constant) && budget.spend(op, values) {
            op.results.iter().for_each(|&result| constant[result] = true);
            work.push(op.clone());
        } else {
            op.operands().into_iter().for_each(|operand| needed[operand] = true);
            op.blocks().iter().flat_map(|block| &block.results).for_each(|&r| needed[r] = true);
        }
    });
    let computed = work.iter().filter(|op| !matches!(op.kind, OpKind::Constant(_)));
    let results: Vec<_> =
        computed.flat_map(|op| op.results.clone()).filter(|&r| needed[r]).collect();
    if results.is_empty() {
        return Ok(());
    }

    let (initializer, inputs) = initializer(function, work, &results);
    let mut tensors = SecondaryMap::<Value, Option<Tensor>>::new();
    for (result, tensor) in results.into_iter().zip(evaluate(initializer, inputs)?) {
        tensors[result] = Some(tensor);
    }
    function.body.for_each_block(&mut |block| {
        for op in std::mem::take(&mut block.ops) {
            let evaluated = op.results.iter().filter_map(|&result| {
                let kind = OpKind::Constant(tensors[result].take()?);
                Some(Op { kind, results: vec![result], source: op.source.clone() })
            });
            let evaluated: Vec<_> = evaluated.collect();
            block.ops.extend(if evaluated.is_empty() { vec![op] } else { evaluated });
        }
    });
    function.body.remove_dead_ops();
    Ok(())
}

/// What compiling may still spend, so that a few bytes of a model cannot ask for gigabytes.
struct Budget {
    bytes: usize,
    steps: usize,
}

impl Budget {
    fn of(function: &Function) -> Self {
        let mut stored = 0usize;
        function.body.walk(&mut |op| {
            if let OpKind::Constant(tensor) = &op.kind {
                stored = stored.saturating_add(tensor.bytes().len());
            }
        });
        Self {
            bytes: stored.saturating_mul(MOST_GROWTH).saturating_add(FREE_BYTES),
            steps: stored.saturating_mul(MOST_STEPS_PER_BYTE).saturating_add(FREE_STEPS),
        }
    }

    /// Pays for `op`, whose sizes are fixed, if there is enough left.
    fn spend(&mut self, op: &Op, values: &Values) -> bool {
        let count = |size: Size| size.as_usize().unwrap_or(usize::MAX);
        let bytes = count(op.results.iter().map(|&it| values[it].byte_count()).sum());
        let steps = match &op.kind {
            OpKind::Constant(_) | OpKind::Reshape(_) => return true,
            OpKind::Structured(op) => count(Size::product(&op.extents())),
            // A sort passes over its elements a few dozen times.
            _ => bytes.saturating_mul(8),
        };
        let left = self.bytes.checked_sub(bytes).zip(self.steps.checked_sub(steps));
        left.map(|(bytes, steps)| *self = Self { bytes, steps }).is_some()
    }
}

/// The function in which `ops` compute `results`, and its inputs.
fn initializer(function: &Function, ops: Vec<Op>, results: &[Value]) -> (Function, Vec<Tensor>) {
    let mut initializer = Function {
        name: "constants".to_owned(),
        output_names: results.iter().map(Value::to_string).collect(),
        values: function.values.clone(),
        body: Block { parameters: Vec::new(), ops, results: results.to_vec() },
        ..Function::default()
    };
    initializer.body.remove_dead_ops();
    let mut inputs = Vec::new();
    initializer.body.ops.retain(|op| {
        let OpKind::Constant(tensor) = &op.kind else { return true };
        initializer.input_names.push(op.results[0].to_string());
        initializer.body.parameters.push(op.results[0]);
        inputs.push(tensor.clone());
        false
    });
    (initializer, inputs)
}

/// Whether `op` makes a huge tensor cheaply from next to nothing. Filling it on each call takes no
/// longer than reading it from the module would.
fn is_huge_fill(op: &Op, values: &Values) -> bool {
    const HUGE: i64 = 16 << 20;
    const MOST_INSTRUCTIONS: usize = 4;
    let [operands, results] = traffic(op, values);
    op.as_structured()
        .is_some_and(|op| op.reduction.is_none() && op.body.cost() <= MOST_INSTRUCTIONS)
        && results >= HUGE.max(operands.saturating_mul(64))
}
