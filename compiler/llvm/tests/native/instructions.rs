//! The instructions that the hottest loops compile to.

use eyrie_graph::ScalarOp::{self, Add, Div, Erf, Exp, Fma, Max, Min, Mul, Tanh};
use eyrie_kernel::{Access, Builder, Inst, Kernel, Mask, Value};
use eyrie_llvm::Machine;
use eyrie_types::ElementType::{F32, I64};
use eyrie_types::Literal;

use crate::harness::{Map, constant};

const ROWS: usize = 6;
const UNROLL: usize = 4;

/// A matmul's register tile, over rows that are read in place and a packed panel.
pub fn tile(vectors: usize, lanes: usize) -> Kernel {
    let mut b = Builder::default();
    let [lhs, rhs, out] = [false, false, true].map(|writable| b.binding(F32, writable));
    let (trips, stride) = (constant(&mut b, 0), constant(&mut b, 1));
    let at = |b: &mut Builder, view, index: Value, scale: usize| {
        let scale = b.index(scale as i64);
        let offset = b.apply(Mul, &[index, scale]);
        b.advance(view, offset)
    };
    let one = b.index(1);
    let rows: Vec<_> = (0..ROWS).map(|row| at(&mut b, lhs, stride, row)).collect();
    let zeros = vec![b.literal(Literal::zero(F32), lanes); ROWS * vectors];
    let (k, mut sums) = b.begin_for(&zeros);
    let panel = at(&mut b, rhs, k, UNROLL * vectors * lanes);
    for step in 0..UNROLL {
        let columns = Vec::from_iter((0..vectors).map(|vector| {
            let view = at(&mut b, panel, one, (step * vectors + vector) * lanes);
            b.load(Access::contiguous(view), lanes)
        }));
        for (&row, sums) in rows.iter().zip(sums.chunks_mut(vectors)) {
            let view = at(&mut b, row, k, UNROLL);
            let view = at(&mut b, view, one, step);
            let factor = b.load(Access::contiguous(view), 1);
            for (sum, &column) in sums.iter_mut().zip(&columns) {
                *sum = b.apply(Fma, &[factor, column, *sum]);
            }
        }
    }
    for (index, sum) in b.end_for(trips, &zeros, sums).into_iter().enumerate() {
        let view = at(&mut b, out, one, index * lanes);
        b.push(Inst::Store(Access::contiguous(view), sum), &[]);
    }
    b.finish()
}

/// The instructions of the kernel's one loop.
fn loop_of(kernel: &Kernel, machine: &Machine) -> Vec<String> {
    let text = eyrie_llvm::assembly(&[("kernel", kernel)], machine).unwrap();
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let (start, end) = (0..lines.len())
        .find_map(|end| {
            let label = format!("{}:", lines[end].strip_prefix('j')?.split_whitespace().nth(1)?);
            Some((lines[..end].iter().position(|line| line.starts_with(&label))?, end))
        })
        .unwrap();
    assert!(lines[start - 1].starts_with(".p2align"), "the loop is not aligned:\n{text}");
    assert!(text.contains("vzeroupper") || !text.contains("%ymm"), "{text}");
    lines[start + 1..end].iter().map(|&line| line.to_owned()).collect()
}

fn count(instructions: &[String], prefix: &str) -> usize {
    instructions.iter().filter(|line| line.starts_with(prefix)).count()
}

/// How many vector instructions compute, and do not only load, store or copy.
fn arithmetic(map: &Map) -> usize {
    let body = loop_of(&map.kernel, &Machine::x86_64_v3());
    count(&body, "v")
        - ["vmov", "vbroadcast", "vpbroadcast"]
            .map(|prefix| count(&body, prefix))
            .iter()
            .sum::<usize>()
}

#[test]
#[ignore = "needs libLLVM"]
fn a_tile_is_loads_broadcasts_and_fmas_with_no_spill_or_move() {
    let tuned = |cpu: &str, machine| Machine { cpu: cpu.to_owned(), ..machine };
    let avx2 =
        ["x86-64-v3", "skylake", "znver3"].map(|cpu| (tuned(cpu, Machine::x86_64_v3()), 2, 8));
    let avx512 =
        ["x86-64-v4", "icelake-server"].map(|cpu| (tuned(cpu, Machine::x86_64_v4()), 4, 16));
    for (machine, vectors, lanes) in avx2.into_iter().chain(avx512) {
        let body = loop_of(&tile(vectors, lanes), &machine);
        let counts = ["vfmadd", "vbroadcastss", "vmov"].map(|prefix| count(&body, prefix));
        let listing = format!("{}:\n{}", machine.cpu, body.join("\n"));
        assert_eq!(counts, [ROWS * vectors, ROWS, vectors].map(|n| n * UNROLL), "{listing}");
        assert_eq!(count(&body, "v"), counts.iter().sum(), "{listing}");
        assert!(!listing.contains("%rsp") && count(&body, "mov") == 0, "{listing}");
    }
}

#[test]
#[ignore = "needs libLLVM"]
fn min_and_max_take_one_instruction_with_a_literal_and_else_three() {
    for op in [Min, Max] {
        for (number, is_first) in [(0.0, true), (0.0, false), (6.0, true), (6.0, false)] {
            let map = Map::new(&[F32], F32, 8, |b, x| {
                let literal = b.number(x[0], number);
                b.apply(op, &if is_first { [literal, x[0]] } else { [x[0], literal] })
            });
            assert_eq!(arithmetic(&map), 1);
        }
        assert_eq!(arithmetic(&Map::of(op, &[F32; 2], F32, 8)), 3);
    }
}

#[test]
#[ignore = "needs libLLVM"]
fn the_hot_functions_stay_short() {
    let length = |op: ScalarOp| arithmetic(&Map::of(op, &[F32], F32, 8));
    assert_eq!([length(Exp), length(Tanh), length(Erf)], [16, 24, 23]);
}

#[test]
#[ignore = "needs libLLVM"]
fn division_by_a_positive_literal_is_a_multiplication() {
    let map = Map::new(&[I64], I64, 1, |b, x| {
        let seven = b.index(7);
        let quotient = b.apply(Div, &[x[0], seven]);
        b.apply(Add, &[quotient, seven])
    });
    let body = loop_of(&map.kernel, &Machine::x86_64_v3());
    assert_eq!(["imul", "idiv", "cmov"].map(|prefix| count(&body, prefix)), [1, 0, 0]);
}

#[test]
#[ignore = "needs libLLVM"]
fn a_mask_that_does_not_change_is_made_outside_the_loop() {
    for (machine, lanes) in [(Machine::x86_64_v3(), 8), (Machine::x86_64_v4(), 16)] {
        let mut b = Builder::default();
        let (view, trips, first) = (b.binding(F32, true), constant(&mut b, 0), constant(&mut b, 1));
        let zeros = [b.literal(Literal::zero(F32), lanes)];
        let (i, sum) = b.begin_for(&zeros);
        let access = Access { mask: Mask::First(first), ..Access::contiguous(b.advance(view, i)) };
        let x = b.load(access, lanes);
        let next = b.apply(Add, &[sum[0], x]);
        let total = b.end_for(trips, &zeros, vec![next])[0];
        b.push(Inst::Store(Access::contiguous(view), total), &[]);
        let body = loop_of(&b.finish(), &machine);
        assert_eq!(count(&body, "v"), 2, "{body:#?}");
    }
}
