//! The benchmark: scenes that any Vulkan 1.3 driver can run, and the means to time and compare them.
//!
//! A scene is made in three steps, so that each can be timed apart: its resources and SPIR-V, then its pipelines,
//! then one frame after another. A frame's number reaches the shaders, so no two are alike; frame 0 is the one checked.

mod commands;
mod compute;
mod drawing;
pub mod measure;
mod meshlets;
pub mod rays;
pub mod report;
pub mod simulation;
mod stage;
mod transfer;

use crate::*;

/// Records one frame, given its number.
pub type Frame<'g> = Box<dyn Fn(&Cmd<'_>, u32) + 'g>;

/// A scene whose resources exist.
pub struct Prepared<'g> {
    /// Creates the pipelines.
    pub start: Box<dyn FnOnce() -> Frame<'g> + 'g>,
    /// Reads the result of the last frame.
    pub read: Box<dyn Fn() -> Vec<u8> + 'g>,
}

/// What a scene produces, which says how closely two drivers must agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// Four bytes a pixel, within what Vulkan leaves open about filtering and coverage.
    Pixels,
    /// Floats, within rounding.
    Floats,
    /// Floats, within rounding, but for one in a thousand: a ray that grazes an outline may hit or miss.
    Distances,
    /// Exactly the same bytes.
    Exact,
}

impl Output {
    /// How `result` differs from `reference`, if by more than is allowed.
    pub fn disagreement(self, result: &[u8], reference: &[u8]) -> Option<String> {
        if result.len() != reference.len() {
            return Some(format!("{} bytes in place of {}", result.len(), reference.len()));
        }
        let words = || result.as_chunks::<4>().0.iter().zip(reference.as_chunks::<4>().0);
        let wrong = match self {
            Self::Pixels => {
                let errors = || words().map(|(a, b)| [0, 1, 2, 3].map(|channel| a[channel].abs_diff(b[channel])));
                let far = errors().filter(|error| error.iter().any(|&e| e > 12)).count() as f64 / words().len() as f64;
                let mean = errors().flatten().map(f64::from).sum::<f64>() / result.len() as f64;
                let text = || format!("{:.1}% of pixels differ, mean error {mean:.2}", far * 100.0);
                return (far > 0.015 || mean > 1.2).then(text);
            }
            Self::Floats | Self::Distances => {
                let close = |a: f32, b: f32| (a - b).abs() <= 1e-3 * (1.0 + b.abs());
                words()
                    .filter(|&(&a, &b)| !close(f32::from_ne_bytes(a), f32::from_ne_bytes(b)))
                    .count()
            }
            Self::Exact => words().filter(|(a, b)| a != b).count(),
        };
        let allowed = if self == Self::Distances {
            words().len() / 1000
        } else {
            0
        };
        (wrong > allowed).then(|| format!("{wrong} values differ"))
    }
}

/// The kind of work that a scene stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// Render passes.
    Drawing,
    /// Dispatches.
    Compute,
    /// Tracing rays, and building their structures.
    Rays,
    /// Copies and blits.
    Transfer,
    /// Pipeline creation: the figure is the time to the first frame.
    Pipelines,
    /// One half of a pair in which the second does ten times the work of the first.
    Scaling,
}

/// One workload.
pub struct Scene {
    /// Its name in reports and on the command line.
    pub name: &'static str,
    /// The kind of work.
    pub group: Group,
    /// What it produces.
    pub output: Output,
    /// Whether it runs with the robustness features on.
    pub robust: bool,
    /// Whether it needs an extension, which not every driver has.
    pub extended: bool,
    /// Whether no peer has that extension, so that there may be no result to check against.
    pub peerless: bool,
    /// Makes its resources.
    pub prepare: fn(&Gpu) -> Prepared<'_>,
}

impl Scene {
    const fn new(name: &'static str, group: Group, output: Output, prepare: fn(&Gpu) -> Prepared<'_>) -> Self {
        Self {
            name,
            group,
            output,
            robust: false,
            extended: false,
            peerless: false,
            prepare,
        }
    }

    const fn robust(self) -> Self {
        Self { robust: true, ..self }
    }

    const fn extended(self) -> Self {
        Self { extended: true, ..self }
    }

    const fn peerless(self) -> Self {
        Self {
            peerless: true,
            ..self.extended()
        }
    }

    /// The scenes that show how time grows with work, each small one followed by its large one.
    pub fn scaling() -> impl Iterator<Item = &'static Self> {
        drawing::SCALING.iter().chain(rays::SCALING)
    }

    /// Every scene but those of [`Scene::scaling`].
    pub fn all() -> impl Iterator<Item = &'static Self> {
        drawing::SCENES
            .iter()
            .chain(meshlets::SCENES)
            .chain(compute::SCENES)
            .chain(commands::SCENES)
            .chain(rays::SCENES)
            .chain([&rays::paths::SCENE])
            .chain(transfer::SCENES)
    }

    /// The scene of this name.
    pub fn named(name: &str) -> anyhow::Result<&'static Self> {
        let known = || Self::all().chain(Self::scaling());
        let names = || known().map(|scene| scene.name).collect::<Vec<_>>().join(", ");
        known()
            .find(|scene| scene.name == name)
            .ok_or_else(|| anyhow::anyhow!("the scenes are {}", names()))
    }

    /// A device for this scene.
    pub fn open(&self, driver: &Driver) -> Gpu {
        Gpu::open(
            driver,
            Options {
                robust: self.robust,
                core_only: !self.extended,
                ..Options::default()
            },
        )
    }

    /// Runs frame 0 on a new device and returns its result.
    pub fn result(&self, driver: &Driver) -> Vec<u8> {
        let gpu = self.open(driver);
        let Prepared { start, read } = (self.prepare)(&gpu);
        let frame = start();
        gpu.submit(|cmd| frame(cmd, 0));
        read()
    }
}

#[cfg(test)]
mod tests {
    use super::Output;

    #[test]
    fn only_results_within_tolerance_agree() {
        let floats = |value: f32| value.to_ne_bytes();
        assert_eq!(Output::Floats.disagreement(&floats(1.0005), &floats(1.0)), None);
        assert_eq!(
            Output::Floats.disagreement(&floats(f32::NAN), &floats(1.0)).unwrap(),
            "1 values differ"
        );
        assert_eq!(Output::Pixels.disagreement(&[11; 8], &[10; 8]), None);
        assert_eq!(
            Output::Pixels.disagreement(&[30; 8], &[10; 8]).unwrap(),
            "100.0% of pixels differ, mean error 20.00"
        );
        assert_eq!(
            Output::Exact.disagreement(&[11; 8], &[10; 8]).unwrap(),
            "2 values differ"
        );
        assert_eq!(
            Output::Exact.disagreement(&[], &[10; 8]).unwrap(),
            "0 bytes in place of 8"
        );
    }
}
