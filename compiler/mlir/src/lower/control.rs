//! Branches and loops over any values.

use eyrie_graph::build::{Loop, Trip};
use eyrie_graph::formula;

use crate::prelude::*;

impl Node<'_> {
    /// What `arm` gives for `true` where `condition` is positive, and otherwise for `false`.
    pub fn branch(
        &mut self,
        condition: &Size,
        mut arm: impl FnMut(&mut Node, bool) -> Result<Vec<Item>>,
    ) -> Result<Vec<Item>> {
        if let Some(holds) = self.b.settled(condition) {
            return arm(self, holds);
        }
        let mut like = Vec::new();
        let values = self.conditionally(|Node { b, op, program, state }| {
            b.branch(condition, |b, holds| {
                like = arm(&mut program.node(b, state, op), holds)?;
                Item::flatten(b, &like)
            })
        })?;
        Ok(Item::regroup(&like, &values))
    }

    /// The position among `cases` of the first that has the bits of the integer `flag`, or else
    /// their number.
    pub fn case_of(&mut self, flag: &Item, cases: &[i64]) -> Result<Size> {
        let flag = self.real_of(flag)?;
        self.ensure(!self.b.element(flag).is_float(), "a switch needs an integer")?;
        let position = self.b.elementwise([flag], |e, [flag]| {
            cases.iter().enumerate().rfold(e.index(cases.len()), |later, (position, &case)| {
                let case = e.literal(Literal::from_bits(e.ty(flag), case as u64));
                let position = e.index(position);
                formula!(e, select(eq(flag, case), position, later))
            })
        })?;
        self.size_of(&position.into())
    }

    /// The carried values after a loop of at most `limit` trips, which starts if `condition` holds.
    /// `trip` gets the number of earlier trips and the carried values; it gives the next ones, and
    /// the condition for another trip. It may be called more than once: see [`Builder::repeat`].
    pub fn repeat(
        &mut self,
        limit: Option<Size>,
        condition: Option<Size>,
        initial: &[Item],
        mut trip: impl FnMut(&mut Node, &Size, Vec<Item>) -> Result<(Vec<Item>, Option<Size>)>,
    ) -> Result<Vec<Item>> {
        let start =
            Loop { limit, condition, initial: Item::flatten(self.b, initial)?, ..Loop::default() };
        let values = self.conditionally(|Node { b, op, program, state }| {
            b.repeat(&start, |b, count, values| {
                let carried = Item::regroup(initial, values);
                let (next, condition) = trip(&mut program.node(b, state, op), count, carried)?;
                Ok(Trip { carried: Item::flatten(b, &next)?, condition, ..Trip::default() })
            })
        })?;
        Ok(Item::regroup(initial, &values))
    }

    /// Runs `build`, which makes blocks that may not run. Nothing in them can be an output.
    pub fn conditionally<T>(&mut self, build: impl FnOnce(&mut Node) -> T) -> T {
        self.state.conditional += 1;
        let built = build(self);
        self.state.conditional -= 1;
        built
    }
}
