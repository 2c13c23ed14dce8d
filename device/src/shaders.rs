//! What running shaders need from the device: a context for each worker, and a choice of specialisation.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use ash::vk;
use parking_lot::Mutex;
use pipeline::lower::{Context, Runtime, Specialization};
use pipeline::shader::Shader;
use reactor::FloatMode;
use rustc_hash::FxHashMap;

use crate::buffer::Buffer;
use crate::memory::Memory;
use crate::pool::{Stash, Stashed};
use crate::sanitizer::Sanitizer;
use crate::{Device, Error, Result};

/// Specialisations of one shader, after which its other bindings get the general routine.
const MAX_VARIANTS: usize = 24;
/// Shaders whose specialisations are remembered.
const MAX_SHADERS: usize = 8192;

pub(crate) struct ShaderState {
    runtime: Arc<Runtime>,
    sanitizer: Option<Arc<Sanitizer>>,
    contexts: Stash<Context>,
    variants: Mutex<FxHashMap<[u8; 32], Vec<Specialization>>>,
}

impl ShaderState {
    pub(crate) fn new(stop: Arc<AtomicU32>, check: bool) -> Self {
        let sanitizer = check.then(|| Sanitizer::new(stop.clone()));
        Self {
            runtime: Arc::new(Runtime::new(stop)),
            sanitizer,
            contexts: Stash::default(),
            variants: Mutex::default(),
        }
    }

    fn new_context(&self) -> Context {
        Context::new(self.runtime.clone()).inspected_by(self.sanitizer.as_ref().map(Sanitizer::inspector))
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
        let mut context = self.shaders.contexts.take(|| self.shaders.new_context());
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
        let mut variants = self.shaders.variants.lock();
        if variants.len() > MAX_SHADERS {
            variants.clear();
        }
        let known = variants.entry(*shader.hash()).or_default();
        if !known.contains(&wanted) {
            if known.len() == MAX_VARIANTS {
                return Specialization::general();
            }
            known.push(wanted.clone());
        }
        wanted
    }
}
