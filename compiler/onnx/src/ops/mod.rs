//! The table of operators: a file to a family, a small function to an operator.

mod arithmetic;
mod attention;
mod axes;
mod cast;
mod control;
mod conv;
mod determinant;
mod einsum;
mod gather;
mod generate;
mod gguf;
mod integer;
mod interpolate;
mod loss;
mod mask;
mod matmul;
mod microsoft;
mod named;
mod normalize;
mod over;
mod pack;
mod pad;
mod pool;
mod prefix;
mod quantize;
mod random;
mod rank;
mod recurrent;
mod reduce;
mod regions;
mod resize;
mod rotary;
mod sample;
mod scale;
mod scan;
mod scatter;
mod sequence;
mod shape;
mod signal;
mod slice;
mod softmax;
mod sort;
mod stateful;
mod suppress;
mod transposed;
mod unary;
mod window;

use std::collections::HashMap;
use std::sync::LazyLock;

use eyrie_graph::{Builder, Result, Value};

use crate::item::Item;
use crate::node::Node;

/// Operators that the docs list together.
pub struct Family {
    pub title: &'static str,
    pub domain: &'static str,
    pub operators: &'static [Operator],
}

pub const FAMILIES: &[Family] = &[
    standard("Functions of one element", unary::OPERATORS),
    standard("Arithmetic and logic", arithmetic::OPERATORS),
    standard("Conversion", cast::OPERATORS),
    standard("Constants and ranges", generate::OPERATORS),
    standard("Shapes", shape::OPERATORS),
    standard("Slicing and joining", slice::OPERATORS),
    standard("Gathering", gather::OPERATORS),
    standard("Reductions", reduce::OPERATORS),
    standard("Softmax", softmax::OPERATORS),
    standard("Normalisation", normalize::OPERATORS),
    standard("Matrix products", matmul::OPERATORS),
    standard("Convolution", conv::OPERATORS),
    standard("Pooling", pool::OPERATORS),
    standard("Sequences and optionals", sequence::OPERATORS),
    standard("Padding", pad::OPERATORS),
    standard("Masks and positions", mask::OPERATORS),
    standard("Scattering", scatter::OPERATORS),
    standard("Ranking", rank::OPERATORS),
    standard("Sorting", sort::OPERATORS),
    standard("Detection", suppress::OPERATORS),
    standard("Running totals", prefix::OPERATORS),
    standard("Resizing", resize::OPERATORS),
    standard("Sampling", sample::OPERATORS),
    standard("Regions of interest", regions::OPERATORS),
    standard("Attention", attention::OPERATORS),
    standard("Recurrent layers", recurrent::OPERATORS),
    standard("Quantisation", quantize::OPERATORS),
    standard("Integer products", integer::OPERATORS),
    standard("Bit packing", pack::OPERATORS),
    standard("Signals", signal::OPERATORS),
    standard("Losses", loss::OPERATORS),
    standard("Random numbers", random::OPERATORS),
    standard("Control flow", control::OPERATORS),
    contributed("Fused operators", microsoft::fused::OPERATORS),
    contributed("Attention", microsoft::attention::OPERATORS),
    contributed("Quantised operators", microsoft::qlinear::OPERATORS),
    contributed("Block-quantised weights", microsoft::blocks::OPERATORS),
];

/// One operator, in all its versions.
pub struct Operator {
    pub name: &'static str,
    /// Separated by spaces. A node with any other is refused, since it might change the answer.
    attributes: &'static str,
    pub lowering: Lowering,
    /// What of the operator's definition is not supported, for the docs.
    pub limit: &'static str,
}

/// The function that builds an operator's outputs.
#[derive(Clone, Copy)]
pub enum Lowering {
    One(Lower<Value>),
    Many(Lower<Vec<Value>>),
    Items(Lower<Vec<Item>>),
}

type Lower<T> = fn(&mut Builder, &Node) -> Result<T>;

impl Operator {
    pub fn takes(&self, attribute: &str) -> bool {
        // `consumed_inputs` was a hint about memory, before opset 6.
        attribute == "consumed_inputs" || self.attributes.split(' ').any(|name| name == attribute)
    }

    const fn limited(self, limit: &'static str) -> Self {
        Self { limit, ..self }
    }
}

pub fn is_default(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

pub fn find(domain: &str, name: &str) -> Option<&'static Operator> {
    static BY_NAME: LazyLock<HashMap<(&str, &str), &Operator>> = LazyLock::new(|| {
        let entries = |f: &Family| {
            let domain = f.domain;
            f.operators.iter().map(move |operator| ((domain, operator.name), operator))
        };
        FAMILIES.iter().flat_map(entries).collect()
    });
    BY_NAME.get(&(if is_default(domain) { "" } else { domain }, name)).copied()
}

const fn standard(title: &'static str, operators: &'static [Operator]) -> Family {
    Family { title, domain: "", operators }
}

const fn contributed(title: &'static str, operators: &'static [Operator]) -> Family {
    Family { title, domain: microsoft::DOMAIN, operators }
}

/// An operator with one output.
const fn op(name: &'static str, attributes: &'static str, lower: Lower<Value>) -> Operator {
    Operator { name, attributes, lowering: Lowering::One(lower), limit: "" }
}

/// An operator with several outputs.
const fn multi(name: &'static str, attributes: &'static str, lower: Lower<Vec<Value>>) -> Operator {
    Operator { name, attributes, lowering: Lowering::Many(lower), limit: "" }
}

/// An operator whose outputs need not be tensors.
const fn items(name: &'static str, attributes: &'static str, lower: Lower<Vec<Item>>) -> Operator {
    Operator { name, attributes, lowering: Lowering::Items(lower), limit: "" }
}
