//! Builds tensors and combiners from scalar code that may be complex, run regions, and fail.

use eyrie_graph::Body;

use crate::prelude::*;

impl Node<'_> {
    /// The array of `shape` whose element at each index is `element(index)`.
    pub fn map(
        &mut self,
        shape: &[Size],
        element: impl FnOnce(&mut Point, &[Size]) -> Result<Element>,
    ) -> Result<Array> {
        Ok(self.structured(shape, &[], None, |p, index, _| Ok(vec![element(p, index)?]))?[0])
    }

    /// Like [`Builder::structured`]. To the reduction, a complex element is two.
    pub fn structured(
        &mut self,
        parallel: &[Size],
        reduced: &[Size],
        reduction: Option<Reduction>,
        elements: impl FnOnce(&mut Point, &[Size], &[Size]) -> Result<Vec<Element>>,
    ) -> Result<Vec<Array>> {
        let Node { b, op, program, state } = self;
        let mut made = Ok(Vec::new());
        let values = b.structured(parallel, reduced, reduction, |e, index, inner| {
            Point::start(e, (op, program, state), [index, inner].concat().into(), |p| {
                made = elements(p, index, inner);
                made.iter().flatten().flat_map(|element| p.parts(element)).collect()
            })
        });
        let (made, mut values) = (made?, values?.into_iter());
        let array = |element: &Element| match element {
            Element::Complex(..) => Some(Array::Complex(values.next()?, values.next()?)),
            _ => values.next().map(Array::Real),
        };
        Ok(made.iter().map_while(array).collect())
    }

    /// A combiner or a comparison over arguments with the element types of `types`. To the body, a
    /// complex argument or result is two.
    pub fn body_over(
        &self,
        types: &[&Type],
        results: impl FnOnce(&mut Point, Vec<Element>) -> Result<Vec<Element>>,
    ) -> Result<Body> {
        let storage = types.iter().map(|ty| self.storage(ty)).collect::<Result<Vec<_>>>()?;
        let mut made = Ok(Vec::new());
        let body = self.b.binary_body(&[], |e, _, _| {
            let mut positions = 0..;
            let mut next = |ty| e.argument(positions.next().unwrap_or_default(), ty);
            let arguments = types.iter().zip(storage).map(|(ty, storage)| match ty.is_complex() {
                true => Element::Complex(next(storage), next(storage)),
                false => Element::Real(next(storage)),
            });
            let arguments = arguments.collect();
            Point::start(e, (self.op, self.program, self.state), [].into(), |p| {
                made = results(p, arguments);
                made.iter().flatten().flat_map(|element| p.parts(element)).collect()
            })
        });
        made.map(|_| body)
    }
}

/// The results of a copy of `body`, from [`Node::body_over`], that is given `arguments`.
pub fn apply(e: &mut BodyBuilder, body: &Body, arguments: &[Scalar]) -> Vec<Scalar> {
    e.inline(body, &[], &mut |e, node, ty| match node {
        eyrie_graph::Node::Argument(k) if k < arguments.len() => arguments[k],
        _ => e.push(node, ty),
    })
}
