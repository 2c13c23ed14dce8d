//! Loads the 2, 4 or 8 corners of each lane's footprint.
//!
//! Mostly the two texels of a row are neighbours in memory, so one load gets both, and the rows are one pitch apart, so
//! one offset serves all. Where an edge of the image breaks that in any lane, each corner is gathered by itself.

use reactor::{
    Bool, Gather, Int, gather_quads, gather_slots, if_else, if_else_cold, load_quads, shuffle2_quads, transpose_quads,
};
use smallvec::smallvec;

use super::blend::{Blender, Values};
use super::surface::{Location, Offset, Surface};
use super::window::Window;
use super::wrap::{Index, Span};
use crate::format::Words;

/// One texel to read.
#[derive(Clone, Copy)]
pub struct Tap {
    pub location: Location,
    /// The lanes in which the border stands in for it.
    pub outside: Bool,
}

impl Tap {
    /// A texel that is not on the border.
    pub fn at(location: Location) -> Tap {
        Tap {
            location,
            outside: false.into(),
        }
    }

    /// The texel `index` steps further along an axis.
    pub fn step(self, surface: &Surface, axis: usize, index: Index) -> Tap {
        Tap {
            location: surface.step(self.location, axis, index.value),
            outside: self.outside | index.outside,
        }
    }

    /// Loads and decodes the texel.
    pub fn read(self, surface: &Surface, blender: &Blender) -> Values {
        blender.decode(&surface.load_texel(self.location, true), self.outside)
    }
}

/// Where the corners of each lane's footprint are.
pub struct Corners<'a> {
    pub surface: &'a Surface,
    /// With x changing fastest.
    taps: Vec<Tap>,
    /// The left texel of each row. `None` if the surface cannot be read by gathers of quads.
    pub rows: Option<Vec<Gather>>,
    /// Whether `rows` are wrong in some lane, or its right texels do not follow the left ones. Uniform.
    pub apart: Bool,
    pub window: Option<Window<'a>>,
}

impl<'a> Corners<'a> {
    /// The corners that spans give along each axis. If `is_lenient`, any bytes may stand in for one without weight.
    pub fn of_spans(surface: &'a Surface, spans: &[Span], is_lenient: bool) -> Corners<'a> {
        let overruns = |span: &Span| is_lenient && span.adjacent;
        let mut apart = if overruns(&spans[0]) {
            false.into()
        } else {
            spans[0].apart
        };
        let left = surface.step(surface.first(), 0, spans[0].lower.value);
        let mut rows = vec![(surface.base, left)];
        for (axis, span) in spans.iter().enumerate().skip(1) {
            let moved = |index: Index| {
                let step = move |&(start, location)| (start, surface.step(location, axis, index.value));
                rows.iter().map(step).collect::<Vec<_>>()
            };
            let lower = moved(span.lower);
            let pitch = surface.along(axis, 1.into()).wide();
            let needs_no_test = axis == 1 && overruns(span) && surface.has_spare_row;
            let joins_test = apart.as_constant().is_none() && span.ascending;
            let upper = if pitch.is_uniform() && !surface.is_compressed() && (needs_no_test || joins_test) {
                apart |= span.apart & !needs_no_test;
                lower
                    .iter()
                    .map(|&(start, location)| (start + pitch, location))
                    .collect()
            } else {
                moved(span.upper)
            };
            rows = [lower, upper].concat();
        }
        let gather = |&(start, location): &(_, Location)| location.offset.gather_from(start);
        Corners {
            surface,
            taps: taps_of(surface, spans),
            rows: rows.iter().map(gather).collect(),
            apart: apart.any(),
            window: Window::around(surface, spans),
        }
    }

    /// Corners that come in rows of two neighbours, unless they are `apart`, which is uniform.
    pub fn at(surface: &'a Surface, locations: &[Location], apart: Bool) -> Corners<'a> {
        let gather = |location: &Location| location.offset.gather_from(surface.base);
        Corners {
            surface,
            taps: locations.iter().copied().map(Tap::at).collect(),
            rows: locations.iter().step_by(2).map(gather).collect(),
            apart,
            window: None,
        }
    }

    /// The offset of the first corner.
    pub fn first(&self) -> Offset {
        self.taps[0].location.offset
    }

    /// Each corner by itself, if the surface can be read by gathers of quads.
    pub fn each(&self) -> Option<Vec<Gather>> {
        let gather = |tap: &Tap| tap.location.offset.gather_from(self.surface.base);
        self.taps.iter().map(gather).collect()
    }

    /// Loads and decodes the corners, with x changing fastest.
    pub fn read(&self, blender: &Blender) -> Vec<Values> {
        self.decode(&self.texels(), blender)
    }

    /// The words of the corners.
    pub fn texels(&self) -> Vec<Words> {
        match &self.window {
            Some(window) => {
                let flat = if_else(window.holds, || window.read().concat(), || self.load().concat());
                self.split(&flat)
            }
            None => self.load(),
        }
    }

    /// The values of [`Corners::texels`].
    pub fn decode(&self, texels: &[Words], blender: &Blender) -> Vec<Values> {
        let decode = |(words, tap): (&Words, &Tap)| blender.decode(words, tap.outside);
        texels.iter().zip(&self.taps).map(decode).collect()
    }

    fn split(&self, flat: &[Int]) -> Vec<Words> {
        flat.chunks(flat.len() / self.taps.len())
            .map(Words::from_slice)
            .collect()
    }

    fn load(&self) -> Vec<Words> {
        let surface = self.surface;
        let locations: Vec<Location> = self.taps.iter().map(|tap| tap.location).collect();
        let Some(rows) = self.rows.as_ref().filter(|_| surface.loads_pairs()) else {
            return surface.load_texels(&locations, true);
        };
        let stored = if_else_cold(
            self.apart,
            || surface.load_stored(&locations, true).concat(),
            || self.load_pairs(rows).concat(),
        );
        surface.decode_inline(self.split(&stored), &locations)
    }

    /// The stored texels or blocks of both ends of each row.
    fn load_pairs(&self, rows: &[Gather]) -> Vec<Words> {
        let stored = self.surface.stored;
        if stored.bytes == 8 {
            // Pairs of 4:2:2 texels are blocks too, but each counts as one texel of chroma.
            let last = if stored.is_compressed() { stored.block[0] - 1 } else { 0 };
            let in_next = (self.taps[0].location.in_block & last).eq(last);
            let pair =
                |[a, b, c, d]: [Int; 4]| [smallvec![a, b], smallvec![in_next.select(c, a), in_next.select(d, b)]];
            return gather_slots(rows).into_iter().flat_map(pair).collect();
        }
        let pair = |[first, second]: [Int; 2]| {
            let right = if stored.bytes == 4 {
                second
            } else {
                first >> (8 * stored.bytes)
            };
            [smallvec![first], smallvec![right]]
        };
        first_two_words(rows).into_iter().flat_map(pair).collect()
    }
}

/// The two words at the start of each row.
///
/// Rows that share their offsets are loaded together, and a lane's are interleaved at once, which frees its offset.
fn first_two_words(rows: &[Gather]) -> Vec<[Int; 2]> {
    if rows.get(1).is_none_or(|second| second.offsets != rows[0].offsets) {
        return rows.iter().map(|row| row.start.at(row.offsets).load_pair()).collect();
    }
    let interleave = |rows: &[Int]| shuffle2_quads(rows[0], rows[1], [0, 4, 1, 5]);
    let rounds = gather_quads(rows, load_quads, |_, loaded| {
        Vec::from_iter(loaded.chunks(2).map(interleave))
    });
    let words = |row: usize| {
        let words = transpose_quads(std::array::from_fn(|round| rounds[round][row / 2]));
        [words[row % 2], words[row % 2 + 2]]
    };
    (0..rows.len()).map(words).collect()
}

fn taps_of(surface: &Surface, spans: &[Span]) -> Vec<Tap> {
    let mut taps = vec![Tap::at(surface.first())];
    for (axis, span) in spans.iter().enumerate() {
        let moved = |index: Index| taps.iter().map(move |tap| tap.step(surface, axis, index));
        taps = moved(span.lower).chain(moved(span.upper)).collect();
    }
    taps
}
