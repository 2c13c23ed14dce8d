//! Culls tiny triangles that fall between the samples.
//!
//! Of the triangles of a fine mesh that have a sample within their bounds, a fifth to a half cover none. Nearly all of
//! those have a box of at most 2 × 2 pixels.

use reactor::{Bool, Int, if_else};

use super::corners::{Corners, State};
use super::outline::Outline;
use super::triangle;
use crate::draw::SUBPIXELS;

/// Within bounds of this many subpixels, an edge function fits 32 bits. A scissor can leave a small box of any triangle.
const MOST_EXTENT: i32 = 16 * SUBPIXELS;

/// Which of the `tested` triangles surely cover no sample. They must have an area, and a pixel in their box.
pub(super) fn cover_nothing(state: State, corners: &Corners, tested: Bool) -> Bool {
    let outline = triangle::outline(state, corners);
    let pixels = outline.bounds.pixels(state);
    let [across, down] = [0, 1].map(|axis| {
        let [least, beyond] = outline.bounds.0[axis];
        let [first_sample, last_sample] = state.samples(axis);
        let is_narrow = (pixels.max[axis] - pixels.min[axis]).lt_s(2) & (beyond - least).lt_s(MOST_EXTENT);
        is_narrow & first_sample.eq(last_sample)
    });
    let is_tiny = tested & across & down;
    let first_sample = [0, 1].map(|axis| pixels.min[axis] * SUBPIXELS + state.samples(axis)[0]);
    if_else(
        is_tiny.any(),
        || is_tiny & misses_quad(&outline, first_sample),
        || is_tiny,
    )
}

/// Whether the samples of 2 × 2 pixels are all outside.
fn misses_quad(outline: &Outline, first_sample: [Int; 2]) -> Bool {
    // Each is negative if its sample is outside an edge.
    let mut signs = [Int::from(0); 4];
    for edge in &outline.edges {
        let [right, down] = edge.normal.map(|step| step * SUBPIXELS);
        let first = edge.at(first_sample).low;
        let values = [first, first + right, first + down, first + right + down];
        for (sign, value) in signs.iter_mut().zip(values) {
            *sign |= value;
        }
    }
    (signs[0] & signs[1] & signs[2] & signs[3]).lt_s(0)
}
