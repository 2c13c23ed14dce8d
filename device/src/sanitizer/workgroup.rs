//! Follows the workgroup that a worker is running: which invocations touched each part of shared memory, and which
//! wait at a barrier.
//!
//! Time counts probes, and never starts again, so what earlier workgroups left is void without being cleared. Two
//! accesses are ordered if the workgroup completed a barrier between them, or if both invocations did the same kind
//! of thing between them that can synchronise: a barrier of their common subgroup, or an atomic on shared memory.

use compiler::Shader;
use compiler::ir::probe::{Action, Check};

/// Something that an invocation did wrong. Invocations are named by their local index.
pub(super) enum Finding {
    Outside {
        offset: u32,
    },
    Uninitialised {
        offset: u32,
    },
    /// With the earlier access of `invocation` at `probe`.
    Race {
        offset: u32,
        invocation: u32,
        probe: u32,
    },
    /// `absent` is one of those that did not come to the barrier at `probe`.
    Divergence {
        probe: u32,
        arrived: usize,
        absent: u32,
    },
}

/// One access.
#[derive(Clone, Copy, Default)]
struct Mark {
    time: u64,
    invocation: u32,
    probe: u32,
}

/// What happened to one granule of shared memory.
#[derive(Clone, Copy, Default)]
struct Cell {
    /// For each kind of access, the last by each of the last two invocations. One of those is always someone else's.
    marks: [[Mark; 2]; 4],
}

const READS: usize = 0;
const WRITES: usize = 1;
const ATOMIC_READS: usize = 2;
const ATOMIC_WRITES: usize = 3;

/// The kind of an access, and the kinds that it races with.
fn kinds(action: Action) -> (usize, &'static [usize]) {
    match action {
        Action::Read => (READS, &[WRITES, ATOMIC_WRITES]),
        Action::Write => (WRITES, &[WRITES, READS, ATOMIC_WRITES, ATOMIC_READS]),
        Action::AtomicRead => (ATOMIC_READS, &[WRITES]),
        Action::AtomicWrite | Action::AtomicUpdate => (ATOMIC_WRITES, &[WRITES, READS]),
    }
}

#[derive(Clone, Copy, Default)]
struct Invocation {
    waits: bool,
    subgroup: u32,
    /// The times of its last subgroup barrier and its last atomic.
    subgroup_barrier: u64,
    atomic: u64,
}

impl Invocation {
    fn has_synchronised(&self, other: &Invocation, since: u64) -> bool {
        self.atomic.min(other.atomic) > since
            || self.subgroup == other.subgroup && self.subgroup_barrier.min(other.subgroup_barrier) > since
    }
}

#[derive(Default)]
pub(super) struct Workgroup {
    id: [u32; 3],
    /// Empty between workgroups.
    invocations: Vec<Invocation>,
    cells: Vec<Cell>,
    /// The bytes of shared memory, and the logarithm of those of a granule: the smallest access in the shader.
    size: u32,
    granule: u32,
    starts_zeroed: bool,
    now: u64,
    started: u64,
    /// Accesses up to this time are ordered before all later ones.
    released: u64,
    /// The probe of the barrier that some invocations wait at, and how many do.
    barrier: u32,
    arrived: usize,
    /// After a divergent barrier nothing else about the workgroup is worth reporting.
    has_diverged: bool,
}

impl Workgroup {
    pub fn id(&self) -> [u32; 3] {
        self.id
    }

    /// Moves on to the next probe, which may be the first of a workgroup.
    pub fn step(&mut self, shader: &Shader, id: [u32; 3]) {
        if self.invocations.is_empty() {
            let program = shader.program();
            let bytes = program.probes.iter().map(|probe| {
                if let Check::Shared(bytes) = probe.check {
                    bytes
                } else {
                    8
                }
            });
            (self.size, self.granule) = (program.shared_size, bytes.min().unwrap_or(8).ilog2());
            self.cells.resize(
                self.cells.len().max((self.size >> self.granule) as usize + 1),
                Cell::default(),
            );
            self.invocations.resize(
                shader.info().local_size.iter().product::<u32>() as usize,
                Invocation::default(),
            );
            (self.id, self.starts_zeroed, self.has_diverged) = (id, program.zero_shared, false);
            (self.started, self.released, self.arrived) = (self.now, self.now, 0);
        }
        self.now += 1;
    }

    pub fn end(&mut self) -> Option<Finding> {
        let finding = if self.arrived > 0 { self.diverge() } else { None };
        self.invocations.clear();
        finding
    }

    fn diverge(&mut self) -> Option<Finding> {
        let absent = self.invocations.iter().position(|invocation| !invocation.waits)? as u32;
        let finding = Finding::Divergence {
            probe: self.barrier,
            arrived: self.arrived,
            absent,
        };
        (!std::mem::replace(&mut self.has_diverged, true)).then_some(finding)
    }

    pub fn barrier(&mut self, invocation: u32, probe: u32) -> Option<Finding> {
        if self.invocations[invocation as usize].waits || (self.arrived > 0 && self.barrier != probe) {
            return self.diverge();
        }
        self.invocations[invocation as usize].waits = true;
        (self.barrier, self.arrived) = (probe, self.arrived + 1);
        if self.arrived == self.invocations.len() {
            self.invocations
                .iter_mut()
                .for_each(|invocation| invocation.waits = false);
            (self.released, self.arrived) = (self.now, 0);
        }
        None
    }

    pub fn subgroup_barrier(&mut self, invocation: u32, subgroup: u32) -> Option<Finding> {
        let invocation = &mut self.invocations[invocation as usize];
        (invocation.subgroup, invocation.subgroup_barrier) = (subgroup, self.now);
        if invocation.waits { self.diverge() } else { None }
    }

    #[inline]
    pub fn access(&mut self, invocation: u32, probe: u32, action: Action, offset: u32, bytes: u32) -> Option<Finding> {
        let own = self.invocations[invocation as usize];
        if own.waits || self.has_diverged {
            return self.diverge();
        }
        if offset.saturating_add(bytes) > self.size {
            return Some(Finding::Outside { offset });
        }
        let (kind, conflicts) = kinds(action);
        let mut finding = None;
        let needs_value = !self.starts_zeroed && action.reads();
        for granule in offset >> self.granule..((offset + bytes - 1) >> self.granule) + 1 {
            let marks = &mut self.cells[granule as usize].marks;
            if needs_value && marks[WRITES][0].time.max(marks[ATOMIC_WRITES][0].time) <= self.started {
                finding = Some(Finding::Uninitialised { offset });
            }
            for &conflict in conflicts {
                let earlier = marks[conflict][usize::from(marks[conflict][0].invocation == invocation)];
                if earlier.time > self.released
                    && !own.has_synchronised(&self.invocations[earlier.invocation as usize], earlier.time)
                {
                    finding = Some(Finding::Race {
                        offset,
                        invocation: earlier.invocation,
                        probe: earlier.probe,
                    });
                }
            }
            let [last, before] = &mut marks[kind];
            if last.invocation != invocation {
                *before = *last;
            }
            *last = Mark {
                time: self.now,
                invocation,
                probe,
            };
        }
        if kind >= ATOMIC_READS {
            self.invocations[invocation as usize].atomic = self.now;
        }
        finding
    }
}
