//! What resources need of memory, and the newer commands that bind and map it.

use swiftlet_tests::ash::{ext, khr};
use swiftlet_tests::*;

/// The size, the alignment and the memory types that a query fills in.
fn needs(query: impl FnOnce(&mut vk::MemoryRequirements2<'_>)) -> (u64, u64, u32) {
    let mut dedicated = vk::MemoryDedicatedRequirements::default().requires_dedicated_allocation(true);
    let mut answer = vk::MemoryRequirements2::default().push_next(&mut dedicated);
    query(&mut answer);
    let vk::MemoryRequirements {
        size,
        alignment,
        memory_type_bits,
    } = answer.memory_requirements;
    assert_eq!(dedicated.requires_dedicated_allocation, vk::FALSE);
    (size, alignment, memory_type_bits)
}

#[test]
fn a_buffer_is_bound_at_an_offset_of_memory_that_is_mapped_in_part() {
    let gpu = Gpu::new();
    let device = &gpu.device;
    let info = vk::BufferCreateInfo::default()
        .size(1000)
        .usage(vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST);
    let mapper = gpu.extension(khr::map_memory2::Device::new);
    let copy = gpu.zeroed(4);
    // SAFETY: the buffer fits at its offset, and the host keeps to the mapped bytes while the device is idle.
    unsafe {
        let buffer = gpu.own(device.create_buffer(&info, None).unwrap(), ash::Device::destroy_buffer);
        let described = vk::DeviceBufferMemoryRequirements::default().create_info(&info);
        let (size, alignment, memory_type_bits) =
            needs(|out| device.get_device_buffer_memory_requirements(&described, out));
        let created = vk::BufferMemoryRequirementsInfo2::default().buffer(buffer);
        assert_eq!(
            needs(|out| device.get_buffer_memory_requirements2(&created, out)),
            (size, alignment, memory_type_bits)
        );
        assert!(size >= 1000 && alignment.is_power_of_two(), "{size}, {alignment}");

        let offset = 4 * alignment;
        let memory = gpu.allocate(vk::MemoryRequirements {
            size: offset + size,
            alignment,
            memory_type_bits,
        });
        let bind = vk::BindBufferMemoryInfo::default()
            .buffer(buffer)
            .memory(memory)
            .memory_offset(offset);
        device.bind_buffer_memory2(&[bind]).unwrap();
        let map = vk::MemoryMapInfoKHR::default()
            .memory(memory)
            .offset(offset)
            .size(vk::WHOLE_SIZE);
        let mut mapped = std::ptr::null_mut();
        (mapper.fp().map_memory2_khr)(device.handle(), &map, &mut mapped)
            .result()
            .unwrap();
        let words = mapped.cast::<[u32; 2]>();
        let range = [vk::MappedMemoryRange::default()
            .memory(memory)
            .offset(offset)
            .size(vk::WHOLE_SIZE)];
        words.write([5, 0]);
        device.flush_mapped_memory_ranges(&range).unwrap();
        // A priority is a hint, which must not disturb the contents.
        let priorities = gpu.extension(ext::pageable_device_local_memory::Device::new);
        (priorities.fp().set_device_memory_priority_ext)(device.handle(), memory, 0.0);
        gpu.submit(|cmd| {
            device.cmd_copy_buffer(cmd.raw, buffer, copy.handle, &[vk::BufferCopy::default().size(4)]);
            device.cmd_fill_buffer(cmd.raw, buffer, 4, 4, 6);
        });
        device.invalidate_mapped_memory_ranges(&range).unwrap();
        assert_eq!((copy.read::<u32>(), words.read()), (vec![5], [5, 6]));
        let unmap = vk::MemoryUnmapInfoKHR::default().memory(memory);
        (mapper.fp().unmap_memory2_khr)(device.handle(), &unmap)
            .result()
            .unwrap();
        assert_eq!(device.get_device_memory_commitment(memory), offset + size);
    }
}

#[test]
fn an_image_is_bound_at_an_offset_and_laid_out_as_its_description_foretold() {
    let gpu = Gpu::new();
    let device = &gpu.device;
    let layouts = gpu.extension(khr::maintenance5::Device::new);
    let info = image_info(vk::Format::R32_UINT, 3, 2)
        .tiling(vk::ImageTiling::LINEAR)
        .usage(vk::ImageUsageFlags::TRANSFER_DST);
    let color = vk::ImageAspectFlags::COLOR;
    let subresource =
        vk::ImageSubresource2KHR::default().image_subresource(vk::ImageSubresource::default().aspect_mask(color));
    let range = vk::ImageSubresourceRange::default()
        .aspect_mask(color)
        .level_count(1)
        .layer_count(1);
    // SAFETY: the image fits at its offset, and the host reads within it while the device is idle.
    unsafe {
        let image = gpu.own(device.create_image(&info, None).unwrap(), ash::Device::destroy_image);
        let described = vk::DeviceImageMemoryRequirements::default().create_info(&info);
        let (size, alignment, memory_type_bits) =
            needs(|out| device.get_device_image_memory_requirements(&described, out));
        let created = vk::ImageMemoryRequirementsInfo2::default().image(image);
        assert_eq!(
            needs(|out| device.get_image_memory_requirements2(&created, out)),
            (size, alignment, memory_type_bits)
        );

        let [mut foretold, mut actual] = [vk::SubresourceLayout2KHR::default(); 2];
        let described = vk::DeviceImageSubresourceInfoKHR::default()
            .create_info(&info)
            .subresource(&subresource);
        layouts.get_device_image_subresource_layout(&described, &mut foretold);
        layouts.get_image_subresource_layout2(image, &subresource, &mut actual);
        let [foretold, actual] = [foretold, actual].map(|layout| layout.subresource_layout);
        assert_eq!((foretold.offset, foretold.row_pitch), (actual.offset, actual.row_pitch));
        let last_texel = actual.offset + actual.row_pitch + 8;
        assert!(actual.row_pitch >= 12 && last_texel + 4 <= size, "{actual:?}, {size}");

        let offset = size.next_multiple_of(alignment);
        let memory = gpu.allocate(vk::MemoryRequirements {
            size: offset + size,
            alignment,
            memory_type_bits,
        });
        let bind = vk::BindImageMemoryInfo::default()
            .image(image)
            .memory(memory)
            .memory_offset(offset);
        device.bind_image_memory2(&[bind]).unwrap();
        gpu.submit(|cmd| {
            cmd.transition(image, range, vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL);
            let sevens = vk::ClearColorValue { uint32: [7; 4] };
            device.cmd_clear_color_image(cmd.raw, image, vk::ImageLayout::GENERAL, &sevens, &[range]);
        });
        let mapped = device
            .map_memory(memory, offset + last_texel, 4, Default::default())
            .unwrap();
        assert_eq!(mapped.cast::<u32>().read(), 7);
        device.unmap_memory(memory);
    }
}

#[test]
fn the_largest_image_of_four_byte_texels_fits_in_a_gibibyte_and_its_last_texel_can_be_filtered() {
    const SIZE: u32 = 16384;
    let gpu = Gpu::new();
    let usage = vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST;
    let image = gpu.image_with(image_info(vk::Format::R8G8B8A8_UNORM, SIZE, SIZE).usage(usage));
    // SAFETY: the image is alive.
    let needs = unsafe { gpu.device.get_image_memory_requirements(image.handle) };
    assert_eq!(needs.size, 1 << 30);

    let last = SIZE as i32 - 1;
    let corner = image
        .region(vk::ImageAspectFlags::COLOR, 0)
        .image_offset(vk::Offset3D { x: last, y: last, z: 0 })
        .image_extent(vk::Extent3D {
            width: 1,
            height: 1,
            depth: 1,
        });
    gpu.submit(|cmd| cmd.upload(gpu.buffer(&[0x0403_0201u32]), image, corner));
    let shader = comp(
        "layout(binding = 0) uniform sampler2D image;
        layout(binding = 1) buffer B { uint texel; };
        void main() { texel = packUnorm4x8(textureLod(image, vec2(1), 0)); }",
    );
    let sampler = gpu.sampler(sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE));
    let texel = gpu.zeroed(4);
    gpu.run_compute(&shader, &[image.sampled(sampler), texel.storage()], [1; 3]);
    assert_eq!(texel.read::<u32>(), [0x0403_0201]);
}
