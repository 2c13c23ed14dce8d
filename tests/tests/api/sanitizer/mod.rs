//! `SWIFTLET_CHECK=1` reports a planted bug of each kind, once and at its line, and nothing in correct shaders.

mod lifetimes;
mod races;
mod resources;
mod unwritten;
mod values;

use swiftlet_tests::*;
use vk::ShaderStageFlags as Stage;

const HEADER: &str = "#version 460
    #extension GL_EXT_buffer_reference : require
    #extension GL_EXT_nonuniform_qualifier : require
    #extension GL_EXT_null_initializer : require
    #extension GL_KHR_shader_subgroup_basic : require
    #define ID gl_LocalInvocationIndex
    layout(binding = 0) buffer Data { uint data[]; };
";

/// A shader with line information. A planted bug's line ends in `// bug`, and another that a report names in `// other`.
struct Planted {
    shader: Shader,
    source: String,
}

impl Planted {
    fn new(stage: Stage, body: &str) -> Self {
        Self::compiled(stage, body, "-g")
    }

    fn compiled(stage: Stage, body: &str, debug_information: &str) -> Self {
        let source = format!("{HEADER}{body}");
        Self {
            shader: glslang(stage, &source, &[debug_information, "--target-env", "vulkan1.3"]),
            source,
        }
    }

    fn compute(size: &str, body: &str) -> Self {
        Self::new(Stage::COMPUTE, &format!("layout(local_size_x = {size}) in;\n{body}"))
    }

    fn place(&self, comment: &str) -> String {
        format!(
            "shader:{}",
            self.source.lines().position(|line| line.ends_with(comment)).unwrap() + 1
        )
    }

    fn pipeline(&self, gpu: &Gpu, bindings: &[Binding]) -> Pipeline {
        let pipeline = gpu.compute(&self.shader, gpu.bindings(bindings));
        gpu.name(pipeline, c"planted");
        pipeline
    }

    /// The messages from dispatching two workgroups twice, with 64 words of data at binding 0.
    fn run(&self, gpu: &Gpu, more: &[Binding]) -> Vec<String> {
        let pipeline = self.pipeline(gpu, &[&[gpu.zeroed(256).storage()], more].concat());
        gpu.submit(|cmd| (0..2).for_each(|_| cmd.bind(pipeline).dispatch([2, 1, 1])));
        gpu.messages()
    }

    fn assert_reports(&self, gpu: &Gpu, more: &[Binding], fault: &str, ending: &str) {
        let start = format!(
            "{fault} in pipeline \"planted\", compute shader at {}: invocation (",
            self.place("// bug")
        );
        let messages = self.run(gpu, more);
        assert!(
            matches!(&messages[..], [it] if it.starts_with(&start) && it.ends_with(ending)),
            "{messages:#?}"
        );
    }
}

/// Runs `body` with the sanitizer on and one worker, so that workgroup 0 comes first.
fn checked(body: impl FnOnce(&Gpu)) -> ChildOutput {
    child(&[("SWIFTLET_CHECK", "1"), ("SWIFTLET_THREADS", "1")], || {
        body(&Gpu::new())
    })
}

/// Runs `body` without the sanitizer, and then as [`checked`] does.
fn off_and_on(body: impl FnOnce(&Gpu)) {
    let [off, on] = ["0", "1"].map(|check| [("SWIFTLET_CHECK", check), ("SWIFTLET_THREADS", "1")]);
    children(&[&off, &on], || body(&Gpu::new()));
}

/// Asserts that there is just this report if the sanitizer is on, and otherwise none.
#[track_caller]
fn assert_reported(messages: Vec<String>, report: &str) {
    let is_on = std::env::var("SWIFTLET_CHECK").is_ok_and(|value| value == "1");
    assert_eq!(messages, Vec::from_iter(is_on.then_some(report)));
}

const OUTSIDE: &str = "out-of-bounds access";

#[test]
fn a_report_has_the_pipeline_line_invocation_binding_and_offset() {
    let output = checked(|gpu| {
        let planted = Planted::compute(
            "8, local_size_y = 5",
            "uint twice(uint n) {
                return 2 * n;
            }
            void main() {
                data[twice(ID) / 2 + 40 * gl_WorkGroupID.x] = ID; // bug
            }",
        );
        assert_eq!(planted.run(gpu, &[]).len(), 1);
    });
    let expected = "swiftlet: error: out-of-bounds access in pipeline \"planted\", compute shader at shader:13: \
        invocation (0, 3, 0) of workgroup (1, 0, 0) writes 4 bytes at offset 256 of set 0, binding 0, which has 256 bytes\n";
    assert_eq!(output.stderr, expected);
}

#[test]
fn lines_come_from_either_kind_of_debug_information_or_else_are_words() {
    checked(|gpu| {
        let body = "void main() {\n data[64] = 1; // bug\n}";
        for version in [b"100", b"102"] {
            let mut planted = Planted::compiled(Stage::COMPUTE, body, "-gV");
            let (bytes, set): (&mut [u8], _) = (bytemuck::cast_slice_mut(&mut planted.shader.words), b"DebugInfo.");
            let end = bytes.windows(set.len()).position(|window| window == set).unwrap() + set.len();
            bytes[end..][..3].copy_from_slice(version);
            planted.assert_reports(gpu, &[], OUTSIDE, "which has 256 bytes");
        }
        let stripped = Planted::compiled(Stage::COMPUTE, body, "-g0");
        let messages = stripped.run(gpu, &[]);
        let word: usize = messages[0]
            .split("at word ")
            .nth(1)
            .unwrap()
            .split(':')
            .next()
            .unwrap()
            .parse()
            .unwrap();
        assert_eq!(stripped.shader.words[word] & 0xffff, 62, "not an OpStore");
    });
}

#[test]
fn indices_are_checked_against_their_arrays() {
    checked(|gpu| {
        let cases = [
            (
                "uint own[4] = { 1, 2, 3, 4 };",
                "data[ID] = own[ID]",
                "reads index 4 of 4 elements in a private variable",
            ),
            (
                "shared uint a[4], b[4];",
                "a[ID] = 1",
                "writes index 4 of 4 elements in shared memory, at offset 16",
            ),
            (
                "layout(push_constant) uniform P { uint first, list[4]; };",
                "data[ID] = list[ID]",
                "reads index 4 of 4 elements in push constants, at offset 20",
            ),
            (
                "layout(binding = 1) buffer B { uint list[4], after[4]; } b[2];",
                "atomicAdd(b[1].list[ID], 1)",
                "updates index 4 of 4 elements in set 0, binding 1, element 1, at offset 16",
            ),
            (
                "layout(binding = 1) buffer B { uint word; } b[];",
                "data[ID] = b[nonuniformEXT(ID / 2)].word",
                "reads descriptor 2 of set 0, binding 1, which has 2",
            ),
        ];
        for (globals, statement, ending) in cases {
            let planted = Planted::compute("8", &format!("{globals}\nvoid main() {{\n{statement}; // bug\n}}"));
            let pair = gpu.zeroed(32).storage().and(gpu.zeroed(32).storage());
            planted.assert_reports(
                gpu,
                &[pair],
                OUTSIDE,
                &format!("4, 0, 0) of workgroup (0, 0, 0) {ending}"),
            );
        }
    });
}

#[test]
fn texels_are_checked_against_their_images() {
    checked(|gpu| {
        let image = gpu.image_with(image_info(vk::Format::R32_UINT, 4, 2).mip_levels(2));
        image.write(&[0u32; 8]);
        let sampled = image.sampled(gpu.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::REPEAT)));
        let texels = gpu
            .zeroed(16)
            .texels(vk::DescriptorType::STORAGE_TEXEL_BUFFER, vk::Format::R32_UINT);
        let resources = [gpu.image(vk::Format::R32_UINT, 4, 2).storage(), sampled, texels];
        let cases = [
            (
                "imageStore(stored, ivec2(ID, 1), uvec4(1))",
                "writes texel (4, 1) of set 0, binding 1, whose size is 4 by 2",
            ),
            (
                "data[ID] = texelFetch(sampled, ivec2(ID, 0), 1).x",
                "reads texel (2, 0) of set 0, binding 2, whose size is 2 by 1",
            ),
            (
                "data[ID] = texelFetch(sampled, ivec2(0), int(ID)).x",
                "reads level 2 of set 0, binding 2, which has 2",
            ),
            (
                "imageAtomicAdd(texels, int(ID) - 1, 1)",
                "updates texel (-1) of set 0, binding 3, whose size is 4",
            ),
        ];
        for (statement, ending) in cases {
            let body = format!(
                "layout(binding = 1, r32ui) uniform uimage2D stored;
                layout(binding = 2) uniform usampler2D sampled;
                layout(binding = 3, r32ui) uniform uimageBuffer texels;
                void main() {{
                    {statement}; // bug
                }}"
            );
            Planted::compute("8", &body).assert_reports(gpu, &resources, OUTSIDE, ending);
        }
    });
}

#[test]
fn a_device_address_outside_every_live_buffer_is_reported_and_not_used() {
    checked(|gpu| {
        let planted = |statement: &str| {
            let body = "layout(buffer_reference) buffer Words { uint at[]; };
                layout(binding = 1) buffer Pointer { Words words; uint got[8]; };";
            Planted::compute("8", &format!("{body}\nvoid main() {{\n{statement}; // bug\n}}"))
        };
        let whole = gpu.buffer(&[7u32; 8]);
        // This buffer is shorter than its memory.
        let info = vk::BufferCreateInfo::default()
            .size(16)
            .usage(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS);
        let memory = gpu.allocate(vk::MemoryRequirements {
            size: 64,
            alignment: 64,
            memory_type_bits: !0,
        });
        // SAFETY: the new buffer is bound once, and is in no use when it is destroyed.
        let (part, address) = unsafe {
            let part = gpu.device.create_buffer(&info, None).unwrap();
            gpu.device.bind_buffer_memory(part, memory, 0).unwrap();
            (
                part,
                gpu.device
                    .get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(part)),
            )
        };
        let pointer = |address: u64| gpu.buffer(&[address, !0, !0, !0, !0]);

        let past = format!("writes 4 bytes at address {:#x}, which is in no buffer", address + 16);
        let ending = format!("{past}: it is at offset 16 from one of 16 bytes");
        planted("words.at[ID] = 5").assert_reports(gpu, &[pointer(address).storage()], OUTSIDE, &ending);

        let wild = pointer(8);
        let ending = "reads 4 bytes at address 0x8, which is in no buffer";
        planted("got[ID] = words.at[ID]").assert_reports(gpu, &[wild.storage()], OUTSIDE, ending);
        assert_eq!(wild.read::<u32>()[2..], [0; 8]);

        let sound = pointer(whole.address());
        let add = planted("atomicAdd(words.at[ID], 1)");
        assert_eq!(
            (add.run(gpu, &[sound.storage()]), whole.read::<u32>()),
            (vec![], vec![11; 8])
        );

        // SAFETY: see above.
        unsafe { gpu.device.destroy_buffer(part, None) };
        let messages = add.run(gpu, &[pointer(address).storage()]);
        assert!(
            messages[0].contains(&format!(
                "updates 4 bytes at address {address:#x}, which leads to destroyed buffer"
            )),
            "{messages:?}"
        );
    });
}

#[test]
fn a_read_of_shared_memory_that_this_workgroup_has_not_written_is_reported() {
    checked(|gpu| {
        let planted = Planted::compute(
            "64",
            "shared uint words[64];
            void main() {
                if (ID != 50 || gl_WorkGroupID.x == 0) words[ID] = ID;
                barrier();
                data[ID] = words[63 - ID]; // bug
            }",
        );
        let ending =
            "13, 0, 0) of workgroup (1, 0, 0) reads offset 200 of shared memory, which nothing has written yet";
        planted.assert_reports(gpu, &[], "uninitialised read", ending);
    });
}

#[test]
fn races_on_shared_memory_name_both_sides() {
    checked(|gpu| {
        let cases = [
            (
                "if (ID == 3) word = 1",
                "if (ID == 200) data[0] = word",
                "reads",
                "wrote",
            ),
            (
                "if (ID == 3) data[0] = word",
                "if (ID == 200) word = 1",
                "writes",
                "read",
            ),
            ("if (ID == 3) word = 1", "if (ID == 4) word = 2", "writes", "wrote"),
            (
                "if (ID == 3) atomicAdd(word, 1)",
                "if (ID == 4) data[0] = word",
                "reads",
                "updated",
            ),
            (
                "if (ID == 3) word = 1; subgroupBarrier()",
                "if (ID == 200) data[0] = word",
                "reads",
                "wrote",
            ),
        ];
        for (first, second, does, did) in cases {
            let body = format!(
                "shared uint word;
                void main() {{
                    if (ID == 0) word = 0;
                    barrier();
                    {first}; // other
                    {second}; // bug
                }}"
            );
            let planted = Planted::compute("256", &body);
            let other = format!("invocation (3, 0, 0) {did} at {}", planted.place("// other"));
            let ending = format!("{does} offset 0 of shared memory, which {other} with no barrier between");
            planted.assert_reports(gpu, &[], "data race", &ending);
        }
    });
}

#[test]
fn a_barrier_that_some_invocations_miss_is_reported() {
    checked(|gpu| {
        let cases = [
            ("256", "if (ID < 100)\n barrier(); // bug\n barrier();", 100),
            ("256", "if (ID >= 100) return;\n barrier(); // bug\n data[0] = 1;", 100),
            (
                "256",
                "for (uint i = 0; i < (ID < 100 ? 3 : 2) + data[0]; i++)\n barrier(); // bug\n",
                100,
            ),
            ("4", "if (ID < 3)\n barrier(); // bug\n", 3),
        ];
        for (size, body, arrived) in cases {
            let ending = format!(
                "{arrived}, 0, 0) of workgroup (0, 0, 0) does not reach a barrier at which {arrived} of {size} invocations wait"
            );
            let planted = Planted::compute(size, &format!("void main() {{\n{body}\n}}"));
            planted.assert_reports(gpu, &[], "divergent barrier", &ending);
        }
    });
}

#[test]
fn correct_synchronisation_is_not_reported() {
    checked(|gpu| {
        let bodies = [
            "shared uint words[64];
            void main() { words[ID] = ID; subgroupBarrier(); data[ID] = words[ID ^ 1]; }",
            "shared uint words[64] = {};
            void main() { atomicAdd(words[ID / 2], 1); barrier(); data[ID] = words[63 - ID]; }",
            "shared uint words[64], done;
            void main() {
                if (ID == 0) done = 0;
                barrier();
                words[ID] = ID;
                memoryBarrierShared();
                if (atomicAdd(done, 1) == 63) { memoryBarrierShared(); data[0] = words[0] + words[40]; }
            }",
            "shared uint rounds;
            void main() {
                if (ID == 0) rounds = 3;
                barrier();
                for (uint i = 0; i < rounds + ID / 64; i++) barrier();
                if (ID < 60) data[ID + 4] = 1;
            }",
        ];
        for body in bodies {
            assert_eq!(Planted::compute("64", body).run(gpu, &[]), [""; 0], "{body}");
        }
    });
}

#[test]
fn each_graphics_stage_is_reported_under_the_pipeline_that_drew() {
    checked(|gpu| {
        let bug = |stage, globals: &str, culprit: &str, rest: &str| {
            Planted::new(
                stage,
                &format!("{globals} void main() {{\nif ({culprit}) data[9] = 1; // bug\n{rest} }}"),
            )
        };
        let corner = "gl_Position = vec4((gl_VertexIndex & 2) * 2 - 1, (gl_VertexIndex & 1) * 4 - 1, 0, 1);";
        let levels = "gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
            gl_TessLevelInner[0] = gl_TessLevelOuter[gl_InvocationID] = 1;";
        let mix =
            "gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;";
        let strip = "layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;";
        let emit = "for (int i = 0; i < 3; i++) { gl_Position = gl_in[i].gl_Position; EmitVertex(); }";
        let stages = [
            (
                bug(Stage::VERTEX, "", "gl_VertexIndex == 2", corner),
                "vertex",
                "vertex 2 of instance 0",
            ),
            (
                bug(
                    Stage::TESSELLATION_CONTROL,
                    "layout(vertices = 3) out;",
                    "gl_InvocationID == 1",
                    levels,
                ),
                "tessellation control",
                "invocation 1 of patch 0",
            ),
            (
                bug(
                    Stage::TESSELLATION_EVALUATION,
                    "layout(triangles) in;",
                    "gl_TessCoord.y == 1",
                    mix,
                ),
                "tessellation evaluation",
                "point (0, 1) of patch 0",
            ),
            (
                bug(Stage::GEOMETRY, strip, "true", emit),
                "geometry",
                "invocation 0 of primitive 0",
            ),
            (
                bug(Stage::FRAGMENT, "", "gl_FragCoord.xy == vec2(3.5, 1.5)", ""),
                "fragment",
                "fragment (3, 1)",
            ),
        ];
        let pass = Pass::new(&[gpu.image(vk::Format::R8G8B8A8_UNORM, 4, 4)]);
        let mut state = Graphics::new(&pass, &stages.each_ref().map(|stage| &stage.0.shader));
        (state.assembly.topology, state.tessellation.patch_control_points) = (vk::PrimitiveTopology::PATCH_LIST, 3);
        let [short, long] = [36, 40].map(|size| gpu.graphics(&state, gpu.bindings(&[gpu.zeroed(size).storage()])));
        gpu.name(short, c"short\n");
        gpu.name(long, c"long");
        gpu.submit(|cmd| {
            cmd.render(&pass, || {
                [long, short, long].iter().for_each(|&it| cmd.bind(it).draw(3, 1))
            })
        });
        let expected = stages.iter().map(|(planted, stage, who)| {
            let what = "writes 4 bytes at offset 36 of set 0, binding 0, which has 36 bytes";
            format!(
                "{OUTSIDE} in pipeline \"short\\n\", {stage} shader at {}: {who} {what}",
                planted.place("// bug")
            )
        });
        assert_eq!(gpu.messages(), expected.collect::<Vec<_>>());
    });
}

#[test]
fn helper_invocations_are_not_reported() {
    checked(|gpu| {
        let body = "layout(location = 0) out vec4 color;
            void main() { color = vec4(dFdx(float(data[uint(gl_FragCoord.x)]))); }";
        let pass = Pass::new(&[gpu.image(vk::Format::R8G8B8A8_UNORM, 3, 3)]);
        let state = Graphics::new(&pass, &[&fullscreen(), &Planted::new(Stage::FRAGMENT, body).shader]);
        gpu.run_draw(&pass, &state, &[gpu.zeroed(12).storage()], 3);
        assert_eq!(gpu.messages(), [""; 0]);
    });
}

#[test]
fn when_it_is_off_no_shader_has_a_probe_or_a_print() {
    let environments = ["0", "1"].map(|check| [("SWIFTLET_CHECK", check), ("SWIFTLET_DEBUG", "shader-ir")]);
    let outputs = children(&[&environments[0], &environments[1]], || {
        let body = "#extension GL_EXT_debug_printf : require
            shared uint word;
            void main() { word = 1; barrier(); data[64] = word; debugPrintfEXT(\"done\"); }";
        Planted::compute("1", body).run(&Gpu::new(), &[]).len()
    });
    let summary = |output: &ChildOutput| {
        (
            output.value.clone(),
            ["Probe", "Print"].map(|op| output.stderr.contains(op)),
        )
    };
    assert_eq!(
        [summary(&outputs[0]), summary(&outputs[1])],
        [("0".into(), [false; 2]), ("5".into(), [true; 2])]
    );
}
