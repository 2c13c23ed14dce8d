//! `VkSurfaceKHR`, and what can be asked about one.

use ash::vk;
use device::Result;
use device::image::MAX_SIZE;
use vulkanalia_sys::SwapchainCreateFlagsKHR as SwapchainFlags;

use super::frame::Order;
use super::registry;
use crate::abi::{Allocator, Chain, entry_points, enumerate, enumerate_with, newer, newest};
use crate::physical_device::PhysicalDevice;

entry_points! {
    PFN_vkDestroySurfaceKHR => destroy ["VK_KHR_surface"];
    PFN_vkGetPhysicalDeviceSurfaceSupportKHR => support ["VK_KHR_surface"];
    PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR => capabilities ["VK_KHR_surface"];
    PFN_vkGetPhysicalDeviceSurfaceCapabilities2KHR => capabilities2 ["VK_KHR_get_surface_capabilities2"];
    PFN_vkGetPhysicalDeviceSurfaceFormatsKHR => formats ["VK_KHR_surface"];
    PFN_vkGetPhysicalDeviceSurfaceFormats2KHR => formats2 ["VK_KHR_get_surface_capabilities2"];
    PFN_vkGetPhysicalDeviceSurfacePresentModesKHR => present_modes ["VK_KHR_surface"];
    PFN_vkGetPhysicalDevicePresentRectanglesKHR => present_rectangles ["VK_KHR_swapchain", "VK_KHR_device_group"];
    PFN_vkGetDeviceGroupPresentCapabilitiesKHR => group_capabilities ["VK_KHR_swapchain", "VK_KHR_device_group"];
    PFN_vkGetDeviceGroupSurfacePresentModesKHR => group_present_modes ["VK_KHR_swapchain", "VK_KHR_device_group"];
}

/// The formats of swapchain images, the preferred first.
pub(super) const FORMATS: [(vk::Format, Order); 4] = [
    (vk::Format::B8G8R8A8_UNORM, Order::Bgra),
    (vk::Format::B8G8R8A8_SRGB, Order::Bgra),
    (vk::Format::R8G8B8A8_UNORM, Order::Rgba),
    (vk::Format::R8G8B8A8_SRGB, Order::Rgba),
];

/// A swapchain can switch freely among these.
const PRESENT_MODES: [vk::PresentModeKHR; 5] = [
    vk::PresentModeKHR::FIFO,
    vk::PresentModeKHR::FIFO_RELAXED,
    vk::PresentModeKHR::MAILBOX,
    vk::PresentModeKHR::IMMEDIATE,
    newer::FIFO_LATEST_READY,
];

fn destroy(_: vk::Instance, surface: vk::SurfaceKHR, _: Allocator) {
    registry::destroy(surface);
}

fn support(_: vk::PhysicalDevice, _: u32, surface: vk::SurfaceKHR, out: &mut vk::Bool32) -> Result<()> {
    *out = match registry::window(surface) {
        Ok(window) => window.is_supported()?.into(),
        Err(error) => {
            // Another device may well reach this window, so the program must get to ask it.
            log::warn!("cannot present: {error}");
            vk::FALSE
        }
    };
    Ok(())
}

fn capabilities(_: vk::PhysicalDevice, surface: vk::SurfaceKHR, out: &mut vk::SurfaceCapabilitiesKHR) -> Result<()> {
    use vk::ImageUsageFlags as Usage;
    let window = registry::window(surface)?;
    let extent = window.extent()?;
    let or_square = |side| {
        extent.unwrap_or(vk::Extent2D {
            width: side,
            height: side,
        })
    };
    *out = vk::SurfaceCapabilitiesKHR {
        min_image_count: 2,
        max_image_count: 0,
        current_extent: or_square(u32::MAX),
        min_image_extent: or_square(1),
        max_image_extent: or_square(MAX_SIZE),
        max_image_array_layers: 1,
        supported_transforms: vk::SurfaceTransformFlagsKHR::IDENTITY,
        current_transform: vk::SurfaceTransformFlagsKHR::IDENTITY,
        supported_composite_alpha: window.composite_alpha(),
        supported_usage_flags: Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST
            | Usage::SAMPLED
            | Usage::STORAGE
            | Usage::COLOR_ATTACHMENT
            | Usage::INPUT_ATTACHMENT,
    };
    Ok(())
}

fn capabilities2(
    physical: vk::PhysicalDevice,
    info: &vk::PhysicalDeviceSurfaceInfo2KHR,
    out: &mut vk::SurfaceCapabilities2KHR,
) -> Result<()> {
    capabilities(physical, info.surface, &mut out.surface_capabilities)?;
    let vk::SurfaceCapabilitiesKHR {
        min_image_extent,
        max_image_extent,
        ..
    } = out.surface_capabilities;
    // SAFETY: valid usage.
    if let Some(protected) = unsafe { out.find_mut::<vk::SurfaceProtectedCapabilitiesKHR>() } {
        protected.supports_protected = vk::FALSE;
    }
    // SAFETY: valid usage.
    if let Some(ids) = unsafe { out.find_mut::<newer::SurfaceCapabilitiesPresentId2>() } {
        ids.present_id2_supported = vk::TRUE;
    }
    // SAFETY: valid usage.
    if let Some(waits) = unsafe { out.find_mut::<newer::SurfaceCapabilitiesPresentWait2>() } {
        waits.present_wait2_supported = vk::TRUE;
    }
    // SAFETY: valid usage.
    if let Some(flags) = unsafe { out.find_mut::<newest::SwapchainFlagsSurfaceCapabilities>() } {
        flags.swapchain_supported_flags = swapchain_flags();
    }
    // SAFETY: valid usage.
    if let Some(scaling) = unsafe { out.find_mut::<vk::SurfacePresentScalingCapabilitiesEXT>() } {
        let unscaled = vk::SurfacePresentScalingCapabilitiesEXT {
            p_next: scaling.p_next,
            ..Default::default()
        };
        *scaling = unscaled
            .min_scaled_image_extent(min_image_extent)
            .max_scaled_image_extent(max_image_extent);
    }
    // SAFETY: valid usage.
    if let Some(compatible) = unsafe { out.find_mut::<vk::SurfacePresentModeCompatibilityEXT>() } {
        // The mode asked about must be among the answers, however few there is room for.
        // SAFETY: valid usage.
        let asked = unsafe { info.find::<vk::SurfacePresentModeEXT>() }.map(|mode| mode.present_mode);
        let modes = asked
            .into_iter()
            .chain(PRESENT_MODES.into_iter().filter(|&mode| Some(mode) != asked));
        // SAFETY: valid usage: the array has room for its count.
        let _incomplete = unsafe { enumerate(modes, &mut compatible.present_mode_count, compatible.p_present_modes) };
    }
    Ok(())
}

fn swapchain_flags() -> vk::SwapchainCreateFlagsKHR {
    let flags = SwapchainFlags::MUTABLE_FORMAT
        | SwapchainFlags::DEFERRED_MEMORY_ALLOCATION
        | SwapchainFlags::PRESENT_ID_2
        | SwapchainFlags::PRESENT_WAIT_2;
    vk::SwapchainCreateFlagsKHR::from_raw(flags.bits()) | newest::MULTISAMPLED_RENDER_TO_SWAPCHAIN
}

/// Pixels reach the window as they are. It takes them for sRGB, unless the program has told it otherwise itself.
fn surface_formats(physical: &PhysicalDevice) -> impl Iterator<Item = vk::SurfaceFormatKHR> {
    let knows_more = physical.enabled.extensions.contains(&"VK_EXT_swapchain_colorspace");
    let more = knows_more.then_some(vk::ColorSpaceKHR::PASS_THROUGH_EXT);
    let spaces = std::iter::once(vk::ColorSpaceKHR::SRGB_NONLINEAR).chain(more);
    spaces.flat_map(|color_space| FORMATS.map(|(format, _)| vk::SurfaceFormatKHR { format, color_space }))
}

fn formats(
    physical: &PhysicalDevice,
    _: vk::SurfaceKHR,
    count: &mut u32,
    out: *mut vk::SurfaceFormatKHR,
) -> vk::Result {
    // SAFETY: valid usage: `out` has room for `count`.
    unsafe { enumerate(surface_formats(physical), count, out) }
}

fn formats2(
    physical: &PhysicalDevice,
    _: &vk::PhysicalDeviceSurfaceInfo2KHR,
    count: &mut u32,
    out: *mut vk::SurfaceFormat2KHR,
) -> vk::Result {
    // SAFETY: valid usage: `out` has room for `count`.
    unsafe {
        enumerate_with(surface_formats(physical), count, out, |out, format| {
            out.surface_format = format
        })
    }
}

fn present_modes(
    _: vk::PhysicalDevice,
    _: vk::SurfaceKHR,
    count: &mut u32,
    out: *mut vk::PresentModeKHR,
) -> vk::Result {
    // SAFETY: valid usage: `out` has room for `count`.
    unsafe { enumerate(PRESENT_MODES, count, out) }
}

fn present_rectangles(
    _: vk::PhysicalDevice,
    surface: vk::SurfaceKHR,
    count: &mut u32,
    out: *mut vk::Rect2D,
) -> Result<vk::Result> {
    let whole = registry::window(surface)?.extent()?.unwrap_or(vk::Extent2D {
        width: u32::MAX,
        height: u32::MAX,
    });
    // SAFETY: valid usage: `out` has room for `count`.
    Ok(unsafe { enumerate([whole.into()], count, out) })
}

fn group_capabilities(_: vk::Device, out: &mut vk::DeviceGroupPresentCapabilitiesKHR) {
    out.present_mask = std::array::from_fn(|device| (device == 0).into());
    out.modes = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
}

fn group_present_modes(_: vk::Device, _: vk::SurfaceKHR, out: &mut vk::DeviceGroupPresentModeFlagsKHR) {
    *out = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
}
