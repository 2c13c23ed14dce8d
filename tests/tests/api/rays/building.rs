//! The ways to describe, build and update a structure.

use swiftlet_tests::ash::khr::deferred_host_operations;
use vk::Handle;

use super::*;

/// The t and the primitive of each ray's hit in one instance of a structure.
fn hits(gpu: &Gpu, structure: Structure<'_>, rays: &[Ray]) -> Vec<(f32, u32)> {
    let found = trace(gpu, world_of(gpu, &[structure.instance()]), rays);
    found.iter().map(|found| (found.t, found.primitive)).collect()
}

fn triangles_of<'a>(
    blueprint: &'a mut Blueprint<'_>,
) -> &'a mut vk::AccelerationStructureGeometryTrianglesDataKHR<'static> {
    // SAFETY: the callers' first geometries are triangles.
    unsafe { &mut blueprint.geometries[0].geometry.triangles }
}

#[test]
fn vertices_have_many_formats() {
    use vk::Format as F;
    let gpu = Gpu::new();
    let corners = [[-1.0f32, -1.0, -1.0], [1.0, -1.0, -1.0], [-1.0, 1.0, -1.0]];
    let encode = |channels: usize, channel: fn(f32) -> Vec<u8>| -> Vec<u8> {
        let vertex = |[x, y, z]: [f32; 3]| [x, y, z, 0.0].into_iter().take(channels).flat_map(channel);
        corners.into_iter().flat_map(vertex).collect()
    };
    let half = |value| half::f16::from_f32(value).to_ne_bytes().to_vec();
    // The least code lies below -1, and counts as that.
    let short = |value| ((value * 32768.0) as i16).to_ne_bytes().to_vec();
    let packed = corners.map(|[x, y, _]| 0x201 << 20 | ((y * 511.0) as i32 & 0x3ff) << 10 | (x * 511.0) as i32 & 0x3ff);
    let cases = [
        (F::R32G32_SFLOAT, encode(2, |value| value.to_ne_bytes().to_vec()), 2.0),
        (F::R16G16_SFLOAT, encode(2, half), 2.0),
        (F::R16G16B16A16_SFLOAT, encode(4, half), 3.0),
        (F::R16G16_SNORM, encode(2, short), 2.0),
        (F::R16G16B16A16_SNORM, encode(4, short), 3.0),
        (
            F::R64G64B64_SFLOAT,
            encode(3, |value| f64::from(value).to_ne_bytes().to_vec()),
            3.0,
        ),
        (F::A2B10G10R10_SNORM_PACK32, bytemuck::cast_slice(&packed).to_vec(), 3.0),
    ];
    for (format, bytes, t) in cases {
        let mut blueprint = gpu.blueprint(&[opaque(&[corners])]);
        let data = triangles_of(&mut blueprint);
        data.vertex_format = format;
        data.vertex_data = gpu.build_input(&bytes);
        data.vertex_stride = bytes.len() as u64 / 3;
        let world = world_of(&gpu, &[blueprint.built().instance()]);
        let found = trace(&gpu, world, &[Ray::new([-0.5, 0.0, 2.0], [0.0, 0.0, -1.0])])[0];
        assert_eq!((found.t, found.barycentrics), (t, [0.25, 0.5]), "{format:?}");
    }
}

#[test]
fn ranges_choose_the_indices_the_vertices_and_the_transform() {
    let gpu = Gpu::new();
    let triangles: Vec<_> = (0..4).map(|x| facing(x as f32, 1.0 + x as f32)).collect();
    let rays = [0.0, 1.0, 2.0, 3.0].map(through);
    let numbers = [0u16, 0, 0, 0, 6, 7, 8, 0, 1, 2];
    let mut deeper = IDENTITY;
    deeper[11] = -10.0;
    for (kind, indices, offset) in [
        (vk::IndexType::UINT16, gpu.build_input(&numbers), 8),
        (vk::IndexType::UINT32, gpu.build_input(&numbers.map(u32::from)), 16),
    ] {
        let mut blueprint = gpu.blueprint(&[opaque(&triangles)]);
        let data = triangles_of(&mut blueprint);
        data.index_type = kind;
        data.index_data = indices;
        data.transform_data = gpu.build_input(&[IDENTITY, deeper]);
        blueprint.ranges[0] = vk::AccelerationStructureBuildRangeInfoKHR {
            primitive_count: 2,
            primitive_offset: offset,
            first_vertex: 3,
            transform_offset: 48,
        };
        assert_eq!(
            hits(&gpu, blueprint.built(), &rays),
            [(0.0, 0), (12.0, 1), (0.0, 0), (14.0, 0)]
        );
    }
    let mut blueprint = gpu.blueprint(&[opaque(&triangles)]);
    blueprint.ranges[0] = blueprint.ranges[0]
        .primitive_count(1)
        .primitive_offset(36)
        .first_vertex(3);
    assert_eq!(
        hits(&gpu, blueprint.built(), &rays),
        [(0.0, 0), (0.0, 0), (3.0, 0), (0.0, 0)]
    );
}

#[test]
fn an_update_moves_triangles_and_instances_in_place_or_into_a_copy() {
    let gpu = Gpu::new();
    let row = |shift: f32| Vec::from_iter((0..200).map(|x| facing(x as f32 + shift, 1.0 + shift)));
    let before = gpu.blueprint(&[opaque(&row(0.0))]);
    let after = gpu.blueprint(&[opaque(&row(50.0))]);
    let [original, copy] = [before.built(), after.reserve()];
    let rays = [10.0, 60.0, 240.0].map(through);
    let updated = [(0.0, 0), (51.0, 10), (51.0, 190)];
    gpu.submit(|cmd| after.build(cmd, Some(original), copy));
    assert_eq!(hits(&gpu, copy, &rays), updated);
    assert_eq!(hits(&gpu, original, &rays), [(1.0, 10), (1.0, 60), (0.0, 0)]);
    gpu.submit(|cmd| after.build(cmd, Some(original), original));
    assert_eq!(hits(&gpu, original, &rays), updated);

    let world = world_of(&gpu, &[original.instance()]);
    let shifted = gpu.blueprint(&[Geometry::Instances(vec![moved(copy, -50.0)])]);
    gpu.submit(|cmd| shifted.build(cmd, Some(world), world));
    assert_eq!(distances(&gpu, world, &rays), [51.0, 51.0, 0.0]);
}

#[test]
fn one_command_builds_many_structures_from_ranges_in_a_buffer() {
    let gpu = Gpu::new();
    let blueprints = [1.0, 2.0, 3.0].map(|t| gpu.blueprint(&[opaque(&[facing(0.0, t + 10.0), facing(0.0, t)])]));
    let structures = blueprints.each_ref().map(Blueprint::reserve);
    let infos = [0, 1, 2].map(|index| blueprints[index].info(None, structures[index]));
    let ranges = gpu.zeroed(48);
    let addresses = [0, 16, 32].map(|offset| ranges.address() + offset);
    let commands = gpu.extension(Commands::new);
    // SAFETY: recording, and each range lies within its geometry.
    gpu.submit(|cmd| unsafe {
        commands.cmd_build_acceleration_structures_indirect(cmd.raw, &infos, &addresses, &[16; 3], &[&[2][..]; 3]);
        ranges.write(&[[2u32, 0, 0, 0], [1, 0, 0, 0], [0; 4]]);
    });
    let found = structures.map(|structure| hits(&gpu, structure, &[through(0.0)])[0]);
    assert_eq!(found, [(1.0, 1), (12.0, 0), (0.0, 0)]);
}

#[test]
fn the_host_builds_from_pointers_to_instances_that_hold_handles() {
    let gpu = Gpu::new();
    let commands = gpu.extension(Commands::new);
    let deferred = gpu.extension(deferred_host_operations::Device::new);
    let triangle = gpu.blueprint(&[opaque(&[facing(0.0, 2.0)])]);
    let bottom = triangle.reserve();
    let mut instances = [0.0, 3.0, 6.0].map(|x| moved(bottom, x));
    instances[0].acceleration_structure_reference.device_handle = 0;
    instances[1].acceleration_structure_reference.device_handle = bottom.handle.as_raw();
    instances[2].acceleration_structure_reference.device_handle = bottom.handle.as_raw();
    let pointers = [2, 0, 1].map(|index| &raw const instances[index]);
    let mut listed = gpu.blueprint(&[Geometry::Instances(instances.into())]);
    let host_address = pointers.as_ptr().cast();
    listed.geometries[0].geometry.instances = vk::AccelerationStructureGeometryInstancesDataKHR::default()
        .array_of_pointers(true)
        .data(vk::DeviceOrHostAddressConstKHR { host_address });
    let world = listed.reserve();
    // SAFETY: the driver's device addresses are host pointers, and everything outlives the calls.
    unsafe {
        let operation = deferred.create_deferred_operation(None).unwrap();
        let built = commands.build_acceleration_structures(
            Default::default(),
            &[triangle.info(None, bottom)],
            &[&triangle.ranges],
        );
        assert_eq!(built, Ok(()));
        let built = commands.build_acceleration_structures(operation, &[listed.info(None, world)], &[&listed.ranges]);
        assert_eq!(built, Err(vk::Result::OPERATION_NOT_DEFERRED_KHR));
        assert_eq!(deferred.get_deferred_operation_max_concurrency(operation), 0);
        assert_eq!(deferred.deferred_operation_join(operation), Ok(()));
        assert_eq!(deferred.get_deferred_operation_result(operation), Ok(()));
        deferred.destroy_deferred_operation(operation, None);
    }
    let found = trace(&gpu, world, &[0.0, 3.0, 6.0].map(through));
    let found: Vec<_> = found.iter().map(|found| (found.t, found.instance)).collect();
    assert_eq!(found, [(0.0, 0), (2.0, 2), (2.0, 0)]);
}

#[test]
fn primitives_that_are_all_alike_or_ever_further_apart_fit_their_size_and_depth() {
    let gpu = Gpu::new();
    let all = |x: f32| Ray {
        ignored: u32::MAX,
        ..Ray::down(x, 0.25)
    };
    let alike = gpu.world(&[transparent(&vec![facing(0.0, 1.0); 1000])]);
    assert_eq!(trace(&gpu, alike, &[all(0.25)])[0].candidates, 1000);

    // A split through the middle takes off one box at a time, and a ray through all of them fills its stack.
    let place = |index: i32| 2f32.powi(index - 120);
    let boxes = (0..240).map(|index| [[place(index), 0.0, -2.0], [place(index), 1.0, -1.0]]);
    let mut blueprint = gpu.blueprint(&[Geometry::Boxes {
        boxes: boxes.collect(),
        is_opaque: true,
    }]);
    blueprint.flags = vk::BuildAccelerationStructureFlagsKHR::PREFER_FAST_BUILD;
    let along = |x: f32, direction: f32| Ray {
        origin: [x, 0.5, -1.5],
        direction: [direction, 0.0, 0.0],
        t_max: f32::INFINITY,
        ..all(0.0)
    };
    let world = world_of(&gpu, &[blueprint.built().instance()]);
    let found = trace(&gpu, world, &[along(0.0, 1.0), along(place(241), -1.0)]);
    assert_eq!([found[0].candidates, found[1].candidates], [240; 2]);
}
