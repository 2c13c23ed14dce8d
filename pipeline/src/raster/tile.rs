//! The memory of a tile, and how routines reach it.
//!
//! A tile is a stack of planes of 32-bit words: one for each word of each sample of each attachment, in the
//! attachment's own encoding. Within a plane, blocks of 4 × 4 pixels lie row by row; a block is four quads, and a quad
//! four pixels, both in reading order. So a block is one cache line and one 16-lane vector.

use ash::vk;
use reactor::{Address, Bool, Float, Int, Long, for_range, lanes, load_quads, store_some_quads};
use smallvec::SmallVec;

use crate::format::{Format, Numeric, pack, unpack};
use crate::routine::{RoutineKey, field};

/// The width and height of a tile in pixels.
pub const TILE: u32 = 64;
/// The number of blocks in a tile.
pub const BLOCKS: usize = (TILE * TILE / 16) as usize;
/// The bytes of a block in one plane.
pub const BLOCK_BYTES: u32 = 64;
/// The bytes of a row of blocks in one plane.
pub const BLOCK_ROW_BYTES: u32 = TILE / 4 * BLOCK_BYTES;
/// The distance between planes. The padding keeps one pixel's planes out of each other's cache sets.
pub const PLANE_BYTES: u32 = TILE * TILE * 4 + 5 * BLOCK_BYTES;

/// The position of a lane within its block.
pub const fn lane_position(lane: usize) -> [u32; 2] {
    [
        (lane & 1 | lane >> 1 & 2) as u32,
        (lane >> 1 & 1 | lane >> 2 & 2) as u32,
    ]
}

/// The planes of one attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Planes {
    pub format: &'static Format,
    /// The number of the first plane.
    pub first: u32,
}

impl Planes {
    /// The byte offset of the plane of one word of one sample.
    pub fn offset(self, sample: u32, word: usize) -> u32 {
        (self.first + sample * self.format.words() as u32 + word as u32) * PLANE_BYTES
    }

    fn offsets(self, sample: Int) -> impl Iterator<Item = Int> {
        let stride = self.format.words() as u32 * PLANE_BYTES;
        (0..self.format.words()).map(move |word| sample * stride + self.offset(0, word))
    }
}

/// The pixels of a tile that the lanes stand for, in *pieces* of consecutive ones. Two pieces may be the same.
pub struct Pixels {
    /// Each piece's address in plane 0.
    pieces: Vec<Address>,
}

impl Pixels {
    /// The pixels from an address in plane 0 on.
    pub fn consecutive(first: Address) -> Self {
        Self::pieces(vec![first])
    }

    /// The pixels from several addresses on, each of which has an equal share of the lanes.
    pub fn pieces(pieces: Vec<Address>) -> Self {
        Self { pieces }
    }

    /// A pixel of its own for each lane, given its address in plane 0. They can only be loaded.
    pub fn scattered(addresses: Address) -> Self {
        Self::pieces(vec![addresses])
    }

    fn quads_in_piece(&self) -> usize {
        lanes() / 4 / self.pieces.len()
    }

    /// The address of each quad of the lanes, if it were in the piece that `piece` names for it.
    fn quads(&self, plane: Int, piece: impl Fn(usize) -> usize) -> Vec<Address> {
        let address = |quad| self.pieces[piece(quad)].at(plane).at(quad % self.quads_in_piece() * 16);
        (0..lanes() / 4).map(address).collect()
    }

    /// The words of one sample.
    pub fn load(&self, planes: Planes, sample: Int) -> SmallVec<[Int; 4]> {
        let load = |plane| match self.pieces[..] {
            [addresses] if !addresses.is_uniform() => addresses.at(plane).load(),
            _ => load_quads(&self.quads(plane, |quad| quad / self.quads_in_piece())),
        };
        planes.offsets(sample).map(load).collect()
    }

    /// Replaces the words of one sample in the lanes of `mask`.
    ///
    /// Each piece in turn is read and written whole. Masked stores are slow on AMD's cores, and no core forwards them
    /// to the next primitive's load.
    pub fn store(&self, planes: Planes, sample: Int, mask: Bool, words: &[Int]) {
        let size = self.quads_in_piece();
        for (plane, &word) in planes.offsets(sample).zip(words) {
            for piece in 0..self.pieces.len() {
                let quads = self.quads(plane, |_| piece);
                let merged = mask.select(word, load_quads::<Int>(&quads));
                store_some_quads(&quads, piece * size..(piece + 1) * size, merged);
            }
        }
    }
}

/// All that the code of a resolve within the tile depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TileResolveKey {
    pub planes: Planes,
    pub samples: u32,
    /// Average, minimum or maximum.
    pub mode: vk::ResolveModeFlags,
}

/// The tile in which sample 0 is replaced by the resolved value.
#[repr(C)]
#[derive(Debug)]
pub struct TileResolveJob {
    pub planes: *mut u8,
}

impl RoutineKey for TileResolveKey {
    type Job = TileResolveJob;
    const NAME: &str = "tile resolve";

    fn lanes(&self) -> usize {
        reactor::Backend::current().preferred_lanes().min(16)
    }

    fn emit(&self, job: Long, _: Long) -> usize {
        emit_resolve(self, field!(job, TileResolveJob, planes).load());
        0
    }
}

fn emit_resolve(key: &TileResolveKey, tile: Long) {
    let format = key.planes.format;
    for_range(0, TILE * TILE * 4, lanes() as u32 * 4, |offset| {
        let pixels = Pixels::consecutive(tile.at(offset));
        let samples: Vec<_> = (0..key.samples)
            .map(|sample| pixels.load(key.planes, sample.into()))
            .collect();
        let bytes = format.numeric == Numeric::Unorm && format.channels.iter().all(|c| matches!(c.bits, 0 | 8));
        let words = match key.mode {
            vk::ResolveModeFlags::AVERAGE if bytes => {
                [average_bytes(&samples.iter().map(|words| words[0]).collect::<Vec<_>>())]
                    .into_iter()
                    .collect()
            }
            mode => {
                let texels: Vec<_> = samples.iter().map(|words| unpack(format, words)).collect();
                let channel = |channel| combine(format, mode, texels.iter().map(|texel| texel[channel]).collect());
                pack(format, std::array::from_fn(channel))
            }
        };
        pixels.store(key.planes, 0.into(), true.into(), &words);
    });
}

fn average_bytes(samples: &[Int]) -> Int {
    let count = samples.len() as u32;
    let half = |bytes: fn(Int) -> Int| {
        let sum = samples
            .iter()
            .fold(Int::from(count / 2 * 0x0001_0001), |sum, &sample| sum + bytes(sample));
        sum.shr_u16(count.ilog2())
    };
    half(|word| word & 0x00ff_00ff) | half(|word| word.shr_u16(8)) << 8
}

/// Combines in pairs, so that equal samples give exactly their value.
fn combine(format: &Format, mode: vk::ResolveModeFlags, mut values: Vec<Int>) -> Int {
    let floats = |a: Int, b: Int, op: fn(Float, Float) -> Float| op(a.as_float(), b.as_float()).to_bits();
    while values.len() > 1 {
        let pair = |pair: &[Int]| match (mode, format.is_integer()) {
            (vk::ResolveModeFlags::MIN, true) => pair[0].min_u(pair[1]),
            (vk::ResolveModeFlags::MAX, true) => pair[0].max_u(pair[1]),
            (_, true) => pair[0],
            (vk::ResolveModeFlags::MIN, _) => floats(pair[0], pair[1], |a, b| a.min(b)),
            (vk::ResolveModeFlags::MAX, _) => floats(pair[0], pair[1], |a, b| a.max(b)),
            _ => floats(pair[0], pair[1], |a, b| a.mul_add(0.5, b * 0.5)),
        };
        values = values.chunks(2).map(pair).collect();
    }
    values[0]
}
