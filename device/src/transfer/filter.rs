//! Blits and resolves: the transfers that compute texels, with the routines of [`pipeline::blit`].

use std::ops::Range;
use std::sync::OnceLock;

use ash::vk::{self, FormatFeatureFlags2 as Features, ImageAspectFlags as Aspect};
use pipeline::blit::{Blit, ResolveJob, ResolveKey, emit_blit, emit_resolve};
use pipeline::lower::Context;
use reactor::FloatMode;

use super::bytes::JOB_BYTES;
use super::region::{self, Region};
use super::{Sink, Step, Transfer};
use crate::image::{Image, Surface};
use crate::{Device, Error, Result};

/// The bytes that a copy moves while a blit makes one texel.
const TEXEL_COST: u64 = 16;
/// The texels that a routine makes at once.
const LANES: usize = 16;

/// Scales and converts one region.
pub fn blit_image(
    source: &Image,
    destination: &Image,
    blit: &vk::ImageBlit,
    filter: vk::Filter,
    sink: Sink,
) -> Result<()> {
    for aspect in region::aspects(blit.src_subresource.aspect_mask & source.format().aspects()) {
        let (from, source_box) =
            blit_side(source, aspect, &blit.src_subresource, blit.src_offsets, Features::BLIT_SRC)?;
        let (to, destination_box) =
            blit_side(destination, aspect, &blit.dst_subresource, blit.dst_offsets, Features::BLIT_DST)?;
        let is_empty = |[a, b]: [vk::Offset3D; 2]| a.x == b.x || a.y == b.y || a.z == b.z;
        if !is_empty(destination_box) {
            sink(Transfer(Step::Blit(Blit {
                source_format: source.format().aspect(aspect),
                source: from.level(),
                source_box,
                destination_format: to.format,
                destination: to.level(),
                destination_box,
                filter,
            })));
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
        return Err(Error::invalid(format!("a blit needs {needed:?}, which {} lacks", image.format().name)));
    }
    let mut surface = image.surface(aspect, layers.mip_level, 0);
    if !image.info().is_3d() {
        surface = surface.slices(layers.base_array_layer, layers.layer_count);
        (corners[0].z, corners[1].z) = (0, surface.depth as i32);
    }
    let size = [surface.width, surface.height, surface.depth];
    let inside = |at: &vk::Offset3D| [at.x, at.y, at.z].into_iter().zip(size).all(|(at, size)| at as u32 <= size);
    if surface.depth == 0 || !corners.iter().all(inside) {
        return Err(Error::invalid(format!("a blit between {corners:?} is outside a level of {size:?}")));
    }
    Ok((surface, corners))
}

pub(super) fn blit_cost(blit: &Blit) -> u64 {
    blit.extent().into_iter().map(u64::from).product::<u64>() * TEXEL_COST
}

/// Calls `job` with a slice and some of its rows until all are done, where a row costs as much as copying `row_cost`.
fn for_each_band(device: &Device, row_cost: u64, rows: u32, slices: u32, job: impl Fn(u32, Range<u32>) + Sync) {
    let band = (JOB_BYTES / row_cost.max(1)).max(1) as u32;
    let bands = rows.div_ceil(band);
    let run = |index: u32| {
        let first = index % bands * band;
        if !device.is_stopping() {
            job(index / bands, first..rows.min(first + band));
        }
    };
    if row_cost * u64::from(rows) * u64::from(slices) <= JOB_BYTES {
        (0..bands * slices).for_each(run);
    } else {
        device.pool.for_each((bands * slices) as usize, |_, index| run(index as u32));
    }
}

/// # Safety
/// The blit's images must be alive.
pub(super) unsafe fn execute_blit(device: &Device, blit: &Blit) -> Result<()> {
    let (key, [width, rows, slices]) = (blit.key(), blit.extent());
    let generate =
        || reactor::compile("blit", LANES, |[job, context]| emit_blit(&key, job, Context::block_cache(context)));
    let (routine, failure) = (device.routine(&key, generate)?, OnceLock::new());
    for_each_band(device, u64::from(width) * TEXEL_COST, rows, slices, |slice, rows| {
        let context = match device.shader_context(0) {
            Ok(context) => context,
            Err(error) => return drop(failure.set(error)),
        };
        // Unlike a shader, a blit keeps denormals.
        let _mode = FloatMode::enter();
        let job = blit.job(slice, rows);
        // SAFETY: the routine was made for this blit, whose boxes are within its live images.
        unsafe { routine.call([&raw const job as u64, context.address]) };
    });
    failure.into_inner().map_or(Ok(()), Err)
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
    let (from, to) = (&resolve.src_subresource, &resolve.dst_subresource);
    let (from_first, slices) = region::slices(source, from, resolve.src_offset.z, resolve.extent.depth);
    let (to_first, _) = region::slices(destination, to, resolve.dst_offset.z, resolve.extent.depth);
    let size = [resolve.extent.width, resolve.extent.height, slices];
    for aspect in region::aspects(from.aspect_mask) {
        let mode = modes[usize::from(aspect == Aspect::STENCIL)];
        let from = Region::new(source.surface(aspect, from.mip_level, 0), resolve.src_offset, from_first, size)?;
        let to = Region::new(destination.surface(aspect, to.mip_level, 0), resolve.dst_offset, to_first, size)?;
        sink(Resolve::transfer(from, to, mode)?);
    }
    Ok(())
}

#[derive(Clone, Copy)]
pub(super) struct Resolve {
    key: ResolveKey,
    /// The job for all rows of the first slice.
    first: ResolveJob,
    slices: u32,
    slice_pitches: [u64; 2],
}

impl Resolve {
    fn transfer(from: Region, to: Region, mode: vk::ResolveModeFlags) -> Result<Transfer> {
        let (format, other) = (from.surface.format, to.surface.format);
        if format.bytes != other.bytes || format.block != [1, 1] {
            return Err(Error::invalid(format!("cannot resolve {} to {}", format.name, other.name)));
        }
        let (source, destination, [width, rows, slices]) = (from.rows(), to.rows(), from.size);
        let first = ResolveJob {
            source: source.address,
            source_row_pitch: source.row_pitch,
            sample_pitch: from.surface.sample_pitch,
            destination: destination.address,
            destination_row_pitch: destination.row_pitch,
            width,
            rows,
        };
        let key = ResolveKey { format, samples: from.surface.samples, mode };
        let slice_pitches = [from.surface.slice_pitch, to.surface.slice_pitch];
        Ok(Transfer(Step::Resolve(Self { key, first, slices, slice_pitches })))
    }

    fn row_cost(&self) -> u64 {
        u64::from(self.first.width) * u64::from(self.key.format.bytes * self.key.samples)
    }

    pub fn cost(&self) -> u64 {
        self.row_cost() * u64::from(self.first.rows) * u64::from(self.slices)
    }

    /// # Safety
    /// The images must be alive.
    pub unsafe fn execute(&self, device: &Device) -> Result<()> {
        let Self { key, first, slices, slice_pitches } = *self;
        let routine = device.routine(&key, || reactor::compile("resolve", LANES, |[job]| emit_resolve(&key, job)))?;
        for_each_band(device, self.row_cost(), first.rows, slices, |slice, rows| {
            let (slice, row) = (u64::from(slice), u64::from(rows.start));
            let job = ResolveJob {
                source: first.source + slice * slice_pitches[0] + row * first.source_row_pitch,
                destination: first.destination + slice * slice_pitches[1] + row * first.destination_row_pitch,
                rows: rows.end - rows.start,
                ..first
            };
            // SAFETY: the routine was made for this format and sample count, and the rows are within live images.
            unsafe { routine.call([&raw const job as u64]) };
        });
        Ok(())
    }
}
