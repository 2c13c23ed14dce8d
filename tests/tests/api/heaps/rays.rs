//! Acceleration structures in heaps, and mappings to shader records.

use vk::ShaderStageFlags as Stage;

use super::*;

/// A triangle that a ray along z from `(0.25, 0.25, 0)` meets at a depth.
fn wall(gpu: &Gpu, z: f32) -> Structure<'_> {
    gpu.world(&[Geometry::Triangles {
        corners: vec![[[0.0, 0.0, z], [1.0, 0.0, z], [0.0, 1.0, z]]],
        is_opaque: true,
    }])
}

#[test]
fn a_structure_is_found_in_a_heap_or_by_its_address() {
    let gpu = Gpu::new();
    let bench = Bench::new(&gpu);
    for (slot, z) in [(0, 2.0), (1, 3.0)] {
        (bench.heaps).range(slot, Type::ACCELERATION_STRUCTURE_KHR, wall(&gpu, z).address, 0);
    }
    bench.heaps.storage(2, gpu.zeroed(256));
    let shader = each(
        "#extension GL_EXT_ray_query : require
        layout(binding = 0) uniform accelerationStructureEXT worlds[];
        layout(binding = 1) uniform accelerationStructureEXT addressed;
        float depth(accelerationStructureEXT world) {
            rayQueryEXT query;
            rayQueryInitializeEXT(query, world, 0, 255, vec3(0.25, 0.25, 0), 0, vec3(0, 0, 1), 99);
            while (rayQueryProceedEXT(query)) {}
            return rayQueryGetIntersectionTypeEXT(query, true) == 0 ? 0 : rayQueryGetIntersectionTEXT(query, true);
        }",
        "round(depth(worlds[nonuniformEXT(ID)]) + depth(addressed))",
        &[Mapping::slots(0, 0), Mapping::push_address_offset(1, 0)],
    );
    let address: [u32; 2] = bytemuck::cast(wall(&gpu, 10.0).address);
    assert_eq!(bench.run(&shader, &address), [12, 13, 10, 10]);
}

#[test]
fn each_call_follows_the_index_the_data_and_the_address_in_its_own_record() {
    let gpu = Gpu::new();
    let Bench { heaps, results, .. } = Bench::new(&gpu).with_numbers(&[1, 2]);
    let stage = |stage, source: &str| {
        glsl(
            stage,
            &format!("#extension GL_EXT_ray_tracing : require\n{HEADER}{source}"),
        )
    };
    let generation = stage(
        Stage::RAYGEN_KHR,
        "layout(location = 0) callableDataEXT uint answer;
        void main() { executeCallableEXT(gl_LaunchIDEXT.x % 2, 0); results[gl_LaunchIDEXT.x] = answer; }",
    );
    let callable = stage(
        Stage::CALLABLE_KHR,
        "layout(location = 0) callableDataInEXT uint answer;
        layout(binding = 0) buffer Indexed { uint indexed; };
        layout(binding = 1) uniform Inline { uint inline_data; };
        layout(binding = 2) buffer Addressed { uint addressed; };
        void main() { answer = indexed + inline_data + addressed; }",
    );
    let indexed = registry::DescriptorMappingSourceShaderRecordIndexEXT {
        heap_index_stride: SLOT,
        ..Default::default()
    };
    let generation = generation.mapped(&[Mapping::slots(9, RESULTS)]);
    let callable = callable.mapped(&[
        Mapping::shader_record_index(0, indexed),
        Mapping::shader_record_data_offset(1, 4),
        Mapping::shader_record_address_offset(2, 8),
    ]);
    let mut tracer = gpu.tracer(&Tracing::new(&[&[&generation], &[&callable]]), Bindings::NONE);
    let handle: [u32; 8] = bytemuck::cast(gpu.group_handles(tracer.pipeline, 2)[1]);
    let records = [(1, 10, 100u32), (0, 20, 200)].map(|(slot, inline, addressed)| {
        [&handle[..], &[slot, inline], &words(gpu.buffer(&[addressed])), &[0; 4]].concat()
    });
    let table = gpu.buffer_with(128, vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR);
    table.write(&records.concat());
    tracer.tables[3] = vk::StridedDeviceAddressRegionKHR {
        device_address: table.address(),
        stride: 64,
        size: 128,
    };
    gpu.submit(|cmd| {
        heaps.bind(cmd);
        cmd.bind(tracer.pipeline).trace(&tracer, [4, 1, 1]);
    });
    assert_eq!(results.read::<u32>(), [112, 221, 112, 221]);
}
