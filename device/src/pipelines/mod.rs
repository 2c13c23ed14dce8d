//! Pipelines. Stages compile separately and all state is dynamic, so a pipeline is its stages plus presets, and
//! linking libraries compiles nothing.

mod presets;
mod stages;

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use pipeline::Shader;

pub use self::presets::{DynamicState, States};
pub(crate) use self::stages::Compiled;
pub use self::stages::{Stage, shader_digest};
use crate::state::Shaders;

/// A pipeline or a pipeline library.
pub struct Pipeline {
    /// What it runs.
    pub kind: Kind,
    /// Its name from `VK_EXT_debug_utils`.
    pub name: Mutex<Option<String>>,
}

/// What a pipeline runs.
pub enum Kind {
    /// A compute shader.
    Compute(Arc<Shader>),
    /// Graphics stages and state.
    Graphics(Box<Graphics>),
}

/// The stages and state of a graphics pipeline, or of some of its parts.
#[derive(Default)]
pub struct Graphics {
    /// The parts that it has.
    pub parts: vk::GraphicsPipelineLibraryFlagsEXT,
    /// The stages.
    pub shaders: Shaders,
    /// The values of its presets.
    pub state: DynamicState,
    /// The states that binding it sets.
    pub presets: States,
}

impl Pipeline {
    /// A pipeline without a name.
    pub fn new(kind: Kind) -> Self {
        Self { kind, name: Mutex::new(None) }
    }

    /// How messages refer to the pipeline.
    pub fn describe(&self) -> String {
        self.name.lock().as_ref().map_or_else(|| format!("pipeline {self:p}"), |name| format!("pipeline {name:?}"))
    }
}

impl Graphics {
    /// Takes in the parts of a library.
    pub fn link(&mut self, library: &Graphics) {
        // Either fragment part may be the one that says so.
        let sample_shading = [&self.state, &library.state].iter().any(|state| state.fixed.multisample.sample_shading);
        self.parts |= library.parts;
        self.presets = self.presets | library.presets;
        self.state.copy(&library.state, library.presets);
        self.state.fixed.multisample.sample_shading = sample_shading;
        for shader in library.stages() {
            self.add(shader.clone());
        }
    }

    /// The shaders of the stages that it has.
    pub fn stages(&self) -> impl Iterator<Item = &Arc<Shader>> {
        let Shaders { vertex, control, evaluation, geometry, fragment } = &self.shaders;
        [vertex, control, evaluation, geometry, fragment].into_iter().flatten()
    }

    /// Takes in one stage.
    pub fn add(&mut self, shader: Arc<Shader>) {
        if let Some(slot) = stage_mut(&mut self.shaders, shader.stage()) {
            *slot = Some(shader);
        }
    }
}

/// The place of a graphics stage.
pub(crate) fn stage_mut(shaders: &mut Shaders, stage: vk::ShaderStageFlags) -> Option<&mut Option<Arc<Shader>>> {
    Some(match stage {
        vk::ShaderStageFlags::VERTEX => &mut shaders.vertex,
        vk::ShaderStageFlags::TESSELLATION_CONTROL => &mut shaders.control,
        vk::ShaderStageFlags::TESSELLATION_EVALUATION => &mut shaders.evaluation,
        vk::ShaderStageFlags::GEOMETRY => &mut shaders.geometry,
        vk::ShaderStageFlags::FRAGMENT => &mut shaders.fragment,
        _ => return None,
    })
}
