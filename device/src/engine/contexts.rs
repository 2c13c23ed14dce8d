//! What running shaders need from the device: a context for each worker, and a choice of specialisation.

use std::hash::BuildHasher;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use ash::vk;
use compiler::Shader;
use compiler::ir::Usage;
use pipeline::context::{Context, ImageRoutineKey, ImageRoutines, Runtime, WalkRoutine};
use pipeline::lower::{ShaderKey, Specialization};
use pipeline::ray::WalkKey;
use pipeline::routine::Code;
use pipeline::sparse::Holes;
use reactor::FloatMode;
use rustc_hash::FxBuildHasher;

use super::Engine;
use crate::cache::{self, LocalCache, SharedCache};
use crate::pool::{Stash, Stashed};
use crate::routines::{self, Routines, ShaderHash};
use crate::sanitizer::{Registry, Sanitizer};
use crate::{Error, Result};

/// Specialisations of one shader, after which its other bindings get the general routine.
const MAX_VARIANTS: usize = 24;
/// Bytes of specialisations that are remembered.
const VARIANT_MEMORY: usize = 4 << 20;
/// Bytes of image routines that one context keeps at hand.
const IMAGE_ROUTINE_MEMORY: usize = 16 << 20;
/// Those that it finds without a search. A shader has few image instructions, and asks for each again and again.
const RECENT_IMAGE_ROUTINES: usize = 32;

pub(super) struct ShaderState {
    runtime: Arc<Runtime>,
    sanitizer: Option<Arc<Sanitizer>>,
    contexts: Stash<Context>,
    variants: SharedCache<ShaderHash, Arc<[Specialization]>>,
}

impl ShaderState {
    pub(super) fn new(stop: Arc<AtomicU32>, check: bool) -> Result<Self> {
        let sanitizer = check.then(|| Sanitizer::new(stop.clone()));
        let runtime = Runtime::new(stop).map_err(|error| {
            Error::new(
                vk::Result::ERROR_OUT_OF_HOST_MEMORY,
                format!("no memory for a device: {error}"),
            )
        })?;
        Ok(Self {
            runtime: Arc::new(runtime),
            sanitizer,
            contexts: Stash::default(),
            variants: cache::shared(VARIANT_MEMORY, |_, variants| size_of_val(&variants[..])),
        })
    }

    fn new_context(&self, routines: &Arc<Routines>) -> Context {
        let at_hand = cache::local(IMAGE_ROUTINE_MEMORY, |_, routine: &Arc<Code>| {
            routines::footprint(routine)
        });
        Context::new(self.runtime.clone())
            .inspected_by(self.sanitizer.as_ref().map(Sanitizer::inspector))
            .with_walk_routine(Box::new(WalkRoutineFinder {
                found: None,
                routines: routines.clone(),
            }))
            .with_image_routines(Box::new(ImageRoutineFinder {
                at_hand,
                recent: Default::default(),
                routines: routines.clone(),
            }))
    }
}

/// Finds one context's image routines. A shader asks at each image instruction, so those it knows take no lock.
struct ImageRoutineFinder {
    at_hand: LocalCache<ImageRoutineKey, Arc<Code>>,
    /// By the hash of their keys, the last that were found. One stays loaded while it runs, whatever the caches evict.
    recent: [Option<(ImageRoutineKey, Arc<Code>)>; RECENT_IMAGE_ROUTINES],
    routines: Arc<Routines>,
}

impl ImageRoutineFinder {
    #[cold]
    fn look_up(&mut self, key: ImageRoutineKey) -> Result<Arc<Code>, String> {
        if let Some(routine) = self.at_hand.get(&key) {
            return Ok(routine.clone());
        }
        // The shader that asks may be flushing denormals.
        let _mode = FloatMode::enter();
        let routine = self
            .routines
            .for_running_shader(&key)
            .map_err(|error| error.to_string())?;
        self.at_hand.insert(key, routine.clone());
        Ok(routine)
    }
}

impl ImageRoutines for ImageRoutineFinder {
    fn find(&mut self, key: ImageRoutineKey) -> Result<*const u8, String> {
        let place = FxBuildHasher.hash_one(key) as usize % RECENT_IMAGE_ROUTINES;
        if let Some((_, routine)) = self.recent[place].as_ref().filter(|(known, _)| *known == key) {
            return Ok(routine.entry());
        }
        let routine = self.look_up(key)?;
        Ok(self.recent[place].insert((key, routine)).1.entry())
    }
}

/// Finds the routine for one context's ray queries, when a shader first asks.
struct WalkRoutineFinder {
    found: Option<Arc<Code>>,
    routines: Arc<Routines>,
}

impl WalkRoutine for WalkRoutineFinder {
    fn find(&mut self) -> Result<*const u8, String> {
        if let Some(routine) = &self.found {
            return Ok(routine.entry());
        }
        let _mode = FloatMode::enter();
        let routine = self.routines.for_running_shader(&WalkKey);
        Ok(self.found.insert(routine.map_err(|error| error.to_string())?).entry())
    }
}

/// A worker's shader context, on loan from the device. Its thread flushes denormals while it lives, so a shader that
/// keeps them runs inside [`FloatMode::enter`].
pub(crate) struct ShaderContext<'a> {
    _mode: FloatMode,
    context: Stashed<'a, Context>,
}

impl Deref for ShaderContext<'_> {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl DerefMut for ShaderContext<'_> {
    fn deref_mut(&mut self) -> &mut Context {
        &mut self.context
    }
}

impl Engine {
    /// A context for one thread to run routines in.
    pub(crate) fn shader_context(&self) -> ShaderContext<'_> {
        let context = self.shaders.contexts.take(|| self.shaders.new_context(&self.routines));
        ShaderContext {
            _mode: FloatMode::flushing(),
            context,
        }
    }

    /// The sanitizer, if it is on.
    pub fn sanitizer(&self) -> Option<&Sanitizer> {
        self.shaders.sanitizer.as_deref()
    }

    /// The parts of the device's sparse buffers that have no memory.
    #[inline]
    pub fn holes(&self) -> &Arc<Holes> {
        &self.shaders.runtime.holes
    }

    /// What the sanitizer knows of the device's resources, if it is on.
    pub fn registry(&self) -> Option<&Registry> {
        self.sanitizer().map(|sanitizer| &sanitizer.registry)
    }

    /// The key to run a shader with, given the specialisation that its descriptors ask for.
    pub(crate) fn specialize<'a>(&self, shader: &'a Shader, wanted: Specialization) -> ShaderKey<'a> {
        let mut specialization = self.affordable(shader, wanted);
        specialization.expects_holes = self.holes().are_possible() && shader.info().usage.contains(Usage::SIDE_EFFECTS);
        ShaderKey { shader, specialization }
    }

    fn affordable(&self, shader: &Shader, wanted: Specialization) -> Specialization {
        if wanted.is_general() || !reactor::debug::pass_enabled("specialize") {
            return Specialization::general();
        }
        let known = self.shaders.variants.get(shader.hash()).unwrap_or_default();
        if !known.contains(&wanted) {
            if known.len() == MAX_VARIANTS {
                return Specialization::general();
            }
            let known = known.iter().chain([&wanted]).cloned().collect();
            self.shaders.variants.insert(*shader.hash(), known);
        }
        wanted
    }
}
