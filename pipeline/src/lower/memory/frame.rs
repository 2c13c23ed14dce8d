//! Accesses to the frames of ray tracing shaders; see [`compiler::ir::tracing`].

use compiler::ir::Space;
use compiler::ir::tracing::FramePart;
use reactor::Int;

use super::access::{Access, Bounds};
use super::groups::Member;
use super::pieces_of;
use crate::lower::emitter::Emitter;

impl Emitter<'_> {
    /// The access of a group whose leader is at `offset`.
    ///
    /// Only the leader is kept within its part. The others may reach into neighbouring variables, or into a margin.
    pub(super) fn frame_access(&mut self, part: FramePart, members: &[Member], offset: Int, is_store: bool) -> Access {
        let (base, frames) = self.stage.frame(part);
        let mut offsets = frames
            + match part {
                FramePart::Control => offset,
                FramePart::Variables => offset.min_u(self.program.frame.variables),
                FramePart::Payload => offset.min_u(self.program.frame.payload),
            };
        if is_store {
            // Lanes that are off store to the unused frame, which spares the stores a mask.
            offsets = self.mask.select(offsets, 0);
        }
        let pieces = |member: &Member| pieces_of(self.stored_type(member.inst, Space::Frame(part)), member.offset);
        Access {
            pieces: members.iter().flat_map(pieces).collect(),
            ..self.access(base, Bounds::Framed, offsets, true.into())
        }
    }
}
