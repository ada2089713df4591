//! Branches and loops.

use eyrie_graph::Symbol;
use eyrie_graph::build::Flag;
use eyrie_mlir_text::{Block, ValueId};

use crate::dialects::split_terminator;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::general("stablehlo.if", PLAIN, |n| {
        let condition = n.condition_of(&n.item(0)?)?;
        n.branch(&condition, |n, holds| n.run(n.region(usize::from(!holds))?, Vec::new()))
    }),
    Entry::general("stablehlo.case", PLAIN, case),
    Entry::general("stablehlo.while", Custom(parse_while), repeat),
];

/// An index that names no branch takes the last.
fn case(n: &mut Node) -> Result<Vec<Item>> {
    let (index, count) = (n.real(0)?, n.op.regions.len());
    let index = n.b.reshape(index, &[])?;
    let index = n.b.integers(index)?.remove(0);
    choose(n, &Flag::less(&index, 0).select(count, &index), 0, count)
}

/// Runs the branch among the `count` from `first` on that is nearest to `index`.
fn choose(n: &mut Node, index: &Size, first: usize, count: usize) -> Result<Vec<Item>> {
    let half = count / 2;
    if half == 0 {
        return n.run(n.region(first)?, Vec::new());
    }
    n.branch(&(Size::from(first + half) - index), |n, is_early| match is_early {
        true => choose(n, index, first, half),
        false => choose(n, index, first + half, count - half),
    })
}

/// `(%a = %x, …) : types cond { … } do { … }`
fn parse_while(p: &mut Parser, op: &mut Operation) -> Parsed {
    let mut arguments = p.assignments(op)?;
    p.format(op, "[? : <results> ?] <attrs> cond")?;
    arguments.iter_mut().zip(&op.result_types).for_each(|(argument, ty)| argument.ty = ty.clone());
    op.regions.push(p.region_with(arguments.clone())?);
    p.expect("do")?;
    op.regions.push(p.region_with(arguments)?);
    Ok(())
}

/// A loop's two blocks and its operands.
struct While<'a> {
    condition: &'a Block,
    body: &'a Block,
    initial: Vec<Item>,
}

/// A carried integer that rises by 1 on each trip, while it is below a bound that stays.
struct Counter {
    position: usize,
    ty: ElementType,
    start: Size,
    trips: Size,
}

/// Only what changes is carried, so weights stay constants. A counter becomes the trip count, so
/// that no condition is read back from the device, and its value is known as a size.
fn repeat(n: &mut Node) -> Result<Vec<Item>> {
    let (condition, body) = (n.region(0)?, n.region(1)?);
    let parts = While {
        condition: n.only_block(condition)?,
        body: n.only_block(body)?,
        initial: n.items()?,
    };
    let counts =
        [parts.condition.arguments.len(), parts.body.arguments.len(), yielded(parts.body).len()];
    n.ensure(counts == [parts.initial.len(); 3], "the regions must take and give each operand")?;
    let counter = parts.counter(n)?;
    let is_counter = |k| counter.as_ref().is_some_and(|counter| counter.position == k);
    let changing = Vec::from_iter((0..counts[0]).filter(|&k| !parts.stays(k) && !is_counter(k)));

    let carried = |all: &[Item]| Vec::from_iter(changing.iter().map(|&k| all[k].clone()));
    let whole = |n: &mut Node, carried: Vec<Item>, trips: &Size| -> Result<Vec<Item>> {
        let mut all = parts.initial.clone();
        changing.iter().zip(carried).for_each(|(&k, item)| all[k] = item);
        if let Some(Counter { position, ty, start, .. }) = &counter {
            all[*position] = n.b.tensor_of(*ty, &[], &[start + trips])?.into();
        }
        Ok(all)
    };
    let holds = |n: &mut Node, all: &[Item]| match &counter {
        Some(_) => Ok(None),
        None => match &n.run(condition, all.to_vec())?[..] {
            [answer] => n.condition_of(answer).map(Some),
            _ => Err(n.error("the condition must yield one i1")),
        },
    };
    let (limit, enters) = (counter.as_ref().map(|c| c.trips.clone()), holds(n, &parts.initial)?);
    let fixed = limit.as_ref().and_then(|limit| n.b.resolve(limit).as_usize());
    if let Some(trips) = fixed.filter(|&trips| is_worth_unrolling(n, parts.body, trips)) {
        return (0..trips).try_fold(parts.initial.clone(), |old, trip| {
            let new = n.run(body, old)?;
            whole(n, carried(&new), &(trip + 1).into())
        });
    }
    let last = n.repeat(limit.clone(), enters, &carried(&parts.initial), |n, trip, old| {
        let old = whole(n, old, trip)?;
        let new = n.run(body, old)?;
        Ok((carried(&new), holds(n, &new)?))
    })?;
    whole(n, last, &limit.unwrap_or_default().at_least(0))
}

/// Whether there are few trips, of a few operations with no regions, which can then all fuse.
/// JAX's random numbers are made so.
fn is_worth_unrolling(n: &Node, body: &Block, trips: usize) -> bool {
    const MOST_TRIPS: usize = 5;
    const MOST_OPERATIONS: usize = 128;
    let (mut pending, mut count) = (Vec::from_iter(&body.operations), 0);
    while let Some(op) = pending.pop() {
        count += 1;
        if count > MOST_OPERATIONS || !op.regions.is_empty() {
            return false;
        }
        let callee = op.attribute("callee").or(op.attribute("decomposition"));
        let callee = callee.and_then(|name| n.program.symbol(name.as_str()?));
        let blocks = callee.iter().flat_map(|callee| &callee.regions).flat_map(|body| &body.blocks);
        pending.extend(blocks.flat_map(|block| &block.operations));
    }
    trips <= MOST_TRIPS
}

fn yielded(block: &Block) -> &[ValueId] {
    split_terminator(block).1.map_or(&[], |terminator| &terminator.operands)
}

impl While<'_> {
    fn stays(&self, k: usize) -> bool {
        yielded(self.body)[k] == self.body.arguments[k]
    }

    fn counter(&self, n: &mut Node) -> Result<Option<Counter>> {
        let Some((position, bound)) = self.counted(n) else { return Ok(None) };
        let start = n.real_of(&self.initial[position])?;
        let (Some(start_size), Some(bound)) = (exactly(n, start)?, exactly(n, bound)?) else {
            return Ok(None);
        };
        let (ty, trips) = (n.b.element(start), bound - &start_size);
        Ok(Some(Counter { position, ty, start: start_size, trips }))
    }

    /// The position of the counter, and its bound.
    fn counted(&self, n: &mut Node) -> Option<(usize, Value)> {
        let is_pure =
            |op: &Operation| matches!(&*op.name, "stablehlo.constant" | "stablehlo.compare");
        let (operations, _) = split_terminator(self.condition);
        let [answer] = yielded(self.condition) else { return None };
        let test = operations.iter().find(|op| op.results == [*answer])?;
        let is_less = test.attribute("comparison_direction")?.as_str() == Some("LT");
        let &[counter, bound] = &test.operands[..] else { return None };
        let position = self.condition.arguments.iter().position(|&argument| argument == counter)?;

        let sum =
            n.definition(yielded(self.body)[position]).filter(|op| &*op.name == "stablehlo.add")?;
        let &[old, step] = &sum.operands[..] else { return None };
        let is_plain = operations.iter().all(is_pure) && n.type_of(old).quantization().is_none();
        if !is_less || !is_plain || old != self.body.arguments[position] {
            return None;
        }
        let step = self.steady(n, self.body, step)?;
        n.peek_uniform(step).filter(|step| step.ty().is_integer() && step.to_int() == 1)?;
        Some((position, self.steady(n, self.condition, bound)?))
    }

    /// What `value`, which `block` uses, is on every trip, if that is plain to see.
    fn steady(&self, n: &mut Node, block: &Block, value: ValueId) -> Option<Value> {
        let item = match block.arguments.iter().position(|&argument| argument == value) {
            Some(k) => self.stays(k).then(|| self.initial[k].clone())?,
            None => {
                if let Some(op) = block.operations.iter().find(|op| op.results.contains(&value)) {
                    (&*op.name == "stablehlo.constant").then(|| n.lower(op).ok())??;
                    n.b.set_source(n.program.source(n.op));
                }
                n.lookup(value).ok()?
            }
        };
        n.real_of(&item).ok()
    }
}

/// A signed scalar as a size, read at run time if need be, unless it may be too large for one.
fn exactly(n: &mut Node, value: Value) -> Result<Option<Size>> {
    let (value, ty) = (n.reveal(value), n.b.element(value));
    if n.b.rank(value) > 0 || !matches!(ty, ElementType::I32 | ElementType::I64) {
        return Ok(None);
    }
    let is_moderate = |size: &Size| {
        -Symbol::LARGEST_SIZE <= size.lower_bound() && size.upper_bound() <= Symbol::LARGEST_SIZE
    };
    Ok(match n.b.known(value).map(|mut sizes| sizes.remove(0)) {
        Some(size) if ty == ElementType::I32 || is_moderate(&size) => Some(size),
        None if ty == ElementType::I32 => {
            let wide = n.b.cast(value, ElementType::I64)?;
            let symbol = n.b.symbol("bound", i32::MIN.into(), i32::MAX.into());
            Some(n.b.bind(symbol, wide, 0))
        }
        _ => None,
    })
}
