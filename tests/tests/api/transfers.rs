//! Copies, fills, clears, blits and resolves.

use swiftlet_tests::ash::ext;
use swiftlet_tests::*;
use vk::{Format, ImageAspectFlags as Aspect};

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

fn counting(count: u32) -> Vec<u32> {
    (0..count).collect()
}

fn layers(aspect_mask: Aspect, base_array_layer: u32, layer_count: u32) -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers {
        aspect_mask,
        mip_level: 0,
        base_array_layer,
        layer_count,
    }
}

fn at(x: i32, y: i32, z: i32) -> vk::Offset3D {
    vk::Offset3D { x, y, z }
}

fn size(width: u32, height: u32, depth: u32) -> vk::Extent3D {
    vk::Extent3D { width, height, depth }
}

fn copy(gpu: &Gpu, from: Image, to: Image, region: vk::ImageCopy) {
    // SAFETY: recording.
    gpu.submit(|cmd| unsafe {
        cmd.device
            .cmd_copy_image(cmd.raw, from.handle, GENERAL, to.handle, GENERAL, &[region])
    });
}

fn clear(gpu: &Gpu, image: Image, range: vk::ImageSubresourceRange, color: vk::ClearColorValue) {
    // SAFETY: recording.
    gpu.submit(|cmd| unsafe {
        cmd.device
            .cmd_clear_color_image(cmd.raw, image.handle, GENERAL, &color, &[range])
    });
}

#[test]
fn large_buffer_transfers_touch_exactly_their_bytes() {
    let gpu = Gpu::new();
    let source = gpu.buffer(&counting(300_000));
    let target = gpu.zeroed(600_003 * 4);
    // SAFETY: recording.
    gpu.submit(|cmd| unsafe {
        cmd.device
            .cmd_fill_buffer(cmd.raw, target.handle, 4, 600_001 * 4, 0x0102_0304);
        cmd.barrier();
        let region = vk::BufferCopy {
            src_offset: 8,
            dst_offset: 12,
            size: 299_998 * 4,
        };
        cmd.device
            .cmd_copy_buffer(cmd.raw, source.handle, target.handle, &[region]);
        cmd.device.cmd_update_buffer(cmd.raw, target.handle, 4, &[9, 0, 0, 0]);
    });
    let expected = [0, 9, 0x0102_0304]
        .into_iter()
        .chain(2..300_000)
        .chain(vec![0x0102_0304; 300_001])
        .chain([0]);
    assert!(target.read::<u32>().into_iter().eq(expected));
}

#[test]
fn a_large_image_survives_a_round_trip() {
    let gpu = Gpu::new();
    let texels = counting(256 * 300 * 3);
    assert!(
        gpu.image_with(image_info(Format::R32_UINT, 256, 300).array_layers(3))
            .write(&texels)
            .read::<u32>()
            == texels
    );
}

#[test]
fn a_buffer_copy_honours_row_length_and_image_height() {
    let gpu = Gpu::new();
    let image = gpu
        .image_with(image_info(Format::R32_UINT, 3, 2).array_layers(3))
        .write(&[0u32; 18]);
    let region = vk::BufferImageCopy {
        buffer_offset: 4,
        buffer_row_length: 10,
        buffer_image_height: 5,
        image_subresource: layers(Aspect::COLOR, 1, vk::REMAINING_ARRAY_LAYERS),
        image_offset: at(1, 0, 0),
        image_extent: size(2, 2, 1),
    };
    let staging = gpu.buffer(&counting(63));
    gpu.submit(|cmd| cmd.upload(staging, image, region));
    assert_eq!(
        image.read::<u32>(),
        [0, 0, 0, 0, 0, 0, 0, 1, 2, 0, 11, 12, 0, 51, 52, 0, 61, 62]
    );
}

#[test]
fn layers_become_the_slices_of_a_volume() {
    let gpu = Gpu::new();
    let array = gpu
        .image_with(image_info(Format::R32_UINT, 2, 1).array_layers(3))
        .write(&counting(6));
    let info = image_info(Format::R32_SFLOAT, 2, 1)
        .image_type(vk::ImageType::TYPE_3D)
        .extent(size(2, 1, 4));
    let volume = gpu.image_with(info).write(&[9u32; 8]);
    let region = vk::ImageCopy::default()
        .src_subresource(layers(Aspect::COLOR, 1, 2))
        .dst_subresource(layers(Aspect::COLOR, 0, 1));
    copy(
        &gpu,
        array,
        volume,
        region.dst_offset(at(0, 0, 2)).extent(size(2, 1, 2)),
    );
    assert_eq!(volume.read::<u32>(), [9, 9, 9, 9, 2, 3, 4, 5]);
}

#[test]
fn depth_and_stencil_are_written_apart() {
    let gpu = Gpu::new();
    let image = gpu.image(Format::D24_UNORM_S8_UINT, 2, 1);
    image
        .write_level(Aspect::STENCIL, 0, &[3u8, 4])
        .write_level(Aspect::DEPTH, 0, &[0xAB12_3456u32, 7]);
    assert_eq!(image.read_level::<u32>(Aspect::DEPTH, 0), [0x12_3456, 7]);
    let value = vk::ClearDepthStencilValue { depth: 1.0, stencil: 9 };
    let depth = image.range().aspect_mask(Aspect::DEPTH);
    // SAFETY: recording.
    gpu.submit(|cmd| unsafe {
        cmd.device
            .cmd_clear_depth_stencil_image(cmd.raw, image.handle, GENERAL, &value, &[depth])
    });
    assert_eq!(image.read_level::<u32>(Aspect::DEPTH, 0), [0xFF_FFFF; 2]);
    assert_eq!(image.read_level::<u8>(Aspect::STENCIL, 0), [3, 4]);
}

#[test]
fn a_clear_keeps_to_its_levels_and_layers() {
    let gpu = Gpu::new();
    let image = gpu.image_with(image_info(Format::R8G8B8_UINT, 700, 400).mip_levels(2).array_layers(2));
    clear(&gpu, image, image.range(), vk::ClearColorValue { uint32: [1, 2, 3, 0] });
    let last = image
        .range()
        .base_mip_level(1)
        .level_count(1)
        .base_array_layer(1)
        .layer_count(vk::REMAINING_ARRAY_LAYERS);
    clear(&gpu, image, last, vk::ClearColorValue { uint32: [4, 5, 6, 0] });
    assert!(image.read::<[u8; 3]>().iter().all(|&texel| texel == [1, 2, 3]));
    assert!(
        image.read_level::<[u8; 3]>(Aspect::COLOR, 1) == [vec![[1, 2, 3]; 70_000], vec![[4, 5, 6]; 70_000]].concat()
    );
}

#[test]
fn a_blit_filters_flips_and_converts() {
    let gpu = Gpu::new();
    let from = gpu
        .image_with(image_info(Format::R32_SFLOAT, 4, 1).array_layers(2))
        .write(&[9f32, 9., 9., 9., 0., 0.4, 1., 1.]);
    let to = gpu.image(Format::R8_UNORM, 2, 1);
    let region = vk::ImageBlit {
        src_subresource: layers(Aspect::COLOR, 1, 1),
        src_offsets: [at(0, 0, 0), at(4, 1, 1)],
        dst_subresource: layers(Aspect::COLOR, 0, 1),
        dst_offsets: [at(2, 0, 0), at(0, 1, 1)],
    };
    // SAFETY: recording.
    gpu.submit(|cmd| unsafe {
        cmd.device.cmd_blit_image(
            cmd.raw,
            from.handle,
            GENERAL,
            to.handle,
            GENERAL,
            &[region],
            vk::Filter::LINEAR,
        )
    });
    assert_eq!(to.read::<u8>(), [255, 51]);
}

#[test]
fn images_with_several_channels_of_64_bits_are_copied_and_cleared() {
    let gpu = Gpu::new();
    let words = counting(3 * 2 * 8);
    let widest = gpu.image(Format::R64G64B64A64_UINT, 3, 2).write(&words);
    assert_eq!(widest.read::<[u32; 8]>().as_flattened(), words);
    let pairs = gpu.image(Format::R64G64_SINT, 2, 1);
    clear(&gpu, pairs, pairs.range(), vk::ClearColorValue { uint32: [1, 2, 3, 4] });
    assert_eq!(pairs.read::<[i64; 2]>(), [[2 << 32 | 1, 4 << 32 | 3]; 2]);
}

#[test]
fn a_thin_volume_may_be_as_high_as_any_image() {
    let gpu = Gpu::new();
    let info = image_info(Format::R32_UINT, 1, 16384).image_type(vk::ImageType::TYPE_3D);
    let words = counting(2 * 16384);
    let volume = gpu.image_with(info.extent(size(1, 16384, 2))).write(&words);
    assert_eq!(volume.read::<u32>(), words);
}

#[test]
fn samples_are_copied_one_by_one_and_resolved_to_their_mean_or_maximum() {
    let gpu = Gpu::new();
    let info = image_info(Format::R32_SFLOAT, 2, 1).samples(vk::SampleCountFlags::TYPE_8);
    let written = gpu.image_with(info);
    let copied = gpu.image_with(info);
    let resolved = gpu.image(Format::R32_SFLOAT, 2, 1);
    let shader = comp(
        "layout(binding = 0, r32f) uniform image2DMS image;
        void main() {
            ivec2 id = ivec2(gl_WorkGroupID);
            imageStore(image, ivec2(id.x, 0), id.y, vec4(id.x * 10 + id.y));
        }",
    );
    gpu.run_compute(&shader, &[written.storage()], [2, 8, 1]);
    let all = layers(Aspect::COLOR, 0, 1);
    let extent = size(2, 1, 1);
    copy(
        &gpu,
        written,
        copied,
        vk::ImageCopy::default()
            .src_subresource(all)
            .dst_subresource(all)
            .extent(extent),
    );
    let region = vk::ImageResolve::default()
        .src_subresource(all)
        .dst_subresource(all)
        .extent(extent);
    // SAFETY: recording.
    gpu.submit(|cmd| unsafe {
        cmd.device
            .cmd_resolve_image(cmd.raw, copied.handle, GENERAL, resolved.handle, GENERAL, &[region])
    });
    assert_eq!(resolved.read::<f32>(), [3.5, 13.5]);

    // `VkResolveImageModeInfoKHR`: its type, no chain and no flags, then the mode.
    let mode: [u64; 4] = [1_000_630_004, 0, u64::from(vk::ResolveModeFlags::MAX.as_raw()) << 32, 0];
    let regions = [vk::ImageResolve2::default()
        .src_subresource(all)
        .dst_subresource(all)
        .extent(extent)];
    let info = vk::ResolveImageInfo2 {
        p_next: mode.as_ptr().cast(),
        ..Default::default()
    }
    .regions(&regions);
    let info = info
        .src_image(copied.handle)
        .src_image_layout(GENERAL)
        .dst_image(resolved.handle)
        .dst_image_layout(GENERAL);
    // SAFETY: recording.
    gpu.submit(|cmd| unsafe { cmd.device.cmd_resolve_image2(cmd.raw, &info) });
    assert_eq!(resolved.read::<f32>(), [7.0, 17.0]);
}

#[test]
fn a_chroma_plane_has_half_the_size() {
    let gpu = Gpu::new();
    let usage = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
    let planar = gpu.image_with(image_info(Format::G8_B8R8_2PLANE_420_UNORM, 4, 2).usage(usage));
    let chroma = gpu.image(Format::R8G8_UNORM, 2, 1).write(&[1u8, 2, 3, 4]);
    let out = gpu.zeroed(4);
    let color = layers(Aspect::COLOR, 0, 1);
    let plane = layers(Aspect::PLANE_1, 0, 1);
    copy(
        &gpu,
        chroma,
        planar,
        vk::ImageCopy::default()
            .src_subresource(color)
            .dst_subresource(plane)
            .extent(size(2, 1, 1)),
    );
    planar.write_level(Aspect::PLANE_0, 0, &[255u8; 8]);
    gpu.submit(|cmd| {
        cmd.download(
            planar,
            out,
            vk::BufferImageCopy::default()
                .image_subresource(plane)
                .image_extent(size(2, 1, 1)),
        )
    });
    assert_eq!(out.read::<u8>(), [1, 2, 3, 4]);
}

#[test]
fn the_host_copies_in_the_layouts_that_extensions_add() {
    use vk::ImageLayout as Layout;
    let gpu = Gpu::new();
    let (mut sources, mut destinations) = ([Layout::UNDEFINED; 64], [Layout::UNDEFINED; 64]);
    let mut copies = vk::PhysicalDeviceHostImageCopyPropertiesEXT::default()
        .copy_src_layouts(&mut sources)
        .copy_dst_layouts(&mut destinations);
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut copies);
    // SAFETY: both lists have room for their counts.
    unsafe {
        gpu.instance
            .get_physical_device_properties2(gpu.physical, &mut properties)
    };
    for layout in [
        Layout::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT,
        Layout::FRAGMENT_SHADING_RATE_ATTACHMENT_OPTIMAL_KHR,
        Layout::RENDERING_LOCAL_READ_KHR,
    ] {
        assert!(
            sources.contains(&layout) && destinations.contains(&layout),
            "{layout:?}"
        );
    }
}

#[test]
fn the_host_copies_to_and_from_an_image() {
    let gpu = Gpu::new();
    let usage = vk::ImageUsageFlags::HOST_TRANSFER_EXT | vk::ImageUsageFlags::SAMPLED;
    let image = gpu.image_with(image_info(Format::R32_UINT, 3, 3).usage(usage));
    let host = ext::host_image_copy::Device::new(&gpu.instance, &gpu.device);
    let (texels, mut corner, all) = (counting(9), [0u32; 4], layers(Aspect::COLOR, 0, 1));
    let write = [vk::MemoryToImageCopyEXT::default()
        .host_pointer(texels.as_ptr().cast())
        .image_subresource(all)
        .image_extent(size(3, 3, 1))];
    let read = vk::ImageToMemoryCopyEXT::default()
        .host_pointer(corner.as_mut_ptr().cast())
        .image_subresource(all);
    let read = [read.image_offset(at(1, 1, 0)).image_extent(size(2, 2, 1))];
    // SAFETY: both arrays hold their regions, and the image is idle.
    unsafe {
        host.copy_memory_to_image(
            &vk::CopyMemoryToImageInfoEXT::default()
                .dst_image(image.handle)
                .dst_image_layout(GENERAL)
                .regions(&write),
        )
        .unwrap();
        host.copy_image_to_memory(
            &vk::CopyImageToMemoryInfoEXT::default()
                .src_image(image.handle)
                .src_image_layout(GENERAL)
                .regions(&read),
        )
        .unwrap();
    }
    assert_eq!(corner, [4, 5, 7, 8]);
}

#[test]
fn a_copy_outside_its_image_or_buffer_fails_the_recording() {
    let gpu = Gpu::new();
    let image = gpu.image(Format::R32_UINT, 4, 4);
    let buffer = gpu.zeroed(64);
    let whole = image.region(Aspect::COLOR, 0);
    for (region, cause) in [
        (whole.image_offset(at(1, 0, 0)), "outside a R32_UINT level"),
        (whole.buffer_offset(4), "needs 64 bytes"),
    ] {
        assert!(gpu.try_submit(|cmd| cmd.upload(buffer, image, region)).is_err());
        assert!(gpu.messages()[0].contains(cause));
    }
}

#[test]
fn indirect_copies_read_their_regions_when_they_execute() {
    type Copy = unsafe extern "system" fn(vk::CommandBuffer, *const u64);
    let gpu = Gpu::new();
    let source = gpu.buffer(&counting(4));
    let target = gpu.zeroed(16);
    let regions = gpu.zeroed(64);
    let image = gpu.image(Format::R32_UINT, 3, 1);
    // `VkCopyMemoryToImageIndirectCommandKHR`: the address, packed rows, one layer of colour, x = 1, and 2 × 1 × 1.
    let upload = gpu.buffer(&[target.address(), 0, 1, 1 << 32, 1, 2 << 32, 1 << 32 | 1]);
    let all = layers(Aspect::COLOR, 0, 1);
    // The two `Vk*IndirectInfoKHR`: the type, no chain, flags and the count, the range, and the image's members.
    let copy = [1_000_549_002, 0, 0, 2, regions.address(), 64, 32];
    let handle = vk::Handle::as_raw(image.handle);
    let layout = GENERAL.as_raw() as u64;
    let to_image = [
        1_000_549_003,
        0,
        1 << 32,
        upload.address(),
        56,
        56,
        handle,
        layout,
        &raw const all as u64,
    ];
    // SAFETY: recording, and the words are laid out as the structures that the commands take.
    gpu.submit(|cmd| unsafe {
        gpu.command::<Copy>(c"vkCmdCopyMemoryIndirectKHR")(cmd.raw, copy.as_ptr());
        cmd.barrier();
        gpu.command::<Copy>(c"vkCmdCopyMemoryToImageIndirectKHR")(cmd.raw, to_image.as_ptr());
        let from = source.address();
        let to = target.address();
        regions.write(&[from + 8, to, 8, 0, from + 4, to + 12, 4]);
    });
    assert_eq!(target.read::<u32>(), [2, 3, 0, 1]);
    assert_eq!(image.read::<u32>()[1..], [2, 3]);
}
