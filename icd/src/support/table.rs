//! The table of extensions and features.
//!
//! A feature structure is its `sType` and the names of its members in order, with `!` before those that we lack.
//! Extensions that share a structure have it in the first of their rows.

use ash::vk::StructureType as S;

use super::{Extension, Features, extension};

/// The instance extensions.
pub const INSTANCE_EXTENSIONS: &[Extension] = &[
    extension("VK_EXT_debug_report", 10),
    extension("VK_EXT_debug_utils", 2),
    extension("VK_EXT_headless_surface", 1),
    extension("VK_EXT_surface_maintenance1", 1),
    extension("VK_KHR_device_group_creation", 1),
    extension("VK_KHR_external_fence_capabilities", 1),
    extension("VK_KHR_external_memory_capabilities", 1),
    extension("VK_KHR_external_semaphore_capabilities", 1),
    extension("VK_KHR_get_physical_device_properties2", 2),
    extension("VK_KHR_get_surface_capabilities2", 1),
    extension("VK_KHR_surface", 25),
    extension("VK_KHR_surface_maintenance1", 1),
    extension("VK_KHR_surface_protected_capabilities", 1),
    extension("VK_KHR_wayland_surface", 6),
    extension("VK_KHR_xcb_surface", 6),
    extension("VK_KHR_xlib_surface", 6),
];

/// `VkPhysicalDeviceFeatures`, which is also the body of `VkPhysicalDeviceFeatures2`.
#[rustfmt::skip]
pub const BASE_FEATURES: Features = Features::new(S::PHYSICAL_DEVICE_FEATURES_2,
    "robustBufferAccess fullDrawIndexUint32 imageCubeArray independentBlend geometryShader tessellationShader \
     sampleRateShading dualSrcBlend logicOp multiDrawIndirect drawIndirectFirstInstance depthClamp depthBiasClamp \
     fillModeNonSolid depthBounds wideLines largePoints alphaToOne multiViewport samplerAnisotropy \
     textureCompressionETC2 textureCompressionASTC_LDR textureCompressionBC occlusionQueryPrecise \
     pipelineStatisticsQuery vertexPipelineStoresAndAtomics fragmentStoresAndAtomics \
     shaderTessellationAndGeometryPointSize shaderImageGatherExtended shaderStorageImageExtendedFormats \
     shaderStorageImageMultisample shaderStorageImageReadWithoutFormat shaderStorageImageWriteWithoutFormat \
     shaderUniformBufferArrayDynamicIndexing shaderSampledImageArrayDynamicIndexing \
     shaderStorageBufferArrayDynamicIndexing shaderStorageImageArrayDynamicIndexing shaderClipDistance \
     shaderCullDistance shaderFloat64 shaderInt64 shaderInt16 !shaderResourceResidency shaderResourceMinLod \
     !sparseBinding !sparseResidencyBuffer !sparseResidencyImage2D !sparseResidencyImage3D !sparseResidency2Samples \
     !sparseResidency4Samples !sparseResidency8Samples !sparseResidency16Samples !sparseResidencyAliased \
     variableMultisampleRate inheritedQueries");

/// The feature structures of core versions that none of our extensions brings.
#[rustfmt::skip]
pub const CORE_FEATURES: &[Features] = &[
    Features::new(S::PHYSICAL_DEVICE_PROTECTED_MEMORY_FEATURES,
        "!protectedMemory"),
    Features::new(S::PHYSICAL_DEVICE_SHADER_DRAW_PARAMETERS_FEATURES,
        "shaderDrawParameters"),
    Features::new(S::PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
        "storageBuffer16BitAccess uniformAndStorageBuffer16BitAccess storagePushConstant16 storageInputOutput16 \
         multiview multiviewGeometryShader multiviewTessellationShader variablePointersStorageBuffer \
         variablePointers !protectedMemory samplerYcbcrConversion shaderDrawParameters"),
    Features::new(S::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        "samplerMirrorClampToEdge drawIndirectCount storageBuffer8BitAccess uniformAndStorageBuffer8BitAccess \
         storagePushConstant8 shaderBufferInt64Atomics shaderSharedInt64Atomics shaderFloat16 shaderInt8 \
         descriptorIndexing shaderInputAttachmentArrayDynamicIndexing shaderUniformTexelBufferArrayDynamicIndexing \
         shaderStorageTexelBufferArrayDynamicIndexing shaderUniformBufferArrayNonUniformIndexing \
         shaderSampledImageArrayNonUniformIndexing shaderStorageBufferArrayNonUniformIndexing \
         shaderStorageImageArrayNonUniformIndexing shaderInputAttachmentArrayNonUniformIndexing \
         shaderUniformTexelBufferArrayNonUniformIndexing shaderStorageTexelBufferArrayNonUniformIndexing \
         descriptorBindingUniformBufferUpdateAfterBind descriptorBindingSampledImageUpdateAfterBind \
         descriptorBindingStorageImageUpdateAfterBind descriptorBindingStorageBufferUpdateAfterBind \
         descriptorBindingUniformTexelBufferUpdateAfterBind descriptorBindingStorageTexelBufferUpdateAfterBind \
         descriptorBindingUpdateUnusedWhilePending descriptorBindingPartiallyBound \
         descriptorBindingVariableDescriptorCount runtimeDescriptorArray samplerFilterMinmax scalarBlockLayout \
         imagelessFramebuffer uniformBufferStandardLayout shaderSubgroupExtendedTypes separateDepthStencilLayouts \
         hostQueryReset timelineSemaphore bufferDeviceAddress !bufferDeviceAddressCaptureReplay \
         !bufferDeviceAddressMultiDevice vulkanMemoryModel vulkanMemoryModelDeviceScope \
         vulkanMemoryModelAvailabilityVisibilityChains shaderOutputViewportIndex shaderOutputLayer \
         subgroupBroadcastDynamicId"),
    Features::new(S::PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
        "robustImageAccess inlineUniformBlock descriptorBindingInlineUniformBlockUpdateAfterBind \
         pipelineCreationCacheControl privateData shaderDemoteToHelperInvocation shaderTerminateInvocation \
         subgroupSizeControl computeFullSubgroups synchronization2 !textureCompressionASTC_HDR \
         shaderZeroInitializeWorkgroupMemory dynamicRendering shaderIntegerDotProduct maintenance4"),
    Features::new(S::PHYSICAL_DEVICE_TEXTURE_COMPRESSION_ASTC_HDR_FEATURES_EXT,
        "!textureCompressionASTC_HDR"),
    Features::new(S::from_raw(55),
        "globalPriorityQuery shaderSubgroupRotate shaderSubgroupRotateClustered shaderFloatControls2 \
         shaderExpectAssume rectangularLines bresenhamLines smoothLines stippledRectangularLines \
         stippledBresenhamLines stippledSmoothLines vertexAttributeInstanceRateDivisor \
         vertexAttributeInstanceRateZeroDivisor indexTypeUint8 dynamicRenderingLocalRead maintenance5 maintenance6 \
         pipelineProtectedAccess pipelineRobustness hostImageCopy pushDescriptor"),
];

/// The device extensions.
#[rustfmt::skip]
pub const DEVICE_EXTENSIONS: &[Extension] = &[
    extension("VK_ARM_rasterization_order_attachment_access", 1)
        .with(S::PHYSICAL_DEVICE_RASTERIZATION_ORDER_ATTACHMENT_ACCESS_FEATURES_EXT,
            "rasterizationOrderColorAttachmentAccess rasterizationOrderDepthAttachmentAccess \
             rasterizationOrderStencilAttachmentAccess"),
    extension("VK_EXT_4444_formats", 1)
        .with(S::PHYSICAL_DEVICE_4444_FORMATS_FEATURES_EXT, "formatA4R4G4B4 formatA4B4G4R4"),
    extension("VK_EXT_attachment_feedback_loop_dynamic_state", 1)
        .with(S::PHYSICAL_DEVICE_ATTACHMENT_FEEDBACK_LOOP_DYNAMIC_STATE_FEATURES_EXT,
            "attachmentFeedbackLoopDynamicState"),
    extension("VK_EXT_attachment_feedback_loop_layout", 2)
        .with(S::PHYSICAL_DEVICE_ATTACHMENT_FEEDBACK_LOOP_LAYOUT_FEATURES_EXT, "attachmentFeedbackLoopLayout"),
    extension("VK_EXT_blend_operation_advanced", 2)
        .with(S::PHYSICAL_DEVICE_BLEND_OPERATION_ADVANCED_FEATURES_EXT, "advancedBlendCoherentOperations"),
    extension("VK_EXT_border_color_swizzle", 1)
        .with(S::PHYSICAL_DEVICE_BORDER_COLOR_SWIZZLE_FEATURES_EXT, "borderColorSwizzle borderColorSwizzleFromImage"),
    extension("VK_EXT_calibrated_timestamps", 2),
    extension("VK_EXT_color_write_enable", 1)
        .with(S::PHYSICAL_DEVICE_COLOR_WRITE_ENABLE_FEATURES_EXT, "colorWriteEnable"),
    extension("VK_EXT_conditional_rendering", 2)
        .with(S::PHYSICAL_DEVICE_CONDITIONAL_RENDERING_FEATURES_EXT,
            "conditionalRendering inheritedConditionalRendering"),
    extension("VK_EXT_custom_border_color", 12)
        .with(S::PHYSICAL_DEVICE_CUSTOM_BORDER_COLOR_FEATURES_EXT, "customBorderColors customBorderColorWithoutFormat"),
    extension("VK_EXT_depth_bias_control", 1)
        .with(S::PHYSICAL_DEVICE_DEPTH_BIAS_CONTROL_FEATURES_EXT,
            "depthBiasControl leastRepresentableValueForceUnormRepresentation floatRepresentation depthBiasExact"),
    extension("VK_EXT_depth_clip_control", 1)
        .with(S::PHYSICAL_DEVICE_DEPTH_CLIP_CONTROL_FEATURES_EXT, "depthClipControl"),
    extension("VK_EXT_depth_clip_enable", 1)
        .with(S::PHYSICAL_DEVICE_DEPTH_CLIP_ENABLE_FEATURES_EXT, "depthClipEnable"),
    extension("VK_EXT_depth_range_unrestricted", 1),
    extension("VK_EXT_descriptor_buffer", 1)
        .with(S::PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_FEATURES_EXT,
            "descriptorBuffer !descriptorBufferCaptureReplay descriptorBufferImageLayoutIgnored \
             descriptorBufferPushDescriptors"),
    extension("VK_EXT_descriptor_indexing", 2)
        .with(S::PHYSICAL_DEVICE_DESCRIPTOR_INDEXING_FEATURES_EXT,
            "shaderInputAttachmentArrayDynamicIndexing shaderUniformTexelBufferArrayDynamicIndexing \
             shaderStorageTexelBufferArrayDynamicIndexing shaderUniformBufferArrayNonUniformIndexing \
             shaderSampledImageArrayNonUniformIndexing shaderStorageBufferArrayNonUniformIndexing \
             shaderStorageImageArrayNonUniformIndexing shaderInputAttachmentArrayNonUniformIndexing \
             shaderUniformTexelBufferArrayNonUniformIndexing shaderStorageTexelBufferArrayNonUniformIndexing \
             descriptorBindingUniformBufferUpdateAfterBind descriptorBindingSampledImageUpdateAfterBind \
             descriptorBindingStorageImageUpdateAfterBind descriptorBindingStorageBufferUpdateAfterBind \
             descriptorBindingUniformTexelBufferUpdateAfterBind descriptorBindingStorageTexelBufferUpdateAfterBind \
             descriptorBindingUpdateUnusedWhilePending descriptorBindingPartiallyBound \
             descriptorBindingVariableDescriptorCount runtimeDescriptorArray"),
    extension("VK_EXT_dynamic_rendering_unused_attachments", 1)
        .with(S::PHYSICAL_DEVICE_DYNAMIC_RENDERING_UNUSED_ATTACHMENTS_FEATURES_EXT,
            "dynamicRenderingUnusedAttachments"),
    extension("VK_EXT_extended_dynamic_state", 1)
        .with(S::PHYSICAL_DEVICE_EXTENDED_DYNAMIC_STATE_FEATURES_EXT, "extendedDynamicState"),
    extension("VK_EXT_extended_dynamic_state2", 1)
        .with(S::PHYSICAL_DEVICE_EXTENDED_DYNAMIC_STATE_2_FEATURES_EXT,
            "extendedDynamicState2 extendedDynamicState2LogicOp extendedDynamicState2PatchControlPoints"),
    extension("VK_EXT_extended_dynamic_state3", 2)
        .with(S::PHYSICAL_DEVICE_EXTENDED_DYNAMIC_STATE_3_FEATURES_EXT,
            "extendedDynamicState3TessellationDomainOrigin extendedDynamicState3DepthClampEnable \
             extendedDynamicState3PolygonMode extendedDynamicState3RasterizationSamples \
             extendedDynamicState3SampleMask extendedDynamicState3AlphaToCoverageEnable \
             extendedDynamicState3AlphaToOneEnable extendedDynamicState3LogicOpEnable \
             extendedDynamicState3ColorBlendEnable extendedDynamicState3ColorBlendEquation \
             extendedDynamicState3ColorWriteMask extendedDynamicState3RasterizationStream \
             !extendedDynamicState3ConservativeRasterizationMode \
             !extendedDynamicState3ExtraPrimitiveOverestimationSize extendedDynamicState3DepthClipEnable \
             extendedDynamicState3SampleLocationsEnable extendedDynamicState3ColorBlendAdvanced \
             extendedDynamicState3ProvokingVertexMode extendedDynamicState3LineRasterizationMode \
             extendedDynamicState3LineStippleEnable extendedDynamicState3DepthClipNegativeOneToOne \
             !extendedDynamicState3ViewportWScalingEnable !extendedDynamicState3ViewportSwizzle \
             !extendedDynamicState3CoverageToColorEnable !extendedDynamicState3CoverageToColorLocation \
             !extendedDynamicState3CoverageModulationMode !extendedDynamicState3CoverageModulationTableEnable \
             !extendedDynamicState3CoverageModulationTable !extendedDynamicState3CoverageReductionMode \
             !extendedDynamicState3RepresentativeFragmentTestEnable !extendedDynamicState3ShadingRateImageEnable"),
    extension("VK_EXT_external_memory_host", 1),
    extension("VK_EXT_fragment_shader_interlock", 1)
        .with(S::PHYSICAL_DEVICE_FRAGMENT_SHADER_INTERLOCK_FEATURES_EXT,
            "fragmentShaderSampleInterlock fragmentShaderPixelInterlock !fragmentShaderShadingRateInterlock"),
    extension("VK_EXT_global_priority", 2),
    extension("VK_EXT_global_priority_query", 1)
        .with(S::PHYSICAL_DEVICE_GLOBAL_PRIORITY_QUERY_FEATURES_KHR, "globalPriorityQuery"),
    extension("VK_EXT_graphics_pipeline_library", 1)
        .with(S::PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT, "graphicsPipelineLibrary"),
    extension("VK_EXT_hdr_metadata", 3),
    extension("VK_EXT_host_image_copy", 1)
        .with(S::PHYSICAL_DEVICE_HOST_IMAGE_COPY_FEATURES_EXT, "hostImageCopy"),
    extension("VK_EXT_host_query_reset", 1)
        .with(S::PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES_EXT, "hostQueryReset"),
    extension("VK_EXT_image_2d_view_of_3d", 1)
        .with(S::PHYSICAL_DEVICE_IMAGE_2D_VIEW_OF_3D_FEATURES_EXT, "image2DViewOf3D sampler2DViewOf3D"),
    extension("VK_EXT_image_robustness", 1)
        .with(S::PHYSICAL_DEVICE_IMAGE_ROBUSTNESS_FEATURES_EXT, "robustImageAccess"),
    extension("VK_EXT_image_sliced_view_of_3d", 1)
        .with(S::PHYSICAL_DEVICE_IMAGE_SLICED_VIEW_OF_3D_FEATURES_EXT, "imageSlicedViewOf3D"),
    extension("VK_EXT_image_view_min_lod", 1)
        .with(S::PHYSICAL_DEVICE_IMAGE_VIEW_MIN_LOD_FEATURES_EXT, "minLod"),
    extension("VK_EXT_index_type_uint8", 1)
        .with(S::PHYSICAL_DEVICE_INDEX_TYPE_UINT8_FEATURES_EXT, "indexTypeUint8"),
    extension("VK_EXT_inline_uniform_block", 1)
        .with(S::PHYSICAL_DEVICE_INLINE_UNIFORM_BLOCK_FEATURES_EXT,
            "inlineUniformBlock descriptorBindingInlineUniformBlockUpdateAfterBind"),
    extension("VK_EXT_legacy_vertex_attributes", 1)
        .with(S::from_raw(1_000_495_000), "legacyVertexAttributes"),
    extension("VK_EXT_line_rasterization", 1)
        .with(S::PHYSICAL_DEVICE_LINE_RASTERIZATION_FEATURES_EXT,
            "rectangularLines bresenhamLines smoothLines stippledRectangularLines stippledBresenhamLines \
             stippledSmoothLines"),
    extension("VK_EXT_load_store_op_none", 1),
    extension("VK_EXT_memory_budget", 1),
    extension("VK_EXT_memory_priority", 1)
        .with(S::PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT, "memoryPriority"),
    extension("VK_EXT_multi_draw", 1)
        .with(S::PHYSICAL_DEVICE_MULTI_DRAW_FEATURES_EXT, "multiDraw"),
    extension("VK_EXT_multisampled_render_to_single_sampled", 1)
        .with(S::PHYSICAL_DEVICE_MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_FEATURES_EXT,
            "multisampledRenderToSingleSampled"),
    extension("VK_EXT_mutable_descriptor_type", 1)
        .with(S::PHYSICAL_DEVICE_MUTABLE_DESCRIPTOR_TYPE_FEATURES_EXT, "mutableDescriptorType"),
    extension("VK_EXT_nested_command_buffer", 1)
        .with(S::PHYSICAL_DEVICE_NESTED_COMMAND_BUFFER_FEATURES_EXT,
            "nestedCommandBuffer nestedCommandBufferRendering nestedCommandBufferSimultaneousUse"),
    extension("VK_EXT_non_seamless_cube_map", 1)
        .with(S::PHYSICAL_DEVICE_NON_SEAMLESS_CUBE_MAP_FEATURES_EXT, "nonSeamlessCubeMap"),
    extension("VK_EXT_pageable_device_local_memory", 1)
        .with(S::PHYSICAL_DEVICE_PAGEABLE_DEVICE_LOCAL_MEMORY_FEATURES_EXT, "pageableDeviceLocalMemory"),
    extension("VK_EXT_pipeline_creation_cache_control", 3)
        .with(S::PHYSICAL_DEVICE_PIPELINE_CREATION_CACHE_CONTROL_FEATURES_EXT, "pipelineCreationCacheControl"),
    extension("VK_EXT_pipeline_creation_feedback", 1),
    extension("VK_EXT_pipeline_protected_access", 1)
        .with(S::PHYSICAL_DEVICE_PIPELINE_PROTECTED_ACCESS_FEATURES_EXT, "pipelineProtectedAccess"),
    extension("VK_EXT_pipeline_robustness", 1)
        .with(S::PHYSICAL_DEVICE_PIPELINE_ROBUSTNESS_FEATURES_EXT, "pipelineRobustness"),
    extension("VK_EXT_post_depth_coverage", 1),
    extension("VK_EXT_primitive_restart_index", 1)
        .with(S::from_raw(1_000_678_000), "primitiveRestartIndex"),
    extension("VK_EXT_primitive_topology_list_restart", 1)
        .with(S::PHYSICAL_DEVICE_PRIMITIVE_TOPOLOGY_LIST_RESTART_FEATURES_EXT,
            "primitiveTopologyListRestart primitiveTopologyPatchListRestart"),
    extension("VK_EXT_primitives_generated_query", 1)
        .with(S::PHYSICAL_DEVICE_PRIMITIVES_GENERATED_QUERY_FEATURES_EXT,
            "primitivesGeneratedQuery primitivesGeneratedQueryWithRasterizerDiscard \
             primitivesGeneratedQueryWithNonZeroStreams"),
    extension("VK_EXT_private_data", 1)
        .with(S::PHYSICAL_DEVICE_PRIVATE_DATA_FEATURES_EXT, "privateData"),
    extension("VK_EXT_provoking_vertex", 1)
        .with(S::PHYSICAL_DEVICE_PROVOKING_VERTEX_FEATURES_EXT,
            "provokingVertexLast transformFeedbackPreservesProvokingVertex"),
    extension("VK_EXT_queue_family_foreign", 1),
    extension("VK_EXT_rasterization_order_attachment_access", 1),
    extension("VK_EXT_robustness2", 1)
        .with(S::PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT, "robustBufferAccess2 robustImageAccess2 nullDescriptor"),
    extension("VK_EXT_sample_locations", 1),
    extension("VK_EXT_sampler_filter_minmax", 2),
    extension("VK_EXT_scalar_block_layout", 1)
        .with(S::PHYSICAL_DEVICE_SCALAR_BLOCK_LAYOUT_FEATURES_EXT, "scalarBlockLayout"),
    extension("VK_EXT_separate_stencil_usage", 1),
    extension("VK_EXT_shader_atomic_float", 1)
        .with(S::PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT,
            "shaderBufferFloat32Atomics shaderBufferFloat32AtomicAdd shaderBufferFloat64Atomics \
             shaderBufferFloat64AtomicAdd shaderSharedFloat32Atomics shaderSharedFloat32AtomicAdd \
             shaderSharedFloat64Atomics shaderSharedFloat64AtomicAdd shaderImageFloat32Atomics \
             shaderImageFloat32AtomicAdd !sparseImageFloat32Atomics !sparseImageFloat32AtomicAdd"),
    extension("VK_EXT_shader_atomic_float2", 1)
        .with(S::PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_2_FEATURES_EXT,
            "shaderBufferFloat16Atomics shaderBufferFloat16AtomicAdd shaderBufferFloat16AtomicMinMax \
             shaderBufferFloat32AtomicMinMax shaderBufferFloat64AtomicMinMax shaderSharedFloat16Atomics \
             shaderSharedFloat16AtomicAdd shaderSharedFloat16AtomicMinMax shaderSharedFloat32AtomicMinMax \
             shaderSharedFloat64AtomicMinMax shaderImageFloat32AtomicMinMax !sparseImageFloat32AtomicMinMax"),
    extension("VK_EXT_shader_demote_to_helper_invocation", 1)
        .with(S::PHYSICAL_DEVICE_SHADER_DEMOTE_TO_HELPER_INVOCATION_FEATURES_EXT, "shaderDemoteToHelperInvocation"),
    extension("VK_EXT_shader_image_atomic_int64", 1)
        .with(S::PHYSICAL_DEVICE_SHADER_IMAGE_ATOMIC_INT64_FEATURES_EXT,
            "shaderImageInt64Atomics !sparseImageInt64Atomics"),
    extension("VK_EXT_shader_object", 1)
        .with(S::PHYSICAL_DEVICE_SHADER_OBJECT_FEATURES_EXT, "shaderObject"),
    extension("VK_EXT_shader_replicated_composites", 1)
        .with(S::from_raw(1_000_564_000), "shaderReplicatedComposites"),
    extension("VK_EXT_shader_stencil_export", 1),
    extension("VK_EXT_shader_subgroup_ballot", 1),
    extension("VK_EXT_shader_subgroup_vote", 1),
    extension("VK_EXT_shader_viewport_index_layer", 1),
    extension("VK_EXT_subgroup_size_control", 2)
        .with(S::PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT, "subgroupSizeControl computeFullSubgroups"),
    extension("VK_EXT_swapchain_maintenance1", 1)
        .with(S::PHYSICAL_DEVICE_SWAPCHAIN_MAINTENANCE_1_FEATURES_EXT, "swapchainMaintenance1"),
    extension("VK_EXT_texel_buffer_alignment", 1)
        .with(S::PHYSICAL_DEVICE_TEXEL_BUFFER_ALIGNMENT_FEATURES_EXT, "texelBufferAlignment"),
    extension("VK_EXT_tooling_info", 1),
    extension("VK_EXT_transform_feedback", 1)
        .with(S::PHYSICAL_DEVICE_TRANSFORM_FEEDBACK_FEATURES_EXT, "transformFeedback geometryStreams"),
    extension("VK_EXT_vertex_attribute_divisor", 3)
        .with(S::PHYSICAL_DEVICE_VERTEX_ATTRIBUTE_DIVISOR_FEATURES_EXT,
            "vertexAttributeInstanceRateDivisor vertexAttributeInstanceRateZeroDivisor"),
    extension("VK_EXT_vertex_input_dynamic_state", 2)
        .with(S::PHYSICAL_DEVICE_VERTEX_INPUT_DYNAMIC_STATE_FEATURES_EXT, "vertexInputDynamicState"),
    extension("VK_EXT_ycbcr_2plane_444_formats", 1)
        .with(S::PHYSICAL_DEVICE_YCBCR_2_PLANE_444_FORMATS_FEATURES_EXT, "ycbcr2plane444Formats"),
    extension("VK_EXT_ycbcr_image_arrays", 1)
        .with(S::PHYSICAL_DEVICE_YCBCR_IMAGE_ARRAYS_FEATURES_EXT, "ycbcrImageArrays"),
    extension("VK_EXT_zero_initialize_device_memory", 1)
        .with(S::from_raw(1_000_620_000), "zeroInitializeDeviceMemory"),
    extension("VK_GOOGLE_decorate_string", 1),
    extension("VK_GOOGLE_hlsl_functionality1", 1),
    extension("VK_GOOGLE_user_type", 1),
    extension("VK_KHR_16bit_storage", 1)
        .with(S::PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES_KHR,
            "storageBuffer16BitAccess uniformAndStorageBuffer16BitAccess storagePushConstant16 storageInputOutput16"),
    extension("VK_KHR_8bit_storage", 1)
        .with(S::PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES_KHR,
            "storageBuffer8BitAccess uniformAndStorageBuffer8BitAccess storagePushConstant8"),
    extension("VK_KHR_bind_memory2", 1),
    extension("VK_KHR_buffer_device_address", 1)
        .with(S::PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES_KHR,
            "bufferDeviceAddress !bufferDeviceAddressCaptureReplay !bufferDeviceAddressMultiDevice"),
    extension("VK_KHR_calibrated_timestamps", 1),
    extension("VK_KHR_compute_shader_derivatives", 1)
        .with(S::PHYSICAL_DEVICE_COMPUTE_SHADER_DERIVATIVES_FEATURES_NV,
            "computeDerivativeGroupQuads computeDerivativeGroupLinear"),
    extension("VK_KHR_copy_commands2", 1),
    extension("VK_KHR_copy_memory_indirect", 1)
        .with(S::from_raw(1_000_549_000), "indirectMemoryCopy indirectMemoryToImageCopy"),
    extension("VK_KHR_create_renderpass2", 1),
    extension("VK_KHR_dedicated_allocation", 3),
    extension("VK_KHR_depth_stencil_resolve", 1),
    extension("VK_KHR_descriptor_update_template", 1),
    extension("VK_KHR_device_group", 4),
    extension("VK_KHR_draw_indirect_count", 1),
    extension("VK_KHR_driver_properties", 1),
    extension("VK_KHR_dynamic_rendering", 1)
        .with(S::PHYSICAL_DEVICE_DYNAMIC_RENDERING_FEATURES_KHR, "dynamicRendering"),
    extension("VK_KHR_dynamic_rendering_local_read", 1)
        .with(S::PHYSICAL_DEVICE_DYNAMIC_RENDERING_LOCAL_READ_FEATURES_KHR, "dynamicRenderingLocalRead"),
    extension("VK_KHR_external_fence", 1),
    extension("VK_KHR_external_fence_fd", 1),
    extension("VK_KHR_external_memory", 1),
    extension("VK_KHR_external_memory_fd", 1),
    extension("VK_KHR_external_semaphore", 1),
    extension("VK_KHR_external_semaphore_fd", 1),
    extension("VK_KHR_format_feature_flags2", 2),
    extension("VK_KHR_get_memory_requirements2", 1),
    extension("VK_KHR_global_priority", 1),
    extension("VK_KHR_image_format_list", 1),
    extension("VK_KHR_imageless_framebuffer", 1)
        .with(S::PHYSICAL_DEVICE_IMAGELESS_FRAMEBUFFER_FEATURES_KHR, "imagelessFramebuffer"),
    extension("VK_KHR_incremental_present", 2),
    extension("VK_KHR_index_type_uint8", 1),
    extension("VK_KHR_internally_synchronized_queues", 1)
        .with(S::from_raw(1_000_504_000), "internallySynchronizedQueues"),
    extension("VK_KHR_line_rasterization", 1),
    extension("VK_KHR_load_store_op_none", 1),
    extension("VK_KHR_maintenance1", 2),
    extension("VK_KHR_maintenance10", 1)
        .with(S::from_raw(1_000_630_000), "maintenance10"),
    extension("VK_KHR_maintenance2", 1),
    extension("VK_KHR_maintenance3", 1),
    extension("VK_KHR_maintenance4", 2)
        .with(S::PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES_KHR, "maintenance4"),
    extension("VK_KHR_maintenance5", 1)
        .with(S::PHYSICAL_DEVICE_MAINTENANCE_5_FEATURES_KHR, "maintenance5"),
    extension("VK_KHR_maintenance6", 1)
        .with(S::PHYSICAL_DEVICE_MAINTENANCE_6_FEATURES_KHR, "maintenance6"),
    extension("VK_KHR_maintenance7", 1)
        .with(S::from_raw(1_000_562_000), "maintenance7"),
    extension("VK_KHR_maintenance8", 1)
        .with(S::from_raw(1_000_574_000), "maintenance8"),
    extension("VK_KHR_maintenance9", 1)
        .with(S::from_raw(1_000_584_000), "maintenance9"),
    extension("VK_KHR_map_memory2", 1),
    extension("VK_KHR_multiview", 1)
        .with(S::PHYSICAL_DEVICE_MULTIVIEW_FEATURES_KHR,
            "multiview multiviewGeometryShader multiviewTessellationShader"),
    extension("VK_KHR_pipeline_library", 1),
    extension("VK_KHR_present_id", 1).with(S::PHYSICAL_DEVICE_PRESENT_ID_FEATURES_KHR, "presentId"),
    extension("VK_KHR_present_wait", 1).with(S::PHYSICAL_DEVICE_PRESENT_WAIT_FEATURES_KHR, "presentWait"),
    extension("VK_KHR_push_descriptor", 2),
    extension("VK_KHR_relaxed_block_layout", 1),
    extension("VK_KHR_robustness2", 1),
    extension("VK_KHR_sampler_mirror_clamp_to_edge", 3),
    extension("VK_KHR_sampler_ycbcr_conversion", 14)
        .with(S::PHYSICAL_DEVICE_SAMPLER_YCBCR_CONVERSION_FEATURES_KHR, "samplerYcbcrConversion"),
    extension("VK_KHR_separate_depth_stencil_layouts", 1)
        .with(S::PHYSICAL_DEVICE_SEPARATE_DEPTH_STENCIL_LAYOUTS_FEATURES_KHR, "separateDepthStencilLayouts"),
    extension("VK_KHR_shader_atomic_int64", 1)
        .with(S::PHYSICAL_DEVICE_SHADER_ATOMIC_INT64_FEATURES_KHR, "shaderBufferInt64Atomics shaderSharedInt64Atomics"),
    extension("VK_KHR_shader_clock", 1)
        .with(S::PHYSICAL_DEVICE_SHADER_CLOCK_FEATURES_KHR, "shaderSubgroupClock shaderDeviceClock"),
    extension("VK_KHR_shader_draw_parameters", 1),
    extension("VK_KHR_shader_expect_assume", 1)
        .with(S::PHYSICAL_DEVICE_SHADER_EXPECT_ASSUME_FEATURES_KHR, "shaderExpectAssume"),
    extension("VK_KHR_shader_float16_int8", 1)
        .with(S::PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES_KHR, "shaderFloat16 shaderInt8"),
    extension("VK_KHR_shader_float_controls", 4),
    extension("VK_KHR_shader_float_controls2", 1)
        .with(S::PHYSICAL_DEVICE_SHADER_FLOAT_CONTROLS_2_FEATURES_KHR, "shaderFloatControls2"),
    extension("VK_KHR_shader_integer_dot_product", 1)
        .with(S::PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES_KHR, "shaderIntegerDotProduct"),
    extension("VK_KHR_shader_maximal_reconvergence", 1)
        .with(S::PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR, "shaderMaximalReconvergence"),
    extension("VK_KHR_shader_non_semantic_info", 1),
    extension("VK_KHR_shader_quad_control", 1)
        .with(S::PHYSICAL_DEVICE_SHADER_QUAD_CONTROL_FEATURES_KHR, "shaderQuadControl"),
    extension("VK_KHR_shader_relaxed_extended_instruction", 1)
        .with(S::from_raw(1_000_558_000), "shaderRelaxedExtendedInstruction"),
    extension("VK_KHR_shader_subgroup_extended_types", 1)
        .with(S::PHYSICAL_DEVICE_SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES_KHR, "shaderSubgroupExtendedTypes"),
    extension("VK_KHR_shader_subgroup_rotate", 2)
        .with(S::PHYSICAL_DEVICE_SHADER_SUBGROUP_ROTATE_FEATURES_KHR,
            "shaderSubgroupRotate shaderSubgroupRotateClustered"),
    extension("VK_KHR_shader_subgroup_uniform_control_flow", 1)
        .with(S::PHYSICAL_DEVICE_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR, "shaderSubgroupUniformControlFlow"),
    extension("VK_KHR_shader_terminate_invocation", 1)
        .with(S::PHYSICAL_DEVICE_SHADER_TERMINATE_INVOCATION_FEATURES_KHR, "shaderTerminateInvocation"),
    extension("VK_KHR_shader_untyped_pointers", 1)
        .with(S::from_raw(1_000_387_000), "shaderUntypedPointers"),
    extension("VK_KHR_spirv_1_4", 1),
    extension("VK_KHR_storage_buffer_storage_class", 1),
    extension("VK_KHR_swapchain", 70),
    extension("VK_KHR_swapchain_maintenance1", 1),
    extension("VK_KHR_swapchain_mutable_format", 1),
    extension("VK_KHR_synchronization2", 1)
        .with(S::PHYSICAL_DEVICE_SYNCHRONIZATION_2_FEATURES_KHR, "synchronization2"),
    extension("VK_KHR_timeline_semaphore", 2)
        .with(S::PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES_KHR, "timelineSemaphore"),
    extension("VK_KHR_unified_image_layouts", 1)
        .with(S::from_raw(1_000_527_000), "unifiedImageLayouts !unifiedImageLayoutsVideo"),
    extension("VK_KHR_uniform_buffer_standard_layout", 1)
        .with(S::PHYSICAL_DEVICE_UNIFORM_BUFFER_STANDARD_LAYOUT_FEATURES_KHR, "uniformBufferStandardLayout"),
    extension("VK_KHR_variable_pointers", 1)
        .with(S::PHYSICAL_DEVICE_VARIABLE_POINTERS_FEATURES_KHR, "variablePointersStorageBuffer variablePointers"),
    extension("VK_KHR_vertex_attribute_divisor", 1),
    extension("VK_KHR_vulkan_memory_model", 3)
        .with(S::PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES_KHR,
            "vulkanMemoryModel vulkanMemoryModelDeviceScope vulkanMemoryModelAvailabilityVisibilityChains"),
    extension("VK_KHR_workgroup_memory_explicit_layout", 1)
        .with(S::PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR,
            "workgroupMemoryExplicitLayout workgroupMemoryExplicitLayoutScalarBlockLayout \
             workgroupMemoryExplicitLayout8BitAccess workgroupMemoryExplicitLayout16BitAccess"),
    extension("VK_KHR_zero_initialize_workgroup_memory", 1)
        .with(S::PHYSICAL_DEVICE_ZERO_INITIALIZE_WORKGROUP_MEMORY_FEATURES_KHR, "shaderZeroInitializeWorkgroupMemory"),
];
