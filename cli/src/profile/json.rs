//! A profile for programs.

use serde_json::{Value, json};

use super::{Profile, Row, Site};

pub fn of(profile: &Profile) -> Value {
    json!({
        "call": profile.title,
        "calls": profile.calls,
        "threads": profile.roofline.threads,
        "peak_gflops": profile.roofline.operations / 1e9,
        "peak_gbps": profile.roofline.bytes / 1e9,
        "median_ms": 1e3 * profile.median.duration,
        "roofline_ms": 1e3 * profile.least_time(),
        "host_ms": 1e3 * profile.host,
        "serial_share": profile.serial_share(),
        "dispatches": Vec::from_iter(profile.rows.iter().map(|row| dispatch(profile, row))),
    })
}

fn dispatch(profile: &Profile, row: &Row) -> Value {
    let is_memory = profile.roofline.is_memory_bound(row.operations, row.bytes);
    json!({
        "kernel": profile.first_site(row).kernel,
        "count": row.count,
        "ms": 1e3 * row.time,
        "share": row.time / profile.whole(),
        "flops": row.operations,
        "bytes": row.bytes,
        "gflops": row.rate(row.operations) / 1e9,
        "gbps": row.rate(row.bytes) / 1e9,
        "roofline_share": profile.roofline_share(row),
        "bound": if is_memory { "memory" } else { "compute" },
        "workgroups": row.workgroups,
        "sources": Vec::from_iter(row.sites.iter().map(|site| nodes(&profile.sites[site]))),
    })
}

pub fn nodes(site: &Site) -> Value {
    site.nodes.iter().map(|(kind, name)| json!({ "kind": kind, "name": name })).collect()
}
