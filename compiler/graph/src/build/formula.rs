//! Scalar code written as formulas, so that a lowering reads like its operator's definition.

use crate::{BodyBuilder, Scalar, ScalarOp};

/// Builds scalar code with a [`BodyBuilder`]: `formula!(e, div(x, add(1.0, exp(neg(x)))))`.
///
/// A call is the [`ScalarOp`] of that name, and anything else is a [`Scalar`] or an `f64`, in
/// braces if it is more than one token. A number takes the type of the call's last operand that
/// is not one.
#[macro_export]
macro_rules! formula {
    ($e:ident, $op:ident($($operand:tt $(($($inner:tt)*))?),*)) => {{
        let operands = [$($crate::build::formula::Operand::from($crate::formula!($e, $operand $(($($inner)*))?))),*];
        $crate::build::formula::apply($e, stringify!($op), operands)
    }};
    ($e:ident, { $operand:expr }) => { $operand };
    ($e:ident, $operand:expr) => { $operand };
}

/// What a formula calls an operation on.
#[derive(Clone, Copy)]
pub enum Operand {
    Scalar(Scalar),
    Number(f64),
}

impl From<Scalar> for Operand {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl From<f64> for Operand {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

/// One call of a formula.
pub fn apply<const N: usize>(e: &mut BodyBuilder, name: &str, operands: [Operand; N]) -> Scalar {
    let op = ScalarOp::ALL.iter().find(|op| op.name() == name && op.arity() == N);
    let like = operands.iter().rev().find_map(|operand| match operand {
        Operand::Scalar(scalar) => Some(*scalar),
        Operand::Number(_) => None,
    });
    let operands = operands.map(|operand| match operand {
        Operand::Scalar(scalar) => scalar,
        Operand::Number(number) => e.number(like.expect("a formula has a typed operand"), number),
    });
    e.apply(*op.expect("a formula calls scalar operations"), &operands)
}
