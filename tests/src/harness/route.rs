//! The three routes by which shaders and state reach a draw. All must give the same result.

use ash::{ext::shader_object, vk};
use vk::ShaderStageFlags as Stage;

use super::{Bindings, Cmd, FullState, Gpu, Graphics, Pass, Pipeline, dynamic_state};

const STAGES: [Stage; 5] = [
    Stage::VERTEX,
    Stage::TESSELLATION_CONTROL,
    Stage::TESSELLATION_EVALUATION,
    Stage::GEOMETRY,
    Stage::FRAGMENT,
];

/// How shaders and state reach a draw.
#[derive(Clone, Copy, Debug)]
pub enum Route {
    /// A pipeline holds everything.
    Pipeline,
    /// A pipeline holds the shaders and the default state, and commands replace all of that state.
    DynamicState,
    /// Shader objects, and commands for all state.
    ShaderObjects,
}

impl Route {
    /// Every route.
    pub const ALL: [Self; 3] = [Self::Pipeline, Self::DynamicState, Self::ShaderObjects];
}

/// The objects that carry a state along one route.
pub struct Prepared<'a> {
    gpu: &'a Gpu,
    route: Route,
    state: &'a FullState,
    /// Its handle is null if there are shader objects.
    pipeline: Pipeline,
    /// One for each of `STAGES`, or none if there is a pipeline.
    shaders: Vec<vk::ShaderEXT>,
}

impl Gpu {
    /// Makes the objects that [`Cmd::apply`] binds.
    pub fn prepare<'a>(
        &'a self,
        route: Route,
        pass: &Pass<'_>,
        state: &'a FullState,
        bindings: Bindings,
    ) -> Prepared<'a> {
        let mut shaders = Vec::new();
        let pipeline = match route {
            Route::Pipeline => state.pipeline(self, bindings),
            Route::DynamicState => self.graphics(&all_dynamic(pass, state), bindings),
            Route::ShaderObjects => {
                shaders.extend(STAGES.map(|stage| self.shader_object(&state.core, stage, bindings)));
                Pipeline {
                    handle: vk::Pipeline::null(),
                    bind_point: vk::PipelineBindPoint::GRAPHICS,
                    bindings,
                }
            }
        };
        Prepared {
            gpu: self,
            route,
            state,
            pipeline,
            shaders,
        }
    }

    /// The object for the shader of `stage`, which is null if there is no such shader.
    pub fn shader_object(&self, state: &Graphics<'_>, stage: Stage, bindings: Bindings) -> vk::ShaderEXT {
        let Some(shader) = state.shaders.iter().find(|shader| shader.stage == stage) else {
            return vk::ShaderEXT::null();
        };
        assert!(
            shader.constants.is_empty(),
            "this route has no specialisation constants"
        );
        let present = |stage: &Stage| state.shaders.iter().any(|shader| shader.stage == *stage);
        let next = STAGES
            .into_iter()
            .filter(present)
            .find(|other| other.as_raw() > stage.as_raw());
        let set_layouts = [bindings.set_layout];
        let push = [vk::PushConstantRange {
            stage_flags: Stage::ALL,
            offset: 0,
            size: 128,
        }];
        let info = vk::ShaderCreateInfoEXT::default()
            .stage(stage)
            .next_stage(next.unwrap_or_default())
            .code_type(vk::ShaderCodeTypeEXT::SPIRV)
            .code(bytemuck::cast_slice(&shader.words))
            .name(&shader.entry)
            .set_layouts(&set_layouts)
            .push_constant_ranges(&push);
        let objects = self.extension(shader_object::Device::new);
        // SAFETY: the description outlives the call.
        let object = unsafe { objects.create_shaders(&[info], None) }.unwrap()[0];
        // SAFETY: destructors run once, when the device is idle.
        self.defer(move |_| unsafe { objects.destroy_shader(object, None) });
        object
    }
}

/// A pipeline that takes from `state` only what no command can set.
fn all_dynamic(pass: &Pass<'_>, state: &FullState) -> Graphics<'static> {
    let mut plain = Graphics::new(pass, &Vec::from_iter(&state.core.shaders));
    plain.dynamic = dynamic_state::all_states(state);
    plain.viewports = vec![vk::Viewport::default(); state.core.viewports.len()];
    plain.scissors = vec![vk::Rect2D::default(); state.core.scissors.len()];
    plain.multisample.rasterization_samples = vk::SampleCountFlags::TYPE_1;
    if state.core.assembly.topology == vk::PrimitiveTopology::PATCH_LIST {
        plain.assembly.topology = vk::PrimitiveTopology::PATCH_LIST;
    }
    plain
}

impl Cmd<'_> {
    /// Binds the shaders, the state and the descriptor set.
    pub fn apply(&self, prepared: &Prepared<'_>) -> &Self {
        let Prepared {
            gpu,
            route,
            state,
            pipeline,
            ref shaders,
        } = *prepared;
        match route {
            Route::Pipeline => self.bind(pipeline),
            Route::DynamicState => {
                dynamic_state::set_all(gpu, self, state);
                self.bind(pipeline)
            }
            Route::ShaderObjects => {
                dynamic_state::set_all(gpu, self, state);
                // SAFETY: recording, and there is a shader or a null handle for each stage.
                unsafe {
                    gpu.extension(shader_object::Device::new)
                        .cmd_bind_shaders(self.raw, &STAGES, shaders);
                    self.device.cmd_set_viewport_with_count(self.raw, &state.core.viewports);
                    self.device.cmd_set_scissor_with_count(self.raw, &state.core.scissors);
                }
                self.bind_set(pipeline, &[])
            }
        }
    }
}
