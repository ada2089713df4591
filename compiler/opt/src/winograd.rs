//! Computes 3×3 convolutions by Winograd's method, where that is faster.
//!
//! A tile of `m × m` outputs is `Aᵀ [(G g Gᵀ) ⊙ (Bᵀ d B)] A`, for a filter `g` and the
//! `(m + 2)²` inputs `d` under the tile. The elementwise product, summed over channels, is a batch
//! of matrix multiplications with `(m + 2)² / 9m²` of the direct method's work.

use eyrie_graph::size::axes;
use eyrie_graph::{
    Body, BodyBuilder, ElementType, Function, Reduction, Scalar, Size, Structured, Value,
};

use crate::operands::push_guarded;
use crate::rewrite::{Rewriter, rewrite};
use crate::views::Through;

/// Where polynomials are evaluated, beside infinity, for tiles of 2 and of 4 outputs. Points that
/// are nearly each other's reciprocals lose the least precision.
const POINTS: [&[f64]; 2] = [&[0.0, 1.0, -1.0], &[0.0, 0.625, -0.625, 1.5, -1.5]];

pub fn use_winograd(function: &mut Function, step_cost: f64) {
    rewrite(function, Through::Views, |rewriter, op| {
        // A script's region would hold the three steps, which share no axis to divide.
        let convolution =
            Convolution::of(rewriter, &op).filter(|_| rewriter.source.pin().is_none());
        match convolution.and_then(|c| Some((c.best_points(step_cost)?, c))) {
            Some((points, convolution)) => {
                vec![convolution.lower(rewriter, &Matrices::new(points))]
            }
            None => rewriter.structured(op),
        }
    });
}

/// A contraction of an image, through a 3×3 window at stride 1, with constant `f32` weights.
struct Convolution {
    extents: Vec<Size>,
    image: Body,
    weights: Body,
    /// The parallel axes but for the two under the window and the output channel.
    batch: Vec<usize>,
    /// Each of the two axes that the window slides along, with the window's own.
    sliding: [(usize, usize); 2],
    channel: usize,
    filter: usize,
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
        let slides = |&(axis, tap): &(usize, usize)| {
            let together =
                |size: &Size| size.stride(axis).is_some() && size.stride(axis) == size.stride(tap);
            extents[tap] == 3
                && image.uses_axis(image.results[0], tap)
                && image.sizes().all(together)
        };
        let pairs = (rank..extents.len()).flat_map(|tap| (0..rank).map(move |axis| (axis, tap)));
        let sliding: [(usize, usize); 2] =
            pairs.filter(slides).collect::<Vec<_>>().try_into().ok()?;
        let others = (0..extents.len())
            .filter(|&n| sliding.iter().all(|&(axis, tap)| n != axis && n != tap));
        let (weighted, batch): (Vec<_>, Vec<_>) =
            others.partition(|&n| weights.uses_axis(weights.results[0], n));
        let [filter, channel] = weighted.try_into().ok()?;
        let is_plain = filter < rank
            && channel >= rank
            && op.reduced.len() == 3
            && sliding[0].0 != sliding[1].0
            && sliding[0].1 != sliding[1].1
            && !image.uses_axis(image.results[0], filter)
            && sliding.iter().all(|&(axis, _)| !weights.uses_axis(weights.results[0], axis));
        is_plain.then_some(Self { extents, image, weights, batch, sliding, channel, filter })
    }

    /// The points of the fastest tile size, unless the direct method is about as fast.
    fn best_points(&self, step_cost: f64) -> Option<&'static [f64]> {
        // In the time of one multiply-add.
        const WEIGHT_FROM_MEMORY: f64 = 17.0;
        let size = |axis: usize| self.extents[axis].estimate() as f64;
        let (channels, filters) = (size(self.channel), size(self.filter));
        let tiles =
            |m: f64| self.sliding.iter().map(|&(axis, _)| (size(axis) / m).ceil()).product::<f64>();
        // A symbolic batch is most often 1.
        let batch: f64 =
            self.batch.iter().map(|&n| self.extents[n].as_const().unwrap_or(1) as f64).product();
        let multiply = |rows: f64, depth: f64| depth * filters * rows.hypot(WEIGHT_FROM_MEMORY);
        let time = |points: &[f64]| {
            let (n, m) = (points.len() as f64 + 1.0, points.len() as f64 - 1.0);
            let steps = 2.0 * n * n * n * channels + n * m * (n + m) * filters;
            multiply(batch * tiles(m), n * n * channels) + batch * tiles(m) * steps * step_cost
        };
        let best = POINTS.into_iter().min_by(|a, b| time(a).total_cmp(&time(b)))?;
        (time(best) < 0.85 * multiply(batch * tiles(1.0), 9.0 * channels)).then_some(best)
    }

    /// Every intermediate is indexed `[batch.., tile row, tile column, i, j, channel]`.
    fn lower(&self, rewriter: &mut Rewriter, matrices: &Matrices) -> Value {
        let (m, n) = (matrices.output.len(), matrices.input.len());
        let batch = self.batch.iter().map(|&axis| self.extents[axis].clone());
        let tiles: Vec<_> =
            batch.chain(self.sliding.map(|(axis, _)| self.extents[axis].ceil_div(m))).collect();
        let (channels, filters, i) =
            (&self.extents[self.channel], &self.extents[self.filter], tiles.len());
        let shape = |rows: usize, columns: usize, last: &Size| {
            [&tiles[..], &[rows.into(), columns.into(), last.clone()]].concat()
        };

        let patch = |e: &mut BodyBuilder, index: &[Size]| self.patch(e, index, m);
        let half = transform(rewriter, &matrices.input, &shape(n, n, channels), i, &patch);
        let inputs =
            transform(rewriter, &matrices.input, &shape(n, n, channels), i + 1, &|e, at| {
                e.load(half, at)
            });

        let filter_shape =
            |columns: usize| [n.into(), columns.into(), channels.clone(), filters.clone()];
        let half =
            transform(rewriter, &matrices.filter, &filter_shape(3), 0, &|e, at| self.weight(e, at));
        let weights =
            transform(rewriter, &matrices.filter, &filter_shape(n), 1, &|e, at| e.load(half, at));

        let products = multiply(rewriter, inputs, weights, shape(n, n, filters));
        let half = transform(rewriter, &matrices.output, &shape(m, n, filters), i, &|e, at| {
            e.load(products, at)
        });

        // The last step lays the tiles side by side, so that its result is the image.
        let mut tiled = shape(m, m, filters);
        tiled.swap(i - 1, i);
        let outputs = transform(rewriter, &matrices.output, &tiled, i + 1, &|e, at| {
            let mut at = at.to_vec();
            at.swap(i - 1, i);
            e.load(half, &at)
        });
        let padded =
            [&tiles[..i - 2], &[&tiles[i - 2] * m, &tiles[i - 1] * m, filters.clone()]].concat();
        let outputs = rewriter.reshape(outputs, &padded);
        rewriter.map(&self.extents[..self.extents.len() - 3], |e, index| {
            let order = self.batch.iter().copied().chain(self.sliding.map(|(axis, _)| axis));
            e.load(
                outputs,
                &order.chain([self.filter]).map(|axis| index[axis].clone()).collect::<Vec<_>>(),
            )
        })
    }

    /// The input at `[batch.., tile row, tile column, row, column, channel]`, or 0 past the edge.
    fn patch(&self, e: &mut BodyBuilder, index: &[Size], m: usize) -> Scalar {
        let (batch, rest) = index.split_at(self.batch.len());
        let mut position = vec![Size::ZERO; self.extents.len()];
        self.batch.iter().zip(batch).for_each(|(&axis, at)| position[axis] = at.clone());
        position[self.channel] = rest[4].clone();
        let inside = [0, 1].map(|n| {
            let axis = self.sliding[n].0;
            position[axis] = &rest[n] * m + &rest[n + 2];
            &self.extents[axis] + 1 - &position[axis]
        });
        e.inline(&self.image, &position, &mut |e, node, ty| push_guarded(e, node, ty, &inside))[0]
    }

    /// The weight at `[row, column, channel, filter]`.
    fn weight(&self, e: &mut BodyBuilder, index: &[Size]) -> Scalar {
        let mut position = vec![Size::ZERO; self.extents.len()];
        let order = [self.sliding[0].1, self.sliding[1].1, self.channel, self.filter];
        order.into_iter().zip(index).for_each(|(axis, at)| position[axis] = at.clone());
        e.inline(&self.weights, &position, &mut BodyBuilder::push)[0]
    }
}

/// The tensor of `shape` that is `matrix` times `element` along `axis`. Each element chooses among
/// the sums of all the rows; a kernel computes those rows together, and then the choice is settled.
fn transform(
    rewriter: &mut Rewriter,
    matrix: &[Vec<f64>],
    shape: &[Size],
    axis: usize,
    element: &dyn Fn(&mut BodyBuilder, &[Size]) -> Scalar,
) -> Value {
    rewriter.map(shape, |e, index| {
        let column =
            |n: usize| element(e, &[&index[..axis], &[n.into()], &index[axis + 1..]].concat());
        let column: Vec<_> = (0..matrix[0].len()).map(column).collect();
        let position = e.index(&index[axis]);
        let mut result = weighted_sum(e, &matrix[0], &column);
        for (number, row) in matrix.iter().enumerate().skip(1) {
            let (number, sum) = (e.index(number), weighted_sum(e, row, &column));
            let is_here = e.eq(position, number);
            result = e.select(is_here, sum, result);
        }
        result
    })
}

/// It leaves out the zeros, and starts from a 1 if there is one.
fn weighted_sum(e: &mut BodyBuilder, weights: &[f64], elements: &[Scalar]) -> Scalar {
    let mut terms: Vec<_> = weights.iter().zip(elements).filter(|(w, _)| **w != 0.0).collect();
    terms.sort_by_key(|(weight, _)| **weight != 1.0);
    let sum = terms.into_iter().fold(None, |sum, (&weight, &element)| {
        let factor = e.number(element, weight);
        Some(match sum {
            None if weight == 1.0 => element,
            None => e.mul(factor, element),
            Some(sum) if weight == 1.0 => e.add(element, sum),
            Some(sum) => e.fma(factor, element, sum),
        })
    });
    sum.expect("no row of the matrix is all zeros")
}

/// `inputs[.., i, j, c] × weights[i, j, c, k]`, summed over `c`.
fn multiply(rewriter: &mut Rewriter, inputs: Value, weights: Value, parallel: Vec<Size>) -> Value {
    let reduced = vec![rewriter.values[weights].shape[2].clone()];
    let mut at = axes(&[&parallel[..], &reduced].concat());
    let last = parallel.len() - 1;
    at.swap(last, last + 1);
    let mut e = BodyBuilder::new(rewriter.values);
    let (input, weight) = (e.load(inputs, &at[..=last]), e.load(weights, &at[last - 2..]));
    let product = e.mul(input, weight);
    let (body, reduction) = (e.finish(&[product]), Some(Reduction::sum(ElementType::F32)));
    rewriter.structured(Structured { parallel, reduced, body, reduction })[0]
}

/// `Bᵀ`, `G` and `Aᵀ`, by Toom and Cook's construction.
struct Matrices {
    input: Vec<Vec<f64>>,
    filter: Vec<Vec<f64>>,
    output: Vec<Vec<f64>>,
}

impl Matrices {
    fn new(points: &[f64]) -> Self {
        let n = points.len() + 1;
        let others =
            |i: usize| points.iter().enumerate().filter(move |(j, _)| *j != i).map(|(_, p)| p);
        // The coefficients of the polynomial with a root at every finite point but the `i`th.
        let roots = |i: usize| {
            let one = (0..n).map(|k| f64::from(k == 0)).collect();
            others(i).fold(one, |c: Vec<f64>, p| {
                (0..n).map(|k| c[..k].last().unwrap_or(&0.0) - p * c[k]).collect()
            })
        };
        // At infinity, a polynomial of `terms` terms is its leading coefficient.
        let power = |i: usize, k: usize, terms: usize| {
            points.get(i).map_or(f64::from(k + 1 == terms), |p| p.powi(k as i32))
        };
        let scale = |i: usize| points.get(i).map_or(1.0, |p| others(i).map(|q| p - q).product());
        Self {
            input: (0..n).map(roots).collect(),
            filter: (0..n).map(|i| (0..3).map(|k| power(i, k, 3) / scale(i)).collect()).collect(),
            output: (0..n - 2).map(|k| (0..n).map(|i| power(i, k, n - 2)).collect()).collect(),
        }
    }
}
