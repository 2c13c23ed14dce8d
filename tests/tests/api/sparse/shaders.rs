//! Sparse images in shaders, and residency codes.

use vk::{Filter, Format, ImageAspectFlags as Aspect, SamplerAddressMode as Wrap};

use super::*;

/// The results of `statements` in each of `count` invocations, whose number is `n`. They set `result`.
fn run(gpu: &Gpu, declaration: &str, image: Binding, statements: &str, count: u32) -> Vec<[u32; 4]> {
    let shader = comp(&format!(
        "#extension GL_ARB_sparse_texture2 : require
        #extension GL_ARB_sparse_texture_clamp : require
        layout(local_size_x = 16) in;
        layout(binding = 0) {declaration};
        layout(binding = 1) buffer Results {{ uvec4 results[]; }};
        void main() {{
            int n = int(gl_GlobalInvocationID.x);
            uvec4 result = uvec4(0);
            {statements}
            if (n < {count}) results[n] = result;
        }}"
    ));
    let results = gpu.zeroed(16 * count as usize);
    gpu.run_compute(&shader, &[image, results.storage()], [count.div_ceil(16), 1, 1]);
    results.read()
}

/// A chequered image of noise, and an ordinary one with the same texels. `side` is that of a compressed block.
fn twins<'g>(gpu: &'g Gpu, info: vk::ImageCreateInfo<'static>, side: u32, bytes: u32) -> [Image<'g>; 2] {
    let mut random = fastrand::Rng::with_seed(1);
    let [sparse, ordinary] = [chequered(gpu, info), gpu.image_with(info)];
    for level in 0..info.mip_levels {
        let region = sparse.region(Aspect::COLOR, level);
        let [width, height, depth] = axes(region.image_extent);
        let size = width.div_ceil(side) * height.div_ceil(side) * depth * info.array_layers * bytes;
        let mut noise = vec![0u8; size as usize];
        random.fill(&mut noise);
        let staging = gpu.buffer(&noise);
        gpu.submit(|cmd| {
            cmd.upload(staging, sparse, region);
            cmd.barrier();
            cmd.download(sparse, staging, region);
            cmd.barrier();
            cmd.upload(staging, ordinary, region);
        });
    }
    [sparse, ordinary]
}

#[test]
fn sampling_gives_the_bits_of_an_ordinary_image() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let filtering = sampler_info(Filter::LINEAR, Wrap::REPEAT);
        let sampler = gpu.sampler(filtering.anisotropy_enable(true).max_anisotropy(4.0));
        let check = |images: [Image<'_>; 2], kind: &str, call: &str| {
            let statements = format!(
                "vec3 at = fract(n * vec3(0.618, 0.755, 0.57)) * 2 - 1; float lod = n % 37 / 6.0;
                result = floatBitsToUint({call});"
            );
            let declaration = format!("uniform {kind} image");
            let [sparse, ordinary] =
                images.map(|image| run(&gpu, &declaration, image.sampled(sampler), &statements, 512));
            assert!(
                sparse == ordinary && sparse.iter().any(|&texel| texel != sparse[0]),
                "{call}"
            );
        };
        let layered = |format, side| image_info(format, side, side).mip_levels(7).array_layers(6);

        let plain = layered(Format::R8G8B8A8_UNORM, 260).flags(vk::ImageCreateFlags::CUBE_COMPATIBLE);
        let plain = twins(&gpu, plain, 1, 4);
        let stretched = "textureGrad(image, at * 2, vec2(exp2(lod) / 100, 0), vec2(0, exp2(lod) / 300))";
        check(plain, "sampler2DArray", stretched);
        let cubes = plain.map(|image| image.viewed(|view| view.view_type(vk::ImageViewType::CUBE)));
        check(
            cubes,
            "samplerCube",
            "textureLod(image, at, lod) + textureGather(image, at, 1)",
        );

        for format in [Format::BC3_UNORM_BLOCK, Format::BC7_UNORM_BLOCK] {
            let compressed = twins(&gpu, layered(format, 300), 4, 16);
            check(compressed, "sampler2DArray", "textureLod(image, at * 2, lod)");
        }

        let mut solid = image_info(Format::R16G16B16A16_UNORM, 70, 40).image_type(vk::ImageType::TYPE_3D);
        solid.extent.depth = 33;
        check(
            twins(&gpu, solid.mip_levels(7), 1, 8),
            "sampler3D",
            "textureLod(image, at, lod)",
        );
    });
}

#[test]
fn a_code_is_resident_if_every_texel_with_weight_is() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        // Only the left half of the first level has memory. The second level is in the tail, which has some.
        let image = chequered(&gpu, image_info(Format::R32_SFLOAT, 256, 128).mip_levels(2));
        image.write(&vec![0.5f32; 256 * 128]);
        let border = sampler_info(Filter::LINEAR, Wrap::CLAMP_TO_BORDER);
        let sampler = gpu.sampler(border.border_color(vk::BorderColor::FLOAT_OPAQUE_WHITE));
        // `x` is in texels of the first level.
        let check = |image: Image<'_>, call: &str, expected: [u32; 6]| {
            let statements = format!(
                "float x = float[](-9, 64, 127.5, 127.75, 200, 300)[min(n, 5)]; vec2 at = vec2(x / 256, 0.5); vec4 texel;
                result.x = uint(sparseTexelsResidentARB({call}));"
            );
            let results = run(&gpu, "uniform sampler2D image", image.sampled(sampler), &statements, 6);
            assert_eq!(
                Vec::from_iter(results.iter().map(|result| result[0])),
                expected,
                "{call}"
            );
        };
        check(image, "sparseTextureLodARB(image, at, 0, texel)", [1, 1, 1, 0, 0, 1]);
        check(
            image,
            "sparseTextureLodARB(image, at, n == 3 ? 0.5 : 1, texel)",
            [1, 1, 1, 0, 1, 1],
        );
        check(
            image,
            "sparseTextureGradClampARB(image, at, vec2(0), vec2(0), 1, texel)",
            [1; 6],
        );
        check(image, "sparseTextureGatherARB(image, at, texel)", [1, 1, 0, 0, 0, 1]);
        check(
            image,
            "sparseTexelFetchARB(image, ivec2(x, 9), 0, texel)",
            [1, 1, 1, 1, 0, 1],
        );
        check(
            gpu.image(Format::R32_SFLOAT, 256, 128),
            "sparseTextureLodARB(image, at, 0, texel)",
            [1; 6],
        );

        let statements = "vec4 texel; sparseTextureLodARB(image, vec2((127.5 + n * 0.5) / 256, 0.5), 0, texel);
            result = uvec4(texel * 4);";
        let texels = run(&gpu, "uniform sampler2D image", image.sampled(sampler), statements, 3);
        assert_eq!(texels, [[2, 0, 0, 4], [1, 0, 0, 4], [0, 0, 0, 4]]);
    });
}

#[test]
fn storage_images_drop_writes_and_atomics_without_memory() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let image = chequered(&gpu, image_info(Format::R32_UINT, 130, 129));
        let statements = "ivec2 at = ivec2(n % 130, n / 130); uvec4 texel;
            imageStore(image, at, uvec4(5));
            result.x = imageAtomicAdd(image, at, 2);
            result.y = uint(sparseTexelsResidentARB(sparseImageLoadARB(image, at, texel)));
            result.z = texel.x;";
        let declaration = "layout(r32ui) volatile uniform uimage2D image";
        let results = run(&gpu, declaration, image.storage(), statements, 130 * 129);
        assert!(results == where_resident(&gpu, image, [5, 1, 7, 0]));
        assert!(image.read::<u32>() == where_resident(&gpu, image, 7));
    });
}

#[test]
fn each_plane_of_a_ycbcr_image_counts() {
    let gpu = Gpu::new();
    let format = Format::G8_B8R8_2PLANE_420_UNORM;
    let info = vk::SamplerYcbcrConversionCreateInfo::default().format(format);
    // SAFETY: the description outlives the call.
    let conversion = unsafe { gpu.device.create_sampler_ycbcr_conversion(&info, None) }.unwrap();
    gpu.own(conversion, ash::Device::destroy_sampler_ycbcr_conversion);
    let converted = vk::SamplerYcbcrConversionInfo::default().conversion(conversion);
    let sampler = gpu.sampler(sampler_info(Filter::NEAREST, Wrap::CLAMP_TO_EDGE).push_next(&mut converted.clone()));
    let mut for_view = converted;
    let image = sparse_image(&gpu, image_info(format, 512, 512)).viewed(|view| view.push_next(&mut for_view));

    // Luma has memory in the left half, and chroma in the top half.
    for (aspect, size, value) in [
        (Aspect::PLANE_0, [256, 512, 1], 51u8),
        (Aspect::PLANE_1, [256, 128, 1], 102),
    ] {
        let bind = region([0; 3], size, memory(&gpu, 2));
        bind_regions(&gpu, image, &[bind.subresource(bind.subresource.aspect_mask(aspect))]).unwrap();
        let bytes = gpu.buffer(&vec![value; 2 * BLOCK as usize]);
        gpu.submit(|cmd| cmd.upload(bytes, image, image.region(aspect, 0).image_extent(bind.extent)));
    }
    let mut binding = image.sampled(sampler);
    binding.immutable_samplers = vec![sampler];
    let statements = "vec4 texel;
        int code = sparseTextureLodARB(image, vec2(n % 2, n / 2) / 2 + 0.25, 0, texel);
        result = uvec4(round(texel.rgb * 5), sparseTexelsResidentARB(code));";
    let results = run(&gpu, "uniform sampler2D image", binding, statements, 4);
    assert_eq!(results, [[2, 1, 2, 1], [2, 0, 2, 0], [0, 1, 0, 0], [0; 4]]);
}
