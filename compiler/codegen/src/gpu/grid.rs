//! Hands the tiles of a dispatch to workgroups. Where there are more than a device can launch, each
//! workgroup takes several in turn.

use eyrie_graph::size::delinearize;
use eyrie_graph::{Launch, Size, Value, Values};
use eyrie_kernel::gpu::{Fence, GpuInst};
use eyrie_kernel::{Builder, Inst, Kernel};

use super::Gpu;
use super::memory::Pool;
use crate::distribute::{Distributed, Span};
use crate::emit::Emitter;

/// A dispatch, as far as launching it goes.
pub struct Grid<'a> {
    pub gpu: &'a Gpu,
    pub invocations: usize,
    /// One for each dimension, in any order.
    pub loops: [Distributed; 3],
    pub inputs: &'a [Value],
    pub outputs: &'a [Value],
    /// What barriers have to order, unless there is scratch.
    pub fence: Fence,
}

/// The workgroup that is being emitted.
pub struct Group<'a> {
    pub gpu: &'a Gpu,
    pub size: usize,
    /// The invocation's position in it.
    pub id: Size,
    /// Its own number, and how many there are, where each has a share of the scratch.
    pub share: [Size; 2],
    pub pool: Pool,
    /// What it has taken so far, if any.
    pub scratch_bytes: Option<Size>,
    pub takes_several_tiles: bool,
    fence: Fence,
}

/// Emits one tile, given its span of each loop.
type Body<'a> = &'a dyn Fn(&mut Emitter, &mut Group, [Span; 3]);

impl Grid<'_> {
    /// The kernel, and its launch but for the entry number.
    pub fn emit(&self, values: &Values, body: Body) -> (Kernel, Launch) {
        // Only emitting shows whether everything fits in shared memory.
        match self.attempt(values, body, None) {
            (emitted, None) => emitted,
            (_, Some(bytes)) => self.attempt(values, body, Some(bytes)).0,
        }
    }

    /// Emits for workgroups that each have so many bytes of `scratch`, and says what they do need.
    fn attempt(
        &self,
        values: &Values,
        body: Body,
        scratch: Option<Size>,
    ) -> ((Kernel, Launch), Option<Size>) {
        let has_scratch = scratch.is_some();
        let (gpu, size, mut e) = (self.gpu, self.invocations, Emitter::default());
        e.b = Builder::for_gpu(size, gpu.subgroup, gpu.byte_stores);
        self.inputs.iter().for_each(|&input| e.bind(input, values[input].element, false));
        self.outputs.iter().for_each(|&output| e.bind(output, values[output].element, true));
        let id = e.b.pure(Inst::Gpu(GpuInst::InvocationId), e.b.index_type());

        let mut tiles = [Size::ONE, Size::ONE, Size::ONE];
        self.loops.iter().for_each(|record| tiles[record.dimension] = record.workgroups());
        // Scratch is set aside for every workgroup, so then there are few, along one dimension.
        let (mut counts, mut limits) = (tiles.clone(), gpu.grid.map(Size::from));
        if let Some(bytes) = scratch {
            let affordable = Size::from(gpu.scratch_bytes).floor_div(bytes.at_least(1)).at_least(1);
            counts = [Size::product(&tiles), Size::ONE, Size::ONE];
            limits[0] = affordable.at_most(gpu.resident.min(gpu.grid[0]));
        }
        let launched = [0, 1, 2].map(|n| match limits[n].upper_bound() < i32::MAX.into() {
            true => counts[n].at_most(&limits[n]),
            false => counts[n].clone(),
        });
        let ids = [0, 1, 2].map(|n| e.workgroup_id(n, launched[n].clone()));
        let mut group = Group {
            gpu,
            size,
            id: e.counter(id, size.into()),
            share: [ids[0].clone(), launched[0].clone()],
            pool: Pool::new(gpu.shared_bytes),
            scratch_bytes: None,
            takes_several_tiles: launched != counts,
            fence: if has_scratch { Fence::All } else { self.fence },
        };
        let mut tile = |e: &mut Emitter, mut place: Vec<Size>| {
            if has_scratch {
                let reversed = Vec::from_iter(tiles.iter().rev().cloned());
                let position = delinearize(&place[0], &reversed);
                place = (0..3).map(|n| e.name(&position[2 - n], tiles[n].clone())).collect();
            }
            body(e, &mut group, self.loops.each_ref().map(|it| it.span(&place[it.dimension])));
        };
        let in_turn = |e: &mut Emitter, n: usize, run: &mut dyn FnMut(&mut Emitter, Size)| {
            if launched[n] == counts[n] {
                return run(e, ids[n].clone());
            }
            e.for_each(&(&counts[n] - &ids[n]).ceil_div(&limits[n]), |e, turn| {
                let number = e.name(&(turn * &limits[n] + &ids[n]), counts[n].clone());
                run(e, number);
            });
        };
        in_turn(&mut e, 2, &mut |e, z| {
            in_turn(e, 1, &mut |e, y| {
                in_turn(e, 0, &mut |e, x| tile(e, vec![x, y.clone(), z.clone()]))
            });
        });
        (e.finish(self.inputs.to_vec(), launched), group.scratch_bytes)
    }
}

impl Group<'_> {
    pub fn barrier(&self, e: &mut Emitter) {
        e.b.push(Inst::Gpu(GpuInst::Barrier(self.fence)), &[]);
    }

    /// Runs `body` at each of `0..count`, with neighbouring invocations at neighbouring positions.
    pub fn for_each(
        &self,
        e: &mut Emitter,
        count: &Size,
        mut body: impl FnMut(&mut Emitter, Size),
    ) {
        e.for_each(&(count - &self.id).ceil_div(self.size), |e, trip| {
            let position = e.name(&(trip * self.size + &self.id), count.clone());
            body(e, position);
        });
    }
}
