//! What image instructions remember on one worker. Results never depend on it.

use crate::compressed::BlockCache;

/// A power of two. This many patches fit in any second-level cache.
pub(super) const RECENT_PATCHES: usize = 256;

/// Generated code reads and writes the fields.
#[repr(C)]
pub struct ImageCache {
    pub(super) blocks: BlockCache,
    /// The low words of the addresses of the patches that were [loaded](super::patches) last.
    pub(super) recent_patches: [u32; RECENT_PATCHES],
    /// Takes what is loaded only to bring it into the processor's cache.
    pub(super) sink: u32,
}

impl Default for ImageCache {
    fn default() -> ImageCache {
        ImageCache {
            blocks: BlockCache::default(),
            recent_patches: [0; RECENT_PATCHES],
            sink: 0,
        }
    }
}
