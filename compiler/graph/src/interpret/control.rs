//! Branches, loops and appending.

use eyrie_types::Bytes;

use super::{Frame, Unlocated};
use crate::{Error, If, Measure, Op, Result, Tensor, Value, While};

impl Frame<'_> {
    pub(super) fn branch(&mut self, op: &Op, branch: &If) -> Result<Vec<Tensor>> {
        let located = |message| Error::new(&op.source, message);
        let holds = self.symbols.value(&branch.condition).map_err(located)? > 0;
        let outside = self.symbols.clone();
        let results = self.block(&branch.branches[usize::from(!holds)])?;
        self.symbols = outside;
        self.receive(&op.results, &branch.result_sizes, &results).map_err(located)?;
        Ok(results)
    }

    pub(super) fn repeat(&mut self, op: &Op, repeat: &While) -> Result<Vec<Tensor>> {
        let located = |message| Error::new(&op.source, message);
        let (mut carried, outside) = (self.get_all(&repeat.initial), self.symbols.clone());
        let (mut condition, mut trips) = (self.symbols.value(&repeat.enters).map_err(located)?, 0);
        while condition > 0 {
            self.symbols.bind(&repeat.counter, trips).map_err(located)?;
            self.measure(&repeat.parameter_sizes, &carried).map_err(located)?;
            self.tensors.extend(repeat.body.parameters.iter().copied().zip(carried));
            carried = self.block(&repeat.body)?;
            (condition, trips) = (self.symbols.value(&repeat.repeats).map_err(located)?, trips + 1);
            self.symbols = outside.clone();
        }
        self.receive(&op.results, &repeat.result_sizes, &carried).map_err(located)?;
        Ok(carried)
    }

    pub(super) fn join(&self, base: Value, rows: Value, axis: usize) -> Unlocated<Tensor> {
        let parts = [&self.tensors[&base], &self.tensors[&rows]];
        let mut shape = parts[1].shape().to_vec();
        shape[axis] = parts[0].shape()[axis];
        assert_eq!(shape, parts[0].shape(), "joined rows must fit their base");
        shape[axis] += parts[1].shape()[axis];
        let (runs, mut bytes) = (shape[..axis].iter().product(), Vec::new());
        for run in 0..runs {
            for part in parts.map(Tensor::bytes) {
                bytes.extend_from_slice(&part[run * (part.len() / runs)..][..part.len() / runs]);
            }
        }
        Tensor::new(parts[0].element_type(), &shape, Bytes::new(bytes)).map_err(|e| e.to_string())
    }

    fn measure(&mut self, measures: &[Measure], tensors: &[Tensor]) -> Unlocated<()> {
        measures.iter().try_for_each(|Measure { symbol, position, axis }| {
            self.symbols.bind(symbol, tensors[*position].shape()[*axis] as i64)
        })
    }

    /// Measures an operation's results, and holds their other sizes against their types.
    fn receive(
        &mut self,
        values: &[Value],
        sizes: &[Measure],
        tensors: &[Tensor],
    ) -> Unlocated<()> {
        self.measure(sizes, tensors)?;
        // With measured sizes, it may take a later check to make a type true.
        for (&value, tensor) in values.iter().zip(tensors).filter(|_| sizes.is_empty()) {
            let shape = self.symbols.shape(&self.values[value].shape)?;
            assert_eq!(shape, tensor.shape(), "{value} must have the shape of its type");
        }
        Ok(())
    }
}
