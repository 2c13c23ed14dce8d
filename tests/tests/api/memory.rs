//! Device memory: its limits, sharing it, and what is bound to it.

use swiftlet_tests::ash::{ext, khr, prelude::VkResult};
use swiftlet_tests::*;
use vk::ExternalMemoryHandleTypeFlags as HandleType;

fn allocate(gpu: &Gpu, info: vk::MemoryAllocateInfo) -> VkResult<vk::DeviceMemory> {
    // SAFETY: the description outlives the call.
    unsafe { gpu.device.allocate_memory(&info, None) }.map(|memory| gpu.own(memory, ash::Device::free_memory))
}

fn of_size(size: u64) -> vk::MemoryAllocateInfo<'static> {
    vk::MemoryAllocateInfo::default().allocation_size(size)
}

fn bound_buffer(gpu: &Gpu, memory: vk::DeviceMemory, size: u64) -> VkResult<vk::Buffer> {
    let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
    // SAFETY: the new buffer is bound once.
    unsafe {
        let buffer = gpu
            .device
            .create_buffer(&vk::BufferCreateInfo::default().size(size).usage(usage), None)?;
        gpu.device
            .bind_buffer_memory(gpu.own(buffer, ash::Device::destroy_buffer), memory, 0)
            .map(|()| buffer)
    }
}

fn fill(gpu: &Gpu, buffer: vk::Buffer, offset: u64, value: u32) {
    // SAFETY: recording.
    gpu.submit(|cmd| unsafe {
        cmd.device
            .cmd_fill_buffer(cmd.raw, buffer, offset, vk::WHOLE_SIZE, value)
    });
}

fn word_at(gpu: &Gpu, memory: vk::DeviceMemory, offset: u64) -> u32 {
    // SAFETY: the word is inside the memory, which is neither mapped nor in use.
    unsafe {
        let word = gpu
            .device
            .map_memory(memory, offset, 4, vk::MemoryMapFlags::empty())
            .unwrap()
            .cast::<u32>()
            .read();
        gpu.device.unmap_memory(memory);
        word
    }
}

#[test]
fn a_capped_heap_runs_out_and_recovers() {
    let output = child(&[("SWIFTLET_MEMORY", "67108864")], || {
        let usage = |gpu: &Gpu| {
            let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
            let mut properties = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
            // SAFETY: the physical device belongs to the instance.
            unsafe {
                gpu.instance
                    .get_physical_device_memory_properties2(gpu.physical, &mut properties)
            };
            assert_eq!(properties.memory_properties.memory_heaps[0].size, 64 << 20);
            budget.heap_usage[0] >> 20
        };
        let gpu = Gpu::new();
        allocate(&gpu, of_size(40 << 20)).unwrap();
        let second = allocate(&gpu, of_size(40 << 20)).err();
        let used = usage(&gpu);
        assert!(gpu.messages()[0].contains("41943040 bytes"));
        drop(gpu);
        let gpu = Gpu::new();
        (second, used, usage(&gpu), allocate(&gpu, of_size(64 << 20)).is_ok())
    });
    assert_eq!(output.value, "(Some(ERROR_OUT_OF_DEVICE_MEMORY), 40, 0, true)");
}

#[test]
fn a_buffer_reaches_past_four_gibibytes() {
    let gpu = Gpu::new();
    let size = (4 << 30) + 64;
    // SAFETY: the physical device belongs to the instance.
    let heap = unsafe { gpu.instance.get_physical_device_memory_properties(gpu.physical) }.memory_heaps[0].size;
    let memory = allocate(&gpu, of_size(size));
    if heap < size {
        assert_eq!(
            (memory, gpu.messages().len()),
            (Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY), 1)
        );
        return;
    }
    fill(&gpu, bound_buffer(&gpu, memory.unwrap(), size).unwrap(), size - 32, 7);
    assert_eq!(
        [32, size - 36, size - 32, size - 4].map(|offset| word_at(&gpu, memory.unwrap(), offset)),
        [0, 0, 7, 7]
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has file descriptors for this")]
fn exported_memory_is_shared_with_another_device() {
    let first = Gpu::new();
    let second = Gpu::new();
    let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(HandleType::OPAQUE_FD);
    let memory = allocate(&first, of_size(1000).push_next(&mut export)).unwrap();
    let info = vk::MemoryGetFdInfoKHR::default()
        .memory(memory)
        .handle_type(HandleType::OPAQUE_FD);
    // SAFETY: the memory was allocated for export.
    let fd =
        unsafe { khr::external_memory_fd::Device::new(&first.instance, &first.device).get_memory_fd(&info) }.unwrap();
    let import = |size| {
        let mut import = vk::ImportMemoryFdInfoKHR::default()
            .handle_type(HandleType::OPAQUE_FD)
            .fd(fd);
        allocate(&second, of_size(size).push_next(&mut import))
    };

    // A refused import leaves the file descriptor with the caller.
    assert_eq!(import(1 << 20), Err(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE));
    assert!(second.messages()[0].contains("holds 1000 bytes") && first.messages().len() <= 1);
    fill(
        &second,
        bound_buffer(&second, import(1000).unwrap(), 1000).unwrap(),
        0,
        0xFEED,
    );
    assert_eq!(word_at(&first, memory, 996), 0xFEED);
}

#[test]
fn imported_host_memory_is_written_in_place() {
    #[repr(C, align(65536))]
    struct Pages([u32; 16384]);
    let mut pages = Box::new(Pages([0; _]));
    let gpu = Gpu::new();
    let pointer = pages.0.as_mut_ptr().cast();
    let ty = HandleType::HOST_ALLOCATION_EXT;
    let mut properties = vk::MemoryHostPointerPropertiesEXT::default();
    let host = ext::external_memory_host::Device::new(&gpu.instance, &gpu.device);
    // SAFETY: the pointer is aligned and alive.
    let status =
        unsafe { (host.fp().get_memory_host_pointer_properties_ext)(host.device(), ty, pointer, &mut properties) };
    assert_eq!((status, properties.memory_type_bits), (vk::Result::SUCCESS, 1));
    let mut import = vk::ImportMemoryHostPointerInfoEXT::default()
        .handle_type(ty)
        .host_pointer(pointer);
    let memory = allocate(&gpu, of_size(65536).push_next(&mut import)).unwrap();
    fill(&gpu, bound_buffer(&gpu, memory, 65536).unwrap(), 8, 5);
    drop(gpu);
    assert_eq!([1, 2, 16383].map(|index| pages.0[index]), [0, 5, 5]);
}

#[test]
fn a_buffer_larger_than_its_memory_is_refused() {
    let gpu = Gpu::new();
    assert!(bound_buffer(&gpu, allocate(&gpu, of_size(256)).unwrap(), 260).is_err());
    assert!(gpu.messages()[0].contains("260 bytes do not fit"));
}

#[test]
fn a_linear_image_is_where_its_layout_says() {
    let gpu = Gpu::new();
    let info = image_info(vk::Format::R32_UINT, 10, 6).mip_levels(2).array_layers(3);
    let info = info
        .tiling(vk::ImageTiling::LINEAR)
        .usage(vk::ImageUsageFlags::TRANSFER_DST);
    let staging = gpu.buffer(&(0..15).collect::<Vec<u32>>());
    let color = vk::ImageAspectFlags::COLOR;
    // SAFETY: the image is bound once, to memory that meets its requirements, before it is used.
    unsafe {
        let image = gpu.own(
            gpu.device.create_image(&info, None).unwrap(),
            ash::Device::destroy_image,
        );
        let memory = gpu.allocate(gpu.device.get_image_memory_requirements(image));
        gpu.device.bind_image_memory(image, memory, 0).unwrap();
        let region = vk::BufferImageCopy::default()
            .image_subresource(vk::ImageSubresourceLayers {
                aspect_mask: color,
                mip_level: 1,
                base_array_layer: 2,
                layer_count: 1,
            })
            .image_extent(vk::Extent3D {
                width: 5,
                height: 3,
                depth: 1,
            });
        gpu.submit(|cmd| {
            cmd.device
                .cmd_copy_buffer_to_image(cmd.raw, staging.handle, image, vk::ImageLayout::GENERAL, &[region])
        });
        let layout = gpu.device.get_image_subresource_layout(
            image,
            vk::ImageSubresource {
                aspect_mask: color,
                mip_level: 1,
                array_layer: 2,
            },
        );
        assert_eq!(word_at(&gpu, memory, layout.offset + 2 * layout.row_pitch + 4 * 3), 13);
    }
}

#[test]
fn an_unknown_type_of_image_is_refused() {
    let gpu = Gpu::new();
    let (format, ty) = (vk::Format::R8G8B8A8_UNORM, vk::ImageType::from_raw(3));
    let usage = vk::ImageUsageFlags::SAMPLED;
    let query = vk::PhysicalDeviceImageFormatInfo2::default()
        .format(format)
        .ty(ty)
        .usage(usage);
    let info = vk::ImageCreateInfo::default()
        .format(format)
        .image_type(ty)
        .usage(usage);
    // SAFETY: the descriptions outlive the calls.
    unsafe {
        let limits =
            gpu.instance
                .get_physical_device_image_format_properties2(gpu.physical, &query, &mut Default::default());
        assert_eq!(limits, Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED));
        assert!(gpu.device.create_image(&info, None).is_err());
    }
    assert!(gpu.messages()[0].contains("no image has the type 3"));
}

#[test]
fn image_limits_follow_the_features_of_the_format() {
    use vk::{Format, ImageCreateFlags as Flags, ImageUsageFlags as Usage};
    let gpu = Gpu::new();
    let samples = |format, usage, flags| {
        let ty = vk::ImageType::TYPE_2D;
        let tiling = vk::ImageTiling::OPTIMAL;
        // SAFETY: the physical device belongs to the instance.
        let limits = unsafe {
            gpu.instance
                .get_physical_device_image_format_properties(gpu.physical, format, ty, tiling, usage, flags)
        };
        limits.ok().map(|limits| limits.sample_counts.as_raw())
    };
    let by_block = Flags::MUTABLE_FORMAT | Flags::EXTENDED_USAGE | Flags::BLOCK_TEXEL_VIEW_COMPATIBLE;
    assert_eq!(
        samples(Format::R8G8B8A8_UNORM, Usage::COLOR_ATTACHMENT, Flags::empty()),
        Some(0b1111)
    );
    assert_eq!(
        samples(Format::R8G8B8A8_UNORM, Usage::SAMPLED, Flags::CUBE_COMPATIBLE),
        Some(1)
    );
    assert_eq!(samples(Format::R8G8B8A8_UNORM, Usage::SAMPLED, Flags::PROTECTED), None);
    assert_eq!(samples(Format::BC7_UNORM_BLOCK, Usage::STORAGE, Flags::empty()), None);
    assert_eq!(samples(Format::BC7_UNORM_BLOCK, Usage::STORAGE, by_block), Some(1));
}
