//! Random convolutions and pooling, of images that are `[batch, channels, ..]`.

use eyrie_graph::ElementType::*;
use eyrie_graph::{Literal, Reduction, Result, Size, Value};

use super::case::Case;
use super::contract::{sum_type, weights};
use super::data::Data;

/// How a window slides along one axis.
#[derive(Clone, Copy)]
struct Window {
    taps: usize,
    stride: usize,
    dilation: usize,
    padding: [usize; 2],
}

impl Window {
    fn dense(taps: usize, stride: usize) -> Self {
        Self { taps, stride, dilation: 1, padding: [taps / 2; 2] }
    }

    /// A window for each of `axes`: as networks mostly have them, or anything at all.
    fn random(case: &mut Case, axes: usize) -> Vec<Self> {
        if case.one_in(2) {
            return vec![Self::dense(case.pick(&[1, 1, 3, 3, 5]), case.pick(&[1, 1, 2])); axes];
        }
        let window = |_| Self {
            taps: case.pick(&[1, 2, 3, 3, 4, 7]),
            stride: case.pick(&[1, 1, 2, 3]),
            dilation: case.pick(&[1, 1, 1, 2, 3]),
            padding: [(); 2].map(|()| case.pick(&[0, 0, 1, 1, 2, 3])),
        };
        (0..axes).map(window).collect()
    }

    fn positions(&self, size: &Size) -> Size {
        let span = (self.taps - 1) * self.dilation + 1;
        let room = size + self.padding[0] + self.padding[1] - span;
        (room.floor_div(self.stride) + 1).at_least(0)
    }
}

/// The shape that `windows` make of `x` with these `channels`, and the size of each window.
fn slide(case: &Case, x: Value, channels: &Size, windows: &[Window]) -> (Vec<Size>, Vec<Size>) {
    let shape = case.builder.shape(x);
    let positions = windows.iter().zip(&shape[2..]).map(|(window, size)| window.positions(size));
    let shape = [shape[0].clone(), channels.clone()].into_iter().chain(positions).collect();
    (shape, windows.iter().map(|window| window.taps.into()).collect())
}

/// The index in the image of `channel` under these `taps` of the window at `index`.
fn under(windows: &[Window], index: &[Size], channel: Size, taps: &[Size]) -> Vec<Size> {
    let places = windows.iter().zip(&index[2..]).zip(taps);
    let places = places.map(|((w, at), tap)| at * w.stride + tap * w.dilation - w.padding[0]);
    [index[0].clone(), channel].into_iter().chain(places).collect()
}

/// An input of one to three dimensions, with its channels first or last in memory.
pub fn image(case: &mut Case, data: Data) -> Value {
    case.budget = 600_000;
    let (axes, most) = case.pick(&[(1, 129), (2, 17), (2, 33), (2, 33), (3, 7)]);
    let channels = if case.one_in(6) { case.size(0..=17) } else { case.awkward(0..=49).into() };
    let mut shape = vec![case.size(0..=3), channels];
    shape.extend((0..axes).map(|_| case.size(0..=most)));
    let ty = if case.one_in(4) { case.pick(&[F16, F64, I8, U8]) } else { F32 };
    if !case.one_in(3) {
        return case.input(ty, &shape, data);
    }
    shape[1..].rotate_left(1);
    let x = case.input(ty, &shape, data);
    let order: Vec<_> = [0, axes + 1].into_iter().chain(1..=axes).collect();
    let moved = case.builder.transpose(x, &order).unwrap();
    case.moved(x, moved).unwrap()
}

pub fn convolve(case: &mut Case, x: Value) -> Result<Value> {
    let shape = case.builder.shape(x);
    let mut windows = Window::random(case, shape.len() - 2);
    let divides = |groups: &usize| shape[1].exact_div(*groups).is_some();
    let (groups, filters) = match (case.random.u8(..4), shape[1].as_usize()) {
        (0, Some(channels @ 1..)) => (channels, case.pick(&[1, 1, 1, 2])),
        (1, _) => ([4, 3, 2, 1].into_iter().find(divides).unwrap(), case.awkward(1..=17)),
        _ => (1, case.awkward(0..=65)),
    };
    // Winograd's method is not exact, so what it may be chosen for is left to `wide_block`.
    if groups == 1 && filters > 9 {
        let mut eligible = windows.iter_mut().filter(|w| w.taps == 3 && w.stride == w.dilation);
        eligible.nth(1).into_iter().for_each(|window| window.taps = 2);
    }
    convolution(case, x, &windows, groups, filters)
}

/// A convolution with `filters` in each of its `groups`.
fn convolution(
    case: &mut Case,
    x: Value,
    windows: &[Window],
    groups: usize,
    filters: usize,
) -> Result<Value> {
    let x = case.summable(x)?;
    let (ty, channels) = (case.builder.element(x), case.builder.shape(x)[1].floor_div(groups));
    let (shape, mut reduced) = slide(case, x, &(groups * filters).into(), windows);
    reduced.insert(0, channels.clone());
    let kernel = weights(case, ty, &[&shape[1..2], &reduced].concat(), &Size::product(&reduced))?;
    case.builder.reduce(&shape, &reduced, Reduction::sum(sum_type(ty)), |e, index, within| {
        let channel = index[1].floor_div(filters.max(1)) * channels + &within[0];
        let zero = e.literal(Literal::zero(ty));
        let pixel = e.load_padded(x, &under(windows, index, channel, &within[1..]), zero);
        let weight = e.load(kernel, &[&index[1..2], within].concat());
        let [pixel, weight] = [pixel, weight].map(|factor| e.cast(factor, sum_type(ty)));
        e.mul(pixel, weight)
    })
}

/// A 3×3 convolution wide enough for Winograd's method, or an inverted residual block.
pub fn wide_block(case: &mut Case) -> Result<Value> {
    case.budget = 6_000_000;
    let (channels, filters) = (case.awkward(31..=97), case.awkward(31..=97));
    let shape = [case.size(1..=2), channels.into(), case.size(3..=25), case.size(3..=25)];
    let mut x = case.input(F32, &shape, Data::Uniform(1.0));
    if !case.one_in(3) {
        let window =
            Window { padding: case.pick(&[[1, 1], [0, 0], [0, 2]]), ..Window::dense(3, 1) };
        return convolution(case, x, &[window; 2], 1, filters);
    }
    let stride = case.pick(&[1, 2]);
    case.earlier.push(x);
    for (window, groups, filters) in
        [(Window::dense(1, 1), 1, 2 * filters), (Window::dense(3, stride), 2 * filters, 1)]
    {
        x = convolution(case, x, &[window; 2], groups, filters)?;
        x = super::elementwise::unary(case, x)?;
    }
    convolution(case, x, &[Window::dense(1, 1); 2], 1, channels)
}

/// The greatest element under each window, or the mean of those that are not padding.
pub fn pool(case: &mut Case, x: Value) -> Result<Value> {
    let (ty, channels) = (case.builder.element(x), case.builder.shape(x)[1].clone());
    let windows = Window::random(case, case.builder.rank(x) - 2);
    let (shape, taps) = slide(case, x, &channels, &windows);
    let over = |case: &mut Case, x: Value, reduction: Reduction| {
        let fill = reduction.init[0];
        case.builder.reduce(&shape, &taps, reduction, |e, index, taps| {
            let fill = e.literal(fill);
            e.load_padded(x, &under(&windows, index, index[1].clone(), taps), fill)
        })
    };
    if ty != F32 || case.one_in(2) {
        return over(case, x, Reduction::max(ty));
    }
    let ones = case.builder.splat(&case.builder.shape(x), Literal::from_int(ty, 1))?;
    let x = case.summable(x)?;
    let (sum, count) = (over(case, x, Reduction::sum(ty))?, over(case, ones, Reduction::sum(ty))?);
    case.builder.elementwise([sum, count], |e, [sum, count]| e.div(sum, count))
}
