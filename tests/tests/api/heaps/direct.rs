//! `SPV_EXT_descriptor_heap`: shaders that find descriptors and data in the heaps by themselves.

use super::*;

/// The instructions that the assembler lacks, with their opcodes, and whether each has a result type.
const NEWER: [(&str, u32, bool); 8] = [
    ("OpTypeUntypedPointerKHR", 4417, false),
    ("OpUntypedVariableKHR", 4418, true),
    ("OpUntypedAccessChainKHR", 4419, true),
    ("OpTypeBufferEXT", 5115, false),
    ("OpBufferPointerEXT", 5119, true),
    ("OpUntypedImageTexelPointerEXT", 5126, true),
    ("OpMemberDecorateIdEXT", 5127, false),
    ("OpConstantSizeOfEXT", 5129, true),
];

/// A line with any of those instructions spelt as raw words.
fn spelt_out(line: &str) -> String {
    let (result, instruction) = line.split_once('=').unwrap_or(("", line));
    let mut words = Vec::from_iter(instruction.split_whitespace());
    let Some(&(_, opcode, is_typed)) = NEWER.iter().find(|(name, ..)| words.first() == Some(name)) else {
        return line.to_owned();
    };
    let mut separator = "";
    if !result.is_empty() {
        words.insert(1 + usize::from(is_typed), result.trim());
        // Otherwise the words may be taken for optional operands of the instruction before.
        separator = "OpNoLine";
    }
    format!(
        "{separator} !{} {}",
        (words.len() as u32) << 16 | opcode,
        words[1..].join(" ")
    )
}

/// A shader of four invocations, each of which stores the `%result` of its body. `%id` is the invocation's index.
///
/// `%Buffers`, `%Textures` and `%Images` have an element for each slot, and `%Samplers` two.
fn direct(body: &str) -> Shader {
    let text = format!(
        r#"OpCapability Shader
        OpCapability !4473 ; UntypedPointersKHR
        OpCapability !5128 ; DescriptorHeapEXT
        OpExtension "SPV_KHR_untyped_pointers"
        OpExtension "SPV_EXT_descriptor_heap"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %resources %samplers %index
        OpExecutionMode %main LocalSize 4 1 1
        OpDecorate %index BuiltIn LocalInvocationIndex
        OpDecorate %samplers BuiltIn !5122 ; SamplerHeapEXT
        OpDecorate %resources BuiltIn !5123 ; ResourceHeapEXT
        OpDecorate %Words ArrayStride 4
        OpDecorate %Block Block
        OpMemberDecorate %Block 0 Offset 0
        OpDecorate %Buffers ArrayStride 64
        OpDecorateId %Textures !5124 %image_size ; ArrayStrideIdEXT
        OpDecorateId %Images !5124 %image_size
        OpDecorateId %Samplers !5124 %sampler_size
        OpMemberDecorate %Material 0 Offset 0
        OpMemberDecorateIdEXT %Material 1 !5125 %image_size
        %void = OpTypeVoid
        %Main = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %uvec2 = OpTypeVector %uint 2
        %vec2 = OpTypeVector %float 2
        %vec4 = OpTypeVector %float 4
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %two = OpConstant %uint 2
        %last = OpConstant %uint {RESULTS}
        %huge = OpConstant %uint 0x4000000
        %origin = OpConstantNull %uvec2
        %base = OpConstant %float 0
        %beyond = OpConstant %float 1.25
        %outside = OpConstantComposite %vec2 %beyond %beyond
        %Words = OpTypeRuntimeArray %uint
        %Block = OpTypeStruct %Words
        %Sampler = OpTypeSampler
        %Texture = OpTypeImage %float 2D 0 0 0 1 Unknown
        %Image = OpTypeImage %uint 2D 0 0 0 2 R32ui
        %Combined = OpTypeSampledImage %Texture
        %Buffer = OpTypeBufferEXT !12
        %image_size = OpConstantSizeOfEXT %uint %Texture
        %sampler_size = OpConstantSizeOfEXT %uint %Sampler
        %Buffers = OpTypeRuntimeArray %Buffer
        %Textures = OpTypeRuntimeArray %Texture
        %Images = OpTypeRuntimeArray %Image
        %Samplers = OpTypeRuntimeArray %Sampler
        %Material = OpTypeStruct %float %Texture
        %InHeap = OpTypeUntypedPointerKHR !0
        %InImage = OpTypeUntypedPointerKHR !11
        %InBuffer = OpTypeUntypedPointerKHR !12
        %Input = OpTypePointer Input %uint
        %index = OpVariable %Input Input
        %resources = OpUntypedVariableKHR %InHeap !0
        %samplers = OpUntypedVariableKHR %InHeap !0
        %main = OpFunction %void None %Main
        %entry = OpLabel
        %id = OpLoad %uint %index
        {body}
        %results_descriptor = OpUntypedAccessChainKHR %InHeap %Buffers %resources %last
        %results = OpBufferPointerEXT %InBuffer %results_descriptor
        %own = OpUntypedAccessChainKHR %InBuffer %Block %results %zero %id
        OpStore %own %result
        OpReturn
        OpFunctionEnd"#
    );
    let lines = Vec::from_iter(text.lines().map(spelt_out));
    assemble(vk::ShaderStageFlags::COMPUTE, "1.5", &lines.join("\n")).mapped(&[])
}

/// Reads the first word of the buffer at `%slot`.
const READ_SLOT: &str = "%descriptor = OpUntypedAccessChainKHR %InHeap %Buffers %resources %slot
    %buffer = OpBufferPointerEXT %InBuffer %descriptor
    %result = OpLoad %uint %buffer";

/// Invocation 0 reads slot 0. The offsets of the others are multiples of 2³².
pub(super) fn far_reader() -> Shader {
    direct(&format!("%slot = OpIMul %uint %id %huge\n{READ_SLOT}"))
}

#[test]
fn each_invocation_reads_the_buffer_at_its_own_index_which_never_wraps() {
    let gpu = Gpu::new();
    let bench = Bench::new(&gpu).with_numbers(&[10, 11, 12, 13, 14]);
    let shader = direct(&format!("%slot = OpIAdd %uint %id %one\n{READ_SLOT}"));
    assert_eq!(bench.run(&shader, &[]), [11, 12, 13, 14]);
    assert_eq!(bench.run(&far_reader(), &[]), [10, 0, 0, 0]);
}

#[test]
fn a_struct_in_a_heap_holds_data_and_an_image() {
    let gpu = Gpu::new();
    let bench = Bench::new(&gpu);
    bench.heaps.resources.write(&[10f32]);
    bench.heaps.image(1, Type::SAMPLED_IMAGE, row(&gpu, &[3.0, 4.0]));
    for (slot, address) in (0..).zip([REPEAT, CLAMP, CLAMP, REPEAT]) {
        bench.heaps.sampler(slot, nearest(address));
    }
    let shader = direct(
        "%material = OpLoad %Material %resources
        %factor = OpCompositeExtract %float %material 0
        %texture = OpCompositeExtract %Texture %material 1
        %element = OpIMul %uint %id %two
        %place = OpUntypedAccessChainKHR %InHeap %Samplers %samplers %element
        %sampler = OpLoad %Sampler %place
        %combined = OpSampledImage %Combined %texture %sampler
        %texel = OpImageSampleExplicitLod %vec4 %combined %outside Lod %base
        %red = OpCompositeExtract %float %texel 0
        %product = OpFMul %float %red %factor
        %result = OpConvertFToU %uint %product",
    );
    assert_eq!(bench.run(&shader, &[]), [30, 40, 40, 30]);
}

#[test]
fn an_atomic_reaches_a_texel_of_an_image_in_a_heap() {
    let gpu = Gpu::new();
    let bench = Bench::new(&gpu);
    let images = [5u32, 6, 7, 8].map(|texel| gpu.image(vk::Format::R32_UINT, 1, 1).write(&[texel]));
    for (slot, image) in (0..).zip(images) {
        bench.heaps.image(slot, Type::STORAGE_IMAGE, image);
    }
    let shader = direct(
        "%descriptor = OpUntypedAccessChainKHR %InHeap %Images %resources %id
        %texel = OpUntypedImageTexelPointerEXT %InImage %Image %descriptor %origin %zero
        %result = OpAtomicIAdd %uint %texel %one %zero %id",
    );
    assert_eq!(bench.run(&shader, &[]), [5, 6, 7, 8]);
    assert_eq!(images.map(|image| image.read::<u32>()[0]), [5, 7, 9, 11]);
}
