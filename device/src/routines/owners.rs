//! Which routines were generated from which shader.
//!
//! That tells a pipeline cache which routines are its own, and the device which ones no pipeline needs any more.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Digest;

/// The [hash](compiler::Shader::hash) of a shader.
pub type ShaderHash = [u8; 32];
/// The shader that a routine was generated from. Scanning, sampling, blitting and the like have none.
pub(super) type Owner = Option<ShaderHash>;

/// The keys of each owner's routines. Some of those may have been evicted.
#[derive(Default)]
pub(super) struct Owners(FxHashMap<Owner, FxHashMap<Digest, Arc<[u8]>>>);

impl Owners {
    pub fn add(&mut self, owner: Owner, digest: Digest, key: Arc<[u8]>) {
        self.0.entry(owner).or_default().insert(digest, key);
    }

    /// The digests and keys of an owner's routines.
    pub fn routines(&self, owner: &Owner) -> impl Iterator<Item = (&Digest, &Arc<[u8]>)> {
        self.0.get(owner).into_iter().flatten()
    }

    /// Forgets the routines that `keep` refuses, given their owner and key.
    pub fn retain(&mut self, mut keep: impl FnMut(&Owner, &[u8]) -> bool) {
        self.0.retain(|owner, routines| {
            routines.retain(|_, key| keep(owner, key));
            !routines.is_empty()
        });
    }
}
