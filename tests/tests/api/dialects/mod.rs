//! SPIR-V as compilers other than glslang's GLSL front end write it, and SPIR-V that is broken.

mod annotations;
mod bad_input;
mod compilers;
mod execution_modes;
mod input_attachments;
mod interface_members;

use swiftlet_tests::*;

/// A compute module that stores 7 in word 1 of binding 0, with room for more text in each section.
#[derive(Clone, Copy, Default)]
struct Module<'a> {
    /// Capabilities, extensions and imports.
    head: &'a str,
    debug: &'a str,
    annotations: &'a str,
    globals: &'a str,
    body: &'a str,
}

impl Module<'_> {
    fn assemble(self) -> Shader {
        let Self {
            head,
            debug,
            annotations,
            globals,
            body,
        } = self;
        let text = format!(
            r#"OpCapability Shader
            {head}
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main"
            OpExecutionMode %main LocalSize 1 1 1
            {debug}
            OpDecorate %Block Block
            OpMemberDecorate %Block 0 Offset 4
            OpDecorate %out Binding 0
            OpDecorate %out DescriptorSet 0
            {annotations}
            %void = OpTypeVoid
            %fn = OpTypeFunction %void
            %uint = OpTypeInt 32 0
            %float = OpTypeFloat 32
            %Block = OpTypeStruct %uint
            %block_pointer = OpTypePointer StorageBuffer %Block
            %uint_pointer = OpTypePointer StorageBuffer %uint
            %out = OpVariable %block_pointer StorageBuffer
            %zero = OpConstant %uint 0
            %seven = OpConstant %uint 7
            {globals}
            %main = OpFunction %void None %fn
            %entry = OpLabel
            %word = OpAccessChain %uint_pointer %out %zero
            %sum = OpIAdd %uint %seven %zero
            OpStore %word %sum
            {body}
            OpReturn
            OpFunctionEnd"#
        );
        assemble(vk::ShaderStageFlags::COMPUTE, "1.3", &text)
    }
}

/// Dispatches one workgroup with two buffers of two words, and returns all four words.
fn run(gpu: &Gpu, shader: &Shader) -> Vec<u32> {
    let buffers = [gpu.zeroed(8), gpu.zeroed(8)];
    gpu.run_compute(shader, &buffers.map(|buffer| buffer.storage()), [1, 1, 1]);
    buffers.iter().flat_map(Buffer::read::<u32>).collect()
}
