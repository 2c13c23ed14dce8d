//! Estimates of how long commands take, which decide whether a submission is worth waking the workers for.

use std::ops::{Add, AddAssign, Mul};

use compiler::Shader;

/// An upper estimate of work, in operations of one shader invocation. A core does some twenty in a nanosecond.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost(pub u64);

impl Cost {
    /// Work that may take any time.
    pub const UNKNOWN: Self = Self(u64::MAX);
    /// About what handing a submission to the workers and waiting for them costs, several times over, since
    /// estimates assume that every primitive covers the whole render area.
    const SHORT: Self = Self(8 << 20);
    /// The bytes of its stack that a routine may take from the submitting thread.
    const CALLERS_STACK: u64 = 128 << 10;

    /// What any command costs.
    pub(crate) const BOOKKEEPING: Self = Self(100);
    /// What any command that does something costs.
    pub(crate) const COMMAND: Self = Self(4096);
    /// What the stages around a shader cost for one vertex or sample.
    pub(crate) const FIXED_FUNCTION: Self = Self(32);

    /// One invocation of a shader. A long one is left to the workers, since its values might not fit the caller's stack.
    pub(crate) fn of(shader: &Shader) -> Self {
        // At worst half of the instructions have a 64-bit result that waits for the other half.
        let info = shader.info();
        let stack = u64::from(info.length) * 4 * u64::from(info.subgroup_size.max(32));
        info.cost
            .filter(|_| stack <= Self::CALLERS_STACK)
            .map_or(Self::UNKNOWN, Self)
    }

    /// Copying or converting this many bytes.
    pub fn bytes(count: u64) -> Self {
        Self(count) * 4
    }

    /// Whether the submitting thread may do this work itself.
    pub fn is_short(self) -> bool {
        self <= Self::SHORT
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul<u64> for Cost {
    type Output = Self;

    fn mul(self, times: u64) -> Self {
        Self(self.0.saturating_mul(times))
    }
}
