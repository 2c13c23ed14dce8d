//! Finds for each row of a large primitive's box the blocks that it may touch, and those that it surely covers.
//!
//! Each lane takes one row. Floats suffice, since a block counts as a little larger than its samples reach.

use std::mem::offset_of;

use reactor::{Address, Float, Int, Long, Var, do_while, lane_index, lanes, stack_slot};

use super::ScanKey;
use super::candidates::{BLOCK_SIZE, Part, ROW};
use crate::raster::{Edge, PixelBlock, Primitive, Shape};

/// By how many sixteenths of a pixel a block is enlarged: a thousand times what rounding can move an edge.
const MARGIN: f32 = 1.0;
/// The sixteenths of a pixel from one block to the next.
const BLOCK: f32 = 64.0;

/// The blocks of one row: some that may be partly covered, some wholly covered, and again some of the first kind.
pub(super) struct Span {
    /// The word of the first at [`PixelBlock::OFFSET`].
    pub place: Int,
    /// The bytes of all in the list of blocks, and of those before the right ones.
    pub bytes: Int,
    pub right_start: Int,
    /// The bytes that the left and the right ones take in the list of marks.
    pub left_marks: Int,
    pub right_marks: Int,
}

impl Span {
    const WORDS: usize = 5;

    fn words(self) -> [Int; Self::WORDS] {
        [
            self.place,
            self.bytes,
            self.right_start,
            self.left_marks,
            self.right_marks,
        ]
    }

    fn from_words([place, bytes, right_start, left_marks, right_marks]: [Int; Self::WORDS]) -> Self {
        Self {
            place,
            bytes,
            right_start,
            left_marks,
            right_marks,
        }
    }
}

/// A table with the [`Span`] of each row.
pub(super) struct Spans {
    table: Long,
    rows: Int,
}

impl Spans {
    pub fn find(key: &ScanKey, part: &Part) -> Self {
        let spans = Self {
            table: stack_slot(Span::WORDS * ROW as usize * 4),
            rows: part.size()[1],
        };
        let borders = borders(key, part);
        let first = Var::uniform(Int::from(0));
        do_while(|| {
            let span = span(part, &borders, lane_index() + first.get());
            for (index, word) in span.words().into_iter().enumerate() {
                spans.word(index, first.get() * 4).store_for_lanes(word);
            }
            first.update(|first| first + lanes() as u32);
            first.get().lt_u(spans.rows)
        });
        spans
    }

    /// One word of the span whose first is at a byte offset.
    fn word(&self, index: usize, offset: Int) -> Address {
        self.table.at(offset).at(index * ROW as usize * 4)
    }

    pub fn for_each(&self, body: impl FnOnce(Span)) {
        let offset = Var::uniform(Int::from(0));
        do_while(|| {
            let word = |index| self.word(index, offset.get()).load();
            body(Span::from_words(std::array::from_fn(word)));
            offset.update(|offset| offset + 4);
            offset.get().lt_u(self.rows * 4)
        });
    }
}

/// An edge, which cuts blocks from one end of each row.
struct Border {
    /// The edge function at the centre of the block at that end of the first row, and its change from row to row.
    value: Float,
    per_row: Float,
    /// By how much it differs from that elsewhere in the block.
    reach: Float,
    /// What turns a value into the blocks that are cut at the left and at the right. One of them is zero.
    factors: [Float; 2],
}

fn borders(key: &ScanKey, part: &Part) -> Vec<Border> {
    let locations = &key.samples.locations[..key.samples.count as usize];
    // In sixteenths of a pixel, from the block's corner.
    let extents = [0, 1].map(|axis| {
        let places = locations.iter().map(|location| u32::from(location[axis]));
        [places.clone().min().unwrap_or(0), places.max().unwrap_or(0) + 3 * 16]
    });
    let centre = extents.map(|[first, last]| (first + last) / 2);
    let [reach_x, reach_y] = [0, 1].map(|axis| (extents[axis][1] - centre[axis]) as f32 + MARGIN);
    let [x, y] = [0, 1].map(|axis| (((part.tile[axis] + part.corner()[axis]) << 4) + centre[axis]).extend_u());
    let to_last = (part.size()[0] - 1).to_float_s() * BLOCK;

    let border = |([a, b], c): ([Int; 2], Long)| {
        let value = (c + a.extend_s() * x + b.extend_s() * y).to_float_s();
        let [a, b] = [a, b].map(Int::to_float_s);
        // A level edge cuts all of a row or nothing.
        let factor = -BLOCK.recip() / a.abs().max(1e-6);
        let left = a.ge(0.0).select(factor, 0.0);
        Border {
            value: a.min(0.0).mul_add(to_last, value),
            per_row: b * BLOCK,
            reach: a.abs().mul_add(reach_x, b.abs() * reach_y),
            factors: [left, factor - left],
        }
    };
    load_edges(part.primitive, key.shape).into_iter().map(border).collect()
}

fn load_edges(primitive: Address, shape: Shape) -> Vec<([Int; 2], Long)> {
    let edge = |index: usize| primitive.at(offset_of!(Primitive, edges) + index * size_of::<Edge>());
    let normal = |index| [offset_of!(Edge, a), offset_of!(Edge, b)].map(|offset| edge(index).at(offset).load::<Int>());
    let constant = |index| edge(index).at(offset_of!(Edge, c)).load::<Long>();
    match shape {
        Shape::Triangle => (0..3).map(|index| (normal(index), constant(index))).collect(),
        Shape::Parallelogram => vec![
            (normal(0), constant(0)),
            (normal(1), constant(1)),
            (normal(0).map(|step| -step), edge(2).load()),
            (normal(1).map(|step| -step), constant(2)),
        ],
    }
}

fn span(part: &Part, borders: &[Border], row: Int) -> Span {
    // The blocks at the left and right end that are wholly outside, or with `-1.0` not wholly inside.
    let cuts = |sign: f32| {
        [0, 1].map(|end| {
            let cut = borders.iter().fold(Float::from(0.0), |cut, border| {
                let value = border.per_row.mul_add(row.to_float_s(), border.value);
                cut.max((value + border.reach * sign) * border.factors[end])
            });
            cut.min(ROW as f32).ceil().to_int_s()
        })
    };
    let [outside_left, outside_right] = cuts(1.0);
    let [partial_left, partial_right] = cuts(-1.0);

    // A block that sticks out of the box is not wholly covered, since the box may be the scissor's.
    let partial_left = partial_left.max_s((part.first[0] & 3).min_u(1));
    let partial_right = partial_right.max_s((!part.last[0] & 3).min_u(1));
    let top = (row << 2) + part.corner()[1];
    let is_in_box = top.ge_s(part.first[1]) & top.le_s(part.last[1] - 3);

    let columns = part.size()[0];
    let touched = (columns - outside_left - outside_right).max_s(0);
    let inside = is_in_box.select((columns - partial_left - partial_right).max_s(0), 0);
    let left = (partial_left - outside_left).min_s(touched);
    Span {
        place: part.place() + outside_left * PixelBlock::RIGHT + row * PixelBlock::DOWN,
        bytes: touched * BLOCK_SIZE,
        right_start: (left + inside) * BLOCK_SIZE,
        left_marks: left * 2,
        right_marks: (touched - left - inside) * 2,
    }
}
