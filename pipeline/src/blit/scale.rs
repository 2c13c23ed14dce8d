//! Blitting: copying a box with scaling, flipping and format conversion.

use std::mem::offset_of;
use std::ops::Range;

use ash::vk;
use reactor::{Float, Int, Long, lane_index};

use super::resolve::{combine, resolve};
use super::rows::{Run, for_each_run};
use crate::context::Context;
use crate::format::memory::{deinterleave, load_padded_texel};
use crate::format::{self, Format, Texel, Words};
use crate::routine::RoutineKey;
use crate::sampler::blend::Blender;
use crate::sampler::sparse::Sparse;
use crate::sampler::surface::Surface;
use crate::sampler::wrap::{Axis, Filter};
use crate::sampler::{Level, SMALL_SPAN, filter};

/// How the source is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Path {
    /// Rows of the source are rows of the destination.
    Rows,
    /// Each texel is the mean of two by two, as when a mip level is made.
    Halve,
    Nearest,
    /// Filtered along this many axes.
    Linear(usize),
}

/// All that the code of a blit depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlitKey {
    source: &'static Format,
    destination: &'static Format,
    path: Path,
    large: bool,
    sparse: bool,
}

/// The argument of a blit routine.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct BlitJob {
    source: Level,
    source_table: u64,
    /// The job's first texel.
    pub destination: u64,
    pub destination_row_pitch: u64,
    /// The source position of the corner of the whole region, and of the centre of this slice.
    origin: [f32; 3],
    /// Source texels for each one of the destination.
    step: [f32; 2],
    first_row: u32,
    width: u32,
    rows: u32,
}

/// One region of `vkCmdBlitImage`, for one aspect.
#[derive(Clone, Copy, Debug)]
pub struct Blit {
    /// The format of the aspect.
    pub source_format: &'static Format,
    /// The whole mip level from the region's first layer on, followed by `IMAGE_PADDING` readable bytes.
    pub source: Level,
    /// The address of the source's [`crate::sparse::BlockTable`], or 0 if it has none.
    pub source_table: u64,
    /// The corners. For images that are not 3D, z runs from 0 to the number of layers.
    pub source_box: [vk::Offset3D; 2],
    pub destination_format: &'static Format,
    pub destination: Level,
    pub destination_box: [vk::Offset3D; 2],
    pub filter: vk::Filter,
}

/// A blit along one axis.
struct Mapping {
    /// What is written, within the destination.
    range: Range<u32>,
    /// The source position of the start of `range`.
    origin: f64,
    step: f64,
    source_size: u32,
}

impl Mapping {
    /// Whether each texel covers exactly `texels` of the source, all of which exist.
    fn steps_by(&self, texels: f64) -> bool {
        let end = self.origin + self.step * self.range.len() as f64;
        self.step == texels
            && [self.origin, end]
                .iter()
                .all(|at| (0.0..=f64::from(self.source_size)).contains(at))
    }

    fn is_unscaled(&self) -> bool {
        self.step.abs() == 1.0 || self.source_size == 1
    }
}

impl Blit {
    fn mapping(&self, axis: usize) -> Mapping {
        let ends = |corners: [vk::Offset3D; 2]| corners.map(|corner| f64::from([corner.x, corner.y, corner.z][axis]));
        let size = |level: Level| [level.width, level.height, level.depth][axis];
        let [from, to] = ends(self.source_box);
        let [start, end] = ends(self.destination_box);
        let [low, high] = [start.min(end), start.max(end)].map(|at| (at as u32).min(size(self.destination)));
        let step = (to - from) / (end - start);
        Mapping {
            range: low..high,
            origin: from + (f64::from(low) - start) * step,
            step,
            source_size: size(self.source),
        }
    }

    /// The key of the routine that runs this blit's jobs.
    pub fn key(&self) -> BlitKey {
        let [x, y, z] = [0, 1, 2].map(|axis| self.mapping(axis));
        let linear = self.filter != vk::Filter::NEAREST && !self.source_format.is_integer();
        let sparse = self.source_table != 0;
        let path = match linear && !(x.is_unscaled() && y.is_unscaled() && z.is_unscaled()) {
            false if x.steps_by(1.0) && !self.source_format.is_compressed() && !sparse => Path::Rows,
            false => Path::Nearest,
            true if !z.is_unscaled() => Path::Linear(3),
            true if x.steps_by(2.0) && y.steps_by(2.0) => Path::Halve,
            true => Path::Linear(2),
        };
        let span = u64::from(self.source.depth.saturating_sub(1)) * self.source.slice_pitch
            + u64::from(self.source.height.div_ceil(self.source_format.block[1])) * u64::from(self.source.row_pitch);
        BlitKey {
            source: self.source_format,
            destination: self.destination_format,
            path,
            large: span > SMALL_SPAN || sparse,
            sparse,
        }
    }

    /// The width, rows and slices that are written.
    pub fn extent(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.mapping(axis).range.len() as u32)
    }

    /// The job for some of the rows of one slice, both counted from 0 within [`Blit::extent`].
    pub fn job(&self, slice: u32, rows: Range<u32>) -> BlitJob {
        let [x, y, z] = [0, 1, 2].map(|axis| self.mapping(axis));
        let destination_row_pitch = u64::from(self.destination.row_pitch);
        BlitJob {
            source: self.source,
            source_table: self.source_table,
            destination: self.destination.address
                + u64::from(z.range.start + slice) * self.destination.slice_pitch
                + u64::from(y.range.start + rows.start) * destination_row_pitch
                + u64::from(x.range.start) * u64::from(self.destination_format.bytes),
            destination_row_pitch,
            origin: [x.origin, y.origin, z.origin + (f64::from(slice) + 0.5) * z.step].map(|at| at as f32),
            step: [x.step as f32, y.step as f32],
            first_row: rows.start,
            width: x.range.len() as u32,
            rows: rows.len() as u32,
        }
    }
}

impl RoutineKey for BlitKey {
    type Job = BlitJob;
    const NAME: &str = "blit";

    fn lanes(&self) -> usize {
        super::LANES
    }

    fn emit(&self, job: Long, context: Long) -> usize {
        emit_blit(self, job, Context::image_cache(context));
        0
    }
}

/// Generates the body of a blit routine, from the addresses of a [`BlitJob`] and of the worker's `ImageCache`.
pub(super) fn emit_blit(key: &BlitKey, job: Long, cache: Long) {
    let field = |field: usize| job.at(field).constant();
    let mut source = Surface::load(key.source, field(offset_of!(BlitJob, source)), key.large, cache);
    if key.sparse {
        source.sparse = Sparse::Texels(field(offset_of!(BlitJob, source_table)).load());
    }
    let origin = [0, 1, 2].map(|axis| field(offset_of!(BlitJob, origin) + 4 * axis).load::<Float>());
    let centre = |axis: usize, index: Int| {
        (index.to_float_s() + 0.5).mul_add(
            field(offset_of!(BlitJob, step) + 4 * axis).load::<Float>(),
            origin[axis],
        )
    };
    for_each_run(
        field(offset_of!(BlitJob, width)).load(),
        field(offset_of!(BlitJob, rows)).load(),
        |run| {
            let y = run.y + field(offset_of!(BlitJob, first_row)).load::<Int>();
            let axes = [centre(0, run.x + lane_index()), centre(1, y), origin[2]].map(Axis::clamped);
            let words = key.read(&source, run, axes, origin[0].to_int_s());
            let pitch: Long = field(offset_of!(BlitJob, destination_row_pitch)).load();
            let row = field(offset_of!(BlitJob, destination)).load::<Long>() + pitch * run.y.extend_u();
            run.store(row, key.destination.bytes, &words);
        },
    );
}

impl BlitKey {
    /// The destination's words for a run, whose centres are at `axes` in the source. The region starts at `left`.
    fn read(&self, source: &Surface, run: Run, axes: [Axis; 3], left: Int) -> Words {
        let format = source.format;
        let bytes = source.format.bytes;
        let [x, y, z] = [0, 1, 2].map(|axis| axes[axis].nearest(source.size[axis]).value);
        let row = |y: Int| source.address(source.locate([left, y, z]).offset).pointer();
        let convert = |words: Words| {
            if self.is_copy() {
                words
            } else {
                self.pack(format::unpack(format, &words))
            }
        };
        let has_rows = !source.is_compressed() && !self.sparse;
        match self.path {
            Path::Rows => convert(run.load(&[row(y)], bytes).swap_remove(0)),
            Path::Nearest if !has_rows => convert(source.load_texel(source.locate([x, y, z]), false)),
            Path::Nearest => convert(load_padded_texel(
                source.address(source.locate([x, y, z]).offset),
                bytes,
            )),
            Path::Halve => {
                // The centre lies on the top left corner of the last of the four texels.
                let texels = if !has_rows {
                    let corners = [[x - 1, y - 1], [x, y - 1], [x - 1, y], [x, y]];
                    source.load_texels(&corners.map(|[x, y]| source.locate([x, y, z])), false)
                } else {
                    let [first, second] = [0, 1].map(|half| run.doubled(half).load(&[row(y - 1), row(y)], bytes));
                    let texel = |row: usize, parity: usize| {
                        first[row]
                            .iter()
                            .zip(&second[row])
                            .map(|(&a, &b)| deinterleave(a, b)[parity])
                            .collect()
                    };
                    vec![texel(0, 0), texel(0, 1), texel(1, 0), texel(1, 1)]
                };
                let mean = vk::ResolveModeFlags::AVERAGE;
                if self.is_copy() {
                    resolve(format, mean, &texels)
                } else {
                    self.pack(combine(format, mean, &texels))
                }
            }
            Path::Linear(count) => {
                let slice = if count == 2 {
                    source.advance(source.along(2, z))
                } else {
                    *source
                };
                let blender = Blender::new(format, self.source.channel_set()).for_linear();
                self.pack(blender.finish(&filter::filter(&slice, &blender, &axes[..count], Filter::Linear, None)))
            }
        }
    }

    fn is_copy(&self) -> bool {
        self.source == self.destination
    }

    fn pack(&self, mut texel: Texel) -> Words {
        if !self.source.has_channel(3) {
            texel[3] = format::one(self.source);
        }
        format::pack(self.destination, texel)
    }
}
