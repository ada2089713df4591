//! Unroll and jam: neighbouring rows are computed together where they can share their loads.
//!
//! The rows of a window overlap, those of grouped heads read the same keys, and those of a
//! transposition lie side by side in memory.

use std::collections::HashSet;

use eyrie_flow::Stage;
use eyrie_graph::size::axes;
use eyrie_graph::{Body, Load, Node, Scalar, Size, Structured};

use super::Strategy;

/// More rows than this, with the operands that they share, overflow the registers.
const MOST_ROWS: usize = 7;
/// A longer innermost reduced axis stays a loop, so its steps share nothing.
const LONGEST_WINDOW: usize = 16;
/// Shuffles of longer vectors are no cheaper than gathers.
const MOST_TRANSPOSED_LANES: usize = 16;
/// Rows of `f32` that fill a cache line.
const LINE: usize = 16;

/// So many consecutive positions on a parallel axis, computed together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Jam {
    pub axis: usize,
    pub factor: usize,
}

impl Jam {
    /// The jam that saves `stage` the most, on one of the axes from `first` on.
    pub fn choose(
        stage: &mut Stage,
        strategy: &Strategy,
        first: usize,
        lanes: usize,
    ) -> Option<Self> {
        let rank = stage.head.parallel.len();
        let candidates = match strategy {
            Strategy::Across => first..rank.checked_sub(1)?,
            Strategy::Along => first..rank,
            Strategy::Tiled(_) => return None,
        };
        match stage.head.reduction {
            Some(_) => Self::sharing(&stage.head, &stage.head.body, candidates, 0.5),
            None => {
                Self::sharing(&stage.head, &stage.epilogue, candidates.clone(), 2.0).or_else(|| {
                    candidates.rev().find_map(|axis| Self::transposing(stage, axis, lanes))
                })
            }
        }
    }

    /// The jam that leaves the fewest loads, if it saves a third, and `least` for each result.
    fn sharing(
        head: &Structured,
        body: &Body,
        candidates: std::ops::Range<usize>,
        least: f64,
    ) -> Option<Self> {
        if body.loads().count() as f64 <= least || body.sizes().any(Size::uses_data) {
            return None;
        }
        let alone = loads_per_row(head, body, Self { axis: candidates.clone().next()?, factor: 1 });
        let jams = candidates.flat_map(|axis| {
            let extent = head.parallel[axis].as_usize();
            let suits = move |factor: &usize| match extent {
                Some(extent) => extent % factor == 0 || *factor == 4 && extent > 4,
                None => *factor == 4,
            };
            // A map keeps no sums, and so has room for one more.
            (2..=MOST_ROWS + usize::from(head.reduction.is_none()))
                .filter(suits)
                .map(move |factor| Self { axis, factor })
        });
        let saving = |jam: Self| {
            let rows = head.parallel[jam.axis].estimate().max(1) as f64;
            (alone - loads_per_row(head, body, jam)) * (1.0 - rows % jam.factor as f64 / rows)
        };
        let (jam, saved) = jams.map(|jam| (jam, saving(jam))).max_by(|a, b| a.1.total_cmp(&b.1))?;
        (saved >= least.max(0.3 * alone)).then_some(jam)
    }

    /// If some loads of a map run along `axis` in memory, and across its vectors, makes those the
    /// body of its head. They are then read along the axis, and transposed in registers.
    fn transposing(stage: &mut Stage, axis: usize, lanes: usize) -> Option<Self> {
        let (extents, body) = (&stage.head.parallel, &mut stage.epilogue);
        let last = extents.len() - 1;
        let is_across = |load: &Load| {
            load.index[0].stride(axis) == Some(Size::ONE)
                && load.index[0].uses_axis(last)
                && load.index[0].stride(last) != Some(Size::ONE)
        };
        let is_transposed = |&scalar: &Scalar| {
            body.load(scalar).is_some_and(is_across) && {
                let part = body.extract(&[scalar]);
                part.loads().all(is_across)
                    && !part.sizes().any(Size::uses_data)
                    && !part.can_fail()
            }
        };
        let fills = |axis: usize| extents[axis].estimate() >= lanes as i64;
        if lanes > MOST_TRANSPOSED_LANES || !fills(axis) || !fills(last) {
            return None;
        }
        let loads: Vec<_> = body.nodes.keys().filter(is_transposed).collect();
        if loads.is_empty() {
            return None;
        }
        let is_long = extents[axis].estimate() >= 8 * LINE as i64;
        let factor = if is_long || extents[axis].exact_div(LINE).is_some() { LINE } else { lanes };
        stage.head.body = body.extract(&loads);
        loads.iter().enumerate().for_each(|(n, &load)| body.nodes[load].0 = Node::Argument(n));
        *body = body.pruned(&body.results);
        Some(Self { axis, factor })
    }
}

/// How many different loads each row of a jam takes, for each step of the innermost reduced axis.
fn loads_per_row(head: &Structured, body: &Body, Jam { axis, factor }: Jam) -> f64 {
    let mut position = axes(&head.extents());
    let first = Size::axis(axis, head.parallel[axis].ceil_div(factor)) * factor;
    let window = head.reduced.last().and_then(Size::as_usize).filter(|&n| n <= LONGEST_WINDOW);
    let (mut loads, steps) = (HashSet::new(), window.unwrap_or(1).max(1));
    for (row, step) in (0..factor).flat_map(|row| (0..steps).map(move |step| (row, step))) {
        position[axis] = &first + row;
        if let Some(inner) = position.last_mut().filter(|_| window.is_some()) {
            *inner = step.into();
        }
        loads.extend(body.loads().map(|load| (load.tensor, load.index[0].at(&position))));
    }
    loads.len() as f64 / (factor * steps) as f64
}
