//! How rays meet triangles. Single rays and packets share this.
//!
//! The corners are sheared so that the ray runs along the third axis, through zero. It hits a triangle if it is on the
//! same side of all three edges. Triangles that share an edge compute the same two products for it, so no ray slips
//! between them (after Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection").

use std::mem::offset_of;

use reactor::{Address, Bool, Float, Int, Long, if_else};

use crate::ray::structure::{OPAQUE, row};
use crate::ray::{Hit, ray_flags};

const CULLS: u32 = ray_flags::CULL_BACK
    | ray_flags::CULL_FRONT
    | ray_flags::CULL_OPAQUE
    | ray_flags::CULL_NO_OPAQUE
    | ray_flags::SKIP_TRIANGLES;

/// The word of a geometry, made opaque or not as a ray's flags say.
pub(super) fn with_opacity(geometry: Int, flags: Int) -> Int {
    let as_opaque_bit = |flag: u32| (flags << (OPAQUE.ilog2() - flag.ilog2())) & OPAQUE;
    (geometry | as_opaque_bit(ray_flags::OPAQUE)) & !as_opaque_bit(ray_flags::NO_OPAQUE)
}

pub(super) fn is_opaque(geometry: Int) -> Bool {
    (geometry & OPAQUE).ne(0)
}

/// The ray flag that culls a primitive for the opacity of its geometry.
pub(super) fn opacity_cull(geometry: Int) -> Int {
    is_opaque(geometry).select(Int::from(ray_flags::CULL_OPAQUE), ray_flags::CULL_NO_OPAQUE)
}

/// The rows of a leaf.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub address: Long,
    pub count: Int,
}

impl Leaf {
    pub fn at(address: Long) -> Leaf {
        Leaf {
            address,
            count: address.at(4 * row::COUNT).load(),
        }
    }

    fn stride(self) -> Int {
        self.count * 4
    }

    pub fn row(self, row: usize) -> Address {
        self.address.at(self.stride() * row as u32)
    }
}

/// A ray, or one in each lane, in the form that triangles are tested with.
#[derive(Clone, Copy)]
pub(super) struct Shear {
    /// The uniform axes in turn, so that the last is that along which the ray moves fastest. The next fields follow it.
    pub axes: [Int; 3],
    pub origin: [Float; 3],
    /// The first two components of the direction, divided by the third.
    pub slopes: [Float; 2],
    /// The third component of the direction.
    pub forward: Float,
    /// See [`super::instances::facing`].
    pub facing: Int,
    /// The uniform flags of the ray within its instance.
    pub flags: Int,
}

impl Shear {
    /// Looks at triangles of a leaf. `load` reads them from the start of a row.
    pub fn view(self, leaf: Leaf, load: impl Fn(Address) -> Float) -> View {
        let rows = self.axes.map(|axis| leaf.address + (axis * leaf.stride()).extend_u());
        let corners = std::array::from_fn(|corner| {
            let offset = leaf.stride() * (row::CORNERS + 3 * corner) as u32;
            let [x, y, z] = [0, 1, 2].map(|axis| load(rows[axis].at(offset)) - self.origin[axis]);
            [(-z).mul_add(self.slopes[0], x), (-z).mul_add(self.slopes[1], y), z]
        });
        View {
            ray: self,
            corners,
            areas: edges(corners).map(|(from, to)| from[0] * to[1] - from[1] * to[0]),
        }
    }
}

/// A triangle in each lane, as that lane's ray sees it.
pub(super) struct View {
    ray: Shear,
    /// The sheared corners.
    corners: [[Float; 3]; 3],
    /// For each corner, twice the signed area between the ray and the opposite edge.
    areas: [Float; 3],
}

impl View {
    /// Whether the ray's line goes through the triangle. An edge counts for both of its triangles.
    pub fn is_crossed(&self) -> Bool {
        let [u, v, w] = self.areas;
        u.min(v).min(w).ge(0.0) | u.max(v).max(w).le(0.0)
    }

    /// The same, when every point of a shared edge or corner belongs to only one triangle.
    pub fn is_strictly_crossed(&self) -> Bool {
        let [u, v, w] = edges(self.corners).map(|(from, to)| exact_side(from, to));
        u.min(v).min(w).gt(0.0) | u.max(v).max(w).lt(0.0)
    }

    /// Twice the signed area of the triangle.
    fn area(&self) -> Float {
        let [u, v, w] = self.areas;
        u + v + w
    }

    /// The weights of the second and the third corner. They are NaN without an area, and for an inactive triangle.
    pub fn barycentrics(&self) -> [Float; 2] {
        [1, 2].map(|corner| self.areas[corner] / self.area())
    }

    /// Where the ray meets the triangle's plane.
    pub fn t(&self) -> Float {
        let [a, b, c] = self.corners.map(|corner| corner[2]);
        let [second, third] = self.barycentrics();
        third.mul_add(c - a, second.mul_add(b - a, a)) / self.ray.forward
    }

    /// A word whose top bit says that the ray meets the front.
    pub fn side(&self) -> Int {
        self.area().to_bits() ^ self.ray.facing
    }

    /// Whether the ray hits the triangle between its ends, and its flags do not cull that.
    pub fn is_hit(&self, geometry: Int, near: Float, reach: Float) -> Bool {
        let flags = self.ray.flags;
        let is_hit = self.is_crossed() & self.t().gt(near) & self.t().lt(reach);
        let after_culling = || {
            let face_cull = self
                .side()
                .lt_s(0)
                .select(Int::from(ray_flags::CULL_FRONT), ray_flags::CULL_BACK);
            is_hit & (flags & (face_cull | opacity_cull(geometry) | ray_flags::SKIP_TRIANGLES)).eq(0)
        };
        if_else((flags & CULLS).ne(0), after_culling, || is_hit)
    }
}

/// The uniform parts of one ray's hit on a triangle.
pub(super) struct TriangleHit {
    pub instance: Long,
    pub leaf: Leaf,
    /// The triangle's position in the leaf.
    pub index: Int,
    pub geometry: Int,
    pub t: Float,
    pub barycentrics: [Float; 2],
    /// See [`View::side`].
    pub side: Int,
}

impl TriangleHit {
    /// Fills in a [`Hit`].
    pub fn store(&self, hit: Address) {
        let own = |row: usize| self.leaf.row(row).at(self.index * 4);
        hit.at(offset_of!(Hit, kind)).store(Int::from(Hit::TRIANGLE));
        hit.at(offset_of!(Hit, t)).store(self.t);
        for (index, weight) in self.barycentrics.into_iter().enumerate() {
            // A weight of zero may have either sign.
            hit.at(offset_of!(Hit, barycentrics) + 4 * index).store(weight.abs());
        }
        hit.at(offset_of!(Hit, primitive))
            .store(own(row::PRIMITIVE).load::<Int>());
        hit.at(offset_of!(Hit, geometry)).store(self.geometry);
        hit.at(offset_of!(Hit, is_front)).store(self.side >> 31);
        hit.at(offset_of!(Hit, vertex_stride)).store(self.leaf.stride());
        hit.at(offset_of!(Hit, vertices)).store(own(row::CORNERS).pointer());
        hit.at(offset_of!(Hit, instance)).store(self.instance);
    }
}

/// The edge opposite each corner.
fn edges([a, b, c]: [[Float; 3]; 3]) -> [([Float; 3], [Float; 3]); 3] {
    [(b, c), (c, a), (a, b)]
}

/// A number whose sign tells the ray's side of an edge. A ray that is right on it counts as moved a little along the
/// first axis, and far less along the second.
fn exact_side(from: [Float; 3], to: [Float; 3]) -> Float {
    let left = from[0] * to[1];
    let right = from[1] * to[0];
    let rounding = from[0].mul_add(to[1], -left) - from[1].mul_add(to[0], -right);
    let first_that_tells = |earlier: Float, later: Float| earlier.ne(0.0).select(earlier, later);
    [rounding, from[1] - to[1], to[0] - from[0]]
        .into_iter()
        .fold(left - right, first_that_tells)
}
