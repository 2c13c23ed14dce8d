//! Each kind of bad module is refused with a message that says what is wrong, and where.

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use spirv::Op;

use super::*;
use crate::spirv::{Limit, Problem, check};

/// The offset of the last instruction `op`.
fn last(words: &[u32], op: Op) -> usize {
    let offsets = std::iter::successors(Some(5), |&at| {
        Some(at + (words[at] >> 16) as usize).filter(|&at| at < words.len())
    });
    offsets.filter(|&at| words[at] & 0xffff == op as u32).last().unwrap()
}

/// The shader must be refused at its last instruction `op`.
#[track_caller]
fn assert_refused(shader: Compute, op: Op, reason: &str) {
    let message = shader.compile().unwrap_err().to_string();
    let place = last(&shader.words(), op);
    assert!(
        message.starts_with(&format!("SPIR-V: Op{op:?} at word {place}: ")) && message.contains(reason),
        "{message}"
    );
}

fn body(body: &str) -> Compute<'_> {
    Compute {
        body,
        ..Compute::default()
    }
}

fn header(header: &str) -> Compute<'_> {
    Compute {
        header,
        ..Compute::default()
    }
}

#[track_caller]
fn assert_over(limit: Limit, shader: Compute) {
    assert_eq!(shader.compile().unwrap_err().problem(), &Problem::Limit(limit));
}

#[test]
fn a_bad_header_is_refused() {
    let with = |index: usize, word| {
        let mut words = body("").words();
        words[index] = word;
        check(&words).unwrap_err().problem().clone()
    };
    assert_eq!(with(0, 7), Problem::Magic(7));
    assert_eq!(with(1, 0x0001_0700), Problem::Version(1, 7));
    assert_eq!(with(3, u32::MAX), Problem::Limit(Limit::IdBound));
    assert_eq!(with(5, Op::Capability as u32), Problem::ZeroWordCount);
}

#[test]
fn a_module_cut_anywhere_is_refused() {
    let words = body("OpStore %p1 %x").words();
    assert_eq!(check(&words), Ok(()));
    assert!((0..words.len()).all(|length| check(&words[..length]).is_err()));
    let store = last(&words, Op::Store);
    let expected = format!(
        "SPIR-V: OpStore at word {store}: the module is truncated: the instruction has 3 words, but only 2 remain"
    );
    assert_eq!(check(&words[..store + 2]).unwrap_err().to_string(), expected);
}

#[test]
fn trailing_words_are_refused() {
    let words = body("").words();
    for extra in [0, 1 << 16, u32::MAX] {
        let error = check(&[&words[..], &[extra]].concat()).unwrap_err();
        assert_eq!(
            (error.problem(), error.site().unwrap().offset as usize),
            (&Problem::TrailingWords, words.len())
        );
    }
}

#[test]
fn operands_must_follow_the_grammar() {
    assert_refused(body("%y = OpIAdd %uint %x"), Op::IAdd, "wrong operand count");
    assert_refused(body("%y = OpIAdd %uint %x %x %x"), Op::IAdd, "wrong operand count");
    assert_refused(
        body("%y = OpExtInst %uint %glsl UMin %x"),
        Op::ExtInst,
        "wrong operand count",
    );
    assert_refused(
        header("OpName %main 1094795585"),
        Op::Name,
        "a string is not terminated",
    );
    assert_refused(body("%y = OpIAdd %uint %x 9999"), Op::IAdd, "id %9999 is out of range");
    assert_refused(body("%y = OpIAdd %uint %x %nothing"), Op::IAdd, "is not defined");
    assert_refused(body("%x = OpIAdd %uint %1 %1"), Op::IAdd, "is defined twice");
}

#[test]
fn types_must_fit() {
    assert_refused(body("%y = OpFAdd %uint %x %x"), Op::FAdd, "wrong type");
    assert_refused(body("%y = OpIAdd %float %x %x"), Op::IAdd, "wrong type");
    assert_refused(body("%y = OpIAdd %uint %x %uint"), Op::IAdd, "must be a value");
    assert_refused(body("%y = OpLoad %uint %x"), Op::Load, "must be a pointer");
    assert_refused(body("OpStore %p0 %one"), Op::Store, "wrong type");
    assert_refused(
        body("%y = OpCompositeExtract %uint %x 0"),
        Op::CompositeExtract,
        "outside its composite",
    );
}

#[test]
fn unsupported_features_are_refused_by_name() {
    assert_refused(
        header("OpCapability Kernel"),
        Op::Capability,
        "capability Kernel is not supported",
    );
    assert_refused(
        header("OpExtension \"SPV_\x1b\""),
        Op::Extension,
        r#"extension "SPV_\u{1b}" is not supported"#,
    );
    assert_refused(
        header(r#"%cl = OpExtInstImport "OpenCL.std""#),
        Op::ExtInstImport,
        "OpenCL.std",
    );
    assert_refused(
        header("OpExecutionMode %main OriginLowerLeft"),
        Op::ExecutionMode,
        "OriginLowerLeft",
    );
    assert_refused(body("OpTerminateRayNV"), Op::TerminateRayNV, "not supported");
    assert_refused(body("OpEmitVertex"), Op::EmitVertex, "not allowed in this stage");
}

#[test]
fn the_entry_point_and_bindings_must_exist() {
    let error = compile(&body("").words(), ShaderStage::Vertex).unwrap_err();
    assert_eq!(
        error.to_string(),
        r#"SPIR-V: the module has no Vertex entry point named "main""#
    );
    let other = Compute {
        header: "OpDecorate %other Binding 5",
        globals: "%other = OpVariable %block_ptr StorageBuffer",
        body: "%p = OpAccessChain %word_ptr %other %0 %0",
        ..Compute::default()
    };
    assert_refused(other, Op::Variable, "set 0, binding 5 is not in the pipeline layout");
}

#[test]
fn cycles_without_a_loop_are_refused() {
    assert_refused(
        body("%y = OpFunctionCall %void %main"),
        Op::FunctionCall,
        "calls itself",
    );
    let message = body("OpBranch %again; %again = OpLabel; OpBranch %again; %end = OpLabel")
        .compile()
        .unwrap_err();
    assert!(message.to_string().contains("no loop's header"), "{message}");
}

#[test]
fn limits_are_enforced() {
    with_stack(|| assert_over(Limit::Nesting, body(&nested_ifs(1100))));

    let types: String = (0..300).map(|i| format!("%s{} = OpTypeStruct %s{i};", i + 1)).collect();
    assert_over(
        Limit::TypeNesting,
        Compute {
            globals: &format!("%s0 = OpTypeStruct; {types}"),
            ..Compute::default()
        },
    );

    let calls_twice = |i| {
        let calls = ["a", "b"]
            .map(|name| format!("%{name}{i} = OpFunctionCall %void %f{};", i + 1))
            .concat();
        format!(
            "%f{i} = OpFunction %void 0 %fn; %l{i} = OpLabel; {} OpReturn; OpFunctionEnd;",
            if i < 60 { &calls } else { "" }
        )
    };
    let functions: String = (0..=60).map(calls_twice).collect();
    assert_over(
        Limit::InlinedSize,
        Compute {
            functions: &functions,
            ..body("%y = OpFunctionCall %void %f0")
        },
    );

    for (class, limit) in [("Private", Limit::PrivateMemory), ("Workgroup", Limit::SharedMemory)] {
        let globals = format!(
            "%n = OpConstant %uint 2000000000; %big = OpTypeArray %vec4 %n; %ptr = OpTypePointer {class} %big
             %v = OpVariable %ptr {class}"
        );
        assert_over(
            limit,
            Compute {
                globals: &globals,
                ..body("%p = OpAccessChain %ptr %v")
            },
        );
    }
    assert_over(
        Limit::WorkgroupSize,
        header("OpExecutionMode %main LocalSize 65536 65536 65536"),
    );
}

#[test]
fn mutated_modules_give_an_error_or_valid_code() {
    let original = body(&format!(
        "%y = OpExtInst %uint %glsl UMin %x %3; OpStore %p1 %y; {}",
        nested_ifs(3)
    ))
    .words();
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    for _ in 0..5000 {
        let mut words = original.clone();
        let at = rng.next_u32() as usize % words.len();
        words[at] = (words[at] & 0xffff_0000) | (rng.next_u32() % [original[3], 400][at % 2]);
        match compile(&words, ShaderStage::Compute) {
            Ok(shader) => assert_eq!(crate::ir::verify(shader.program()), Ok(())),
            Err(error) => assert!(error.site().is_none_or(|site| (site.offset as usize) < words.len())),
        }
    }
}
