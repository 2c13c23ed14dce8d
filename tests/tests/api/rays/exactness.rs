//! Rays find what a plain search finds, slip through no edge, and give the same bits however they are traced.

use std::array::from_fn;

use vk::BuildAccelerationStructureFlagsKHR as Flags;

use super::*;

type Vector = [f64; 3];

fn minus(a: Vector, b: Vector) -> Vector {
    from_fn(|axis| a[axis] - b[axis])
}

/// The volume that three vectors span.
fn volume(a: Vector, b: Vector, c: Vector) -> f64 {
    let term = |axis: usize| a[axis] * (b[(axis + 1) % 3] * c[(axis + 2) % 3] - b[(axis + 2) % 3] * c[(axis + 1) % 3]);
    (0..3).map(term).sum()
}

/// Where a ray hits a triangle, by Cramer's rule: t, and the weights of the second and third corner.
fn reference_hit(ray: &Ray, corners: [Vector; 3]) -> Option<[f64; 3]> {
    let back = ray.direction.map(|component| -f64::from(component));
    let [first, second] = [1, 2].map(|corner| minus(corners[corner], corners[0]));
    let start = minus(ray.origin.map(f64::from), corners[0]);
    let volumes = [
        volume(start, first, second),
        volume(back, start, second),
        volume(back, first, start),
    ];
    let [t, u, v] = volumes.map(|part| part / volume(back, first, second));
    (t > 0.0 && u >= 0.0 && v >= 0.0 && u + v <= 1.0).then_some([t, u, v])
}

fn placed(instance: &vk::AccelerationStructureInstanceKHR, point: [f32; 3]) -> Vector {
    let [x, y, z] = point.map(f64::from);
    from_fn(|axis| {
        let row: [f64; 4] = from_fn(|column| instance.transform.matrix[4 * axis + column].into());
        row[0] * x + row[1] * y + row[2] * z + row[3]
    })
}

/// Instances that are moved, skewed and mirrored.
fn random_instances(
    random: &mut fastrand::Rng,
    structure: Structure<'_>,
    count: usize,
) -> Vec<vk::AccelerationStructureInstanceKHR> {
    let instance = |index: usize| {
        let mut instance = structure.instance();
        let sign = if index.is_multiple_of(3) { -0.5 } else { 0.5 };
        instance.transform.matrix = IDENTITY.map(|one| sign * one + 0.3 * (random.f32() - 0.5));
        instance
    };
    (0..count).map(instance).collect()
}

/// Scattered rays, then as many that fan out from one point.
fn mixed_rays(random: &mut fastrand::Rng, count: usize) -> Vec<Ray> {
    let fanned = |index: usize| {
        let [x, y] = [index % 32, index / 32].map(|step| step as f32 / 64.0 - 0.2);
        Ray::new([0.1, 0.2, 2.0], [x, y, -1.0])
    };
    let scattered = |_| Ray::new(random_point(random), random_point(random));
    (0..count).map(scattered).chain((0..count).map(fanned)).collect()
}

#[test]
fn both_kinds_of_build_find_what_a_plain_search_finds() {
    let gpu = Gpu::new();
    let mut random = fastrand::Rng::with_seed(1);
    let triangles = random_triangles(&mut random, 300, 0.3);
    let rays = mixed_rays(&mut random, 96);
    for flags in [Flags::PREFER_FAST_BUILD, Flags::PREFER_FAST_TRACE] {
        let mut blueprint = gpu.blueprint(&[opaque(&triangles)]);
        blueprint.flags = flags;
        let instances = random_instances(&mut random, blueprint.built(), 11);
        let mut all = Vec::new();
        for (index, instance) in (0..).zip(&instances) {
            let corners = triangles
                .iter()
                .map(|corners| corners.map(|corner| placed(instance, corner)));
            all.extend(
                (0..)
                    .zip(corners)
                    .map(|(primitive, corners)| ((index, primitive), corners)),
            );
        }
        let world = world_of(&gpu, &instances);
        let ignoring_all = |ray: &Ray| Ray {
            ignored: u32::MAX,
            ..ray.flags(NO_OPAQUE)
        };
        let counted = trace(&gpu, world, &Vec::from_iter(rays.iter().map(ignoring_all)));
        let first = trace(
            &gpu,
            world,
            &Vec::from_iter(rays.iter().map(|ray| ray.flags(FIRST_HIT))),
        );
        for (index, found) in trace(&gpu, world, &rays).into_iter().enumerate() {
            let hit = |&(name, corners): &(_, _)| Some((name, reference_hit(&rays[index], corners)?));
            let hits: Vec<((u32, u32), [f64; 3])> = all.iter().filter_map(hit).collect();
            assert_eq!(counted[index].candidates as usize, hits.len(), "ray {index}");
            let Some((name, expected)) = hits.iter().min_by(|a, b| a.1[0].total_cmp(&b.1[0])) else {
                assert_eq!([found.kind, first[index].kind], [NONE; 2]);
                continue;
            };
            assert_eq!((found.instance, found.primitive), *name, "ray {index}");
            let numbers = [found.t, found.barycentrics[0], found.barycentrics[1]].map(f64::from);
            assert!(
                minus(numbers, *expected).iter().all(|error| error.abs() < 1e-3),
                "ray {index}"
            );
            assert!(
                hits.iter()
                    .any(|hit| hit.0 == (first[index].instance, first[index].primitive))
            );
        }
    }
}

/// A closed surface around the origin, each of whose points that sees once: an octahedron, subdivided and dented.
fn closed_surface(levels: u32) -> Vec<Triangle> {
    let face = |octant: usize| -> Triangle {
        from_fn(|corner| from_fn(|axis| f32::from(corner == axis) * [1.0, -1.0][octant >> axis & 1]))
    };
    let middle = |a: [f32; 3], b: [f32; 3]| from_fn(|axis| (a[axis] + b[axis]) / 2.0);
    let mut triangles: Vec<Triangle> = (0..8).map(face).collect();
    for _ in 0..levels {
        let quarters = |[a, b, c]: Triangle| {
            let [ab, bc, ca] = [middle(a, b), middle(b, c), middle(c, a)];
            [[a, ab, ca], [ab, b, bc], [ca, bc, c], [ab, bc, ca]]
        };
        triangles = triangles.into_iter().flat_map(quarters).collect();
    }
    let dent = |[x, y, z]: [f32; 3]| [x, y, z].map(|value| value * (1.7 + 0.3 * x * y - 0.11 * z));
    triangles.into_iter().map(|triangle| triangle.map(dent)).collect()
}

#[test]
fn a_ray_at_a_shared_corner_or_edge_hits_exactly_once() {
    let gpu = Gpu::new();
    let surface = closed_surface(3);
    let targets = |&[a, b, c]: &Triangle| {
        [
            a,
            b,
            c,
            from_fn(|axis| a[axis] + b[axis]),
            from_fn(|axis| b[axis] + c[axis]),
        ]
    };
    let ray = |target| Ray {
        ignored: u32::MAX,
        ..Ray::new([0.0; 3], target)
    };
    let rays: Vec<Ray> = surface.iter().flat_map(targets).map(ray).collect();
    let solid = trace(&gpu, gpu.world(&[opaque(&surface)]), &rays);
    let clear = trace(&gpu, gpu.world(&[transparent(&surface)]), &rays);
    for (index, ray) in rays.iter().enumerate() {
        assert_eq!((solid[index].kind, clear[index].candidates), (TRIANGLE, 1), "{ray:?}");
    }
}

/// A world whose triangles are partly opaque and partly the same, so that there are ties.
fn crowded_world<'g>(gpu: &'g Gpu, random: &mut fastrand::Rng, flags: Flags) -> [Structure<'g>; 2] {
    let triangles = random_triangles(random, 5000, 0.1);
    let mut blueprint = gpu.blueprint(&[
        opaque(&triangles),
        opaque(&triangles[..3000]),
        transparent(&triangles[2000..4000]),
    ]);
    blueprint.flags = flags;
    let bottom = blueprint.built();
    let mut instances = random_instances(random, bottom, 20);
    instances.extend_from_within(..5);
    [bottom, world_of(gpu, &instances)]
}

fn varied(rays: Vec<Ray>) -> Vec<Ray> {
    let vary = |(index, ray): (usize, Ray)| Ray {
        ignored: 0x5555_5555,
        ..ray.flags([0, OPAQUE, FIRST_HIT, OPAQUE | FIRST_HIT][index / 32 % 4])
    };
    rays.into_iter().enumerate().map(vary).collect()
}

#[test]
fn a_ray_finds_the_same_whichever_rays_are_traced_beside_it() {
    let gpu = Gpu::new();
    let mut random = fastrand::Rng::with_seed(2);
    let [_, world] = crowded_world(&gpu, &mut random, Flags::empty());
    let rays = varied(mixed_rays(&mut random, 1024));
    let together = trace(&gpu, world, &rays);
    assert!(together.iter().filter(|found| found.candidates > 0).count() > 100);

    let mut order: Vec<usize> = (0..rays.len()).collect();
    random.shuffle(&mut order);
    let repeated = order.iter().flat_map(|&index| [index; 8]).collect();
    for order in [order, repeated] {
        let found = trace(&gpu, world, &Vec::from_iter(order.iter().map(|&index| rays[index])));
        order
            .iter()
            .zip(found)
            .for_each(|(&index, found)| assert_eq!(found, together[index], "ray {index}"));
    }
}

#[test]
fn trees_and_hits_are_the_same_on_every_back_end_with_any_number_of_workers() {
    let hash = || {
        let gpu = Gpu::new();
        let mut random = fastrand::Rng::with_seed(3);
        let mut hasher = blake3::Hasher::new();
        for flags in [Flags::PREFER_FAST_BUILD, Flags::PREFER_FAST_TRACE] {
            let [bottom, world] = crowded_world(&gpu, &mut random, flags);
            // The driver's UUID, which comes first, depends on the back end.
            hasher.update(&serialized(&gpu, bottom)[vk::UUID_SIZE..]);
            let found = trace(&gpu, world, &varied(mixed_rays(&mut random, 512)));
            hasher.update(bytemuck::cast_slice(&found));
        }
        hasher.finalize()
    };
    let with_workers = |back_end| ["1", "7"].map(|count| [("SWIFTLET_BACKEND", back_end), ("SWIFTLET_THREADS", count)]);
    let settings: Vec<_> = back_ends().into_iter().flat_map(with_workers).collect();
    let outputs = children(&Vec::from_iter(settings.iter().map(|pair| &pair[..])), hash);
    for (setting, output) in settings.iter().zip(&outputs) {
        assert_eq!(output.value, outputs[0].value, "{setting:?}");
    }
}
