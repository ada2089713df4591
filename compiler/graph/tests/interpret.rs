//! The reference interpreter against values worked out from the IR's definition.

use eyrie_graph::interpret::{apply, run};
use eyrie_graph::{ElementType, ElementTypeExt, Literal, Result, ScalarOp, Tensor};

fn tensor<T: eyrie_types::Element>(shape: &[usize], values: &[T]) -> Tensor {
    Tensor::from_slice(shape, values).unwrap()
}

fn call(text: &str, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
    run(&text.parse().unwrap(), inputs)
}

const MATMUL: &str = "function f<k in 0..=4>(a = %0: f32[m, k], b = %1: f32[k, 2]) {
    %2: f32[m, 2] = reduce [k] { mul(%0[@0, @2], %1[@2, @1]) } by add
    return c = %2
}";

#[test]
fn one_function_serves_every_size() {
    let square = tensor(&[2, 2], &[1f32, 2., 3., 4.]);
    let product = call(MATMUL, &[square.clone(), square]).unwrap();
    assert_eq!(product, [tensor(&[2, 2], &[7f32, 10., 15., 22.])]);
    let empty = call(MATMUL, &[tensor::<f32>(&[1, 0], &[]), tensor::<f32>(&[0, 2], &[])]).unwrap();
    assert_eq!(empty, [tensor(&[1, 2], &[0f32, 0.])]);
}

#[test]
fn a_wrong_input_is_named() {
    let zeros = |rows, columns| tensor(&[rows, columns], &vec![0f32; rows * columns]);
    let cases = [
        (vec![zeros(1, 2)], r#"f takes the inputs ["a", "b"], but was given 1"#),
        (vec![zeros(1, 2), tensor(&[1], &[1i8])], r#"input "b" must be f32[k, 2], but is i8[1]"#),
        (
            vec![zeros(1, 2), zeros(3, 2)],
            r#"input "b" must be f32[k, 2], but is f32[3, 2], and k is 2 in this call"#,
        ),
        (
            vec![zeros(1, 5), zeros(5, 2)],
            r#"input "a" must be f32[m, k], but is f32[1, 5]: k must be at most 4, not 5"#,
        ),
    ];
    for (inputs, message) in cases {
        assert_eq!(call(MATMUL, &inputs).unwrap_err().to_string(), message);
    }
}

#[test]
fn a_fold_keeps_its_order_and_a_reduction_is_exact() {
    let text = "function f(x = %0: f32[3]) {
        %1: f32[] = fold [3] { %0[@0] } by add
        %2: f32[] = reduce [3] { %0[@0] } by add
        %3: f32[], %4: i64[] = fold [3] { %0[@0], index(@0) } from inf, -1 by {
            less = lt($2, $0)
            select(less, $2, $0), select(less, $3, $1)
        }
        return ordered = %1, exact = %2, argmin = %4
    }";
    let results = call(text, &[tensor(&[3], &[1e9f32, 1., -1e9])]).unwrap();
    assert_eq!(results, [tensor(&[], &[0f32]), tensor(&[], &[1f32]), tensor(&[], &[2i64])]);
}

#[test]
fn padding_reshapes_gathers_and_dispatches() {
    let text = "function f(x = %0: i8[2, 2], at = %1: i64[n]) {
        %2: i8[4] = reshape %0
        %4 = dispatch {
            %3: i8[6] = map { %2[@0 - 1 if @0 >= 1, 4 >= @0 else -9:i8] }
            %4: i8[n] = map { i = %1[@0]  %3[clamp(i, 6)] }
        }
        %5: i8[4] = map { %0[@0 % 2, @0 / 2] }
        return gathered = %4, transposed = %5
    }";
    let results =
        call(text, &[tensor(&[2, 2], &[1i8, 2, 3, -4]), tensor(&[4], &[-7i64, 4, 1, 99])]);
    assert_eq!(
        results.unwrap(),
        [tensor(&[4], &[-9i8, -4, 1, -9]), tensor(&[4], &[1i8, 3, 2, -4])]
    );
}

#[test]
fn binds_checks_and_requirements_fail_the_call() {
    let text = r#"function f(x = %0: i64[]) {
        bind n in 0..=9 = %0[0]  at Range "r"
        check n <= 5 "the count must be small"  at Slice "s"
        %1: i64[n] = map { require(index(@0), lt(index(@0), 3), "too far") }
        return y = %1
    }"#;
    let with = |n: i64| call(text, &[tensor(&[], &[n])]).map_err(|error| error.to_string());
    assert_eq!(with(3).unwrap(), [tensor(&[3], &[0i64, 1, 2])]);
    assert_eq!(with(4).unwrap_err(), "too far");
    assert_eq!(with(6).unwrap_err(), r#"Slice "s": the count must be small, but 6 is more than 5"#);
    assert_eq!(with(-1).unwrap_err(), r#"Range "r": n must be at least 0, not -1"#);
}

#[test]
#[should_panic(expected = "at [1], a load reads [0, 2] of %0, which is [2, 2]")]
fn a_load_out_of_bounds_is_a_bug_even_inside_the_buffer() {
    let text = "function f(x = %0: i8[2, n]) { %1: i8[n] = map { %0[0, @0 + 1] } return y = %1 }";
    let _ = call(text, &[tensor(&[2, 2], &[0i8; 4])]);
}

#[test]
fn integer_operations_at_their_edges() {
    use {ElementType::*, ScalarOp::*};
    let most = u64::MAX.into();
    let cases: &[(ScalarOp, ElementType, &[i128], i128)] = &[
        (Add, I8, &[127, 1], -128),
        (Mul, U64, &[most, most], 1),
        (Div, I8, &[-7, 2], -3),
        (Div, U8, &[7, 0], 255),
        (Div, I8, &[-128, -1], -128),
        (Rem, I8, &[-7, 2], -1),
        (Rem, I8, &[-7, 0], -7),
        (Abs, I4, &[-8], -8),
        (Max, U64, &[most, 1], most),
        (Not, Bool, &[1], 0),
        (Shl, I8, &[1, -1], 0),
        (Shl, U64, &[most, 64], 0),
        (Shr, I8, &[-8, 100], -1),
        (Shr, U8, &[128, 7], 1),
        (Popcount, I16, &[-1], 16),
        (LeadingZeros, I32, &[0], 32),
        (Pow, I8, &[3, 5], -13),
        (Pow, I32, &[2, -1], 0),
        (Pow, I32, &[-1, -3], -1),
    ];
    for &(op, ty, operands, expected) in cases {
        let operands: Vec<_> = operands.iter().map(|&x| Literal::from_int(ty, x)).collect();
        assert_eq!(apply(op, &operands, ty).to_int(), expected, "{op:?} {operands:?}");
    }
}

#[test]
fn float_operations_at_their_edges() {
    use {ElementType::*, ScalarOp::*};
    let (nan, step) = (f64::NAN, 2f64.powi(-23));
    let cases: &[(ScalarOp, ElementType, &[f64], f64)] = &[
        (Add, F16, &[2048., 1.], 2048.),
        (Mul, F16, &[300., 300.], f64::INFINITY),
        (Fma, F32, &[1. + step, 1. - step, -1.], -step * step),
        (Rem, F32, &[-7.5, 2.], -1.5),
        (Min, F32, &[1., nan], nan),
        (Max, F64, &[nan, 1.], nan),
        (RoundEven, F32, &[-0.5], -0.),
        (Erf, F64, &[1.], 0.8427007929497149),
        (Atan2, F64, &[0., -1.], std::f64::consts::PI),
        (Ne, F32, &[nan, nan], 1.),
        (Le, F32, &[nan, nan], 0.),
        (Eq, F32, &[0., -0.], 1.),
    ];
    for &(op, ty, operands, expected) in cases {
        let operands: Vec<_> = operands.iter().map(|&x| Literal::from_f64(ty, x)).collect();
        let result = op.result_type(&[ty]).unwrap();
        assert_eq!(apply(op, &operands, result), Literal::from_f64(result, expected), "{op:?}");
    }
}

#[test]
fn every_operation_is_defined_on_every_type_that_it_accepts() {
    for (&op, ty) in ScalarOp::ALL.iter().flat_map(|op| ElementType::real().map(move |t| (op, t))) {
        let result = op.result_type(&[ty]).unwrap_or(ty);
        if op.accepts(&vec![ty; op.arity()], result) {
            let ends = [Literal::lowest(ty), Literal::zero(ty), Literal::highest(ty)];
            for (a, b) in ends.iter().flat_map(|&a| ends.map(|b| (a, b))) {
                assert_eq!(apply(op, &[a, b, a][..op.arity()], result).ty(), result);
            }
        }
    }
}
