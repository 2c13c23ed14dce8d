use ash::vk::{self, Format as F, SamplerAddressMode as Mode};

use super::reference::Reference;
use super::*;
use crate::sampler::key::ImageState;

const FORMATS: [F; 12] = [
    F::R8G8B8A8_UNORM,
    F::B8G8R8A8_UNORM,
    F::R8G8B8A8_SRGB,
    F::R8_UNORM,
    F::R8G8_UNORM,
    F::R8G8B8_UNORM,
    F::A8_UNORM_KHR,
    F::R5G6B5_UNORM_PACK16,
    F::R32_SFLOAT,
    F::R16G16B16A16_SFLOAT,
    F::R32G32B32A32_SFLOAT,
    F::D16_UNORM,
];

fn trilinear() -> vk::SamplerCreateInfo<'static> {
    let info = vk::SamplerCreateInfo::default()
        .mag_filter(vk::Filter::LINEAR)
        .min_filter(vk::Filter::LINEAR);
    info.mipmap_mode(vk::SamplerMipmapMode::LINEAR)
        .max_lod(vk::LOD_CLAMP_NONE)
}

fn descriptor(info: vk::SamplerCreateInfo) -> SamplerDescriptor {
    SamplerDescriptor::new(&info, &SamplerExtras::default())
}

fn random_image(random: &mut Random) -> (Image, Operation) {
    let dim = random.pick(&[Dim::D1, Dim::D2, Dim::D2, Dim::D3, Dim::Cube]);
    let gather = Method::Gather {
        channel: random.below(4) as u8,
        offsets: false,
    };
    let methods = [Method::Sample(Lod::Explicit), Method::Sample(Lod::Gradients), gather];
    let mut operation = Operation::new(
        random.pick(&methods[..if matches!(dim, Dim::D2 | Dim::Cube) { 3 } else { 2 }]),
        dim,
    );
    operation.arrayed = dim != Dim::D3 && random.below(2) == 0;
    operation.offset = dim != Dim::Cube && random.below(3) == 0;
    let format = random.pick(&FORMATS);
    operation.compare = format == F::D16_UNORM && dim != Dim::Cube && operation.method != gather;
    let sizes = random.pick(&[[1u32, 4, 16, 32], [1, 5, 12, 27]]);
    let ([width, height, depth], layers) = (
        [(); 3].map(|()| random.pick(&sizes)),
        if operation.arrayed { 3 } else { 1 },
    );
    let size = match dim {
        Dim::D2 => [width, height, layers],
        Dim::D3 => [width, height, depth],
        Dim::Cube => [width, width, 6 * layers],
        _ => [width, 1, layers],
    };
    let levels = random.pick(&[1, width.ilog2() + 1, width.ilog2() + 1]);
    (Image::new(format, size, dim == Dim::D3, levels, random), operation)
}

fn random_sampler(random: &mut Random, operation: &Operation) -> (vk::SamplerCreateInfo<'static>, SamplerExtras) {
    let filters = [vk::Filter::NEAREST, vk::Filter::LINEAR, vk::Filter::LINEAR];
    let [u, v, w] = [(); 3].map(|()| Mode::from_raw(random.pick(&[0, 0, 1, 2, 2, 3, 4])));
    let info = vk::SamplerCreateInfo {
        flags: random.pick(&[
            vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT,
            Default::default(),
            Default::default(),
        ]),
        mag_filter: random.pick(&filters),
        min_filter: random.pick(&filters),
        mipmap_mode: vk::SamplerMipmapMode::from_raw(random.below(2) as i32),
        address_mode_u: u,
        address_mode_v: v,
        address_mode_w: w,
        mip_lod_bias: random.pick(&[0.0, 0.75]),
        compare_enable: operation.compare.into(),
        compare_op: vk::CompareOp::LESS,
        min_lod: random.pick(&[0.0, 0.0, 0.25]),
        max_lod: random.pick(&[0.25, 2.25, 1000.0, 1000.0]),
        border_color: vk::BorderColor::FLOAT_CUSTOM_EXT,
        ..Default::default()
    };
    let reduction = vk::SamplerReductionMode::from_raw(random.pick(&[0, 0, 0, 0, 1, 2]));
    let custom_border = [(); 4].map(|()| random.within(0.0, 1.0).to_bits());
    (
        info,
        SamplerExtras {
            reduction,
            custom_border,
            ycbcr: None,
        },
    )
}

#[test]
fn blocks_of_close_texels_give_the_bits_of_gathers() {
    for seed in 0..60 {
        let random = &mut Random(seed);
        let size = [random.pick(&[7, 16, 45]), random.pick(&[8, 21, 32]), 2];
        let image = Image::new(
            FORMATS[seed as usize % FORMATS.len()],
            size,
            false,
            random.pick(&[1, 3]),
            random,
        );
        let gather = Method::Gather {
            channel: 0,
            offsets: false,
        };
        let operation = Operation::new(random.pick(&[Method::Sample(Lod::Explicit), gather]), Dim::D2);
        let operation = Operation {
            arrayed: random.below(2) == 0,
            ..operation
        };
        let (info, extras) = random_sampler(random, &operation);
        let bundle = |_| {
            let steps = [(); 2].map(|()| [(); 2].map(|()| random.within(-1.1, 1.1)));
            let (start, lod) = ([(); 2].map(|()| random.within(-0.2, 1.2)), random.within(-1.0, 2.0));
            let odd_one = random.below(128);
            (0..32).map(move |lane| {
                let [x, y] =
                    [lane & 1 | lane >> 1 & 2, lane >> 1 & 1 | lane >> 2 & 2].map(|pixel| (pixel + lane / 16) as f32);
                let [u, v] =
                    [0, 1].map(|axis| start[axis] + (steps[axis][0] * x + steps[axis][1] * y) / size[axis] as f32);
                let odd = f32::from(u8::from(lane == odd_one));
                Lane {
                    lod: (lod + odd).to_bits(),
                    ..Lane::at(&[u, v, odd])
                }
            })
        };
        let inputs: Vec<Lane> = (0..64).flat_map(bundle).collect();
        let view = ViewTable::new(image.info());
        let sampler = SamplerDescriptor::new(&info, &extras);
        let [narrow, wide] =
            [8, 32].map(|lanes| run_as((lanes, false), operation, view.descriptor(), &sampler, &inputs));
        assert!(narrow == wide, "seed {seed}");
    }
}

/// 4 by 4 pixels in the order of lanes, a little over a texel apart at most, anywhere near an image of this size.
fn close_block(size: [u32; 3], random: &mut Random) -> [Lane; 16] {
    let steps = [(); 3].map(|()| [(); 2].map(|()| random.within(-1.5, 1.5)));
    let start = [(); 3].map(|()| random.within(-0.1, 1.1));
    std::array::from_fn(|lane| {
        let [x, y] = [lane & 1 | lane >> 1 & 2, lane >> 1 & 1 | lane >> 2 & 2].map(|pixel| pixel as f32);
        Lane::at(&[0, 1, 2].map(|axis| start[axis] + (steps[axis][0] * x + steps[axis][1] * y) / size[axis] as f32))
    })
}

#[test]
fn shared_loads_give_the_bits_of_gathering_each_corner() {
    let cases = FORMATS
        .iter()
        .flat_map(|&format| (0..6).map(move |case| (format, case)));
    for (seed, (format, case)) in (0..).zip(cases) {
        let random = &mut Random(seed);
        let mode = [Mode::REPEAT, Mode::CLAMP_TO_EDGE][case % 2];
        let (dim, levels) = [(Dim::D2, 1), (Dim::D2, 3), (Dim::D3, 1)][case / 2];
        let size = [random.pick(&[16, 45]), random.pick(&[1, 21, 32, 32]), 16];
        let image = Image::new(format, size, dim == Dim::D3, levels, random);
        let view = ViewTable::new(ViewInfo {
            has_spare_row: seed % 5 != 0,
            ..image.info()
        });
        // A large view takes none of the short cuts.
        let large = ImageState {
            large: true,
            ..view.descriptor().key.state()
        };
        let general = ImageDescriptor {
            key: large.key(),
            ..*view.descriptor()
        };
        let sampler = descriptor(
            trilinear()
                .address_mode_u(mode)
                .address_mode_v(mode)
                .address_mode_w(mode),
        );
        let operation = Operation::new(Method::Sample(Lod::Implicit), dim);
        let inputs: Vec<Lane> = (0..64).flat_map(|_| close_block(size, random)).collect();
        let results = run_as(
            (random.pick(&[4, 8, 16]), false),
            operation,
            view.descriptor(),
            &sampler,
            &inputs,
        );
        assert!(results == run(operation, &general, &sampler, &inputs), "seed {seed}");
    }
}

#[test]
fn random_samplers_match_the_reference_and_give_the_same_bits_when_called() {
    for seed in 0..400 {
        let random = &mut Random(seed);
        let (image, operation) = random_image(random);
        let (info, extras) = random_sampler(random, &operation);
        let mut lane = |index: usize| {
            // Half of the runs of lanes share a level, and a quarter stay clear of the edges.
            let reach = if index < 16 { (0.3, 0.7) } else { (-2.5, 3.5) };
            let shared = index % 32 < 16;
            let scale = random.within(-6.0, 0.0).exp2();
            Lane {
                lod: if shared { 1.1 } else { random.within(-1.0, 6.0) }.to_bits(),
                gradients: [(); 2].map(|()| [(); 3].map(|()| random.within(-scale, scale))),
                reference: random.within(0.0, 1.0),
                offset: [(); 3].map(|()| random.below(16) as i32 - 8),
                ..Lane::at(&[(); 4].map(|()| random.within(reach.0, reach.1)))
            }
        };
        let inputs: Vec<Lane> = (0..64).map(&mut lane).collect();
        let view = ViewTable::new(image.info());
        let sampler = SamplerDescriptor::new(&info, &extras);
        let results = run(operation, view.descriptor(), &sampler, &inputs);
        let reference = Reference {
            image: &image,
            operation,
            sampler: info,
            extras,
        };
        for (lane, result) in inputs.iter().zip(&results) {
            let Some(expected) = reference.sample(lane) else {
                continue;
            };
            let result = result.map(f32::from_bits);
            let near = (0..4).all(|channel| (f64::from(result[channel]) - expected[channel]).abs() < 0.007);
            assert!(
                near,
                "seed {seed}: {result:?} for {expected:?}, {} {operation:?} {:?}",
                image.format.name,
                sampler.key().state()
            );
        }
        if seed % 4 == 0 {
            let large = ImageState {
                large: true,
                ..view.descriptor().key.state()
            };
            let image = ImageDescriptor {
                key: if seed % 8 == 0 {
                    large.key()
                } else {
                    view.descriptor().key
                },
                ..*view.descriptor()
            };
            assert_eq!(
                run_as((random.pick(&[4, 16]), true), operation, &image, &sampler, &inputs),
                results,
                "seed {seed}"
            );
        }
    }
}

#[test]
fn any_operands_read_only_texels_of_the_view() {
    let extremes = [
        f32::NAN,
        f32::INFINITY,
        f32::NEG_INFINITY,
        f32::MAX,
        -3e9,
        3e9,
        8388607.5,
        -1e-30,
        0.0,
        1.0,
        -1.0,
    ];
    for seed in 0..120 {
        let random = &mut Random(1000 + seed);
        let (shape, operation) = random_image(random);
        let size = shape.size(0).map(|size| size as u32);
        let mut image = Image::new(F::R32_SFLOAT, size, shape.is_3d, shape.levels.len() as u32, random);
        // Everything but the texels is a NaN, which would show in the result.
        image.bytes.fill(0xff);
        for level in image.levels.clone() {
            let start = (level.address - image.bytes.as_ptr() as u64) as usize;
            for row in image.bytes[start..]
                .chunks_mut(level.row_pitch as usize)
                .take((level.height * level.depth) as usize)
            {
                row[..4 * level.width as usize].fill(0);
            }
        }
        let operation = Operation {
            compare: false,
            ..operation
        };
        let (info, extras) = random_sampler(random, &operation);
        let info = info.anisotropy_enable(seed % 2 == 0).max_anisotropy(4.0);
        let sampler = SamplerDescriptor::new(
            &info,
            &SamplerExtras {
                custom_border: [0; 4],
                ..extras
            },
        );
        let mut lane = |_| Lane {
            lod: random.pick(&extremes).to_bits(),
            gradients: [(); 2].map(|()| [(); 3].map(|()| random.pick(&extremes))),
            offset: [(); 3].map(|()| random.pick(&[0, -8, i32::MAX, i32::MIN])),
            ..Lane::at(&[(); 4].map(|()| random.pick(&extremes)))
        };
        let inputs: Vec<Lane> = (0..256).map(&mut lane).collect();
        let results = run(operation, ViewTable::new(image.info()).descriptor(), &sampler, &inputs);
        assert!(
            results
                .iter()
                .flatten()
                .all(|&bits| bits == 0 || bits == 1f32.to_bits()),
            "seed {seed}"
        );
    }
}

/// A quad whose lanes are `step` apart in normalised coordinates.
fn quad([u, v]: [f32; 2], step: [f32; 2]) -> [Lane; 4] {
    [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (1.0, 1.0)].map(|(x, y)| Lane::at(&[u + x * step[0], v + y * step[1]]))
}

#[test]
fn implicit_levels_come_from_the_quad() {
    let image = Image::new(F::R8_UNORM, [64, 16, 1], false, 5, &mut Random(1));
    let view = ViewTable::new(ViewInfo {
        min_lod: 0.5,
        ..image.info()
    });
    let query = |info, step| {
        let results = run(
            Operation::new(Method::QueryLod, Dim::D2),
            view.descriptor(),
            &descriptor(info),
            &quad([0.25; 2], step),
        );
        assert!(results.iter().all(|result| *result == results[0]));
        [0, 1].map(|index| f32::from_bits(results[0][index]))
    };
    assert_eq!(query(trilinear(), [4.0 / 64.0, 1.0 / 16.0]), [2.0, 2.0]);
    assert_eq!(
        query(trilinear().mip_lod_bias(3.0), [1.0 / 64.0, 8.0 / 16.0]),
        [4.0, 6.0]
    );
    assert_eq!(query(trilinear(), [0.25 / 64.0, 0.0]), [0.5, -2.0]);
    assert_eq!(
        query(
            trilinear().anisotropy_enable(true).max_anisotropy(4.0),
            [16.0 / 64.0, 1.0 / 16.0]
        ),
        [2.0, 2.0]
    );
    assert!((query(trilinear(), [3.0 / 64.0, 0.0])[1] - 3f32.log2()).abs() < 0.005);
}

#[test]
fn remembered_levels_and_paired_quads_give_the_bits_of_one_quad_at_a_time() {
    for seed in 0..40 {
        let random = &mut Random(seed);
        let (image, mut operation) = random_image(random);
        operation.method = Method::Sample(Lod::Implicit);
        let (info, extras) = random_sampler(random, &operation);
        let mut step = [0.0; 2];
        let mut inputs = Vec::new();
        for _ in 0..96 {
            // Most quads have the levels of those before them.
            if random.below(16) == 0 {
                step = [(); 2].map(|()| random.within(-6.0, 0.0).exp2());
            }
            let [u, v, w, layer] = [(); 4].map(|()| random.within(-1.0, 2.0));
            inputs.extend(quad([u, v], step).map(|mut lane| {
                lane.coordinates[2..].copy_from_slice(&[w, layer].map(f32::to_bits));
                lane
            }));
        }
        let view = ViewTable::new(image.info());
        let sampler = SamplerDescriptor::new(&info, &extras);
        let sample = |lanes, remembers| {
            let operation = Operation { remembers, ..operation };
            run_as((lanes, false), operation, view.descriptor(), &sampler, &inputs)
        };
        let two_registers = 2 * reactor::Backend::current().preferred_lanes();
        assert!(sample(two_registers, true) == sample(4, false), "seed {seed}");
    }
}

#[test]
fn anisotropy_averages_along_the_long_axis() {
    let image = Image::new(F::R8G8B8A8_UNORM, [16, 16, 1], false, 5, &mut Random(2));
    let sampler = descriptor(trilinear().anisotropy_enable(true).max_anisotropy(16.0));
    let inputs = quad([6.0 / 16.0, 3.5 / 16.0], [4.0 / 16.0, 1.0 / 16.0]);
    let results = run(
        Operation::new(Method::Sample(Lod::Implicit), Dim::D2),
        ViewTable::new(image.info()).descriptor(),
        &sampler,
        &inputs,
    );
    let expected: f64 = (4..8).map(|x| image.texel(0, [x, 3, 0])[1] / 4.0).sum();
    assert!((f64::from(f32::from_bits(results[0][1])) - expected).abs() < 1e-6);
}

/// A quad whose footprint has these axes, in normalised coordinates, on a surface that is turned on the screen.
fn turned_quad(centre: [f32; 2], [major, minor]: [[f32; 2]; 2], degrees: u16) -> [Lane; 4] {
    let (sine, cosine) = f32::from(degrees).to_radians().sin_cos();
    [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (1.0, 1.0)].map(|(x, y): (f32, f32)| {
        let along = x * cosine + y * sine;
        let across = y * cosine - x * sine;
        Lane::at(&[0, 1].map(|axis| centre[axis] + along * major[axis] + across * minor[axis]))
    })
}

#[test]
fn anisotropy_does_not_depend_on_the_angle_on_the_screen() {
    let image = Image::new(F::R8_UNORM, [32, 16, 1], false, 5, &mut Random(3));
    let view = ViewTable::new(image.info());
    let sampler = descriptor(trilinear().anisotropy_enable(true).max_anisotropy(16.0));
    let at_every_angle = |method, centre, axes| {
        let inputs: Vec<Lane> = (0..360)
            .step_by(15)
            .flat_map(|angle| turned_quad(centre, axes, angle))
            .collect();
        let results = run(Operation::new(method, Dim::D2), view.descriptor(), &sampler, &inputs);
        results
            .into_iter()
            .step_by(4)
            .map(|result| f64::from(f32::from_bits(result[0])))
    };
    // Footprints of 10 by 2.5 texels, along the diagonals of the image.
    for (u, v) in [(8.0, 6.0), (-6.0, 8.0)] {
        let axes = [[u / 32.0, v / 16.0], [-v / 4.0 / 32.0, u / 4.0 / 16.0]];
        for level in at_every_angle(Method::QueryLod, [0.5; 2], axes) {
            assert!((level - 2.5f64.log2()).abs() < 0.005, "{level}");
        }
    }
    // A footprint of four texels in a column.
    let column = [[0.0, 4.0 / 16.0], [1.0 / 32.0, 0.0]];
    let expected: f64 = (4..8).map(|y| image.texel(0, [3, y, 0])[0] / 4.0).sum();
    for mean in at_every_angle(Method::Sample(Lod::Implicit), [3.5 / 32.0, 6.0 / 16.0], column) {
        assert!((mean - expected).abs() < 1e-5, "{mean} is not {expected}");
    }
}

#[test]
fn subsampled_formats_convert_to_rgb() {
    use vk::SamplerYcbcrModelConversion as Model;
    // Four by two texels, red on the left and blue on the right, in narrow-range BT.601.
    let luma = [81u8, 81, 41, 41];
    let chroma = [90u8, 240, 240, 110];
    let mut planar = [[luma, luma, chroma].concat(), vec![0; 16]].concat();
    let mut interleaved = [[81u8, 90, 81, 240, 41, 240, 41, 110].repeat(2), vec![0; 16]].concat();
    let level = |address: *mut u8, row_pitch, [width, height]: [u32; 2]| Level {
        address: address as u64,
        slice_pitch: 0,
        row_pitch,
        width,
        height,
        depth: 1,
    };
    let images = [
        (
            F::G8_B8R8_2PLANE_420_UNORM,
            vec![
                level(planar.as_mut_ptr(), 4, [4, 2]),
                level(planar[8..].as_mut_ptr(), 4, [2, 1]),
            ],
        ),
        (F::G8B8G8R8_422_UNORM, vec![level(interleaved.as_mut_ptr(), 8, [4, 2])]),
    ];
    let template = Image::new(F::R8_UNORM, [1; 3], false, 1, &mut Random(0)).info();
    for ((format, levels), explicit) in images.iter().flat_map(|image| [(image, false), (image, true)]) {
        let view = ViewTable::new(ViewInfo {
            format: Format::of(*format).unwrap(),
            levels: levels.clone(),
            ..template.clone()
        });
        let sample = |model, x: f32| {
            let info = vk::SamplerYcbcrConversionCreateInfo::default()
                .ycbcr_model(model)
                .ycbcr_range(vk::SamplerYcbcrRange::ITU_NARROW);
            let ycbcr = Ycbcr::new(
                &info
                    .chroma_filter(vk::Filter::LINEAR)
                    .force_explicit_reconstruction(explicit),
            );
            let sampler = SamplerDescriptor::new(
                &trilinear(),
                &SamplerExtras {
                    ycbcr: Some(ycbcr),
                    ..Default::default()
                },
            );
            let operation = Operation::new(Method::Sample(Lod::Zero), Dim::D2);
            run(operation, view.descriptor(), &sampler, &[Lane::at(&[x / 4.0, 0.25])])[0]
                .map(|bits| (f32::from_bits(bits) * 255.0).round())
        };
        assert_eq!(sample(Model::YCBCR_601, 0.5), [254.0, 0.0, -1.0, 255.0]);
        assert_eq!(sample(Model::YCBCR_601, 2.5), [0.0, 0.0, 255.0, 255.0]);
        // Cosited chroma is half-way between its samples at the second texel.
        assert_eq!(sample(Model::RGB_IDENTITY, 1.5), [175.0, 81.0, 165.0, 255.0]);
    }
}
