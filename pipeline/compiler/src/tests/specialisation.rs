//! Specialisation constants.

use super::*;
use crate::passes::tests::interpreter;

/// A shader with the integer constant `%k`, whose id is 7.
fn with_constant(body: &str) -> Compute<'_> {
    Compute {
        header: "OpDecorate %k SpecId 7",
        globals: "%k = OpSpecConstant %uint 2",
        body,
        ..Compute::default()
    }
}

fn specialised(shader: &Compute, constant_id: u32, value: u8) -> Source<'static> {
    let constants = Constants::new([(constant_id, &[value, 0, 0, 0][..])]);
    source(&shader.words(), ShaderStage::Compute, constants, Options::default())
}

/// Runs `then` if `%k` is 1.
fn if_one(then: &str) -> String {
    format!(
        "%c = OpIEqual %bool %k %1; OpSelectionMerge %merge 0; OpBranchConditional %c %then %merge
         %then = OpLabel; {then}; OpBranch %merge; %merge = OpLabel"
    )
}

#[test]
fn specialisation_reaches_operations_and_the_workgroup_size() {
    let shader = Compute {
        header: "OpDecorate %k SpecId 7; OpDecorate %size BuiltIn WorkgroupSize",
        globals: "%k = OpSpecConstant %uint 2; %scaled = OpSpecConstantOp %uint IMul %k %10
                  %uvec3 = OpTypeVector %uint 3; %size = OpSpecConstantComposite %uvec3 %k %scaled %1",
        body: "OpStore %p0 %scaled",
        ..Compute::default()
    };
    let special = specialised(&shader, 7, 5).compile().unwrap();
    let default = shader.compile().unwrap();
    assert_eq!(
        (special.info().local_size, default.info().local_size),
        ([5, 50, 1], [2, 20, 1])
    );
    assert_eq!(interpreter::run(special.program(), &[0]), [50]);
    assert_ne!(special.hash(), default.hash());
}

#[test]
fn a_branch_follows_the_constant_that_is_set() {
    let body = if_one("%sum = OpIAdd %uint %x %k; OpStore %p0 %sum");
    for (constant_id, value, expected) in [(7, 0, 20), (7, 1, 21), (8, 1, 20)] {
        let shader = specialised(&with_constant(&body), constant_id, value)
            .compile()
            .unwrap();
        assert_eq!(interpreter::run(shader.program(), &[20]), [expected]);
    }
}

#[test]
fn code_that_a_constant_rules_out_brings_no_error() {
    let body = if_one("OpStore %p0 %one");
    let shader = with_constant(&body);
    assert!(specialised(&shader, 7, 2).compile().is_ok());
    assert!(specialised(&shader, 7, 1).compile().is_err());
}
