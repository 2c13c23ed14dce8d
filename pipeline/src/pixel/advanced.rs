//! The blend operations of `VK_EXT_blend_operation_advanced`.

use ash::vk::{BlendOp, BlendOverlapEXT};
use reactor::Float;

use crate::state::AttachmentBlend;

type Rgb = [Float; 3];
type Rgba = [Float; 4];

/// Blends `source` over `destination`.
pub fn blend(state: &AttachmentBlend, source: Rgba, destination: Rgba) -> Rgba {
    let premultiplied = |color: Rgba, straight| {
        if straight {
            scaled(color, |value| value * color[3])
        } else {
            color
        }
    };
    let straight = |color: Rgba, already| if already { color } else { unmultiplied(color) };
    let op = state.color.op;
    let top = state.straight_source;
    let bottom = state.straight_destination;
    let blended = if op.as_raw() >= BlendOp::PLUS_EXT.as_raw() {
        arithmetic(op, premultiplied(source, top), premultiplied(destination, bottom))
    } else {
        composite(op, state.overlap, straight(source, top), straight(destination, bottom))
    };
    if state.straight_destination {
        unmultiplied(blended)
    } else {
        blended
    }
}

fn scaled(color: Rgba, scale: impl Fn(Float) -> Float) -> Rgba {
    [scale(color[0]), scale(color[1]), scale(color[2]), color[3]]
}

fn unmultiplied(color: Rgba) -> Rgba {
    scaled(color, |value| color[3].ne(0.0).select(value / color[3], 0.0))
}

/// The operations that divide a pixel into parts. They take straight colours, and give a premultiplied one.
fn composite(op: BlendOp, overlap: BlendOverlapEXT, source: Rgba, destination: Rgba) -> Rgba {
    let [top @ .., a] = source;
    let [bottom @ .., b] = destination;
    // The parts that both cover, that only the source does, and that only the destination does.
    let areas = match overlap {
        BlendOverlapEXT::CONJOINT => [a.min(b), (a - b).max(0.0), (b - a).max(0.0)],
        BlendOverlapEXT::DISJOINT => [(a + b - 1.0).max(0.0), a.min(1.0 - b), b.min(1.0 - a)],
        _ => [a * b, a * (1.0 - b), b * (1.0 - a)],
    };
    let kept = match op {
        BlendOp::ZERO_EXT => [false; 3],
        BlendOp::SRC_IN_EXT | BlendOp::DST_IN_EXT => [true, false, false],
        BlendOp::SRC_OUT_EXT => [false, true, false],
        BlendOp::DST_OUT_EXT => [false, false, true],
        BlendOp::SRC_EXT | BlendOp::DST_ATOP_EXT => [true, true, false],
        BlendOp::DST_EXT | BlendOp::SRC_ATOP_EXT | BlendOp::INVERT_EXT | BlendOp::INVERT_RGB_EXT => [true, false, true],
        BlendOp::XOR_EXT => [false, true, true],
        _ => [true; 3],
    };
    let colors = [mix(op, top, bottom), top, bottom];
    std::array::from_fn(|channel| {
        let share = |part: usize| {
            colors[part]
                .get(channel)
                .map_or(areas[part], |&value| value * areas[part])
        };
        (0..3)
            .filter(|&part| kept[part])
            .map(share)
            .reduce(|sum, share| sum + share)
            .unwrap_or(0.0.into())
    })
}

/// The operations on premultiplied colours.
fn arithmetic(op: BlendOp, source: Rgba, destination: Rgba) -> Rgba {
    let a = source[3];
    let b = destination[3];
    let coverage = (a + b).min(1.0);
    std::array::from_fn(|channel| {
        let s = source[channel];
        let d = destination[channel];
        match (op, channel) {
            (BlendOp::PLUS_EXT, _) => s + d,
            (BlendOp::PLUS_CLAMPED_EXT, _) => (s + d).min(1.0),
            (BlendOp::PLUS_CLAMPED_ALPHA_EXT, _) => (s + d).min(coverage),
            (BlendOp::PLUS_DARKER_EXT, 3) => coverage,
            (BlendOp::PLUS_DARKER_EXT, _) => (coverage - ((a - s) + (b - d))).max(0.0),
            (BlendOp::MINUS_EXT, _) => d - s,
            (BlendOp::MINUS_CLAMPED_EXT, _) => (d - s).max(0.0),
            (BlendOp::CONTRAST_EXT, ..3) => b * 0.5 + 2.0 * (d - b * 0.5) * (s - a * 0.5),
            (BlendOp::INVERT_OVG_EXT, _) => a * (1.0 - d) + if channel == 3 { d } else { (1.0 - a) * d },
            (BlendOp::RED_EXT, 0) | (BlendOp::GREEN_EXT, 1) | (BlendOp::BLUE_EXT, 2) => s,
            _ => d,
        }
    })
}

/// The colour where both cover the pixel.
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
        BlendOp::COLORBURN_EXT => d
            .lt(1.0)
            .select(s.gt(0.0).select(1.0 - ((1.0 - d) / s).min(1.0), 0.0), 1.0),
        BlendOp::SOFTLIGHT_EXT => {
            let lighter = d.le(0.25).select(d * ((16.0 * d - 12.0) * d + 3.0), d.sqrt() - d);
            d + (2.0 * s - 1.0) * s.le(0.5).select(d * (1.0 - d), lighter)
        }
        BlendOp::DIFFERENCE_EXT => (d - s).abs(),
        BlendOp::EXCLUSION_EXT => s + d - 2.0 * s * d,
        BlendOp::INVERT_EXT => 1.0 - d,
        BlendOp::INVERT_RGB_EXT => s * (1.0 - d),
        BlendOp::LINEARDODGE_EXT => (s + d).min(1.0),
        BlendOp::LINEARBURN_EXT => (s + d - 1.0).max(0.0),
        BlendOp::VIVIDLIGHT_EXT => {
            let burnt = s.gt(0.0).select(1.0 - ((1.0 - d) / (2.0 * s)).min(1.0), 0.0);
            let dodged = s.lt(1.0).select((d / (2.0 * (1.0 - s))).min(1.0), 1.0);
            s.lt(0.5).select(burnt, dodged)
        }
        BlendOp::LINEARLIGHT_EXT => (2.0 * s + d - 1.0).clamp(0.0, 1.0),
        BlendOp::PINLIGHT_EXT => (2.0 * s - 1.0).gt(d).select((2.0 * s - 1.0).max(0.0), (2.0 * s).min(d)),
        BlendOp::HARDMIX_EXT => (s + d).lt(1.0).select(Float::from(0.0), 1.0),
        BlendOp::DST_EXT | BlendOp::DST_OVER_EXT | BlendOp::DST_IN_EXT | BlendOp::DST_ATOP_EXT => d,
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
    let (low, high) = extremes(color);
    let (model_low, model_high) = extremes(model);
    color.map(|value| {
        high.gt(low)
            .select((value - low) * (model_high - model_low) / (high - low), 0.0)
    })
}

fn with_luminance(color: Rgb, model: Rgb) -> Rgb {
    let color = color.map(|value| value + (luminance(model) - luminance(color)));
    let level = luminance(color);
    let (low, high) = extremes(color);
    let color = color.map(|value| {
        low.lt(0.0)
            .select(level + (value - level) * level / (level - low), value)
    });
    color.map(|value| {
        high.gt(1.0)
            .select(level + (value - level) * (1.0 - level) / (high - level), value)
    })
}
