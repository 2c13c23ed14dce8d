//! The measures by which queued work is cut up.

use std::ops::{Add, Mul, Range};

/// The most bytes of vertices and primitives that a chunk is cut for. Its entries in bins may take as many again.
pub const CHUNK_BYTES: u64 = 4 << 20;

/// What binning something takes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    /// The time, as a number of plain primitives.
    pub work: u64,
    /// The most memory for vertices and primitives.
    pub bytes: u64,
}

impl Load {
    pub fn work(work: u64) -> Self {
        Self { work, bytes: 0 }
    }

    pub fn bytes(bytes: u64) -> Self {
        Self { work: 0, bytes }
    }

    pub fn saturating_sub(self, other: Self) -> Self {
        Self {
            work: self.work.saturating_sub(other.work),
            bytes: self.bytes.saturating_sub(other.bytes),
        }
    }
}

impl Add for Load {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            work: self.work + other.work,
            bytes: self.bytes + other.bytes,
        }
    }
}

impl Mul<u64> for Load {
    type Output = Self;

    fn mul(self, times: u64) -> Self {
        Self {
            work: self.work * times,
            bytes: self.bytes * times,
        }
    }
}

/// One of several equal shares of a patch's primitives, or of a task's mesh workgroups.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub index: u32,
    pub count: u32,
}

impl Part {
    /// Its share of this many primitives.
    pub fn of(self, primitives: usize) -> Range<usize> {
        let boundary = |index: u32| primitives * index as usize / self.count as usize;
        boundary(self.index)..boundary(self.index + 1)
    }
}
