//! The device's workers.
//!
//! The threads are a private `rayon` pool that starts on first use. A queue runs as one job of the pool, and spreads
//! a loop over the other workers with [`Pool::for_each`]. The thread that starts a loop takes part in it, never waits
//! for a helper that has not arrived, and runs no other job meanwhile, so a loop may be started with a lock held.

use std::any::Any;
use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{JoinHandle, Thread};
use std::time::{Duration, Instant};

use ash::vk;
use parking_lot::Mutex;
use reactor::FloatMode;

use crate::{Error, Result, guest};

/// Address space only: the compiler recurses over nested control flow, routines spill, and both touch what they need.
const STACK_SIZE: usize = 2 * reactor::Routine::MAX_STACK;
/// How long a thread spins for the last items of a loop before it sleeps.
const SPIN: Duration = Duration::from_micros(40);

thread_local! {
    static SERIAL: Cell<bool> = const { Cell::new(false) };
    /// The time that this thread has spent in loops that it shared with other workers.
    static SHARED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Runs `job`, and with `SWIFTLET_DEBUG=serial` prints how much of its time no other worker could help with.
pub(crate) fn report_serial_time<T>(job: impl FnOnce() -> T) -> T {
    if !reactor::debug::enabled("serial") {
        return job();
    }
    let (start, before, outcome) = (Instant::now(), SHARED.get(), job());
    let (whole, shared) = (start.elapsed(), SHARED.get() - before);
    let [whole, serial] = [whole, whole.saturating_sub(shared)].map(|time| time.as_secs_f64() * 1e3);
    reactor::debug::dump("serial", || {
        format!("submission: {whole:.3} ms, {:.1}% on one thread", 100.0 * serial / whole)
    });
    outcome
}

/// The workers of one device.
pub struct Pool {
    threads: usize,
    running: Mutex<Option<Running>>,
}

struct Running {
    pool: Arc<rayon::ThreadPool>,
    handles: Vec<JoinHandle<()>>,
}

impl Pool {
    /// A pool of this many workers, none of them started yet.
    pub fn new(threads: usize) -> Self {
        Self { threads, running: Mutex::new(None) }
    }

    /// The number of workers, and the bound on the `worker` of [`Pool::for_each`].
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// How many threads a loop started here would use: 1 within a short submission.
    pub fn width(&self) -> usize {
        if SERIAL.get() { 1 } else { self.threads }
    }

    fn started(&self) -> Result<Arc<rayon::ThreadPool>> {
        let mut running = self.running.lock();
        if let Some(running) = &*running {
            return Ok(running.pool.clone());
        }
        let mut handles = Vec::new();
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads)
            .spawn_handler(|worker| {
                let builder = std::thread::Builder::new().name(format!("swiftlet-{}", worker.index()));
                handles.push(guest::spawn(builder.stack_size(STACK_SIZE), || worker.run())?);
                Ok(())
            })
            .build()
            .map_err(|error| {
                Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, format!("cannot start workers: {error}"))
            })?;
        Ok(running.insert(Running { pool: Arc::new(pool), handles }).pool.clone())
    }

    /// Runs a job on a worker, without waiting for it. The job must not panic.
    pub fn spawn(&self, job: impl FnOnce() + Send + 'static) -> Result<()> {
        self.started().map(|pool| pool.spawn(job))
    }

    /// Runs a job on a worker, which has a large stack, and waits for it. On a worker it is a plain call.
    pub fn install<T: Send>(&self, job: impl FnOnce() -> T + Send) -> Result<T> {
        Ok(self.started()?.install(job))
    }

    /// Runs `job` on this thread, and every loop that it starts too.
    pub fn serially<T>(&self, job: impl FnOnce() -> T) -> T {
        struct Restore(bool);
        impl Drop for Restore {
            fn drop(&mut self) {
                SERIAL.set(self.0);
            }
        }
        let _restore = (Restore(SERIAL.replace(true)), FloatMode::enter());
        job()
    }

    /// Calls `body(worker, index)` for each index below `count`, claimed in ascending order. No two threads of one
    /// loop have the same `worker`, which is below [`Pool::threads`].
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
        let next = AtomicUsize::new(0);
        self.share(count.min(self.width()), &|worker| {
            let mut state = None;
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && index < count
            {
                body(state.get_or_insert_with(|| init(worker)), index);
            }
        });
    }

    /// As [`Pool::for_each_with`], for work whose neighbours share cache lines. Each worker goes through its own stretch
    /// of the indices, and then takes from the far ends of the others'.
    pub fn for_each_apart<S>(&self, count: usize, init: impl Fn() -> S + Sync, body: impl Fn(&mut S, usize) + Sync) {
        let width = count.min(self.width());
        let stretch = |worker| Mutex::new(count * worker / width..count * (worker + 1) / width);
        let stretches: Vec<_> = (0..width).map(stretch).collect();
        self.share(width, &|worker| {
            let mut state = None;
            for (turn, stretch) in stretches.iter().cycle().skip(worker).take(width).enumerate() {
                let claim = || if turn == 0 { stretch.lock().next() } else { stretch.lock().next_back() };
                std::iter::from_fn(claim).for_each(|index| body(state.get_or_insert_with(&init), index));
            }
        });
    }

    /// Calls `work(0)` here, and `work(1..width)` on those workers that arrive before it returns.
    fn share(&self, width: usize, work: &(dyn Fn(usize) + Sync)) {
        let Some(pool) = (width > 1).then(|| self.started().ok()).flatten() else { return work(0) };
        // SAFETY: helpers call `work` only while they are counted in `present`, and this function does not return,
        // or unwind, until it has closed the team and seen that count at zero.
        let work = unsafe { std::mem::transmute::<&(dyn Fn(usize) + Sync), &'static (dyn Fn(usize) + Sync)>(work) };
        let team =
            Arc::new(Team { present: AtomicUsize::new(0), leader: std::thread::current(), panic: Mutex::new(None) });
        for worker in 1..width {
            let team = team.clone();
            pool.spawn(move || team.help(|| work(worker)));
        }
        let (start, before) = (Instant::now(), SHARED.get());
        let own = catch_unwind(AssertUnwindSafe(|| work(0)));
        team.close();
        SHARED.set(before + start.elapsed());
        if let Some(payload) = own.err().or_else(|| team.panic.lock().take()) {
            resume_unwind(payload);
        }
    }

    /// Ends the workers once their jobs are done, and waits for them.
    pub fn join(&self) {
        let Some(Running { pool, handles }) = self.running.lock().take() else { return };
        drop(pool);
        let this = std::thread::current().id();
        for handle in handles.into_iter().filter(|handle| handle.thread().id() != this) {
            // Jobs catch their own panics, so there is nothing to learn from the result.
            let _ = handle.join();
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.join();
    }
}

/// The helpers of one loop.
struct Team {
    /// Helpers at work, plus [`Team::CLOSED`] once no more may join.
    present: AtomicUsize,
    leader: Thread,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Team {
    const CLOSED: usize = 1 << (usize::BITS - 1);

    fn help(&self, work: impl FnOnce()) {
        let join = |present| (present < Self::CLOSED).then_some(present + 1);
        if self.present.fetch_update(Ordering::Acquire, Ordering::Relaxed, join).is_err() {
            return;
        }
        if let Err(payload) = catch_unwind(AssertUnwindSafe(work)) {
            *self.panic.lock() = Some(payload);
        }
        if self.present.fetch_sub(1, Ordering::Release) == Self::CLOSED + 1 {
            self.leader.unpark();
        }
    }

    fn close(&self) {
        self.present.fetch_or(Self::CLOSED, Ordering::Relaxed);
        let start = Instant::now();
        while self.present.load(Ordering::Acquire) != Self::CLOSED {
            if start.elapsed() < SPIN { std::hint::spin_loop() } else { std::thread::park() }
        }
    }
}

/// Reusable per-thread state: as many values as were ever in use at once.
pub struct Stash<T>(Mutex<Vec<Box<T>>>);

impl<T> Default for Stash<T> {
    fn default() -> Self {
        Self(Mutex::new(Vec::new()))
    }
}

impl<T> Stash<T> {
    /// Borrows a value, made by `make` if none is free. Its address is stable.
    pub fn take(&self, make: impl FnOnce() -> T) -> Stashed<'_, T> {
        let free = self.0.lock().pop();
        Stashed { stash: self, value: Some(free.unwrap_or_else(|| Box::new(make()))) }
    }
}

/// A value that returns to its [`Stash`] when dropped.
pub struct Stashed<'a, T> {
    stash: &'a Stash<T>,
    value: Option<Box<T>>,
}

impl<T> Deref for Stashed<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("held until dropped")
    }
}

impl<T> DerefMut for Stashed<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.value.as_mut().expect("held until dropped")
    }
}

impl<T> Drop for Stashed<'_, T> {
    fn drop(&mut self) {
        self.stash.0.lock().extend(self.value.take());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_is_visited_once() {
        let pool = Pool::new(3);
        let items = Mutex::new(vec![0; 1000]);
        pool.for_each(1000, |worker, index| items.lock()[index] += index + usize::from(worker >= 3));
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
    fn a_serial_loop_starts_no_thread() {
        let pool = Pool::new(3);
        pool.serially(|| pool.for_each(100, |worker, _| assert_eq!(worker, 0)));
        assert!(pool.running.lock().is_none());
    }

    #[test]
    fn a_helpers_panic_reaches_the_leader() {
        let (pool, both) = (Pool::new(2), std::sync::Barrier::new(2));
        let result = catch_unwind(AssertUnwindSafe(|| {
            pool.for_each(2, |worker, _| {
                both.wait();
                assert_eq!(worker, 0);
            });
        }));
        assert!(result.is_err());
    }
}
