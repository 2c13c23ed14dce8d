//! The cache of machine code.

use std::hash::Hash;
use std::sync::Arc;

use reactor::Routine;

use crate::{Device, Result, Settings};

/// The routines of one device.
pub struct Routines {}

impl Routines {
    pub(crate) fn new(_: &Settings) -> Self {
        Self {}
    }
}

impl Device {
    /// The routine for a key, if it is loaded.
    pub fn cached_routine<K: Hash>(&self, _key: &K) -> Option<Arc<Routine>> {
        None
    }

    /// The routine for a key, compiled on a worker's large stack if it is not cached.
    ///
    /// A routine is identified by the name of the key's type and by all that its `Hash` writes, which may be stored
    /// for later processes: a key holds everything that the code depends on, and no address. The bytes of a key are
    /// compared in full, so a shader should contribute its content hash.
    pub fn routine<K: Hash, E: ToString>(
        &self,
        _key: &K,
        _compile: impl FnOnce() -> Result<Routine, E> + Send,
    ) -> Result<Arc<Routine>> {
        todo!()
    }
}
