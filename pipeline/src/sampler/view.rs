//! An image descriptor as generated code sees it: the levels of a view, and its swizzle.

use std::mem::offset_of;

use ash::vk;
use reactor::{Address, Gather, Int, Long, gather_slots, if_else, lanes, load_quads, pick};

use super::descriptor::{ImageDescriptor, Level, Levels};
use super::key::ImageState;
use super::sparse::Sparse;
use super::surface::{Offset, Surface};
use super::window::picks_quickly;
use super::{Descriptors, mixed};
use crate::format::{self, Format, Texel};

/// Where two quads of words start in a [`Level`]. All that a flat image needs is in the first.
const LEVEL_QUADS: [usize; 2] = [offset_of!(Level, row_pitch), offset_of!(Level, slice_pitch)];

/// An image descriptor that is not null.
#[derive(Clone, Copy)]
pub struct View {
    /// The format as the program knows it, perhaps compressed.
    pub format: &'static Format,
    pub(super) state: ImageState,
    /// The first level.
    pub base: Surface,
    descriptor: Address,
    /// The address that offsets into tables of [`Levels`] count from.
    tables: Long,
    /// Where lanes have [images of their own](mixed), the offset of each one's table and its number of levels.
    own: Option<(Int, Int)>,
}

impl View {
    pub(super) fn new(format: &'static Format, state: ImageState, descriptors: Descriptors) -> View {
        let format = if format.has_depth() { format.plane(0) } else { format };
        let descriptor = Address::from(descriptors.image).constant();
        let level = descriptor.at(offset_of!(ImageDescriptor, base));
        let tables = descriptor.at(offset_of!(ImageDescriptor, levels)).load();
        View {
            format,
            state,
            base: Surface {
                has_spare_row: state.has_spare_row,
                sparse: Sparse::of_view(state, tables),
                ..Surface::load(format, level, state.large, descriptors.cache)
            },
            descriptor,
            tables,
            own: None,
        }
    }

    /// The images that each lane names in a [`mixed`] run that this view leads.
    pub(super) fn mixed(mut self, names: Int) -> View {
        self.own = Some(mixed::unpack(names));
        self.tables = mixed::origin(self.tables);
        self.base.base = mixed::origin(self.base.base);
        self.base.is_mixed = true;
        self.base = self.level_of_each_lane(0.into());
        self
    }

    /// The number of levels.
    pub fn level_count(&self) -> Int {
        match self.own {
            _ if !self.state.mipmapped => 1.into(),
            Some((_, count)) => count,
            None => self.descriptor.at(offset_of!(ImageDescriptor, level_count)).load(),
        }
    }

    /// The number of samples.
    pub fn samples(&self) -> Int {
        self.descriptor.at(offset_of!(ImageDescriptor, samples)).load()
    }

    /// The bytes between samples.
    pub fn sample_pitch(&self) -> Offset {
        Offset::load(
            self.descriptor.at(offset_of!(ImageDescriptor, sample_pitch)),
            self.state.large,
        )
    }

    /// The least level of detail.
    pub fn min_lod(&self) -> reactor::Float {
        if self.state.min_lod {
            self.descriptor.at(offset_of!(ImageDescriptor, min_lod)).load()
        } else {
            0.0.into()
        }
    }

    /// A plane of a planar format.
    pub fn plane(&self, index: usize) -> Surface {
        let entry = self.rows().at(index * size_of::<Level>());
        Surface::load(self.format.plane(index), entry, self.state.large, self.base.cache).of_image(self.base.sparse)
    }

    fn rows(&self) -> Address {
        self.tables.at(offset_of!(Levels, rows)).invariant()
    }

    /// The offset of a level from [`View::rows`].
    fn entry(&self, level: Int) -> Int {
        let entry = level * size_of::<Level>() as u32;
        self.own.map_or(entry, |(table, _)| table + entry)
    }

    /// The size of a level, which need not exist.
    pub fn size(&self, level: Int) -> [Int; 3] {
        let [width, height, depth] = self.base.size;
        if !self.state.mipmapped || level.as_constant() == Some(0) {
            return [width, height, depth];
        }
        let reduce = |size: Int| (size >> level).max_s(1);
        [
            reduce(width),
            reduce(height),
            if self.state.is_3d { reduce(depth) } else { depth },
        ]
    }

    /// Each lane's level, which exists. `is_per_quad` promises that the lanes of a quad have the same.
    pub fn level(&self, level: Int, is_per_quad: bool) -> Surface {
        if !self.state.mipmapped || level.as_constant() == Some(0) {
            return self.base;
        }
        if self.base.is_mixed {
            return self.level_of_each_lane(level);
        }
        if level.is_uniform() || self.state.large {
            return self.look_up(level);
        }
        if picks_quickly() {
            return self.pick_level(level);
        }
        let quads_agree = level.eq(level.shuffle_quads([0; 4])).all() | is_per_quad;
        if_else(
            quads_agree,
            || self.level_of_each_quad(level),
            || self.level_of_each_lane(level),
        )
    }

    fn look_up(&self, level: Int) -> Surface {
        let entry = self.rows().at(self.entry(level));
        let large = self.state.large;
        let Surface { size, pitch, .. } = Surface::load(self.base.stored, entry, large, self.base.cache);
        let start = Offset::load(entry.at(offset_of!(Level, address)), large).minus(self.base.base);
        Surface {
            size,
            start,
            pitch,
            ..self.base
        }
    }

    fn pick_level(&self, level: Int) -> Surface {
        let [start, row_pitch, slice_pitch] = [0, 1, 2].map(|column| {
            let first = self.tables.at(offset_of!(Levels, columns) + column * 64).invariant();
            let quads: Vec<Address> = (0..lanes() / 4).map(|quad| first.at(quad % 4 * 16)).collect();
            let entries = load_quads(&quads);
            Offset::Small(pick(entries, entries, level))
        });
        Surface {
            size: self.size(level),
            start,
            pitch: [self.base.pitch[0], row_pitch, slice_pitch],
            ..self.base
        }
    }

    fn level_of_each_quad(&self, level: Int) -> Surface {
        let entries = self.entry(level);
        self.level_from_words(LEVEL_QUADS.map(|field| {
            let address = |lane: u32| self.rows().at(field).at(entries.extract(lane));
            let quads: Vec<Address> = (0..lanes() as u32).step_by(4).map(address).collect();
            let words: Int = load_quads(&quads);
            std::array::from_fn(|word| words.shuffle_quads([word; 4]))
        }))
    }

    fn level_of_each_lane(&self, level: Int) -> Surface {
        let words = gather_slots(&LEVEL_QUADS.map(|field| Gather {
            start: self.rows().at(field),
            offsets: self.entry(level),
        }));
        self.level_from_words([words[0], words[1]])
    }

    /// The level that has these words at [`LEVEL_QUADS`].
    fn level_from_words(&self, words: [[Int; 4]; 2]) -> Surface {
        let [[row_pitch, width, height, address], [slice_pitch, _, depth, _]] = words;
        Surface {
            size: [width, height, depth],
            start: Offset::Small(address).minus(self.base.base),
            pitch: [self.base.pitch[0], Offset::Small(row_pitch), Offset::Small(slice_pitch)],
            ..self.base
        }
    }

    /// The stored channel that the swizzle puts in `channel`, or else the constant that stands there.
    pub fn source(&self, channel: usize) -> Result<usize, Int> {
        self.source_through(&self.state.swizzle, channel)
    }

    /// As [`View::source`], for any swizzle.
    pub fn source_through(&self, swizzle: &[vk::ComponentSwizzle; 4], channel: usize) -> Result<usize, Int> {
        use vk::ComponentSwizzle as S;
        let stored = match swizzle[channel] {
            S::ZERO => return Err(0.into()),
            S::ONE => return Err(format::one(self.format)),
            S::R => 0,
            S::G => 1,
            S::B => 2,
            S::A => 3,
            _ => channel,
        };
        match stored {
            _ if self.format.has_channel(stored) => Ok(stored),
            3 => Err(format::one(self.format)),
            _ => Err(0.into()),
        }
    }

    /// The stored channels that a set of swizzled ones needs.
    pub fn sources(&self, channels: u8) -> u8 {
        let wanted = (0..4).filter(|channel| channels >> channel & 1 != 0);
        wanted
            .filter_map(|channel| self.source(channel).ok())
            .fold(0, |set, stored| set | 1 << stored)
    }

    /// Fills in the missing channels and applies the swizzle.
    pub fn swizzle(&self, stored: Texel) -> Texel {
        std::array::from_fn(|channel| {
            self.source(channel)
                .map_or_else(|constant| constant, |index| stored[index])
        })
    }
}
