//! `eyrie devices`.

use clap::Args;
use eyrie_runtime::Device;
use serde_json::json;

use crate::failure::Result;
use crate::flags::ReportFlags;
use crate::terminal::{inert, print};

#[derive(Args)]
#[command(after_help = "Examples:
  eyrie devices --json")]
pub struct Flags {
    #[command(flatten)]
    report: ReportFlags,
}

pub fn execute(flags: &Flags) -> Result<()> {
    let mut probed = Device::ALL.iter().map(|device| {
        let prefix = format!("the device {device} cannot be used: ");
        (device, device.probe().map_err(|error| error.to_string().replace(&prefix, "")))
    });
    if flags.report.json {
        let devices = probed.map(|(device, outcome)| match outcome {
            Ok(hardware) => {
                json!({ "name": device.to_string(), "usable": true, "hardware": hardware })
            }
            Err(reason) => json!({ "name": device.to_string(), "usable": false, "reason": reason }),
        });
        return print(json!({ "devices": Vec::from_iter(devices) }));
    }
    probed.try_for_each(|(device, outcome)| {
        let text = outcome.unwrap_or_else(|reason| format!("not usable: {reason}"));
        print(format_args!("{device:<12}{}", inert(&text)))
    })
}
