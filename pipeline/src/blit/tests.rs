use ash::vk::{self, Format as F, ResolveModeFlags as Mode};
use reactor::compile;

use super::resolve::emit_resolve;
use super::scale::emit_blit;
use super::*;
use crate::format::reference::Random;
use crate::sampler::tests::Image;

fn assert_near(image: &Image, position: [i64; 3], expected: [f64; 4], case: &str) {
    let texel = image.texel(0, position);
    let slack = if image.format.is_srgb() { 0.011 } else { 0.007 };
    let near =
        |channel: usize| !image.format.has_channel(channel) || (texel[channel] - expected[channel]).abs() < slack;
    assert!((0..4).all(near), "{case}: {texel:?} for {expected:?} at {position:?}");
}

/// The source's colour at a position in texels.
fn filtered(source: &Image, position: [f64; 3], filter: vk::Filter) -> [f64; 4] {
    let texel = |at: [f64; 3]| {
        source.texel(
            0,
            [0, 1, 2].map(|axis| (at[axis].floor() as i64).clamp(0, source.size(0)[axis] - 1)),
        )
    };
    if filter == vk::Filter::NEAREST {
        return texel(position);
    }
    let corner = |corner: usize, channel: usize| {
        let at = [0, 1, 2].map(|axis| (position[axis] - 0.5).floor() + (corner >> axis & 1) as f64);
        texel(at)[channel]
            * (0..3)
                .map(|axis| 1.0 - (position[axis] - 0.5 - at[axis]).abs())
                .product::<f64>()
    };
    std::array::from_fn(|channel| (0..8).map(|index| corner(index, channel)).sum())
}

#[test]
fn blits_match_the_reference_and_stay_in_their_box() {
    let formats = [
        F::R8G8B8A8_UNORM,
        F::B8G8R8A8_SRGB,
        F::R8_UNORM,
        F::R8G8B8_UNORM,
        F::R16G16B16A16_SFLOAT,
        F::R32G32B32A32_SFLOAT,
    ];
    // Source and destination corners: halving, wide and narrow; unscaled and flipped; stretched; 3D.
    let boxes = [
        [[0, 0, 0], [38, 6, 2], [1, 1, 0], [20, 4, 2]],
        [[34, 2, 1], [40, 8, 2], [0, 0, 0], [3, 3, 1]],
        [[3, 5, 0], [22, 1, 2], [2, 0, 1], [21, 4, 3]],
        [[40, 0, 0], [1, 8, 1], [0, 5, 2], [23, 0, 3]],
        [[0, 0, 0], [7, 4, 4], [21, 0, 0], [0, 5, 3]],
    ];
    for seed in 0..120 {
        let random = &mut Random(seed);
        let source = Image::new(random.pick(&formats), [40, 8, 4], true, 1, random);
        let format = if seed % 2 == 0 {
            source.format.vk
        } else {
            random.pick(&formats)
        };
        let destination = Image::new(format, [24, 5, 3], true, 1, random);
        let positions = || (0..25 * 5 * 3).map(|index| [index % 25, index / 25 % 5, index / 125]);
        let before: Vec<_> = positions().map(|position| destination.texel(0, position)).collect();
        let corners = random.pick(&boxes);
        let [from, to, start, end] = corners.map(|[x, y, z]| vk::Offset3D { x, y, z });
        let blit = Blit {
            source_format: source.format,
            source: source.levels[0],
            source_table: 0,
            source_box: [from, to],
            destination_format: destination.format,
            destination: destination.levels[0],
            destination_box: [start, end],
            filter: random.pick(&[vk::Filter::NEAREST, vk::Filter::LINEAR, vk::Filter::LINEAR]),
        };
        let routine = compile("blit", random.pick(&[4, 16]), |[job]| {
            emit_blit(&blit.key(), job, 0.into())
        })
        .unwrap();
        let [_, rows, slices] = blit.extent();
        for job in (0..slices).flat_map(|slice| [blit.job(slice, 0..1), blit.job(slice, 1..rows)]) {
            // SAFETY: the job describes two live images.
            unsafe { routine.call([&raw const job as u64]) };
        }
        let [from, to, start, end] = corners.map(|corner| corner.map(f64::from));
        for (position, before) in positions().zip(before) {
            let share = [0, 1, 2].map(|axis| (position[axis] as f64 + 0.5 - start[axis]) / (end[axis] - start[axis]));
            let at = [0, 1, 2].map(|axis| from[axis] + share[axis] * (to[axis] - from[axis]));
            let on_edge = blit.filter == vk::Filter::NEAREST && at.iter().any(|at| (at - at.round()).abs() < 1e-4);
            if !share.iter().all(|share| (0.0..1.0).contains(share)) {
                assert_eq!(destination.texel(0, position), before, "seed {seed}");
            } else if !on_edge {
                assert_near(
                    &destination,
                    position,
                    filtered(&source, at, blit.filter),
                    &format!("seed {seed}"),
                );
            }
        }
    }
}

#[test]
fn resolves_combine_samples() {
    let cases = [
        (F::R8G8B8A8_UNORM, Mode::AVERAGE),
        (F::R8G8B8A8_SRGB, Mode::AVERAGE),
        (F::R16G16B16A16_SFLOAT, Mode::AVERAGE),
        (F::R16G16_SINT, Mode::AVERAGE),
        (F::D32_SFLOAT, Mode::MIN),
        (F::D16_UNORM, Mode::SAMPLE_ZERO),
        (F::S8_UINT, Mode::MAX),
    ];
    for (format, mode) in cases {
        let [source, destination] =
            [4, 1].map(|depth| Image::new(format, [11, 2, depth], false, 1, &mut Random(depth.into())));
        let key = ResolveKey {
            format: source.format,
            samples: 4,
            mode,
        };
        let from = source.levels[0];
        let to = destination.levels[0];
        let job = ResolveJob {
            source: from.address,
            source_row_pitch: from.row_pitch.into(),
            sample_pitch: from.slice_pitch,
            destination: to.address,
            destination_row_pitch: to.row_pitch.into(),
            width: 11,
            rows: 2,
        };
        // SAFETY: the job describes two live images.
        unsafe {
            compile("resolve", 8, |[job]| emit_resolve(&key, job))
                .unwrap()
                .call([&raw const job as u64])
        };
        for (x, y) in (0..22).map(|index| (index % 11, index / 11)) {
            let expected = std::array::from_fn(|channel| {
                let samples = [0, 1, 2, 3].map(|sample| source.texel(0, [x, y, sample])[channel]);
                match mode {
                    Mode::MIN => samples.into_iter().fold(f64::MAX, f64::min),
                    Mode::MAX => samples.into_iter().fold(f64::MIN, f64::max),
                    Mode::AVERAGE if !source.format.is_integer() => samples.iter().sum::<f64>() / 4.0,
                    _ => samples[0],
                }
            });
            assert_near(&destination, [x, y, 0], expected, source.format.name);
        }
    }
}
