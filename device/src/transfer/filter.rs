//! Blits and resolves: the transfers that compute texels, with the routines of [`pipeline::blit`].

use std::ops::Range;

use ash::vk::{self, FormatFeatureFlags2 as Features, ImageAspectFlags as Aspect};
use pipeline::blit::{Blit, BlitJob, ResolveJob, ResolveKey};
use pipeline::routine::RoutineKey;
use reactor::FloatMode;

use super::bytes::{JOB_BYTES, Shape, Strided};
use super::region::{self, Region};
use super::sparse::as_rows;
use super::{Direction, Sink, Step, Transfer};
use crate::engine::ShaderContext;
use crate::image::{Image, Surface};
use crate::{Engine, Error, Result};

/// The bytes that a copy moves while a blit makes one texel.
const TEXEL_COST: u64 = 16;

/// Scales and converts one region.
pub fn blit_image(
    source: &Image,
    destination: &Image,
    blit: &vk::ImageBlit,
    filter: vk::Filter,
    sink: Sink,
) -> Result<()> {
    for aspect in region::aspects(blit.src_subresource.aspect_mask & source.format().aspects()) {
        let (from, source_box) = blit_side(
            source,
            aspect,
            &blit.src_subresource,
            blit.src_offsets,
            Features::BLIT_SRC,
        )?;
        let (to, destination_box) = blit_side(
            destination,
            aspect,
            &blit.dst_subresource,
            blit.dst_offsets,
            Features::BLIT_DST,
        )?;
        let is_empty = |[a, b]: [vk::Offset3D; 2]| a.x == b.x || a.y == b.y || a.z == b.z;
        if !is_empty(destination_box) {
            let blit = Blit {
                source_format: source.format().aspect(aspect),
                source: from.level(),
                source_table: from.block_table,
                source_box,
                destination_format: to.format,
                destination: to.level(),
                destination_box,
                filter,
            };
            sink(Transfer(Step::Blit(blit, to.block_table)));
        }
    }
    Ok(())
}

/// The level that a blit reads or writes from its first layer on, and its corners with layers counted as depth.
fn blit_side(
    image: &Image,
    aspect: Aspect,
    layers: &vk::ImageSubresourceLayers,
    mut corners: [vk::Offset3D; 2],
    needed: Features,
) -> Result<(Surface, [vk::Offset3D; 2])> {
    region::check_bound(image)?;
    if !image.format().image_features().contains(needed) {
        return Err(Error::invalid(format!(
            "a blit needs {needed:?}, which {} lacks",
            image.format().name
        )));
    }
    let mut surface = image.surface(aspect, layers.mip_level, 0);
    if !image.info().is_3d() {
        surface = surface.slices(layers.base_array_layer, layers.layer_count);
        (corners[0].z, corners[1].z) = (0, surface.depth as i32);
    }
    let size = [surface.width, surface.height, surface.depth];
    let inside = |at: &vk::Offset3D| {
        [at.x, at.y, at.z]
            .into_iter()
            .zip(size)
            .all(|(at, size)| at as u32 <= size)
    };
    if surface.depth == 0 || !corners.iter().all(inside) {
        return Err(Error::invalid(format!(
            "a blit between {corners:?} is outside a level of {size:?}"
        )));
    }
    Ok((surface, corners))
}

pub(super) fn blit_cost(blit: &Blit) -> u64 {
    blit.extent().into_iter().map(u64::from).product::<u64>() * TEXEL_COST
}

/// Has `do_band` run a job for each slice and band of rows, where a row costs as much as copying `row_cost` bytes.
///
/// # Safety
/// Each job must suit the key, and lie within live images.
unsafe fn run_bands<K: RoutineKey + Sync>(
    engine: &Engine,
    key: &K,
    row_cost: u64,
    [rows, slices]: [u32; 2],
    do_band: impl Fn(u32, Range<u32>, &mut dyn FnMut(K::Job)) + Sync,
) -> Result<()> {
    let routine = engine.routine(key)?;
    let band = (JOB_BYTES / row_cost.max(1)).max(1) as u32;
    let bands = rows.div_ceil(band);
    let run = |context: &mut ShaderContext, index: usize| {
        engine.check_stop()?;
        // Unlike a shader, a transfer keeps denormals.
        let _mode = FloatMode::enter();
        let first = index as u32 % bands * band;
        let mut outcome = Ok(());
        do_band(index as u32 / bands, first..rows.min(first + band), &mut |mut job| {
            // SAFETY: the caller's promise.
            if let Err(error) = unsafe { routine.run(&mut job, context) } {
                outcome = Err(error.into());
            }
        });
        outcome
    };
    let jobs = (bands * slices) as usize;
    if row_cost * u64::from(rows) * u64::from(slices) <= JOB_BYTES {
        let mut context = engine.shader_context();
        (0..jobs).try_for_each(|index| run(&mut context, index))
    } else {
        engine.pool.try_for_each(jobs, |_| engine.shader_context(), run)
    }
}

/// # Safety
/// The blit's images must be alive.
pub(super) unsafe fn execute_blit(engine: &Engine, blit: &Blit, block_table: u64) -> Result<()> {
    let [width, rows, slices] = blit.extent();
    let row_cost = u64::from(width) * TEXEL_COST;
    let do_band = |slice, rows: Range<u32>, run: &mut dyn FnMut(BlitJob)| {
        let shape = Shape {
            rows: rows.len() as u64,
            ..Shape::line(u64::from(width * blit.destination_format.bytes))
        };
        let mut job = blit.job(slice, rows);
        let band = Strided {
            row_pitch: job.destination_row_pitch,
            block_table,
            ..Strided::line(job.destination)
        };
        let write = |to: Strided| {
            (job.destination, job.destination_row_pitch) = (to.address, to.row_pitch);
            run(job);
        };
        // SAFETY: the caller's promise.
        unsafe { as_rows(band, shape, Direction::ToImage, write) };
    };
    // SAFETY: the key is that of this blit, whose boxes are within its live images.
    unsafe { run_bands(engine, &blit.key(), row_cost, [rows, slices], do_band) }
}

/// How samples are combined: for colour or depth, then for stencil. An average of integers is their first sample.
pub type ResolveModes = [vk::ResolveModeFlags; 2];

/// Resolves one region.
pub fn resolve_image(
    source: &Image,
    destination: &Image,
    resolve: &vk::ImageResolve,
    modes: ResolveModes,
    sink: Sink,
) -> Result<()> {
    region::check_bound(source).and(region::check_bound(destination))?;
    let from = &resolve.src_subresource;
    let to = &resolve.dst_subresource;
    let (from_first, slices) = region::slices(source, from, resolve.src_offset.z, resolve.extent.depth);
    let (to_first, _) = region::slices(destination, to, resolve.dst_offset.z, resolve.extent.depth);
    let size = [resolve.extent.width, resolve.extent.height, slices];
    for aspect in region::aspects(from.aspect_mask) {
        let mode = modes[usize::from(aspect == Aspect::STENCIL)];
        let from = Region::new(
            source.surface(aspect, from.mip_level, 0),
            resolve.src_offset,
            from_first,
            size,
        )?;
        let to = Region::new(
            destination.surface(aspect, to.mip_level, 0),
            resolve.dst_offset,
            to_first,
            size,
        )?;
        sink(Resolve::transfer(from, to, mode)?);
    }
    Ok(())
}

#[derive(Clone, Copy)]
pub(super) struct Resolve {
    key: ResolveKey,
    /// The samples of a slice count as further slices in both.
    from: Strided,
    to: Strided,
    /// The columns, rows and slices.
    size: [u32; 3],
}

impl Resolve {
    fn transfer(from: Region, to: Region, mode: vk::ResolveModeFlags) -> Result<Transfer> {
        let format = from.surface.format;
        let other = to.surface.format;
        if format.bytes != other.bytes || format.block != [1, 1] {
            return Err(Error::invalid(format!(
                "cannot resolve {} to {}",
                format.name, other.name
            )));
        }
        let key = ResolveKey {
            format,
            samples: from.surface.samples,
            mode,
        };
        Ok(Transfer(Step::Resolve(Self {
            key,
            from: from.rows(),
            to: to.rows(),
            size: from.size,
        })))
    }

    /// The bytes that it writes.
    pub(super) fn bytes(&self) -> u64 {
        self.shape(self.size[1], self.size[2]).size()
    }

    /// The size of some rows of some slices.
    fn shape(&self, rows: u32, slices: u32) -> Shape {
        Shape {
            row_bytes: u64::from(self.size[0] * self.key.format.bytes),
            rows: rows.into(),
            slices: slices.into(),
        }
    }

    pub fn source(&self) -> Range<u64> {
        self.from
            .memory(self.shape(self.size[1], self.size[2] * self.key.samples))
    }

    pub fn destination(&self) -> Range<u64> {
        self.to.memory(self.shape(self.size[1], self.size[2]))
    }

    fn row_cost(&self) -> u64 {
        self.shape(1, self.key.samples).size()
    }

    pub fn cost(&self) -> u64 {
        self.row_cost() * u64::from(self.size[1]) * u64::from(self.size[2])
    }

    /// # Safety
    /// The images must be alive.
    pub unsafe fn execute(&self, engine: &Engine) -> Result<()> {
        let [width, rows, slices] = self.size;
        let samples = self.key.samples;
        let do_band = |slice: u32, rows: Range<u32>, run: &mut dyn FnMut(ResolveJob)| {
            let band = |place: Strided, slice: u32| Strided {
                address: place.row(slice.into(), rows.start.into()),
                ..place
            };
            let rows = rows.len() as u32;
            let job = |from: Strided, to: Strided| ResolveJob {
                source: from.address,
                source_row_pitch: from.row_pitch,
                sample_pitch: from.slice_pitch,
                destination: to.address,
                destination_row_pitch: to.row_pitch,
                width,
                rows,
            };
            let (from, to) = (band(self.from, slice * samples), band(self.to, slice));
            // SAFETY: the caller's promise.
            unsafe {
                as_rows(from, self.shape(rows, samples), Direction::ToMemory, |from| {
                    as_rows(to, self.shape(rows, 1), Direction::ToImage, |to| run(job(from, to)));
                });
            }
        };
        // SAFETY: the key has this format and sample count, and the rows are within live images.
        unsafe { run_bands(engine, &self.key, self.row_cost(), [rows, slices], do_band) }
    }
}
