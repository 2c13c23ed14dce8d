//! Sources of primitives: what turns a piece of a draw into streams of primitives with shaded vertices.

pub mod assembly;
mod geometry;
mod meshes;
pub mod patches;
mod reuse;
mod tessellation;
pub mod tessellator;
mod vertices;

use self::patches::Amplifier;
use super::binning::Sink;
use super::link::{Origin, Program};
use super::load::Part;
use super::queue::Piece;
use crate::Result;

/// Makes the primitives of a draw.
pub trait PrimitiveSource {
    /// Gives the primitives of some work to the sink, in order.
    fn produce(&self, work: Work, memory: &mut SourceMemory, sink: &mut Sink) -> Result<()>;
}

impl Program {
    /// Where its primitives come from.
    pub fn source(&self) -> &dyn PrimitiveSource {
        match (&self.tessellation, &self.origin) {
            (Some(tessellation), _) => tessellation,
            (None, Origin::Vertices(vertices)) => vertices,
            (None, Origin::Meshes(meshes)) => meshes,
            (None, Origin::Tasks(tasks)) => tasks,
        }
    }

    /// Its control or task stage, if it has one.
    #[inline]
    pub fn amplifier(&self) -> Option<&dyn Amplifier> {
        match &self.origin {
            Origin::Tasks(tasks) => Some(tasks),
            _ => Some(self.tessellation.as_ref()?),
        }
    }
}

/// What a source is asked for.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub piece: &'a Piece,
    pub part: Part,
    /// The words that control and task shaders have left for all queued patches.
    pub patches: &'a [u32],
}

/// What sources reuse on one worker.
#[derive(Default)]
pub struct SourceMemory {
    pub input: vertices::Input,
    tessellation: tessellation::Tessellated,
    geometry: geometry::Emitter,
    mesh_corners: Vec<u32>,
}

/// A shaded vertex in the arena.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Vertex(u64);

impl Vertex {
    /// The address of the vertex.
    pub fn address(self) -> u64 {
        self.0
    }

    /// The word at a byte offset.
    ///
    /// # Safety
    /// The offset must lie within the vertex's layout, and its arena must not have been reset.
    pub unsafe fn word(self, offset: u32) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { ((self.0 + u64::from(offset)) as *const u32).read() }
    }
}

/// Primitives of one kind, in order: what each stage takes and leaves.
#[derive(Clone, Copy)]
pub struct Stream<'a> {
    pub vertices: *const u8,
    /// The byte offset of each corner of each primitive.
    pub corners: &'a [u32],
    pub per_primitive: usize,
    /// The id of each primitive, if anything reads it.
    pub ids: &'a [u32],
    /// The vertex stream.
    pub number: u32,
}

impl Stream<'_> {
    /// The number of primitives.
    pub fn len(&self) -> usize {
        // Constant divisors are much quicker.
        match self.per_primitive {
            1 => self.corners.len(),
            2 => self.corners.len() / 2,
            3 => self.corners.len() / 3,
            corners => self.corners.len() / corners,
        }
    }

    /// A corner of a primitive.
    pub fn vertex(&self, primitive: usize, corner: usize) -> Vertex {
        Vertex(self.vertices as u64 + u64::from(self.corners[primitive * self.per_primitive + corner]))
    }
}
