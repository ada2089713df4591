//! The kinds of graph that are drawn, and how often.

use eyrie_compiler::Precision;
use eyrie_graph::{ElementType, Result, Value};

use super::case::Arithmetic::{self, Close, Exact};
use super::case::Case;
use super::data::Data;
use super::*;

/// Builds a graph, and returns its main output.
type Generator = fn(&mut Case) -> Result<Value>;

/// Graphs that stress one part of the compiler.
pub struct Family {
    /// How many of its graphs there are in a round.
    pub weight: u64,
    pub arithmetic: Arithmetic,
    /// The least that changes none of its results.
    pub precision: Precision,
    pub(super) generate: Generator,
}

const fn family(generate: Generator, weight: u64, arithmetic: Arithmetic) -> Family {
    Family { weight, arithmetic, precision: Precision::F32, generate }
}

pub const FAMILIES: &[Family] = &[
    family(contractions, 30, Exact),
    family(large_contractions, 2, Exact),
    family(quantised_contractions, 30, Exact),
    Family { precision: Precision::Bf16, ..family(small_factors, 12, Exact) },
    family(convolutions, 24, Exact),
    family(wide_convolutions, 3, Close),
    family(pooling, 15, Exact),
    family(reductions, 30, Exact),
    family(normalisations, 15, Close),
    family(self_attention, 8, Close),
    family(decoding, 8, Close),
    family(joins, 20, Exact),
    family(expressions, 40, Exact),
    family(orderings, 20, Exact),
    family(control_flow, 30, Exact),
    family(chains, 50, Exact),
    family(layers, 25, Close),
];

/// One step of `kind` on a new input, between two chains.
fn around(case: &mut Case, kind: &[Step]) -> Result<Value> {
    let x = case.any_input();
    let x = chain(case, x, 2, &[ELEMENTWISE, MOVEMENTS])?;
    let x = case.pick(kind)(case, x)?;
    chain(case, x, 2, &[ELEMENTWISE, MOVEMENTS, kind])
}

fn contractions(case: &mut Case) -> Result<Value> {
    let x = contract::einsum(case)?;
    chain(case, x, 3, &[ELEMENTWISE, ELEMENTWISE, MOVEMENTS, REDUCTIONS])
}

fn large_contractions(case: &mut Case) -> Result<Value> {
    let x = contract::large(case)?;
    chain(case, x, 1, &[ELEMENTWISE])
}

fn quantised_contractions(case: &mut Case) -> Result<Value> {
    let (step, limits): (Step, &[usize]) = match case.one_in(2) {
        true => (contract::dense, &[3, 33, 257]),
        false => (window::convolve, &[2, 49, 13, 13]),
    };
    let shape: Vec<_> = limits.iter().map(|&most| case.size(0..=most)).collect();
    let x = quantised::input(case, &shape)?;
    let x = step(case, x)?;
    chain(case, x, 2, &[ELEMENTWISE])
}

/// One contraction whose factors `bf16` holds exactly.
fn small_factors(case: &mut Case) -> Result<Value> {
    if case.one_in(2) {
        return contract::einsum(case);
    }
    let shape = [1..=2, 16..=49, 0..=13, 0..=13].map(|range| case.size(range));
    let x = case.input(ElementType::F32, &shape, Data::Small);
    window::convolve(case, x)
}

fn convolutions(case: &mut Case) -> Result<Value> {
    let x = window::image(case, Data::Small);
    let x = window::convolve(case, x)?;
    chain(case, x, 3, &[ELEMENTWISE, &[window::convolve]])
}

fn wide_convolutions(case: &mut Case) -> Result<Value> {
    let x = window::wide_block(case)?;
    chain(case, x, 2, &[ELEMENTWISE])
}

fn pooling(case: &mut Case) -> Result<Value> {
    let x = window::image(case, Data::Wild);
    let x = chain(case, x, 1, &[&[window::convolve], ELEMENTWISE])?;
    let x = window::pool(case, x)?;
    chain(case, x, 2, &[ELEMENTWISE, &[window::pool, window::convolve]])
}

fn reductions(case: &mut Case) -> Result<Value> {
    around(case, REDUCTIONS)
}

fn normalisations(case: &mut Case) -> Result<Value> {
    around(case, NORMALISATIONS)
}

fn self_attention(case: &mut Case) -> Result<Value> {
    let x = attention::attention(case)?;
    chain(case, x, 3, &[ELEMENTWISE, NORMALISATIONS, &[contract::dense]])
}

fn decoding(case: &mut Case) -> Result<Value> {
    let x = attention::decoding(case)?;
    chain(case, x, 2, &[ELEMENTWISE, MOVEMENTS])
}

fn joins(case: &mut Case) -> Result<Value> {
    around(case, JOINS)
}

fn expressions(case: &mut Case) -> Result<Value> {
    around(case, &[expression::expression])
}

fn orderings(case: &mut Case) -> Result<Value> {
    around(case, ORDERED)
}

fn control_flow(case: &mut Case) -> Result<Value> {
    around(case, CONTROL)
}

fn chains(case: &mut Case) -> Result<Value> {
    let x = case.any_input();
    chain(case, x, 8, any_steps(Exact))
}

fn layers(case: &mut Case) -> Result<Value> {
    let shape = case.shape(3, 5000);
    let x = case.input(ElementType::F32, &shape, Data::Uniform(1.0));
    let x = contract::dense(case, x)?;
    chain(case, x, 6, any_steps(Close))
}
