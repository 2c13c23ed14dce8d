//! Samplers see the blocks that memory holds, however they got there.

use swiftlet_tests::*;
use vk::{Format, ImageCreateFlags as Flags, ImageUsageFlags as Usage};

use super::{bc1, fetch};

type ImageInfo = vk::ImageCreateInfo<'static>;

#[test]
fn a_copy_from_an_uncompressed_image_is_decoded() {
    let gpu = Gpu::new();
    let blocks = gpu.image(Format::R32G32_UINT, 1, 1).write(&bc1(0x001F));
    let image = gpu.image(Format::BC1_RGB_UNORM_BLOCK, 8, 1).write(&[bc1(0xF800); 2]);
    let whole = blocks.region(vk::ImageAspectFlags::COLOR, 0);
    let region = vk::ImageCopy::default()
        .src_subresource(whole.image_subresource)
        .dst_subresource(whole.image_subresource);
    let region = [region
        .dst_offset(vk::Offset3D { x: 4, y: 0, z: 0 })
        .extent(whole.image_extent)];
    let general = vk::ImageLayout::GENERAL;
    // SAFETY: recording.
    gpu.submit(|cmd| unsafe {
        cmd.device
            .cmd_copy_image(cmd.raw, blocks.handle, general, image.handle, general, &region)
    });
    assert_eq!(fetch(&gpu, image, 1)[3..5], [[1, 0, 0, 1], [0, 0, 1, 1]]);
}

/// A BC1 image, and a view of its blocks.
fn writable(gpu: &Gpu) -> (Image<'_>, Image<'_>) {
    let flags = Flags::MUTABLE_FORMAT | Flags::EXTENDED_USAGE | Flags::BLOCK_TEXEL_VIEW_COMPATIBLE;
    let usage = Usage::SAMPLED | Usage::STORAGE | Usage::COLOR_ATTACHMENT;
    let image = gpu.image_with(image_info(Format::BC1_RGB_UNORM_BLOCK, 4, 4).flags(flags).usage(usage));
    let mut blocks = image.viewed(|view| view.format(Format::R32G32_UINT));
    blocks.info = image_info(Format::R32G32_UINT, 1, 1);
    (image, blocks)
}

#[test]
fn blocks_stored_by_a_shader_are_decoded() {
    let gpu = Gpu::new();
    let (image, blocks) = writable(&gpu);
    let shader = comp(
        "layout(binding = 0, rg32ui) uniform uimage2D blocks;
        void main() { imageStore(blocks, ivec2(0), uvec4(0x07E0, 0, 0, 0)); }",
    );
    gpu.run_compute(&shader, &[blocks.storage()], [1, 1, 1]);
    assert_eq!(fetch(&gpu, image, 1), [[0, 1, 0, 1]; 16]);
}

#[test]
fn blocks_drawn_as_an_attachment_are_decoded() {
    let gpu = Gpu::new();
    let (image, blocks) = writable(&gpu);
    let (pass, shader) = (
        Pass::new(&[blocks]),
        frag("layout(location = 0) out uvec2 block; void main() { block = uvec2(31, 0); }"),
    );
    gpu.run_draw(&pass, &Graphics::new(&pass, &[&fullscreen(), &shader]), &[], 3);
    assert_eq!(fetch(&gpu, image, 1), [[0, 0, 1, 1]; 16]);
}

#[test]
fn a_zero_initialised_image_reads_as_blocks_of_zeros() {
    let gpu = Gpu::new();
    let zeroed = vk::ImageLayout::from_raw(1_000_620_000);
    let image = gpu.image_with(image_info(Format::BC1_RGB_UNORM_BLOCK, 1, 1).initial_layout(zeroed));
    assert_eq!(fetch(&gpu, image, 1), [[0, 0, 0, 1]]);
}

/// A format that generated code decodes and one that goes through the cache of blocks, with a red and a green block.
const RED_AND_GREEN: [(Format, [u128; 2]); 2] = [
    (Format::BC3_UNORM_BLOCK, [0xF800 << 64 | 255, 0x07E0 << 64 | 255]),
    // Mode 6, with index 0 everywhere.
    (
        Format::BC7_UNORM_BLOCK,
        [127 << 49 | 127 << 7 | 1 << 6, 127 << 49 | 127 << 21 | 1 << 6],
    ),
];

/// Makes an image of one block for each format, and has `write` make it red and then green. It is read after each.
fn check_writes(describe: impl Fn(ImageInfo) -> ImageInfo, write: impl Fn(&Gpu, Image, Buffer, u128)) {
    let gpu = Gpu::new();
    for (format, blocks) in RED_AND_GREEN {
        let (image, memory) = gpu.aliased_image(describe(image_info(format, 4, 4).usage(Usage::SAMPLED)));
        for (block, color) in blocks.into_iter().zip([[1, 0, 0, 1], [0, 1, 0, 1]]) {
            write(&gpu, image, memory, block);
            assert_eq!(fetch(&gpu, image, 1), [color; 16], "{format:?}");
        }
    }
}

#[test]
fn blocks_written_through_a_mapping_are_decoded() {
    check_writes(
        |info| info.tiling(vk::ImageTiling::LINEAR),
        |_, _, memory, block| memory.write(&[block]),
    );
}

#[test]
fn blocks_written_through_an_aliased_buffer_are_decoded() {
    let store = comp(
        "layout(binding = 0) buffer From { uvec4 from; };
        layout(binding = 1) buffer To { uvec4 to; };
        void main() { to = from; }",
    );
    check_writes(
        |info| info.tiling(vk::ImageTiling::LINEAR),
        |gpu, _, memory, block| gpu.run_compute(&store, &[gpu.buffer(&[block]).storage(), memory.storage()], [1; 3]),
    );
}

#[test]
fn blocks_copied_by_the_host_are_decoded() {
    let copy = |gpu: &Gpu, image: Image, _: Buffer, block: u128| {
        let whole = image.region(vk::ImageAspectFlags::COLOR, 0);
        let region = vk::MemoryToImageCopyEXT::default().host_pointer((&raw const block).cast());
        let regions = [region
            .image_subresource(whole.image_subresource)
            .image_extent(whole.image_extent)];
        let info = vk::CopyMemoryToImageInfoEXT::default()
            .dst_image(image.handle)
            .regions(&regions);
        let host = ash::ext::host_image_copy::Device::new(&gpu.instance, &gpu.device);
        // SAFETY: the block fills the region, and the image is idle.
        unsafe { host.copy_memory_to_image(&info.dst_image_layout(vk::ImageLayout::GENERAL)) }.unwrap();
    };
    check_writes(|info| info.usage(Usage::SAMPLED | Usage::HOST_TRANSFER_EXT), copy);
}

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
const STORAGE_IMAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_IMAGE;

fn with_stored_blocks(info: ImageInfo) -> ImageInfo {
    let flags = Flags::MUTABLE_FORMAT | Flags::EXTENDED_USAGE | Flags::BLOCK_TEXEL_VIEW_COMPATIBLE;
    info.flags(flags).usage(Usage::SAMPLED | Usage::STORAGE)
}

fn block_descriptor(image: Image) -> vk::DescriptorImageInfo {
    image
        .viewed(|view| view.format(Format::R32G32B32A32_UINT))
        .storage()
        .images[0]
}

/// A pipeline that stores `block` in the storage image of its one set, with its layout and that of the set.
fn storing_pipeline(
    gpu: &Gpu,
    block: u128,
    set: vk::DescriptorSetLayoutCreateInfo,
    flags: vk::PipelineCreateFlags,
) -> (vk::Pipeline, vk::PipelineLayout, vk::DescriptorSetLayout) {
    let [x, y, z, w]: [u32; 4] = bytemuck::cast(block);
    let shader = comp(&format!(
        "layout(binding = 0, rgba32ui) uniform uimage2D blocks;
        void main() {{ imageStore(blocks, ivec2(0), uvec4({x}u, {y}u, {z}u, {w}u)); }}"
    ));
    let binding = vk::DescriptorSetLayoutBinding::default()
        .descriptor_type(STORAGE_IMAGE)
        .descriptor_count(1);
    gpu.compute_with_flags(&shader, &set.bindings(&[binding.stage_flags(shader.stage)]), flags)
}

#[test]
fn blocks_stored_through_a_descriptor_updated_after_binding_are_decoded() {
    check_writes(with_stored_blocks, |gpu, image, _, block| {
        let flags = [vk::DescriptorBindingFlags::UPDATE_AFTER_BIND];
        let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let set = vk::DescriptorSetLayoutCreateInfo::default().push_next(&mut flags);
        let set = set.flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL);
        let (pipeline, layout, set_layout) = storing_pipeline(gpu, block, set, Default::default());
        let device = &gpu.device;
        let descriptors = [block_descriptor(image)];
        let sizes = [vk::DescriptorPoolSize {
            ty: STORAGE_IMAGE,
            descriptor_count: 1,
        }];
        let pool = vk::DescriptorPoolCreateInfo::default().flags(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND);
        // SAFETY: each description outlives its call, and the set may be updated until it is submitted.
        unsafe {
            let pool = device
                .create_descriptor_pool(&pool.max_sets(1).pool_sizes(&sizes), None)
                .unwrap();
            let pool = gpu.own(pool, ash::Device::destroy_descriptor_pool);
            let set_layouts = [set_layout];
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&set_layouts);
            let sets = device.allocate_descriptor_sets(&info).unwrap();
            gpu.submit(|cmd| {
                device.cmd_bind_pipeline(cmd.raw, COMPUTE, pipeline);
                device.cmd_bind_descriptor_sets(cmd.raw, COMPUTE, layout, 0, &sets, &[]);
                cmd.dispatch([1; 3]);
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(sets[0])
                    .descriptor_type(STORAGE_IMAGE);
                device.update_descriptor_sets(&[write.image_info(&descriptors)], &[]);
            });
        }
    });
}

#[test]
fn blocks_stored_through_a_descriptor_buffer_are_decoded() {
    check_writes(with_stored_blocks, |gpu, image, _, block| {
        let set = vk::DescriptorSetLayoutCreateInfo::default();
        let set = set.flags(vk::DescriptorSetLayoutCreateFlags::DESCRIPTOR_BUFFER_EXT);
        let (pipeline, layout, _) = storing_pipeline(gpu, block, set, vk::PipelineCreateFlags::DESCRIPTOR_BUFFER_EXT);
        let extension = ash::ext::descriptor_buffer::Device::new(&gpu.instance, &gpu.device);
        let usage = vk::BufferUsageFlags::RESOURCE_DESCRIPTOR_BUFFER_EXT;
        let buffer = gpu.buffer_with(1024, usage);
        let descriptor = block_descriptor(image);
        let data = vk::DescriptorDataEXT {
            p_storage_image: &descriptor,
        };
        let mut sizes = vk::PhysicalDeviceDescriptorBufferPropertiesEXT::default();
        // SAFETY: the descriptor is made from a live view, and bound while recording.
        unsafe {
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut sizes);
            gpu.instance
                .get_physical_device_properties2(gpu.physical, &mut properties);
            let mut bytes = vec![0; sizes.storage_image_descriptor_size];
            extension.get_descriptor(
                &vk::DescriptorGetInfoEXT::default().ty(STORAGE_IMAGE).data(data),
                &mut bytes,
            );
            buffer.write(&bytes);
            let buffers = [vk::DescriptorBufferBindingInfoEXT::default()
                .address(buffer.address())
                .usage(usage)];
            gpu.submit(|cmd| {
                cmd.device.cmd_bind_pipeline(cmd.raw, COMPUTE, pipeline);
                extension.cmd_bind_descriptor_buffers(cmd.raw, &buffers);
                extension.cmd_set_descriptor_buffer_offsets(cmd.raw, COMPUTE, layout, 0, &[0], &[0]);
                cmd.dispatch([1; 3]);
            });
        }
    });
}
