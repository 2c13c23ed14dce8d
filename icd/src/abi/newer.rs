//! The structures, commands and constants that are newer than `ash`.
//!
//! They come from `vulkanalia-sys`, which is generated from a later registry. This module fits them to `ash`'s traits
//! and handles.

#![expect(non_camel_case_types, reason = "Vulkan's names")]

use std::ffi::c_void;
use std::ops::{Deref, DerefMut};

use ash::vk;
use vulkanalia_sys::{self as registry, FormatFeatureFlags2 as FormatFeatures};

/// The types of all commands: those of `ash`, and the newer ones.
pub mod commands {
    pub use ash::vk::*;
    use vulkanalia_sys as registry;

    /// A command of the registry, with `ash`'s handle for its command buffer.
    pub trait Recorded {
        type InAsh;
    }

    impl<T> Recorded for unsafe extern "system" fn(registry::CommandBuffer, T) {
        type InAsh = unsafe extern "system" fn(CommandBuffer, T);
    }

    type InAsh<T> = <T as Recorded>::InAsh;

    pub type PFN_vkCmdEndRendering2KHR = InAsh<registry::PFN_vkCmdEndRendering2KHR>;
    pub type PFN_vkCmdCopyMemoryIndirectKHR = InAsh<registry::PFN_vkCmdCopyMemoryIndirectKHR>;
    pub type PFN_vkCmdCopyMemoryToImageIndirectKHR = InAsh<registry::PFN_vkCmdCopyMemoryToImageIndirectKHR>;
    pub type PFN_vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV =
        unsafe extern "system" fn(
            PhysicalDevice,
            *mut u32,
            *mut registry::CooperativeMatrixFlexibleDimensionsPropertiesNV,
        ) -> Result;
    /// Newer than `vulkanalia-sys` too.
    pub type PFN_vkCmdSetPrimitiveRestartIndexEXT = unsafe extern "system" fn(CommandBuffer, u32);
}

pub const DEPTH_COPIES: vk::FormatFeatureFlags2 = format_features(
    FormatFeatures::DEPTH_COPY_ON_COMPUTE_QUEUE_KHR.union(FormatFeatures::DEPTH_COPY_ON_TRANSFER_QUEUE_KHR),
);
pub const STENCIL_COPIES: vk::FormatFeatureFlags2 = format_features(
    FormatFeatures::STENCIL_COPY_ON_COMPUTE_QUEUE_KHR.union(FormatFeatures::STENCIL_COPY_ON_TRANSFER_QUEUE_KHR),
);
pub const COPY_IMAGE_INDIRECT_DST: vk::FormatFeatureFlags2 =
    format_features(FormatFeatures::COPY_IMAGE_INDIRECT_DST_KHR);

const fn format_features(features: FormatFeatures) -> vk::FormatFeatureFlags2 {
    vk::FormatFeatureFlags2::from_raw(features.bits())
}

/// An image in one of the newer structures, as `ash`'s handle.
pub fn image(handle: registry::Image) -> vk::Image {
    vk::Handle::from_raw(registry::Handle::as_raw(handle))
}

/// Wraps structures of the registry, so that they can be found in a chain: `Name = Structure as S_TYPE;`.
macro_rules! chained {
    ($($name:ident = $structure:ident as $tag:ident;)*) => {
        $(
            #[repr(transparent)]
            pub struct $name(registry::$structure);

            // SAFETY: it starts with `sType` and `pNext`, and the test below checks that the tag is its own.
            unsafe impl vk::TaggedStructure for $name {
                const STRUCTURE_TYPE: vk::StructureType =
                    vk::StructureType::from_raw(registry::StructureType::$tag.as_raw());
            }

            impl Deref for $name {
                type Target = registry::$structure;

                fn deref(&self) -> &Self::Target {
                    &self.0
                }
            }

            impl DerefMut for $name {
                fn deref_mut(&mut self) -> &mut Self::Target {
                    &mut self.0
                }
            }
        )*

        #[test]
        fn each_structure_has_its_own_tag() {
            $(assert_eq!(registry::$structure::default().s_type, registry::StructureType::$tag);)*
        }
    };
}

chained! {
    Vulkan14Properties = PhysicalDeviceVulkan14Properties as PHYSICAL_DEVICE_VULKAN_1_4_PROPERTIES;
    ComputeShaderDerivativesProperties = PhysicalDeviceComputeShaderDerivativesPropertiesKHR
        as PHYSICAL_DEVICE_COMPUTE_SHADER_DERIVATIVES_PROPERTIES_KHR;
    CooperativeMatrix2Properties = PhysicalDeviceCooperativeMatrix2PropertiesNV
        as PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_PROPERTIES_NV;
    HostImageCopyProperties = PhysicalDeviceHostImageCopyProperties as PHYSICAL_DEVICE_HOST_IMAGE_COPY_PROPERTIES;
    LayeredApiPropertiesList = PhysicalDeviceLayeredApiPropertiesListKHR
        as PHYSICAL_DEVICE_LAYERED_API_PROPERTIES_LIST_KHR;
    LegacyVertexAttributesProperties = PhysicalDeviceLegacyVertexAttributesPropertiesEXT
        as PHYSICAL_DEVICE_LEGACY_VERTEX_ATTRIBUTES_PROPERTIES_EXT;
    Maintenance7Properties = PhysicalDeviceMaintenance7PropertiesKHR as PHYSICAL_DEVICE_MAINTENANCE_7_PROPERTIES_KHR;
    Maintenance9Properties = PhysicalDeviceMaintenance9PropertiesKHR as PHYSICAL_DEVICE_MAINTENANCE_9_PROPERTIES_KHR;
    Maintenance10Properties = PhysicalDeviceMaintenance10PropertiesKHR as PHYSICAL_DEVICE_MAINTENANCE_10_PROPERTIES_KHR;
    PipelineRobustnessProperties = PhysicalDevicePipelineRobustnessProperties
        as PHYSICAL_DEVICE_PIPELINE_ROBUSTNESS_PROPERTIES;
    QueueFamilyOwnershipTransferProperties = QueueFamilyOwnershipTransferPropertiesKHR
        as QUEUE_FAMILY_OWNERSHIP_TRANSFER_PROPERTIES_KHR;
    ResolveImageModeInfo = ResolveImageModeInfoKHR as RESOLVE_IMAGE_MODE_INFO_KHR;
}

impl ResolveImageModeInfo {
    /// The mode for colour or depth, and the mode for stencil.
    pub fn modes(&self) -> [vk::ResolveModeFlags; 2] {
        [self.resolve_mode, self.stencil_resolve_mode].map(|mode| vk::ResolveModeFlags::from_raw(mode.bits()))
    }
}

/// `VkPhysicalDevicePrimitiveRestartIndexFeaturesEXT`, which is newer than `vulkanalia-sys` too.
#[repr(C)]
#[derive(Debug)]
pub struct PrimitiveRestartIndexFeatures {
    pub s_type: vk::StructureType,
    pub next: *mut c_void,
    pub primitive_restart_index: vk::Bool32,
}

impl Default for PrimitiveRestartIndexFeatures {
    fn default() -> Self {
        let s_type = vk::StructureType::from_raw(1_000_678_000);
        Self {
            s_type,
            next: std::ptr::null_mut(),
            primitive_restart_index: vk::FALSE,
        }
    }
}

#[test]
fn the_structure_typed_by_hand_is_laid_out_as_others_with_one_feature() {
    use std::mem::offset_of;
    type Peer = registry::PhysicalDevicePrivateDataFeatures;
    assert_eq!(size_of::<PrimitiveRestartIndexFeatures>(), size_of::<Peer>());
    assert_eq!(offset_of!(PrimitiveRestartIndexFeatures, next), offset_of!(Peer, next));
    assert_eq!(
        offset_of!(PrimitiveRestartIndexFeatures, primitive_restart_index),
        offset_of!(Peer, private_data)
    );
}
