//! Random elementwise operations.

use eyrie_graph::ScalarOp::{self, *};
use eyrie_graph::{BodyBuilder, ElementType, Result, Scalar, Size, Value};

use super::case::{Arithmetic, Case};

/// One of `ops` that takes `ty`.
fn choose(case: &mut Case, ops: &[ScalarOp], ty: ElementType) -> ScalarOp {
    let takes = |op: &ScalarOp| op.accepts(&vec![ty; op.arity()], op.result_type(&[ty]).unwrap());
    case.pick(&ops.iter().copied().filter(takes).collect::<Vec<_>>())
}

/// `|x| + 1`, which keeps logarithms, roots and quotients away from their poles.
fn positive(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    let (magnitude, one) = (e.abs(x), e.number(x, 1.0));
    e.add(magnitude, one)
}

pub fn unary(case: &mut Case, x: Value) -> Result<Value> {
    let ops: &[_] = match case.arithmetic {
        Arithmetic::Exact => {
            &[Neg, Abs, Sqrt, Floor, Ceil, RoundEven, Not, Popcount, Max, Max, Mul]
        }
        Arithmetic::Close => {
            &[Neg, Max, Mul, Sqrt, Exp, Log, Tanh, Erf, Sin, Cos, Expm1, Log1p, Tan]
        }
    };
    let op = choose(case, ops, case.builder.element(x));
    let (number, close) = (case.pick(&[0.0, 0.5, 1.0, -1.0]), case.arithmetic == Arithmetic::Close);
    case.builder.elementwise([x], |e, [x]| {
        let operand = match op {
            Exp | Expm1 => {
                let magnitude = e.abs(x);
                e.neg(magnitude)
            }
            Sqrt | Log | Log1p if close => positive(e, x),
            Tan => e.tanh(x),
            _ => x,
        };
        let operands = [operand, e.number(x, number)];
        e.apply(op, &operands[..op.arity()])
    })
}

pub fn binary(case: &mut Case, x: Value) -> Result<Value> {
    let ty = case.builder.element(x);
    let ops: &[_] = match case.arithmetic {
        Arithmetic::Exact => &[Add, Add, Sub, Mul, Div, Rem, Min, Max, Fma, Xor, And, Shr, Lt, Ne],
        Arithmetic::Close => &[Add, Add, Add, Sub, Mul, Div, Max, Atan2, Pow],
    };
    let (op, y) = (choose(case, ops, ty), partner(case, x)?);
    let selects = case.one_in(2);
    case.builder.elementwise([x, y], |e, [x, y]| {
        let (x, y) = match op {
            Div | Atan2 if ty.is_float() => (x, positive(e, y)),
            Pow => (positive(e, x), e.tanh(y)),
            _ => (x, y),
        };
        let result = e.apply(op, &[x, y, x][..op.arity()]);
        if op.is_comparison() && selects { e.select(result, y, x) } else { result }
    })
}

/// Something that broadcasts to `x`: an earlier value, a position, or a new operand.
pub fn partner(case: &mut Case, x: Value) -> Result<Value> {
    let (ty, shape) = (case.builder.element(x), case.builder.shape(x));
    let fits = |&value: &Value| {
        let own = case.builder.shape(value);
        let mut pairs = own.iter().rev().zip(shape.iter().rev());
        value != x && own.len() <= shape.len() && pairs.all(|(own, size)| own == size || *own == 1)
    };
    let earlier: Vec<_> = case.earlier.iter().copied().filter(fits).collect();
    if !earlier.is_empty() && !case.one_in(3) {
        let value = case.pick(&earlier);
        return case.builder.cast(value, ty);
    }
    if case.one_in(8) {
        return case.builder.map(&shape, |e, index| {
            let position = e.index(index.iter().cloned().sum::<Size>().modulo(3));
            e.cast(position, ty)
        });
    }
    let first = case.random.usize(..=shape.len());
    let size = |size: &Size| match case.random.u8(..8) {
        0..2 => Size::ONE,
        // Whether this one is stretched is known only at run time.
        2 if case.is_given(size) => {
            let values = [0, 1, 2].map(|call| match case.one_in(2) {
                true => case.value(size, call) as usize,
                false => 1,
            });
            Some(case.varying(0, values))
                .filter(|own| own.as_symbol().is_some())
                .unwrap_or(1.into())
        }
        _ => size.clone(),
    };
    let own: Vec<_> = shape[first..].iter().map(size).collect();
    let data = case.any_data();
    let operand = case.operand(ty, &own, data);
    if own.iter().zip(&shape[first..]).all(|(own, size)| own == size || *own == 1) {
        return Ok(operand);
    }
    case.builder.map(&shape, |e, index| e.load_broadcast(operand, index))
}

pub fn convert(case: &mut Case, x: Value) -> Result<Value> {
    let ty = case.any_type();
    case.builder.cast(x, ty)
}
