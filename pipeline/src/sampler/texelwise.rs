//! Filters texels of four floats as they lie in memory, one texel to a quad.
//!
//! Only the result is then transposed into channels, instead of every corner. The arithmetic is that of
//! [`Blender::blend`], so the bits are too.

use ash::vk;
use reactor::{Address, Float, Gather, Int, gather_quads, if_else_cold, load_half_quads, load_quads, transpose_quads};

use super::blend::{Blender, Values, interpolate, weight};
use super::corners::Corners;

/// With fewer channels wanted, it is quicker to pick those out first.
const LEAST_CHANNELS: u32 = 3;

/// The blend of the corners by a fraction along each axis, if it is best made in this way.
pub(super) fn filter(corners: &Corners, blender: &Blender, fractions: &[Int]) -> Option<Values> {
    let format = corners.surface.stored;
    let load: fn(&[Address]) -> Int = match format.vk {
        vk::Format::R16G16B16A16_SFLOAT => |quads| load_half_quads(quads).half_to_float().to_bits(),
        vk::Format::R32G32B32A32_SFLOAT => load_quads,
        _ => return None,
    };
    if !blender.is_plain() || blender.channels.count_ones() < LEAST_CHANNELS || corners.window.is_some() {
        return None;
    }
    let both_ends = |&left: &Gather| {
        let start = left.start.at(format.bytes);
        [left, Gather { start, ..left }]
    };
    let in_rows: Vec<Gather> = corners.rows.as_ref()?.iter().flat_map(both_ends).collect();
    let each = corners.each()?;
    let weights: Vec<Float> = fractions.iter().copied().map(weight).collect();
    let blend = |gathers: &[Gather]| gather_quads(gathers, load, |lane, texels| blend_lane(&texels, &weights, lane));
    let channels = transpose_quads(if_else_cold(corners.apart, || blend(&each), || blend(&in_rows)));
    Some(blender.wanted().map(|channel| channels[channel].to_bits()).collect())
}

/// Blends the corners of one lane of each quad.
fn blend_lane(corners: &[Int], weights: &[Float], lane: usize) -> Float {
    let mut texels: Vec<Float> = corners.iter().map(|texel| texel.as_float()).collect();
    for weight in weights {
        let weight = weight.shuffle_quads([lane; 4]);
        texels = texels
            .chunks(2)
            .map(|pair| interpolate(pair[0], pair[1], weight))
            .collect();
    }
    texels[0]
}
