//! Tells the sanitizer which pipeline and shaders a draw or dispatch belongs to, by way of its bindings.

use pipeline::Shader;
use pipeline::descriptor::Bindings;
use pipeline::lower::Origin;

use crate::pipelines::{Kind, Pipeline};
use crate::state::Shaders;

/// Copies of bindings that lead to their origins. Boxes keep their addresses.
#[derive(Default)]
#[expect(clippy::vec_box, reason = "queued draws point into the boxes")]
pub(super) struct Origins(Vec<Box<(Bindings, Origin<'static>)>>);

impl Origins {
    /// The bindings for a draw. `bound` is the last graphics pipeline, which shader objects may have replaced.
    pub fn draw(&mut self, bound: Option<&Pipeline>, shaders: &'static Shaders, bindings: &Bindings) -> &Bindings {
        let owns = |kind: &Kind| matches!(kind, Kind::Graphics(graphics) if std::ptr::eq(&graphics.shaders, shaders));
        let Shaders { vertex, control, evaluation, geometry, fragment } = shaders;
        let stages = [vertex, control, evaluation, geometry, fragment].into_iter().filter_map(Option::as_deref);
        self.add(bound.filter(|pipeline| owns(&pipeline.kind)), stages, bindings)
    }

    /// The bindings for a dispatch. `bound` is the last compute pipeline.
    pub fn dispatch(&mut self, bound: Option<&Pipeline>, shader: &'static Shader, bindings: &Bindings) -> &Bindings {
        let owns = |kind: &Kind| matches!(kind, Kind::Compute(own) if std::ptr::eq(&**own, shader));
        self.add(bound.filter(|pipeline| owns(&pipeline.kind)), [shader].into_iter(), bindings)
    }

    fn add(
        &mut self,
        pipeline: Option<&Pipeline>,
        stages: impl Iterator<Item = &'static Shader>,
        bindings: &Bindings,
    ) -> &Bindings {
        let mut origin =
            Origin { pipeline: pipeline.map_or("a shader object".into(), Pipeline::describe), shaders: [None; 6] };
        stages.for_each(|shader| origin.shaders[shader.info().stage as usize] = Some(shader));
        let (bindings, origin) = &mut **self.0.push_mut(Box::new((*bindings, origin)));
        bindings.origin = origin;
        bindings
    }
}
