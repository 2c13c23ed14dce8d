//! Ends submissions on which one thread has spent more processor time than `SWIFTLET_TIMEOUT`.
//!
//! Its thread exists only if the user set a timeout. It marks the submission and raises the device's stop flag. The
//! queue that was running the submission then loses the device, naming the pipeline that it was in.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use ash::vk;
use parking_lot::Mutex;

use crate::cpu_time::Account;
use crate::{Error, Result, guest};

/// The least time between two looks, which keeps the timer quiet while a submission stands just short of its limit.
const SHORTEST_SLEEP: Duration = Duration::from_millis(5);

pub(crate) struct Watchdog {
    timeout: Duration,
    stop: Arc<AtomicU32>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    running: Vec<Arc<Account>>,
    /// The submission that ran out of time. There is at most one, since the device does not outlive it.
    overdue: Option<Arc<Account>>,
    thread: Option<JoinHandle<()>>,
    /// Whether the thread will look again by itself, which is then soon enough for a new submission too.
    is_ticking: bool,
    ended: bool,
}

impl Watchdog {
    pub fn new(timeout: Duration, stop: Arc<AtomicU32>) -> Arc<Self> {
        let watchdog = Arc::new(Self {
            timeout,
            stop,
            state: Mutex::default(),
        });
        // Later the workers may have taken the last thread that the system gives. `watch` reports a failure.
        let _ = watchdog.start(&mut watchdog.state.lock());
        watchdog
    }

    fn start(self: &Arc<Self>, state: &mut State) -> Result<()> {
        if state.thread.is_none() && !state.ended {
            let builder = std::thread::Builder::new().name("swiftlet-timer".into());
            let watchdog = self.clone();
            let thread = guest::spawn(builder, move || watchdog.run()).map_err(|error| {
                let reason = format!("cannot start the thread for SWIFTLET_TIMEOUT: {error}");
                Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, reason)
            })?;
            state.thread = Some(thread);
        }
        Ok(())
    }

    /// Runs `work`, which must not panic. Returns its result, and the timeout if that was exceeded.
    pub fn watch<T>(self: &Arc<Self>, work: impl FnOnce() -> Result<T>) -> (Result<T>, Option<Duration>) {
        let account = Arc::<Account>::default();
        let mut state = self.state.lock();
        if let Err(error) = self.start(&mut state) {
            return (Err(error), None);
        }
        state.running.push(account.clone());
        if !std::mem::replace(&mut state.is_ticking, true) {
            state.thread.iter().for_each(|thread| thread.thread().unpark());
        }
        drop(state);

        let charge = account.charge_this_thread();
        let result = work();
        drop(charge);

        let mut state = self.state.lock();
        state.running.retain(|other| !Arc::ptr_eq(other, &account));
        let is_overdue = state.overdue.as_ref().is_some_and(|other| Arc::ptr_eq(other, &account));
        (result, is_overdue.then_some(self.timeout))
    }

    fn run(&self) {
        loop {
            let mut state = self.state.lock();
            if state.ended {
                return;
            }
            let times = state.running.iter().map(|account| (account.busiest(), account.clone()));
            let longest = times.max_by_key(|&(time, _)| time);
            state.is_ticking = longest.is_some();
            match longest {
                Some((time, account)) if time >= self.timeout => {
                    state.overdue = Some(account);
                    return self.stop.store(1, Ordering::SeqCst);
                }
                // A thread's time passes no faster than the clock on the wall.
                Some((time, _)) => {
                    drop(state);
                    std::thread::park_timeout((self.timeout - time).max(SHORTEST_SLEEP));
                }
                None => {
                    drop(state);
                    std::thread::park();
                }
            }
        }
    }

    pub fn join(&self) {
        let mut state = self.state.lock();
        state.ended = true;
        let Some(thread) = state.thread.take() else { return };
        drop(state);
        thread.thread().unpark();
        // The thread does nothing that can panic.
        let _ = thread.join();
    }
}
