//! The driver on a real adapter, under the validation layers.

mod kernels;
mod layers;
mod limits;

use std::sync::LazyLock;

use eyrie_hal::conformance::Subject;
use eyrie_hal_wgpu::VulkanDevice;

static PLAIN: LazyLock<VulkanDevice> = LazyLock::new(|| layers::validated(|_| {}));

/// The suite's transfers exceed its bindings and its buffers, and its offsets are misaligned there.
static CRAMPED: LazyLock<VulkanDevice> = LazyLock::new(|| {
    layers::validated(|limits| {
        limits.max_storage_buffer_binding_size = 1 << 15;
        limits.max_buffer_size = 100_000;
        limits.min_storage_buffer_offset_alignment = 256;
    })
});

fn subject(connection: &VulkanDevice) -> Subject {
    let device = connection.sibling();
    let kernels = kernels::load(&device, &kernels::program()).unwrap();
    Subject { device: Box::new(device), kernels }
}

mod plain {
    eyrie_hal::conformance_tests!(
        #[ignore = "needs Vulkan and its validation layers"]
        super::subject(&super::PLAIN)
    );
}

mod cramped {
    eyrie_hal::conformance_tests!(
        #[ignore = "needs Vulkan and its validation layers"]
        super::subject(&super::CRAMPED)
    );
}
