//! The host's side of a running shader: scratch memory, the stop flag, and the helpers that generated code calls.
//!
//! Routines hold no addresses, so that they can be cached. They reach all of this through a [`Context`].

mod image_routines;
pub(crate) mod printf;
pub(crate) mod probe;
mod walk_routine;

use std::io;
use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use reactor::Long;

pub use self::image_routines::{ImageRoutineKey, ImageRoutines};
pub use self::probe::{Event, Inspector, Origin};
pub use self::walk_routine::WalkRoutine;
use crate::sampler::ImageCache;
use crate::sparse::Holes;

/// The bytes at [`Context`]'s `zeros`: enough for any descriptor, and for one access by all lanes.
const ZERO_BYTES: usize = 4096;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; 64]);

static ZEROS: [Line; ZERO_BYTES / 64] = [Line([0; 64]); ZERO_BYTES / 64];

/// What all shaders of one device share.
pub struct Runtime {
    stop: Arc<AtomicU32>,
    epoch: Instant,
    /// The parts of the device's sparse buffers that have no memory.
    pub holes: Arc<Holes>,
}

impl Runtime {
    /// Once `stop` is not zero, shaders leave their loops and give arbitrary results. A helper that fails sets it.
    pub fn new(stop: Arc<AtomicU32>) -> io::Result<Runtime> {
        Ok(Runtime {
            stop,
            epoch: Instant::now(),
            holes: Arc::new(Holes::new()?),
        })
    }
}

/// What one worker's shaders run in. Generated code reads the fields up to `runtime`.
#[repr(C)]
pub struct Context {
    pub(crate) scratch: *mut u8,
    pub(crate) stop: *const AtomicU32,
    pub(crate) zeros: *const u8,
    pub(crate) holes: u64,
    pub(crate) find_image_routine: extern "C" fn(&mut Context, u64, u64, u64) -> *const u8,
    pub(crate) find_walk_routine: extern "C" fn(&mut Context) -> *const u8,
    pub(crate) clock: extern "C" fn(&Context) -> u64,
    pub(crate) yield_core: extern "C" fn(u64),
    pub(crate) print: unsafe extern "C" fn(*const u8, usize, *const u64, usize),
    pub(crate) inspect: unsafe extern "C" fn(&mut Context, *const Origin, u64, *const u32, u64, u64) -> u64,
    image_cache: Box<ImageCache>,
    runtime: Arc<Runtime>,
    pub(crate) inspector: Option<Box<dyn Inspector>>,
    memory: Vec<Line>,
    pub(crate) image_routines: Option<Box<dyn ImageRoutines>>,
    walk_routine: Option<Box<dyn WalkRoutine>>,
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
            holes: runtime.holes.address(),
            find_image_routine: image_routines::find,
            find_walk_routine: walk_routine::find,
            clock,
            yield_core,
            print: printf::print,
            inspect: probe::inspect,
            image_cache: Box::default(),
            runtime,
            inspector: None,
            memory: Vec::new(),
            image_routines: None,
            walk_routine: None,
        }
    }

    /// Generates the address of what image instructions remember, from that of a context.
    pub fn image_cache(context: Long) -> Long {
        context.at(offset_of!(Context, image_cache)).constant().load()
    }

    /// The same context, in which probes tell `inspector`.
    pub fn inspected_by(self, inspector: Option<Box<dyn Inspector>>) -> Context {
        Context { inspector, ..self }
    }

    /// What probes tell, if the sanitizer is on.
    pub fn inspector(&mut self) -> Option<&mut (dyn Inspector + 'static)> {
        self.inspector.as_deref_mut()
    }

    /// The same context, able to run shaders whose image instructions are not all specialised.
    pub fn with_image_routines(self, routines: Box<dyn ImageRoutines>) -> Context {
        Context {
            image_routines: Some(routines),
            ..self
        }
    }

    /// The same context, able to run shaders with ray queries.
    pub fn with_walk_routine(self, routine: Box<dyn WalkRoutine>) -> Context {
        Context {
            walk_routine: Some(routine),
            ..self
        }
    }

    /// Raises the stop flag. Returns whether it was not raised yet.
    pub(crate) fn stop_shaders(&self) -> bool {
        self.runtime.stop.swap(1, Ordering::SeqCst) == 0
    }

    /// Makes room for a routine that needs `scratch` bytes. The room only ever grows.
    #[inline]
    pub(crate) fn reserve_scratch(&mut self, scratch: usize) -> Result<(), std::collections::TryReserveError> {
        let lines = scratch.div_ceil(size_of::<Line>());
        if lines > self.memory.len() {
            self.memory.try_reserve_exact(lines - self.memory.len())?;
            self.memory.resize(lines, Line([0; 64]));
            self.scratch = self.memory.as_mut_ptr().cast();
        }
        Ok(())
    }
}

extern "C" fn clock(context: &Context) -> u64 {
    context.runtime.epoch.elapsed().as_nanos() as u64
}

extern "C" fn yield_core(spins: u64) {
    if is_time_to_yield(spins) {
        std::thread::yield_now();
    }
}

/// Holds eight times whenever a wait doubles its length. On a busy machine a yield costs a whole time slice, so a loop
/// that went on yielding at one pace would hardly run, and would take minutes to reach a time limit.
fn is_time_to_yield(spins: u64) -> bool {
    const SIGNIFICANT_BITS: u32 = 4;
    spins.leading_zeros() + SIGNIFICANT_BITS + spins.trailing_zeros() >= u64::BITS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_yields_less_often_the_longer_it_lasts() {
        let yields = |spins: std::ops::Range<u64>| spins.filter(|&spins| is_time_to_yield(spins)).count();
        assert_eq!(yields(1..17), 16);
        assert_eq!(yields(1 << 10..1 << 11), 8);
        assert_eq!(yields(1 << 16..1 << 17), 8);
    }
}
