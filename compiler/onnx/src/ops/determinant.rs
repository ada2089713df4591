//! The determinant, by Gaussian elimination with partial pivoting.

use eyrie_graph::build::{Loop, Trip, accumulator};
use eyrie_graph::{BodyBuilder, Builder, Literal, Reduction, Result, Size, Value, formula};

use super::gather::load_along;
use super::over::Over;
use super::rank::position_of;
use crate::node::Node;

pub fn determinant(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, ty) = (n.input(0)?, b.element(n.input(0)?));
    n.ensure(ty.is_float(), "the matrix must be of floats")?;
    let shape = n.shape_from(b, x, 2)?;
    let (batch, sides) = shape.split_at(shape.len() - 2);
    let side = b.equate(&sides[0], &sides[1], "the matrix must be square")?;
    let shape = [Size::product(batch), side.clone(), side.clone()];
    let matrices = b.reshape(x, &shape)?;
    let one = Literal::from_int(accumulator(ty), 1);
    let initial = vec![b.cast(matrices, one.ty())?, b.splat(&shape[..1], one)?];
    let start = Loop { limit: Some(side), initial, ..Loop::default() };
    let products = b.repeat(&start, |b, step, carried| {
        Ok(Trip { carried: eliminate(b, carried[0], carried[1], step)?, ..Trip::default() })
    })?[1];
    let products = b.cast(products, ty)?;
    b.reshape(products, batch)
}

/// The matrices with column `step` cleared below its pivot, and the signed products of the pivots
/// so far. The rows up to `step` are left with no meaning.
fn eliminate(b: &mut Builder, matrices: Value, products: Value, step: &Size) -> Result<Vec<Value>> {
    let shape = b.shape(matrices);
    let sizes = b.map(&shape[..2], |e, index| {
        let entry = e.load(matrices, &[index[0].clone(), index[1].clone(), step.clone()]);
        let below = e.index(&index[1] - step);
        formula!(e, select(le(0.0, below), abs(entry), { -1.0 }))
    })?;
    let rows = Over::new(&shape[..2], |axis| axis == 1);
    let pivots = position_of(b, sizes, &rows, Reduction::max, false)?;
    let entry = |e: &mut BodyBuilder, matrix: &Size, row, column: &Size| {
        load_along(e, matrices, &[matrix.clone(), Size::ZERO, column.clone()], 1, row)
    };
    let products = b.map(&shape[..1], |e, index| {
        let (top, product) = (e.load(pivots, index), e.load(products, index));
        let (pivot, step) = (entry(e, &index[0], top, step), e.index(step));
        formula!(e, mul(product, select(eq(top, step), pivot, neg(pivot))))
    })?;
    let matrices = b.map(&shape, |e, index| {
        // The pivot's row changes places with row `step`.
        let (top, own, first) = (e.load(pivots, &index[..1]), e.index(&index[1]), e.index(step));
        let row = formula!(e, select(eq(own, top), first, own));
        let [pivot, lead] = [top, row].map(|row| entry(e, &index[0], row, step));
        let [above, x] = [top, row].map(|row| entry(e, &index[0], row, &index[2]));
        formula!(e, select(eq(pivot, 0.0), x, sub(x, mul(div(lead, pivot), above))))
    })?;
    Ok(vec![matrices, products])
}
