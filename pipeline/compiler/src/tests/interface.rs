//! Which words the inputs and outputs of a shader become.

use super::*;
use crate::ir::{Interpolation, Op, Sampling, Word, WordSet, XfbOutput};

fn shader(model: &str, stage: ShaderStage, header: &str, globals: &str, body: &str) -> Shader {
    let text = format!(
        r#"OpCapability Shader; OpMemoryModel Logical GLSL450; OpEntryPoint {model} %main "main" %in %out; {header}
        {COMMON}; {globals}; %main = OpFunction %void 0 %fn; %entry = OpLabel; {body}; OpReturn; OpFunctionEnd"#
    );
    compile(&assemble(&text), stage).unwrap()
}

#[test]
fn members_have_their_own_locations_and_unread_ones_are_dropped() {
    let shader = shader(
        "Fragment",
        ShaderStage::Fragment,
        "OpMemberDecorate %In 0 Location 3; OpMemberDecorate %In 0 Component 2; OpMemberDecorate %In 0 Centroid
         OpMemberDecorate %In 1 BuiltIn FragCoord; OpMemberDecorate %In 2 Location 0; OpMemberDecorate %In 2 Flat
         OpDecorate %out Location 0; OpDecorate %out Index 1",
        "%In = OpTypeStruct %vec2 %vec4 %float; %in_ptr = OpTypePointer Input %In; %in = OpVariable %in_ptr Input
         %out_ptr = OpTypePointer Output %float; %out = OpVariable %out_ptr Output",
        "%all = OpLoad %In %in; %y = OpCompositeExtract %float %all 0 1; OpStore %out %y",
    );
    let info = shader.info();
    assert_eq!(info.inputs.iter().collect::<Vec<_>>(), [Word::location(3, 3)]);
    assert_eq!(info.outputs.iter().collect::<Vec<_>>(), [Word::SECOND_COLOR]);
    assert_eq!(
        info.interpolation_of(Word::location(3, 3)),
        Interpolation {
            sampling: Sampling::Centroid,
            ..Default::default()
        }
    );
    assert!(info.interpolation_of(Word(0)).flat && info.system_values.is_empty());
}

#[test]
fn only_written_or_captured_built_ins_are_outputs() {
    let shader = shader(
        "Vertex",
        ShaderStage::Vertex,
        "OpExecutionMode %main Xfb; OpDecorate %in Location 1; OpDecorate %Out Block; OpDecorate %out XfbBuffer 2
         OpDecorate %out XfbStride 24; OpMemberDecorate %Out 0 BuiltIn Position; OpMemberDecorate %Out 1 BuiltIn PointSize
         OpMemberDecorate %Out 1 Offset 8; OpMemberDecorate %Out 2 BuiltIn ClipDistance",
        "%distances = OpTypeArray %float %2; %Out = OpTypeStruct %vec4 %float %distances
         %in_ptr = OpTypePointer Input %vec4; %in = OpVariable %in_ptr Input; %out_ptr = OpTypePointer Output %Out
         %out = OpVariable %out_ptr Output; %position_ptr = OpTypePointer Output %vec4",
        "%v = OpLoad %vec4 %in; %position = OpAccessChain %position_ptr %out %0; OpStore %position %v",
    );
    let info = shader.info();
    let expected = (0..4)
        .map(|component| Word::POSITION.plus(component))
        .chain([Word::POINT_SIZE]);
    assert_eq!(info.outputs, expected.collect());
    assert_eq!(
        info.xfb_outputs,
        [XfbOutput {
            word: Word::POINT_SIZE,
            stream: 0,
            buffer: 2,
            offset: 8
        }]
    );
    assert_eq!(info.xfb_strides, [0, 0, 24, 0]);
}

#[test]
fn tessellation_control_indexes_vertices_and_words_at_run_time() {
    let shader = shader(
        "TessellationControl",
        ShaderStage::TessellationControl,
        "OpExecutionMode %main OutputVertices 2; OpDecorate %in BuiltIn InvocationId; OpDecorate %out Location 4",
        "%three = OpTypeArray %float %3; %vertices = OpTypeArray %three %2; %in_ptr = OpTypePointer Input %uint
         %in = OpVariable %in_ptr Input; %out_ptr = OpTypePointer Output %vertices; %out = OpVariable %out_ptr Output
         %float_ptr = OpTypePointer Output %float",
        "%id = OpLoad %uint %in; %at = OpAccessChain %float_ptr %out %id %id; OpStore %at %one",
    );
    let mut ops = Vec::new();
    shader
        .program()
        .body
        .for_each_inst(&mut |inst| ops.push(inst.op.clone()));
    assert_eq!(
        ops.last(),
        Some(&Op::OutputAt {
            first: Word::location(4, 0),
            count: 9
        })
    );
    assert_eq!(shader.info().tessellation.output_vertices, Some(2));
}

#[test]
fn a_pointer_that_is_cast_to_a_longer_array_stays_among_the_words_of_its_vertex() {
    let shader = shader(
        "TessellationControl",
        ShaderStage::TessellationControl,
        "OpExecutionMode %main OutputVertices 2; OpDecorate %in BuiltIn InvocationId; OpDecorate %out Location 30",
        "%vertices = OpTypeArray %vec4 %2; %in_ptr = OpTypePointer Input %uint; %in = OpVariable %in_ptr Input
         %out_ptr = OpTypePointer Output %vertices; %out = OpVariable %out_ptr Output; %n = OpConstant %uint 1000
         %long = OpTypeArray %float %n; %long_ptr = OpTypePointer Output %long; %vec4_ptr = OpTypePointer Output %vec4
         %float_ptr = OpTypePointer Output %float",
        "%id = OpLoad %uint %in; %own = OpAccessChain %vec4_ptr %out %id; %cast = OpBitcast %long_ptr %own
         %at = OpAccessChain %float_ptr %cast %id; OpStore %at %one",
    );
    assert_eq!(
        shader.info().outputs,
        WordSet::range(Word::location(30, 0), Word::POSITION)
    );
}
