//! The queues of walks that wait for each kind of step.

use reactor::{Address, Bool, Int, Long, Var, do_while, if_then, stack_slot};

use crate::ray::structure::{Kind, tag};

/// What a walk does next. The first four visit a child of that [`Kind`].
#[derive(Clone, Copy)]
pub(super) enum Step {
    Node = Kind::Node as isize,
    Triangles = Kind::Triangles as isize,
    Box = Kind::Box as isize,
    Instance = Kind::Instance as isize,
    /// Looks for the next candidate in a leaf whose triangles are not all opaque.
    Candidates,
    /// The walk has finished, and stays in this queue.
    Nothing,
}

const STEPS: usize = Step::Nothing as usize + 1;
/// Room for the addresses of all the walks of a job.
const QUEUE_BYTES: usize = 64 * 8;

// The bits of a tag's kind are the offset of its queue's end.
const _: () = assert!(1 << tag::KIND_SHIFT == size_of::<u64>());

/// A queue for each [`Step`], on the routine's stack.
#[derive(Clone, Copy)]
pub(super) struct Queues {
    entries: Long,
    /// For each queue, the address behind its last entry.
    ends: Long,
}

impl Queues {
    /// Empty queues.
    pub fn new() -> Self {
        let queues = Queues {
            entries: stack_slot(STEPS * QUEUE_BYTES),
            ends: stack_slot(STEPS * 8),
        };
        (0..STEPS).for_each(|step| queues.end(step).store(queues.start(step)));
        queues
    }

    fn start(self, step: usize) -> Long {
        self.entries + step * QUEUE_BYTES
    }

    fn end(self, step: usize) -> Address {
        self.ends.at(step * 8)
    }

    pub fn push(self, step: Step, walk: Long) {
        append(self.end(step as usize), walk);
    }

    /// Puts a walk in the queue for the child with this key.
    pub fn push_for(self, key: Int, walk: Long) {
        append(self.ends.at(key & tag::KIND), walk);
    }

    /// Whether any walk waits for a step.
    pub fn has_work(self) -> Bool {
        let bytes = |step: usize| self.end(step).load::<Long>() ^ self.start(step);
        let any = (0..Step::Nothing as usize).fold(Long::from(0), |any, step| any | bytes(step));
        any.ne(0)
    }

    /// Runs `body` for each walk of a queue. It may push that walk, also on this queue, for a later call to take.
    pub fn drain(self, step: Step, body: impl FnOnce(Long)) {
        let start = self.start(step as usize);
        let end: Long = self.end(step as usize).load();
        if_then(end.ne(start), || {
            self.end(step as usize).store(start);
            let next = Var::uniform(start);
            do_while(|| {
                body(next.get().at(0).load());
                next.update(|next| next + 8);
                next.get().ne(end)
            });
        });
    }
}

fn append(end: Address, walk: Long) {
    let entry: Long = end.load();
    entry.at(0).store(walk);
    end.store(entry + 8);
}
