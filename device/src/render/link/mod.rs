//! From a draw's shaders and state to its *program*: the routines and constants of all its stages.

mod code;
mod linker;
mod meshes;
mod programs;
mod rates;
pub mod window;

use std::sync::Arc;

use compiler::Shader;
use compiler::ir::OutputPrimitive;
use pipeline::draw::Constants;
use pipeline::pixel::plan::{Figure, Plan};
use pipeline::pixel::{Packing, PixelJob};
use pipeline::raster::early::EarlyJob;
use pipeline::raster::scan::ScanJob;
use pipeline::raster::setup::{SetupJob, Style};
use pipeline::vertex::VertexLayout;
use pipeline::vertex::fetch::VertexJob;
use pipeline::vertex::geometry::GeometryJob;
use pipeline::vertex::tessellation::{ControlJob, EvaluationJob, PatchLayout};

use self::code::Wanted;
pub use self::meshes::{Meshes, Tasks};
pub use self::programs::Programs;
pub use self::rates::Coarse;
use super::load::Load;
use super::source::assembly::Topology;
use super::source::tessellator::Modes;
use crate::state::Raster;

/// The work of a piece, in primitives. Larger pieces shade fewer vertices twice, and smaller ones spread better.
const PIECE: u32 = 512;
/// A draw with more primitives to an instance spreads well enough in pieces of [`LARGE_PIECE`].
const LARGE_DRAW: u32 = 16384;
const LARGE_PIECE: u32 = 2048;

/// The vertex stage.
pub struct VertexShading {
    pub routine: Wanted<VertexJob>,
    /// The bytes of a shaded vertex.
    pub stride: u32,
    /// Whether shading a vertex that no primitive uses could be noticed.
    pub exact: bool,
    /// Whether it could be noticed which vertices are shaded together, or how often.
    pub is_observed: bool,
    /// Whether one call of the routine may take the vertices of several instances.
    pub mixes_instances: bool,
}

/// The stage that a draw starts with.
pub enum Origin {
    Vertices(VertexShading),
    Meshes(Meshes),
    Tasks(Tasks),
}

/// The two tessellation stages.
pub struct Tessellation {
    pub control: Wanted<ControlJob>,
    pub evaluation: Wanted<EvaluationJob>,
    pub patch: PatchLayout,
    pub modes: Modes,
    pub stride: u32,
    /// What each primitive that the tessellator makes comes to.
    pub load: Load,
}

impl Tessellation {
    /// The four outer and two inner levels in a patch's words.
    pub fn levels(&self, patch: &[u32]) -> [f32; 6] {
        let first = self.patch.levels() as usize / 4;
        std::array::from_fn(|level| f32::from_bits(patch[first + level]))
    }
}

/// The geometry stage.
pub struct Geometry {
    pub shader: Arc<Shader>,
    pub routine: Wanted<GeometryJob>,
}

/// The routines that cull and set up one primitive to a lane.
pub struct VectorSetup {
    pub style: Style,
    pub cull: Wanted<SetupJob>,
    pub setup: Wanted<SetupJob>,
}

/// Everything after the last vertex stage.
pub struct Rasterizer {
    pub figure: Figure,
    pub plan: Plan,
    /// `None` if every primitive goes the way of those that are clipped.
    pub setup: Option<VectorSetup>,
    pub scan: Wanted<ScanJob>,
    pub early: Option<Wanted<EarlyJob>>,
    /// The pixel routine, and how it takes its fragments.
    pub pixel: Option<(Wanted<PixelJob>, Packing)>,
    /// Only if some fragments may cover several pixels.
    pub coarse: Option<Coarse>,
    /// Invocations of the fragment shader for each covered pixel.
    pub invocations: u32,
    /// Whether the fragment shader reads a primitive id that vertices do not hold.
    pub needs_ids: bool,
    pub keeps_denormals: bool,
}

/// The routines and constants for one combination of shaders, state and sampler specialisations.
pub struct Program {
    pub constants: Constants,
    pub raster: Raster,
    pub topology: Topology,
    pub provoking_last: bool,
    pub origin: Origin,
    /// Whether any vertex stage keeps denormals.
    pub keeps_denormals: bool,
    pub tessellation: Option<Tessellation>,
    pub geometry: Option<Geometry>,
    /// The last vertex stage, and the vertices that it leaves.
    pub last: Arc<Shader>,
    pub layout: VertexLayout,
    pub captured: bool,
    pub rasterizer: Option<Rasterizer>,
    /// What one input primitive or workgroup comes to, short of what a control or task shader asks for.
    pub load: Load,
    /// The most primitives of a piece that still fits a chunk.
    largest_piece: u32,
}

impl Program {
    /// The vertex stage of a draw that has vertices.
    #[inline]
    pub fn vertices(&self) -> &VertexShading {
        match &self.origin {
            Origin::Vertices(stage) => stage,
            _ => unreachable!("a draw of meshes assembles no vertices"),
        }
    }

    /// The most primitives of a piece, for a draw with this many to an instance.
    pub fn piece_size(&self, primitives: u32) -> u32 {
        let size = match self.load.work as u32 {
            1 if primitives > LARGE_DRAW => LARGE_PIECE,
            work => PIECE / work,
        };
        size.min(self.largest_piece).max(1)
    }

    /// Whether a stipple pattern runs on from each input primitive to the next.
    pub fn is_stippled_strip(&self) -> bool {
        let is_line_strip = self.topology.is_strip() && self.topology.corners == 2;
        self.raster.line_stipple_enable && is_line_strip && self.geometry.is_none()
    }
}

/// The corners of a geometry shader's primitives.
pub fn corners_of(output: OutputPrimitive) -> u32 {
    match output {
        OutputPrimitive::Points => 1,
        OutputPrimitive::LineStrip => 2,
        OutputPrimitive::TriangleStrip => 3,
    }
}
