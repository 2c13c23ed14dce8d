//! The kinds of parallel loop.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::record::Stopwatch;
use super::team::{Seat, Team, Work};
use super::{Pool, effort};
use crate::Result;

impl Pool {
    /// Calls `body(worker, index)` for each index below `count`, claimed in ascending order. No two threads of one
    /// loop have the same `worker` at once, which is below [`Pool::threads`].
    pub fn for_each(&self, count: usize, body: impl Fn(usize, usize) + Sync) {
        self.for_each_with(count, |worker| worker, |worker, index| body(*worker, index));
    }

    /// As [`Pool::for_each`], with state that `init(worker)` makes once for each thread that gets an index.
    pub fn for_each_with<S>(
        &self,
        count: usize,
        init: impl Fn(usize) -> S + Sync,
        body: impl Fn(&mut S, usize) + Sync,
    ) {
        self.for_each_while(count, init, |state, index| {
            body(state, index);
            ControlFlow::Continue(())
        });
    }

    /// As [`Pool::for_each_with`], until `body` says `Break`. Returns how many indices it was called for, from 0 on.
    pub fn for_each_while<S>(
        &self,
        count: usize,
        init: impl Fn(usize) -> S + Sync,
        body: impl Fn(&mut S, usize) -> ControlFlow<()> + Sync,
    ) -> usize {
        let width = count.min(self.width());
        let next = AtomicUsize::new(0);
        let is_broken = AtomicBool::new(false);
        let stopwatch = Stopwatch::start(width, false);
        self.share(width, &|seat| {
            let mut state = None;
            while seat.is_kept()
                && !is_broken.load(Ordering::Relaxed)
                && let index = next.fetch_add(1, Ordering::Relaxed)
                && index < count
            {
                let task = || body(state.get_or_insert_with(|| init(seat.number)), index);
                if stopwatch.time(index, task).is_break() {
                    is_broken.store(true, Ordering::Relaxed);
                }
            }
        });
        next.into_inner().min(count)
    }

    /// As [`Pool::for_each_with`], until `body` fails. Returns one of the errors.
    pub fn try_for_each<S>(
        &self,
        count: usize,
        init: impl Fn(usize) -> S + Sync,
        body: impl Fn(&mut S, usize) -> Result<()> + Sync,
    ) -> Result<()> {
        self.try_for_each_while(count, init, |state, index| {
            body(state, index).map(ControlFlow::Continue)
        })
        .map(drop)
    }

    /// As [`Pool::for_each_while`], where `body` may fail too.
    pub fn try_for_each_while<S>(
        &self,
        count: usize,
        init: impl Fn(usize) -> S + Sync,
        body: impl Fn(&mut S, usize) -> Result<ControlFlow<()>> + Sync,
    ) -> Result<usize> {
        let failure = OnceLock::new();
        let done = self.for_each_while(count, init, |state, index| {
            body(state, index).unwrap_or_else(|error| ControlFlow::Break(_ = failure.set(error)))
        });
        failure.into_inner().map_or(Ok(done), Err)
    }

    /// As [`Pool::try_for_each`], for work whose neighbours share cache lines. Each worker goes through its own stretch
    /// of the indices, and then takes from the far ends of the others'.
    pub fn try_for_each_apart<S>(
        &self,
        count: usize,
        init: impl Fn() -> S + Sync,
        body: impl Fn(&mut S, usize) -> Result<()> + Sync,
    ) -> Result<()> {
        let failure = OnceLock::new();
        let width = count.min(self.width());
        let stretch = |worker| Mutex::new(count * worker / width..count * (worker + 1) / width);
        let stretches: Vec<_> = (0..width).map(stretch).collect();
        let unclaimed = AtomicUsize::new(count);
        let stopwatch = Stopwatch::start(width, true);
        self.share(width, &|seat| {
            let mut state = None;
            for (turn, stretch) in stretches.iter().cycle().skip(seat.number).take(width).enumerate() {
                let claim = || {
                    if turn == 0 {
                        stretch.lock().next()
                    } else {
                        stretch.lock().next_back()
                    }
                };
                // The count spares each worker a look at every empty stretch at the end.
                while unclaimed.load(Ordering::Relaxed) > 0
                    && seat.is_kept()
                    && failure.get().is_none()
                    && let Some(index) = claim()
                {
                    unclaimed.fetch_sub(1, Ordering::Relaxed);
                    if let Err(error) = stopwatch.time(index, || body(state.get_or_insert_with(&init), index)) {
                        failure.get_or_init(|| error);
                    }
                }
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }

    /// Calls `work` here, and on up to `width - 1` workers that arrive before it returns.
    fn share(&self, width: usize, work: &Work<'_>) {
        if width <= 1 {
            work(&Seat::of_leader());
        } else if self.counts_effort {
            effort::gather(work, |work| self.lead(width, work));
        } else {
            self.lead(width, work);
        }
    }

    fn lead(&self, width: usize, work: &Work<'_>) {
        // SAFETY: this function does not return, or unwind, until it has closed the loop and waited for the helpers.
        let team = unsafe { Team::new(work) };
        let own = catch_unwind(AssertUnwindSafe(|| {
            self.workers.open(&team, width);
            work(&Seat::of_leader());
        }));
        self.workers.close(&team);
        let helpers = team.wait_for_helpers();
        if let Some(payload) = own.err().or(helpers) {
            resume_unwind(payload);
        }
    }
}
