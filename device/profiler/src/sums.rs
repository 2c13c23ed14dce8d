//! What the files are made from.

use crate::frames::Frames;
use crate::labels::Labels;
use crate::passes::Passes;
use crate::pipelines::Pipelines;

/// Whose profile it is.
#[derive(Clone)]
pub struct Process {
    pub program: String,
    pub id: u32,
    pub back_end: String,
    pub workers: usize,
    /// When it created its first device.
    pub start: u64,
}

/// The runs of one phase, and their time.
#[derive(Clone, Copy, Default)]
pub(crate) struct CompileTotal {
    pub runs: u64,
    pub time: u64,
}

/// The sums of a process's work.
#[derive(Clone)]
pub struct Sums {
    pub(crate) process: Process,
    pub(crate) frames: Frames,
    pub(crate) passes: Passes,
    pub(crate) pipelines: Pipelines,
    pub(crate) labels: Labels,
    /// Reading, optimising and generating.
    pub(crate) compiling: [CompileTotal; 3],
}
