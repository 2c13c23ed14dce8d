//! The blend equations.

use ash::vk::{BlendFactor, BlendOp};
use reactor::{Bool, Float, Int, Long};
use smallvec::{SmallVec, smallvec};

use super::advanced;
use crate::draw::Constants;
use crate::format::{Format, Numeric, Texel, pack, unpack};
use crate::routine::field;
use crate::state::{AttachmentBlend, Equation};

/// The blend state of one attachment, without what has no effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Blending(AttachmentBlend);

/// The colours that do not come from the attachment, clamped to its range.
pub struct Sources {
    first: [Float; 4],
    second: [Float; 4],
    constant: [Float; 4],
}

impl Sources {
    /// `constants` is the address of the draw's [`Constants`].
    pub fn new(format: &Format, colors: [Texel; 2], constants: Long) -> Self {
        let clamp = |value: Float| {
            format
                .normalized_range()
                .map_or(value, |(low, high)| value.clamp(low, high))
        };
        let [first, second] = colors.map(|color| color.map(|channel| clamp(channel.as_float())));
        let constant = [0, 4, 8, 12].map(|offset| clamp(field!(constants, Constants, blend).at(offset).load()));
        Self {
            first,
            second,
            constant,
        }
    }

    /// `None` stands for zero, which cancels even an infinity.
    fn factor(&self, factor: BlendFactor, channel: usize, destination: [Float; 4]) -> Option<Float> {
        use BlendFactor as F;
        Some(match factor {
            F::ONE => 1.0.into(),
            F::SRC_COLOR => self.first[channel],
            F::ONE_MINUS_SRC_COLOR => 1.0 - self.first[channel],
            F::DST_COLOR => destination[channel],
            F::ONE_MINUS_DST_COLOR => 1.0 - destination[channel],
            F::SRC_ALPHA => self.first[3],
            F::ONE_MINUS_SRC_ALPHA => 1.0 - self.first[3],
            F::DST_ALPHA => destination[3],
            F::ONE_MINUS_DST_ALPHA => 1.0 - destination[3],
            F::CONSTANT_COLOR => self.constant[channel],
            F::ONE_MINUS_CONSTANT_COLOR => 1.0 - self.constant[channel],
            F::CONSTANT_ALPHA => self.constant[3],
            F::ONE_MINUS_CONSTANT_ALPHA => 1.0 - self.constant[3],
            F::SRC_ALPHA_SATURATE if channel == 3 => 1.0.into(),
            F::SRC_ALPHA_SATURATE => self.first[3].min(1.0 - destination[3]),
            F::SRC1_COLOR => self.second[channel],
            F::ONE_MINUS_SRC1_COLOR => 1.0 - self.second[channel],
            F::SRC1_ALPHA => self.second[3],
            F::ONE_MINUS_SRC1_ALPHA => 1.0 - self.second[3],
            _ => return None,
        })
    }
}

fn times(value: Float, factor: Float) -> Float {
    match (value.as_constant(), factor.as_constant()) {
        (_, Some(1.0)) => value,
        (Some(1.0), _) => factor,
        _ => value * factor,
    }
}

/// Whether a channel's equation lays the source over the destination, in proportion to its alpha.
fn is_over(equation: Equation, channel: usize) -> bool {
    let is_weighted = equation.source == BlendFactor::SRC_ALPHA || (equation.source, channel) == (BlendFactor::ONE, 3);
    is_weighted && equation.destination == BlendFactor::ONE_MINUS_SRC_ALPHA && equation.op == BlendOp::ADD
}

impl Blending {
    /// The lanes in which the source is not so transparent that a texel of a normalised format stays as it is.
    pub fn may_change(&self, sources: &Sources) -> Bool {
        let is_over = is_over(self.0.color, 0) && is_over(self.0.alpha, 3);
        sources.first[3].gt(0.0) | !is_over
    }

    /// `None` if the source simply replaces the destination.
    pub fn new(state: &AttachmentBlend) -> Option<Self> {
        let copy = Equation {
            source: BlendFactor::ONE,
            destination: BlendFactor::ZERO,
            op: BlendOp::ADD,
        };
        let state = AttachmentBlend {
            write_mask: Default::default(),
            ..*state
        };
        (state.enable && [state.color, state.alpha] != [copy; 2]).then_some(Self(state))
    }

    /// The words of the blended texel, given those of the old one.
    pub fn apply(&self, format: &Format, sources: &Sources, old: &[Int]) -> SmallVec<[Int; 4]> {
        let destination = unpack(format, old).map(Int::as_float);
        if self.0.color.op.as_raw() > BlendOp::MAX.as_raw() {
            return pack(
                format,
                advanced::blend(&self.0, sources.first, destination).map(Float::to_bits),
            );
        }
        if format.numeric == Numeric::Unorm && format.channels.iter().all(|channel| channel.bits == 8) {
            return smallvec![self.apply_to_bytes(format, sources, old[0], destination)];
        }
        pack(
            format,
            std::array::from_fn(|channel| {
                self.channel(sources, channel, destination, destination[channel], 1.0)
                    .to_bits()
            }),
        )
    }

    /// Blends in units of 1/255, which saves scaling the destination down and the result up.
    fn apply_to_bytes(&self, format: &Format, sources: &Sources, old: Int, destination: [Float; 4]) -> Int {
        let zero = Int::ZERO_BYTE;
        (0..4).fold(Int::from(0), |word, channel| {
            let offset = format.channels[channel].offset;
            let stored = old.shuffle_bytes([offset / 8, zero, zero, zero]).to_float_s();
            let value = self.channel(sources, channel, destination, stored, 255.0);
            let equation = self.equation(channel);
            let value = match equation.op {
                // This cannot leave the range by enough to round out of it.
                _ if is_over(equation, channel) => value,
                BlendOp::ADD => value.min(255.0),
                _ => value.max(0.0),
            };
            word | value.round_to_int() << u32::from(offset)
        })
    }

    fn equation(&self, channel: usize) -> Equation {
        if channel == 3 { self.0.alpha } else { self.0.color }
    }

    /// One channel of the result, times `unit`. `stored` is that of the destination, times `unit`.
    fn channel(&self, sources: &Sources, channel: usize, destination: [Float; 4], stored: Float, unit: f32) -> Float {
        let equation = self.equation(channel);
        let source = sources.first[channel];
        let (source_sign, stored) = match equation.op {
            BlendOp::MIN => return times(source, unit.into()).min(stored),
            BlendOp::MAX => return times(source, unit.into()).max(stored),
            BlendOp::SUBTRACT => (1.0, -stored),
            BlendOp::REVERSE_SUBTRACT => (-1.0, stored),
            _ => (1.0, stored),
        };
        let [source_factor, factor] =
            [equation.source, equation.destination].map(|f| sources.factor(f, channel, destination));
        let term = source_factor.map(|factor| times(source, times(factor, (unit * source_sign).into())));
        match (term, factor) {
            (Some(term), Some(factor)) => stored.mul_add(factor, term),
            (Some(term), None) => term,
            (None, Some(factor)) => times(stored, factor),
            (None, None) => 0.0.into(),
        }
    }
}
