//! Neighbouring pixels that sample different elements of an array of descriptors.

use swiftlet_tests::assets::mipmapped;
use swiftlet_tests::*;
use vk::{Filter, Format, SamplerAddressMode as Address};

const SIZE: u32 = 32;
const IMAGES: u32 = 9;

/// Images of several sizes, two formats and three samplers. Alpha is the number of the image.
fn images(gpu: &Gpu) -> Binding {
    let repeat = sampler_info(Filter::LINEAR, Address::REPEAT);
    let samplers = [
        repeat,
        repeat,
        repeat.min_lod(1.5),
        repeat.address_mode_u(Address::CLAMP_TO_EDGE),
    ];
    let image = |number: u32| {
        let format = if number == 4 {
            Format::B8G8R8A8_UNORM
        } else {
            Format::R8G8B8A8_UNORM
        };
        let texel = |x: u32, y: u32| [x * 37 + number, y * y * 11, x * y, number].map(|byte| byte as u8);
        let sampler = gpu.sampler(samplers[number as usize % 4]);
        mipmapped(gpu, format, 4 << (number % 5), texel).sampled(sampler)
    };
    (1..IMAGES).map(image).fold(image(0), Binding::and)
}

#[test]
fn each_pixel_gets_the_bits_that_its_image_gives_alone() {
    let gpu = Gpu::new();
    let images = [images(&gpu)];
    let target = gpu.image(Format::R32G32_UINT, SIZE, SIZE);
    let pass = Pass::new(&[target]);
    for read in [
        "texture(image, uv)",
        "textureLod(image, uv, uv.x * 4.0)",
        "textureGather(image, uv, 1)",
    ] {
        let shader = frag(&format!(
            "#extension GL_EXT_nonuniform_qualifier : require
            #define READ(image) {read}
            layout(binding = 0) uniform sampler2D images[{IMAGES}];
            layout(location = 0) out uvec2 result;
            void main() {{
                vec2 uv = gl_FragCoord.xy * vec2(0.043, 0.061) - 0.2;
                int own = (int(gl_FragCoord.x) / 3 + int(gl_FragCoord.y) * 4) % {IMAGES};
                vec4 alone = vec4(-1.0);
                for (int each = 0; each < {IMAGES}; each++) {{
                    vec4 color = READ(images[each]);
                    alone = each == own ? color : alone;
                }}
                result.x = uint(READ(images[nonuniformEXT(own)]) == alone);
                result.y = uint(texture(images[nonuniformEXT(own)], uv).a * 255.0 + 0.5);
            }}"
        ));
        gpu.run_draw(&pass, &Graphics::new(&pass, &[&fullscreen(), &shader]), &images, 3);
        let expected = (0..SIZE * SIZE).map(|pixel| [1, (pixel % SIZE / 3 + pixel / SIZE * 4) % IMAGES]);
        assert_eq!(target.read::<[u32; 2]>(), Vec::from_iter(expected), "{read}");
    }
}
