//! Maps an operation's formula over tensors.

use crate::prelude::*;

impl Node<'_> {
    pub(super) fn elementwise(&mut self, entry: &Entry) -> Result<Vec<Item>> {
        let (op, mut operands, mut shapes) = (self.op, self.items()?, Vec::new());
        for (k, operand) in operands.iter_mut().enumerate() {
            if !matches!(operand, Item::Size(_)) {
                let array = self.expressed(k)?;
                shapes.push(self.shape(array));
                *operand = array.into();
            }
        }
        let shape = self.common_shape(shapes)?;
        let mut sizes = Vec::new();
        let arrays = self.structured(&shape, &[], None, |p, index, _| {
            let element = |(k, operand): (usize, &Item)| match *operand {
                Item::Array(array) => Ok(p.read_broadcast(array, index)),
                _ => p.operand(k),
            };
            let elements = operands.iter().enumerate().map(element).collect::<Result<_>>()?;
            let results = p.given(elements).formula(entry)?;
            p.ensure_count(results.len(), op.results.len(), "result")?;
            let declared = results.into_iter().zip(&op.result_types).map(|(element, ty)| {
                sizes.push(match &element {
                    Element::Index(size) if *ty == Type::Index && !size.varies() => {
                        Some(size.clone())
                    }
                    _ => None,
                });
                p.declared_as(element, ty)
            });
            declared.collect()
        })?;
        let result = |(k, (array, size))| match size {
            Some(size) => Ok(Item::Size(size)),
            None => self.stored(k, array).map(Item::Array),
        };
        arrays.into_iter().zip(sizes).enumerate().map(result).collect()
    }

    /// The operation's one formula, over `operands` in place of its own, broadcast as in NumPy.
    pub fn broadcast_formula(&mut self, operands: &[Array]) -> Result<Array> {
        let shapes: Vec<_> = operands.iter().map(|&x| self.shape(x)).collect();
        let (shape, entry) = (self.b.broadcast_shapes(&shapes)?, crate::dialects::entry(self)?);
        self.map(&shape, |p, index| {
            let elements = operands.iter().map(|&array| p.read_broadcast(array, index)).collect();
            Ok(p.given(elements).formula(entry)?.remove(0))
        })
    }

    /// The one shape of those among `shapes` that have axes.
    fn common_shape(&mut self, shapes: Vec<Vec<Size>>) -> Result<Vec<Size>> {
        let mut shapes = shapes.into_iter().filter(|shape| !shape.is_empty());
        let first = shapes.next().unwrap_or_default();
        shapes.try_fold(first, |a, b| self.b.equate_all(&a, &b, "the operands must have one shape"))
    }
}
