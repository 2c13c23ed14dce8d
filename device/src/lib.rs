//! Swiftlet's memory, images, queues, rasteriser and compute dispatch.
//!
//! A [`Device`] has queues, which execute recorded [`command`]s. Those call [`render`], [`compute`], [`transfer`],
//! [`structure`] and [`tracing`], which all run on the device's [`Engine`].

pub mod buffer;
mod cache;
pub mod capture;
pub mod clock;
pub mod command;
pub mod compute;
mod cpu_time;
pub mod descriptor;
mod device;
mod engine;
mod error;
pub mod guest;
pub mod image;
pub mod journal;
pub mod memory;
pub mod pipelines;
pub mod pool;
mod profiling;
pub mod query;
pub mod render;
pub mod render_pass;
pub mod routines;
pub mod sanitizer;
pub mod settings;
pub mod sparse;
pub mod stages;
pub mod state;
pub mod strict;
pub mod structure;
pub mod sync;
pub mod tracing;
pub mod transfer;

pub use device::{Call, Device, Submission};
pub use engine::{Engine, Stage, shader_digest};
pub use error::{Error, Result};
pub use settings::Settings;
