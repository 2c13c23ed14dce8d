//! Debug information changes no result.

use super::*;
use crate::passes::tests::interpreter;

#[test]
fn the_older_sets_may_have_literals_that_are_no_ids() {
    for (set, is_accepted) in [
        ("DebugInfo", true),
        ("OpenCL.DebugInfo.100", true),
        ("NonSemantic.Other", false),
    ] {
        let shader = Compute {
            header: &format!(r#"%set = OpExtInstImport "{set}"; %file = OpString "a.hlsl""#),
            globals: "%unit = OpExtInst %void %set 1 %file 65536 0",
            body: "%scope = OpExtInst %void %set 23 %unit 4000; OpStore %p0 %10",
            ..Compute::default()
        };
        let result = shader.compile().map(|shader| interpreter::run(shader.program(), &[0]));
        assert_eq!(result.ok(), is_accepted.then(|| vec![10]), "{set}");
    }
}
