//! The extensions and features of a profile: those that it lists, and those that Vulkan requires with them.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use ash::vk;
use rustc_hash::FxHashSet;

use super::document::{Block, Listing};
use super::names::key;
use crate::support::feature_structures;
use crate::support::table::{DEVICE_EXTENSIONS, INSTANCE_EXTENSIONS};

/// Versions, extensions and features, and the features that a device with all of them must have. A row follows those
/// that can bring its conditions.
const REQUIRED: &[(&str, &str)] = &[
    ("1.0", "robustBufferAccess"),
    ("1.1", "multiview"),
    (
        "1.2",
        "hostQueryReset imagelessFramebuffer separateDepthStencilLayouts shaderSubgroupExtendedTypes
        subgroupBroadcastDynamicId timelineSemaphore uniformBufferStandardLayout",
    ),
    (
        "1.3",
        "bufferDeviceAddress computeFullSubgroups dynamicRendering inlineUniformBlock maintenance4
        pipelineCreationCacheControl privateData robustImageAccess shaderDemoteToHelperInvocation
        shaderIntegerDotProduct shaderTerminateInvocation shaderZeroInitializeWorkgroupMemory subgroupSizeControl
        synchronization2 vulkanMemoryModel vulkanMemoryModelDeviceScope",
    ),
    (
        "1.4",
        "bresenhamLines depthBiasClamp depthClamp drawIndirectFirstInstance dynamicRenderingLocalRead
        fragmentStoresAndAtomics fullDrawIndexUint32 globalPriorityQuery imageCubeArray independentBlend indexTypeUint8
        largePoints maintenance5 maintenance6 pipelineRobustness pushDescriptor sampleRateShading samplerAnisotropy
        samplerMirrorClampToEdge samplerYcbcrConversion scalarBlockLayout shaderExpectAssume shaderFloatControls2
        shaderImageGatherExtended shaderInt16 shaderInt8 shaderSampledImageArrayDynamicIndexing
        shaderStorageBufferArrayDynamicIndexing shaderStorageImageArrayDynamicIndexing
        shaderStorageImageExtendedFormats shaderStorageTexelBufferArrayDynamicIndexing shaderSubgroupRotate
        shaderSubgroupRotateClustered shaderUniformBufferArrayDynamicIndexing
        shaderUniformTexelBufferArrayDynamicIndexing storageBuffer16BitAccess storageBuffer8BitAccess variablePointers
        vertexAttributeInstanceRateDivisor",
    ),
    ("VK_EXT_descriptor_indexing", "descriptorIndexing"),
    ("VK_EXT_inline_uniform_block", "inlineUniformBlock"),
    ("VK_EXT_mesh_shader", "meshShader taskShader"),
    ("VK_EXT_sampler_filter_minmax", "samplerFilterMinmax"),
    ("VK_EXT_shader_image_atomic_int64", "shaderInt64"),
    (
        "VK_EXT_shader_viewport_index_layer",
        "shaderOutputLayer shaderOutputViewportIndex",
    ),
    (
        "VK_EXT_subgroup_size_control",
        "computeFullSubgroups subgroupSizeControl",
    ),
    (
        "VK_KHR_acceleration_structure",
        "accelerationStructure bufferDeviceAddress descriptorBindingAccelerationStructureUpdateAfterBind
        descriptorIndexing",
    ),
    ("VK_KHR_compute_shader_derivatives", "computeDerivativeGroupLinear"),
    ("VK_KHR_draw_indirect_count", "drawIndirectCount"),
    ("VK_KHR_global_priority", "globalPriorityQuery"),
    ("VK_KHR_push_descriptor", "pushDescriptor"),
    (
        "VK_KHR_ray_tracing_pipeline",
        "rayTracingPipeline rayTracingPipelineTraceRaysIndirect",
    ),
    (
        "VK_KHR_ray_tracing_pipeline VK_KHR_ray_query",
        "rayTraversalPrimitiveCulling",
    ),
    ("VK_KHR_sampler_mirror_clamp_to_edge", "samplerMirrorClampToEdge"),
    ("VK_KHR_shader_atomic_int64", "shaderBufferInt64Atomics"),
    ("VK_KHR_shader_bfloat16", "shaderBFloat16DotProduct shaderBFloat16Type"),
    ("VK_KHR_shader_draw_parameters", "shaderDrawParameters"),
    (
        "descriptorIndexing",
        "descriptorBindingPartiallyBound descriptorBindingSampledImageUpdateAfterBind
        descriptorBindingStorageBufferUpdateAfterBind descriptorBindingStorageImageUpdateAfterBind
        descriptorBindingStorageTexelBufferUpdateAfterBind descriptorBindingUniformTexelBufferUpdateAfterBind
        descriptorBindingUpdateUnusedWhilePending runtimeDescriptorArray shaderSampledImageArrayDynamicIndexing
        shaderSampledImageArrayNonUniformIndexing shaderStorageBufferArrayDynamicIndexing
        shaderStorageBufferArrayNonUniformIndexing shaderStorageTexelBufferArrayDynamicIndexing
        shaderUniformTexelBufferArrayDynamicIndexing shaderUniformTexelBufferArrayNonUniformIndexing",
    ),
    (
        "descriptorIndexing inlineUniformBlock",
        "descriptorBindingInlineUniformBlockUpdateAfterBind",
    ),
    ("shaderBufferInt64Atomics", "shaderInt64"),
    ("shaderSharedInt64Atomics", "shaderInt64"),
    ("uniformAndStorageBuffer16BitAccess", "storageBuffer16BitAccess"),
    ("uniformAndStorageBuffer8BitAccess", "storageBuffer8BitAccess"),
    ("variablePointers", "variablePointersStorageBuffer"),
];

/// The extensions that a device may have with none of their features, by [`subject`].
const NEED_NO_FEATURE: &[&str] = &[
    "blend_operation_advanced",
    "extended_dynamic_state3",
    "rasterization_order_attachment_access",
];

/// The keys of the driver's extensions and features.
static OURS: LazyLock<FxHashSet<String>> = LazyLock::new(|| {
    let extensions = DEVICE_EXTENSIONS.iter().chain(INSTANCE_EXTENSIONS);
    let members = feature_structures().flat_map(|features| features.members());
    let features = members.filter(|&(_, is_supported)| is_supported);
    let keys = extensions.map(|extension| key(extension.name));
    keys.chain(features.map(|(name, _)| key(&name))).collect()
});

/// Whether the driver has all extensions and features of a block.
pub fn driver_has(block: &Block) -> bool {
    let features = block.features.members().filter(|&(_, value)| *value == true);
    let mut wanted = block.extensions.iter().chain(features);
    wanted.all(|(name, _)| OURS.contains(&key(name)))
}

/// An extension's name without its vendor, so that the name after a promotion is the same.
fn subject(extension: &str) -> &str {
    extension.splitn(3, '_').last().unwrap_or(extension)
}

/// The keys of a profile's versions, extensions and features.
#[derive(Default)]
pub struct Offered {
    present: FxHashSet<String>,
    /// The features that it lacks whatever Vulkan requires.
    denied: FxHashSet<String>,
}

impl Offered {
    pub fn read(listing: &Listing, api_version: u32) -> Result<Self> {
        let mut offered = Self::default();
        let versions = (0..=vk::api_version_minor(api_version)).map(|minor| format!("1.{minor}"));
        offered.present.extend(versions);
        for block in &listing.blocks {
            offered.present.extend(block.extensions.keys().map(|name| key(name)));
            for (name, value) in block.features.members() {
                let malformed = || format!("the feature {name:?} is {value}, not true or false");
                if value.as_bool().with_context(malformed)? {
                    offered.present.insert(key(name));
                } else if !listing.adds_up() {
                    offered.denied.insert(key(name));
                }
            }
        }
        offered.add_required();
        Ok(offered)
    }

    pub fn has(&self, name: &str) -> bool {
        self.present.contains(&key(name))
    }

    fn add_required(&mut self) {
        for (conditions, features) in REQUIRED {
            if conditions.split(' ').all(|name| self.has(name)) {
                features.split_whitespace().for_each(|name| self.require_any(&[name]));
            }
        }
        self.require_any(&[
            "textureCompressionETC2",
            "textureCompressionASTC_LDR",
            "textureCompressionBC",
        ]);

        // Nearly every other extension requires the first member of its structure, or leaves the choice of one.
        let listed = DEVICE_EXTENSIONS.iter().filter(|extension| self.has(extension.name));
        let subjects: Vec<_> = listed.map(|extension| subject(extension.name)).collect();
        for extension in DEVICE_EXTENSIONS {
            let subject = subject(extension.name);
            let needs_one = subjects.contains(&subject) && !NEED_NO_FEATURE.contains(&subject);
            if let Some(features) = extension.features.filter(|_| needs_one) {
                let members = features.members();
                let supported = members.iter().filter(|(_, is_supported)| *is_supported);
                self.require_any(&Vec::from_iter(supported.map(|(name, _)| name.as_str())));
            }
        }
    }

    /// Adds the first feature that is not denied, unless one of them is there.
    fn require_any(&mut self, features: &[&str]) {
        if !features.iter().any(|name| self.has(name)) {
            let mut keys = features.iter().map(|name| key(name));
            self.present.extend(keys.find(|key| !self.denied.contains(key)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_names_what_the_driver_has() {
        for (conditions, features) in REQUIRED {
            for name in features.split_whitespace().chain(conditions.split(' ')) {
                assert!(name.starts_with("1.") || OURS.contains(&key(name)), "{name}");
            }
        }
    }
}
