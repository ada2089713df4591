//! The cost model of a GPU: which nests are tiled as products, and how large a workgroup's tile is.

use eyrie_graph::Size;

use super::product::Factors;
use super::{Gpu, estimate, power_below, teams};
use crate::distribute::Distributed;
use crate::plan::{Plan, Strategy};

/// A tile's columns are a multiple of the longest vector.
pub const COLUMN_STEP: usize = 8;
const INVOCATIONS: usize = 128;
/// With fewer rows, what goes through shared memory is hardly read twice.
const FEWEST_ROWS: usize = 4;
/// The sides of a product's tile, largest first.
const SIDES: [usize; 3] = [128, 64, 32];
/// The rows of a chain with a product in it, most first.
const CHAINED_ROWS: [usize; 2] = [32, 16];
/// A member of a team should have about so many elements to itself.
const ELEMENTS_EACH: usize = 16;
/// So many neighbouring vectors make a whole line of memory.
const COALESCED: usize = 8;

/// How a dispatch is spread over a GPU.
pub struct Layout {
    /// With its shared axes divided anew. A nest's columns are all of its other parallel axes.
    pub plan: Plan,
    /// For each nest, what it multiplies if it is tiled as a product.
    pub products: Vec<Option<Factors>>,
    pub invocations: usize,
    /// The rows of a tile, and its columns if they are divided.
    pub height: usize,
    pub columns: Option<usize>,
    /// The shared memory that is left to the nests, however much passes between them.
    pub working_bytes: usize,
}

impl Layout {
    pub fn new(plan: &Plan, gpu: &Gpu) -> Self {
        let (mut plan, scripted) = (plan.clone(), plan.scripted);
        let is_alone = plan.nests.len() == 1;
        let parallel = plan.nests[0].head.parallel.clone();
        let shared = if is_alone { parallel.len().saturating_sub(1) } else { plan.shared.len() };
        let factors =
            plan.nests.iter().map(|nest| Factors::of(nest, shared, scripted.register_rows));
        let mut products: Vec<_> = factors.collect();
        let is_batch = |axis: &usize| products.iter().flatten().any(|it| it.batch.contains(axis));
        let (batch, rows): (Vec<_>, Vec<_>) = (0..shared).partition(is_batch);
        if estimate(&Size::product(rows.iter().map(|&axis| &parallel[axis]))) < FEWEST_ROWS {
            products.fill(None);
        }
        let has_product = products.iter().any(Option::is_some);
        if has_product {
            (plan.shared, plan.batch, plan.rows) = (parallel[..shared].to_vec(), batch, rows);
        }
        let given = scripted
            .workgroup_size
            .map(|size| size.iter().fold(1, |n: usize, &m| n.saturating_mul(m)));
        let invocations =
            power_below(given.unwrap_or(INVOCATIONS)).clamp(gpu.subgroup, gpu.invocations);
        let working_bytes = gpu.shared_bytes / if has_product { 2 } else { 4 };
        let mut layout =
            Self { plan, products, invocations, height: 1, columns: None, working_bytes };
        match (is_alone, has_product) {
            (true, true) => layout.for_product(gpu, given.is_none()),
            (true, false) => layout.for_teams(gpu, scripted.rows.or(scripted.columns).is_none()),
            (false, _) => layout.for_chain(gpu, has_product),
        }
        layout.height = scripted.rows.unwrap_or(layout.height);
        layout.height =
            layout.height.min(layout.plan.count(&layout.plan.rows).upper_bound().max(1) as usize);
        layout.columns = layout.columns.map(|chosen| scripted.columns.unwrap_or(chosen));
        layout
    }

    /// The rows, the columns and the batch, as workgroup dimensions.
    pub fn loops(&self) -> [Distributed; 3] {
        let (plan, columns) = (&self.plan, self.columns.map(Size::from));
        let width = if columns.is_some() { self.width() } else { Size::ONE };
        // A device may allow far more workgroups along its first dimension.
        let rows_first = !plan.rows.is_empty();
        let (rows, height) = (plan.count(&plan.rows), Some(self.height.into()));
        [
            Distributed { extent: rows, tile: height, dimension: usize::from(!rows_first) },
            Distributed { extent: width, tile: columns, dimension: usize::from(rows_first) },
            Distributed { extent: plan.count(&plan.batch), tile: Some(Size::ONE), dimension: 2 },
        ]
    }

    /// The columns of the first nest.
    fn width(&self) -> Size {
        Size::product(&self.plan.nests[0].head.parallel[self.plan.shared.len()..])
    }

    /// The largest tile of which there are enough to busy a good part of the device.
    fn for_product(&mut self, gpu: &Gpu, may_grow: bool) {
        let batch = Vec::from_iter(self.plan.batch.iter().map(|&it| self.plan.shared[it].clone()));
        let batch = Size::cautious_count(&batch).max(1) as usize;
        let (rows, columns) =
            (estimate(&self.plan.count(&self.plan.rows)), estimate(&self.width()));
        let is_enough = |&side: &usize| {
            let tiles = (rows / side).saturating_mul(columns / side);
            tiles.saturating_mul(batch) >= gpu.resident / 4
        };
        let side = SIDES.into_iter().find(is_enough).unwrap_or(SIDES[2]);
        if side == SIDES[0] && may_grow {
            self.invocations = (2 * INVOCATIONS).min(gpu.invocations);
        }
        let width = side.min(columns.next_power_of_two()).max(COLUMN_STEP);
        (self.height, self.columns) = (side * side / width, Some(width));
    }

    /// One result, or one vector of them, for each team. Unless a script speaks of rows and
    /// columns, the results are taken as one long row.
    fn for_teams(&mut self, gpu: &Gpu, is_flat: bool) {
        let nest = &self.plan.nests[0];
        let length = estimate(&Size::product(&nest.head.reduced));
        let results = Size::cautious_count(&nest.head.parallel).max(1) as usize;
        let idle = gpu.resident * self.invocations / results;
        let helpful = power_below(length / ELEMENTS_EACH).min(self.invocations);
        if matches!(nest.strategy, Strategy::Along) {
            let team = helpful.min(power_below(idle).max(teams::LINE));
            self.height = self.invocations / team;
            return;
        }
        let reorders = nest.head.reduction.as_ref().is_some_and(|reduction| reduction.reorder);
        let team = if reorders { helpful.min(power_below(idle * teams::LANES)) } else { 1 };
        if is_flat {
            (self.plan.shared, self.plan.rows) = (Vec::new(), Vec::new());
        }
        let lanes = teams::result_lanes(&self.plan, nest, gpu);
        let columns = (self.invocations / team).max(COALESCED) * lanes;
        self.columns = Some(columns);
        self.height = (columns / estimate(&self.width())).max(1);
    }

    /// Enough rows for every invocation, and if it can be, few enough to stay in shared memory.
    fn for_chain(&mut self, gpu: &Gpu, has_product: bool) {
        let bytes = self.plan.slots.iter().map(|slot| &slot.pitch * slot.element.bytes());
        let row_bytes = bytes.sum::<Size>().upper_bound().max(1) as usize;
        let fitting = (gpu.shared_bytes - self.working_bytes) / row_bytes;
        let extents = self.plan.nests.iter().map(|nest| nest.head.extents());
        let lengths = extents.map(|all| estimate(&Size::product(&all[self.plan.shared.len()..])));
        let team = power_below(lengths.max().unwrap_or(1) / teams::LANES).min(self.invocations);
        self.height = match has_product {
            true => CHAINED_ROWS.into_iter().find(|&n| n <= fitting).unwrap_or(CHAINED_ROWS[0]),
            false => (self.invocations / team).min(power_below(fitting.max(gpu.subgroup))),
        };
    }
}
