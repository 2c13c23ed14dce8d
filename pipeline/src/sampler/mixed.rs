//! Lets lanes with different images share one run of an instruction.
//!
//! That needs images of one kind, which have the same key, and equal samplers. Their sizes and levels may differ. One
//! of them leads: its descriptors are the instruction's, and each lane names its own image by one word. That is the
//! offset of the image's table of levels from an origin near the leader's, plus the number of levels.

use std::mem::offset_of;

use reactor::{Bool, Int, Long};

use super::Descriptors;
use super::descriptor::{ImageDescriptor, Level, Levels, SamplerDescriptor};
use super::key::ImageState;

/// The tables and the images start less than this far from the leader's, so that 32-bit offsets reach all of them.
const REACH: u64 = 1 << 30;
/// The bits of a word that the alignment of a table leaves for the number of levels.
const COUNT_BITS: u32 = align_of::<Levels>() as u32 - 1;

const TABLE: usize = offset_of!(ImageDescriptor, levels);
const TEXELS: usize = offset_of!(ImageDescriptor, base) + offset_of!(Level, address);

/// What offsets count from, given the leader's table or its first texel.
pub(super) fn origin(leader: Long) -> Long {
    leader - REACH
}

/// The offset of the table that a word names, and the number of levels.
pub(super) fn unpack(word: Int) -> (Int, Int) {
    (word & !COUNT_BITS, word & COUNT_BITS)
}

impl Descriptors {
    fn image_field<T: reactor::Element>(&self, offset: usize) -> T {
        self.image.at(offset).constant().load()
    }

    fn distance(&self, other: &Descriptors, field: usize) -> Long {
        other.image_field::<Long>(field) - origin(self.image_field(field))
    }

    /// Whether lanes with the `other` descriptors can share a run that these lead.
    pub fn can_lead(&self, other: &Descriptors) -> Bool {
        let [key, other_key] = [self, other].map(|it| it.image_field::<Int>(offset_of!(ImageDescriptor, key)));
        let mixable = ImageState {
            mixable: true,
            ..ImageState::default()
        };
        let mut difference = ((key ^ other_key) | (!key & mixable.key().0)).extend_u();
        for offset in (0..size_of::<SamplerDescriptor>()).step_by(8) {
            let [own, others] = [self, other].map(|it| it.sampler.at(offset).constant().load::<Long>());
            difference |= own ^ others;
        }
        let distances = self.distance(other, TABLE) | self.distance(other, TEXELS);
        (difference | distances >> (2 * REACH).ilog2()).eq(0)
    }

    /// The word for the image of `other` in a run that these lead.
    pub fn name_of(&self, other: &Descriptors) -> Int {
        self.distance(other, TABLE).low() | other.image_field::<Int>(offset_of!(ImageDescriptor, level_count))
    }
}
