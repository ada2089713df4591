//! Makes a loop that fills a tensor row by row append those rows instead.
//!
//! That is how a scan gathers its outputs in MLIR. Left alone, each trip would copy every row.

use eyrie_graph::size::axes;
use eyrie_graph::{
    Atom, BodyBuilder, Function, Load, Op, OpKind, Size, Structured, Tensor, TensorExt, Type,
    Value, Values, While,
};

/// A carried value of which each trip replaces one row, and reads none.
struct Filled {
    /// The operation in the body that does it.
    position: usize,
    row: Value,
    /// Whether the last row comes first.
    backwards: bool,
}

pub fn stack_rows(function: &mut Function) {
    let Function { values, body, .. } = function;
    body.for_each_block(&mut |block| {
        for mut op in std::mem::take(&mut block.ops) {
            let Op { kind: OpKind::While(repeat), results, source } = &mut op else {
                block.ops.push(op);
                continue;
            };
            let new = |kind, result| Op { kind, results: vec![result], source: source.clone() };
            let mut after = Vec::new();
            for (n, result) in results.iter_mut().enumerate() {
                let Some(filled) = Filled::of(repeat, n, values) else { continue };
                let (ty, base) = (values[*result].clone(), repeat.body.parameters[n]);
                let with_rows = |rows: Size| {
                    Type::new(ty.element, [rows].iter().chain(&ty.shape[1..]).cloned())
                };
                let nothing = Tensor::from_literals(ty.element, &[0], []).expect("it is empty");
                let flat = values.push(Type::of(&nothing));
                repeat.initial[n] = values.push(with_rows(Size::ZERO));
                block.ops.push(new(OpKind::Constant(nothing), flat));
                block.ops.push(new(OpKind::Reshape(flat), repeat.initial[n]));

                let trip = Size::from(repeat.counter.clone());
                values[repeat.body.results[n]] = with_rows(&trip + 1);
                values[base] = with_rows(trip);
                repeat.body.ops[filled.position].kind = OpKind::Append { base, rows: filled.row };
                if filled.backwards {
                    let stack = values.push(ty);
                    after.push(new(reversed(stack, values), std::mem::replace(result, stack)));
                }
            }
            block.ops.push(op);
            block.ops.extend(after);
        }
    });
}

impl Filled {
    /// How carried value `n` is filled, if the loop always makes one trip for each of its rows.
    fn of(repeat: &While, n: usize, values: &Values) -> Option<Filled> {
        let (body, trip) = (&repeat.body, Size::from(repeat.counter.clone()));
        let (old, new) = (body.parameters[n], body.results[n]);
        let shape = &values[old].shape;
        let rows = shape.first().filter(|&rows| *rows == repeat.enters)?;
        let uses = |value| {
            let operands = body.ops.iter().flat_map(Op::operands);
            operands.chain(body.results.iter().copied()).filter(|&used| used == value).count()
        };
        if repeat.repeats != rows - &trip - 1 || uses(old) != 1 || uses(new) != 1 {
            return None;
        }

        let position = body.ops.iter().position(|op| op.results == [new])?;
        let map = body.ops[position].as_structured().filter(|op| op.reduction.is_none())?;
        let (index, row) = (axes(shape), map.body.load(map.body.results[0])?);
        let kept = Load { tensor: old, index: index.clone(), guard: None };
        let replaces_rows = map.parallel == *shape
            && map.body.nodes.len() == 2
            && map.body.load(row.guard.as_ref()?.fill) == Some(&kept)
            && values[row.tensor].shape == [&[Size::ONE], &shape[1..]].concat()
            && row.index[1..] == index[1..];

        // As an axis, the counter is known to stay below the number of rows, so clamps go.
        let bounded = Size::axis(shape.len(), rows.clone());
        let is_counter = |atom: &Atom| matches!(atom, Atom::Symbol(s) if *s == repeat.counter);
        let bound = |size: &Size| size.substitute(&|a| is_counter(a).then(|| bounded.clone()));
        let conditions: Vec<_> = row.conditions().iter().map(bound).collect();
        let only_at = |at: Size| {
            let (from, to) = (&index[0] - &at, &at - &index[0]);
            conditions.len() == 2 && conditions.contains(&from) && conditions.contains(&to)
        };
        let backwards = only_at(rows - 1 - &bounded);
        (replaces_rows && (backwards || only_at(bounded.clone()))).then_some(Filled {
            position,
            row: row.tensor,
            backwards,
        })
    }
}

fn reversed(tensor: Value, values: &Values) -> OpKind {
    let (parallel, mut e) = (values[tensor].shape.clone(), BodyBuilder::new(values));
    let mut index = axes(&parallel);
    index[0] = &parallel[0] - 1 - &index[0];
    let element = e.load(tensor, &index);
    let body = e.finish(&[element]);
    OpKind::Structured(Structured { parallel, reduced: Vec::new(), body, reduction: None })
}
