//! The shape of a product's block, and how its operands lie in shared memory.

use eyrie_graph::{Body, ElementType, Scalar, Size};
use eyrie_kernel::gpu::{Format, ROW_BYTES};

use super::Factors;
use super::cores::{Core, FRAGMENT, LANES};
use crate::estimate::estimate;
use crate::gpu::{Gpu, Group, dividing_lanes};
use crate::plan::{Nest, Plan};

/// The most that a slice takes of the sum for each layer, in steps of its core.
const MOST_STEPS: usize = 4;
const MOST_STAGES: usize = 3;
/// Slices that take more than this leave no room for a second workgroup on a multiprocessor.
const SLICE_BYTES: usize = 24 << 10;

pub struct Blocking {
    pub core: Core,
    /// So many copies of the core share each slice, and add their sums up at the end. That keeps
    /// every invocation busy on a small block, and so lets a small product have many blocks.
    pub layers: usize,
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
        let length = estimate(&Size::product(&nest.head.reduced));
        let make = |core: Core, steps: usize, stages: usize| {
            let layers = group.size / core.invocations();
            let (depth, scalars) = (layers * steps * core.step(), factors.staged(body, gpu, &core));
            let operands = [0, 1].map(|n| Operand::new(plan, nest, (n, scalars[n]), &core, depth));
            let slices = Size::product(&nest.head.reduced).ceil_div(depth).upper_bound().max(1);
            Self { core, layers, operands, depth, stages: stages.min(slices as usize) }
        };
        let options = |core: Core| {
            let most = length.div_ceil(group.size / core.invocations() * core.step());
            let is_modest = |&steps: &usize| make(core, steps, 1).bytes() <= SLICE_BYTES;
            let steps = (0..=MOST_STEPS.min(most.next_power_of_two()).ilog2()).map(|n| 1 << n);
            let steps = steps.rev().find(is_modest).unwrap_or(1);
            let stages = if gpu.async_copies { MOST_STAGES } else { 2 };
            let shapes = [(steps, stages), (steps, 2), (steps.div_ceil(2), 2), (1, 2)];
            shapes.map(|(steps, stages)| make(core, steps, stages))
        };
        let fits = |it: &Self| {
            let exchange = Vec::from_iter(it.exchange(body.ty(body.results[0])));
            group.pool.after(&it.arrays()).is_some_and(|pool| pool.has_room(&exchange))
        };
        let cores =
            |format| Core::candidates(format, group.size, sides, length, factors.register_rows);
        let (tensor, plain) = (factors.format(body, gpu).map(|it| cores(Some(it))), cores(None));
        let all = tensor.iter().flatten().chain(&plain);
        all.flat_map(|&core| options(core)).find(fits).unwrap_or_else(|| make(plain[0], 1, 2))
    }

    /// The type and the length of each operand's ring of slices, or of one array for both.
    pub fn arrays(&self) -> Vec<(ElementType, usize)> {
        let ring = |side: &Operand| (side.element, side.length(self.depth) * self.stages);
        match self.operands.each_ref().map(ring) {
            [(left, first), (right, second)] if left == right => vec![(left, first + second)],
            both => both.into(),
        }
    }

    fn bytes(&self) -> usize {
        self.arrays().iter().map(|(element, length)| element.bytes() * length).sum()
    }

    /// The array in which layers add up their sums, if there are several.
    pub fn exchange(&self, sum: ElementType) -> Option<(ElementType, usize)> {
        (self.layers > 1).then(|| (sum, self.layers * self.core.sides()[0] * self.exchange_pitch()))
    }

    pub fn exchange_pitch(&self) -> usize {
        self.core.sides()[1] + if matches!(self.core, Core::Tensor { .. }) { 2 * LANES } else { 0 }
    }
}

impl Factors {
    /// What goes to shared memory. Halves go as they are, so that they can be copied straight there.
    fn staged(&self, body: &Body, gpu: &Gpu, core: &Core) -> [Scalar; 2] {
        let uncast = self.uncast(body);
        [0, 1].map(|n| {
            let is_half = matches!(body.ty(uncast[n]), ElementType::F16 | ElementType::Bf16);
            let is_narrow = match core {
                Core::Tensor { format, .. } => *format != Format::Tf32,
                Core::Registers { .. } => {
                    is_half && gpu.async_copies && body.ty(self.scalars[n]) == ElementType::F32
                }
            };
            if is_narrow { uncast[n] } else { self.scalars[n] }
        })
    }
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
        let full = full.min(if is_along_depth { depth } else { 1 << extent.trailing_zeros() });
        let lanes = match (is_along_depth, side) {
            (true, _) => dividing_lanes(&head.extents()[innermost], full),
            (false, 0) => 1,
            (false, _) => dividing_lanes(&head.parallel[columns], full),
        };
        // An invocation reads a vector of columns, but a vector of the depth from each row.
        let is_depth_major = !is_along_depth || side == 1 && matches!(core, Core::Registers { .. });
        let unit = (ROW_BYTES / element.bytes()).max(LANES);
        let pitch = match (is_depth_major, core) {
            (true, Core::Tensor { .. }) => extent + FRAGMENT / 2,
            (true, Core::Registers { .. }) if !is_along_depth => extent.next_multiple_of(unit),
            (true, Core::Registers { .. }) => extent.next_multiple_of(unit) + unit,
            (false, _) => depth.next_multiple_of(unit) + unit,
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
