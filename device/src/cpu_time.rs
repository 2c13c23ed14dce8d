//! The processor time that each thread spends on one submission.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use system::clock::CpuClock;

thread_local! {
    /// It has no destructor, so that a program's exit handlers can still submit work.
    static CURRENT: RefCell<ManuallyDrop<Option<Arc<Account>>>> = const { RefCell::new(ManuallyDrop::new(None)) };
}

fn replace_current(account: Option<Arc<Account>>) -> Option<Arc<Account>> {
    ManuallyDrop::into_inner(CURRENT.replace(ManuallyDrop::new(account)))
}

/// The threads that have worked on a submission.
#[derive(Default)]
pub(crate) struct Account(Mutex<Vec<Entry>>);

struct Entry {
    clock: CpuClock,
    /// The time of the thread's earlier stays.
    spent: Duration,
    /// What the clock read when its present stay began.
    since: Option<Duration>,
}

impl Entry {
    fn total(&self) -> Duration {
        self.spent
            + self
                .since
                .map_or(Duration::ZERO, |since| self.clock.read().saturating_sub(since))
    }
}

impl Account {
    /// The account that this thread is working on, which those who help it share.
    pub fn current() -> Option<Arc<Self>> {
        CURRENT.with_borrow(|current| Option::clone(current))
    }

    /// Counts this thread's time until the result is dropped.
    pub fn charge_this_thread(self: &Arc<Self>) -> Charge<'_> {
        let clock = CpuClock::of_this_thread();
        let since = Some(clock.read());
        let mut entries = self.0.lock();
        let index = entries
            .iter()
            .position(|entry| entry.clock == clock)
            .unwrap_or(entries.len());
        match entries.get_mut(index) {
            Some(entry) => entry.since = since,
            None => entries.push(Entry {
                clock,
                spent: Duration::ZERO,
                since,
            }),
        }
        Charge {
            account: self,
            index,
            previous: replace_current(Some(self.clone())),
        }
    }

    /// The most time that one thread has spent so far.
    pub fn busiest(&self) -> Duration {
        self.0.lock().iter().map(Entry::total).max().unwrap_or_default()
    }
}

/// One stay of a thread in a submission.
pub(crate) struct Charge<'a> {
    account: &'a Account,
    index: usize,
    previous: Option<Arc<Account>>,
}

impl Drop for Charge<'_> {
    fn drop(&mut self) {
        replace_current(self.previous.take());
        let entry = &mut self.account.0.lock()[self.index];
        entry.spent = entry.total();
        entry.since = None;
    }
}
