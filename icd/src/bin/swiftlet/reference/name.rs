//! The name of a frame and of its reference, such as `frame-000012`, `menu-last` or `frame.2-000000`.

use std::fmt;

use device::capture::label;
use device::settings::SeriesName;

/// It is safe in a file name and in HTML.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FrameName {
    pub series: SeriesName,
    /// Counts the processes that have a series of this name, from 1. The first is not named.
    process: usize,
    /// `None` for the last frame.
    pub number: Option<u64>,
}

impl FrameName {
    /// `None` if the series has no valid name.
    pub fn new(series: &str, process: usize, number: Option<u64>) -> Option<Self> {
        Some(Self {
            series: series.parse().ok()?,
            process,
            number,
        })
    }

    /// The frame for which `file_name` is its name and then `ending`, if there is one.
    pub fn of_file(file_name: &str, ending: &str) -> Option<Self> {
        let stem = file_name.strip_suffix(ending)?;
        let (start, label) = stem.rsplit_once('-')?;
        let (series, process) = start.split_once('.').unwrap_or((start, "1"));
        Self::new(series, process.parse().ok()?, label.parse().ok()).filter(|name| name.to_string() == stem)
    }

    /// The name of its reference.
    pub fn file_name(&self) -> String {
        format!("{self}.png")
    }
}

impl fmt::Display for FrameName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.series.as_str())?;
        if self.process != 1 {
            write!(out, ".{}", self.process)?;
        }
        write!(out, "-{}", label(self.number))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_that_a_frame_could_have_are_taken_for_references() {
        for file in ["frame-000012.png", "main-menu-last.png", "frame.2-1234567.png"] {
            assert_eq!(FrameName::of_file(file, ".png").unwrap().file_name(), file);
        }
        for file in [
            "logo.png",
            "logo-2.png",
            "my-logo.png",
            "frame.1-000000.png",
            "frame-000000.diff.png",
        ] {
            assert_eq!(FrameName::of_file(file, ".png"), None, "{file}");
        }
    }
}
