//! Prefetches for the subgroups that come next, where the lanes step through a buffer.
//!
//! The processor foresees a plain stream of words by itself. It does not foresee one that a loop takes up again in the
//! next subgroup, nor one of structures, whose lines are visited out of order.

use reactor::lanes;

use super::access::{Access, Bounds};
use super::layout::is_consecutive;

const LINE_BYTES: usize = 64;
/// Lanes that lie further apart leave lines out.
const MAX_STRIDE: u32 = LINE_BYTES as u32;
/// A loop spends no more instructions on prefetching than this for one access.
const MAX_LINES_IN_LOOP: usize = 4;
/// Lanes that lie further apart than this are structures.
const VECTOR_BYTES: u32 = 16;
/// How far ahead a stream of structures is asked for.
const STRUCTURES_AHEAD: usize = 1024;

impl Access {
    pub(super) fn prefetch_stream(&self) {
        let (Some((first, pattern, _)), Bounds::Checked(_)) = (&self.offsets.affine, self.bounds) else {
            return;
        };
        let stride = pattern[1] as u32;
        if self.read_only || self.is_terse || !(1..=MAX_STRIDE).contains(&stride) || !is_consecutive(pattern, stride) {
            return;
        }
        let span = (stride as usize * lanes()).next_multiple_of(LINE_BYTES);
        let ahead = match self.repeats {
            true if span <= MAX_LINES_IN_LOOP * LINE_BYTES => span,
            false if stride > VECTOR_BYTES => STRUCTURES_AHEAD.max(span),
            _ => return,
        };
        let start = self.base + self.offsets.exact.unwrap_or_else(|| first.extend_u());
        (0..span)
            .step_by(LINE_BYTES)
            .for_each(|line| start.at(ahead + line).prefetch());
    }
}
