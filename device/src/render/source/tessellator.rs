//! The fixed-function tessellator, after the Vulkan specification's chapter "Tessellation".
//!
//! Coordinates are fixed-point, so that `1 - x` is exact and the two patches beside an edge agree on its points.

use ash::vk;
use compiler::ir::{Spacing, TessellationDomain, TessellationModes};
use pipeline::vertex::MAX_LANES;

use crate::render::load::Part;

const MAX_LEVEL: f32 = 64.0;
const ONE: i32 = 1 << 22;
/// The least length of a segment, which keeps its ends apart.
const SHORTEST: i32 = 96;

/// The modes of both tessellation shaders together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Modes {
    pub domain: TessellationDomain,
    spacing: Spacing,
    /// Whether triangles have a negative area in (u, v).
    flipped: bool,
    points: bool,
}

impl Modes {
    pub fn new(
        control: &TessellationModes,
        evaluation: &TessellationModes,
        origin: vk::TessellationDomainOrigin,
    ) -> Self {
        let clockwise = evaluation.clockwise.or(control.clockwise).unwrap_or(false);
        Self {
            domain: evaluation
                .domain
                .or(control.domain)
                .unwrap_or(TessellationDomain::Triangles),
            spacing: evaluation.spacing.or(control.spacing).unwrap_or(Spacing::Equal),
            flipped: clockwise == (origin == vk::TessellationDomainOrigin::LOWER_LEFT),
            points: evaluation.point_mode || control.point_mode,
        }
    }

    /// The corners of each primitive.
    pub fn corners(&self) -> u32 {
        match self.domain {
            _ if self.points => 1,
            TessellationDomain::Isolines => 2,
            _ => 3,
        }
    }

    /// A bound on both the points and the primitives of a patch with these levels, which is quick to work out.
    pub fn most_primitives(&self, levels: [f32; 6]) -> u32 {
        // Spacing may add a segment, and an inner level of one may count as three.
        let [outer @ .., across, down] = levels.map(|level| (level as u32).clamp(1, MAX_LEVEL as u32 - 2) + 2);
        match self.domain {
            TessellationDomain::Isolines => outer[0] * (outer[1] + 1),
            TessellationDomain::Triangles => 3 * across * across / 2 + outer[..3].iter().sum::<u32>(),
            TessellationDomain::Quads => 2 * across * down + outer.iter().sum::<u32>(),
        }
    }
}

/// The points and primitives of a patch.
#[derive(Default)]
pub struct Mesh {
    pub points: usize,
    /// U, v and w of each point, padded.
    pub coordinates: [Vec<f32>; 3],
    pub corners: Vec<u32>,
}

/// A level as it acts: the number of segments, and how many full ones would fit.
#[derive(Clone, Copy, PartialEq)]
struct Level {
    segments: usize,
    exact: f32,
}

impl Level {
    fn new(level: f32, spacing: Spacing) -> Self {
        let level = if level.is_nan() { 1.0 } else { level };
        let (exact, segments) = match spacing {
            Spacing::Equal => (level.clamp(1.0, MAX_LEVEL).ceil(), level.clamp(1.0, MAX_LEVEL).ceil()),
            Spacing::FractionalEven => (
                level.clamp(2.0, MAX_LEVEL),
                (level.clamp(2.0, MAX_LEVEL) / 2.0).ceil() * 2.0,
            ),
            Spacing::FractionalOdd => {
                let level = level.clamp(1.0, MAX_LEVEL - 1.0);
                (level, ((level - 1.0) / 2.0).ceil() * 2.0 + 1.0)
            }
        };
        Self {
            segments: segments as usize,
            exact,
        }
    }

    /// An inner level of one counts as a little more. Odd spacing then has its inner ring on the patch's edge.
    fn inner(self, spacing: Spacing) -> Self {
        match (self.segments, spacing) {
            (1, Spacing::FractionalOdd) => Self {
                segments: 3,
                exact: 1.0,
            },
            (1, _) => Self::new(2.0, spacing),
            _ => self,
        }
    }

    /// Which segment from either end is the short one. Vulkan leaves that open, but GPUs agree on Direct3D's choice.
    ///
    /// As the level rises, each new segment starts at the next of the points that came with the last power of two, so
    /// that detail is added evenly.
    fn short_segment(self) -> usize {
        let full_ones = (self.segments / 2).saturating_sub(1);
        full_ones
            .checked_ilog2()
            .map_or(0, |power| 2 * (full_ones - (1 << power)) + 1)
    }

    /// The ends of the segments, symmetric about the middle. As on GPUs, they move at a steady rate between two whole
    /// levels.
    fn positions(self) -> Vec<i32> {
        let count = self.segments;
        let fewer = self.segments.saturating_sub(2).max(1) as f64;
        let lacking = (count as f64 - f64::from(self.exact)) / 2.0;
        let shortfall = f64::from(ONE) * lacking / fewer;
        let full = f64::from(ONE) * (lacking / fewer + (1.0 - lacking) / count as f64);
        let short = self.short_segment();
        let mut positions = vec![0; count + 1];
        for (index, position) in positions.iter_mut().enumerate().take(count / 2 + 1) {
            *position = (index as f64 * full - if index > short { shortfall } else { 0.0 }) as i32;
        }
        if count.is_multiple_of(2) {
            positions[count / 2] = ONE / 2;
        }
        if short > 0 {
            positions[short] = positions[short].min(positions[short + 1] - SHORTEST);
        } else if self.exact > 1.0 {
            positions[1] = positions[1].max(SHORTEST);
        }
        (0..count.div_ceil(2)).for_each(|index| positions[count - index] = ONE - positions[index]);
        positions
    }
}

/// Points along one side of a ring, each with how far along the patch's edge it is.
type Side = Vec<(u32, i32)>;

/// Makes meshes, and keeps the last, which neighbouring patches often share.
#[derive(Default)]
pub struct Tessellator {
    made_for: Option<(Modes, [Level; 6])>,
    mesh: Mesh,
}

impl Tessellator {
    /// The mesh for four outer and two inner levels; `None` if the patch is discarded.
    pub fn subdivide(&mut self, modes: Modes, levels: [f32; 6]) -> Option<&Mesh> {
        let (outer, inner) = match modes.domain {
            TessellationDomain::Isolines => (2, 0),
            TessellationDomain::Triangles => (3, 1),
            TessellationDomain::Quads => (4, 2),
        };
        if !levels[..outer].iter().all(|&level| level > 0.0) {
            return None;
        }
        let levels = std::array::from_fn(|index| match index {
            0 if modes.domain == TessellationDomain::Isolines => Level::new(levels[0], Spacing::Equal),
            _ if index < outer || (4..4 + inner).contains(&index) => Level::new(levels[index], modes.spacing),
            _ => Level::new(1.0, Spacing::Equal),
        });
        if self.made_for.replace((modes, levels)) != Some((modes, levels)) {
            self.mesh.build(modes, levels);
        }
        Some(&self.mesh)
    }
}

impl Mesh {
    /// Some of the primitives, with only the points that they use.
    pub fn part(&self, part: Part, per_primitive: usize) -> Mesh {
        let primitives = part.of(self.corners.len() / per_primitive);
        let mut mesh = Mesh::default();
        let mut numbers = vec![None; self.points];
        for &point in &self.corners[primitives.start * per_primitive..primitives.end * per_primitive] {
            let number = *numbers[point as usize].get_or_insert_with(|| mesh.copy_point(self, point as usize));
            mesh.corners.push(number);
        }
        mesh.pad();
        mesh
    }

    fn copy_point(&mut self, from: &Mesh, point: usize) -> u32 {
        for (list, source) in self.coordinates.iter_mut().zip(&from.coordinates) {
            list.push(source[point]);
        }
        self.points += 1;
        self.points as u32 - 1
    }

    fn pad(&mut self) {
        for list in &mut self.coordinates {
            list.resize(self.points + MAX_LANES, list.first().copied().unwrap_or(0.0));
        }
    }

    fn build(&mut self, modes: Modes, levels: [Level; 6]) {
        self.points = 0;
        self.corners.clear();
        self.coordinates.iter_mut().for_each(Vec::clear);
        match modes.domain {
            TessellationDomain::Isolines => self.isolines(levels),
            TessellationDomain::Triangles => self.triangles(levels, modes.spacing),
            TessellationDomain::Quads => self.quads(levels, modes.spacing),
        }
        if modes.points {
            self.corners.clear();
            self.corners.extend(0..self.points as u32);
        } else if modes.flipped && modes.corners() == 3 {
            self.corners
                .as_chunks_mut::<3>()
                .0
                .iter_mut()
                .for_each(|triangle| triangle.swap(1, 2));
        }
        self.pad();
    }

    fn point(&mut self, at: [i32; 3]) -> u32 {
        self.coordinates
            .iter_mut()
            .zip(at)
            .for_each(|(list, value)| list.push(value as f32 / ONE as f32));
        self.points += 1;
        self.points as u32 - 1
    }

    fn isolines(&mut self, levels: [Level; 6]) {
        let along = levels[1].positions();
        for &v in &levels[0].positions()[..levels[0].segments] {
            let points: Vec<u32> = along.iter().map(|&u| self.point([u, v, 0])).collect();
            self.corners.extend(points.windows(2).flatten());
        }
    }

    /// A closed ring. Each side has its positions, and `place(side, position)` gives the point there.
    fn ring(&mut self, sides: &[&[i32]], place: impl Fn(usize, i32) -> [i32; 3]) -> Vec<Side> {
        let first = self.points as u32;
        let mut ring: Vec<Side> = Vec::new();
        for (index, positions) in sides.iter().enumerate() {
            let (&last, own) = positions.split_last().expect("a side has a point");
            let mut side: Side = own.iter().map(|&at| (self.point(place(index, at)), at)).collect();
            side.push((
                if index + 1 == sides.len() || own.is_empty() {
                    first
                } else {
                    self.points as u32
                },
                last,
            ));
            ring.push(side);
        }
        if self.points as u32 == first {
            self.point(place(0, sides[0][0]));
        }
        ring
    }

    /// Fills the strip between a side and the next one in.
    fn stitch(&mut self, mut outer: &[(u32, i32)], mut inner: &[(u32, i32)]) {
        while outer.len() + inner.len() > 2 {
            if inner.len() == 1 || (outer.len() > 1 && outer[0].1 + outer[1].1 < inner[0].1 + inner[1].1) {
                self.corners.extend([outer[0].0, outer[1].0, inner[0].0]);
                outer = &outer[1..];
            } else {
                self.corners.extend([outer[0].0, inner[1].0, inner[0].0]);
                inner = &inner[1..];
            }
        }
    }

    fn triangles(&mut self, levels: [Level; 6], spacing: Spacing) {
        // Side 0 runs from u = 1 to v = 1. `inset` is the position on the outer edge that is level with the corner.
        let place = |inset: i32| {
            move |side: usize, at: i32| {
                let (third, mut point) = (inset / 3, [0; 3]);
                (point[side], point[(side + 1) % 3]) = (ONE - at - third, at - third);
                point[(side + 2) % 3] = 2 * third;
                point
            }
        };
        let edges = [2, 0, 1].map(|edge| levels[edge].positions());
        let mut outer = self.ring(&edges.each_ref().map(Vec::as_slice), place(0));
        if levels.iter().any(|level| level.segments > 1) {
            let positions = levels[4].inner(spacing).positions();
            for depth in 1..positions.len().div_ceil(2) {
                let inner = self.ring(
                    &[&positions[depth..positions.len() - depth]; 3],
                    place(positions[depth]),
                );
                outer
                    .iter()
                    .zip(&inner)
                    .for_each(|(outer, inner)| self.stitch(outer, inner));
                outer = inner;
            }
        }
        if outer[0].len() == 2 {
            self.corners.extend(outer.iter().map(|side| side[0].0));
        }
    }

    fn quads(&mut self, levels: [Level; 6], spacing: Spacing) {
        // Side 0 runs along v = 0.
        let place = |side: usize, at: i32| [[at, 0, 0], [ONE, at, 0], [ONE - at, ONE, 0], [0, ONE - at, 0]][side];
        let edges = [1, 2, 3, 0].map(|edge| levels[edge].positions());
        let outer = self.ring(&edges.each_ref().map(Vec::as_slice), place);
        if levels.iter().all(|level| level.segments == 1) {
            return self.corners.extend([0, 1, 3, 1, 2, 3]);
        }
        let [us, vs] = [4, 5].map(|level| levels[level].inner(spacing).positions());
        let us = &us[1..us.len() - 1];
        let vs = &vs[1..vs.len() - 1];
        let first = self.points;
        vs.iter()
            .flat_map(|&v| us.iter().map(move |&u| [u, v, 0]))
            .for_each(|at| _ = self.point(at));
        let (at, right, top) = (
            |u: usize, v: usize| (first + v * us.len() + u) as u32,
            us.len() - 1,
            vs.len() - 1,
        );
        for (u, v) in (0..top).flat_map(|v| (0..right).map(move |u| (u, v))) {
            // Each diagonal points to the centre, so that the mesh is made of concentric rings.
            let [a, b, c, d] = [at(u, v), at(u + 1, v), at(u + 1, v + 1), at(u, v + 1)];
            let rising = (2 * u + 1 < right) == (2 * v < top);
            self.corners
                .extend(if rising { [a, b, c, a, c, d] } else { [a, b, d, b, c, d] });
        }
        let inner: [Side; 4] = [
            (0..=right).map(|u| (at(u, 0), us[u])).collect(),
            (0..=top).map(|v| (at(right, v), vs[v])).collect(),
            (0..=right).map(|u| (at(right - u, top), us[u])).collect(),
            (0..=top).map(|v| (at(0, top - v), vs[v])).collect(),
        ];
        outer
            .iter()
            .zip(&inner)
            .for_each(|(outer, inner)| self.stitch(outer, inner));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triangles_tile_the_domain_and_are_wound_alike() {
        let mut tessellator = Tessellator::default();
        for (domain, expected) in [(TessellationDomain::Triangles, 0.5), (TessellationDomain::Quads, 1.0)] {
            for spacing in [Spacing::Equal, Spacing::FractionalEven, Spacing::FractionalOdd] {
                for levels in [
                    [1.0; 6],
                    [2.0; 6],
                    [3.5, 1.0, 7.0, 2.1, 1.0, 5.0],
                    [1.0, 64.0, 9.0, 1.0, 12.3, 2.0],
                ] {
                    let mesh = tessellator
                        .subdivide(
                            Modes {
                                domain,
                                spacing,
                                flipped: false,
                                points: false,
                            },
                            levels,
                        )
                        .unwrap();
                    let area = |triangle: &[u32]| {
                        let [u, v] = [0, 1]
                            .map(|axis| [0, 1, 2].map(|at| f64::from(mesh.coordinates[axis][triangle[at] as usize])));
                        ((u[1] - u[0]) * (v[2] - v[0]) - (u[2] - u[0]) * (v[1] - v[0])) / 2.0
                    };
                    let areas: Vec<f64> = mesh.corners.chunks(3).map(area).collect();
                    let may_be_flat = spacing == Spacing::FractionalOdd && levels[4] == 1.0;
                    let is_wound = |&area: &f64| area > 0.0 || may_be_flat && area == 0.0;
                    assert!(areas.iter().all(is_wound), "{domain:?} {spacing:?} {levels:?}");
                    assert!(
                        (areas.iter().sum::<f64>() - expected).abs() < 1e-6,
                        "{domain:?} {spacing:?} {levels:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn no_mesh_exceeds_its_bound() {
        let samples = [f32::NAN, 0.5, 1.0, 1.1, 2.0, 2.5, 7.9, 61.5, 64.0, 1e9];
        let mut tessellator = Tessellator::default();
        for domain in [
            TessellationDomain::Isolines,
            TessellationDomain::Triangles,
            TessellationDomain::Quads,
        ] {
            for spacing in [Spacing::Equal, Spacing::FractionalEven, Spacing::FractionalOdd] {
                let modes = Modes {
                    domain,
                    spacing,
                    flipped: false,
                    points: false,
                };
                for (first, second) in samples
                    .into_iter()
                    .flat_map(|first| samples.map(|second| (first, second)))
                {
                    for levels in [
                        [first, first, first, first, second, second],
                        [first, second, 1.0, first, first, second],
                    ] {
                        let Some(mesh) = tessellator.subdivide(modes, levels) else {
                            continue;
                        };
                        let size = mesh.points.max(mesh.corners.len() / modes.corners() as usize);
                        assert!(size <= modes.most_primitives(levels) as usize, "{modes:?} {levels:?}");
                    }
                }
            }
        }
    }

    #[test]
    fn the_inner_diagonals_of_a_quad_point_to_its_centre() {
        let modes = Modes {
            domain: TessellationDomain::Quads,
            spacing: Spacing::Equal,
            flipped: false,
            points: false,
        };
        let mut tessellator = Tessellator::default();
        let mesh = tessellator.subdivide(modes, [4.0; 6]).unwrap();
        let centre = (0..mesh.points)
            .find(|&at| mesh.coordinates[..2].iter().all(|axis| axis[at] == 0.5))
            .unwrap();
        assert_eq!(
            mesh.corners.iter().filter(|&&corner| corner as usize == centre).count(),
            8
        );
    }

    #[test]
    fn short_segments_grow_at_a_steady_rate() {
        let first = |level| Level::new(level, Spacing::FractionalOdd).positions()[1];
        assert_eq!(
            Level::new(1.0, Spacing::FractionalOdd)
                .inner(Spacing::FractionalOdd)
                .positions(),
            [0, 0, ONE, ONE]
        );
        assert_eq!([1.5, 2.0, 3.0].map(first), [ONE / 12, ONE / 6, ONE / 3]);
    }

    #[test]
    fn new_segments_are_spread_over_an_edge() {
        let shortest = |level, spacing| {
            let positions = Level::new(level, spacing).positions();
            (0..positions.len() / 2).min_by_key(|&index| positions[index + 1] - positions[index])
        };
        let even = [3.0, 5.0, 7.0, 9.0, 11.0, 13.0, 15.0].map(|level| shortest(level, Spacing::FractionalEven));
        assert_eq!(even, [1, 1, 3, 1, 3, 5, 7].map(Some));
        let odd = [2.0, 4.0, 6.0, 8.0, 10.0].map(|level| shortest(level, Spacing::FractionalOdd));
        assert_eq!(odd, [0, 1, 1, 3, 1].map(Some));
    }

    #[test]
    fn an_outer_level_of_zero_or_nan_discards_the_patch() {
        let modes = Modes {
            domain: TessellationDomain::Triangles,
            spacing: Spacing::Equal,
            flipped: false,
            points: true,
        };
        let mut tessellator = Tessellator::default();
        assert!(tessellator.subdivide(modes, [1.0, 0.0, 1.0, 1.0, 1.0, 1.0]).is_none());
        assert!(
            tessellator
                .subdivide(modes, [1.0, 1.0, f32::NAN, 1.0, 1.0, 1.0])
                .is_none()
        );
        assert_eq!(
            tessellator
                .subdivide(modes, [2.0, 2.0, 2.0, 0.0, 2.0, 0.0])
                .unwrap()
                .points,
            7
        );
    }
}
