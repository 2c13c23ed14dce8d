//! The cache of machine code.
//!
//! A routine is looked for among those that are loaded, then in the code that came with a `VkPipelineCache`, then in
//! the `SWIFTLET_CACHE` directory, and only then compiled. Outside the process a routine goes by its [`Digest`], which
//! covers its key, the driver's build and the processor, so foreign code is never found. The summaries of shaders,
//! which spare a warm start the reading of SPIR-V, are saved in the same places.
//!
//! The cache is large, so that the pipelines of a large program all fit. A program whose pipelines come and go does
//! not fill it, because a *sweep* now and then drops the routines of shaders that are gone.

mod disk;
mod key;
mod owners;
pub mod saved;
mod titles;

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use compiler::Shader;
use parking_lot::Mutex;
use pipeline::routine::{Code, Routine, RoutineKey};
use profiler::CompilePhase;
use rustc_hash::FxHashSet;

use self::disk::Disk;
pub(crate) use self::key::Key;
pub use self::key::{Digest, build_id};
pub(crate) use self::owners::ShaderHash;
use self::owners::{Owner, Owners};
use self::saved::Saved;
use self::titles::Titles;
use crate::cache::{self, SharedCache};
use crate::pool::Pool;
use crate::profiling::{Profiler, compiling, off_the_clock};
use crate::{Error, Result, Settings};

/// Bytes of routines that stay loaded.
const CAPACITY: usize = 512 << 20;
/// Bytes of routines that are loaded between two sweeps.
const SWEEP_PERIOD: usize = 16 << 20;
/// Bytes of code kept from pipeline caches.
const SAVED_CAPACITY: usize = 256 << 20;
/// The bytes that a routine counts for at least, since a small one may keep a whole chunk of code in memory.
const LEAST_FOOTPRINT: usize = 4096;

/// The routines of one device.
pub struct Routines {
    loaded: SharedCache<Arc<[u8]>, Arc<Loaded>>,
    owners: Mutex<Owners>,
    /// The bytes that were loaded since the last sweep.
    unswept: AtomicUsize,
    /// The current [`Epoch`].
    epoch: AtomicU64,
    saved: SharedCache<Digest, Arc<[u8]>>,
    disk: Option<Disk>,
    pub(crate) titles: Option<Titles>,
    profiler: Option<Arc<Profiler>>,
}

/// A time in a device's life, counted in the pipeline caches that it has created.
pub type Epoch = u64;

struct Loaded {
    routine: Arc<Code>,
    /// The [`Epoch`] of its last use.
    used: AtomicU64,
}

impl Loaded {
    fn use_in(&self, epoch: Epoch) -> Arc<Code> {
        self.used.fetch_max(epoch, Relaxed);
        self.routine.clone()
    }
}

/// A routine that is asked for.
struct Request {
    name: &'static str,
    key: Key,
    owner: Owner,
}

impl Request {
    fn new<K: RoutineKey>(key: &K) -> Self {
        Self {
            name: K::NAME,
            key: Key::of(&(K::NAME, key)),
            owner: key.shader().map(|shader| *shader.hash()),
        }
    }
}

/// The bytes that a loaded routine counts for.
pub(crate) fn footprint(routine: &Code) -> usize {
    routine.size().max(LEAST_FOOTPRINT)
}

impl Routines {
    pub(crate) fn new(settings: &Settings, profiler: Option<Arc<Profiler>>) -> Self {
        Self {
            loaded: cache::shared(CAPACITY, |key, loaded| key.len() + footprint(&loaded.routine)),
            owners: Mutex::default(),
            unswept: AtomicUsize::new(0),
            epoch: AtomicU64::new(0),
            saved: cache::shared(SAVED_CAPACITY, |_, code| code.len()),
            disk: settings.cache.as_deref().and_then(Disk::open),
            titles: Titles::if_wanted(),
            profiler,
        }
    }

    /// Makes the code of a new pipeline cache available, even after that cache is destroyed. Returns the epoch that
    /// starts with the cache.
    pub fn adopt(&self, code: &Saved) -> Epoch {
        for (digest, code) in code {
            self.saved.insert(*digest, code.clone());
        }
        self.epoch.fetch_add(1, Relaxed) + 1
    }

    /// Adds to `code` the routines that were generated from a shader. Returns whether there are any.
    pub fn save_shader(&self, shader: &Shader, code: &mut Saved) -> bool {
        self.save(Some(*shader.hash()), 0, code)
    }

    /// Adds to `code` the routines that need no shader, and were used in an epoch or after it.
    pub fn save_shaderless(&self, since: Epoch, code: &mut Saved) {
        self.save(None, since, code);
    }

    fn save(&self, owner: Owner, since: Epoch, code: &mut Saved) -> bool {
        let mut found = false;
        for (digest, key) in self.owners.lock().routines(&owner) {
            if let Some(loaded) = self
                .loaded
                .peek(key)
                .filter(|loaded| loaded.used.load(Relaxed) >= since)
            {
                code.entry(*digest).or_insert_with(|| loaded.routine.save().into());
                found = true;
            }
        }
        found
    }

    /// What a pipeline cache or the directory has under a digest.
    pub(crate) fn recall(&self, digest: &Digest) -> Option<Arc<[u8]>> {
        self.saved.get(digest).or_else(|| self.disk.as_ref()?.read(digest))
    }

    /// Whether code is saved for later processes.
    pub(crate) fn has_directory(&self) -> bool {
        self.disk.is_some()
    }

    /// Writes to the directory, if there is one.
    pub(crate) fn remember<T: AsRef<[u8]>>(&self, digest: &Digest, bytes: impl FnOnce() -> T) {
        if let Some(disk) = &self.disk {
            disk.write(digest, bytes().as_ref());
        }
    }

    /// The routine for a key, if it is loaded.
    pub(crate) fn get_loaded<K: RoutineKey>(&self, key: &K) -> Option<Routine<K::Job>> {
        let loaded = self.find(&Request::new(key))?;
        Some(Routine::new(key, self.use_now(&loaded)))
    }

    /// The routine for a key, compiled by a worker of the pool if no cache has it.
    pub(crate) fn get<K: RoutineKey + Sync>(
        &self,
        key: &K,
        pool: &Pool,
        live_shaders: impl FnOnce() -> FxHashSet<ShaderHash>,
    ) -> Result<Routine<K::Job>> {
        let request = Request::new(key);
        if let Some(loaded) = self.find(&request) {
            return Ok(Routine::new(key, self.use_now(&loaded)));
        }
        self.sweep_if_due(live_shaders);
        let loaded = off_the_clock(self.profiler.as_ref(), || match self.restore(&request) {
            Some(restored) => restored,
            // A thread claims a routine only once it is ready to compile, so those that wait for it always get it.
            None => pool.install(|| self.compile(&request, key))?,
        })?;
        Ok(Routine::new(key, self.use_now(&loaded)))
    }

    /// The code of a small routine that a running shader needs. It is compiled on this thread.
    pub(crate) fn for_running_shader(&self, key: &impl RoutineKey) -> Result<Arc<Code>> {
        let request = Request::new(key);
        let loaded = match self.find(&request) {
            Some(loaded) => loaded,
            None => off_the_clock(self.profiler.as_ref(), || {
                self.restore(&request).unwrap_or_else(|| self.compile(&request, key))
            })?,
        };
        // The caller goes on using it without asking again.
        Ok(loaded.use_in(Epoch::MAX))
    }

    fn use_now(&self, loaded: &Loaded) -> Arc<Code> {
        loaded.use_in(self.epoch.load(Relaxed))
    }

    fn find(&self, request: &Request) -> Option<Arc<Loaded>> {
        self.loaded.get(&request.key[..])
    }

    fn name(&self, request: &Request) -> Cow<'static, str> {
        Titles::of(self.titles.as_ref(), request.name, request.owner)
    }

    /// Loads the routine from saved code, if there is some.
    fn restore(&self, request: &Request) -> Option<Result<Arc<Loaded>>> {
        let code = self.recall(&request.key.digest())?;
        log::debug!("restored {} bytes of saved code for {}", code.len(), request.name);
        Some(self.load(request, || {
            Code::restore(&self.name(request), &code).map_err(Error::invalid)
        }))
    }

    fn compile(&self, request: &Request, key: &impl RoutineKey) -> Result<Arc<Loaded>> {
        self.load(request, || {
            let generate = || Code::generate_named(&self.name(request), key).map_err(Error::invalid);
            let phase = CompilePhase::Generating(request.name);
            let routine = compiling(self.profiler.as_ref(), phase, request.owner.as_ref(), generate)?;
            self.remember(&request.key.digest(), || routine.save());
            Ok(routine)
        })
    }

    /// Makes a routine and keeps it. Other threads that ask for it meanwhile wait for this one.
    fn load(&self, request: &Request, make: impl FnOnce() -> Result<Code>) -> Result<Arc<Loaded>> {
        let key: Arc<[u8]> = request.key[..].into();
        let loaded = self.loaded.get_or_insert_with(&key, || {
            let routine = make()?;
            self.unswept.fetch_add(key.len() + footprint(&routine), Relaxed);
            Result::<_>::Ok(Arc::new(Loaded {
                routine: Arc::new(routine),
                used: AtomicU64::new(0),
            }))
        })?;
        self.owners.lock().add(request.owner, request.key.digest(), key);
        Ok(loaded)
    }

    /// Drops the routines of shaders that are gone, if enough has been loaded since the last time.
    fn sweep_if_due(&self, live_shaders: impl FnOnce() -> FxHashSet<ShaderHash>) {
        let restart = |bytes| (bytes >= SWEEP_PERIOD).then_some(0);
        if self.unswept.fetch_update(Relaxed, Relaxed, restart).is_err() {
            return;
        }
        // With the lock held, no newer shader can add a routine and be taken for gone.
        let mut owners = self.owners.lock();
        let live = live_shaders();
        owners.retain(|owner, key| {
            if owner.is_some_and(|shader| !live.contains(&shader)) {
                self.loaded.remove(key);
            }
            self.loaded.contains_key(key)
        });
    }
}
