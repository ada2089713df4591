//! Random scalar programs: any exact operation on any type, with one result or two.

use eyrie_graph::ScalarOp::{self, *};
use eyrie_graph::{BodyBuilder, ElementType, ElementTypeExt, Result, Scalar, Value, formula};
use fastrand::Rng;

use super::case::Case;
use super::data::Data;
use super::elementwise::partner;

pub fn expression(case: &mut Case, x: Value) -> Result<Value> {
    let (shape, y) = (case.builder.shape(x), partner(case, x)?);
    let (types, results) = ([(); 3].map(|()| case.any_type()), case.pick(&[1, 1, 1, 2]));
    let random = &mut case.random;
    let results = case.builder.structured(&shape, &[], None, |e, index, _| {
        let mut scalars = vec![e.load_broadcast(y, index), e.load(x, index)];
        for _ in 0..random.usize(1..=6) {
            let next = operation(e, random, &scalars, &types);
            scalars.push(next);
        }
        scalars.split_off(scalars.len() - results)
    })?;
    results[1..].iter().for_each(|&other| case.output(other));
    Ok(results[0])
}

/// An operation on the last of `scalars`, and others of them or literals.
fn operation(
    e: &mut BodyBuilder,
    random: &mut Rng,
    scalars: &[Scalar],
    types: &[ElementType],
) -> Scalar {
    let last = scalars[scalars.len() - 1];
    let ty = e.ty(last);
    // `DotBf16` may flush subnormals, and so has no one right answer.
    let is_exact = |op: ScalarOp| op != DotBf16 && !(op.is_transcendental() && ty.is_float());
    let takes = |op: ScalarOp| {
        op.result_type(&[ty]).is_none_or(|result| op.accepts(&vec![ty; op.arity()], result))
    };
    let ops = ScalarOp::ALL.iter().copied().filter(|&op| op == Select || is_exact(op) && takes(op));
    let op = random.choice(Vec::from_iter(ops)).expect("every type can be cast");
    let other = |e: &mut BodyBuilder, random: &mut Rng, ty| match random.u8(..4) {
        0 => e.literal(Data::Wild.element(random, ty)),
        _ => e.cast(scalars[random.usize(..scalars.len())], ty),
    };
    match op {
        Cast => e.cast(last, types[random.usize(..types.len())]),
        Bitcast => {
            let alike = Vec::from_iter(ElementType::real().filter(|it| it.bits() == ty.bits()));
            let settled = settle(e, last);
            e.bitcast(settled, random.choice(alike).unwrap_or(ty))
        }
        Select => {
            let operands = [other(e, random, ElementType::Bool), last, other(e, random, ty)];
            e.apply(Select, &operands)
        }
        _ => {
            let mut operands = vec![last];
            operands.extend((1..op.arity()).map(|_| other(e, random, ty)));
            random.shuffle(&mut operands);
            if op == Div {
                operands[1] = settle(e, operands[1]);
            }
            e.apply(op, &operands)
        }
    }
}

/// `x` without what the IR leaves open: the sign of a zero, and the bits of a NaN.
fn settle(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    if e.ty(x).is_float() { formula!(e, select(eq(x, x), add(x, 0.0), 1.0)) } else { x }
}
