//! Decides what runs together: the `flow` phase.
//!
//! Internal to eyrie.

mod device;
mod policy;
mod regions;
mod stage;

use cranelift_entity::EntitySet;
pub use device::Device;
use eyrie_graph::{Function, OpKind};
pub use regions::{OpId, Refusal, RegionId, Regions};
pub use stage::Stage;

/// Puts every structured operation of `function` in a dispatch.
pub fn form_dispatches(function: &mut Function) {
    form_dispatches_after(function, Device::Cpu, &mut |_| {});
}

/// Like [`form_dispatches`], but for any device, and `script` has each block first. It must close
/// its regions.
pub fn form_dispatches_after(
    function: &mut Function,
    device: Device,
    script: &mut dyn FnMut(&mut Regions),
) {
    let mut constants = EntitySet::new();
    function.body.walk(&mut |op| {
        if let OpKind::Constant(_) | OpKind::Weight(_) = op.kind {
            constants.insert(op.results[0]);
        }
    });
    function.body.for_each_block(&mut |block| {
        let mut regions = Regions::new(block, &mut function.values, &constants);
        script(&mut regions);
        policy::fuse(&mut regions, device);
        regions.finish();
    });
}
