//! Devices under the validation layers, whose first word fails the test.

use std::cell::RefCell;
use std::sync::Once;

use eyrie_hal_wgpu::VulkanDevice;
use log::{Level, LevelFilter, Log, Metadata, Record};

thread_local! {
    /// What the layers have said, while a test expects them to speak.
    static EXPECTED: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

struct Listener;

impl Log for Listener {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn log(&self, record: &Record) {
        if !record.target().starts_with("wgpu_hal::vulkan") {
            return;
        }
        let text = record.args().to_string();
        let is_complaint = record.level() <= Level::Warn && text.contains("VALIDATION");
        if !is_complaint && !text.contains("unable to find layer") {
            return;
        }
        // A panic would not get through the layers, nor from the queue's thread to the test.
        EXPECTED.with_borrow_mut(|expected| match expected {
            Some(said) => said.push(text),
            None => {
                let _ = std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes());
                std::process::exit(1);
            }
        });
    }

    fn flush(&self) {}
}

/// A connection of its own, to a device with no higher limits than these.
pub fn validated(limits: impl FnOnce(&mut wgpu::Limits)) -> VulkanDevice {
    static LISTEN: Once = Once::new();
    LISTEN.call_once(|| {
        log::set_logger(&Listener).unwrap();
        log::set_max_level(LevelFilter::Debug);
    });
    VulkanDevice::validated(limits).unwrap()
}

/// What the layers say during `fault`, on this thread.
pub fn complaints(fault: impl FnOnce()) -> Vec<String> {
    EXPECTED.set(Some(Vec::new()));
    fault();
    EXPECTED.take().unwrap_or_default()
}
