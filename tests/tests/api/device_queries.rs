//! What the physical device says of itself, in the older and the newer form of each query.

use swiftlet_tests::ash::{ext, khr};
use swiftlet_tests::*;

#[test]
fn there_are_families_for_everything_for_compute_and_for_transfers() {
    use vk::QueueFlags as Can;
    let gpu = Gpu::new();
    let mut priorities = vk::QueueFamilyGlobalPriorityPropertiesKHR::default();
    let mut first = [vk::QueueFamilyProperties2::default().push_next(&mut priorities)];
    // SAFETY: the physical device belongs to the instance.
    let families = unsafe {
        gpu.instance
            .get_physical_device_queue_family_properties2(gpu.physical, &mut first);
        gpu.instance.get_physical_device_queue_family_properties(gpu.physical)
    };
    let flags = Vec::from_iter(families.iter().map(|family| family.queue_flags));
    assert_eq!(
        flags,
        [
            Can::GRAPHICS | Can::COMPUTE | Can::TRANSFER,
            Can::COMPUTE | Can::TRANSFER,
            Can::TRANSFER
        ]
        .map(|flags| flags | Can::SPARSE_BINDING)
    );
    assert_eq!(first[0].queue_family_properties.queue_flags, flags[0]);
    assert!(
        priorities
            .priorities_as_slice()
            .contains(&vk::QueueGlobalPriorityKHR::MEDIUM)
    );
}

#[test]
fn the_device_is_alone_in_its_group_with_no_layers_or_tools() {
    let gpu = Gpu::new();
    let mut groups = [vk::PhysicalDeviceGroupProperties::default()];
    // SAFETY: the physical device belongs to the instance.
    unsafe {
        gpu.instance.enumerate_physical_device_groups(&mut groups).unwrap();
        assert_eq!(groups[0].physical_devices_as_slice(), [gpu.physical]);
        let peers = gpu.device.get_device_group_peer_memory_features(0, 0, 0);
        assert!(
            peers.contains(vk::PeerMemoryFeatureFlags::COPY_DST),
            "Vulkan requires it"
        );
        assert!(gpu.entry.enumerate_instance_layer_properties().unwrap().is_empty());
        assert!(
            gpu.instance
                .enumerate_device_layer_properties(gpu.physical)
                .unwrap()
                .is_empty()
        );
        assert_eq!(
            gpu.instance.get_physical_device_tool_properties_len(gpu.physical),
            Ok(0)
        );
    }
}

#[test]
fn the_forms_of_the_format_queries_agree() {
    let gpu = Gpu::new();
    let instance = &gpu.instance;
    let format = vk::Format::R32_UINT;
    let mut wide = vk::FormatProperties3::default();
    let mut newer = vk::FormatProperties2::default().push_next(&mut wide);
    let image = vk::PhysicalDeviceImageFormatInfo2::default()
        .format(format)
        .ty(vk::ImageType::TYPE_2D);
    let image = image.usage(vk::ImageUsageFlags::STORAGE);
    let mut limits = vk::ImageFormatProperties2::default();
    // SAFETY: the physical device belongs to the instance.
    unsafe {
        instance.get_physical_device_format_properties2(gpu.physical, format, &mut newer);
        let older = instance
            .get_physical_device_format_properties(gpu.physical, format)
            .optimal_tiling_features;
        assert!(
            older.contains(vk::FormatFeatureFlags::STORAGE_IMAGE_ATOMIC),
            "Vulkan requires it"
        );
        assert_eq!(newer.format_properties.optimal_tiling_features, older);
        // The older flags have 31 bits.
        assert_eq!(
            wide.optimal_tiling_features.as_raw() & 0x7fff_ffff,
            u64::from(older.as_raw())
        );

        instance
            .get_physical_device_image_format_properties2(gpu.physical, &image, &mut limits)
            .unwrap();
        let size = gpu.properties().limits.max_image_dimension2_d;
        assert_eq!(
            limits.image_format_properties.max_extent,
            vk::Extent3D {
                width: size,
                height: size,
                depth: 1
            }
        );
        assert_eq!(limits.image_format_properties.max_mip_levels, size.ilog2() + 1);
        let compressed = image.format(vk::Format::BC1_RGB_UNORM_BLOCK);
        let refusal = instance.get_physical_device_image_format_properties2(gpu.physical, &compressed, &mut limits);
        assert_eq!(refusal, Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED));
    }
}

#[test]
fn opaque_files_can_be_shared_and_the_handles_of_windows_cannot() {
    let gpu = Gpu::new();
    // All three kinds of handle type give these two the same bits.
    let opaque_file = 1;
    let opaque_win32 = 2;
    for (handle, shared) in [(opaque_file, true), (opaque_win32, false)] {
        let buffer = vk::PhysicalDeviceExternalBufferInfo::default().usage(vk::BufferUsageFlags::STORAGE_BUFFER);
        let buffer = buffer.handle_type(vk::ExternalMemoryHandleTypeFlags::from_raw(handle));
        let fence = vk::PhysicalDeviceExternalFenceInfo::default()
            .handle_type(vk::ExternalFenceHandleTypeFlags::from_raw(handle));
        let semaphore = vk::PhysicalDeviceExternalSemaphoreInfo::default();
        let semaphore = semaphore.handle_type(vk::ExternalSemaphoreHandleTypeFlags::from_raw(handle));
        let (mut buffers, mut fences, mut semaphores) = Default::default();
        // SAFETY: the physical device belongs to the instance.
        unsafe {
            gpu.instance
                .get_physical_device_external_buffer_properties(gpu.physical, &buffer, &mut buffers);
            gpu.instance
                .get_physical_device_external_fence_properties(gpu.physical, &fence, &mut fences);
            gpu.instance
                .get_physical_device_external_semaphore_properties(gpu.physical, &semaphore, &mut semaphores);
        }
        let expected = if shared { "EXPORTABLE | IMPORTABLE" } else { "" };
        assert_eq!(
            format!("{:?}", buffers.external_memory_properties.external_memory_features),
            expected
        );
        assert_eq!(format!("{:?}", fences.external_fence_features), expected);
        assert_eq!(format!("{:?}", semaphores.external_semaphore_features), expected);
    }
}

#[test]
fn the_monotonic_clock_can_be_calibrated_against_the_device() {
    let gpu = Gpu::new();
    let clocks = khr::calibrated_timestamps::Instance::new(&gpu.entry, &gpu.instance);
    // SAFETY: the physical device belongs to the instance.
    let domains = unsafe { clocks.get_physical_device_calibrateable_time_domains(gpu.physical) }.unwrap();
    let host = if cfg!(windows) {
        vk::TimeDomainKHR::QUERY_PERFORMANCE_COUNTER
    } else {
        vk::TimeDomainKHR::CLOCK_MONOTONIC
    };
    assert!(
        domains.contains(&vk::TimeDomainKHR::DEVICE) && domains.contains(&host),
        "{domains:?}"
    );
}

#[test]
fn sample_locations_and_render_areas_go_by_single_pixels() {
    let gpu = Gpu::new();
    let locations = ext::sample_locations::Instance::new(&gpu.entry, &gpu.instance);
    let square = |size| vk::Extent2D {
        width: size,
        height: size,
    };
    // SAFETY: the physical device belongs to the instance.
    unsafe {
        for (samples, grid) in [(vk::SampleCountFlags::TYPE_4, 1), (vk::SampleCountFlags::TYPE_64, 0)] {
            let mut answer = vk::MultisamplePropertiesEXT::default();
            locations.get_physical_device_multisample_properties(gpu.physical, samples, &mut answer);
            assert_eq!(answer.max_sample_location_grid_size, square(grid), "{samples:?}");
        }
        assert_eq!(
            gpu.extension(khr::maintenance5::Device::new)
                .get_rendering_area_granularity(&Default::default()),
            square(1)
        );
    }
}

#[test]
fn the_heap_counts_an_allocation_as_used() {
    const SIZE: usize = 1 << 20;
    let gpu = Gpu::new();
    let usage = || {
        let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut answer = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
        // SAFETY: the physical device belongs to the instance.
        unsafe {
            gpu.instance
                .get_physical_device_memory_properties2(gpu.physical, &mut answer)
        };
        budget.heap_usage[0]
    };
    let before = usage();
    gpu.zeroed(SIZE);
    assert_eq!(usage() - before, SIZE as u64);
}
