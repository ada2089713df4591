//! What resizing and sampling share: the weights of the pixels around a point.

use eyrie_graph::build::accumulator;
use eyrie_graph::{BodyBuilder, ElementType, Scalar, Size, formula};

/// How a pixel's weight falls with its distance from the point.
#[derive(Clone, Copy, PartialEq)]
pub enum Filter {
    Nearest,
    Linear,
    /// Keys' cubic, with this slope at a distance of 1.
    Cubic(f64),
}

impl Filter {
    /// How many pixels along an axis have weight.
    pub fn taps(self) -> usize {
        match self {
            Filter::Nearest => 1,
            Filter::Linear => 2,
            Filter::Cubic(_) => 4,
        }
    }

    pub fn weight(self, e: &mut BodyBuilder, offset: Scalar) -> Scalar {
        let d = e.abs(offset);
        match self {
            Filter::Nearest => e.number(d, 1.0),
            Filter::Linear => formula!(e, max(sub(1.0, d), 0.0)),
            Filter::Cubic(a) => {
                let near =
                    formula!(e, mul(sub(d, 1.0), sub(mul(sub(mul(d, { a + 2.0 }), 1.0), d), 1.0)));
                let far = formula!(e, mul(mul(sub(d, 1.0), a), mul(sub(d, 2.0), sub(d, 2.0))));
                formula!(e, select(le(d, 1.0), near, select(le(2.0, d), 0.0, far)))
            }
        }
    }
}

/// The type that coordinates and weights have, for pixels of type `ty`.
pub fn coordinate_type(ty: ElementType) -> ElementType {
    match ty.is_float() {
        true => accumulator(ty),
        false if ty.bits() <= 16 => ElementType::F32,
        false => ElementType::F64,
    }
}

/// `size` as a number of type `ty`.
pub fn number(e: &mut BodyBuilder, size: impl Into<Size>, ty: ElementType) -> Scalar {
    let size = e.index(size);
    e.cast(size, ty)
}

/// The coordinate of pixel `tap` among an even number of `taps` around the point `x`.
pub fn neighbour(e: &mut BodyBuilder, x: Scalar, tap: &Size, taps: &Size) -> Scalar {
    let step = number(e, tap + 1 - taps.floor_div(2), e.ty(x));
    formula!(e, add(floor(x), step))
}

/// Whether the coordinate `x` is within an axis of `size` pixels.
pub fn is_inside(e: &mut BodyBuilder, x: Scalar, size: &Size) -> Scalar {
    let last = number(e, size - 1, e.ty(x));
    formula!(e, and(le(0.0, x), le(x, last)))
}

/// `weight · pixel`, where a pixel with no weight has no effect even if it is not finite.
pub fn weigh(e: &mut BodyBuilder, weight: Scalar, pixel: Scalar) -> Scalar {
    let pixel = e.cast(pixel, e.ty(weight));
    formula!(e, select(eq(weight, 0.0), 0.0, mul(weight, pixel)))
}
