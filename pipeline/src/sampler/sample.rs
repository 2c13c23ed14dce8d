//! The instructions that use a sampler: sampling, gathering and querying the level of detail.

use ash::vk;
use reactor::{Bool, Float, Int, Var, do_while, if_else};

use super::blend::{Blender, Values};
use super::corners::{Corners, Tap};
use super::cube::{self, Face};
use super::filter;
use super::lod::{Line, Scale, nearest_level};
use super::operation::{Dim, Lod, Operands, Operation};
use super::prefetch::Layout;
use super::sparse::RESIDENT;
use super::state::Sampler;
use super::surface::Surface;
use super::view::View;
use super::wrap::{Axis, Filter};
use super::ycbcr;
use crate::format::Texel;

/// One instruction with its descriptors.
pub(super) struct Sampling<'a> {
    operation: &'a Operation,
    operands: &'a Operands,
    view: View,
    sampler: Sampler,
    active: Bool,
    face: Option<Face>,
}

impl<'a> Sampling<'a> {
    pub fn new(operation: &'a Operation, operands: &'a Operands, view: View, sampler: Sampler, active: Bool) -> Self {
        let direction = || std::array::from_fn(|axis| operands.coordinates[axis].as_float());
        let face = (operation.dim == Dim::Cube).then(|| Face::select(direction()));
        Sampling {
            operation,
            operands,
            view,
            sampler,
            active,
            face,
        }
    }

    fn seamless_face(&self) -> Option<Face> {
        self.face.filter(|_| !self.sampler.state.non_seamless)
    }

    fn axes(&self, offsets: Option<[Int; 3]>) -> Vec<Axis> {
        let coordinates = match self.face {
            Some(face) => face.coordinates().to_vec(),
            None => self.operands.coordinates[..self.operation.axes()]
                .iter()
                .map(|bits| bits.as_float())
                .collect(),
        };
        let state = self.sampler.state;
        let seamless = self.seamless_face().is_some();
        let axis = |(index, coordinate): (usize, Float)| Axis {
            coordinate,
            offset: offsets
                .map(|offsets| offsets[index])
                .filter(|offset| offset.as_constant() != Some(0)),
            mode: if seamless {
                vk::SamplerAddressMode::CLAMP_TO_EDGE
            } else {
                state.address[index]
            },
            normalized: !state.unnormalized,
            power_of_two: self.view.state.power_of_two,
        };
        coordinates.into_iter().enumerate().map(axis).collect()
    }

    fn offset(&self) -> Option<[Int; 3]> {
        self.operation.offset.then_some(self.operands.offsets[0])
    }

    /// The layer, or that of the first face of the cube.
    fn first_layer(&self) -> Int {
        if !self.operation.arrayed || self.operation.dim == Dim::D3 {
            return 0.into();
        }
        let layers = self.view.base.size[2];
        let step = if self.face.is_some() { 6 } else { 1 };
        let last = (layers.div_u(step) - 1).max_s(0).to_float_s();
        self.operands.coordinates[self.operation.axes()]
            .as_float()
            .clamp(0.0, last)
            .round_to_int()
            * step
    }

    /// The layer or face of a level that is addressed.
    fn slice(&self, level: &Surface) -> Surface {
        let layer = self.first_layer();
        level.advance(
            level.along(
                2,
                self.face
                    .map_or(layer, |face| (layer + face.index()).min_u(level.size[2] - 1)),
            ),
        )
    }

    fn blender(&self, channels: u8) -> Blender {
        let format = self.view.format.decoded();
        let state = self.sampler.state;
        let mut blender = Blender::new(format, channels);
        blender.reduction = state.reduction;
        if self.seamless_face().is_none() {
            blender.border = self
                .sampler
                .border(format, if self.face.is_some() { 2 } else { self.operation.axes() });
        }
        if self.operation.residency {
            blender.border = blender.border.map(|_| [RESIDENT.into(); 4]);
        }
        if let (true, Some(op)) = (self.operation.compare, state.compare) {
            let reference = self.operands.reference;
            let clamped = format
                .normalized_range()
                .map_or(reference, |(low, high)| reference.clamp(low, high));
            blender.compare = Some((op, clamped));
        }
        blender
    }

    fn scale(&self, source: Lod) -> Scale {
        let source = if self.sampler.state.unnormalized {
            Lod::Zero
        } else {
            source
        };
        Scale::new(
            self.operation,
            source,
            self.operands,
            self.face,
            &self.view,
            &self.sampler,
        )
    }

    fn least_lod(&self) -> Option<Float> {
        self.operation.min_lod.then_some(self.operands.min_lod)
    }

    fn filter(&self, scale: &Scale) -> Filter {
        let minified = || scale.clamped(&self.sampler, self.least_lod()).gt(0.0);
        match (self.sampler.state.mag_linear, self.sampler.state.min_linear) {
            _ if self.view.format.is_integer() => Filter::Nearest,
            (false, false) => Filter::Nearest,
            (true, true) => Filter::Linear,
            (false, true) => Filter::Mixed(minified()),
            (true, false) => Filter::Mixed(!minified()),
        }
    }

    /// The filtered colour.
    pub fn sample(&self, source: Lod) -> Texel {
        let scale = self.scale(source);
        let axes = self.axes(self.offset());
        let filter = self.filter(&scale);
        if self.view.format.is_ycbcr() {
            let conversion = self.sampler.state.ycbcr.unwrap_or_default();
            return ycbcr::sample(&self.view, &conversion, &axes, self.first_layer(), filter);
        }
        let channels = if self.sampler.state.ycbcr.is_some() {
            0xf
        } else {
            self.operation.channels
        };
        let blender = self.blender(self.view.sources(channels));
        let blender = if let Filter::Nearest = filter {
            blender
        } else {
            blender.for_linear()
        };
        let within = |level: &Surface, axes: &[Axis], layout| self.within_level(level, &blender, axes, filter, layout);
        let averaged = blender.reduction == vk::SamplerReductionMode::WEIGHTED_AVERAGE && !blender.format.is_integer();
        let stored = match scale.line.filter(|_| averaged) {
            Some(line) => {
                let sum =
                    |level: &Surface| self.sum_along(line, &blender, &axes, |axes, layout| within(level, axes, layout));
                let sums = self.across_levels(&scale, &blender.for_floats(), sum);
                blender.finish_totals(sums.iter().map(|sum| sum.as_float() / line.samples))
            }
            None => blender.finish(&self.across_levels(&scale, &blender, |level| within(level, &axes, Layout::Close))),
        };
        match self.sampler.state.ycbcr {
            Some(conversion) => ycbcr::convert(&self.view, &conversion, stored),
            None => self.view.swizzle(stored),
        }
    }

    /// The sum of evenly spaced samples, as floats. The loop runs as long as some lane has one left.
    fn sum_along(
        &self,
        line: Line,
        blender: &Blender,
        axes: &[Axis],
        at: impl FnOnce(&[Axis], Layout) -> Values,
    ) -> Values {
        let share = 1.0 / line.samples;
        let taken = Var::uniform(Float::from(0.0));
        let sums: Vec<Var<Int>> = blender.wanted().map(|_| Var::varying(0.into())).collect();
        do_while(|| {
            let index = taken.get();
            let distance = (index + 0.5).mul_add(share, -0.5);
            let moved = |(axis, extent): (&Axis, Float)| Axis {
                coordinate: extent.mul_add(distance, axis.coordinate),
                ..*axis
            };
            let axes: Vec<Axis> = axes.iter().zip(line.extent).map(moved).collect();
            let values = at(&axes, Layout::Stretched(index.to_int_s()));
            blender.accumulate(&sums, &values, index.lt(line.samples));
            taken.set(index + 1.0);
            (taken.get().lt(line.samples) & self.active).any()
        });
        sums.iter().map(|sum| blender.total(sum.get()).to_bits()).collect()
    }

    /// Filters one level or blends two. Both go through one copy of the code, and the second is skipped if it can be.
    fn across_levels(&self, scale: &Scale, blender: &Blender, within: impl FnOnce(&Surface) -> Values) -> Values {
        let view = &self.view;
        let state = self.sampler.state;
        if !view.state.mipmapped || state.base_level_only && !view.state.min_lod {
            return within(&view.base);
        }
        let level = scale.level(view, &self.sampler, self.least_lod());
        if !state.mip_linear || view.format.is_integer() {
            return within(&view.level(nearest_level(level).to_int_s(), scale.is_per_quad));
        }
        let fixed = (level * 256.0).round_to_int();
        let needs_second = ((fixed & 255).ne(0) & self.active).any();
        let level = Var::new(fixed >> 8, !fixed.is_uniform());
        let again = Var::uniform(needs_second);
        let history = [(); 4].map(|()| [(); 2].map(|()| Var::varying(Int::from(0))));
        let mut parts = 0;
        do_while(|| {
            let values = within(&view.level(level.get(), scale.is_per_quad));
            parts = values.len();
            for ([earlier, latest], value) in history.iter().zip(values) {
                earlier.set(latest.get());
                latest.set(value);
            }
            level.update(|level| (level + 1).min_s(view.level_count() - 1));
            let repeat = again.get();
            again.set(false);
            repeat
        });
        let [earlier, latest] =
            [0, 1].map(|age| history[..parts].iter().map(|pair| pair[age].get()).collect::<Values>());
        if_else(
            needs_second,
            || blender.blend_levels(&earlier, &latest, fixed),
            || latest.clone(),
        )
    }

    fn within_level(
        &self,
        level: &Surface,
        blender: &Blender,
        axes: &[Axis],
        filter: Filter,
        layout: Layout,
    ) -> Values {
        match (self.seamless_face(), filter) {
            (Some(face), Filter::Linear | Filter::Mixed(_)) => {
                let layers = [self.first_layer(), face.index()];
                let (corners, fractions) = cube::read_seamless(level, blender, axes, layers, filter);
                filter::blend_corners(blender, corners, fractions)
            }
            _ => filter::filter(
                &self.slice(level),
                blender,
                axes,
                filter,
                self.operation.prefetch.then_some(layout),
            ),
        }
    }

    /// One channel of the four texels that linear filtering of the first level would blend.
    pub fn gather(&self, channel: usize, separate_offsets: bool) -> Texel {
        let stored = match self.view.source(if self.operation.compare { 0 } else { channel }) {
            Ok(stored) => stored,
            Err(constant) => return [constant; 4],
        };
        let level = self.view.base;
        let blender = self.blender(1 << stored);
        let slice = self.slice(&level);
        let spans = |axes: &[Axis]| [0, 1].map(|axis| axes[axis].footprint(level.size[axis], Filter::Linear));
        let texel = if separate_offsets {
            self.operands.offsets.map(|offsets| {
                let [x, y] = spans(&self.axes(Some(offsets)));
                Tap::at(slice.first())
                    .step(&slice, 1, y.lower)
                    .step(&slice, 0, x.lower)
                    .read(&slice, &blender)[0]
            })
        } else {
            let axes = self.axes(self.offset());
            let corners = if let Some(face) = self.seamless_face() {
                cube::read_seamless(
                    &level,
                    &blender,
                    &axes,
                    [self.first_layer(), face.index()],
                    Filter::Linear,
                )
                .0
            } else {
                Corners::of_spans(&slice, &spans(&axes), false).read(&blender)
            };
            [2, 3, 1, 0].map(|corner| corners[corner][0])
        };
        texel.map(|value| self.view.min_lod().lt(1.0).select(value, 0))
    }

    /// The level that sampling would read, and the level of detail before clamping.
    pub fn query_lod(&self) -> Texel {
        let scale = self.scale(Lod::Implicit);
        let level = scale.level(&self.view, &self.sampler, None);
        let level = if self.sampler.state.mip_linear {
            level
        } else {
            nearest_level(level).abs()
        };
        [level.to_bits(), scale.lod.to_bits(), 0.into(), 0.into()]
    }
}
