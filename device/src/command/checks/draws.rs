//! What a draw uses: its indices, its vertices and the attachments.
//!
//! Programs leave blending on for opaque draws. So where blending by alpha meets an unwritten attachment, the draw runs
//! by itself, and is reported only if its fragment shader gives an alpha below 1.

use std::sync::atomic::Ordering::Relaxed;

use ash::vk::{self, BlendFactor, ImageAspectFlags as Aspect};
use compiler::ir::{ShaderStage, Word};
use pipeline::context::Origin;

use super::{Checks, TARGET, attachments};
use crate::Result;
use crate::buffer::BufferRange;
use crate::render::Renderer;
use crate::sanitizer::{Effect, Use};
use crate::state::{Draw, DrawRange, GraphicsState};

const BLENDING: Use = Use::new("a draw blends with");

/// How a draw depends on what an attachment holds.
enum Dependence {
    None,
    Always(Use<'static>),
    IfTranslucent,
}

fn compares(op: vk::CompareOp) -> bool {
    !matches!(op, vk::CompareOp::ALWAYS | vk::CompareOp::NEVER)
}

/// `index` is that of a colour attachment.
fn writes(state: &GraphicsState, aspect: Aspect, index: usize) -> bool {
    let (blend, tests) = (&state.blend, &state.depth_stencil);
    match aspect {
        Aspect::DEPTH => tests.depth_test && tests.depth_write,
        Aspect::STENCIL => tests.stencil_test,
        _ => blend.write_enable >> index & 1 != 0 && !blend.attachments[index].write_mask.is_empty(),
    }
}

/// Where it is in doubt, there is none.
fn dependence(state: &GraphicsState, aspect: Aspect, index: usize) -> Dependence {
    let (blend, tests) = (&state.blend.attachments[index], &state.depth_stencil);
    let face_compares = |face: vk::StencilOpState| face.compare_mask != 0 && compares(face.compare_op);
    match aspect {
        Aspect::DEPTH if tests.depth_test && compares(tests.depth_compare) => {
            Dependence::Always(Use::new("a draw tests depth against"))
        }
        Aspect::STENCIL if tests.stencil_test && face_compares(tests.front) && face_compares(tests.back) => {
            Dependence::Always(Use::new("a draw tests stencil against"))
        }
        Aspect::COLOR if blend.enable && !state.blend.logic_op_enable && writes(state, aspect, index) => {
            match (blend.color.destination, state.attachment_map.locations[index]) {
                (BlendFactor::ONE, _) => Dependence::Always(BLENDING),
                (BlendFactor::ONE_MINUS_SRC_ALPHA, Some(0)) => Dependence::IfTranslucent,
                _ => Dependence::None,
            }
        }
        _ => Dependence::None,
    }
}

fn origin<'a>(draw: &Draw<'a>) -> Option<&'a Origin> {
    // SAFETY: the origin is null, or is kept by the recording that has the draw's bindings.
    unsafe { draw.bindings.origin.as_ref() }
}

impl Checks<'_> {
    /// Checks one draw, be it direct or one of an indirect command.
    #[cold]
    pub fn before_draw(&mut self, renderer: &mut Renderer, draw: &Draw, range: DrawRange) -> Result<()> {
        if range.count == 0 || range.instances == 0 {
            return Ok(());
        }
        let pipeline = origin(draw).map(|origin| origin.pipeline.as_str());
        if let Some(indices) = draw.indices {
            let [first, count] = [range.first, range.count].map(|number| u64::from(number) * u64::from(indices.width));
            let drawn = BufferRange::at(indices.address, indices.size).range(first, count);
            self.read(Use::new("a draw reads indices from").by(pipeline), drawn);
        }
        self.vertices(draw, pipeline);
        if !draw.state.raster.discard {
            self.targets(draw.state, pipeline);
        }
        if let (Some(_), Some(origin)) = (self.blended, origin(draw)) {
            renderer.barrier()?;
            origin.was_translucent.store(false, Relaxed);
        }
        Ok(())
    }

    /// Must follow, once the renderer has been given the draw.
    #[cold]
    pub fn after_draw(&mut self, renderer: &mut Renderer, draw: &Draw) -> Result<()> {
        let Some(attachment) = self.blended.take() else {
            return Ok(());
        };
        renderer.barrier()?;
        if let Some(origin) = origin(draw).filter(|origin| origin.was_translucent.load(Relaxed)) {
            let how = BLENDING.by(Some(&origin.pipeline));
            self.uses
                .attachment(how, Effect::Reads, &attachment.view, Aspect::COLOR);
        }
        self.uses
            .attachment(TARGET, Effect::Writes, &attachment.view, Aspect::COLOR);
        Ok(())
    }

    fn vertices(&mut self, draw: &Draw, pipeline: Option<&str>) {
        let Some(shader) = draw.shaders.get(ShaderStage::Vertex) else {
            return;
        };
        for (location, attribute) in (0..).zip(&draw.state.vertex_input.attributes) {
            let is_read = |component| shader.info().inputs.contains(Word::location(location, component));
            if attribute.format != vk::Format::UNDEFINED
                && (0..4).any(is_read)
                && let Some(buffer) = draw.vertex_buffers.get(attribute.binding as usize)
            {
                let how = Use::new("a draw reads vertices from").by(pipeline);
                self.read(how, BufferRange::at(buffer.address, buffer.size));
            }
        }
    }

    fn targets(&mut self, state: &GraphicsState, pipeline: Option<&str>) {
        for (attachment, aspect, index) in self.rendering.into_iter().flat_map(attachments) {
            let view = &attachment.view;
            match dependence(state, aspect, index) {
                Dependence::Always(how) if self.uses.is_unwritten(view, aspect) => {
                    self.uses.attachment(how.by(pipeline), Effect::Reads, view, aspect);
                }
                Dependence::IfTranslucent if self.blended.is_none() && self.uses.is_unwritten(view, aspect) => {
                    self.blended = Some(attachment);
                    continue;
                }
                _ => {}
            }
            if writes(state, aspect, index) {
                self.uses.attachment(TARGET, Effect::Writes, view, aspect);
            }
        }
    }
}
