//! Results at the edges of what the specification defines, where programs still count on one answer.

use swiftlet_tests::*;

/// The value of a float expression over `float x[]`.
fn evaluate(gpu: &Gpu, declarations: &str, expression: &str, x: &[f32], more: &[Binding]) -> f32 {
    let numbers = gpu.buffer(x);
    let source =
        format!("layout(binding = 0) buffer B {{ float x[]; }}; {declarations} void main() {{ x[0] = {expression}; }}");
    gpu.run_compute(&comp(&source), &[&[numbers.storage()], more].concat(), [1; 3]);
    numbers.read()[0]
}

#[test]
fn a_constant_bound_replaces_a_nan() {
    let gpu = Gpu::new();
    for expression in [
        "max(2.0, x[0])",
        "max(x[0], 2.0)",
        "min(2.0, x[0])",
        "clamp(x[0], 2.0, 3.0)",
    ] {
        assert_eq!(evaluate(&gpu, "", expression, &[f32::NAN], &[]), 2.0, "{expression}");
    }
}

#[test]
fn a_hyperbolic_cosine_overflows_with_its_exponential() {
    assert_eq!(evaluate(&Gpu::new(), "", "cosh(x[0])", &[89.414], &[]), f32::INFINITY);
}

#[test]
fn the_nearest_texel_at_the_edge_of_a_cube_is_on_one_face() {
    let gpu = Gpu::new();
    let info = image_info(vk::Format::R32_SFLOAT, 1, 1)
        .array_layers(6)
        .flags(vk::ImageCreateFlags::CUBE_COMPATIBLE);
    let faces = gpu.image_with(info).write(&[0f32, 1.0, 2.0, 3.0, 4.0, 5.0]);
    let sampler = sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::REPEAT).mag_filter(vk::Filter::LINEAR);
    let cube = [faces
        .viewed(|view| view.view_type(vk::ImageViewType::CUBE))
        .sampled(gpu.sampler(sampler))];
    let (uniform, sample) = (
        "layout(binding = 1) uniform samplerCube c;",
        "textureLod(c, vec3(-x[0], 0, x[0]), 1).x",
    );
    // The reciprocals of some of these are rounded up, and those of others down.
    for length in [3.0, 5.0, 7.0, 11.0] {
        assert_eq!(evaluate(&gpu, uniform, sample, &[length], &cube), 4.0, "{length}");
    }
}

#[test]
fn an_srgb_storage_image_is_encoded_and_decoded() {
    let gpu = Gpu::new();
    let image = gpu.image(vk::Format::B8G8R8A8_SRGB, 1, 1);
    let declarations = "layout(binding = 1) writeonly uniform image2D i;
        float store() { imageStore(i, ivec2(0), vec4(x[0], 0, 1, x[0])); return 0; }";
    evaluate(&gpu, declarations, "store()", &[0.8], &[image.storage()]);
    assert_eq!(image.read::<[u8; 4]>(), [[255, 0, 231, 204]]);
    let declarations = "\n#extension GL_EXT_shader_image_load_formatted : require
        layout(binding = 1) readonly uniform image2D i;";
    let red = evaluate(
        &gpu,
        declarations,
        "imageLoad(i, ivec2(x[0])).r",
        &[0.0],
        &[image.storage()],
    );
    assert!((red - 0.7991).abs() < 2e-4, "{red}");
}

#[test]
fn an_unused_alias_with_an_initialiser_zeroes_shared_memory() {
    let text = r#"OpCapability Shader
        OpCapability WorkgroupMemoryExplicitLayoutKHR
        OpExtension "SPV_KHR_workgroup_memory_explicit_layout"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %out %used %unused
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %Block Block
        OpMemberDecorate %Block 0 Offset 0
        OpDecorate %out Binding 0
        OpDecorate %out DescriptorSet 0
        OpDecorate %used Aliased
        OpDecorate %unused Aliased
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %Block = OpTypeStruct %uint
        %buffer = OpTypePointer StorageBuffer %Block
        %shared = OpTypePointer Workgroup %Block
        %null = OpConstantNull %Block
        %out = OpVariable %buffer StorageBuffer
        %used = OpVariable %shared Workgroup
        %unused = OpVariable %shared Workgroup %null
        %main = OpFunction %void None %fn
        %entry = OpLabel
        %before = OpLoad %Block %out
        OpCopyMemory %out %used
        OpStore %used %before
        OpReturn
        OpFunctionEnd"#;
    let gpu = Gpu::new();
    let swap = assemble(vk::ShaderStageFlags::COMPUTE, "1.4", text);
    for _ in 0..2 {
        let word = gpu.buffer(&[7u32]);
        gpu.run_compute(&swap, &[word.storage()], [1; 3]);
        assert_eq!(word.read::<u32>(), [0]);
    }
}

#[test]
fn a_feature_that_the_device_lacks_may_only_be_switched_off() {
    let gpu = Gpu::new();
    // SAFETY: this is the command's type.
    let set: vk::PFN_vkCmdSetCoverageToColorEnableNV = unsafe { gpu.command(c"vkCmdSetCoverageToColorEnableNV") };
    // SAFETY: the command buffer is recording.
    let record = |on| gpu.try_submit(|cmd| unsafe { set(cmd.raw, on) });
    assert_eq!(record(vk::FALSE), Ok(()));
    assert!(record(vk::TRUE).is_err());
    assert!(gpu.messages()[0].contains("VK_NV_fragment_coverage_to_color"));
}

#[test]
fn the_sign_of_a_nan_is_a_number() {
    assert_eq!(evaluate(&Gpu::new(), "", "sign(x[0])", &[f32::NAN], &[]), 0.0);
}
