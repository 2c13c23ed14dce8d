//! Debug output on how a submission's work is shared out.
//!
//! `SWIFTLET_DEBUG=tasks` prints a *record* of each submission: a line of JSON with its steps, each of which waits for
//! the one before. A step is either work on one thread, or a loop whose tasks do not depend on each other. Times are
//! nanoseconds of processor time, so they hold even if the workers outnumber the cores. The record also tells how
//! the pool wakes its workers, so that a replay can do the same.
//!
//! `SWIFTLET_DEBUG=serial` prints only how much of the time on the wall was spent outside loops.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reactor::debug;
use system::clock::CpuClock;

use super::Pool;
use super::bell::BUSY_SPIN;
use super::workers::FAN_OUT;

/// The version of the record's format.
const VERSION: u32 = 2;

thread_local! {
    /// It has no destructor, so that a program's exit handlers can still submit work.
    static CURRENT: Cell<ManuallyDrop<Option<Box<Record>>>> = const { Cell::new(ManuallyDrop::new(None)) };
}

fn replace_current(record: Option<Box<Record>>) -> Option<Box<Record>> {
    ManuallyDrop::into_inner(CURRENT.replace(ManuallyDrop::new(record)))
}

fn processor_time() -> Duration {
    CpuClock::of_this_thread().read()
}

/// What the thread that runs a submission has done so far.
struct Record {
    steps: Vec<String>,
    /// The thread's processor time when the last loop ended.
    alone_since: Duration,
    /// The time on the wall that loops have taken.
    shared: Duration,
}

impl Record {
    fn end_serial_step(&mut self) {
        let time = (processor_time() - self.alone_since).as_nanos();
        self.steps.push(format!(r#"{{"serial":{time}}}"#));
    }
}

/// Runs a submission, which must not panic, and prints what the debug flags ask for.
pub(crate) fn record_submission<T>(pool: &Pool, submission: impl FnOnce() -> T) -> T {
    if !debug::enabled("tasks") && !debug::enabled("serial") {
        return submission();
    }
    let roused = pool.workers.take_roused();
    let start = Instant::now();
    replace_current(Some(Box::new(Record {
        steps: Vec::new(),
        alone_since: processor_time(),
        shared: Duration::ZERO,
    })));
    let outcome = submission();
    let Some(mut record) = replace_current(None) else {
        return outcome;
    };
    record.end_serial_step();
    let whole = start.elapsed();
    debug::dump("tasks", || {
        let steps = record.steps.join(",");
        let (workers, spin) = (pool.threads(), BUSY_SPIN.as_nanos());
        let waking = format!(r#""roused":{roused},"fan-out":{FAN_OUT},"spin":{spin}"#);
        format!(r#"{{"swiftlet-tasks":{VERSION},"workers":{workers},{waking},"steps":[{steps}]}}"#)
    });
    debug::dump("serial", || {
        let milliseconds = whole.as_secs_f64() * 1e3;
        let percentage = 100.0 * whole.saturating_sub(record.shared).div_duration_f64(whole);
        format!("submission: {milliseconds:.3} ms, {percentage:.1}% on one thread")
    });
    outcome
}

/// Times the tasks of one loop, if its submission is being recorded. Dropping it ends the step.
pub(super) struct Stopwatch(Option<TimedLoop>);

struct TimedLoop {
    record: Box<Record>,
    start: Instant,
    width: usize,
    in_stretches: bool,
    /// The index and the time of each task.
    tasks: Mutex<Vec<(usize, u128)>>,
}

impl Stopwatch {
    /// For a loop that this thread is about to start on up to `width` threads.
    pub fn start(width: usize, in_stretches: bool) -> Self {
        let record = if width > 1 { replace_current(None) } else { None };
        Self(record.map(|mut record| {
            record.end_serial_step();
            TimedLoop {
                record,
                start: Instant::now(),
                width,
                in_stretches,
                tasks: Mutex::default(),
            }
        }))
    }

    /// Runs a task.
    #[inline]
    pub fn time<T>(&self, index: usize, task: impl FnOnce() -> T) -> T {
        let started = self.0.as_ref().map(|timed| (timed, processor_time()));
        let outcome = task();
        if let Some((timed, start)) = started {
            let time = processor_time() - start;
            timed.tasks.lock().push((index, time.as_nanos()));
        }
        outcome
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        let Some(mut timed) = self.0.take() else { return };
        let tasks = timed.tasks.get_mut();
        tasks.sort_unstable();
        let times: Vec<u128> = tasks.iter().map(|&(_, time)| time).collect();
        let mut record = timed.record;
        record.steps.push(format!(
            r#"{{"width":{},"stretches":{},"tasks":{times:?}}}"#,
            timed.width, timed.in_stretches
        ));
        record.shared += timed.start.elapsed();
        record.alone_since = processor_time();
        replace_current(Some(record));
    }
}
