//! Copies, fills, clears, blits and resolves.
//!
//! A command is checked and reduced to addresses when it is recorded: the functions of this module pass one or more
//! [`Transfer`]s to a callback, to be executed in that order. A transfer refers to no object.

mod batch;
mod bytes;
mod check;
mod clear;
mod copy;
mod discard;
mod filter;
mod indirect;
mod region;
mod sparse;

use std::ops::Range;

use pipeline::sampler::Level;
use profiler::Counts;

use crate::buffer::BufferRange;
use crate::profiling::product;
use crate::{Engine, Result};
pub(crate) use batch::Transfers;
use bytes::{Shape, Strided};
pub use clear::clear_image;
pub(crate) use copy::replicate;
pub use copy::{Direction, MemoryRegion, copy_image, copy_memory_and_image};
use discard::Discard;
pub(crate) use discard::discard_area;
pub use discard::{discard_range, discards};
pub use filter::{ResolveModes, blit_image, resolve_image};
pub use indirect::{IndirectCopy, RegionList};
pub use region::Region;
pub(crate) use sparse::as_surface;

/// Where transfers go as they are made.
pub type Sink<'a> = &'a mut dyn FnMut(Transfer);

/// One step of a transfer command.
#[derive(Clone, Copy)]
pub struct Transfer(Step);

#[derive(Clone, Copy)]
enum Step {
    /// A copy from the command buffer's own memory.
    Update {
        from: u64,
        to: BufferRange,
    },
    Copy {
        from: Strided,
        to: Strided,
        shape: Shape,
    },
    /// Repeats the first `period` bytes of the pattern along each row.
    Fill {
        to: Strided,
        shape: Shape,
        pattern: [u32; 4],
        period: u32,
    },
    /// Zeroes the unused byte of 24-bit depth words.
    TrimDepth {
        to: Strided,
        shape: Shape,
    },
    /// With the [`Strided::block_table`] of its destination.
    Blit(pipeline::blit::Blit, u64),
    Resolve(filter::Resolve),
    Discard(Discard),
}

impl Transfer {
    /// Copies as many bytes as the shorter range has.
    pub fn copy(from: BufferRange, to: BufferRange) -> Self {
        let shape = Shape::line(from.size.min(to.size));
        Self(Step::Copy {
            from: Strided::line(from.address),
            to: Strided::line(to.address),
            shape,
        })
    }

    /// Fills a range with the bytes at an address in the command buffer's own memory.
    pub fn update(from: u64, to: BufferRange) -> Self {
        Self(Step::Update { from, to })
    }

    /// Fills the whole words of a range.
    pub fn fill(to: BufferRange, value: u32) -> Self {
        Self(Step::Fill {
            to: Strided::line(to.address),
            shape: Shape::line(to.size & !3),
            pattern: [value; 4],
            period: 4,
        })
    }

    /// The work involved, as the number of bytes that a copy would move in the same time.
    pub(crate) fn cost(&self) -> u64 {
        match &self.0 {
            Step::Update { to, .. } => to.size,
            Step::Copy { shape, .. } | Step::Fill { shape, .. } | Step::TrimDepth { shape, .. } => shape.size(),
            Step::Blit(blit, _) => filter::blit_cost(blit),
            Step::Resolve(resolve) => resolve.cost(),
            Step::Discard(discard) => discard.shape.size(),
        }
    }

    /// What it counts for in a profile.
    fn counts(&self) -> Counts {
        let transferred_bytes = match &self.0 {
            Step::Copy { shape, .. } | Step::Fill { shape, .. } => shape.size(),
            Step::Update { to, .. } => to.size,
            // The first finishes the copy before it, and no command asks for the second.
            Step::TrimDepth { .. } | Step::Discard(_) => return Counts::default(),
            Step::Blit(blit, _) => product(blit.extent()) * u64::from(blit.destination_format.bytes),
            Step::Resolve(resolve) => resolve.bytes(),
        };
        Counts {
            transfers: 1,
            transferred_bytes,
            ..Counts::default()
        }
    }

    /// Addresses among which are all that it reads.
    fn source(&self) -> Range<u64> {
        match &self.0 {
            Step::Update { from, to } => *from..from + to.size,
            Step::Copy { from, shape, .. } => from.memory(*shape),
            Step::Fill { .. } | Step::TrimDepth { .. } | Step::Discard(_) => 0..0,
            Step::Blit(blit, _) => level_memory(&blit.source),
            Step::Resolve(resolve) => resolve.source(),
        }
    }

    /// Addresses among which are all that it writes.
    pub(crate) fn destination(&self) -> Range<u64> {
        match &self.0 {
            Step::Update { to, .. } => to.address..to.address + to.size,
            Step::Copy { to, shape, .. } | Step::Fill { to, shape, .. } | Step::TrimDepth { to, shape } => {
                to.memory(*shape)
            }
            Step::Blit(blit, _) => level_memory(&blit.destination),
            Step::Resolve(resolve) => resolve.destination(),
            Step::Discard(discard) => discard.to.memory(discard.shape),
        }
    }

    /// Does the transfer, on several workers if it is large.
    ///
    /// # Safety
    /// The memory that the transfer was made from must still be alive.
    pub unsafe fn execute(&self, engine: &Engine) -> Result<()> {
        // SAFETY: every step was checked against its buffers and images when it was made, and they are alive.
        unsafe {
            match self.0 {
                Step::Update { from, to } => {
                    bytes::copy(
                        engine,
                        Strided::line(from),
                        Strided::line(to.address),
                        Shape::line(to.size),
                    );
                }
                Step::Copy { from, to, shape } => bytes::copy(engine, from, to, shape),
                Step::Fill {
                    to,
                    shape,
                    pattern,
                    period,
                } => {
                    bytes::fill(engine, to, shape, &bytemuck::bytes_of(&pattern)[..period as usize]);
                }
                Step::TrimDepth { to, shape } => bytes::trim_depth(engine, to, shape),
                Step::Blit(blit, table) => filter::execute_blit(engine, &blit, table)?,
                Step::Resolve(resolve) => resolve.execute(engine)?,
                Step::Discard(discard) => discard.execute(engine),
            }
        }
        Ok(())
    }

    /// Does the transfer for a command of the host, which takes all memory for coherent.
    ///
    /// # Safety
    /// As for [`Self::execute`].
    pub unsafe fn execute_on_host(&self, engine: &Engine) -> Result<()> {
        engine.host_caches.make_coherent(&self.source());
        engine.host_caches.make_coherent(&self.destination());
        // SAFETY: the caller's promise.
        unsafe { self.execute(engine) }?;
        engine.host_caches.make_coherent(&self.destination());
        Ok(())
    }
}

fn level_memory(level: &Level) -> Range<u64> {
    level.address..level.address + u64::from(level.depth) * level.slice_pitch
}
