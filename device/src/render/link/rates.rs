//! Finds out whether a draw can have coarse fragments, and where their rates come from.

use ash::vk;
use compiler::Shader;
use compiler::ir::{ShaderInfo, Word};
use pipeline::pixel::Packing;
use pipeline::pixel::coarse::{CoarseJob, CoarseKey};
use pipeline::pixel::plan::{Figure, Order, Plan, Timing};
use pipeline::vertex::VertexLayout;

use super::code::{Backlog, Wanted};
use super::linker::Linker;
use crate::render::attachments::RenderTargets;
use crate::state::{Multisample, Shading, ShadingRate};

/// The shading of fragments that cover several pixels.
pub struct Coarse {
    pub routine: Wanted<CoarseJob>,
    pub packing: Packing,
    /// Whether the shader must see what earlier fragments have written.
    pub reads_tile: bool,
    pub shading: Shading,
    /// If the primitive's rate matters: the corner that has it, and its byte offset in that vertex.
    pub primitive_rate: Option<(usize, u32)>,
    /// Whether the attachment's rate matters.
    pub reads_attachment: bool,
}

/// Whether every fragment is one pixel, whatever the rates. These are the cases that Vulkan and our properties name,
/// and tests that must run between one primitive's shader and the next one's.
fn needs_full_rate(shader: &ShaderInfo, multisample: &Multisample, plan: &Plan) -> bool {
    shader.fragment.pixel_rate
        || shader.fragment.sample_rate
        || multisample.sample_shading_enable
        || multisample.sample_locations_enable
        || plan.scan.sample_mask.count_ones() < plan.scan.samples.count
        || plan.timing == Timing::BeforeShader
}

impl<'a> Linker<'a, '_> {
    /// `last` is the last vertex stage, and `layout` that of its vertices.
    pub(super) fn coarse(
        &self,
        backlog: &mut Backlog<'a>,
        targets: &RenderTargets,
        (last, layout): (&Shader, &VertexLayout),
        figure: Figure,
        plan: &mut Plan,
    ) -> Option<Coarse> {
        let shading = self.state.shading;
        if shading == Shading::default() {
            return None;
        }
        let shader = self.fragment.clone()?;
        if needs_full_rate(shader.shader.info(), &self.state.multisample, plan) {
            return None;
        }
        let [with_primitive, with_attachment] = shading.combiners;
        let is_combined = |op| op != vk::FragmentShadingRateCombinerOpKHR::KEEP;
        let reads_primitive = is_combined(with_primitive) && last.info().outputs.contains(Word::SHADING_RATE);
        let reads_attachment = is_combined(with_attachment) && targets.rates.is_some();
        let coarsest = |is_read: bool| ShadingRate::of_size([1 + u32::from(is_read); 2]);
        if shading.combined(coarsest(reads_primitive), coarsest(reads_attachment)) == ShadingRate::FULL {
            return None;
        }

        // A point keeps the provoking vertex of its polygon as its last corner.
        let is_last =
            figure == Figure::Point || self.state.assembly.provoking_vertex == vk::ProvokingVertexModeEXT::LAST_VERTEX;
        let corner = if is_last { 2 } else { 0 };
        let offset = layout.offset(Word::SHADING_RATE).filter(|_| reads_primitive);
        let key = CoarseKey {
            shader,
            state: plan.pixel.clone()?,
        };
        if key.reads_tile() {
            // Which pixel a fragment reads depends on its coverage, so none of that may be hidden.
            plan.order = Order::Immediate;
        }
        Some(Coarse {
            reads_tile: key.reads_tile(),
            packing: key.packing(),
            routine: backlog.want(self.engine, key),
            shading,
            primitive_rate: offset.map(|offset| (corner, offset)),
            reads_attachment,
        })
    }
}
