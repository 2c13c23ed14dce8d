//! The frames of programs that never present.

use device::capture::Picture;
use swiftlet_tests::*;

use crate::project::Project;

const COLOR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;
const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// The size and the bytes of each frame that the program has with these options.
fn frames(project: &Project, options: &str) -> Vec<([u32; 2], Vec<u8>)> {
    project.expect(&format!("{options} --reference refs --update"), "", 0, "passed");
    let read = |(_, file): (String, Vec<u8>)| {
        let picture = Picture::from_png(&file).unwrap();
        (picture.size(), picture.texels().flatten().copied().collect())
    };
    project.files("refs").into_iter().map(read).collect()
}

#[test]
fn each_way_of_reading_an_image_back_gives_a_frame() {
    let project = Project::new(|_| {
        let gpu = Gpu::new();
        let info = image_info(vk::Format::R8_UINT, 3, 2);
        let usage = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        let layered = info
            .array_layers(2)
            .usage(usage | vk::ImageUsageFlags::HOST_TRANSFER_EXT | vk::ImageUsageFlags::SAMPLED);
        let image = gpu.image_with(layered).write(&Vec::from_iter(0..12u8));
        let column = vk::Extent2D { width: 1, height: 2 };
        let part = (image.region(COLOR, 0).image_extent(column.into())).image_offset(vk::Offset3D { x: 2, y: 0, z: 0 });
        let staging = gpu.zeroed(4);
        gpu.submit(|cmd| cmd.download(image, staging, part));

        let first = vk::ImageSubresourceLayers::default().aspect_mask(COLOR).layer_count(1);
        let copy = vk::ImageCopy::default()
            .src_subresource(first.base_array_layer(1))
            .dst_subresource(first)
            .extent(info.extent);
        for tiling in [vk::ImageTiling::OPTIMAL, vk::ImageTiling::LINEAR] {
            let to = gpu.image_with(info.tiling(tiling).usage(usage | vk::ImageUsageFlags::SAMPLED));
            // SAFETY: recording, and both images have the region.
            gpu.submit(|cmd| unsafe {
                cmd.device
                    .cmd_copy_image(cmd.raw, image.handle, GENERAL, to.handle, GENERAL, &[copy]);
            });
        }

        let mut bytes = [0u8; 2];
        let regions = [vk::ImageToMemoryCopyEXT::default()
            .host_pointer(bytes.as_mut_ptr().cast())
            .image_subresource(first)
            .image_extent(column.into())];
        let copy = vk::CopyImageToMemoryInfoEXT::default()
            .src_image(image.handle)
            .src_image_layout(GENERAL);
        let host = gpu.extension(ash::ext::host_image_copy::Device::new);
        // SAFETY: the image is idle, and the region fits the bytes.
        unsafe { host.copy_image_to_memory(&copy.regions(&regions)) }.unwrap();
    });
    let all = [
        ([1, 4], vec![2, 5, 8, 11]),
        ([3, 2], vec![6, 7, 8, 9, 10, 11]),
        ([1, 2], vec![0, 3]),
    ];
    assert_eq!(frames(&project, "--from readback"), all);
    assert_eq!(frames(&project, "--from readback --size 3x2"), all[1..2]);
}

#[test]
fn each_stored_or_resolved_colour_target_gives_a_frame() {
    let project = Project::new(|_| {
        let gpu = Gpu::new();
        let info = image_info(vk::Format::B8G8R8A8_UNORM, 2, 1);
        let target = gpu.image_with(info);
        let multisampled = gpu.image_with(info.samples(vk::SampleCountFlags::TYPE_4));
        let mut discarded = Pass::new(&[target]);
        discarded.colors[0].info.store_op = vk::AttachmentStoreOp::DONT_CARE;
        let passes = [
            Pass::new(&[target]).clear([1.0, 0.0, 0.0, 1.0]),
            Pass::new(&[target]).clear([0.0, 1.0, 0.0, 0.0]),
            discarded,
            Pass::new(&[multisampled]),
            Pass::new(&[multisampled]).clear([0.0, 0.0, 1.0, 1.0]).resolve(target),
        ];
        gpu.submit(|cmd| {
            for pass in &passes {
                cmd.render(pass, || {});
                cmd.barrier();
            }
        });
    });
    let colours = [[255, 0, 0, 255], [0, 255, 0, 0], [0, 0, 255, 255]];
    assert_eq!(
        frames(&project, "--from render"),
        colours.map(|colour| ([2, 1], colour.repeat(2)))
    );
}

#[test]
fn a_copy_to_a_staging_buffer_gives_a_frame() {
    let project = Project::new(|_| {
        let gpu = Gpu::new();
        let (results, other) = (gpu.buffer(&Vec::from_iter(0..16u8)), gpu.zeroed(16));
        let info = vk::BufferCreateInfo::default()
            .size(16)
            .usage(vk::BufferUsageFlags::TRANSFER_DST);
        let copy = |src_offset, size| vk::BufferCopy {
            src_offset,
            dst_offset: 4,
            size,
        };
        // SAFETY: the new buffer gets memory that suits it, and each copy lies within both its buffers.
        unsafe {
            let staging = gpu.own(
                gpu.device.create_buffer(&info, None).unwrap(),
                ash::Device::destroy_buffer,
            );
            let memory = gpu.allocate(gpu.device.get_buffer_memory_requirements(staging));
            gpu.device.bind_buffer_memory(staging, memory, 0).unwrap();
            for (to, copy) in [(other.handle, copy(0, 4)), (staging, copy(8, 8)), (staging, copy(1, 3))] {
                gpu.submit(|cmd| cmd.device.cmd_copy_buffer(cmd.raw, results.handle, to, &[copy]));
            }
        }
    });
    assert_eq!(
        frames(&project, "--from buffer"),
        [([2, 1], Vec::from_iter(8..16)), ([3, 1], vec![1, 2, 3])]
    );
}

#[test]
fn the_last_bit_of_a_float_counts() {
    let project = Project::new(|variant| {
        let depth = if variant.is_empty() { 0.5 } else { 0.5f32.next_up() };
        let gpu = Gpu::new();
        gpu.image(vk::Format::D32_SFLOAT, 2, 1)
            .write(&[0.25, depth])
            .read::<f32>();
    });
    let floats = [0.25f32, 0.5].map(f32::to_le_bytes).concat();
    assert_eq!(frames(&project, "--from readback"), [([2, 1], floats)]);
    let options = "--from readback --reference refs";
    project.expect(
        options,
        "changed",
        1,
        "the largest difference is 5.9604645e-8 at (1, 0)",
    );
    project.expect(&format!("{options} --tolerance 0.001"), "changed", 0, "1 close");
}
