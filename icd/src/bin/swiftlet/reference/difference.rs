//! How far two pictures of one size and format are apart.

use std::fmt;
use std::str::FromStr;

use device::capture::Picture;

const OUTLIER: [u8; 4] = [230, 0, 40, 255];
const TOLERATED: [u8; 4] = [245, 170, 0, 255];
/// The picture of a difference is cut into this many squares along its longer side. Those with an outlier are tinted,
/// so that a lone one shows at any scale.
const SQUARES: usize = 64;

/// How far a channel may be off, in steps of 1/255. Channels of integers may not be off at all.
#[derive(Clone, Copy, Default)]
pub struct Tolerance(f64);

impl FromStr for Tolerance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let steps = text.parse().ok().filter(|steps| (0.0..f64::INFINITY).contains(steps));
        steps.map(Self).ok_or("expected a number that is not negative")
    }
}

/// How many pixels of a frame may be beyond the tolerance.
#[derive(Clone, Copy, Default)]
pub enum Outliers {
    #[default]
    None,
    Count(usize),
    Percent(f64),
}

impl FromStr for Outliers {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let outliers = match text.strip_suffix('%') {
            Some(number) => (number.parse().ok())
                .filter(|percent| (0.0..=100.0).contains(percent))
                .map(Self::Percent),
            None => text.parse().ok().map(Self::Count),
        };
        outliers.ok_or("expected a number of pixels such as 20, or a share such as 0.1%")
    }
}

/// How far a frame may be from its reference.
#[derive(Clone, Copy)]
pub struct Limits {
    pub tolerance: Tolerance,
    pub outliers: Outliers,
}

impl Limits {
    pub fn allow(&self, difference: &Difference) -> bool {
        match self.outliers {
            Outliers::None => difference.outliers == 0,
            Outliers::Count(count) => difference.outliers <= count,
            Outliers::Percent(percent) => difference.outliers as f64 * 100.0 <= percent * difference.pixels as f64,
        }
    }

    /// The tolerance in the units of [`Picture::values`].
    fn in_units_of(&self, picture: &Picture) -> f64 {
        match self.tolerance {
            _ if picture.format().is_integer() => 0.0,
            Tolerance(steps) if picture.is_rgba8() => steps,
            Tolerance(steps) => steps / 255.0,
        }
    }
}

impl fmt::Display for Limits {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.tolerance {
            Tolerance(0.0) => write!(out, "no tolerance")?,
            Tolerance(steps) => write!(out, "a tolerance of {steps}/255")?,
        }
        match self.outliers {
            Outliers::None => Ok(()),
            Outliers::Count(count) => write!(out, " and up to {count} outliers"),
            Outliers::Percent(percent) => write!(out, " and up to {percent}% of outliers"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Difference {
    /// All the pixels of one picture.
    pub pixels: usize,
    /// Those that differ at all.
    pub changed: usize,
    /// Those that differ by more than the tolerance.
    pub outliers: usize,
    /// The largest difference in a channel, in the units of [`Picture::values`].
    pub largest: f64,
    /// The first pixel that has it.
    pub at: [usize; 2],
}

/// Any two NaNs are alike, since platforms differ in their bits.
fn distance(one: f64, other: f64) -> f64 {
    match (one.is_nan(), other.is_nan()) {
        (true, true) => 0.0,
        (false, false) if one == other => 0.0,
        (false, false) => (one - other).abs(),
        _ => f64::INFINITY,
    }
}

/// The index of each pixel that differs, and the largest difference among its channels.
fn changes<'a>(expected: &'a Picture, actual: &'a Picture) -> impl Iterator<Item = (usize, f64)> + 'a {
    let pairs = expected.texels().zip(actual.texels()).enumerate();
    pairs
        .filter(|(_, (one, other))| one != other)
        .map(|(index, (one, other))| {
            let channels = expected.values(one).into_iter().zip(actual.values(other));
            (index, channels.map(|(a, b)| distance(a, b)).fold(0.0, f64::max))
        })
        .filter(|&(_, distance)| distance > 0.0)
}

impl Difference {
    /// `None` if the pictures have the same values.
    pub fn between(expected: &Picture, actual: &Picture, limits: &Limits) -> Option<Self> {
        if expected == actual {
            return None;
        }
        let [width, height] = expected.size().map(|side| side as usize);
        let tolerance = limits.in_units_of(expected);
        let mut difference = Self {
            pixels: width * height,
            changed: 0,
            outliers: 0,
            largest: 0.0,
            at: [0; 2],
        };
        for (index, distance) in changes(expected, actual) {
            difference.changed += 1;
            difference.outliers += usize::from(distance > tolerance);
            if distance > difference.largest {
                difference.largest = distance;
                difference.at = [index % width, index / width];
            }
        }
        (difference.changed > 0).then_some(difference)
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.changed == 1 { "differs" } else { "differ" };
        write!(out, "{} of {} pixels {verb}", self.changed, self.pixels)?;
        if self.outliers != self.changed {
            write!(out, ", {} beyond the tolerance", self.outliers)?;
        }
        let [x, y] = self.at;
        write!(
            out,
            "; the largest difference is {} at ({x}, {y})",
            number(self.largest)
        )
    }
}

/// A value with no more digits than a channel has.
pub fn number(value: f64) -> String {
    if value.fract() == 0.0 && value.abs() <= u32::MAX.into() {
        value.to_string()
    } else {
        format!("{:?}", value as f32)
    }
}

/// The reference in pale grey, with outliers in red and other changes in amber.
pub fn draw(expected: &Picture, actual: &Picture, limits: &Limits) -> Picture {
    let [width, height] = expected.size().map(|side| side as usize);
    let tolerance = limits.in_units_of(expected);
    let side = width.max(height).div_ceil(SQUARES);
    let square = |index: usize| index / width / side * SQUARES + index % width / side;
    let mut has_outlier = [false; SQUARES * SQUARES];
    for (index, distance) in changes(expected, actual) {
        has_outlier[square(index)] |= distance > tolerance;
    }
    let pale = |(index, &[red, green, blue, _]): (usize, &[u8; 4])| {
        let grey = 190 + red / 16 + green / 8 + blue / 16;
        if has_outlier[square(index)] {
            [u8::MAX, grey - 40, grey - 40, u8::MAX]
        } else {
            [grey, grey, grey, u8::MAX]
        }
    };
    let mut pixels: Vec<_> = expected.preview().iter().enumerate().map(pale).collect();
    for (index, distance) in changes(expected, actual) {
        pixels[index] = if distance > tolerance { OUTLIER } else { TOLERATED };
    }
    Picture::rgba8(expected.size(), pixels)
}

#[cfg(test)]
mod tests {
    use ash::vk;
    use pipeline::format::Format;

    use super::*;

    /// The changed pixels, the outliers and the largest difference, with a tolerance of 2/255.
    fn compare<const N: usize>(format: vk::Format, words: [[u32; N]; 2]) -> Option<(usize, usize, f64)> {
        let format = Format::of(format).unwrap();
        let [one, other] = words.map(|words| Picture::new(format, [N as u32, 1], bytemuck::bytes_of(&words).into()));
        let limits = Limits {
            tolerance: Tolerance(2.0),
            outliers: Outliers::None,
        };
        Difference::between(&one, &other, &limits).map(|it| (it.changed, it.outliers, it.largest))
    }

    #[test]
    fn floats_are_held_to_their_values() {
        let floats = |rows: [[f32; 2]; 2]| compare(vk::Format::R32_SFLOAT, rows.map(|row| row.map(f32::to_bits)));
        assert_eq!(floats([[f32::NAN, 0.0], [-f32::NAN, -0.0]]), None);
        assert_eq!(floats([[5.0, 5.0], [5.0078125, 5.015625]]), Some((2, 1, 0.015625)));
        assert_eq!(floats([[1.0, 1.0], [1.0, f32::NAN]]), Some((1, 1, f64::INFINITY)));
    }

    #[test]
    fn integers_have_no_tolerance() {
        assert_eq!(
            compare(vk::Format::R32_UINT, [[u32::MAX], [u32::MAX - 1]]),
            Some((1, 1, 1.0))
        );
    }
}
