//! Eight threads make every kind of call on sessions that come and go. It must end with right
//! results, flat memory and no thread left. `EYRIE_LOAD_CALLS` sets how many calls.
//!
//! The only test in its process, whose allocations and threads it counts.

use std::alloc::System;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use eyrie_runtime::ErrorKind::{Cancelled, DeadlineExceeded, Import, InvalidArgument, OutOfMemory};
use eyrie_runtime::{
    CancelToken, Device, Element, ErrorKind, Function, Module, OutputBuffer, ParameterFile, Result,
    Session, Tensor, TensorView, Value,
};
use fastrand::Rng;

#[global_allocator]
static HEAP: cap::Cap<System> = cap::Cap::new(System, usize::MAX);

/// `model.ir`, beside it, defines its functions.
const MODULE: &[u8] = include_bytes!("../../../compatibility/modules/several.eyr");

const THREADS: u64 = 8;
const ROUNDS: u64 = 10;
/// So many rows make a result that is mapped, and not on the heap.
const MANY_ROWS: usize = 40_000;

fn tensor<T: Element>(shape: &[usize], values: impl IntoIterator<Item = T>) -> Tensor {
    Tensor::from_slice(shape, &Vec::from_iter(values)).unwrap()
}

/// A session, whose total must in the end show every `add` that succeeded and no other.
struct Ledger {
    session: Session,
    is_limited: bool,
    adds: AtomicU32,
}

impl Ledger {
    fn new(module: &Module, random: &mut Rng, is_limited: bool) -> Arc<Self> {
        let bias = ("bias".to_owned(), tensor(&[16], (-8..8).map(|n| n as f32)));
        let mut builder = Session::builder()
            .parameters("model", &ParameterFile::from_tensors([bias]))
            .device([Device::LocalTask, Device::LocalTask, Device::LocalSync][random.usize(..3)])
            .threads(random.usize(1..4))
            .memory_limit(if is_limited { 6000 } else { usize::MAX })
            .import("negate", |inputs, outputs| {
                for (y, x) in outputs[0].as_mut_slice()?.iter_mut().zip(inputs[0].as_slice()?) {
                    *y = i32::checked_neg(*x).ok_or("it overflows")?;
                }
                Ok(())
            });
        if random.u8(..4) == 0 {
            builder = builder.refuse_native_code();
        }
        Arc::new(Self { session: builder.build(module).unwrap(), is_limited, adds: 0.into() })
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        let first = 1.0 + 3.0 * *self.adds.get_mut() as f32;
        assert_eq!(self.session.global("total").unwrap(), tensor(&[2], [first, 2.0 * first]));
    }
}

/// What the threads share.
struct Load {
    module: Module,
    /// The first lasts throughout, and the others are replaced at random.
    ledgers: Mutex<Vec<Arc<Ledger>>>,
    /// Any thread may cancel it, in the midst of the others' calls.
    token: Mutex<CancelToken>,
    /// Rows for `dense`, and what it gives for each.
    rows: [Vec<f32>; 2],
    /// How many calls ended in each way.
    outcomes: Mutex<HashMap<Option<ErrorKind>, u64>>,
}

impl Load {
    fn new() -> Self {
        let (module, count) = (Module::from_bytes(MODULE).unwrap(), MANY_ROWS as i32 + 99);
        let (x, w) = (|i: i32, k| (5 * i + k) % 97 - 48, |k, j: i32| (7 * k + 3 * j) % 11 - 5);
        let y = |i, j| ((0..5).map(|k: i32| x(i, k) * w(k, j)).sum::<i32>() + j - 8).max(0);
        let rows = [
            Vec::from_iter((0..count * 5).map(|n| x(n / 5, n % 5) as f32)),
            Vec::from_iter((0..count * 16).map(|n| y(n / 16, n % 16) as f32)),
        ];
        let ledgers = Mutex::new(vec![Ledger::new(&module, &mut Rng::with_seed(0), false)]);
        Self { module, ledgers, token: Mutex::default(), rows, outcomes: Mutex::default() }
    }

    /// Makes `calls` calls in all, and leaves only the first session.
    fn round(&self, calls: u64, seed: u64) {
        let mut random = Rng::with_seed(seed);
        let others = (0..3).map(|n| Ledger::new(&self.module, &mut random, n == 0));
        self.ledgers.lock().unwrap().extend(others);
        std::thread::scope(|scope| {
            let threads = Vec::from_iter((0..THREADS).map(|_| {
                let (mut random, mut cache) = (random.fork(), tensor::<f32>(&[2, 0], []));
                scope.spawn(move || {
                    (0..calls / THREADS).for_each(|_| self.call(&mut random, &mut cache));
                })
            }));
            // Unlike the scope's end, this waits for their thread-local values to be dropped.
            threads.into_iter().for_each(|thread| thread.join().unwrap());
        });
        self.ledgers.lock().unwrap().truncate(1);
    }

    fn call(&self, random: &mut Rng, cache: &mut Tensor) {
        let position = random.usize(..4);
        if position > 0 && random.u8(..100) == 0 {
            let new = Ledger::new(&self.module, random, position == 1);
            let old = std::mem::replace(&mut self.ledgers.lock().unwrap()[position], new);
            drop(old);
        }
        let ledger = self.ledgers.lock().unwrap()[position].clone();
        let name = ["dense", "dense", "dense", "add", "odds", "step", "negate"][random.usize(..7)];
        let (function, stop) = self.stoppable(ledger.session.function(name).unwrap(), random);
        let is_bad = random.u8(..16) == 0;
        let outcome = match name {
            "dense" => self.dense(&function, random, is_bad, position > 0),
            "add" => add(&function, &ledger, is_bad),
            "odds" => odds(&function, random, is_bad),
            "step" => step(&function, random, is_bad, cache),
            _ => negate(&function, random, is_bad),
        };
        let fault = is_bad.then_some(if name == "negate" { Import } else { InvalidArgument });
        let kind = outcome.as_ref().err().map(|error| error.kind());
        let excuses = [stop, ledger.is_limited.then_some(OutOfMemory)];
        assert!(kind == fault || kind.is_some() && excuses.contains(&kind), "{name}: {outcome:?}");
        *self.outcomes.lock().unwrap().entry(kind).or_default() += 1;
    }

    /// The function, at times with a token or a deadline; and how that may stop it.
    fn stoppable(&self, function: Function, random: &mut Rng) -> (Function, Option<ErrorKind>) {
        match random.u8(..16) {
            0..3 => {
                let mut token = self.token.lock().unwrap();
                let function = function.with_cancel_token(&token);
                if random.u8(..4) == 0 {
                    std::mem::take(&mut *token).cancel();
                }
                (function, Some(Cancelled))
            }
            3 => {
                let deadline = Instant::now() + Duration::from_micros(random.u64(..200));
                (function.with_deadline(deadline), Some(DeadlineExceeded))
            }
            _ => (function, None),
        }
    }

    fn dense(&self, f: &Function, random: &mut Rng, is_bad: bool, is_brief: bool) -> Result<()> {
        let is_large = is_brief && random.u16(..1000) == 0;
        let (first, rows) =
            (random.usize(..99), if is_large { MANY_ROWS } else { random.usize(..64) });
        let (x, y) =
            (&self.rows[0][first * 5..][..rows * 5], &self.rows[1][first * 16..][..rows * 16]);
        let shape = if is_bad { vec![rows * 5] } else { vec![rows, 5] };
        let is_right = |result: TensorView| {
            result.shape() == [rows, 16] && result.bytes() == bytemuck::cast_slice::<_, u8>(y)
        };
        let is_right = match random.u8(..8) {
            0 => {
                let input = Tensor::from_slice(&shape, x)?;
                // Nobody waits for this one.
                drop(f.call_async(vec![input.clone()]));
                is_right((&f.call_async(vec![input]).wait()?[0]).into())
            }
            1..4 => {
                let mut memory = vec![0.0_f32; y.len()];
                let mut buffers = [OutputBuffer::new(&mut memory)];
                f.call_into(&[TensorView::new(&shape, x)?], &mut buffers)?;
                is_right(buffers[0].view())
            }
            _ => is_right((&f.call(&[TensorView::new(&shape, x)?])?[0]).into()),
        };
        assert!(is_right, "dense is wrong for {rows} rows from {first}");
        Ok(())
    }
}

fn add(function: &Function, ledger: &Ledger, is_bad: bool) -> Result<()> {
    let x = [1.0_f32, if is_bad { -2.0 } else { 2.0 }];
    let results = function.call(&[TensorView::new(&[2], &x)?])?;
    ledger.adds.fetch_add(1, Relaxed);
    let before = results[0].as_slice::<f32>()?;
    assert!(before[0] % 3.0 == 1.0 && before[1] == 2.0 * before[0], "{before:?}");
    Ok(())
}

fn odds(function: &Function, random: &mut Rng, is_bad: bool) -> Result<()> {
    let first = Vec::from_iter((0..random.u8(..9)).map(|_| random.i64(..)));
    let limit = [if is_bad { -1 } else { random.i64(0..8) }];
    let inputs = [TensorView::new(&[first.len()], &first)?, TensorView::new(&[], &limit)?];
    let expected = Vec::from_iter(first.iter().copied().chain((1..limit[0]).step_by(2)));
    assert_eq!(function.call(&inputs)?[0].as_slice::<i64>()?, expected);
    Ok(())
}

/// The cache passes from session to session, and so keeps memory of those that are gone.
fn step(function: &Function, random: &mut Rng, is_bad: bool, cache: &mut Tensor) -> Result<()> {
    let columns = |start: usize, end: usize| {
        tensor(&[2, end - start], (start..end).chain(100 + start..100 + end).map(|n| n as f32))
    };
    if cache.shape()[1] > 40 {
        *cache = columns(0, 0);
    }
    let (start, end) = (cache.shape()[1], cache.shape()[1] + random.usize(..4));
    let new = if is_bad { tensor(&[3, 1], [0.0_f32; 3]) } else { columns(start, end) };
    *cache = function.call(&[(&*cache).into(), (&new).into()])?.remove(0);
    assert_eq!(*cache, columns(0, end));
    Ok(())
}

fn negate(function: &Function, random: &mut Rng, is_bad: bool) -> Result<()> {
    let (x, count) = (random.i32(1..), random.usize(1..9));
    let sequence =
        |x| Value::Sequence(Vec::from_iter((0..count).map(|n| tensor(&[n + 1], vec![x; n + 1]))));
    let results = function.call_values(&[sequence(if is_bad { i32::MIN } else { x })])?;
    assert_eq!(results, [sequence(-x)]);
    Ok(())
}

/// A number from what Linux tells of this process. Other systems give 0.
fn status(key: &str) -> usize {
    if !cfg!(target_os = "linux") {
        return 0;
    }
    let text = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = text.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}

/// glibc would learn to keep large blocks that are freed, megabytes in each of its many arenas.
fn return_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: it only sets the threshold to its default, which stops it from rising.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
}

/// Whether the process comes down to so many threads. Linux counts one a little after it is joined.
fn comes_down_to(threads: usize) -> bool {
    let pause = |_: &u32| std::thread::sleep(Duration::from_millis(10));
    (0..1000).inspect(pause).any(|_| status("Threads:") == threads)
}

/// The bytes on the heap and in memory after each round, and how the calls ended. All is then dropped.
fn run(calls: u64) -> ([[usize; 2]; ROUNDS as usize], [u64; 6]) {
    let work = move || {
        let load = Load::new();
        let after = std::array::from_fn(|round| {
            load.round(calls / ROUNDS, round as u64);
            [HEAP.allocated(), status("VmRSS:") << 10]
        });
        let failures = [InvalidArgument, Import, OutOfMemory, Cancelled, DeadlineExceeded];
        let mut kinds = [None].into_iter().chain(failures.map(Some));
        let outcomes = load.outcomes.lock().unwrap();
        (after, [(); 6].map(|()| outcomes.get(&kinds.next().unwrap()).copied().unwrap_or(0)))
    };
    std::thread::spawn(work).join().unwrap()
}

#[test]
fn results_are_right_memory_is_flat_and_no_thread_is_left() {
    let calls = std::env::var("EYRIE_LOAD_CALLS").map_or(16_000, |text| text.parse().unwrap());
    return_large_blocks();
    let (threads, heap) = (status("Threads:"), HEAP.allocated());
    let (after, outcomes) = run(calls);
    let kept = HEAP.allocated().saturating_sub(heap);
    println!("[heap, resident] after each round: {after:?}\noutcomes: {outcomes:?}\nkept: {kept}");
    assert!(!outcomes.contains(&0), "some way for a call to end was not tried");
    assert!(comes_down_to(threads), "{} threads are left", status("Threads:") - threads);
    // Some things are made once for a process, such as the list of the CPU's features.
    assert!(kept <= 8192, "{kept} bytes are left on the heap");

    // Pools fill now and then, as sizes meet, but a leak shows in every round. So this is the growth
    // that all but two rounds reach. What it is allowed does not depend on the number of calls.
    for (n, what, allowed) in [(0, "the heap", 32 << 10), (1, "resident memory", 1 << 20)] {
        let mut growth =
            Vec::from_iter(after.windows(2).map(|it| it[1][n].saturating_sub(it[0][n])));
        growth.sort();
        assert!(growth[2] <= allowed, "{what} grows by {} bytes in a round", growth[2]);
    }
}
