//! Writes a fragment's colour to one attachment: blending or a logic operation, then the write mask.

use ash::vk;
use compiler::ir::{ShaderInfo, Word};
use reactor::{Int, Long, if_then};
use smallvec::SmallVec;

use super::Covered;
use super::blend::{Blending, Sources};
use crate::format::{Numeric, Texel, channel_mask, pack};
use crate::raster::tile::{Pixels, Planes};
use crate::state::GraphicsState;

/// A colour attachment that a draw writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColorOutput {
    pub attachment: u8,
    pub planes: Planes,
    pub location: u32,
    /// Red in bit 0.
    channels: u8,
    combine: Combine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Combine {
    Replace,
    Blend(Blending),
    Logic(vk::LogicOp),
}

impl ColorOutput {
    /// `None` if the draw leaves the attachment as it is.
    pub fn new(attachment: usize, planes: Planes, shader: &ShaderInfo, state: &GraphicsState) -> Option<Self> {
        let format = planes.format;
        let blend = &state.blend.attachments[attachment];
        let location = u32::from(state.attachment_map.locations[attachment]?);
        let channels = blend.write_mask.as_raw() as u8 & format.channel_set();
        let written = (0..4).any(|channel| shader.outputs.contains(Word::location(location, channel)));
        let combine = if state.blend.logic_op_enable {
            let applies = !matches!(format.numeric, Numeric::Sfloat | Numeric::Ufloat | Numeric::Srgb);
            if applies && state.blend.logic_op != vk::LogicOp::COPY {
                Combine::Logic(state.blend.logic_op)
            } else {
                Combine::Replace
            }
        } else {
            Blending::new(blend)
                .filter(|_| !format.is_integer())
                .map_or(Combine::Replace, Combine::Blend)
        };
        (written && channels != 0 && state.blend.write_enable >> attachment & 1 != 0).then_some(Self {
            attachment: attachment as u8,
            planes,
            location,
            channels,
            combine,
        })
    }

    /// Whether nothing of the old colour is left.
    pub fn replaces(&self) -> bool {
        self.combine == Combine::Replace && self.channels == self.planes.format.channel_set()
    }

    /// Writes the covered samples. `sources` has the colour and the second colour of dual-source blending.
    pub(super) fn write(&self, pixels: &Pixels, coverage: &[Covered], sources: [Texel; 2], constants: Long) {
        let format = self.planes.format;
        let blended = Sources::new(format, sources, constants);
        // Only sRGB is so dear to blend that it pays to look for the transparent parts of sprites and glyphs.
        let may_change = match self.combine {
            Combine::Blend(blending) if format.is_srgb() => blending.may_change(&blended),
            _ => true.into(),
        };
        let may_skip = may_change.as_constant() != Some(true) || (coverage.len() > 1 && !self.replaces());
        for &Covered { sample, lanes } in coverage {
            let write = || {
                let old = if self.replaces() {
                    SmallVec::new()
                } else {
                    pixels.load(self.planes, sample)
                };
                let mut new = match self.combine {
                    Combine::Blend(blending) => blending.apply(format, &blended, &old),
                    _ => pack(format, sources[0]),
                };
                let [written, all] = [self.channels, 0xf].map(|channels| channel_mask(format, channels));
                for (index, (new, old)) in new.iter_mut().zip(old).enumerate() {
                    if let Combine::Logic(op) = self.combine {
                        *new = logic(op, *new, old) & all[index];
                    }
                    if written != all {
                        *new = *new & written[index] | old & !written[index];
                    }
                }
                pixels.store(self.planes, sample, lanes, &new);
            };
            if_then((lanes & may_change).any() | !may_skip, write);
        }
    }
}

/// The number of a logic operation is its truth table.
fn logic(op: vk::LogicOp, source: Int, destination: Int) -> Int {
    let terms = [
        source & destination,
        source & !destination,
        !source & destination,
        !source & !destination,
    ];
    terms
        .into_iter()
        .enumerate()
        .filter(|(bit, _)| op.as_raw() >> bit & 1 != 0)
        .fold(0.into(), |all, (_, term)| all | term)
}
