//! Loops and branches, left out wherever the sizes settle them.

use eyrie_graph::{ScalarOp, Size};
use eyrie_kernel::Value;

use super::{Emitter, Point};
use crate::distribute::Span;

/// Emits one trip of a loop, from the values that it carries to their next ones.
pub type Step<'a, At> = &'a mut dyn FnMut(&mut Emitter, &At, Vec<Value>) -> Vec<Value>;

impl Emitter {
    pub fn for_each(&mut self, count: &Size, mut body: impl FnMut(&mut Self, Size)) {
        self.fold(count, Vec::new(), &mut |e, counter, carried| {
            body(e, counter.clone());
            carried
        });
    }

    /// A loop over `0..count` that carries values.
    pub fn fold(&mut self, count: &Size, carried: Vec<Value>, step: Step<Size>) -> Vec<Value> {
        if count.is_at_most(0) {
            return carried;
        }
        if *count == 1 {
            return step(self, &Size::ZERO, carried);
        }
        let trips = self.size(count);
        let (counter, inner) = self.b.begin_for(&carried);
        let counter = self.counter(counter, count.clone());
        let next = step(self, &counter, inner);
        self.b.end_for(trips, &carried, next)
    }

    /// A loop over `0..count` whose body is written out `factor` times, then the rest of it.
    pub fn fold_unrolled(
        &mut self,
        count: &Size,
        factor: usize,
        carried: Vec<Value>,
        step: Step<Size>,
    ) -> Vec<Value> {
        let mut run = |e: &mut Self, start: Size, length: usize, carried| {
            (0..length).fold(carried, |carried, offset| step(e, &(&start + offset), carried))
        };
        let (groups, rest) = count.div_mod(&factor.into());
        let carried = self.fold(&groups, carried, &mut |e, group, carried| {
            run(e, group * factor, factor, carried)
        });
        match rest.as_usize() {
            Some(rest) => run(self, groups * factor, rest, carried),
            None => self.fold(&rest, carried, &mut |e, n, carried| {
                run(e, &groups * factor + n, 1, carried)
            }),
        }
    }

    /// Covers `span` of `axis` with vectors: `group` at a time, then singly, then a partial one.
    pub fn fold_vectors(
        &mut self,
        (point, axis, span): (&Point, usize, &Span),
        (lanes, group): (usize, usize),
        carried: Vec<Value>,
        step: Step<[Point]>,
    ) -> Vec<Value> {
        let vector =
            |number: Size, active| point.vector(axis, &span.start + number * lanes, lanes, active);
        let (vectors, tail) = span.count.div_mod(&lanes.into());
        let (groups, singles) = vectors.div_mod(&group.into());
        let mut run = |e: &mut Self, first: Size, length: usize, carried| {
            step(e, &(0..length).map(|n| vector(&first + n, None)).collect::<Vec<_>>(), carried)
        };
        let carried =
            self.fold(&groups, carried, &mut |e, n, carried| run(e, n * group, group, carried));
        let carried = match singles.as_usize() {
            Some(0) => carried,
            Some(singles) => run(self, &groups * group, singles, carried),
            None => self.fold(&singles, carried, &mut |e, n, carried| {
                run(e, &groups * group + n, 1, carried)
            }),
        };
        let partial = [vector(vectors.clone(), Some(tail.clone()))];
        self.choose(&[tail - 1], |e| step(e, &partial, carried.clone()), |_| carried.clone())
    }

    /// Runs `body` if none of `conditions` is negative.
    pub fn when(&mut self, conditions: &[Size], body: impl FnOnce(&mut Self)) {
        self.either(conditions, body, |_| {});
    }

    /// Runs `then` if none of `conditions` is negative, and `otherwise` if one is.
    pub fn either(
        &mut self,
        conditions: &[Size],
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        fn yielding_nothing(
            body: impl FnOnce(&mut Emitter),
        ) -> impl FnOnce(&mut Emitter) -> Vec<Value> {
            |e| {
                body(e);
                Vec::new()
            }
        }
        self.choose(conditions, yielding_nothing(then), yielding_nothing(otherwise));
    }

    /// Like [`either`](Self::either), with results.
    pub fn choose(
        &mut self,
        conditions: &[Size],
        then: impl FnOnce(&mut Self) -> Vec<Value>,
        otherwise: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        if conditions.iter().any(|condition| condition.is_at_most(-1)) {
            return otherwise(self);
        }
        match self.all_hold(conditions, &[]) {
            Some(condition) => self.branch(condition, then, otherwise),
            None => then(self),
        }
    }

    /// Like [`choose`](Self::choose), by a scalar `i1`.
    pub fn branch(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Vec<Value>,
        otherwise: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        self.b.begin_branch();
        let results = then(self);
        let then = self.b.close(results);
        self.b.begin_branch();
        let results = otherwise(self);
        let otherwise = self.b.close(results);
        self.b.branch(condition, then, otherwise)
    }

    /// Whether none of `conditions` is negative, unless that is certain.
    pub fn all_hold(&mut self, conditions: &[Size], data: &[Value]) -> Option<Value> {
        let open = conditions.iter().filter(|condition| !condition.is_nonnegative());
        let signed = |condition: &Size| match self.outgrows_indices(condition) {
            true => self.size_with(&condition.at_most(0).at_least(-1), data),
            false => self.size_with(condition, data),
        };
        let mut values: Vec<_> = open.map(signed).collect();
        values.sort_by_key(|&value| self.b.depth(value));
        // One sign bit among them all is enough to fail.
        let signs = values.into_iter().reduce(|a, b| self.b.apply(ScalarOp::Or, &[a, b]))?;
        let zero = self.b.index(0);
        Some(self.b.apply(ScalarOp::Le, &[zero, signs]))
    }
}
