//! Each entry point of a module has execution modes of its own.

use super::*;

const COMPUTE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;
const FRAGMENT: vk::ShaderStageFlags = vk::ShaderStageFlags::FRAGMENT;

/// A module whose entry points `a` and `b` both count their invocations in binding 0, then run `body`.
fn counting(stage: vk::ShaderStageFlags, interface: &str, modes: &str, globals: &str, body: &str) -> Shader {
    let model = if stage == COMPUTE { "GLCompute" } else { "Fragment" };
    let entry = |name| {
        format!(
            "%{name} = OpFunction %void None %fn\n%{name}_start = OpLabel\n%{name}_call = OpFunctionCall %void %count\nOpReturn\nOpFunctionEnd"
        )
    };
    let text = format!(
        r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint {model} %a "a" %out {interface}
        OpEntryPoint {model} %b "b" %out {interface}
        {modes}
        OpDecorate %Block Block
        OpMemberDecorate %Block 0 Offset 0
        OpDecorate %out Binding 0
        OpDecorate %out DescriptorSet 0
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %Block = OpTypeStruct %uint
        %block_pointer = OpTypePointer StorageBuffer %Block
        %uint_pointer = OpTypePointer StorageBuffer %uint
        %out = OpVariable %block_pointer StorageBuffer
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        {globals}
        %count = OpFunction %void None %fn
        %start = OpLabel
        %word = OpAccessChain %uint_pointer %out %zero
        %old = OpAtomicIIncrement %uint %word %one %zero
        {body}
        OpReturn
        OpFunctionEnd
        {}
        {}"#,
        entry("a"),
        entry("b")
    );
    assemble(stage, "1.6", &text)
}

#[test]
fn local_size_and_local_size_id() {
    let modes =
        "OpExecutionMode %a LocalSize 2 3 4\nOpExecutionModeId %b LocalSizeId %n %one %n\nOpDecorate %n SpecId 9";
    let gpu = Gpu::new();
    let module = counting(COMPUTE, "", modes, "%n = OpSpecConstant %uint 3", "");
    assert_eq!(run(&gpu, &module.clone().entry(COMPUTE, c"a"))[0], 24);
    assert_eq!(run(&gpu, &module.clone().entry(COMPUTE, c"b"))[0], 9);
    assert_eq!(run(&gpu, &module.entry(COMPUTE, c"b").constant(9, 5))[0], 25);
}

#[test]
fn the_workgroup_size_built_in_overrides_local_size() {
    let modes = "OpExecutionMode %a LocalSize 2 3 4
        OpExecutionMode %b LocalSize 1 1 1
        OpDecorate %size BuiltIn WorkgroupSize
        OpDecorate %n SpecId 0";
    let globals = "%uvec3 = OpTypeVector %uint 3\n%n = OpSpecConstant %uint 3\n%size = OpSpecConstantComposite %uvec3 %one %n %one";
    assert_eq!(
        run(
            &Gpu::new(),
            &counting(COMPUTE, "", modes, globals, "")
                .entry(COMPUTE, c"a")
                .constant(0, 7)
        )[0],
        7
    );
}

/// Draws at depth 0.5 over a 2 by 2 buffer cleared to `clear`. Returns the invocations and the depth left.
fn draw(shader: &Shader, clear: f32) -> (u32, f32) {
    let gpu = Gpu::new();
    let (depth, counter) = (
        gpu.image(vk::Format::D32_SFLOAT, 2, 2).write(&[clear; 4]),
        gpu.zeroed(4),
    );
    let pass = Pass::new(&[]).depth(depth).load();
    gpu.run_draw(
        &pass,
        &Graphics::new(&pass, &[&fullscreen(), shader]),
        &[counter.storage()],
        3,
    );
    (counter.read::<u32>()[0], depth.read::<f32>()[3])
}

const UPPER_LEFT: &str = "OpExecutionMode %a OriginUpperLeft\nOpExecutionMode %b OriginUpperLeft";

#[test]
fn early_fragment_tests_skip_only_their_own_entry_point() {
    let module = counting(
        FRAGMENT,
        "",
        &format!("{UPPER_LEFT}\nOpExecutionMode %b EarlyFragmentTests"),
        "",
        "",
    );
    assert_eq!(draw(&module.clone().entry(FRAGMENT, c"a"), 0.25), (4, 0.25));
    assert_eq!(draw(&module.clone().entry(FRAGMENT, c"b"), 0.25), (0, 0.25));
    assert_eq!(draw(&module.entry(FRAGMENT, c"b"), 1.0), (4, 0.5));
}

#[test]
fn written_depth_is_the_one_tested_in_every_depth_mode() {
    for (mode, written, clear, left) in [
        ("", 0.125, 0.25, 0.125),
        ("DepthLess", 0.125, 0.25, 0.125),
        ("DepthGreater", 0.875, 0.75, 0.75),
        ("DepthGreater", 0.625, 0.75, 0.625),
        ("DepthUnchanged", 0.5, 0.75, 0.5),
    ] {
        let promise = if mode.is_empty() {
            String::new()
        } else {
            format!("OpExecutionMode %b {mode}")
        };
        let modes = format!(
            "{UPPER_LEFT}\nOpExecutionMode %a DepthReplacing\nOpExecutionMode %b DepthReplacing\n{promise}
            OpDecorate %depth BuiltIn FragDepth"
        );
        let globals = format!(
            "%float = OpTypeFloat 32\n%pointer = OpTypePointer Output %float
            %depth = OpVariable %pointer Output\n%written = OpConstant %float {written}"
        );
        let module = counting(FRAGMENT, "%depth", &modes, &globals, "OpStore %depth %written");
        assert_eq!(draw(&module.entry(FRAGMENT, c"b"), clear), (4, left), "{mode}");
    }
}

#[test]
fn the_origin_is_at_the_upper_left() {
    let gpu = Gpu::new();
    let target = gpu.image(vk::Format::R32G32_SFLOAT, 1, 2);
    let pass = Pass::new(&[target]);
    let shader = frag("layout(location = 0) out vec2 c; void main() { c = gl_FragCoord.xy; }");
    gpu.run_draw(&pass, &Graphics::new(&pass, &[&fullscreen(), &shader]), &[], 3);
    assert_eq!(target.read::<[f32; 2]>(), [[0.5, 0.5], [0.5, 1.5]]);
}

#[test]
fn origin_lower_left_is_refused_by_name() {
    let output = child(&[], || {
        let gpu = Gpu::new();
        let module = counting(
            FRAGMENT,
            "",
            "OpExecutionMode %a OriginUpperLeft\nOpExecutionMode %b OriginLowerLeft",
            "",
            "",
        );
        let pass = Pass::new(&[gpu.image(vk::Format::R8_UNORM, 1, 1)]);
        let state = Graphics::new(&pass, &[&fullscreen(), &module.entry(FRAGMENT, c"b")]);
        assert!(
            gpu.try_graphics(&state, gpu.bindings(&[gpu.zeroed(4).storage()]))
                .is_err()
        );
        gpu.messages()
    });
    assert!(
        output.value.contains("OriginLowerLeft") && output.stderr.contains("OriginLowerLeft"),
        "{output:?}"
    );
}
