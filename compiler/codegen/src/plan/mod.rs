//! Everything that is decided about a dispatch before any of its code is emitted.

mod choices;
mod collapse;
mod config;
mod jam;
mod storage;
mod strategy;

pub use choices::Choices;
pub use config::Config;
use eyrie_flow::Stage;
use eyrie_graph::size::delinearize;
use eyrie_graph::{Body, Configuration, Dispatch, Load, Size, Structured, Value, Values};
pub use jam::Jam;
pub use storage::Slot;
pub use strategy::Strategy;

use crate::Target;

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

impl Plan {
    pub fn new(dispatch: &Dispatch, outputs: &[Value], values: &Values, target: &Target) -> Self {
        let workgroups = dispatch.workgroups.as_ref().expect("flow closes every region");
        let scripted = workgroups.configuration;
        let mut ops = dispatch.ops.iter();
        let stage =
            |&count: &usize| Stage::new(&ops.by_ref().take(count).collect::<Vec<_>>(), values);
        let mut stages: Vec<_> = workgroups.stages.iter().map(stage).collect();
        let chained = (stages.len() > 1).then_some(workgroups.shared_axes);
        let fixed = chained.unwrap_or(0);
        stages.iter_mut().for_each(|stage| collapse::collapse_axes(stage, fixed, values));

        let choose =
            |stage: &Stage| Strategy::choose(&stage.head, chained, &scripted, values, target);
        let strategies: Vec<_> = stages.iter().map(choose).collect();
        let parallel = stages[0].head.parallel.clone();
        let shared = match strategies.as_slice() {
            [Strategy::Along] => parallel.len(),
            [_] => parallel.len().saturating_sub(1),
            _ => fixed,
        };
        let (batch, rows) = (0..shared).partition(|axis| {
            strategies.iter().filter_map(Strategy::tiling).any(|tiling| tiling.batch.contains(axis))
        });

        let inputs = inputs(&stages);
        let work = stages.iter().map(Stage::work).fold(0, i64::saturating_add);
        let (jams, jam) = choose_jams(&mut stages, &strategies, shared, target);
        let group = jam.map_or_else(|| overlapped_rows(&stages, shared), |jam| jam.factor);
        let methods = strategies.into_iter().zip(jams).collect();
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

/// The tensors that `stages` read and none of them computes, in order of first use.
fn inputs(stages: &[Stage]) -> Vec<Value> {
    let is_internal = |value: &Value| stages.iter().any(|stage| stage.results.contains(value));
    let mut inputs = Vec::new();
    for Load { tensor, .. } in stages.iter().flat_map(Stage::loads) {
        if !is_internal(tensor) && !inputs.contains(tensor) {
            inputs.push(*tensor);
        }
    }
    inputs
}

/// Each stage's jam, and the one that is on a `shared` axis. The first stage that wants such a jam
/// gets it, unless register tiles take the rows.
fn choose_jams(
    stages: &mut [Stage],
    strategies: &[Strategy],
    shared: usize,
    target: &Target,
) -> (Vec<Option<Jam>>, Option<Jam>) {
    let (mut jam, is_tiled) = (None, strategies.iter().any(|s| s.tiling().is_some()));
    let jams = Vec::from_iter(stages.iter_mut().zip(strategies).map(|(stage, strategy)| {
        let first = if is_tiled || jam.is_some() { shared } else { 0 };
        let lanes = lanes([&stage.head.body, &stage.epilogue], target);
        let own =
            target.gpu.is_none().then(|| Jam::choose(stage, strategy, first, lanes)).flatten();
        jam = jam.or(own.filter(|own| own.axis < shared));
        own
    }));
    (jams, jam)
}

/// The [group](Plan::group) of a plan without a jam. A short row mostly waits for its own
/// reductions, which the next rows' work can fill.
fn overlapped_rows(stages: &[Stage], shared: usize) -> usize {
    let is_short = |stage: &Stage| stage.row_length(shared).estimate() <= SHORT_ROW;
    if stages.len() > 1 && stages.iter().all(is_short) { OVERLAPPED_ROWS } else { 1 }
}

fn lanes(bodies: [&Body; 2], target: &Target) -> usize {
    let types =
        bodies.into_iter().flat_map(|body| body.results.iter().map(|&result| body.ty(result)));
    types.map(|element| target.lanes(element)).min().unwrap_or(1)
}
