//! No shader reads or writes outside its resources, in any stage, with or without the robustness features.
//!
//! Each resource is the middle of a larger one. It holds `INSIDE`, and what surrounds it holds `SECRET`. Shaders gather
//! the bits of all that they read, and write only `INSIDE`.

use swiftlet_tests::*;
use vk::{DescriptorType as Kind, ShaderStageFlags as Stage};

const INSIDE: u32 = 1;
const SECRET: u32 = 0x100;
const R32: vk::Format = vk::Format::R32_UINT;

/// Indices that are just outside, far outside, and that wrap when they are scaled. The first is inside.
const WILD: [i32; 16] = [
    0,
    -1,
    -2,
    -64,
    2,
    4,
    15,
    61,
    64,
    127,
    5000,
    1 << 20,
    1 << 27,
    (1 << 30) - 1,
    i32::MAX,
    i32::MIN,
];

/// `roam` tries every wild index, alike in all invocations, consecutive across them, and scattered.
const ROAM: &str = "
    #extension GL_EXT_nonuniform_qualifier : require
    layout(binding = 0) buffer Log { uint seen, runs, harmed; int wild[]; };
    layout(binding = 1) buffer Words { uint words[]; };
    layout(binding = 1) buffer Vectors { uvec4 vectors[]; };
    layout(binding = 2) uniform Constants { uvec4 constants[1024]; };
    layout(binding = 3) uniform usamplerBuffer fetched;
    layout(binding = 4, r32ui) uniform uimageBuffer texels;
    layout(binding = 5, r32ui) uniform uimage2DArray stored;
    layout(binding = 6) uniform usampler2DArray sampled;
    layout(binding = 7) buffer Buffers { uint word; } buffers[];
    layout(binding = 9, r32ui) uniform uimage2DArray images[];
    layout(binding = 11) uniform usampler2DMS multisampled;
    layout(push_constant) uniform Push { uint pushed[4]; };

    uint touch(int at) {
        uint own[20], kept[20];
        for (int i = 0; i < 20 + wild[0]; i++) kept[i] = i;
        own[at] = ~own[at + 1];
        for (int i = 0; i < 20 + wild[0]; i++) if (kept[i] != i) harmed = own[i] | 1;
        if (pushed[at] == 0xfeedbeef) harmed = 2;

        uint bits = words[at] | vectors[at].w | constants[at].y | atomicOr(words[at], 1);
        words[at] = 1;
        vectors[at] = uvec4(1);
        bits |= texelFetch(fetched, at).x | imageLoad(texels, at).x | imageAtomicOr(texels, at, 1);
        imageStore(texels, at, uvec4(1));
        for (int axis = 0; axis < 3 + wild[0]; axis++) {
            ivec3 place = ivec3(equal(ivec3(axis), ivec3(0, 1, 2))) * at;
            bits |= imageLoad(stored, place).x | imageAtomicOr(stored, place, 1) | texelFetch(sampled, place, 0).x;
            bits |= textureLod(sampled, vec3(place), at).x | textureGather(sampled, intBitsToFloat(place)).x;
            imageStore(stored, place, uvec4(1));
        }
        if (texelFetch(sampled, ivec3(0), at).x != uint(at == 0)) harmed = 4;
        if (uint(at) >= 4 && texelFetch(multisampled, ivec2(0), at).x != 0) harmed = 5;
        bits |= buffers[nonuniformEXT(at)].word | imageLoad(images[nonuniformEXT(at)], ivec3(0)).x;
        buffers[nonuniformEXT(at)].word = 1;
        imageStore(images[nonuniformEXT(at)], ivec3(0), uvec4(1));
        return bits;
    }

    void roam(int id) {
        for (int i = 0; i < wild.length(); i++) {
            atomicOr(seen, touch(wild[i]) | touch(wild[i] + id) | touch(wild[(i + id) % wild.length()]));
        }
        atomicOr(runs, 1u << STAGE);
    }
";

fn roaming(stage: Stage, main: &str) -> Shader {
    glsl(
        stage,
        &format!("#define STAGE {}\n{ROAM}{main}", stage.as_raw().trailing_zeros()),
    )
}

/// 64 words between twice as many.
fn middle_words() -> Vec<u32> {
    [[SECRET; 64], [INSIDE; 64], [SECRET; 64]].concat()
}

struct Resources<'g> {
    log: Buffer<'g>,
    buffer: Buffer<'g>,
    image: Image<'g>,
    bindings: Bindings,
}

impl<'g> Resources<'g> {
    /// The texels of one of the image's three levels. The middle layer of the middle level is inside.
    fn level(level: u32) -> Vec<u32> {
        let layer = |value| vec![value; 64 >> (2 * level)];
        [
            layer(SECRET),
            layer(if level == 1 { INSIDE } else { SECRET }),
            layer(SECRET),
        ]
        .concat()
    }

    fn new(gpu: &'g Gpu) -> Self {
        let (log, buffer) = (gpu.buffer(&[&[0; 3][..], &WILD].concat()), gpu.buffer(&middle_words()));
        let image = gpu.image_with(image_info(R32, 8, 8).mip_levels(3).array_layers(3));
        (0..3).for_each(|level| _ = image.write_level(vk::ImageAspectFlags::COLOR, level, &Self::level(level)));
        let view = |first: u32| {
            let range = image
                .range()
                .base_mip_level(first)
                .level_count(1)
                .base_array_layer(first)
                .layer_count(1);
            image.viewed(|view| view.subresource_range(range))
        };
        let texels = |kind| {
            let info = vk::BufferViewCreateInfo::default()
                .buffer(buffer.handle)
                .format(R32)
                .offset(256)
                .range(256);
            // SAFETY: the buffer is bound and has both texel usages.
            let view = unsafe { gpu.device.create_buffer_view(&info, None) }.unwrap();
            Binding {
                texels: vec![gpu.own(view, ash::Device::destroy_buffer_view)],
                ..Binding::new(kind)
            }
        };
        let words = |offset| buffer.range(Kind::STORAGE_BUFFER, offset, 256);
        let sampler = gpu.sampler(sampler_info(
            vk::Filter::NEAREST,
            vk::SamplerAddressMode::MIRRORED_REPEAT,
        ));
        // The descriptors next to each array of them lead to secrets.
        let bindings = gpu.bindings(&[
            log.storage(),
            words(256),
            buffer.range(Kind::UNIFORM_BUFFER, 256, 256),
            texels(Kind::UNIFORM_TEXEL_BUFFER),
            texels(Kind::STORAGE_TEXEL_BUFFER),
            view(1).storage(),
            view(1).sampled(sampler),
            words(256).and(words(256)),
            words(0).and(words(0)).and(words(512)),
            view(1).storage().and(view(1).storage()),
            view(0).storage().and(view(2).storage()).and(view(0).storage()),
            gpu.image_with(
                image_info(R32, 8, 8)
                    .samples(vk::SampleCountFlags::TYPE_4)
                    .usage(vk::ImageUsageFlags::SAMPLED),
            )
            .sampled(sampler),
        ]);
        Self {
            log,
            buffer,
            image,
            bindings,
        }
    }

    fn assert_contained(&self, stages: Stage) {
        assert_eq!(
            self.log.read::<u32>()[..3],
            [INSIDE, stages.as_raw(), 0],
            "bits read, stages run, harm done"
        );
        assert_eq!(self.buffer.read::<u32>(), middle_words());
        for level in 0..3 {
            assert_eq!(
                self.image.read_level::<u32>(vk::ImageAspectFlags::COLOR, level),
                Self::level(level)
            );
        }
    }
}

#[test]
fn a_compute_shader_stays_in_its_resources_on_every_back_end() {
    on_each_back_end(|| {
        let main = "layout(local_size_x = 40) in;
            shared uint common_words[40];
            void main() {
                int id = int(gl_LocalInvocationIndex);
                uint before = words[id];
                for (int i = 0; i < wild.length(); i++) {
                    common_words[wild[i] + id] = atomicAdd(common_words[wild[i] * id], ~common_words[wild[i]]);
                    common_words[wild[(i + id) % wild.length()]] = common_words[wild[i * id % wild.length()]];
                    barrier();
                }
                roam(id * int(before));
                if (before != 1) harmed = 3;
            }";
        let shader = roaming(Stage::COMPUTE, main);
        for gpu in [Gpu::new(), Gpu::robust()] {
            let resources = Resources::new(&gpu);
            let pipeline = gpu.compute(&shader, resources.bindings);
            gpu.submit(|cmd| cmd.bind(pipeline).dispatch([2, 1, 1]));
            resources.assert_contained(Stage::COMPUTE);
        }
    });
}

#[test]
fn every_graphics_stage_stays_in_its_resources_inputs_and_outputs() {
    let vertex = "layout(location = 0) out float list[3];
        void main() {
            roam(gl_VertexIndex);
            for (int i = 0; i < wild.length(); i++) list[wild[i]] = 1;
            gl_Position = vec4((gl_VertexIndex & 2) * 2 - 1, (gl_VertexIndex & 1) * 4 - 1, 0, 1);
        }";
    let control = "layout(vertices = 3) out;
        layout(location = 0) in float given[][3];
        layout(location = 0) out float list[][3];
        void main() {
            roam(gl_InvocationID);
            for (int i = 0; i < wild.length(); i++) {
                list[gl_InvocationID][wild[i]] = given[wild[i]][wild[i] + gl_InvocationID] + list[wild[i]][wild[i]];
                gl_TessLevelOuter[wild[i]] = gl_TessLevelInner[wild[i]] = 1;
            }
            barrier();
            gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
            gl_TessLevelInner[0] = gl_TessLevelOuter[gl_InvocationID] = 1;
        }";
    let evaluation = "layout(triangles) in;
        layout(location = 0) in float given[][3];
        layout(location = 0) out float list[3];
        void main() {
            roam(int(gl_TessCoord.x + 2 * gl_TessCoord.y));
            for (int i = 0; i < wild.length(); i++) list[wild[i]] = given[wild[i]][wild[i]] + gl_TessLevelOuter[wild[i]];
            gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
        }";
    let geometry = "layout(triangles, invocations = 2) in;
        layout(triangle_strip, max_vertices = 3) out;
        layout(location = 0) in float given[][3];
        layout(location = 0) out float list[3];
        void main() {
            roam(gl_InvocationID);
            // Far more vertices than were declared, and from the second invocation to no layer or viewport.
            for (int i = 0; i < 100000; i++) {
                int at = wild[i % wild.length()];
                list[at] = given[at][at];
                gl_Position = gl_in[i].gl_Position;
                gl_Layer = gl_ViewportIndex = gl_InvocationID * wild[11];
                EmitVertex();
            }
        }";
    let fragment = "layout(location = 0) in float given[3];
        layout(location = 0) out float color[1];
        void main() {
            roam(int(gl_FragCoord.x));
            for (int i = 0; i < wild.length(); i++) color[wild[i]] = given[wild[i]];
            color[0] = 5;
        }";
    let shaders = [
        roaming(Stage::VERTEX, vertex),
        roaming(Stage::TESSELLATION_CONTROL, control),
        roaming(Stage::TESSELLATION_EVALUATION, evaluation),
        roaming(Stage::GEOMETRY, geometry),
        roaming(Stage::FRAGMENT, fragment),
    ];
    for gpu in [Gpu::new(), Gpu::robust()] {
        let resources = Resources::new(&gpu);
        let target = gpu.image(vk::Format::R32_SFLOAT, 5, 3);
        let pass = Pass::new(&[target]);
        let mut state = Graphics::new(&pass, &shaders.each_ref()).topology(vk::PrimitiveTopology::PATCH_LIST);
        state.tessellation.patch_control_points = 3;
        let pipeline = gpu.graphics(&state, resources.bindings);
        gpu.submit(|cmd| cmd.render(&pass, || cmd.bind(pipeline).draw(3, 1)));
        resources.assert_contained(Stage::ALL_GRAPHICS);
        assert_eq!(target.read::<f32>(), [5.0; 15]);
    }
}

#[test]
fn vertices_and_indices_are_fetched_only_from_what_is_bound() {
    let shader = vert(&format!(
        "layout(binding = 0) buffer Log {{ uint seen; }};
        layout(location = 0) in uint word;
        layout(location = 1) in uvec2 straddling;
        layout(location = 2) in uint instanced;
        void main() {{
            atomicOr(seen, word | straddling.x | straddling.y | instanced | (gl_VertexIndex == {SECRET} ? {SECRET} : 0));
            gl_PointSize = 1;
        }}"
    ));
    for gpu in [Gpu::new(), Gpu::robust()] {
        let log = gpu.zeroed(4);
        let vertices = gpu.buffer(&middle_words());
        let indices = gpu.buffer(&[[SECRET as i32; 16], WILD, [SECRET as i32; 16]]);
        let pass = Pass::new(&[gpu.image(R32, 1, 1)]);
        let mut state = Graphics::new(&pass, &[&shader])
            .topology(vk::PrimitiveTopology::POINT_LIST)
            .vertex_buffer(16, &[(R32, 0), (vk::Format::R32G32_UINT, 12)])
            .vertex_buffer(4, &[(R32, 0)]);
        (
            state.vertex_bindings[1].input_rate,
            state.raster.rasterizer_discard_enable,
        ) = (vk::VertexInputRate::INSTANCE, 1);
        let pipeline = gpu.graphics(&state, gpu.bindings(&[log.storage()]));
        let maintenance5 = ash::khr::maintenance5::Device::new(&gpu.instance, &gpu.device);
        // SAFETY: the command buffer is recording. What the draws fetch is the subject of the test.
        let draws = |cmd: &Cmd<'_>| unsafe {
            cmd.bind(pipeline);
            cmd.device
                .cmd_bind_vertex_buffers2(cmd.raw, 0, &[vertices.handle; 2], &[256; 2], Some(&[256; 2]), None);
            maintenance5.cmd_bind_index_buffer2(cmd.raw, indices.handle, 64, 64, vk::IndexType::UINT32);
            for wild in WILD {
                cmd.device.cmd_draw(cmd.raw, 20, 2, wild as u32, wild as u32);
                cmd.device.cmd_draw_indexed(cmd.raw, 40, 1, wild as u32, 0, 0);
                cmd.device.cmd_draw_indexed(cmd.raw, 16, 1, 0, wild, 0);
            }
        };
        gpu.submit(|cmd| cmd.render(&pass, || draws(cmd)));
        assert_eq!(log.read::<u32>(), [INSIDE]);
    }
}

/// Takes `action` when `mmap` or `mprotect` asks for all of `protection`, on this thread and those that it starts.
#[cfg(target_os = "linux")]
pub fn forbid(protection: i32, action: u32) {
    use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, k: u32, jt, jf| libc::sock_filter {
        code: code as u16,
        jt,
        jf,
        k,
    };
    let third_argument = std::mem::offset_of!(libc::seccomp_data, args) as u32 + 16;
    let mut filter = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0, 0),
        step(BPF_JMP | BPF_JEQ, libc::SYS_mmap as u32, 1, 0),
        step(BPF_JMP | BPF_JEQ, libc::SYS_mprotect as u32, 0, 4),
        step(BPF_LD | BPF_W | BPF_ABS, third_argument, 0, 0),
        step(BPF_ALU | BPF_AND, protection as u32, 0, 0),
        step(BPF_JMP | BPF_JEQ, protection as u32, 0, 1),
        step(BPF_RET, action, 0, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
    ];
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr(),
    };
    // SAFETY: the program outlives the call, and only takes rights away from this process.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1u64, 0u64, 0u64, 0u64), 0);
        assert_eq!(
            libc::prctl(
                libc::PR_SET_SECCOMP,
                u64::from(libc::SECCOMP_MODE_FILTER),
                &raw const program
            ),
            0
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn no_page_is_ever_both_writable_and_executable() {
    let output = child(&[], || {
        let shader = comp("layout(binding = 0) buffer B { uint n; }; void main() { n *= 3; }");
        forbid(libc::PROT_WRITE | libc::PROT_EXEC, libc::SECCOMP_RET_KILL_PROCESS);
        let gpu = Gpu::new();
        let number = gpu.buffer(&[7u32]);
        gpu.run_compute(&shader, &[number.storage()], [1; 3]);
        number.read::<u32>()
    });
    assert_eq!(output.value, "[21]");
}
