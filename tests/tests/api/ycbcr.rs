//! Sampling planes of Y, Cb and Cr through a conversion.

use swiftlet_tests::*;
use vk::{SamplerYcbcrModelConversion as Model, SamplerYcbcrRange as Range};

const FORMAT: vk::Format = vk::Format::G8_B8R8_2PLANE_444_UNORM;
const LUMA: u8 = 120;
const CHROMA: [u8; 2] = [100, 150];

/// An array of two single texels, of which the second holds the colour.
fn planes(gpu: &Gpu) -> vk::Image {
    let info = image_info(FORMAT, 1, 1)
        .array_layers(2)
        .usage(vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST);
    // SAFETY: the image is bound to memory that meets its requirements, and the regions are within it.
    unsafe {
        let image = gpu.own(
            gpu.device.create_image(&info, None).unwrap(),
            ash::Device::destroy_image,
        );
        gpu.device
            .bind_image_memory(image, gpu.allocate(gpu.device.get_image_memory_requirements(image)), 0)
            .unwrap();
        gpu.submit(|cmd| {
            cmd.transition(
                image,
                both_layers(),
                vk::ImageLayout::UNDEFINED,
                vk::ImageLayout::GENERAL,
            );
            for (plane, bytes) in [
                (vk::ImageAspectFlags::PLANE_0, &[LUMA][..]),
                (vk::ImageAspectFlags::PLANE_1, &CHROMA),
            ] {
                let layer = vk::ImageSubresourceLayers::default()
                    .aspect_mask(plane)
                    .base_array_layer(1)
                    .layer_count(1);
                let region = vk::BufferImageCopy::default()
                    .image_subresource(layer)
                    .image_extent(info.extent);
                cmd.device.cmd_copy_buffer_to_image(
                    cmd.raw,
                    gpu.buffer(bytes).handle,
                    image,
                    vk::ImageLayout::GENERAL,
                    &[region],
                );
            }
        });
        image
    }
}

fn both_layers() -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .level_count(1)
        .layer_count(2)
}

/// A view and an immutable sampler that convert `image`.
fn converted(gpu: &Gpu, image: vk::Image, info: vk::SamplerYcbcrConversionCreateInfo) -> Binding {
    // SAFETY: the descriptions outlive the calls.
    unsafe {
        let conversion = gpu.device.create_sampler_ycbcr_conversion(&info, None).unwrap();
        gpu.own(conversion, ash::Device::destroy_sampler_ycbcr_conversion);
        let mut conversion = vk::SamplerYcbcrConversionInfo::default().conversion(conversion);
        let sampler = gpu.sampler(
            sampler_info(info.chroma_filter, vk::SamplerAddressMode::CLAMP_TO_EDGE).push_next(&mut conversion),
        );
        let view = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(vk::ImageViewType::TYPE_2D_ARRAY)
            .format(info.format);
        let view = gpu
            .device
            .create_image_view(&view.subresource_range(both_layers()).push_next(&mut conversion), None);
        let image_view = gpu.own(view.unwrap(), ash::Device::destroy_image_view);
        let images = vec![vk::DescriptorImageInfo {
            sampler,
            image_view,
            image_layout: vk::ImageLayout::GENERAL,
        }];
        Binding {
            images,
            immutable_samplers: vec![sampler],
            ..Binding::new(vk::DescriptorType::COMBINED_IMAGE_SAMPLER)
        }
    }
}

/// The colour whose luma has these weights of red and blue.
fn rgb(range: Range, red_weight: f32, blue_weight: f32) -> [f32; 3] {
    let (black, luma_codes, chroma_codes) = if range == Range::ITU_FULL {
        (0.0, 255.0, 255.0)
    } else {
        (16.0, 219.0, 224.0)
    };
    let luma = (f32::from(LUMA) - black) / luma_codes;
    let [blue_difference, red_difference] = CHROMA.map(|code| (f32::from(code) - 128.0) / chroma_codes);
    let red = luma + 2.0 * (1.0 - red_weight) * red_difference;
    let blue = luma + 2.0 * (1.0 - blue_weight) * blue_difference;
    let green = (luma - red_weight * red - blue_weight * blue) / (1.0 - red_weight - blue_weight);
    [red, green, blue]
}

#[test]
fn each_model_and_range_gives_its_colour() {
    let gpu = Gpu::new();
    let image = planes(&gpu);
    let result = gpu.zeroed(12);
    let shader = comp(
        "layout(binding = 0) buffer B { vec3 color; };
        layout(binding = 1) uniform sampler2DArray image;
        void main() { color = textureLod(image, vec3(0.5, 0.5, 1), 0).rgb; }",
    );
    for (model, red_weight, blue_weight) in [
        (Model::YCBCR_601, 0.299, 0.114),
        (Model::YCBCR_709, 0.2126, 0.0722),
        (Model::YCBCR_2020, 0.2627, 0.0593),
    ] {
        for range in [Range::ITU_FULL, Range::ITU_NARROW] {
            let conversion = vk::SamplerYcbcrConversionCreateInfo::default()
                .format(FORMAT)
                .ycbcr_model(model)
                .ycbcr_range(range);
            let bindings = gpu.bindings(&[result.storage(), converted(&gpu, image, conversion)]);
            let pipeline = gpu.compute(&shader, bindings);
            gpu.submit(|cmd| cmd.bind(pipeline).dispatch([1; 3]));
            let got = result.read::<f32>();
            let expected = rgb(range, red_weight, blue_weight);
            let close = got
                .iter()
                .zip(expected)
                .all(|(got, expected)| (got - expected).abs() < 1e-4);
            assert!(close, "{model:?}, {range:?}: {got:?}, not {expected:?}");
        }
    }
}

#[test]
fn chroma_of_sixteen_bits_is_blended_between_pairs_of_texels() {
    const FULL: u16 = u16::MAX;
    let gpu = Gpu::new();
    let format = vk::Format::G16B16G16R16_422_UNORM;
    let usage = vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST;
    let layer = [[0, 0, FULL, FULL], [0, FULL, 0, 0]];
    let image = gpu
        .image_with(image_info(format, 4, 1).array_layers(2).usage(usage))
        .write(&[layer; 2]);
    let conversion = vk::SamplerYcbcrConversionCreateInfo::default()
        .format(format)
        .chroma_filter(vk::Filter::LINEAR);
    let result = gpu.zeroed(12);
    // Chroma lies on the even texels, so the second texel is halfway between two values.
    let shader = comp(
        "layout(binding = 0) buffer B { vec3 color; };
        layout(binding = 1) uniform sampler2DArray image;
        void main() { color = round(100 * textureLod(image, vec3(1.5 / 4, 0.5, 0), 0).rgb); }",
    );
    gpu.run_compute(
        &shader,
        &[result.storage(), converted(&gpu, image.handle, conversion)],
        [1; 3],
    );
    assert_eq!(result.read::<f32>(), [50.0, 100.0, 50.0]);
}
