//! Every operation on every type that a kernel has, against the reference interpreter.

use eyrie_graph::ScalarOp::{self, *};
use eyrie_graph::interpret::apply;
use eyrie_kernel::gpu::GpuInst;
use eyrie_kernel::{Access, Builder, Inst, numeric};
use eyrie_spirv::need;
use eyrie_types::ElementType::{self, Bf16, Bool, F16, F32, F64, I8, I32, I64, U32, U64};
use eyrie_types::{ElementTypeExt, Literal};

use crate::harness::{INVOCATIONS, builder, run};
use crate::samples::{bound, distance, edges, random, rows};

/// Where a kernel gets an operand from, which a driver's compiler can see.
#[derive(Clone, Copy, Debug)]
enum Source {
    Memory,
    /// Every row has the same there.
    Literal,
    /// Every row has its first operand there.
    First,
    /// It is stored as this narrower type, and cast.
    Narrower(ElementType),
}

/// The result of `op` for each row of operands. An invocation takes so many that it owns a word.
fn compute(
    op: ScalarOp,
    rows: &[Vec<Literal>],
    to: ElementType,
    sources: &[Source],
    shunned: &[&str],
) -> Vec<Literal> {
    let (lanes, mut b) = (4 / to.bytes().min(4), builder());
    let [group, own] = [Inst::WorkgroupId(0), Inst::Gpu(GpuInst::InvocationId)]
        .map(|inst| b.pure(inst, b.index_type()));
    let [size, step] = [INVOCATIONS, lanes].map(|n| b.index(n as i64));
    let first = b.apply(Mul, &[group, size]);
    let number = b.apply(Add, &[first, own]);
    let offset = b.apply(Mul, &[number, step]);
    let access = |b: &mut Builder, ty, writable| {
        let view = b.binding(numeric::storage_type(ty), writable);
        Access::contiguous(b.advance(view, offset))
    };
    let stored = |n: usize| match sources.get(n) {
        Some(&Source::Narrower(ty)) => ty,
        _ => rows[0][n].ty(),
    };
    let mut operands = Vec::new();
    for (n, x) in rows[0].iter().enumerate() {
        let access = access(&mut b, stored(n), false);
        let loaded = b.load(access, lanes);
        let loaded = numeric::widen(&mut b, loaded, stored(n));
        operands.push(match sources.get(n) {
            Some(Source::Literal) => numeric::literal(&mut b, *x),
            Some(Source::First) => operands[0],
            _ => numeric::apply(&mut b, Cast, &[loaded], stored(n), x.ty()),
        });
    }
    let value = numeric::apply(&mut b, op, &operands, rows[0][op.arity() - 1].ty(), to);
    let store = Inst::Store(access(&mut b, to, true), numeric::narrow(&mut b, value, to));
    b.push(store, &[]);

    let workgroups = rows.len().div_ceil(lanes * INVOCATIONS);
    let padded = workgroups * lanes * INVOCATIONS;
    let bytes = |x: Literal| x.bits().to_le_bytes().into_iter().take(x.ty().bytes());
    let column = |n: usize| {
        let is_cast = stored(n) != rows[0][n].ty();
        let element = |row: &Vec<Literal>| if is_cast { row[n].cast(stored(n)) } else { row[n] };
        rows.iter().cycle().take(padded).map(element).flat_map(bytes).collect()
    };
    let inputs = Vec::from_iter((0..op.arity()).map(column));
    let output = run(&b.finish(), shunned, workgroups, &[], &inputs, padded * to.bytes()).unwrap();
    let bits = |element: &[u8]| element.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    output.chunks(to.bytes()).map(|element| Literal::from_bits(to, bits(element))).collect()
}

/// Vulkan lets a device take such a number for zero.
fn is_subnormal(x: Literal) -> bool {
    match x.ty() {
        F32 | Bf16 => (x.to_f64() as f32).is_subnormal(),
        F64 => x.to_f64().is_subnormal(),
        _ => false,
    }
}

/// The first row for which `op` is wrong.
fn fault(
    op: ScalarOp,
    rows: &[Vec<Literal>],
    to: ElementType,
    sources: &[Source],
) -> Option<String> {
    fault_without(&[], op, rows, to, sources)
}

/// The same, on a device that meets none of the `shunned` needs.
fn fault_without(
    shunned: &[&str],
    op: ScalarOp,
    rows: &[Vec<Literal>],
    to: ElementType,
    sources: &[Source],
) -> Option<String> {
    rows.iter().zip(compute(op, rows, to, sources, shunned)).find_map(|(row, actual)| {
        let (from, expected) = (row[0].ty(), apply(op, row, to));
        let is_either_zero =
            matches!(op, Min | Max) && row.iter().chain([&actual]).all(|x| x.to_f64() == 0.0);
        let is_some_nan = op == Bitcast && from.bits() < 32 && row[0].to_f64().is_nan();
        let may_flush = row.iter().chain([&expected]).any(|&x| is_subnormal(x));
        let is_right = distance(actual, expected) <= bound(op, to);
        (!is_right && !is_either_zero && !is_some_nan && !may_flush).then(|| {
            let row = Vec::from_iter(row.iter().map(Literal::to_string)).join(", ");
            format!(
                "{}({row}), {from} to {to}, {sources:?} is {actual} and not {expected}",
                op.name()
            )
        })
    })
}

/// Tries each of `ops` that is `wanted` on the edges of each type.
fn check_edges(wanted: impl Fn(ScalarOp) -> bool) {
    let is_held = |&ty: &ElementType| numeric::register_type(ty) == ty || ty == F16 || ty == Bf16;
    let types = || ElementType::real().filter(is_held);
    let mut faults = Vec::new();
    for &op in ScalarOp::ALL.iter().filter(|&&op| wanted(op)) {
        for (from, to) in types().flat_map(|from| types().map(move |to| (from, to))) {
            let mut operands = vec![from; op.arity()];
            operands[0] = if op == Select { Bool } else { from };
            if op.accepts(&operands, to) {
                faults.extend(fault(op, &rows(&operands), to, &[]));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs Vulkan"]
fn arithmetic_matches_the_reference() {
    check_edges(|op| op != Cast && !op.is_transcendental());
}

#[test]
#[ignore = "needs Vulkan"]
fn casts_match_the_reference() {
    check_edges(|op| op == Cast);
}

#[test]
#[ignore = "needs Vulkan"]
fn functions_keep_their_bounds() {
    check_edges(ScalarOp::is_transcendental);
}

/// A compiler is tempted by `0 * x` and by `x - x`, and literals take shorter paths in ours.
#[test]
#[ignore = "needs Vulkan"]
fn known_operands_match_the_reference() {
    let floats = [Add, Sub, Mul, Div, Min, Max, Eq, Le].map(|op| (op, F32));
    let others =
        [(Mul, F64), (Sub, F64), (Div, I32), (Rem, I32), (Div, U32), (Shl, I8), (Shr, I32)];
    let mut faults = Vec::new();
    for (op, ty) in floats.into_iter().chain(others) {
        let to = op.result_type(&[ty; 2]).unwrap();
        let mut try_with = |sources: [Source; 2], row: &dyn Fn(Literal) -> [Literal; 2]| {
            let rows = Vec::from_iter(edges(ty).into_iter().map(|x| row(x).to_vec()));
            faults.extend(fault(op, &rows, to, &sources));
        };
        try_with([Source::Memory, Source::First], &|x| [x, x]);
        for known in [0.0, 1.0, -1.0, 7.0, f64::INFINITY].map(|x| Literal::from_f64(ty, x)) {
            try_with([Source::Memory, Source::Literal], &|x| [x, known]);
            try_with([Source::Literal, Source::Memory], &|x| [known, x]);
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// That is how an index is checked.
#[test]
#[ignore = "needs Vulkan"]
fn a_widened_integer_compares_with_a_literal() {
    let mut faults = Vec::new();
    for (narrow, wide) in [(I32, I64), (U32, I64), (U32, U64), (I8, I64)] {
        for (op, known) in [(Lt, 3), (Le, -3), (Eq, 2), (Lt, 1 << 40)] {
            let row = |x: Literal| vec![x.cast(wide), Literal::from_int(wide, known)];
            let rows = Vec::from_iter(edges(narrow).into_iter().map(row));
            faults.extend(fault(op, &rows, Bool, &[Source::Narrower(narrow), Source::Literal]));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The operations that depend on how the device rounds a product, a quotient or a root.
fn delicate() -> impl Iterator<Item = ScalarOp> {
    let is_delicate =
        |op: &ScalarOp| op.is_transcendental() || matches!(op, Div | Sqrt | Fma | Rem);
    ScalarOp::ALL.iter().copied().filter(is_delicate)
}

fn random_rows(op: ScalarOp, ty: ElementType) -> Vec<Vec<Literal>> {
    let argument = |index: u64| {
        let signed = random(index) as i64 as f64 / 2f64.powi(63);
        Literal::from_f64(ty, signed * [1e-3, 1.0, 7.0, 70.0][random(!index) as usize % 4])
    };
    (0..20_000).map(|n| (0..op.arity() as u64).map(|k| argument(3 * n + k)).collect()).collect()
}

#[test]
#[ignore = "needs Vulkan"]
fn random_arguments_keep_their_bounds() {
    let cases = delicate().flat_map(|op| [(op, F32), (op, F64)]);
    let faults =
        Vec::from_iter(cases.flat_map(|(op, ty)| fault(op, &random_rows(op, ty), ty, &[])));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs Vulkan"]
fn bounds_hold_with_neither_a_fused_fma_nor_wide_types() {
    let faults = delicate().flat_map(|op| {
        let rows = [rows(&vec![F32; op.arity()]), random_rows(op, F32)].concat();
        fault_without(&[need::FUSED_FMA, need::F64, need::I64], op, &rows, F32, &[])
    });
    let faults = Vec::from_iter(faults);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs Vulkan"]
fn quotients_of_the_least_normal_numbers_are_rounded_correctly() {
    for (ty, least) in [(F32, f32::MIN_POSITIVE.into()), (F64, f64::MIN_POSITIVE)] {
        let argument = |index: u64| {
            Literal::from_f64(ty, least * (1.0 + random(index) as f64 / 2f64.powi(61)))
        };
        let rows = Vec::from_iter((0..2000).map(|n| vec![argument(2 * n), argument(2 * n + 1)]));
        assert_eq!(fault(Div, &rows, ty, &[]), None);
    }
}
