//! Compiling shader stages, once for all the pipelines that share one.

use std::sync::{Arc, Weak};

use ash::vk;
use parking_lot::Mutex;
use pipeline::Shader;
use pipeline::ir::ShaderStage;
use pipeline::shader::Source;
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
        Self { digest: Key::of(&source).digest(), source }
    }
}

/// The shaders that something still holds, by the digest of their stage.
#[derive(Default)]
pub(crate) struct Compiled(Mutex<FxHashMap<Digest, Weak<Shader>>>);

impl Compiled {
    fn insert(&self, digest: &Digest, shader: Shader) -> Arc<Shader> {
        let (shader, mut compiled) = (Arc::new(shader), self.0.lock());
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
        let live = self.compiled.0.lock().get(digest).and_then(Weak::upgrade);
        // The sanitizer reads a shader's program while that runs, perhaps on a thread with a small stack.
        if live.is_some() || source.options.check {
            return live;
        }
        Some(self.compiled.insert(digest, source.restore(&self.routines.recall(digest)?)?))
    }

    /// Compiles stages side by side on the workers, whose stacks are large enough.
    pub fn compile(&self, stages: &[Stage]) -> Result<Vec<Arc<Shader>>> {
        let mut shaders: Vec<_> = stages.iter().map(|stage| self.compiled_shader(stage).map(Ok)).collect();
        let mut missing: Vec<_> = shaders.iter_mut().zip(stages).filter(|(shader, _)| shader.is_none()).collect();
        if !missing.is_empty() {
            self.pool.install(|| {
                self.pool
                    .for_each_mut(&mut missing, |_, _, (shader, stage)| **shader = Some(self.compile_stage(stage)));
            })?;
        }
        shaders.into_iter().flatten().collect()
    }

    fn compile_stage(&self, Stage { source, digest }: &Stage) -> Result<Arc<Shader>> {
        let refuse = |error| Error::invalid(format!("{:?} shader {:?}: {error}", source.stage, source.entry));
        let shader = source.compile().map_err(refuse)?;
        self.routines.remember(digest, || shader.save());
        Ok(self.compiled.insert(digest, shader))
    }
}

/// The stage of a shader.
pub(super) fn flag(shader: &Shader) -> vk::ShaderStageFlags {
    match shader.info().stage {
        ShaderStage::Vertex => vk::ShaderStageFlags::VERTEX,
        ShaderStage::TessellationControl => vk::ShaderStageFlags::TESSELLATION_CONTROL,
        ShaderStage::TessellationEvaluation => vk::ShaderStageFlags::TESSELLATION_EVALUATION,
        ShaderStage::Geometry => vk::ShaderStageFlags::GEOMETRY,
        ShaderStage::Fragment => vk::ShaderStageFlags::FRAGMENT,
        ShaderStage::Compute => vk::ShaderStageFlags::COMPUTE,
    }
}
