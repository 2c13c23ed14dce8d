//! The threads of one parallel loop: the *leader* that started it, in seat 0, and *helpers* in the other seats.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::Thread;

use parking_lot::Mutex;
use smallvec::{SmallVec, smallvec};

use super::bell;
use crate::cpu_time::Account;

/// What each thread of a loop does: it claims items for as long as there are any and [`Seat::is_kept`].
pub(super) type Work<'a> = dyn Fn(&Seat) + Sync + 'a;

type Panic = Box<dyn Any + Send>;

pub(super) struct Team {
    /// Valid only while a helper is counted in `present`.
    work: *const Work<'static>,
    /// The helpers at work.
    present: AtomicUsize,
    /// The seats from this number on are to be given up, for another loop's sake.
    allowed: AtomicUsize,
    leader: Thread,
    account: Option<Arc<Account>>,
    panic: Mutex<Option<Panic>>,
}

// SAFETY: the pointer stands for a reference to something that is `Sync`.
unsafe impl Send for Team {}
// SAFETY: as for `Send`.
unsafe impl Sync for Team {}

impl Team {
    /// A team led by this thread.
    ///
    /// # Safety
    /// `work` must live until no seat can be taken any more, and [`Team::wait_for_helpers`] has then returned.
    pub unsafe fn new(work: &Work<'_>) -> Arc<Self> {
        Arc::new(Self {
            // SAFETY: only the lifetime changes, for which the caller answers.
            work: unsafe { std::mem::transmute::<*const Work<'_>, *const Work<'static>>(work) },
            present: AtomicUsize::new(0),
            allowed: AtomicUsize::new(1),
            leader: std::thread::current(),
            account: Account::current(),
            panic: Mutex::new(None),
        })
    }

    /// Works in a seat that [`Seats::take`] gave. Returns whether it left with items still to claim.
    pub fn help(&self, number: usize) -> bool {
        let seat = Seat {
            number,
            allowed: Some(&self.allowed),
            is_given_up: Cell::new(false),
        };
        let charge = self.account.as_ref().map(Account::charge_this_thread);
        // SAFETY: taking the seat counted this thread in `present`.
        let outcome = catch_unwind(AssertUnwindSafe(|| unsafe { (*self.work)(&seat) }));
        drop(charge);
        if let Err(payload) = outcome {
            *self.panic.lock() = Some(payload);
        }
        if self.present.fetch_sub(1, Ordering::Release) == 1 {
            self.leader.unpark();
        }
        seat.is_given_up.get()
    }

    /// Blocks the leader until the helpers have left. Returns the panic of one of them.
    pub fn wait_for_helpers(&self) -> Option<Panic> {
        let have_left = || self.present.load(Ordering::Acquire) == 0;
        bell::wait_until(have_left, std::hint::spin_loop, || true);
        self.panic.lock().take()
    }
}

/// One thread's place in a loop.
pub(super) struct Seat<'a> {
    pub number: usize,
    allowed: Option<&'a AtomicUsize>,
    is_given_up: Cell<bool>,
}

impl Seat<'_> {
    /// The leader's seat, which is kept to the end.
    pub fn of_leader() -> Self {
        Self {
            number: 0,
            allowed: None,
            is_given_up: Cell::new(false),
        }
    }

    /// Whether the thread may claim another item.
    #[inline]
    pub fn is_kept(&self) -> bool {
        if self
            .allowed
            .is_some_and(|allowed| self.number >= allowed.load(Ordering::Relaxed))
        {
            self.is_given_up.set(true);
        }
        !self.is_given_up.get()
    }
}

/// Which seats of a loop are taken.
pub(super) struct Seats {
    team: Arc<Team>,
    taken: SmallVec<[bool; 64]>,
}

impl Seats {
    pub fn new(team: Arc<Team>, width: usize) -> Self {
        let mut taken: SmallVec<_> = smallvec![false; width];
        taken[0] = true;
        Self { team, taken }
    }

    pub fn belong_to(&self, team: &Arc<Team>) -> bool {
        Arc::ptr_eq(&self.team, team)
    }

    pub fn width(&self) -> usize {
        self.taken.len()
    }

    /// Limits the loop to its first `count` seats. Helpers in the others leave after their present item.
    pub fn allow(&self, count: usize) {
        self.team.allowed.store(count, Ordering::Relaxed);
    }

    fn allowed(&self) -> &[bool] {
        &self.taken[..self.team.allowed.load(Ordering::Relaxed)]
    }

    pub fn vacancies(&self) -> usize {
        self.allowed().iter().filter(|&&taken| !taken).count()
    }

    /// Takes a seat, for a thread that goes on to call [`Team::help`].
    pub fn take(&mut self) -> Option<(Arc<Team>, usize)> {
        let number = self.allowed().iter().position(|&taken| !taken)?;
        self.taken[number] = true;
        self.team.present.fetch_add(1, Ordering::Relaxed);
        Some((self.team.clone(), number))
    }

    pub fn vacate(&mut self, number: usize) {
        self.taken[number] = false;
    }
}
