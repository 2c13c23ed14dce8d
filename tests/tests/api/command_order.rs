//! Commands that the driver joins, trims or runs side by side give the results of running one after another.

use swiftlet_tests::bench::simulation::Record;
use swiftlet_tests::*;

const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
/// Some whole tiles, and some that are cut off inside a block.
const SIZE: [u32; 2] = [202, 135];
/// The single-sampled images. The multisampled ones are numbered after them.
const IMAGES: usize = 3;
/// For each pass, the image that it draws to and the one that it resolves to.
const PASSES: [(usize, Option<usize>); 6] = [
    (0, None),
    (1, None),
    (2, None),
    (3, Some(0)),
    (3, Some(2)),
    (4, Some(1)),
];
const WORKERS: [&[(&str, &str)]; 2] = [&[("SWIFTLET_THREADS", "1")], &[("SWIFTLET_THREADS", "5")]];
const RECORDED: &[(&str, &str)] = &[("SWIFTLET_THREADS", "8"), ("SWIFTLET_DEBUG", "tasks")];

#[derive(Clone, Copy)]
enum Command {
    /// A pass with one translucent triangle, which may take its colour from the same pixel of an image.
    Draw {
        pass: usize,
        source: Option<usize>,
        clears_color: bool,
        clears_depth: bool,
        seed: u32,
    },
    Upload(usize),
    /// A dispatch that writes to an image.
    Store(usize),
}

impl Command {
    fn plain(pass: usize, seed: u32) -> Self {
        Self::Draw {
            pass,
            source: None,
            clears_color: false,
            clears_depth: false,
            seed,
        }
    }

    /// A pass is often the `last` one again.
    fn random(random: &mut fastrand::Rng, last: &mut usize) -> Self {
        match random.usize(..12) {
            0 => return Self::Upload(random.usize(..IMAGES)),
            1 => return Self::Store(random.usize(..IMAGES)),
            2..7 => *last = random.usize(..PASSES.len()),
            _ => {}
        }
        Self::Draw {
            pass: *last,
            source: Some(random.usize(..3 * IMAGES)).filter(|&image| image < IMAGES),
            clears_color: random.usize(..16) == 0,
            clears_depth: random.usize(..4) == 0,
            seed: random.u32(..),
        }
    }

    /// A bit for each image that it reads, and for each that it writes.
    fn accesses(self) -> [u32; 2] {
        let bit = |image: Option<usize>| image.map_or(0, |image| 1 << image);
        match self {
            Self::Draw { pass, source, .. } => [bit(source), 1 << PASSES[pass].0 | bit(PASSES[pass].1)],
            Self::Upload(image) | Self::Store(image) => [0, 1 << image],
        }
    }
}

struct Studio<'g> {
    gpu: &'g Gpu,
    images: [Image<'g>; IMAGES],
    passes: [Pass<'g>; PASSES.len()],
    /// By whether there are several samples, and by whether an image is read.
    pipelines: [[Pipeline; 2]; 2],
    store: Pipeline,
    /// For each image, a set that has it as a texture and as a storage image.
    sets: [Bindings; IMAGES],
    texels: Buffer<'g>,
}

impl<'g> Studio<'g> {
    fn new(gpu: &'g Gpu) -> Self {
        let [width, height] = SIZE;
        let attachment = |format, samples, usage| {
            let info = image_info(format, width, height).samples(vk::SampleCountFlags::from_raw(samples));
            gpu.image_with(info.usage(usage))
        };
        let images = [(); IMAGES].map(|()| gpu.image(FORMAT, width, height));
        let multisampled = [(); 2].map(|()| attachment(FORMAT, 4, vk::ImageUsageFlags::COLOR_ATTACHMENT));
        let depth = |samples| {
            attachment(
                vk::Format::D16_UNORM,
                samples,
                vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT,
            )
        };
        let passes = PASSES.map(|(drawn, resolved)| match resolved {
            None => Pass::new(&[images[drawn]]).depth(depth(1)),
            Some(resolved) => Pass::new(&[multisampled[drawn - IMAGES]])
                .resolve(images[resolved])
                .depth(depth(4)),
        });
        let nearest = gpu.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::REPEAT));
        let sets = images.map(|image| gpu.bindings(&[image.sampled(nearest), image.storage()]));

        let vertex = vert(
            "layout(push_constant) uniform P { uint seed; };
             layout(location = 0) out vec4 tint;
             void main() {
                 vec4 place = unpackUnorm4x8(seed);
                 vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * (0.1 + place.w * place.w);
                 gl_Position = vec4(2 * place.xy - 1.2 + corner, 0.99 * place.z, 1);
                 tint = vec4(place.zxy, 0.6);
             }",
        );
        let fragments = [
            "tint",
            "0.5 * (tint + texelFetch(source, ivec2(gl_FragCoord.xy), 0).gbra)",
        ]
        .map(|color| {
            frag(&format!(
                "layout(binding = 0) uniform sampler2D source;
                 layout(location = 0) in vec4 tint;
                 layout(location = 0) out vec4 color;
                 void main() {{ color = {color}; }}"
            ))
        });
        let pipeline = |pass: &Pass<'_>, fragment: &Shader| {
            let mut state = Graphics::new(pass, &[&vertex, fragment]);
            state.blends.fill(ALPHA_BLEND);
            gpu.graphics(&state, sets[0])
        };
        let store = comp(
            "layout(local_size_x = 8) in;
             layout(binding = 1, rgba8) uniform image2D image;
             void main() { imageStore(image, 2 * ivec2(gl_GlobalInvocationID.xx), vec4(1)); }",
        );
        Self {
            gpu,
            images,
            pipelines: [&passes[0], &passes[3]].map(|pass| fragments.each_ref().map(|shader| pipeline(pass, shader))),
            passes,
            store: gpu.compute(&store, sets[0]),
            sets,
            texels: gpu.buffer(&Vec::from_iter((0..width * height).map(|texel| texel * 77))),
        }
    }

    fn record(&self, cmd: &Cmd<'_>, command: Command) {
        let with_set = |pipeline, image: usize| Pipeline {
            bindings: self.sets[image],
            ..pipeline
        };
        match command {
            Command::Draw {
                pass,
                source,
                clears_color,
                clears_depth,
                seed,
            } => {
                let pipeline = self.pipelines[usize::from(PASSES[pass].1.is_some())][usize::from(source.is_some())];
                let mut pass = self.passes[pass].clone().clear([0.2, 0.4, 0.6, 1.0]).load();
                let attachments = pass.colors.iter_mut().chain(&mut pass.depth);
                for (attachment, _) in attachments.zip([clears_color, clears_depth]).filter(|pair| pair.1) {
                    attachment.info.load_op = vk::AttachmentLoadOp::CLEAR;
                }
                cmd.bind(with_set(pipeline, source.unwrap_or(0))).push(&[seed]);
                cmd.render(&pass, || cmd.draw(3, 1));
            }
            Command::Upload(image) => {
                let image = self.images[image];
                cmd.upload(self.texels, image, image.region(vk::ImageAspectFlags::COLOR, 0));
            }
            Command::Store(image) => cmd.bind(with_set(self.store, image)).dispatch([8, 1, 1]),
        }
    }

    /// Records commands with only the barriers that they need.
    fn record_all(&self, cmd: &Cmd<'_>, commands: &[Command]) {
        let [mut read, mut written] = [0; 2];
        for &command in commands {
            let [reads, writes] = command.accesses();
            if (reads | writes) & written != 0 || writes & read != 0 {
                cmd.barrier();
                [read, written] = [0; 2];
            }
            read |= reads;
            written |= writes;
            self.record(cmd, command);
        }
    }

    /// The images after clearing everything and then doing some work.
    fn after(&self, work: impl FnOnce()) -> [Vec<u32>; IMAGES] {
        for pass in &self.passes {
            self.gpu.submit(|cmd| cmd.render(pass, || ()));
        }
        work();
        self.images.map(|image| image.read())
    }
}

#[test]
fn random_commands_give_the_same_in_one_submission_as_in_one_each() {
    let outputs = children(&WORKERS, || {
        let mut results = blake3::Hasher::new();
        let gpu = Gpu::new();
        let studio = Studio::new(&gpu);
        for seed in 0..60 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut last = 0;
            let commands = [(); 16].map(|()| Command::random(&mut random, &mut last));
            let submit = |&command: &Command| gpu.submit(|cmd| studio.record(cmd, command));
            let apart = studio.after(|| commands.iter().for_each(submit));
            let together = studio.after(|| gpu.submit(|cmd| studio.record_all(cmd, &commands)));
            assert!(apart == together, "seed {seed}");
            assert!(together.iter().flatten().any(|&texel| texel != 0));
            results.update(bytemuck::cast_slice(&together.concat()));
        }
        results.finalize()
    });
    assert_eq!(outputs[0].value, outputs[1].value);
}

#[test]
fn a_query_counts_its_own_pass_among_others_on_one_target() {
    let gpu = Gpu::new();
    let pass = Pass::new(&[gpu.image(FORMAT, 100, 70)]);
    let fragment = frag("layout(location = 0) out vec4 color; void main() { color = vec4(1); }");
    let pipeline = gpu.graphics(&Graphics::new(&pass, &[&fullscreen(), &fragment]), gpu.bindings(&[]));
    let [around, inside] = [(); 2].map(|()| gpu.query(vk::QueryType::OCCLUSION, Default::default()));
    gpu.submit(|cmd| {
        let draw = |instances| cmd.bind(pipeline).draw(3, instances);
        let render = |draws: &dyn Fn()| {
            cmd.render(&pass, draws);
            cmd.barrier();
        };
        render(&|| draw(1));
        around.count(cmd, 0, || render(&|| draw(2)));
        render(&|| draw(4));
        render(&|| inside.count(cmd, 0, || draw(8)));
        render(&|| draw(16));
    });
    assert_eq!([around.results(), inside.results()], [Some([14000]), Some([56000])]);
}

/// The widths and tasks of the loops that a child has recorded.
fn loops(output: &ChildOutput) -> Vec<(usize, usize)> {
    Record::parse(&output.stderr).unwrap().loops().collect()
}

/// Some passes, after a first submission that compiles their routines. Gives the loops of a second one.
fn loops_of_passes(commands: &[Command]) -> Vec<(usize, usize)> {
    let mut output = child(RECORDED, || {
        let gpu = Gpu::new();
        let studio = Studio::new(&gpu);
        (0..2).for_each(|_| gpu.submit(|cmd| studio.record_all(cmd, commands)));
    });
    output.stderr = output.stderr.lines().last().unwrap().into();
    loops(&output)
}

/// The seed of a triangle in the middle of the target that touches several tiles.
const LARGE: u32 = 0xff00_8080;

#[test]
fn passes_on_one_target_run_each_tile_once() {
    // So few draws are one chunk, and are binned without a loop.
    let loops = loops_of_passes(&[Command::plain(3, LARGE); 24]);
    assert_eq!(loops.len(), 1, "{loops:?}");
}

#[test]
fn independent_passes_share_a_loop() {
    let loops = loops_of_passes(&[3, 5].map(|pass| Command::plain(pass, LARGE)));
    assert_eq!(loops.len(), 1, "{loops:?}");
}

#[test]
fn later_small_passes_resolve_only_their_tiles_and_wake_nobody() {
    let commands: Vec<_> = [3, 5]
        .repeat(20)
        .into_iter()
        .map(|pass| Command::plain(pass, 0x8080))
        .collect();
    let loops = loops_of_passes(&commands);
    assert_eq!(loops.len(), 1, "{loops:?}");
}

#[test]
fn the_bands_of_a_tile_shade_each_fragment_once() {
    let output = child(RECORDED, || {
        let fragment = frag(
            "layout(binding = 0) buffer B { uint steps, visits[]; };
             layout(location = 0) out uint color;
             void main() {
                 color = 60 * uint(gl_FragCoord.y) + uint(gl_FragCoord.x);
                 for (uint step = 0; step <= steps; step++) atomicAdd(visits[color], 1);
             }",
        );
        let gpu = Gpu::new();
        let target = gpu.image(vk::Format::R32_UINT, 60, 50);
        let visits = gpu.zeroed(4 * 3001);
        let pass = Pass::new(&[target]);
        gpu.run_draw(
            &pass,
            &Graphics::new(&pass, &[&fullscreen(), &fragment]),
            &[visits.storage()],
            3,
        );
        assert!(visits.read::<u32>()[1..] == [1; 3000]);
        assert!(target.read::<u32>().into_iter().eq(0..3000));
    });
    assert_eq!(loops(&output).last(), Some(&(4, 4)));
}

#[test]
fn dispatches_without_barriers_share_a_loop_and_those_after_one_see_their_results() {
    const DISPATCHES: u32 = 40;
    let output = child(RECORDED, || {
        // The loop's length is unknown to the driver, so each workgroup is a task.
        let shader = comp(
            "layout(local_size_x = 64) in;
             layout(binding = 0) buffer B { uint words[]; };
             layout(push_constant) uniform P { uint source, destination, steps; };
             void main() {
                 uint word = words[source + gl_GlobalInvocationID.x];
                 for (uint step = 0; step < steps; step++) word = 3 * word + 1;
                 words[destination + gl_GlobalInvocationID.x] = word;
             }",
        );
        let gpu = Gpu::new();
        let length = 128 * DISPATCHES;
        let words = gpu.buffer(&Vec::from_iter(0..3 * length));
        let pipeline = gpu.compute(&shader, gpu.bindings(&[words.storage()]));
        gpu.submit(|cmd| {
            cmd.bind(pipeline);
            for start in (0..length).step_by(128) {
                cmd.push(&[start, length + start, 2]).dispatch([2, 1, 1]);
            }
            cmd.barrier();
            cmd.push(&[length, 2 * length, 1]).dispatch([2 * DISPATCHES, 1, 1]);
        });
        let expected = (0..length).map(|word| 27 * word + 13);
        assert!(words.read::<u32>().into_iter().skip(2 * length as usize).eq(expected));
    });
    assert_eq!(loops(&output)[0], (8, 2 * DISPATCHES as usize));
}

#[test]
fn copies_share_a_loop_unless_one_depends_on_another() {
    const PART: usize = 256 << 10;
    let output = child(RECORDED, || {
        let gpu = Gpu::new();
        let parts = |numbers: Vec<u8>| -> Vec<u8> { numbers.into_iter().flat_map(|part| vec![part; PART]).collect() };
        let buffer = gpu.buffer(&parts((0..24).collect()));
        gpu.submit(|cmd| {
            // After the first twelve, each copy reads or writes what the one before has touched.
            for [from, to] in (0..12).map(|part| [part, 12 + part]).chain([[23, 0], [1, 23], [2, 23]]) {
                let [from, to, size] = [from, to, 1].map(|parts| (parts * PART) as u64);
                let region = vk::BufferCopy::default().src_offset(from).dst_offset(to).size(size);
                // SAFETY: recording, and both parts are within the buffer.
                unsafe {
                    cmd.device
                        .cmd_copy_buffer(cmd.raw, buffer.handle, buffer.handle, &[region])
                };
            }
        });
        let expected = [11].into_iter().chain(1..12).chain(0..11).chain([2]);
        assert!(buffer.read::<u8>() == parts(expected.collect()));
    });
    assert_eq!(loops(&output), [(8, 12)]);
}
