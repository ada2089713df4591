//! Runs a scatter, a scan or a sort, one element at a time.

use super::Frame;
use super::scalar::{narrow, widen};
use super::structured::{Program, is_float_sum};
use crate::{Error, Literal, Ordered, Procedure, Reduction, Result, Source, Tensor, TensorExt};

pub(super) fn run(op: &Ordered, frame: &Frame, source: &Source) -> Result<Vec<Tensor>> {
    let program = Program::new(op.procedure.body(), frame, source);
    let mut program = program.map_err(|message| Error::new(source, message))?;
    let mut body = |first: &[Literal], second: &[Literal]| -> Vec<Literal> {
        let results = program.run(&[], &[first, second].concat());
        results.expect("the verifier lets no such body fail").collect()
    };
    let operands = frame.get_all(&op.operands);
    let (subjects, rest) = operands.split_at(op.subjects().len());
    let (mut elements, shape) = (Tuples::of(subjects), subjects[0].shape());
    match &op.procedure {
        _ if subjects[0].is_empty() => {}
        Procedure::Scatter { .. } => {
            scatter(&mut elements, shape, &rest[0], &Tuples::of(&rest[1..]), &mut body);
        }
        Procedure::Scan(reduction) => scan(&mut elements, shape, reduction, &mut body),
        Procedure::Sort { .. } => sort(&mut elements, shape, &mut body),
    }
    let result = |(k, like): (usize, &Tensor)| {
        let literals = elements.literals.iter().copied().skip(k).step_by(elements.arity);
        Tensor::from_literals(like.element_type(), shape, literals).expect("no element was lost")
    };
    Ok(subjects.iter().enumerate().map(result).collect())
}

/// The operation's body, on two tuples.
type Binary<'a> = &'a mut dyn FnMut(&[Literal], &[Literal]) -> Vec<Literal>;

/// Tensors of one shape, as a tuple of elements at each row-major position.
#[derive(Clone)]
struct Tuples {
    arity: usize,
    literals: Vec<Literal>,
}

impl Tuples {
    fn of(tensors: &[Tensor]) -> Self {
        let tuple = |position| tensors.iter().filter_map(move |tensor| tensor.literal(position));
        Self { arity: tensors.len(), literals: (0..tensors[0].len()).flat_map(tuple).collect() }
    }

    fn get(&self, position: usize) -> &[Literal] {
        &self.literals[position * self.arity..][..self.arity]
    }

    fn set(&mut self, position: usize, tuple: &[Literal]) {
        self.literals[position * self.arity..][..self.arity].copy_from_slice(tuple);
    }
}

fn scatter(result: &mut Tuples, shape: &[usize], rows: &Tensor, updates: &Tuples, combine: Binary) {
    let (height, width, count) = (shape[1], shape[2], rows.shape()[1]);
    for (update, row) in rows.literals().enumerate() {
        let Some(row) = usize::try_from(row.to_int()).ok().filter(|&row| row < height) else {
            continue;
        };
        for column in 0..width {
            let target = (update / count * height + row) * width + column;
            let combined = combine(result.get(target), updates.get(update * width + column));
            result.set(target, &combined);
        }
    }
}

fn scan(elements: &mut Tuples, shape: &[usize], reduction: &Reduction, combine: Binary) {
    let (length, inner, first) = (shape[1], shape[2], reduction.init[0]);
    for line in 0..shape[0] * inner {
        let positions = (0..length).map(|l| (line / inner * length + l) * inner + line % inner);
        if is_float_sum(reduction) {
            // Any grouping is allowed, so the oracle gives what they all approximate.
            let mut sum = widen(first);
            for position in positions {
                sum += widen(elements.get(position)[0]);
                elements.set(position, &[narrow(first.ty(), sum)]);
            }
        } else {
            let mut accumulators = reduction.init.clone();
            for position in positions {
                accumulators = combine(&accumulators, elements.get(position));
                elements.set(position, &accumulators);
            }
        }
    }
}

fn sort(elements: &mut Tuples, shape: &[usize], less: Binary) {
    let unsorted = elements.clone();
    let mut less = |a, b| less(unsorted.get(a), unsorted.get(b))[0].bits() != 0;
    for start in (0..shape[0]).map(|row| row * shape[1]) {
        for (offset, from) in merge_sort(start..start + shape[1], &mut less).into_iter().enumerate()
        {
            elements.set(start + offset, unsorted.get(from));
        }
    }
}

/// The standard library's sort may panic if `less` is no order.
fn merge_sort(
    positions: std::ops::Range<usize>,
    less: &mut dyn FnMut(usize, usize) -> bool,
) -> Vec<usize> {
    if positions.len() <= 1 {
        return positions.collect();
    }
    let middle = positions.start + positions.len() / 2;
    let left = merge_sort(positions.start..middle, less);
    let mut right = merge_sort(middle..positions.end, less).into_iter().peekable();
    let mut merged = Vec::with_capacity(positions.len());
    for earlier in left {
        merged.extend(std::iter::from_fn(|| right.next_if(|&later| less(later, earlier))));
        merged.push(earlier);
    }
    merged.extend(right);
    merged
}
