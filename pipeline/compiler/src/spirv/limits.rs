//! The bounds that keep the compiler's time, stack and memory finite on any input. All are far above real shaders.

use std::fmt;

use super::error::Result;

/// A quantity that the compiler bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Words in a module.
    ModuleSize,
    /// The id bound in the header.
    IdBound,
    /// Control-flow constructs and calls inside one another.
    Nesting,
    /// Types inside one another.
    TypeNesting,
    /// Instructions and scalar operations, after every call is inlined.
    InlinedSize,
    /// Scalars in one value. Variables may be larger.
    ValueSize,
    /// Bytes of `Private` and `Function` variables for each invocation.
    PrivateMemory,
    /// Bytes of `Workgroup` variables.
    SharedMemory,
    /// Invocations in a workgroup.
    WorkgroupSize,
    /// Vertices, and primitives, of one workgroup of a mesh shader.
    MeshOutputs,
}

impl Limit {
    /// The largest amount that is accepted.
    pub const fn maximum(self) -> u64 {
        self.row().0
    }

    const fn row(self) -> (u64, &'static str) {
        match self {
            Self::ModuleSize => (1 << 24, "words in a module"),
            Self::IdBound => (1 << 23, "for the id bound"),
            Self::Nesting => (1024, "levels of nested control flow and calls"),
            Self::TypeNesting => (255, "levels of nested types"),
            Self::InlinedSize => (1 << 21, "operations after inlining"),
            Self::ValueSize => (1 << 18, "scalars in a value"),
            Self::PrivateMemory => (1 << 22, "bytes of private memory"),
            Self::SharedMemory => (1 << 20, "bytes of shared memory"),
            Self::WorkgroupSize => (1024, "invocations in a workgroup"),
            Self::MeshOutputs => (1024, "vertices or primitives in a mesh"),
        }
    }

    pub(crate) fn check(self, amount: u64) -> Result<()> {
        if amount <= self.maximum() {
            Ok(())
        } else {
            Err(self.into())
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (maximum, what) = self.row();
        write!(f, "over the limit of {maximum} {what}")
    }
}
