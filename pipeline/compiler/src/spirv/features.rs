//! The SPIR-V extensions and capabilities that the compiler accepts.

use spirv::Capability::{self, *};

use super::error::{Error, Result};

/// Each extension with the capabilities that it brings; the first row is the core specification. A capability is
/// accepted whether or not its extension is declared, since many have been promoted.
#[rustfmt::skip]
pub const FEATURES: &[(&str, &[Capability])] = &[
    (
        "",
        &[
            Matrix, Shader, Geometry, Tessellation, Float16, Float64, Int64, Int64Atomics, Int16, Int8,
            TessellationPointSize, GeometryPointSize, ImageGatherExtended, StorageImageMultisample,
            UniformBufferArrayDynamicIndexing, SampledImageArrayDynamicIndexing, StorageBufferArrayDynamicIndexing,
            StorageImageArrayDynamicIndexing, ClipDistance, CullDistance, ImageCubeArray, SampleRateShading,
            InputAttachment, MinLod, Sampled1D, Image1D, SampledCubeArray, SampledBuffer, ImageBuffer, ImageMSArray,
            StorageImageExtendedFormats, ImageQuery, DerivativeControl, InterpolationFunction, TransformFeedback,
            GeometryStreams, StorageImageReadWithoutFormat, StorageImageWriteWithoutFormat, MultiViewport,
            GroupNonUniform, GroupNonUniformVote, GroupNonUniformArithmetic, GroupNonUniformBallot,
            GroupNonUniformShuffle, GroupNonUniformShuffleRelative, GroupNonUniformClustered, GroupNonUniformQuad,
            ShaderLayer, ShaderViewportIndex, UniformDecoration, SparseResidency,
        ],
    ),
    ("SPV_EXT_demote_to_helper_invocation", &[DemoteToHelperInvocation]),
    ("SPV_EXT_descriptor_heap", &[DescriptorHeapEXT]),
    (
        "SPV_EXT_descriptor_indexing",
        &[
            ShaderNonUniform, RuntimeDescriptorArray, InputAttachmentArrayDynamicIndexing,
            UniformTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayDynamicIndexing,
            UniformBufferArrayNonUniformIndexing, SampledImageArrayNonUniformIndexing,
            StorageBufferArrayNonUniformIndexing, StorageImageArrayNonUniformIndexing,
            InputAttachmentArrayNonUniformIndexing, UniformTexelBufferArrayNonUniformIndexing,
            StorageTexelBufferArrayNonUniformIndexing,
        ],
    ),
    (
        "SPV_EXT_fragment_shader_interlock",
        &[FragmentShaderSampleInterlockEXT, FragmentShaderPixelInterlockEXT],
    ),
    ("SPV_EXT_mesh_shader", &[MeshShadingEXT]),
    ("SPV_EXT_physical_storage_buffer", &[]),
    ("SPV_EXT_replicated_composites", &[ReplicatedCompositesEXT]),
    ("SPV_EXT_shader_atomic_float16_add", &[AtomicFloat16AddEXT]),
    ("SPV_EXT_shader_atomic_float_add", &[AtomicFloat32AddEXT, AtomicFloat64AddEXT]),
    ("SPV_EXT_shader_atomic_float_min_max", &[AtomicFloat16MinMaxEXT, AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT]),
    ("SPV_EXT_shader_image_int64", &[Int64ImageEXT]),
    ("SPV_EXT_shader_stencil_export", &[StencilExportEXT]),
    ("SPV_EXT_shader_viewport_index_layer", &[ShaderViewportIndexLayerEXT]),
    ("SPV_GOOGLE_decorate_string", &[]),
    ("SPV_GOOGLE_hlsl_functionality1", &[]),
    ("SPV_GOOGLE_user_type", &[]),
    (
        "SPV_KHR_16bit_storage",
        &[StorageBuffer16BitAccess, UniformAndStorageBuffer16BitAccess, StoragePushConstant16, StorageInputOutput16],
    ),
    ("SPV_KHR_8bit_storage", &[StorageBuffer8BitAccess, UniformAndStorageBuffer8BitAccess, StoragePushConstant8]),
    ("SPV_KHR_bfloat16", &[BFloat16TypeKHR, BFloat16DotProductKHR, BFloat16CooperativeMatrixKHR]),
    ("SPV_KHR_compute_shader_derivatives", &[ComputeDerivativeGroupQuadsKHR, ComputeDerivativeGroupLinearKHR]),
    ("SPV_KHR_cooperative_matrix", &[CooperativeMatrixKHR]),
    ("SPV_KHR_device_group", &[DeviceGroup]),
    ("SPV_KHR_expect_assume", &[ExpectAssumeKHR]),
    (
        "SPV_KHR_float_controls",
        &[DenormPreserve, DenormFlushToZero, SignedZeroInfNanPreserve, RoundingModeRTE, RoundingModeRTZ],
    ),
    ("SPV_KHR_float_controls2", &[FloatControls2]),
    ("SPV_KHR_fma", &[FMAKHR]),
    ("SPV_KHR_fragment_shader_barycentric", &[FragmentBarycentricKHR]),
    ("SPV_KHR_fragment_shading_rate", &[FragmentShadingRateKHR]),
    (
        "SPV_KHR_integer_dot_product",
        &[DotProduct, DotProductInputAll, DotProductInput4x8Bit, DotProductInput4x8BitPacked],
    ),
    ("SPV_KHR_maximal_reconvergence", &[]),
    ("SPV_KHR_multiview", &[MultiView]),
    ("SPV_KHR_no_integer_wrap_decoration", &[]),
    ("SPV_KHR_non_semantic_info", &[]),
    ("SPV_KHR_physical_storage_buffer", &[PhysicalStorageBufferAddresses]),
    ("SPV_KHR_post_depth_coverage", &[SampleMaskPostDepthCoverage]),
    ("SPV_KHR_quad_control", &[QuadControlKHR]),
    ("SPV_KHR_ray_cull_mask", &[RayCullMaskKHR]),
    ("SPV_KHR_ray_query", &[RayQueryKHR, RayTraversalPrimitiveCullingKHR]),
    ("SPV_KHR_ray_tracing", &[RayTracingKHR]),
    ("SPV_KHR_ray_tracing_position_fetch", &[RayQueryPositionFetchKHR, RayTracingPositionFetchKHR]),
    ("SPV_KHR_relaxed_extended_instruction", &[]),
    ("SPV_KHR_shader_ballot", &[SubgroupBallotKHR]),
    ("SPV_KHR_shader_clock", &[ShaderClockKHR]),
    ("SPV_KHR_shader_draw_parameters", &[DrawParameters]),
    ("SPV_KHR_storage_buffer_storage_class", &[]),
    ("SPV_KHR_subgroup_rotate", &[GroupNonUniformRotateKHR]),
    ("SPV_KHR_subgroup_uniform_control_flow", &[]),
    ("SPV_KHR_subgroup_vote", &[SubgroupVoteKHR]),
    ("SPV_KHR_terminate_invocation", &[]),
    ("SPV_KHR_untyped_pointers", &[UntypedPointersKHR]),
    ("SPV_KHR_variable_pointers", &[VariablePointers, VariablePointersStorageBuffer]),
    ("SPV_KHR_vulkan_memory_model", &[VulkanMemoryModel, VulkanMemoryModelDeviceScope]),
    (
        "SPV_KHR_workgroup_memory_explicit_layout",
        &[
            WorkgroupMemoryExplicitLayoutKHR, WorkgroupMemoryExplicitLayout8BitAccessKHR,
            WorkgroupMemoryExplicitLayout16BitAccessKHR,
        ],
    ),
    ("SPV_NV_compute_shader_derivatives", &[]),
    (
        "SPV_NV_cooperative_matrix2",
        &[CooperativeMatrixReductionsNV, CooperativeMatrixConversionsNV, CooperativeMatrixPerElementOperationsNV],
    ),
];

pub(super) fn check_capability(number: u32) -> Result<()> {
    let capability = Capability::from_u32(number).ok_or_else(|| Error::unsupported("capability", number))?;
    if FEATURES
        .iter()
        .any(|(_, capabilities)| capabilities.contains(&capability))
    {
        return Ok(());
    }
    Err(Error::unsupported("capability", capability))
}

pub(super) fn check_extension(name: &str) -> Result<()> {
    if FEATURES[1..].iter().any(|(extension, _)| *extension == name) {
        return Ok(());
    }
    Err(Error::unsupported("extension", name))
}
