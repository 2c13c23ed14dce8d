//! An array that is passed by value is read where it lies, unless that may have changed since.

use swiftlet_tests::*;

const LANES: u32 = 16;

const HEADER: &str = "
    #extension GL_EXT_buffer_reference : require
    layout(local_size_x = 16) in;
    struct Table { float few[8]; uvec2 pairs[6][40]; };
    layout(buffer_reference, std430) buffer Far { uint words[300]; };
    layout(binding = 0) buffer Results { uint results[]; };
    layout(binding = 1) uniform Vectors { uvec4 vectors[256]; };
    layout(binding = 1) uniform Padded { uint padded[40]; };
    layout(binding = 1) uniform Tables { Table table; };
    layout(binding = 2) buffer Rows { uint rows[4][300]; };
    layout(push_constant) uniform Push { Far far; uint pushed[24]; };
    #define ID gl_LocalInvocationIndex
    uint of_vectors(uvec4 list[256], uint i) { return list[i].z; }
    uint passed_on(uvec4 list[256], uint i) { return of_vectors(list, i); }
    uint of_40(uint list[40], uint i) { return list[i]; }
    uint of_24(uint list[24], uint i) { return list[i]; }
    uint of_300(uint list[300], uint i) { return list[i]; }
    uint of_table(Table t, uint i) { return t.pairs[i % 6][i].y + floatBitsToUint(t.few[i / 2]); }
";

/// What each invocation leaves in `results`, where every word of the inputs is its own number.
fn run(shader: &Shader) -> Vec<u32> {
    let gpu = Gpu::new();
    let numbers = Vec::from_iter(0..1200u32);
    let results = gpu.zeroed(4 * LANES as usize);
    let constants = gpu.buffer(&numbers);
    let rows = gpu.buffer(&numbers);
    let pipeline = gpu.compute(
        shader,
        gpu.bindings(&[results.storage(), constants.uniform(), rows.storage()]),
    );
    let push = [bytemuck::cast_slice(&[rows.address()]), &numbers[..24]].concat();
    gpu.submit(|cmd| cmd.bind(pipeline).push(&push).dispatch([1; 3]));
    results.read()
}

/// The body of `main`, and what it gives each invocation.
type Case = (&'static str, fn(u32) -> u32);

const UNCOPIED: [Case; 9] = [
    ("results[ID] = of_vectors(vectors, ID * 9);", |id| id * 36 + 2),
    (
        "results[ID] = passed_on(vectors, ID) + passed_on(vectors, 255 - ID);",
        |_| 1024,
    ),
    ("results[ID] = of_40(padded, ID + 20);", |id| 4 * id + 80),
    ("results[ID] = of_24(pushed, ID + 8);", |id| id + 8),
    ("results[ID] = of_table(table, ID);", |id| {
        32 + (id % 6 * 40 + id) * 4 + 1 + id / 2 * 4
    }),
    ("results[ID] = of_300(rows[ID % 4], ID);", |id| id % 4 * 300 + id),
    ("results[ID] = of_300(far.words, ID * 19);", |id| id * 19),
    (
        "for (uint i = 0; i < pushed[3]; i++) results[ID] += of_300(rows[1], ID + i);",
        |id| 903 + 3 * id,
    ),
    (
        "uint own[300]; for (int i = 0; i < 300; i++) own[i] = rows[2][i]; results[ID] = own[ID];",
        |id| 600 + id,
    ),
];

const COPIED: [Case; 6] = [
    (
        "uint own[300] = rows[0]; barrier(); rows[0][ID] = 77; results[ID] = own[ID];",
        |id| id,
    ),
    (
        "uint own[300] = rows[0]; barrier(); far.words[ID] = 77; results[ID] = own[ID];",
        |id| id,
    ),
    (
        "uint own[300] = rows[0]; own[ID / 2] = 77; results[ID] = own[ID];",
        |id| if id == 0 { 77 } else { id },
    ),
    (
        "uint own[300] = rows[0]; if (ID > 7) own = rows[1]; results[ID] = own[ID];",
        |id| id / 8 * 300 + id,
    ),
    (
        "uint own[300] = rows[0]; for (uint i = 0; i < pushed[2]; i++) { results[ID] += own[ID]; own = rows[1]; }",
        |id| 2 * id + 300,
    ),
    (
        "uint own[300] = rows[0]; own[ID] = 77; uint old[300] = own;
        for (int i = 0; i < 300; i++) own[299 - i] = old[i];
        results[ID] = own[ID] + own[299 - ID];",
        |id| 299 - id + 77,
    ),
];

fn assert_values(cases: &[Case]) {
    for &(body, expected) in cases {
        let source = format!("#version 460\n{HEADER} void main() {{ {body} }}");
        // Before SPIR-V 1.4 there is no `OpCopyLogical`, and glslang copies member by member.
        for version in ["vulkan1.1", "vulkan1.2"] {
            let shader = glslang(vk::ShaderStageFlags::COMPUTE, &source, &["--target-env", version]);
            assert_eq!(
                run(&shader),
                Vec::from_iter((0..LANES).map(expected)),
                "{version}: {body}"
            );
        }
    }
}

#[test]
fn an_array_is_not_copied_to_read_an_element() {
    let ir = child(&[("SWIFTLET_DEBUG", "shader-ir")], || assert_values(&UNCOPIED)).stderr;
    let programs = Vec::from_iter(ir.split("Compute shader").skip(1));
    assert_eq!(programs.len(), 2 * UNCOPIED.len());
    for (program, (body, _)) in programs.iter().zip(UNCOPIED.iter().flat_map(|case| [case; 2])) {
        assert!(
            !program.contains("Private") && program.lines().count() < 100,
            "{body}\n{program:.3000}"
        );
    }
}

#[test]
fn a_copy_keeps_its_values_when_it_or_its_original_changes() {
    assert_values(&COPIED);
}

#[test]
fn an_array_that_a_function_returns_outlives_its_next_call() {
    let source = "uint[300] row(uint i) { return rows[i]; }
        uint spread(const in uint x[300], const in uint y[300]) { return 1000 * x[ID] + y[ID]; }
        void main() { results[ID] = spread(row(1), row(2)); }";
    let expected = (0..LANES).map(|id| 1000 * (300 + id) + 600 + id);
    assert_eq!(run(&comp(&format!("{HEADER}{source}"))), Vec::from_iter(expected));
}

#[test]
fn a_variable_that_starts_as_zeros_and_then_takes_a_loaded_array() {
    let module = "OpCapability Shader \n OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %id \n OpExecutionMode %main LocalSize 16 1 1
        OpDecorate %id BuiltIn LocalInvocationIndex \n OpDecorate %List ArrayStride 4
        OpDecorate %Block Block \n OpMemberDecorate %Block 0 Offset 0
        OpDecorate %results DescriptorSet 0 \n OpDecorate %results Binding 0
        OpDecorate %rows DescriptorSet 0 \n OpDecorate %rows Binding 2
        %void = OpTypeVoid \n %fn = OpTypeFunction %void \n %uint = OpTypeInt 32 0
        %0 = OpConstant %uint 0 \n %1024 = OpConstant %uint 1024 \n %List = OpTypeArray %uint %1024
        %Block = OpTypeStruct %List \n %zeros = OpConstantNull %List \n %to_id = OpTypePointer Input %uint
        %to_block = OpTypePointer StorageBuffer %Block \n %to_list = OpTypePointer StorageBuffer %List
        %to_word = OpTypePointer StorageBuffer %uint \n %to_own = OpTypePointer Function %List
        %to_own_word = OpTypePointer Function %uint \n %id = OpVariable %to_id Input
        %results = OpVariable %to_block StorageBuffer \n %rows = OpVariable %to_block StorageBuffer
        %main = OpFunction %void None %fn \n %entry = OpLabel \n %own = OpVariable %to_own Function %zeros
        %i = OpLoad %uint %id \n %from = OpAccessChain %to_list %rows %0 \n %all = OpLoad %List %from
        OpStore %own %all \n %element = OpAccessChain %to_own_word %own %i \n %value = OpLoad %uint %element
        %to = OpAccessChain %to_word %results %0 %i \n OpStore %to %value \n OpReturn \n OpFunctionEnd";
    let output = child(&[("SWIFTLET_DEBUG", "shader-ir")], || {
        assert_eq!(
            run(&assemble(vk::ShaderStageFlags::COMPUTE, "1.3", module)),
            Vec::from_iter(0..LANES)
        );
    });
    let ir = output.stderr;
    assert!(
        ir.contains("Load(Buffer)") && !ir.contains("Private") && !ir.contains("loop"),
        "{ir}"
    );
}
