//! The instructions, types and layouts that optional features and extensions add to shaders.

use swiftlet_tests::*;

const LANES: u32 = 16;

/// An expression over `uint lane`, and its value in each lane.
type Row = (&'static str, fn(u32) -> u32);

/// Evaluates the rows in one subgroup. The lanes' numbers come from a buffer, so that nothing is folded.
fn assert_rows(extensions: &str, declarations: &str, more: impl Fn(&Gpu) -> Vec<Binding>, rows: &[Row]) {
    let extensions = String::from_iter(
        extensions
            .split_whitespace()
            .map(|name| format!("#extension GL_{name} : require\n")),
    );
    let store = |(index, (expression, _)): (usize, &Row)| format!("results[{index}][lane] = uint({expression});\n");
    let statements = String::from_iter(rows.iter().enumerate().map(store));
    let mut shader = comp(&format!(
        "{extensions}
        layout(local_size_x = {LANES}) in;
        layout(binding = 0) buffer Results {{ uint results[][{LANES}]; }};
        layout(binding = 1) readonly buffer Lanes {{ uint lanes[]; }};
        uint lane;
        {declarations}
        void main() {{
            lane = lanes[gl_LocalInvocationIndex];
            {statements}
        }}"
    ));
    shader.subgroup_size = Some(LANES);
    let gpu = Gpu::new();
    let results = gpu.zeroed(4 * LANES as usize * rows.len());
    let lanes = Vec::from_iter(0..LANES);
    gpu.run_compute(
        &shader,
        &[vec![results.storage(), gpu.buffer(&lanes).storage()], more(&gpu)].concat(),
        [1; 3],
    );
    for ((expression, expected), got) in rows.iter().zip(results.read::<[u32; LANES as usize]>()) {
        assert_eq!(got[..], Vec::from_iter((0..LANES).map(expected)), "{expression}");
    }
}

fn nothing(_: &Gpu) -> Vec<Binding> {
    Vec::new()
}

/// A function for the instruction `id`, which `glslangValidator` does not know.
fn instruction(extension: &str, capabilities: &str, id: u32, signature: &str) -> String {
    format!(
        "spirv_instruction(extensions = [\"SPV_{extension}\"], capabilities = [{capabilities}], id = {id}) {signature};\n"
    )
}

#[test]
fn subgroups_vote_ballot_shuffle_and_add_up() {
    let extensions = "KHR_shader_subgroup_vote KHR_shader_subgroup_ballot KHR_shader_subgroup_arithmetic \
        KHR_shader_subgroup_shuffle KHR_shader_subgroup_shuffle_relative KHR_shader_subgroup_clustered \
        KHR_shader_subgroup_quad ARB_shader_ballot ARB_shader_group_vote EXT_shader_explicit_arithmetic_types \
        EXT_shader_subgroup_extended_types_int8 EXT_shader_subgroup_extended_types_int64 \
        EXT_shader_subgroup_extended_types_float16";
    let rows: &[Row] = &[
        ("subgroupElect()", |lane| (lane == 0).into()),
        ("subgroupAll(lane < 15)", |_| 0),
        ("subgroupAny(lane == 15)", |_| 1),
        ("subgroupAllEqual(lane / 16)", |_| 1),
        ("subgroupBallot(lane % 4 == 1).x", |_| 0x2222),
        ("subgroupBallotExclusiveBitCount(uvec4(0xff0))", |lane| {
            lane.clamp(4, 12) - 4
        }),
        ("subgroupBallotFindMSB(subgroupBallot(lane < 7))", |_| 6),
        ("subgroupInverseBallot(uvec4(0xaaaa))", |lane| lane % 2),
        ("gl_SubgroupGtMask.x", |lane| 0xfffe << lane & 0xffff),
        ("subgroupBroadcast(10 * lane, lanes[3])", |_| 30),
        ("lane > 4 ? subgroupBroadcastFirst(lane) : 0", |lane| {
            if lane > 4 { 5 } else { 0 }
        }),
        ("subgroupShuffle(lane, 15 - lane)", |lane| 15 - lane),
        ("subgroupShuffleXor(lane, 5)", |lane| lane ^ 5),
        ("subgroupShuffleUp(lane, 2) * uint(lane >= 2)", |lane| {
            lane.saturating_sub(2)
        }),
        ("subgroupAdd(lane)", |_| 120),
        ("subgroupExclusiveAdd(lane)", |lane| (0..lane).sum()),
        ("subgroupInclusiveMul(2u)", |lane| 2 << lane),
        ("subgroupMin(5 - int(lane))", |_| -10i32 as u32),
        ("subgroupInclusiveXor(lane)", |lane| {
            (0..=lane).fold(0, |all, one| all ^ one)
        }),
        ("lane % 2 == 1 ? subgroupAdd(lane) : 0", |lane| lane % 2 * 64),
        ("subgroupClusteredMax(float(lane), 4)", |lane| lane | 3),
        ("subgroupQuadBroadcast(lane, 2)", |lane| lane & !3 | 2),
        ("subgroupQuadSwapDiagonal(lane)", |lane| lane ^ 3),
        ("ballotARB(lane < 3)", |_| 7),
        ("readInvocationARB(lane, 9)", |_| 9),
        ("anyInvocationARB(lane == 3) && !allInvocationsARB(lane == 3)", |_| 1),
        ("subgroupAdd(uint8_t(17 * lane))", |_| 17 * 120 % 256),
        ("subgroupAdd(uint64_t(lane) << 30) >> 32", |_| 30),
        ("subgroupAdd(float16_t(lane))", |_| 120),
    ];
    assert_rows(extensions, "", nothing, rows);
}

#[test]
fn newer_instructions_rotate_vote_in_quads_and_take_dot_products() {
    let dot = |id, signature| instruction("KHR_integer_dot_product", "6016, 6018, 6019", id, signature);
    let declarations = [
        instruction(
            "KHR_subgroup_rotate",
            "6026",
            4431,
            "uint rotate(uint scope, uint value, uint by)",
        ),
        instruction(
            "KHR_subgroup_rotate",
            "6026",
            4431,
            "uint rotateIn(uint scope, uint value, uint by, uint cluster)",
        ),
        instruction("KHR_quad_control", "5087", 5110, "bool quadAll(bool value)"),
        instruction("KHR_quad_control", "5087", 5111, "bool quadAny(bool value)"),
        instruction(
            "KHR_expect_assume",
            "5629",
            5631,
            "uint expect(uint value, uint likely)",
        ),
        instruction("EXT_replicated_composites", "6024", 4463, "uvec3 replicate(uint value)"),
        dot(4450, "int signedDot(uint a, uint b, spirv_literal int packing)"),
        dot(4451, "uint unsignedDot(uvec2 a, uvec2 b)"),
        dot(4452, "int mixedDot(uint a, uint b, spirv_literal int packing)"),
        dot(4454, "uint saturatedDot(uvec2 a, uvec2 b, uint sum)"),
        "spirv_execution_mode(extensions = [\"SPV_KHR_maximal_reconvergence\"], 6023);
        const uint SUBGROUP = 3;
        // With maximal reconvergence, lanes that leave a loop in different rounds do not meet before they have left.
        uint leavers() {
            for (uint round = 0; ; round++) if (round == lane / 4) return subgroupBallot(true).x;
            return 0;
        }"
        .into(),
    ];
    let rows: &[Row] = &[
        ("rotate(SUBGROUP, lane, 3)", |lane| (lane + 3) % 16),
        ("rotateIn(SUBGROUP, lane, 3, 4)", |lane| lane & !3 | (lane + 3) & 3),
        ("quadAll(lane > 4)", |lane| (lane >= 8).into()),
        ("quadAny(lane == 5)", |lane| (lane / 4 == 1).into()),
        ("expect(lane, 1)", |lane| lane),
        ("replicate(lane).z", |lane| lane),
        ("signedDot(0xff000000 + lane, 0xfe000003, 0)", |lane| 3 * lane + 2),
        ("mixedDot(0xff000000 + lane, 0xfe000003, 0)", |lane| {
            (3 * lane).wrapping_sub(254)
        }),
        ("unsignedDot(uvec2(lane, 2), uvec2(3, 4))", |lane| 3 * lane + 8),
        ("saturatedDot(uvec2(lane), uvec2(1), 0xfffffff0)", |lane| {
            0xffff_fff0u32.saturating_add(2 * lane)
        }),
        ("leavers()", |lane| 0xf << (lane & !3)),
    ];
    assert_rows(
        "EXT_spirv_intrinsics KHR_shader_subgroup_ballot",
        &declarations.concat(),
        nothing,
        rows,
    );
}

#[test]
fn wide_and_float_atomics_reach_shared_memory_buffers_and_images() {
    let extensions = "EXT_shader_atomic_float EXT_shader_atomic_float2 EXT_shader_atomic_int64 EXT_shader_image_int64 \
        EXT_shader_explicit_arithmetic_types EXT_null_initializer KHR_memory_scope_semantics";
    let declarations = "
        shared float sum = {};
        shared double least = {};
        shared uint64_t bits = {};
        layout(binding = 2) coherent buffer Totals { double total; int64_t lowest; float greatest; };
        layout(binding = 3, r32f) coherent uniform image2D floats;
        layout(binding = 4, r64ui) coherent uniform u64image2D longs;
        layout(binding = 5, r32ui) coherent uniform uimageBuffer words;
        const ivec2 ORIGIN = ivec2(0);
        // Called with the result of an atomic, it waits for those of all lanes.
        bool after(double result) { memoryBarrier(); barrier(); return true; }";
    let resources = |gpu: &Gpu| {
        vec![
            gpu.zeroed(24).storage(),
            gpu.image(vk::Format::R32_SFLOAT, 1, 1).write(&[0f32]).storage(),
            gpu.image(vk::Format::R64_UINT, 1, 1).write(&[0u64]).storage(),
            gpu.zeroed(4)
                .texels(vk::DescriptorType::STORAGE_TEXEL_BUFFER, vk::Format::R32_UINT),
        ]
    };
    let rows: &[Row] = &[
        ("after(atomicAdd(sum, lane / 2.0)) ? sum : 0", |_| 60),
        ("after(atomicMin(least, -double(lane))) ? -least : 0", |_| 15),
        ("after(atomicOr(bits, 1ul << 32 + lane)) ? bits >> 32 : 0", |_| 0xffff),
        ("after(atomicAdd(total, lane / 4.0lf)) ? total : 0", |_| 30),
        (
            "after(atomicMin(lowest, -int64_t(lane) << 32)) ? -lowest >> 32 : 0",
            |_| 15,
        ),
        ("after(atomicMax(greatest, float(lane % 7))) ? greatest : 0", |_| 6),
        (
            "after(imageAtomicAdd(floats, ORIGIN, 0.5)) ? imageLoad(floats, ORIGIN).x : 0",
            |_| 8,
        ),
        (
            "after(imageAtomicAdd(longs, ORIGIN, 1ul << 31)) ? imageLoad(longs, ORIGIN).x >> 32 : 0",
            |_| 8,
        ),
        (
            "after(imageAtomicMax(words, 0, lane)) ? imageLoad(words, 0).x : 0",
            |_| 15,
        ),
    ];
    assert_rows(extensions, declarations, resources, rows);
}

#[test]
fn narrow_members_and_tight_layouts_are_read_at_their_offsets() {
    let declarations = "
        layout(binding = 2, scalar) uniform Scalar { uint8_t first; u8vec3 triples[16]; uint16_t last; };
        layout(binding = 2, std430) uniform Standard { uint words[16]; };
        shared Bytes { uint8_t bytes[16]; };
        shared Words { uint aliases[4]; };
        uint aliased() { bytes[lane] = uint8_t(lane); barrier(); return aliases[1]; }";
    let counting = |gpu: &Gpu| vec![gpu.buffer(&Vec::from_iter(0..64u8)).uniform()];
    let rows: &[Row] = &[
        ("triples[lane].y", |lane| 2 + 3 * lane),
        ("last", |_| 51 << 8 | 50),
        ("words[lane] >> 24", |lane| 4 * lane + 3),
        ("aliased()", |_| 0x0706_0504),
    ];
    assert_rows(
        "EXT_shader_explicit_arithmetic_types EXT_scalar_block_layout EXT_shared_memory_block",
        declarations,
        counting,
        rows,
    );
}

#[test]
fn a_kernel_takes_derivatives_and_reads_clocks_that_do_not_go_back() {
    let declarations = "
        layout(derivative_group_linearNV) in;
        bool rise(uint64_t earlier, uint64_t later) { return 0 < earlier && earlier <= later; }";
    let rows: &[Row] = &[
        ("dFdxFine(float(lane * lane))", |lane| 2 * (lane & !1) + 1),
        ("dFdyFine(float(10 * lane))", |_| 20),
        ("rise(clockARB(), clockARB())", |_| 1),
        ("rise(clockRealtimeEXT(), clockRealtimeEXT())", |_| 1),
    ];
    let extensions = "NV_compute_shader_derivatives ARB_shader_clock EXT_shader_realtime_clock ARB_gpu_shader_int64";
    assert_rows(extensions, declarations, nothing, rows);
}

#[test]
fn an_untyped_pointer_reads_as_the_type_of_each_access() {
    // The assembler lacks these instructions, so each is given by its first word: its length, then its opcode.
    let text = r#"OpCapability Shader
        OpCapability !4473
        OpExtension "SPV_KHR_untyped_pointers"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %buffer
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %Block Block
        OpMemberDecorate %Block 0 Offset 0
        OpMemberDecorate %Block 1 Offset 4
        OpDecorate %buffer Binding 0
        OpDecorate %buffer DescriptorSet 0
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %Block = OpTypeStruct %uint %uint
        %one = OpConstant %uint 1
        !0x31141 %pointer !12
        !0x51142 %pointer %buffer !12 %Block
        %main = OpFunction %void None %fn
        %entry = OpLabel
        !0x61143 %pointer %second %Block %buffer %one
        %value = OpLoad %float %second
        %whole = OpConvertFToU %uint %value
        OpStore %buffer %whole
        OpReturn
        OpFunctionEnd"#;
    let gpu = Gpu::new();
    let words = gpu.buffer(&[0f32, 42.0]);
    gpu.run_compute(
        &assemble(vk::ShaderStageFlags::COMPUTE, "1.4", text),
        &[words.storage()],
        [1; 3],
    );
    assert_eq!(words.read::<u32>()[0], 42);
}

#[test]
fn a_demoted_fragment_helps_its_neighbour_and_a_terminated_one_is_gone() {
    let gpu = Gpu::new();
    let shader = frag(
        "#extension GL_EXT_demote_to_helper_invocation : require
        #extension GL_EXT_terminate_invocation : require
        layout(location = 0) out uint color;
        void main() {
            if (gl_FragCoord.y > 2) terminateInvocation;
            if (int(gl_FragCoord.x) == 1) demote;
            color = 1 + uint(dFdxFine(helperInvocationEXT() ? 5.0 : 0.0));
        }",
    );
    Sketch::new(&gpu, &Sketch::WHOLE)
        .shader(shader)
        .assert_shows("6.11 6.11 .... ....");
}

#[test]
fn attributes_and_varyings_have_64_or_16_bits() {
    let gpu = Gpu::new();
    let types = "#extension GL_EXT_shader_explicit_arithmetic_types : require\n";
    let vertex = vert(&format!(
        "{types}layout(location = 0) in dvec3 place;
        layout(location = 0) out u16vec2 narrow;
        layout(location = 1) out double wide;
        void main() {{ gl_Position = vec4(place.xy, 0, 1); narrow = u16vec2(1, 3); wide = place.z; }}"
    ));
    let fragment = frag(&format!(
        "{types}layout(location = 0) flat in u16vec2 narrow;
        layout(location = 1) flat in double wide;
        layout(location = 0) out uint color;
        void main() {{ color = narrow.y + uint(wide - 1e15lf); }}"
    ));
    let vertices = gpu.buffer(&[[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]].map(|[x, y]| [x, y, 1e15f64 + 4.0]));
    let sketch = Sketch::new(&gpu, &Sketch::WHOLE)
        .shader(vertex)
        .shader(fragment)
        .with(|state| {
            state.core.vertex_bindings[0].stride = 24;
            state.core.attributes[0].format = vk::Format::R64G64B64_SFLOAT;
        });
    sketch.run(Route::Pipeline, |cmd| sketch.draw(cmd.vertices(&[vertices])));
    assert_eq!(sketch.picture(), "7777 7777 7777 7777");
}
