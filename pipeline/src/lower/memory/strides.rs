//! Prefetches for a shader with barriers.
//!
//! Such a shader reads a tile of a buffer in one burst, and then works on it for long, so the processor's own prefetcher
//! stays behind. But each access tends to move by the same *stride* from one tile or workgroup to the next. So each
//! subgroup remembers its last offset, and asks for the lines that are as far ahead.

use reactor::{Int, Long, lanes, stack_slot};

use super::access::{Access, Likely};
use super::layout::extent;
use crate::lower::emitter::Emitter;

const LINE_BYTES: i32 = 64;
/// An access to more lines than this is not worth it.
const MAX_LINES: usize = 8;
/// The stack that a routine may spend on remembered offsets.
const MAX_HISTORY_BYTES: usize = 4 << 10;

impl Access {
    /// Offsets in the lines that the lanes are likely to touch: some lanes, and distances from each of those.
    fn lines(&self) -> Option<(Vec<Int>, Vec<i32>)> {
        let lane = |lane: usize| self.offsets.lanes.extract(lane as u32);
        let (first, pattern) = match (&self.offsets.affine, &self.offsets.likely) {
            _ if self.offsets.lanes.is_uniform() => return None,
            (Some((first, pattern, _)), _) => (self.offsets.exact.map_or(*first, Long::low), pattern),
            (_, Some(Likely::Lanes(pattern))) => (lane(0), pattern),
            (_, Some(Likely::Quads(_))) => return Some(((0..lanes()).step_by(4).map(lane).collect(), vec![0])),
            _ => return None,
        };
        let start = extent(&[], &self.pieces).start;
        let mut lines: Vec<i32> = pattern.iter().map(|at| start + (at & -LINE_BYTES)).collect();
        lines.sort_unstable();
        lines.dedup();
        (lines.len() <= MAX_LINES).then(|| (vec![first], lines))
    }
}

impl Emitter<'_> {
    /// Prefetches what an access to a buffer is likely to need when this subgroup next gets here.
    pub(super) fn prefetch_next(&mut self, access: &Access) {
        let Some((subgroup, subgroups)) = self.current_subgroup().filter(|_| !self.is_in_loop()) else {
            return;
        };
        let bytes = 4 * subgroups as usize;
        let has_room = self.deferred.history_bytes + bytes <= MAX_HISTORY_BYTES;
        let Some((offsets, distances)) = access.lines().filter(|_| has_room) else {
            return;
        };
        self.deferred.history_bytes += bytes;
        // It starts with any value, and a prefetch takes any address.
        let last = stack_slot(bytes).at(subgroup * 4);
        let stride = offsets[0] - last.load::<Int>();
        last.store(offsets[0]);
        for offset in offsets {
            let next = access.base.at(offset + stride);
            distances.iter().for_each(|&distance| next.at(distance).prefetch());
        }
    }
}
