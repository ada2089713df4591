//! Index arithmetic, ordered so that what an inner loop does not change is computed outside it.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use eyrie_graph::{Atom, ElementType, Literal, ScalarOp, Size, Term};
use eyrie_kernel::{Inst, Type, Value};

use super::{Emitter, LANE};

/// A coefficient with more terms than this is worked out by the host. LLVM's analysis of loops
/// takes minutes over long polynomials.
const MOST_TERMS: usize = 4;

/// Whether `atom` is the same throughout a dispatch.
fn is_fixed(atom: &Atom) -> bool {
    !matches!(atom, Atom::Axis { .. } | Atom::Data { .. }) && !atom.operands().any(Size::varies)
}

/// Whether no symbol is in `size`, or in the extent of an axis of it.
fn has_static_range(size: &Size) -> bool {
    !size.any(&|atom| match atom {
        Atom::Axis { extent, .. } => !has_static_range(extent),
        _ => matches!(atom, Atom::Symbol(_)),
    })
}

/// `term` without the factors that vary.
fn fixed_part(term: &Term) -> Size {
    let fixed = term.factors().iter().filter(|atom| is_fixed(atom));
    fixed.fold(term.coefficient().into(), |product: Size, atom| product * Size::from(atom.clone()))
}

impl Emitter {
    /// The value of a size that reads no data.
    pub fn size(&mut self, size: &Size) -> Value {
        self.size_with(size, &[])
    }

    /// The value of `size` as an element of a tensor, which is an `i64`.
    pub(super) fn size_as_data(&mut self, size: &Size, data: &[Value]) -> Value {
        self.is_wide = true;
        let value = self.size_with(size, data);
        self.is_wide = false;
        value
    }

    /// The type that sizes are computed in.
    fn element(&self) -> ElementType {
        if self.is_wide { ElementType::I64 } else { self.b.index_type().element() }
    }

    /// Whether `size` would be computed in 32 bits, and its static range needs more.
    pub(super) fn outgrows_indices(&self, size: &Size) -> bool {
        let fits = |bound: i64| i32::try_from(bound).is_ok();
        self.element() == ElementType::I32
            && has_static_range(size)
            && !(fits(size.lower_bound()) && fits(size.upper_bound()))
    }

    fn integer(&mut self, number: i64) -> Value {
        match self.is_wide {
            true => self.b.literal(Literal::from_int(ElementType::I64, number.into()), 1),
            false => self.b.index(number),
        }
    }

    /// The value of `size`, given those of the body's nodes so far. It is a vector if lanes differ.
    pub(super) fn size_with(&mut self, size: &Size, data: &[Value]) -> Value {
        let mut parts = self.parts(size, data);
        parts.push(self.integer(size.constant_term()));
        parts.sort_by_key(|&part| self.b.ty(part).lanes());
        self.combine(ScalarOp::Add, parts)
    }

    /// `view`, moved on by a scalar `offset`. The constant goes last, where addressing takes it.
    pub fn advance(&mut self, view: Value, offset: &Size, data: &[Value]) -> Value {
        let mut parts = self.parts(offset, data);
        parts.push(self.b.index(offset.constant_term()));
        parts.into_iter().fold(view, |view, part| self.b.advance(view, part))
    }

    /// The sum of the terms that belong to each loop, outermost first.
    fn parts(&mut self, size: &Size, data: &[Value]) -> Vec<Value> {
        let mut by_variables = BTreeMap::<Vec<&Atom>, Vec<&Term>>::new();
        for term in size.terms() {
            let variables = term.factors().iter().filter(|atom| !is_fixed(atom));
            by_variables.entry(variables.collect()).or_default().push(term);
        }
        let mut terms = Vec::new();
        for (variables, alike) in by_variables {
            if alike.len() > MOST_TERMS {
                let coefficient = self.constant(alike.into_iter().map(fixed_part).sum());
                terms.push(self.product(coefficient, variables, data));
                continue;
            }
            for term in alike {
                let coefficient = self.integer(term.coefficient());
                terms.push(self.product(coefficient, term.factors(), data));
            }
        }
        terms.sort_by_key(|&term| self.rank(term));
        let groups: Vec<_> =
            terms.chunk_by(|&a, &b| self.rank(a) == self.rank(b)).map(<[_]>::to_vec).collect();
        groups.into_iter().map(|group| self.combine(ScalarOp::Add, group)).collect()
    }

    fn product<'a>(
        &mut self,
        coefficient: Value,
        atoms: impl IntoIterator<Item = &'a Atom>,
        data: &[Value],
    ) -> Value {
        let mut factors = vec![coefficient];
        factors.extend(atoms.into_iter().map(|atom| self.atom(atom, data)));
        factors.sort_by_key(|&factor| self.rank(factor));
        self.combine(ScalarOp::Mul, factors)
    }

    /// Scalars come before vectors, and outer loops' values before inner ones'.
    fn rank(&self, value: Value) -> (usize, usize) {
        (self.b.ty(value).lanes(), self.b.depth(value))
    }

    fn combine(&mut self, op: ScalarOp, values: Vec<Value>) -> Value {
        let combined = values.into_iter().reduce(|a, b| self.b.apply(op, &[a, b]));
        combined.expect("a sum or a product has a first operand")
    }

    fn atom(&mut self, atom: &Atom, data: &[Value]) -> Value {
        if is_fixed(atom) {
            return self.constant(atom.clone().into());
        }
        // Sums and products may wrap on the way to an index, but not on the way to a division or
        // a comparison. A view of a broadcast can have more elements than any tensor.
        let compares_or_divides =
            matches!(atom, Atom::Div(..) | Atom::Mod(..) | Atom::Min(..) | Atom::Max(..));
        if compares_or_divides && atom.operands().any(|operand| self.outgrows_indices(operand)) {
            let wide = self.size_as_data(&atom.clone().into(), data);
            return self.b.cast(wide, self.element());
        }
        let mut binary = |op, a: &Size, b: &Size| {
            let operands = [self.size_with(a, data), self.size_with(b, data)];
            self.b.apply(op, &operands)
        };
        match atom {
            Atom::Min(a, b) => binary(ScalarOp::Min, a, b),
            Atom::Max(a, b) => binary(ScalarOp::Max, a, b),
            Atom::Symbol(_) => self.constant(atom.clone().into()),
            Atom::Axis { number: LANE, extent } => {
                let lanes = extent.as_usize().expect("a vector's length is static");
                self.b.pure(Inst::Iota, Type::Data(self.element(), lanes))
            }
            Atom::Axis { number, .. } => self.b.cast(self.counters[number - 1], self.element()),
            Atom::Data { scalar, extent } => {
                let (last, first) = (self.size_with(&(extent - 1), data), self.integer(0));
                let [last, first] = [last, first].map(|x| self.b.cast(x, ElementType::I64));
                let below = self.b.apply(ScalarOp::Min, &[data[scalar.index()], last]);
                let clamped = self.b.apply(ScalarOp::Max, &[below, first]);
                self.b.cast(clamped, self.element())
            }
            Atom::Div(x, divisor) => self.floor_div(x, divisor, data),
            Atom::Mod(x, divisor) => {
                let operands = [self.floor_div(x, divisor, data), self.size_with(divisor, data)];
                let operands = [self.size_with(x, data), self.b.apply(ScalarOp::Mul, &operands)];
                self.b.apply(ScalarOp::Sub, &operands)
            }
        }
    }

    /// A size that is the same throughout the dispatch, and so is left to the host.
    pub fn constant(&mut self, size: Size) -> Value {
        let position =
            self.constants.iter().position(|known| *known == size).unwrap_or_else(|| {
                self.constants.push(size);
                self.constants.len() - 1
            });
        self.b.pure(Inst::Constant(position), Type::Data(self.element(), 1))
    }

    /// Divides as unsigned, which is cheaper. For a negative `x`, `x / d` is `!(!x / d)`.
    fn floor_div(&mut self, x: &Size, divisor: &Size, data: &[Value]) -> Value {
        let (value, divisor) = (self.size_with(x, data), self.size_with(divisor, data));
        let signed = self.element();
        let unsigned = if signed == ElementType::I64 { ElementType::U64 } else { ElementType::U32 };
        let sign = (!x.is_nonnegative()).then(|| {
            let shift = self.integer(i64::from(signed.bits()) - 1);
            self.b.apply(ScalarOp::Shr, &[value, shift])
        });
        let flip = |e: &mut Self, value| {
            sign.map_or(value, |sign| e.b.apply(ScalarOp::Xor, &[value, sign]))
        };
        let operands = [flip(self, value), divisor].map(|x| self.b.cast(x, unsigned));
        let quotient = self.b.apply(ScalarOp::Div, &operands);
        let quotient = self.b.cast(quotient, signed);
        flip(self, quotient)
    }
}
