//! Compiling shader stages, once for all the pipelines that share one.

use std::borrow::Cow;
use std::sync::{Arc, Weak};

use ash::vk;
use parking_lot::Mutex;
use pipeline::Shader;
use pipeline::ir::ShaderStage;
use pipeline::layout::PipelineLayout;
use pipeline::shader::{Constants, Options};
use rustc_hash::FxHashMap;

use crate::routines::{Digest, Key};
use crate::{Device, Error, Result};

/// All that a shader is compiled from.
#[derive(Hash)]
pub struct Stage<'a> {
    /// The SPIR-V module.
    pub words: Cow<'a, [u32]>,
    /// The name of the entry point.
    pub entry: Cow<'a, str>,
    /// A single stage.
    pub stage: vk::ShaderStageFlags,
    /// Its specialisation.
    pub constants: Constants,
    /// Where its descriptors are.
    pub layout: PipelineLayout,
    /// Choices made outside the module.
    pub options: Options,
}

impl Stage<'_> {
    /// The stage with its digest, which is equal for stages that compile to the same shader.
    pub fn with_digest(self) -> (Self, Digest) {
        let digest = Key::of(&self).digest();
        (self, digest)
    }
}

/// The shaders that something still holds, by the digest of their stage.
#[derive(Default)]
pub(crate) struct Compiled(Mutex<FxHashMap<Digest, Weak<Shader>>>);

impl Device {
    /// The shader with this digest of its stage, if it is compiled already.
    pub fn compiled_shader(&self, digest: &Digest) -> Option<Arc<Shader>> {
        self.compiled.0.lock().get(digest)?.upgrade()
    }

    /// Compiles stages side by side on the workers, whose stacks are large enough. Each comes with its digest.
    pub fn compile(&self, stages: &[(Stage, Digest)]) -> Result<Vec<Arc<Shader>>> {
        let mut shaders: Vec<_> = stages.iter().map(|(_, digest)| self.compiled_shader(digest).map(Ok)).collect();
        let mut missing: Vec<_> = shaders.iter_mut().zip(stages).filter(|(shader, _)| shader.is_none()).collect();
        if !missing.is_empty() {
            self.pool.install(|| {
                self.pool.for_each_mut(&mut missing, |_, _, (shader, (stage, digest))| {
                    **shader = Some(self.compile_stage(stage, digest));
                });
            })?;
        }
        shaders.into_iter().flatten().collect()
    }

    fn compile_stage(&self, source: &Stage, digest: &Digest) -> Result<Arc<Shader>> {
        let Stage { words, entry, stage, constants, layout, options } = source;
        let shader = Shader::new(words, entry, *stage, constants, layout, options)
            .map_err(|error| Error::invalid(format!("{stage:?} shader {entry:?}: {error}")))?;
        let shader = Arc::new(shader);
        let mut compiled = self.compiled.0.lock();
        if compiled.len() == compiled.capacity() {
            compiled.retain(|_, shader| shader.strong_count() > 0);
            let live = compiled.len();
            compiled.reserve(live);
        }
        compiled.insert(*digest, Arc::downgrade(&shader));
        Ok(shader)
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
