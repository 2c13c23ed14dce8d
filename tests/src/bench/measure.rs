//! Times one scene on one driver, in a process that does nothing else.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Group, Prepared, Scene};
use crate::Driver;

/// What one run measured.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Figures {
    /// Milliseconds to load the driver and create a device.
    pub start_up: f64,
    /// Milliseconds to create the pipelines and finish the first frame.
    pub first_frame: f64,
    /// The part of `first_frame` that the program's thread takes to create the pipelines and record the commands.
    pub lead: f64,
    /// The scene's own figure: the median milliseconds a frame, or `first_frame` where pipelines are the subject.
    pub time: f64,
    /// The process's peak resident memory in MiB, the scene's own included.
    pub memory: f64,
}

impl Figures {
    /// The median of each figure over several runs.
    pub fn median(runs: &[Self]) -> Self {
        let of = |figure: fn(&Self) -> f64| median(runs.iter().map(figure).collect());
        Self {
            start_up: of(|f| f.start_up),
            first_frame: of(|f| f.first_frame),
            lead: of(|f| f.lead),
            time: of(|f| f.time),
            memory: of(|f| f.memory),
        }
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64() * 1e3)
}

/// Runs frames for a `duration`, and at least three. Returns the figures and the result of frame 0.
pub fn measure(scene: &Scene, manifest: &Path, duration: Duration) -> Result<(Figures, Vec<u8>)> {
    let (driver, load) = timed(|| Driver::from_manifest(manifest));
    // Drivers do not all survive being unloaded, and the process is about to end.
    let driver = Box::leak(Box::new(driver?));
    let (gpu, open) = timed(|| scene.open(driver));
    let Prepared { start, read } = (scene.prepare)(&gpu);
    let (frame, create) = timed(start);
    let run = |number| timed(|| gpu.submit(|cmd| frame(cmd, number))).1;
    let mut lead = create;
    let first_frame = create + timed(|| gpu.submit(|cmd| lead += timed(|| frame(cmd, 1)).1)).1;
    let began = Instant::now();
    let frames = (2..)
        .take_while(|&number| number < 5 || began.elapsed() < duration)
        .map(run)
        .collect();
    let time = if scene.group == Group::Pipelines {
        first_frame
    } else {
        median(frames)
    };
    let figures = Figures {
        start_up: load + open,
        first_frame,
        lead,
        time,
        memory: crate::peak_memory() as f64 / f64::from(1 << 20),
    };
    run(0);
    Ok((figures, read()))
}
