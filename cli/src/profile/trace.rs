//! The median call in the Trace Event format, which Perfetto opens. Its times are in microseconds.

use serde_json::{Value, json};

use super::Profile;

pub fn of(profile: &Profile) -> Value {
    let slice = |name: &str, start: f64, duration: f64, details: Value| {
        let (start, duration) = (1e6 * start, 1e6 * duration);
        json!({ "name": name, "ph": "X", "pid": 1, "tid": 1, "ts": start, "dur": duration, "args": details })
    };
    let call = slice(&profile.title, 0.0, profile.median.duration, json!({}));
    let dispatches = profile.median.events.iter().map(|event| {
        let site = &profile.sites[&event.site];
        let details = json!({
            "kernel": site.kernel,
            "nodes": super::json::nodes(site),
            "flops": event.operations,
            "bytes": event.bytes,
            "workgroups": event.workgroups,
        });
        slice(&site.kinds(), event.start, event.duration, details)
    });
    json!({ "traceEvents": Vec::from_iter([call].into_iter().chain(dispatches)) })
}
