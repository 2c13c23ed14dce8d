//! How one frame stands to its reference.

use std::fmt;

use device::capture::Picture;

use super::difference::{Difference, Limits};

pub enum State {
    Same,
    /// It differs within the limits.
    Close(Difference),
    Different(Difference),
    /// It has another size or format.
    Reshaped {
        expected: String,
        actual: String,
    },
    /// It has no reference.
    New,
    /// There is only the reference.
    Missing,
}

fn shape(picture: &Picture) -> String {
    let [width, height] = picture.size();
    format!("{width}x{height} {}", picture.format().name)
}

impl State {
    pub fn of(expected: Option<&Picture>, actual: Option<&Picture>, limits: &Limits) -> Self {
        match (expected, actual) {
            (_, None) => Self::Missing,
            (None, _) => Self::New,
            (Some(expected), Some(actual)) if shape(expected) != shape(actual) => Self::Reshaped {
                expected: shape(expected),
                actual: shape(actual),
            },
            (Some(expected), Some(actual)) => match Difference::between(expected, actual, limits) {
                None => Self::Same,
                Some(difference) if limits.allow(&difference) => Self::Close(difference),
                Some(difference) => Self::Different(difference),
            },
        }
    }

    pub fn matches(&self) -> bool {
        matches!(self, Self::Same | Self::Close(_))
    }

    pub fn difference(&self) -> Option<&Difference> {
        match self {
            Self::Close(difference) | Self::Different(difference) => Some(difference),
            _ => None,
        }
    }

    /// Its name in the summary, the JSON and the page.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Close(_) => "close",
            Self::Different(_) => "different",
            Self::Reshaped { .. } => "reshaped",
            Self::New => "new",
            Self::Missing => "missing",
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Same => write!(out, "it equals its reference"),
            Self::Close(difference) | Self::Different(difference) => difference.fmt(out),
            Self::Reshaped { expected, actual } => write!(out, "it is {actual}, and its reference is {expected}"),
            Self::New => write!(out, "it has no reference"),
            Self::Missing => write!(out, "it has a reference, but the run did not make it"),
        }
    }
}
