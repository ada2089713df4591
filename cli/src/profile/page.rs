//! A profile as one page that needs nothing else. `page.js` draws it from the data put in here.

use std::collections::HashMap;

use serde_json::json;

use super::Profile;

pub fn of(profile: &Profile) -> String {
    let rows = profile.rows.iter().enumerate();
    let places: HashMap<i64, [usize; 2]> = rows
        .flat_map(|(n, row)| row.sites.iter().enumerate().map(move |(k, &site)| (site, [n, k])))
        .collect();
    let timeline = profile.median.events.iter().map(|event| {
        json!({ "at": places[&event.site], "start": 1e3 * event.start, "ms": 1e3 * event.duration })
    });
    let memory = profile.memory.tenants.iter().map(|tenant| {
        json!({
            "at": places.get(&tenant.site),
            "buffer": tenant.buffer,
            "offset": tenant.offset,
            "bytes": tenant.bytes,
            "first": tenant.first,
            "last": tenant.last,
        })
    });
    let mut data = super::json::of(profile);
    data["timeline"] = timeline.collect();
    data["memory"] = memory.collect();
    data["steps"] = profile.memory.dispatches.into();
    // In JSON a `<` can only be in a string, and without one no name can end its element.
    let data = data.to_string().replace('<', "\\u003c");
    let (style, script) = (include_str!("page.css"), include_str!("page.js"));
    format!(include_str!("page.html"), style = style, data = data, script = script)
}
