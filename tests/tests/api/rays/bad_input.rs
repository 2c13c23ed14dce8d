//! Inactive, degenerate and broken geometry, rays and queries do no harm, and mistakes are named.

use super::*;

const NAN: f32 = f32::NAN;
const INFINITY: f32 = f32::INFINITY;

#[test]
fn inactive_and_degenerate_primitives_are_never_hit_and_hide_no_others() {
    let gpu = Gpu::new();
    let spoilt = |value: f32, axis: usize| {
        let mut triangle = facing(0.0, 1.0);
        triangle[1][axis] = value;
        triangle
    };
    let line = [0.0, 0.25, 1.0].map(|x| [x, 0.5, -1.0]);
    let broken = [
        spoilt(NAN, 0),
        spoilt(NAN, 2),
        spoilt(INFINITY, 0),
        line,
        [[0.25, 0.5, -1.0]; 3],
    ];
    let mut triangles = broken.repeat(40);
    triangles.insert(77, facing(0.0, 3.0));
    let mut boxes = [[[NAN, 0.0, -2.0], [1.0; 3]], [[1.0; 3], [-2.0; 3]]].repeat(9);
    boxes.insert(5, [[-INFINITY; 3], [INFINITY; 3]]);
    let boxes = gpu.structure(&[Geometry::Boxes { boxes, is_opaque: true }]);
    for bottom in [
        gpu.structure(&[opaque(&triangles)]),
        gpu.structure(&[transparent(&triangles)]),
    ] {
        let mut instances = vec![bottom.instance(); 5];
        instances[0].acceleration_structure_reference.device_handle = 0;
        instances[1].transform.matrix = [0.0; 12];
        instances[2].transform.matrix[5] = NAN;
        instances[3] = gpu.structure(&[opaque(&[])]).instance();
        instances.push(boxes.instance());
        let found = trace(&gpu, world_of(&gpu, &instances), &[through(0.0), through(9.0)]);
        assert_eq!((found[0].t, found[0].primitive, found[0].instance), (3.0, 77, 4));
        assert_eq!(
            (found[1].kind, found[1].primitive, found[1].candidates),
            (GENERATED, 5, 1)
        );
    }
    assert_eq!(distances(&gpu, world_of(&gpu, &[]), &[through(0.0)]), [0.0]);
}

#[test]
fn a_ray_that_is_not_finite_or_has_no_length_hits_nothing() {
    let gpu = Gpu::new();
    let world = gpu.world(&[transparent(&[facing(0.0, 1.0)])]);
    let good = through(0.0);
    let rays = [
        Ray::new([NAN, 0.5, 0.0], good.direction),
        Ray::new([0.25, 0.5, INFINITY], good.direction),
        Ray::new(good.origin, [NAN; 3]),
        Ray::new(good.origin, [0.0, 0.0, -INFINITY]),
        Ray::new(good.origin, [0.0; 3]),
        Ray::new(good.origin, [f32::MAX; 3]),
        Ray { t_max: NAN, ..good },
        Ray { t_max: -5.0, ..good },
        Ray { t_max: 0.0, ..good },
        Ray { t_min: 200.0, ..good },
    ];
    for copies in [1, 8] {
        let rays: Vec<Ray> = rays.iter().flat_map(|&ray| vec![ray; copies]).collect();
        assert_eq!(trace(&gpu, world, &rays), vec![Found::zeroed(); rays.len()]);
    }
}

#[test]
fn a_query_that_was_never_started_or_lies_beyond_its_array_finds_nothing() {
    let shader = comp(
        "#extension GL_EXT_ray_query : require
        layout(local_size_x = 20) in;
        layout(binding = 0) buffer Told { uint told[]; };
        void main() {
            uint id = gl_LocalInvocationID.x;
            rayQueryEXT queries[2];
            uint index = told[id];
            rayQueryConfirmIntersectionEXT(queries[index]);
            told[id] = uint(rayQueryProceedEXT(queries[index])) + rayQueryGetIntersectionTypeEXT(queries[index], true)
                + uint(rayQueryGetIntersectionObjectToWorldEXT(queries[index], false)[1].y);
        }",
    );
    let litter = comp(
        "layout(local_size_x = 32) in;
        layout(binding = 0) buffer Told { uint told[]; };
        void main() {
            uint words[4096];
            for (uint at = 0; at < 4096; at++) words[at] = told[1] + at % 2;
            told[0] = words[told[2]];
        }",
    );
    child(&[("SWIFTLET_THREADS", "1")], || {
        let gpu = Gpu::new();
        let told = gpu.buffer(&[0u32, 1, 2, 1 << 30, u32::MAX].repeat(4));
        gpu.run_compute(&litter, &[told.storage()], [1; 3]);
        gpu.run_compute(&shader, &[told.storage()], [1; 3]);
        assert_eq!(told.read::<u32>(), [0; 20]);
    });
}

#[test]
fn rays_pass_through_structures_that_are_unbuilt_or_of_the_wrong_level() {
    let gpu = Gpu::new();
    let bottom = gpu.structure(&[opaque(&[facing(0.0, 1.0)])]);
    let top = world_of(&gpu, &[bottom.instance()]);
    let blank = gpu.blank_structure(1024);
    for world in [bottom, blank, world_of(&gpu, &[top.instance(), blank.instance()])] {
        assert_eq!(distances(&gpu, world, &[through(0.0)]), [0.0]);
    }
}

#[test]
fn the_sanitizer_names_each_bad_instance_address_once() {
    let output = child(&[("SWIFTLET_CHECK", "1")], || {
        let gpu = Gpu::new();
        let bottom = gpu.structure(&[opaque(&[facing(0.0, 1.0)])]);
        let top = world_of(&gpu, &[bottom.instance()]);
        let mut instances = [bottom, bottom, top, gpu.blank_structure(1024)].map(|structure| structure.instance());
        instances[1].acceleration_structure_reference.device_handle = 0x1000;
        world_of(&gpu, &instances);
        assert_eq!(distances(&gpu, world_of(&gpu, &instances), &[through(0.0)]), [1.0]);
        let messages = gpu.messages();
        let expected = [
            ["instance 1 ", "at 0x1000, which is in no buffer"],
            ["instance 2 ", "a top-level one"],
            ["instance 3 ", "none has been built"],
        ];
        assert_eq!(messages.len(), expected.len(), "{messages:?}");
        for (message, parts) in messages.iter().zip(expected) {
            assert!(parts.iter().all(|part| message.contains(part)), "{message}");
        }
    });
    assert_eq!(output.stderr.matches("bad instance address").count(), 3);
}

#[test]
fn a_build_that_does_not_fit_and_an_update_of_other_primitives_are_refused() {
    let gpu = Gpu::new();
    let commands = gpu.extension(Commands::new);
    let one = gpu.structure(&[opaque(&[facing(0.0, 1.0)])]);
    let many = gpu.blueprint(&[opaque(&[facing(0.0, 2.0); 100])]);
    let roomy = many.reserve();
    let cases = [
        (
            many.info(None, roomy).dst_acceleration_structure(one.handle),
            "has room for",
        ),
        (many.info(Some(one), roomy), "an update has 100 primitives"),
        (many.info(Some(roomy), roomy), "has not been built"),
    ];
    for (info, message) in cases {
        // SAFETY: the driver's device addresses are host pointers, and it checks what is wrong here.
        let built = unsafe { commands.build_acceleration_structures(Default::default(), &[info], &[&many.ranges]) };
        assert!(built.is_err());
        assert_message(&gpu, message);
    }
    assert_eq!(
        distances(&gpu, world_of(&gpu, &[one.instance()]), &[through(0.0)]),
        [1.0]
    );
}

#[test]
fn a_timeout_ends_a_walk_that_would_take_hours() {
    let output = child(&[("SWIFTLET_TIMEOUT", "1")], || {
        let gpu = Gpu::new();
        // The ray meets the bounds of every triangle of every instance, and none of the triangles.
        let beside = gpu.structure(&[opaque(&vec![facing(0.0, 1.0); 20_000])]);
        let world = world_of(&gpu, &vec![beside.instance(); 4000]);
        let rays = gpu.buffer(&vec![Ray::down(0.9, 0.9); 1 << 16]);
        let bindings = gpu.bindings(&[world.binding(), rays.storage(), gpu.zeroed(4).storage()]);
        let pipeline = gpu.compute(&TRACE, bindings);
        let outcome = gpu.try_submit(|cmd| cmd.bind(pipeline).dispatch([1 << 12, 1, 1]));
        assert_message(&gpu, "a dispatch");
        outcome
    });
    assert_eq!(output.value, "Err(ERROR_DEVICE_LOST)");
}
