//! Specialisation constants, and the families of sources that differ only in their values.

use super::*;
use crate::passes::tests::interpreter;

/// A shader with the integer constant `%k`, whose id is 7.
fn with_constant(body: &str) -> Compute<'_> {
    Compute { header: "OpDecorate %k SpecId 7", globals: "%k = OpSpecConstant %uint 2", body, ..Compute::default() }
}

fn specialised(shader: &Compute, constant_id: u32, value: u8) -> Source<'static> {
    let entry = vk::SpecializationMapEntry { constant_id, offset: 1, size: 4 };
    let constants = Constants::new(&[entry], &[9, value, 0, 0, 0]);
    source(&shader.words(), vk::ShaderStageFlags::COMPUTE, constants, Options::default())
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
    let (special, default) = (specialised(&shader, 7, 5).compile().unwrap(), shader.compile().unwrap());
    assert_eq!((special.info().local_size, default.info().local_size), ([5, 50, 1], [2, 20, 1]));
    assert_eq!(interpreter::run(special.program(), &[0]), [50]);
    assert_ne!(special.hash(), default.hash());
    assert!(!specialised(&shader, 7, 5).vouches_for_family());
    assert!(specialised(&shader, 8, 5).vouches_for_family(), "a constant that is not set keeps its value");
}

#[test]
fn a_family_shares_its_module_and_the_ids_that_it_sets() {
    let (shader, other) = (with_constant("OpStore %p0 %k"), with_constant("OpStore %p1 %k"));
    let first = specialised(&shader, 7, 1);
    let relatives = [specialised(&shader, 7, 2), specialised(&shader, 8, 1), specialised(&other, 7, 1)];
    assert_eq!(relatives.each_ref().map(|it| it.family() == first.family()), [true, false, false]);
    assert!(relatives.iter().all(|it| it.hash() != first.hash()));
}

#[test]
fn a_deferred_shader_is_the_compiled_one() {
    let body = if_one("%sum = OpIAdd %uint %x %k; OpStore %p0 %sum");
    let shader = with_constant(&body);
    assert!(specialised(&shader, 7, 5).vouches_for_family());
    for (value, expected) in [(0, 20), (1, 21)] {
        let source = specialised(&shader, 7, value);
        let (deferred, compiled) = (source.defer(), source.compile().unwrap());
        assert_eq!(interpreter::run(deferred.program(), &[20]), [expected]);
        assert_eq!(deferred.program().to_string(), compiled.program().to_string());
        assert_eq!(deferred.save(), compiled.save());
    }
}

#[test]
fn nobody_vouches_where_a_value_can_bring_an_error() {
    let body = if_one("OpStore %p0 %one");
    let sized = Compute {
        globals: "%k = OpSpecConstant %uint 2; %list = OpTypeArray %uint %k; %all = OpConstantComposite %list %1 %2",
        ..with_constant("OpNop")
    };
    for shader in [with_constant(&body), sized] {
        assert!(specialised(&shader, 7, 2).draft().is_some() && specialised(&shader, 7, 1).compile().is_err());
        assert!(!specialised(&shader, 7, 2).vouches_for_family());
    }
}

#[test]
fn what_was_vouched_for_is_accepted_with_every_value() {
    // With the branch ruled out, the reader never meets `%sum`.
    let body = if_one("%sum = OpIAdd %uint %x %k") + "; OpStore %p0 %sum; OpStore %p1 %k";
    let source = specialised(&with_constant(&body), 7, 3);
    assert!(source.draft().is_none() && source.vouches_for_family());
    for shader in [source.defer(), source.compile().unwrap()] {
        assert_eq!(interpreter::run(shader.program(), &[20, 0])[1], 3);
    }
}
