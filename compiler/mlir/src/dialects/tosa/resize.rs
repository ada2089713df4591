//! Resizing an image by a ratio of whole numbers.

use eyrie_graph::build::accumulator;
use eyrie_graph::formula;

use super::operands::{list, ranked};
use super::tensor;
use super::window::positive;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[tensor("tosa.resize", resize)];

/// Output `o` lies at input `(o·denominator + offset) / numerator`. Interpolated integers are left
/// multiplied by both axes' numerators.
fn resize(n: &mut Node) -> Result<Array> {
    let ((x, input), ty) = (ranked::<4>(n, 0)?, n.storage(n.result_type(0)?)?);
    let scale = positive(n, 1, "scale", 4)?;
    let (offset, border) = (list(n, 2, "offset", 2)?, list(n, 3, "border", 2)?);
    let interpolates = match n.get::<String>("mode")?.as_str() {
        "BILINEAR" => true,
        "NEAREST_NEIGHBOR" => false,
        other => return Err(n.error(format!("the mode {other} is not supported"))),
    };
    let mut shape = input.clone();
    for a in 0..2 {
        n.b.check(&Size::ONE, Relation::AtMost, &input[a + 1], "the image cannot be empty")?;
        let span = (&input[a + 1] - 1) * &scale[2 * a] - &offset[a] + &border[a];
        shape[a + 1] = span.floor_div(&scale[2 * a + 1]) + 1;
        n.b.check_extent(&shape[a + 1])?;
    }
    let wide = accumulator(ty);
    let resized = n.b.map(&shape, |e, index| {
        let pixel = |e: &mut BodyBuilder, at: [Size; 2]| {
            let [y, x_at] = [0, 1].map(|a| at[a].at_most(&input[a + 1] - 1).at_least(0));
            let pixel = e.load(x, &[index[0].clone(), y, x_at, index[3].clone()]);
            e.cast(pixel, wide)
        };
        let point = [0, 1].map(|a| &index[a + 1] * &scale[2 * a + 1] + &offset[a]);
        if !interpolates {
            let nearest = |a: usize| (&point[a] * 2 + &scale[2 * a]).floor_div(&scale[2 * a] * 2);
            let pixel = pixel(e, [0, 1].map(nearest));
            return e.cast(pixel, ty);
        }
        let blend = |e: &mut BodyBuilder, a: usize, [near, far]: [Scalar; 2]| {
            let [rest, unit] = [&point[a].modulo(&scale[2 * a]), &scale[2 * a]].map(|size| {
                let number = e.index(size);
                e.cast(number, wide)
            });
            let weights = [e.sub(unit, rest), rest];
            let [first, second] = weights.map(|w| if wide.is_float() { e.div(w, unit) } else { w });
            formula!(e, add(mul(near, first), mul(far, second)))
        };
        let [top, left] = [0, 1].map(|a| point[a].floor_div(&scale[2 * a]));
        let rows = [0, 1].map(|down| {
            let pair = [0, 1].map(|across| pixel(e, [&top + down, &left + across]));
            blend(e, 1, pair)
        });
        let blended = blend(e, 0, rows);
        e.cast(blended, ty)
    });
    resized.map(Array::Real)
}
