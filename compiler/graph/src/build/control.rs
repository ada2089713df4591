//! Builds branches and loops, and works out which sizes vary in them.

use std::collections::BTreeSet;

use eyrie_types::{Tensor, TensorExt};

use super::Builder;
use crate::{Block, If, Measure, OpKind, Relation, Result, Size, Symbol, Type, Value, While};

/// How the error starts for branches whose values cannot be one operation's results.
pub const UNLIKE_BRANCHES: &str = "the branches must yield values of one type and rank";

/// How a loop starts. It ends at its limit, or when a condition does not hold.
#[derive(Clone, Default)]
pub struct Loop {
    /// The most trips.
    pub limit: Option<Size>,
    /// The condition for the first trip.
    pub condition: Option<Size>,
    /// The values that it carries from trip to trip.
    pub initial: Vec<Value>,
    /// The positions of those whose first axis is known to change. Others are found by trial.
    pub growing: Vec<usize>,
}

/// How a trip ends.
#[derive(Default)]
pub struct Trip {
    /// What the next trip starts from. Sizes may change; ranks and element types may not.
    pub carried: Vec<Value>,
    /// Values to be gathered from every trip, along a new first axis.
    pub stacked: Vec<Value>,
    /// The condition for another trip.
    pub condition: Option<Size>,
}

/// A carried value's position, and one of its axes.
type CarriedAxis = (usize, usize);

/// A loop whose body has been built on a guess at which sizes vary.
struct Attempt {
    op: While,
    /// The sizes that were taken to be steady, and are not.
    unsteady: Vec<CarriedAxis>,
    /// For each stacked value, the sizes of one trip's share that are known before the loop.
    rows: Vec<Vec<Option<Size>>>,
    /// Whether a trip can end the loop short of its limit.
    can_stop: bool,
}

type Body<'a> = &'a mut dyn FnMut(&mut Builder, &Size, &[Value]) -> Result<Trip>;

impl Builder {
    /// The one element of a boolean tensor, as a condition.
    pub fn condition(&mut self, value: Value) -> Result<Size> {
        let value = self.reshape(value, &[])?;
        Ok(self.read(value, 0, 1)?.remove(0))
    }

    /// The values that `arm` builds for `true` where `condition` is positive, and otherwise those
    /// for `false`. If that is settled already, only the one arm is built.
    pub fn branch(
        &mut self,
        condition: &Size,
        mut arm: impl FnMut(&mut Self, bool) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        if let Some(holds) = self.settled(condition) {
            return arm(self, holds);
        }
        let before = self.state.current.clone();
        let mut stored = BTreeSet::new();
        let mut build = |holds| {
            let built = self.block(|b, _| arm(b, holds));
            stored.extend(self.stored_since(&before));
            let state = std::mem::replace(&mut self.state.current, before.clone());
            built.map(|(block, results)| (Block { results, ..block }, state))
        };
        let arms = [build(true)?, build(false)?];
        // The globals that either arm stores to are further results.
        let branches = arms.map(|(mut block, state)| {
            block.results.extend(stored.iter().map(|&variable| state[variable]));
            block
        });
        let [yes, no] = [&branches[0].results, &branches[1].results];
        self.check_alike(yes, no, UNLIKE_BRANCHES)?;
        let (mut types, mut result_sizes) = (Vec::new(), Vec::new());
        for (position, (&yes, &no)) in yes.iter().zip(no).enumerate() {
            let pairs = self.shape(yes).into_iter().zip(self.shape(no));
            let agreed = pairs.map(|(yes, no)| (yes == no).then_some(yes));
            let shape = self.measure(position, agreed, "branch_size", &mut result_sizes);
            types.push(Type::new(self.element(yes), shape));
        }
        let op = If { condition: self.resolve(condition), branches, result_sizes };
        let mut results =
            self.push_measuring(op.result_sizes.clone(), OpKind::If(Box::new(op)), types);
        let state = results.split_off(results.len() - stored.len());
        stored.into_iter().zip(state).for_each(|(n, value)| self.state.current[n] = value);
        Ok(results)
    }

    /// Whether `condition` holds, if that does not wait for run time.
    pub fn settled(&self, condition: &Size) -> Option<bool> {
        let condition = self.resolve(condition);
        let holds = condition.lower_bound() > 0;
        (holds || condition.upper_bound() <= 0).then_some(holds)
    }

    /// The carried values after a loop, and then the stacked ones. `body` gets the number of
    /// earlier trips and the carried values. It is called again for as long as more sizes turn
    /// out to vary, and only its last call counts.
    pub fn repeat(
        &mut self,
        start: &Loop,
        mut body: impl FnMut(&mut Self, &Size, &[Value]) -> Result<Trip>,
    ) -> Result<Vec<Value>> {
        let mut varying: BTreeSet<_> =
            start.growing.iter().map(|&position| (position, 0)).collect();
        let mut first_error = None;
        // The globals that the body turns out to store to are carried after the caller's values.
        let (own, before) = (start.initial.len(), self.state.current.clone());
        let (mut start, mut stored) = (start.clone(), Vec::<usize>::new());
        loop {
            let mut found = Vec::new();
            let attempt = self.attempt(&start, &varying, &mut |b, trip, carried| {
                stored.iter().zip(&carried[own..]).for_each(|(&n, &v)| b.state.current[n] = v);
                let mut end = body(b, trip, &carried[..own])?;
                found = b.stored_since(&before);
                end.carried.extend(stored.iter().map(|&n| b.state.current[n]));
                Ok(end)
            });
            self.state.current.clone_from(&before);
            found.retain(|variable| !stored.contains(variable));
            match attempt {
                Ok(_) if !found.is_empty() => {
                    start.initial.extend(found.iter().map(|&variable| before[variable]));
                    stored.extend(found);
                }
                Ok(attempt) if attempt.unsteady.is_empty() => {
                    let mut results = self.finish_loop(&start, attempt, &varying)?;
                    let state = stored.iter().zip(results.drain(own..own + stored.len()));
                    state.for_each(|(&n, value)| self.state.current[n] = value);
                    return Ok(results);
                }
                Ok(attempt) => varying.extend(attempt.unsteady),
                // What is impossible at the first sizes may lie in a branch that waits for others.
                Err(error) => {
                    let ranks = start.initial.iter().map(|&value| self.rank(value)).enumerate();
                    let all: BTreeSet<_> =
                        ranks.flat_map(|(n, rank)| (0..rank).map(move |axis| (n, axis))).collect();
                    let error = first_error.get_or_insert(error);
                    if all.is_subset(&varying) {
                        return Err(error.clone());
                    }
                    varying = all;
                }
            }
        }
    }

    /// For each loop that is being built, how many trips came before.
    pub fn trips(&self) -> &[Size] {
        &self.trips
    }

    fn attempt(
        &mut self,
        start: &Loop,
        varying: &BTreeSet<CarriedAxis>,
        body: Body,
    ) -> Result<Attempt> {
        let (epoch, source) = (self.epoch(), self.source.clone());
        let most = start.limit.as_ref().map_or(i64::MAX, |limit| self.resolve(limit).upper_bound());
        let counter = self.symbol("trip", 0, most.clamp(1, Symbol::LARGEST_SIZE) - 1);
        let trip = Size::from(counter.clone());
        let (mut parameter_sizes, mut unsteady, mut rows) = (Vec::new(), Vec::new(), Vec::new());
        let (block, (repeats, can_stop)) = self.block(|b, block| {
            b.mark_bound(&counter);
            for (position, &value) in start.initial.iter().enumerate() {
                let steady = steady_sizes(b.shape(value), position, varying);
                let shape = b.measure(position, steady, "carried_size", &mut parameter_sizes);
                b.parameter(block, Type::new(b.element(value), shape));
            }
            parameter_sizes.iter().for_each(|measure| b.mark_bound(&measure.symbol));
            b.trips.push(trip.clone());
            let end = body(b, &trip, &block.parameters);
            b.trips.pop();
            let Trip { carried, stacked, condition } = end?;
            b.set_source(source);
            b.check_alike(
                &block.parameters,
                &carried,
                "a carried value must keep its type and rank",
            )?;
            for (position, (&old, &new)) in block.parameters.iter().zip(&carried).enumerate() {
                let pairs = b.shape(old).into_iter().zip(b.shape(new)).enumerate();
                let changed = pairs.filter(|(_, (old, new))| old != new);
                let changed = changed.map(|(axis, _)| (position, axis));
                unsteady.extend(changed.filter(|axis| !varying.contains(axis)));
            }
            block.results = carried;
            for row in stacked {
                let known = |size: Size| b.predates(&size, epoch).then_some(size);
                let known: Vec<_> = b.shape(row).into_iter().map(known).collect();
                b.stack_row(block, &trip, row, &known, &mut parameter_sizes)?;
                rows.push(known);
            }
            let condition = condition.filter(|condition| b.settled(condition) != Some(true));
            let left = start.limit.as_ref().map(|limit| limit - &trip - 1);
            Ok((b.all_of([left, condition.clone()]), condition.is_some()))
        })?;
        let op = While {
            counter,
            enters: self.all_of([start.limit.clone(), start.condition.clone()]),
            repeats,
            initial: start.initial.clone(),
            body: block,
            parameter_sizes,
            result_sizes: Vec::new(),
        };
        Ok(Attempt { op, unsteady, rows, can_stop })
    }

    /// Carries one more value, which gains `row` on each trip.
    fn stack_row(
        &mut self,
        block: &mut Block,
        trip: &Size,
        row: Value,
        known: &[Option<Size>],
        measures: &mut Vec<Measure>,
    ) -> Result<()> {
        let (first, position) = (measures.len(), block.parameters.len());
        let sizes = [Some(self.resolve(trip))].into_iter().chain(known.iter().cloned());
        let earlier = self.measure(position, sizes, "stacked_size", measures);
        measures[first..].iter().for_each(|measure| self.mark_bound(&measure.symbol));
        let stack = self.parameter(block, Type::new(self.element(row), &earlier));
        let (shape, later) = (self.shape(row), trip.at_most(1));
        for (old, new) in earlier[1..].iter().zip(&shape) {
            let message = "what a loop stacks must have the same shape on every trip";
            self.check(&(old * &later), Relation::Equal, &(new * &later), message)?;
        }
        let stack = self.view(stack, &[std::slice::from_ref(trip), &shape].concat());
        let row = self.view(row, &[&[Size::ONE], &shape[..]].concat());
        block.results.push(self.append(stack, row)?);
        Ok(())
    }

    fn finish_loop(
        &mut self,
        start: &Loop,
        Attempt { mut op, rows, can_stop, .. }: Attempt,
        varying: &BTreeSet<CarriedAxis>,
    ) -> Result<Vec<Value>> {
        let mut types = Vec::new();
        for (position, &value) in start.initial.iter().enumerate() {
            let steady = steady_sizes(self.shape(value), position, varying);
            let shape = self.measure(position, steady, "final_size", &mut op.result_sizes);
            types.push(Type::new(self.element(value), shape));
        }
        let entered = start.condition.as_ref().map_or(Size::ONE, |c| c.at_least(0).at_most(1));
        let limit = start.limit.as_ref().filter(|_| !can_stop);
        let mut trips = limit.map(|limit| self.resolve(&(limit.at_least(0) * entered)));
        for row in rows {
            let position = op.initial.len();
            let element = self.element(op.body.parameters[position]);
            let sizes = row.iter().map(|size| size.clone().unwrap_or_default());
            let empty = self.empty(Type::new(element, [Size::ZERO].into_iter().chain(sizes)))?;
            op.initial.push(empty);
            let sizes = [trips].into_iter().chain(row);
            let shape = self.measure(position, sizes, "trips", &mut op.result_sizes);
            trips = Some(shape[0].clone());
            types.push(Type::new(element, shape));
        }
        Ok(self.push_measuring(op.result_sizes.clone(), OpKind::While(Box::new(op)), types))
    }

    /// `base` and then `rows`, along the first axis. Appending again and again takes linear time.
    pub fn append(&mut self, base: Value, rows: Value) -> Result<Value> {
        self.check_alike(&[base], &[rows], "joined tensors must have one type and rank")?;
        let (old, new) = (self.shape(base), self.shape(rows));
        if old.is_empty() {
            return Err(self.error("a scalar has no axis to append along"));
        }
        let message = "joined tensors must agree on the other axes";
        let mut shape = self.equate_all(&old[1..], &new[1..], message)?;
        shape.insert(0, self.resolve(&(&old[0] + &new[0])));
        Ok(self.push(OpKind::Append { base, rows }, [Type::new(self.element(base), shape)])[0])
    }

    /// The results, of `types`, of a function that the host program supplies.
    pub fn call_extern(&mut self, name: &str, inputs: &[Value], types: &[Type]) -> Vec<Value> {
        let resolved = |ty: &Type| Type::new(ty.element, self.resolve_all(&ty.shape));
        let types: Vec<_> = types.iter().map(resolved).collect();
        self.push(OpKind::Extern { name: name.to_owned(), inputs: inputs.to_vec() }, types)
    }

    /// The tensor of a type that has an axis of size 0.
    pub fn empty(&mut self, ty: Type) -> Result<Value> {
        let nothing = Tensor::from_literals(ty.element, &[0], []);
        let nothing = self.constant(nothing.map_err(|cause| self.error(cause.to_string()))?);
        self.reshape(nothing, &ty.shape)
    }

    /// A shape with a new symbol, added to `measures`, for each size that is not given.
    fn measure(
        &mut self,
        position: usize,
        sizes: impl Iterator<Item = Option<Size>>,
        label: &str,
        measures: &mut Vec<Measure>,
    ) -> Vec<Size> {
        let size = |(axis, size): (usize, Option<Size>)| {
            size.unwrap_or_else(|| {
                let symbol = self.symbol(label, 0, Symbol::LARGEST_SIZE);
                measures.push(Measure { symbol: symbol.clone(), position, axis });
                symbol.into()
            })
        };
        sizes.enumerate().map(size).collect()
    }

    fn push_measuring(&mut self, sizes: Vec<Measure>, op: OpKind, types: Vec<Type>) -> Vec<Value> {
        let results = self.push(op, types);
        sizes.iter().for_each(|measure| self.mark_bound(&measure.symbol));
        results
    }

    /// The condition that holds where all that are given do.
    fn all_of(&self, conditions: [Option<Size>; 2]) -> Size {
        let all = conditions.into_iter().flatten().reduce(|a, b| a.at_most(b));
        self.resolve(&all.unwrap_or(Size::ONE))
    }

    fn check_alike(&self, left: &[Value], right: &[Value], message: &str) -> Result<()> {
        if left.len() != right.len() {
            let (left, right) = (left.len(), right.len());
            return Err(self.error(format!("{message}, but there are {left} and {right} values")));
        }
        let mut pairs = left.iter().zip(right).map(|(&a, &b)| (self.ty(a), self.ty(b)));
        match pairs.find(|(a, b)| a.element != b.element || a.shape.len() != b.shape.len()) {
            Some((a, b)) => Err(self.error(format!("{message}, but {a} is not like {b}"))),
            None => Ok(()),
        }
    }
}

/// The sizes of a carried value that are not `varying`.
fn steady_sizes(
    shape: Vec<Size>,
    position: usize,
    varying: &BTreeSet<CarriedAxis>,
) -> impl Iterator<Item = Option<Size>> {
    let sizes = shape.into_iter().enumerate();
    sizes.map(move |(axis, size)| (!varying.contains(&(position, axis))).then_some(size))
}
