//! Computes, while building, the small values that depend on constants alone.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use eyrie_types::Tensor;

use super::Builder;
use crate::{Function, Op, OpKind, Size, Value};

/// How many points of iteration the interpreter is given for one value.
const MOST_STEPS: usize = 1 << 18;

/// An operation counts as this many at least. Results that are no longer are remembered, so that a
/// chain of them is computed once.
const FEWEST_STEPS: usize = 64;

/// The small results so far. They depend on no symbol, so they hold in every block.
pub(super) type Evaluated = RefCell<HashMap<Value, Tensor>>;

impl Builder {
    /// The elements of `value`, if it depends on no input and is cheap to compute.
    pub fn evaluate(&self, value: Value) -> Option<Tensor> {
        if let Some(tensor) = self.at_hand(value) {
            return Some(tensor);
        }
        // The values are numbered afresh, so that the cost does not grow with the whole function.
        let (mut function, mut renamed) = (Function::default(), HashMap::new());
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for position in self.needed_for(value)? {
            let mut op = self.function.body.ops[position].clone();
            for operand in op.operands() {
                renamed.entry(operand).or_insert_with(|| {
                    let input = function.values.push(self.ty(operand).clone());
                    function.input_names.push(String::new());
                    function.body.parameters.push(input);
                    inputs.extend(self.at_hand(operand));
                    input
                });
            }
            op.replace_operands(&|operand| renamed[&operand]);
            for result in &mut op.results {
                let new = function.values.push(self.ty(*result).clone());
                outputs.push(*result);
                renamed.insert(std::mem::replace(result, new), new);
                function.output_names.push(String::new());
                function.body.results.push(new);
            }
            function.body.ops.push(op);
        }
        // A failure is left for the call to report, if the value is used at all.
        let tensors = crate::interpret::run(&function, &inputs).ok()?;
        let mut all = HashMap::<_, _>::from_iter(outputs.into_iter().zip(tensors));
        let wanted = all.get(&value).cloned();
        all.retain(|_, tensor| tensor.len() <= FEWEST_STEPS);
        self.evaluated.borrow_mut().extend(all);
        wanted
    }

    fn at_hand(&self, value: Value) -> Option<Tensor> {
        match self.definition(value)? {
            OpKind::Constant(tensor) => Some(tensor.clone()),
            _ => self.evaluated.borrow().get(&value).cloned(),
        }
    }

    /// The positions of the operations that compute `value` from what is at hand, if they are cheap.
    fn needed_for(&self, value: Value) -> Option<BTreeSet<usize>> {
        let (mut needed, mut pending, mut steps) = (BTreeSet::new(), vec![value], 0usize);
        self.constants.get(&value)?;
        while let Some(value) = pending.pop() {
            let position = self.definitions[&value];
            if self.at_hand(value).is_some() || !needed.insert(position) {
                continue;
            }
            let op = &self.function.body.ops[position];
            pending.extend(op.operands());
            let extents = match &op.kind {
                OpKind::Reshape(_) => Vec::new(),
                OpKind::Structured(op) => op.extents(),
                _ => self.shape(*op.results.first()?),
            };
            let times =
                |points: usize, extent: &Size| points.checked_mul(extent.as_usize()?.max(1));
            let points = extents.iter().try_fold(1, times)?.max(FEWEST_STEPS);
            steps = steps.checked_add(points).filter(|&steps| steps <= MOST_STEPS)?;
        }
        Some(needed)
    }

    pub(super) fn definition(&self, value: Value) -> Option<&OpKind> {
        Some(&self.function.body.ops[*self.definitions.get(&value)?].kind)
    }

    /// Whether `op` depends on no input and no symbol.
    pub(super) fn is_closed(&self, op: &Op) -> bool {
        op.blocks().is_empty()
            && !matches!(op.kind, OpKind::Extern { .. } | OpKind::Weight(_))
            && op.operands().iter().all(|operand| self.constants.contains(operand))
            && op.results.iter().all(|&result| self.ty(result).shape.iter().all(Size::is_static))
            && op
                .as_structured()
                .is_none_or(|op| op.reduced.iter().chain(op.body.sizes()).all(Size::is_static))
    }
}
