//! Walks the operations of a function, and builds the graph.
//!
//! A [`Node`] is an operation on tensors, and a [`Point`] is one in a scalar region. Both are a
//! [`Site`], which has the attributes and the declared types.

mod block;
mod constant;
mod control;
mod elementwise;
mod node;
mod point;
mod quantized;
pub mod scalar;
mod site;

use std::cell::Cell;
use std::collections::HashMap;

use eyrie_graph::limits::Expansion;
use eyrie_graph::{Literal, Result, Tensor, Value};
use eyrie_mlir_text::ValueId;
pub use node::Node;
pub use point::Point;
pub use site::Site;

use crate::Case;
use crate::value::{Array, Item};

/// What is known while one public function is built.
#[derive(Default)]
pub struct State {
    /// A callee's values are overwritten by each call, which is sound as none is recursive.
    items: HashMap<ValueId, Item>,
    /// The constants whose elements are all one.
    uniform: HashMap<Value, Literal>,
    /// Under `eyrie check`, the inputs and the checks so far.
    pub case: Option<Case>,
    /// The constants that became inputs, by the offset of their operation.
    opaque: HashMap<usize, Array>,
    opaque_contents: HashMap<Value, Tensor>,
    /// How many branches and loops are open.
    pub conditional: usize,
    /// How many streams of random numbers are in use.
    pub streams: u64,
    depth: Cell<usize>,
    operations: Cell<usize>,
}

impl State {
    /// Counts one more operation, at `site`. Loops may be lowered repeatedly, so the count that
    /// was made beforehand is not the last word.
    fn step<'a>(&self, site: &impl Site<'a>) -> Result<()> {
        self.operations.set(self.operations.get() + 1);
        self.check(site)
    }

    /// Goes into a block at `site`.
    fn descend<'a>(&self, site: &impl Site<'a>) -> Result<()> {
        self.depth.set(self.depth.get() + 1);
        self.check(site).inspect_err(|_| self.ascend())
    }

    fn check<'a>(&self, site: &impl Site<'a>) -> Result<()> {
        let so_far = Expansion { nodes: self.operations.get(), depth: self.depth.get() };
        so_far.check(0).map(drop).map_err(|refusal| site.error(refusal))
    }

    fn ascend(&self) {
        self.depth.set(self.depth.get() - 1);
    }
}
