//! Keys as bytes, and their digests.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::LazyLock;

use smallvec::SmallVec;

/// Names something that was compiled, in any process.
pub type Digest = [u8; 32];

/// Everything that a value's `Hash` writes.
pub(crate) struct Key(SmallVec<[u8; 512]>);

impl Key {
    pub fn of(value: &impl Hash) -> Self {
        let mut key = Self(SmallVec::new());
        value.hash(&mut key);
        key
    }

    pub fn digest(&self) -> Digest {
        digest(self)
    }
}

impl Hasher for Key {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        self.digest().iter().fold(0, |hash, &byte| hash << 8 | u64::from(byte))
    }
}

impl Deref for Key {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// The version of the records in pipeline caches and `SWIFTLET_CACHE`. Those of another version are never read.
const FORMAT_VERSION: u32 = 2;

/// Identifies this build of the driver, its back end, the processor features that the back end uses, and the passes
/// that are switched off.
pub fn build_id() -> &'static Digest {
    static ID: LazyLock<Digest> = LazyLock::new(|| {
        let skipped: Vec<_> = reactor::debug::skipped_passes().collect();
        let build = format!(
            "{FORMAT_VERSION} {} {} {skipped:?}",
            env!("SWIFTLET_BUILD"),
            reactor::Backend::current().fingerprint()
        );
        blake3::hash(build.as_bytes()).into()
    });
    &ID
}

/// A digest of bytes that holds for this [`build_id`] only.
pub(super) fn digest(bytes: &[u8]) -> Digest {
    blake3::keyed_hash(build_id(), bytes).into()
}
