//! The picture of one run of a pass: what it drew, where its time went, and where each pipeline drew.

use std::cmp::Reverse;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustc_hash::FxHashMap;

use crate::pipelines::PipelineId;

/// The width and height of the blocks of pixels that time is charged to.
const BLOCK: u32 = 4;
/// The most cells along a side of a heat map.
const MOST_CELLS: u32 = 200;
/// The pipelines whose cells are noted while a pass runs, and those that its picture keeps.
const MOST_NOTED: usize = 256;
const MOST_KEPT: usize = 16;
/// The share of the cells that may be off the scale, so that a few page faults do not set it.
const OFF_THE_SCALE: f32 = 0.02;

/// The colours of the scale, from no time to the most. They get steadily lighter.
pub(crate) const SCALE: [[u8; 3]; 5] = [
    [10, 8, 34],
    [78, 24, 120],
    [188, 52, 92],
    [246, 140, 32],
    [255, 246, 176],
];

/// The time of a pass by cell of its render area.
pub struct HeatMap {
    /// The pixels of the render area.
    area: [u32; 2],
    /// The width and height of a cell in pixels.
    cell: u32,
    columns: u32,
    times: Vec<f32>,
    /// For each pipeline its time, and whether it drew in each cell.
    footprints: FxHashMap<PipelineId, (u64, Vec<bool>)>,
}

impl HeatMap {
    /// A cold map of an area that is not empty.
    pub fn new(area: [u32; 2]) -> Self {
        let cell = BLOCK * area[0].max(area[1]).div_ceil(BLOCK * MOST_CELLS);
        let [columns, rows] = area.map(|pixels| pixels.div_ceil(cell));
        Self {
            area,
            cell,
            columns,
            times: vec![0.0; (columns * rows) as usize],
            footprints: FxHashMap::default(),
        }
    }

    /// How far a column or a row of the area's pixels leads into the cells. A pixel's cell is the sum of both.
    pub fn offset(&self, axis: usize, pixel: u32) -> usize {
        (pixel / self.cell * [1, self.columns][axis]) as usize
    }

    /// Spreads some time of a pipeline over cells, by their weights.
    pub fn add(&mut self, pipeline: PipelineId, time: u64, cells: impl Iterator<Item = (usize, u32)> + Clone) {
        let whole: u64 = cells.clone().map(|(_, weight)| u64::from(weight)).sum();
        let unit = time as f32 / whole as f32;
        cells
            .clone()
            .for_each(|(cell, weight)| self.times[cell] += unit * weight as f32);

        let has_room = self.footprints.len() < MOST_NOTED || self.footprints.contains_key(&pipeline);
        if pipeline != PipelineId::ATTACHMENTS && has_room {
            let blank = || (0, vec![false; self.times.len()]);
            let (total, footprint) = self.footprints.entry(pipeline).or_insert_with(blank);
            *total += time;
            cells.for_each(|(cell, _)| footprint[cell] = true);
        }
    }

    fn size(&self) -> [u32; 2] {
        [self.columns, self.times.len() as u32 / self.columns]
    }

    /// The time of a cell at the top of the scale.
    fn top(&self) -> f32 {
        let mut times: Vec<f32> = self.times.iter().copied().filter(|&time| time > 0.0).collect();
        if times.is_empty() {
            return 1.0;
        }
        let rank = (times.len() as f32 * OFF_THE_SCALE) as usize;
        *times.select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1
    }

    fn develop(self, target: Option<TargetCopy>) -> Images {
        let top = self.top();
        let size = self.size();
        let heat: Vec<_> = self.times.iter().map(|time| colour_at(time / top)).collect();

        let mut footprints = Vec::from_iter(self.footprints);
        footprints.sort_by_key(|&(_, (time, _))| Reverse(time));
        let footprints = footprints.into_iter().take(MOST_KEPT).map(|(pipeline, (_, cells))| {
            let (tint, veil) = ([255, 170, 40, 40], [12, 14, 22, 215]);
            let pixels: Vec<_> = cells.iter().map(|&drew| if drew { tint } else { veil }).collect();
            (pipeline, data_url(size, &pixels))
        });
        Images {
            target: target.map(|TargetCopy { size, pixels }| data_url(size, &pixels())),
            heat: data_url(size, &heat),
            top: f64::from(top) / f64::from(self.cell * self.cell),
            footprints: footprints.collect(),
        }
    }
}

/// The colour at a place on the [`SCALE`], from 0 to 1.
fn colour_at(place: f32) -> [u8; 3] {
    let place = place.clamp(0.0, 1.0) * (SCALE.len() - 1) as f32;
    let below = (place as usize).min(SCALE.len() - 2);
    std::array::from_fn(|channel| {
        let [low, high] = [below, below + 1].map(|stop| f32::from(SCALE[stop][channel]));
        (low + (high - low) * (place - below as f32)) as u8
    })
}

/// Rows of RGB or RGBA pixels as a PNG in a URL.
fn data_url<const CHANNELS: usize>([width, height]: [u32; 2], pixels: &[[u8; CHANNELS]]) -> String {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(match CHANNELS {
        3 => png::ColorType::Rgb,
        _ => png::ColorType::Rgba,
    });
    encoder.set_compression(png::Compression::Fast);
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(pixels.as_flattened()))
        .expect("the pixels fill the size, and memory takes any write");
    format!("data:image/png;base64,{}", BASE64_STANDARD.encode(bytes))
}

/// A small copy of what a pass drew.
pub struct TargetCopy {
    pub size: [u32; 2],
    /// Makes its RGB pixels.
    pub pixels: Box<dyn FnOnce() -> Vec<[u8; 3]> + Send>,
}

/// The images of a picture, as URLs.
pub(crate) struct Images {
    /// `None` if the pass stores nothing.
    pub target: Option<String>,
    pub heat: String,
    /// The time for one pixel at the top of the heat map's scale.
    pub top: f64,
    /// To lay over the target: a veil with a hole where the pipeline drew.
    pub footprints: FxHashMap<PipelineId, String>,
}

/// One run of a pass. Its images are made when a page first needs them, so not on the queue's thread.
pub struct Picture {
    /// The pixels of the render area.
    pub(crate) area: [u32; 2],
    pub(crate) time: u64,
    pub(crate) images: LazyLock<Images, Box<dyn FnOnce() -> Images + Send>>,
}

impl Picture {
    /// The most pixels along a side of the copy of a target.
    pub const LONGEST_SIDE: usize = 400;

    pub fn new(heat: HeatMap, target: Option<TargetCopy>) -> Self {
        Self {
            area: heat.area,
            time: heat.times.iter().sum::<f32>() as u64,
            images: LazyLock::new(Box::new(|| heat.develop(target))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_slow_cell_does_not_set_the_scale() {
        let mut heat = HeatMap::new([400, 4]);
        heat.add(PipelineId(7), 3200, (0..100).map(|cell| (cell, 5)));
        heat.add(PipelineId(7), 1_000_000, [(0, 1)].into_iter());
        assert_eq!(heat.develop(None).top, 2.0);
    }

    #[test]
    fn the_largest_area_has_a_small_map() {
        let mut heat = HeatMap::new([16384, 16383]);
        let corner = heat.offset(0, 16383) + heat.offset(1, 16382);
        heat.add(PipelineId(7), 1, [(corner, 1)].into_iter());
        assert_eq!((heat.size(), heat.times.last()), ([196, 196], Some(&1.0)));
    }
}
