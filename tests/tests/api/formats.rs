//! Each uncompressed colour format, in each use that it advertises, against the layout that its name spells out.

use swiftlet_tests::*;
use vk::FormatFeatureFlags as Can;

const TEXELS: u32 = 8;

/// A channel's letter, the place of its lowest bit, and its width.
#[derive(Clone, Copy)]
struct Channel {
    letter: char,
    shift: u32,
    bits: u32,
}

/// Random texels of one format, and the values that they stand for.
struct Texels {
    format: vk::Format,
    /// The middle of the name, such as `UNORM`.
    numbers: String,
    bytes: Vec<u8>,
    values: Vec<[f64; 4]>,
}

/// The channels of a name such as `R5G6B5`. In a packed format the first has the highest bits.
fn channels(name: &str, packed: bool) -> Vec<Channel> {
    let widths = name
        .split(char::is_alphabetic)
        .skip(1)
        .map(|digits| digits.parse::<u32>().unwrap());
    let mut named: Vec<_> = name
        .chars()
        .filter(|symbol| symbol.is_alphabetic())
        .zip(widths)
        .collect();
    if packed {
        named.reverse();
    }
    let shift = |index: usize| named[..index].iter().map(|(_, bits)| bits).sum();
    named
        .iter()
        .enumerate()
        .map(|(index, &(letter, bits))| Channel {
            letter,
            shift: shift(index),
            bits,
        })
        .collect()
}

/// A normal float with a sign if its width is 16 or 32, and the exponent's width that goes with that.
fn random_float(random: &mut fastrand::Rng, bits: u32) -> (u32, f64) {
    let exponent_bits = if bits == 32 { 8 } else { 5 };
    let is_signed = bits >= 16;
    let fraction_bits = bits - exponent_bits - u32::from(is_signed);
    let bias = (1 << (exponent_bits - 1)) - 1;
    let power = random.i32(-14..=15);
    let fraction = random.u32(..1 << fraction_bits);
    let is_negative = is_signed && random.bool();
    let code = u32::from(is_negative) << (bits - 1) | ((power + bias) as u32) << fraction_bits | fraction;
    let magnitude = (1.0 + f64::from(fraction) / f64::from(1 << fraction_bits)) * 2f64.powi(power);
    (code, if is_negative { -magnitude } else { magnitude })
}

/// A channel's bits and their value. The lowest signed code is left out, since as a fraction it has a twin.
fn random_channel(random: &mut fastrand::Rng, numbers: &str, Channel { letter, bits, .. }: Channel) -> (u32, f64) {
    let largest = u32::MAX >> (32 - bits);
    let unsigned = random.u32(..=largest);
    let largest_signed = (largest / 2) as i32;
    let signed = random.i32(-largest_signed..=largest_signed);
    let fraction = f64::from(unsigned) / f64::from(largest);
    match numbers {
        "SRGB" if letter != 'A' && fraction <= 0.04045 => (unsigned, fraction / 12.92),
        "SRGB" if letter != 'A' => (unsigned, ((fraction + 0.055) / 1.055).powf(2.4)),
        "UNORM" | "SRGB" => (unsigned, fraction),
        "UINT" | "USCALED" => (unsigned, unsigned.into()),
        "SNORM" => (signed as u32 & largest, f64::from(signed) / f64::from(largest_signed)),
        "SINT" | "SSCALED" => (signed as u32 & largest, signed.into()),
        _ => random_float(random, bits),
    }
}

impl Texels {
    /// Gives `None` for the formats with 64-bit channels, which need shaders of their own.
    fn random(format: vk::Format) -> Option<Self> {
        let name = format!("{format:?}");
        let parts: Vec<_> = name.split('_').collect();
        let channels = channels(parts[0], name.contains("PACK"));
        if channels[0].bits == 64 {
            return None;
        }
        let size = channels.iter().map(|channel| channel.bits).sum::<u32>() as usize / 8;
        let has_shared_exponent = format == vk::Format::E5B9G9R9_UFLOAT_PACK32;
        let mut random = fastrand::Rng::with_seed(format.as_raw() as u64);
        let mut texels = Self {
            format,
            numbers: parts[1].into(),
            bytes: Vec::new(),
            values: Vec::new(),
        };
        for _ in 0..TEXELS {
            let mut word = 0u128;
            let mut values = [0.0, 0.0, 0.0, 1.0];
            for &channel in &channels {
                let (code, value) = random_channel(
                    &mut random,
                    if has_shared_exponent { "UINT" } else { parts[1] },
                    channel,
                );
                word |= u128::from(code) << channel.shift;
                match "RGBA".find(channel.letter) {
                    Some(index) => values[index] = value,
                    // The shared exponent comes last. Its bias is 15, and the channels have 9 bits after the point.
                    None => values[..3].iter_mut().for_each(|color| *color *= (value - 24.0).exp2()),
                }
            }
            texels.bytes.extend(&word.to_le_bytes()[..size]);
            texels.values.push(values);
        }
        Some(texels)
    }

    /// The index in [`PREFIXES`] of the type that a shader has for a texel.
    fn kind(&self) -> usize {
        ["UINT", "SINT"]
            .iter()
            .position(|numbers| *numbers == self.numbers)
            .map_or(0, |index| index + 1)
    }

    /// The values as a shader holds them.
    fn words(&self) -> Vec<u32> {
        let word = |&value: &f64| {
            if self.kind() == 0 {
                (value as f32).to_bits()
            } else {
                value as i64 as u32
            }
        };
        self.values.iter().flatten().map(word).collect()
    }

    fn assert_read(&self, results: Buffer<'_>) {
        let tolerance = match &*self.numbers {
            "SRGB" => 2e-4,
            "UNORM" | "SNORM" => 1e-6,
            _ => 0.0,
        };
        let got = results.read::<u32>();
        let expected = self.words();
        let close = |(&got, &expected): (&u32, &u32)| {
            got == expected || self.kind() == 0 && (f32::from_bits(got) - f32::from_bits(expected)).abs() <= tolerance
        };
        assert!(
            got.iter().zip(&expected).all(close),
            "{:?}: {got:x?}, not {expected:x?}",
            self.format
        );
    }

    fn assert_written(&self, gpu: &Gpu, image: Image<'_>) {
        let bytes = gpu.zeroed(self.bytes.len());
        gpu.submit(|cmd| cmd.download(image, bytes, image.region(vk::ImageAspectFlags::COLOR, 0)));
        assert_eq!(bytes.read::<u8>(), self.bytes, "{:?}", self.format);
    }
}

/// What GLSL puts before `vec4`, `sampler2D` and their kin.
const PREFIXES: [&str; 3] = ["", "u", "i"];

/// Runs `check` on each format that has `feature`, with `source` compiled for it: `$` stands for its prefix.
fn for_each_format(feature: Can, compile: fn(&str) -> Shader, source: &str, check: impl Fn(&Gpu, &Texels, &Shader)) {
    use vk::Format as F;
    let gpu = Gpu::new();
    let source = format!("layout(binding = 0) buffer Values {{ $vec4 values[]; }};\n{source}");
    let shaders = PREFIXES.map(|prefix| compile(&source.replace('$', prefix)));
    let newer = [
        F::A4R4G4B4_UNORM_PACK16,
        F::A4B4G4R4_UNORM_PACK16,
        F::A1B5G5R5_UNORM_PACK16_KHR,
        F::A8_UNORM_KHR,
    ];
    let has_feature = |&format: &F| {
        // SAFETY: the physical device belongs to the instance.
        let properties = unsafe { gpu.instance.get_physical_device_format_properties(gpu.physical, format) };
        (properties.optimal_tiling_features | properties.buffer_features).contains(feature)
    };
    let formats = (1..=F::E5B9G9R9_UFLOAT_PACK32.as_raw())
        .map(F::from_raw)
        .chain(newer)
        .filter(has_feature);
    let cases: Vec<_> = formats.filter_map(Texels::random).collect();
    assert!(
        cases.iter().any(|texels| texels.format == F::R8G8B8A8_UNORM),
        "Vulkan requires it"
    );
    cases
        .iter()
        .for_each(|texels| check(&gpu, texels, &shaders[texels.kind()]));
}

fn results(gpu: &Gpu) -> Buffer<'_> {
    gpu.zeroed(16 * TEXELS as usize)
}

#[test]
fn sampled_images_are_decoded() {
    let source = "layout(binding = 1) uniform $sampler2D image;
        void main() { values[gl_WorkGroupID.x] = textureLod(image, vec2(gl_WorkGroupID.x + 0.5, 0.5) / gl_NumWorkGroups.xy, 0); }";
    for_each_format(Can::SAMPLED_IMAGE, comp, source, |gpu, texels, shader| {
        let image = gpu.image(texels.format, TEXELS, 1).write(&texels.bytes);
        let results = results(gpu);
        let sampler = gpu.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::REPEAT));
        gpu.run_compute(shader, &[results.storage(), image.sampled(sampler)], [TEXELS, 1, 1]);
        texels.assert_read(results);
    });
}

#[test]
fn texel_buffers_are_decoded() {
    let source = "layout(binding = 1) uniform $samplerBuffer texels;
        void main() { values[gl_WorkGroupID.x] = texelFetch(texels, int(gl_WorkGroupID.x)); }";
    for_each_format(Can::UNIFORM_TEXEL_BUFFER, comp, source, |gpu, texels, shader| {
        let view = gpu
            .buffer(&texels.bytes)
            .texels(vk::DescriptorType::UNIFORM_TEXEL_BUFFER, texels.format);
        let results = results(gpu);
        gpu.run_compute(shader, &[results.storage(), view], [TEXELS, 1, 1]);
        texels.assert_read(results);
    });
}

#[test]
fn vertex_attributes_are_decoded() {
    let source =
        "layout(location = 0) in $vec4 value; void main() { values[gl_VertexIndex] = value; gl_PointSize = 1; }";
    for_each_format(Can::VERTEX_BUFFER, vert, source, |gpu, texels, shader| {
        let pass = Pass::new(&[gpu.image(vk::Format::R8_UNORM, 1, 1)]);
        let results = results(gpu);
        let state = Graphics::new(&pass, &[shader]).topology(vk::PrimitiveTopology::POINT_LIST);
        let mut state = state.vertex_buffer(texels.bytes.len() as u32 / TEXELS, &[(texels.format, 0)]);
        state.raster.rasterizer_discard_enable = vk::TRUE;
        let pipeline = gpu.graphics(&state, gpu.bindings(&[results.storage()]));
        gpu.submit(|cmd| {
            cmd.render(&pass, || {
                cmd.bind(pipeline)
                    .vertices(&[gpu.buffer(&texels.bytes)])
                    .draw(TEXELS, 1)
            })
        });
        texels.assert_read(results);
    });
}

#[test]
fn storage_images_are_encoded() {
    let source = "layout(binding = 1) writeonly uniform $image2D image;
        void main() { imageStore(image, ivec2(gl_WorkGroupID), values[gl_WorkGroupID.x]); }";
    for_each_format(Can::STORAGE_IMAGE, comp, source, |gpu, texels, shader| {
        let image = gpu.image(texels.format, TEXELS, 1);
        gpu.run_compute(
            shader,
            &[gpu.buffer(&texels.words()).storage(), image.storage()],
            [TEXELS, 1, 1],
        );
        texels.assert_written(gpu, image);
    });
}

#[test]
fn attachments_are_encoded() {
    let source = "layout(location = 0) out $vec4 color; void main() { color = values[int(gl_FragCoord.x)]; }";
    for_each_format(Can::COLOR_ATTACHMENT, frag, source, |gpu, texels, shader| {
        let image = gpu.image(texels.format, TEXELS, 1);
        let pass = Pass::new(&[image]);
        gpu.run_draw(
            &pass,
            &Graphics::new(&pass, &[&fullscreen(), shader]),
            &[gpu.buffer(&texels.words()).storage()],
            3,
        );
        texels.assert_written(gpu, image);
    });
}

#[test]
fn each_format_of_64_bit_channels_is_a_vertex_attribute() {
    let gpu = Gpu::new();
    for (index, raw) in (vk::Format::R64_UINT.as_raw()..=vk::Format::R64G64B64A64_SFLOAT.as_raw()).enumerate() {
        // The formats are numbered by their channels, then unsigned, signed and float.
        let channels = index / 3 + 1;
        let (scalar, vector) = [("uint64_t", "u64vec"), ("int64_t", "i64vec"), ("double", "dvec")][index % 3];
        let ty = if channels == 1 {
            scalar.to_owned()
        } else {
            format!("{vector}{channels}")
        };
        let number = |channel: u64| (channel + 1) << 40;
        let bits = |channel| {
            if scalar == "double" {
                (number(channel) as f64).to_bits()
            } else {
                number(channel)
            }
        };
        let shader = vert(&format!(
            "#extension GL_EXT_shader_explicit_arithmetic_types : require
            layout(location = 0) in {ty} wide;
            layout(location = 0) out uint number;
            void main() {{
                gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1);
                number = uint(uint64_t(wide.{}) >> 40);
            }}",
            ["x", "y", "z", "w"][channels - 1]
        ));
        let sketch = Sketch::new(&gpu, &Sketch::WHOLE).shader(shader).with(|state| {
            state.core.vertex_bindings[0].stride = 0;
            state.core.attributes[0].format = vk::Format::from_raw(raw);
        });
        let vertex = gpu.buffer(&[0, 1, 2, 3].map(bits));
        sketch.run(Route::Pipeline, |cmd| sketch.draw(cmd.vertices(&[vertex])));
        assert_eq!(sketch.pass.colors[0].image.read::<u32>(), [channels as u32; 16], "{ty}");
    }
}

#[test]
fn padded_channels_are_written_to_their_high_bits() {
    let gpu = Gpu::new();
    let store = comp(
        "layout(binding = 0) writeonly uniform image2D image;
        void main() { imageStore(image, ivec2(0), vec4(1, 0.2, 0, 0)); }",
    );
    // A fifth of 1023 is 204.6, and of 4095 it is 819.
    for (format, [one, fifth]) in [
        (vk::Format::R10X6G10X6_UNORM_2PACK16, [1023 << 6, 205 << 6]),
        (vk::Format::R12X4G12X4_UNORM_2PACK16, [4095 << 4, 819 << 4]),
    ] {
        let image = gpu.image(format, 1, 1);
        gpu.run_compute(&store, &[image.storage()], [1; 3]);
        assert_eq!(image.read::<[u16; 2]>(), [[one, fifth]]);
    }
}
