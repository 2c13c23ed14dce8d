//! Builds and updates of acceleration structures. A host pointer and a device address are the same number.

use ash::vk::{
    self, AccelerationStructureBuildGeometryInfoKHR as BuildInfo, AccelerationStructureBuildRangeInfoKHR as RangeInfo,
    BuildAccelerationStructureFlagsKHR as BuildFlags,
};
use device::command::CommandBuffer;
use device::structure::{Build, Geometry, Quality, Ranges, Resolve, Shape, Sizes, build_all};
use device::{Device, Error, Result};
use pipeline::format::Format;

use super::deferred::outcome;
use super::structure::resolve;
use crate::abi::{Object, entry_points, slice};

entry_points! {
    PFN_vkGetAccelerationStructureBuildSizesKHR => sizes ["VK_KHR_acceleration_structure"];
    PFN_vkBuildAccelerationStructuresKHR => build_on_host ["VK_KHR_acceleration_structure"];
    PFN_vkCmdBuildAccelerationStructuresKHR => cmd_build ["VK_KHR_acceleration_structure"];
    PFN_vkCmdBuildAccelerationStructuresIndirectKHR => cmd_build_indirect ["VK_KHR_acceleration_structure"];
}

fn is_top(info: &BuildInfo) -> bool {
    info.ty == vk::AccelerationStructureTypeKHR::TOP_LEVEL
}

/// # Safety
/// One of the two lists must have the geometries.
unsafe fn geometries<'a>(info: &'a BuildInfo) -> Vec<&'a vk::AccelerationStructureGeometryKHR<'a>> {
    // SAFETY: the caller's promise.
    unsafe {
        if info.p_geometries.is_null() {
            slice(info.pp_geometries, info.geometry_count)
                .iter()
                .map(|&it| &*it)
                .collect()
        } else {
            slice(info.p_geometries, info.geometry_count).iter().collect()
        }
    }
}

fn triangles(data: &vk::AccelerationStructureGeometryTrianglesDataKHR) -> Result<Shape> {
    let feature = vk::FormatFeatureFlags2::ACCELERATION_STRUCTURE_VERTEX_BUFFER_KHR;
    let format = Format::of(data.vertex_format).filter(|format| format.buffer_features().contains(feature));
    let no_format = || {
        Error::invalid(format!(
            "no acceleration structure has vertices of {:?}",
            data.vertex_format
        ))
    };
    let index_size = match data.index_type {
        vk::IndexType::UINT32 => 4,
        vk::IndexType::UINT16 => 2,
        vk::IndexType::UINT8_KHR => 1,
        _ => 0,
    };
    // SAFETY: both members of these unions are 64 bits.
    let [vertices, indices, transform] =
        [data.vertex_data, data.index_data, data.transform_data].map(|it| unsafe { it.device_address });
    Ok(Shape::Triangles {
        format: format.ok_or_else(no_format)?,
        vertices,
        stride: data.vertex_stride,
        index_size,
        indices,
        transform,
    })
}

fn geometry(given: &vk::AccelerationStructureGeometryKHR) -> Result<Geometry> {
    let data = &given.geometry;
    // SAFETY: valid usage: the type tells the member of the union.
    let shape = unsafe {
        match given.geometry_type {
            vk::GeometryTypeKHR::TRIANGLES => triangles(&data.triangles)?,
            vk::GeometryTypeKHR::AABBS => Shape::Boxes {
                address: data.aabbs.data.device_address,
                stride: data.aabbs.stride,
            },
            vk::GeometryTypeKHR::INSTANCES => Shape::Instances {
                address: data.instances.data.device_address,
                are_pointers: data.instances.array_of_pointers != vk::FALSE,
            },
            other => return Err(Error::invalid(format!("geometry of type {other:?} is not supported"))),
        }
    };
    Ok(Geometry {
        shape,
        is_opaque: given.flags.contains(vk::GeometryFlagsKHR::OPAQUE),
    })
}

fn sizes(
    _: vk::Device,
    _: vk::AccelerationStructureBuildTypeKHR,
    info: &BuildInfo,
    counts: *const u32,
    out: &mut vk::AccelerationStructureBuildSizesInfoKHR,
) {
    // SAFETY: valid usage: the geometries, and a count for each.
    let (geometries, counts) = unsafe { (geometries(info), slice(counts, info.geometry_count)) };
    let has_boxes = geometries
        .iter()
        .any(|it| it.geometry_type == vk::GeometryTypeKHR::AABBS);
    let sizes = Sizes::new(is_top(info), has_boxes, counts.iter().copied().map(u64::from).sum());
    out.acceleration_structure_size = sizes.structure;
    out.build_scratch_size = sizes.build_scratch;
    out.update_scratch_size = sizes.update_scratch;
}

/// # Safety
/// The lists and handles of `info` must be alive.
unsafe fn convert(info: &BuildInfo, ranges: Ranges, resolve: Option<Resolve>) -> Result<Build> {
    let is_update = info.mode == vk::BuildAccelerationStructureModeKHR::UPDATE;
    let is_fast = info.flags.contains(BuildFlags::PREFER_FAST_BUILD);
    // SAFETY: the caller's promise.
    unsafe {
        Ok(Build {
            is_top: is_top(info),
            geometries: geometries(info).into_iter().map(geometry).collect::<Result<_>>()?,
            ranges,
            quality: if is_fast { Quality::Fast } else { Quality::Good },
            source: is_update.then(|| info.src_acceleration_structure.get().place()),
            destination: info.dst_acceleration_structure.get().place(),
            scratch: info.scratch_data.device_address,
            resolve,
        })
    }
}

/// # Safety
/// There must be `count` builds, each with a range for every geometry.
unsafe fn direct(
    count: u32,
    infos: *const BuildInfo,
    ranges: *const *const RangeInfo,
    resolve: Option<Resolve>,
) -> Result<Vec<Build>> {
    // SAFETY: the caller's promise.
    unsafe {
        let build = |(info, &ranges): (&BuildInfo, &*const RangeInfo)| {
            let ranges = Ranges::Direct(slice(ranges, info.geometry_count).to_vec());
            convert(info, ranges, resolve)
        };
        slice(infos, count)
            .iter()
            .zip(slice(ranges, count))
            .map(build)
            .collect()
    }
}

fn build_on_host(
    device: &Device,
    operation: vk::DeferredOperationKHR,
    count: u32,
    infos: *const BuildInfo,
    ranges: *const *const RangeInfo,
) -> Result<vk::Result> {
    // SAFETY: valid usage.
    let builds = unsafe { direct(count, infos, ranges, Some(resolve)) }?;
    let engine: &device::Engine = device;
    // SAFETY: valid usage. A worker has the floating-point mode that builds on the device have.
    engine.pool.install(|| unsafe { build_all(engine, &builds) })??;
    Ok(outcome(operation))
}

fn record(commands: &mut CommandBuffer, builds: Result<Vec<Build>>) {
    match builds {
        Ok(builds) => commands.group(|commands| {
            // SAFETY: valid usage: all that the builds name is alive while the commands execute.
            // SAFETY: valid usage: all that the builds name is alive while the commands execute.
            commands.record_builds(builds.len(), move |engine| unsafe { build_all(engine, &builds) });
        }),
        Err(error) => commands.fail(error),
    }
}

fn cmd_build(commands: &mut CommandBuffer, count: u32, infos: *const BuildInfo, ranges: *const *const RangeInfo) {
    // SAFETY: valid usage.
    record(commands, unsafe { direct(count, infos, ranges, None) });
}

fn cmd_build_indirect(
    commands: &mut CommandBuffer,
    count: u32,
    infos: *const BuildInfo,
    addresses: *const u64,
    strides: *const u32,
    _: *const *const u32,
) {
    // SAFETY: valid usage: an address and a stride for each build.
    let builds = unsafe {
        let lists = slice(addresses, count).iter().zip(slice(strides, count));
        let ranges = lists.map(|(&address, &stride)| Ranges::Indirect { address, stride });
        let infos = slice(infos, count).iter();
        infos
            .zip(ranges)
            .map(|(info, ranges)| convert(info, ranges, None))
            .collect()
    };
    record(commands, builds);
}
