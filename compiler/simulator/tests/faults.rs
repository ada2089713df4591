//! Each fault is planted in a kernel that is otherwise right, and must be the one that is reported.

use eyrie_graph::ElementType::{self, Bool, I32, U8};
use eyrie_graph::{Literal, ScalarOp};
use eyrie_kernel::gpu::{Fence, GpuInst};
use eyrie_kernel::{Access, Builder, Inst, Kernel, Type, Value};
use eyrie_simulator::{Dispatch, Fault, run};

const SIZE: usize = 8;

/// A kernel under construction, with views of `0, 1, 2, …`, of its output and of a shared array.
struct Draft {
    b: Builder,
    id: Value,
    input: Value,
    output: Value,
    shared: Value,
}

impl Draft {
    fn new(output: ElementType, byte_stores: bool) -> Self {
        let mut b = Builder::for_gpu(SIZE, 4, byte_stores);
        let (input, output) = (b.binding(I32, false), b.binding(output, true));
        let shared = b.shared_array(0, I32, 4 * SIZE);
        let id = b.pure(Inst::Gpu(GpuInst::InvocationId), b.index_type());
        Self { b, id, input, output, shared }
    }

    /// The invocation's id, combined with `number`.
    fn id(&mut self, op: ScalarOp, number: i64) -> Value {
        let number = self.b.index(number);
        self.b.apply(op, &[self.id, number])
    }

    fn load(&mut self, view: Value, at: Value) -> Value {
        let view = self.b.advance(view, at);
        self.b.load(Access::contiguous(view), 1)
    }

    fn store(&mut self, view: Value, at: Value, value: Value) {
        let view = self.b.advance(view, at);
        self.b.push(Inst::Store(Access::contiguous(view), value), &[]);
    }

    fn push(&mut self, inst: GpuInst) {
        self.b.push(Inst::Gpu(inst), &[]);
    }

    /// Outputs what the neighbour has left in `view`.
    fn take_from_neighbour(mut self, view: Value) -> Kernel {
        let neighbour = self.id(ScalarOp::Xor, 1);
        let value = self.load(view, neighbour);
        self.store(self.output, self.id, value);
        self.b.finish()
    }
}

fn launch(kernel: &Kernel, workgroups: u32) -> Result<Vec<u8>, Fault> {
    let bytes = kernel.bindings[1].element.bytes();
    let input = (0..4 * SIZE as i32).flat_map(i32::to_le_bytes).collect();
    let mut bindings = [input, vec![0; SIZE * bytes]];
    let workgroups = [workgroups, 1, 1];
    run(
        kernel,
        Dispatch { workgroups, constants: &[1 << 31], bindings: &mut bindings, scratch_bytes: 64 },
    )?;
    Ok(bindings[1].iter().step_by(bytes).copied().collect())
}

const SWAPPED: [u8; SIZE] = [1, 0, 3, 2, 5, 4, 7, 6];

/// Neighbours swap their ids through shared memory or scratch, with `between` in between.
fn swap(in_scratch: bool, between: impl FnOnce(&mut Draft)) -> Kernel {
    let mut k = Draft::new(I32, true);
    let start = k.b.index(0);
    let view = if in_scratch { k.b.pure(Inst::Scratch(start), Type::View(I32)) } else { k.shared };
    k.store(view, k.id, k.id);
    between(&mut k);
    k.take_from_neighbour(view)
}

fn barrier(k: &mut Draft) {
    k.push(GpuInst::Barrier(Fence::Shared));
}

#[test]
fn a_read_needs_a_barrier_after_the_write() {
    let kernel = swap(false, barrier);
    assert_eq!((kernel.verify(), launch(&kernel, 1)), (Ok(()), Ok(SWAPPED.into())));
    assert_eq!(
        launch(&swap(false, |_| {}), 1).unwrap_err().to_string(),
        "a race on shared array 0 at byte 4, by invocation 0 of workgroup 0"
    );
}

#[test]
fn a_write_needs_a_barrier_after_the_read() {
    let kernel = swap(false, |k| {
        barrier(k);
        let first = k.b.index(0);
        let value = k.load(k.shared, first);
        k.store(k.shared, k.id, value);
        barrier(k);
    });
    assert!(matches!(launch(&kernel, 1), Err(Fault::Race(_))));
}

#[test]
fn a_barrier_for_shared_memory_does_not_order_scratch() {
    assert_eq!(
        launch(&swap(true, |k| k.push(GpuInst::Barrier(Fence::All))), 1),
        Ok(SWAPPED.into())
    );
    assert!(matches!(launch(&swap(true, barrier), 1), Err(Fault::Race(_))));
}

#[test]
fn nothing_orders_two_workgroups() {
    let fault = launch(&swap(false, |k| k.push(GpuInst::Barrier(Fence::All))), 2).unwrap_err();
    assert_eq!(fault.to_string(), "a race on binding 1 at byte 0, by invocation 0 of workgroup 1");
}

#[test]
fn a_divergent_barrier_is_found_by_running_and_by_verifying() {
    let in_branch = swap(false, |k| {
        let is_early = k.id(ScalarOp::Lt, 4);
        k.b.begin_branch();
        barrier(k);
        let then = k.b.close(Vec::new());
        k.b.branch(is_early, then, Default::default());
    });
    let in_loop = swap(false, |k| {
        k.b.begin_for(&[]);
        barrier(k);
        k.b.end_for(k.id, &[], Vec::new());
    });
    for kernel in [in_branch, in_loop] {
        assert!(matches!(launch(&kernel, 1), Err(Fault::Divergent(_))));
        assert!(kernel.verify().unwrap_err().to_string().contains("divergent control flow"));
    }
}

#[test]
fn shared_memory_starts_uninitialised() {
    let mut k = Draft::new(I32, true);
    let even = k.id(ScalarOp::Mul, 2);
    k.store(k.shared, even, k.id);
    barrier(&mut k);
    let shared = k.shared;
    assert!(matches!(launch(&k.take_from_neighbour(shared), 1), Err(Fault::Uninitialised(_))));
}

#[test]
fn an_access_must_stay_within_its_memory() {
    for (shift, is_inside) in [(-1, false), (0, true), (24, true), (25, false)] {
        let [mut reads, mut writes] = [0, 1].map(|_| Draft::new(I32, true));
        let [from, to] = [&mut reads, &mut writes].map(|k| k.id(ScalarOp::Add, shift));
        reads.load(reads.input, from);
        writes.store(writes.shared, to, to);
        for fault in [reads, writes].map(|k| launch(&k.b.finish(), 1).err()) {
            assert!(matches!(
                (is_inside, fault),
                (true, None) | (false, Some(Fault::OutOfBounds(_)))
            ));
        }
    }
}

#[test]
fn two_invocations_share_a_word_only_by_atomics_or_where_the_device_stores_bytes() {
    let bytes = |byte_stores, is_atomic| {
        let mut k = Draft::new(U8, byte_stores);
        let (view, value) = (k.b.advance(k.output, k.id), k.b.cast(k.id, U8));
        match is_atomic {
            true => k.push(GpuInst::StoreAtomic(view, value)),
            false => k.store(k.output, k.id, value),
        }
        launch(&k.b.finish(), 1)
    };
    assert_eq!([bytes(true, false), bytes(false, true)], [0, 1].map(|_| Ok(Vec::from_iter(0..8))));
    assert!(matches!(bytes(false, false), Err(Fault::Race(_))));
}

#[test]
fn a_copy_must_be_aligned_and_awaited_and_then_pass_a_barrier() {
    let copy = |step: i64, after: &[GpuInst]| {
        let mut k = Draft::new(I32, true);
        let (start, valid) =
            (k.id(ScalarOp::Mul, step), k.b.literal(Literal::from_int(Bool, 1), 1));
        let [to, from] = [k.shared, k.input].map(|view| k.b.advance(view, start));
        k.push(GpuInst::CopyAsync { to, from, valid });
        after.iter().for_each(|&inst| k.push(inst));
        let shared = k.shared;
        launch(&k.take_from_neighbour(shared), 1)
    };
    let (commit, wait) = (GpuInst::CommitCopies, GpuInst::AwaitCopies);
    let barrier = GpuInst::Barrier(Fence::Shared);
    assert_eq!(copy(4, &[commit, wait(0), barrier]), Ok(SWAPPED.into()));
    assert_eq!(copy(4, &[commit, commit, wait(1), barrier]), Ok(SWAPPED.into()));
    assert!(matches!(copy(4, &[commit, wait(1), barrier]), Err(Fault::InFlight(_))));
    assert!(matches!(copy(4, &[wait(0), barrier]), Err(Fault::InFlight(_))));
    assert!(matches!(copy(4, &[commit, barrier, wait(0)]), Err(Fault::Race(_))));
    assert!(matches!(copy(1, &[commit, wait(0), barrier]), Err(Fault::Misaligned(_))));
}

#[test]
fn a_shuffle_stays_within_the_least_subgroup() {
    let shuffle = |bits| {
        let mut k = Draft::new(I32, true);
        let other = k.b.push(Inst::Gpu(GpuInst::ShuffleXor(k.id, bits)), &[k.b.index_type()])[0];
        k.store(k.output, k.id, other);
        k.b.finish()
    };
    assert_eq!((shuffle(1).verify(), launch(&shuffle(1), 1)), (Ok(()), Ok(SWAPPED.into())));
    assert!(shuffle(4).verify().is_err());
}

#[test]
fn a_size_that_is_no_index_is_refused() {
    let kernel = swap(false, |k| _ = k.b.pure(Inst::Constant(0), k.b.index_type()));
    assert!(matches!(launch(&kernel, 1), Err(Fault::Refused(_))));
}

#[test]
fn a_view_cannot_be_selected() {
    let kernel = swap(false, |k| {
        let is_early = k.id(ScalarOp::Lt, 4);
        k.b.apply(ScalarOp::Select, &[is_early, k.input, k.shared]);
    });
    assert!(
        kernel.verify().unwrap_err().to_string().contains("cannot select, carry or yield a view")
    );
}

#[test]
fn the_text_form_shows_the_workgroup() {
    let text = "\
kernel(@0: &i32, @1: &mut i32) invocations 8 subgroup 4 shared i32[32] {
  %0: &i32 = shared 0
  %1: i32 = invocation
  %2: &i32 = advance %0, %1
  store %1 to %2
  barrier shared
";
    assert!(swap(false, barrier).to_string().starts_with(text));
}
