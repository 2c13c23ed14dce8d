//! Appends some of the lanes to a list, without a branch.

use reactor::{Address, Bool, Int, Long, Var, lanes};

/// A list that is being filled. It has room for one entry more than a whole vector after its last.
pub(super) struct List {
    start: Long,
    entry_bytes: u32,
    length: Var<Int>,
}

/// Where each lane's entry goes.
pub(super) struct Places {
    /// The end of the list before these entries.
    pub base: Long,
    /// In bytes from `base`.
    pub offsets: Int,
    each: Vec<Int>,
}

impl List {
    pub fn new(start: Long, entry_bytes: usize) -> Self {
        Self {
            start,
            entry_bytes: entry_bytes as u32,
            length: Var::uniform(0.into()),
        }
    }

    /// The number of entries.
    pub fn length(&self) -> Int {
        self.length.get()
    }

    /// The address after the last entry.
    pub fn end(&self) -> Long {
        self.start.at(self.length() * self.entry_bytes).pointer()
    }

    /// Gives the `kept` lanes the next places, in order. The others share one beyond those.
    pub fn append(&self, kept: Bool) -> Places {
        let base = self.end();
        let sizes = kept.select(Int::from(self.entry_bytes), 0);
        let beyond = lanes() as u32 * self.entry_bytes;
        let offsets = kept.select(running_total(sizes) - sizes, beyond);
        self.length.update(|length| length + kept.to_mask().low().count_ones());
        Places {
            base,
            offsets,
            each: (0..lanes() as u32).map(|lane| offsets.extract(lane)).collect(),
        }
    }
}

impl Places {
    /// The place of one lane.
    pub fn of(&self, lane: usize) -> Address {
        self.base.at(self.each[lane])
    }
}

/// The sum of each lane and all those before it.
fn running_total(mut values: Int) -> Int {
    for step in (0..lanes().ilog2()).map(|round| 1 << round) {
        let earlier = values.shuffle(|lane| lane.saturating_sub(step));
        values += earlier & Int::from_fn(|lane| if lane >= step { -1 } else { 0 });
    }
    values
}
