//! Scalar set-up of the triangles, lines and points that [`pipeline::raster::setup`] leaves to the host.
//!
//! Lines and points are parallelograms: two *slabs*, each the space between two parallel edges.

use ash::vk::LineRasterizationModeKHR as LineMode;
use pipeline::draw::{SUBPIXELS, Viewport};
pub use pipeline::raster::setup::POINT_SIZES;
use pipeline::raster::{Edge, Plane, Primitive};

use crate::render::link::Program;
pub use crate::render::link::window::LINE_WIDTHS;
use crate::render::link::window::{confined_scissor, supported_size};

const PIXEL: i64 = SUBPIXELS as i64;

/// A distance in subpixels from its axis and its ends, beyond which a line of this width covers nothing.
fn line_margin(width: f32) -> i64 {
    (width * 0.5 + 2.0) as i64 * PIXEL
}

/// A corner of a clipped primitive, on the screen.
#[derive(Clone, Copy)]
pub struct Corner {
    /// In subpixels.
    pub position: [i64; 2],
    pub depth: f64,
    pub inverse_w: f64,
    /// Of the original vertices 1 and 2.
    pub weights: [f64; 2],
}

impl Corner {
    /// What the four planes are here.
    fn values(&self) -> [f64; 4] {
        [
            self.depth,
            self.weights[0] * self.inverse_w,
            self.weights[1] * self.inverse_w,
            self.inverse_w,
        ]
    }
}

/// A linear function of the position in subpixels: its value at the first corner, and its gradient.
type Linear = (f64, [f64; 2]);

/// The positions whose product with `normal` is between two limits.
#[derive(Clone, Copy)]
struct Slab {
    normal: [i64; 2],
    limits: [i64; 2],
}

fn difference(to: [i64; 2], from: [i64; 2]) -> [i64; 2] {
    [to[0] - from[0], to[1] - from[1]]
}

fn dot(a: [i64; 2], b: [i64; 2]) -> i64 {
    a[0] * b[0] + a[1] * b[1]
}

/// Twice the area, positive if the corners wind clockwise on the screen.
fn area([a, b, c]: [Corner; 3]) -> i64 {
    let first = difference(b.position, a.position);
    let second = difference(c.position, a.position);
    first[0] * second[1] - second[0] * first[1]
}

/// The positions whose product with `normal` is above `limit`, or equal to it on a top or left edge.
fn edge([a, b]: [i64; 2], limit: i64) -> Edge {
    let owned = a > 0 || (a == 0 && b > 0);
    Edge {
        a: a as i32,
        b: b as i32,
        c: (-limit - i64::from(!owned)) >> 4,
    }
}

/// Sets up the parts of one primitive.
#[derive(Clone, Copy)]
pub struct Pen<'a> {
    program: &'a Program,
    scissor: [i32; 4],
    flags: u32,
    clockwise: bool,
    bias: f64,
}

impl<'a> Pen<'a> {
    /// `index` is that of the viewport.
    pub fn new(program: &'a Program, viewport: &Viewport, index: usize) -> Self {
        let flags = (index * size_of::<Viewport>()) as u32;
        Self {
            program,
            scissor: viewport.scissor,
            flags,
            clockwise: false,
            bias: 0.0,
        }
    }

    /// The same pen, but for no pixel outside the viewport.
    pub fn confined_to(self, viewport: &Viewport) -> Self {
        Self {
            scissor: confined_scissor(viewport),
            ..self
        }
    }

    /// Takes the facing and the depth bias of a polygon. `false` if it is culled.
    pub fn face(&mut self, corners: &[Corner]) -> bool {
        let fan = || corners[1..].windows(2).map(|two| [corners[0], two[0], two[1]]);
        let total: i64 = fan().map(area).sum();
        self.clockwise = total > 0;
        let back = total as f32 * self.program.constants.front_sign <= 0.0;
        self.flags |= u32::from(back) * Primitive::BACK_FACING;

        let largest = fan()
            .max_by_key(|&triangle| area(triangle).abs())
            .filter(|&triangle| area(triangle) != 0);
        let slope = largest.map_or(0.0, |triangle| {
            let [per_x, per_y] = planes(triangle)[0].1;
            per_x.abs().max(per_y.abs()) * PIXEL as f64
        });
        let deepest = corners
            .iter()
            .fold(0.0f32, |deepest, corner| deepest.max(corner.depth.abs() as f32));
        let bias = &self.program.constants.bias;
        let power = f32::from_bits(deepest.to_bits() & 0x7f80_0000);
        let total = slope as f32 * bias.slope + bias.absolute + power * bias.relative;
        self.bias = total.max(bias.range[0]).min(bias.range[1]).into();
        !self.program.culls(back)
    }

    /// The least and greatest product of `direction` with a position within `margin` of the scissor.
    fn extent_along(&self, direction: [i64; 2], margin: i64) -> [i64; 2] {
        let [left, top, right, bottom] = self.scissor.map(|pixel| i64::from(pixel) * PIXEL);
        let corners = [left - margin, right + PIXEL + margin]
            .into_iter()
            .flat_map(|x| [top - margin, bottom + PIXEL + margin].map(|y| dot(direction, [x, y])));
        corners.fold([i64::MAX, i64::MIN], |[least, greatest], product| {
            [least.min(product), greatest.max(product)]
        })
    }

    /// The record of a figure that lies within `bounds`, unless that has no sample.
    fn record(&self, edges: [Edge; 3], bounds: [[i64; 2]; 2], first: Corner, planes: [Linear; 4]) -> Option<Primitive> {
        let scissor = self.scissor.map(i64::from);
        let samples = self.program.constants.sample_box.map(i64::from);
        let min = [0, 1].map(|axis| ((bounds[0][axis] + PIXEL - 1 - samples[axis + 2]) >> 8).max(scissor[axis]));
        let max = [0, 1].map(|axis| ((bounds[1][axis] - samples[axis]) >> 8).min(scissor[axis + 2]));
        let origin = first.position.map(|subpixels| subpixels >> 8);
        let [to_x, to_y] = [0, 1].map(|axis| (origin[axis] * PIXEL + PIXEL / 2 - first.position[axis]) as f64);
        let plane = |(value, [per_x, per_y]): Linear| Plane {
            at_origin: (value + per_x * to_x + per_y * to_y) as f32,
            per_x: (per_x * PIXEL as f64) as f32,
            per_y: (per_y * PIXEL as f64) as f32,
        };
        (min[0] <= max[0] && min[1] <= max[1]).then(|| Primitive {
            edges,
            depth: plane((planes[0].0 + self.bias, planes[0].1)),
            weight1: plane(planes[1]),
            weight2: plane(planes[2]),
            inverse_w: plane(planes[3]),
            origin: origin.map(|pixel| pixel as i16),
            min: min.map(|pixel| pixel as u16),
            max: max.map(|pixel| pixel as u16),
            flags: self.flags,
            ..Primitive::default()
        })
    }

    /// One triangle of the polygon that [`Pen::face`] was given.
    pub fn triangle(&self, corners: [Corner; 3]) -> Option<Primitive> {
        let sign = if self.clockwise { 1 } else { -1 };
        if area(corners) * sign <= 0 {
            return None;
        }
        let edges = [(0, 1), (1, 2), (2, 0)].map(|(from, to)| {
            let [x, y] = difference(corners[to].position, corners[from].position);
            let normal = [-y * sign, x * sign];
            edge(normal, dot(normal, corners[from].position))
        });
        self.record(edges, bounds(&corners, 0), corners[0], planes(corners))
    }

    /// A square around a corner. Its weights are the point coordinates.
    pub fn point(&self, corner: Corner, size: f32) -> Option<Primitive> {
        let half = (supported_size(size, POINT_SIZES) * (PIXEL / 2) as f32).round() as i64;
        let slab = |normal| Slab {
            normal,
            limits: [-half, half].map(|side| dot(normal, corner.position) + side),
        };
        let step = 0.5 / half as f64;
        let planes = [
            (corner.depth, [0.0; 2]),
            (0.5, [step, 0.0]),
            (0.5, [0.0, step]),
            (corner.inverse_w, [0.0; 2]),
        ];
        self.record(
            parallelogram(slab([1, 0]), slab([0, 1])),
            bounds(&[corner], half),
            corner,
            planes,
        )
    }

    /// Gives `keep` the dashes of a line. The stipple pattern is at `counter` at its start, and at the result at its end.
    pub fn line(&self, [from, to]: [Corner; 2], smooth: bool, counter: f64, keep: &mut impl FnMut(Primitive)) -> f64 {
        let raster = &self.program.raster;
        let delta = difference(to.position, from.position);
        if delta == [0, 0] {
            return counter;
        }
        let length = (dot(delta, delta) as f64).sqrt();
        let across = [-delta[1], delta[0]];
        let width = self.program.constants.line_width;
        let Course {
            direction,
            start,
            unit,
            steps,
            reach,
            blend,
        } = if raster.line_mode == LineMode::BRESENHAM {
            Course::bresenham(from.position, to.position, width.round() as i64)
        } else {
            let reach = f64::from(width + if smooth { 1.0 } else { 0.0 }) * (PIXEL / 2) as f64 * length;
            let unit = length * PIXEL as f64;
            let steps = length / PIXEL as f64;
            Course {
                direction: delta,
                start: dot(delta, from.position),
                unit,
                steps,
                reach: reach as i64,
                blend: delta,
            }
        };

        let gradient = blend.map(|part| part as f64 / dot(blend, delta) as f64);
        let first = from.values();
        let last = to.values();
        let mut planes: [Linear; 4] =
            std::array::from_fn(|at| (first[at], gradient.map(|part| part * (last[at] - first[at]))));
        if smooth {
            planes[2] = (0.0, across.map(|part| part as f64 / (length * PIXEL as f64)));
        }
        let sides = Slab {
            normal: across,
            limits: [-reach, reach].map(|side| dot(across, from.position) + side),
        };
        let bounds = bounds(&[from, to], line_margin(width));
        let mut dash = |[first, last]: [f64; 2]| {
            // A smooth line fades over a pixel at its ends too.
            let fade = |at_end: bool| if smooth && at_end { 0.5 } else { 0.0 };
            let range = [first - fade(first == 0.0), last + fade(last == steps)];
            let ends = Slab {
                normal: direction,
                limits: range.map(|step| start + (step * unit).round() as i64),
            };
            self.record(parallelogram(sides, ends), bounds, from, planes)
                .into_iter()
                .for_each(&mut *keep);
        };
        if !raster.line_stipple_enable {
            dash([0.0, steps]);
            return 0.0;
        }
        let factor = f64::from(raster.line_stipple_factor.clamp(1, 256));
        let is_set = |bit: u64| raster.line_stipple_pattern >> (bit % 16) & 1 != 0;
        // A dash costs a record, so only those near the scissor are looked at.
        let [first_step, last_step] = self
            .extent_along(direction, line_margin(width))
            .map(|product| ((product - start) as f64 / unit).max(0.0).min(steps));
        let mut bit = ((counter + first_step) / factor) as u64;
        let end = ((counter + last_step) / factor).ceil() as u64;
        while let Some(first) = (bit..end).find(|&bit| is_set(bit)) {
            bit = (first..end).find(|&bit| !is_set(bit)).unwrap_or(end);
            dash([first, bit].map(|bit| (bit as f64 * factor - counter).max(0.0).min(steps)));
        }
        counter + steps.max(0.0)
    }
}

/// How a line proceeds.
struct Course {
    /// The normal of its ends. Their products with it are `start` and `start + steps * unit`.
    direction: [i64; 2],
    start: i64,
    unit: f64,
    /// The length in pixels or fragments.
    steps: f64,
    /// The greatest product of a covered position with the line's normal, from its axis.
    reach: i64,
    /// The direction in which attributes change.
    blend: [i64; 2],
}

impl Course {
    /// The diamond-exit rule: a column of `width` fragments for each diamond that the line leaves.
    fn bresenham(from: [i64; 2], to: [i64; 2], width: i64) -> Self {
        let delta = difference(to, from);
        let major = usize::from(delta[1].abs() > delta[0].abs());
        let mut direction = [0; 2];
        direction[major] = delta[major].signum();
        // The first column, counted in the line's direction, whose diamond has not been left at this point.
        let column = |point: [i64; 2]| {
            let along = dot(direction, point);
            let aside = point[1 - major] - (width - 1) * PIXEL / 2;
            let [past_centre, off_centre] = [along, aside].map(|value| value.rem_euclid(PIXEL) - PIXEL / 2);
            // On a diamond's border, the point counts as a little to the left.
            let right_half = if major == 0 {
                past_centre * direction[0] > 0
            } else {
                off_centre > 0
            };
            let inside = past_centre.abs() + off_centre.abs() < PIXEL / 2 + i64::from(right_half);
            along.div_euclid(PIXEL) + i64::from(!inside && past_centre > 0)
        };
        Self {
            direction,
            start: column(from) * PIXEL,
            unit: PIXEL as f64,
            steps: (column(to) - column(from)) as f64,
            reach: width * PIXEL / 2 * delta[major].abs(),
            blend: if width == 1 { delta } else { direction },
        }
    }
}

fn parallelogram(first: Slab, second: Slab) -> [Edge; 3] {
    let near = |slab: Slab| edge(slab.normal, slab.limits[0]);
    let far = |slab: Slab| edge(slab.normal.map(|part| -part), -slab.limits[1]).c;
    [near(first), near(second), bytemuck::cast([far(first), far(second)])]
}

/// The least and greatest position within `margin` of a corner.
fn bounds(corners: &[Corner], margin: i64) -> [[i64; 2]; 2] {
    let along = |axis: usize| corners.iter().map(move |corner| corner.position[axis]);
    [
        [0, 1].map(|axis| along(axis).fold(i64::MAX, i64::min) - margin),
        [0, 1].map(|axis| along(axis).fold(i64::MIN, i64::max) + margin),
    ]
}

fn planes(corners: [Corner; 3]) -> [Linear; 4] {
    let [[x1, y1], [x2, y2]] =
        [1, 2].map(|to| difference(corners[to].position, corners[0].position).map(|part| part as f64));
    let [v0, v1, v2] = corners.map(|corner| corner.values());
    let area = area(corners) as f64;
    std::array::from_fn(|at| {
        let first = v1[at] - v0[at];
        let second = v2[at] - v0[at];
        (
            v0[at],
            [(first * y2 - second * y1) / area, (second * x1 - first * x2) / area],
        )
    })
}
