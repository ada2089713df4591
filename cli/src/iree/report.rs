//! Timings, in the forms of Google Benchmark's reports.

use serde_json::json;

use super::print::general;
use crate::terminal::inert;

#[derive(Clone, Copy)]
pub enum Format {
    Console,
    Json,
    Csv,
}

/// One repetition.
#[derive(Clone, Copy)]
pub struct Sample {
    pub iterations: u64,
    /// An iteration's wall time and processor time in seconds, and the iterations in a second.
    pub figures: [f64; 3],
}

type Statistic = fn(&[f64]) -> f64;

const STATISTICS: [(&str, Statistic); 4] =
    [("mean", mean), ("median", median), ("stddev", deviation), (VARIATION, variation)];
/// The one statistic that is a ratio, and has no unit.
const VARIATION: &str = "cv";

fn mean(xs: &[f64]) -> f64 {
    xs.iter().sum::<f64>() / xs.len() as f64
}

fn median(xs: &[f64]) -> f64 {
    let mut xs = xs.to_vec();
    xs.sort_by(f64::total_cmp);
    xs[(xs.len() - 1) / 2].midpoint(xs[xs.len() / 2])
}

fn deviation(xs: &[f64]) -> f64 {
    let mean = mean(xs);
    (xs.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / (xs.len() - 1) as f64).sqrt()
}

fn variation(xs: &[f64]) -> f64 {
    deviation(xs) / mean(xs)
}

struct Row {
    run_name: String,
    family: usize,
    repetitions: usize,
    kind: Kind,
    /// With its times in the report's unit.
    sample: Sample,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Repetition(usize),
    Aggregate(&'static str),
}

impl Row {
    fn name(&self) -> String {
        match self.kind {
            Kind::Repetition(_) => self.run_name.clone(),
            Kind::Aggregate(statistic) => format!("{}_{statistic}", self.run_name),
        }
    }
}

pub struct Report {
    unit: &'static str,
    units_in_a_second: f64,
    rows: Vec<Row>,
}

impl Report {
    pub fn new((unit, units_in_a_second): (&'static str, f64)) -> Self {
        Self { unit, units_in_a_second, rows: Vec::new() }
    }

    pub fn add(&mut self, function: &str, samples: &[Sample]) {
        let family = self.rows.last().map_or(0, |row| row.family + 1);
        let scaled = |&Sample { iterations, figures: [real, cpu, rate] }| {
            let scale = self.units_in_a_second;
            Sample { iterations, figures: [real * scale, cpu * scale, rate] }
        };
        let samples = Vec::from_iter(samples.iter().map(scaled));
        let repetitions = samples.iter().enumerate().map(|(n, s)| (Kind::Repetition(n), *s));
        let aggregates =
            STATISTICS.iter().filter(|_| samples.len() > 1).map(|(name, statistic)| {
                let of =
                    |n: usize| statistic(&Vec::from_iter(samples.iter().map(|s| s.figures[n])));
                let iterations = samples.len() as u64;
                (Kind::Aggregate(name), Sample { iterations, figures: [0, 1, 2].map(of) })
            });
        self.rows.extend(repetitions.chain(aggregates).map(|(kind, sample)| Row {
            run_name: format!("BM_{}/process_time/real_time", inert(function)),
            family,
            repetitions: samples.len(),
            kind,
            sample,
        }));
    }

    pub fn text(&self, format: Format, only_aggregates: bool) -> String {
        let is_hidden = |row: &Row| {
            only_aggregates && row.repetitions > 1 && matches!(row.kind, Kind::Repetition(_))
        };
        let rows = Vec::from_iter(self.rows.iter().filter(|row| !is_hidden(row)));
        match format {
            Format::Console => self.console(&rows),
            Format::Json => self.json(&rows),
            Format::Csv => self.csv(&rows),
        }
    }

    fn console(&self, rows: &[&Row]) -> String {
        let width = rows.iter().map(|row| row.name().len()).max().unwrap_or(0);
        let header = format!(
            "{:width$} {:>13} {:>15} {:>12} UserCounters...",
            "Benchmark", "Time", "CPU", "Iterations"
        );
        let rule = "-".repeat(header.len());
        let mut lines = vec![rule.clone(), header, rule];
        for row in rows {
            let Sample { iterations, figures: [real, cpu, rate] } = row.sample;
            let is_ratio = row.kind == Kind::Aggregate(VARIATION);
            let [real, cpu] = [real, cpu].map(|time| {
                let decimals = [1.0, 10.0, 100.0].iter().filter(|&&bound| time < bound).count();
                match is_ratio {
                    true => format!("{:10.2} %   ", 100.0 * time),
                    false => format!("{time:10.decimals$} {:4}", self.unit),
                }
            });
            let rate = if is_ratio { format!("{:.2}%", 100.0 * rate) } else { per_second(rate) };
            let name = row.name();
            lines.push(format!(
                "{name:width$} {real} {cpu} {iterations:10} items_per_second={rate}"
            ));
        }
        lines.join("\n")
    }

    fn json(&self, rows: &[&Row]) -> String {
        let entry = |row: &&Row| {
            let Sample { iterations, figures: [real, cpu, rate] } = row.sample;
            let mut entry = json!({
                "name": row.name(),
                "family_index": row.family,
                "per_family_instance_index": 0,
                "run_name": row.run_name,
                "run_type": "iteration",
                "repetitions": row.repetitions,
                "threads": 1,
                "iterations": iterations,
                "real_time": real,
                "cpu_time": cpu,
                "time_unit": self.unit,
                "items_per_second": rate,
            });
            match row.kind {
                Kind::Repetition(n) => entry["repetition_index"] = n.into(),
                Kind::Aggregate(statistic) => {
                    let unit = if statistic == VARIATION { "percentage" } else { "time" };
                    entry["run_type"] = "aggregate".into();
                    entry["aggregate_name"] = statistic.into();
                    entry["aggregate_unit"] = unit.into();
                }
            }
            entry
        };
        let context = json!({
            "executable": std::env::args_os().next().map(|name| name.display().to_string()),
            "num_cpus": std::thread::available_parallelism().map_or(1, usize::from),
            "library_version": concat!("eyrie ", env!("CARGO_PKG_VERSION")),
            "json_schema_version": 1,
        });
        let benchmarks = Vec::from_iter(rows.iter().map(entry));
        format!("{:#}", json!({ "context": context, "benchmarks": benchmarks }))
    }

    fn csv(&self, rows: &[&Row]) -> String {
        let mut text = "name,iterations,real_time,cpu_time,time_unit,bytes_per_second,\
                        items_per_second,label,error_occurred,error_message"
            .to_owned();
        for row in rows {
            let [real, cpu, rate] = row.sample.figures.map(|x| general(x).to_lowercase());
            let (name, iterations) = (row.name().replace('"', "\"\""), row.sample.iterations);
            text += &format!("\n\"{name}\",{iterations},{real},{cpu},{},,{rate},,,", self.unit);
        }
        text
    }
}

/// `28.4083k/s`.
fn per_second(rate: f64) -> String {
    let prefixes = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (scale, prefix) = prefixes.into_iter().find(|p| rate >= p.0).unwrap_or((1.0, ""));
    format!("{}{prefix}/s", general(rate / scale).to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repetitions_are_summarised() {
        let sample = |s: f64| Sample { iterations: 7, figures: [s, 100.0 * s, 1.0 / s] };
        let mut report = Report::new(("ms", 1e3));
        report.add("f", &[sample(0.002), sample(0.001), sample(0.006)]);
        let text = report.text(Format::Console, true);
        let rows = text.lines().skip(3).map(|row| Vec::from_iter(row.split_whitespace()).join(" "));
        assert_eq!(
            Vec::from_iter(rows),
            [
                "BM_f/process_time/real_time_mean 3.00 ms 300 ms 3 items_per_second=555.556/s",
                "BM_f/process_time/real_time_median 2.00 ms 200 ms 3 items_per_second=500/s",
                "BM_f/process_time/real_time_stddev 2.65 ms 265 ms 3 items_per_second=419.435/s",
                "BM_f/process_time/real_time_cv 88.19 % 88.19 % 3 items_per_second=75.50%",
            ]
        );
    }
}
