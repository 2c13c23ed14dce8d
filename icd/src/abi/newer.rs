//! The structures, commands and constants that are newer than `ash`.
//!
//! They come from `vulkanalia-sys`, which is generated from a later registry. This module fits them to `ash`'s traits
//! and handles.

#![expect(non_camel_case_types, reason = "Vulkan's names")]

use std::ops::{Deref, DerefMut};

use ash::vk;
use vulkanalia_sys::{self as registry, FormatFeatureFlags2 as FormatFeatures};

/// The types of all commands: those of `ash`, and the newer ones.
pub mod commands {
    pub use ash::vk::*;
    use vulkanalia_sys as registry;

    use crate::abi::newest;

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

    /// Declares commands with `ash`'s handles and the registry's structures.
    macro_rules! mixed {
        ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
            $(pub type $name = unsafe extern "system" fn($($parameter),*) $(-> $result)?;)*
        };
    }

    type Callbacks = *const AllocationCallbacks<'static>;
    type CaptureRanges = *const newest::BindTransformFeedbackBuffer2Info;

    mixed! {
        PFN_vkWaitForPresent2KHR(Device, SwapchainKHR, *const registry::PresentWait2InfoKHR) -> Result;

        PFN_vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV(
            PhysicalDevice, *mut u32, *mut registry::CooperativeMatrixFlexibleDimensionsPropertiesNV
        ) -> Result;

        PFN_vkGetPipelineKeyKHR(
            Device, *const registry::PipelineCreateInfoKHR, *mut registry::PipelineBinaryKeyKHR
        ) -> Result;
        PFN_vkCreatePipelineBinariesKHR(
            Device, *const registry::PipelineBinaryCreateInfoKHR, Callbacks, *mut registry::PipelineBinaryHandlesInfoKHR
        ) -> Result;
        PFN_vkDestroyPipelineBinaryKHR(Device, super::PipelineBinary, Callbacks);
        PFN_vkGetPipelineBinaryDataKHR(
            Device, *const registry::PipelineBinaryDataInfoKHR, *mut registry::PipelineBinaryKeyKHR, *mut usize,
            *mut std::ffi::c_void
        ) -> Result;
        PFN_vkReleaseCapturedPipelineDataKHR(
            Device, *const registry::ReleaseCapturedPipelineDataInfoKHR, Callbacks
        ) -> Result;

        PFN_vkCreateIndirectCommandsLayoutEXT(
            Device, *const registry::IndirectCommandsLayoutCreateInfoEXT, Callbacks, *mut super::IndirectCommandsLayout
        ) -> Result;
        PFN_vkDestroyIndirectCommandsLayoutEXT(Device, super::IndirectCommandsLayout, Callbacks);
        PFN_vkCreateIndirectExecutionSetEXT(
            Device, *const registry::IndirectExecutionSetCreateInfoEXT, Callbacks, *mut super::IndirectExecutionSet
        ) -> Result;
        PFN_vkDestroyIndirectExecutionSetEXT(Device, super::IndirectExecutionSet, Callbacks);
        PFN_vkUpdateIndirectExecutionSetPipelineEXT(
            Device, super::IndirectExecutionSet, u32, *const registry::WriteIndirectExecutionSetPipelineEXT
        );
        PFN_vkUpdateIndirectExecutionSetShaderEXT(
            Device, super::IndirectExecutionSet, u32, *const registry::WriteIndirectExecutionSetShaderEXT
        );
        PFN_vkGetGeneratedCommandsMemoryRequirementsEXT(
            Device, *const registry::GeneratedCommandsMemoryRequirementsInfoEXT, *mut MemoryRequirements2<'static>
        );
        PFN_vkCmdPreprocessGeneratedCommandsEXT(CommandBuffer, *const registry::GeneratedCommandsInfoEXT, CommandBuffer);
        PFN_vkCmdExecuteGeneratedCommandsEXT(CommandBuffer, Bool32, *const registry::GeneratedCommandsInfoEXT);

        PFN_vkGetPhysicalDeviceDescriptorSizeEXT(PhysicalDevice, DescriptorType) -> DeviceSize;
        PFN_vkWriteSamplerDescriptorsEXT(
            Device, u32, *const SamplerCreateInfo<'static>, *const registry::HostAddressRangeEXT
        ) -> Result;
        PFN_vkWriteResourceDescriptorsEXT(
            Device, u32, *const registry::ResourceDescriptorInfoEXT, *const registry::HostAddressRangeEXT
        ) -> Result;
        PFN_vkCmdBindSamplerHeapEXT(CommandBuffer, *const registry::BindHeapInfoEXT);
        PFN_vkCmdBindResourceHeapEXT(CommandBuffer, *const registry::BindHeapInfoEXT);
        PFN_vkCmdPushDataEXT(CommandBuffer, *const registry::PushDataInfoEXT);
        PFN_vkRegisterCustomBorderColorEXT(
            Device, *const SamplerCustomBorderColorCreateInfoEXT<'static>, Bool32, *mut u32
        ) -> Result;
        PFN_vkUnregisterCustomBorderColorEXT(Device, u32);
        PFN_vkGetImageOpaqueCaptureDataEXT(Device, u32, *const Image, *mut registry::HostAddressRangeEXT) -> Result;
    }

    // These are newer than `vulkanalia-sys` too.
    mixed! {
        PFN_vkCmdSetPrimitiveRestartIndexEXT(CommandBuffer, u32);

        PFN_vkCmdBindIndexBuffer3KHR(CommandBuffer, *const newest::BindIndexBuffer3Info);
        PFN_vkCmdBindVertexBuffers3KHR(CommandBuffer, u32, u32, *const newest::BindVertexBuffer3Info);
        PFN_vkCmdDrawIndirect2KHR(CommandBuffer, *const newest::DrawIndirect2Info);
        PFN_vkCmdDrawIndexedIndirect2KHR(CommandBuffer, *const newest::DrawIndirect2Info);
        PFN_vkCmdDrawMeshTasksIndirect2EXT(CommandBuffer, *const newest::DrawIndirect2Info);
        PFN_vkCmdDrawIndirectCount2KHR(CommandBuffer, *const newest::DrawIndirectCount2Info);
        PFN_vkCmdDrawIndexedIndirectCount2KHR(CommandBuffer, *const newest::DrawIndirectCount2Info);
        PFN_vkCmdDrawMeshTasksIndirectCount2EXT(CommandBuffer, *const newest::DrawIndirectCount2Info);
        PFN_vkCmdDispatchIndirect2KHR(CommandBuffer, *const newest::DispatchIndirect2Info);
        PFN_vkCmdBeginConditionalRendering2EXT(CommandBuffer, *const newest::ConditionalRenderingBeginInfo2);
        PFN_vkCmdBindTransformFeedbackBuffers2EXT(CommandBuffer, u32, u32, CaptureRanges);
        PFN_vkCmdBeginTransformFeedback2EXT(CommandBuffer, u32, u32, CaptureRanges);
        PFN_vkCmdEndTransformFeedback2EXT(CommandBuffer, u32, u32, CaptureRanges);
        PFN_vkCmdDrawIndirectByteCount2EXT(CommandBuffer, u32, u32, CaptureRanges, u32, u32);
        PFN_vkCmdCopyMemoryKHR(CommandBuffer, *const newest::CopyDeviceMemoryInfo);
        PFN_vkCmdCopyMemoryToImageKHR(CommandBuffer, *const newest::CopyDeviceMemoryImageInfo);
        PFN_vkCmdCopyImageToMemoryKHR(CommandBuffer, *const newest::CopyDeviceMemoryImageInfo);
        PFN_vkCmdUpdateMemoryKHR(
            CommandBuffer, *const registry::DeviceAddressRangeEXT, Flags, DeviceSize, *const std::ffi::c_void
        );
        PFN_vkCmdFillMemoryKHR(CommandBuffer, *const registry::DeviceAddressRangeEXT, Flags, u32);
        PFN_vkCmdCopyQueryPoolResultsToMemoryKHR(
            CommandBuffer, QueryPool, u32, u32, *const registry::StridedDeviceAddressRangeKHR, Flags, QueryResultFlags
        );
        PFN_vkCreateAccelerationStructure2KHR(
            Device, *const newest::AccelerationStructureCreateInfo2, Callbacks, *mut AccelerationStructureKHR
        ) -> Result;
    }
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

pub const FIFO_LATEST_READY: vk::PresentModeKHR =
    vk::PresentModeKHR::from_raw(registry::PresentModeKHR::FIFO_LATEST_READY.as_raw());
pub const CAPTURE_DATA: vk::PipelineCreateFlags2KHR =
    vk::PipelineCreateFlags2KHR::from_raw(registry::PipelineCreateFlags2::CAPTURE_DATA_KHR.bits());
pub const DESCRIPTOR_HEAP: vk::PipelineCreateFlags2KHR =
    vk::PipelineCreateFlags2KHR::from_raw(registry::PipelineCreateFlags2::DESCRIPTOR_HEAP_EXT.bits());
pub const SHADER_DESCRIPTOR_HEAP: vk::ShaderCreateFlagsEXT =
    vk::ShaderCreateFlagsEXT::from_raw(registry::ShaderCreateFlagsEXT::DESCRIPTOR_HEAP.bits());
pub const PIPELINE_BINARY_MISSING: vk::Result =
    vk::Result::from_raw(registry::Result::PIPELINE_BINARY_MISSING_KHR.as_raw());
pub const ERROR_NOT_ENOUGH_SPACE: vk::Result =
    vk::Result::from_raw(registry::Result::ERROR_NOT_ENOUGH_SPACE_KHR.as_raw());

/// A handle of the registry, which newer structures hold.
pub trait RegistryHandle {
    /// The same handle with `ash`'s trait.
    type InAsh;

    /// Converts the handle.
    fn in_ash(self) -> Self::InAsh;
}

/// Pairs handles of the registry with those of `ash`. After `new`, with those that `ash` lacks, which it declares.
macro_rules! handles {
    ($($theirs:ident => $ours:ty;)*) => {$(
        impl RegistryHandle for registry::$theirs {
            type InAsh = $ours;

            fn in_ash(self) -> $ours {
                vk::Handle::from_raw(registry::Handle::as_raw(self))
            }
        }
    )*};
    ($(new $theirs:ident => $ours:ident;)*) => {$(
        #[repr(transparent)]
        #[derive(Clone, Copy, Default)]
        pub struct $ours(u64);

        impl vk::Handle for $ours {
            const TYPE: vk::ObjectType = vk::ObjectType::from_raw(<registry::$theirs as registry::Handle>::TYPE.as_raw());

            fn as_raw(self) -> u64 {
                self.0
            }

            fn from_raw(raw: u64) -> Self {
                Self(raw)
            }
        }

        handles!($theirs => $ours;);
    )*};
}

handles! {
    Image => vk::Image;
    Pipeline => vk::Pipeline;
    ShaderEXT => vk::ShaderEXT;
}

handles! {
    new IndirectCommandsLayoutEXT => IndirectCommandsLayout;
    new IndirectExecutionSetEXT => IndirectExecutionSet;
    new PipelineBinaryKHR => PipelineBinary;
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
    DescriptorHeapProperties = PhysicalDeviceDescriptorHeapPropertiesEXT
        as PHYSICAL_DEVICE_DESCRIPTOR_HEAP_PROPERTIES_EXT;
    GeneratedCommandsProperties = PhysicalDeviceDeviceGeneratedCommandsPropertiesEXT
        as PHYSICAL_DEVICE_DEVICE_GENERATED_COMMANDS_PROPERTIES_EXT;
    HostImageCopyProperties = PhysicalDeviceHostImageCopyProperties as PHYSICAL_DEVICE_HOST_IMAGE_COPY_PROPERTIES;
    InheritanceDescriptorHeapInfo = CommandBufferInheritanceDescriptorHeapInfoEXT
        as COMMAND_BUFFER_INHERITANCE_DESCRIPTOR_HEAP_INFO_EXT;
    LayeredApiPropertiesList = PhysicalDeviceLayeredApiPropertiesListKHR
        as PHYSICAL_DEVICE_LAYERED_API_PROPERTIES_LIST_KHR;
    LegacyVertexAttributesProperties = PhysicalDeviceLegacyVertexAttributesPropertiesEXT
        as PHYSICAL_DEVICE_LEGACY_VERTEX_ATTRIBUTES_PROPERTIES_EXT;
    Maintenance7Properties = PhysicalDeviceMaintenance7PropertiesKHR as PHYSICAL_DEVICE_MAINTENANCE_7_PROPERTIES_KHR;
    Maintenance9Properties = PhysicalDeviceMaintenance9PropertiesKHR as PHYSICAL_DEVICE_MAINTENANCE_9_PROPERTIES_KHR;
    Maintenance10Properties = PhysicalDeviceMaintenance10PropertiesKHR as PHYSICAL_DEVICE_MAINTENANCE_10_PROPERTIES_KHR;
    PipelineBinaryInfo = PipelineBinaryInfoKHR as PIPELINE_BINARY_INFO_KHR;
    PipelineBinaryProperties = PhysicalDevicePipelineBinaryPropertiesKHR
        as PHYSICAL_DEVICE_PIPELINE_BINARY_PROPERTIES_KHR;
    PipelineRobustnessProperties = PhysicalDevicePipelineRobustnessProperties
        as PHYSICAL_DEVICE_PIPELINE_ROBUSTNESS_PROPERTIES;
    PresentId2 = PresentId2KHR as PRESENT_ID_2_KHR;
    QueueFamilyOwnershipTransferProperties = QueueFamilyOwnershipTransferPropertiesKHR
        as QUEUE_FAMILY_OWNERSHIP_TRANSFER_PROPERTIES_KHR;
    ResolveImageModeInfo = ResolveImageModeInfoKHR as RESOLVE_IMAGE_MODE_INFO_KHR;
    ShaderMappingInfo = ShaderDescriptorSetAndBindingMappingInfoEXT
        as SHADER_DESCRIPTOR_SET_AND_BINDING_MAPPING_INFO_EXT;
    SurfaceCapabilitiesPresentId2 = SurfaceCapabilitiesPresentId2KHR as SURFACE_CAPABILITIES_PRESENT_ID_2_KHR;
    SurfaceCapabilitiesPresentWait2 = SurfaceCapabilitiesPresentWait2KHR as SURFACE_CAPABILITIES_PRESENT_WAIT_2_KHR;
}

impl ResolveImageModeInfo {
    /// The mode for colour or depth, and the mode for stencil.
    pub fn modes(&self) -> [vk::ResolveModeFlags; 2] {
        [self.resolve_mode, self.stencil_resolve_mode].map(|mode| vk::ResolveModeFlags::from_raw(mode.bits()))
    }
}
