//! Pipelines. Stages compile separately and all state is dynamic, so a pipeline is its stages plus presets, and
//! linking libraries compiles nothing.

pub mod binary;
mod presets;
mod tracing;

use std::sync::Arc;

use ash::vk;
use compiler::Shader;
use parking_lot::Mutex;

use self::binary::Captured;
pub use self::presets::{DynamicState, States};
pub(crate) use self::tracing::Members;
pub use self::tracing::{Group, Handle, MAX_RECURSION_DEPTH, Tracing, TracingOptions, stack_size};
use crate::stages::{BindPoint, Shaders};

/// A pipeline or a pipeline library.
pub struct Pipeline {
    /// What it runs.
    pub kind: Kind,
    /// Its name from `VK_EXT_debug_utils`.
    pub name: Mutex<Option<String>>,
    /// The stages that it was created with, if the program wants their binaries. Those of its libraries are not here.
    pub captured: Mutex<Vec<Captured>>,
}

/// What a pipeline runs.
pub enum Kind {
    /// A compute shader.
    Compute(Shaders),
    /// Graphics stages and state.
    Graphics(Box<Graphics>),
    /// Groups of ray tracing shaders.
    Tracing(Box<Tracing>),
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
        Self {
            kind,
            name: Mutex::new(None),
            captured: Mutex::default(),
        }
    }

    /// Where it is bound, and the shaders that it brings there. Those of ray tracing are not bound, but found in tables.
    pub fn shaders(&self) -> (BindPoint, &Shaders) {
        static NONE: Shaders = Shaders([const { None }; _]);
        match &self.kind {
            Kind::Compute(shaders) => (BindPoint::Compute, shaders),
            Kind::Graphics(graphics) => (BindPoint::Graphics, &graphics.shaders),
            Kind::Tracing(_) => (BindPoint::Tracing, &NONE),
        }
    }

    /// Every shader that it may run.
    pub(crate) fn all_shaders(&self) -> impl Iterator<Item = &Shader> + Clone {
        let in_tables = match &self.kind {
            Kind::Tracing(tracing) => &tracing.shaders[..],
            _ => &[],
        };
        let bound = self.shaders().1.0.iter().flatten();
        bound.chain(in_tables.iter().rev()).map(Arc::as_ref)
    }

    /// How messages refer to the pipeline.
    pub fn describe(&self) -> String {
        self.name
            .lock()
            .as_ref()
            .map_or_else(|| format!("pipeline {self:p}"), |name| format!("pipeline {name:?}"))
    }
}

impl Graphics {
    /// Takes in the parts of a library.
    pub fn link(&mut self, library: &Graphics) {
        let [own, other] = [&self.state, &library.state].map(|state| state.fixed.multisample);
        self.parts |= library.parts;
        self.presets = self.presets | library.presets;
        self.state.copy(&library.state, library.presets);
        // Either fragment part may be the one that says so.
        let multisample = &mut self.state.fixed.multisample;
        multisample.sample_shading = own.sample_shading || other.sample_shading;
        multisample.sample_shading_enable = own.sample_shading_enable || other.sample_shading_enable;
        self.shaders.extend(library.shaders.iter().cloned());
    }
}
