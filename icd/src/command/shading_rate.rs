//! `VK_KHR_fragment_shading_rate`: the rates that there are, and the pipeline's own.

use ash::vk::{self, FragmentShadingRateCombinerOpKHR as Combiner};
use device::command::CommandBuffer;
use device::image::SAMPLE_COUNTS;
use device::state::ShadingRate;

use crate::abi::{entry_points, enumerate_with};
use crate::pipelines::state::shading;

entry_points! {
    PFN_vkGetPhysicalDeviceFragmentShadingRatesKHR => rates ["VK_KHR_fragment_shading_rate"];
    PFN_vkCmdSetFragmentShadingRateKHR => set ["VK_KHR_fragment_shading_rate"];
}

/// Vulkan wants the widest first, and of those the highest.
fn rates(_: vk::PhysicalDevice, count: &mut u32, out: *mut vk::PhysicalDeviceFragmentShadingRateKHR) -> vk::Result {
    let describe = |out: &mut vk::PhysicalDeviceFragmentShadingRateKHR, rate: ShadingRate| {
        let [width, height] = rate.size();
        out.fragment_size = vk::Extent2D { width, height };
        out.sample_counts = if rate == ShadingRate::FULL {
            vk::SampleCountFlags::from_raw(!0)
        } else {
            SAMPLE_COUNTS
        };
    };
    // SAFETY: valid usage: `out` is null or has room for `count`.
    unsafe { enumerate_with(ShadingRate::ALL.into_iter().rev(), count, out, describe) }
}

fn set(commands: &mut CommandBuffer, size: &vk::Extent2D, combiners: &[Combiner; 2]) {
    commands.state_mut().shading = shading(*size, *combiners);
}
