//! Everything that is decided about a dispatch before any of its code is emitted.

mod choices;
mod collapse;
mod config;
mod jam;
mod storage;

pub use choices::Choices;
pub use config::Config;
use eyrie_flow::Stage;
use eyrie_graph::size::delinearize;
use eyrie_graph::{Body, Configuration, Dispatch, Load, Size, Structured, Value, Values};
pub use jam::Jam;
pub use storage::Slot;

use crate::Target;
use crate::contraction::Tiling;

/// A few rows of this length fit in the nearest cache together.
const SHORT_ROW: i64 = 1024;
const OVERLAPPED_ROWS: usize = 3;

/// How a dispatch is computed.
///
/// The leading axes that its nests share are batch axes, which a contraction's right operand
/// moves along, and row axes. A workgroup takes one batch position and a tile of the rows. If
/// there is only one nest, it takes a tile of the last axis too: the columns.
#[derive(Clone)]
pub struct Plan {
    pub nests: Vec<Nest>,
    /// The extents of the shared axes. On that of the jam, each position stands for several.
    pub shared: Vec<Size>,
    pub jam: Option<Jam>,
    /// How many rows a nest without a register tile computes before the next nest starts on them.
    pub group: usize,
    pub batch: Vec<usize>,
    pub rows: Vec<usize>,
    pub inputs: Vec<Value>,
    pub outputs: Vec<Value>,
    /// The scratch memory that holds what passes from nest to nest.
    pub slots: Vec<Slot>,
    pub config: Config,
    /// The sizes that a script has set.
    pub scripted: Configuration,
}

/// A stage, ready to be emitted.
///
/// Its offsets may use one axis past its own, which is the row's position in its tile.
#[derive(Clone)]
pub struct Nest {
    pub head: Structured,
    pub epilogue: Body,
    /// Where each result of the epilogue goes: a tensor, and an offset in it.
    pub stores: Vec<(Value, Size)>,
    pub strategy: Strategy,
    /// How many vectors go through the epilogue in step.
    pub interleaving: usize,
    /// If it is on a shared axis, it is the plan's.
    pub jam: Option<Jam>,
}

/// Which way a nest's vectors run.
#[derive(Clone)]
pub enum Strategy {
    /// Along the last parallel axis.
    Across,
    /// Along the last reduced axis, and then the lanes are combined.
    Along,
    /// Along the columns of a contraction, several rows and vectors at a time.
    Tiled(Tiling),
}

impl Plan {
    pub fn new(dispatch: &Dispatch, outputs: &[Value], values: &Values, target: &Target) -> Self {
        let workgroups = dispatch.workgroups.as_ref().expect("flow closes every region");
        let scripted = workgroups.configuration;
        let mut ops = dispatch.ops.iter();
        let stage =
            |&count: &usize| Stage::new(&ops.by_ref().take(count).collect::<Vec<_>>(), values);
        let mut stages: Vec<_> = workgroups.stages.iter().map(stage).collect();
        let alone = stages.len() == 1;
        let fixed = if alone { 0 } else { workgroups.shared_axes };
        stages.iter_mut().for_each(|stage| collapse::collapse_axes(stage, fixed, values));

        let strategies: Vec<_> = stages
            .iter()
            .map(|stage| {
                let tiled = Tiling::of(&stage.head, values, target);
                let takes_rows = |tiling: &Tiling| {
                    let columns = stage.head.parallel.len() - 1;
                    fixed <= columns && (fixed..columns).all(|axis| tiling.batch.contains(&axis))
                };
                match tiled.filter(|tiling| alone || takes_rows(tiling)) {
                    Some(mut tiling) => {
                        tiling.rows = scripted.register_rows.unwrap_or(tiling.rows);
                        Strategy::Tiled(tiling)
                    }
                    None if reduces_along_memory(&stage.head) => Strategy::Along,
                    None => Strategy::Across,
                }
            })
            .collect();
        let parallel = stages[0].head.parallel.clone();
        let shared = match strategies.as_slice() {
            [Strategy::Along] => parallel.len(),
            [_] => parallel.len().saturating_sub(1),
            _ => fixed,
        };
        let (batch, rows) = (0..shared).partition(|axis| {
            strategies.iter().filter_map(Strategy::tiling).any(|tiling| tiling.batch.contains(axis))
        });

        let is_internal = |value: &Value| stages.iter().any(|stage| stage.results.contains(value));
        let mut inputs = Vec::new();
        for Load { tensor, .. } in stages.iter().flat_map(Stage::loads) {
            if !is_internal(tensor) && !inputs.contains(tensor) {
                inputs.push(*tensor);
            }
        }
        let work = stages.iter().map(Stage::work).fold(0, i64::saturating_add);
        // The first nest that wants a jam on a shared axis gets it, unless register tiles take the rows.
        let (mut jam, is_tiled) = (None, strategies.iter().any(|s| s.tiling().is_some()));
        let methods = stages.iter_mut().zip(strategies).map(|(stage, strategy)| {
            let first = if is_tiled || jam.is_some() { shared } else { 0 };
            let lanes = lanes([&stage.head.body, &stage.epilogue], target);
            let own =
                target.gpu.is_none().then(|| Jam::choose(stage, &strategy, first, lanes)).flatten();
            jam = jam.or(own.filter(|own| own.axis < shared));
            (strategy, own)
        });
        let methods = methods.collect();
        // A short row mostly waits for its own reductions, which the next rows' work can fill.
        let is_short = |stage: &Stage| stage.row_length(shared).estimate() <= SHORT_ROW;
        let overlaps = !alone && stages.iter().all(is_short);
        let group = jam.map_or(if overlaps { OVERLAPPED_ROWS } else { 1 }, |jam: Jam| jam.factor);
        let (nests, slots) =
            storage::assign(&stages, methods, (shared, group), outputs, values, target);
        let (mut shared, outputs) = (parallel[..shared].to_vec(), outputs.to_vec());
        if let Some(Jam { axis, factor }) = jam {
            shared[axis] = shared[axis].ceil_div(factor);
        }
        let config = Config::default();
        let mut plan = Self {
            nests,
            shared,
            jam,
            group,
            batch,
            rows,
            inputs,
            outputs,
            slots,
            config,
            scripted,
        };
        plan.config = Config::choose(&plan, work, target);
        if let Some(rows) = scripted.rows {
            (plan.config.rows, plan.config.step) = (rows.into(), rows);
        }
        plan.config.columns = scripted.columns.or(plan.config.columns);
        plan
    }

    /// How many positions some of the shared axes have together.
    pub fn count(&self, axes: &[usize]) -> Size {
        Size::product(axes.iter().map(|&axis| &self.shared[axis]))
    }

    /// The extent of the columns, if workgroups can divide them.
    pub fn columns(&self) -> Option<&Size> {
        match self.nests.as_slice() {
            [nest] => nest.head.parallel.get(self.shared.len()),
            _ => None,
        }
    }

    /// The position on the shared axes of a row of a batch.
    pub fn position(&self, batch: &Size, row: &Size) -> Vec<Size> {
        let mut position = vec![Size::ZERO; self.shared.len()];
        for (axes, offset) in [(&self.batch, batch), (&self.rows, row)] {
            let extents: Vec<_> = axes.iter().map(|&axis| self.shared[axis].clone()).collect();
            axes.iter()
                .zip(delinearize(offset, &extents))
                .for_each(|(&axis, at)| position[axis] = at);
        }
        if let Some(Jam { axis, factor }) = self.jam {
            position[axis] = &position[axis] * factor;
        }
        position
    }
}

impl Nest {
    /// The lanes of its vectors.
    pub fn lanes(&self, target: &Target) -> usize {
        lanes([&self.head.body, &self.epilogue], target)
    }
}

fn lanes(bodies: [&Body; 2], target: &Target) -> usize {
    let types =
        bodies.into_iter().flat_map(|body| body.results.iter().map(|&result| body.ty(result)));
    types.map(|element| target.lanes(element)).min().unwrap_or(1)
}

impl Strategy {
    pub fn tiling(&self) -> Option<&Tiling> {
        match self {
            Strategy::Tiled(tiling) => Some(tiling),
            _ => None,
        }
    }
}

/// Whether vectors along the last reduced axis need fewer gathers than those across the results.
fn reduces_along_memory(head: &Structured) -> bool {
    if head.reduced.is_empty()
        || !head.reduction.as_ref().is_some_and(|reduction| reduction.reorder)
    {
        return false;
    }
    let extents = head.extents();
    let cost = |axis: usize| {
        let is_gather = |load: &&Load| {
            let is_uneven = load.index[0].uses_data() || load.index[0].stride(axis).is_none();
            head.body.typical_stride(&load.index[0], axis, &extents[axis]) > f64::from(!is_uneven)
        };
        const GATHER: f64 = 6.0;
        const TYPICAL_LANES: i64 = 8;
        let gathers = head.body.loads().filter(is_gather).count() as f64;
        (1.0 + GATHER * gathers) / extents[axis].estimate().clamp(1, TYPICAL_LANES) as f64
    };
    // Combining the lanes at the end takes about as long as this many elements.
    const COMBINING: f64 = 32.0;
    let length = Size::product(&head.reduced).estimate().max(1) as f64;
    let along = cost(extents.len() - 1) * (1.0 + COMBINING / length);
    head.parallel.len().checked_sub(1).is_none_or(|last| along < cost(last))
}
