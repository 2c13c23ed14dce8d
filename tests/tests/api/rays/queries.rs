//! What a ray query finds and tells.

use vk::GeometryInstanceFlagsKHR as InstanceFlags;

use super::*;

const CULL_BACK: u32 = 0x10;
const CULL_FRONT: u32 = 0x20;
const CULL_OPAQUE: u32 = 0x40;
const CULL_NO_OPAQUE: u32 = 0x80;
const SKIP_TRIANGLES: u32 = 0x100;
const SKIP_BOXES: u32 = 0x200;

/// A box around the triangle that is [`facing`] at `x`, which reaches from t = 0.5 to 50.
fn deep_box(x: f32) -> [[f32; 3]; 2] {
    [[x, 0.0, -50.0], [x + 0.9, 1.0, -0.5]]
}

#[test]
fn the_nearest_triangle_between_the_ends_of_the_ray_is_hit() {
    let gpu = Gpu::new();
    let world = gpu.world(&[
        opaque(&[facing(0.0, 4.0)]),
        opaque(&[facing(0.0, 6.0), facing(0.0, 2.0)]),
    ]);
    let between = |t_min, t_max| Ray {
        t_min,
        t_max,
        ..through(0.0)
    };
    let expected = Found {
        kind: TRIANGLE,
        t: 2.0,
        primitive: 1,
        geometry: 1,
        is_front: 1,
        barycentrics: [0.25, 0.5],
        ..Found::zeroed()
    };
    assert_eq!(trace(&gpu, world, &[through(0.0)]), [expected]);
    let rays = [
        between(2.0, 9.0),
        between(0.0, 2.0),
        between(4.5, f32::INFINITY),
        through(1.0),
    ];
    assert_eq!(distances(&gpu, world, &rays), [4.0, 0.0, 6.0, 0.0]);
}

#[test]
fn the_shader_decides_on_triangles_that_are_not_opaque_and_on_boxes() {
    let gpu = Gpu::new();
    let layers = gpu.structure(&[transparent(&[2.0, 3.0, 4.0].map(|t| facing(0.0, t)))]);
    let boxes = gpu.structure(&[Geometry::Boxes {
        boxes: vec![deep_box(0.0); 3],
        is_opaque: true,
    }]);
    let world = world_of(&gpu, &[layers.instance(), moved(boxes, 5.0)]);
    let ignoring = |x, ignored| Ray { ignored, ..through(x) };
    let rays = [0.0, 5.0].map(|x| [0b000, 0b001, 0b011, 0b111].map(|ignored| ignoring(x, ignored)));
    let found = trace(&gpu, world, rays.as_flattened());
    let hits: Vec<_> = found.iter().map(|found| (found.kind, found.t)).collect();
    assert_eq!(
        hits[..4],
        [(TRIANGLE, 2.0), (TRIANGLE, 3.0), (TRIANGLE, 4.0), (NONE, 0.0)]
    );
    assert_eq!(
        hits[4..],
        [(GENERATED, 1.0), (GENERATED, 2.0), (GENERATED, 3.0), (NONE, 0.0)]
    );
    assert_eq!(
        [found[3].candidates, found[7].candidates],
        [3, 3],
        "each is offered once"
    );

    let first = trace(&gpu, world, &[0.0, 5.0].map(|x| through(x).flags(FIRST_HIT)));
    assert_eq!([first[0].candidates, first[1].candidates], [1, 1]);
}

#[test]
fn flags_and_masks_cull_as_the_specification_says() {
    let gpu = Gpu::new();
    let [a, b, c] = facing(2.0, 2.0);
    let triangles = gpu.structure(&[opaque(&[facing(0.0, 2.0), [a, c, b]]), transparent(&[facing(4.0, 2.0)])]);
    let boxes = gpu.structure(&[Geometry::Boxes {
        boxes: vec![deep_box(6.0)],
        is_opaque: false,
    }]);
    // For a front, a back, a triangle that is not opaque, and a box: a miss, a direct hit, or a candidate.
    let cases = [
        (0, InstanceFlags::empty(), "hhcc"),
        (OPAQUE, InstanceFlags::FORCE_NO_OPAQUE, "hhhc"),
        (NO_OPAQUE, InstanceFlags::FORCE_OPAQUE, "cccc"),
        (0, InstanceFlags::FORCE_OPAQUE, "hhhc"),
        (0, InstanceFlags::FORCE_NO_OPAQUE, "cccc"),
        (CULL_BACK, InstanceFlags::empty(), "h.cc"),
        (CULL_FRONT, InstanceFlags::empty(), ".h.c"),
        (CULL_FRONT, InstanceFlags::TRIANGLE_FLIP_FACING, "h.cc"),
        (CULL_FRONT, InstanceFlags::TRIANGLE_FACING_CULL_DISABLE, "hhcc"),
        (CULL_OPAQUE, InstanceFlags::empty(), "..cc"),
        (CULL_OPAQUE, InstanceFlags::FORCE_OPAQUE, "...."),
        (CULL_NO_OPAQUE, InstanceFlags::empty(), "hh.."),
        (SKIP_TRIANGLES, InstanceFlags::empty(), "...c"),
        (SKIP_BOXES, InstanceFlags::empty(), "hhc."),
    ];
    let letter = |found: &Found| match (found.kind, found.candidates) {
        (NONE, _) => '.',
        (_, 0) => 'h',
        _ => 'c',
    };
    for (flags, instance_flags, expected) in cases {
        let instances = [triangles, boxes].map(|structure| vk::AccelerationStructureInstanceKHR {
            instance_custom_index_and_mask: vk::Packed24_8::new(0, 0b0110),
            instance_shader_binding_table_record_offset_and_flags: vk::Packed24_8::new(
                0,
                instance_flags.as_raw() as u8,
            ),
            ..structure.instance()
        });
        let world = world_of(&gpu, &instances);
        let rays = |mask| {
            [0.0, 2.0, 4.0, 6.0].map(|x| Ray {
                mask,
                flags,
                ..through(x)
            })
        };
        // Many like rays take another path than a single one.
        for copies in [1, 8] {
            let picture = |mask| {
                let found = rays(mask).map(|ray| trace(&gpu, world, &vec![ray; copies])[0]);
                found.iter().map(letter).collect::<String>()
            };
            assert_eq!(picture(0b0010), expected, "{flags:#x}, {instance_flags:?}");
            assert_eq!(picture(0x109), "....");
        }
    }
}

/// `GL_EXT_ray_tracing_position_fetch` for a compiler that lacks it.
const POSITION_FETCH: &str = r#"#extension GL_EXT_spirv_intrinsics : require
    spirv_instruction(extensions = ["SPV_KHR_ray_tracing_position_fetch"], capabilities = [5391], id = 5340)
    vec3[3] corners(spirv_by_reference rayQueryEXT query, int committed);"#;

#[test]
fn a_query_tells_of_its_ray_its_instance_and_its_corners() {
    let shader = comp(&format!(
        "#extension GL_EXT_ray_query : require
        {POSITION_FETCH}
        layout(binding = 0) uniform Given {{ uvec2 world; }};
        layout(binding = 1) buffer Told {{ float told[]; }};
        uint next = 0;
        void tell(vec3 vector) {{ for (int axis = 0; axis < 3; axis++) told[next++] = vector[axis]; }}
        void tell(mat4x3 matrix) {{ for (int column = 0; column < 4; column++) tell(matrix[column]); }}
        void main() {{
            rayQueryEXT query;
            rayQueryInitializeEXT(query, accelerationStructureEXT(world), 2, 255, vec3(9, 21, 30), 0.5, vec3(0, 0, -2), 99);
            rayQueryProceedEXT(query);
            tell(vec3(rayQueryGetRayFlagsEXT(query), rayQueryGetRayTMinEXT(query), rayQueryGetIntersectionTEXT(query, false)));
            tell(rayQueryGetWorldRayOriginEXT(query));
            tell(rayQueryGetWorldRayDirectionEXT(query));
            tell(rayQueryGetIntersectionObjectRayOriginEXT(query, false));
            rayQueryConfirmIntersectionEXT(query);
            rayQueryTerminateEXT(query);
            tell(rayQueryGetIntersectionObjectRayDirectionEXT(query, true));
            tell(vec3(
                rayQueryGetIntersectionInstanceCustomIndexEXT(query, true),
                rayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetEXT(query, true),
                rayQueryProceedEXT(query)));
            tell(rayQueryGetIntersectionObjectToWorldEXT(query, true));
            tell(rayQueryGetIntersectionWorldToObjectEXT(query, true));
            vec3 fetched[3] = corners(query, 1);
            for (int corner = 0; corner < 3; corner++) tell(fetched[corner]);
        }}"
    ));
    let gpu = Gpu::new();
    let triangles = gpu.structure(&[opaque(&[facing(7.0, 1.0), facing(0.0, 3.0)])]);
    let instance = vk::AccelerationStructureInstanceKHR {
        transform: vk::TransformMatrixKHR {
            matrix: [0.0, -4.0, 0.0, 10.0, 2.0, 0.0, 0.0, 20.0, 0.0, 0.0, 8.0, 30.0],
        },
        instance_custom_index_and_mask: vk::Packed24_8::new(0xff_fffe, 1),
        instance_shader_binding_table_record_offset_and_flags: vk::Packed24_8::new(77, 1),
        ..triangles.instance()
    };
    let expected = [
        [2.0, 0.5, 12.0],
        [9.0, 21.0, 30.0],
        [0.0, 0.0, -2.0],
        [0.5, 0.25, 0.0],
        [0.0, 0.0, -0.25],
        [0xff_fffe as f32, 77.0, 0.0],
    ];
    let to_world = [[0.0, 2.0, 0.0], [-4.0, 0.0, 0.0], [0.0, 0.0, 8.0], [10.0, 20.0, 30.0]];
    let to_object = [
        [0.0, -0.25, 0.0],
        [0.5, 0.0, 0.0],
        [0.0, 0.0, 0.125],
        [-10.0, 2.5, -3.75],
    ];
    let expected = [&expected[..], &to_world, &to_object, &facing(0.0, 3.0)].concat();
    let told = gpu.zeroed(size_of_val(&expected[..]));
    let given = gpu.buffer(&[world_of(&gpu, &[instance]).address]);
    gpu.run_compute(&shader, &[given.uniform(), told.storage()], [1; 3]);
    assert_eq!(told.read::<[f32; 3]>(), expected);
}

/// GLSL for the t at which a ray goes through the triangle that is [`facing`] at `x`.
pub(super) const DEPTH: &str = "#extension GL_EXT_ray_query : require
    float depth(accelerationStructureEXT world, float x) {
        rayQueryEXT query;
        rayQueryInitializeEXT(query, world, 0, 255, vec3(x + 0.25, 0.5, 0), 0, vec3(0, 0, -1), 99);
        while (rayQueryProceedEXT(query)) {}
        bool is_hit = rayQueryGetIntersectionTypeEXT(query, true) != gl_RayQueryCommittedIntersectionNoneEXT;
        return is_hit ? rayQueryGetIntersectionTEXT(query, true) : 0;
    }";

/// A world with a triangle at each whole x, as deep as 1 plus that.
fn stairs(gpu: &Gpu, geometry: fn(&[Triangle]) -> Geometry) -> Structure<'_> {
    let steps: Vec<_> = (0..64).map(|x| facing(x as f32, 1.0 + x as f32)).collect();
    gpu.world(&[geometry(&steps)])
}

#[test]
fn vertex_and_fragment_shaders_trace_rays_and_so_do_helper_invocations() {
    on_each_back_end(|| {
        let head = format!("{DEPTH}\nlayout(binding = 0) uniform accelerationStructureEXT world;");
        let vertex = vert(&format!(
            "{head}
            layout(location = 0) in vec3 place;
            layout(location = 0) out uint number;
            void main() {{
                gl_Position = vec4(place.xy / 2 - 1, place.z, 1);
                number = uint(depth(world, gl_VertexIndex + 9));
            }}"
        ));
        let fragment = frag(&format!(
            "{head}
            layout(location = 0) flat in uint number;
            layout(location = 0) out uint color;
            void main() {{
                float t = depth(world, floor(gl_FragCoord.x) * 2);
                color = number + uint(t + dFdxFine(t));
            }}"
        ));
        let gpu = Gpu::new();
        let mut sketch = Sketch::new(&gpu, &[[0.0, 0.0], [4.0, 0.0], [0.0, 4.0]]);
        sketch.bindings = vec![stairs(&gpu, opaque).binding()];
        // 10 from the vertex, 1, 3 or 5 from the fragment, and 2 for the difference from its neighbour.
        sketch
            .shader(vertex)
            .shader(fragment)
            .assert_shows("dfh. df.. d... ....");
    });
}

#[test]
fn an_array_of_queries_lasts_across_barriers() {
    on_each_back_end(|| {
        let shader = comp(
            "#extension GL_EXT_ray_query : require
            layout(local_size_x = 48) in;
            layout(binding = 0) uniform accelerationStructureEXT world;
            layout(binding = 1) buffer Depths { float depths[]; };
            shared uint choices[48];
            void main() {
                uint id = gl_LocalInvocationID.x;
                rayQueryEXT queries[3];
                for (uint n = 0; n < 3; n++) {
                    rayQueryInitializeEXT(queries[n], world, 0, 255, vec3(id + n + 0.25, 0.5, 0), 0, vec3(0, 0, -1), 99);
                    rayQueryProceedEXT(queries[n]);
                }
                choices[47 - id] = id % 3;
                barrier();
                uint chosen = choices[id];
                rayQueryConfirmIntersectionEXT(queries[chosen]);
                depths[id] = rayQueryGetIntersectionTEXT(queries[chosen], true)
                    + 100 * rayQueryGetIntersectionTypeEXT(queries[(chosen + 1) % 3], true);
            }",
        );
        let gpu = Gpu::new();
        let depths = gpu.zeroed(4 * 48);
        gpu.run_compute(
            &shader,
            &[stairs(&gpu, transparent).binding(), depths.storage()],
            [1; 3],
        );
        let expected: Vec<_> = (0..48).map(|id| (1 + id + (47 - id) % 3) as f32).collect();
        assert_eq!(depths.read::<f32>(), expected);
    });
}
