//! Ray queries. A program numbers its queries, and each invocation has its own of every number.

use super::Type;

/// The bytes of private memory that a query takes.
pub const QUERY_SIZE: u32 = 2624;
/// The [`HitField::Kind`] of a box. That of a triangle is 1, and without a hit it is 0.
pub const BOX_HIT: u32 = 2;

/// An operation on a query. The first argument is its `I32` number; one that is too great names the last query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RayOp {
    /// Leaves every query finished and without hits. It has no arguments, and comes before all other operations.
    ResetAll,
    /// More arguments: the `I64` address of the structure, `I32` flags and cull mask, then as `F32` the origin, the
    /// least t, the direction and the greatest t.
    Start,
    /// Goes on to the next candidate. The `Bool` result says whether there is one.
    Proceed,
    /// Commits the candidate, if it is a triangle.
    Confirm,
    /// Commits the candidate, if it is a box. One more argument: the `F32` t of the hit.
    Generate,
    Terminate,
    /// The result is the field's bits as `I32` or `F32`, or as `Bool` whether any is set.
    Read(RayField),
}

/// A word that a query tells. The numbers are axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RayField {
    Flags,
    TMin,
    Origin(u8),
    Direction(u8),
    Candidate(HitField),
    Committed(HitField),
}

/// A word that a query tells of a hit. A transform has four columns of three rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HitField {
    /// See [`BOX_HIT`].
    Kind,
    T,
    Barycentric(u8),
    Primitive,
    Geometry,
    IsOpaque,
    IsFront,
    InstanceIndex,
    CustomIndex,
    TableOffset,
    ObjectOrigin(u8),
    ObjectDirection(u8),
    ObjectToWorld {
        column: u8,
        row: u8,
    },
    WorldToObject {
        column: u8,
        row: u8,
    },
    Vertex {
        corner: u8,
        axis: u8,
    },
}

impl RayOp {
    /// Whether the operation may take and give values of these types.
    pub(super) fn fits(self, args: &[Type], results: &[Type]) -> bool {
        use Type::{Bool, F32, I32, I64};
        match (self, args, results) {
            (RayOp::Start, [I32, I64, I32, I32, ray @ ..], []) => ray == [F32; 8],
            (RayOp::ResetAll, [], [])
            | (RayOp::Confirm | RayOp::Terminate, [I32], [])
            | (RayOp::Generate, [I32, F32], [])
            | (RayOp::Proceed, [I32], [Bool])
            | (RayOp::Read(_), [I32], [Bool | I32 | F32]) => true,
            _ => false,
        }
    }
}
