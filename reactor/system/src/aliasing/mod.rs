//! Pages that appear at a second address, a block at a time.
//!
//! Each system has its own form of both types here, since those stand on `pages`.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::ops::Range;

#[cfg(target_os = "linux")]
use self::linux as os;
#[cfg(target_os = "macos")]
use self::macos as os;
pub use self::os::{AddressRange, AliasablePages};
#[cfg(windows)]
use self::windows as os;

/// The bytes in a block. No system has larger pages, and Windows maps nothing smaller.
pub const BLOCK: usize = 64 << 10;

/// Panics unless a range of bytes is whole blocks within the first `size`.
fn check_blocks(blocks: &Range<usize>, size: usize) {
    let is_aligned = blocks.start.is_multiple_of(BLOCK) && blocks.end.is_multiple_of(BLOCK);
    let is_inside = blocks.start < blocks.end && blocks.end <= size;
    assert!(is_aligned && is_inside, "{blocks:?} is not blocks of {size} bytes");
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first byte of each of four blocks.
    ///
    /// # Safety
    /// They must be readable.
    unsafe fn first_bytes(start: *mut u8) -> [u8; 4] {
        // SAFETY: the caller's promise.
        [0, 1, 2, 3].map(|block| unsafe { start.add(block * BLOCK).read_volatile() })
    }

    #[test]
    fn an_alias_shows_what_was_written_before_and_after() {
        let pages = AliasablePages::new(4 * BLOCK).unwrap();
        let range = AddressRange::new(4 * BLOCK).unwrap();
        // SAFETY: both have four blocks.
        unsafe {
            pages.address().add(BLOCK).write_volatile(1);
            pages.address().add(2 * BLOCK).write_volatile(2);
            pages.prepare(2 * BLOCK..4 * BLOCK, true).unwrap();
            range.map(0..2 * BLOCK, &pages, 2 * BLOCK).unwrap();
            range.map(3 * BLOCK..4 * BLOCK, &pages, 3 * BLOCK).unwrap();
            range.address().add(BLOCK).write_volatile(3);
            assert_eq!(first_bytes(pages.address()), [0, 1, 2, 3]);
            assert_eq!(first_bytes(range.address()), [2, 3, 0, 3]);

            range.unmap(BLOCK..2 * BLOCK).unwrap();
            assert_eq!(first_bytes(pages.address()), [0, 1, 2, 3]);
            assert_eq!(first_bytes(range.address()), [2, 0, 0, 3]);
        }
    }
}
