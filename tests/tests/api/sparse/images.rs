//! Sparse images in queries, transfers and renderings.

use vk::{Format, ImageAspectFlags as Aspect, ImageType, SampleCountFlags as Samples};

use super::*;

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// The block shape of each aspect. Both forms of the query must agree.
fn shapes(gpu: &Gpu, format: Format, ty: ImageType, samples: u32) -> Vec<[u32; 3]> {
    let info = vk::PhysicalDeviceSparseImageFormatInfo2::default()
        .format(format)
        .ty(ty)
        .samples(Samples::from_raw(samples))
        .usage(vk::ImageUsageFlags::SAMPLED);
    let (instance, physical) = (&gpu.instance, gpu.physical);
    // SAFETY: the description outlives the calls, and the list has room for the count.
    let (older, newer) = unsafe {
        let count = instance.get_physical_device_sparse_image_format_properties2_len(physical, &info);
        let mut newer = vec![Default::default(); count];
        instance.get_physical_device_sparse_image_format_properties2(physical, &info, &mut newer);
        let (samples, usage, tiling) = (info.samples, info.usage, info.tiling);
        let older =
            instance.get_physical_device_sparse_image_format_properties(physical, format, ty, samples, usage, tiling);
        (older, newer)
    };
    let shapes: Vec<_> = older.iter().map(|aspect| axes(aspect.image_granularity)).collect();
    assert!((newer.iter().map(|aspect| axes(aspect.properties.image_granularity))).eq(shapes.clone()));
    shapes
}

#[test]
fn blocks_have_the_standard_shapes() {
    let gpu = Gpu::new();
    // With 1, 2, 4 and 8 samples, and in 3D.
    let standard = [
        (
            Format::R8_UINT,
            [[256, 256], [128, 256], [128, 128], [64, 128]],
            [64, 32, 32],
        ),
        (
            Format::R16_UINT,
            [[256, 128], [128, 128], [128, 64], [64, 64]],
            [32, 32, 32],
        ),
        (
            Format::R32_UINT,
            [[128, 128], [64, 128], [64, 64], [32, 64]],
            [32, 32, 16],
        ),
        (
            Format::R32G32_UINT,
            [[128, 64], [64, 64], [64, 32], [32, 32]],
            [32, 16, 16],
        ),
        (
            Format::R32G32B32A32_UINT,
            [[64, 64], [32, 64], [32, 32], [16, 32]],
            [16, 16, 16],
        ),
    ];
    for (format, flat, solid) in standard {
        for (samples, [width, height]) in [1, 2, 4, 8].into_iter().zip(flat) {
            assert_eq!(shapes(&gpu, format, ImageType::TYPE_2D, samples), [[width, height, 1]]);
        }
        assert_eq!(shapes(&gpu, format, ImageType::TYPE_3D, 1), [solid]);
        assert!(shapes(&gpu, format, ImageType::TYPE_1D, 1).is_empty());
    }
    let flat = |format| shapes(&gpu, format, ImageType::TYPE_2D, 1);
    assert_eq!(flat(Format::BC1_RGB_UNORM_BLOCK), [[512, 256, 1]]);
    assert_eq!(flat(Format::D32_SFLOAT_S8_UINT), [[128, 128, 1], [256, 256, 1]]);
    assert_eq!(flat(Format::G8_B8R8_2PLANE_420_UNORM), [[256, 256, 1], [256, 128, 1]]);
    assert!(flat(Format::G8B8G8R8_422_UNORM).is_empty());
}

#[test]
fn the_mip_tail_starts_at_the_first_level_that_fits_in_a_block() {
    let gpu = Gpu::new();
    let image = sparse_image(
        &gpu,
        image_info(Format::R32_UINT, 300, 256).mip_levels(9).array_layers(2),
    );
    let created = vk::ImageSparseMemoryRequirementsInfo2::default().image(image.handle);
    let described = vk::DeviceImageMemoryRequirements::default().create_info(&image.info);
    let mut newer = [[vk::SparseImageMemoryRequirements2::default()]; 2];
    // SAFETY: the image is alive, and each list has room for its one aspect.
    let needs = unsafe {
        gpu.device
            .get_image_sparse_memory_requirements2(&created, &mut newer[0]);
        gpu.device
            .get_device_image_sparse_memory_requirements(&described, &mut newer[1]);
        gpu.device.get_image_memory_requirements(image.handle)
    };
    // A layer has 3 x 2 blocks, then 2 x 1, and then a tail.
    assert_eq!((needs.size, needs.alignment), (2 * (6 + 2 + 1) * BLOCK, BLOCK));
    for aspect in newer
        .map(|[aspect]| aspect.memory_requirements)
        .into_iter()
        .chain(requirements(&gpu, image))
    {
        assert_eq!(
            (aspect.image_mip_tail_first_lod, aspect.image_mip_tail_size),
            (2, BLOCK)
        );
    }
    assert!(requirements(&gpu, gpu.image(Format::R32_UINT, 4, 4)).is_empty());
}

/// Writes all levels of an aspect whose texels have `N` bytes, and then reads them.
fn check_copies<const N: usize>(gpu: &Gpu, image: Image<'_>, aspect: usize) {
    let mask = requirements(gpu, image)[aspect].format_properties.aspect_mask;
    let texel = |level: u32, index: usize| [((index * 7 + level as usize * 31) % 251 + 1) as u8; N];
    let levels: Vec<_> = (0..image.info.mip_levels)
        .map(|level| (level, residency(gpu, image, aspect, level)))
        .collect();
    for (level, resident) in &levels {
        let texels: Vec<[u8; N]> = (0..resident.len()).map(|index| texel(*level, index)).collect();
        image.write_level(mask, *level, texels.as_flattened());
    }
    for (level, resident) in levels {
        let kept = |(index, &is_resident)| if is_resident { texel(level, index) } else { [0; N] };
        let expected: Vec<[u8; N]> = resident.iter().enumerate().map(kept).collect();
        let copy = gpu.buffer(&vec![0xffu8; N * expected.len()]);
        gpu.submit(|cmd| cmd.download(image, copy, image.region(mask, level)));
        assert!(
            copy.read::<u8>() == expected.as_flattened(),
            "level {level} of {:?}",
            image.info
        );
    }
}

#[test]
fn copies_keep_just_the_texels_that_have_memory() {
    let gpu = Gpu::new();
    let flat = |format, width, height, levels| image_info(format, width, height).mip_levels(levels).array_layers(2);
    check_copies::<4>(&gpu, chequered(&gpu, flat(Format::R32_UINT, 270, 131, 9)), 0);
    check_copies::<12>(&gpu, chequered(&gpu, flat(Format::R32G32B32_UINT, 140, 70, 8)), 0);
    // All of this one is a tail of two blocks.
    check_copies::<16>(&gpu, chequered(&gpu, flat(Format::R32G32B32A32_UINT, 50, 64, 7)), 0);
    check_copies::<16>(&gpu, chequered(&gpu, flat(Format::R32G32B32A32_UINT, 1100, 9, 11)), 0);

    let depth_stencil = chequered(&gpu, flat(Format::D16_UNORM_S8_UINT, 260, 258, 2));
    check_copies::<2>(&gpu, depth_stencil, 0);
    check_copies::<1>(&gpu, depth_stencil, 1);

    let mut solid = image_info(Format::R32G32B32A32_UINT, 35, 18).image_type(ImageType::TYPE_3D);
    solid.extent.depth = 70;
    check_copies::<16>(&gpu, chequered(&gpu, solid.mip_levels(7)), 0);
}

#[test]
fn images_that_share_a_block_share_its_texels() {
    let gpu = Gpu::new();
    let info = image_info(Format::R32_UINT, 256, 256);
    let shared = memory(&gpu, 4);
    let [whole, part] = [sparse_image(&gpu, info), sparse_image(&gpu, info)];
    bind_regions(&gpu, whole, &[region([0; 3], [256, 256, 1], shared)]).unwrap();
    let numbers: Vec<u32> = (0..256 * 256).collect();
    whole.write(&numbers);

    // Blocks take memory by rows, so the third is the bottom left one.
    let corner = region([0; 3], [128, 128, 1], shared);
    bind_regions(&gpu, part, &[corner.memory_offset(2 * BLOCK)]).unwrap();
    let expected = |[x, y, _]: [u32; 3]| if x < 128 && y < 128 { (y + 128) * 256 + x } else { 0 };
    assert!(positions([256, 256, 1]).map(expected).eq(part.read::<u32>()));

    bind_regions(&gpu, part, &[corner.memory(vk::DeviceMemory::null())]).unwrap();
    assert!(part.read::<u32>().iter().all(|&texel| texel == 0));
    assert!(whole.read::<u32>() == numbers);
}

#[test]
fn a_fully_resident_image_takes_its_blocks_from_anywhere() {
    let gpu = Gpu::new();
    let image = gpu.image_with(image_info(Format::R32_UINT, 300, 200).flags(vk::ImageCreateFlags::SPARSE_BINDING));
    // SAFETY: the image is alive.
    let count = unsafe { gpu.device.get_image_memory_requirements(image.handle) }.size / BLOCK;
    let memory = memory(&gpu, count);
    let backwards: Vec<_> = (0..count)
        .map(|block| blocks(block, 1, memory, count - 1 - block))
        .collect();
    bind_opaque(&gpu, image, &backwards);
    let numbers: Vec<u32> = (0..300 * 200).collect();
    assert!(image.write(&numbers).read::<u32>() == numbers);
}

#[test]
fn memory_may_be_freed_while_it_is_bound() {
    let gpu = Gpu::new();
    let info = vk::MemoryAllocateInfo::default().allocation_size(BLOCK);
    // SAFETY: the description outlives the call.
    let doomed = unsafe { gpu.device.allocate_memory(&info, None) }.unwrap();
    let image = sparse_image(&gpu, image_info(Format::R32_UINT, 128, 256));
    let binds = [(0, doomed), (128, memory(&gpu, 1))].map(|(y, memory)| region([0, y, 0], [128, 128, 1], memory));
    bind_regions(&gpu, image, &binds).unwrap();
    image.write(&vec![1u32; 128 * 256]);
    // SAFETY: no command is running. Reading the freed half is not valid, but must do no harm.
    unsafe { gpu.device.free_memory(doomed, None) };
    assert!(image.read::<u32>()[128 * 128..].iter().all(|&texel| texel == 1));
}

fn blit(gpu: &Gpu, from: Image<'_>, to: Image<'_>, filter: vk::Filter) {
    let corners = |image: Image<'_>| {
        let [x, y, z] = axes(image.info.extent).map(u32::cast_signed);
        [vk::Offset3D::default(), vk::Offset3D { x, y, z }]
    };
    let layers = from.region(Aspect::COLOR, 0).image_subresource;
    let region = vk::ImageBlit::default()
        .src_subresource(layers)
        .src_offsets(corners(from))
        .dst_subresource(layers)
        .dst_offsets(corners(to));
    // SAFETY: recording, and the region is all of both images.
    gpu.submit(|cmd| unsafe {
        (cmd.device).cmd_blit_image(cmd.raw, from.handle, GENERAL, to.handle, GENERAL, &[region], filter);
    });
}

#[test]
fn blits_give_what_they_do_with_ordinary_images() {
    let gpu = Gpu::new();
    let format = Format::R8G8B8A8_UNORM;
    let mut random = fastrand::Rng::with_seed(1);
    let noise: Vec<u32> = (0..280 * 260).map(|_| random.u32(..)).collect();
    let source = chequered(&gpu, image_info(format, 280, 260)).write(&noise);
    let twin = gpu.image(format, 280, 260).write(&source.read::<u32>());
    for ([width, height], filter) in [
        ([280, 260], vk::Filter::NEAREST),
        ([140, 130], vk::Filter::LINEAR),
        ([200, 300], vk::Filter::LINEAR),
    ] {
        let [sparse, ordinary] = [
            chequered(&gpu, image_info(format, width, height)),
            gpu.image(format, width, height),
        ];
        blit(&gpu, source, sparse, filter);
        blit(&gpu, twin, ordinary, filter);
        let masks = where_resident(&gpu, sparse, !0u32);
        let expected = ordinary
            .read::<u32>()
            .into_iter()
            .zip(masks)
            .map(|(texel, mask)| texel & mask);
        assert!(expected.eq(sparse.read::<u32>()), "{width} x {height}");
    }
}

#[test]
fn attachments_are_cleared_loaded_and_stored_where_they_have_memory() {
    let gpu = Gpu::new();
    let target = chequered(&gpu, image_info(Format::R8G8B8A8_UNORM, 270, 150));
    gpu.submit(|cmd| cmd.render(&Pass::new(&[target]).clear([0.0, 0.0, 1.0, 1.0]), || {}));
    assert!(target.read::<[u8; 4]>() == where_resident(&gpu, target, [0, 0, 255, 255]));

    let pass = Pass::new(&[target]).load();
    let stripes =
        frag("layout(location = 0) out vec4 c; void main() { if (int(gl_FragCoord.x) % 3 > 0) discard; c = vec4(1); }");
    gpu.run_draw(&pass, &Graphics::new(&pass, &[&fullscreen(), &stripes]), &[], 3);
    let [white, blue] = [[255; 4], [0, 0, 255, 255]].map(|color| where_resident(&gpu, target, color));
    let expected = (0..white.len()).map(|index| if index % 3 == 0 { white[index] } else { blue[index] });
    assert!(expected.eq(target.read::<[u8; 4]>()));
}

#[test]
fn multisampled_images_resolve_to_zero_where_either_side_lacks_memory() {
    let gpu = Gpu::new();
    let info = image_info(Format::R8G8B8A8_UNORM, 140, 130);
    let source = chequered(&gpu, info.samples(Samples::TYPE_8));
    let pass = Pass::new(&[source]);
    let by_sample = frag("layout(location = 0) out vec4 c; void main() { c = vec4(gl_SampleID * 10.0 / 255); }");
    gpu.run_draw(&pass, &Graphics::new(&pass, &[&fullscreen(), &by_sample]), &[], 3);
    let means = where_resident(&gpu, source, [35u8; 4]);

    let target = chequered(&gpu, info);
    let layers = target.region(Aspect::COLOR, 0).image_subresource;
    let region = vk::ImageResolve::default()
        .src_subresource(layers)
        .dst_subresource(layers)
        .extent(info.extent);
    // SAFETY: recording, and the region is all of both images.
    gpu.submit(|cmd| unsafe {
        (cmd.device).cmd_resolve_image(cmd.raw, source.handle, GENERAL, target.handle, GENERAL, &[region]);
    });
    let kept = |(&mean, is_resident)| if is_resident { mean } else { [0; 4] };
    assert!((means.iter().zip(residency(&gpu, target, 0, 0)).map(kept)).eq(target.read::<[u8; 4]>()));

    let last_samples = gpu.samples(source, Aspect::COLOR).into_iter().skip(7).step_by(8);
    assert!((last_samples.map(|sample| (sample[0] * 255.0).round())).eq(where_resident(&gpu, source, 70.0)));
}
