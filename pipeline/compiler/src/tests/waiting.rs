//! Which shaders are taken to wait for other workgroups.

use super::*;
use crate::ir::Usage;

#[test]
fn a_loop_waits_only_if_an_atomic_decides_when_it_ends() {
    for (tested, waits) in [("%old", true), ("%i", false)] {
        let body = format!(
            "OpBranch %head; %head = OpLabel; %i = OpPhi %uint %0 %entry %next %head
            %old = OpAtomicIAdd %uint %p1 %1 %0 %1; OpStore %p0 %old; %next = OpIAdd %uint %i %1
            %again = OpULessThan %bool {tested} %x; OpLoopMerge %end %head 0; OpBranchConditional %again %head %end
            %end = OpLabel"
        );
        let shader = Compute {
            body: &body,
            ..Compute::default()
        }
        .compile()
        .unwrap();
        assert_eq!(shader.info().usage.contains(Usage::WAITS), waits, "{tested}");
    }
}
