//! Scalar formulas that the dialects share. docs/numerics.md says how exact they are.
//!
//! [`operation`] has whole operations, ready for a table. [`element`] has arithmetic on elements
//! that are real or complex, and the rest take scalars.

pub mod bits;
mod coefficients;
pub mod complex;
pub mod element;
pub mod gamma;
pub mod operation;
pub mod real;
pub mod special;
pub mod trigonometry;

use eyrie_graph::{BodyBuilder, ElementType, Scalar, formula};

/// `function` of `x`, computed in at least `f32` and rounded once.
pub fn widely(
    e: &mut BodyBuilder,
    x: Scalar,
    function: impl FnOnce(&mut BodyBuilder, Scalar) -> Scalar,
) -> Scalar {
    let wide = e.widen(x);
    let y = function(e, wide);
    e.cast(y, e.ty(x))
}

/// `function` of `x`, computed in a type with digits to spare, if there is one.
fn finely(
    e: &mut BodyBuilder,
    x: Scalar,
    function: fn(&mut BodyBuilder, Scalar) -> Scalar,
) -> Scalar {
    match e.ty(x) {
        ElementType::F32 => in_double(e, [x], |e, [x]| function(e, x)),
        _ => widely(e, x, function),
    }
}

/// `function` of `operands`, computed in `f64` and rounded once.
fn in_double<const N: usize>(
    e: &mut BodyBuilder,
    operands: [Scalar; N],
    function: impl FnOnce(&mut BodyBuilder, [Scalar; N]) -> Scalar,
) -> Scalar {
    let wide = operands.map(|x| e.cast(x, ElementType::F64));
    let y = function(e, wide);
    e.cast(y, e.ty(operands[0]))
}

/// A polynomial in the distance from `centre`.
struct Polynomial {
    centre: f64,
    /// The highest power comes first.
    coefficients: &'static [f64],
}

impl Polynomial {
    fn at(&self, e: &mut BodyBuilder, x: Scalar) -> Scalar {
        let t = formula!(e, sub(x, { self.centre }));
        horner(e, t, self.coefficients.iter().copied())
    }
}

fn horner(e: &mut BodyBuilder, t: Scalar, mut coefficients: impl Iterator<Item = f64>) -> Scalar {
    let first = e.number(t, coefficients.next().unwrap_or_default());
    coefficients.fold(first, |sum, coefficient| formula!(e, fma(sum, t, coefficient)))
}
