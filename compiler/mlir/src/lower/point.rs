//! An operation in a scalar region, and its operands.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use eyrie_mlir_text::ValueId;

use super::State;
use crate::entry::OnElements;
use crate::prelude::*;
use crate::program::Program;
use crate::{dialects, entry::OnTensors};

/// An operation at one point of an iteration space. It derefs to the builder of the body.
pub struct Point<'a, 'v> {
    pub e: &'a mut BodyBuilder<'v>,
    pub op: &'a Operation,
    /// The position that `linalg.index` reads. At first, the parallel and then the reduced axes.
    pub iteration: Rc<[Size]>,
    /// Inside a branch, whether it is the one taken. Both are computed, but only that one can fail.
    pub taken: Option<Scalar>,
    /// The operands, if they are not the operation's own.
    given: Option<Vec<Element>>,
    program: &'a Program<'a>,
    state: &'a State,
    elements: &'a mut HashMap<ValueId, Element>,
}

impl<'a> Site<'a> for Point<'a, '_> {
    fn operation(&self) -> &'a Operation {
        self.op
    }

    fn program(&self) -> &'a Program<'a> {
        self.program
    }

    fn operand_count(&self) -> usize {
        self.given.as_ref().map_or(self.op.operands.len(), Vec::len)
    }
}

impl<'v> Deref for Point<'_, 'v> {
    type Target = BodyBuilder<'v>;

    fn deref(&self) -> &Self::Target {
        self.e
    }
}

impl DerefMut for Point<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.e
    }
}

impl<'v> Point<'_, 'v> {
    /// Calls `build` at `op`, in a body of which nothing has been made yet.
    pub(super) fn start<T>(
        e: &mut BodyBuilder<'v>,
        (op, program, state): (&Operation, &Program, &State),
        iteration: Rc<[Size]>,
        build: impl FnOnce(&mut Point<'_, 'v>) -> T,
    ) -> T {
        let elements = &mut HashMap::new();
        build(&mut Point { e, op, iteration, taken: None, given: None, program, state, elements })
    }

    /// What any scalar in sight stands for, inside the region or outside.
    pub fn lookup(&mut self, value: ValueId) -> Result<Element> {
        if let Some(element) = self.elements.get(&value) {
            return Ok(element.clone());
        }
        match self.state.items.get(&value) {
            Some(Item::Size(size)) => Ok(size.clone().into()),
            Some(&Item::Array(array)) if self.values()[array.first()].shape.is_empty() => Ok(self
                .each_part(array, |p, part| match p.state.uniform.get(&part) {
                    Some(&literal) => p.literal(literal),
                    None => p.load(part, &[]),
                })),
            _ => Err(self.error("in a scalar region, the operands must be scalars")),
        }
    }

    /// Operand `k`.
    pub fn operand(&mut self, k: usize) -> Result<Element> {
        match self.given.as_ref().and_then(|given| given.get(k)) {
            Some(element) => Ok(element.clone()),
            None => self.lookup(self.operand_id(k)?),
        }
    }

    /// All the operands.
    pub fn elements(&mut self) -> Result<Vec<Element>> {
        (0..self.operand_count()).map(|k| self.operand(k)).collect()
    }

    /// All the operands, of which there must be `N`.
    pub fn operands<const N: usize>(&mut self) -> Result<[Element; N]> {
        self.elements()?.try_into().map_err(|_| self.error(format!("expected {N} operands")))
    }

    /// Like [`operands`](Self::operands), where none is complex. An index becomes an `i64`.
    pub fn reals<const N: usize>(&mut self) -> Result<[Scalar; N]> {
        let reals =
            self.operands::<N>()?.iter().map(|x| self.real_of(x)).collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|k| reals[k]))
    }

    /// Operand `k`, which is not complex.
    pub fn real(&mut self, k: usize) -> Result<Scalar> {
        let element = self.operand(k)?;
        self.real_of(&element)
    }

    /// Operand `k`, a whole tensor from outside the region.
    pub fn array(&self, k: usize) -> Result<Array> {
        let value = self.operand_id(k)?;
        // A callee's value may also be left over from a call outside the region.
        match self.state.items.get(&value).filter(|_| !self.elements.contains_key(&value)) {
            Some(&Item::Array(array)) => Ok(array),
            _ => Err(self.error("in a scalar region, a tensor must come from outside")),
        }
    }

    pub fn real_of(&mut self, element: &Element) -> Result<Scalar> {
        match self.parts(element)[..] {
            [x] => Ok(x),
            _ => Err(self.error("an operand cannot be complex")),
        }
    }

    /// The one or two scalars of `element`.
    pub fn parts(&mut self, element: &Element) -> Vec<Scalar> {
        match element {
            Element::Real(x) => vec![*x],
            Element::Complex(re, im) => vec![*re, *im],
            Element::Index(size) => vec![self.index(size)],
        }
    }

    /// The element of `array` at `index`, which the caller has made sure is in bounds.
    pub fn read(&mut self, array: Array, index: &[Size]) -> Element {
        self.each_part(array, |p, part| p.load(part, index))
    }

    /// Like [`read`](Self::read), for an `array` that is broadcast to the shape that `index` is in.
    pub fn read_broadcast(&mut self, array: Array, index: &[Size]) -> Element {
        self.each_part(array, |p, part| p.load_broadcast(part, index))
    }

    /// The element whose parts `read` gives from those of `array`.
    pub fn each_part(
        &mut self,
        array: Array,
        mut read: impl FnMut(&mut Self, Value) -> Scalar,
    ) -> Element {
        match array {
            Array::Real(x) => Element::Real(read(self, x)),
            Array::Complex(re, im) => Element::Complex(read(self, re), read(self, im)),
        }
    }

    /// What `region` yields for `arguments`, as scalar code. A tensor of rank 0 counts as a scalar.
    pub fn run(&mut self, region: &Region, arguments: &[Element]) -> Result<Vec<Element>> {
        let block = self.only_block(region)?;
        self.define(&block.arguments, arguments.to_vec(), "argument")?;
        let (operations, terminator) = dialects::split_terminator(block);
        self.state.descend(self)?;
        let outcome = operations.iter().try_for_each(|op| self.lower(op));
        self.state.ascend();
        outcome?;
        terminator.iter().flat_map(|op| &op.operands).map(|&value| self.lookup(value)).collect()
    }

    /// The same operation, on `operands` in place of its own.
    pub fn given(&mut self, operands: Vec<Element>) -> Point<'_, 'v> {
        Point { given: Some(operands), ..self.at(self.op) }
    }

    /// How many operations of the function have been lowered.
    pub fn operations_so_far(&self) -> usize {
        self.state.operations.get()
    }

    /// Another operation, at the same point.
    fn at<'p>(&'p mut self, op: &'p Operation) -> Point<'p, 'v> {
        let (iteration, taken) = (self.iteration.clone(), self.taken);
        let Point { e, program, state, elements, .. } = self;
        Point { e, op, iteration, taken, given: None, program, state, elements }
    }

    fn lower(&mut self, op: &Operation) -> Result<()> {
        let mut p = self.at(op);
        p.state.step(&p)?;
        let entry = dialects::entry(&p)?;
        let mut types = op.operands.iter().chain(&op.results).map(|&value| p.type_of(value));
        let is_quantized = matches!(entry.on_tensors, OnTensors::Mapped)
            && types.any(|ty| ty.quantization().is_some());
        let results = if is_quantized { p.expressed_formula(entry) } else { p.formula(entry) }?;
        p.define(&op.results, results, "result")
    }

    pub fn formula(&mut self, entry: &Entry) -> Result<Vec<Element>> {
        match entry.on_elements {
            OnElements::One(formula) => Ok(vec![formula(self)?]),
            OnElements::Many(formulas) => formulas(self),
            OnElements::Refused => Err(self.error("this is not supported in a scalar region")),
        }
    }

    /// Makes `values` stand for `elements`, which must have their declared types.
    fn define(&mut self, values: &[ValueId], elements: Vec<Element>, role: &str) -> Result<()> {
        self.ensure_count(values.len(), elements.len(), role)?;
        for (&value, element) in values.iter().zip(elements) {
            let ty = self.type_of(value);
            let element = self.declared_as(element, ty)?;
            let (first, is_complex) = match element {
                Element::Real(x) => (self.ty(x), false),
                Element::Complex(re, _) => (self.ty(re), true),
                Element::Index(_) => (ElementType::I64, false),
            };
            if (first, is_complex) != (self.storage(ty)?, ty.is_complex()) || !ty.shape().is_empty()
            {
                let kind = if is_complex { "complex " } else { "" };
                return Err(
                    self.error(format!("the {role} is declared as {ty}, but is {kind}{first}"))
                );
            }
            self.elements.insert(value, element);
        }
        Ok(())
    }

    /// Only what has the type `index` stays a size: other integers must wrap.
    pub(super) fn declared_as(&mut self, element: Element, ty: &Type) -> Result<Element> {
        match element {
            Element::Index(size) if *ty.element() != Type::Index => {
                let (index, storage) = (self.index(size), self.storage(ty)?);
                Ok(self.cast(index, storage).into())
            }
            _ => Ok(element),
        }
    }
}
