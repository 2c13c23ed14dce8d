//! Takes primitives through the routines that cull them and set them up, and bins the records.

use pipeline::raster::Primitive;
use pipeline::raster::setup::{NEEDS_CLIPPING, PADDING, SetupJob, Survivor};

use super::Sink;
use super::clip::Clipper;
use crate::Result;
use crate::render::link::{Rasterizer, VectorSetup};
use crate::render::source::Stream;

/// What one worker reuses from call to call.
#[derive(Default)]
pub struct SetupLists {
    /// The corners of a stream, padded.
    corners: Vec<u32>,
    survivors: Vec<Survivor>,
}

impl Sink<'_> {
    /// Rasterises a stream, one primitive to a lane.
    pub(super) fn set_up(&mut self, stream: Stream, rasterizer: &Rasterizer, routines: &VectorSetup) -> Result<()> {
        if self.label.layer >= self.targets.layers {
            return Ok(());
        }
        let (records, count) = self.make_records(&stream, routines)?;
        // SAFETY: the routine has just written these aligned records, and nothing else refers to them yet.
        let records = unsafe { std::slice::from_raw_parts_mut(records, count) };

        let draw = self.draw;
        let shape = rasterizer.plan.scan.shape;
        let is_complete = !rasterizer.needs_ids && self.layer_word().is_none();
        let mut clipper = None;
        for record in records {
            let index = (record.id & !NEEDS_CLIPPING) as usize;
            if record.id & NEEDS_CLIPPING != 0 {
                let clipper = clipper.get_or_insert_with(|| Clipper::new(draw, rasterizer));
                self.clip(clipper, &stream, index, rasterizer)?;
            } else if is_complete {
                self.bins.insert(record, shape, self.label);
            } else {
                self.insert(record, shape, &stream, index);
            }
        }
        Ok(())
    }

    /// The first record that the routines leave in the arena, and how many there are.
    fn make_records(&mut self, stream: &Stream, routines: &VectorSetup) -> Result<(*mut Primitive, usize)> {
        let SetupLists { corners, survivors } = self.lists;
        corners.clear();
        corners.extend_from_slice(stream.corners);
        corners.extend_from_slice(&[0; 3 * PADDING]);
        let room = (stream.len() + PADDING) * routines.style.parts();
        if survivors.len() < room {
            survivors.resize(room, Survivor::default());
        }
        let mut job = SetupJob {
            draw: &raw const self.draw.arguments,
            vertices: stream.vertices,
            corners: corners.as_ptr(),
            survivors: survivors.as_mut_ptr(),
            records: std::ptr::null_mut(),
            count: stream.len() as u32,
        };
        // SAFETY: the corners are padded offsets of vertices, and there is room for all survivors and their padding.
        let left = unsafe { routines.cull.run(&mut job, self.context) }? as usize;
        job.count = left as u32;
        job.records = self.arena.allocate(left * size_of::<Primitive>())?.cast();
        // SAFETY: the records are in the vertices' arena, which has room for their padding.
        let made = unsafe { routines.setup.run(&mut job, self.context) }? as usize;
        self.arena.give_back((left - made) * size_of::<Primitive>());
        Ok((job.records, made))
    }
}
