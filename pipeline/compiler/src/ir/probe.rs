//! Probes: the places at which a shader that is compiled for the sanitizer tells the host what it is about to do.
//!
//! The arguments of [`super::Op::Probe`] are a `Bool` that says whether to tell, [`INVOCATION_WORDS`] `I32`s that
//! identify the invocation, and the `I32` *details* that each [`Check`] lists.

use super::{AtomicOp, Position, Space};

/// The words that identify an invocation, padded with zeros:
///
/// | Stage | Words |
/// |---|---|
/// | Vertex | Vertex index, instance index |
/// | Tessellation control, geometry | Invocation id, primitive id |
/// | Tessellation evaluation | Primitive id, the bits of the first two coordinates |
/// | Fragment | The pixel's x and y |
/// | Compute, task, mesh | Local invocation index, workgroup id |
/// | Ray tracing | Launch id |
pub const INVOCATION_WORDS: usize = 4;
/// The most details of a probe.
pub const MAX_DETAILS: usize = 12;

/// What an access does to its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
    /// Reads and writes.
    AtomicUpdate,
}

impl From<AtomicOp> for Action {
    fn from(op: AtomicOp) -> Self {
        match op {
            AtomicOp::Load => Self::AtomicRead,
            AtomicOp::Store | AtomicOp::Exchange => Self::AtomicWrite,
            _ => Self::AtomicUpdate,
        }
    }
}

/// What a probe tells. The first five are told only when the shader has found them to be out of bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Check {
    /// Details: resource, array element, the descriptors in the binding.
    Descriptor,
    /// Details: resource, array element, the descriptor's offset in its heap, its size, the size of the heap.
    Heap,
    /// An index into an array, matrix or vector, in memory or else in an input or output. Details: the index, the
    /// length, and the address unless that is a device address.
    Index(Option<Space>),
    /// An access of this many bytes. Details: resource, array element, offset, the size of the bound range.
    Buffer(u32),
    /// With this many coordinates. Details: resource, array element, three coordinates, their three limits, the level,
    /// the levels, the sample, the samples.
    Texel(u32),
    /// An access of this many bytes. Details: the low and the high half of a device address. The probe's `I64` result
    /// is the address to use, which leads to harmless zeros if the host refuses the one that was given.
    Address(u32),
    /// An access of this many bytes. Detail: the offset.
    Shared(u32),
    /// The invocation arrives at a barrier of its workgroup.
    Barrier,
    /// The invocation arrives at a barrier of its subgroup. Detail: the subgroup id.
    SubgroupBarrier,
}

/// One check of one inlined copy of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Probe {
    pub check: Check,
    /// Means nothing for a barrier.
    pub action: Action,
    /// Where the instruction is, in words from the start of the module.
    pub word: u32,
    pub position: Position,
}
