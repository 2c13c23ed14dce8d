//! What the shaders for hits and misses are told, and what they decide.

use super::*;

#[test]
fn a_record_is_chosen_by_instance_geometry_and_trace() {
    let gpu = Gpu::new();
    let shapes = gpu.structure(&[0.0, 1.0].map(|x| triangles(&[triangle(x, 2.0)], true)));
    let mut moved = shapes.instance();
    moved.transform.matrix[3] = 2.0;
    moved.instance_shader_binding_table_record_offset_and_flags = vk::Packed24_8::new(3, 0);
    let world = gpu.structure(&[Geometry::Instances(vec![shapes.instance(), moved])]);
    // Only the low four bits of the offset and the stride count, and the low 16 of the miss index.
    let start = generation(
        "layout(location = 0) rayPayloadEXT float found;
        void main() {
            traceRayEXT(WORLD, 0, 0xff, 17, 18, 0x10001, vec3(ID + 0.25, 0.25, 0), 0, vec3(0, 0, 1), 9, 0);
            results[ID] = found;
        }",
    );
    let (hit, missed) = (answer(closest_hit, "record"), answer(miss, "-float(record)"));
    let mut state = Tracing::new(&[&[&start], &[&missed], &[&missed]]);
    state.groups.extend(vec![vec![hit]; 7]);
    assert_eq!(
        run(&gpu, &state, world.address, 5),
        [101.0, 103.0, 104.0, 106.0, -101.0]
    );
}

#[test]
fn a_closest_hit_shader_has_all_its_built_ins() {
    let gpu = Gpu::new();
    let behind = [triangle(7.0, 0.0)];
    let shapes = gpu.structure(&[
        triangles(&behind, true),
        triangles(&[behind[0], triangle(0.0, 1.0)], true),
    ]);
    let mut hidden = shapes.instance();
    hidden.instance_custom_index_and_mask = vk::Packed24_8::new(0, 0x10);
    let mut placed = shapes.instance();
    placed.transform.matrix = [2., 0., 0., 1., 0., 4., 0., 2., 0., 0., 2., 4.];
    placed.instance_custom_index_and_mask = vk::Packed24_8::new(77, 1);
    let world = gpu.structure(&[Geometry::Instances(vec![hidden, placed])]);
    let start = generation(
        "layout(location = 0) rayPayloadEXT float unused;
        void main() {
            if (gl_LaunchIDEXT == uvec3(1, 2, 3))
                traceRayEXT(WORLD, 1, 0x103, 0, 0, 0, vec3(2, 3, 0), 0.5, vec3(0, 0, 2), 50, 0);
        }",
    );
    let hit = closest_hit(
        r#"hitAttributeEXT vec2 barycentrics;
        spirv_decorate(extensions = ["SPV_KHR_ray_tracing_position_fetch"], capabilities = [5336], 11, 5335)
            spirv_storage_class(1) vec3 corners[3];
        uint count = 0;
        void put(vec3 v) { for (int i = 0; i < 3; i++) results[count++] = v[i]; }
        void main() {
            put(gl_LaunchIDEXT); put(gl_LaunchSizeEXT);
            put(gl_WorldRayOriginEXT); put(gl_WorldRayDirectionEXT);
            put(gl_ObjectRayOriginEXT); put(gl_ObjectRayDirectionEXT);
            put(vec3(gl_RayTminEXT, gl_HitTEXT, gl_HitKindEXT));
            put(vec3(gl_InstanceID, gl_InstanceCustomIndexEXT, gl_GeometryIndexEXT));
            put(vec3(gl_PrimitiveID, gl_IncomingRayFlagsEXT, gl_CullMaskEXT));
            put(vec3(barycentrics, 0));
            put(gl_ObjectToWorldEXT * vec4(1)); put(gl_WorldToObjectEXT[3]); put(corners[1]);
        }"#,
    );
    let mut state = Tracing::new(&[&[&start], &[&hit]]);
    // The flags of the pipeline are none of the ray's.
    state.flags = vk::PipelineCreateFlags::RAY_TRACING_SKIP_AABBS_KHR;
    let expected: [[f32; 3]; 13] = [
        [1.0, 2.0, 3.0],
        [2.0, 3.0, 5.0],
        [2.0, 3.0, 0.0],
        [0.0, 0.0, 2.0],
        [0.5, 0.25, -2.0],
        [0.0, 0.0, 1.0],
        // The ray runs along the normal of the triangle, and so meets its back.
        [0.5, 3.0, 255.0],
        [1.0, 77.0, 1.0],
        [1.0, 1.0, 3.0],
        [0.5, 0.25, 0.0],
        [3.0, 6.0, 6.0],
        [-0.5, -0.5, -2.0],
        [1.0, 0.0, 1.0],
    ];
    let bench = Bench::new(&gpu, &state, world.address, 39);
    let results = bench.try_record(|cmd| cmd.trace(&bench.tracer, [2, 3, 5])).unwrap();
    assert_eq!(results.as_chunks::<3>().0, expected);
}

#[test]
fn an_any_hit_shader_ignores_and_terminates() {
    let gpu = Gpu::new();
    let layers: Vec<_> = (0..9)
        .map(|at| triangle((at / 3) as f32, (1 + at % 3) as f32))
        .collect();
    let world = gpu.world(&[triangles(&layers, false)]).address;
    // Ray 0 takes only the second layer, ray 1 none, and ray 2 whichever it meets first.
    let judge = any_hit(
        "layout(location = 0) rayPayloadInEXT float found;
        void main() {
            if (ID == 1) found += 10;
            if (ID == 2) { found += 10; terminateRayEXT; }
            if (ID == 1 || gl_HitTEXT != 2) ignoreIntersectionEXT;
        }",
    );
    let hit = answer(closest_hit, "found + (ID == 2 ? 5 : gl_HitTEXT)");
    let missed = answer(miss, "found - gl_RayTmaxEXT");
    let results = |flags| {
        let state = Tracing::new(&[&[&probe(flags)], &[&missed], &[&hit, &judge]]);
        run(&gpu, &state, world, 3)
    };
    assert_eq!(results("0"), [2.0, -70.0, 15.0]);
    assert_eq!(results("gl_RayFlagsOpaqueEXT"), [1.0, 1.0, 5.0]);
    assert_eq!(results("gl_RayFlagsSkipClosestHitShaderEXT"), [0.0, -70.0, 10.0]);
    assert_eq!(results("gl_RayFlagsSkipTrianglesEXT"), [-100.0; 3]);
}

#[test]
fn an_intersection_shader_reports_hits_with_attributes() {
    let gpu = Gpu::new();
    let boxes = vec![[[0.0, 0.0, 1.0], [1.0, 1.0, 9.0]]];
    let is_opaque = false;
    let world = gpu.world(&[Geometry::Boxes { boxes, is_opaque }]).address;
    let shape = intersection(
        "hitAttributeEXT struct { float t; uint8_t numbers[6]; } attributes;
        void main() {
            float places[] = { 6, 0.25, 7, 3, 4 };
            for (int i = 0; i < 5; i++) {
                attributes.t = places[i];
                attributes.numbers[5] = uint8_t(i);
                results[1 + i] = reportIntersectionEXT(places[i], 20 + i) ? gl_RayTmaxEXT : -gl_RayTmaxEXT;
            }
            attributes.t = 99;
        }",
    );
    let attributes = "hitAttributeEXT struct { float t; uint8_t numbers[6]; } attributes;";
    let judge = any_hit(&format!(
        "{attributes} void main() {{ if (attributes.t == 3 && gl_HitTEXT == 3 && gl_HitKindEXT == 23) ignoreIntersectionEXT; }}"
    ));
    let hit = closest_hit(&format!(
        "{attributes} layout(location = 0) rayPayloadInEXT float found;
        void main() {{ found = gl_HitKindEXT * 1000 + gl_HitTEXT * 100 + attributes.t * 10 + uint(attributes.numbers[5]); }}"
    ));
    let missed = answer(miss, "-1");
    let results = |ray_flags, flags| {
        let mut state = Tracing::new(&[&[&probe(ray_flags)], &[&missed], &[&shape, &judge, &hit]]);
        state.flags = flags;
        Bench::new(&gpu, &state, world, 6).run(1)
    };
    let none = vk::PipelineCreateFlags::empty();
    assert_eq!(results("0", none), [24444.0, 6.0, -6.0, -6.0, -6.0, 4.0]);
    assert_eq!(
        results("gl_RayFlagsOpaqueEXT", none),
        [23333.0, 6.0, -6.0, -6.0, 3.0, -3.0]
    );
    assert_eq!(results("gl_RayFlagsTerminateOnFirstHitEXT", none)[0], 20660.0);
    assert_eq!(
        results("0", vk::PipelineCreateFlags::RAY_TRACING_SKIP_AABBS_KHR)[0],
        -1.0
    );
}

#[test]
fn hits_are_regrouped_into_full_subgroups_that_are_the_same_everywhere() {
    let with_workers = |back_end| ["1", "3"].map(|count| [("SWIFTLET_BACKEND", back_end), ("SWIFTLET_THREADS", count)]);
    let settings: Vec<_> = back_ends().into_iter().flat_map(with_workers).collect();
    let outputs = children(&Vec::from_iter(settings.iter().map(|pair| &pair[..])), || {
        let gpu = Gpu::new();
        let world = gpu.world(&[triangles(&[triangle(0.0, 1.0)], true)]).address;
        let start = generation(
            "layout(location = 0) rayPayloadEXT float found;
            void main() {
                uint before = gl_SubgroupInvocationID;
                trace(0.25, 0, ID % 4, 0);
                bool is_its_lane = subgroupBallotExclusiveBitCount(subgroupBallot(true)) == gl_SubgroupInvocationID;
                results[ID] = is_its_lane && before == ID % 16 ? found : -1;
            }",
        );
        let mut state = Tracing::new(&[&[&start]]);
        for number in 0..4 {
            let value =
                format!("subgroupBallotBitCount(subgroupBallot(true)) + 32 * (subgroupBroadcastFirst(ID) + {number})");
            state.groups.push(vec![answer(closest_hit, &value)]);
        }
        let results = run(&gpu, &state, world, 512);
        assert!(results.iter().all(|result| result % 32.0 == 16.0), "{results:?}");
        results
    });
    assert!(outputs.iter().all(|output| output.value == outputs[0].value));
}
