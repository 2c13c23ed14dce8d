//! Probes: the places at which a shader that is compiled for the sanitizer tells the host what it is about to do.
//!
//! The arguments of [`super::Op::Probe`] are a `Bool` that says whether to tell, [`INVOCATION_WORDS`] `I32`s that
//! identify the invocation, and the `I32` *details* that each [`Check`] lists.

use rustc_hash::FxHashMap;

use super::{AtomicOp, Flags, ImageKind, Inst, Op, Position, Program, Space, Value};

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

impl Action {
    /// Whether it needs what the memory holds.
    #[inline]
    pub fn reads(self) -> bool {
        !matches!(self, Self::Write | Self::AtomicWrite)
    }

    /// Whether it may change that.
    #[inline]
    pub fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::AtomicRead)
    }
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
    /// An access of this many bytes through a descriptor. Details: resource, array element, offset, a digest of what a
    /// store writes. The host also gets the halves of the bound range's address, and its size.
    Bound(u32),
    /// An access of this many bytes. Details: the halves of a device address, a digest of what a store writes.
    Addressed(u32),
    /// Details: resource, array element. The host also gets the halves of the descriptor's address.
    Image {
        /// The instruction touches no texel.
        is_query: bool,
    },
    /// Told only of a NaN or an infinity. Details: the highest word of the float, and 1 if it is a NaN.
    NonFinite,
    /// Told only by a fragment shader that ends with an alpha below 1 at location 0.
    Translucent,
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

/// Whether the value at a probe for [`Check::NonFinite`] has come into the shader as it is.
pub fn is_passed_on(program: &Program, probe: u32) -> bool {
    let mut definitions = FxHashMap::<Value, &Inst>::default();
    let mut words = Vec::new();
    program.body.for_each_inst(&mut |inst| {
        definitions.extend(inst.results.iter().map(|&result| (result, inst)));
        if inst.op == Op::Probe(probe) {
            words.push(inst.args[1 + INVOCATION_WORDS]);
        }
    });
    let keeps_bits = |inst: &Inst| matches!(inst.op, Op::Bitcast | Op::UConvert | Op::High32);
    words.iter().all(|word| {
        let mut source = definitions.get(word);
        while let Some(inst) = source.filter(|inst| keeps_bits(inst)) {
            source = definitions.get(&inst.args[0]);
        }
        source.is_some_and(|inst| match inst.op {
            Op::Load(space) => matches!(space, Space::Buffer | Space::Physical | Space::PushConstant),
            Op::Input(_) | Op::InputAt { .. } | Op::Image(_) => true,
            _ => false,
        })
    })
}

/// Whether the program has the means to order one workgroup's accesses before another's.
///
/// That takes two of: an atomic beyond shared memory, a fence beyond the workgroup, and a coherent access.
pub fn may_order_workgroups(program: &Program) -> bool {
    let (mut has_atomic, mut has_fence, mut is_coherent) = (false, false, false);
    program.body.for_each_inst(&mut |inst| {
        let is_device = |space: &Space| matches!(space, Space::Buffer | Space::Physical);
        let (is_access, is_atomic) = match &inst.op {
            Op::Load(space) | Op::Store(space) => (is_device(space), false),
            Op::Atomic(space, _) => (is_device(space), is_device(space)),
            Op::Image(image) => (true, matches!(image.kind, ImageKind::Atomic(_))),
            _ => (false, false),
        };
        has_atomic |= is_atomic;
        has_fence |= inst.op == Op::Fence { device: true };
        is_coherent |= is_access && inst.flags.contains(Flags::VOLATILE);
    });
    u32::from(has_atomic) + u32::from(has_fence) + u32::from(is_coherent) >= 2
}
