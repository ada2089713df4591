//! The shape of a product's block, and how its operands lie in shared memory.

use eyrie_graph::{Body, ElementType, Scalar, Size};
use eyrie_kernel::gpu::{Format, ROW_BYTES, WARP};
use eyrie_kernel::numeric;

use super::Factors;
use super::cores::{Core, FRAGMENT, LANES};
use crate::gpu::{Group, dividing_lanes, estimate};
use crate::plan::{Nest, Plan};

/// A block of this side each way gives an invocation twice the sums.
const LARGE: usize = 128;
const MOST_REGISTER_ROWS: usize = 8;

pub struct Blocking {
    pub core: Core,
    /// The left one, and the right one.
    pub operands: [Operand; 2],
    /// How much of the sum a slice has.
    pub depth: usize,
    /// How many slices are in shared memory, or on their way there.
    pub stages: usize,
}

/// One side of a product. Its *free* axis is the rows or the columns.
pub struct Operand {
    pub body: Body,
    /// The type that it is staged in.
    pub element: ElementType,
    /// How much of the free axis a block has.
    pub extent: usize,
    /// Whether it is read along the depth, and not along the free axis; and in how many lanes.
    pub is_along_depth: bool,
    pub lanes: usize,
    /// Whether a slice is `[depth, extent]`, and not `[extent, depth]`.
    pub is_depth_major: bool,
    /// The elements from one of its rows to the next. Some spare ones spread a column over the banks.
    pub pitch: usize,
}

impl Blocking {
    /// The best that fits in shared memory, for a tile with about these `sides`.
    pub fn choose(
        group: &Group,
        plan: &Plan,
        nest: &Nest,
        factors: &Factors,
        sides: [usize; 2],
    ) -> Self {
        let (body, gpu) = (&nest.head.body, group.gpu);
        let length = estimate(&Size::product(&nest.head.reduced)).next_power_of_two();
        let make = |core: Core, scalars: [Scalar; 2], depth, stages| {
            let operands = [0, 1].map(|n| Operand::new(plan, nest, (n, scalars[n]), &core, depth));
            Self { core, operands, depth, stages }
        };
        let fits = |it: &Self| {
            let lengths = it.operands.each_ref().map(|side| side.length(it.depth) * it.stages);
            group.pool.has_room(numeric::storage_type(it.operands[0].element), &lengths)
        };
        let uncast = factors.uncast(body);
        let format = match uncast.map(|scalar| body.ty(scalar)) {
            _ if !gpu.tensor_cores || body.ty(factors.scalars[0]) != ElementType::F32 => None,
            [ElementType::F16, ElementType::F16] => Some((Format::F16, uncast)),
            [ElementType::Bf16, ElementType::Bf16] => Some((Format::Bf16, uncast)),
            _ => gpu.tf32.then_some((Format::Tf32, factors.scalars)),
        };
        let on_tensor_cores = format.and_then(|(format, scalars)| {
            let core = tensor_core(format, group.size / WARP, factors, sides);
            let shapes = [(2, 3), (2, 2), (1, 2)].into_iter();
            shapes
                .map(|(steps, stages)| make(core, scalars, steps * format.depth(), stages))
                .find(fits)
        });
        on_tensor_cores.unwrap_or_else(|| {
            let core = registers(group.size, factors, sides);
            let with = |depth| make(core, factors.scalars, depth, 2);
            let depths = [16, 8].into_iter().filter(|&depth| depth <= length);
            depths.map(with).find(fits).unwrap_or_else(|| with(LANES))
        })
    }
}

fn registers(invocations: usize, factors: &Factors, [height, width]: [usize; 2]) -> Core {
    let vectors = if height.min(width) >= LARGE { 2 } else { 1 };
    let across = (width.next_power_of_two() / (LANES * vectors)).clamp(1, invocations.min(16));
    let down = invocations / across;
    let rows = factors.register_rows.unwrap_or(height.div_ceil(down).min(MOST_REGISTER_ROWS));
    Core::Registers { invocations: [down, across], rows, vectors }
}

fn tensor_core(
    format: Format,
    warps: usize,
    factors: &Factors,
    [height, width]: [usize; 2],
) -> Core {
    let most = if height.min(width) >= LARGE { 4 } else { 2 };
    // A small block is better shared by all the warps than held by a few.
    let wide =
        if width > FRAGMENT && height * width >= 2 * FRAGMENT * FRAGMENT * warps { 2 } else { 1 };
    let across = (width.next_power_of_two() / (FRAGMENT * wide)).clamp(1, warps.min(most));
    let down = warps / across;
    // An invocation holds two rows of each fragment.
    let high = factors.register_rows.map(|rows| rows.div_ceil(2));
    let high = high.unwrap_or(height.div_ceil(FRAGMENT * down).min(most));
    Core::Tensor { format, warps: [down, across], fragments: [high, wide] }
}

impl Operand {
    fn new(
        plan: &Plan,
        nest: &Nest,
        (side, scalar): (usize, Scalar),
        core: &Core,
        depth: usize,
    ) -> Self {
        let head = &nest.head;
        let (body, element) = (head.body.extract(&[scalar]), head.body.ty(scalar));
        let (columns, innermost) = (head.parallel.len() - 1, head.extents().len() - 1);
        let is_contiguous = |axis: usize| {
            let at = |offset: &Size, n| {
                offset.estimate_at(&|atom| if atom.is_axis(axis) { n } else { 0 })
            };
            body.loads().any(|load| at(&load.index[0], 1).wrapping_sub(at(&load.index[0], 0)) == 1)
        };
        let is_along_depth = match side {
            0 => is_contiguous(innermost) || !plan.rows.last().is_some_and(|&it| is_contiguous(it)),
            _ => is_contiguous(innermost) && !is_contiguous(columns),
        };
        let (extent, full) = (core.sides()[side], ROW_BYTES / element.bytes());
        let lanes = match (is_along_depth, side) {
            (true, _) => dividing_lanes(&head.extents()[innermost], full),
            (false, 0) => 1,
            (false, _) => dividing_lanes(&head.parallel[columns], full),
        };
        let is_depth_major = !is_along_depth || matches!(core, Core::Registers { .. });
        let pitch = match (is_depth_major, core) {
            (true, Core::Tensor { .. }) => extent + FRAGMENT / 2,
            (true, Core::Registers { .. }) => extent.next_multiple_of(LANES) + LANES,
            (false, _) => depth + full,
        };
        Self { body, element, extent, is_along_depth, lanes, is_depth_major, pitch }
    }

    /// The elements that a slice takes.
    pub fn length(&self, depth: usize) -> usize {
        self.pitch * if self.is_depth_major { depth } else { self.extent }
    }

    /// Where an element is in its slice.
    pub fn offset(&self, free: &Size, depth: &Size) -> Size {
        if self.is_depth_major { depth * self.pitch + free } else { free * self.pitch + depth }
    }
}
