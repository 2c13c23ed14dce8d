//! The options of `swiftlet run` that stand for settings of the driver.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf, absolute};
use std::str::FromStr;

use anyhow::{Context, Result};
use device::settings::{SeriesName, Size, Sources};

/// A variable for the program.
pub type Variable = (&'static str, OsString);

/// Each sets the variable that its description ends with.
#[derive(clap::Args)]
#[command(next_help_heading = "The driver")]
pub struct DriverOptions {
    /// Turn the sanitizer on, and fail if any process has a report or loses a device [SWIFTLET_CHECK=1]
    #[arg(long)]
    pub check: bool,
    /// Make what Vulkan leaves undefined go wrong, reproducibly [SWIFTLET_STRICT]
    #[arg(long, value_name = "SEED", num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    strict: Option<u64>,
    /// Offer only what a Vulkan profile lists: a file, or the name of a built-in one [SWIFTLET_PROFILE]
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Write a trace that Perfetto opens [SWIFTLET_TRACE]
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Write a page that shows where the time went [SWIFTLET_REPORT]
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// With `fixed`, the driver's clocks give the same times in every run [SWIFTLET_CLOCK]
    #[arg(long, value_parser = ["real", "fixed"])]
    clock: Option<String>,

    /// Save frames in this folder [SWIFTLET_CAPTURE]
    #[arg(long, value_name = "FOLDER", help_heading = "Frames")]
    pub capture: Option<PathBuf>,
    /// What counts as a frame: present (the default), readback, buffer, render [SWIFTLET_CAPTURE_FROM]
    #[arg(long, value_name = "SOURCES", value_parser = valid::<Sources>, help_heading = "Frames")]
    from: Option<String>,
    /// Count only images of this size as frames [SWIFTLET_CAPTURE_SIZE]
    #[arg(long, value_name = "WxH", value_parser = valid::<Size>, help_heading = "Frames")]
    size: Option<String>,
    /// Begin the names of frames with this, and not with `frame` [SWIFTLET_CAPTURE_NAME]
    #[arg(long, value_parser = valid::<SeriesName>, help_heading = "Frames")]
    name: Option<String>,
}

/// The text of an option, if the driver would take it as a `T`.
fn valid<T: FromStr>(text: &str) -> Result<String, T::Err> {
    text.parse::<T>().map(|_| text.into())
}

impl DriverOptions {
    /// The variables of the options that were given. Paths are absolute, since the program may change its folder.
    pub fn variables(&self) -> Result<Vec<Variable>> {
        let path = |path: &Option<PathBuf>| path.as_ref().map(|path| absolute(path).map(OsString::from)).transpose();
        let text = |text: &Option<String>| text.as_ref().map(OsString::from);
        let all = [
            ("SWIFTLET_CHECK", self.check.then(|| "1".into())),
            ("SWIFTLET_STRICT", self.strict.map(|seed| seed.to_string().into())),
            ("SWIFTLET_PROFILE", self.profile.as_deref().map(profile).transpose()?),
            ("SWIFTLET_TRACE", path(&self.trace)?),
            ("SWIFTLET_REPORT", path(&self.report)?),
            ("SWIFTLET_CLOCK", text(&self.clock)),
            ("SWIFTLET_CAPTURE", path(&self.capture)?),
            ("SWIFTLET_CAPTURE_FROM", text(&self.from)),
            ("SWIFTLET_CAPTURE_SIZE", text(&self.size)),
            ("SWIFTLET_CAPTURE_NAME", text(&self.name)),
        ];
        Ok(all
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .collect())
    }

    /// The driver replaces no trace or report, since it cannot tell an earlier run from another process of this one.
    pub fn remove_earlier_profile(&self) -> Result<()> {
        let counts = self.report.as_deref().map(profiler::counts_path);
        let files = [&self.trace, &self.report, &counts].into_iter().flatten();
        files.filter(|file| file.is_file()).try_for_each(|file| {
            std::fs::remove_file(file).with_context(|| format!("cannot replace {}", file.display()))
        })
    }
}

/// A bare word that names no file is a built-in profile. The driver checks those, and what a file holds.
fn profile(profile: &Path) -> Result<OsString> {
    let is_word = profile.file_stem() == Some(profile.as_os_str());
    // `FILE#NAME` chooses among the profiles of a file.
    let before_name = profile
        .to_str()
        .and_then(|text| Some(Path::new(text.rsplit_once('#')?.0)));
    let file = before_name.filter(|_| !profile.exists()).unwrap_or(profile);
    if is_word && !file.is_file() {
        return Ok(profile.into());
    }
    File::open(file).with_context(|| format!("--profile: cannot read {}", file.display()))?;
    Ok(absolute(profile)?.into())
}
