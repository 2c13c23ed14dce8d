//! Remembers the levels that an instruction's lanes read, for the next time that it runs.
//!
//! The level of detail, the place of the level and the addresses of texels form one long chain, and the processor waits
//! for most of it. But neighbouring blocks mostly read the same levels. So the addresses are worked out from what was
//! remembered, and the level of detail only feeds a branch that checks it, which the processor predicts.

use reactor::{Address, Int, Long, Var, if_cold, lanes, stack_slot};

use super::surface::{Offset, Surface};
use super::view::View;

/// The vectors that describe a level in each lane.
const WORDS: usize = 6;
/// The first of them, which are all that an image of one slice needs.
const FLAT_WORDS: usize = 4;

/// One level in each lane, and perhaps the one after it.
pub(super) struct RecentLevels {
    base: Surface,
    /// Where the words of the level that is next in turn are.
    next: Var<Long>,
    words: usize,
}

/// The levels that an instruction is about to read.
pub(super) struct Wanted {
    /// Each lane's first.
    pub level: Int,
    /// One, or two for a linear mip filter.
    pub count: u32,
    /// See [`View::level`].
    pub is_per_quad: bool,
    /// Whether the instruction can read any but the first slice.
    pub has_slices: bool,
}

fn vector(start: Long, index: usize) -> Address {
    start.at(index * 4 * lanes()).consecutive()
}

/// Sizes are kept less one, which is the form that wrapping needs.
fn words_of(level: Surface) -> [Int; WORDS] {
    let [right, bottom, back] = level.size.map(|size| size - 1);
    let [start, row_pitch, slice_pitch] = [level.start, level.pitch[1], level.pitch[2]].map(|bytes| bytes.wide().low());
    [right, bottom, start, row_pitch, back, slice_pitch]
}

impl RecentLevels {
    /// Looks the levels up, unless they are those of the last time. `None` where remembering would gain nothing.
    pub fn new(view: &View, wanted: Wanted) -> Option<Self> {
        if wanted.level.is_uniform() || view.base.is_mixed || view.base.is_large() {
            return None;
        }
        let words = if wanted.has_slices { WORDS } else { FLAT_WORDS };
        let all_words = wanted.count as usize * words;
        let memory = stack_slot((all_words + 1) * 4 * lanes());
        let known_level = vector(memory, all_words);
        let known_tables = Var::<Long>::unassigned(false);
        let differs = known_level.load::<Int>().ne(wanted.level).any();
        if_cold(differs | known_tables.get().ne(view.tables()), || {
            known_tables.set(view.tables());
            known_level.store(wanted.level);
            let levels = std::iter::successors(Some(wanted.level), |&level| Some(view.level_after(level)));
            let surfaces = levels.map(|level| view.level(level, wanted.is_per_quad));
            let values = surfaces.flat_map(|surface| words_of(surface).into_iter().take(words));
            for (index, value) in values.take(all_words).enumerate() {
                vector(memory, index).store(value);
            }
        });
        Some(Self {
            base: view.base,
            next: Var::uniform(memory),
            words,
        })
    }

    /// Gives the next of the wanted levels each time that the place of its call runs.
    pub fn next(&self) -> Surface {
        let memory = self.next.get();
        self.next.set(memory + self.words * 4 * lanes());
        let mut words = words_of(self.base);
        for (index, word) in words.iter_mut().enumerate().take(self.words) {
            *word = vector(memory, index).load();
        }
        let [right, bottom, start, row_pitch, back, slice_pitch] = words;
        Surface {
            size: [right, bottom, back].map(|last| last + 1),
            start: Offset::Small(start),
            pitch: [self.base.pitch[0], Offset::Small(row_pitch), Offset::Small(slice_pitch)],
            ..self.base
        }
    }
}
