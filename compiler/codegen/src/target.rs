//! What code generation knows of a processor.

use eyrie_graph::{Body, ElementType, Node, ScalarOp, Size};

use crate::Gpu;
use crate::contraction::mmt4d;
use crate::estimate::estimate;

/// The columns that a workgroup of a GPU mostly reads at once.
const GPU_PANEL: usize = 64;

/// A processor, as far as it bears on the shape of a kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub vector_bytes: usize,
    /// The bytes of private cache that a core can count on: its L2.
    pub cache_bytes: usize,
    /// The tiles whose accumulators and operands fit the vector registers.
    pub tiles: &'static [RegisterTile],
    /// Those that take their place for `i32` sums, where the products need registers of their own.
    pub integer_tiles: Option<&'static [RegisterTile]>,
    /// Whether kernels can call `mmt4d`.
    pub microkernels: bool,
    /// The dot products that are one instruction in a register tile.
    pub dots: &'static [ScalarOp],
    /// Whether a tile multiplies the halves of `dot_pairs` apart, having no instruction for both.
    pub parts_pairs: bool,
    /// Whether a multiplication can take one lane of a register for all of its own.
    pub multiplies_by_lane: bool,
    /// Whether kernels can use `matrix_quads`.
    pub multiplies_matrices: bool,
    /// Present if it is one. Little of the rest then matters.
    pub gpu: Option<Gpu>,
}

/// A block of a contraction's sums that is held in registers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RegisterTile {
    pub rows: usize,
    pub vectors: usize,
    /// Its time for each sum, where the best tile's is 1.
    pub cost: f64,
}

const fn tile(rows: usize, vectors: usize, cost: f64) -> RegisterTile {
    RegisterTile { rows, vectors, cost }
}

impl Target {
    /// Sixteen 256-bit registers.
    pub const AVX2: Target = Target {
        vector_bytes: 32,
        cache_bytes: 512 << 10,
        tiles: &[tile(6, 2, 1.0), tile(4, 3, 1.05), tile(8, 1, 1.3)],
        integer_tiles: None,
        microkernels: false,
        dots: &[],
        parts_pairs: false,
        multiplies_by_lane: false,
        multiplies_matrices: false,
        gpu: None,
    };

    /// Thirty-two 512-bit registers.
    pub const AVX512: Target = Target {
        vector_bytes: 64,
        cache_bytes: 1 << 20,
        tiles: &[tile(6, 4, 1.0), tile(8, 3, 1.01), tile(12, 2, 1.04), tile(12, 1, 1.3)],
        ..Self::AVX2
    };

    /// Thirty-two 128-bit registers, of which each row of a tile takes one for its left operand.
    pub const NEON: Target = Target {
        vector_bytes: 16,
        tiles: &[tile(5, 4, 1.0), tile(6, 3, 1.02), tile(8, 2, 1.05), tile(8, 1, 1.4)],
        integer_tiles: Some(&[tile(4, 3, 1.0), tile(4, 2, 1.05), tile(4, 1, 1.4)]),
        parts_pairs: true,
        multiplies_by_lane: true,
        ..Self::AVX2
    };

    /// With `sdot`. The widths and costs stay, so that the same packed weights serve.
    pub const NEON_DOTPROD: Target = Target {
        integer_tiles: Some(&[tile(6, 3, 1.0), tile(8, 2, 1.05), tile(8, 1, 1.4)]),
        ..Self::NEON
    };

    /// With `smmla` too.
    pub const NEON_I8MM: Target = Target { multiplies_matrices: true, ..Self::NEON_DOTPROD };

    /// RISC-V's thirty-two registers of 128 bits or more, in pairs. LLVM spills a sixth row.
    pub const RVV: Target = Target {
        tiles: &[tile(5, 2, 1.0), tile(3, 3, 1.1), tile(8, 1, 1.3)],
        integer_tiles: Some(&[tile(4, 2, 1.0), tile(4, 1, 1.3)]),
        parts_pairs: true,
        ..Self::AVX2
    };

    /// The interpreter, whose vectors are strips long enough to repay decoding an instruction.
    pub const PORTABLE: Target = Target {
        vector_bytes: 512,
        cache_bytes: 512 << 10,
        tiles: &[tile(4, 1, 1.0)],
        microkernels: true,
        ..Self::AVX2
    };

    pub fn of_gpu(gpu: Gpu) -> Self {
        Self { vector_bytes: 16, tiles: &[], gpu: Some(gpu), ..Self::AVX2 }
    }

    /// Whether contractions that sum in `element` go to `mmt4d`.
    pub fn calls_mmt4d(&self, element: ElementType) -> bool {
        self.microkernels && element == ElementType::F32
    }

    /// The time of a step of a small reduction, in a contraction's multiply-adds.
    pub fn step_cost(&self) -> f64 {
        if self.microkernels { 10.0 } else { 1.5 }
    }

    /// How many vectors should go through `body` in step. A polynomial is one long chain, of which
    /// a processor sees too little at a time to overlap it with the next. Many of them, or ones of
    /// `f64`, would make too much code.
    pub fn interleaving(&self, body: &Body) -> usize {
        const LONGEST_BODY: usize = 80;
        let is_polynomial = |(node, ty): &(Node, ElementType)| {
            matches!(
                node,
                Node::Apply(ScalarOp::Exp | ScalarOp::Erf | ScalarOp::Tanh | ScalarOp::Log, _)
            ) && ty.bits() <= 32
        };
        let gains = body.nodes.values().any(is_polynomial) && body.cost() <= LONGEST_BODY;
        if gains && !self.microkernels { 4 } else { 1 }
    }

    /// The lanes of a vector. Narrow types get no more than `f32`, which they mostly mix with.
    pub fn lanes(&self, element: ElementType) -> usize {
        self.vector_bytes / element.bytes().max(4)
    }

    fn tiles_for(&self, element: ElementType) -> &[RegisterTile] {
        self.integer_tiles.filter(|_| element == ElementType::I32).unwrap_or(self.tiles)
    }

    /// The width of the tile that covers so many columns soonest.
    pub fn panel_width(&self, element: ElementType, columns: &Size) -> usize {
        if self.calls_mmt4d(element) {
            return mmt4d::PANEL;
        }
        let columns = estimate(columns);
        if self.gpu.is_some() {
            return columns.min(GPU_PANEL).next_power_of_two();
        }
        let width = |tile: &RegisterTile| tile.vectors * self.lanes(element);
        let time = |tile: &RegisterTile| columns.next_multiple_of(width(tile)) as f64 * tile.cost;
        let best = self.tiles_for(element).iter().min_by(|a, b| time(a).total_cmp(&time(b)));
        best.map_or(self.lanes(element), width)
    }

    /// The tile for panels of this width, if there is one.
    pub fn tile(&self, element: ElementType, width: usize) -> Option<RegisterTile> {
        if self.calls_mmt4d(element) {
            return (width == mmt4d::PANEL).then_some(tile(mmt4d::ROWS, 1, 1.0));
        }
        self.tiles_for(element)
            .iter()
            .copied()
            .find(|tile| tile.vectors * self.lanes(element) == width)
    }
}
