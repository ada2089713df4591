//! Branches and loops in a scalar region, which is straight-line code.

use crate::formulas::element;
use crate::prelude::*;

/// A longer loop is refused, since it is unrolled.
const MOST_TRIPS: i128 = 1024;

/// How many operations its trips may have in all, with the loops in them unrolled too.
const MOST_UNROLLED: usize = 1 << 16;

/// What region `k` yields, where it matters only if `condition` holds.
fn run_if(p: &mut Point, k: usize, condition: Scalar) -> Result<Vec<Element>> {
    let outer = p.taken;
    p.taken = Some(outer.map_or(condition, |outer| p.and(outer, condition)));
    let yielded = p.arm(k).map_or(Ok(Vec::new()), |region| p.run(region, &[]));
    p.taken = outer;
    yielded
}

/// What the first of `arms` whose condition holds yields, or else what region `otherwise` does.
fn choose(p: &mut Point, arms: &[(usize, Scalar)], otherwise: usize) -> Result<Vec<Element>> {
    let never = p.literal(Literal::zero(ElementType::Bool));
    let any = arms.iter().fold(never, |any, &(_, condition)| p.or(any, condition));
    let none = p.not(any);
    let mut chosen = run_if(p, otherwise, none)?;
    for &(k, condition) in arms.iter().rev() {
        let yielded = run_if(p, k, condition)?;
        p.ensure(yielded.len() == chosen.len(), "the regions must yield as many values")?;
        for (chosen, yielded) in chosen.iter_mut().zip(&yielded) {
            *chosen = element::select(p, condition, yielded, chosen);
        }
    }
    Ok(chosen)
}

pub fn branch(p: &mut Point) -> Result<Vec<Element>> {
    let [condition] = p.reals()?;
    choose(p, &[(0, condition)], 1)
}

pub fn switch(p: &mut Point) -> Result<Vec<Element>> {
    let ([index], cases) = (p.reals()?, p.get::<Vec<i64>>("cases")?);
    let arms = Vec::from_iter((1..).zip(cases).map(|(k, case)| {
        let case = p.index(case);
        (k, p.eq(index, case))
    }));
    choose(p, &arms, 0)
}

pub fn unrolled_loop(p: &mut Point) -> Result<Vec<Element>> {
    let is_unsigned = p.get_or("unsignedCmp", false)?;
    let [start, end, step] = [0, 1, 2].map(|k| {
        let x = p.real(k)?;
        let value = match p.node(x) {
            eyrie_graph::Node::Literal(literal) => Some(literal.to_int()),
            _ => None,
        };
        let value = value.filter(|&value| !is_unsigned || value >= 0);
        value.ok_or_else(|| p.error("in a scalar region, a loop's bounds must be constants"))
    });
    let (start, end, step) = (start?, end?, step?);
    p.ensure(step > 0, "a loop's step must be positive")?;
    let is_short = end - start <= MOST_TRIPS * step;
    p.ensure(is_short, &format!("in a scalar region, a loop makes at most {MOST_TRIPS} trips"))?;
    let mut carried = p.elements()?.split_off(3);
    let before = p.operations_so_far();
    for position in (start..end).step_by(step as usize) {
        carried.insert(0, Size::from(position as i64).into());
        carried = p.run(p.region(0)?, &carried)?;
        if p.operations_so_far() - before > MOST_UNROLLED {
            let most = format!("{MOST_UNROLLED} operations at most");
            return Err(p.error(format!("in a scalar region, a loop's trips can have {most}")));
        }
    }
    Ok(carried)
}
