//! Reads the footprints of a block of 16 lanes without gathers, where they lie close together.
//!
//! Unless a level is minified, the texels under 4 × 4 pixels fit in a *window* of 8 rows of 8 or more. Its rows are a
//! few vector loads, and each lane then picks its own texels from the registers.

use reactor::{Address, Backend, Bool, Int, lanes, load_quads, pick, shuffle2};

use super::surface::{Offset, Surface};
use super::wrap::Span;
use crate::format::Words;

const ROWS: u32 = 8;

/// Whether [`pick`] is one instruction.
pub fn picks_quickly() -> bool {
    lanes() >= 16 && Backend::current().preferred_lanes() >= 16
}

/// For each block, a window within the surface. Positions have x in the low half and y in the high one.
pub struct Window<'a> {
    surface: &'a Surface,
    columns: u32,
    origin: Int,
    /// The first and the last corner of each footprint, as the number of a texel of the window.
    corners: [Int; 2],
    ascending: bool,
    /// Whether every footprint is inside its block's window. Uniform.
    pub holds: Bool,
}

/// One lane's value in all lanes of its block.
fn of_lane(value: Int, lane: usize) -> Int {
    value.shuffle(|own| (own & !15) + lane)
}

impl<'a> Window<'a> {
    /// The windows that suit these footprints, if such a surface can have any.
    pub fn around(surface: &'a Surface, spans: &[Span]) -> Option<Self> {
        let ([x, y], Offset::Small(start), 1 | 2 | 4 | 8) = (spans, surface.start(), surface.format.bytes) else {
            return None;
        };
        let [first, last] = [[x.lower, y.lower], [x.upper, y.upper]].map(|[x, y]| x.value | y.value << 16);
        // The interpreter gathers in fewer instructions than it takes to find the rows.
        let is_quicker = picks_quickly() && Backend::current() != Backend::Interpreter;
        if !is_quicker || first.is_uniform() || surface.is_large() || surface.is_compressed() || surface.is_mixed {
            return None;
        }
        let columns = (32 / surface.format.bytes).max(8);
        let room = (surface.size[0] | surface.size[1] << 16).sub16(columns | ROWS << 16);
        // The extremes are at the block's corners if the mapping is about linear.
        let [a, b, c, d] = [0, 5, 10, 15].map(|lane| of_lane(first, lane));
        let origin = a.min_u16(b).min_u16(c.min_u16(d).min_u16(room));
        let [first, last] = [first, last].map(|corner| corner.sub16(origin));
        let (number, ascending) = (
            |corner: Int| corner.mul_add16(1 | columns << 16),
            x.ascending && y.ascending,
        );
        let (strays, corners) = match ascending {
            true => (
                first.sub_sat_u16((columns - 2) | (ROWS - 2) << 16),
                [number(first), number(first) + (columns + 1)],
            ),
            false => (
                (first | last) & !((columns - 1) | (ROWS - 1) << 16),
                [first, last].map(number),
            ),
        };
        // Lanes with the same start are in the same level and layer.
        let elsewhere = if start.is_uniform() {
            0.into()
        } else {
            start ^ of_lane(start, 0)
        };
        let holds = (strays | elsewhere).eq(0).all() & (room & 0x8000_8000u32).eq(0).all();
        Some(Self {
            surface,
            columns,
            origin,
            corners,
            ascending,
            holds,
        })
    }

    /// The four corners of each footprint, with x changing fastest. Only for windows that hold.
    pub fn read(&self) -> Vec<Words> {
        let tables = self.tables();
        let bytes = self.surface.format.bytes;
        let [first, last] = self.corners;
        let other_column = (first ^ last) & (self.columns - 1);
        let [right, below] = match self.ascending {
            true => [first + 1, first + self.columns],
            false => [first ^ other_column, last ^ other_column],
        };
        let texel = |(place, row): (Int, Int)| {
            let word = place >> (self.columns / 8).ilog2();
            let half = row & (ROWS / 2 * self.columns);
            let replace = |lanes: Bool, a, b, index| lanes.select(pick(a, b, index), index);
            let words = tables
                .iter()
                .map(|&[a, b, c, d]| replace(half.eq(0), a, b, replace(half.ne(0), c, d, word)));
            words
                .map(|word| if bytes < 4 { word >> (place * (8 * bytes)) } else { word })
                .collect()
        };
        [(first, first), (right, first), (below, last), (last, last)]
            .map(texel)
            .into()
    }

    /// For each word of a texel, four pairs of rows of 8 words.
    fn tables(&self) -> Vec<[Int; 4]> {
        let blocks: Vec<_> = (0..lanes() as u32).step_by(16).map(|lane| self.rows(lane)).collect();
        let load = |place: &dyn Fn(usize) -> (usize, usize)| {
            let address = |quad: usize| {
                blocks[quad / 4][place(quad % 4).0]
                    .at(place(quad % 4).1 * 16)
                    .invariant()
            };
            load_quads::<Int>(&(0..lanes() / 4).map(address).collect::<Vec<_>>())
        };
        if self.surface.format.bytes < 8 {
            return vec![std::array::from_fn(|pair| {
                load(&|quad| (2 * pair + quad / 2, quad % 2))
            })];
        }
        let rows: Vec<Int> = (0..ROWS as usize).map(|row| load(&|quad| (row, quad))).collect();
        let source = |word: usize, lane: usize| (lane & 8) / 8 * lanes() + (lane & !15) + lane % 8 * 2 + word;
        let table =
            |word| std::array::from_fn(|pair| shuffle2(rows[2 * pair], rows[2 * pair + 1], |l| source(word, l)));
        vec![table(0), table(1)]
    }

    /// Where the rows of the window of the block that starts at `lane` are.
    fn rows(&self, lane: u32) -> Vec<Address> {
        let surface = self.surface.of_lane(lane);
        let origin = self.origin.extract(lane);
        let first = surface
            .address(surface.locate([origin & 0xffff, origin >> 16, 0.into()]).offset)
            .pointer();
        let pitch = surface.along(1, 1.into()).wide();
        std::iter::successors(Some(first), |&row| Some(row + pitch))
            .map(Address::from)
            .take(ROWS as usize)
            .collect()
    }
}
