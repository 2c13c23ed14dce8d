//! How generated code reads the [`PixelBlock`]s that its lanes stand for, with their primitives and vertices.
//!
//! A word of a whole block's primitive is one broadcast. For loose quads, 16 bytes are loaded to a quad, and each word
//! is then spread over its quad by a shuffle. Both ways give the same bits.

use std::mem::offset_of;

use reactor::{Address, Bool, Float, Int, Long, lanes, load_quads, shuffle2, stack_slot};

use super::tile::{Pixels, lane_position};
use super::{BlockList, Coverage, PixelBlock, Primitive};
use crate::routine::field;

/// What the entries of a list are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Block,
    Quad,
}

impl Unit {
    /// The pixels of an entry.
    pub fn pixels(self) -> usize {
        match self {
            Self::Block => 16,
            Self::Quad => 4,
        }
    }
}

/// Where each lane is within its entry.
#[derive(Clone, Copy)]
pub struct Places {
    /// Pixels from the first.
    position: [Float; 2],
    /// The bit of an entry's pixels that is the lane's. Of a quad's, any of four may be.
    bits: Int,
    /// Bytes from the first pixel to that of lane 0.
    offset: Int,
}

impl Places {
    /// Those of lanes that hold whole entries.
    pub fn new(unit: Unit) -> Self {
        Self::from_pixel(unit, 0)
    }

    /// Those of lanes that each stand for several pixels of a quad's entry, given where the middle of those is.
    pub fn of_fragments(position: [Float; 2], bits: Int) -> Self {
        Self {
            position,
            bits,
            offset: 0.into(),
        }
    }

    /// Those of lanes that start at a pixel of an entry.
    pub fn from_pixel(unit: Unit, first: usize) -> Self {
        let pixel = |lane: usize| (first + lane) % unit.pixels();
        let first_bit = if unit == Unit::Quad { 0x1111 } else { 1 };
        Self {
            position: [0, 1].map(|axis| Float::from_fn(|lane| lane_position(pixel(lane))[axis] as f32)),
            bits: Int::from_fn(|lane| first_bit << pixel(lane)),
            offset: (first as u32 * 4).into(),
        }
    }
}

/// The [`Places`] of the parts of a block, for a routine with fewer than 16 lanes.
#[derive(Clone, Copy)]
pub struct PartTable(Long);

impl PartTable {
    /// The bytes of one member of [`Places`] for all parts.
    const ROW: usize = 64;

    /// Fills the table here.
    pub fn new() -> Self {
        let table = stack_slot(3 * Self::ROW);
        for first in (0..16).step_by(lanes()) {
            let Places { position, bits, .. } = Places::from_pixel(Unit::Block, first);
            let rows = [position[0].to_bits(), position[1].to_bits(), bits];
            for (row, value) in rows.into_iter().enumerate() {
                table.at(row * Self::ROW + first * 4).consecutive().store(value);
            }
        }
        Self(table)
    }

    /// The places of the part that starts this many bytes into a block.
    pub fn places(self, offset: Int) -> Places {
        let row = |row: usize| self.0.at(offset).at(row * Self::ROW).consecutive();
        Places {
            position: [row(0).load(), row(1).load()],
            bits: row(2).load(),
            offset,
        }
    }
}

/// A structure in memory for each entry in the lanes.
struct Records {
    addresses: Vec<Long>,
}

impl Records {
    /// The records that `address` finds from these.
    fn follow(&self, address: impl Fn(Address) -> Long) -> Self {
        let addresses = self.addresses.iter().map(|record| address(record.at(0).invariant()));
        Self {
            addresses: addresses.collect(),
        }
    }

    fn lanes_each(&self) -> usize {
        lanes() / self.addresses.len()
    }

    /// The 16 bytes around a byte offset, in each quad.
    fn row(&self, offset: usize) -> Int {
        let quad = |lane: usize| self.addresses[lane / self.lanes_each()].at(offset & !15).invariant();
        load_quads(&(0..lanes()).step_by(4).map(quad).collect::<Vec<_>>())
    }

    fn has_loose_quads(&self) -> bool {
        self.lanes_each() == 4 && lanes() > 4
    }

    /// The word at a byte offset of each lane's record.
    fn word(&self, offset: usize) -> Int {
        if self.has_loose_quads() {
            return spread(self.row(offset), offset);
        }
        self.word_at(Int::from(offset as u32))
    }

    /// As [`Records::word`], for offsets that may differ between lanes. Each must lie within all records.
    fn word_at(&self, offset: Int) -> Int {
        let load = |record: Long| record.at(offset).invariant().load::<Int>();
        let others = self.addresses.iter().enumerate().skip(1);
        others.fold(load(self.addresses[0]), |words, (entry, &record)| {
            let is_own = |lane: usize| lane / self.lanes_each() == entry;
            shuffle2(words, load(record), |lane| lane + usize::from(is_own(lane)) * lanes())
        })
    }
}

/// The word of each quad's row that a byte offset names.
fn spread(row: Int, offset: usize) -> Int {
    row.shuffle_quads([offset / 4 % 4; 4])
}

/// The addresses of the primitives of the entries that fill the lanes, from `first` on.
pub fn primitives_at(first: Long, unit: Unit) -> Vec<Long> {
    let primitive = |entry| first.at(entry * size_of::<PixelBlock>() + offset_of!(PixelBlock, primitive));
    let count = lanes().div_ceil(unit.pixels());
    (0..count).map(|entry| primitive(entry).invariant().load()).collect()
}

/// The first word of a [`Primitive`] that fragments need.
const FIRST_WORD: usize = offset_of!(Primitive, depth);

/// The fragments in the lanes. What is not used of them costs nothing.
pub struct Fragments {
    pub pixels: Pixels,
    places: Places,
    /// The first pixel of the tile, and from there that of each lane's entry: x in the low half, y in the high one.
    tile: Int,
    in_tile: Int,
    /// The bytes from the start of a plane to each lane's entry.
    pub entry_offset: Int,
    /// Not zero in the lanes that have a covered sample: there, their bit of a block's pixels.
    pub covered_bits: Int,
    coverage: Records,
    primitives: Records,
    /// From [`FIRST_WORD`] on.
    primitive_words: Vec<Int>,
    vertices: [Records; 3],
}

impl Fragments {
    /// Reads the entries from `first` on, which have these primitives. `list` is the address of their [`BlockList`].
    pub fn load(list: Long, first: Long, primitives: Vec<Long>, places: Places) -> Self {
        let count = primitives.len();
        let entries = Records {
            addresses: (0..count)
                .map(|entry| first + entry * size_of::<PixelBlock>())
                .collect(),
        };
        let planes: Long = field!(list, BlockList, planes).load();
        let pixels = entries.follow(|entry| planes + entry.at(PixelBlock::OFFSET).load_bytes(2).extend_u());
        let pixels = pixels.addresses.iter().map(|piece| piece.at(places.offset));

        let all_coverage: Long = field!(list, BlockList, coverage).load();
        let coverage = entries.follow(|entry| {
            all_coverage + entry.at(PixelBlock::COVERAGE).load_bytes(2).extend_u() * size_of::<Coverage>()
        });

        let x = (PixelBlock::POSITION - PixelBlock::OFFSET) as u8;
        let place = entries.word(PixelBlock::OFFSET);
        let in_tile = place.shuffle_bytes([x, Int::ZERO_BYTE, x + 1, Int::ZERO_BYTE]);

        let primitives = Records { addresses: primitives };
        let words = (FIRST_WORD..size_of::<Primitive>()).step_by(4);
        let vertices = [0, 1, 2].map(|corner| {
            primitives.follow(|primitive| {
                let distance = primitive.at(offset_of!(Primitive, vertices) + corner * 4).load::<Int>();
                primitive.pointer() + distance.extend_s()
            })
        });
        Self {
            pixels: Pixels::pieces(pixels.collect()),
            places,
            tile: field!(list, BlockList, origin).load(),
            in_tile,
            entry_offset: place & 0xffff,
            covered_bits: entries.word(PixelBlock::PIXELS) & places.bits,
            coverage,
            primitive_words: words.map(|offset| primitives.word(offset)).collect(),
            primitives,
            vertices,
        }
    }

    /// The lanes of `covered_bits` in which one of `count` samples is covered.
    pub fn covered(&self, sample: Int, count: u32) -> Bool {
        self.covered_pixels(sample, count).gt_s(0)
    }

    /// Those of each lane's `covered_bits` whose pixel has one of `count` samples covered.
    pub fn covered_pixels(&self, sample: Int, count: u32) -> Int {
        match sample.as_constant() {
            _ if count == 1 => self.covered_bits,
            Some(sample) if self.coverage.has_loose_quads() => {
                let pair = self.coverage.word(sample as usize / 2 * 4);
                (pair >> (sample % 2 * 16)) & self.covered_bits
            }
            _ => self.coverage.follow(|all| all.at(sample * 2).pointer()).word(0) & self.covered_bits,
        }
    }

    /// The word at a byte offset of each lane's primitive.
    pub fn primitive_word(&self, offset: usize) -> Int {
        self.primitive_words[(offset - FIRST_WORD) / 4]
    }

    /// The [`super::Plane`] at a byte offset of each lane's primitive.
    pub fn plane(&self, offset: usize) -> [Float; 3] {
        [0, 4, 8].map(|word| self.primitive_word(offset + word).as_float())
    }

    /// Whether `w` is known to be 1 all over the lanes' primitives, as it is without perspective; uniform.
    pub fn has_unit_w(&self) -> Bool {
        let is_unit = |primitive: &Long| {
            let plane = primitive.at(offset_of!(Primitive, inverse_w)).invariant();
            let [at_origin, per_x, per_y] = [0, 4, 8].map(|word| plane.at(word).load::<Int>());
            // A slope of zero may have either sign.
            ((at_origin ^ 1f32.to_bits()) | (per_x | per_y) << 1).eq(0)
        };
        let is_worth_a_branch = Bool::from(!self.primitives.has_loose_quads());
        let primitives = self.primitives.addresses.iter();
        primitives.fold(is_worth_a_branch, |all, primitive| all & is_unit(primitive))
    }

    /// [`Primitive::flags`].
    pub fn flags(&self) -> Int {
        self.primitive_word(offset_of!(Primitive, flags))
    }

    /// The word at a byte offset of one of each lane's vertices.
    pub fn vertex_word(&self, corner: usize, offset: u32) -> Int {
        self.vertices[corner].word(offset as usize)
    }

    /// As [`Fragments::vertex_word`], for a corner and an offset that each lane may choose.
    pub fn chosen_vertex_word(&self, corner: Int, offset: Int) -> Int {
        let [first, second, third] = self.vertices.each_ref().map(|vertices| match offset.as_constant() {
            Some(offset) => vertices.word(offset as usize),
            None => vertices.word_at(offset),
        });
        corner.eq(0).select(first, corner.eq(1).select(second, third))
    }

    /// By how much the float at a byte offset is greater in a vertex than in the first. One subtraction serves four.
    pub fn change(&self, corner: usize, offset: u32) -> Float {
        let [first, other] = [0, corner].map(|corner| self.vertices[corner].row(offset as usize).as_float());
        spread((other - first).to_bits(), offset as usize).as_float()
    }

    /// The coordinates of each lane's pixel.
    pub fn position(&self) -> [Float; 2] {
        self.of_lanes(self.tile)
    }

    /// The centre of each lane's pixel, from its primitive's origin.
    pub fn centre(&self) -> [Float; 2] {
        self.of_lanes(self.tile.sub16(self.primitive_word(offset_of!(Primitive, origin))))
    }

    /// Each lane's coordinates, given those of the tile as signed halves.
    fn of_lanes(&self, tile: Int) -> [Float; 2] {
        let corner = self.in_tile.add16(tile);
        [0, 1].map(|axis| corner.mul_add16(1 << (16 * axis)).to_float_s() + self.places.position[axis])
    }
}

/// The value of a plane, given as its three floats, at a distance from the primitive's origin.
pub fn evaluate(plane: [Float; 3], [x, y]: [Float; 2]) -> Float {
    plane[1].mul_add(x, plane[2].mul_add(y, plane[0]))
}

/// A position moved by a constant.
pub fn displace(position: [Float; 2], offset: [f32; 2]) -> [Float; 2] {
    [0, 1].map(|axis| {
        if offset[axis] == 0.0 {
            position[axis]
        } else {
            position[axis] + offset[axis]
        }
    })
}
