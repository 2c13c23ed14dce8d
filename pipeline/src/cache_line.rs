//! The unit in which a processor fetches memory.

use reactor::Address;

/// The size of a cache line. Where lines are larger, some prefetches are needless.
pub const LINE_BYTES: usize = 64;

/// Prefetches `bytes` from a uniform address, which need not be valid.
pub fn prefetch_range(start: Address, bytes: usize) {
    for line in (0..bytes).step_by(LINE_BYTES) {
        start.at(line).prefetch();
    }
}
