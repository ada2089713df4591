//! Compiled code against the reference interpreter, on random graphs of awkward sizes.
//!
//! `EYRIE_TEST_EFFORT=20` runs twenty times as many cases. `EYRIE_TEST_SEED=7` starts at that one.
//! `EYRIE_TEST_DEVICES=cpu` leaves out the simulated GPUs, and `gpu` runs only those.
//! `aarch64` or `riscv64` runs that CPU's kernels under qemu instead.
//! `vulkan` runs on that device instead, and needs `--features eyrie-runtime/vulkan` and `spirv-val`.

mod case;
mod compare;
mod contract;
mod elementwise;
mod emulated;
mod movement;
mod quantised;
mod reduce;
mod scripts;
#[path = "../gpu/simulated.rs"]
mod simulated;
mod vulkan;
mod window;

use case::{Arithmetic, Case, Data};
use compare::{check, check_in_bf16, check_in_quads, check_scripted};
use eyrie_graph::interpret::run;
use eyrie_graph::{ElementType, Function, Result, Value};

/// Makes a new value from an old one.
type Step = fn(&mut Case, Value) -> Result<Value>;

const MOVEMENTS: &[Step] = &[
    movement::transpose,
    movement::reshape,
    movement::reshape,
    movement::slice,
    movement::pad,
    movement::broadcast,
];
const ELEMENTWISE: &[Step] =
    &[elementwise::unary, elementwise::binary, elementwise::binary, elementwise::convert];
const JOINS: &[Step] = &[movement::gather, movement::concat];
const REDUCTIONS: &[Step] = &[reduce::reduce, reduce::reduce, reduce::argmax, reduce::fold];
const NORMALISATIONS: &[Step] = &[reduce::softmax, reduce::layer_norm];

/// Up to `most` steps of these `kinds`. Now and then, a value on the way is an output too.
fn chain(case: &mut Case, mut x: Value, most: usize, kinds: &[&[Step]]) -> Result<Value> {
    for _ in 0..case.random.usize(..=most) {
        case.earlier.push(x);
        if case.one_in(10) {
            case.output(x);
        }
        let kind = case.pick(kinds);
        x = case.pick(kind)(case, x)?;
    }
    Ok(x)
}

/// One step of `kind` on a new input, between two chains.
fn around(case: &mut Case, kind: &[Step]) -> Result<Value> {
    let x = case.any_input();
    let x = chain(case, x, 2, &[ELEMENTWISE, MOVEMENTS])?;
    let x = case.pick(kind)(case, x)?;
    chain(case, x, 2, &[ELEMENTWISE, MOVEMENTS, kind])
}

#[test]
fn contractions() {
    check(Arithmetic::Exact, 40, |case| {
        let x = contract::einsum(case)?;
        chain(case, x, 3, &[ELEMENTWISE, ELEMENTWISE, MOVEMENTS])
    });
}

#[test]
fn contractions_beyond_the_caches() {
    check(Arithmetic::Exact, 3, |case| {
        let x = contract::large(case)?;
        chain(case, x, 1, &[ELEMENTWISE])
    });
}

fn quantised_contraction(case: &mut Case) -> Result<Value> {
    let (step, limits): (Step, &[usize]) = match case.one_in(2) {
        true => (contract::dense, &[3, 33, 257]),
        false => (window::convolve, &[2, 49, 13, 13]),
    };
    let shape: Vec<_> = limits.iter().map(|&most| case.size(0..=most)).collect();
    let x = quantised::input(case, &shape)?;
    let x = step(case, x)?;
    chain(case, x, 2, &[ELEMENTWISE])
}

#[test]
fn quantised_contractions() {
    check(Arithmetic::Exact, 20, quantised_contraction);
}

#[test]
fn quantised_contractions_in_quads() {
    check_in_quads(20, quantised_contraction);
}

#[test]
fn contractions_in_bf16() {
    check_in_bf16(20, |case| {
        if case.one_in(2) {
            return contract::einsum(case);
        }
        let shape = [1..=2, 16..=49, 0..=13, 0..=13].map(|range| case.size(range));
        let x = case.input(ElementType::F32, &shape, Data::Small);
        window::convolve(case, x)
    });
}

#[test]
fn convolutions() {
    check(Arithmetic::Exact, 30, |case| {
        let x = window::image(case, Data::Small);
        let x = window::convolve(case, x)?;
        chain(case, x, 3, &[ELEMENTWISE, &[window::convolve]])
    });
}

#[test]
fn convolutions_with_many_channels() {
    check(Arithmetic::Close, 4, |case| {
        let x = window::wide_block(case)?;
        chain(case, x, 2, &[ELEMENTWISE])
    });
}

#[test]
fn pooling() {
    check(Arithmetic::Exact, 20, |case| {
        let x = window::image(case, Data::Wild);
        let x = chain(case, x, 1, &[&[window::convolve], ELEMENTWISE])?;
        let x = window::pool(case, x)?;
        chain(case, x, 2, &[ELEMENTWISE, &[window::pool, window::convolve]])
    });
}

#[test]
fn reductions() {
    check(Arithmetic::Exact, 40, |case| around(case, REDUCTIONS));
}

#[test]
fn softmax_and_layer_norm() {
    check(Arithmetic::Close, 20, |case| around(case, NORMALISATIONS));
}

#[test]
fn attention() {
    check(Arithmetic::Close, 8, |case| {
        let x = contract::attention(case)?;
        chain(case, x, 3, &[ELEMENTWISE, NORMALISATIONS, &[contract::dense]])
    });
}

#[test]
fn gathers_and_concatenations() {
    check(Arithmetic::Exact, 30, |case| around(case, JOINS));
}

fn exact_chain(case: &mut Case) -> Result<Value> {
    let x = case.any_input();
    chain(case, x, 8, &[ELEMENTWISE, ELEMENTWISE, MOVEMENTS, MOVEMENTS, JOINS, REDUCTIONS])
}

#[test]
fn exact_chains() {
    check(Arithmetic::Exact, 40, exact_chain);
}

#[test]
fn a_graph_read_back_from_text_computes_the_same() {
    for seed in 0..100 {
        let random = fastrand::Rng::with_seed(seed);
        let (function, calls) = compare::affordable(random, Arithmetic::Exact, exact_chain);
        let read: Function = format!("{function:#}").parse().unwrap();
        assert!(run(&read, &calls[0]) == run(&function, &calls[0]), "{function}\n{read}");
    }
}

#[test]
fn layers() {
    check(Arithmetic::Close, 20, |case| {
        let shape = case.shape(3, 5000);
        let x = case.input(ElementType::F32, &shape, Data::Uniform(1.0));
        let x = contract::dense(case, x)?;
        let sums: &[Step] = &[contract::dense, contract::dense, reduce::reduce];
        chain(case, x, 6, &[ELEMENTWISE, MOVEMENTS, JOINS, NORMALISATIONS, sums])
    });
}

#[test]
fn scripts_on_exact_chains() {
    check_scripted(Arithmetic::Exact, 25, exact_chain);
}

#[test]
fn scripts_on_contractions_and_windows() {
    check_scripted(Arithmetic::Exact, 25, |case| {
        let x = match case.one_in(2) {
            true => contract::einsum(case)?,
            false => {
                let x = window::image(case, Data::Small);
                let x = chain(case, x, 1, &[&[window::pool]])?;
                window::convolve(case, x)?
            }
        };
        chain(case, x, 4, &[ELEMENTWISE, ELEMENTWISE, MOVEMENTS, REDUCTIONS])
    });
}

#[test]
fn scripts_on_attention() {
    check_scripted(Arithmetic::Close, 10, |case| {
        let x = contract::attention(case)?;
        chain(case, x, 3, &[ELEMENTWISE, NORMALISATIONS, &[contract::dense]])
    });
}
