//! The cost model of a GPU: which nests are tiled as products, and how large a workgroup's tile is.

use eyrie_graph::Size;

use super::product::{self, Factors};
use super::{Gpu, power_below, teams};
use crate::distribute::Distributed;
use crate::estimate::estimate;
use crate::plan::{Plan, Slot, Strategy};

/// A tile's columns are a multiple of the longest vector.
pub const COLUMN_STEP: usize = 8;
const INVOCATIONS: usize = 256;
/// With fewer rows, what goes through shared memory is hardly read twice.
const FEWEST_ROWS: usize = 4;
/// A product of an unknown number of rows has a variant for each class: the most rows that it
/// takes, and those that it is made for.
const ROW_CLASSES: [(usize, usize); 5] =
    [(FEWEST_ROWS - 1, 1), (48, 32), (256, 128), (2048, 768), (usize::MAX, 8192)];
/// The rows of a chain with a product in it, most first.
const CHAINED_ROWS: [usize; 3] = [64, 32, 16];
/// Setting more shared memory aside for a row that may be short would cost more than it saves.
const LONGEST_SHORT_ROW: usize = 2048;
/// A member of a team should have about so many elements to itself.
const ELEMENTS_EACH: usize = 4;
/// So many neighbouring vectors make a whole line of memory, and the fewest that are worth reading.
const COALESCED: [usize; 2] = [8, 2];

/// How a dispatch is spread over a GPU.
#[derive(Clone)]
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
    /// The longest row of unknown length that may pass between the nests, if there is a limit.
    pub longest_row: Option<usize>,
}

impl Layout {
    /// A layout for each class of sizes. It is for those at which its condition is not negative, and
    /// no earlier one's. The last one's always holds.
    pub fn variants(plan: &Plan, gpu: &Gpu) -> Vec<(Size, Self)> {
        let mut variants = Vec::new();
        for (condition, layout) in Self::by_rows(plan, gpu) {
            if let Some((longest, room)) = layout.short_rows(gpu).filter(|_| !can_fail(plan)) {
                let short = Self { longest_row: Some(longest), ..layout.clone() };
                variants.push((condition.at_most(room), short));
            }
            variants.push((condition, layout));
        }
        variants
    }

    /// How long the rows of unknown length can be and stay in shared memory, and by how much the
    /// longest falls short of that.
    fn short_rows(&self, gpu: &Gpu) -> Option<(usize, Size)> {
        let is_known = |slot: &&Slot| slot.pitch.as_const().is_some();
        let (known, unknown): (Vec<_>, Vec<_>) = self.plan.slots.iter().partition(is_known);
        let taken: usize = known.iter().map(|it| estimate(&it.pitch) * it.element.bytes()).sum();
        let spare = ((gpu.shared_bytes - self.working_bytes) / self.height).checked_sub(taken)?;
        let longest = spare.checked_div(unknown.iter().map(|it| it.element.bytes()).sum())?;
        let longest = power_below(longest.min(LONGEST_SHORT_ROW));
        let rooms = unknown.iter().map(|slot| Size::from(longest) - &slot.pitch);
        let room = rooms.reduce(|a, b| a.at_most(b))?;
        (longest >= teams::LINE && !room.is_nonnegative()).then_some((longest, room))
    }

    fn by_rows(plan: &Plan, gpu: &Gpu) -> Vec<(Size, Self)> {
        let typical = Self::typical(plan, gpu);
        let rows = typical.plan.count(&typical.plan.rows);
        if !typical.has_product() || rows.as_const().is_some() || can_fail(plan) {
            return vec![(Size::ZERO, typical)];
        }
        let [least, greatest] = [rows.lower_bound(), rows.upper_bound()].map(|n| n.max(1) as usize);
        let mut variants: Vec<(Size, Self)> = Vec::new();
        for (most, usual) in ROW_CLASSES.into_iter().filter(|&(most, _)| most >= least) {
            let layout = Self::new(plan, gpu, Some(usual.clamp(least, greatest.max(least))));
            variants.pop_if(|(_, last)| last.shape() == layout.shape());
            if most >= greatest {
                variants.push((Size::ZERO, layout));
                break;
            }
            variants.push((Size::from(most) - &rows, layout));
        }
        variants
    }

    pub fn typical(plan: &Plan, gpu: &Gpu) -> Self {
        Self::new(plan, gpu, None)
    }

    /// The layout for products of so many `rows`, or of as many as their sizes suggest.
    fn new(plan: &Plan, gpu: &Gpu, rows: Option<usize>) -> Self {
        let (mut plan, scripted) = (plan.clone(), plan.scripted);
        let is_alone = plan.nests.len() == 1;
        let parallel = plan.nests[0].head.parallel.clone();
        let shared = if is_alone { parallel.len().saturating_sub(1) } else { plan.shared.len() };
        let factors =
            plan.nests.iter().map(|nest| Factors::of(nest, shared, scripted.register_rows));
        let mut products: Vec<_> = factors.collect();
        let is_batch = |axis: &usize| products.iter().flatten().any(|it| it.batch.contains(axis));
        let (batch, row_axes): (Vec<_>, Vec<_>) = (0..shared).partition(is_batch);
        let extents = |axes: &[usize]| Vec::from_iter(axes.iter().map(|&it| parallel[it].clone()));
        let batches = Size::cautious_count(&extents(&batch)).max(1) as usize;
        let count = rows.unwrap_or_else(|| estimate(&Size::product(&extents(&row_axes))));
        if count < FEWEST_ROWS {
            products.fill(None);
        }
        let has_product = products.iter().any(Option::is_some);
        if has_product {
            (plan.shared, plan.batch, plan.rows) = (parallel[..shared].to_vec(), batch, row_axes);
        }
        let given = scripted
            .workgroup_size
            .map(|size| size.iter().fold(1, |n: usize, &m| n.saturating_mul(m)));
        let invocations =
            power_below(given.unwrap_or(INVOCATIONS)).clamp(gpu.subgroup, gpu.invocations);
        let working_bytes = gpu.shared_bytes / if has_product { 2 } else { 4 };
        let mut layout = Self {
            plan,
            products,
            invocations,
            height: 1,
            columns: None,
            working_bytes,
            longest_row: None,
        };
        let results = match rows {
            Some(rows) => rows * batches * parallel.get(shared).map_or(1, estimate),
            None => Size::cautious_count(&parallel).max(1) as usize,
        };
        match (is_alone, has_product) {
            (true, true) => layout.for_product(gpu, [batches, count], given.is_none()),
            (true, false) => {
                layout.for_teams(gpu, results, scripted.rows.or(scripted.columns).is_none())
            }
            (false, true) => layout.for_chained_products(gpu, [batches, count]),
            (false, false) => layout.for_chain(gpu),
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

    fn has_product(&self) -> bool {
        self.products.iter().any(Option::is_some)
    }

    /// What tells two layouts of one plan apart.
    fn shape(&self) -> (bool, usize, usize, Option<usize>) {
        (self.has_product(), self.invocations, self.height, self.columns)
    }

    fn for_product(&mut self, gpu: &Gpu, [batches, rows]: [usize; 2], is_size_free: bool) {
        let (nest, factors) = (&self.plan.nests[0], self.products[0].as_ref());
        let sizes = [rows, estimate(&self.width()), estimate(&Size::product(&nest.head.reduced))];
        let format = factors.and_then(|factors| factors.format(&nest.head.body, gpu));
        let ([height, width], invocations) = product::best_tile(gpu, format, batches, sizes);
        (self.height, self.columns) = (height, Some(width));
        if is_size_free {
            self.invocations = invocations.clamp(gpu.subgroup, gpu.invocations);
        }
    }

    /// One result, or one vector of them, for each team. Unless a script speaks of rows and
    /// columns, the results are taken as one long row.
    fn for_teams(&mut self, gpu: &Gpu, results: usize, is_flat: bool) {
        let nest = &self.plan.nests[0];
        let length = estimate(&Size::product(&nest.head.reduced));
        let idle = gpu.resident * self.invocations / results.max(1);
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
        // Parts of lines are better than idle multiprocessors.
        let spread =
            power_below(results / lanes / gpu.processors()).clamp(COALESCED[1], COALESCED[0]);
        let columns = ((self.invocations / team).max(spread) * lanes).max(COLUMN_STEP);
        self.columns = Some(columns);
        self.height = (columns / estimate(&self.width())).max(1);
    }

    /// How many rows of what passes between the nests stay in shared memory.
    fn fitting_rows(&self, gpu: &Gpu) -> usize {
        let bytes = self.plan.slots.iter().map(|slot| &slot.pitch * slot.element.bytes());
        (gpu.shared_bytes - self.working_bytes) / bytes.sum::<Size>().upper_bound().max(1) as usize
    }

    /// As many rows as leave work for every multiprocessor, and if it can be, stay in shared memory.
    fn for_chained_products(&mut self, gpu: &Gpu, [batches, rows]: [usize; 2]) {
        let fitting = Some(self.fitting_rows(gpu)).filter(|&n| n >= CHAINED_ROWS[2]);
        let suits = |&height: &usize| {
            rows.div_ceil(height) * batches >= gpu.processors()
                && fitting.is_none_or(|n| height <= n)
        };
        self.height = CHAINED_ROWS.into_iter().find(suits).unwrap_or(CHAINED_ROWS[2]);
    }

    /// Enough rows for every invocation, and if it can be, few enough to stay in shared memory.
    fn for_chain(&mut self, gpu: &Gpu) {
        let extents = self.plan.nests.iter().map(|nest| nest.head.extents());
        let lengths = extents.map(|all| estimate(&Size::product(&all[self.plan.shared.len()..])));
        let vectors = lengths.max().unwrap_or(1).div_ceil(teams::LANES);
        let team = vectors.next_power_of_two().min(self.invocations);
        self.height =
            (self.invocations / team).min(power_below(self.fitting_rows(gpu).max(gpu.subgroup)));
    }
}

/// Variants would have to agree on the numbers of their failures.
fn can_fail(plan: &Plan) -> bool {
    plan.nests.iter().any(|nest| nest.head.body.can_fail() || nest.epilogue.can_fail())
}
