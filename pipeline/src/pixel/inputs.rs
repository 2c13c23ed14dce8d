//! What a fragment shader reads: interpolated words, system values and input attachments.

use std::mem::offset_of;

use compiler::Shader;
use compiler::ir::{Interpolation, Sampling, SystemValue, Word, WordSet};
use reactor::{Bool, Float, Int, Long, if_else};

use super::plan::{Figure, PixelState};
use super::{Covered, PixelJob};
use crate::draw::{Constants, DrawArguments};
use crate::format::unpack;
use crate::lower::{InterpolationPoint, Stage};
use crate::raster::Primitive;
use crate::raster::fragments::{Fragments, displace, evaluate};
use crate::routine::field;
use crate::state::AttachmentMap;
use crate::vertex::layout::POSITION;
use crate::vertex::{VertexLayout, draw_value, word_offset};

/// The fragment shader's view of its fragments.
pub struct Inputs<'a> {
    pub fragments: &'a Fragments,
    state: &'a PixelState,
    shader: Option<&'a Shader>,
    /// The part of the vertices' layout that the pixel routine reads.
    layout: VertexLayout,
    draw: Long,
    job: Long,
    pub(super) coverage: Vec<Covered>,
    /// [`Inputs::weights`] where the invocations are.
    own_weights: Option<[Float; 2]>,
}

impl<'a> Inputs<'a> {
    /// `coverage` has the samples that the invocations stand for.
    pub(super) fn new(
        fragments: &'a Fragments,
        state: &'a PixelState,
        shader: Option<&'a Shader>,
        draw: Long,
        job: Long,
        coverage: Vec<Covered>,
    ) -> Self {
        let words = shader.map(|shader| shader.info().inputs).unwrap_or_default();
        let mut inputs = Self {
            fragments,
            state,
            shader,
            layout: VertexLayout::new(&words, &WordSet::default()),
            draw,
            job,
            coverage,
            own_weights: None,
        };
        let own = inputs.own_offset();
        let unscaled = inputs.screen_weights(own);
        inputs.own_weights = Some(if_else(fragments.has_unit_w(), || unscaled, || inputs.weights(own)));
        inputs
    }

    /// The weights of vertices 1 and 2 over `w`, at a distance from the centre of the pixel.
    fn screen_weights(&self, offset: [Float; 2]) -> [Float; 2] {
        [offset_of!(Primitive, weight1), offset_of!(Primitive, weight2)].map(|plane| self.plane_at(plane, offset))
    }

    /// The weights of vertices 1 and 2 in perspective.
    fn weights(&self, offset: [Float; 2]) -> [Float; 2] {
        if let Some(weights) = self.own_weights.filter(|_| offset == self.own_offset()) {
            return weights;
        }
        let w = 1.0 / self.plane_at(offset_of!(Primitive, inverse_w), offset);
        self.screen_weights(offset).map(|weight| weight * w)
    }

    /// A sample's distance from the centre of its pixel.
    pub(super) fn sample_offset(&self, sample: Int) -> [Float; 2] {
        let location = self.state.samples.location(sample);
        location.map(|sixteenths| (sixteenths - 8).to_float_s() * (1.0 / 16.0))
    }

    /// Where the invocation is, from the centre of its pixel.
    fn own_offset(&self) -> [Float; 2] {
        if self.state.per_sample {
            self.sample_offset(self.coverage[0].sample)
        } else {
            [0.0.into(); 2]
        }
    }

    /// The centre if all samples are covered or none is, else the first covered sample.
    fn centroid_offset(&self) -> [Float; 2] {
        if self.coverage.len() == 1 {
            return self.own_offset();
        }
        let all = self
            .coverage
            .iter()
            .fold(Bool::from(true), |all, covered| all & covered.lanes);
        self.coverage.iter().rev().fold([0.0.into(); 2], |offset, covered| {
            let sample = self.sample_offset(covered.sample);
            [0, 1].map(|axis| (covered.lanes & !all).select(sample[axis], offset[axis]))
        })
    }

    fn at(&self, offset: [Float; 2]) -> [Float; 2] {
        let centre = self.fragments.centre();
        match offset.map(Float::as_constant) {
            [Some(x), Some(y)] => displace(centre, [x, y]),
            _ => [centre[0] + offset[0], centre[1] + offset[1]],
        }
    }

    fn plane_at(&self, plane: usize, offset: [Float; 2]) -> Float {
        evaluate(self.fragments.plane(plane), self.at(offset))
    }

    /// The primitive's depth at a sample.
    pub fn depth_at(&self, sample: Int) -> Float {
        self.plane_at(offset_of!(Primitive, depth), self.sample_offset(sample))
    }

    /// How much of each pixel a smooth line covers.
    pub fn line_coverage(&self) -> Float {
        let reach: Float = field!(
            field!(self.draw, DrawArguments, constants).load::<Long>(),
            Constants,
            line_reach
        )
        .load();
        let across = (reach - self.plane_at(offset_of!(Primitive, weight2), [0.0.into(); 2]).abs()).clamp(0.0, 1.0);
        // The weight of each vertex is zero at the other end.
        let [second, both] =
            [offset_of!(Primitive, weight1), offset_of!(Primitive, inverse_w)].map(|at| self.fragments.plane(at));
        let first = std::array::from_fn(|part| both[part] - second[part]);
        [first, second].into_iter().fold(across, |coverage, weight| {
            let distance =
                evaluate(weight, self.fragments.centre()) / weight[1].mul_add(weight[1], weight[2] * weight[2]).sqrt();
            coverage * (distance + 0.5).clamp(0.0, 1.0)
        })
    }

    fn word_at(&self, word: Word, how: Interpolation, at: [Float; 2]) -> Int {
        if word == Word::PRIMITIVE_ID && !self.state.id_in_vertices {
            return self.fragments.primitive_word(offset_of!(Primitive, id));
        }
        if let Some(vertex) = word.weighted_vertex() {
            return self.barycentrics(how, at)[vertex].to_bits();
        }
        let Some(offset) = self.layout.offset(word) else {
            return 0.into();
        };
        let fragments = self.fragments;
        if how.flat || self.state.figure == Figure::Point {
            return fragments.vertex_word(if how.flat && self.state.provoking_last { 2 } else { 0 }, offset);
        }
        let weights = self.weights_for(how, at);
        let corners = 1..if self.state.figure == Figure::SmoothLine { 2 } else { 3 };
        let first = fragments.vertex_word(0, offset).as_float();
        let value = corners.zip(weights).fold(first, |value, (corner, weight)| {
            weight.mul_add(fragments.change(corner, offset), value)
        });
        value.to_bits()
    }

    /// The weights of vertices 1 and 2 in an input that is not flat.
    fn weights_for(&self, how: Interpolation, at: [Float; 2]) -> [Float; 2] {
        if !how.no_perspective {
            return self.weights(at);
        }
        let w = |corner| self.fragments.vertex_word(corner, POSITION + 12).as_float();
        let [second, third] = self.screen_weights(at);
        [second * w(1), third * w(2)]
    }

    /// The weights of all three vertices.
    fn barycentrics(&self, how: Interpolation, at: [Float; 2]) -> [Float; 3] {
        let [second, third] = match self.state.figure {
            Figure::Point => [0.0.into(); 2],
            Figure::SmoothLine => [self.weights_for(how, at)[0], 0.0.into()],
            Figure::Line | Figure::Triangle => self.weights_for(how, at),
        };
        [1.0 - second - third, second, third]
    }

    pub(super) fn interpolation(&self, word: Word) -> Interpolation {
        self.shader
            .map(|shader| shader.info().interpolation_of(word))
            .unwrap_or_default()
    }
}

impl Stage for Inputs<'_> {
    fn system_value(&mut self, value: SystemValue) -> Int {
        let own = self.own_offset();
        let plane = |plane| self.plane_at(plane, own).to_bits();
        match value {
            SystemValue::FragCoord(axis @ (0 | 1)) => {
                let axis = usize::from(axis);
                (self.fragments.position()[axis] + (own[axis] + 0.5)).to_bits()
            }
            SystemValue::FragCoord(2) => plane(offset_of!(Primitive, depth)),
            SystemValue::FragCoord(_) => plane(offset_of!(Primitive, inverse_w)),
            SystemValue::PointCoord(0) => plane(offset_of!(Primitive, weight1)),
            SystemValue::PointCoord(_) => plane(offset_of!(Primitive, weight2)),
            SystemValue::FrontFacing => !self.fragments.flags() & Primitive::BACK_FACING,
            SystemValue::SampleId => self.coverage[0].sample,
            SystemValue::SamplePosition(axis) => {
                (self.sample_offset(self.coverage[0].sample)[usize::from(axis & 1)] + 0.5).to_bits()
            }
            SystemValue::SampleMask => {
                let bit = |covered: &Covered| covered.lanes.select(Int::from(1) << covered.sample, 0);
                self.coverage.iter().fold(0.into(), |mask, covered| mask | bit(covered))
            }
            _ => draw_value(self.draw, value),
        }
    }

    fn input(&mut self, word: Word) -> Int {
        let how = self.interpolation(word);
        self.word_at(
            word,
            how,
            if how.sampling == Sampling::Centroid {
                self.centroid_offset()
            } else {
                self.own_offset()
            },
        )
    }

    fn input_at(&mut self, vertex: Int, first: Word, index: Int) -> Int {
        let offset = word_offset(first, index, |word| self.layout.offset(word));
        offset.map_or(0.into(), |offset| self.fragments.chosen_vertex_word(vertex, offset))
    }

    fn interpolate(&mut self, word: Word, place: InterpolationPoint) -> Float {
        let at = match place {
            InterpolationPoint::Centroid => self.centroid_offset(),
            InterpolationPoint::Sample(sample) => self.sample_offset(sample),
            InterpolationPoint::Offset(x, y) => [x, y],
        };
        self.word_at(word, self.interpolation(word), at).as_float()
    }

    fn read_attachment(&mut self, index: Option<u32>, is_integer: bool, sample: Option<Int>) -> Option<[Int; 4]> {
        let index = index.unwrap_or(AttachmentMap::NO_INDEX.into());
        // Depth and stencil may share an index.
        let named = self.state.inputs.iter().filter(|input| u32::from(input.0) == index);
        let planes = named
            .map(|input| input.1)
            .find(|planes| planes.format.is_integer() == is_integer)?;
        let read = |sample: Int| unpack(planes.format, &self.fragments.pixels.load(planes, sample));
        let last = self.state.samples.count - 1;
        Some(match sample.unwrap_or(0.into()) {
            sample if sample.is_uniform() => read(sample.min_u(last)),
            sample => (1..=last).fold(read(0.into()), |texel, other| {
                let candidate = read(other.into());
                std::array::from_fn(|channel| sample.eq(other).select(candidate[channel], texel[channel]))
            }),
        })
    }

    fn attachment_layer(&mut self) -> Int {
        field!(self.job, PixelJob, layer).load()
    }
}
