//! The shaders of a launch: the room that their frames take, and their routines.

use std::sync::{Arc, OnceLock};

use compiler::Shader;
use compiler::ir::tracing::{Control, FrameShape};
use compiler::ir::{ShaderInfo, ShaderStage};
use pipeline::context::Origin;
use pipeline::descriptor::Bindings;
use pipeline::lower::Specialization;
use pipeline::routine::Routine;
use pipeline::tracing::{TracingJob, TracingKey};
use reactor::FloatMode;

use super::Bound;
use super::frames::FrameSizes;
use crate::pipelines::{Tracing, stack_size};
use crate::{Engine, Result};

/// The bytes of frames that a batch is planned for.
const PLANNED_MEMORY: u64 = 16 << 20;
/// The frames of an invocation besides one for each trace: ray generation, and any hit beside intersection.
const OTHER_FRAMES: u64 = 2;
/// The callable shaders that Vulkan's default size of the stack has room for.
const DEFAULT_CALLABLES: u32 = 2;

/// One shader of the pipeline.
pub(super) struct Entry<'a> {
    shader: &'a Arc<Shader>,
    pub info: &'a ShaderInfo,
    /// The queue of its start. Those of its continuations follow.
    pub first_queue: u32,
    loaded: OnceLock<Result<Box<Loaded>>>,
}

/// A shader that is ready to run.
pub(super) struct Loaded {
    pub routine: Routine<TracingJob>,
    pub bindings: Bindings,
    /// What the bindings tell the sanitizer.
    _origin: Option<Box<Origin>>,
}

pub(super) struct Shaders<'a> {
    engine: &'a Engine,
    bound: Bound<'a>,
    entries: Vec<Entry<'a>>,
    /// One for the start and for each continuation of each shader.
    pub queue_count: u32,
    /// The queues of any-hit and intersection shaders, which come first.
    pub candidate_queues: u32,
    pub frame_sizes: FrameSizes,
    /// The most frames that an invocation of a valid program has at once.
    depth: u64,
}

impl<'a> Shaders<'a> {
    /// # Safety
    /// The bound sets must be alive during `'a`.
    pub unsafe fn new(engine: &'a Engine, pipeline: &'a Tracing, bound: Bound<'a>) -> Self {
        let mut shaders = Self {
            engine,
            bound,
            entries: Vec::with_capacity(pipeline.shaders.len()),
            queue_count: 0,
            candidate_queues: 0,
            frame_sizes: FrameSizes::default(),
            depth: u64::from(pipeline.options.recursion_depth) + OTHER_FRAMES + callable_depth(pipeline, bound),
        };
        pipeline.shaders.iter().for_each(|shader| shaders.add(shader));
        shaders
    }

    fn add(&mut self, shader: &'a Arc<Shader>) {
        let info = shader.info();
        let FrameShape {
            saved,
            variables,
            payload,
            continuations,
            ..
        } = info.frame;
        self.entries.push(Entry {
            shader,
            info,
            first_queue: self.queue_count,
            loaded: OnceLock::new(),
        });
        self.queue_count += 1 + continuations;
        if matches!(info.stage, ShaderStage::AnyHit | ShaderStage::Intersection) {
            self.candidate_queues = self.queue_count;
        }
        self.frame_sizes.include(
            size_of::<Control>() + saved as usize,
            variables as usize,
            payload as usize,
        );
    }

    /// The most invocations that a batch has memory for.
    pub fn most_invocations(&self) -> u64 {
        PLANNED_MEMORY / self.depth.saturating_mul(self.frame_sizes.bytes() as u64).max(1)
    }

    #[inline]
    pub fn get(&self, shader: u32) -> &Entry<'a> {
        &self.entries[shader as usize]
    }

    /// The routine of a shader. It is looked for when a call first needs it, since a launch may use few of very many.
    pub fn load(&self, shader: u32) -> Result<&Loaded> {
        let entry = self.get(shader);
        let loaded = entry.loaded.get_or_init(|| self.find_routine(entry.shader));
        loaded.as_deref().map_err(Clone::clone)
    }

    fn find_routine(&self, shader: &Arc<Shader>) -> Result<Box<Loaded>> {
        // The worker that asks is flushing denormals.
        let _mode = FloatMode::enter();
        // SAFETY: the promise of the caller of `new`.
        let wanted = unsafe { Specialization::read(shader, self.bound.bindings) };
        let routine = self
            .engine
            .routine(&TracingKey(self.engine.specialize(shader, wanted)))?;
        let origin = shader.options().check.then(|| {
            Box::new(Origin {
                pipeline: self.bound.pipeline.describe(),
                shaders: ShaderStage::ALL.map(|stage| (stage == shader.stage()).then(|| shader.clone())),
                was_translucent: false.into(),
            })
        });
        let bindings = Bindings {
            origin: origin.as_deref().map_or(std::ptr::null(), std::ptr::from_ref),
            ..*self.bound.bindings
        };
        Ok(Box::new(Loaded {
            routine,
            bindings,
            _origin: origin,
        }))
    }
}

/// How many callable shaders the stack has room for.
fn callable_depth(pipeline: &Tracing, bound: Bound) -> u64 {
    let callables = (pipeline.shaders.iter()).filter(|shader| shader.stage() == ShaderStage::Callable);
    match callables.map(|shader| stack_size(shader)).min() {
        Some(least) if pipeline.options.has_dynamic_stack => (bound.stack_size / least).into(),
        Some(_) => DEFAULT_CALLABLES.into(),
        None => 0,
    }
}
