//! What one thread has asked the registry. The answers are kept until that changes, so most accesses take no lock.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::objects::{DestroyedView, Resource};
use super::registry::Registry;
use super::written::Written;

/// The answers of each kind that are kept.
const MOST_ANSWERS: usize = 4096;
/// The buffers that device addresses are first compared with.
const RECENT_BUFFERS: usize = 8;

/// What lies at a range of addresses. Resources may alias, so that can be several.
pub(super) struct Found {
    range: Range<u64>,
    /// The nearest live resource.
    pub live: Option<Arc<Resource>>,
    /// What was there last, if nothing live is.
    pub dead: Option<Arc<Resource>>,
    /// What is known of the writes to each live resource.
    written: Vec<Arc<Written>>,
    /// There is a live resource, and the driver sees all writes to all of them.
    is_followed: bool,
    /// Save looking at the bits of the whole range again.
    has_written_part: bool,
    is_all_marked: bool,
}

impl Found {
    fn new(registry: &Registry, range: Range<u64>) -> Self {
        let live = registry.live(&range);
        let dead = live.is_empty().then(|| registry.dead(&range)).flatten();
        dead.iter().for_each(|dead| dead.note_use());
        let mut written: Vec<_> = live.iter().filter_map(|live| live.written.clone()).collect();
        let is_followed = !live.is_empty() && written.len() == live.len();
        written.dedup_by(|a, b| Arc::ptr_eq(a, b));
        Self {
            range,
            live: live.into_iter().next().map(|live| live.resource),
            dead,
            written,
            is_followed,
            has_written_part: false,
            is_all_marked: false,
        }
    }

    /// Whether it is of no use to look at or to mark any bytes.
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.written.iter().all(|written| written.is_full())
    }

    /// Whether it is certain that none of some bytes has been written.
    #[inline]
    pub fn is_unwritten(&self, bytes: &Range<u64>) -> bool {
        self.is_followed && !self.written.iter().any(|written| written.any(bytes))
    }

    #[inline]
    pub fn mark(&self, bytes: &Range<u64>) {
        self.written.iter().for_each(|written| written.mark(bytes));
    }

    /// As [`Self::is_unwritten`], for the whole range.
    pub fn is_all_unwritten(&mut self) -> bool {
        self.has_written_part = self.has_written_part || !self.is_unwritten(&self.range);
        !self.has_written_part
    }

    pub fn mark_all(&mut self) {
        if !std::mem::replace(&mut self.is_all_marked, true) {
            self.mark(&self.range);
        }
    }

    /// The live resource, as a report names it.
    pub fn describe(&self) -> String {
        self.live.as_ref().map_or("memory".into(), |live| live.describe())
    }
}

#[derive(Default)]
pub(super) struct Lookups {
    generation: u64,
    found: FxHashMap<Range<u64>, Found>,
    views: FxHashMap<u64, Option<Arc<DestroyedView>>>,
    /// Latest first.
    buffers: Vec<Range<u64>>,
}

impl Lookups {
    #[inline]
    fn refresh(&mut self, registry: &Registry) {
        let generation = registry.generation();
        if generation != self.generation || self.found.len().max(self.views.len()) > MOST_ANSWERS {
            self.generation = generation;
            self.found.clear();
            self.views.clear();
            self.buffers.clear();
        }
    }

    /// The resources that hold all of a range.
    #[inline]
    pub fn find(&mut self, registry: &Registry, range: Range<u64>) -> &mut Found {
        self.refresh(registry);
        let entry = self.found.entry(range);
        entry.or_insert_with_key(|range| Found::new(registry, range.clone()))
    }

    /// The view whose descriptors have this identity, if it has been destroyed.
    pub fn destroyed_view(&mut self, registry: &Registry, identity: u64) -> Option<&DestroyedView> {
        self.refresh(registry);
        let look_up = || registry.destroyed_view(identity).inspect(|view| view.note_use());
        self.views.entry(identity).or_insert_with(look_up).as_deref()
    }

    /// A live buffer that holds all of `bytes`.
    #[inline]
    pub fn buffer(&mut self, registry: &Registry, bytes: &Range<u64>) -> Option<Range<u64>> {
        self.refresh(registry);
        let holds = |buffer: &&Range<u64>| buffer.start <= bytes.start && bytes.end <= buffer.end;
        if let Some(buffer) = self.buffers.iter().find(holds) {
            return Some(buffer.clone());
        }
        let buffer = registry.buffer_containing(bytes)?;
        self.buffers.truncate(RECENT_BUFFERS - 1);
        self.buffers.insert(0, buffer.clone());
        Some(buffer)
    }
}
