//! The threads of a pool, and what each does next.
//!
//! A worker that is free takes, in this order:
//!
//! 1. An *urgent* job: a queue's turn, or work that a caller is waiting for.
//! 2. A seat in a parallel loop. Loops that are open at once get equal numbers of seats.
//! 3. A *background* job.
//!
//! Threads start when there is work for them, up to the pool's size. An urgent job that would have to wait for another
//! queue's work gets a thread beyond that size. Where the system refuses a thread, the work waits for those there are.
//!
//! Waking a thread takes microseconds, so the leader of a loop wakes only a few. Each that finds work wakes a few more.
//! Waking one that sleeps takes far longer still. So when a queue gets work, the workers that it is likely to need are
//! *roused*: they stay idle, but look for a ring instead of sleeping.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::JoinHandle;

use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use super::bell::Bell;
use super::team::{Seats, Team};
use crate::guest;

/// Address space only: the compiler recurses over nested control flow, routines spill, and both touch what they need.
pub(super) const STACK_SIZE: usize = 2 * reactor::Routine::MAX_STACK;

/// The most workers that one thread wakes before it gets on with its own work, unless urgent jobs need more.
pub(super) const FAN_OUT: usize = 4;
/// The most workers that are roused. Each costs the submitting thread a system call.
const MOST_ROUSED: usize = 16;

thread_local! {
    static NUMBER: Cell<Option<usize>> = const { Cell::new(None) };
}

/// The number of this thread among the workers of its pool, if it is one.
pub(super) fn number() -> Option<usize> {
    NUMBER.get()
}

/// The bells of workers that are counted as awake. They are rung when this is dropped, which is best done unlocked.
#[derive(Default)]
struct Summons(SmallVec<[Arc<Bell>; FAN_OUT]>);

impl Drop for Summons {
    fn drop(&mut self) {
        self.0.iter().for_each(|bell| bell.ring());
    }
}

pub(super) struct Urgent {
    /// Runs again, after the urgent jobs that are waiting, for as long as it says `Continue`. It must not panic.
    pub turn: Box<dyn FnMut() -> ControlFlow<()> + Send>,
    /// Rung once the job has been dropped.
    pub done: Option<Arc<Bell>>,
}

/// A job that must not panic.
pub(super) type Background = Box<dyn FnOnce() + Send>;

pub(super) struct Workers {
    state: Mutex<State>,
    /// The urgent jobs that have not ended. Idle workers read it without the lock.
    unfinished: AtomicUsize,
}

#[derive(Default)]
struct State {
    /// How many workers may be awake, but for urgent jobs.
    size: usize,
    urgent: VecDeque<Urgent>,
    /// The loops that take helpers, from the narrowest.
    loops: Vec<Seats>,
    background: VecDeque<Background>,
    threads: Vec<JoinHandle<()>>,
    /// The workers that have nothing to do. The last has the warmest cache.
    idle: Vec<Arc<Bell>>,
    /// The workers that are not idle.
    awake: usize,
    /// Those of them that are in an urgent job or a loop.
    occupied: usize,
    /// Those of them that are in a background job.
    in_background: usize,
    /// The most helpers that a loop has asked for since workers were last roused, and how many those were.
    most_helpers: usize,
    roused: usize,
    ended: bool,
}

impl State {
    /// Divides the workers evenly among the loops. What a narrow loop cannot use goes to the wider ones.
    fn divide_seats(&mut self) {
        let mut workers = self.size;
        let mut loops = self.loops.len();
        for seats in &self.loops {
            let share = workers.div_ceil(loops).clamp(1, seats.width());
            seats.allow(share);
            workers = workers.saturating_sub(share);
            loops -= 1;
        }
    }

    fn close(&mut self, team: &Arc<Team>) {
        self.loops.retain(|seats| !seats.belong_to(team));
        self.divide_seats();
    }
}

impl Workers {
    pub fn new(size: usize) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::new(State {
                size,
                ..State::default()
            }),
            unfinished: AtomicUsize::new(0),
        })
    }

    /// The lock on the state, once there is a thread to take what is added to it.
    fn lock_started(self: &Arc<Self>) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.state.lock();
        if state.threads.is_empty() {
            self.start_thread(&mut state)?;
        }
        Ok(state)
    }

    pub fn add_urgent(self: &Arc<Self>, job: Urgent) -> io::Result<()> {
        let mut state = self.lock_started()?;
        state.urgent.push_back(job);
        self.unfinished.fetch_add(1, Ordering::Relaxed);
        self.summon(state);
        Ok(())
    }

    /// Rouses as many idle workers as the widest loop since the last call had helpers, from the one that is next to work.
    pub fn rouse(&self) {
        let mut state = self.state.lock();
        let wanted = std::mem::take(&mut state.most_helpers).min(MOST_ROUSED);
        let bells: SmallVec<[_; MOST_ROUSED]> = state.idle.iter().rev().take(wanted).cloned().collect();
        state.roused = bells.len();
        drop(state);
        bells.iter().for_each(|bell| bell.rouse());
    }

    /// How many workers were roused last, unless this has been asked since.
    pub fn take_roused(&self) -> usize {
        std::mem::take(&mut self.state.lock().roused)
    }

    pub fn add_background(self: &Arc<Self>, job: Background) -> io::Result<()> {
        let mut state = self.lock_started()?;
        state.background.push_back(job);
        self.summon(state);
        Ok(())
    }

    /// Lets workers join a loop, until it has `width` threads with its leader.
    pub fn open(self: &Arc<Self>, team: &Arc<Team>, width: usize) {
        let seats = Seats::new(team.clone(), width);
        let mut state = self.state.lock();
        let position = state.loops.partition_point(|other| other.width() <= width);
        state.loops.insert(position, seats);
        state.most_helpers = state.most_helpers.max(width - 1);
        state.divide_seats();
        self.summon(state);
    }

    /// Lets no more workers join a loop.
    pub fn close(self: &Arc<Self>, team: &Arc<Team>) {
        let mut state = self.state.lock();
        state.close(team);
        self.summon(state);
    }

    /// Releases the lock, and gets workers for the work that those who are awake will not get to.
    fn summon(self: &Arc<Self>, mut state: MutexGuard<'_, State>) {
        let summons = self.choose(&mut state);
        drop(state);
        drop(summons);
    }

    /// Chooses workers to wake, or starts them.
    fn choose(self: &Arc<Self>, state: &mut State) -> Summons {
        let vacancies: usize = state.loops.iter().map(Seats::vacancies).sum();
        let work = state.urgent.len() + vacancies + state.background.len();
        let most_awake = state.size.min(state.awake + FAN_OUT);
        let mut summons = Summons::default();
        loop {
            let unoccupied = state.awake - state.occupied;
            let looking = unoccupied - state.in_background;
            let is_wanted = state.urgent.len() > unoccupied || (work > looking && state.awake < most_awake);
            if !is_wanted {
                break;
            }
            if let Some(bell) = state.idle.pop() {
                state.awake += 1;
                summons.0.push(bell);
            } else if self.start_thread(state).is_err() {
                state.size = state.size.min(state.threads.len()).max(1);
                break;
            }
        }
        summons
    }

    /// Runs work that this worker has just taken, with the lock released. First it wakes others for what is left.
    fn run<T>(self: &Arc<Self>, state: &mut MutexGuard<'_, State>, work: impl FnOnce() -> T) -> T {
        let summons = if state.ended {
            Summons::default()
        } else {
            self.choose(state)
        };
        MutexGuard::unlocked(state, || {
            drop(summons);
            work()
        })
    }

    fn start_thread(self: &Arc<Self>, state: &mut State) -> io::Result<()> {
        if state.ended {
            return Err(io::Error::other("the device is being destroyed"));
        }
        let number = state.threads.len();
        let name = format!("swiftlet-{number}");
        let builder = std::thread::Builder::new().name(name).stack_size(STACK_SIZE);
        let workers = self.clone();
        state.threads.push(guest::spawn(builder, move || workers.work(number))?);
        state.awake += 1;
        Ok(())
    }

    /// The life of a worker.
    fn work(self: Arc<Self>, number: usize) {
        NUMBER.set(Some(number));
        let bell = Bell::for_this_thread();
        loop {
            let mut state = self.state.lock();
            while self.run_next(&mut state) {}
            state.awake -= 1;
            if state.ended {
                return;
            }
            state.idle.push(bell.clone());
            drop(state);
            bell.wait(|| self.unfinished.load(Ordering::Relaxed) > 0);
        }
    }

    /// Does one piece of work, with the lock released meanwhile. `false` if there is none for this worker.
    fn run_next(self: &Arc<Self>, state: &mut MutexGuard<'_, State>) -> bool {
        if let Some(job) = state.urgent.pop_front() {
            self.run_urgent(state, job);
        } else if state.occupied + state.in_background >= state.size {
            return false;
        } else if let Some((team, seat)) = state.loops.iter_mut().find_map(Seats::take) {
            self.help(state, &team, seat);
        } else if let Some(job) = state.background.pop_front() {
            state.in_background += 1;
            self.run(state, job);
            state.in_background -= 1;
        } else {
            return false;
        }
        true
    }

    fn run_urgent(self: &Arc<Self>, state: &mut MutexGuard<'_, State>, Urgent { mut turn, done }: Urgent) {
        state.occupied += 1;
        // A job that has ended is dropped outside the lock, since it may hold the last count of the device.
        let unfinished = self.run(state, move || turn().is_continue().then_some(turn));
        state.occupied -= 1;
        match unfinished {
            Some(turn) => state.urgent.push_back(Urgent { turn, done }),
            None => {
                self.unfinished.fetch_sub(1, Ordering::Relaxed);
                done.iter().for_each(|bell| bell.ring());
            }
        }
    }

    fn help(self: &Arc<Self>, state: &mut MutexGuard<'_, State>, team: &Arc<Team>, seat: usize) {
        state.occupied += 1;
        let has_work_left = self.run(state, || team.help(seat));
        state.occupied -= 1;
        if !has_work_left {
            state.close(team);
        } else if let Some(seats) = state.loops.iter_mut().find(|seats| seats.belong_to(team)) {
            seats.vacate(seat);
        }
    }

    /// Ends the workers once their jobs are done, and waits for them.
    pub fn join(&self) {
        let mut state = self.state.lock();
        state.ended = true;
        let idle = std::mem::take(&mut state.idle);
        let threads = std::mem::take(&mut state.threads);
        state.awake += idle.len();
        drop(state);
        idle.iter().for_each(|bell| bell.ring());
        let this = std::thread::current().id();
        for thread in threads.into_iter().filter(|thread| thread.thread().id() != this) {
            // Jobs catch their own panics, so there is nothing to learn from the result.
            let _ = thread.join();
        }
    }

    #[cfg(test)]
    pub fn started(&self) -> usize {
        self.state.lock().threads.len()
    }

    #[cfg(test)]
    pub fn awake(&self) -> usize {
        self.state.lock().awake
    }
}
