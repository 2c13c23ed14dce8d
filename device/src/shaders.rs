//! What running shaders need from the device: a context for each worker, and a choice of specialisation.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use ash::vk;
use compiler::Shader;
use pipeline::lower::{Context, ImageRoutineKey, ImageRoutines, Runtime, Specialization};
use reactor::{FloatMode, Routine};

use crate::buffer::Buffer;
use crate::cache::{self, LocalCache, SharedCache};
use crate::memory::Memory;
use crate::pool::{Stash, Stashed};
use crate::routines::{self, Routines, ShaderHash};
use crate::sanitizer::Sanitizer;
use crate::{Device, Error, Result};

/// Specialisations of one shader, after which its other bindings get the general routine.
const MAX_VARIANTS: usize = 24;
/// Bytes of specialisations that are remembered.
const VARIANT_MEMORY: usize = 4 << 20;
/// Bytes of image routines that one context keeps at hand.
const IMAGE_ROUTINE_MEMORY: usize = 16 << 20;

pub(crate) struct ShaderState {
    runtime: Arc<Runtime>,
    sanitizer: Option<Arc<Sanitizer>>,
    contexts: Stash<Context>,
    variants: SharedCache<ShaderHash, Arc<[Specialization]>>,
}

impl ShaderState {
    pub(crate) fn new(stop: Arc<AtomicU32>, check: bool) -> Self {
        let sanitizer = check.then(|| Sanitizer::new(stop.clone()));
        Self {
            runtime: Arc::new(Runtime::new(stop)),
            sanitizer,
            contexts: Stash::default(),
            variants: cache::shared(VARIANT_MEMORY, |_, variants| size_of_val(&variants[..])),
        }
    }

    fn new_context(&self, routines: &Arc<Routines>) -> Context {
        let at_hand = cache::local(IMAGE_ROUTINE_MEMORY, |_, routine: &Arc<Routine>| routines::footprint(routine));
        Context::new(self.runtime.clone())
            .inspected_by(self.sanitizer.as_ref().map(Sanitizer::inspector))
            .with_image_routines(Box::new(ImageRoutineFinder { at_hand, newest: None, routines: routines.clone() }))
    }
}

/// Finds one context's image routines. A shader asks at each image instruction, so those it knows take no lock.
struct ImageRoutineFinder {
    at_hand: LocalCache<ImageRoutineKey, Arc<Routine>>,
    /// Stays loaded while it runs, whatever the caches evict.
    newest: Option<Arc<Routine>>,
    routines: Arc<Routines>,
}

impl ImageRoutines for ImageRoutineFinder {
    fn find(&mut self, key: ImageRoutineKey) -> Result<*const u8, String> {
        if let Some(routine) = self.at_hand.get(&key) {
            return Ok(routine.entry());
        }
        let routine = self.routines.image_routine(&key, || key.generate()).map_err(|error| error.to_string())?;
        self.at_hand.insert(key, routine.clone());
        Ok(self.newest.insert(routine).entry())
    }
}

/// A worker's shader context, on loan from the device. Its thread flushes denormals while it lives, so a shader that
/// keeps them runs inside [`FloatMode::enter`].
pub struct ShaderContext<'a> {
    _mode: FloatMode,
    _context: Stashed<'a, Context>,
    /// What routines take as their context, valid while this lives.
    pub address: u64,
}

impl Device {
    /// A context for one thread, with at least `scratch` bytes of scratch memory.
    pub fn shader_context(&self, scratch: usize) -> Result<ShaderContext<'_>> {
        let mut context = self.shaders.contexts.take(|| self.shaders.new_context(&self.routines));
        let address = context.prepare(scratch).map_err(|_| {
            Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, format!("no {scratch} bytes for a shader's variables"))
        })?;
        Ok(ShaderContext { _mode: FloatMode::flushing(), _context: context, address })
    }

    /// Lets shaders that are checked use the addresses of a buffer that has just been bound to `memory`.
    pub fn admit_addresses(&self, buffer: &Arc<Buffer>, memory: &Arc<Memory>) {
        if let Some(sanitizer) = &self.shaders.sanitizer {
            sanitizer.addresses.add(buffer, memory);
        }
    }

    /// The specialisation to run a shader with, given the one that its descriptors ask for.
    pub fn specialize(&self, shader: &Shader, wanted: Specialization) -> Specialization {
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
