//! Multiplies two slices in shared memory: by each invocation's own FMAs, or on tensor cores.

use eyrie_graph::{ElementType, Literal, Size, Structured};
use eyrie_kernel::gpu::{Format, GpuInst, WARP};
use eyrie_kernel::{Access, Inst, Lanes, Type, Value, numeric};

use super::Block;
use super::blocking::{Blocking, Operand};
use super::results::Place;
use crate::emit::{Emitter, lane};
use crate::gpu::dividing_lanes;
use crate::gpu::memory::extract;

/// The sums in a vector.
pub const LANES: usize = 4;
/// The side of a square of sums that two `mma` compute. Either operand of it is loaded at once.
pub const FRAGMENT: usize = 16;
const HALF: usize = FRAGMENT / 2;
/// The rows and the vectors of sums that an invocation may hold, most first.
const REGISTER_TILES: [[usize; 2]; 5] = [[8, 2], [8, 1], [4, 1], [2, 1], [1, 1]];
/// The fragments that a warp may hold, down and across.
const WARP_TILES: [[usize; 2]; 5] = [[4, 2], [2, 2], [2, 1], [1, 2], [1, 1]];
/// A layer with fewer steps than this would spend longer on adding its sums to the others'.
const FEWEST_STEPS: usize = 4;
const MOST_LAYERS: usize = 16;
/// Layers are for small products, where it pays to leave registers for a second workgroup.
const MOST_LAYERED_SUMS: usize = 32;

/// How a block's sums are shared out. Each pair is so many down, and so many across.
#[derive(Clone, Copy)]
pub enum Core {
    /// An invocation has so many `rows`, and a vector in each of `vectors` bands of columns.
    Registers { invocations: [usize; 2], rows: usize, vectors: usize },
    /// A warp has a rectangle of fragments, each of which is two vectors to an invocation.
    Tensor { format: Format, warps: [usize; 2], fragments: [usize; 2] },
}

impl Core {
    /// The ways for a workgroup of `size` to take a tile with these `sides` and a sum of this
    /// `length`, best first. A script may have set the `rows` that an invocation holds.
    pub fn candidates(
        format: Option<Format>,
        size: usize,
        [height, width]: [usize; 2],
        length: usize,
        rows: Option<usize>,
    ) -> Vec<Self> {
        let (tiles, unit, members) = match format {
            Some(_) => (WARP_TILES, [FRAGMENT; 2], size / WARP),
            None => (REGISTER_TILES, [1, LANES], size),
        };
        // An invocation holds two rows of each fragment.
        let scripted = rows.map(|rows| if format.is_some() { rows.div_ceil(2) } else { rows });
        let core = |[high, wide]: [usize; 2], is_layered: bool| {
            let high = scripted.unwrap_or(high);
            let count = |side: usize, each: usize| side.div_ceil(each).next_power_of_two();
            let across = count(width, wide * unit[1]).min(members).min(16);
            let most = members / across;
            let down = if is_layered { count(height, high * unit[0]).min(most) } else { most };
            match format {
                Some(format) => {
                    Core::Tensor { format, warps: [down, across], fragments: [high, wide] }
                }
                None => Core::Registers { invocations: [down, across], rows: high, vectors: wide },
            }
        };
        let is_within = |core: &Self| {
            let least = [height, width].map(usize::next_power_of_two);
            (0..2).all(|n| core.sides()[n] <= least[n].max(unit[n]))
        };
        let repays_layers = |core: &Self| {
            let layers = size / core.invocations();
            let sums = core.sides().into_iter().product::<usize>() / core.invocations();
            let is_light = layers <= MOST_LAYERS && sums <= MOST_LAYERED_SUMS;
            layers == 1 || is_light && layers * FEWEST_STEPS * core.step() <= length
        };
        let layered =
            tiles.iter().map(|&tile| core(tile, true)).filter(is_within).filter(repays_layers);
        layered.chain([core([1, 1], false)]).collect()
    }

    /// How many invocations hold a block between them.
    pub fn invocations(&self) -> usize {
        match *self {
            Core::Registers { invocations: [down, across], .. } => down * across,
            Core::Tensor { warps: [down, across], .. } => down * across * WARP,
        }
    }

    /// How much of the depth it takes at a time.
    pub fn step(&self) -> usize {
        match self {
            Core::Registers { .. } => LANES,
            Core::Tensor { format, .. } => format.depth(),
        }
    }

    /// The rows and the columns of a block.
    pub fn sides(&self) -> [usize; 2] {
        match *self {
            Core::Registers { invocations: [down, across], rows, vectors } => {
                [down * rows, across * vectors * LANES]
            }
            Core::Tensor { warps, fragments, .. } => {
                [0, 1].map(|n| warps[n] * fragments[n] * FRAGMENT)
            }
        }
    }

    /// What an invocation's sums start as.
    pub fn zeros(&self, e: &mut Emitter, head: &Structured) -> Vec<Value> {
        let count = match *self {
            Core::Registers { rows, vectors, .. } => rows * vectors,
            Core::Tensor { fragments: [high, wide], .. } => high * wide * 2,
        };
        vec![e.b.literal(Literal::zero(head.body.ty(head.body.results[0])), LANES); count]
    }

    /// How far apart an invocation's rows are. Where the left operand lies row by row, neighbouring
    /// invocations take neighbouring rows, which are in different banks.
    fn row_spacing(&self, left: &Operand) -> usize {
        match *self {
            Core::Registers { invocations: [down, _], .. } if !left.is_depth_major => down,
            _ => 1,
        }
    }

    /// The first row and column of the invocation `id` of a layer, or of its warp.
    fn origin(&self, left: &Operand, id: &Size) -> [Size; 2] {
        match *self {
            Core::Registers { invocations: [_, across], rows, .. } => {
                let apart = if left.is_depth_major { rows } else { 1 };
                [id.floor_div(across) * apart, id.modulo(across) * LANES]
            }
            Core::Tensor { warps: [_, across], fragments: [high, wide], .. } => {
                let (down, across) = id.floor_div(WARP).div_mod(&across.into());
                [down * (high * FRAGMENT), across * (wide * FRAGMENT)]
            }
        }
    }

    /// `sums`, plus the product of the slices in `buffers`.
    pub fn multiply(
        &self,
        e: &mut Emitter,
        block: &Block,
        id: &Size,
        buffers: [Value; 2],
        sums: Vec<Value>,
    ) -> Vec<Value> {
        let Blocking { operands, depth, layers, .. } = block.blocking;
        let (layer, id) = id.div_mod(&self.invocations().into());
        let (origin, id) = (self.origin(&operands[0], &id), &id);
        let steps = (0..depth / layers).step_by(self.step()).map(|k| &layer * (depth / layers) + k);
        match *self {
            Core::Registers { invocations: [_, across], rows, vectors } => {
                let (together, spacing) =
                    (dividing_lanes(&rows.into(), LANES), self.row_spacing(&operands[0]));
                let read = |e: &mut Emitter, side: usize, at: usize, k: &Size, lanes| {
                    let offset = operands[side].offset(&(&origin[side] + at), k);
                    let view = e.advance(buffers[side], &offset, &[]);
                    let stored = e.b.load(Access::contiguous(view), lanes);
                    numeric::widen(&mut e.b, stored, operands[side].element)
                };
                steps.fold(sums, |mut sums, start| {
                    let by_row = if operands[0].is_depth_major { 0..0 } else { 0..rows };
                    let by_row =
                        Vec::from_iter(by_row.map(|row| read(e, 0, row * spacing, &start, LANES)));
                    for lane in 0..LANES {
                        let k = &start + lane;
                        let mut lefts =
                            Vec::from_iter(by_row.iter().map(|&row| extract(e, row, lane)));
                        for first in (lefts.len()..rows).step_by(together) {
                            let some = read(e, 0, first, &k, together);
                            lefts.extend((0..together).map(|n| extract(e, some, n)));
                        }
                        let rights =
                            (0..vectors).map(|n| read(e, 1, n * across * LANES, &k, LANES));
                        let rights = Vec::from_iter(rights);
                        for (n, sum) in sums.iter_mut().enumerate() {
                            let factors = [lefts[n / vectors], rights[n % vectors]];
                            *sum = e.multiply_add(&block.nest.head.body, factors, *sum);
                        }
                    }
                    sums
                })
            }
            Core::Tensor { format, fragments, .. } => steps.fold(sums, |sums, k| {
                let [lefts, rights] = [0, 1].map(|side| {
                    let load = |n: usize| {
                        let corner = [&origin[side] + n * FRAGMENT, k.clone()];
                        fragment(e, (format, side), &operands[side], buffers[side], corner, id)
                    };
                    Vec::from_iter((0..fragments[side]).map(load))
                });
                let step = |(n, sums): (usize, Value)| {
                    let (left, both) = (lefts[n / 2 / fragments[1]], rights[n / 2 % fragments[1]]);
                    let right = e.b.shuffle(both, both, vec![n % 2 * 2, n % 2 * 2 + 1]);
                    let inst = GpuInst::Mma { format, left, right, sums };
                    e.b.push(Inst::Gpu(inst), &[e.b.ty(sums)])[0]
                };
                sums.into_iter().enumerate().map(step).collect()
            }),
        }
    }

    /// The sums of the invocation `id` of a layer, as runs of columns.
    pub fn places(&self, e: &mut Emitter, left: &Operand, id: &Size, sums: &[Value]) -> Vec<Place> {
        let (spacing, [top, left], mut places) =
            (self.row_spacing(left), self.origin(left, id), Vec::new());
        for (n, &sum) in sums.iter().enumerate() {
            match *self {
                Core::Registers { invocations: [_, across], vectors, .. } => {
                    let (row, column) =
                        (&top + n / vectors * spacing, &left + n % vectors * across * LANES);
                    places.push(Place { row, column, sum });
                }
                Core::Tensor { fragments: [_, wide], .. } => {
                    let row = &top + n / (2 * wide) * FRAGMENT + id.modulo(WARP).floor_div(4);
                    let column = &left + n % (2 * wide) * HALF + id.modulo(4) * 2;
                    for half in [0, 1] {
                        let pair = e.b.shuffle(sum, sum, vec![2 * half, 2 * half + 1]);
                        places.push(Place {
                            row: &row + half * HALF,
                            column: column.clone(),
                            sum: pair,
                        });
                    }
                }
            }
        }
        places
    }
}

/// Loads 16 of an operand's free axis by one step of the depth, from `corner` on. Of its four
/// registers, the odd ones have the second half of the former and the last two of the latter; or on
/// the right `side`, the other way round. Each instruction then finds its own next to each other.
fn fragment(
    e: &mut Emitter,
    (format, side): (Format, usize),
    operand: &Operand,
    buffer: Value,
    [free, depth]: [Size; 2],
    id: &Size,
) -> Value {
    let quarter = |n: Size| {
        let bits = [n.modulo(2), n.floor_div(2)];
        [&bits[side] * HALF, &bits[1 - side] * (format.depth() / 2)]
    };
    if format == Format::Tf32 {
        let (down, along) = id.modulo(WARP).div_mod(&4.into());
        let view = e.advance(buffer, &operand.offset(&(free + down), &(depth + along)), &[]);
        let [down, along] = quarter(lane(4));
        let lanes = Lanes::Indexed(e.size(&operand.offset(&down, &along)));
        return e.b.load(Access { lanes, ..Access::contiguous(view) }, 4);
    }
    let (matrix, row) = id.modulo(WARP).div_mod(&HALF.into());
    let [down, along] = quarter(matrix);
    let offset = operand.offset(&(free + down), &(depth + along)) + row * operand.pitch;
    let row = e.advance(buffer, &offset, &[]);
    let inst = GpuInst::LoadMatrices { row, transposed: operand.is_depth_major };
    e.b.push(Inst::Gpu(inst), &[Type::Data(ElementType::U32, 4)])[0]
}
