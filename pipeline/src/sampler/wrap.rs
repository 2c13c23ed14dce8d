//! From a coordinate to the texels that it lies between, along one axis.
//!
//! Linear filtering snaps positions to 1/256 of a texel. Every index is inside the level for any coordinate, even NaN.

use ash::vk::SamplerAddressMode as Mode;
use reactor::{Bool, Float, Int};

/// Far outside any image, yet far from overflow as an integer.
const FAR: f32 = (1 << 30) as f32;

/// The filter within a level.
#[derive(Clone, Copy)]
pub enum Filter {
    Nearest,
    Linear,
    /// Linear in the lanes that are set. The others are moved to the centre of their nearest texel.
    Mixed(Bool),
}

/// A texel's index along one axis.
#[derive(Clone, Copy)]
pub struct Index {
    pub value: Int,
    /// The lanes in which the border stands in for the texel.
    pub outside: Bool,
}

impl Index {
    /// An index that is never on the border.
    pub fn inside(value: Int) -> Index {
        Index {
            value,
            outside: false.into(),
        }
    }
}

/// The two texels around a position.
#[derive(Clone, Copy)]
pub struct Span {
    pub lower: Index,
    pub upper: Index,
    /// The low byte is the weight of the upper texel, in 256ths.
    pub fraction: Int,
    /// The upper texel follows the lower one wherever it has any weight.
    pub adjacent: bool,
    /// The upper texel follows the lower one, unless that is the last.
    pub ascending: bool,
    /// The lanes in which the upper texel does not follow the lower one. Constant true where that is usual.
    pub apart: Bool,
}

/// One coordinate and how it wraps.
#[derive(Clone, Copy)]
pub struct Axis {
    pub coordinate: Float,
    /// In texels.
    pub offset: Option<Int>,
    pub mode: Mode,
    pub normalized: bool,
    /// Every level's size is a power of two.
    pub power_of_two: bool,
}

impl Axis {
    /// A coordinate in texels that is clamped to the edge.
    pub fn clamped(coordinate: Float) -> Axis {
        Axis {
            coordinate,
            offset: None,
            mode: Mode::CLAMP_TO_EDGE,
            normalized: false,
            power_of_two: false,
        }
    }

    /// Whether repeating is done on the coordinate, which spares a division by the size.
    fn repeats_early(&self) -> bool {
        self.mode == Mode::REPEAT && !self.power_of_two && self.normalized && self.offset.is_none()
    }

    fn reduced(&self) -> Float {
        if self.repeats_early() {
            self.coordinate - self.coordinate.floor()
        } else {
            self.coordinate
        }
    }

    fn scale(&self, size: Int) -> Float {
        if self.normalized { size.to_float_s() } else { 1.0.into() }
    }

    /// Keeps far positions on their side of the image when they become integers.
    fn bounded(&self, position: Float) -> Float {
        if matches!(self.mode, Mode::REPEAT | Mode::MIRRORED_REPEAT) {
            position
        } else {
            position.clamp(-FAR, FAR)
        }
    }

    fn shifted(&self, index: Int) -> Int {
        self.offset.map_or(index, |offset| index + offset)
    }

    /// The texel that holds the coordinate.
    pub fn nearest(&self, size: Int) -> Index {
        let position = self.reduced() * self.scale(size);
        if self.repeats_early() {
            Index::inside(position.to_int_s().min_u(size - 1))
        } else if self.mode == Mode::CLAMP_TO_EDGE && self.offset.is_none() {
            Index::inside(position.clamp(0.0, (size - 1).to_float_s()).to_int_s())
        } else {
            self.wrap(self.shifted(self.bounded(position).floor().to_int_s()), size)
        }
    }

    /// In 256ths of a texel from the centre of the first, without the offset.
    pub fn position(&self, size: Int, filter: Filter) -> Float {
        let coordinate = self.reduced();
        let scale = self.scale(size);
        let steps = if self.normalized { size << 8 } else { 256.into() };
        let linear = coordinate.mul_add(steps.to_float_s(), -128.0);
        match filter {
            Filter::Mixed(is_linear) => is_linear.select(linear, (coordinate * scale).floor() * 256.0),
            _ => linear,
        }
    }

    /// The texels to blend. At a clamped edge the weight moves to the lower one, so that they stay adjacent.
    pub fn linear(&self, size: Int, filter: Filter) -> Span {
        if self.mode != Mode::CLAMP_TO_EDGE {
            return self.footprint(size, filter);
        }
        let position = self.position(size, filter);
        let last = size - 1;
        let position = self
            .offset
            .map_or(position, |offset| offset.to_float_s().mul_add(256.0, position));
        let fixed = position.clamp(0.0, (last << 8).to_float_s()).round_to_int();
        let lower = fixed >> 8;
        let [lower, upper] = [lower, (lower + 1).min_s(last)].map(Index::inside);
        Span {
            lower,
            upper,
            fraction: fixed,
            adjacent: true,
            ascending: true,
            apart: lower.value.eq(last),
        }
    }

    /// The texels on either side, each wrapped by itself as gathers need.
    pub fn footprint(&self, size: Int, filter: Filter) -> Span {
        let fixed = self.bounded(self.position(size, filter)).round_to_int();
        let index = self.shifted(fixed.shr_s(8));
        // After an early repeat, the only index outside is -1, which stands for the last.
        let lower = if self.repeats_early() {
            Index::inside(index.min_u(size - 1))
        } else {
            self.wrap(index, size)
        };
        let next = lower.value + 1;
        let upper = match self.mode {
            Mode::REPEAT if self.power_of_two => Index::inside(next & (size - 1)),
            Mode::REPEAT => Index::inside(next.ne(size).select(next, 0)),
            _ => self.wrap(index + 1, size),
        };
        let apart = match self.mode {
            Mode::REPEAT => lower.value.eq(size - 1),
            Mode::MIRRORED_REPEAT | Mode::MIRROR_CLAMP_TO_EDGE => true.into(),
            _ => upper.value.ne(next),
        };
        Span {
            lower,
            upper,
            apart,
            fraction: fixed,
            adjacent: false,
            ascending: self.mode == Mode::REPEAT,
        }
    }

    fn wrap(&self, index: Int, size: Int) -> Index {
        let last = size - 1;
        Index::inside(match self.mode {
            Mode::REPEAT => self.modulo(index, size),
            Mode::MIRRORED_REPEAT => {
                let within = self.modulo(index, size + size);
                within.min_s(size + last - within)
            }
            Mode::CLAMP_TO_BORDER => {
                return Index {
                    value: index.min_u(last),
                    outside: index.gt_u(last),
                };
            }
            Mode::MIRROR_CLAMP_TO_EDGE => (index ^ index.shr_s(31)).min_s(last),
            _ => index.clamp_s(0, last),
        })
    }

    fn modulo(&self, index: Int, period: Int) -> Int {
        if self.power_of_two {
            return index & (period - 1);
        }
        let periods = ((index.to_float_s() + 0.5) / period.to_float_s()).floor().to_int_s();
        (index - periods * period).min_u(period - 1)
    }
}
