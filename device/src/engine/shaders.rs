//! Compiling shader stages, once for all the pipelines that share one.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak};

use compiler::Shader;
use compiler::shader::{Debugging, EntryPoint, Source};
use parking_lot::Mutex;
use profiler::CompilePhase;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Engine;
use crate::profiling::compiling;
use crate::routines::{Digest, Key, ShaderHash};
use crate::stages::flag_of;
use crate::{Error, Result};

/// A stage to compile.
pub struct Stage<'a> {
    source: Source<'a>,
    /// Equal for stages that compile to the same shader.
    digest: Digest,
}

impl<'a> From<Source<'a>> for Stage<'a> {
    fn from(source: Source<'a>) -> Self {
        let debugging = Debugging {
            is_enabled: reactor::debug::pass_enabled,
            dump: |flag, text| reactor::debug::dump(flag, text),
        };
        Self {
            digest: shader_digest(source.hash()),
            source: source.debugged(debugging),
        }
    }
}

impl<'a> Stage<'a> {
    /// What it is compiled from.
    pub fn source(&self) -> &Source<'a> {
        &self.source
    }
}

/// The name under which the summary of the shader with this hash is saved.
pub fn shader_digest(hash: &[u8; 32]) -> Digest {
    Key::of(hash).digest()
}

/// The shaders that something still holds, by the digest of their stage.
#[derive(Default)]
pub(super) struct Compiled {
    shaders: Mutex<FxHashMap<Digest, Weak<Shader>>>,
}

impl Compiled {
    fn insert(&self, digest: &Digest, shader: Shader) -> Arc<Shader> {
        let shader = Arc::new(shader);
        let mut compiled = self.shaders.lock();
        if compiled.len() == compiled.capacity() {
            compiled.retain(|_, shader| shader.strong_count() > 0);
            let live = compiled.len();
            compiled.reserve(live);
        }
        // Another thread may have been faster. Every shader in use must be one that `live_shaders` knows.
        let known = compiled.entry(*digest).or_default();
        known.upgrade().unwrap_or_else(|| {
            *known = Arc::downgrade(&shader);
            shader
        })
    }

    /// The shaders that something still holds.
    pub fn live_shaders(&self) -> FxHashSet<ShaderHash> {
        self.shaders
            .lock()
            .values()
            .filter_map(Weak::upgrade)
            .map(|shader| *shader.hash())
            .collect()
    }
}

impl Engine {
    /// The shader of a stage, if this process or one whose cache it has compiled it already.
    pub fn compiled_shader(&self, Stage { source, digest }: &Stage) -> Option<Arc<Shader>> {
        let live = self.compiled.shaders.lock().get(digest).and_then(Weak::upgrade);
        // The sanitizer reads a shader's program while that runs, perhaps on a thread with a small stack.
        if live.is_some() || source.entry().options.check {
            return live;
        }
        Some(
            self.compiled
                .insert(digest, source.restore(&self.routines.recall(digest)?)?),
        )
    }

    /// The shaders of stages. Each is read here, which finds any error, and optimised while the caller goes on.
    pub fn compile(&self, stages: &[Stage]) -> Result<Vec<Arc<Shader>>> {
        if let Some(profiler) = &self.profiler {
            stages.iter().for_each(|stage| profiler.learn_names(&stage.source));
        }
        stages
            .iter()
            .map(|stage| {
                self.compiled_shader(stage)
                    .map_or_else(|| self.compile_stage(stage), Ok)
            })
            .collect()
    }

    fn compile_stage(&self, &Stage { ref source, digest }: &Stage) -> Result<Arc<Shader>> {
        let EntryPoint { stage, name, .. } = source.entry();
        let refuse = |error| Error::invalid(format!("{:?} shader {name:?}: {error}", flag_of(*stage)));
        let (profiler, hash) = (self.profiler.clone(), *source.hash());
        let on_optimised = move |time| _ = profiler.inspect(|profiler| profiler.add_optimising(&hash, time));
        let profiler = self.profiler.as_ref();
        let draft = compiling(profiler, CompilePhase::Reading, Some(&hash), || {
            source.draft(on_optimised)
        });
        let compile = || compiling(profiler, CompilePhase::Optimising, Some(&hash), || source.compile());
        let shader = match draft {
            Some(draft) => draft,
            None => self.pool.install(compile)?.map_err(refuse)?,
        };
        let shader = self.compiled.insert(&digest, shader);
        if self.routines.has_directory() {
            // A later process wants the shader even if this one has used and destroyed it before a worker gets to it.
            let (routines, shader) = (self.routines.clone(), shader.clone());
            self.in_background(move || {
                shader.finish();
                routines.remember(&digest, || shader.save());
            })?;
        } else {
            let wanted = Arc::downgrade(&shader);
            self.in_background(move || wanted.upgrade().as_deref().map_or((), Shader::finish))?;
        }
        Ok(shader)
    }

    /// Has a worker finish a shader. After a panic, each command that needs the shader fails.
    fn in_background(&self, finish: impl FnOnce() + Send + 'static) -> Result<()> {
        self.pool.spawn(|| {
            catch_unwind(AssertUnwindSafe(finish)).unwrap_or_else(|panic| _ = Error::from_panic(&*panic).report());
        })
    }
}
