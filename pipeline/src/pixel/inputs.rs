//! What a fragment shader reads: interpolated words, system values and input attachments.
//!
//! Primitives and vertices are loaded 16 bytes to a quad, and each word is then spread over its quad by a shuffle.

use std::mem::offset_of;

use compiler::Shader;
use compiler::ir::{Interpolation, Sampling, SystemValue, Word, WordSet};
use reactor::{Address, Bool, Float, Int, Long, if_else, lanes, load_quads};

use super::plan::{Figure, PixelState};
use super::{Covered, Group, PixelJob};
use crate::draw::{Constants, DrawArguments};
use crate::format::unpack;
use crate::lower::{InterpolationPoint, Stage};
use crate::raster::Primitive;
use crate::raster::scan::{displace, evaluate};
use crate::raster::tile::Pixels;
use crate::routine::field;
use crate::state::AttachmentMap;
use crate::vertex::layout::POSITION;
use crate::vertex::{VertexLayout, draw_value};

/// The first row of a [`Primitive`] that shading needs.
const FIRST_ROW: usize = offset_of!(Primitive, depth);
const ROWS: usize = (size_of::<Primitive>() - FIRST_ROW) / 16;

/// The quads in the lanes, with their primitives and vertices.
pub struct Quads {
    pub pixels: Pixels,
    /// Each lane's pixel: x in the low half, y in the high one.
    position: Int,
    layout: VertexLayout,
    rows: Vec<Int>,
    /// The slots of the three vertices, from the position on.
    slots: Vec<[Int; 3]>,
}

impl Quads {
    /// Loads one part of a bundle. What the shader does not use costs nothing.
    pub fn load(job: Long, group: Long, part: Int, state: &PixelState, shader: Option<&Shader>) -> Self {
        let count = lanes() / 4;
        let item = |offset: usize, size: usize, quad: usize| {
            group
                .at(offset + quad / 4 * size_of::<Group>() + quad % 4 * size)
                .at(part * (count * size) as u32)
                .invariant()
        };
        let whole = group.at(offset_of!(Group, whole)).invariant().load::<Int>().ne(0) | (count == 1);
        let planes: Long = field!(job, PixelJob, planes).load();
        let pixels = (0..count).map(|quad| planes.at(item(offset_of!(Group, offsets), 2, quad).load_bytes(2)));

        let positions: Vec<_> = (0..count)
            .map(|quad| item(offset_of!(Group, positions), 4, quad & !3))
            .collect();
        let corners = match count {
            1 => positions[0].load(),
            _ => load_quads::<Int>(&positions).shuffle(|lane| (lane & !15) + lane / 4 % 4),
        };
        let position = corners + Int::from_fn(|lane| (lane & 1 | (lane & 2) << 15) as i32);

        let layout = state.vertex_layout(shader);
        let load = |quad: fn(usize) -> usize| {
            let primitive = |index| item(offset_of!(Group, primitives), 8, quad(index)).load::<Long>();
            let primitives: Vec<Long> = (0..count).map(primitive).collect();
            let load = |address: &dyn Fn(Long) -> Address| {
                load_quads::<Int>(
                    &primitives
                        .iter()
                        .map(|&primitive| address(primitive).invariant())
                        .collect::<Vec<_>>(),
                )
            };
            let vertex = |primitive: Long, corner: usize| {
                primitive
                    + primitive
                        .at(offset_of!(Primitive, vertices) + corner * 4)
                        .invariant()
                        .load::<Int>()
                        .extend_s()
            };
            let rows = (0..ROWS).map(|row| load(&|primitive| primitive.at(FIRST_ROW + row * 16)));
            let slots = (POSITION..layout.stride()).step_by(16);
            let slots = slots.map(|slot| [0, 1, 2].map(|corner| load(&|primitive| vertex(primitive, corner).at(slot))));
            (rows.collect::<Vec<_>>(), slots.collect::<Vec<_>>())
        };
        let (rows, slots) = if_else(whole, || load(|quad| quad & !3), || load(|quad| quad));
        Self {
            pixels: Pixels::quads(pixels.collect(), whole),
            position,
            layout,
            rows,
            slots,
        }
    }

    /// The word at a byte offset of each lane's primitive.
    fn primitive_word(&self, offset: usize) -> Int {
        spread(self.rows[(offset - FIRST_ROW) / 16], offset as u32)
    }

    fn plane(&self, offset: usize) -> [Float; 3] {
        [0, 4, 8].map(|word| self.primitive_word(offset + word).as_float())
    }

    fn slot(&self, offset: u32) -> [Int; 3] {
        self.slots[((offset - POSITION) / 16) as usize]
    }

    /// [`Primitive::flags`].
    pub fn flags(&self) -> Int {
        self.primitive_word(offset_of!(Primitive, flags))
    }

    /// The centre of each lane's pixel, from its primitive's origin.
    fn centre(&self) -> [Float; 2] {
        let distance = self.position.sub16(self.primitive_word(offset_of!(Primitive, origin)));
        [distance.sign_extend(16), distance.shr_s(16)].map(Int::to_float_s)
    }
}

/// The word of each quad's slot that a byte offset names.
fn spread(slot: Int, offset: u32) -> Int {
    slot.shuffle_quads([offset as usize / 4 % 4; 4])
}

impl PixelState {
    /// The part of the vertices' layout that the pixel routine reads.
    fn vertex_layout(&self, shader: Option<&Shader>) -> VertexLayout {
        VertexLayout::new(
            &shader.map(|shader| shader.info().inputs).unwrap_or_default(),
            &WordSet::default(),
        )
    }
}

/// The fragment shader's view of its quads.
pub struct Inputs<'a> {
    pub quads: &'a Quads,
    state: &'a PixelState,
    shader: Option<&'a Shader>,
    draw: Long,
    job: Long,
    pub(super) coverage: Vec<Covered>,
    /// Words that are interpolated already, and where they are.
    pub relayed: Vec<(Word, Address)>,
}

impl<'a> Inputs<'a> {
    /// `coverage` has the samples that the invocations stand for.
    pub(super) fn new(
        quads: &'a Quads,
        state: &'a PixelState,
        shader: Option<&'a Shader>,
        draw: Long,
        job: Long,
        coverage: Vec<Covered>,
    ) -> Self {
        Self {
            quads,
            state,
            shader,
            draw,
            job,
            coverage,
            relayed: Vec::new(),
        }
    }

    /// A sample's distance from the centre of its pixel.
    fn sample_offset(&self, sample: Int) -> [Float; 2] {
        let samples = &self.state.samples;
        [0, 1].map(|axis| {
            let nibbles = samples
                .locations
                .iter()
                .rev()
                .fold(0u32, |all, at| all << 4 | u32::from(at[axis] & 15));
            ((Int::from(nibbles) >> ((sample & 7) << 2) & 15) - 8).to_float_s() * (1.0 / 16.0)
        })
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
        let centre = self.quads.centre();
        match offset.map(Float::as_constant) {
            [Some(x), Some(y)] => displace(centre, [x, y]),
            _ => [centre[0] + offset[0], centre[1] + offset[1]],
        }
    }

    fn plane_at(&self, plane: usize, offset: [Float; 2]) -> Float {
        evaluate(self.quads.plane(plane), self.at(offset))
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
            [offset_of!(Primitive, weight1), offset_of!(Primitive, inverse_w)].map(|at| self.quads.plane(at));
        let first = std::array::from_fn(|part| both[part] - second[part]);
        [first, second].into_iter().fold(across, |coverage, weight| {
            let distance =
                evaluate(weight, self.quads.centre()) / weight[1].mul_add(weight[1], weight[2] * weight[2]).sqrt();
            coverage * (distance + 0.5).clamp(0.0, 1.0)
        })
    }

    fn word_at(&self, word: Word, how: Interpolation, at: [Float; 2]) -> Int {
        if word == Word::PRIMITIVE_ID && !self.state.id_in_vertices {
            return self.quads.primitive_word(offset_of!(Primitive, id));
        }
        let Some(offset) = self.quads.layout.offset(word) else {
            return 0.into();
        };
        let slot = self.quads.slot(offset);
        if how.flat || self.state.figure == Figure::Point {
            return spread(slot[if how.flat && self.state.provoking_last { 2 } else { 0 }], offset);
        }
        let mut corners = [(1, offset_of!(Primitive, weight1)), (2, offset_of!(Primitive, weight2))].into_iter();
        let corners = corners
            .by_ref()
            .take(if self.state.figure == Figure::SmoothLine { 1 } else { 2 });
        let value = corners.fold(spread(slot[0], offset).as_float(), |value, (corner, plane)| {
            let w = if how.no_perspective {
                spread(self.quads.slot(POSITION)[corner], POSITION + 12).as_float()
            } else {
                1.0 / self.plane_at(offset_of!(Primitive, inverse_w), at)
            };
            let change = spread((slot[corner].as_float() - slot[0].as_float()).to_bits(), offset).as_float();
            (self.plane_at(plane, at) * w).mul_add(change, value)
        });
        value.to_bits()
    }

    fn interpolation(&self, word: Word) -> Interpolation {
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
                let pixel = if axis == 0 {
                    self.quads.position & 0xffff
                } else {
                    self.quads.position >> 16
                };
                (pixel.to_float_s() + (own[usize::from(axis)] + 0.5)).to_bits()
            }
            SystemValue::FragCoord(2) => plane(offset_of!(Primitive, depth)),
            SystemValue::FragCoord(_) => plane(offset_of!(Primitive, inverse_w)),
            SystemValue::PointCoord(0) => plane(offset_of!(Primitive, weight1)),
            SystemValue::PointCoord(_) => plane(offset_of!(Primitive, weight2)),
            SystemValue::FrontFacing => !self.quads.flags() & Primitive::BACK_FACING,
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
        if let Some((_, place)) = self.relayed.iter().find(|(relayed, _)| *relayed == word) {
            return place.load();
        }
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
        let read = |sample: Int| unpack(planes.format, &self.quads.pixels.load(planes, sample));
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
