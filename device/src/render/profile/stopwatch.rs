//! Times one worker's way through a chunk or a tile.

use std::cell::RefCell;

use pipeline::raster::PixelBlock;
use pipeline::raster::tile::{BLOCKS, TILE};
use profiler::{Entry, HeatMap, PipelineId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{EntryNumber, Meter};
use crate::pool::Moment;
use crate::render::attachments::Rect;

const BLOCKS_ACROSS: usize = TILE as usize / 4;

/// Consecutive work of one entry.
#[derive(Clone, Copy, Default)]
struct Lap {
    entry: EntryNumber,
    time: u64,
    primitives: u64,
    fragments: u64,
    shaded_fragments: u64,
}

/// It starts on the attachments' entry, and gives the meter its laps when it is dropped.
pub struct Stopwatch<'a> {
    meter: &'a Meter,
    /// The part of a tile that is being drawn. `None` for a chunk.
    band: Option<Rect>,
    start: Moment,
    state: RefCell<State>,
}

struct State {
    done: SmallVec<[Lap; 8]>,
    lap: Lap,
    since: Moment,
    /// In a pass that is pictured: for each entry, its fragments in each block of the tile.
    blocks: FxHashMap<u32, Box<[u32; BLOCKS]>>,
}

impl<'a> Stopwatch<'a> {
    pub fn for_chunk(meter: &'a Meter) -> Self {
        Self::new(meter, None)
    }

    pub fn for_tile(meter: &'a Meter, band: Rect) -> Self {
        Self::new(meter, Some(band))
    }

    fn new(meter: &'a Meter, band: Option<Rect>) -> Self {
        let since = Moment::now();
        Self {
            meter,
            band,
            start: since,
            state: RefCell::new(State {
                done: SmallVec::new(),
                lap: Lap::default(),
                since,
                blocks: FxHashMap::default(),
            }),
        }
    }

    /// Charges what follows to an entry.
    #[inline]
    pub fn switch(&self, entry: EntryNumber) {
        let state = &mut *self.state.borrow_mut();
        if state.lap.entry != entry {
            state.end_lap();
            state.lap.entry = entry;
        }
    }

    pub fn count_primitives(&self, primitives: usize) {
        self.state.borrow_mut().lap.primitives += primitives as u64;
    }

    /// Counts the blocks that some primitives cover. `shaded` is those that a shader is to get, if not the same.
    pub fn count_fragments(&self, covered: &[PixelBlock], shaded: Option<&[PixelBlock]>) {
        let state = &mut *self.state.borrow_mut();
        let fragments = pixels_in(covered);
        state.lap.fragments += fragments;
        state.lap.shaded_fragments += shaded.map_or(fragments, pixels_in);
        if self.meter.is_pictured && fragments > 0 {
            let weights = state.blocks.entry(state.lap.entry.0);
            let weights = weights.or_insert_with(|| Box::new([0; BLOCKS]));
            for block in shaded.filter(|shaded| !shaded.is_empty()).unwrap_or(covered) {
                let weight = &mut weights[block.number()];
                *weight = weight.saturating_add(block.pixels().count_ones());
            }
        }
    }
}

impl State {
    fn end_lap(&mut self) {
        let now = Moment::now();
        self.lap.time = now.effort_since(self.since);
        self.done.push(std::mem::take(&mut self.lap));
        self.since = now;
    }

    /// Spreads the time of each entry over the blocks of a band: by its fragments, or evenly if it has none.
    fn spread(&self, heat: &mut HeatMap, entries: &[Entry], band: Rect, area: Rect) {
        let mut times: FxHashMap<u32, u64> = FxHashMap::default();
        for lap in &self.done {
            *times.entry(lap.entry.0).or_default() += lap.time;
        }
        // Along each axis, the place of each block in the tile and in the heat map.
        let [columns, rows] = [0, 1].map(|axis| {
            let pixels = band.range(axis);
            let places = (pixels.start / 4..pixels.end.div_ceil(4)).map(|block| {
                let in_area = (4 * block).saturating_sub(area.min[axis] as u32);
                (block as usize % BLOCKS_ACROSS, heat.offset(axis, in_area))
            });
            SmallVec::<[_; BLOCKS_ACROSS]>::from_iter(places)
        });
        let blocks = rows.iter().flat_map(|row| {
            let places = columns.iter();
            places.map(|column| (row.0 * BLOCKS_ACROSS + column.0, row.1 + column.1))
        });
        for (entry, time) in times {
            let (pipeline, weights) = match self.blocks.get(&entry) {
                Some(weights) => (entries[entry as usize].account.pipeline, &**weights),
                None => (PipelineId::ATTACHMENTS, &[1; BLOCKS]),
            };
            let weighted = blocks.clone().map(|(number, cell)| (cell, weights[number]));
            heat.add(pipeline, time, weighted.filter(|&(_, weight)| weight > 0));
        }
    }
}

impl Drop for Stopwatch<'_> {
    fn drop(&mut self) {
        let state = self.state.get_mut();
        state.end_lap();
        let readings = &mut *self.meter.readings.lock();
        readings.span = readings.span.union(state.since.span_since(self.start));
        for lap in &state.done {
            let amount = &mut readings.entries[lap.entry.0 as usize].amount;
            amount.time += lap.time;
            amount.geometry_time += if self.band.is_none() { lap.time } else { 0 };
            amount.counts.primitives += lap.primitives;
            amount.counts.fragments += lap.fragments;
            amount.counts.shaded_fragments += lap.shaded_fragments;
        }
        if let Some((heat, band)) = readings.heat.as_mut().zip(self.band) {
            state.spread(heat, &readings.entries, band, self.meter.area);
            // That was our work, not the program's.
            state.since.count_since_as(0);
        }
    }
}

/// Not every processor counts bits in one instruction, so four blocks are counted at once.
fn pixels_in(blocks: &[PixelBlock]) -> u64 {
    let count = |blocks: &[PixelBlock]| {
        let bits = blocks
            .iter()
            .fold(0, |bits, block| bits << 16 | u64::from(block.pixels()));
        u64::from(bits.count_ones())
    };
    let (fours, rest) = blocks.as_chunks::<4>();
    fours.iter().map(|four| count(four)).sum::<u64>() + count(rest)
}
