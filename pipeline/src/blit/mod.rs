//! Routines that blit and resolve images.
//!
//! Each routine works on one job, which covers a rectangle of one slice of the destination. Rows are
//! independent, so callers split a region into jobs of some rows each and run them in parallel.

mod resolve;
mod rows;
mod scale;
#[cfg(test)]
mod tests;

pub use resolve::{ResolveJob, ResolveKey, resolve};
pub use scale::{Blit, BlitJob, BlitKey};

/// The texels of a row that these routines take at a time.
const LANES: usize = 16;
