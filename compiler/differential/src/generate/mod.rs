//! Random graphs. A step makes a new value from an old one, and a family says which steps to chain.

mod attention;
mod case;
mod contract;
mod control;
mod data;
mod elementwise;
mod expression;
mod family;
mod movement;
mod ordered;
mod quantised;
mod reduce;
mod window;

use case::Case;
pub use case::{Arithmetic, ON_PURPOSE};
use eyrie_graph::{Function, Op, Result, Size, Tensor, Value};
pub use family::{FAMILIES, Family};
use fastrand::Rng;

type Step = fn(&mut Case, Value) -> Result<Value>;

const MOVEMENTS: &[Step] = &[
    movement::transpose,
    movement::transpose,
    movement::reshape,
    movement::reshape,
    movement::reshape,
    movement::slice,
    movement::slice,
    movement::pad,
    movement::pad,
    movement::broadcast,
    movement::spread_end,
];
const ELEMENTWISE: &[Step] =
    &[elementwise::unary, elementwise::binary, elementwise::binary, elementwise::convert];
const JOINS: &[Step] = &[movement::gather, movement::concat];
const REDUCTIONS: &[Step] = &[reduce::reduce, reduce::reduce, reduce::argmax, reduce::fold];
const NORMALISATIONS: &[Step] = &[reduce::softmax, reduce::layer_norm];
const ORDERED: &[Step] = &[ordered::scan, ordered::sort, ordered::scatter];
const CONTROL: &[Step] =
    &[control::branch, control::repeat, control::repeat, control::truncate, control::insist];

/// Every kind of step that keeps to `arithmetic`, whatever it is given.
fn any_steps(arithmetic: Arithmetic) -> &'static [&'static [Step]] {
    const EXPRESSIONS: &[Step] = &[expression::expression];
    const DENSE: &[Step] = &[contract::dense];
    const SUMS: &[Step] = &[contract::dense, contract::dense, reduce::reduce];
    match arithmetic {
        Arithmetic::Exact => &[
            ELEMENTWISE,
            EXPRESSIONS,
            MOVEMENTS,
            MOVEMENTS,
            JOINS,
            REDUCTIONS,
            DENSE,
            ORDERED,
            CONTROL,
        ],
        Arithmetic::Close => &[ELEMENTWISE, MOVEMENTS, JOINS, NORMALISATIONS, SUMS, CONTROL],
    }
}

/// Up to `most` steps of these `kinds`. Now and then, a value on the way is an output too.
fn chain(case: &mut Case, mut x: Value, most: usize, kinds: &[&[Step]]) -> Result<Value> {
    for _ in 0..case.random.usize(..=most) {
        case.earlier.push(x);
        if case.one_in(10) {
            case.output(x);
        }
        let kind = case.pick(kinds);
        x = case.pick(kind)(case, x)?;
    }
    Ok(x)
}

/// The first graph of `family` that the interpreter can run quickly, and the inputs of its calls.
pub fn graph(family: &Family, random: &mut Rng) -> (Function, Vec<Vec<Tensor>>) {
    loop {
        let mut case = Case::new(random.fork(), family.arithmetic);
        let result = (family.generate)(&mut case).expect("the generators build valid graphs");
        case.output(result);
        let function = case.finish();
        let mut sizes = Vec::from_iter(function.values.values().map(|ty| ty.element_count()));
        function.body.walk(&mut |op: &Op| {
            sizes.extend(op.as_structured().map(|op| Size::product(&op.extents())));
        });
        let points = sizes.iter().map(|size| case.largest(size)).fold(0, i64::saturating_add);
        if points <= case.budget && case.is_callable() {
            return (function, case.calls());
        }
    }
}
