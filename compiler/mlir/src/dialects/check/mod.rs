//! The `check` dialects of StableHLO and of IREE, which share names but not rules.
//!
//! IREE's operations put their operands in parentheses, and are told apart by that.

use crate::expectation::{Expectation, Rule};
use crate::prelude::*;

pub const FAMILIES: super::Families = &[&[
    Entry::general("check.expect_eq", Custom(pair), equal),
    Entry::general("check.expect_eq_const", Custom(pair), equal),
    Entry::general("check.expect_almost_eq", Custom(pair), almost_equal),
    Entry::general("check.expect_almost_eq_const", Custom(pair), almost_equal),
    Entry::general("check.expect_close", Custom(pair), close),
    Entry::general("check.expect_true", SINGLE, |n| truth(n, true)),
    Entry::general("check.expect_all_true", SINGLE, |n| truth(n, true)),
    Entry::general("check.expect_false", SINGLE, |n| truth(n, false)),
]];

const SINGLE: Syntax = Format("( % ) <attrs> : <type>");

/// The attribute that marks IREE's pretty form.
const IREE: &str = "iree";

fn pair(p: &mut Parser, op: &mut Operation) -> Parsed {
    let is_iree = p.eat("(");
    p.format(op, if op.name.ends_with("_const") { "% , $value" } else { "% , %" })?;
    if is_iree {
        op.attributes.insert(IREE.into(), Attribute::Unit);
        p.format(op, "[? , atol $:atol ?] [? , rtol $:rtol ?] )")?;
    }
    while p.eat(",") {
        let name = p.word()?;
        p.expect("=")?;
        op.attributes.insert(name.into(), p.attribute()?);
    }
    p.format(op, "<attrs> [? : <types> ?] <attrs>")
}

/// `stablehlo.custom_call @check.…`, which has tolerances of its own.
pub fn custom_call(n: &mut Node, target: &str) -> Result<Vec<Item>> {
    match target {
        "check.expect_eq" => compare(n, Rule::Equal),
        "check.expect_almost_eq" => compare(n, Rule::Near(1e-3)),
        "check.expect_close" => close(n),
        _ => Err(n.error(format!("the target @{target} is not supported"))),
    }
}

fn is_iree(n: &Node) -> bool {
    [IREE, "atol", "rtol"].iter().any(|name| n.op.attribute(name).is_some())
}

fn equal(n: &mut Node) -> Result<Vec<Item>> {
    compare(n, if is_iree(n) { Rule::Identical } else { Rule::Equal })
}

fn almost_equal(n: &mut Node) -> Result<Vec<Item>> {
    let rule = match is_iree(n) {
        true => {
            Rule::Within { absolute: n.get_or("atol", 1e-4)?, relative: n.get_or("rtol", 0.0)? }
        }
        false => Rule::Near(n.get_or("tolerance", 1e-4)?),
    };
    compare(n, rule)
}

fn close(n: &mut Node) -> Result<Vec<Item>> {
    let least = n.get_or("min_ulp_difference", 0usize)? as u64;
    compare(n, Rule::Ulps { least, most: n.get_or("max_ulp_difference", 3usize)? as u64 })
}

fn truth(n: &mut Node, wanted: bool) -> Result<Vec<Item>> {
    let value = n.real(0)?;
    let found = n.b.cast(value, ElementType::Bool)?;
    let expected =
        n.b.splat(&n.b.shape(value), Literal::from_int(ElementType::Bool, wanted.into()))?;
    expect(n, Rule::Equal, found.into(), expected.into())
}

fn compare(n: &mut Node, rule: Rule) -> Result<Vec<Item>> {
    let expected = match n.op.attribute("value") {
        Some(value) => n.constant(value)?,
        None => n.item(1)?,
    };
    let (found, expected) = (n.array(0)?, n.array_of(&expected)?);
    expect(n, rule, found, expected)
}

/// Makes both values outputs, if they can be. If not, the call fails where they differ.
fn expect(n: &mut Node, rule: Rule, found: Array, expected: Array) -> Result<Vec<Item>> {
    let kind = |array: Array| (array.parts().len(), n.b.element(array.first()));
    n.ensure(kind(found) == kind(expected), "the values must have one element type")?;
    match &mut n.state.case {
        Some(case) if n.state.conditional == 0 => {
            let first = case.outputs;
            for value in Array::flatten(&[found, expected]) {
                n.b.output(&format!("checked{}", case.outputs), value);
                case.outputs += 1;
            }
            let name = n.op.attribute("call_target_name").and_then(Attribute::as_str);
            let place =
                format!("{}: {}", n.program.text.place(n.op.at), name.unwrap_or(&n.op.name));
            case.expectations.push(Expectation { place, rule, outputs: first..case.outputs });
            return Ok(Vec::new());
        }
        _ => crate::suite::count_inner_check(n)?,
    }
    for (x, y) in found.parts().into_iter().zip(expected.parts()) {
        let shape =
            n.b.equate_all(&n.b.shape(x), &n.b.shape(y), "the values must have one shape")?;
        let wrong = n.b.reduce(&[], &shape, Reduction::sum(ElementType::I64), |e, _, index| {
            let (x, y) = (e.load(x, index), e.load(y, index));
            let holds = rule.holds(e, x, y);
            let differs = e.not(holds);
            e.cast(differs, ElementType::I64)
        })?;
        // Read at run time even if it is constant: a check that fails is no fault in the text.
        let count = n.b.symbol("differing", 0, eyrie_graph::Symbol::LARGEST_SIZE);
        let wrong = n.b.bind(count, wrong, 0);
        n.b.check(&wrong, Relation::Equal, &Size::ZERO, crate::CHECK_FAILED)?;
    }
    Ok(Vec::new())
}
