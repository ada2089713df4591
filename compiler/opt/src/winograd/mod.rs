//! Computes convolutions by Winograd's method, where that is faster.
//!
//! A tile of `m` outputs is `Aᵀ [(G g) ⊙ (Bᵀ d)]`, for a filter `g` of `r` taps and the
//! `n = m + r − 1` inputs `d` under the tile. The elementwise product, summed over channels, is a
//! batch of matrix multiplications with `n / mr` of the direct method's work. An image is
//! transformed along each axis in turn, which squares that ratio.

mod matrices;

use eyrie_graph::size::axes;
use eyrie_graph::{
    Body, BodyBuilder, ElementType, Function, Reduction, Scalar, Size, Structured, Value,
};

use self::matrices::{Matrices, transform};
use crate::copies::push_guarded;
use crate::rewrite::{Rewriter, rewrite};
use crate::views::Through;

/// Where polynomials are evaluated, beside infinity. Points that are nearly each other's
/// reciprocals lose the least precision. The last set would lose too much along two axes.
const POINTS: [&[f64]; 3] =
    [&[0.0, 1.0, -1.0], &[0.0, 0.625, -0.625, 1.5, -1.5], &[0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0]];

/// Says whether it changed anything. It leaves axes of extent 1.
pub fn use_winograd(function: &mut Function, step_cost: f64) -> bool {
    let mut changed = false;
    rewrite(function, Through::Views, |rewriter, op| {
        // A script's region would hold the three steps, which share no axis to divide.
        let convolution =
            Convolution::of(rewriter, &op).filter(|_| rewriter.source.pin().is_none());
        match convolution.and_then(|c| Some((c.best_points(step_cost)?, c))) {
            Some((points, convolution)) => {
                changed = true;
                vec![convolution.lower(rewriter, &Matrices::new(points, convolution.taps))]
            }
            None => rewriter.structured(op),
        }
    });
    changed
}

/// A contraction of a signal or an image, through a window at stride 1, with constant `f32` weights.
struct Convolution {
    extents: Vec<Size>,
    image: Body,
    weights: Body,
    /// The parallel axes but for those under the window and the output channel.
    batch: Vec<usize>,
    slides: Vec<Slide>,
    /// The window's extent along each axis.
    taps: usize,
    channel: usize,
    filter: usize,
}

/// An axis that the window slides along. A dilated one is so many interleaved plain ones.
struct Slide {
    axis: usize,
    /// The window's own axis.
    tap: usize,
    dilation: usize,
}

impl Slide {
    fn of(image: &Body, axis: usize, tap: usize) -> Option<Self> {
        let moving = image.sizes().find(|size| size.uses_axis(tap))?;
        let step = moving.stride(axis).filter(|step| *step == 1)?;
        let dilation = moving.stride(tap)?.exact_div(step)?.as_usize().filter(|&d| d > 0)?;
        let together = |size: &Size| {
            size.stride(axis).is_some_and(|step| size.stride(tap) == Some(step * dilation))
        };
        image.sizes().all(together).then_some(Self { axis, tap, dilation })
    }
}

impl Convolution {
    fn of(rewriter: &Rewriter, op: &Structured) -> Option<Self> {
        let [mut image, mut weights] = op.factors()?.map(|factor| op.body.extract(&[factor]));
        if rewriter.reads_only_constants(&image) {
            std::mem::swap(&mut image, &mut weights);
        }
        image.load(image.results[0])?;
        let is_f32 = image.ty(image.results[0]) == ElementType::F32;
        if !is_f32 || !rewriter.reads_only_constants(&weights) || image.sizes().any(Size::uses_data)
        {
            return None;
        }
        let (extents, rank) = (op.extents(), op.parallel.len());
        let pairs = (rank..extents.len()).flat_map(|tap| (0..rank).map(move |axis| (axis, tap)));
        let slides: Vec<_> = pairs.filter_map(|(axis, tap)| Slide::of(&image, axis, tap)).collect();
        let taps = extents[slides.first()?.tap].as_usize()?;
        let others =
            (0..extents.len()).filter(|&n| slides.iter().all(|s| n != s.axis && n != s.tap));
        let (weighted, batch): (Vec<_>, Vec<_>) =
            others.partition(|&n| weights.uses_axis(weights.results[0], n));
        let [filter, channel] = weighted.try_into().ok()?;
        let are_apart = match &slides[..] {
            [_] => true,
            [a, b] => a.axis != b.axis && a.tap != b.tap && extents[a.tap] == extents[b.tap],
            _ => false,
        };
        let is_plain = filter < rank
            && channel >= rank
            && op.reduced.len() == slides.len() + 1
            && are_apart
            && !image.uses_axis(image.results[0], filter)
            && slides.iter().all(|slide| !weights.uses_axis(weights.results[0], slide.axis));
        is_plain.then_some(Self { extents, image, weights, batch, slides, taps, channel, filter })
    }

    /// The points of the fastest tile size, unless the direct method is about as fast.
    fn best_points(&self, step_cost: f64) -> Option<&'static [f64]> {
        // In the time of one multiply-add.
        const WEIGHT_FROM_MEMORY: f64 = 17.0;
        const ELEMENT_THROUGH_CACHE: f64 = 12.0;
        let size = |axis: usize| self.extents[axis].estimate() as f64;
        let (channels, filters, rank) =
            (size(self.channel), size(self.filter), self.slides.len() as i32);
        // A symbolic batch is most often 1.
        let batch: f64 =
            self.batch.iter().map(|&n| self.extents[n].as_const().unwrap_or(1) as f64).product();
        let tiles = |m: f64| {
            let along = |slide: &Slide| {
                (size(slide.axis) / m / slide.dilation as f64).ceil() * slide.dilation as f64
            };
            batch * self.slides.iter().map(along).product::<f64>()
        };
        let multiply = |rows: f64, depth: f64| depth * filters * rows.hypot(WEIGHT_FROM_MEMORY);
        let time = |points: &[f64]| {
            let (n, m) = (points.len() as f64 + 1.0, (points.len() + 2 - self.taps) as f64);
            let steps = n.powi(rank) * f64::from(rank) * (n * channels + m * filters);
            let overhead = steps * step_cost + m.powi(rank) * filters * ELEMENT_THROUGH_CACHE;
            multiply(tiles(m), n.powi(rank) * channels) + tiles(m) * overhead
        };
        let usable = POINTS[..4 - self.slides.len()].iter().copied();
        let usable =
            usable.filter(|points| [2, 4].map(|m| m + self.taps).contains(&(points.len() + 2)));
        let best = usable.min_by(|a, b| time(a).total_cmp(&time(b)))?;
        (time(best) < 0.85 * multiply(tiles(1.0), (self.taps as f64).powi(rank) * channels))
            .then_some(best)
    }

    /// Every intermediate is indexed `[batch.., (tile, phase).., place in the tile.., channel]`,
    /// where the phase tells a dilation's interleaved signals apart.
    fn lower(&self, rewriter: &mut Rewriter, matrices: &Matrices) -> Value {
        let (m, n, rank) = (matrices.output.len(), matrices.input.len(), self.slides.len());
        let tiles = |slide: &Slide| {
            [self.extents[slide.axis].ceil_div(m * slide.dilation), slide.dilation.into()]
        };
        let batch = self.batch.iter().map(|&axis| self.extents[axis].clone());
        let tiles: Vec<_> = batch.chain(self.slides.iter().flat_map(tiles)).collect();
        let (channels, filters) = (&self.extents[self.channel], &self.extents[self.filter]);
        let places = |count: usize| vec![Size::from(count); rank];
        let shape = |count: usize, last: &Size| {
            [&tiles[..], &places(count), std::slice::from_ref(last)].concat()
        };

        let mut along_each =
            |matrix: &[Vec<f64>], mut shape: Vec<Size>, first: usize, element: Element| {
                (first..first + rank)
                    .fold(None, |earlier, axis| {
                        shape[axis] = matrix.len().into();
                        Some(transform(rewriter, matrix, &shape, axis, &|e, at| match earlier {
                            Some(earlier) => e.load(earlier, at),
                            None => element(e, at),
                        }))
                    })
                    .expect("a convolution slides along an axis")
            };
        let inputs = along_each(&matrices.input, shape(n, channels), tiles.len(), &|e, at| {
            self.patch(e, at, m)
        });
        let filter_shape = [places(self.taps), vec![channels.clone(), filters.clone()]].concat();
        let weights = along_each(&matrices.filter, filter_shape, 0, &|e, at| self.weight(e, at));
        let mut outputs = multiply(rewriter, inputs, weights, shape(n, filters));

        let mut shape = shape(n, filters);
        for axis in tiles.len()..tiles.len() + rank {
            shape[axis] = m.into();
            outputs = transform(rewriter, &matrices.output, &shape, axis, &move |e, at| {
                e.load(outputs, at)
            });
        }
        rewriter.map(&self.extents[..self.extents.len() - rank - 1], |e, index| {
            let mut at: Vec<_> = self.batch.iter().map(|&axis| index[axis].clone()).collect();
            let mut places = Vec::new();
            for Slide { axis, dilation, .. } in &self.slides {
                let (step, phase) = index[*axis].div_mod(&(*dilation).into());
                at.extend([step.floor_div(m), phase]);
                places.push(step.modulo(m));
            }
            e.load(outputs, &[at, places, vec![index[self.filter].clone()]].concat())
        })
    }

    /// The input at the index of an intermediate, or 0 past the edge.
    fn patch(&self, e: &mut BodyBuilder, index: &[Size], m: usize) -> Scalar {
        let (batch, rest) = index.split_at(self.batch.len());
        let (tiles, places) = rest.split_at(2 * self.slides.len());
        let mut position = vec![Size::ZERO; self.extents.len()];
        self.batch.iter().zip(batch).for_each(|(&axis, at)| position[axis] = at.clone());
        position[self.channel] = index[index.len() - 1].clone();
        let mut inside = Vec::new();
        for ((&Slide { axis, dilation, .. }, tile), place) in
            self.slides.iter().zip(tiles.chunks(2)).zip(places)
        {
            position[axis] = (&tile[0] * m + place) * dilation + &tile[1];
            inside.push(&self.extents[axis] + (self.taps - 1) * dilation - 1 - &position[axis]);
        }
        e.inline(&self.image, &position, &mut |e, node, ty| push_guarded(e, node, ty, &inside))[0]
    }

    /// The weight at `[tap.., channel, filter]`.
    fn weight(&self, e: &mut BodyBuilder, index: &[Size]) -> Scalar {
        let mut position = vec![Size::ZERO; self.extents.len()];
        let order = self.slides.iter().map(|slide| slide.tap).chain([self.channel, self.filter]);
        order.zip(index).for_each(|(axis, at)| position[axis] = at.clone());
        e.inline(&self.weights, &position, &mut BodyBuilder::push)[0]
    }
}

/// The element of a tensor at an index.
type Element<'a> = &'a dyn Fn(&mut BodyBuilder, &[Size]) -> Scalar;

/// `inputs[.., place.., c] × weights[place.., c, k]`, summed over `c`.
fn multiply(rewriter: &mut Rewriter, inputs: Value, weights: Value, parallel: Vec<Size>) -> Value {
    let rank = rewriter.values[weights].shape.len() - 2;
    let reduced = vec![rewriter.values[weights].shape[rank].clone()];
    let mut at = axes(&[&parallel[..], &reduced].concat());
    let last = parallel.len() - 1;
    at.swap(last, last + 1);
    let mut e = BodyBuilder::new(rewriter.values);
    let (input, weight) = (e.load(inputs, &at[..=last]), e.load(weights, &at[last - rank..]));
    let product = e.mul(input, weight);
    let (body, reduction) = (e.finish(&[product]), Some(Reduction::sum(ElementType::F32)));
    rewriter.structured(Structured { parallel, reduced, body, reduction })[0]
}
