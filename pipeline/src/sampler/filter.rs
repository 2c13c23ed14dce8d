//! Filtering within one level: which texels are read, how they are loaded, and the order in which they are blended.

use ash::vk::SamplerAddressMode as Mode;
use reactor::{Bool, Int, Var, if_cold, if_else};
use smallvec::smallvec;

use super::blend::{Blender, Values};
use super::surface::{Location, Surface};
use super::window::Window;
use super::wrap::{Axis, Filter, Index, Span};
use crate::format::Words;
use crate::format::memory::load_padded_texel;

/// One texel to read.
#[derive(Clone, Copy)]
pub struct Tap {
    pub location: Location,
    /// The lanes in which the border stands in for it.
    pub outside: Bool,
}

impl Tap {
    /// The first texel of a surface.
    pub fn first(surface: &Surface) -> Tap {
        Tap {
            location: surface.first(),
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

    fn words(self, surface: &Surface) -> Words {
        surface.load_texel(self.location, true)
    }

    /// Loads and decodes the texel.
    pub fn read(self, surface: &Surface, blender: &Blender) -> Values {
        blender.decode(&self.words(surface), self.outside)
    }
}

/// The 2, 4 or 8 corners of a footprint, with x changing fastest.
pub fn corners(surface: &Surface, spans: &[Span]) -> Vec<Tap> {
    spans
        .iter()
        .enumerate()
        .rev()
        .fold(vec![Tap::first(surface)], |taps, (axis, span)| {
            taps.iter()
                .flat_map(|tap| [span.lower, span.upper].map(|index| tap.step(surface, axis, index)))
                .collect()
        })
}

/// Reads the corners of a footprint. `apart`, which is uniform, tells that some lane's neighbours in x are not
/// neighbours in memory.
pub fn read_corners(surface: &Surface, blender: &Blender, spans: &[Span], apart: Bool) -> Vec<Values> {
    let taps = corners(surface, spans);
    let gather = || gather_pairs(surface, &taps, apart);
    let words = match Window::around(surface, spans) {
        Some(window) => {
            let flat = if_else(window.holds, || window.read().concat(), || gather().concat());
            flat.chunks(flat.len() / taps.len()).map(Words::from_slice).collect()
        }
        None => gather(),
    };
    words
        .iter()
        .zip(taps)
        .map(|(words, tap)| blender.decode(words, tap.outside))
        .collect()
}

/// Small texels come two to a load; if they are `apart`, the second of each pair is loaded again.
pub fn gather_pairs(surface: &Surface, taps: &[Tap], apart: Bool) -> Vec<Words> {
    let bytes = surface.format.bytes;
    if surface.is_compressed() || !matches!(bytes, 1 | 2 | 4) || apart.as_constant() == Some(true) {
        let locations: Vec<Location> = taps.iter().map(|tap| tap.location).collect();
        return surface.load_texels(&locations, true);
    }
    let load = |pair: &[Tap]| {
        let words = load_padded_texel(surface.address(pair[0].location.offset).invariant(), 2 * bytes);
        let second = if bytes == 4 { words[1] } else { words[0] >> (8 * bytes) };
        (words[0], Var::new(second, !second.is_uniform()))
    };
    let pairs: Vec<_> = taps.chunks(2).map(load).collect();
    if_cold(apart, || {
        taps.chunks(2)
            .zip(&pairs)
            .for_each(|(taps, pair)| pair.1.set(taps[1].words(surface)[0]))
    });
    pairs
        .iter()
        .flat_map(|pair| [smallvec![pair.0], smallvec![pair.1.get()]])
        .collect()
}

/// Whether some lane's texels along `axis` are apart; constant true where that is usual.
pub fn any_apart(axis: &Axis, span: &Span) -> Bool {
    match axis.mode {
        Mode::MIRRORED_REPEAT | Mode::MIRROR_CLAMP_TO_EDGE => true.into(),
        _ => span.upper.value.ne(span.lower.value + 1).any(),
    }
}

/// Blends the corners of a footprint along each axis in turn.
pub fn blend_corners(blender: &Blender, corners: Vec<Values>, fractions: impl IntoIterator<Item = Int>) -> Values {
    let mut blended = fractions
        .into_iter()
        .enumerate()
        .fold(corners, |values, (axis, fraction)| {
            let blend = if axis == 0 {
                Blender::blend_texels
            } else {
                Blender::blend
            };
            values
                .chunks(2)
                .map(|pair| blend(blender, &pair[0], &pair[1], fraction))
                .collect()
        });
    blended.swap_remove(0)
}

/// Filters a surface of one to three dimensions.
pub fn filter(surface: &Surface, blender: &Blender, axes: &[Axis], filter: Filter) -> Values {
    if let Filter::Nearest = filter {
        let step =
            |tap: Tap, (index, axis): (usize, &Axis)| tap.step(surface, index, axis.nearest(surface.size[index]));
        return axes
            .iter()
            .enumerate()
            .rev()
            .fold(Tap::first(surface), step)
            .read(surface, blender);
    }
    let spans: Vec<Span> = axes
        .iter()
        .zip(surface.size)
        .map(|(axis, size)| axis.linear(size, filter))
        .collect();
    let harmless = spans[0].adjacent && blender.ignores_unweighted();
    let apart = if harmless {
        false.into()
    } else {
        any_apart(&axes[0], &spans[0])
    };
    let corners = read_corners(surface, blender, &spans, apart);
    blend_corners(blender, corners, spans.iter().map(|span| span.fraction))
}
