//! Filtering within one level: which texels are read, and the order in which they are blended.

use reactor::Int;

use super::blend::{Blender, Values};
use super::corners::{Corners, Tap};
use super::prefetch::{Layout, prefetch};
use super::surface::Surface;
use super::texelwise;
use super::wrap::{Axis, Filter, Index, Span};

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

/// Filters a surface of one to three dimensions. Given a layout, a flat one is prefetched.
pub fn filter(surface: &Surface, blender: &Blender, axes: &[Axis], filter: Filter, layout: Option<Layout>) -> Values {
    let sized = axes.iter().zip(surface.size);
    if let Filter::Nearest = filter {
        let indices: Vec<Index> = sized.map(|(axis, size)| axis.nearest(size)).collect();
        return nearest(surface, blender, &indices, layout);
    }
    let spans: Vec<Span> = sized.map(|(axis, size)| axis.linear(size, filter)).collect();
    let fractions: Vec<Int> = spans.iter().map(|span| span.fraction).collect();
    let corners = Corners::of_spans(surface, &spans, blender.ignores_unweighted());
    if let ([x, y], Some(layout)) = (&spans[..], layout) {
        prefetch(surface, [x.lower.value, y.lower.value], corners.first(), layout);
    }
    texelwise::filter(&corners, blender, &fractions).unwrap_or_else(|| {
        let texels = corners.texels();
        let blend = |part: &Blender| blend_corners(part, corners.decode(&texels, part), fractions.iter().copied());
        blender.parts().iter().flat_map(blend).collect()
    })
}

fn nearest(surface: &Surface, blender: &Blender, indices: &[Index], layout: Option<Layout>) -> Values {
    let step = |tap: Tap, (axis, &index): (usize, &Index)| tap.step(surface, axis, index);
    let tap = indices.iter().enumerate().fold(Tap::at(surface.first()), step);
    if let ([x, y], Some(layout)) = (indices, layout) {
        prefetch(surface, [x.value, y.value], tap.location.offset, layout);
    }
    tap.read(surface, blender)
}
