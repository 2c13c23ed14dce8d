//! Keeps what the program has destroyed for a while.
//!
//! Work that still uses it then neither crashes nor finds something else at its addresses. The oldest objects go
//! first, but none that work keeps using, and none that was destroyed during a submission that is still running.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::objects::{Object, Resource};

/// The most memory that is kept.
const MOST_MEMORY: u64 = 256 << 20;
/// The share of the machine's memory that may be kept as addresses only. Some systems count those as in use.
const ADDRESS_SHARE: u64 = 4;

/// What keeping something takes, in bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Weight {
    pub memory: u64,
    pub addresses: u64,
}

impl Weight {
    /// An object that owns nothing.
    pub const OBJECT: Self = Self::of_memory(2 << 10);
    /// Stands for one of the mappings that a process may have, of which Linux allows 65,530.
    pub const MAPPING: Self = Self::of_memory(32 << 10);
    /// Stands for something scarcer: a file descriptor, or the many mappings of a sparse resource.
    pub const SCARCE: Self = Self::of_memory(4 << 20);

    pub const fn of_memory(memory: u64) -> Self {
        Self { memory, addresses: 0 }
    }
}

/// One destroyed object.
pub(super) struct Remains {
    pub object: Arc<Object>,
    /// What keeps its addresses from being used again.
    pub _held: Arc<dyn Any + Send + Sync>,
    pub weight: Weight,
    /// The resources that have ended with it.
    pub resources: Vec<Arc<Resource>>,
    /// The identities in the descriptors of a view.
    pub identities: Vec<u64>,
    /// The registry's generation when it was destroyed.
    pub generation: u64,
}

pub(super) struct Quarantine {
    /// Oldest first.
    kept: VecDeque<Remains>,
    weight: Weight,
    limit: Weight,
    /// The registry's generation at the start of each submission that is running.
    running: Vec<u64>,
}

impl Default for Quarantine {
    fn default() -> Self {
        Self {
            kept: VecDeque::new(),
            weight: Weight::default(),
            limit: Weight {
                memory: MOST_MEMORY,
                addresses: system::limits::total_memory() / ADDRESS_SHARE,
            },
            running: Vec::new(),
        }
    }
}

impl Quarantine {
    /// Takes in an object, and gives those that have to go for it.
    pub fn add(&mut self, remains: Remains) -> Vec<Remains> {
        let earlier = self.kept.len();
        self.weight.memory += remains.weight.memory;
        self.weight.addresses += remains.weight.addresses;
        self.kept.push_back(remains);

        let first_running = self.running.iter().copied().min().unwrap_or(u64::MAX);
        let mut released = Vec::new();
        for _ in 0..earlier {
            let is_over = self.weight.memory > self.limit.memory || self.weight.addresses > self.limit.addresses;
            let may_go = |oldest: &mut Remains| is_over && oldest.generation <= first_running;
            let Some(oldest) = self.kept.pop_front_if(may_go) else {
                break;
            };
            if oldest.object.is_still_used.swap(false, Relaxed) {
                self.kept.push_back(oldest);
                continue;
            }
            self.weight.memory -= oldest.weight.memory;
            self.weight.addresses -= oldest.weight.addresses;
            released.push(oldest);
        }
        released
    }

    pub fn begin_submission(&mut self, generation: u64) {
        self.running.push(generation);
    }

    pub fn end_submission(&mut self, generation: u64) {
        if let Some(index) = self.running.iter().position(|&start| start == generation) {
            self.running.swap_remove(index);
        }
    }
}
