//! The kernels of scatter, scan and sort. A workgroup goes through the ordered axis by itself, so
//! the results do not depend on how many there are.

mod scan;
mod scatter;
mod sort;

use eyrie_graph::{ElementType, Launch, Op, Ordered, Procedure, Size, Values};
use eyrie_kernel::{Kernel, Value, numeric};

use crate::Target;
use crate::distribute::{Distributed, Span};
use crate::emit::{Emitter, Point};

/// A workgroup of fewer steps than this would mostly be overhead.
const LEAST_STEPS: i64 = 1 << 14;
/// Workgroups that shared a row in narrower strips would fight over its cache lines.
const NARROWEST_STRIP: usize = 128;

/// The kernel of `op`, which is `ordered`, and its launch but for the entry number.
pub fn emit(op: &Op, ordered: &Ordered, values: &Values, target: &Target) -> (Kernel, Launch) {
    let (mut e, inputs) = (Emitter::default(), op.operands());
    inputs.iter().for_each(|&input| e.bind(input, values[input].element, false));
    op.results.iter().for_each(|&result| e.bind(result, values[result].element, true));
    let tuple = |tensors: &[eyrie_graph::Value]| {
        Tuple(tensors.iter().map(|&tensor| (e.view(tensor), values[tensor].element)).collect())
    };
    let (subjects, rest) = ordered.operands.split_at(op.results.len());
    let (from, to) = (tuple(subjects), tuple(&op.results));

    let shape = &values[op.results[0]].shape;
    let (length, width) = (shape[1].clone(), shape.get(2).cloned().unwrap_or(Size::ONE));
    let widest = to.0.iter().map(|&(_, element)| target.lanes(element)).min().unwrap_or(1);
    let lanes = if width == 1 { 1 } else { widest };
    let updates = rest.first().map(|&rows| scatter::Updates {
        rows: tuple(&[rows]),
        count: values[rows].shape[1].clone(),
        elements: tuple(&rest[1..]),
    });
    let steps = match (&ordered.procedure, &updates) {
        (Procedure::Sort { .. }, _) => length.estimate().saturating_mul(sort::STEPS_PER_ELEMENT),
        (_, Some(updates)) => (&length + &updates.count).estimate(),
        _ => length.estimate(),
    };
    let loops = distribute(&shape[0], &width, steps);
    let [columns, batch] = loops
        .each_ref()
        .map(|record| record.span(&e.workgroup_id(record.dimension, record.workgroups())));
    e.for_each(&batch.count, |e, number| {
        let (batch, columns) = (&batch.start + number, &columns);
        let strip = Strip { batch, length: &length, width: &width, columns, lanes, widest };
        match (&ordered.procedure, &updates) {
            (Procedure::Scatter { combiner }, Some(updates)) => {
                scatter::emit(e, &strip, &from, updates, &to, combiner);
            }
            (Procedure::Scatter { .. }, None) => unreachable!("a scatter has updates"),
            (Procedure::Scan(reduction), _) => scan::emit(e, &strip, &from, &to, reduction),
            (Procedure::Sort { less }, _) => sort::emit(e, &strip, &from, &to, less),
        }
    });
    e.finish(inputs, [loops[0].workgroups(), loops[1].workgroups(), Size::ONE])
}

/// The columns and the batch as workgroup dimensions, when one column takes so many `steps`.
fn distribute(batch: &Size, width: &Size, steps: i64) -> [Distributed; 2] {
    let (affordable, columns) = ((LEAST_STEPS / steps.max(1)).max(1), width.estimate().max(1));
    let strip = (affordable as usize).next_multiple_of(NARROWEST_STRIP);
    let strip = (strip < columns as usize).then_some(strip);
    let matrices = (affordable / columns).max(1) as usize;
    [
        Distributed { extent: width.clone(), tile: strip.map(Size::from), dimension: 0 },
        Distributed { extent: batch.clone(), tile: Some(matrices.into()), dimension: 1 },
    ]
}

/// Some columns of one matrix of a tensor `[batch, length, width]`.
struct Strip<'a> {
    batch: Size,
    length: &'a Size,
    width: &'a Size,
    columns: &'a Span,
    /// The lanes of a vector of columns, and the most that the element types allow.
    lanes: usize,
    widest: usize,
}

impl Strip<'_> {
    /// The offset of a row of the matrix.
    fn row(&self, row: &Size) -> Size {
        (&self.batch * self.length + row) * self.width
    }
}

/// Covers `span` with vectors, up to `group` at a time. Each is a point on one axis.
fn for_vectors(
    e: &mut Emitter,
    span: &Span,
    (lanes, group): (usize, usize),
    mut body: impl FnMut(&mut Emitter, &[Point]),
) {
    e.fold_vectors((&first(), 0, span), (lanes, group), Vec::new(), &mut |e, points, nothing| {
        body(e, points);
        nothing
    });
}

/// Tensors that are read or written together: a view of each, with its element type.
struct Tuple(Vec<(Value, ElementType)>);

impl Tuple {
    /// The same tensors, from so many elements on.
    fn advance(&self, e: &mut Emitter, elements: Value) -> Tuple {
        Tuple(self.0.iter().map(|&(view, ty)| (e.b.advance(view, elements), ty)).collect())
    }

    fn at(&self, e: &mut Emitter, offset: &Size) -> Tuple {
        Tuple(self.0.iter().map(|&(view, ty)| (e.advance(view, offset, &[]), ty)).collect())
    }

    fn load(&self, e: &mut Emitter, point: &Point) -> Vec<Value> {
        let load = |&(view, ty): &(Value, ElementType)| {
            let stored = load_stored(e, view, point);
            numeric::widen(&mut e.b, stored, ty)
        };
        self.0.iter().map(load).collect()
    }

    fn store(&self, e: &mut Emitter, point: &Point, elements: &[Value]) {
        for (&(view, ty), &element) in self.0.iter().zip(elements) {
            let stored = numeric::narrow(&mut e.b, element, ty);
            e.store(view, &point.position[0], point, stored);
        }
    }

    /// Moves elements bit for bit, without converting them.
    fn copy(&self, e: &mut Emitter, point: &Point, to: &Tuple) {
        for (&(from, _), &(to, _)) in self.0.iter().zip(&to.0) {
            let stored = load_stored(e, from, point);
            e.store(to, &point.position[0], point, stored);
        }
    }
}

fn load_stored(e: &mut Emitter, view: Value, point: &Point) -> Value {
    let access = e.contiguous(view, &point.position[0], point);
    e.b.load(access, point.lanes)
}

/// The first element of a [`Tuple`].
fn first() -> Point {
    Point::scalar(vec![Size::ZERO])
}
