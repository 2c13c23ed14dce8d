//! The generators of Swiftlet's routines, and what those routines share with the host.
//!
//! The shared interface is [`format`], [`state`], [`descriptor`], [`draw`], [`sparse`], [`context`] and [`routine`]. On
//! it stand [`lower`], which turns shader IR into SIMD operations, and a module for each family of routines:
//! [`compute`], [`tracing`], [`vertex`], [`mesh`], [`raster`], [`pixel`], [`ray`] and [`blit`]. [`sampler`] and
//! [`compressed`] read images for all of them.

pub mod blit;
mod cache_line;
pub mod compressed;
pub mod compute;
pub mod context;
pub mod descriptor;
pub mod draw;
pub mod format;
pub mod heap;
pub mod lower;
pub mod mesh;
pub mod pixel;
pub mod raster;
pub mod ray;
mod relay;
pub mod routine;
pub mod sampler;
pub mod sparse;
pub mod state;
pub mod tracing;
pub mod vertex;
