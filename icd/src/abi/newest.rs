//! The structures and constants that are newer than both `ash` and `vulkanalia-sys`, as Vulkan 1.4.360 has them.

use std::ffi::c_void;

use ash::vk;

/// The `sType` that the registry gives as an offset within the extension of this number.
const fn tag(extension: i32, offset: i32) -> vk::StructureType {
    vk::StructureType::from_raw(1_000_000_000 + (extension - 1) * 1000 + offset)
}

/// Declares structures that start with `sType` and `pNext`: `Name = tag(..) { member: Type, ... }`.
macro_rules! structures {
    ($($name:ident = $tag:ident $number:tt { $($member:ident: $ty:ty),* $(,)? })*) => {$(
        #[repr(C)]
        #[derive(Debug)]
        pub struct $name {
            pub s_type: vk::StructureType,
            pub next: *mut c_void,
            $(pub $member: $ty,)*
        }

        // SAFETY: it starts with `sType` and `pNext`.
        unsafe impl vk::TaggedStructure for $name {
            const STRUCTURE_TYPE: vk::StructureType = $tag $number;
        }

        impl Default for $name {
            fn default() -> Self {
                Self {
                    s_type: $tag $number,
                    next: std::ptr::null_mut(),
                    $($member: Default::default(),)*
                }
            }
        }
    )*};
}

structures! {
    PrimitiveRestartIndexFeatures = tag(679, 0) { primitive_restart_index: vk::Bool32 }

    MultisampledRenderToSwapchainFeatures = tag(617, 0) { multisampled_render_to_swapchain: vk::Bool32 }
    SwapchainFlagsSurfaceCapabilities = tag(617, 1) { swapchain_supported_flags: vk::SwapchainCreateFlagsKHR }

    Maintenance11Features = tag(658, 0) { maintenance11: vk::Bool32 }
    OptimalImageTransferGranularity = tag(658, 1) { optimal_image_transfer_granularity: vk::Extent3D }
}

pub const MULTISAMPLED_RENDER_TO_SWAPCHAIN: vk::SwapchainCreateFlagsKHR = vk::SwapchainCreateFlagsKHR::from_raw(1 << 8);

#[test]
fn a_structure_is_laid_out_and_numbered_as_those_of_the_registry() {
    use std::mem::offset_of;
    type Peer = vulkanalia_sys::PhysicalDevicePrivateDataFeatures;
    assert_eq!(size_of::<Maintenance11Features>(), size_of::<Peer>());
    assert_eq!(offset_of!(Maintenance11Features, next), offset_of!(Peer, next));
    assert_eq!(
        offset_of!(Maintenance11Features, maintenance11),
        offset_of!(Peer, private_data)
    );
    assert_eq!(tag(296, 0).as_raw(), Peer::default().s_type.as_raw());
}
