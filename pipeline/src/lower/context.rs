//! The host's side of a running shader: scratch memory, the stop flag, and the helpers that generated code calls.
//!
//! Routines hold no addresses, so that they can be cached. They reach all of this through a [`Context`].

use std::collections::HashMap;
use std::mem::offset_of;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use reactor::{Long, Routine};
use rustc_hash::FxHashMap;

use super::probe::{Inspector, Origin};
use crate::compressed::BlockCache;
use crate::sampler::{self, ImageKey, SamplerKey, Variant};

/// The bytes at [`Context`]'s `zeros`: enough for any descriptor, and for one access by all lanes.
pub(super) const ZERO_BYTES: usize = 4096;

/// Image routines kept by a runtime, and by a context between calls.
const IMAGE_ROUTINES: usize = 4096;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; 64]);

static ZEROS: [Line; ZERO_BYTES / 64] = [Line([0; 64]); ZERO_BYTES / 64];

/// An encoded operation with its lane count, and the two keys.
type ImageRoutineKey = (u64, ImageKey, SamplerKey);

/// What all shaders of one device share.
pub struct Runtime {
    stop: Arc<AtomicU32>,
    epoch: Instant,
    image_routines: Mutex<HashMap<ImageRoutineKey, Arc<Routine>>>,
}

impl Runtime {
    /// Once `stop` is not zero, shaders leave their loops and give arbitrary results. A helper that fails sets it.
    pub fn new(stop: Arc<AtomicU32>) -> Runtime {
        Runtime { stop, epoch: Instant::now(), image_routines: Mutex::default() }
    }

    fn image_routine(&self, key: ImageRoutineKey) -> Result<Arc<Routine>, reactor::Error> {
        let routines = || self.image_routines.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(routine) = routines().get(&key) {
            return Ok(routine.clone());
        }
        let (operation, lanes) = super::image_code::decode(key.0);
        let variant = Variant { operation, image: key.1, sampler: key.2 };
        let routine = Arc::new(reactor::compile("image", lanes, |args| sampler::emit_routine(&variant, args))?);
        let mut routines = routines();
        if routines.len() >= IMAGE_ROUTINES {
            routines.clear();
        }
        routines.insert(key, routine.clone());
        Ok(routine)
    }
}

/// What one worker's shaders run in. Generated code reads the fields up to `runtime`.
#[repr(C)]
pub struct Context {
    pub(super) scratch: *mut u8,
    pub(super) stop: *const AtomicU32,
    pub(super) zeros: *const u8,
    pub(super) find_image_routine: extern "C" fn(&mut Context, u64, u64, u64) -> *const u8,
    pub(super) clock: extern "C" fn(&Context) -> u64,
    pub(super) print: unsafe extern "C" fn(*const u8, usize, *const u64, usize),
    pub(super) inspect: unsafe extern "C" fn(&mut Context, *const Origin, u64, *const u32, u64, u64) -> u64,
    block_cache: Box<BlockCache>,
    runtime: Arc<Runtime>,
    pub(super) inspector: Option<Box<dyn Inspector>>,
    memory: Vec<Line>,
    image_routines: FxHashMap<ImageRoutineKey, Arc<Routine>>,
}

// SAFETY: the pointers lead to memory that the context owns or keeps alive, or to a constant.
unsafe impl Send for Context {}

impl Context {
    /// A context without scratch memory.
    pub fn new(runtime: Arc<Runtime>) -> Context {
        Context {
            scratch: std::ptr::dangling_mut(),
            stop: Arc::as_ptr(&runtime.stop),
            zeros: ZEROS.as_ptr().cast(),
            find_image_routine,
            clock,
            print: super::printf::print,
            inspect: super::probe::inspect,
            block_cache: Box::default(),
            runtime,
            inspector: None,
            memory: Vec::new(),
            image_routines: FxHashMap::default(),
        }
    }

    /// Generates the address of the cache of decoded blocks, from that of a context.
    pub fn block_cache(context: Long) -> Long {
        context.at(offset_of!(Context, block_cache)).constant().load()
    }

    /// The same context, in which probes tell `inspector`.
    pub fn inspected_by(self, inspector: Option<Box<dyn Inspector>>) -> Context {
        Context { inspector, ..self }
    }

    /// Makes room for routines that need `scratch` bytes, and gives the address to pass to them. That stays valid
    /// until the context moves; the room only ever grows.
    pub fn prepare(&mut self, scratch: usize) -> Result<u64, std::collections::TryReserveError> {
        let lines = scratch.div_ceil(size_of::<Line>());
        if lines > self.memory.len() {
            self.memory.try_reserve_exact(lines - self.memory.len())?;
            self.memory.resize(lines, Line([0; 64]));
            self.scratch = self.memory.as_mut_ptr().cast();
        }
        Ok(std::ptr::from_mut(self) as u64)
    }
}

/// The routine for an image operation on descriptors with these keys. It is valid until the next call.
extern "C" fn find_image_routine(context: &mut Context, operation: u64, image: u64, sampler: u64) -> *const u8 {
    extern "C" fn nothing() {}

    let key = (operation, ImageKey(image as u32), SamplerKey(sampler));
    if let Some(routine) = context.image_routines.get(&key) {
        return routine.entry();
    }
    let outcome =
        catch_unwind(AssertUnwindSafe(|| context.runtime.image_routine(key).map_err(|error| error.to_string())));
    match outcome.unwrap_or_else(|_| Err("internal error".into())) {
        Ok(routine) => {
            if context.image_routines.len() >= IMAGE_ROUTINES {
                context.image_routines.clear();
            }
            context.image_routines.entry(key).or_insert(routine).entry()
        }
        Err(reason) => {
            if context.runtime.stop.swap(1, Ordering::SeqCst) == 0 {
                log::error!("cannot compile an image routine: {reason}");
            }
            nothing as *const u8
        }
    }
}

extern "C" fn clock(context: &Context) -> u64 {
    context.runtime.epoch.elapsed().as_nanos() as u64
}
