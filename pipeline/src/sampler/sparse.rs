//! Images and texel buffers that are only partly resident.
//!
//! Offsets in such an image have 64 bits, which keeps it from every path that reads several texels at once. Each texel
//! is then found through the [block table](crate::sparse::BlockTable).
//!
//! To tell whether the texels of an instruction are resident, the same instruction runs on an image of residency codes.
//! Its texels are zero just where the image has memory, so those without weight do not count, and nor does the border.

use std::mem::offset_of;

use ash::vk;
use reactor::{Address, Bool, Int, Long};
use smallvec::smallvec;

use super::access::Access;
use super::descriptor::Levels;
use super::key::ImageState;
use super::operation::{Method, Operands, Operation, Output};
use super::sample::Sampling;
use super::state::Sampler;
use super::surface::{Location, Offset, Surface};
use super::view::View;
use crate::format::{Format, Words};
use crate::sparse::{HoleLookup, LevelLookup, Translated};

/// The residency code of texels that all have memory.
pub(super) const RESIDENT: u32 = 0;
/// The code of one that has none. As a float it keeps every blend above zero.
const NOT_RESIDENT: u32 = 1f32.to_bits();

/// What stands between the addresses of a surface and memory. Each variant has the uniform address of its table.
#[derive(Clone, Copy)]
pub enum Sparse {
    No,
    /// A texel buffer, whose addresses are real.
    Holes(Long),
    /// An image.
    Texels(Long),
    /// An image whose texels read as residency codes.
    Codes(Long),
}

impl Sparse {
    /// That of a view, given the `levels` of its descriptor.
    pub(super) fn of_view(state: ImageState, levels: Long) -> Sparse {
        match (state.sparse, state.buffer) {
            (false, _) => Sparse::No,
            (true, true) => Sparse::Holes(levels),
            (true, false) => Sparse::Texels(levels.at(offset_of!(Levels, block_table)).invariant().load()),
        }
    }
}

impl Surface {
    /// This plane of a planar format, made as sparse as its image.
    pub(super) fn of_image(self, sparse: Sparse) -> Surface {
        let format = match sparse {
            Sparse::Codes(_) => Format::listed(vk::Format::R32G32_SFLOAT),
            _ => self.format,
        };
        Surface { format, sparse, ..self }
    }

    /// Translates offsets that are within the surface in all lanes.
    fn translate(&self, table: Long, offsets: impl IntoIterator<Item = Offset>) -> Vec<Translated> {
        let level = LevelLookup::new(table, self.stored.bytes, self.base + self.start.wide());
        let translate = |offset: Offset| level.translate(self.base + offset.wide());
        offsets.into_iter().map(translate).collect()
    }

    /// [`Surface::load_texels`] for an image with a block table; `None` for any other.
    pub(super) fn load_sparse(&self, locations: &[Location], invariant: bool) -> Option<Vec<Words>> {
        let (Sparse::Texels(table) | Sparse::Codes(table)) = self.sparse else {
            return None;
        };
        let texels = self.translate(table, locations.iter().map(|location| location.offset));
        if let Sparse::Codes(_) = self.sparse {
            return Some(
                texels
                    .iter()
                    .map(|texel| smallvec![code(texel.is_resident); self.format.words()])
                    .collect(),
            );
        }
        let in_memory = |(location, texel): (&Location, Translated)| Location {
            offset: Offset::Large(texel.address),
            ..*location
        };
        let locations: Vec<Location> = locations.iter().zip(texels).map(in_memory).collect();
        let all_memory = Surface {
            base: 0.into(),
            sparse: Sparse::No,
            ..*self
        };
        Some(all_memory.load_texels(&locations, invariant))
    }

    /// Where the texels at an offset are in memory, and which of those that are `inside` the surface are resident.
    pub(super) fn memory_at(&self, offset: Offset, inside: Bool) -> (Address, Bool) {
        let address = self.address(offset);
        match self.sparse {
            Sparse::No => (address, inside),
            Sparse::Holes(holes) => {
                // A texel of three channels may lie across two blocks.
                let ends = [address, address.at(self.stored.bytes - 1)];
                let [first, last] = ends.map(|end| HoleLookup(holes).contains(end.pointer()));
                (address, inside & !first & !last)
            }
            Sparse::Texels(table) | Sparse::Codes(table) => {
                let texel = self.translate(table, [offset.or(inside, self.start)])[0];
                (texel.address.into(), inside & texel.is_resident)
            }
        }
    }
}

fn code(is_resident: Bool) -> Int {
    is_resident.select(Int::from(RESIDENT), NOT_RESIDENT)
}

/// The view as an image of residency codes, which is filtered just where the view is.
fn as_codes(mut view: View, table: Long) -> View {
    view.state.swizzle = Default::default();
    view.base.sparse = Sparse::Codes(table);
    view.base.format = Format::listed(match view.format.is_integer() {
        true => vk::Format::R32_UINT,
        false => vk::Format::R32_SFLOAT,
    });
    // The planes of a YCbCr format are treated one by one.
    if !view.format.is_ycbcr() {
        view.format = view.base.format;
    }
    view
}

/// The sampler that reads the same texels, and whose result is zero only if all of them are.
fn any_of(mut sampler: Sampler) -> Sampler {
    let state = &mut sampler.state;
    state.compare = None;
    if state.reduction == vk::SamplerReductionMode::MIN {
        state.reduction = vk::SamplerReductionMode::MAX;
    }
    if let Some(conversion) = &mut state.ycbcr {
        conversion.model = vk::SamplerYcbcrModelConversion::RGB_IDENTITY;
        conversion.swizzle = Default::default();
    }
    sampler
}

/// The residency code of an instruction that reads texels.
pub(super) fn residency(
    operation: &Operation,
    operands: &Operands,
    view: View,
    sampler: Sampler,
    active: Bool,
) -> Output {
    let operation = &Operation {
        channels: 1,
        ..*operation
    };
    let sampling = |table| Sampling::new(operation, operands, as_codes(view, table), any_of(sampler), active);
    let is_resident = match (view.base.sparse, operation.method) {
        (Sparse::No, _) => true.into(),
        (_, Method::Fetch | Method::Read) => !Access::new(operation, operands, view).lacks_memory(),
        (Sparse::Texels(table), Method::Sample(lod)) => {
            let [red, green, blue, _] = sampling(table).sample(lod);
            (red | green | blue).eq(RESIDENT)
        }
        (Sparse::Texels(table), Method::Gather { offsets, .. }) => {
            let [a, b, c, d] = sampling(table).gather(0, offsets);
            (a | b | c | d).eq(RESIDENT)
        }
        _ => true.into(),
    };
    // A shader may keep the code in a narrow integer.
    [(!is_resident).select(Int::from(1), RESIDENT); 4].into()
}
