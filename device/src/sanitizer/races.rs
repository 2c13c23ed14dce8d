//! Finds data races on buffers between the workgroups of one dispatch.
//!
//! Nothing orders two workgroups, unless the shader has the means to, and then it is not followed. So no times are
//! needed: for each kind of access, a granule of memory remembers the first two workgroups that made one. Each access
//! leaves its mark before it looks for others, so of two that happen at once, at least one sees the other.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use compiler::Shader;
use compiler::ir::Usage;
use compiler::ir::probe::{Action, Check, INVOCATION_WORDS, Probe, may_order_workgroups};
use parking_lot::Mutex;
use pipeline::compute::Grid;
use rustc_hash::FxHashMap;

/// The most memory for the cells of one dispatch. What it touches after that is full is not followed.
const MOST_MEMORY: usize = 256 << 20;
const PAGE_CELLS: u64 = 256;
const MOST_PAGES: usize = MOST_MEMORY / (PAGE_CELLS as usize * size_of::<Cell>());
/// The bytes of a granule, unless the shader writes smaller scalars.
const WORD: u32 = 4;

/// A mark is a workgroup's number in its high half, and a probe and a local index in its low half. 0 is no mark.
const INDEX_BITS: u32 = 11;
const MOST_PROBES: usize = 1 << (u32::BITS - INDEX_BITS);

fn workgroup_of(mark: u64) -> u64 {
    mark >> u32::BITS
}

/// The marks of the first two workgroups that made one kind of access. One of those is always someone else's.
#[derive(Default)]
struct Marks([AtomicU64; 2]);

impl Marks {
    #[inline]
    fn leave(&self, mark: u64) {
        for slot in &self.0 {
            let held = match slot.load(SeqCst) {
                0 => slot.compare_exchange(0, mark, SeqCst, SeqCst).err().unwrap_or(mark),
                held => held,
            };
            if workgroup_of(held) == workgroup_of(mark) {
                return;
            }
        }
    }

    /// The mark of another workgroup than that of `own`.
    #[inline]
    fn other_than(&self, own: u64) -> Option<u64> {
        let mut marks = self.0.iter().map(|slot| slot.load(SeqCst));
        marks.find(|&mark| mark != 0 && workgroup_of(mark) != workgroup_of(own))
    }
}

/// What happened to one granule.
#[derive(Default)]
struct Cell {
    reads: Marks,
    writes: Marks,
    atomic_writes: Marks,
    /// The workgroup of the last write in the high half, and the digest of its value in the low half.
    value: AtomicU64,
}

impl Cell {
    /// Gives the mark of an access that this one races with.
    #[inline]
    fn access(&self, mark: u64, action: Action, digest: u32) -> Option<u64> {
        let other = |marks: &Marks| marks.other_than(mark);
        match action {
            Action::Read => {
                self.reads.leave(mark);
                other(&self.writes).or_else(|| other(&self.atomic_writes))
            }
            Action::Write => {
                self.writes.leave(mark);
                let last = (self.value).swap(workgroup_of(mark) << u32::BITS | u64::from(digest), SeqCst);
                // It does not matter who wins if all write the same.
                let differs = last != 0 && workgroup_of(last) != workgroup_of(mark) && last as u32 != digest;
                let writer = other(&self.writes).filter(|_| differs);
                writer
                    .or_else(|| other(&self.reads))
                    .or_else(|| other(&self.atomic_writes))
            }
            Action::AtomicRead => other(&self.writes),
            Action::AtomicWrite | Action::AtomicUpdate => {
                self.atomic_writes.leave(mark);
                other(&self.writes).or_else(|| other(&self.reads))
            }
        }
    }
}

/// One side of a race.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub probe: u32,
    pub invocation: [u32; INVOCATION_WORDS],
}

/// The accesses of one dispatch so far.
pub(crate) struct Races {
    grid: Grid,
    /// The logarithm of the bytes of a granule.
    granule: u32,
    pages: Mutex<FxHashMap<u64, Arc<[Cell]>>>,
}

impl Races {
    /// `None` for a dispatch that can have no race, or that is not followed.
    pub fn new(shader: &Shader, grid: Grid) -> Option<Arc<Self>> {
        let program = shader.program();
        let written_bytes = |probe: &Probe| match probe.check {
            Check::Bound(bytes) | Check::Addressed(bytes) if probe.action.writes() => Some(bytes),
            _ => None,
        };
        let smallest_write = program.probes.iter().filter_map(written_bytes).min()?;
        let workgroups = grid.count.into_iter().try_fold(1, u32::checked_mul)?;
        let is_followed = workgroups > 1
            && program.probes.len() <= MOST_PROBES
            && !shader.info().usage.contains(Usage::WAITS)
            && !may_order_workgroups(program);
        is_followed.then(|| {
            Arc::new(Self {
                grid,
                granule: smallest_write.min(WORD).ilog2(),
                pages: Mutex::default(),
            })
        })
    }

    #[inline]
    fn mark(&self, Side { probe, invocation }: Side) -> u64 {
        let Grid { base, count } = self.grid;
        let place = |axis: usize| invocation[1 + axis].wrapping_sub(base[axis]).min(count[axis] - 1);
        let number = 1 + place(0) + count[0] * (place(1) + count[1] * place(2));
        u64::from(number) << u32::BITS | u64::from(probe << INDEX_BITS | invocation[0])
    }

    fn side(&self, mark: u64) -> Side {
        let Grid { base, count } = self.grid;
        let number = workgroup_of(mark) as u32 - 1;
        let place = [
            number % count[0],
            number / count[0] % count[1],
            number / count[0] / count[1],
        ];
        let [x, y, z] = [0, 1, 2].map(|axis| base[axis].wrapping_add(place[axis]));
        Side {
            probe: mark as u32 >> INDEX_BITS,
            invocation: [mark as u32 % (1 << INDEX_BITS), x, y, z],
        }
    }

    fn page(&self, number: u64) -> Option<Arc<[Cell]>> {
        let mut pages = self.pages.lock();
        if pages.len() == MOST_PAGES {
            return pages.get(&number).cloned();
        }
        let new_page = || (0..PAGE_CELLS).map(|_| Cell::default()).collect();
        Some(pages.entry(number).or_insert_with(new_page).clone())
    }
}

/// One worker's way to the accesses of a dispatch.
pub(super) struct RaceFinder {
    races: Arc<Races>,
    /// The pages that it has asked for; `None` for one that there was no room for.
    pages: FxHashMap<u64, Option<Arc<[Cell]>>>,
    /// The workgroup, the address and the bytes of the last access, if that was a read.
    last_read: Option<(u64, u64, u32)>,
}

impl RaceFinder {
    pub fn new(races: Arc<Races>) -> Self {
        Self {
            races,
            pages: FxHashMap::default(),
            last_read: None,
        }
    }

    /// Notes an access of at least one byte, and gives an earlier one that it races with.
    #[inline]
    pub fn access(&mut self, own: Side, action: Action, address: u64, bytes: u32, digest: u32) -> Option<Side> {
        let races = &*self.races;
        let mark = races.mark(own);
        // Often all lanes read the same. Any write since the first of those has seen its mark.
        let read = (action == Action::Read).then_some((workgroup_of(mark), address, bytes));
        if std::mem::replace(&mut self.last_read, read) == read && read.is_some() {
            return None;
        }
        let mut other = None;
        let mut granule = address >> races.granule;
        let end = ((address + u64::from(bytes) - 1) >> races.granule) + 1;
        while granule < end {
            let first = granule % PAGE_CELLS;
            let count = (end - granule).min(PAGE_CELLS - first);
            let entry = self.pages.entry(granule / PAGE_CELLS);
            if let Some(page) = entry.or_insert_with_key(|&number| races.page(number)) {
                for cell in &page[first as usize..][..count as usize] {
                    other = other.or(cell.access(mark, action, digest));
                }
            }
            granule += count;
        }
        other.map(|mark| races.side(mark))
    }
}
