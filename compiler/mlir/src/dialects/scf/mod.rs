//! The `scf` dialect: branches and loops.

mod body;
mod syntax;

use std::ops::Range;

use eyrie_graph::Symbol;
use eyrie_graph::build::Flag;
use eyrie_graph::size::delinearize;

use super::tensor::{mixed, slice};
use crate::prelude::*;

pub const FAMILIES: super::Families = &[&[
    Entry::general("scf.if", syntax::IF, branch).in_body(body::branch),
    Entry::general("scf.index_switch", syntax::SWITCH, switch).in_body(body::switch),
    Entry::general("scf.for", syntax::FOR, counted_loop).in_body(body::unrolled_loop),
    Entry::general("scf.while", syntax::WHILE, conditional_loop),
    Entry::general("scf.forall", syntax::FORALL, parallel_loop),
    Entry::general("scf.execute_region", syntax::EXECUTE, |n| n.run(n.region(0)?, Vec::new()))
        .in_body(|p| p.run(p.region(0)?, &[])),
    Entry::terminator("scf.yield", RETURN),
    Entry::terminator("scf.condition", Format("( % ) <attrs> %:")),
    Entry::terminator("scf.forall.in_parallel", Format("<region> <attrs>")),
]];

fn branch(n: &mut Node) -> Result<Vec<Item>> {
    let condition = n.condition_of(&n.item(0)?)?;
    n.branch(&condition, |n, holds| n.run_arm(usize::from(!holds), Vec::new()))
}

fn switch(n: &mut Node) -> Result<Vec<Item>> {
    let cases: Vec<i64> = n.get("cases")?;
    n.ensure(cases.len() <= MOST_CASES, &format!("there are more than {MOST_CASES} cases"))?;
    let chosen = n.case_of(&n.item(0)?, &cases)?;
    try_cases(n, &chosen, 0..cases.len())
}

/// Runs the `chosen` one of `cases`. The default is region 0, and theirs follow it.
fn try_cases(n: &mut Node, chosen: &Size, mut cases: Range<usize>) -> Result<Vec<Item>> {
    let Some(case) = cases.next() else { return n.run_arm(0, Vec::new()) };
    n.branch(&Flag::equal(chosen, case).into(), |n, holds| match holds {
        true => n.run_arm(1 + case, Vec::new()),
        false => try_cases(n, chosen, cases.clone()),
    })
}

/// Each case is a branch within the one before it.
const MOST_CASES: usize = 32;

/// How many steps lead from `start` to `end`.
fn trip_count(n: &mut Node, start: &Size, end: &Size, step: &Size) -> Result<Size> {
    n.b.check(&Size::ONE, Relation::AtMost, step, "a loop's step must be positive")?;
    // An integer is read as a size only so far, and beyond that two may seem equal.
    let (most, message) =
        (Size::from(Symbol::LARGEST_SIZE), "a loop's bounds must be within ±2^48");
    for (less, more) in [(&-&most, start), (start, &most), (end, &most)] {
        n.b.check(less, Relation::AtMost, more, message)?;
    }
    Ok((end - start).at_least(0).ceil_div(step.at_least(1)))
}

fn counted_loop(n: &mut Node) -> Result<Vec<Item>> {
    let (start, end, step) = (n.size(0)?, n.size(1)?, n.size(2)?);
    if n.get_or("unsignedCmp", false)? {
        let message = "an unsigned loop's bounds must not have their top bit set";
        n.b.check(&Size::ZERO, Relation::AtMost, &start.at_most(&end), message)?;
    }
    let (count, initial) = (trip_count(n, &start, &end, &step)?, n.items()?.split_off(3));
    n.repeat(Some(count), None, &initial, |n, trip, carried| {
        let position = Item::from(&start + trip * &step);
        Ok((n.run(n.region(0)?, [vec![position], carried].concat())?, None))
    })
}

/// The first region runs once before the loop, and then at the end of each trip.
fn conditional_loop(n: &mut Node) -> Result<Vec<Item>> {
    let test = |n: &mut Node, arguments| {
        let mut passed = n.run(n.region(0)?, arguments)?;
        n.ensure(!passed.is_empty(), "the first region must end with scf.condition")?;
        let condition = n.condition_of(&passed.remove(0))?;
        Ok((passed, Some(condition)))
    };
    let (initial, enters) = test(n, n.items()?)?;
    n.repeat(None, enters, &initial, |n, _, carried| {
        let next = n.run(n.region(1)?, carried)?;
        test(n, next)
    })
}

/// The trips run one after another, each of them in parallel within its own operations.
fn parallel_loop(n: &mut Node) -> Result<Vec<Item>> {
    let mut next = 0;
    let starts = mixed(n, "staticLowerBound", &mut next)?;
    let ends = mixed(n, "staticUpperBound", &mut next)?;
    let steps = mixed(n, "staticStep", &mut next)?;
    n.ensure(
        starts.len() == ends.len() && ends.len() == steps.len(),
        "each loop needs its bounds",
    )?;
    let counts = (0..ends.len()).map(|k| trip_count(n, &starts[k], &ends[k], &steps[k]));
    let (counts, initial) = (counts.collect::<Result<Vec<_>>>()?, n.items()?.split_off(next));
    n.repeat(Some(Size::product(&counts)), None, &initial, |n, trip, mut shared| {
        let (block, index) = (n.only_block(n.region(0)?)?, delinearize(trip, &counts));
        let position = (0..index.len()).map(|k| Item::from(&starts[k] + &index[k] * &steps[k]));
        let end = n.run_block(block, position.chain(shared.clone()).collect())?;
        let blocks = end.iter().flat_map(|end| &end.regions).flat_map(|region| &region.blocks);
        for op in blocks.flat_map(|block| &block.operations) {
            let mut n = n.program.node(n.b, n.state, op);
            n.ensure(
                &*op.name == slice::PARALLEL_INSERT,
                "this cannot be in scf.forall.in_parallel",
            )?;
            let target = n.operand_id(1)?;
            let slot = block.arguments[index.len()..].iter().position(|&shared| shared == target);
            let slot = slot.ok_or_else(|| n.error("the target must be one of the shared_outs"))?;
            let old = n.array_of(&shared[slot])?;
            shared[slot] = slice::insert_slice(&mut n, old)?.into();
        }
        Ok((shared, None))
    })
}
