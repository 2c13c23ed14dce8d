//! The blend operations of `VK_EXT_blend_operation_advanced` that every device with the extension has.

use ash::vk::{BlendOp, BlendOverlapEXT};
use reactor::Float;

use crate::state::AttachmentBlend;

type Rgb = [Float; 3];

/// Blends `source` over `destination`.
pub fn blend(state: &AttachmentBlend, source: [Float; 4], destination: [Float; 4]) -> [Float; 4] {
    let divide = |value: Float, alpha: Float| alpha.ne(0.0).select(value / alpha, 0.0);
    let straight = |color: [Float; 4], already: bool| {
        [0, 1, 2].map(|c| if already { color[c] } else { divide(color[c], color[3]) })
    };
    let (top, bottom) = (straight(source, state.straight_source), straight(destination, state.straight_destination));
    let (a, b) = (source[3], destination[3]);
    // The parts of the pixel that both cover, that only the source does, and that only the destination does.
    let [both, only_top, only_bottom] = match state.overlap {
        BlendOverlapEXT::CONJOINT => [a.min(b), (a - b).max(0.0), (b - a).max(0.0)],
        BlendOverlapEXT::DISJOINT => [(a + b - 1.0).max(0.0), a.min(1.0 - b), b.min(1.0 - a)],
        _ => [a * b, a * (1.0 - b), b * (1.0 - a)],
    };
    let (mixed, alpha) = (mix(state.color.op, top, bottom), both + only_top + only_bottom);
    let [red, green, blue] = [0, 1, 2].map(|c| {
        let value = mixed[c] * both + top[c] * only_top + bottom[c] * only_bottom;
        if state.straight_destination { divide(value, alpha) } else { value }
    });
    [red, green, blue, alpha]
}

fn mix(op: BlendOp, top: Rgb, bottom: Rgb) -> Rgb {
    match op {
        BlendOp::HSL_HUE_EXT => with_luminance(with_saturation(top, bottom), bottom),
        BlendOp::HSL_SATURATION_EXT => with_luminance(with_saturation(bottom, top), bottom),
        BlendOp::HSL_COLOR_EXT => with_luminance(top, bottom),
        BlendOp::HSL_LUMINOSITY_EXT => with_luminance(bottom, top),
        _ => [0, 1, 2].map(|channel| mix_channel(op, top[channel], bottom[channel])),
    }
}

fn mix_channel(op: BlendOp, s: Float, d: Float) -> Float {
    let light = |by: Float| by.le(0.5).select(2.0 * s * d, 1.0 - 2.0 * (1.0 - s) * (1.0 - d));
    match op {
        BlendOp::MULTIPLY_EXT => s * d,
        BlendOp::SCREEN_EXT => s + d - s * d,
        BlendOp::OVERLAY_EXT => light(d),
        BlendOp::HARDLIGHT_EXT => light(s),
        BlendOp::DARKEN_EXT => s.min(d),
        BlendOp::LIGHTEN_EXT => s.max(d),
        BlendOp::COLORDODGE_EXT => d.gt(0.0).select(s.lt(1.0).select((d / (1.0 - s)).min(1.0), 1.0), 0.0),
        BlendOp::COLORBURN_EXT => d.lt(1.0).select(s.gt(0.0).select(1.0 - ((1.0 - d) / s).min(1.0), 0.0), 1.0),
        BlendOp::SOFTLIGHT_EXT => {
            let lighter = d.le(0.25).select(d * ((16.0 * d - 12.0) * d + 3.0), d.sqrt() - d);
            d + (2.0 * s - 1.0) * s.le(0.5).select(d * (1.0 - d), lighter)
        }
        BlendOp::DIFFERENCE_EXT => (d - s).abs(),
        BlendOp::EXCLUSION_EXT => s + d - 2.0 * s * d,
        _ => s,
    }
}

fn luminance([red, green, blue]: Rgb) -> Float {
    red * 0.30 + green * 0.59 + blue * 0.11
}

fn extremes([red, green, blue]: Rgb) -> (Float, Float) {
    (red.min(green).min(blue), red.max(green).max(blue))
}

fn with_saturation(color: Rgb, model: Rgb) -> Rgb {
    let ((low, high), (model_low, model_high)) = (extremes(color), extremes(model));
    color.map(|value| high.gt(low).select((value - low) * (model_high - model_low) / (high - low), 0.0))
}

fn with_luminance(color: Rgb, model: Rgb) -> Rgb {
    let color = color.map(|value| value + (luminance(model) - luminance(color)));
    let (level, (low, high)) = (luminance(color), extremes(color));
    let color = color.map(|value| low.lt(0.0).select(level + (value - level) * level / (level - low), value));
    color.map(|value| high.gt(1.0).select(level + (value - level) * (1.0 - level) / (high - level), value))
}
