//! Compiling shader stages, once for all the pipelines that share one.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use pipeline::Shader;
use pipeline::shader::{EntryPoint, Source};
use rustc_hash::FxHashMap;

use crate::routines::{Digest, Key};
use crate::{Device, Error, Result};

/// A stage to compile.
pub struct Stage<'a> {
    source: Source<'a>,
    /// Equal for stages that compile to the same shader.
    pub digest: Digest,
}

impl<'a> From<Source<'a>> for Stage<'a> {
    fn from(source: Source<'a>) -> Self {
        Self { digest: Key::of(source.hash()).digest(), source }
    }
}

/// The families of sources that are remembered.
const MAX_FAMILIES: usize = 4096;

/// What is known of the stages that a device has met.
#[derive(Default)]
pub(crate) struct Compiled {
    /// The shaders that something still holds, by the digest of their stage.
    shaders: Mutex<FxHashMap<Digest, Weak<Shader>>>,
    /// Whether every specialisation is accepted, for each family that has been asked.
    families: Mutex<FxHashMap<[u8; 32], Arc<OnceLock<bool>>>>,
}

impl Compiled {
    /// Whether a source is sure to be accepted. Finding out takes a reading, so the first of a family is not asked.
    fn is_vouched_for(&self, source: &Source) -> bool {
        let Some(&family) = source.family().filter(|_| reactor::debug::pass_enabled("defer")) else { return false };
        let mut families = self.families.lock();
        if let Some(verdict) = families.get(&family).cloned() {
            drop(families);
            return *verdict.get_or_init(|| source.vouches_for_family());
        } else if families.len() == MAX_FAMILIES {
            families.clear();
        }
        families.insert(family, Arc::default());
        false
    }

    fn insert(&self, digest: &Digest, shader: Shader) -> Arc<Shader> {
        let (shader, mut compiled) = (Arc::new(shader), self.shaders.lock());
        if compiled.len() == compiled.capacity() {
            compiled.retain(|_, shader| shader.strong_count() > 0);
            let live = compiled.len();
            compiled.reserve(live);
        }
        compiled.insert(*digest, Arc::downgrade(&shader));
        shader
    }
}

impl Device {
    /// The shader of a stage, if this process or one whose cache it has compiled it already.
    pub fn compiled_shader(&self, Stage { source, digest }: &Stage) -> Option<Arc<Shader>> {
        let live = self.compiled.shaders.lock().get(digest).and_then(Weak::upgrade);
        // The sanitizer reads a shader's program while that runs, perhaps on a thread with a small stack.
        if live.is_some() || source.entry().options.check {
            return live;
        }
        Some(self.compiled.insert(digest, source.restore(&self.routines.recall(digest)?)?))
    }

    /// The shaders of stages. Any error is found here, and workers do the rest while the caller goes on.
    pub fn compile(self: &Arc<Self>, stages: &[Stage]) -> Result<Vec<Arc<Shader>>> {
        stages.iter().map(|stage| self.compiled_shader(stage).map_or_else(|| self.compile_stage(stage), Ok)).collect()
    }

    fn compile_stage(self: &Arc<Self>, &Stage { ref source, digest }: &Stage) -> Result<Arc<Shader>> {
        let EntryPoint { stage, name, .. } = source.entry();
        let refuse = |error| Error::invalid(format!("{stage:?} shader {name:?}: {error}"));
        let draft = if self.compiled.is_vouched_for(source) { Some(source.defer()) } else { source.draft() };
        let shader = match draft {
            Some(draft) => draft,
            None => self.pool.install(|| source.compile())?.map_err(refuse)?,
        };
        let shader = self.compiled.insert(&digest, shader);
        let (device, wanted) = (self.clone(), Arc::downgrade(&shader));
        let finish = move || {
            if let Some(shader) = wanted.upgrade() {
                shader.finish();
                device.routines.remember(&digest, || shader.save());
            }
        };
        // After a panic, each command that needs the shader fails.
        self.pool.spawn(|| {
            catch_unwind(AssertUnwindSafe(finish)).unwrap_or_else(|panic| _ = Error::from_panic(&*panic).report());
        })?;
        Ok(shader)
    }
}
