//! Routines that blit and resolve images.
//!
//! Each routine takes the address of one job, which covers a rectangle of one slice of the destination. Rows are
//! independent, so callers split a region into jobs of some rows each and run them in parallel.

use ash::vk;
use reactor::Long;

use crate::format::Format;
use crate::sampler::Level;

/// All that the code of a blit depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlitKey {
    source: &'static Format,
    destination: &'static Format,
}

/// The argument of a blit routine.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct BlitJob {
    source: Level,
}

/// One region of `vkCmdBlitImage`, for one aspect.
#[derive(Clone, Copy, Debug)]
pub struct Blit {
    /// The format of the aspect. For a compressed format, `source` describes the decoded copy.
    pub source_format: &'static Format,
    /// The whole mip level from the region's first layer on, followed by `IMAGE_PADDING` readable bytes.
    pub source: Level,
    /// The corners. For images that are not 3D, z runs from 0 to the number of layers.
    pub source_box: [vk::Offset3D; 2],
    pub destination_format: &'static Format,
    pub destination: Level,
    pub destination_box: [vk::Offset3D; 2],
    pub filter: vk::Filter,
}

impl Blit {
    /// The key of the routine that runs this blit's jobs.
    pub fn key(&self) -> BlitKey {
        todo!()
    }

    /// The width, rows and slices that are written.
    pub fn extent(&self) -> [u32; 3] {
        todo!()
    }

    /// The job for some of the rows of one slice, both counted from 0 within [`Blit::extent`].
    pub fn job(&self, _slice: u32, _rows: std::ops::Range<u32>) -> BlitJob {
        todo!()
    }
}

/// Generates the body of a blit routine, whose first argument is the address of a [`BlitJob`].
pub fn emit_blit(_key: &BlitKey, _job: Long) {
    todo!()
}

/// All that the code of a resolve depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ResolveKey {
    /// The format of the aspect, in both images.
    pub format: &'static Format,
    pub samples: u32,
    /// Integer formats take sample zero in place of the average.
    pub mode: vk::ResolveModeFlags,
}

/// The argument of a resolve routine. Addresses are those of the rectangle's first texel.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ResolveJob {
    pub source: u64,
    pub source_row_pitch: u64,
    pub sample_pitch: u64,
    pub destination: u64,
    pub destination_row_pitch: u64,
    pub width: u32,
    pub rows: u32,
}

/// Generates the body of a resolve routine, whose first argument is the address of a [`ResolveJob`].
pub fn emit_resolve(_key: &ResolveKey, _job: Long) {
    todo!()
}
