//! Sampling as the specification's chapter on image operations states it, in doubles.

use ash::vk::{self, SamplerAddressMode as Mode};

use super::{Image, Lane};
use crate::sampler::{Dim, Lod, Method, Operation, SamplerExtras};

pub struct Reference<'a> {
    pub image: &'a Image,
    pub operation: Operation,
    pub sampler: vk::SamplerCreateInfo<'static>,
    pub extras: SamplerExtras,
}

/// The face, and the coordinates on it from 0 to 1.
fn project([x, y, z]: [f64; 3]) -> (i64, [f64; 2]) {
    let (face, s, t, major) = match () {
        () if z.abs() >= x.abs().max(y.abs()) => {
            if z > 0.0 {
                (4, x, -y, z)
            } else {
                (5, -x, -y, z)
            }
        }
        () if y.abs() >= x.abs() => {
            if y > 0.0 {
                (2, x, z, y)
            } else {
                (3, x, -z, y)
            }
        }
        () => {
            if x > 0.0 {
                (0, -z, -y, x)
            } else {
                (1, z, -y, x)
            }
        }
    };
    (face, [s, t].map(|across| 0.5 * across / major.abs() + 0.5))
}

fn wrap(mode: Mode, index: i64, size: i64) -> Option<i64> {
    let mirror = |index: i64| if index >= 0 { index } else { -1 - index };
    match mode {
        Mode::REPEAT => Some(index.rem_euclid(size)),
        Mode::MIRRORED_REPEAT => Some(size - 1 - mirror(index.rem_euclid(2 * size) - size)),
        Mode::CLAMP_TO_EDGE => Some(index.clamp(0, size - 1)),
        Mode::CLAMP_TO_BORDER => (0..size).contains(&index).then_some(index),
        _ => Some(mirror(index).min(size - 1)),
    }
}

impl Reference<'_> {
    fn axes(&self) -> usize {
        if self.operation.dim == Dim::Cube {
            2
        } else {
            self.operation.axes()
        }
    }

    fn is_seamless(&self) -> bool {
        self.operation.dim == Dim::Cube && self.sampler.flags.is_empty()
    }

    fn cube_texel(&self, level: usize, [x, y, layer]: [i64; 3]) -> [f64; 4] {
        let size = self.image.size(level)[0];
        let inside = [x, y].map(|index| index.clamp(0, size - 1));
        if inside[0] != x && inside[1] != y {
            let three = [[x, inside[1]], [inside[0], y], inside].map(|[x, y]| self.cube_texel(level, [x, y, layer]));
            return std::array::from_fn(|channel| three.iter().map(|texel| texel[channel] / 3.0).sum());
        }
        let [s, t] = [x, y].map(|index| ((2 * index + 1 - size) as f64 / size as f64).clamp(-1.0001, 1.0001));
        let directions = [
            [1.0, -t, -s],
            [-1.0, -t, s],
            [s, 1.0, t],
            [s, -1.0, -t],
            [s, -t, 1.0],
            [-s, -t, -1.0],
        ];
        let (face, place) = project(directions[layer as usize % 6]);
        let [x, y] = place.map(|at| (at * size as f64) as i64);
        self.image.texel(level, [x, y, layer / 6 * 6 + face])
    }

    fn texel(&self, lane: &Lane, level: usize, mut index: [i64; 3]) -> [f64; 4] {
        if self.is_seamless() {
            return self.cube_texel(level, index);
        }
        let modes = [
            self.sampler.address_mode_u,
            self.sampler.address_mode_v,
            self.sampler.address_mode_w,
        ];
        let inside = (0..self.axes()).try_for_each(|axis| {
            let offset = if self.operation.offset {
                lane.offset[axis].into()
            } else {
                0
            };
            wrap(modes[axis], index[axis] + offset, self.image.size(level)[axis]).map(|wrapped| index[axis] = wrapped)
        });
        let border = |channel: usize| match self.image.format.has_channel(channel) {
            true => f32::from_bits(self.extras.custom_border[channel]).into(),
            false => f64::from(channel == 3),
        };
        let mut texel = inside.map_or(std::array::from_fn(border), |()| self.image.texel(level, index));
        if self.operation.compare {
            texel[0] = f64::from(f64::from(lane.reference) < texel[0]);
        }
        texel
    }

    /// The position in a level's texels, with the layer as the last element of an image that is not 3D.
    fn position(&self, lane: &Lane, level: usize) -> [f64; 3] {
        let given = lane.coordinates.map(|bits| f64::from(f32::from_bits(bits)));
        let size = self.image.size(level);
        let layer = |count: i64| {
            given[self.operation.axes()]
                .round_ties_even()
                .clamp(0.0, count as f64 - 1.0)
        };
        let mut position = [0.0, 0.0, if self.operation.arrayed { layer(size[2]) } else { 0.0 }];
        position[..self.axes()].copy_from_slice(&given[..self.axes()]);
        if self.operation.dim == Dim::Cube {
            let (face, [s, t]) = project([given[0], given[1], given[2]]);
            position = [
                s,
                t,
                face as f64
                    + if self.operation.arrayed {
                        6.0 * layer(size[2] / 6)
                    } else {
                        0.0
                    },
            ];
        }
        (0..self.axes()).for_each(|axis| position[axis] *= size[axis] as f64);
        position
    }

    /// Texels and their weights, with x changing fastest.
    fn footprint(&self, lane: &Lane, level: usize, filter: vk::Filter) -> Vec<([f64; 4], f64)> {
        let position = self.position(lane, level);
        if filter == vk::Filter::NEAREST {
            return vec![(self.texel(lane, level, position.map(|at| at.floor() as i64)), 1.0)];
        }
        let corner = |corner: usize| {
            let mut index = position.map(|at| at as i64);
            let mut weight = 1.0;
            for axis in 0..self.axes() {
                let at = ((position[axis] - 0.5) * 256.0).round() / 256.0;
                let upper = corner >> axis & 1;
                index[axis] = at.floor() as i64 + upper as i64;
                weight *= [1.0 - (at - at.floor()), at - at.floor()][upper];
            }
            (self.texel(lane, level, index), weight)
        };
        (0..1 << self.axes()).map(corner).collect()
    }

    /// The level of detail from explicit gradients, by moving a little way along them.
    fn gradient_lod(&self, lane: &Lane) -> f64 {
        let given = [0, 1, 2].map(|axis| f64::from(f32::from_bits(lane.coordinates[axis])));
        let length = |gradient: [f32; 3]| {
            let mut change = gradient.map(f64::from);
            if self.operation.dim == Dim::Cube {
                let moved = project([0, 1, 2].map(|axis| given[axis] + 1e-7 * change[axis])).1;
                (0..2).for_each(|axis| change[axis] = (moved[axis] - project(given).1[axis]) * 1e7);
            }
            (0..self.axes())
                .map(|axis| (change[axis] * self.image.size(0)[axis] as f64).powi(2))
                .sum::<f64>()
                .sqrt()
        };
        length(lane.gradients[0]).max(length(lane.gradients[1])).log2()
    }

    /// The result, or `None` if it hinges on the rounding of the level of detail.
    pub fn sample(&self, lane: &Lane) -> Option<[f64; 4]> {
        let lod = match self.operation.method {
            Method::Gather { channel, .. } => {
                let corners = self.footprint(lane, 0, vk::Filter::LINEAR);
                return Some([2, 3, 1, 0].map(|corner| corners[corner].0[usize::from(channel)]));
            }
            Method::Sample(Lod::Gradients) => self.gradient_lod(lane),
            _ => f32::from_bits(lane.lod).into(),
        } + f64::from(self.sampler.mip_lod_bias);
        if (2.0 * lod - (2.0 * lod).round()).abs() < 0.02 {
            return None;
        }
        let lod = lod.clamp(self.sampler.min_lod.into(), self.sampler.max_lod.into());
        let filter = if lod <= 0.0 {
            self.sampler.mag_filter
        } else {
            self.sampler.min_filter
        };
        let level = lod.clamp(0.0, self.image.levels.len() as f64 - 1.0);
        let level = if self.sampler.mipmap_mode == vk::SamplerMipmapMode::NEAREST {
            (level - 0.5).ceil()
        } else {
            level
        };
        let levels = [(level.floor(), 1.0 - level.fract()), (level.ceil(), level.fract())];
        let scaled = |(level, share): (f64, f64)| {
            self.footprint(lane, level as usize, filter)
                .into_iter()
                .map(move |(texel, weight)| (texel, weight * share))
        };
        let taps: Vec<_> = levels.into_iter().flat_map(scaled).filter(|tap| tap.1 > 0.0).collect();
        Some(std::array::from_fn(|channel| match self.extras.reduction {
            vk::SamplerReductionMode::MIN => taps.iter().map(|tap| tap.0[channel]).fold(f64::MAX, f64::min),
            vk::SamplerReductionMode::MAX => taps.iter().map(|tap| tap.0[channel]).fold(f64::MIN, f64::max),
            _ => taps.iter().map(|tap| tap.0[channel] * tap.1).sum(),
        }))
    }
}
