//! The mistakes of a ray tracing program that the scheduler finds, and tells under `SWIFTLET_CHECK`.

use std::sync::atomic::{AtomicU8, Ordering};

use crate::Engine;
use crate::pipelines::{MAX_RECURSION_DEPTH, Pipeline, Tracing};
use crate::sanitizer;

/// What an invocation has asked for and must not.
#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    /// A record past the end of a table.
    Outside { table: &'static str, index: u64, size: u64 },
    /// A record whose handle is that of no group.
    Unknown { table: &'static str, index: u64 },
    /// A trace within as many others as the pipeline allows.
    Recursion { limit: u32 },
}

pub(super) struct Faults<'a> {
    pipeline: &'a Pipeline,
    /// `None` unless the sanitizer is on.
    reported: Option<&'a AtomicU8>,
}

impl<'a> Faults<'a> {
    pub fn new(engine: &Engine, pipeline: &'a Pipeline, tracing: &'a Tracing) -> Self {
        Self {
            pipeline,
            reported: engine.settings.check.then_some(&tracing.reported),
        }
    }

    /// Tells of the first fault of each kind in a pipeline.
    #[cold]
    pub fn report(&self, fault: Fault, [x, y, z]: [u32; 3]) {
        let bit = match fault {
            Fault::Outside { .. } => 1,
            Fault::Unknown { .. } => 2,
            Fault::Recursion { .. } => 4,
        };
        if (self.reported).is_none_or(|reported| reported.fetch_or(bit, Ordering::Relaxed) & bit != 0) {
            return;
        }
        let (kind, what) = match fault {
            Fault::Outside { table, index, size } => (
                sanitizer::Fault::OutOfBounds,
                format!("reads record {index} of the {table} table, which has {size} bytes"),
            ),
            Fault::Unknown { table, index } => (
                sanitizer::Fault::UnknownGroup,
                format!("finds a handle of no group of the pipeline in record {index} of the {table} table"),
            ),
            Fault::Recursion { limit } => (
                sanitizer::Fault::Recursion,
                format!(
                    "traces a ray at depth {}, but maxPipelineRayRecursionDepth is {limit}{}",
                    limit + 1,
                    if limit < MAX_RECURSION_DEPTH {
                        ""
                    } else {
                        ", so it is not traced"
                    }
                ),
            ),
        };
        let what = format!("invocation ({x}, {y}, {z}) {what}");
        sanitizer::publish(kind, Some(&self.pipeline.describe()), None, &what);
    }
}
