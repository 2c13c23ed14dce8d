//! Inputs and outputs that are members of a struct, each with decorations of its own.

use super::*;

/// Reads four floats: the members of one input struct, whose decorations are `members`.
fn fragment(members: [&str; 4]) -> Shader {
    let decorate = |(index, list): (usize, &&str)| {
        list.split(", ")
            .map(|decoration| format!("OpMemberDecorate %In {index} {decoration}\n"))
            .collect::<String>()
    };
    let decorations: String = members.iter().enumerate().map(decorate).collect();
    let text = format!(
        r#"OpCapability Shader
        OpCapability SampleRateShading
        OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main "main" %in %out
        OpExecutionMode %main OriginUpperLeft
        {decorations}
        OpDecorate %In Block
        OpDecorate %out Location 0
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %float = OpTypeFloat 32
        %vec4 = OpTypeVector %float 4
        %In = OpTypeStruct %float %float %float %float
        %in_pointer = OpTypePointer Input %In
        %out_pointer = OpTypePointer Output %vec4
        %in = OpVariable %in_pointer Input
        %out = OpVariable %out_pointer Output
        %main = OpFunction %void None %fn
        %start = OpLabel
        %all = OpLoad %In %in
        %x = OpCompositeExtract %float %all 0
        %y = OpCompositeExtract %float %all 1
        %z = OpCompositeExtract %float %all 2
        %w = OpCompositeExtract %float %all 3
        %color = OpCompositeConstruct %vec4 %x %y %z %w
        OpStore %out %color
        OpReturn
        OpFunctionEnd"#
    );
    assemble(vk::ShaderStageFlags::FRAGMENT, "1.0", &text)
}

/// Passes attribute 0 on as the position, and the four floats of attribute 1 to scattered locations and components.
fn vertex() -> Shader {
    let text = r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main "main" %position %values %built_ins %out
        OpDecorate %position Location 0
        OpDecorate %values Location 1
        OpDecorate %BuiltIns Block
        OpMemberDecorate %BuiltIns 0 BuiltIn PointSize
        OpMemberDecorate %BuiltIns 1 BuiltIn Position
        OpMemberDecorate %BuiltIns 1 Invariant
        OpDecorate %Out Block
        OpMemberDecorate %Out 0 Location 5
        OpMemberDecorate %Out 0 Component 3
        OpMemberDecorate %Out 1 Location 5
        OpMemberDecorate %Out 1 Component 1
        OpMemberDecorate %Out 2 Location 0
        OpMemberDecorate %Out 2 Invariant
        OpMemberDecorate %Out 3 Location 2
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %float = OpTypeFloat 32
        %vec4 = OpTypeVector %float 4
        %one = OpConstant %float 1
        %BuiltIns = OpTypeStruct %float %vec4
        %Out = OpTypeStruct %float %float %float %float
        %in_pointer = OpTypePointer Input %vec4
        %built_in_pointer = OpTypePointer Output %BuiltIns
        %out_pointer = OpTypePointer Output %Out
        %position = OpVariable %in_pointer Input
        %values = OpVariable %in_pointer Input
        %built_ins = OpVariable %built_in_pointer Output
        %out = OpVariable %out_pointer Output
        %main = OpFunction %void None %fn
        %start = OpLabel
        %p = OpLoad %vec4 %position
        %placed = OpCompositeConstruct %BuiltIns %one %p
        OpStore %built_ins %placed
        %v = OpLoad %vec4 %values
        %x = OpCompositeExtract %float %v 0
        %y = OpCompositeExtract %float %v 1
        %z = OpCompositeExtract %float %v 2
        %w = OpCompositeExtract %float %v 3
        %all = OpCompositeConstruct %Out %x %y %z %w
        OpStore %out %all
        OpReturn
        OpFunctionEnd"#;
    assemble(vk::ShaderStageFlags::VERTEX, "1.0", text)
}

const SLOTS: [&str; 4] = [
    "Location 5, Component 3",
    "Location 5, Component 1",
    "Location 0",
    "Location 2",
];

/// Draws a triangle of (position, values) over one pixel of four samples, and returns what each sample got.
fn samples(vertices: [[[f32; 4]; 2]; 3], interpolation: [&str; 4]) -> Vec<[f32; 4]> {
    let gpu = Gpu::new();
    let format = vk::Format::R32G32B32A32_SFLOAT;
    let target = gpu.image_with(image_info(format, 1, 1).samples(vk::SampleCountFlags::TYPE_4));
    let pass = Pass::new(&[target]);
    let members = [0, 1, 2, 3].map(|n| {
        format!("{}, {}", SLOTS[n], interpolation[n])
            .trim_end_matches(", ")
            .to_owned()
    });
    let shaders = [&vertex(), &fragment(members.each_ref().map(String::as_str))];
    let state = Graphics::new(&pass, &shaders).vertex_buffer(32, &[(format, 0), (format, 16)]);
    let pipeline = gpu.graphics(&state, gpu.bindings(&[]));
    let buffer = gpu.buffer(&vertices);
    gpu.submit(|cmd| cmd.render(&pass, || cmd.bind(pipeline).vertices(&[buffer]).draw(3, 1)));
    let fetch = comp(
        "layout(binding = 0) uniform sampler2DMS t;
        layout(binding = 1) buffer B { vec4 v[]; };
        void main() { v[gl_WorkGroupID.x] = round(texelFetch(t, ivec2(0), int(gl_WorkGroupID.x)) * 1024) / 1024; }",
    );
    let sampler = gpu.sampler(vk::SamplerCreateInfo::default());
    let out = gpu.zeroed(64);
    gpu.run_compute(&fetch, &[target.sampled(sampler), out.storage()], [4, 1, 1]);
    out.read()
}

/// A triangle whose left edge is `left` into the pixel, and whose values all equal the distance into the pixel.
fn ramp(left: f32) -> [[[f32; 4]; 2]; 3] {
    [[left, -1.0], [left, 7.0], [4.0, -1.0]].map(|[x, y]| [[x * 2.0 - 1.0, y, 0.0, 1.0], [x; 4]])
}

#[test]
fn location_component_and_built_in() {
    let constant = ramp(0.0).map(|[position, _]| [position, [1.0, 2.0, 3.0, 4.0]]);
    assert_eq!(samples(constant, [""; 4]), [[1.0, 2.0, 3.0, 4.0]; 4]);
}

#[test]
fn flat_and_no_perspective() {
    // The centre weighs the vertices 1/2, 1/4, 1/4 on screen, and 4/7, 1/7, 2/7 in perspective.
    let vertices = [
        [[-1.0, -1.0, 0.0, 1.0], [7.0; 4]],
        [[6.0, -2.0, 0.0, 2.0], [35.0; 4]],
        [[-1.0, 3.0, 0.0, 1.0], [7.0; 4]],
    ];
    assert_eq!(
        samples(vertices, ["", "", "Flat", "NoPerspective"]),
        [[11.0, 11.0, 7.0, 14.0]; 4]
    );
}

#[test]
fn centroid_stays_inside_the_triangle() {
    // Only sample 1, at 0.875, is covered; the centre is not.
    let [centre, _, centroid, _] = samples(ramp(0.75), ["", "", "Centroid", ""])[1];
    assert!(
        centre == 0.5 && (0.75..=1.0).contains(&centroid),
        "{centre} and {centroid}"
    );
}

#[test]
fn sample_is_taken_at_each_sample() {
    let values: Vec<_> = samples(ramp(0.0), ["", "", "", "Sample"])
        .iter()
        .map(|sample| sample[3])
        .collect();
    assert_eq!(values, [0.375, 0.875, 0.125, 0.625]);
}

#[test]
fn hlsl_structs_with_semantics() {
    let shared = "struct V { float4 position : SV_Position; nointerpolation uint id : ID; noperspective float2 uv : TEXCOORD0; };";
    let compile = |stage, main| hlsl(stage, &format!("{shared}{main}"), &["-fhlsl_functionality1"]);
    let place = compile(
        vk::ShaderStageFlags::VERTEX,
        "V main(uint n : SV_VertexID) {
            V v;
            v.uv = float2(n & 2, (n << 1) & 2);
            v.id = n + 40;
            v.position = float4(v.uv * 2 - 1, 0, 1);
            return v;
        }",
    );
    let paint = compile(
        vk::ShaderStageFlags::FRAGMENT,
        "float4 main(V v) : SV_Target { return float4(v.uv, v.id, v.position.x); }",
    );
    let gpu = Gpu::new();
    let target = gpu.image(vk::Format::R32G32B32A32_SFLOAT, 2, 1);
    let pass = Pass::new(&[target]);
    gpu.run_draw(&pass, &Graphics::new(&pass, &[&place, &paint]), &[], 3);
    assert_eq!(
        target.read::<[f32; 4]>(),
        [[0.25, 0.5, 40.0, 0.5], [0.75, 0.5, 40.0, 1.5]]
    );
}
