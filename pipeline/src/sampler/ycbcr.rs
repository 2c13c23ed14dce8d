//! Sampler YCbCr conversion: reconstructing chroma, expanding ranges and converting the colour model.
//!
//! Green holds luma, and blue and red hold chroma.

use ash::vk::SamplerYcbcrModelConversion as Model;
use reactor::{Float, Int};

use super::blend::{Blender, Values};
use super::filter::{self, blend_corners};
use super::key::Ycbcr;
use super::surface::Surface;
use super::view::View;
use super::wrap::{Axis, Filter};
use crate::format::{Texel, TexelLayout};

/// A surface, and which of its channels are wanted.
type Plane = (Surface, u8);

/// Where luma is, where blue and then red chroma are, and whether chroma is halved in x and y.
fn planes(view: &View) -> (Plane, Vec<Plane>, [bool; 2]) {
    match view.format.layout {
        TexelLayout::Planar { planes: 2, halved } => ((view.plane(0), 1), vec![(view.plane(1), 0b11)], halved),
        TexelLayout::Planar { halved, .. } => {
            ((view.plane(0), 1), vec![(view.plane(1), 1), (view.plane(2), 1)], halved)
        }
        _ => {
            let blocks = view.base;
            let format = view.format;
            let width = blocks.size[0];
            let luma_first = u32::from(format.channels[1].offset) < format.bytes * 2;
            let luma = (
                blocks.reinterpret(format.plane_of_channels(2), width),
                if luma_first { 1 } else { 2 },
            );
            let chroma = blocks.reinterpret(format, (width >> 1).max_s(1));
            (luma, vec![(chroma, 0b100), (chroma, 0b001)], [true, false])
        }
    }
}

/// The wanted channels of a plane at a position in its texels.
fn read(&(surface, channels): &Plane, layer: Int, position: [Float; 2], filter: Filter) -> Values {
    let slice = surface.advance(surface.along(2, layer));
    filter::filter(
        &slice,
        &Blender::new(surface.format, channels),
        &position.map(Axis::clamped),
        filter,
        None,
    )
}

/// Samples an image of a subsampled or planar format. Such samplers always clamp to the edge.
pub(super) fn sample(view: &View, conversion: &Ycbcr, axes: &[Axis], layer: Int, filter: Filter) -> Texel {
    let (luma, chroma, halved) = planes(view);
    let size = luma.0.size;
    let position = [0, 1].map(|axis| {
        axes.get(axis)
            .map_or(0.0.into(), |it| it.coordinate * size[axis].to_float_s())
    });
    let chroma_at = |position, filter| {
        chroma
            .iter()
            .flat_map(|plane| read(plane, layer, position, filter))
            .collect()
    };
    let reconstruct = |position: [Float; 2]| -> Values {
        let cosited = |axis: usize| !conversion.midpoint[axis] && (conversion.chroma_linear || !conversion.explicit);
        let halve = |axis: usize| position[axis].mul_add(0.5, if cosited(axis) { 0.25 } else { 0.0 });
        let position = [0, 1].map(|axis| if halved[axis] { halve(axis) } else { position[axis] });
        chroma_at(
            position,
            if conversion.chroma_linear {
                Filter::Linear
            } else {
                Filter::Nearest
            },
        )
    };
    let centre = |index: Int| index.to_float_s() + 0.5;
    let chroma = match filter {
        _ if halved == [false; 2] => chroma_at(position, filter),
        _ if !conversion.explicit => reconstruct(position),
        Filter::Nearest => {
            reconstruct([0, 1].map(|axis| centre(Axis::clamped(position[axis]).nearest(size[axis]).value)))
        }
        _ => {
            let [x, y] = [0, 1].map(|axis| Axis::clamped(position[axis]).linear(size[axis], filter));
            let corners = [
                [x.lower, y.lower],
                [x.upper, y.lower],
                [x.lower, y.upper],
                [x.upper, y.upper],
            ];
            let corners = corners.map(|corner| reconstruct(corner.map(|index| centre(index.value))));
            blend_corners(
                &Blender::new(luma.0.format, 0b11),
                corners.into(),
                [x.fraction, y.fraction],
            )
        }
    };
    convert(
        view,
        conversion,
        [chroma[1], read(&luma, layer, position, filter)[0], chroma[0], 0.into()],
    )
}

/// From stored channels to RGB.
pub(super) fn convert(view: &View, conversion: &Ycbcr, stored: Texel) -> Texel {
    let source = |channel| view.source_through(&conversion.swizzle, channel);
    let texel: Texel = std::array::from_fn(|channel| source(channel).map_or_else(|constant| constant, |at| stored[at]));
    if conversion.model == Model::RGB_IDENTITY {
        return texel;
    }
    let [red, luma, blue] = [0, 1, 2].map(|channel| {
        let bits = source(channel).map_or(8, |at| view.format.channels[at].bits);
        let largest = ((1u32 << bits) - 1) as f32;
        let step = (1u32 << bits) as f32 / 256.0;
        let (zero, range) = match (channel == 1, conversion.narrow) {
            (true, true) => (16.0 * step, 219.0 * step),
            (true, false) => (0.0, largest),
            (false, true) => (128.0 * step, 224.0 * step),
            (false, false) => (128.0 * step, largest),
        };
        texel[channel].as_float().mul_add(largest / range, -zero / range)
    });
    let (red_share, blue_share): (f64, f64) = match conversion.model {
        Model::YCBCR_601 => (0.299, 0.114),
        Model::YCBCR_709 => (0.2126, 0.0722),
        Model::YCBCR_2020 => (0.2627, 0.0593),
        _ => return [red.to_bits(), luma.to_bits(), blue.to_bits(), texel[3]],
    };
    let gain = |share: f64| 2.0 - 2.0 * share;
    let in_green = |share: f64| (-gain(share) * share / (1.0 - red_share - blue_share)) as f32;
    [
        red.mul_add(gain(red_share) as f32, luma).to_bits(),
        red.mul_add(in_green(red_share), blue.mul_add(in_green(blue_share), luma))
            .to_bits(),
        blue.mul_add(gain(blue_share) as f32, luma).to_bits(),
        texel[3],
    ]
}
