//! The structures and constants that are newer than both `ash` and `vulkanalia-sys`, as Vulkan 1.4.360 has them.

use std::ffi::c_void;

use ash::vk;
use vulkanalia_sys::{DeviceAddressRangeEXT as AddressRange, StridedDeviceAddressRangeKHR as StridedRange};

/// `VkAddressCommandFlagsKHR`: what the memory is also used for, which changes nothing here.
pub type AddressFlags = vk::Flags;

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

    DeviceMemoryCopy = tag(319, 0) {
        src_range: AddressRange, src_flags: AddressFlags, dst_range: AddressRange, dst_flags: AddressFlags,
    }
    CopyDeviceMemoryInfo = tag(319, 1) { region_count: u32, regions: *const DeviceMemoryCopy }
    DeviceMemoryImageCopy = tag(319, 2) {
        address_range: AddressRange, address_flags: AddressFlags, address_row_length: u32, address_image_height: u32,
        image_subresource: vk::ImageSubresourceLayers, image_layout: vk::ImageLayout, image_offset: vk::Offset3D,
        image_extent: vk::Extent3D,
    }
    CopyDeviceMemoryImageInfo = tag(319, 3) {
        image: vk::Image, region_count: u32, regions: *const DeviceMemoryImageCopy,
    }
    DeviceAddressCommandsFeatures = tag(319, 6) { device_address_commands: vk::Bool32 }
    BindIndexBuffer3Info = tag(319, 7) {
        address_range: AddressRange, address_flags: AddressFlags, index_type: vk::IndexType,
    }
    BindVertexBuffer3Info = tag(319, 8) {
        set_stride: vk::Bool32, address_range: StridedRange, address_flags: AddressFlags,
    }
    DrawIndirect2Info = tag(319, 9) { address_range: StridedRange, address_flags: AddressFlags, draw_count: u32 }
    DrawIndirectCount2Info = tag(319, 10) {
        address_range: StridedRange, address_flags: AddressFlags, count_address_range: AddressRange,
        count_address_flags: AddressFlags, max_draw_count: u32,
    }
    DispatchIndirect2Info = tag(319, 11) { address_range: AddressRange, address_flags: AddressFlags }
    ConditionalRenderingBeginInfo2 = tag(319, 12) {
        address_range: AddressRange, address_flags: AddressFlags, flags: vk::ConditionalRenderingFlagsEXT,
    }
    BindTransformFeedbackBuffer2Info = tag(319, 13) { address_range: AddressRange, address_flags: AddressFlags }
    AccelerationStructureCreateInfo2 = tag(319, 15) {
        create_flags: vk::AccelerationStructureCreateFlagsKHR, address_range: AddressRange, address_flags: AddressFlags,
        ty: vk::AccelerationStructureTypeKHR,
    }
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
