//! What is written into heaps.

use super::*;

#[test]
fn each_descriptor_has_the_size_of_its_limit_and_fills_no_more() {
    let gpu = Gpu::new();
    let mut limits = registry::PhysicalDeviceDescriptorHeapPropertiesEXT::default();
    let mut properties = vk::PhysicalDeviceProperties2 {
        p_next: (&raw mut limits).cast(),
        ..Default::default()
    };
    // SAFETY: the chain outlives the call, and the type is the command's.
    let size_of: registry::PFN_vkGetPhysicalDeviceDescriptorSizeEXT = unsafe {
        (gpu.instance).get_physical_device_properties2(gpu.physical, &mut properties);
        let name = c"vkGetPhysicalDeviceDescriptorSizeEXT";
        std::mem::transmute(
            gpu.entry
                .get_instance_proc_addr(gpu.instance.handle(), name.as_ptr())
                .unwrap(),
        )
    };
    let heaps = gpu.heaps();
    heaps.samplers.write(&[0xccu8; 64]);
    heaps.resources.write(&[0xccu8; 64]);
    heaps.sampler(0, nearest(CLAMP)).storage(0, gpu.zeroed(4));
    for (ty, limit, most, heap) in [
        (Type::SAMPLER, limits.sampler_descriptor_size, 32, Some(heaps.samplers)),
        (
            Type::STORAGE_BUFFER,
            limits.buffer_descriptor_size,
            128,
            Some(heaps.resources),
        ),
        (Type::SAMPLED_IMAGE, limits.image_descriptor_size, 64, None),
    ] {
        // SAFETY: the physical device is alive.
        let size = unsafe {
            size_of(
                in_registry(gpu.physical),
                registry::DescriptorType::from_raw(ty.as_raw()),
            )
        };
        assert!(size == limit && size <= most, "{ty:?} has {size} bytes");
        let rest = heap.map(|heap| heap.read::<u8>()[size as usize..64].to_vec());
        assert!(rest.into_iter().flatten().all(|byte| byte == 0xcc));
    }
}

#[test]
fn equal_views_have_equal_descriptors_and_others_their_own_levels() {
    let gpu = Gpu::new();
    let bench = Bench::new(&gpu);
    let image = gpu.image_with(image_info(vk::Format::R32_SFLOAT, 4, 1).mip_levels(3));
    for (level, texels) in (0..).zip([&[1f32; 4][..], &[2.0; 2], &[3.0]]) {
        image.write_level(vk::ImageAspectFlags::COLOR, level, texels);
    }
    for (slot, first) in [(0, 0), (1, 1), (2, 0), (3, 1)] {
        let levels = image.range().base_mip_level(first).level_count(2);
        let view = vk::ImageViewCreateInfo::default()
            .image(image.handle)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(image.info.format);
        bench
            .heaps
            .view(slot, Type::SAMPLED_IMAGE, view.subresource_range(levels));
    }
    let slots = bench.heaps.resources.read::<[u64; 8]>();
    assert_eq!(slots[..2], slots[2..4]);
    let shader = each(
        "layout(binding = 0) uniform texture2D images[];",
        "texelFetch(images[nonuniformEXT(ID)], ivec2(0), 1).x",
        &[Mapping::slots(0, 0)],
    );
    assert_eq!(bench.run(&shader, &[]), [2, 3, 2, 3]);
}

#[test]
fn storage_images_and_texel_buffers_are_read_and_written_and_null_ones_give_zero() {
    let gpu = Gpu::new();
    let bench = Bench::new(&gpu);
    let image = gpu.image(vk::Format::R32_UINT, 4, 1).write(&[1u32, 2, 3, 4]);
    let texels = gpu.buffer(&[10u8, 20, 30, 40]);
    let texel_buffer = &registry::TexelBufferDescriptorInfoEXT {
        format: registry::Format::R8_UINT,
        address_range: registry::DeviceAddressRangeEXT {
            address: texels.address(),
            size: 3,
        },
        ..Default::default()
    };
    let heaps = bench.heaps;
    heaps.image(0, Type::STORAGE_IMAGE, image);
    heaps.resource(
        1,
        Type::UNIFORM_TEXEL_BUFFER,
        registry::ResourceDescriptorDataEXT { texel_buffer },
    );
    heaps
        .image(2, Type::SAMPLED_IMAGE, image)
        .storage(3, gpu.buffer(&[7u32]));
    heaps.resource(2, Type::SAMPLED_IMAGE, Default::default());
    heaps.resource(3, Type::STORAGE_BUFFER, Default::default());
    let mut mapping = Mapping::slots(0, 0);
    mapping.0.binding_count = 4;
    let shader = each(
        "layout(binding = 0, r32ui) uniform uimage2D image;
        layout(binding = 1) uniform usamplerBuffer texels;
        layout(binding = 2) uniform utexture2D no_image;
        layout(binding = 3) buffer B { uint no_number; };",
        "imageAtomicAdd(image, ivec2(ID, 0), texelFetch(texels, int(ID)).x) + textureSize(no_image, 0).x + no_number",
        &[mapping],
    );
    assert_eq!(bench.run(&shader, &[]), [1, 2, 3, 4]);
    assert_eq!(image.read::<u32>(), [11, 22, 33, 4]);
}

#[test]
fn a_registered_border_colour_has_an_index_of_its_own_and_is_sampled() {
    let gpu = Gpu::new();
    let float32 = [5.0, 6.0, 7.0, 8.0];
    let color =
        vk::SamplerCustomBorderColorCreateInfoEXT::default().custom_border_color(vk::ClearColorValue { float32 });
    let device = in_registry(gpu.device.handle());
    let register = |requested: Option<u32>| {
        let mut index = requested.unwrap_or(99);
        // SAFETY: the type is the command's, and the registry's structure has the layout of `ash`'s.
        let outcome = unsafe {
            let register: registry::PFN_vkRegisterCustomBorderColorEXT = gpu.command(c"vkRegisterCustomBorderColorEXT");
            register(
                device,
                (&raw const color).cast(),
                requested.is_some().into(),
                &mut index,
            )
        };
        (outcome == registry::Result::SUCCESS).then_some(index).ok_or(outcome)
    };
    let [first, second] = [(); 2].map(|()| register(None).unwrap());
    assert_ne!(first, second);
    assert_eq!(
        register(Some(first)),
        Err(registry::Result::ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS)
    );
    // SAFETY: the type is the command's.
    unsafe {
        gpu.command::<registry::PFN_vkUnregisterCustomBorderColorEXT>(c"vkUnregisterCustomBorderColorEXT")(
            device, first,
        )
    };
    assert_eq!(register(Some(first)), Ok(first));

    let index = registry::SamplerCustomBorderColorIndexCreateInfoEXT {
        next: (&raw const color).cast(),
        index: first,
        ..Default::default()
    };
    let mut sampler = nearest(vk::SamplerAddressMode::CLAMP_TO_BORDER).border_color(vk::BorderColor::FLOAT_CUSTOM_EXT);
    sampler.p_next = (&raw const index).cast();
    let bench = Bench::new(&gpu);
    let image = gpu.image(vk::Format::R32G32B32A32_SFLOAT, 1, 1);
    bench.heaps.image(0, Type::SAMPLED_IMAGE, image).sampler(0, sampler);
    let declaration = "layout(binding = 0) uniform sampler2D image;";
    let shader = each(
        declaration,
        "textureLod(image, vec2(2), 0)[ID]",
        &[Mapping::slots(0, 0)],
    );
    assert_eq!(bench.run(&shader, &[]), [5, 6, 7, 8]);
}

#[test]
fn an_embedded_sampler_converts_ycbcr() {
    let gpu = Gpu::new();
    let bench = Bench::new(&gpu);
    let format = vk::Format::G8B8G8R8_422_UNORM;
    let info = vk::SamplerYcbcrConversionCreateInfo::default()
        .format(format)
        .ycbcr_model(vk::SamplerYcbcrModelConversion::YCBCR_601);
    // SAFETY: the description outlives the call.
    let conversion = unsafe { gpu.device.create_sampler_ycbcr_conversion(&info, None) }.unwrap();
    gpu.own(conversion, ash::Device::destroy_sampler_ycbcr_conversion);
    let [mut for_view, mut for_sampler] = [vk::SamplerYcbcrConversionInfo::default().conversion(conversion); 2];
    let image = gpu.image(format, 2, 1).write(&[120u8, 100, 120, 150]);
    let view = vk::ImageViewCreateInfo::default()
        .image(image.handle)
        .view_type(vk::ImageViewType::TYPE_2D)
        .format(format)
        .subresource_range(image.range());
    bench.heaps.view(0, Type::SAMPLED_IMAGE, view.push_next(&mut for_view));
    let sampler = nearest(CLAMP).push_next(&mut for_sampler);
    let source = registry::DescriptorMappingSourceConstantOffsetEXT {
        embedded_sampler: (&raw const sampler).cast(),
        ..Default::default()
    };
    let shader = each(
        "layout(binding = 0) uniform sampler2D image;",
        "round(textureLod(image, vec2(0.25), 0)[ID] * 255)",
        &[Mapping::constant_offset(0, source)],
    );
    // 120 + 1.402 * 22, 120 + 0.344 * 28 - 0.714 * 22, and 120 - 1.772 * 28.
    assert_eq!(bench.run(&shader, &[]), [151, 114, 70, 255]);
}
