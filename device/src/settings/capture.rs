//! Which frames are captured. The `swiftlet` command reads its options with the same types.

use std::num::NonZero;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;

use super::{parsed_variable, path};
use crate::Result;

/// What the user chose about frames.
#[derive(Clone, Debug)]
pub struct CaptureSettings {
    /// `SWIFTLET_CAPTURE`: the folder that receives frames.
    pub folder: Option<PathBuf>,
    /// `SWIFTLET_CAPTURE_FROM`: what counts as a frame. Empty if frames are neither saved nor counted.
    pub sources: Sources,
    /// `SWIFTLET_CAPTURE_SIZE`: only an image of this size counts.
    pub size: Option<Size>,
    /// `SWIFTLET_CAPTURE_FRAMES`: the frames that are saved.
    pub frames: FrameChoice,
    /// `SWIFTLET_CAPTURE_NAME`: how the names of their files begin.
    pub name: SeriesName,
    /// `SWIFTLET_STOP_AFTER`: the number of frames after which the process ends.
    pub stop_after: Option<NonZero<u64>>,
}

impl CaptureSettings {
    pub(super) fn from_env() -> Result<Self> {
        let folder = path("SWIFTLET_CAPTURE");
        let stop_after = parsed_variable("SWIFTLET_STOP_AFTER")?;
        let sources = parsed_variable("SWIFTLET_CAPTURE_FROM")?.unwrap_or(Sources::PRESENT);
        let is_on = folder.is_some() || stop_after.is_some();
        Ok(Self {
            folder,
            sources: if is_on { sources } else { Sources::empty() },
            size: parsed_variable("SWIFTLET_CAPTURE_SIZE")?,
            frames: parsed_variable("SWIFTLET_CAPTURE_FRAMES")?.unwrap_or_default(),
            name: parsed_variable("SWIFTLET_CAPTURE_NAME")?.unwrap_or_default(),
            stop_after,
        })
    }
}

bitflags::bitflags! {
    /// The events that count as frames.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Sources: u8 {
        /// A swapchain image is presented.
        const PRESENT = 1;
        /// An image is copied to where the host can read it.
        const READBACK = 2;
        /// A buffer is copied to a staging buffer.
        const BUFFER = 4;
        /// A rendering stores a colour attachment.
        const RENDER = 8;
    }
}

impl FromStr for Sources {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let sources = text.split(',').map(|name| Self::from_name(&name.to_ascii_uppercase()));
        let all: Option<Self> = sources.collect();
        all.ok_or("expected present, readback, buffer or render, or several with commas between")
    }
}

/// A width and a height.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub [u32; 2]);

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let side = |text: &str| text.parse().ok().filter(|&side| side > 0);
        text.split_once('x')
            .and_then(|(width, height)| Some(Self([side(width)?, side(height)?])))
            .ok_or("expected a size such as 1280x720")
    }
}

/// Some frames, by their numbers from 0. The default is all of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameChoice {
    ranges: Vec<RangeInclusive<u64>>,
    /// Whether the latest frame is kept, whatever its number.
    pub last: bool,
}

impl FrameChoice {
    /// Whether this number is chosen.
    pub fn contains(&self, number: u64) -> bool {
        self.ranges.iter().any(|range| range.contains(&number))
    }
}

impl Default for FrameChoice {
    fn default() -> Self {
        Self {
            ranges: vec![0..=u64::MAX],
            last: false,
        }
    }
}

impl FromStr for FrameChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let range = |item: &str| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            let last = if last.is_empty() { u64::MAX } else { last.parse().ok()? };
            Some(first.parse().ok()?..=last).filter(|range| !range.is_empty())
        };
        let (lasts, numbers): (Vec<_>, Vec<_>) = text.split(',').partition(|&item| item == "last");
        let ranges: Option<_> = numbers.into_iter().map(range).collect();
        Ok(Self {
            ranges: ranges.ok_or("expected frames such as 0,10-12,100- or last")?,
            last: !lasts.is_empty(),
        })
    }
}

/// The name of a series of frames. It is safe in a file name on every system.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SeriesName(String);

impl SeriesName {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for SeriesName {
    fn default() -> Self {
        Self("frame".into())
    }
}

impl FromStr for SeriesName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let is_valid = is_plain && (1..=100).contains(&text.len());
        is_valid
            .then(|| Self(text.into()))
            .ok_or("expected 1 to 100 letters, digits, hyphens and underscores")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_numbers_ranges_and_the_last() {
        let choice: FrameChoice = "1,3-4,last,8-".parse().unwrap();
        let chosen: Vec<_> = (0..10).filter(|&number| choice.contains(number)).collect();
        assert_eq!((chosen, choice.last), (vec![1, 3, 4, 8, 9], true));
        for text in ["", "-", "-3", "4-3", "1,,2", "first"] {
            assert!(text.parse::<FrameChoice>().is_err(), "{text:?}");
        }
    }

    #[test]
    fn a_name_cannot_leave_its_folder() {
        for text in ["", "..", "a/b", r"a\b", "a.2"] {
            assert!(text.parse::<SeriesName>().is_err(), "{text:?}");
        }
    }
}
