//! The `SWIFTLET_*` environment variables that shape a device.

mod capture;
mod names;

use std::fmt::Display;
use std::num::NonZero;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use ash::vk;

pub use self::capture::{CaptureSettings, FrameChoice, SeriesName, Size, Sources};
pub use self::names::warn_of_unknown_names;
use crate::strict::Seed;
use crate::{Error, Result};

/// The most workers that a device has.
pub const MAX_THREADS: usize = 256;

/// What the user chose for a device.
#[derive(Clone, Debug)]
pub struct Settings {
    /// `SWIFTLET_THREADS`: the number of workers. By default, what affinity and container quota allow.
    pub threads: usize,
    /// `SWIFTLET_MEMORY`: a cap on the heap, in bytes.
    pub memory: Option<u64>,
    /// The size of the subgroups of a shader that asks for none, if `SWIFTLET_PROFILE` chooses one.
    pub subgroup_size: Option<u32>,
    /// `SWIFTLET_STRICT`: the seed with which what Vulkan leaves undefined goes wrong.
    pub strict: Option<Seed>,
    /// `SWIFTLET_TIMEOUT`: the processor time that one thread may spend on a submission before the device is lost.
    pub timeout: Option<Duration>,
    /// `SWIFTLET_CACHE`: a directory that keeps machine code between runs.
    pub cache: Option<PathBuf>,
    /// `SWIFTLET_CAPTURE` and its kin: the frames that are saved.
    pub capture: CaptureSettings,
    /// `SWIFTLET_CLOCK`: whether the device's clocks give the same times in every run.
    pub fixed_clock: bool,
    /// `SWIFTLET_TRACE`: the file for a trace of the device's work.
    pub trace: Option<PathBuf>,
    /// `SWIFTLET_REPORT`: the file for a page about that work.
    pub report: Option<PathBuf>,
    /// `SWIFTLET_CHECK`: whether shaders and commands are checked as they run.
    pub check: bool,
}

impl Settings {
    /// Reads the environment. A value that makes no sense is an error that names the variable.
    pub fn from_env() -> Result<Self> {
        let threads = variable("SWIFTLET_THREADS", "a number from 1 to 256", |text| {
            text.parse().ok().filter(|count| (1..=MAX_THREADS).contains(count))
        })?;
        let available = || {
            std::thread::available_parallelism()
                .map_or(1, NonZero::get)
                .min(MAX_THREADS)
        };
        Ok(Self {
            threads: threads.unwrap_or_else(available),
            memory: Self::memory_from_env()?,
            subgroup_size: None,
            strict: Self::strict_from_env()?,
            timeout: variable("SWIFTLET_TIMEOUT", "a positive number of seconds", |text| {
                Duration::try_from_secs_f64(text.parse().ok()?)
                    .ok()
                    .filter(|time| !time.is_zero())
            })?,
            cache: path("SWIFTLET_CACHE"),
            capture: CaptureSettings::from_env()?,
            fixed_clock: variable("SWIFTLET_CLOCK", "real or fixed", |text| {
                matches!(text, "real" | "fixed").then(|| text == "fixed")
            })?
            .unwrap_or(false),
            trace: output_path("SWIFTLET_TRACE")?,
            report: output_path("SWIFTLET_REPORT")?,
            check: variable("SWIFTLET_CHECK", "0 or 1", |text| {
                matches!(text, "0" | "1").then(|| text == "1")
            })?
            .unwrap_or(false),
        })
    }

    /// [`Settings::memory`] alone, which is needed before there is a device.
    pub fn memory_from_env() -> Result<Option<u64>> {
        variable("SWIFTLET_MEMORY", "a size such as 512M or 4G", parse_size)
    }

    /// [`Settings::strict`] alone, which is needed before there is a device. 0 is off, as for the other switches.
    pub fn strict_from_env() -> Result<Option<Seed>> {
        let seed = variable("SWIFTLET_STRICT", "a whole number, or 0 for off", |text| {
            text.parse().ok()
        })?;
        Ok(seed.filter(|&seed| seed != 0).map(Seed))
    }
}

/// Parses an environment variable, if it is set and not empty. `expected` describes its valid values.
pub fn variable<T>(name: &str, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
    let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    let refuse = || {
        Error::new(
            vk::Result::ERROR_INITIALIZATION_FAILED,
            format!("{name} is {value:?}, not {expected}"),
        )
    };
    value.to_str().and_then(parse).map(Some).ok_or_else(refuse)
}

/// As [`variable`], for a type whose errors say what it expects.
pub fn parsed_variable<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>> {
    let Some(text) = variable(name, "text", |text| Some(text.to_owned()))? else {
        return Ok(None);
    };
    text.parse().map(Some).map_err(|error| {
        let reason = format!("{name} is {text:?}: {error}");
        Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, reason)
    })
}

/// The path in an environment variable, if it is set and not empty.
pub fn path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// The file that a variable names, which must be possible to write. It stays the same if the program changes folder.
fn output_path(name: &str) -> Result<Option<PathBuf>> {
    let Some(value) = path(name) else {
        return Ok(None);
    };
    let checked = std::path::absolute(&value).and_then(|path| profiler::check_path(&path).map(|()| Some(path)));
    checked.map_err(|error| {
        let reason = format!("{name} is {value:?}, which cannot be written: {error}");
        Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, reason)
    })
}

fn parse_size(text: &str) -> Option<u64> {
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let power = ["", "K", "M", "G", "T"]
        .iter()
        .position(|name| name.eq_ignore_ascii_case(unit))?;
    digits
        .parse::<u64>()
        .ok()?
        .checked_mul(1 << (10 * power))
        .filter(|&size| size > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_binary_units() {
        assert_eq!(
            ["4096", "2k", "512M", "4G"].map(parse_size),
            [4096, 2048, 512 << 20, 4 << 30].map(Some)
        );
        assert_eq!(["0", "G", "4 G", "-1", "99999999999T"].map(parse_size), [None; 5]);
    }
}
