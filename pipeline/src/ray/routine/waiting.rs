//! Which walks of a job wait for which step.
//!
//! Each set is a word with a bit for every walk, and not a list in memory. The end of a list would be the address of a
//! store that is known only when a step ends, and some processors let no later load pass such a store.

use reactor::{Bool, Long, Var, while_loop};

/// Some of the walks of a job.
#[derive(Clone, Copy)]
pub(super) struct WalkSet(Var<Long>);

impl WalkSet {
    pub fn new(bits: impl Into<Long>) -> Self {
        WalkSet(Var::uniform(bits.into()))
    }

    pub fn bits(self) -> Long {
        self.0.get()
    }

    pub fn add(self, bits: Long) {
        self.0.update(|old| old | bits);
    }

    /// Adds walks if a condition holds, without a branch.
    pub fn add_if(self, condition: Bool, bits: Long) {
        self.0.update(|old| condition.select(old | bits, old));
    }

    /// Empties the set, and gives what it held.
    pub fn take(self) -> Long {
        let bits = self.bits();
        self.0.set(0);
        bits
    }
}

/// Runs `body` with the bit and the address of each chosen walk. `walks` is the job's list of addresses.
pub(super) fn for_each_walk(walks: Long, chosen: Long, body: impl FnOnce(Long, Long)) {
    let left = Var::uniform(chosen);
    while_loop(
        || left.get().ne(0),
        || {
            let bits = left.get();
            let others = bits & (bits - 1);
            body(bits ^ others, (walks + (bits.trailing_zeros() << 3)).at(0).load());
            left.set(others);
        },
    );
}

/// The walks that wait for each kind of step. One that is in no set has finished.
#[derive(Clone, Copy)]
pub(super) struct Waiting {
    /// To take the next child from the stack.
    pub next: WalkSet,
    pub nodes: WalkSet,
    pub instances: WalkSet,
    /// At a leaf of a bottom-level structure.
    pub leaves: WalkSet,
    /// At a leaf whose triangles the ray's line crosses.
    pub crossed: WalkSet,
    /// For the shader, at a candidate.
    pub paused: WalkSet,
}

impl Waiting {
    /// Empty sets.
    pub fn new() -> Self {
        Waiting {
            next: WalkSet::new(0),
            nodes: WalkSet::new(0),
            instances: WalkSet::new(0),
            leaves: WalkSet::new(0),
            crossed: WalkSet::new(0),
            paused: WalkSet::new(0),
        }
    }

    /// Whether any walk waits for a step.
    pub fn has_work(self) -> Bool {
        let sets = [self.next, self.nodes, self.instances, self.leaves, self.crossed];
        sets.iter().fold(Long::from(0), |any, set| any | set.bits()).ne(0)
    }
}
