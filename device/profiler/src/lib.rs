//! What a program's work cost, and the files that tell it.
//!
//! The device measures. It charges all time and counts to an [`Account`], which is a pipeline under a debug label, and
//! hands them over in a [`Log`]. A [`Profile`] adds the logs up by frame, pass, pipeline and label, in bounded memory.
//! [`Files`] writes it as a trace, a page and a file of counts.
//!
//! This crate knows nothing of Vulkan, threads or clocks. All times are nanoseconds.

#![forbid(unsafe_code)]

mod amount;
mod counts_file;
mod events;
mod files;
mod frames;
mod labels;
mod log;
mod page;
mod passes;
mod picture;
mod pipelines;
mod profile;
mod sums;
mod table;
mod trace;

pub use amount::{Amount, Counts, Span};
pub use events::{Compilation, CompilePhase, Event};
pub use files::{FileError, Files, check_path, counts_path};
pub use labels::{LabelId, LabelScope, LabelStack, shortened};
pub use log::{Account, Entry, Log};
pub use passes::{PassId, PassKey};
pub use picture::{HeatMap, Picture, TargetCopy};
pub use pipelines::{Fingerprint, Kind, PipelineId, Shader, ShaderUse};
pub use profile::Profile;
pub use sums::{Process, Sums};
