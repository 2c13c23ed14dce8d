//! Compute pipelines, and graphics pipelines whose state a test can override field by field.

use std::ffi::{CStr, c_void};

use ash::{ext::debug_utils, prelude::VkResult, vk};

use super::heaps::heap_flags;
use super::{Binding, Bindings, Gpu, Mapping, Pass, Shader};

/// A pipeline and the descriptor set that is bound with it.
#[derive(Clone, Copy)]
pub struct Pipeline {
    /// The pipeline.
    pub handle: vk::Pipeline,
    /// Graphics or compute.
    pub bind_point: vk::PipelineBindPoint,
    /// Its layout and set 0.
    pub bindings: Bindings,
}

/// Blending of straight alpha over what is there.
pub const ALPHA_BLEND: vk::PipelineColorBlendAttachmentState = vk::PipelineColorBlendAttachmentState {
    blend_enable: vk::TRUE,
    src_color_blend_factor: vk::BlendFactor::SRC_ALPHA,
    dst_color_blend_factor: vk::BlendFactor::ONE_MINUS_SRC_ALPHA,
    color_blend_op: vk::BlendOp::ADD,
    src_alpha_blend_factor: vk::BlendFactor::ONE,
    dst_alpha_blend_factor: vk::BlendFactor::ONE_MINUS_SRC_ALPHA,
    alpha_blend_op: vk::BlendOp::ADD,
    color_write_mask: vk::ColorComponentFlags::RGBA,
};

/// The state of a graphics pipeline. Structures with a `p_next` take extension structures there.
#[derive(Clone, Default)]
pub struct Graphics<'a> {
    /// One shader for each stage.
    pub shaders: Vec<Shader>,
    /// The vertex buffers; see [`Graphics::vertex_buffer`].
    pub vertex_bindings: Vec<vk::VertexInputBindingDescription>,
    /// The vertex attributes.
    pub attributes: Vec<vk::VertexInputAttributeDescription>,
    /// Starts as a triangle list.
    pub assembly: vk::PipelineInputAssemblyStateCreateInfo<'a>,
    /// The patch size.
    pub tessellation: vk::PipelineTessellationStateCreateInfo<'a>,
    /// Starts as the whole pass.
    pub viewports: Vec<vk::Viewport>,
    /// Starts as the whole pass.
    pub scissors: Vec<vk::Rect2D>,
    /// Starts filled, with no culling.
    pub raster: vk::PipelineRasterizationStateCreateInfo<'a>,
    /// Starts with the samples of the pass.
    pub multisample: vk::PipelineMultisampleStateCreateInfo<'a>,
    /// Starts with a `LESS` test and writes if the pass has depth.
    pub depth_stencil: vk::PipelineDepthStencilStateCreateInfo<'a>,
    /// The logic operation and the blend constants.
    pub blend: vk::PipelineColorBlendStateCreateInfo<'a>,
    /// One for each colour attachment; they start unblended.
    pub blends: Vec<vk::PipelineColorBlendAttachmentState>,
    /// The state that commands set.
    pub dynamic: Vec<vk::DynamicState>,
    /// A render pass object and subpass, in place of dynamic rendering.
    pub subpass: Option<(vk::RenderPass, u32)>,
    /// The creation flags.
    pub flags: vk::PipelineCreateFlags,
    /// The cache to use.
    pub cache: vk::PipelineCache,
    /// Further structures for the pipeline's `pNext` chain.
    pub next: Option<*const c_void>,
    /// Structures for the `pNext` chain of the vertex input state.
    pub vertex_input_next: Option<*const c_void>,
    /// Structures for the `pNext` chain of the viewport state.
    pub viewport_next: Option<*const c_void>,
    color_formats: Vec<vk::Format>,
    rendering: vk::PipelineRenderingCreateInfo<'a>,
}

impl Graphics<'_> {
    /// The state for drawing with `shaders` in `pass`.
    pub fn new(pass: &Pass<'_>, shaders: &[&Shader]) -> Self {
        let format = |aspect| pass.with_aspect(aspect).map(|depth| depth.image.info.format);
        let depth = format(vk::ImageAspectFlags::DEPTH);
        let vk::Extent2D { width, height } = pass.area().extent;
        let unblended =
            vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA);
        Self {
            shaders: shaders.iter().map(|&shader| shader.clone()).collect(),
            assembly: vk::PipelineInputAssemblyStateCreateInfo::default()
                .topology(vk::PrimitiveTopology::TRIANGLE_LIST),
            viewports: vec![
                vk::Viewport::default()
                    .width(width as f32)
                    .height(height as f32)
                    .max_depth(1.0),
            ],
            scissors: vec![pass.area()],
            raster: vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0),
            multisample: vk::PipelineMultisampleStateCreateInfo::default()
                .rasterization_samples(pass.first().info.samples),
            depth_stencil: vk::PipelineDepthStencilStateCreateInfo::default()
                .depth_test_enable(depth.is_some())
                .depth_write_enable(depth.is_some())
                .depth_compare_op(vk::CompareOp::LESS),
            flags: match pass.rates {
                Some(_) => vk::PipelineCreateFlags::RENDERING_FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
                None => vk::PipelineCreateFlags::empty(),
            },
            blends: vec![unblended; pass.colors.len()],
            color_formats: pass.colors.iter().map(|color| color.image.info.format).collect(),
            rendering: vk::PipelineRenderingCreateInfo::default()
                .view_mask(pass.view_mask)
                .depth_attachment_format(depth.unwrap_or_default())
                .stencil_attachment_format(format(vk::ImageAspectFlags::STENCIL).unwrap_or_default()),
            ..Self::default()
        }
    }

    /// Adds the next vertex buffer, whose `(format, offset)` attributes take the next locations.
    pub fn vertex_buffer(mut self, stride: u32, attributes: &[(vk::Format, u32)]) -> Self {
        let binding = self.vertex_bindings.len() as u32;
        self.vertex_bindings.push(
            vk::VertexInputBindingDescription::default()
                .binding(binding)
                .stride(stride),
        );
        for &(format, offset) in attributes {
            let location = self.attributes.len() as u32;
            self.attributes.push(vk::VertexInputAttributeDescription {
                location,
                binding,
                format,
                offset,
            });
        }
        self
    }

    /// Sets the topology; a patch list also needs `tessellation`.
    pub fn topology(mut self, topology: vk::PrimitiveTopology) -> Self {
        self.assembly.topology = topology;
        self
    }
}

type Created = Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>;

impl Gpu {
    /// Makes a compute pipeline, dispatches `groups` of it once, and waits.
    pub fn run_compute(&self, shader: &Shader, bindings: &[Binding], groups: [u32; 3]) {
        let pipeline = self.compute(shader, self.bindings(bindings));
        self.submit(|cmd| cmd.bind(pipeline).dispatch(groups));
    }

    /// Makes a graphics pipeline, draws `vertices` with it in `pass`, and waits.
    pub fn run_draw(&self, pass: &Pass<'_>, state: &Graphics<'_>, bindings: &[Binding], vertices: u32) {
        let pipeline = self.graphics(state, self.bindings(bindings));
        self.submit(|cmd| cmd.render(pass, || cmd.bind(pipeline).draw(vertices, 1)));
    }

    /// Gives a pipeline the name that the driver's messages use.
    pub fn name(&self, pipeline: Pipeline, name: &CStr) {
        let info = vk::DebugUtilsObjectNameInfoEXT::default()
            .object_handle(pipeline.handle)
            .object_name(name);
        // SAFETY: the pipeline is alive.
        unsafe { debug_utils::Device::new(&self.instance, &self.device).set_debug_utils_object_name(&info) }.unwrap();
    }

    /// A compute pipeline.
    pub fn compute(&self, shader: &Shader, bindings: Bindings) -> Pipeline {
        self.try_compute(shader, bindings, vk::PipelineCache::null())
            .expect("creating a compute pipeline")
    }

    /// A compute pipeline with flags, and with a layout of its own that has one set.
    pub fn compute_with_flags(
        &self,
        shader: &Shader,
        set: &vk::DescriptorSetLayoutCreateInfo<'_>,
        flags: vk::PipelineCreateFlags,
    ) -> (vk::Pipeline, vk::PipelineLayout, vk::DescriptorSetLayout) {
        let device = &self.device;
        // SAFETY: the description and all it points to outlive the call.
        let set_layout = unsafe { device.create_descriptor_set_layout(set, None) }.unwrap();
        let set_layouts = [self.own(set_layout, ash::Device::destroy_descriptor_set_layout)];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts);
        // SAFETY: as above.
        let layout = unsafe { device.create_pipeline_layout(&info, None) }.unwrap();
        let layout = self.own(layout, ash::Device::destroy_pipeline_layout);
        let pipeline = self.with_stages(std::slice::from_ref(shader), |stages| {
            let info = vk::ComputePipelineCreateInfo::default().flags(flags);
            let info = info.stage(stages[0]).layout(layout);
            // SAFETY: as above.
            unsafe { device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) }
        });
        (pipeline.expect("creating a compute pipeline"), layout, set_layout)
    }

    /// A graphics pipeline.
    pub fn graphics(&self, state: &Graphics<'_>, bindings: Bindings) -> Pipeline {
        self.try_graphics(state, bindings)
            .expect("creating a graphics pipeline")
    }

    /// A compute pipeline, or the error from creating it or its shader module.
    pub fn try_compute(&self, shader: &Shader, bindings: Bindings, cache: vk::PipelineCache) -> VkResult<Pipeline> {
        let handle = self.with_stages(std::slice::from_ref(shader), |stages| {
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stages[0])
                .layout(bindings.layout);
            let mut flags = heap_flags(std::slice::from_ref(shader), info.flags);
            let info = flags.as_mut().map_or(info, |flags| info.push_next(flags));
            // SAFETY: the description and all it points to outlive the call.
            unsafe { self.device.create_compute_pipelines(cache, &[info], None) }
        })?;
        Ok(Pipeline {
            handle,
            bind_point: vk::PipelineBindPoint::COMPUTE,
            bindings,
        })
    }

    /// A graphics pipeline, or the error from creating it or its shader modules.
    pub fn try_graphics(&self, state: &Graphics<'_>, bindings: Bindings) -> VkResult<Pipeline> {
        let mut vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&state.vertex_bindings)
            .vertex_attribute_descriptions(&state.attributes);
        vertex_input.p_next = state.vertex_input_next.unwrap_or_default();
        let mut viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewports(&state.viewports)
            .scissors(&state.scissors);
        viewport.p_next = state.viewport_next.unwrap_or_default();
        let blend = state.blend.attachments(&state.blends);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&state.dynamic);
        let mut rendering = state.rendering.color_attachment_formats(&state.color_formats);
        rendering.p_next = state.next.unwrap_or_default();
        let (render_pass, subpass) = state.subpass.unwrap_or_default();
        let handle = self.with_stages(&state.shaders, |stages| {
            let info = vk::GraphicsPipelineCreateInfo {
                p_next: (&raw const rendering).cast(),
                ..Default::default()
            }
            .flags(state.flags)
            .stages(stages)
            .vertex_input_state(&vertex_input)
            .input_assembly_state(&state.assembly)
            .tessellation_state(&state.tessellation)
            .viewport_state(&viewport)
            .rasterization_state(&state.raster)
            .multisample_state(&state.multisample)
            .depth_stencil_state(&state.depth_stencil)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(bindings.layout)
            .render_pass(render_pass)
            .subpass(subpass);
            let mut flags = heap_flags(&state.shaders, state.flags);
            let info = flags.as_mut().map_or(info, |flags| info.push_next(flags));
            // SAFETY: the description and all it points to outlive the call.
            unsafe { self.device.create_graphics_pipelines(state.cache, &[info], None) }
        })?;
        Ok(Pipeline {
            handle,
            bind_point: vk::PipelineBindPoint::GRAPHICS,
            bindings,
        })
    }

    /// Describes the stages of `shaders` to `create`, and takes over the pipeline that it makes.
    pub(super) fn with_stages(
        &self,
        shaders: &[Shader],
        create: impl FnOnce(&[vk::PipelineShaderStageCreateInfo<'_>]) -> Created,
    ) -> VkResult<vk::Pipeline> {
        let entry = |(index, &(constant_id, _)): (u32, &(u32, u32))| vk::SpecializationMapEntry {
            constant_id,
            offset: index * 4,
            size: 4,
        };
        let tables = |shader: &Shader| -> (Vec<_>, Vec<u32>) {
            (
                (0..).zip(&shader.constants).map(entry).collect(),
                shader.constants.iter().map(|pair| pair.1).collect(),
            )
        };
        let tables: Vec<_> = shaders.iter().map(tables).collect();
        let mut extras: Vec<_> = tables
            .iter()
            .map(|(entries, data)| {
                vk::SpecializationInfo::default()
                    .map_entries(entries)
                    .data(bytemuck::cast_slice(data))
            })
            .map(|constants| {
                (
                    constants,
                    vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default(),
                )
            })
            .collect();
        let mut stages = Vec::new();
        let mappings = Vec::from_iter(
            shaders
                .iter()
                .map(|shader| shader.mappings.as_deref().map(Mapping::info)),
        );
        for ((shader, (constants, subgroup)), mappings) in shaders.iter().zip(&mut extras).zip(&mappings) {
            let info = vk::ShaderModuleCreateInfo::default().code(&shader.words);
            // SAFETY: the words outlive the call.
            let module = unsafe { self.device.create_shader_module(&info, None) }?;
            let mut stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(shader.stage)
                .module(self.own(module, ash::Device::destroy_shader_module))
                .name(&shader.entry)
                .specialization_info(constants);
            if let Some(mappings) = mappings {
                stage.p_next = std::ptr::from_ref(mappings).cast();
            }
            if let Some(size) = shader.subgroup_size {
                subgroup.required_subgroup_size = size;
                stage = stage.push_next(subgroup);
            }
            stages.push(stage);
        }
        let pipelines = create(&stages).map_err(|(_, error)| error)?;
        Ok(self.own(pipelines[0], ash::Device::destroy_pipeline))
    }
}
