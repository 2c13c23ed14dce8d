//! The device's workers.
//!
//! A queue runs as one job of the pool, and spreads a loop over the other workers with [`Pool::for_each`]. The thread
//! that starts a loop takes part in it, never waits for a helper that has not arrived, and runs no other job meanwhile,
//! so a loop may be started with a lock held. `workers` decides which thread does what.

mod bell;
mod record;
mod stash;
mod team;
mod workers;

use std::cell::Cell;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use ash::vk;
use parking_lot::Mutex;
use reactor::FloatMode;
use system::limits;

use self::bell::Bell;
use self::record::Stopwatch;
pub(crate) use self::record::record_submission;
pub use self::stash::{Stash, Stashed};
use self::team::{Seat, Team, Work};
use self::workers::{Urgent, Workers};
use crate::cpu_time::Account;
use crate::{Error, Result};

/// The address space of one worker: its stack, and 64 MiB each for its heap in the C library and for binning.
const WORKER_ADDRESS_SPACE: u64 = workers::STACK_SIZE as u64 + (128 << 20);

thread_local! {
    /// The most threads of a loop that this thread starts.
    static WIDTH: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// As many of the `wanted` workers as leave the program half of the threads and address space that it may have.
pub(crate) fn affordable_workers(wanted: usize) -> usize {
    let by_address_space = limits::address_space_left().map(|bytes| bytes / WORKER_ADDRESS_SPACE);
    let most = by_address_space
        .into_iter()
        .chain(limits::threads())
        .min()
        .map_or(u64::MAX, |count| count / 2);
    let workers = (wanted as u64).min(most).max(1) as usize;
    if workers < wanted {
        log::info!("the limits on threads and address space leave room for {workers} of {wanted} workers");
    }
    workers
}

fn no_worker(error: std::io::Error) -> Error {
    Error::new(
        vk::Result::ERROR_OUT_OF_HOST_MEMORY,
        format!("cannot start a worker thread: {error}"),
    )
}

/// The workers of one device.
pub struct Pool {
    threads: usize,
    workers: Arc<Workers>,
    /// The process that has the threads.
    process: u32,
}

impl Pool {
    /// A pool of this many workers, none of them started yet.
    pub fn new(threads: usize) -> Self {
        Self {
            threads,
            workers: Workers::new(threads),
            process: std::process::id(),
        }
    }

    /// Whether this process is a child of `fork` that has only a copy of the pool. It then has none of the threads,
    /// and the locks that they held stay locked.
    pub(crate) fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    /// Fails if the pool [is inherited](Pool::is_inherited).
    pub(crate) fn check_process(&self) -> Result<()> {
        if self.is_inherited() {
            let reason = "a child of fork can destroy its parent's device, but must create its own to run work";
            return Err(Error::new(vk::Result::ERROR_DEVICE_LOST, reason));
        }
        Ok(())
    }

    /// The number of workers, and the bound on the `worker` of [`Pool::for_each`].
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// How many threads a loop started here would use: 1 within a short submission.
    pub fn width(&self) -> usize {
        self.threads.min(WIDTH.get())
    }

    /// Runs a job when a worker has nothing else to do, without waiting for it. The job must not panic.
    pub fn spawn(&self, job: impl FnOnce() + Send + 'static) -> Result<()> {
        self.check_process()?;
        self.workers.add_background(Box::new(job)).map_err(no_worker)
    }

    /// Calls `turn` on a worker until it says `Break`, without waiting for it. It must not panic.
    ///
    /// Each such job has a thread to itself. Where the system gives too few, the jobs take turns.
    pub(crate) fn take_turns(&self, turn: impl FnMut() -> ControlFlow<()> + Send + 'static) -> Result<()> {
        self.check_process()?;
        self.workers
            .add_urgent(Urgent {
                turn: Box::new(turn),
                done: None,
            })
            .map_err(no_worker)
    }

    /// Runs a job on a worker, which has a large stack, and waits for it. On a worker it is a plain call.
    pub fn install<T: Send>(&self, job: impl FnOnce() -> T + Send) -> Result<T> {
        type Turn<'a> = Box<dyn FnMut() -> ControlFlow<()> + Send + 'a>;
        if workers::number().is_some() {
            return Ok(job());
        }
        self.check_process()?;
        let account = Account::current();
        let mut job = Some(job);
        let mut outcome = None;
        let turn: Turn<'_> = Box::new(|| {
            let _charge = account.as_ref().map(Account::charge_this_thread);
            outcome = job.take().map(|job| catch_unwind(AssertUnwindSafe(job)));
            ControlFlow::Break(())
        });
        // SAFETY: only the lifetime changes. The turn has been dropped when adding it fails, and when the bell rings.
        let turn = unsafe { std::mem::transmute::<Turn<'_>, Turn<'static>>(turn) };
        let done = Bell::for_this_thread();
        self.workers
            .add_urgent(Urgent {
                turn,
                done: Some(done.clone()),
            })
            .map_err(no_worker)?;
        done.wait();
        Ok(outcome
            .expect("the job has run")
            .unwrap_or_else(|payload| resume_unwind(payload)))
    }

    /// Runs `job`, whose loops use no more than `workers` threads. This one always takes part.
    pub fn narrowed<T>(&self, workers: usize, job: impl FnOnce() -> T) -> T {
        struct Restore(usize);
        impl Drop for Restore {
            fn drop(&mut self) {
                WIDTH.set(self.0);
            }
        }
        let _restore = Restore(WIDTH.replace(workers.clamp(1, self.width())));
        job()
    }

    /// Runs `job` on a thread of the program as a worker would, with every loop that it starts.
    pub fn serially<T>(&self, job: impl FnOnce() -> T) -> T {
        let _mode = FloatMode::enter();
        self.narrowed(1, job)
    }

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

    /// As [`Pool::for_each_with`], for work whose neighbours share cache lines. Each worker goes through its own stretch
    /// of the indices, and then takes from the far ends of the others'.
    pub fn for_each_apart<S>(&self, count: usize, init: impl Fn() -> S + Sync, body: impl Fn(&mut S, usize) + Sync) {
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
                    && let Some(index) = claim()
                {
                    unclaimed.fetch_sub(1, Ordering::Relaxed);
                    stopwatch.time(index, || body(state.get_or_insert_with(&init), index));
                }
            }
        });
    }

    /// Calls `work` here, and on up to `width - 1` workers that arrive before it returns.
    fn share(&self, width: usize, work: &Work<'_>) {
        if width <= 1 {
            return work(&Seat::of_leader());
        }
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

    /// Ends the workers once their jobs are done, and waits for them.
    pub fn join(&self) {
        self.workers.join();
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.join();
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn every_item_is_visited_once() {
        let pool = Pool::new(3);
        let items = Mutex::new(vec![0; 1000]);
        pool.for_each(1000, |worker, index| {
            items.lock()[index] += index + usize::from(worker >= 3)
        });
        assert!(items.into_inner().into_iter().eq(0..1000));
    }

    #[test]
    fn stretches_cover_every_index_once() {
        let pool = Pool::new(3);
        for count in [0, 1, 2, 7, 1000] {
            let seen = Mutex::new(vec![0; count]);
            pool.for_each_apart(count, || (), |(), index| seen.lock()[index] += 1);
            assert_eq!(seen.into_inner(), vec![1; count]);
        }
    }

    #[test]
    fn a_loop_that_breaks_has_done_a_run_of_indices_from_the_first() {
        let pool = Pool::new(3);
        let seen = Mutex::new(Vec::new());
        let body = |(): &mut (), index| {
            seen.lock().push(index);
            if index < 500 {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        let done = pool.for_each_while(usize::MAX / 2, drop, body);
        let mut seen = seen.into_inner();
        seen.sort_unstable();
        assert!((501..=503).contains(&done) && seen.into_iter().eq(0..done));
    }

    #[test]
    fn helpers_wake_each_other_until_every_seat_is_taken() {
        let pool = Pool::new(32);
        let all = std::sync::Barrier::new(23);
        for _ in 0..3 {
            pool.narrowed(23, || pool.for_each(46, |_, _| _ = all.wait()));
        }
        assert!(pool.workers.started() >= 22);
    }

    #[test]
    fn a_serial_loop_starts_no_thread() {
        let pool = Pool::new(3);
        pool.serially(|| pool.for_each(100, |worker, _| assert_eq!(worker, 0)));
        assert_eq!(pool.workers.started(), 0);
    }

    #[test]
    fn jobs_that_follow_each_other_share_one_thread() {
        let pool = Pool::new(1);
        assert!((0..1000).all(|number| pool.install(|| number).unwrap() == number));
        assert_eq!(pool.workers.started(), 1);
    }

    #[test]
    fn a_second_loop_gets_a_helper_from_one_that_has_them_all() {
        let pool = Pool::new(4);
        let seats_seen = AtomicUsize::new(0);
        let has_ended = AtomicBool::new(false);
        let first = |worker: usize, _| {
            seats_seen.fetch_or(1 << worker, Ordering::SeqCst);
            if !has_ended.load(Ordering::SeqCst) {
                std::thread::sleep(Duration::from_millis(1));
            }
        };
        std::thread::scope(|scope| {
            scope.spawn(|| pool.install(|| pool.for_each(1 << 20, first)));
            while seats_seen.load(Ordering::SeqCst) != 0b1111 {
                std::thread::sleep(Duration::from_millis(1));
            }
            // Neither item ends until the other has begun.
            let both = std::sync::Barrier::new(2);
            pool.install(|| pool.for_each(2, |_, _| _ = both.wait())).unwrap();
            has_ended.store(true, Ordering::SeqCst);
        });
        assert_eq!(pool.workers.started(), 5);
    }

    #[test]
    fn a_helpers_panic_reaches_the_leader() {
        let pool = Pool::new(2);
        let both = std::sync::Barrier::new(2);
        let result = catch_unwind(AssertUnwindSafe(|| {
            pool.for_each(2, |worker, _| {
                both.wait();
                assert_eq!(worker, 0);
            });
        }));
        assert!(result.is_err());
    }
}
