//! Clipping, and the way of all primitives that the vector set-up does not take: smooth and stippled lines, triangles
//! that are drawn as points, and primitives that choose a viewport.
//!
//! Clipping makes no vertices. A corner carries the weights of the original vertices, which the planes of its
//! primitive then interpolate.
//!
//! The sides of the view volume cut nothing; the scissor does that, pixel by pixel. So a wide point or line slides out
//! of the viewport, and does not vanish when its centre leaves.

use ash::vk;
use compiler::ir::{DISTANCES, Word};
use pipeline::draw::{GUARD_BAND, SUBPIXELS, Viewport};
use pipeline::pixel::plan::Figure;
use pipeline::raster::Primitive;
use pipeline::vertex::Outcode;
use pipeline::vertex::layout::POSITION;
use smallvec::SmallVec;

use super::figures::{Corner, Pen};
use crate::render::link::{Program, Rasterizer};
use crate::render::queue::QueuedDraw;
use crate::render::source::{Stream, Vertex};

/// Clipping cuts this many pixels outside the guard band, so that it never cuts an edge whose other triangle was not
/// sent here.
const MARGIN: f32 = 100.0;
/// The least `w` of a corner.
const LEAST_W: f64 = 1e-30;

/// A point of a primitive in clip space.
#[derive(Clone, Copy)]
struct Point {
    position: [f64; 4],
    /// Of vertices 1 and 2.
    weights: [f64; 2],
}

impl Point {
    /// Where a distance that is `inside` here and `outside` at `other` is zero. Both triangles of an edge compute this
    /// from the same end.
    fn toward(self, other: Point, inside: f64, outside: f64) -> Point {
        let part = inside / (inside - outside);
        let mix = |a: f64, b: f64| a + (b - a) * part;
        Point {
            position: std::array::from_fn(|axis| mix(self.position[axis], other.position[axis])),
            weights: std::array::from_fn(|index| mix(self.weights[index], other.weights[index])),
        }
    }
}

/// A linear function of a point that is not negative in what is kept.
struct Boundary {
    position: [f64; 4],
    weights: [f64; 2],
    constant: f64,
}

impl Boundary {
    fn of_position(position: [f64; 4]) -> Self {
        Self {
            position,
            weights: [0.0; 2],
            constant: 0.0,
        }
    }

    fn distance(&self, point: &Point) -> f64 {
        let terms = self
            .position
            .iter()
            .zip(point.position)
            .chain(self.weights.iter().zip(point.weights));
        terms.fold(self.constant, |sum, (factor, value)| sum + factor * value)
    }
}

/// The weights of the original vertices.
const ORIGINALS: [[f64; 2]; 3] = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];

/// Turns primitives of one draw into records.
pub struct Clipper<'a> {
    program: &'a Program,
    viewports: &'a [Viewport],
    figure: Figure,
    /// The outcodes that send a primitive through [`Clipper::clip`] if one of its vertices has them.
    cutting: Outcode,
    /// Byte offsets in a vertex.
    clip_distances: SmallVec<[u32; 8]>,
    point_size: Option<u32>,
    viewport_index: Option<u32>,
    /// The end of the last line, and how far the stipple pattern has got there.
    stipple: (Option<Vertex>, f64),
    /// The polygon that is being cut, and room for the next.
    polygons: [Vec<Point>; 2],
    corners: Vec<Corner>,
    records: Vec<(Primitive, [Vertex; 3])>,
}

impl<'a> Clipper<'a> {
    pub fn new(draw: &'a QueuedDraw, rasterizer: &Rasterizer) -> Self {
        let program = &*draw.program;
        let written = |word| {
            program
                .layout
                .offset(word)
                .filter(|_| program.last.info().outputs.contains(word))
        };
        Self {
            program,
            viewports: &draw.window.viewports,
            figure: rasterizer.figure,
            cutting: if rasterizer.figure == Figure::Point {
                !Outcode::SIDES
            } else {
                Outcode::all()
            },
            clip_distances: (0..DISTANCES)
                .filter_map(|index| written(Word::CLIP_DISTANCE.plus(index)))
                .collect(),
            point_size: written(Word::POINT_SIZE),
            viewport_index: written(Word::VIEWPORT_INDEX),
            stipple: (None, 0.0),
            polygons: Default::default(),
            corners: Vec::new(),
            records: Vec::new(),
        }
    }

    /// The records of one primitive, each with the vertices that it refers to.
    pub fn run(&mut self, stream: &Stream, index: usize) -> &[(Primitive, [Vertex; 3])] {
        self.records.clear();
        let count = stream.per_primitive;
        let vertices = [0, 1, 2].map(|corner| stream.vertex(index, corner.min(count - 1)));
        let shared = |offset: u32| {
            vertices
                .iter()
                // SAFETY: the offset comes from the vertex's layout, and its arena lasts until the tiles have run.
                .fold(0xff, |flags, vertex| flags & unsafe { vertex.word(offset) })
        };
        if shared(0) & self.program.constants.hiding_outcodes | shared(4) != 0 {
            return &[];
        }
        let provoking = vertices[if self.program.provoking_last { 2 } else { 0 }];
        // SAFETY: the offset comes from the vertex's layout, and its arena lasts until the tiles have run.
        let chosen = self
            .viewport_index
            .map_or(0, |word| unsafe { provoking.word(word) } as usize);
        let chosen = if chosen < self.viewports.len() { chosen } else { 0 };
        let viewport = &self.viewports[chosen];

        self.corners.clear();
        // SAFETY: the offset comes from the vertex's layout, and its arena lasts until the tiles have run.
        let is_uncut = |vertex: &Vertex| unsafe { vertex.word(0) } & self.cutting.bits() == 0;
        if self.viewport_index.is_none() && vertices.iter().all(is_uncut) {
            self.corners.extend(
                vertices[..count]
                    .iter()
                    .zip(ORIGINALS)
                    .map(|(&vertex, weights)| projected(vertex, weights)),
            );
        } else {
            self.clip(&vertices[..count], viewport);
        }
        let corners = &self.corners[..];
        if corners.len() < count {
            return &[];
        }
        let mut pen = Pen::new(self.program, viewport, chosen);
        if count == 3 && !pen.face(corners) {
            return &[];
        }
        let size = |vertex: Vertex| {
            self.point_size
                // SAFETY: the offset comes from the vertex's layout, and its arena lasts until the tiles have run.
                .map_or(1.0, |word| f32::from_bits(unsafe { vertex.word(word) }))
        };
        let records = &mut self.records;
        let mut keep = |primitive| records.push((primitive, vertices));
        match self.figure {
            Figure::Triangle => corners[1..]
                .windows(2)
                .filter_map(|two| pen.triangle([corners[0], two[0], two[1]]))
                .for_each(keep),
            Figure::Point => {
                for corner in corners {
                    let own = ORIGINALS.iter().position(|&weights| weights == corner.weights);
                    let Some(vertex) = own.map(|own| vertices[own]) else {
                        continue;
                    };
                    // A point may overhang the viewport, but one that is beside it must not land in a neighbouring view.
                    // SAFETY: the offset comes from the vertex's layout, and its arena lasts until the tiles have run.
                    let pen = if unsafe { vertex.word(0) } & Outcode::SIDES.bits() == 0 {
                        pen
                    } else {
                        pen.confined_to(viewport)
                    };
                    records.extend(
                        pen.point(*corner, size(vertex))
                            .map(|primitive| (primitive, [vertex, vertex, provoking])),
                    );
                }
            }
            Figure::Line | Figure::SmoothLine if count == 2 => {
                let joined = self.stipple.0 == Some(vertices[0])
                    && (self.program.topology.is_strip() || self.program.geometry.is_some());
                let start = if joined { self.stipple.1 } else { 0.0 };
                let end = pen.line(
                    [corners[0], corners[1]],
                    self.figure == Figure::SmoothLine,
                    start,
                    &mut keep,
                );
                self.stipple = (Some(vertices[1]), end);
            }
            Figure::Line | Figure::SmoothLine => {
                let edges = (0..corners.len()).map(|from| [corners[from], corners[(from + 1) % corners.len()]]);
                edges.fold(0.0, |start, ends| pen.line(ends, false, start, &mut keep));
            }
        }
        &self.records
    }

    /// Lists the corners of what is left of a primitive.
    fn clip(&mut self, vertices: &[Vertex], viewport: &Viewport) {
        // SAFETY: the offset comes from the vertex's layout, and its arena lasts until the tiles have run.
        let float = |vertex: Vertex, offset: u32| f64::from(f32::from_bits(unsafe { vertex.word(offset) }));
        let point = |(&vertex, weights)| Point {
            position: [0, 4, 8, 12].map(|axis| float(vertex, POSITION + axis)),
            weights,
        };
        let clips_depth = self.clips_depth();
        let [polygon, spare] = &mut self.polygons;
        polygon.clear();
        polygon.extend(vertices.iter().zip(ORIGINALS).map(point));
        if !polygon
            .iter()
            .all(|point| point.position.iter().all(|value| value.is_finite()))
        {
            return;
        }
        let mut keep_inside = |boundary: Boundary| {
            if !polygon.iter().all(|point| boundary.distance(point) >= 0.0) {
                cut(polygon, &boundary, vertices.len() == 3, spare);
                std::mem::swap(polygon, spare);
            }
        };
        if clips_depth {
            keep_inside(Boundary::of_position([
                0.0,
                0.0,
                1.0,
                -f64::from(self.program.constants.near),
            ]));
            keep_inside(Boundary::of_position([0.0, 0.0, -1.0, 1.0]));
        }
        for axis in 0..2 {
            let mut along = |factor: f64, w: f64| {
                keep_inside(Boundary::of_position(if axis == 0 {
                    [factor, 0.0, 0.0, w]
                } else {
                    [0.0, factor, 0.0, w]
                }));
            };
            let scale = f64::from(viewport.scale[axis]);
            let offset = f64::from(viewport.offset[axis]);
            let [low, high] = limits();
            along(scale, offset - f64::from(low));
            along(-scale, f64::from(high) - offset);
        }
        keep_inside(Boundary {
            constant: -LEAST_W,
            ..Boundary::of_position([0.0, 0.0, 0.0, 1.0])
        });
        for &word in &self.clip_distances {
            let [first, second, third] = [0, 1, 2].map(|corner| float(vertices[corner.min(vertices.len() - 1)], word));
            keep_inside(Boundary {
                position: [0.0; 4],
                weights: [second - first, third - first],
                constant: first,
            });
        }
        for index in 0..self.polygons[0].len() {
            self.corners.push(self.project(&self.polygons[0][index], viewport));
        }
    }

    fn clips_depth(&self) -> bool {
        self.program.constants.outcode_mask & Outcode::FAR.bits() != 0
    }

    /// For an original vertex, this gives the bits that the vertex routine does.
    fn project(&self, point: &Point, viewport: &Viewport) -> Corner {
        let [x, y, z, w] = point.position.map(|value| value as f32);
        let inverse_w = 1.0 / w;
        let [low, high] = limits();
        let to_window = |axis: usize, value: f32| libm::fmaf(value, viewport.scale[axis], viewport.offset[axis]);
        let depth = if self.clips_depth() {
            (z / w).max(self.program.constants.near).min(1.0)
        } else {
            z / w
        };
        Corner {
            position: [to_window(0, x * inverse_w), to_window(1, y * inverse_w)]
                .map(|value| i64::from(value.clamp(low, high).round_ties_even() as i32)),
            depth: to_window(2, depth).into(),
            inverse_w: inverse_w.into(),
            weights: point.weights,
        }
    }
}

/// A vertex as the vertex routine has projected it, to the first viewport.
fn projected(vertex: Vertex, weights: [f64; 2]) -> Corner {
    // SAFETY: the offset comes from the vertex's layout, and its arena lasts until the tiles have run.
    let [x, y, depth, inverse_w] = [0, 4, 8, 12].map(|offset| unsafe { vertex.word(offset) });
    let position = [x, y].map(|packed| (packed.cast_signed() >> 8).into());
    Corner {
        position,
        depth: f32::from_bits(depth).into(),
        inverse_w: f32::from_bits(inverse_w).into(),
        weights,
    }
}

/// The least and greatest window coordinate that clipping leaves, in subpixels.
fn limits() -> [f32; 2] {
    [GUARD_BAND[0] - MARGIN, GUARD_BAND[1] + MARGIN].map(|pixels| pixels * SUBPIXELS as f32)
}

/// Sets `kept` to what is left of a polygon, if it is `closed`, or of a line or point.
fn cut(polygon: &[Point], boundary: &Boundary, closed: bool, kept: &mut Vec<Point>) {
    kept.clear();
    for (index, from) in polygon.iter().enumerate() {
        let here = boundary.distance(from);
        if here >= 0.0 {
            kept.push(*from);
        }
        let Some(to) = polygon.get(index + 1).or(polygon.first().filter(|_| closed)) else {
            break;
        };
        let there = boundary.distance(to);
        if here > 0.0 && there < 0.0 {
            kept.push(from.toward(*to, here, there));
        } else if here < 0.0 && there > 0.0 {
            kept.push(to.toward(*from, there, here));
        }
    }
}

impl Program {
    /// Whether triangles that face this way are dropped.
    pub(super) fn culls(&self, back: bool) -> bool {
        self.constants.cull.contains(if back {
            vk::CullModeFlags::BACK
        } else {
            vk::CullModeFlags::FRONT
        })
    }
}
