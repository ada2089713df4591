//! Every operation on every type, against the reference interpreter.

use eyrie_graph::{ScalarOp, interpret};
use eyrie_kernel::{Access, Builder, numeric};
use eyrie_types::{ElementType, ElementType::*, Literal, Tensor, TensorExt};

const TYPES: [ElementType; 12] = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64];

fn edge_cases(ty: ElementType) -> Vec<Literal> {
    let integers = [0, 1, -1, 7, 8, 31, 32, 64, -100, (1 << 53) + 1];
    let floats = [-0.0, 0.5, -2.5, 300.7, 3e9, -1e19, 1e-40, f64::NAN];
    let integers = integers.map(|value| Literal::from_int(ty, value));
    let floats = floats.map(|value| Literal::from_f64(ty, value));
    [&integers[..], &floats, &[Literal::lowest(ty), Literal::highest(ty)]].concat()
}

/// Applies `op` to every pair of edge cases, `lanes` at a time.
fn check(op: ScalarOp, types: &[ElementType], result: ElementType, lanes: usize) {
    let side = edge_cases(result).len();
    let count = side * side;
    let column = |(n, &ty): (usize, &ElementType)| {
        let cases = edge_cases(ty);
        let values = (0..count).map(|i| cases[[i, i / side, i + i / side][n] % side]);
        Tensor::from_literals(ty, &[count], values).unwrap()
    };
    let mut tensors: Vec<_> =
        types.iter().chain([&result]).enumerate().map(|(n, ty)| column((n % 3, ty))).collect();

    let mut b = Builder::default();
    let views: Vec<_> =
        tensors.iter().map(|t| b.binding(numeric::storage_type(t.element_type()), true)).collect();
    let (trip, _) = b.begin_for(&[]);
    let width = b.index(lanes as i64);
    let start = b.apply(ScalarOp::Mul, &[trip, width]);
    let places: Vec<_> =
        views.iter().map(|&view| Access::contiguous(b.advance(view, start))).collect();
    let load = |(&place, &ty)| {
        let loaded = b.load(place, lanes);
        numeric::widen(&mut b, loaded, ty)
    };
    let operands: Vec<_> = places.iter().zip(types).map(load).collect();
    let value = numeric::apply(&mut b, op, &operands, types[types.len() - 1], result);
    let value = numeric::narrow(&mut b, value, result);
    b.push(eyrie_kernel::Inst::Store(places[types.len()], value), &[]);
    let trips = b.index((count / lanes) as i64);
    b.end_for(trips, &[], Vec::new());

    tensors = crate::run(&b.finish(), &[], &tensors).unwrap();
    let actual = tensors.pop().unwrap();
    for (i, actual) in actual.literals().enumerate() {
        let operands: Vec<_> = tensors.iter().map(|tensor| tensor.literal(i).unwrap()).collect();
        let expected = interpret::apply(op, &operands, result);
        let both = |test: fn(f64) -> bool| test(actual.to_f64()) && test(expected.to_f64());
        let either_zero = matches!(op, ScalarOp::Min | ScalarOp::Max) && both(|x| x == 0.0);
        assert!(
            actual == expected || both(f64::is_nan) || either_zero,
            "{op:?} of {operands:?} in {lanes} lanes gave {actual}, not {expected}"
        );
    }
}

#[test]
fn every_exact_operation_matches_the_reference() {
    for &op in ScalarOp::ALL.iter().filter(|op| !op.is_transcendental()) {
        for (ty, result) in TYPES.into_iter().flat_map(|ty| TYPES.map(|result| (ty, result))) {
            let mut types = vec![ty; op.arity()];
            if op == ScalarOp::Select {
                types[0] = Bool;
            }
            if op.accepts(&types, result) {
                check(op, &types, result, 1);
                check(op, &types, result, 40);
            }
        }
    }
}
