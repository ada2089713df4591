//! A profile for the terminal.

use std::io::{self, Write};

use super::{Profile, Roofline, Row, total};
use crate::terminal::{count, inert};

/// A longer list of kinds is cut short.
const WIDEST_KINDS: usize = 40;

pub fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let Roofline { threads, operations, bytes } = profile.roofline;
    let (whole, least) = (profile.whole(), profile.least_time());
    writeln!(out, "{}", inert(&profile.title))?;
    writeln!(
        out,
        "median {:.3} ms over {}; {:.3} ms at the roofline; {:.1}% serial",
        1e3 * profile.median.duration,
        count(profile.calls, "call"),
        1e3 * least,
        100.0 * profile.serial_share(),
    )?;
    let (operations, bytes, threads) = (operations / 1e9, bytes / 1e9, count(threads, "thread"));
    writeln!(out, "roofline with {threads}: {operations:.0} GFLOP/s, {bytes:.1} GB/s\n")?;
    writeln!(out, "       ms  share  count  GFLOP/s    GB/s  roofline  workgroups  dispatch")?;
    for row in &profile.rows {
        let is_memory = profile.roofline.is_memory_bound(row.operations, row.bytes);
        writeln!(
            out,
            "{:9.3} {:5.1}% {:6} {:8.1} {:7.1} {:4.0}% {} {:11}  {}",
            1e3 * row.time,
            100.0 * row.time / whole,
            row.count,
            row.rate(row.operations) / 1e9,
            row.rate(row.bytes) / 1e9,
            100.0 * profile.roofline_share(row),
            if is_memory { "mem" } else { "fma" },
            total(row.workgroups),
            inert(&label(profile, row)),
        )?;
    }
    let share = 100.0 * profile.host / whole;
    writeln!(out, "{:9.3} {share:5.1}% {:47}(host)", 1e3 * profile.host, "")
}

/// `k3 3136x64x576 Conv+Relu "conv1"`: the kernel, its largest loop nest, and its first nodes.
fn label(profile: &Profile, row: &Row) -> String {
    let site = profile.first_site(row);
    let mut words = site.kernel.split('_');
    let (entry, extents) =
        (words.next().unwrap_or_default(), words.next_back().unwrap_or_default());
    let mut kinds = site.kinds();
    if let Some((end, _)) = kinds.char_indices().nth(WIDEST_KINDS) {
        kinds.replace_range(end.., "…");
    }
    let name = site.nodes.first().map_or("", |(_, name)| name);
    format!("{entry} {extents} {kinds} \"{name}\"")
}
