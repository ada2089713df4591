//! Where a call's time goes: [recorded](record) calls, summed up and set against the
//! [roofline], and then shown as a [table], as [json], as a [trace] or as a [page].

pub mod json;
mod memory;
pub mod page;
mod record;
mod roofline;
pub mod table;
pub mod trace;

use std::collections::{BTreeMap, HashMap};

pub use self::memory::MemoryPlan;
pub use self::record::{Recorder, Site, Timeline};
pub use self::roofline::Roofline;

/// Many calls of one function. Times are in seconds.
pub struct Profile {
    /// The function and its inputs.
    title: String,
    roofline: Roofline,
    sites: HashMap<i64, Site>,
    calls: usize,
    median: Timeline,
    /// The slowest first.
    rows: Vec<Row>,
    /// The median time outside dispatches.
    host: f64,
    memory: MemoryPlan,
}

/// The dispatches of one kernel on equal sizes, such as those of identical layers, in one call.
#[derive(Default)]
struct Row {
    /// In the order in which they first ran.
    sites: Vec<i64>,
    count: usize,
    time: f64,
    /// The part of `time` in which there was one workgroup, and so one thread.
    serial: f64,
    operations: f64,
    bytes: f64,
    /// Of the largest dispatch.
    workgroups: [u32; 3],
}

impl Profile {
    pub fn new(
        title: String,
        roofline: Roofline,
        sites: HashMap<i64, Site>,
        mut calls: Vec<Timeline>,
        memory: MemoryPlan,
    ) -> Self {
        let host = median(calls.iter().map(Timeline::host_time).collect());
        let times = site_times(&calls);
        calls.sort_by(|a, b| a.duration.total_cmp(&b.duration));
        let (count, median) = (calls.len(), calls.swap_remove(calls.len() / 2));

        let mut by_site = HashMap::<i64, Row>::new();
        let mut order = Vec::new();
        for event in &median.events {
            let row = by_site.entry(event.site).or_insert_with(|| {
                order.push(event.site);
                Row::default()
            });
            let serial = if event.workgroups == [1; 3] { event.duration } else { 0.0 };
            let (time, workgroups) = (event.duration, event.workgroups);
            let (operations, bytes) = (event.operations as f64, event.bytes as f64);
            row.absorb(Row {
                sites: Vec::new(),
                count: 1,
                time,
                serial,
                operations,
                bytes,
                workgroups,
            });
        }
        let mut rows = BTreeMap::<_, Row>::new();
        for site in order {
            let mut row = by_site.remove(&site).expect("every site in the order has run");
            // One call is noisy, so each site takes its own median time.
            row.serial *= times[&site] / row.time.max(f64::MIN_POSITIVE);
            (row.time, row.sites) = (times[&site], vec![site]);
            let alike = (&sites[&site].kernel, row.workgroups, row.operations.to_bits());
            rows.entry(alike).or_default().absorb(row);
        }
        let mut rows = Vec::from_iter(rows.into_values());
        rows.sort_by(|a, b| b.time.total_cmp(&a.time));
        Self { title, roofline, sites, calls: count, median, rows, host, memory }
    }

    /// The time that shares are shares of.
    fn whole(&self) -> f64 {
        (self.host + self.sum(|row| row.time)).max(f64::MIN_POSITIVE)
    }

    /// The share of the time in which only one thread could work.
    fn serial_share(&self) -> f64 {
        (self.host + self.sum(|row| row.serial)) / self.whole()
    }

    /// How long the call would take if every dispatch ran at the roofline.
    fn least_time(&self) -> f64 {
        self.sum(|row| self.roofline.least_time(row.operations, row.bytes))
    }

    fn roofline_share(&self, row: &Row) -> f64 {
        row.rate(self.roofline.least_time(row.operations, row.bytes))
    }

    fn first_site(&self, row: &Row) -> &Site {
        &self.sites[&row.sites[0]]
    }

    fn sum(&self, figure: impl Fn(&Row) -> f64) -> f64 {
        self.rows.iter().map(figure).fold(0.0, |sum, figure| sum + figure)
    }
}

impl Row {
    fn absorb(&mut self, other: Row) {
        self.sites.extend(other.sites);
        self.count += other.count;
        self.time += other.time;
        self.serial += other.serial;
        self.operations += other.operations;
        self.bytes += other.bytes;
        if total(other.workgroups) > total(self.workgroups) {
            self.workgroups = other.workgroups;
        }
    }

    /// `amount` for each second. A clock cannot tell less than a nanosecond.
    fn rate(&self, amount: f64) -> f64 {
        amount / self.time.max(1e-9)
    }
}

/// For each site, the median over the calls in which it ran of all its time in one call.
fn site_times(calls: &[Timeline]) -> HashMap<i64, f64> {
    let mut samples = HashMap::<i64, Vec<f64>>::new();
    for (site, time) in calls.iter().flat_map(Timeline::site_times) {
        samples.entry(site).or_default().push(time);
    }
    samples.into_iter().map(|(site, times)| (site, median(times))).collect()
}

/// The middle one of some figures, which must not be none.
fn median(mut figures: Vec<f64>) -> f64 {
    let middle = figures.len() / 2;
    *figures.select_nth_unstable_by(middle, f64::total_cmp).1
}

fn total(workgroups: [u32; 3]) -> u64 {
    workgroups.into_iter().map(u64::from).product()
}
