//! Every way of reading a compressed image gives the bits that it gives for an image of the decoded texels.

use swiftlet_tests::*;
use vk::{Filter, Format, ImageAspectFlags as Aspect};

use super::fetch;

/// A format that generated code decodes, one that goes through the cache of blocks, and one with large oblong blocks.
const FORMATS: [(Format, [u32; 2]); 3] = [
    (Format::BC3_UNORM_BLOCK, [4, 4]),
    (Format::BC7_UNORM_BLOCK, [4, 4]),
    (Format::ASTC_10X6_SRGB_BLOCK, [10, 6]),
];

const WIDTH: u32 = 38;
const HEIGHT: u32 = 22;

/// An image of random blocks, and one of its texels. Those of sRGB ASTC are read back through their curve.
fn twins(gpu: &Gpu, format: Format, [block_width, block_height]: [u32; 2]) -> [Image<'_>; 2] {
    let mut random = fastrand::Rng::with_seed(1);
    let is_astc = format == Format::ASTC_10X6_SRGB_BLOCK;
    // In ASTC, the low bits select a grid of 4 by 4 weights between two RGBA endpoints.
    let block = |bits: u128| if is_astc { bits << 17 | 12 << 13 | 0x42 } else { bits };
    let count = WIDTH.div_ceil(block_width) * HEIGHT.div_ceil(block_height);
    let blocks: Vec<u128> = (0..count).map(|_| block(random.u128(..))).collect();
    let image = gpu.image(format, WIDTH, HEIGHT).write(&blocks);

    let encode = |linear: f64| {
        if linear <= 0.0031308 {
            linear * 12.92
        } else {
            1.055 * linear.powf(1.0 / 2.4) - 0.055
        }
    };
    let byte = |texel: [i32; 4], channel: usize| {
        let value = f64::from(texel[channel]) / 65536.0;
        (255.0 * if is_astc && channel < 3 { encode(value) } else { value }).round() as u8
    };
    let texels: Vec<[u8; 4]> = fetch(gpu, image, 65536)
        .into_iter()
        .map(|texel| [0, 1, 2, 3].map(|channel| byte(texel, channel)))
        .collect();
    assert!(
        texels.windows(2).filter(|pair| pair[0] != pair[1]).count() > texels.len() / 2,
        "{format:?} is too plain"
    );
    let decoded = if is_astc {
        Format::R8G8B8A8_SRGB
    } else {
        Format::R8G8B8A8_UNORM
    };
    [image, gpu.image(decoded, WIDTH, HEIGHT).write(&texels)]
}

/// Reads both images, through descriptors that are known when the shader is compiled and through ones that are not.
const COMPARE: &str = "
    #extension GL_EXT_nonuniform_qualifier : require
    layout(binding = 0) uniform sampler2D images[2];
    layout(binding = 1) buffer Out { uint equal[]; };
    #define READ(n) textureLod(images[n], at, 0) + textureGather(images[n], at, 1) + texelFetch(images[n], texel, 0)
    void compare(int number) {
        vec2 at = vec2(number % 16, number / 16) * vec2(0.071, 0.083) - 0.1;
        ivec2 texel = ivec2(number % 37, number % 21);
        int side = number & 1;
        bool known = READ(0) == READ(1);
        bool unknown = READ(nonuniformEXT(side)) == READ(nonuniformEXT(1 - side));
        equal[number] = uint(known) + 2 * uint(unknown);
    }";

#[test]
fn every_stage_reads_the_decoded_texels_on_every_back_end() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let sampler = gpu.sampler(sampler_info(Filter::LINEAR, vk::SamplerAddressMode::REPEAT));
        let pass = Pass::new(&[gpu.image(Format::R8G8B8A8_UNORM, 16, 16)]);
        let main = |body: &str| format!("{COMPARE}\nvoid main() {{ {body} }}");
        let compute = comp(&format!(
            "{}\nlayout(local_size_x = 64) in;",
            main("compare(int(gl_GlobalInvocationID.x));")
        ));
        let vertex = vert(&main(
            "compare(gl_VertexIndex); gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 1;",
        ));
        let fragment = frag(&main("compare(int(gl_FragCoord.y) * 16 + int(gl_FragCoord.x));"));
        let points = Graphics::new(&pass, &[&vertex]).topology(vk::PrimitiveTopology::POINT_LIST);
        let triangle = Graphics::new(&pass, &[&fullscreen(), &fragment]);
        for (format, block) in FORMATS {
            let [image, twin] = twins(&gpu, format, block);
            for stage in ["compute", "vertex", "fragment"] {
                let out = gpu.zeroed(256 * 4);
                let bindings = [image.sampled(sampler).and(twin.sampled(sampler)), out.storage()];
                match stage {
                    "compute" => gpu.run_compute(&compute, &bindings, [4, 1, 1]),
                    "vertex" => gpu.run_draw(&pass, &points, &bindings, 256),
                    _ => gpu.run_draw(&pass, &triangle, &bindings, 3),
                }
                assert_eq!(out.read::<u32>(), [3; 256], "{format:?} in a {stage} shader");
            }
        }
    });
}

fn blit(gpu: &Gpu, source: Image, [width, height]: [u32; 2], filter: Filter) -> Vec<[u32; 4]> {
    let destination = gpu.image(Format::R32G32B32A32_SFLOAT, width, height);
    let corners = |width: u32, height: u32| {
        [
            vk::Offset3D::default(),
            vk::Offset3D {
                x: width as i32,
                y: height as i32,
                z: 1,
            },
        ]
    };
    let layers = source.region(Aspect::COLOR, 0).image_subresource;
    let region = vk::ImageBlit {
        src_subresource: layers,
        src_offsets: corners(WIDTH, HEIGHT),
        dst_subresource: layers,
        dst_offsets: corners(width, height),
    };
    let general = vk::ImageLayout::GENERAL;
    // SAFETY: recording.
    gpu.submit(|cmd| unsafe {
        cmd.device.cmd_blit_image(
            cmd.raw,
            source.handle,
            general,
            destination.handle,
            general,
            &[region],
            filter,
        )
    });
    destination.read()
}

#[test]
fn blits_read_the_decoded_texels_on_every_back_end() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let cases = [
            ([WIDTH, HEIGHT], Filter::NEAREST),
            ([WIDTH / 2, HEIGHT / 2], Filter::LINEAR),
            ([51, 9], Filter::NEAREST),
            ([51, 9], Filter::LINEAR),
        ];
        for (format, block) in FORMATS {
            let [image, twin] = twins(&gpu, format, block);
            for (size, filter) in cases {
                let expected = blit(&gpu, twin, size, filter);
                assert_eq!(
                    blit(&gpu, image, size, filter),
                    expected,
                    "{format:?} to {size:?} with {filter:?}"
                );
            }
        }
    });
}

#[test]
fn an_image_takes_little_more_memory_than_its_blocks() {
    let gpu = Gpu::new();
    let cases = [
        (Format::BC1_RGB_UNORM_BLOCK, 1024 * 1024 * 8),
        (Format::BC5_UNORM_BLOCK, 1024 * 1024 * 16),
        (Format::BC7_UNORM_BLOCK, 1024 * 1024 * 16),
        (Format::ASTC_12X12_UNORM_BLOCK, 342 * 342 * 16),
    ];
    for (format, blocks) in cases {
        let info = image_info(format, 4096, 4096).flags(vk::ImageCreateFlags::MUTABLE_FORMAT);
        // SAFETY: the description is valid, and the image lives as long as the `Gpu`.
        let size = unsafe {
            let image = gpu
                .device
                .create_image(&info.usage(vk::ImageUsageFlags::SAMPLED), None)
                .unwrap();
            gpu.device
                .get_image_memory_requirements(gpu.own(image, ash::Device::destroy_image))
                .size
        };
        assert!(
            (blocks..blocks + blocks / 50).contains(&size),
            "{format:?} takes {size} bytes"
        );
    }
}
