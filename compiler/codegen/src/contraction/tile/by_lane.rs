//! Reads the left operand a vector at a time, for a CPU that multiplies by one lane of a register.

use eyrie_graph::Size;
use eyrie_kernel::Value;

use super::Multiplier;
use crate::emit::{Emitter, Point};

/// Emits one step of the depth, with the multiplier that reads the left operand there.
type Step<'a> = &'a mut dyn FnMut(&mut Emitter, &Multiplier, &Size, Vec<Value>) -> Vec<Value>;

impl Multiplier<'_> {
    /// The loop along the innermost axis, with `unroll` steps in a trip.
    pub(super) fn along_depth(
        &self,
        e: &mut Emitter,
        unroll: usize,
        sums: Vec<Value>,
        step: Step,
    ) -> Vec<Value> {
        let (extent, target) = (self.innermost().1, self.workgroup.target);
        if !(target.multiplies_by_lane && self.is_left_contiguous()) {
            return e
                .fold_unrolled(&extent, unroll, sums, &mut |e, k, sums| step(e, self, k, sums));
        }
        let by_lane =
            Self { left_lanes: target.lanes(self.tiling.element).min(unroll), ..self.clone() };
        let (trips, rest) = extent.div_mod(&unroll.into());
        let whole = trips * unroll;
        let sums =
            e.fold_unrolled(&whole, unroll, sums, &mut |e, k, sums| step(e, &by_lane, k, sums));
        // A vector would reach past the end of the row.
        e.fold_unrolled(&rest, unroll, sums, &mut |e, k, sums| step(e, self, &(&whole + k), sums))
    }

    /// Whether the left operand lies in memory as a run along the innermost axis.
    pub(super) fn is_left_contiguous(&self) -> bool {
        self.left.load(self.left.results[0]).is_some_and(|load| {
            load.index[0].stride(self.innermost().0) == Some(Size::ONE)
                && (load.guard.is_none() || self.zeros.is_some())
                && !load.index[0].uses_data()
        })
    }

    /// One element of the left operand. The steps that share a vector load it only once, since
    /// nothing is stored between them.
    pub(super) fn left(&self, e: &mut Emitter, point: &Point) -> Value {
        if self.left_lanes == 1 {
            return self.read_left(e, point);
        }
        let (inner, lanes) = (self.innermost().0, self.left_lanes);
        let (group, lane) = point.position[inner].div_mod(&lanes.into());
        let vector = self.read_left(e, &point.vector(inner, group * lanes, lanes, None));
        let lane = lane.as_usize().expect("a trip is whole vectors, written out");
        e.b.shuffle(vector, vector, vec![lane; self.workgroup.target.lanes(self.tiling.element)])
    }
}
