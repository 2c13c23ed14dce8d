//! The cache of machine code.
//!
//! A routine is looked for among those that are loaded, then in the code that came with a `VkPipelineCache`, then in
//! the `SWIFTLET_CACHE` directory, and only then compiled. Outside the process a routine goes by its [`Digest`], which
//! covers its key, the driver's build and the processor, so foreign code is never found. The summaries of shaders,
//! which spare a warm start the reading of SPIR-V, are saved in the same places.

mod disk;
mod key;
pub mod saved;

use std::hash::Hash;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use reactor::Routine;
use rustc_hash::FxHashMap;

use self::disk::Disk;
pub(crate) use self::key::Key;
pub use self::key::{Digest, build_id};
use self::saved::Saved;
use crate::{Device, Error, Result, Settings};

/// Routines that stay loaded. Each takes a memory mapping, of which a process may have about 65,000.
const CAPACITY: usize = 4096;
/// Bytes of code kept from pipeline caches.
const SAVED_CAPACITY: usize = 256 << 20;

/// The routines of one device.
pub struct Routines {
    loaded: RwLock<FxHashMap<Box<[u8]>, Arc<Slot>>>,
    /// Counts insertions, as the clock of eviction.
    clock: AtomicU64,
    saved: Mutex<Saved>,
    disk: Option<Disk>,
}

#[derive(Default)]
struct Slot {
    routine: OnceLock<Arc<Routine>>,
    making: Mutex<()>,
    used: AtomicU64,
}

impl Routines {
    pub(crate) fn new(settings: &Settings) -> Self {
        let disk = settings.cache.as_deref().and_then(Disk::open);
        Self { loaded: RwLock::default(), clock: AtomicU64::new(0), saved: Mutex::default(), disk }
    }

    /// Makes the code of a pipeline cache available for as long as the device lives.
    pub fn adopt(&self, code: &Saved) {
        let mut saved = self.saved.lock();
        if saved.values().chain(code.values()).map(|code| code.len()).sum::<usize>() > SAVED_CAPACITY {
            saved.clear();
        }
        saved.extend(code.iter().map(|(digest, code)| (*digest, code.clone())));
    }

    /// Adds the code of every loaded routine to `code`.
    pub fn save_into(&self, code: &mut Saved) {
        for (key, slot) in self.loaded.read().iter() {
            if let Some(routine) = slot.routine.get() {
                code.entry(key::digest(key)).or_insert_with(|| routine.code().into());
            }
        }
    }

    fn find(&self, key: &[u8]) -> Option<Arc<Routine>> {
        let loaded = self.loaded.read();
        let slot = loaded.get(key)?;
        slot.used.store(self.clock.load(Relaxed), Relaxed);
        slot.routine.get().cloned()
    }

    fn slot(&self, key: &[u8]) -> Arc<Slot> {
        let mut loaded = self.loaded.write();
        if loaded.len() >= CAPACITY {
            let mut times: Vec<_> = loaded.values().map(|slot| slot.used.load(Relaxed)).collect();
            let (_, &mut oldest_kept, _) = times.select_nth_unstable(CAPACITY / 4);
            loaded.retain(|_, slot| slot.used.load(Relaxed) > oldest_kept);
        }
        let slot = loaded.entry(key.into()).or_default();
        slot.used.store(self.clock.fetch_add(1, Relaxed) + 1, Relaxed);
        slot.clone()
    }

    /// What a pipeline cache or the directory has under a digest.
    pub(crate) fn recall(&self, digest: &Digest) -> Option<Arc<[u8]>> {
        let saved = self.saved.lock().get(digest).cloned();
        saved.or_else(|| self.disk.as_ref()?.read(digest))
    }

    /// Writes to the directory, if there is one.
    pub(crate) fn remember<T: AsRef<[u8]>>(&self, digest: &Digest, bytes: impl FnOnce() -> T) {
        if let Some(disk) = &self.disk {
            disk.write(digest, bytes().as_ref());
        }
    }

    fn restore(&self, name: &str, digest: &Digest) -> Option<Routine> {
        let code = self.recall(digest)?;
        log::debug!("restored {} bytes of saved code for {name}", code.len());
        Routine::load(name, &code).ok()
    }
}

impl Device {
    /// The routine for a key, if it is loaded.
    pub fn cached_routine<K: Hash>(&self, key: &K) -> Option<Arc<Routine>> {
        self.routines.find(&Key::of(&(std::any::type_name::<K>(), key)))
    }

    /// The routine for a key, compiled on a worker's large stack if it is not cached.
    ///
    /// A routine is identified by the name of the key's type and by all that its `Hash` writes, which may be stored
    /// for later processes: a key holds everything that the code depends on, and no address. The bytes of a key are
    /// compared in full, so a shader should contribute its content hash.
    pub fn routine<K: Hash, E: ToString>(
        &self,
        key: &K,
        compile: impl FnOnce() -> Result<Routine, E> + Send,
    ) -> Result<Arc<Routine>> {
        let name = std::any::type_name::<K>();
        let key = Key::of(&(name, key));
        if let Some(routine) = self.routines.find(&key) {
            return Ok(routine);
        }
        let (routines, digest) = (&self.routines, key.digest());
        let slot = routines.slot(&key);
        if let Some(routine) = routines.restore(name, &digest) {
            return Ok(slot.routine.get_or_init(|| Arc::new(routine)).clone());
        }
        // Only a thread that is ready to compile takes the lock, so workers that wait for it always get it.
        self.pool.install(|| {
            let _making = slot.making.lock();
            if let Some(routine) = slot.routine.get() {
                return Ok(routine.clone());
            }
            let routine = compile().map_err(Error::invalid)?;
            routines.remember(&digest, || routine.code());
            Ok(slot.routine.get_or_init(|| Arc::new(routine)).clone())
        })?
    }
}
