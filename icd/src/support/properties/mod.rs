//! The properties of the physical device.

mod extensions;
mod versions;

use ash::vk;
use device::routines::build_id;

use crate::abi::write_string;
use crate::support::limits::LIMITS;
use crate::support::{API_VERSION, Identity};

const YES: vk::Bool32 = vk::TRUE;
const NO: vk::Bool32 = vk::FALSE;
const SUBGROUP_SIZE: u32 = 16;
/// From ray generation to callable shaders.
const TRACING_STAGES: u32 = 0x3f00;
const WORKGROUP_STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::from_raw(
    vk::ShaderStageFlags::COMPUTE.as_raw()
        | vk::ShaderStageFlags::TASK_EXT.as_raw()
        | vk::ShaderStageFlags::MESH_EXT.as_raw(),
);
const SUBGROUP_STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::from_raw(
    vk::ShaderStageFlags::ALL_GRAPHICS.as_raw() | WORKGROUP_STAGES.as_raw() | TRACING_STAGES,
);
const MAX_VIEWS: u32 = 16;
/// Basic, vote, arithmetic, ballot, shuffle, relative shuffle, clustered and quad, then both kinds of rotation.
const SUBGROUP_OPERATIONS: vk::SubgroupFeatureFlags = vk::SubgroupFeatureFlags::from_raw(0xff | 0x600);
const MAX_ALLOCATION_SIZE: u64 = 1 << 40;

/// Sets the same fields in each of the structures that the chain has.
macro_rules! fill {
    ($chain:ident, $($structure:ty),+; $fields:tt) => {
        // SAFETY: valid usage.
        $(if let Some(structure) = unsafe { $chain.find_mut::<$structure>() } {
            fill!(@set structure $fields);
        })+
    };
    (@set $structure:ident { $($field:ident: $value:expr,)* }) => {
        $($structure.$field = $value;)*
    };
}
use fill;

fn text<const N: usize>(text: &str) -> [std::ffi::c_char; N] {
    let mut out = [0; N];
    write_string(&mut out, text);
    out
}

/// Identifies the build and its back end: what saved code, and the layout of shared images, depend on.
pub fn build_uuid() -> [u8; vk::UUID_SIZE] {
    std::array::from_fn(|index| build_id()[index])
}

/// Fills in the properties, and every chained structure that the driver knows.
pub fn write(identity: &Identity, out: &mut vk::PhysicalDeviceProperties2) {
    let version = [
        env!("CARGO_PKG_VERSION_MAJOR"),
        env!("CARGO_PKG_VERSION_MINOR"),
        env!("CARGO_PKG_VERSION_PATCH"),
    ];
    let [major, minor, patch] = version.map(|number| number.parse().unwrap_or(0));
    out.properties = vk::PhysicalDeviceProperties {
        api_version: API_VERSION,
        driver_version: vk::make_api_version(0, major, minor, patch),
        vendor_id: identity.vendor,
        device_id: identity.device,
        device_type: vk::PhysicalDeviceType::CPU,
        device_name: text("Swiftlet"),
        pipeline_cache_uuid: build_uuid(),
        limits: LIMITS,
        sparse_properties: vk::PhysicalDeviceSparseProperties {
            residency_standard2_d_block_shape: YES,
            residency_standard2_d_multisample_block_shape: YES,
            residency_standard3_d_block_shape: YES,
            residency_aligned_mip_size: NO,
            residency_non_resident_strict: YES,
        },
    };
    versions::write(identity, out);
    extensions::write(out);
}
