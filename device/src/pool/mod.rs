//! The device's workers.
//!
//! A queue runs as one job of the pool, and spreads a loop over the other workers with [`Pool::for_each`]. The thread
//! that starts a loop takes part in it, never waits for a helper that has not arrived, and runs no other job meanwhile,
//! so a loop may be started with a lock held. `workers` decides which thread does what.

mod bell;
mod effort;
mod loops;
mod record;
mod stash;
mod team;
#[cfg(test)]
mod tests;
mod workers;

use std::cell::Cell;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use ash::vk;
use reactor::FloatMode;
use system::limits;

use self::bell::Bell;
pub(crate) use self::effort::Moment;
pub(crate) use self::record::record_submission;
pub use self::stash::{Stash, Stashed};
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
    counts_effort: bool,
}

impl Pool {
    /// A pool of this many workers, none of them started yet.
    pub fn new(threads: usize) -> Self {
        Self {
            threads,
            workers: Workers::new(threads),
            process: std::process::id(),
            counts_effort: false,
        }
    }

    /// The same pool, whose loops count as [effort](Moment) of the thread that starts them if that is `wanted`.
    pub(crate) fn counting_effort(mut self, wanted: bool) -> Self {
        self.counts_effort = wanted;
        self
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
    /// Each such job has a thread to itself. Where the system gives too few, the jobs take turns. Other workers are
    /// roused, so that they are awake for its first loop.
    pub(crate) fn take_turns(&self, turn: impl FnMut() -> ControlFlow<()> + Send + 'static) -> Result<()> {
        self.check_process()?;
        self.workers
            .add_urgent(Urgent {
                turn: Box::new(turn),
                done: None,
            })
            .map_err(no_worker)?;
        self.workers.rouse();
        Ok(())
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
        done.wait(|| false);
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
