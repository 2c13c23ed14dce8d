//! The options that `swiftlet run` and `swiftlet verdict` share, and the variables that stand in for them.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use device::settings::{FrameChoice, parsed_variable, path, variable};

use crate::reference::{Outliers, Tolerance};

/// The variables that only this command reads.
pub const VARIABLES: [&str; 8] = [
    "SWIFTLET_ACCEPT",
    "SWIFTLET_JSON",
    "SWIFTLET_GITHUB",
    "SWIFTLET_REFERENCE",
    "SWIFTLET_TOLERANCE",
    "SWIFTLET_OUTLIERS",
    "SWIFTLET_DIFF",
    "SWIFTLET_UPDATE",
];

/// One that is left out is read from the variable that its description ends with.
#[derive(clap::Args)]
pub struct VerdictOptions {
    /// The frames to save and compare, such as 0,10-12,100- or last [SWIFTLET_CAPTURE_FRAMES]
    #[arg(long, value_name = "LIST", value_parser = frame_list, help_heading = "Frames")]
    pub(super) frames: Option<(String, FrameChoice)>,
    /// End the program after this many frames [SWIFTLET_STOP_AFTER]
    #[arg(long, value_name = "N", help_heading = "Frames")]
    pub(super) stop_after: Option<NonZero<u64>>,

    /// Fail unless the frames match the images in this folder [SWIFTLET_REFERENCE]
    #[arg(long, value_name = "FOLDER", help_heading = "Reference images")]
    pub(super) reference: Option<PathBuf>,
    /// Let each channel be off by this many steps of 1/255 [SWIFTLET_TOLERANCE]
    #[arg(long, value_name = "STEPS", help_heading = "Reference images")]
    pub(super) tolerance: Option<Tolerance>,
    /// Let this many pixels of a frame be off by more, such as 20 or 0.1% [SWIFTLET_OUTLIERS]
    #[arg(long, value_name = "PIXELS", help_heading = "Reference images")]
    pub(super) outliers: Option<Outliers>,
    /// Where to write the differences and their page; swiftlet-diff by default [SWIFTLET_DIFF]
    #[arg(long, value_name = "FOLDER", help_heading = "Reference images")]
    pub(super) diff: Option<PathBuf>,
    /// Make the frames the references, if nothing else fails [SWIFTLET_UPDATE=1]
    #[arg(long, help_heading = "Reference images")]
    pub(super) update: bool,

    /// Do not fail for the reports that a line of this file matches [SWIFTLET_ACCEPT]
    #[arg(long, value_name = "FILE", help_heading = "The verdict")]
    pub(super) accept: Option<PathBuf>,
    /// Write the verdict as JSON [SWIFTLET_JSON]
    #[arg(long, value_name = "FILE", help_heading = "The verdict")]
    pub(super) json: Option<PathBuf>,
    /// Print annotations for GitHub Actions [SWIFTLET_GITHUB=1]
    #[arg(long, help_heading = "The verdict")]
    pub(super) github: bool,
}

/// The driver gets the text, and the comparison what it means.
fn frame_list(text: &str) -> Result<(String, FrameChoice), &'static str> {
    Ok((text.into(), text.parse()?))
}

fn switch_variable(name: &str) -> Result<bool> {
    let parse = |text: &str| matches!(text, "0" | "1").then(|| text == "1");
    Ok(variable(name, "0 or 1", parse)?.unwrap_or(false))
}

impl VerdictOptions {
    /// The variables of those options that the driver has to know.
    pub fn driver_variables(&self) -> impl Iterator<Item = (&'static str, OsString)> {
        let frames = self
            .frames
            .clone()
            .map(|(text, _)| ("SWIFTLET_CAPTURE_FRAMES", text.into()));
        let stop = self
            .stop_after
            .map(|count| ("SWIFTLET_STOP_AFTER", count.to_string().into()));
        frames.into_iter().chain(stop)
    }

    /// Fills in from the environment what was left out.
    pub fn with_variables(self) -> Result<Self> {
        let reference = self.reference.or(path("SWIFTLET_REFERENCE"));
        for (option, is_given) in [
            ("--tolerance", self.tolerance.is_some()),
            ("--outliers", self.outliers.is_some()),
            ("--diff", self.diff.is_some()),
            ("--update", self.update),
        ] {
            ensure!(!is_given || reference.is_some(), "{option} needs --reference FOLDER");
        }
        let frames = variable("SWIFTLET_CAPTURE_FRAMES", "a list of frames", |text| {
            frame_list(text).ok()
        })?;
        Ok(Self {
            frames: self.frames.or(frames),
            stop_after: self.stop_after.or(parsed_variable("SWIFTLET_STOP_AFTER")?),
            reference,
            tolerance: self.tolerance.or(parsed_variable("SWIFTLET_TOLERANCE")?),
            outliers: self.outliers.or(parsed_variable("SWIFTLET_OUTLIERS")?),
            diff: self.diff.or(path("SWIFTLET_DIFF")),
            update: self.update || switch_variable("SWIFTLET_UPDATE")?,
            accept: self.accept.or(path("SWIFTLET_ACCEPT")),
            json: self.json.or(path("SWIFTLET_JSON")),
            github: self.github || switch_variable("SWIFTLET_GITHUB")?,
        })
    }

    /// Whether any of the options needs the command to outlast the program.
    pub fn wants_verdict(&self) -> bool {
        let files = [&self.reference, &self.accept, &self.json];
        files.iter().any(|file| file.is_some()) || self.github || self.stop_after.is_some()
    }
}
