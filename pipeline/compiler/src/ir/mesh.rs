//! Where task and mesh shaders exchange data with their routines.
//!
//! Any invocation may write any output of its workgroup, so all of that lies at the start of shared memory. The shaders
//! then need no instructions of their own, and run as compute shaders do.
//!
//! | From | What |
//! |---|---|
//! | [`COUNTS`] | A task's mesh workgroups along x, y and z; or a mesh's vertices and primitives |
//! | [`PAYLOAD`] | What a task passes to its mesh workgroups |
//! | [`MeshInterface::planes`] | A *plane* for each word of a mesh's outputs: its value in each vertex or primitive |

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Word;

/// The byte offset of the counts, which take a word each.
pub const COUNTS: u32 = 0;
/// The byte offset of the payload.
pub const PAYLOAD: u32 = 16;

/// The execution modes of a task or mesh shader, and the layout of what it passes on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MeshInterface {
    /// In bytes, a multiple of 16.
    pub payload_size: u32,
    /// Of a primitive: 1, 2 or 3.
    pub corners: u32,
    pub max_vertices: u32,
    pub max_primitives: u32,
    /// The bytes of all planes.
    pub planes: Range<u32>,
    /// The byte offset of the plane of each word that the shader may write.
    pub vertex_planes: BTreeMap<Word, u32>,
    pub primitive_planes: BTreeMap<Word, u32>,
}
