//! What compiled shaders compute.

use super::*;
use crate::ir::Op;
use crate::passes::tests::interpreter;

/// The first word of the buffer after a run from each input.
fn outputs<const N: usize>(shader: Compute, inputs: [u32; N]) -> [u32; N] {
    let shader = shader.compile().unwrap();
    inputs.map(|input| interpreter::run(shader.program(), &[input, 100])[0])
}

#[test]
fn a_switch_falls_through_its_default_and_merges_phis() {
    let body = "
        OpSelectionMerge %end 0; OpSwitch %x %default 1 %a 2 %b 3 %end 4 %a
        %b = OpLabel; %from_b = OpPhi %uint %3 %entry %later %default; OpBranch %end
        %a = OpLabel; %is_four = OpUGreaterThan %bool %x %3; OpBranchConditional %is_four %end %default
        %default = OpLabel; %base = OpPhi %uint %0 %entry %10 %a; %later = OpIAdd %uint %base %10; OpBranch %b
        %end = OpLabel; %result = OpPhi %uint %from_b %b %1 %entry %2 %a; OpStore %p0 %result";
    assert_eq!(
        outputs(
            Compute {
                body,
                ..Compute::default()
            },
            [0, 1, 2, 3, 4]
        ),
        [10, 20, 3, 1, 2]
    );
}

#[test]
fn phis_swap_in_parallel_and_outlive_their_loop() {
    let body = "
        OpBranch %head
        %head = OpLabel; %a = OpPhi %uint %0 %entry %b %latch; %b = OpPhi %uint %1 %entry %sum %latch
        %i = OpPhi %uint %0 %entry %next %latch; %more = OpULessThan %bool %i %x
        OpLoopMerge %end %latch 0; OpBranchConditional %more %body %end
        %body = OpLabel; %sum = OpIAdd %uint %a %b; OpBranch %latch
        %dead = OpLabel; OpUnreachable
        %latch = OpLabel; %next = OpIAdd %uint %i %1; OpBranch %head
        %end = OpLabel; OpStore %p0 %a";
    assert_eq!(
        outputs(
            Compute {
                body,
                ..Compute::default()
            },
            [0, 1, 2, 10]
        ),
        [0, 1, 1, 55]
    );
}

#[test]
fn a_call_returns_early_from_inside_a_loop() {
    let functions = "
        %root = OpFunction %uint 0 %int_fn; %n = OpFunctionParameter %uint; %start = OpLabel; OpBranch %head
        %head = OpLabel; %i = OpPhi %uint %0 %start %next %latch; %more = OpULessThan %bool %i %10
        OpLoopMerge %end %latch 0; OpBranchConditional %more %body %end
        %body = OpLabel; %square = OpIMul %uint %i %i; %found = OpUGreaterThanEqual %bool %square %n
        OpSelectionMerge %on 0; OpBranchConditional %found %early %on
        %early = OpLabel; OpReturnValue %i
        %on = OpLabel; OpBranch %latch
        %latch = OpLabel; %next = OpIAdd %uint %i %1; OpBranch %head
        %end = OpLabel; OpReturnValue %n; OpFunctionEnd";
    let body = "%y = OpFunctionCall %uint %root %x; %z = OpFunctionCall %uint %root %y; OpStore %p0 %z";
    assert_eq!(
        outputs(
            Compute {
                body,
                functions,
                ..Compute::default()
            },
            [0, 16, 81, 82]
        ),
        [0, 2, 3, 82]
    );
}

#[test]
fn a_variable_pointer_is_chosen_at_run_time() {
    let body = "
        %c = OpIEqual %bool %x %1; %p = OpSelect %word_ptr %c %p1 %p0; %v = OpLoad %uint %p
        %steps = OpPtrDiff %uint %p %p0; %sum = OpIAdd %uint %v %steps; OpStore %p0 %sum";
    assert_eq!(
        outputs(
            Compute {
                body,
                ..Compute::default()
            },
            [1, 7]
        ),
        [101, 7]
    );
}

#[test]
fn a_row_major_matrix_is_read_by_its_decorations() {
    let shader = Compute {
        header: "OpDecorate %M Block; OpMemberDecorate %M 0 Offset 4; OpMemberDecorate %M 0 RowMajor
                 OpMemberDecorate %M 0 MatrixStride 12; OpDecorate %m DescriptorSet 0; OpDecorate %m Binding 0",
        globals: "%mat2 = OpTypeMatrix %vec2 2; %M = OpTypeStruct %mat2; %M_ptr = OpTypePointer StorageBuffer %M
                  %column_ptr = OpTypePointer StorageBuffer %vec2; %m = OpVariable %M_ptr StorageBuffer
                  %uvec2 = OpTypeVector %uint 2",
        body: "%at = OpAccessChain %column_ptr %m %0 %x; %column = OpLoad %vec2 %at; %bits = OpBitcast %uvec2 %column
               %top = OpCompositeExtract %uint %bits 0; %bottom = OpCompositeExtract %uint %bits 1
               OpStore %p0 %top; OpStore %p1 %bottom",
        ..Compute::default()
    };
    assert_eq!(
        interpreter::run(shader.compile().unwrap().program(), &[1, 11, 12, 0, 21, 22])[..2],
        [12, 22]
    );
}

#[test]
fn a_large_array_is_zeroed_and_copied_by_loops() {
    let shader = Compute {
        globals: "%n = OpConstant %uint 65536; %big = OpTypeArray %uint %n; %big_ptr = OpTypePointer Function %big
                  %element_ptr = OpTypePointer Function %uint; %zeros = OpConstantNull %big",
        locals: "%a = OpVariable %big_ptr Function %zeros; %b = OpVariable %big_ptr Function",
        body: "%at = OpAccessChain %element_ptr %a %x; OpStore %at %10; %whole = OpLoad %big %a; OpStore %at %1
               OpStore %b %whole; %there = OpAccessChain %element_ptr %b %3; %v = OpLoad %uint %there; OpStore %p0 %v",
        ..Compute::default()
    };
    assert!(shader.compile().unwrap().program().value_count() < 100);
    assert_eq!(outputs(shader, [3, 4]), [10, 0]);
}

#[test]
fn workgroup_blocks_overlap_only_if_they_are_aliased() {
    let first_block_afterwards = |aliasing: &str| {
        let shader = Compute {
            header: &format!("OpDecorate %W Block; OpMemberDecorate %W 0 Offset 0; {aliasing}"),
            globals: "%W = OpTypeStruct %uint; %W_ptr = OpTypePointer Workgroup %W
                      %shared_ptr = OpTypePointer Workgroup %uint
                      %a = OpVariable %W_ptr Workgroup; %b = OpVariable %W_ptr Workgroup",
            body: "%in_a = OpAccessChain %shared_ptr %a %0; %in_b = OpAccessChain %shared_ptr %b %0
                   OpStore %in_a %1; OpStore %in_b %2; %v = OpLoad %uint %in_a; OpStore %p0 %v",
            ..Compute::default()
        };
        outputs(shader, [0])
    };
    assert_eq!(first_block_afterwards(""), [1]);
    assert_eq!(
        first_block_afterwards("OpDecorate %a Aliased; OpDecorate %b Aliased"),
        [2]
    );
}

#[test]
fn a_half_that_is_only_copied_stays_an_integer() {
    let shader = Compute {
        globals: "%half = OpTypeFloat 16; %half_ptr = OpTypePointer StorageBuffer %half",
        body: "%from = OpBitcast %half_ptr %p0; %to = OpBitcast %half_ptr %p1; %h = OpLoad %half %from; OpStore %to %h",
        ..Compute::default()
    };
    let shader = shader.compile().unwrap();
    assert!(!shader.program().to_string().contains("F16"), "{}", shader.program());
    assert_eq!(interpreter::run(shader.program(), &[0x7c01, 0]), [0x7c01, 0x7c01]);
}

#[test]
fn frexp_and_ldexp_reach_denormals() {
    let shader = |body| Compute {
        globals: "%Parts = OpTypeStruct %float %uint",
        body,
        ..Compute::default()
    };
    let exponent = "%f = OpBitcast %float %x; %parts = OpExtInst %Parts %glsl FrexpStruct %f
                    %e = OpCompositeExtract %uint %parts 1; OpStore %p0 %e";
    assert_eq!(
        outputs(shader(exponent), [0, 8f32.to_bits(), 1]),
        [0, 4, -148i32 as u32]
    );
    let power = "%f = OpExtInst %float %glsl Ldexp %one %x; %bits = OpBitcast %uint %f; OpStore %p0 %bits";
    assert_eq!(
        outputs(shader(power), [3, -149i32 as u32, 1000]),
        [8f32.to_bits(), 1, f32::INFINITY.to_bits()]
    );
}

#[test]
fn annotations_and_unknown_non_semantic_sets_change_nothing() {
    let plain = Compute {
        body: "%y = OpIAdd %uint %x %1; OpStore %p0 %y",
        ..Compute::default()
    };
    let annotated = Compute {
        header: r#"OpExtension "SPV_GOOGLE_user_type"; %set = OpExtInstImport "NonSemantic.Other"; %file = OpString "a"
                   OpDecorateString %buffer UserTypeGOOGLE "rwbuffer"; OpMemberDecorateString %Block 0 UserSemantic "A"
                   OpDecorateId %buffer CounterBuffer %buffer; OpDecorate %group Restrict; %group = OpDecorationGroup
                   OpGroupDecorate %group %buffer"#,
        body: "OpLine %file 1 1; %y = OpIAdd %uint %x %1; %note = OpExtInst %void %set 5 %y; OpStore %p0 %y",
        ..Compute::default()
    };
    assert_eq!(
        annotated.compile().unwrap().program().to_string(),
        plain.compile().unwrap().program().to_string()
    );
}

#[test]
fn prints_and_lines_are_kept_only_for_the_sanitizer() {
    let shader = Compute {
        header: r#"%set = OpExtInstImport "NonSemantic.DebugPrintf"; %file = OpString "a.comp"; %format = OpString "%u""#,
        body: "OpLine %file 12 0; %print = OpExtInst %void %set 1 %format %x",
        ..Compute::default()
    };
    assert_eq!(shader.compile().unwrap().program().body.nodes, []);
    let options = Options {
        check: true,
        ..Options::default()
    };
    let checked = source(&shader.words(), ShaderStage::Compute, Constants::default(), options)
        .compile()
        .unwrap();
    let strings = &checked.program().strings;
    let mut prints = Vec::new();
    checked.program().body.for_each_inst(&mut |inst| {
        if let Op::Print(format) = inst.op {
            prints.push(format!(
                "{}:{}: {}",
                strings[inst.position.file as usize], inst.position.line, strings[format as usize]
            ));
        }
    });
    assert_eq!(prints, ["a.comp:12: %u"]);
}

#[test]
fn nesting_up_to_the_limit_fits_the_stack() {
    with_stack(|| {
        assert_eq!(
            outputs(
                Compute {
                    body: &nested_ifs(1020),
                    ..Compute::default()
                },
                [1, 5]
            ),
            [10, 5]
        )
    });
}
