//! Modules in assembly go through the whole compiler.

mod assembler;
mod bad_input;
mod debug_information;
mod interface;
mod results;
mod specialisation;
mod waiting;

use std::sync::Arc;

use self::assembler::assemble;
use crate::ir::ShaderStage;
use crate::layout::{BindingInfo, DescriptorType, PipelineLayout, SetLayout};
use crate::shader::{Constants, EntryPoint, Error, Options, Shader, Source};

/// Types and constants that most tests need.
const COMMON: &str = "
    %void = OpTypeVoid; %fn = OpTypeFunction %void; %bool = OpTypeBool; %uint = OpTypeInt 32 0
    %float = OpTypeFloat 32; %vec2 = OpTypeVector %float 2; %vec4 = OpTypeVector %float 4
    %0 = OpConstant %uint 0; %1 = OpConstant %uint 1; %2 = OpConstant %uint 2; %3 = OpConstant %uint 3
    %10 = OpConstant %uint 10; %one = OpConstant %float 1.0";

/// A compute shader whose `main` starts with `%x` loaded from the first word of a buffer, and has `%p0` and `%p1`
/// pointing to the first two. `%int_fn` is the type of a function from an integer to an integer.
#[derive(Default)]
struct Compute<'a> {
    header: &'a str,
    globals: &'a str,
    locals: &'a str,
    body: &'a str,
    functions: &'a str,
}

impl Compute<'_> {
    fn words(&self) -> Vec<u32> {
        let Self {
            header,
            globals,
            locals,
            body,
            functions,
        } = self;
        assemble(&format!(
            r#"OpCapability Shader; %glsl = OpExtInstImport "GLSL.std.450"; OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main"; OpExecutionMode %main LocalSize 1 1 1; {header}
            OpDecorate %words ArrayStride 4; OpDecorate %Block Block; OpMemberDecorate %Block 0 Offset 0
            OpDecorate %buffer DescriptorSet 0; OpDecorate %buffer Binding 0; {COMMON}
            %int_fn = OpTypeFunction %uint %uint; %words = OpTypeRuntimeArray %uint; %Block = OpTypeStruct %words
            %block_ptr = OpTypePointer StorageBuffer %Block; %word_ptr = OpTypePointer StorageBuffer %uint
            %buffer = OpVariable %block_ptr StorageBuffer; {globals}
            %main = OpFunction %void 0 %fn; %entry = OpLabel; {locals}
            %p0 = OpAccessChain %word_ptr %buffer %0 %0; %p1 = OpAccessChain %word_ptr %buffer %0 %1
            %x = OpLoad %uint %p0; {body}; OpReturn; OpFunctionEnd; {functions}"#
        ))
    }

    fn compile(&self) -> Result<Shader, Error> {
        compile(&self.words(), ShaderStage::Compute)
    }
}

fn compile(words: &[u32], stage: ShaderStage) -> Result<Shader, Error> {
    source(words, stage, Constants::default(), Options::default()).compile()
}

/// The layout has a storage buffer at binding 0.
fn source(words: &[u32], stage: ShaderStage, constants: Constants, options: Options) -> Source<'static> {
    let buffer = BindingInfo {
        number: 0,
        ty: DescriptorType::StorageBuffer,
        count: 1,
        stride: 16,
    };
    let layout = PipelineLayout::of_sets(vec![SetLayout::new([buffer]).map(Arc::new)]);
    Source::new(
        EntryPoint {
            words: words.to_vec().into(),
            name: "main".into(),
            stage,
            layout,
            options,
        },
        constants,
    )
}

/// Runs `test` with the stack that the compiler asks for.
fn with_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new()
        .stack_size(Shader::STACK_SIZE)
        .spawn(test)
        .unwrap()
        .join()
        .unwrap();
}

/// `depth` ifs inside one another, the innermost of which stores 10.
fn nested_ifs(depth: usize) -> String {
    let open =
        (0..depth).map(|i| format!("OpSelectionMerge %m{i} 0; OpBranchConditional %c %t{i} %m{i}; %t{i} = OpLabel;"));
    let close = (0..depth).rev().map(|i| format!("OpBranch %m{i}; %m{i} = OpLabel;"));
    format!(
        "%c = OpULessThan %bool %x %2; {} OpStore %p0 %10; {}",
        open.collect::<String>(),
        close.collect::<String>()
    )
}
