//! Operators on the corresponding elements of several tensors, which are broadcast together.

use eyrie_graph::build::accumulator;
use eyrie_graph::{Builder, ElementType, Result, ScalarOp, Size, TensorExt, Value, formula};

use super::over::Term;
use super::unary::{chosen_gelu, swish};
use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("Add", "", |b, n| binary(b, n, ScalarOp::Add)),
    op("Sub", "", |b, n| binary(b, n, ScalarOp::Sub)),
    op("Mul", "", |b, n| binary(b, n, ScalarOp::Mul)),
    op("Div", "", |b, n| binary(b, n, ScalarOp::Div)),
    op("Mod", "fmod", modulo),
    op("Pow", "", pow),
    op("And", "", |b, n| binary(b, n, ScalarOp::And)),
    op("Or", "", |b, n| binary(b, n, ScalarOp::Or)),
    op("Xor", "", |b, n| binary(b, n, ScalarOp::Xor)),
    op("BitwiseAnd", "", |b, n| binary(b, n, ScalarOp::And)),
    op("BitwiseOr", "", |b, n| binary(b, n, ScalarOp::Or)),
    op("BitwiseXor", "", |b, n| binary(b, n, ScalarOp::Xor)),
    op("BitShift", "direction", |b, n| {
        n.require("direction")?;
        binary(b, n, n.choice("direction", &[("LEFT", ScalarOp::Shl), ("RIGHT", ScalarOp::Shr)])?)
    }),
    op("Equal", "", |b, n| binary(b, n, ScalarOp::Eq)),
    op("Less", "", |b, n| binary(b, n, ScalarOp::Lt)),
    op("LessOrEqual", "", |b, n| binary(b, n, ScalarOp::Le)),
    op("Greater", "", |b, n| b.elementwise(n.first()?, |e, [x, y]| e.lt(y, x))),
    op("GreaterOrEqual", "", |b, n| b.elementwise(n.first()?, |e, [x, y]| e.le(y, x))),
    op("Where", "", |b, n| b.elementwise(n.first()?, |e, [c, x, y]| e.select(c, x, y))),
    op("Min", "", |b, n| combine(b, &n.all()?, ScalarOp::Min)),
    op("Max", "", |b, n| combine(b, &n.all()?, ScalarOp::Max)),
    op("Sum", "", |b, n| sum(b, n, 1)),
    op("Mean", "", |b, n| sum(b, n, n.inputs.len())),
    op("GeGLU", "approximate", |b, n| gated(b, n, chosen_gelu(n)?)),
    op("SwiGLU", "alpha", |b, n| gated(b, n, |e, x| swish(e, x, n.float("alpha", 1.0)))),
    op("Clip", "min max", clip),
    op("PRelu", "", prelu),
];

fn binary(b: &mut Builder, n: &Node, op: ScalarOp) -> Result<Value> {
    combine(b, &n.first::<2>()?, op)
}

/// `op` of all of `operands`, from left to right. There is at least one.
pub fn combine(b: &mut Builder, operands: &[Value], op: ScalarOp) -> Result<Value> {
    let mut rest = operands[1..].iter();
    rest.try_fold(operands[0], |x, &y| b.elementwise([x, y], |e, pair| e.apply(op, &pair)))
}

fn sum(b: &mut Builder, n: &Node, divisor: usize) -> Result<Value> {
    let ty = b.element(n.input(0)?);
    let terms = n.all()?.into_iter().map(|x| b.cast(x, accumulator(b.element(x))));
    let terms = terms.collect::<Result<Vec<_>>>()?;
    let mut total = combine(b, &terms, ScalarOp::Add)?;
    if divisor > 1 {
        let divisor = divisor as f64;
        total = b.elementwise([total], |e, [x]| formula!(e, div(x, divisor)))?;
    }
    b.cast(total, ty)
}

/// With `fmod` the result has the sign of the dividend, and without it that of the divisor.
fn modulo(b: &mut Builder, n: &Node) -> Result<Value> {
    b.elementwise(n.first()?, |e, [x, y]| {
        let rest = e.rem(x, y);
        if n.flag("fmod", false) {
            return rest;
        }
        let opposed = formula!(e, and(ne(rest, 0.0), ne(lt(rest, 0.0), lt(y, 0.0))));
        let rest = formula!(e, select(opposed, add(rest, y), rest));
        if !e.ty(x).is_float() {
            return rest;
        }
        formula!(e, select(lt(y, 0.0), neg(abs(rest)), abs(rest)))
    })
}

fn pow(b: &mut Builder, n: &Node) -> Result<Value> {
    let [base, exponent] = n.first()?;
    let (ty, exponent_type) = (b.element(base), b.element(exponent));
    let single = b.ty(exponent).element_count() == 1;
    let power = single.then(|| b.evaluate(exponent)?.literal(0)).flatten().map(|x| x.to_f64());
    let common = match (ty.is_float(), exponent_type.is_float()) {
        _ if accumulator(ty) == accumulator(exponent_type) => accumulator(ty),
        (false, false) => ElementType::I64,
        _ => ElementType::F64,
    };
    b.elementwise([base, exponent], |e, [x, y]| {
        let wide = e.widen(x);
        let result = match power {
            Some(2.0) => e.mul(wide, wide),
            Some(3.0) => formula!(e, mul(mul(wide, wide), wide)),
            _ => {
                let (x, y) = (e.cast(x, common), e.cast(y, common));
                e.pow(x, y)
            }
        };
        e.cast(result, ty)
    })
}

fn gated(b: &mut Builder, n: &Node, activation: impl Term) -> Result<Value> {
    let [gate, x] = n.first()?;
    b.equate_all(&b.shape(gate), &b.shape(x), "the gate must have the value's shape")?;
    b.elementwise([gate, x], |e, [gate, x]| {
        let gate = e.widen(gate);
        let gate = activation(e, gate);
        let y = e.wide_mul(gate, x);
        e.cast(y, e.ty(x))
    })
}

/// Before opset 7, a vector of slopes has one for each channel.
fn prelu(b: &mut Builder, n: &Node) -> Result<Value> {
    let [x, mut slope] = n.first()?;
    if n.opset < 7 && b.rank(slope) == 1 && b.rank(x) > 2 {
        slope = b.reshape(slope, &[b.shape(slope), vec![Size::ONE; b.rank(x) - 2]].concat())?;
    }
    b.elementwise([x, slope], |e, [x, slope]| formula!(e, select(lt(x, 0.0), mul(x, slope), x)))
}

/// Where the bounds cross, the upper one wins.
fn clip(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.input(0)?;
    let bounds = [(n.scalar(b, 1)?, "min", ScalarOp::Max), (n.scalar(b, 2)?, "max", ScalarOp::Min)];
    b.elementwise([x], |e, [x]| {
        bounds.into_iter().fold(x, |x, (input, name, op)| {
            let bound = match (input, n.number(name)) {
                (Some(input), _) => e.load(input, &[]),
                (None, Some(bound)) => e.number(x, bound),
                (None, None) => return x,
            };
            e.apply(op, &[x, bound])
        })
    })
}
