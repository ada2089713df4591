//! Turns jumps into nested branches and loops.
//!
//! Each arm of a branch runs as far as the block where all of them join. A loop carries the
//! number of the edge that ended its last trip, the arguments of each edge that can, and the
//! values that are used after it. Those that a trip does not set keep a placeholder.

use std::cell::Cell;

use eyrie_graph::build::Flag;
use eyrie_mlir_text::ValueId;

use super::graph::{Edge, Graph};
use crate::prelude::*;

/// How deep the branches and loops may be nested.
const MOST_NESTING: usize = 64;

/// What a `region` of several blocks yields for `arguments`.
pub fn run(n: &mut Node, region: &Region, arguments: Vec<Item>) -> Result<Vec<Item>> {
    let (graph, depth) = (&Graph::of(n, region)?, &Cell::new(0));
    Walk { graph, depth, trip: None, stop: None }.from(n, 0, arguments)
}

/// An edge, and the arguments that it passes.
type Jump = (Edge, Vec<Item>);

/// How far blocks are run: to `stop`, else to the end of the `trip`, else to a return.
#[derive(Clone, Copy)]
struct Walk<'a> {
    graph: &'a Graph<'a>,
    depth: &'a Cell<usize>,
    trip: Option<&'a Trip>,
    stop: Option<usize>,
}

/// What a loop carries.
#[derive(Clone)]
struct Trip {
    header: usize,
    exits: Vec<Edge>,
    escaping: Vec<(ValueId, usize)>,
    /// The header's arguments, those of each exit, the escaping values, and last the exit's number,
    /// counted from 1. Each is a tuple.
    slots: Vec<Item>,
}

impl Walk<'_> {
    /// Runs `block` and those after it, and gives what is passed at the end of the walk.
    fn from(self, n: &mut Node, mut block: usize, mut arguments: Vec<Item>) -> Result<Vec<Item>> {
        loop {
            let is_new_loop = self.graph.loops.contains_key(&block)
                && self.trip.is_none_or(|trip| trip.header != block);
            let (jumps, conditions) = if is_new_loop {
                self.repeat(n, block, arguments)?
            } else {
                match n.run_block(self.graph.blocks[block], arguments)? {
                    Some(end) if !end.successors.is_empty() => self.jumps(n, block, end)?,
                    Some(end) => return n.lookup_all(&end.operands),
                    None => return Err(n.error("each block must end with a jump or a return")),
                }
            };
            let edges = Vec::from_iter(jumps.iter().map(|(edge, _)| *edge));
            let join = self.graph.join(&edges, self.trip.map(|trip| trip.header));
            let passed =
                Walk { stop: join.or(self.stop), ..self }.choose(n, &jumps, &conditions)?;
            match join.filter(|_| join != self.stop) {
                Some(join) => (block, arguments) = (join, passed),
                None => return Ok(passed),
            }
        }
    }

    /// Where `end` may jump, and the condition for each jump but the last.
    fn jumps(self, n: &mut Node, block: usize, end: &Operation) -> Result<(Vec<Jump>, Vec<Size>)> {
        let mut n = n.program.node(n.b, n.state, end);
        let (mut operands, mut jumps) = (n.items()?, Vec::new());
        for edge in Vec::from_iter(self.graph.edges(block)).into_iter().rev() {
            let count = self.graph.blocks[self.graph.target(edge)].arguments.len();
            jumps.insert(0, (edge, operands.split_off(operands.len().saturating_sub(count))));
        }
        let conditions = match (&*end.name, &operands[..]) {
            ("cf.br", []) => Vec::new(),
            ("cf.cond_br", [condition]) => vec![n.condition_of(condition)?],
            ("cf.switch", [flag]) => {
                jumps.rotate_left(1);
                let cases = n.get_or("case_values", Vec::new())?;
                let chosen = n.case_of(flag, &cases)?;
                (0..cases.len()).map(|position| Flag::equal(&chosen, position).into()).collect()
            }
            _ => return Err(n.error("the operands must fit the blocks' arguments")),
        };
        n.ensure(conditions.len() + 1 == jumps.len(), "the number of blocks is wrong")?;
        Ok((jumps, conditions))
    }

    /// Follows the first of `jumps` whose condition holds.
    fn choose(self, n: &mut Node, jumps: &[Jump], conditions: &[Size]) -> Result<Vec<Item>> {
        let Some((condition, others)) = conditions.split_first() else {
            return self.follow(n, jumps[0].clone());
        };
        self.nested(n, |n| {
            n.branch(condition, |n, holds| match holds {
                true => self.follow(n, jumps[0].clone()),
                false => self.choose(n, &jumps[1..], others),
            })
        })
    }

    fn nested<T>(self, n: &mut Node, build: impl FnOnce(&mut Node) -> Result<T>) -> Result<T> {
        let depth = self.depth.replace(self.depth.get() + 1);
        n.ensure(depth < MOST_NESTING, &format!("jumps are nested over {MOST_NESTING} deep"))?;
        let built = build(n);
        self.depth.set(depth);
        built
    }

    fn follow(self, n: &mut Node, (edge, arguments): Jump) -> Result<Vec<Item>> {
        let target = self.graph.target(edge);
        if self.stop == Some(target) {
            return Ok(arguments);
        }
        let Some(trip) = self.trip.filter(|trip| self.graph.ends_trip(trip.header, target)) else {
            return self.from(n, target, arguments);
        };
        let (mut slots, exits) = (trip.slots.clone(), trip.exits.len());
        let number = trip.exits.iter().position(|&exit| exit == edge).map_or(0, |k| k + 1);
        (slots[number], slots[exits + 2]) = (Item::Tuple(arguments), Size::from(number).into());
        let mut escaping = members(&slots[exits + 1]);
        for (slot, &(value, block)) in escaping.iter_mut().zip(&trip.escaping) {
            if number > 0 && self.graph.dominates(block, edge.0) {
                *slot = n.lookup(value)?;
            }
        }
        slots[exits + 1] = Item::Tuple(escaping);
        Ok(slots)
    }

    /// Runs the loop at `header`, and gives its exits as [`jumps`](Self::jumps) does.
    fn repeat(
        self,
        n: &mut Node,
        header: usize,
        arguments: Vec<Item>,
    ) -> Result<(Vec<Jump>, Vec<Size>)> {
        let (exits, mut escaping) = (self.graph.exits(header), self.graph.escaping(header));
        n.ensure(!exits.is_empty(), "a loop of jumps has no way out")?;
        // These are carried anyway, and keep what is known of their sizes that way.
        let parameters = &self.graph.blocks[header].arguments;
        escaping.retain(|(value, _)| !parameters.contains(value));
        let mut slots = vec![Item::Tuple(arguments)];
        for &exit in &exits {
            slots.push(placeholders(
                n,
                self.graph.blocks[self.graph.target(exit)].arguments.iter(),
            )?);
        }
        slots.push(placeholders(n, escaping.iter().map(|(value, _)| value))?);
        slots.push(Size::ZERO.into());

        let (start, last) = (Trip { header, exits, escaping, slots }, |slots: &[Item]| {
            slots[slots.len() - 1].clone()
        });
        let slots = self.nested(n, |n| {
            n.repeat(None, None, &start.slots, |n, _, slots| {
                let (arguments, trip) = (members(&slots[0]), Trip { slots, ..start.clone() });
                let next =
                    Walk { trip: Some(&trip), stop: None, ..self }.from(n, header, arguments)?;
                let again = Flag::equal(&n.size_of(&last(&next))?, 0).into();
                Ok((next, Some(again)))
            })
        })?;
        let Trip { exits, escaping, .. } = start;
        let values = parameters.iter().chain(escaping.iter().map(|(value, _)| value));
        let items = members(&slots[0]).into_iter().chain(members(&slots[exits.len() + 1]));
        values.zip(items).for_each(|(&value, item)| n.set(value, item));
        let is_exit = |number| Ok(Flag::equal(&n.size_of(&last(&slots))?, number).into());
        let conditions = (1..exits.len()).map(is_exit).collect::<Result<_>>()?;
        Ok((exits.into_iter().zip(slots[1..].iter().map(members)).collect(), conditions))
    }
}

fn members(tuple: &Item) -> Vec<Item> {
    match tuple {
        Item::Tuple(items) => items.clone(),
        _ => Vec::new(),
    }
}

/// A tuple of zeros with the types of `values`.
fn placeholders<'v>(n: &mut Node, values: impl Iterator<Item = &'v ValueId>) -> Result<Item> {
    let zeros = |&value: &ValueId| {
        let ty = n.type_of(value);
        let shape = Vec::from_iter(ty.shape().iter().map(|size| Size::from(size.unwrap_or(0))));
        let zeros = n.splat(&shape, Literal::zero(n.storage(ty)?))?;
        Ok(if ty.is_complex() { Array::Complex(zeros, zeros) } else { zeros.into() }.into())
    };
    values.map(zeros).collect::<Result<_>>().map(Item::Tuple)
}
