//! Tunes a function's dispatches where they run: in whole calls, with the caches as those leave them.
//!
//! Each round compiles one module in which every family of dispatches tries a configuration of its
//! own, and calls it in turn with the default module, so that a drift in the machine's speed cancels.

mod search;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use eyrie_compiler::internal::tuning::{Configuration, Family, Tunable};
use eyrie_runtime::internal::SignatureExt;
use eyrie_runtime::{Module, Session, Signature, Value};

use self::search::Search;
use crate::failure::Result;
use crate::flags::DeviceFlags;
use crate::profile::{Recorder, Site};
use crate::program::{Callee, Loaded};
use crate::terminal::{count, inert};
use crate::values::{describe, tensors};

/// How long a round measures, if its fewest calls take less.
const ROUND: Duration = Duration::from_millis(300);
const FEWEST_CALLS: usize = 4;
/// Enough for any quartile, and few enough to keep.
const MOST_CALLS: usize = 2000;
/// A configuration is written only if it takes less than this share of the default's time.
const WORTH_KEEPING: f64 = 0.98;

/// A module, ready to be called and timed.
pub struct Contender {
    callee: Callee,
    recorder: Recorder,
}

pub struct Tuner<'a> {
    tunable: &'a Tunable,
    default: &'a Contender,
    inputs: &'a [Value],
    start_up: &'a dyn Fn(Option<&str>) -> Result<Contender>,
    searches: Vec<Search>,
    /// The time of each family and of the whole call, by default, when that was last measured.
    times: Times,
    rounds: usize,
}

pub struct Outcome {
    pub script: String,
    pub summary: String,
    /// How long a call takes without the script.
    pub call_seconds: f64,
    pub saved_seconds: f64,
    /// Of a call with the best configurations.
    pub results: Vec<Value>,
}

/// The time of each site in one call, and that of the call.
type Sample = (HashMap<i64, f64>, f64);

/// In seconds.
#[derive(Default)]
struct Times {
    families: Vec<f64>,
    whole: f64,
}

impl Contender {
    pub fn new(module: &Module, function: Option<&str>, device: &DeviceFlags) -> Result<Self> {
        let recorder = Recorder::default();
        let loaded = Loaded::start(module, device, recorder.attach(Session::builder()))?;
        Ok(Self { callee: loaded.callee(function)?, recorder })
    }

    pub fn signature(&self) -> &Signature {
        self.callee.signature()
    }
}

impl<'a> Tuner<'a> {
    pub fn new(
        tunable: &'a Tunable,
        default: &'a Contender,
        inputs: &'a [Value],
        start_up: &'a dyn Fn(Option<&str>) -> Result<Contender>,
    ) -> Result<Self> {
        let (_, first) = default.recorder.call(&default.callee.bind(inputs))?;
        let ran = first.site_times();
        // The parts of a sequence or an optional are not these tensors, so sizes are then guessed.
        let plain = inputs.iter().filter(|_| default.signature().is_plain()).flat_map(tensors);
        let mut families =
            tunable.families(default.signature(), &Vec::from_iter(plain.map(|it| it.shape())));
        families.retain(|family| family.sites.iter().any(|site| ran.contains_key(site)));
        let searches = families.into_iter().map(Search::new).collect();
        Ok(Self {
            tunable,
            default,
            inputs,
            start_up,
            searches,
            times: Times::default(),
            rounds: 0,
        })
    }

    /// Runs one round.
    pub fn try_once(&mut self) -> Result<()> {
        let proposals = Vec::from_iter(self.searches.iter_mut().map(Search::propose));
        let (ratios, _) = self.compare(&proposals, ROUND)?;
        for ((search, proposal), ratio) in self.searches.iter_mut().zip(proposals).zip(ratios) {
            search.record(proposal, ratio);
        }
        self.rounds += 1;
        Ok(())
    }

    pub fn progress(&self) -> String {
        let gains = self
            .searches
            .iter()
            .zip(&self.times.families)
            .map(|(search, time)| time * (1.0 - search.best().1));
        format!(
            "{}, about {:.1}% faster",
            count(self.rounds, "round"),
            100.0 * gains.sum::<f64>() / self.times.whole
        )
    }

    /// Measures the best configurations afresh, since some were only lucky, and keeps those that win again.
    pub fn confirm(mut self, patience: Duration) -> Result<Outcome> {
        let best = Vec::from_iter(self.searches.iter().map(|search| search.best().0));
        let (ratios, results) = self.compare(&best, patience / 2)?;
        let (sites, mut saved, mut kept) = (self.default.recorder.sites(), 0.0, Vec::new());
        for (n, Search { family, .. }) in self.searches.iter().enumerate() {
            let (time, ratio) = (self.times.families[n], ratios[n]);
            if best[n] != family.chosen && ratio < WORTH_KEEPING {
                saved += time * (1.0 - ratio);
                kept.push((family, best[n], comment(family, &sites, [time, time * ratio])));
            }
        }
        let (signature, whole) = (self.default.signature(), self.times.whole);
        let summary = format!(
            "after {}, {} of {} ran faster, by {:.3} ms of a call's {:.3} ms ({:.1}%)",
            count(self.rounds, "round"),
            kept.len(),
            count(self.searches.len(), "kernel"),
            1e3 * saved,
            1e3 * whole,
            100.0 * saved / whole,
        );
        let types = Vec::from_iter(self.inputs.iter().map(describe)).join(", ");
        let header = format!("// Tuned for {}({types}):\n// {summary}.\n", inert(signature.name()));
        let script = header + &self.tunable.script(signature, &kept);
        Ok(Outcome { script, summary, call_seconds: whole, saved_seconds: saved, results })
    }

    /// Each family's time with these configurations over its default time, and a call's results.
    fn compare(
        &mut self,
        configurations: &[Configuration],
        patience: Duration,
    ) -> Result<(Vec<f64>, Vec<Value>)> {
        let changed = self
            .searches
            .iter()
            .zip(configurations)
            .filter(|(search, it)| search.family.chosen != **it);
        let changed =
            Vec::from_iter(changed.map(|(search, it)| (&search.family, *it, String::new())));
        let rival =
            (self.start_up)(Some(&self.tunable.script(self.default.signature(), &changed)))?;
        let results = rival.callee.bind(self.inputs)()?;

        let (start, mut samples) = (Instant::now(), [Vec::new(), Vec::new()]);
        while samples[0].len() < FEWEST_CALLS
            || start.elapsed() < patience && samples[0].len() < MOST_CALLS
        {
            for (contender, samples) in [self.default, &rival].into_iter().zip(&mut samples) {
                // The second call finds in cache whatever a module that ran alone would.
                samples.extend([self.time(contender)?, self.time(contender)?]);
            }
        }
        let [default, rival] = samples.map(|samples| self.typical(&samples));
        let ratios = rival
            .families
            .iter()
            .zip(&default.families)
            .map(|(new, old)| new / old.max(1e-9))
            .collect();
        self.times = default;
        Ok((ratios, results))
    }

    fn time(&self, contender: &Contender) -> Result<Sample> {
        let (_, call) = contender.recorder.call(&contender.callee.bind(self.inputs))?;
        Ok((call.site_times(), call.duration))
    }

    /// Each site counts with its own quartile, so an interruption spoils one figure and not a sum.
    fn typical(&self, samples: &[Sample]) -> Times {
        let of_site =
            |site| lower_quartile(samples, |(times, _)| times.get(site).copied().unwrap_or(0.0));
        let families =
            self.searches.iter().map(|search| search.family.sites.iter().map(of_site).sum());
        Times { families: families.collect(), whole: lower_quartile(samples, |(_, whole)| *whole) }
    }
}

/// Whatever else the machine does only ever adds time, so this is steadier than a median.
fn lower_quartile(samples: &[Sample], figure: impl Fn(&Sample) -> f64) -> f64 {
    let mut figures = Vec::from_iter(samples.iter().map(figure));
    *figures.select_nth_unstable_by((samples.len() - 1) / 4, f64::total_cmp).1
}

/// `k3_conv_3136x64x576: 1.210 to 1.090 ms, from tile_sizes = [48, 64], register_rows = 6`.
fn comment(family: &Family, sites: &HashMap<i64, Site>, times: [f64; 2]) -> String {
    let kernel =
        family.sites.iter().filter_map(|site| sites.get(site)).map(|site| &*site.kernel).max();
    let [before, after] = times.map(|time| 1e3 * time);
    let Configuration { rows, columns, register_rows, .. } = family.chosen;
    let tile = Vec::from_iter(rows.into_iter().chain(columns));
    let registers =
        register_rows.map(|rows| format!(", register_rows = {rows}")).unwrap_or_default();
    let kernel = inert(kernel.unwrap_or_default());
    format!("{kernel}: {before:.3} to {after:.3} ms, from tile_sizes = {tile:?}{registers}")
}
