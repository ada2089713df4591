//! Measures the two limits of this machine: how fast it multiplies, and how fast it reads memory.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use eyrie_compiler::{Model, Options, Target};
use eyrie_runtime::internal::SessionBuilderExt;
use eyrie_runtime::{Device, Session, TensorView};
use eyrie_task::Pool;
use eyrie_ukernel::{Isa, peak};

use crate::failure::{Failure, Result, Status};

/// Each limit is the best of as many rounds as fit in this time.
const PATIENCE: Duration = Duration::from_millis(200);
/// A round is cut into so many pieces for each thread, so that they end together.
const PIECES: usize = 64;
/// About 30 µs of multiply-adds.
const SPINS: usize = 1 << 14;
/// Far more than one chip's cache: 512 MiB.
const WORDS: usize = 1 << 26;
/// A GPU is measured on rows of this length, and at most so many: 128 MiB.
const SIDE: usize = 1024;
const MOST_ROWS: usize = 1 << 15;

/// For each second, with all of `threads` at work.
#[derive(Clone, Copy)]
pub struct Roofline {
    pub threads: usize,
    /// In `f32`, where a multiply-add is two.
    pub operations: f64,
    pub bytes: f64,
}

impl Roofline {
    pub fn of(device: Device, threads: usize) -> Result<Self> {
        match device {
            Device::Cuda => Self::of_gpu(Target::Cuda),
            Device::Vulkan => Self::of_gpu(Target::Vulkan),
            Device::LocalSync => Self::of_cpu(1),
            _ => Self::of_cpu(threads),
        }
    }

    /// What eyrie's own kernels reach on a large `f32` product, and on a large map.
    fn of_gpu(target: Target) -> Result<Self> {
        let ty = format!("tensor<?x{SIDE}xf32>");
        let weights = format!("tensor<{SIDE}x{SIDE}xf32>");
        let text = format!(
            "func.func @multiply(%a: {ty}, %b: {weights}) -> {ty} {{
               %c = stablehlo.dot %a, %b : ({ty}, {weights}) -> {ty}
               return %c : {ty}
             }}
             func.func @negate(%a: {ty}, %b: {weights}) -> {ty} {{
               %c = stablehlo.negate %a : {ty}
               return %c : {ty}
             }}"
        );
        let module = Model::from_bytes(text.into_bytes())?
            .compile(&Options::default().target(target))?
            .to_module()?;
        let (sender, times) = mpsc::channel();
        let builder = Session::builder().keep_results_on_device();
        let session =
            builder.observe_dispatches(move |_, it| _ = sender.send(it.duration)).build(&module)?;
        let ones = vec![1f32; MOST_ROWS * SIDE];
        let rows_a_second = |name: &str| {
            let (function, mut best) = (session.function(name)?, 0f64);
            for rows in [MOST_ROWS / 64, MOST_ROWS / 8, MOST_ROWS, MOST_ROWS, MOST_ROWS] {
                let view = |rows: usize| TensorView::new(&[rows, SIDE], &ones[..rows * SIDE]);
                function.call(&[view(rows)?, view(SIDE)?])?;
                let time: Duration = times.try_iter().sum();
                best = best.max(rows as f64 / time.as_secs_f64().max(1e-9));
                if time > PATIENCE / 4 {
                    break;
                }
            }
            Result::Ok(best)
        };
        let operations = rows_a_second("multiply")? * (2 * SIDE * SIDE) as f64;
        let bytes = rows_a_second("negate")? * (2 * SIDE * size_of::<f32>()) as f64;
        Ok(Self { threads: 1, operations, bytes })
    }

    fn of_cpu(threads: usize) -> Result<Self> {
        let stopped = |cause: &dyn std::fmt::Display| {
            Failure::new(Status::Stopped, format!("cannot measure the roofline: {cause}"))
        };
        let pool = Pool::new(threads).map_err(|cause| stopped(&cause))?;
        let (isa, pieces) = (Isa::best(), threads * PIECES);
        let time = best_time(&pool, pieces, |_| _ = peak::multiply_add(isa, SPINS));
        let operations = (2 * peak::multiply_add(isa, SPINS) * pieces) as f64 / time;

        // Pages of zeros would all be one page, which stays in cache.
        let mut words = Vec::new();
        words.try_reserve_exact(WORDS).map_err(|cause| stopped(&cause))?;
        while words.len() < WORDS {
            words.extend_from_slice(&[1; 1 << 10]);
        }
        let length = WORDS / pieces;
        let time = best_time(&pool, pieces, |n| peak::read(&words[n * length..][..length]));
        Ok(Self { threads, operations, bytes: (size_of::<u64>() * length * pieces) as f64 / time })
    }

    /// The seconds that so much work takes at the nearer limit.
    pub fn least_time(&self, operations: f64, bytes: f64) -> f64 {
        (operations / self.operations).max(bytes / self.bytes)
    }

    pub fn is_memory_bound(&self, operations: f64, bytes: f64) -> bool {
        bytes / self.bytes > operations / self.operations
    }
}

fn best_time(pool: &Pool, pieces: usize, piece: impl Fn(usize) + Sync) -> f64 {
    let (begun, mut best) = (Instant::now(), Duration::MAX);
    while begun.elapsed() < PATIENCE || best == Duration::MAX {
        let start = Instant::now();
        pool.for_each(pieces as u32, &|_, numbers| numbers.for_each(|n| piece(n as usize)));
        best = best.min(start.elapsed());
    }
    best.as_secs_f64()
}
