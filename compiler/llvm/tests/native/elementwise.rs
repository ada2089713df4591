//! Every operation on every element type, as scalars and as vectors.

use eyrie_graph::ScalarOp;
use eyrie_graph::interpret::apply;
use eyrie_kernel::numeric;
use eyrie_llvm::Machine;
use eyrie_types::{ElementType, ElementTypeExt, Literal};

use crate::harness::{Map, load};
use crate::samples::{bound, distance, edges, rows};

struct Case {
    op: ScalarOp,
    map: Map,
    rows: Vec<Vec<Literal>>,
}

/// Every operation, with its operand and result types.
fn signatures() -> impl Iterator<Item = (ScalarOp, Vec<ElementType>, ElementType)> {
    let types = ElementType::real;
    let pairs = move || types().flat_map(move |from| types().map(move |to| (from, to)));
    let all = ScalarOp::ALL.iter().flat_map(move |&op| {
        pairs().map(move |(from, to)| {
            let mut operands = vec![from; op.arity()];
            if op == ScalarOp::Select {
                operands[0] = ElementType::Bool;
            }
            (op, operands, to)
        })
    });
    all.filter(|(op, operands, to)| op.accepts(operands, *to))
}

fn is_in_kernels(ty: ElementType) -> bool {
    numeric::register_type(ty) == ty || ty == ElementType::F16
}

fn cases(lanes: usize, keep: impl Fn(ElementType) -> bool) -> Vec<Case> {
    let kept = signatures().filter(|(_, operands, to)| keep(operands[0]) && keep(*to));
    let case = |(op, operands, to): (_, Vec<_>, _)| Case {
        op,
        map: Map::of(op, &operands, to, lanes),
        rows: rows(&operands),
    };
    kept.map(case).collect()
}

fn check(cases: &[Case]) {
    let executable = load(cases.iter().map(|case| &case.map.kernel));
    let mut failures = Vec::new();
    for (entry, Case { op, map, rows }) in cases.iter().enumerate() {
        let results = map.run((&executable, entry), rows);
        failures.extend(rows.iter().zip(results).find_map(|(row, actual)| {
            let (from, to) = (row[0].ty(), actual.ty());
            let expected = apply(*op, row, to);
            let is_either_zero = matches!(op, ScalarOp::Min | ScalarOp::Max)
                && row.iter().chain([&actual]).all(|x| x.to_f64() == 0.0);
            // A narrow NaN is widened to some NaN, not to one that keeps its bits.
            let is_some_nan = *op == ScalarOp::Bitcast
                && from.bits() < 32
                && row[0].to_f64().is_nan()
                && Literal::from_bits(from, actual.bits()).to_f64().is_nan();
            let is_right =
                distance(actual, expected) <= bound(*op, to) || is_either_zero || is_some_nan;
            (!is_right).then(|| {
                let row = Vec::from_iter(row.iter().map(Literal::to_string)).join(", ");
                format!("{}({row}), {from} to {to}, is {actual} and not {expected}", op.name())
            })
        }));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs libLLVM"]
fn scalars_match_the_reference() {
    check(&cases(1, |_| true));
}

#[test]
#[ignore = "needs libLLVM"]
fn vectors_match_the_reference() {
    check(&cases(8, |_| true));
}

#[test]
#[ignore = "needs libLLVM"]
fn vectors_of_odd_length_and_of_several_registers_match_the_reference() {
    check(&cases(19, is_in_kernels));
}

/// Literals take shorter paths: no guard on a division or a shift, no test for NaN, small powers.
#[test]
#[ignore = "needs libLLVM"]
fn literal_operands_match_the_reference() {
    use ElementType::{F32, I8, I32, U32};
    use ScalarOp::{Div, Max, Min, Pow, Rem, Shl, Shr};
    let mut cases = Vec::new();
    for (op, types, ty) in signatures() {
        if !matches!(op, Div | Rem | Min | Max | Pow | Shl | Shr)
            || ![F32, I8, I32, U32].contains(&ty)
        {
            continue;
        }
        let numbers = [-1.0, 0.0, 1.0, 2.0, 3.0, 7.0, 32.0, f64::NAN];
        for literal in numbers.map(|number| Literal::from_f64(ty, number)) {
            let map = Map::new(&types[..1], ty, 4, |b, x| {
                let operands = [x[0], numeric::literal(b, literal)];
                numeric::apply(b, op, &operands, ty, ty)
            });
            cases.push(Case {
                op,
                map,
                rows: edges(ty).into_iter().map(|x| vec![x, literal]).collect(),
            });
        }
    }
    check(&cases);
}

#[test]
#[ignore = "needs libLLVM"]
fn scalars_mix_with_vectors() {
    let mut cases = Vec::new();
    for (op, types, to) in signatures().filter(|(op, types, _)| {
        op.arity() > 1 && [ElementType::F32, ElementType::I4].contains(&types[1])
    }) {
        let map = Map::new(&types, to, 2, |b, x| {
            let operands = [&[b.shuffle(x[0], x[0], vec![0])], &x[1..]].concat();
            numeric::apply(b, op, &operands, types[1], to)
        });
        let rows = rows(&types).into_iter().flat_map(|row| [row.clone(), row]).collect();
        cases.push(Case { op, map, rows });
    }
    check(&cases);
}

#[test]
#[ignore = "needs libLLVM"]
fn any_nonzero_byte_is_true() {
    let map = Map::of(ScalarOp::Not, &[ElementType::Bool], ElementType::Bool, 4);
    let rows = [0, 1, 2, 128].map(|byte| vec![Literal::from_int(ElementType::U8, byte)]);
    let results = map.run((&load([&map.kernel]), 0), &rows);
    assert_eq!(Vec::from_iter(results.iter().map(|x| x.bits())), [1, 0, 0, 0]);
}

/// Linking fails if LLVM calls a library, so this holds even where the code cannot run.
#[test]
#[ignore = "needs libLLVM"]
fn every_operation_links_for_avx512() {
    let kept =
        signatures().filter(|(_, operands, to)| is_in_kernels(operands[0]) && is_in_kernels(*to));
    let maps: Vec<_> =
        kept.map(|(op, operands, to)| (op.name(), Map::of(op, &operands, to, 16))).collect();
    let kernels: Vec<_> = maps.iter().map(|(name, map)| (name, &map.kernel)).collect();
    let executable = eyrie_llvm::compile(&kernels, &Machine::x86_64_v4(), 2).unwrap();
    assert_eq!(executable.entries.len(), kernels.len());
}
