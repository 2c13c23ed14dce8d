//! Where the texels of one level are, and how they are loaded.

use std::mem::offset_of;
use std::ops::Add;

use reactor::{Address, Bool, Gather, Int, Long, Merge, gather_slots};
use smallvec::smallvec;

use super::cache::ImageCache;
use super::descriptor::Level;
use super::sparse::Sparse;
use crate::compressed::inline;
use crate::compressed::lookup::{Lookup, Wanted};
use crate::format::memory::load_padded_texel;
use crate::format::{Format, Words};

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

    pub(super) fn load(address: Address, large: bool) -> Offset {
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

    /// These offsets from a uniform address of memory that does not change, unless they are uniform or large.
    pub(super) fn gather_from(self, start: Long) -> Option<Gather> {
        match self {
            Offset::Small(offsets) if !offsets.is_uniform() => Some(Gather {
                start: Address::from(start).invariant(),
                offsets,
            }),
            _ => None,
        }
    }

    pub(super) fn minus(self, address: Long) -> Offset {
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
    pub(super) stored: &'static Format,
    /// See [`super::Descriptors::cache`].
    pub(super) cache: Long,
    pub size: [Int; 3],
    /// The uniform address that offsets count from.
    pub(super) base: Long,
    pub(super) start: Offset,
    /// Between texels or compressed blocks, rows of them, and slices.
    pub(super) pitch: [Offset; 3],
    /// See [`super::ViewInfo::has_spare_row`].
    pub(super) has_spare_row: bool,
    /// Whether lanes may be in [different images](super::mixed).
    pub(super) is_mixed: bool,
    /// With a block table, addresses are not those of memory, and only [`Surface::load_texels`] can read them.
    pub sparse: Sparse,
}

impl Surface {
    /// The [`Level`] at a uniform address, read through the worker's [`ImageCache`].
    pub fn load(format: &'static Format, level: Address, large: bool, cache: Long) -> Surface {
        let row_pitch: Int = level.at(offset_of!(Level, row_pitch)).load();
        Surface {
            format: format.decoded(),
            stored: format,
            cache,
            has_spare_row: false,
            is_mixed: false,
            sparse: Sparse::No,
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

    /// Whether one load of a quad gets two neighbouring texels, or blocks that generated code decodes.
    pub(super) fn loads_pairs(&self) -> bool {
        matches!(self.stored.bytes, 1 | 2 | 4 | 8) && !self.decodes_on_host()
    }

    fn decodes_on_host(&self) -> bool {
        self.is_compressed() && inline::decoder(self.stored).is_none()
    }

    /// Loads up to eight texels that all lie within the surface, decoding compressed ones. Up to three bytes after each
    /// are read.
    pub fn load_texels(&self, locations: &[Location], invariant: bool) -> Vec<Words> {
        if let Some(texels) = self.load_sparse(locations, invariant) {
            return texels;
        }
        if !self.decodes_on_host() {
            return self.decode_inline(self.load_stored(locations, invariant), locations);
        }
        let want = |location: &Location| Wanted {
            block_offset: location.offset.words(),
            texel: location.in_block,
        };
        let wanted: Vec<Wanted> = locations.iter().map(want).collect();
        Lookup {
            format: self.stored,
            base: self.base,
            cache: self.cache + offset_of!(ImageCache, blocks),
        }
        .read(&wanted)
    }

    /// Loads one texel in each lane; see [`Surface::load_texels`].
    pub fn load_texel(&self, location: Location, invariant: bool) -> Words {
        self.load_texels(&[location], invariant).swap_remove(0)
    }

    /// The words of texels or of compressed blocks.
    pub(super) fn load_stored(&self, locations: &[Location], invariant: bool) -> Vec<Words> {
        let promised = |address: Address| if invariant { address.invariant() } else { address };
        let start = promised(self.base.into());
        let gather = |location: &Location| {
            Some(Gather {
                start,
                ..location.offset.gather_from(self.base)?
            })
        };
        let load = |location: &Location| load_padded_texel(promised(self.address(location.offset)), self.stored.bytes);
        match locations.iter().map(gather).collect::<Option<Vec<_>>>() {
            Some(gathers) if self.stored.bytes == 16 => gather_slots(&gathers).into_iter().map(Words::from).collect(),
            _ => locations.iter().map(load).collect(),
        }
    }

    /// The texels at some locations, from what is stored there, unless it takes the host to decode that.
    pub(super) fn decode_inline(&self, stored: Vec<Words>, locations: &[Location]) -> Vec<Words> {
        let Some(decode) = inline::decoder(self.stored) else {
            return stored;
        };
        let texel = |(block, location): (&Words, &Location)| smallvec![decode(block, location.in_block)];
        stored.iter().zip(locations).map(texel).collect()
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
