//! Finds the samples that primitives cover in their blocks.
//!
//! Each lane takes one block, of any primitive, and walks over its 16 pixels. So no branch depends on the size or the
//! shape of a primitive.

use std::mem::offset_of;

use reactor::{Address, Int, Long, for_range, lanes, load_slots, stack_slot, store_slots};

use super::{ScanJob, ScanKey};
use crate::raster::{Coverage, Edge, PixelBlock, Primitive, Shape};
use crate::routine::field;
use crate::state::MAX_SAMPLES;

/// An edge function at the first pixel of each lane's block.
struct Walker {
    /// The change from one pixel to the next in x and in y.
    steps: [Int; 2],
    /// The value at the pixel's corner, in sixteenths of its unit, or any value that is as sure of its sign.
    value: Int,
    /// What was shifted out of `value`.
    fraction: Int,
}

impl Walker {
    /// Further from zero than this, an edge function has one sign all over a block.
    const FAR: f32 = (1 << 29) as f32;

    /// Takes the words of an [`Edge`]. Integers give the low 32 bits of the value, and floats tell if those are all.
    fn new([a, b, low, high]: [Int; 4], [x, y]: [Int; 2]) -> Self {
        let wrapped = (low >> 4 | high << 28) + a * x + b * y;
        let constant = high.to_float_s().mul_add((1 << 28) as f32, (low >> 4).to_float_s());
        let across = a.to_float_s().mul_add(x.to_float_s(), constant);
        let estimate = b.to_float_s().mul_add(y.to_float_s(), across);
        Self {
            steps: [a, b],
            // Read as an integer, so large a float has the same sign, and is far from both zero and overflow.
            value: estimate.abs().gt(Self::FAR).select(estimate.to_bits(), wrapped),
            fraction: low & 15,
        }
    }

    /// The value at a place in the pixel, given in sixteenths.
    fn at(&self, [x, y]: [Int; 2]) -> Int {
        self.value + (self.fraction + self.steps[0] * x + self.steps[1] * y).shr_s(4)
    }
}

fn load_edges(primitive: &impl Fn(usize) -> Address, shape: Shape) -> Vec<[Int; 4]> {
    let edge = |index: usize| {
        let offset = offset_of!(Primitive, edges) + index * size_of::<Edge>();
        load_slots(|lane| primitive(lane).at(offset))
    };
    let [first, second, third] = [0, 1, 2].map(edge);
    let facing = |[a, b, ..]: [Int; 4], low, high| [-a, -b, low, high];
    match shape {
        Shape::Triangle => vec![first, second, third],
        Shape::Parallelogram => vec![
            first,
            second,
            facing(first, third[0], third[1]),
            facing(second, third[2], third[3]),
        ],
    }
}

/// The bit of a block's pixel.
fn pixel_bit(x: u32, y: u32) -> u32 {
    (x & 1) | (y & 1) << 1 | (x & 2) << 1 | (y & 2) << 2
}

/// A bit for each pixel of a block whose sample at `location` is outside an edge. The walk winds to and fro.
fn outside_edges(walkers: &[Walker], location: [Int; 2]) -> Int {
    let mut values: Vec<Int> = walkers.iter().map(|walker| walker.at(location)).collect();
    let mut outside = Int::from(0);
    for y in 0..4 {
        let leftwards = y % 2 == 1;
        for step in 0..4 {
            let x = if leftwards { 3 - step } else { step };
            let signs = values.iter().fold(Int::from(0), |signs, &value| signs | value);
            outside |= (signs & i32::MIN) >> (31 - pixel_bit(x, y));
            for (value, walker) in values.iter_mut().zip(walkers) {
                match step {
                    3 => *value += walker.steps[1],
                    _ if leftwards => *value -= walker.steps[0],
                    _ => *value += walker.steps[0],
                }
            }
        }
    }
    outside
}

/// A bit for each pixel of a block that is inside the scissored bounding box. `corner` has x and y in its halves.
fn inside_box(primitive: &impl Fn(usize) -> Address, corner: Int) -> Int {
    let word = |offset: usize| load_slots(|lane| primitive(lane).at(offset & !15))[offset / 4 % 4];
    let past_first = corner.sub16(word(offset_of!(Primitive, min)));
    let before_last = word(offset_of!(Primitive, max)).sub16(corner);
    // The low halves judge a column, and the high halves a row.
    let outside = (0..4).fold(Int::from(0), |outside, line| {
        let column: u32 = (0..4).map(|y| 1 << pixel_bit(line, y)).sum();
        let row: u32 = (0..4).map(|x| 1 << pixel_bit(x, line)).sum();
        let distance = line * 0x0001_0001;
        let signs = past_first.add16(distance) | before_last.sub16(distance);
        outside | signs.shr_s16(15) & (column | row << 16)
    });
    !(outside | outside >> 16) & 0xffff
}

impl ScanKey {
    /// Finds the covered samples of the blocks whose byte offsets are at `list`.
    pub(super) fn cover(&self, job: Long, list: Address) {
        let offsets = Vec::from_iter((0..lanes()).map(|lane| list.at(lane * 2).load_bytes(2)));
        let block = |lane: usize| field!(job, ScanJob, blocks).load::<Long>().at(offsets[lane]);
        let primitives = Vec::from_iter((0..lanes()).map(|lane| block(lane).load::<Long>()));
        let primitive = |lane: usize| primitives[lane].at(0).invariant();

        let [low, high, place, _] = load_slots(block);
        let x = (PixelBlock::POSITION - PixelBlock::OFFSET) as u8;
        let in_tile = place.shuffle_bytes([x, Int::ZERO_BYTE, x + 1, Int::ZERO_BYTE]);
        let corner = in_tile + field!(job, ScanJob, origin).load::<Int>();
        let in_box = inside_box(&primitive, corner);
        let edges = load_edges(&primitive, self.shape).into_iter();
        let walkers = Vec::from_iter(edges.map(|edge| Walker::new(edge, [corner & 0xffff, corner >> 16])));
        let covered = |sample| in_box & !outside_edges(&walkers, self.samples.location(sample));

        let last_word = if self.samples.count == 1 {
            covered(0.into())
        } else {
            let words = self.coverage_words(covered);
            let coverage = field!(job, ScanJob, coverage).load::<Long>() + size_of::<Coverage>();
            store_slots(words, |lane| coverage.at(offsets[lane]));
            let any = words.into_iter().fold(Int::from(0), |any, word| any | word);
            let number = list.consecutive().load_bytes(2) >> size_of::<PixelBlock>().ilog2();
            (any | any >> 16) & 0xffff | (number + 1) << 16
        };
        store_slots([low, high, place, last_word], block);
    }

    /// The words of each lane's [`Coverage`], given its pixels for any sample.
    fn coverage_words(&self, covered: impl FnOnce(Int) -> Int) -> [Int; 4] {
        let vector_bytes = lanes() as u32 * 4;
        let all = stack_slot(MAX_SAMPLES * vector_bytes as usize);
        let slot = |sample: Int| all.at(sample * vector_bytes).consecutive();
        for_range(0, self.samples.count, 1, |sample| slot(sample).store(covered(sample)));
        let pixels = |sample: u32| match self.sample_mask >> sample & 1 {
            0 => Int::from(0),
            _ => slot(sample.into()).load(),
        };
        [0, 2, 4, 6].map(|sample| pixels(sample) | pixels(sample + 1) << 16)
    }
}
