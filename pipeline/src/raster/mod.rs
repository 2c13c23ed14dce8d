//! From triangles, lines and points to covered samples: the records that the stages exchange, and the routines between.
//!
//! [`setup`] culls them and turns the rest into [`Primitive`]s, a vector at a time. [`scan`] leaves a [`PixelBlock`] for
//! each 4 × 4 pixels of a tile in which one covers a sample, and [`early`] runs the tests of [`depth_stencil`] that need
//! not wait for the shader.
//!
//! Window coordinates are fixed-point with 8 fractional bits, and samples lie on a grid of sixteenths of a pixel, so
//! coverage is exact. Vertices outside the [guard band](crate::draw::GUARD_BAND) are clipped first, which keeps an edge
//! function within 32 bits across a tile.

mod block;
pub mod depth_stencil;
pub mod early;
pub(crate) mod fragments;
pub mod scan;
pub mod setup;
pub mod tile;

use bytemuck::{Pod, Zeroable};

pub use self::block::{BlockList, Coverage, PixelBlock};

/// A half-plane: `a * x + b * y + c >= 0`, for `x` and `y` in sixteenths of a pixel.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Edge {
    pub a: i32,
    pub b: i32,
    pub c: i64,
}

/// A linear function of the distance in pixels from the centre of a primitive's origin pixel.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Plane {
    pub at_origin: f32,
    pub per_x: f32,
    pub per_y: f32,
}

/// What bounds a primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Triangle,
    /// Points and lines. The third and fourth edge face the first and second; the third [`Edge`] holds their constants,
    /// one in `a` and `b` (low half first) and one in `c`.
    Parallelogram,
}

/// A primitive that is ready to be scanned and shaded.
///
/// Attributes are not set up. The planes give the weights of the vertices of the unclipped primitive, whose
/// attributes the pixel routine reads, so clipping makes no new vertices.
#[repr(C, align(64))]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Primitive {
    pub edges: [Edge; 3],
    pub depth: Plane,
    pub origin: [i16; 2],
    /// The weight of vertex 1 over `w`. For a point, the first point coordinate.
    pub weight1: Plane,
    /// The first pixel of the scissored bounding box.
    pub min: [u16; 2],
    /// The weight of vertex 2 over `w`. For a point, the second point coordinate; for a smooth line, the distance
    /// from its axis.
    pub weight2: Plane,
    /// The last pixel of the scissored bounding box.
    pub max: [u16; 2],
    pub inverse_w: Plane,
    /// [`Primitive::BACK_FACING`], plus the byte offset of the primitive's [`crate::draw::Viewport`].
    pub flags: u32,
    /// Where the vertices are, in bytes from this record.
    pub vertices: [i32; 3],
    pub id: u32,
}

impl Primitive {
    /// A bit of `flags`.
    pub const BACK_FACING: u32 = 1;

    /// The edges of either shape. A triangle's fourth keeps everything.
    #[inline]
    pub fn all_edges(&self, shape: Shape) -> [Edge; 4] {
        let [first, second, third] = self.edges;
        let facing = |edge: Edge, c| Edge {
            a: -edge.a,
            b: -edge.b,
            c,
        };
        match (shape, bytemuck::cast::<Edge, [i64; 2]>(third)) {
            (Shape::Triangle, _) => [first, second, third, Edge::default()],
            (Shape::Parallelogram, far) => [first, second, facing(first, far[0]), facing(second, far[1])],
        }
    }
}
