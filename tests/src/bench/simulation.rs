//! A simulation of more cores than the machine has.
//!
//! It replays the record that `SWIFTLET_DEBUG=tasks` prints: the measured time of each task, and what must wait for
//! what. Tasks are handed out as the driver's pool does it, workers are woken as the record says that it does, and
//! waking and joining cost what the constants here say.
//! Caches and the bandwidth of memory are not simulated, and neither is the time that the program itself takes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// Nanoseconds.
type Time = u64;

/// The version of the record's format that is understood.
const VERSION: u64 = 2;
/// Waking a thread that sleeps.
const FROM_SLEEP: Wake = Wake {
    call: 5_000,
    delay: 50_000,
};
/// Waking one that is still awake.
const FROM_SPIN: Wake = Wake {
    call: 200,
    delay: 1_000,
};
/// How long a thread holds the pool's lock, to open or close a loop, or to enter or leave one.
const LOCK: Time = 300;
/// Claiming a task.
const CLAIM: Time = 100;

#[derive(Clone, Copy)]
struct Wake {
    /// What it costs the thread that wakes.
    call: Time,
    /// The time after that until the other one runs.
    delay: Time,
}

/// How the pool wakes its workers.
#[derive(Clone, Copy)]
struct Waking {
    /// The workers that the submitting thread gets out of their sleep, after the one that runs the submission.
    roused: usize,
    /// The workers that one thread wakes for a loop.
    fan_out: usize,
    /// How long a thread that waits stays awake.
    spin: Time,
}

impl Waking {
    fn parse(entry: &Value) -> Option<Self> {
        Some(Self {
            roused: entry["roused"].as_u64()? as usize,
            fan_out: entry["fan-out"].as_u64()? as usize,
            spin: entry["spin"].as_u64()?,
        })
    }

    fn after(self, waiting: Time) -> Wake {
        if waiting > self.spin { FROM_SLEEP } else { FROM_SPIN }
    }
}

/// What one submission did. Each step waits for the one before.
struct Submission {
    waking: Waking,
    steps: Vec<Step>,
}

enum Step {
    Serial(Time),
    Loop(Loop),
}

struct Loop {
    /// The most threads that take part.
    width: usize,
    /// Whether each thread starts on a stretch of its own. Otherwise tasks are claimed in order.
    in_stretches: bool,
    tasks: Vec<Time>,
}

impl Step {
    fn parse(step: &Value) -> Option<Self> {
        if let Some(time) = step.get("serial") {
            return time.as_u64().map(Self::Serial);
        }
        Some(Self::Loop(Loop {
            width: step["width"].as_u64().filter(|&width| width > 0)? as usize,
            in_stretches: step["stretches"].as_bool()?,
            tasks: step["tasks"]
                .as_array()?
                .iter()
                .map(Value::as_u64)
                .collect::<Option<_>>()?,
        }))
    }
}

impl Submission {
    fn work(&self) -> Time {
        let work = |step: &Step| match step {
            Step::Serial(time) => *time,
            Step::Loop(shared) => shared.tasks.iter().sum(),
        };
        self.steps.iter().map(work).sum()
    }

    /// The time from submitting it until the program learns of its end.
    fn replay(&self, cores: usize) -> Time {
        // Time starts when the first worker runs. Each that is roused follows the one before by the cost of the call.
        let awake_since = |helper: usize| (helper <= self.waking.roused).then_some(helper as Time * FROM_SLEEP.call);
        let mut machine = Machine {
            cores,
            waking: self.waking,
            idle_since: (1..cores).rev().map(awake_since).collect(),
            locked_until: 0,
        };
        let end = self.steps.iter().fold(0, |now, step| match step {
            Step::Serial(time) => now + time,
            Step::Loop(shared) => machine.run(shared, now),
        });
        // One without loops may have run on the program's own thread.
        let is_handed_over = self.steps.iter().any(|step| matches!(step, Step::Loop(_)));
        end + u64::from(is_handed_over) * 2 * (FROM_SLEEP.call + FROM_SLEEP.delay)
    }
}

/// The tasks of a loop that nobody has claimed.
struct Unclaimed(Vec<Range<usize>>);

impl Unclaimed {
    fn new(count: usize, stretches: usize) -> Self {
        let start = |stretch| count * stretch / stretches;
        Self(
            (0..stretches)
                .map(|stretch| start(stretch)..start(stretch + 1))
                .collect(),
        )
    }

    /// The next task of a thread's own stretch, or else the last of another's.
    fn claim(&mut self, seat: usize) -> Option<usize> {
        let own = seat % self.0.len();
        let (before, rest) = self.0.split_at_mut(own);
        rest[0]
            .next()
            .or_else(|| rest.iter_mut().chain(before).find_map(Range::next_back))
    }
}

/// The state of the pool between loops.
struct Machine {
    cores: usize,
    waking: Waking,
    /// For each helper that is not in a loop, since when it has been looking for work. `None` if it has not woken yet.
    idle_since: Vec<Option<Time>>,
    locked_until: Time,
}

/// What a thread does next.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Enter,
    Claim { seat: usize },
}

impl Machine {
    /// Takes the pool's lock. Returns when it has been released.
    fn lock(&mut self, now: Time) -> Time {
        self.locked_until = self.locked_until.max(now) + LOCK;
        self.locked_until
    }

    /// Wakes the helper that has been idle for the shortest time. Returns when the caller goes on, and when that arrives.
    fn wake(&mut self, now: Time) -> (Time, Time) {
        let since = self.idle_since.pop().flatten();
        let wake = self
            .waking
            .after(since.map_or(Time::MAX, |since| now.saturating_sub(since)));
        let arrival = now + wake.call + wake.delay;
        (now + wake.call, arrival.max(since.unwrap_or(0)))
    }

    /// Runs a loop, and returns when its leader goes on.
    fn run(&mut self, shared: &Loop, start: Time) -> Time {
        let width = shared.width.min(self.cores);
        let mut unclaimed = Unclaimed::new(shared.tasks.len(), if shared.in_stretches { width } else { 1 });
        let mut turns = BinaryHeap::from([Reverse((start, Turn::Enter))]);
        let mut vacancies = width - 1;
        let mut seats = 0..;
        let mut is_open = true;
        let mut leader_done = start;
        let mut helpers_done = start;
        let mut idle = Vec::new();
        while let Some(Reverse((mut now, turn))) = turns.pop() {
            match turn {
                Turn::Enter if !is_open => idle.push(Some(now)),
                Turn::Enter => {
                    now = self.lock(now);
                    for _ in 0..vacancies.min(self.waking.fan_out) {
                        let (called, arrival) = self.wake(now);
                        turns.push(Reverse((arrival, Turn::Enter)));
                        now = called;
                        vacancies -= 1;
                    }
                    let seat = seats.next().expect("the range has no end");
                    turns.push(Reverse((now, Turn::Claim { seat })));
                }
                Turn::Claim { seat } => match unclaimed.claim(seat) {
                    Some(task) => turns.push(Reverse((now + CLAIM + shared.tasks[task], turn))),
                    None if seat == 0 => {
                        is_open = false;
                        leader_done = self.lock(now);
                    }
                    None => {
                        is_open = false;
                        helpers_done = now;
                        idle.push(Some(self.lock(now)));
                    }
                },
            }
        }
        self.idle_since.extend(idle);
        self.idle_since.sort_unstable();
        match helpers_done.checked_sub(leader_done) {
            Some(waiting) => {
                let wake = self.waking.after(waiting);
                helpers_done + wake.call + wake.delay
            }
            None => leader_done,
        }
    }
}

/// The submissions of one run of a program.
pub struct Record {
    /// The workers that the work was cut for. It is replayed on as many cores.
    pub workers: usize,
    submissions: Vec<Submission>,
}

/// What a record comes to on many cores.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// The processor time of a typical submission, in milliseconds.
    pub work: f64,
    /// The speed-up of a typical submission over that time. Half of all work is in submissions that gain less.
    pub typical: f64,
    /// The speed-up of all submissions together, including those that compile.
    pub overall: f64,
}

impl Record {
    /// Reads what a program wrote to stderr. Other lines than the driver's record are skipped.
    pub fn parse(text: &str) -> Result<Self> {
        let mut workers = 1;
        let mut submissions = Vec::new();
        for (number, line) in (1..).zip(text.lines()) {
            let Some(start) = line.find(r#"{"swiftlet-tasks":"#) else {
                continue;
            };
            let damaged = || format!("line {number} of the record is damaged");
            let entry: Value = serde_json::from_str(&line[start..]).with_context(damaged)?;
            let version = &entry["swiftlet-tasks"];
            ensure!(version == VERSION, "line {number} has version {version}, not {VERSION}");
            let count = entry["workers"].as_u64().filter(|count| (1..=1 << 16).contains(count));
            workers = workers.max(count.with_context(damaged)? as usize);
            let steps = entry["steps"].as_array().with_context(damaged)?;
            let steps = steps.iter().map(Step::parse).collect::<Option<_>>();
            submissions.push(Submission {
                waking: Waking::parse(&entry).with_context(damaged)?,
                steps: steps.with_context(damaged)?,
            });
        }
        ensure!(
            !submissions.is_empty(),
            "there is no record of a submission; SWIFTLET_DEBUG=tasks prints them"
        );
        Ok(Self { workers, submissions })
    }

    /// The width of each parallel loop, and the number of its tasks.
    pub fn loops(&self) -> impl Iterator<Item = (usize, usize)> {
        let steps = self.submissions.iter().flat_map(|submission| &submission.steps);
        steps.filter_map(|step| match step {
            Step::Serial(_) => None,
            Step::Loop(shared) => Some((shared.width, shared.tasks.len())),
        })
    }

    /// Replays each submission on a core for each worker.
    pub fn simulate(&self) -> Outcome {
        // A coarse clock, such as that of Windows, may have seen no time pass.
        let measure = |submission: &Submission| {
            let [work, time] = [submission.work(), submission.replay(self.workers)];
            (work.max(1) as f64, time.max(1) as f64)
        };
        let times: Vec<(f64, f64)> = self.submissions.iter().map(measure).collect();
        let all_work: f64 = times.iter().map(|&(work, _)| work).sum();
        let all_time: f64 = times.iter().map(|&(_, time)| time).sum();
        Outcome {
            work: weighted_median(times.iter().map(|&(work, _)| (work, work)).collect()) / 1e6,
            typical: weighted_median(times.iter().map(|&(work, time)| (work / time, work)).collect()),
            overall: all_work / all_time,
        }
    }
}

/// The value below which lies half of the weight. There must be some.
fn weighted_median(mut values: Vec<(f64, f64)>) -> f64 {
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = values.iter().map(|&(_, weight)| weight).sum::<f64>() / 2.0;
    let middle = values.iter().find(|&&(_, weight)| {
        left -= weight;
        left <= 0.0
    });
    middle.expect("half of the weight is reached").0
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Time = 1_000_000_000;

    /// The speed-up on 16 cores of some serial work and then a loop.
    fn speed_up_with(roused: usize, serial: Time, stretches: bool, tasks: &[Time]) -> f64 {
        let pool = format!(r#""workers":16,"roused":{roused},"fan-out":4,"spin":400000"#);
        let steps = format!(r#"{{"serial":{serial}}},{{"width":16,"stretches":{stretches},"tasks":{tasks:?}}}"#);
        let text = format!("a warning\n{{\"swiftlet-tasks\":2,{pool},\"steps\":[{steps}]}}\n");
        Record::parse(&text).unwrap().simulate().typical
    }

    fn speed_up(serial: Time, stretches: bool, tasks: &[Time]) -> f64 {
        speed_up_with(0, serial, stretches, tasks)
    }

    #[test]
    fn roused_workers_help_only_if_the_loop_starts_before_they_sleep_again() {
        let gain = |serial| {
            let [asleep, roused] = [0, 15].map(|roused| speed_up_with(roused, serial, false, &[10_000; 320]));
            roused / asleep
        };
        assert!(gain(100_000) > 1.2);
        assert_eq!(gain(500_000), 1.0);
    }

    #[test]
    fn long_tasks_gain_what_their_number_and_the_serial_part_allow() {
        let rounded = |speed_up: f64| (speed_up * 100.0).round() / 100.0;
        for stretches in [false, true] {
            assert_eq!(rounded(speed_up(0, stretches, &[SECOND; 32])), 16.0);
            assert_eq!(rounded(speed_up(0, stretches, &[SECOND; 17])), 8.5);
            assert_eq!(rounded(speed_up(2 * SECOND, stretches, &[SECOND; 32])), 8.5);
        }
    }

    #[test]
    fn tiny_tasks_lose_by_the_cost_of_waking() {
        assert!(speed_up(0, false, &[2_000; 16]) < 0.25);
    }

    #[test]
    fn a_bad_record_is_refused_with_its_line() {
        let error = |text| Record::parse(text).err().unwrap().to_string();
        assert!(error("nothing").starts_with("there is no record"));
        assert_eq!(
            error("\n{\"swiftlet-tasks\":1,\"wor"),
            "line 2 of the record is damaged"
        );
        assert_eq!(error(r#"{"swiftlet-tasks":1}"#), "line 1 has version 1, not 2");
    }
}
