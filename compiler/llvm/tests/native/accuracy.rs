//! The error bounds of the expanded functions, on many arguments.

use eyrie_graph::ScalarOp::{self, *};
use eyrie_graph::interpret::apply;
use eyrie_types::ElementType::{self, F32, F64};
use eyrie_types::Literal;

use crate::harness::{Map, load};
use crate::samples::{bound, distance, random};

/// A number in 0..1.
fn uniform(index: u64) -> f64 {
    (random(index) >> 11) as f64 / (1u64 << 53) as f64
}

/// In turn: any pattern, a number near 1, and numbers in the ranges where functions are used.
fn argument(ty: ElementType, index: u64) -> Literal {
    let (signed, overflow) = (uniform(index) * 2.0 - 1.0, if ty == F32 { 110.0 } else { 760.0 });
    match random(!index) % 5 {
        0 => Literal::from_bits(ty, random(index)),
        1 => Literal::from_f64(ty, 1.0 + signed.powi(5)),
        2 => Literal::from_f64(ty, signed),
        3 => Literal::from_f64(ty, signed * 7.0),
        _ => Literal::from_f64(ty, signed * overflow),
    }
}

fn row(op: ScalarOp, ty: ElementType, index: u64) -> Vec<Literal> {
    let (x, y) = (argument(ty, 2 * index), argument(ty, 2 * index + 1));
    match op {
        // The hardest powers are those that only just fit.
        Pow if index.is_multiple_of(2) => {
            vec![x, Literal::from_f64(ty, y.to_f64() / x.to_f64().ln())]
        }
        _ => [x, y][..op.arity()].to_vec(),
    }
}

/// The greatest distance from the reference, and the operands that give it.
fn worst(op: ScalarOp, map: &Map, rows: &[Vec<Literal>]) -> (u64, Vec<f64>) {
    let results = map.run((&load([&map.kernel]), 0), rows).into_iter().zip(rows);
    let errors = results.map(|(result, row)| (distance(result, apply(op, row, result.ty())), row));
    let (error, row) = errors.max_by_key(|&(error, _)| error).unwrap();
    (error, row.iter().map(|x| x.to_f64()).collect())
}

fn check_bounds(count: u64) {
    let mut failures = Vec::new();
    for &op in ScalarOp::ALL.iter().filter(|&&op| op.is_transcendental() || op == Rem) {
        for ty in [F32, F64] {
            let rows: Vec<_> = (0..count).map(|index| row(op, ty, index)).collect();
            let (error, at) = worst(op, &Map::of(op, &vec![ty; op.arity()], ty, 4), &rows);
            println!("{} {ty}: {error} ULP at {at:?}", op.name());
            failures.extend((error > bound(op, ty)).then_some((op, ty)));
        }
    }
    assert_eq!(failures, []);
}

#[test]
#[ignore = "needs libLLVM"]
fn functions_keep_their_bounds() {
    check_bounds(10_000);
}

#[test]
#[ignore = "takes a minute or two"]
fn functions_keep_their_bounds_on_many_more_arguments() {
    check_bounds(500_000);
}

/// Near a multiple of π/2, a short reduction leaves only noise.
#[test]
#[ignore = "needs libLLVM"]
fn angles_that_cancel_keep_their_bounds() {
    for ty in [F32, F64] {
        let angles = (1..500).map(|k| f64::from(k) * std::f64::consts::FRAC_PI_2);
        let angles = angles.chain([16367173.0 * 2f64.powi(72)]);
        let rows: Vec<_> = angles.map(|x| vec![Literal::from_f64(ty, x)]).collect();
        for op in [Sin, Cos, Tan] {
            let (error, at) = worst(op, &Map::of(op, &[ty], ty, 4), &rows);
            assert!(error <= bound(op, ty), "{} {ty}: {error} ULP at {at:?}", op.name());
        }
    }
}

/// The expected value is from mpmath: glibc, and so the reference, is 8 ULP off here.
#[test]
#[ignore = "needs libLLVM"]
fn the_double_nearest_to_a_multiple_of_half_pi_has_its_cosine() {
    let angle = Literal::from_f64(F64, 6381956970095103.0 * 2f64.powi(797));
    let map = Map::of(Cos, &[F64], F64, 1);
    let results = map.run((&load([&map.kernel]), 0), &[vec![angle]]);
    assert_eq!(results[0].to_f64(), -4.687165924254628e-19);
}

/// GELU multiplies `1 + erf(x)` by a large `x`, so near is not enough.
#[test]
#[ignore = "needs libLLVM"]
fn limits_are_reached_exactly() {
    let exact = [
        (Erf, -6.0, -1.0),
        (Erf, 1e30, 1.0),
        (Tanh, -20.0, -1.0),
        (Exp, 0.0, 1.0),
        (Exp, -1e4, 0.0),
        (Log, 1.0, 0.0),
        (Cos, 0.0, 1.0),
        (Expm1, -1e4, -1.0),
        (Exp, 1e4, f64::INFINITY),
    ];
    for ty in [F32, F64] {
        for (op, x, expected) in exact {
            let map = Map::of(op, &[ty], ty, 1);
            let results = map.run((&load([&map.kernel]), 0), &[vec![Literal::from_f64(ty, x)]]);
            assert_eq!(results[0].to_f64(), expected, "{}({x}) in {ty}", op.name());
        }
    }
}

/// A cast to an integer would turn a power that is nearly whole into the wrong number.
#[test]
#[ignore = "needs libLLVM"]
fn whole_powers_are_exact() {
    for (ty, limit) in [(F32, 2f64.powi(24)), (F64, 2f64.powi(53))] {
        let pairs = (2..200).flat_map(|x| (1..54).map(move |y| [x, y].map(f64::from)));
        let pairs = pairs.filter(|[x, y]| x.powf(*y) <= limit);
        let rows: Vec<_> =
            pairs.map(|pair| pair.map(|x| Literal::from_f64(ty, x)).to_vec()).collect();
        let (error, at) = worst(Pow, &Map::of(Pow, &[ty; 2], ty, 4), &rows);
        assert_eq!(error, 0, "{ty} at {at:?}");
    }
}
