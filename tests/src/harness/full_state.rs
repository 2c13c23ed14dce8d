//! All the state of a draw as plain values, so that either a pipeline or commands can carry it.

use ash::vk;

use super::{Bindings, Gpu, Graphics, Pass, Pipeline, Shader};

/// The state of [`Graphics`], and that which extensions add to it. Each addition starts switched off.
#[derive(Clone, Default)]
pub struct FullState {
    /// The shaders and the state of Vulkan 1.0, with nothing chained to it.
    pub core: Graphics<'static>,
    /// How many instances share an element of a vertex buffer that is read by instance.
    pub divisor: Option<u32>,
    /// The corner of the tessellator's domain that has the coordinates (0, 0).
    pub domain_origin: vk::TessellationDomainOrigin,
    /// The vertex that gives flat attributes.
    pub provoking_vertex: vk::ProvokingVertexModeEXT,
    /// The geometry shader's stream that is rasterised.
    pub stream: u32,
    /// Whether depth is clipped. Without a value it is, unless it is clamped.
    pub depth_clip: Option<bool>,
    /// Whether the near plane is at -1, as in OpenGL.
    pub negative_one_to_one: bool,
    /// The unit of the constant depth bias.
    pub bias_representation: Option<vk::DepthBiasRepresentationEXT>,
    /// How lines are rasterised.
    pub line_mode: vk::LineRasterizationModeKHR,
    /// The factor and the pattern of stippled lines.
    pub stipple: Option<(u32, u16)>,
    /// A bit for each sample that the sample mask removes.
    pub masked_samples: u32,
    /// The samples' places in the pixel, or none for the standard ones.
    pub sample_locations: Vec<vk::SampleLocationEXT>,
    /// The pipeline's size of a fragment, if it is not one pixel.
    pub fragment_size: Option<[u32; 2]>,
    /// How that combines with the primitive's rate, and the result with the attachment's.
    pub rate_combiners: [vk::FragmentShadingRateCombinerOpKHR; 2],
    /// A bit for each colour attachment whose writes are switched off.
    pub disabled_attachments: u32,
    /// The parameters of advanced blending.
    pub advanced_blend: Option<vk::PipelineColorBlendAdvancedStateCreateInfoEXT<'static>>,
}

impl FullState {
    /// The state for drawing with `shaders` in `pass`.
    pub fn new(pass: &Pass<'_>, shaders: &[&Shader]) -> Self {
        Self {
            core: Graphics::new(pass, shaders),
            ..Self::default()
        }
    }

    pub(super) fn clips_depth(&self) -> bool {
        self.depth_clip
            .unwrap_or(self.core.raster.depth_clamp_enable == vk::FALSE)
    }

    pub(super) fn write_enables(&self) -> Vec<vk::Bool32> {
        (0..self.core.blends.len())
            .map(|attachment| !self.disabled_attachments >> attachment & 1)
            .collect()
    }

    pub(super) fn locations(&self) -> vk::SampleLocationsInfoEXT<'_> {
        vk::SampleLocationsInfoEXT::default()
            .sample_locations_per_pixel(self.core.multisample.rasterization_samples)
            .sample_location_grid_size(vk::Extent2D { width: 1, height: 1 })
            .sample_locations(&self.sample_locations)
    }

    pub(super) fn shading_rate(&self) -> vk::PipelineFragmentShadingRateStateCreateInfoKHR<'static> {
        let [width, height] = self.fragment_size.unwrap_or([1; 2]);
        vk::PipelineFragmentShadingRateStateCreateInfoKHR::default()
            .fragment_size(vk::Extent2D { width, height })
            .combiner_ops(self.rate_combiners)
    }

    pub(super) fn bias_control(&self) -> Option<vk::DepthBiasRepresentationInfoEXT<'static>> {
        let control = vk::DepthBiasRepresentationInfoEXT::default().depth_bias_exact(true);
        self.bias_representation
            .map(|unit| control.depth_bias_representation(unit))
    }

    /// A pipeline that holds all of the state.
    pub(super) fn pipeline(&self, gpu: &Gpu, bindings: Bindings) -> Pipeline {
        let mut core = self.core.clone();

        let by_instance = self
            .core
            .vertex_bindings
            .iter()
            .filter(|it| it.input_rate == vk::VertexInputRate::INSTANCE);
        let divisor = self.divisor.unwrap_or(1);
        let divisors: Vec<_> = by_instance
            .map(|it| vk::VertexInputBindingDivisorDescriptionKHR {
                binding: it.binding,
                divisor,
            })
            .collect();
        let divisors = vk::PipelineVertexInputDivisorStateCreateInfoKHR::default().vertex_binding_divisors(&divisors);
        core.vertex_input_next = self.divisor.map(|_| (&raw const divisors).cast());

        let mut origin =
            vk::PipelineTessellationDomainOriginStateCreateInfo::default().domain_origin(self.domain_origin);
        core.tessellation = core.tessellation.push_next(&mut origin);

        let near = vk::PipelineViewportDepthClipControlCreateInfoEXT::default();
        let near = near.negative_one_to_one(self.negative_one_to_one);
        core.viewport_next = Some((&raw const near).cast());

        let (factor, pattern) = self.stipple.unwrap_or_default();
        let mut lines = vk::PipelineRasterizationLineStateCreateInfoKHR::default()
            .line_rasterization_mode(self.line_mode)
            .stippled_line_enable(self.stipple.is_some())
            .line_stipple_factor(factor)
            .line_stipple_pattern(pattern);
        let mut provoking = vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT::default()
            .provoking_vertex_mode(self.provoking_vertex);
        let mut stream = vk::PipelineRasterizationStateStreamCreateInfoEXT::default().rasterization_stream(self.stream);
        core.raster = core
            .raster
            .push_next(&mut lines)
            .push_next(&mut provoking)
            .push_next(&mut stream);
        let clip = vk::PipelineRasterizationDepthClipStateCreateInfoEXT::default();
        let mut clip = self.depth_clip.map(|on| clip.depth_clip_enable(on));
        if let Some(clip) = &mut clip {
            core.raster = core.raster.push_next(clip);
        }
        let mut bias = self.bias_control();
        if let Some(bias) = &mut bias {
            core.raster = core.raster.push_next(bias);
        }

        let mask = [!self.masked_samples];
        let mut locations = vk::PipelineSampleLocationsStateCreateInfoEXT::default()
            .sample_locations_enable(!self.sample_locations.is_empty())
            .sample_locations_info(self.locations());
        core.multisample = core.multisample.sample_mask(&mask).push_next(&mut locations);

        let mut rate = self.shading_rate();
        rate.p_next = core.next.unwrap_or_default();
        core.next = Some((&raw const rate).cast());

        let enables = self.write_enables();
        let mut enables = vk::PipelineColorWriteCreateInfoEXT::default().color_write_enables(&enables);
        core.blend = core.blend.push_next(&mut enables);
        let mut advanced = self.advanced_blend;
        if let Some(advanced) = &mut advanced {
            core.blend = core.blend.push_next(advanced);
        }
        gpu.graphics(&core, bindings)
    }
}
