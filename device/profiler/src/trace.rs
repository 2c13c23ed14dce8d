//! The trace: an array of JSON events in the Trace Event Format, which Perfetto opens.
//!
//! Slices of one track must nest, but passes and compilations overlap. So each *group* has as many tracks as it needs.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::amount::{Amount, Span};
use crate::events::{Compilation, CompilePhase, Event};
use crate::labels::LabelId;
use crate::log::{Entry, Log};
use crate::sums::{Process, Sums};

/// The version of the trace's tracks and arguments.
const VERSION: u32 = 1;
/// The bytes after which the trace ends.
const MOST_BYTES: usize = 64 << 20;
/// The most tracks of a group. A slice that overlaps something on each of them is left out.
const MOST_TRACKS: usize = 256;

/// What follows the last event of the file.
pub(crate) const ENDING: &str = "\n]\n";

/// Tracks with one kind of slice, in the order in which they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Frames,
    Submissions,
    Labels,
    Work,
    Compiling,
}

/// A string as JSON.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The start of the file, up to its first events.
pub(crate) fn opening(Process { program, id, .. }: &Process) -> String {
    let name = quoted(program);
    let arguments = format!(r#"{{"name":{name},"swiftlet_trace_version":{VERSION}}}"#);
    format!("[\n{{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":{id},\"tid\":0,\"args\":{arguments}}}")
}

/// What lasts from one part of the trace to the next.
#[derive(Default)]
pub(crate) struct Trace {
    /// When the last slice of each track ends.
    tracks: BTreeMap<Group, Vec<u64>>,
    /// When the last slice of all does.
    latest: u64,
    bytes: usize,
    is_full: bool,
}

impl Trace {
    /// The text that some more events add.
    pub fn extend(&mut self, sums: &Sums, events: &[Event]) -> String {
        let mut part = Part {
            trace: self,
            sums,
            text: String::new(),
        };
        for event in events {
            if part.trace.is_full {
                break;
            }
            let has_room = part.trace.bytes + part.text.len() < MOST_BYTES;
            part.event(if has_room { event } else { &Event::Full });
        }
        let text = part.text;
        self.bytes += text.len();
        text
    }
}

/// Events that are being turned into text.
struct Part<'a> {
    trace: &'a mut Trace,
    sums: &'a Sums,
    text: String,
}

impl Part<'_> {
    fn event(&mut self, event: &Event) {
        match event {
            Event::Work(log) => self.work(log),
            Event::Submission { queue, span } => self.alone(Group::Submissions, &format!("Queue {queue}"), *span, None),
            Event::Frame { number, span, amount } => {
                self.alone(Group::Frames, &format!("Frame {number}"), *span, Some(amount));
            }
            Event::Compilation(Compilation {
                phase, shader, span, ..
            }) => {
                let action = match phase {
                    CompilePhase::Reading => "read",
                    CompilePhase::Optimising => "optimise",
                    CompilePhase::Generating(routine) => routine,
                };
                let name = shader.map_or(action.into(), |shader| format!("{action} {shader}"));
                self.alone(Group::Compiling, &name, *span, None);
            }
            Event::Full => {
                let end = self.trace.latest.max(self.sums.process.start);
                self.alone(Group::Submissions, "The trace is full", Span { start: end, end }, None);
                self.trace.is_full = true;
            }
        }
    }

    fn work(&mut self, log: &Log) {
        let sums = self.sums;
        let mut labels = LabelSpans::default();
        for (span, pass, entries) in log.steps() {
            let Some(track) = self.track(Group::Work, span) else {
                continue;
            };
            let mut total = Amount::default();
            entries.iter().for_each(|entry| total += &entry.amount);
            if let Some(pass) = pass {
                let title = sums.passes.title(pass, &sums.labels);
                self.slice(track, "pass", &title, span, Some(&total));
            }
            for (entry, part) in entries.iter().zip(shares(span, entries, total.time)) {
                let title = sums.pipelines.get(entry.account.pipeline).title();
                self.slice(track, "pipeline", &title, part, Some(&entry.amount));
                labels.add(&sums.labels.path(entry.account.label), part, &entry.amount);
            }
        }
        for (label, span, amount) in labels.all {
            self.alone(Group::Labels, &sums.labels.get(label).name, span, Some(&amount));
        }
    }

    /// A slice with no other inside it.
    fn alone(&mut self, group: Group, name: &str, span: Span, amount: Option<&Amount>) {
        let category = match group {
            Group::Frames => "frame",
            Group::Submissions => "submission",
            Group::Labels => "label",
            Group::Work => "pipeline",
            Group::Compiling => "compile",
        };
        if let Some(track) = self.track(group, span) {
            self.slice(track, category, name, span, amount);
        }
    }

    /// Takes the first track of a group that is free for a span.
    fn track(&mut self, group: Group, span: Span) -> Option<usize> {
        let ends = self.trace.tracks.entry(group).or_default();
        let place = ends.iter().position(|&end| end <= span.start).unwrap_or(ends.len());
        if place == MOST_TRACKS {
            return None;
        }
        let track = 1000 * (group as usize + 1) + place;
        if place == ends.len() {
            ends.push(0);
            let process = self.sums.process.id;
            let fields = format!(r#""ph":"M","name":"thread_name","pid":{process},"tid":{track}"#);
            self.text += &format!(",\n{{{fields},\"args\":{{\"name\":\"{group:?}\"}}}}");
        }
        ends[place] = span.end;
        self.trace.latest = self.trace.latest.max(span.end);
        Some(track)
    }

    fn slice(&mut self, track: usize, category: &str, name: &str, span: Span, amount: Option<&Amount>) {
        let Process { id, start, .. } = self.sums.process;
        let microseconds = |nanoseconds: u64| nanoseconds as f64 / 1e3;
        let text = &mut self.text;
        // Writing to a string cannot fail.
        let _ = write!(
            text,
            ",\n{{\"ph\":\"X\",\"cat\":\"{category}\",\"name\":{},\"pid\":{id},\"tid\":{track},\"ts\":{},\"dur\":{}",
            quoted(name),
            microseconds(span.start.saturating_sub(start)),
            microseconds(span.length()),
        );
        if let Some(amount) = amount {
            let _ = write!(text, ",\"args\":{{\"work_ns\":{}", amount.time);
            for (name, count) in amount.counts.named().filter(|&(_, count)| count > 0) {
                let _ = write!(text, ",\"{name}\":{count}");
            }
            text.push('}');
        }
        text.push('}');
    }
}

/// Shares a step's span out by the time of its entries. Their work is interleaved, so none has a span of its own.
fn shares(span: Span, entries: &[Entry], total: u64) -> impl Iterator<Item = Span> {
    let at = move |done: u64| {
        let offset = u128::from(span.length()) * u128::from(done) / u128::from(total.max(1));
        span.start + offset as u64
    };
    entries.iter().scan(0, move |done, entry| {
        let start = at(*done);
        *done += entry.amount.time;
        Some(Span { start, end: at(*done) })
    })
}

/// Gathers consecutive work under the same labels into one span for each.
#[derive(Default)]
struct LabelSpans {
    /// Each comes before those inside it.
    all: Vec<(LabelId, Span, Amount)>,
    /// The places in `all` of the latest work's labels.
    open: Vec<usize>,
}

impl LabelSpans {
    fn add(&mut self, path: &[LabelId], span: Span, amount: &Amount) {
        let pairs = self.open.iter().zip(path);
        let shared = pairs.take_while(|&(&place, &label)| self.all[place].0 == label).count();
        self.open.truncate(shared);
        for &label in &path[shared..] {
            self.open.push(self.all.len());
            self.all.push((label, Span::NONE, Amount::default()));
        }
        for &place in &self.open {
            let (_, whole, total) = &mut self.all[place];
            *whole = whole.union(span);
            *total += amount;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::events::MOST_EVENTS;
    use crate::profile::Profile;

    fn profile() -> Profile {
        let process = Process {
            program: "test".into(),
            id: 1,
            back_end: String::new(),
            workers: 1,
            start: 0,
        };
        Profile::new(process, true)
    }

    #[test]
    fn slices_that_overlap_get_tracks_of_their_own() {
        let mut profile = profile();
        for [start, end] in [[0, 2000], [1000, 3000], [2000, 4500]] {
            profile.add_queue_time(0, Span { start, end }, 0);
        }
        let (sums, events) = profile.snapshot();
        let text = opening(&sums.process) + &Trace::default().extend(&sums, &events) + ENDING;
        let events: Vec<serde_json::Value> = serde_json::from_str(&text).unwrap();
        let slices = events.iter().filter(|event| event["ph"] == "X");
        let slices = slices.map(|slice| ["tid", "ts", "dur"].map(|field| slice[field].as_f64().unwrap()));
        assert!(slices.eq([[2000.0, 0.0, 2.0], [2001.0, 1.0, 2.0], [2000.0, 2.0, 2.5]]));
    }

    #[test]
    fn a_long_trace_ends_and_says_so() {
        let mut profile = profile();
        let mut taken = 0;
        let mut last = None;
        for _ in 0..3 {
            (0..MOST_EVENTS / 2).for_each(|_| profile.add_queue_time(0, Span { start: 0, end: 0 }, 0));
            let (_, mut events) = profile.snapshot();
            taken += events.len();
            last = events.pop().or(last);
        }
        assert_eq!(taken, MOST_EVENTS + 1);
        let text = Trace::default().extend(&profile.snapshot().0, last.as_slice());
        assert!(text.contains("The trace is full"));
    }
}
