//! Multiplies two slices in shared memory: by each invocation's own FMAs, or on tensor cores.

use eyrie_graph::{ElementType, Literal, Size, Structured};
use eyrie_kernel::gpu::{Format, GpuInst, WARP};
use eyrie_kernel::{Access, Inst, Lanes, Type, Value};

use super::Block;
use super::blocking::Operand;
use crate::emit::{Emitter, lane};
use crate::gpu::dividing_lanes;
use crate::gpu::memory::extract;

/// The sums in a vector.
pub const LANES: usize = 4;
/// The side of a square of sums that two `mma` compute. Either operand of it is loaded at once.
pub const FRAGMENT: usize = 16;
const HALF: usize = FRAGMENT / 2;
/// Steps of the depth in each trip of the loop of FMAs.
const UNROLL: usize = 4;

/// How a block's sums are shared out. Each pair is so many down, and so many across.
#[derive(Clone, Copy)]
pub enum Core {
    /// An invocation has neighbouring `rows`, and a vector in each of `vectors` bands of columns.
    Registers { invocations: [usize; 2], rows: usize, vectors: usize },
    /// A warp has a rectangle of fragments, each of which is two vectors to an invocation.
    Tensor { format: Format, warps: [usize; 2], fragments: [usize; 2] },
}

impl Core {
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

    /// The first row and column of the invocation `id`, or of its warp.
    fn origin(&self, id: &Size) -> [Size; 2] {
        match *self {
            Core::Registers { invocations: [_, across], rows, .. } => {
                [id.floor_div(across) * rows, id.modulo(across) * LANES]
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
        let (operands, depth, origin) =
            (&block.blocking.operands, block.blocking.depth, self.origin(id));
        match *self {
            Core::Registers { invocations: [_, across], rows, vectors } => {
                let together = dividing_lanes(&rows.into(), LANES);
                e.fold_unrolled(&depth.into(), UNROLL, sums, &mut |e, k, sums| {
                    let mut read = |side: usize, at: usize, lanes| {
                        let offset = operands[side].offset(&(&origin[side] + at), k);
                        let view = e.advance(buffers[side], &offset, &[]);
                        e.b.load(Access::contiguous(view), lanes)
                    };
                    let lefts =
                        Vec::from_iter((0..rows).step_by(together).map(|n| read(0, n, together)));
                    let rights =
                        Vec::from_iter((0..vectors).map(|n| read(1, n * across * LANES, LANES)));
                    let step = |(n, sum): (usize, Value)| {
                        let row = n / vectors;
                        let left = extract(e, lefts[row / together], row % together);
                        e.multiply_add(&block.nest.head.body, [left, rights[n % vectors]], sum)
                    };
                    sums.into_iter().enumerate().map(step).collect()
                })
            }
            Core::Tensor { format, fragments, .. } => {
                (0..depth).step_by(format.depth()).fold(sums, |sums, k| {
                    let [lefts, rights] = [0, 1].map(|side| {
                        let load = |n: usize| {
                            let corner = [&origin[side] + n * FRAGMENT, k.into()];
                            fragment(e, format, &operands[side], buffers[side], corner, id)
                        };
                        Vec::from_iter((0..fragments[side]).map(load))
                    });
                    let step = |(n, sums): (usize, Value)| {
                        let (left, both) =
                            (lefts[n / 2 / fragments[1]], rights[n / 2 % fragments[1]]);
                        let right = e.b.shuffle(both, both, vec![n % 2, n % 2 + 2]);
                        let inst = GpuInst::Mma { format, left, right, sums };
                        e.b.push(Inst::Gpu(inst), &[e.b.ty(sums)])[0]
                    };
                    sums.into_iter().enumerate().map(step).collect()
                })
            }
        }
    }

    /// The sums of the invocation `id` as runs of columns, each with its row and first column.
    pub fn places(&self, e: &mut Emitter, id: &Size, sums: &[Value]) -> Vec<(Size, Size, Value)> {
        let ([top, left], mut places) = (self.origin(id), Vec::new());
        for (n, &sum) in sums.iter().enumerate() {
            match *self {
                Core::Registers { invocations: [_, across], vectors, .. } => {
                    places.push((&top + n / vectors, &left + n % vectors * across * LANES, sum));
                }
                Core::Tensor { fragments: [_, wide], .. } => {
                    let row = &top + n / (2 * wide) * FRAGMENT + id.modulo(WARP).floor_div(4);
                    let column = &left + n % (2 * wide) * HALF + id.modulo(4) * 2;
                    for half in [0, 1] {
                        let pair = e.b.shuffle(sum, sum, vec![2 * half, 2 * half + 1]);
                        places.push((&row + half * HALF, column.clone(), pair));
                    }
                }
            }
        }
        places
    }
}

/// Loads 16 of an operand's free axis by one step of the depth, from `corner` on. Of its four
/// registers, the odd ones have the second half of the former, and the last two of the latter.
fn fragment(
    e: &mut Emitter,
    format: Format,
    operand: &Operand,
    buffer: Value,
    [free, depth]: [Size; 2],
    id: &Size,
) -> Value {
    let quarter = |n: Size| [n.modulo(2) * HALF, n.floor_div(2) * (format.depth() / 2)];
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
