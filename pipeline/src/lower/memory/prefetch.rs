//! Prefetches what an access to a buffer is likely to need later, where the processor would not foresee it.
//!
//! There are two ways to tell how far ahead that lies, and an access takes the first that applies.
//!
//! - A shader with barriers reads a tile of a buffer in one burst, and then works on it for long. But each access tends
//!   to move by the same *stride* from one tile or workgroup to the next, so each subgroup remembers its last offset.
//! - Where the lanes step through a buffer, the next subgroups go on with that *stream*. The processor misses one that
//!   a loop takes up again in the next subgroup, and one of structures, whose lines are visited out of order.

use reactor::{Int, Long, lanes, stack_slot};

use super::access::{Access, Bounds, Likely};
use super::layout::{extent, is_consecutive};
use crate::cache_line::{LINE_BYTES, prefetch_range};
use crate::lower::emitter::Emitter;

/// An access to more lines than this is not worth following by its stride.
const MAX_LINES: usize = 8;
/// The stack that a routine may spend on remembered offsets.
const MAX_HISTORY_BYTES: usize = 4 << 10;
/// A loop spends no more instructions on prefetching than this for one access.
const MAX_LINES_IN_LOOP: usize = 4;
/// Lanes that lie further apart than this are structures.
const VECTOR_BYTES: usize = 16;
/// How far ahead a stream of structures is asked for.
const STRUCTURES_AHEAD: usize = 1024;

impl Access {
    /// Offsets in the lines that the lanes are likely to touch: some lanes, and distances from each of those.
    fn lines(&self) -> Option<(Vec<Int>, Vec<i32>)> {
        let lane = |lane: usize| self.offsets.lanes.extract(lane as u32);
        let (first, pattern) = match (&self.offsets.affine, &self.offsets.likely) {
            _ if self.offsets.lanes.is_uniform() || self.pieces.is_empty() => return None,
            (Some((first, pattern, _)), _) => (self.offsets.exact.map_or(*first, Long::low), pattern),
            (_, Some(Likely::Lanes(pattern))) => (lane(0), pattern),
            (_, Some(Likely::Quads(_))) => return Some(((0..lanes()).step_by(4).map(lane).collect(), vec![0])),
            _ => return None,
        };
        let start = extent(&[], &self.pieces).start;
        let mut lines: Vec<i32> = pattern.iter().map(|at| start + (at & -(LINE_BYTES as i32))).collect();
        lines.sort_unstable();
        lines.dedup();
        (lines.len() <= MAX_LINES).then(|| (vec![first], lines))
    }

    /// `None` if the access is no stream that needs it.
    fn prefetch_stream(&self) -> Option<()> {
        let (Some((first, pattern, _)), Bounds::Checked(_)) = (&self.offsets.affine, self.bounds) else {
            return None;
        };
        let step = pattern[1] as usize;
        let touches_each_line = (1..=LINE_BYTES).contains(&step) && is_consecutive(pattern, step as u32);
        if self.read_only || self.is_terse || !touches_each_line {
            return None;
        }
        let span = (step * lanes()).next_multiple_of(LINE_BYTES);
        let ahead = match self.repeats {
            true if span <= MAX_LINES_IN_LOOP * LINE_BYTES => span,
            false if step > VECTOR_BYTES => STRUCTURES_AHEAD.max(span),
            _ => return None,
        };
        let start = self.base + self.offsets.exact.unwrap_or_else(|| first.extend_u());
        prefetch_range(start.at(ahead), span);
        Some(())
    }
}

impl Emitter<'_> {
    /// Prefetches for an access to a buffer.
    pub(super) fn prefetch(&mut self, access: &Access) {
        self.prefetch_by_stride(access).or_else(|| access.prefetch_stream());
    }

    /// Asks for what the access is likely to need when this subgroup next gets here. `None` if that cannot be told.
    fn prefetch_by_stride(&mut self, access: &Access) -> Option<()> {
        let (subgroup, subgroups) = self.current_subgroup().filter(|_| !self.is_in_loop())?;
        let bytes = 4 * subgroups as usize;
        let has_room = self.deferred.history_bytes + bytes <= MAX_HISTORY_BYTES;
        let (offsets, distances) = access.lines().filter(|_| has_room)?;
        self.deferred.history_bytes += bytes;
        // It starts with any value, and a prefetch takes any address.
        let last = stack_slot(bytes).at(subgroup * 4);
        let stride = offsets[0] - last.load::<Int>();
        last.store(offsets[0]);
        for offset in offsets {
            let next = access.base.at(offset + stride);
            distances.iter().for_each(|&distance| next.at(distance).prefetch());
        }
        Some(())
    }
}
