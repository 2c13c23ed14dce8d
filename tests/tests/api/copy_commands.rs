//! The second forms of the copy commands, clears within a rendering, and the host's copies between images.

use swiftlet_tests::*;

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;
const FORMAT: vk::Format = vk::Format::R8_UINT;
const LAYER: vk::ImageSubresourceLayers = vk::ImageSubresourceLayers {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    mip_level: 0,
    base_array_layer: 0,
    layer_count: 1,
};

fn column(x: i32) -> vk::Offset3D {
    vk::Offset3D { x, y: 0, z: 0 }
}

fn row(width: u32) -> vk::Extent3D {
    vk::Extent3D {
        width,
        height: 1,
        depth: 1,
    }
}

/// Two texels, from column 1 to column 2.
fn shifted_pair() -> [vk::ImageCopy2<'static>; 1] {
    let region = vk::ImageCopy2::default().src_subresource(LAYER).dst_subresource(LAYER);
    [region.src_offset(column(1)).dst_offset(column(2)).extent(row(2))]
}

#[test]
fn buffers_are_copied_to_buffers_and_to_and_from_images() {
    let gpu = Gpu::new();
    let source = gpu.buffer(&[1u8, 2, 3, 4, 5, 6, 7, 8]);
    let target = gpu.zeroed(8);
    let image = gpu.image(FORMAT, 4, 1).write(&[9u8; 4]);
    let bytes = [vk::BufferCopy2::default().src_offset(6).dst_offset(1).size(2)];
    let texels = vk::BufferImageCopy2::default()
        .image_subresource(LAYER)
        .buffer_offset(4);
    let up = [texels.image_offset(column(1)).image_extent(row(2))];
    let down = [texels.image_extent(row(4))];
    let copy = vk::CopyBufferInfo2::default()
        .src_buffer(source.handle)
        .dst_buffer(target.handle);
    let upload = vk::CopyBufferToImageInfo2::default()
        .src_buffer(source.handle)
        .dst_image(image.handle);
    let download = vk::CopyImageToBufferInfo2::default()
        .src_image(image.handle)
        .dst_buffer(target.handle);
    // SAFETY: recording, and the regions are within their resources.
    gpu.submit(|cmd| unsafe {
        cmd.device.cmd_copy_buffer2(cmd.raw, &copy.regions(&bytes));
        cmd.device
            .cmd_copy_buffer_to_image2(cmd.raw, &upload.dst_image_layout(GENERAL).regions(&up));
        cmd.barrier();
        cmd.device
            .cmd_copy_image_to_buffer2(cmd.raw, &download.src_image_layout(GENERAL).regions(&down));
    });
    assert_eq!(target.read::<u8>(), [0, 7, 8, 0, 9, 5, 6, 9]);
}

#[test]
fn an_image_is_copied_and_blitted() {
    let gpu = Gpu::new();
    let [source, copied, blitted] =
        [[1u8, 2, 3, 4], [9; 4], [9; 4]].map(|texels| gpu.image(FORMAT, 4, 1).write(&texels));
    let copy = vk::CopyImageInfo2::default()
        .src_image(source.handle)
        .dst_image(copied.handle);
    let blit = vk::BlitImageInfo2::default()
        .src_image(source.handle)
        .dst_image(blitted.handle);
    let span = |from, to| [column(from), vk::Offset3D { x: to, y: 1, z: 1 }];
    let region = vk::ImageBlit2::default().src_subresource(LAYER).dst_subresource(LAYER);
    let mirrored = [region.src_offsets(span(4, 2)).dst_offsets(span(0, 4))];
    // SAFETY: recording, and the regions are within their images.
    gpu.submit(|cmd| unsafe {
        cmd.device.cmd_copy_image2(
            cmd.raw,
            &copy
                .src_image_layout(GENERAL)
                .dst_image_layout(GENERAL)
                .regions(&shifted_pair()),
        );
        cmd.device.cmd_blit_image2(
            cmd.raw,
            &blit
                .src_image_layout(GENERAL)
                .dst_image_layout(GENERAL)
                .regions(&mirrored),
        );
    });
    assert_eq!(copied.read::<u8>(), [9, 9, 2, 3]);
    assert_eq!(blitted.read::<u8>(), [4, 4, 3, 3]);
}

#[test]
fn the_host_changes_a_layout_and_copies_between_images() {
    use vk::ImageUsageFlags as Usage;
    let gpu = Gpu::new();
    let info = image_info(FORMAT, 4, 1)
        .usage(Usage::HOST_TRANSFER_EXT | Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::SAMPLED);
    let [source, target] = [[1u8, 2, 3, 4], [9; 4]].map(|texels| gpu.image_with(info).write(&texels));
    let readable = vk::ImageLayout::TRANSFER_SRC_OPTIMAL;
    let transition = vk::HostImageLayoutTransitionInfoEXT::default()
        .image(source.handle)
        .subresource_range(source.range());
    let copy = vk::CopyImageToImageInfoEXT::default()
        .src_image(source.handle)
        .dst_image(target.handle);
    let host = gpu.extension(ash::ext::host_image_copy::Device::new);
    // SAFETY: the device is idle, and the region is within both images.
    unsafe {
        host.transition_image_layout(&[transition.old_layout(GENERAL).new_layout(readable)])
            .unwrap();
        host.copy_image_to_image(
            &copy
                .src_image_layout(readable)
                .dst_image_layout(GENERAL)
                .regions(&shifted_pair()),
        )
        .unwrap();
    }
    assert_eq!(target.read::<u8>(), [9, 9, 2, 3]);
}

#[test]
fn a_clear_within_a_rendering_keeps_to_its_rectangle_and_its_place_among_the_draws() {
    let gpu = Gpu::new();
    let sketch = Sketch::new(&gpu, &[[0.0, 0.0], [4.0, 0.0], [0.0, 4.0]]);
    let clear = |cmd: &Cmd<'_>, number: u32, x: i32| {
        let clear_value = vk::ClearValue {
            color: vk::ClearColorValue { uint32: [number; 4] },
        };
        let color = vk::ClearAttachment {
            aspect_mask: vk::ImageAspectFlags::COLOR,
            color_attachment: 0,
            clear_value,
        };
        let rect = vk::Rect2D {
            offset: vk::Offset2D { x, y: 1 },
            extent: vk::Extent2D { width: 1, height: 2 },
        };
        // SAFETY: recording, and the rectangle is within the rendering.
        unsafe {
            cmd.device.cmd_clear_attachments(
                cmd.raw,
                &[color],
                &[vk::ClearRect {
                    rect,
                    base_array_layer: 0,
                    layer_count: 1,
                }],
            )
        };
    };
    sketch.run(Route::Pipeline, |cmd| {
        clear(cmd, 7, 1);
        sketch.draw(cmd);
        clear(cmd, 8, 0);
    });
    assert_eq!(sketch.picture(), "111. 81.. 87.. ....");
}

#[test]
fn an_attachment_that_is_neither_loaded_nor_stored_is_untouched() {
    let gpu = Gpu::new();
    let target = gpu.image(FORMAT, 2, 1).write(&[5u8, 6]);
    let mut pass = Pass::new(&[target]);
    pass.colors[0].info = pass.colors[0]
        .info
        .load_op(vk::AttachmentLoadOp::NONE_KHR)
        .store_op(vk::AttachmentStoreOp::NONE);
    gpu.submit(|cmd| cmd.render(&pass, || ()));
    assert_eq!(target.read::<u8>(), [5, 6]);
}

#[test]
fn depth_is_copied_to_a_colour_of_its_size() {
    let gpu = Gpu::new();
    let depth = gpu
        .image(vk::Format::D32_SFLOAT_S8_UINT, 4, 1)
        .write(&[0.125f32, 0.25, 0.5, 1.0]);
    let color = gpu.image(vk::Format::R32_SFLOAT, 4, 1).write(&[9f32; 4]);
    let regions = shifted_pair().map(|region| region.src_subresource(LAYER.aspect_mask(vk::ImageAspectFlags::DEPTH)));
    let copy = vk::CopyImageInfo2::default()
        .src_image(depth.handle)
        .dst_image(color.handle)
        .regions(&regions);
    // SAFETY: recording, and the region is within both images.
    gpu.submit(|cmd| unsafe {
        cmd.device
            .cmd_copy_image2(cmd.raw, &copy.src_image_layout(GENERAL).dst_image_layout(GENERAL))
    });
    assert_eq!(color.read::<f32>(), [9.0, 9.0, 0.25, 0.5]);
}
