//! Tells the profiler whose work each command is.

use std::sync::Arc;

use compiler::Shader;
use compiler::ir::ShaderStage;
use profiler::{Counts, Fingerprint, Kind, PipelineId};
use rustc_hash::FxHashMap;

use crate::pipelines::{self, Pipeline};
use crate::profiling::{Measured, Recorder, product};
use crate::stages::Shaders;

/// What a command runs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Bound {
    /// The address of a pipeline, which lasts as long as the submission.
    Pipeline(usize),
    ShaderObjects(Fingerprint),
}

/// A submission's recorder, and the rows of the pipelines that it has used.
pub(super) struct Attribution<'a> {
    recorder: &'a Recorder,
    rows: FxHashMap<Bound, PipelineId>,
}

impl<'a> Attribution<'a> {
    pub fn new(recorder: &'a Recorder) -> Self {
        Self {
            recorder,
            rows: FxHashMap::default(),
        }
    }

    /// Before a draw. `latest` is the last graphics pipeline, whose place shader objects may have taken.
    pub fn draw(&mut self, latest: Option<&Pipeline>, shaders: &Shaders) {
        match latest.filter(|pipeline| std::ptr::eq(pipeline.shaders().1, shaders)) {
            Some(pipeline) => self.pipeline(pipeline),
            None => self.shader_objects(Kind::Graphics, shaders.0.iter().flatten().map(Arc::as_ref)),
        }
    }

    /// Before a dispatch, likewise.
    pub fn dispatch(&mut self, latest: Option<&Pipeline>, shader: &Shader) {
        let has_shader = |pipeline: &&Pipeline| {
            let own = pipeline.shaders().1.get(ShaderStage::Compute);
            own.is_some_and(|own| std::ptr::eq(own, shader))
        };
        match latest.filter(has_shader) {
            Some(pipeline) => self.pipeline(pipeline),
            None => self.shader_objects(Kind::Compute, std::iter::once(shader)),
        }
    }

    /// Measures a launch of this size.
    pub fn launch(&mut self, pipeline: &Pipeline, size: [u32; 3]) -> Measured<'a> {
        self.pipeline(pipeline);
        self.recorder.measure(Counts {
            launches: 1,
            invocations: product(size),
            ..Counts::default()
        })
    }

    /// Measures the building of some acceleration structures.
    pub fn builds(&self, count: usize) -> Measured<'a> {
        self.recorder.select(PipelineId::BUILDS);
        self.recorder.measure(Counts {
            builds: count as u64,
            ..Counts::default()
        })
    }

    /// Opens a label, or with `None` closes one.
    pub fn label(&self, name: Option<&str>) {
        self.recorder.label(name);
    }

    fn pipeline(&mut self, pipeline: &Pipeline) {
        let recorder = self.recorder;
        let find = || {
            let kind = match pipeline.kind {
                pipelines::Kind::Graphics(_) => Kind::Graphics,
                pipelines::Kind::Compute(_) => Kind::Compute,
                pipelines::Kind::Tracing(_) => Kind::RayTracing,
            };
            recorder.pipeline(kind, pipeline.name.lock().as_deref(), pipeline.all_shaders())
        };
        let bound = Bound::Pipeline(std::ptr::from_ref(pipeline).addr());
        recorder.select(*self.rows.entry(bound).or_insert_with(find));
    }

    fn shader_objects<'s>(&mut self, kind: Kind, shaders: impl Iterator<Item = &'s Shader> + Clone) {
        let recorder = self.recorder;
        let bound = Bound::ShaderObjects(Fingerprint::of(shaders.clone().map(Shader::hash)));
        let find = || recorder.pipeline(kind, None, shaders);
        recorder.select(*self.rows.entry(bound).or_insert_with(find));
    }
}
