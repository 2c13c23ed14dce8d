//! How texels become values, and how values are combined.
//!
//! Linear filtering of 8-bit `UNORM` formats works on two channels at a time, in the halves of a lane. The first
//! blend widens bytes to 8.8 fixed point without loss; later ones are within 2^-16 and leave equal values unchanged.
//! All else is filtered as floats.

use ash::vk;
use reactor::{Bool, Float, Int, Var};

use crate::format::{Format, Numeric, Texel, unpack_channel};

const ZERO: u8 = Int::ZERO_BYTE;
/// What stands for 1 in the half of a packed value.
const PACKED_ONE: f32 = 255.0 * 256.0;

/// The parts of a texel or of a blend: 32-bit patterns of the wanted channels, or pairs of packed channels.
pub type Values = Vec<Int>;

/// What is read from texels, and how it is combined.
#[derive(Clone, Copy)]
pub struct Blender {
    pub format: &'static Format,
    /// The stored channels that are wanted.
    pub channels: u8,
    /// Texels are replaced by the result of comparing this with them.
    pub compare: Option<(vk::CompareOp, Float)>,
    pub reduction: vk::SamplerReductionMode,
    pub border: Option<Texel>,
    /// Set by [`Blender::for_linear`].
    packed: bool,
}

impl Blender {
    /// Averages some channels of a format as floats.
    pub fn new(format: &'static Format, channels: u8) -> Blender {
        let reduction = vk::SamplerReductionMode::WEIGHTED_AVERAGE;
        Blender {
            format,
            channels,
            compare: None,
            reduction,
            border: None,
            packed: false,
        }
    }

    /// The quickest form for values that all go through [`Blender::blend_texels`].
    pub fn for_linear(self) -> Blender {
        Blender {
            packed: self.is_plain() && self.format.is_unorm8(),
            ..self
        }
    }

    /// The form for values that are floats already, such as those of [`Blender::total`].
    pub fn for_floats(self) -> Blender {
        Blender { packed: false, ..self }
    }

    /// Whether texels are averaged just as they are stored.
    pub fn is_plain(&self) -> bool {
        self.compare.is_none() && self.border.is_none() && self.averages()
    }

    fn averages(&self) -> bool {
        !matches!(
            self.reduction,
            vk::SamplerReductionMode::MIN | vk::SamplerReductionMode::MAX
        )
    }

    /// Whether any bytes may stand in for a texel without weight. An infinity or a NaN would spoil the blend.
    pub fn ignores_unweighted(&self) -> bool {
        self.compare.is_some() || !self.averages() || !matches!(self.format.numeric, Numeric::Sfloat | Numeric::Ufloat)
    }

    /// The numbers of the wanted channels, in the order of their values.
    pub fn wanted(&self) -> impl Iterator<Item = usize> {
        let channels = self.channels;
        (0..4).filter(move |channel| channels >> channel & 1 != 0)
    }

    /// Blenders whose values, laid end to end, are this one's. Using each in turn keeps few values alive.
    pub fn parts(&self) -> Vec<Blender> {
        if self.packed {
            return vec![*self];
        }
        let of_channel = |channel: usize| Blender {
            channels: 1u8 << channel,
            ..*self
        };
        self.wanted().map(of_channel).collect()
    }

    fn byte(&self, channel: usize) -> u8 {
        self.format.channels[channel].offset / 8
    }

    /// The values of a texel, or of the border in the lanes that are `outside`.
    pub fn decode(&self, words: &[Int], outside: Bool) -> Values {
        if self.packed {
            let bytes: Vec<u8> = self.wanted().map(|channel| self.byte(channel)).collect();
            if bytes.len() > 2 {
                return vec![words[0] & 0x00ff_00ff, words[0].shr_u16(8)];
            }
            let spread = |pair: &[u8]| words[0].shuffle_bytes([pair[0], ZERO, *pair.get(1).unwrap_or(&ZERO), ZERO]);
            return bytes.chunks(2).map(spread).collect();
        }
        let decode = |channel| {
            let stored = unpack_channel(self.format, words, channel);
            let value = self
                .border
                .map_or(stored, |border| outside.select(border[channel], stored));
            self.compare.map_or(value, |(op, reference)| {
                compare(op, reference, value.as_float())
                    .select(Float::from(1.0), 0.0)
                    .to_bits()
            })
        };
        self.wanted().map(decode).collect()
    }

    /// The mean of three texels' values.
    pub fn mean_of_three(&self, [a, b, c]: [Int; 3]) -> Int {
        if self.packed {
            return (a + b + c + 0x0001_0001).mul_high_u16(0x5556_5556);
        }
        let [a, b, c] = [a, b, c].map(Int::as_float);
        ((b - a) + (c - a)).mul_add(1.0 / 3.0, a).to_bits()
    }

    /// Combines two texels. The low byte of `fraction` is the weight of `upper`, in 256ths.
    pub fn blend_texels(&self, lower: &[Int], upper: &[Int], fraction: Int) -> Values {
        if !self.packed {
            return self.blend(lower, upper, fraction);
        }
        let weight = fraction.shuffle_bytes([0, ZERO, 0, ZERO]);
        let rest = 0x0100_0100 - weight;
        lower
            .iter()
            .zip(upper)
            .map(|(lower, upper)| lower.mul16(rest).add16(upper.mul16(weight)))
            .collect()
    }

    /// Combines two results of blending.
    pub fn blend(&self, lower: &[Int], upper: &[Int], fraction: Int) -> Values {
        let pairs = lower.iter().copied().zip(upper.iter().copied());
        if self.packed {
            let weight = fraction.shuffle_bytes([ZERO, 0, ZERO, 0]);
            return pairs
                .map(|(a, b)| a.sub16(a.mul_high_u16(weight)).add16(b.mul_high_u16(weight)))
                .collect();
        }
        let fraction = fraction & 255;
        let blend = |a: Float, b: Float| match self.reduction {
            vk::SamplerReductionMode::MIN => fraction.eq(0).select(a, a.min(b)),
            vk::SamplerReductionMode::MAX => fraction.eq(0).select(a, a.max(b)),
            _ => interpolate(a, b, weight(fraction)),
        };
        pairs
            .map(|(a, b)| blend(a.as_float(), b.as_float()).to_bits())
            .collect()
    }

    /// As [`Blender::blend`], but a lane without weight keeps the very bits of `lower`, so that it does not matter
    /// whether other lanes made the blend necessary.
    pub fn blend_levels(&self, lower: &[Int], upper: &[Int], fraction: Int) -> Values {
        let blended = self.blend(lower, upper, fraction);
        if self.ignores_unweighted() {
            return blended;
        }
        lower
            .iter()
            .zip(blended)
            .map(|(&lower, blended)| (fraction & 255).eq(0).select(lower, blended))
            .collect()
    }

    /// Each wanted channel by itself: in fixed point if values are packed, or else as a float.
    fn separate(&self, values: &[Int]) -> Values {
        if !self.packed {
            return values.to_vec();
        }
        let half = |(index, channel): (usize, usize)| {
            let byte = usize::from(self.byte(channel));
            let (pair, high) = if values.len() > 1 {
                (values[byte % 2], byte > 1)
            } else {
                (values[0], index > 0)
            };
            if high { pair >> 16 } else { pair & 0xffff }
        };
        self.wanted().enumerate().map(half).collect()
    }

    /// Adds filtered values, in the lanes that `count`, to sums that started as zero for each wanted channel.
    pub fn accumulate(&self, sums: &[Var<Int>], values: &[Int], count: Bool) {
        let counted: Values = values.iter().map(|&value| count.select(value, 0)).collect();
        for (sum, value) in sums.iter().zip(self.separate(&counted)) {
            sum.update(|sum| match self.packed {
                true => sum + value,
                false => (sum.as_float() + value.as_float()).to_bits(),
            });
        }
    }

    /// One channel of [`Blender::separate`] or of [`Blender::accumulate`] as a float, in the same units.
    pub fn total(&self, value: Int) -> Float {
        if self.packed {
            value.to_float_s()
        } else {
            value.as_float()
        }
    }

    /// The stored channels of finished values. Those that were not wanted are zero.
    pub fn finish(&self, values: &[Int]) -> Texel {
        self.finish_totals(self.separate(values).into_iter().map(|value| self.total(value)))
    }

    /// As [`Blender::finish`], from a [`Blender::total`] for each wanted channel.
    pub fn finish_totals(&self, totals: impl Iterator<Item = Float>) -> Texel {
        let scale = if self.packed { 1.0 / PACKED_ONE } else { 1.0 };
        let mut texel = [Int::from(0); 4];
        for (channel, total) in self.wanted().zip(totals) {
            texel[channel] = (total * scale).to_bits();
        }
        texel
    }
}

/// The weight that the low byte of a fraction stands for.
pub(super) fn weight(fraction: Int) -> Float {
    (fraction & 255).to_float_s() * (1.0 / 256.0)
}

/// Gives `upper` a weight, and `lower` the rest.
pub(super) fn interpolate(lower: Float, upper: Float, weight: Float) -> Float {
    (upper - lower).mul_add(weight, lower)
}

fn compare(op: vk::CompareOp, reference: Float, texel: Float) -> Bool {
    match op {
        vk::CompareOp::LESS => reference.lt(texel),
        vk::CompareOp::EQUAL => reference.eq(texel),
        vk::CompareOp::LESS_OR_EQUAL => reference.le(texel),
        vk::CompareOp::GREATER => reference.gt(texel),
        vk::CompareOp::NOT_EQUAL => reference.ne(texel),
        vk::CompareOp::GREATER_OR_EQUAL => reference.ge(texel),
        _ => (op == vk::CompareOp::ALWAYS).into(),
    }
}
