//! Where a view's texels are: its descriptor as generated code sees it, and the addressing of one level.

use std::mem::offset_of;
use std::ops::Add;

use ash::vk;
use reactor::{Address, Bool, Int, Long, Merge, if_else, lanes, load_quads, load_slots, pick};
use smallvec::smallvec;

use super::Descriptors;
use super::descriptor::{ImageDescriptor, Level, Levels};
use super::key::ImageState;
use super::window::picks_quickly;
use crate::compressed::inline;
use crate::compressed::lookup::{Lookup, Wanted};
use crate::format::memory::load_padded_texel;
use crate::format::{self, Format, Texel, Words};

/// A number of bytes. It has 64 bits only in views that need them, since 32-bit lanes are twice as quick.
#[derive(Clone, Copy)]
pub enum Offset {
    Small(Int),
    Large(Long),
}

impl Offset {
    fn new(bytes: Long, large: bool) -> Offset {
        if large {
            Offset::Large(bytes)
        } else {
            Offset::Small(bytes.low())
        }
    }

    fn load(address: Address, large: bool) -> Offset {
        if large {
            Offset::Large(address.load())
        } else {
            Offset::Small(address.load())
        }
    }

    /// As 64 bits.
    pub fn wide(self) -> Long {
        match self {
            Offset::Small(bytes) => bytes.extend_u(),
            Offset::Large(bytes) => bytes,
        }
    }

    /// The low and the high word.
    fn words(self) -> [Int; 2] {
        match self {
            Offset::Small(bytes) => [bytes, 0.into()],
            Offset::Large(bytes) => [bytes.low(), bytes.high()],
        }
    }

    /// This offset in the lanes of `keep`, and `other` in the rest.
    pub fn or(self, keep: Bool, other: Offset) -> Offset {
        match (self, other) {
            (Offset::Small(a), Offset::Small(b)) => Offset::Small(keep.select(a, b)),
            _ => Offset::Large(keep.select(self.wide(), other.wide())),
        }
    }

    /// `count` times this pitch.
    pub fn times(self, count: Int) -> Offset {
        match self {
            Offset::Small(pitch) => Offset::Small(count * pitch),
            Offset::Large(pitch) => Offset::Large(count.extend_u() * pitch),
        }
    }

    fn minus(self, address: Long) -> Offset {
        match self {
            Offset::Small(bytes) => Offset::Small(bytes - address.low()),
            Offset::Large(bytes) => Offset::Large(bytes - address),
        }
    }
}

impl Add for Offset {
    type Output = Offset;

    fn add(self, other: Offset) -> Offset {
        match (self, other) {
            (Offset::Small(a), Offset::Small(b)) => Offset::Small(a + b),
            _ => Offset::Large(self.wide() + other.wide()),
        }
    }
}

impl Merge for Offset {
    fn merge(self, other: Offset) -> Offset {
        match (self, other) {
            (Offset::Small(a), Offset::Small(b)) => Offset::Small(a.merge(b)),
            _ => Offset::Large(self.wide().merge(other.wide())),
        }
    }
}

/// Where each lane's texel is in a [`Surface`].
#[derive(Clone, Copy)]
pub struct Location {
    /// That of the texel, or of the compressed block that holds it.
    pub offset: Offset,
    /// The texel's number in a compressed block, by rows. Otherwise 0.
    pub in_block: Int,
}

impl Merge for Location {
    fn merge(self, other: Location) -> Location {
        let (offset, in_block) = (self.offset, self.in_block).merge((other.offset, other.in_block));
        Location { offset, in_block }
    }
}

/// One level, or a different level in each lane.
#[derive(Clone, Copy)]
pub struct Surface {
    /// The format of the texels that are read.
    pub format: &'static Format,
    /// The format in memory, which differs if it is compressed.
    stored: &'static Format,
    block_cache: Long,
    pub size: [Int; 3],
    base: Long,
    start: Offset,
    /// Between texels or compressed blocks, rows of them, and slices.
    pitch: [Offset; 3],
}

impl Surface {
    /// The [`Level`] at a uniform address. See [`Descriptors::block_cache`].
    pub fn load(format: &'static Format, level: Address, large: bool, block_cache: Long) -> Surface {
        let row_pitch: Int = level.at(offset_of!(Level, row_pitch)).load();
        Surface {
            format: format.decoded(),
            stored: format,
            block_cache,
            size: [
                offset_of!(Level, width),
                offset_of!(Level, height),
                offset_of!(Level, depth),
            ]
            .map(|field| level.at(field).load()),
            base: level.at(offset_of!(Level, address)).load(),
            start: Offset::Small(0.into()),
            pitch: [
                Offset::new(format.bytes.into(), large),
                if large {
                    Offset::Large(row_pitch.extend_u())
                } else {
                    Offset::Small(row_pitch)
                },
                Offset::load(level.at(offset_of!(Level, slice_pitch)), large),
            ],
        }
    }

    /// The same memory as texels of another format, `width` to a row.
    pub fn reinterpret(mut self, format: &'static Format, width: Int) -> Surface {
        self.pitch[0] = Offset::new(format.bytes.into(), self.is_large());
        self.size[0] = width;
        Surface {
            format,
            stored: format,
            ..self
        }
    }

    /// The part that starts `offset` further on.
    pub fn advance(self, offset: Offset) -> Surface {
        Surface {
            start: self.start + offset,
            ..self
        }
    }

    /// Whether offsets need 64 bits.
    pub fn is_large(&self) -> bool {
        matches!(self.pitch[0], Offset::Large(_))
    }

    /// Whether memory holds compressed blocks, so that only [`Surface::load_texels`] can read it.
    pub fn is_compressed(&self) -> bool {
        self.stored.is_compressed()
    }

    /// The surface of one lane; uniform.
    pub fn of_lane(&self, lane: u32) -> Surface {
        let offset = |offset| match offset {
            Offset::Small(bytes) => Offset::Small(bytes.extract(lane)),
            Offset::Large(bytes) => Offset::Large(bytes.extract(lane)),
        };
        let size = self.size.map(|size| size.extract(lane));
        Surface {
            size,
            start: offset(self.start),
            pitch: self.pitch.map(offset),
            ..*self
        }
    }

    /// The offset of the first texel.
    pub fn start(&self) -> Offset {
        self.start
    }

    /// The first texel.
    pub fn first(&self) -> Location {
        Location {
            offset: self.start,
            in_block: 0.into(),
        }
    }

    /// The bytes that `index` steps along an axis cover. Within a compressed slice, a step is a block.
    pub fn along(&self, axis: usize, index: Int) -> Offset {
        self.pitch[axis].times(index)
    }

    /// The texel `index` along an axis from one that is first on that axis.
    pub fn step(&self, from: Location, axis: usize, index: Int) -> Location {
        if !self.is_compressed() || axis == 2 {
            return Location {
                offset: from.offset + self.along(axis, index),
                ..from
            };
        }
        let size = self.stored.block[axis];
        let texels_per_step = if axis == 0 { 1 } else { self.stored.block[0] };
        Location {
            offset: from.offset + self.along(axis, index.div_u(size)),
            in_block: from.in_block + index.rem_u(size) * texels_per_step,
        }
    }

    /// The texel at a position.
    pub fn locate(&self, position: [Int; 3]) -> Location {
        (0..3)
            .rev()
            .fold(self.first(), |location, axis| self.step(location, axis, position[axis]))
    }

    /// The address at an offset that includes [`Surface::start`].
    pub fn address(&self, offset: Offset) -> Address {
        match offset {
            Offset::Small(bytes) => self.base.at(bytes),
            Offset::Large(bytes) => Address::from(self.base + bytes),
        }
    }

    /// Loads texels that all lie within the surface, decoding compressed ones. Up to three bytes after each are read.
    pub fn load_texels(&self, locations: &[Location], invariant: bool) -> Vec<Words> {
        let load = |location: &Location| self.load_stored(location.offset, invariant);
        if !self.is_compressed() {
            return locations.iter().map(load).collect();
        }
        if let Some(decode) = inline::decoder(self.stored) {
            return locations
                .iter()
                .map(|location| smallvec![decode(&load(location), location.in_block)])
                .collect();
        }
        let want = |location: &Location| Wanted {
            block_offset: location.offset.words(),
            texel: location.in_block,
        };
        let wanted: Vec<Wanted> = locations.iter().map(want).collect();
        Lookup {
            format: self.stored,
            base: self.base,
            cache: self.block_cache,
        }
        .read(&wanted)
    }

    /// Loads one texel in each lane; see [`Surface::load_texels`].
    pub fn load_texel(&self, location: Location, invariant: bool) -> Words {
        self.load_texels(&[location], invariant).swap_remove(0)
    }

    /// The words of a texel or a compressed block.
    fn load_stored(&self, offset: Offset, invariant: bool) -> Words {
        let address = |offset| {
            if invariant {
                self.address(offset).invariant()
            } else {
                self.address(offset)
            }
        };
        match offset {
            Offset::Small(bytes) if self.stored.bytes == 16 && !bytes.is_uniform() => {
                load_slots(|lane| address(Offset::Small(bytes.extract(lane as u32)))).into()
            }
            _ => load_padded_texel(address(offset), self.stored.bytes),
        }
    }
}

impl Merge for Surface {
    fn merge(self, other: Surface) -> Surface {
        let (size, start, pitch) = (self.size, self.start, self.pitch).merge((other.size, other.start, other.pitch));
        Surface {
            size,
            start,
            pitch,
            ..self
        }
    }
}

/// An image descriptor that is not null.
#[derive(Clone, Copy)]
pub struct View {
    /// The format as the program knows it, perhaps compressed.
    pub format: &'static Format,
    pub(super) state: ImageState,
    descriptor: Address,
    block_cache: Long,
}

impl View {
    pub(super) fn new(format: &'static Format, state: ImageState, descriptors: Descriptors) -> View {
        let format = if format.has_depth() { format.plane(0) } else { format };
        let descriptor = Address::from(descriptors.image).constant();
        View {
            format,
            state,
            descriptor,
            block_cache: descriptors.block_cache,
        }
    }

    /// The number of levels.
    pub fn level_count(&self) -> Int {
        if self.state.mipmapped {
            self.descriptor.at(offset_of!(ImageDescriptor, level_count)).load()
        } else {
            1.into()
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

    /// The first level.
    pub fn base(&self) -> Surface {
        self.surface(self.format, self.descriptor.at(offset_of!(ImageDescriptor, base)))
    }

    /// A plane of a planar format.
    pub fn plane(&self, index: usize) -> Surface {
        self.surface(self.format.plane(index), self.table_entry(Int::from(index as u32)))
    }

    fn surface(&self, format: &'static Format, level: Address) -> Surface {
        Surface::load(format, level, self.state.large, self.block_cache)
    }

    fn table(&self) -> Address {
        Address::from(self.descriptor.at(offset_of!(ImageDescriptor, levels)).load::<Long>()).invariant()
    }

    fn table_entry(&self, index: Int) -> Address {
        self.table()
            .at(offset_of!(Levels, rows))
            .at(index * size_of::<Level>() as u32)
    }

    /// The size of a level, which need not exist.
    pub fn size(&self, level: Int) -> [Int; 3] {
        let [width, height, depth] = self.base().size;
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

    /// Each lane's level, which exists. Without a quick way to pick from the table, it pays that lanes mostly agree.
    pub fn level(&self, level: Int) -> Surface {
        if !self.state.mipmapped || level.as_constant() == Some(0) {
            return self.base();
        }
        let first = level.extract(0);
        if level.is_uniform() {
            return self.look_up(level);
        }
        if self.state.large || !picks_quickly() {
            return if_else(level.eq(first).all(), || self.look_up(first), || self.look_up(level));
        }
        let [start, row_pitch, slice_pitch] = [0, 1, 2].map(|column| {
            let quad = |quad: usize| {
                self.table()
                    .at(offset_of!(Levels, columns) + column * 64 + quad % 4 * 16)
            };
            let entries = load_quads(&(0..lanes() / 4).map(quad).collect::<Vec<_>>());
            Offset::Small(pick(entries, entries, level))
        });
        let base = self.base();
        Surface {
            size: self.size(level),
            start,
            pitch: [base.pitch[0], row_pitch, slice_pitch],
            ..base
        }
    }

    fn look_up(&self, level: Int) -> Surface {
        let base = self.base();
        let entry = self.table_entry(level);
        let large = self.state.large;
        let start = Offset::load(entry.at(offset_of!(Level, address)), large).minus(base.base);
        Surface {
            size: self.size(level),
            base: base.base,
            start,
            ..self.surface(self.format, entry)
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
