//! Measures a pass for the profiler.
//!
//! The pass's [`Meter`] has an entry for each pipeline and label that it draws with, and each queued draw knows the
//! number of its own. A worker takes a [`Stopwatch`] through each chunk and tile, which reads the clock only when
//! the work passes from one entry to another.
//!
//! The counts must not depend on how work is shared out, so none is taken after hidden fragments have been removed.

mod stopwatch;
mod target;

use parking_lot::Mutex;
use pipeline::pixel::plan::DEPTH;
use profiler::{Account, Amount, Counts, Entry, HeatMap, PassId, PassKey, Picture, PipelineId, Span};
use rustc_hash::FxHashMap;

pub use self::stopwatch::Stopwatch;
use super::attachments::{Rect, RenderTargets};
use crate::profiling::Recorder;
use crate::stages::Shaders;

/// The place of an entry in its [`Meter`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct EntryNumber(u32);

impl EntryNumber {
    /// Clearing, loading, resolving and storing.
    pub const ATTACHMENTS: Self = Self(0);
}

/// The work of one pass.
pub struct Meter {
    area: Rect,
    numbers: FxHashMap<Account, EntryNumber>,
    /// Its row, from its first draw on.
    row: Option<PassId>,
    is_pictured: bool,
    readings: Mutex<Readings>,
}

/// What the workers add to.
struct Readings {
    entries: Vec<Entry>,
    span: Span,
    /// Only if the pass is pictured.
    heat: Option<HeatMap>,
}

impl Meter {
    pub(crate) fn new(recorder: &Recorder, targets: &RenderTargets) -> Box<Self> {
        let account = Account {
            pipeline: PipelineId::ATTACHMENTS,
            ..recorder.account()
        };
        let mut meter = Box::new(Self {
            area: targets.area,
            numbers: FxHashMap::default(),
            row: None,
            is_pictured: false,
            readings: Mutex::new(Readings {
                entries: vec![Entry {
                    account,
                    amount: Amount::default(),
                }],
                span: Span::NONE,
                heat: None,
            }),
        });
        meter.count_rendering(recorder, targets);
        meter
    }

    /// The counts of an entry, while no worker runs.
    fn counts(&mut self, EntryNumber(number): EntryNumber) -> &mut Counts {
        &mut self.readings.get_mut().entries[number as usize].amount.counts
    }

    fn number_of(&mut self, account: Account) -> EntryNumber {
        let entries = &mut self.readings.get_mut().entries;
        if account == entries[0].account {
            return EntryNumber::ATTACHMENTS;
        }
        *self.numbers.entry(account).or_insert_with(|| {
            let amount = Amount::default();
            entries.push(Entry { account, amount });
            EntryNumber(entries.len() as u32 - 1)
        })
    }

    /// Counts the first rendering of the pass, or one that is joined to it.
    pub(crate) fn count_rendering(&mut self, recorder: &Recorder, targets: &RenderTargets) {
        let number = self.number_of(Account {
            pipeline: PipelineId::ATTACHMENTS,
            ..recorder.account()
        });
        let counts = self.counts(number);
        counts.renderings += 1;
        counts.pixels += targets.area.pixels() * u64::from(layers(targets));
    }

    /// Counts a draw, and gives its entry.
    pub(crate) fn count_draw(&mut self, recorder: &Recorder, targets: &RenderTargets) -> EntryNumber {
        let account = recorder.account();
        self.identify(recorder, targets, Some(account.pipeline));
        let number = self.number_of(account);
        self.counts(number).draws += 1;
        number
    }

    /// Counts the vertices of one view of a draw. Those of a draw of meshes stand for workgroups.
    pub fn count_input(&mut self, entry: EntryNumber, shaders: &Shaders, vertices: u64) {
        let counts = self.counts(entry);
        match shaders.draw_meshes() {
            true => counts.workgroups += vertices,
            false => counts.vertices += vertices,
        }
    }

    /// Finds the row of the pass, unless it has one.
    pub(crate) fn identify(&mut self, recorder: &Recorder, targets: &RenderTargets, first: Option<PipelineId>) {
        if self.row.is_some() {
            return;
        }
        let readings = self.readings.get_mut();
        let area = [0, 1].map(|axis| self.area.range(axis).len() as u32);
        let (colours, others): (Vec<_>, Vec<_>) = targets.list.iter().partition(|target| target.bit < 1 << DEPTH);
        let surfaces = || colours.iter().chain(&others).map(|target| &target.surface);
        let key = PassKey {
            label: readings.entries[0].account.label,
            first_pipeline: first,
            size: surfaces().next().map_or(area, |first| [first.width, first.height]),
            samples: targets.samples.unwrap_or(1),
            layers: layers(targets),
            formats: surfaces().map(|surface| surface.format.name).collect(),
        };
        let (row, is_pictured) = recorder.begin_pass(key, self.area.pixels());
        self.row = Some(row);
        self.is_pictured = is_pictured;
        readings.heat = is_pictured.then(|| HeatMap::new(area));
    }

    /// Hands over a pass that has been [identified](Self::identify), and whose tiles have all run.
    ///
    /// # Safety
    /// The attachments must be alive, and nothing may be writing to their render area.
    pub(crate) unsafe fn end(self, recorder: &Recorder, targets: &RenderTargets) {
        let Readings { entries, span, heat } = self.readings.into_inner();
        let instant = || {
            let now = system::clock::monotonic();
            Span { start: now, end: now }
        };
        recorder.add(if span.start > span.end { instant() } else { span }, self.row, entries);
        if let Some((row, heat)) = self.row.zip(heat) {
            // SAFETY: the caller's promise.
            recorder.add_picture(row, || Picture::new(heat, unsafe { target::copy(targets) }));
        }
    }
}

/// The layers or views that are drawn to.
fn layers(targets: &RenderTargets) -> u32 {
    match targets.view_mask {
        0 => targets.layers,
        views => views.count_ones(),
    }
}
