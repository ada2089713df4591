//! Computes, while building, the small values that depend on constants alone.

use std::collections::BTreeSet;

use eyrie_types::Tensor;

use super::Builder;
use crate::{Atom, Block, Function, Op, OpKind, Size, Value};

/// How many points of iteration the interpreter is given for one value.
const MOST_STEPS: usize = 1 << 18;

impl Builder {
    /// The elements of `value`, if it depends on no input and is cheap to compute.
    pub fn evaluate(&self, value: Value) -> Option<Tensor> {
        if let OpKind::Constant(tensor) = self.definition(value)? {
            return Some(tensor.clone());
        }
        if !self.constants.contains(&value) {
            return None;
        }
        let (mut needed, mut pending, mut steps) = (BTreeSet::new(), vec![value], 0usize);
        while let Some(value) = pending.pop() {
            let position = self.definitions[&value];
            if needed.insert(position) {
                let op = &self.function.body.ops[position];
                pending.extend(op.operands());
                let points = op.as_structured().map(|op| Size::product(&op.extents()).as_usize());
                steps =
                    steps.checked_add(points.unwrap_or(Some(0))?).filter(|&n| n <= MOST_STEPS)?;
            }
        }
        // The values are numbered afresh, so that the cost does not grow with the whole function.
        let (mut function, mut renamed) = (Function::default(), std::collections::HashMap::new());
        let mut ops = Vec::new();
        for position in needed {
            let mut op = self.function.body.ops[position].clone();
            op.replace_operands(&|operand| renamed[&operand]);
            for result in &mut op.results {
                let new = function.values.push(self.ty(*result).clone());
                renamed.insert(std::mem::replace(result, new), new);
            }
            ops.push(op);
        }
        function.body = Block { parameters: Vec::new(), ops, results: vec![renamed[&value]] };
        function.output_names.push(String::new());
        // A failure is left for the call to report, if the value is used at all.
        crate::interpret::run(&function, &[]).ok()?.pop()
    }

    pub(super) fn definition(&self, value: Value) -> Option<&OpKind> {
        Some(&self.function.body.ops[*self.definitions.get(&value)?].kind)
    }

    /// Whether `op` depends on no input and no symbol.
    pub(super) fn is_closed(&self, op: &Op) -> bool {
        let fixed = |size: &Size| !size.any(&|atom| matches!(atom, Atom::Symbol(_)));
        op.blocks().is_empty()
            && !matches!(op.kind, OpKind::Extern { .. } | OpKind::Weight(_))
            && op.operands().iter().all(|operand| self.constants.contains(operand))
            && op.results.iter().all(|&result| self.ty(result).shape.iter().all(fixed))
            && op
                .as_structured()
                .is_none_or(|op| op.reduced.iter().chain(op.body.sizes()).all(fixed))
    }
}
