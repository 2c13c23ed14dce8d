//! Recording the binding of pipelines and shader objects.

use std::sync::Arc;

use compiler::Shader;
use compiler::ir::ShaderStage;
use pipeline::context::Origin;

use super::CommandBuffer;
use super::draw::Snapshots;
use super::recording::Command;
use crate::pipelines::{Kind, Pipeline};
use crate::stages::{BindPoint, Shaders};

impl CommandBuffer {
    /// Binds a pipeline's stages, and applies its presets.
    pub fn bind_pipeline(&mut self, pipeline: Arc<Pipeline>) {
        // SAFETY: it goes into a command or the bound state.
        let pipeline = unsafe { self.recording.keep(pipeline) };
        self.push(Command::Pipeline(pipeline));
        let (point, shaders) = pipeline.shaders();
        self.bind(point, shaders, Some(pipeline));
        if point == BindPoint::Tracing {
            self.bound.tracing = Some(pipeline);
        }
        if let Kind::Graphics(graphics) = &pipeline.kind {
            self.bound.state.copy(&graphics.state, graphics.presets);
            self.bound.snapshots = Snapshots::default();
        }
    }

    /// Binds shader objects, or unbinds their stages.
    pub fn bind_shaders(&mut self, stages: impl Iterator<Item = (ShaderStage, Option<Arc<Shader>>)>) {
        let mut changed: [Option<(BindPoint, Shaders)>; BindPoint::COUNT] = Default::default();
        for (stage, shader) in stages {
            let point = BindPoint::of(stage);
            let bound = || (point, self.bound.shaders[point as usize].cloned().unwrap_or_default());
            let (_, shaders) = changed[point as usize].get_or_insert_with(bound);
            shaders.0[stage as usize] = shader;
        }
        for (point, shaders) in changed.into_iter().flatten() {
            // SAFETY: it goes into a command or the bound state.
            let shaders = unsafe { self.recording.keep(Arc::new(shaders)) };
            self.bind(point, shaders, None);
            if point == BindPoint::Graphics {
                let multisample = &mut self.state_mut().multisample;
                multisample.sample_shading = false;
                multisample.sample_shading_enable = false;
            }
        }
    }

    fn bind(&mut self, point: BindPoint, shaders: &'static Shaders, pipeline: Option<&Pipeline>) {
        self.bound.shaders[point as usize] = Some(shaders);
        if shaders.iter().any(|shader| shader.options().check) {
            let pipeline = pipeline.map_or("a shader object".into(), Pipeline::describe);
            // SAFETY: it goes into a command or the bound state.
            let origin = unsafe {
                self.recording.keep(Arc::new(Origin {
                    pipeline,
                    shaders: shaders.0.clone(),
                    was_translucent: false.into(),
                }))
            };
            self.bound.bindings[point as usize].set_origin(origin);
        }
    }
}
