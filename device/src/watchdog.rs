//! Ends submissions that run for longer than `SWIFTLET_TIMEOUT`.
//!
//! Its thread exists only if the user set a timeout. It raises the device's stop flag, and the queue that was running
//! then loses the device, naming the pipeline that it was in.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;
use std::time::Instant;

use ash::vk;
use parking_lot::{Condvar, Mutex};

use crate::{Device, Error, Result, guest};

#[derive(Default)]
pub(crate) struct Watchdog {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    deadlines: Vec<Instant>,
    thread: Option<JoinHandle<()>>,
    ended: bool,
}

impl Watchdog {
    /// Runs `work` under the device's timeout.
    pub fn watch<T>(device: &Arc<Device>, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let deadline = device.settings.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let Some(deadline) = deadline else { return work() };
        let watchdog = &device.watchdog;
        let mut state = watchdog.state.lock();
        if state.thread.is_none() && !state.ended {
            let (builder, device) = (std::thread::Builder::new().name("swiftlet-timer".into()), device.clone());
            let thread = guest::spawn(builder, move || device.watchdog.run(&device));
            state.thread = Some(thread.map_err(|error| Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, error))?);
        }
        state.deadlines.push(deadline);
        drop(state);
        watchdog.changed.notify_one();
        let result = work();
        let deadlines = &mut watchdog.state.lock().deadlines;
        deadlines.iter().position(|&other| other == deadline).map(|index| deadlines.swap_remove(index));
        result
    }

    fn run(&self, device: &Device) {
        let mut state = self.state.lock();
        while !state.ended {
            match state.deadlines.iter().copied().min() {
                Some(deadline) if deadline <= Instant::now() => return device.stop.store(1, Ordering::SeqCst),
                Some(deadline) => drop(self.changed.wait_until(&mut state, deadline)),
                None => self.changed.wait(&mut state),
            }
        }
    }

    pub fn join(&self) {
        let mut state = self.state.lock();
        state.ended = true;
        let thread = state.thread.take();
        drop(state);
        self.changed.notify_one();
        thread.map(JoinHandle::join);
    }
}
