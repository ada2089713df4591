//! How large a model may be, whatever its format. `docs/limits.md` gives the reasons.
//!
//! The limits keep a small file from costing much time, memory or stack, and keep counts of
//! elements and bytes far from overflow.

use crate::{Size, Symbol};

/// The axes of one of the model's tensors. An operator may use more on the way.
pub const MOST_AXES: usize = 64;

/// The elements of a tensor, with each symbolic size at its least, and 0 counted as 1.
pub const MOST_ELEMENTS: i64 = Symbol::LARGEST_SIZE;

/// The points of one operation's iteration space, counted likewise.
pub const MOST_POINTS: i64 = 1 << 56;

/// How deep calls, branches and loops may be nested, together.
pub const MOST_DEPTH: usize = 128;

/// The nodes of a function, with its calls inlined.
pub const MOST_NODES: usize = 1 << 20;

/// The tensors that those nodes are lowered to.
pub const MOST_VALUES: usize = 1 << 22;

/// The atoms in a size, written out. A size is given a name long before it has so many.
pub const LONGEST_SIZE: usize = 1 << 18;

/// The terms in the product of a shape's sizes.
pub const MOST_TERMS: usize = 1 << 14;

/// The bytes of constants that compiling may make out of nothing.
pub const FREE_BYTES: usize = 128 << 20;

/// Beyond those, how many times the bytes of a model's constants the work on them may produce.
pub const MOST_GROWTH: usize = 32;

/// Beyond those, how many times the bytes of its values a sparse tensor may take.
pub const MOST_SPARSITY: usize = 1024;

/// The steps of work on constants that any model is given when compiling.
pub const FREE_STEPS: usize = 1 << 28;

/// Beyond those, how many it is given for each byte of its constants.
pub const MOST_STEPS_PER_BYTE: usize = 1024;

/// What a function's nodes come to, with all that they hold and call.
#[derive(Clone, Copy, Debug, Default)]
pub struct Expansion {
    pub nodes: usize,
    pub depth: usize,
}

impl Expansion {
    /// A node that holds nothing.
    pub const NODE: Self = Self { nodes: 1, depth: 0 };

    /// Takes in a `part` that lies so many `levels` further in.
    pub fn add(&mut self, part: Self, levels: usize) {
        self.nodes = self.nodes.saturating_add(part.nodes);
        self.depth = self.depth.max(part.depth + levels);
    }

    /// Refuses too much, for what starts at a depth of `level`.
    pub fn check(self, level: usize) -> Result<Self, String> {
        if level + self.depth > MOST_DEPTH {
            Err(format!("calls, branches and loops are nested more than {MOST_DEPTH} deep"))
        } else if self.nodes > MOST_NODES {
            Err(format!("with its calls inlined, this has more than {MOST_NODES} operations"))
        } else {
            Ok(self)
        }
    }

    /// How many times a node may be lowered, in all. A loop's body is lowered again whenever one
    /// more of its sizes turns out to vary, and in nested loops that multiplies.
    pub fn most_lowerings(self) -> usize {
        (1 << 14) + 64 * self.nodes
    }
}

/// Refuses a tensor of the model with too many axes.
pub fn check_rank(rank: usize) -> Result<(), String> {
    match rank > MOST_AXES {
        true => Err(format!("a tensor can have {MOST_AXES} axes at most, not {rank}")),
        false => Ok(()),
    }
}

/// Refuses a tensor that is too large.
pub(crate) fn check_shape(shape: &[Size]) -> Result<(), String> {
    check_product(shape, MOST_ELEMENTS, "a tensor", "elements")
}

/// Refuses an iteration space that is too large.
pub(crate) fn check_extents(extents: &[Size]) -> Result<(), String> {
    check_product(extents, MOST_POINTS, "an operation", "steps")
}

/// How many terms the product of `sizes` can have.
pub(crate) fn terms_in_product(sizes: &[Size]) -> usize {
    let terms = |size: &Size| size.terms().len() + usize::from(size.constant_term() != 0);
    sizes.iter().fold(1, |product, size| product.saturating_mul(terms(size).max(1)))
}

fn check_product(sizes: &[Size], most: i64, subject: &str, noun: &str) -> Result<(), String> {
    if sizes.iter().any(|size| size.length() > LONGEST_SIZE) {
        return Err(format!("the expression of a size can have {LONGEST_SIZE} parts at most"));
    }
    if terms_in_product(sizes) > MOST_TERMS {
        return Err(format!("a product of sizes can have {MOST_TERMS} terms at most"));
    }
    let least = sizes.iter().fold(1, |count, size| size.lower_bound().max(1).saturating_mul(count));
    if least > most || !sizes.iter().all(Size::is_moderate) {
        let power = most.ilog2();
        return Err(format!("{subject} can have 2^{power} {noun} at most, not {sizes:?}"));
    }
    Ok(())
}
