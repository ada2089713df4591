//! What the CPU drivers promise beyond the HAL's suite: scratch, checks, and no allocation.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Barrier};

use eyrie_hal::{
    Access, Arguments, Binding, CommandBuffer, Device, Dispatch, Error, Executable, Semaphore,
    Span, lend,
};
use eyrie_hal_cpu::{CheckedKernels, CpuDevice, Workgroup, checked_executable};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

type Outcome = Result<(), String>;
type Body = Box<dyn Fn(&Workgroup<'_>, &mut [u8]) -> Outcome + Send + Sync>;

struct Closure(Body);

impl CheckedKernels for Closure {
    fn entries(&self) -> Vec<String> {
        vec!["closure".into()]
    }

    fn run(&self, _: usize, workgroup: &Workgroup<'_>, scratch: &mut [u8]) -> Outcome {
        self.0(workgroup, scratch)
    }
}

fn kernel(
    body: impl Fn(&Workgroup<'_>, &mut [u8]) -> Outcome + Send + Sync + 'static,
) -> Executable {
    checked_executable(Closure(Box::new(body)))
}

fn line(executable: &Executable, count: i64, scratch: i64) -> Dispatch<'_> {
    let workgroups = [count.into(), 1.into(), 1.into()];
    Dispatch { executable, entry: 0, workgroups, scratch: scratch.into() }
}

fn run(
    dispatch: Dispatch<'_>,
    bindings: &[Binding<'_>],
    arguments: &Arguments,
) -> Result<(), Error> {
    let mut commands = CommandBuffer::new();
    commands.dispatch(dispatch, [], bindings.iter().copied());
    CpuDevice::local_task(Some(3))?.execute(&commands, arguments)
}

#[test]
fn scratch_is_aligned_and_each_workers_own() {
    let all_written = Barrier::new(3);
    let kernel = kernel(move |group, scratch| {
        let mark = group.id[0] as u8 + 1;
        scratch.fill(mark);
        all_written.wait();
        assert_eq!((&*scratch, scratch.as_ptr().addr() % 64), (&[mark; 200][..], 0));
        Ok(())
    });
    run(line(&kernel, 3, 200), &[], &Arguments::default()).unwrap();
}

#[test]
fn scratch_counts_against_the_callers_limit() {
    let allocator = Some(eyrie_hal::Allocator::host().with_limit(1000));
    let (kernel, arguments) =
        (kernel(|_, _| Ok(())), Arguments { allocator, ..Arguments::default() });
    for scratch in [1001, i64::MAX] {
        let outcome = run(line(&kernel, 3, scratch), &[], &arguments);
        assert!(matches!(outcome, Err(Error::MemoryLimit { .. })), "{outcome:?}");
    }
    run(line(&kernel, 3, 100), &[], &arguments).unwrap();
}

#[test]
fn a_checked_kernel_cannot_leave_its_binding() {
    let buffer = eyrie_hal::Allocator::host().allocate_copy(&[0; 8]).unwrap();
    let bindings =
        [Access::Read, Access::ReadWrite].map(|access| Span::new(&buffer, 2, 4).bind(access));
    for (binding, offset, reason) in [
        (0, 0, "binding 0 is read-only"),
        (1, 3, "2 bytes at offset 3 overrun binding 1, of 4 bytes"),
        (2, 0, "binding 2 is not among the 2 given"),
    ] {
        let kernel = kernel(move |group, _| group.binding(binding)?.write(offset, &[1, 1]));
        let error = run(line(&kernel, 100, 0), &bindings, &Arguments::default()).unwrap_err();
        assert_eq!(error.to_string(), format!("kernel `closure` failed: {reason}"));
    }
    assert_eq!(*buffer.into_bytes().unwrap(), [0; 8]);
}

#[test]
fn an_interrupt_stops_a_long_dispatch() {
    let started = Arc::new(AtomicU32::new(0));
    let counter = started.clone();
    let kernel = kernel(move |_, _| {
        counter.fetch_add(1, Relaxed);
        Ok(())
    });
    let counter = started.clone();
    let interrupt = move || if counter.load(Relaxed) == 0 { Ok(()) } else { Err(Error::Cancelled) };
    let arguments = Arguments { interrupt: Some(Arc::new(interrupt)), ..Arguments::default() };
    let mut commands = CommandBuffer::new();
    commands.dispatch(line(&kernel, 24_000, 0), [], []);
    assert_eq!(CpuDevice::local_sync().execute(&commands, &arguments), Err(Error::Cancelled));
    assert_eq!(started.load(Relaxed), 24_000 / 8);
}

#[test]
fn a_thread_count_must_be_sensible() {
    for threads in [0, usize::MAX] {
        assert!(matches!(CpuDevice::local_task(Some(threads)), Err(Error::Invalid(_))));
    }
}

#[test]
fn a_repeated_call_allocates_nothing() {
    let kernel = kernel(|group, byte| {
        let index = group.id[0] as usize;
        group.binding(0)?.read(index, byte)?;
        group.binding(1)?.write(index, byte)
    });
    let (device, time) = (CpuDevice::local_task(Some(2)).unwrap(), Semaphore::new(0));
    let (mut commands, arguments) = (CommandBuffer::new(), Arguments::default());
    let mut call = |round: u64| {
        let (input, mut output) = ([round as u8; 64], [0; 64]);
        lend(|loans| {
            let (input, output) = (loans.read_only(&input), loans.writable(&mut output));
            let arena = device.allocator().allocate(64).unwrap();
            let (input, arena) = (Span::whole(&input), Span::whole(&arena));
            let bindings = [input.bind(Access::Read), arena.bind(Access::ReadWrite)];
            commands.dispatch(line(&kernel, 64, 1), [7.into()], bindings);
            commands.barrier();
            commands.copy(arena, Span::whole(&output));
            let (waits, signals) = ([time.at(round - 1)], [time.at(round)]);
            device.submit_and_wait(&waits, &commands, &arguments, &signals).unwrap();
            commands.clear();
        });
        assert_eq!(output, input);
    };
    call(1);
    let before = ALLOCATIONS.get();
    (2..100).for_each(call);
    assert_eq!(ALLOCATIONS.get(), before);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn kernels_keep_subnormals_in_a_program_that_flushes_them() {
    use std::hint::black_box;
    let set_mode = |mode: u32| {
        // SAFETY: this thread's only arithmetic on floats is hidden from the compiler.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &mode) }
    };
    let keeps = || black_box(black_box(f32::MIN_POSITIVE) / black_box(2.0f32)).to_bits() != 0;
    let executable = kernel(move |_, _| keeps().then_some(()).ok_or("it was flushed".into()));
    let mut commands = CommandBuffer::new();
    commands.dispatch(line(&executable, 10_000, 0), [], []);
    set_mode(0x9FC0);
    // The workers inherit the mode.
    let outcome = CpuDevice::local_task(Some(3)).unwrap().execute(&commands, &Arguments::default());
    let is_restored = !keeps();
    set_mode(0x1F80);
    assert_eq!((outcome, is_restored), (Ok(()), true));
}
