//! What the driver tells ThreadSanitizer, in a program that runs under it.
//!
//! The sanitizer sees the driver's calls of `memcpy` and `malloc`, but not its atomics and locks, so it would take all
//! of them for races. So it is told to ignore what the driver touches. It is told too of the order that Vulkan's
//! fences, semaphores and events give the program's own threads.

use std::ffi::{c_char, c_int, c_void};
use std::marker::PhantomData;
use std::ptr::null;
use std::sync::LazyLock;

/// Each takes a source file and line, which it does not need.
type Switch = unsafe extern "C" fn(*const c_char, c_int);
type Edge = unsafe extern "C" fn(*const c_char, c_int, *const c_void);

struct Annotations {
    ignore: Switch,
    resume: Switch,
    before: Edge,
    after: Edge,
}

static ANNOTATIONS: LazyLock<Option<Annotations>> = LazyLock::new(Annotations::find);

impl Annotations {
    #[cfg(unix)]
    fn find() -> Option<Self> {
        let process = libloading::os::unix::Library::this();
        // SAFETY: these are the types of the sanitizer's functions, and it is never unloaded.
        unsafe {
            process.get::<*const c_void>(b"__tsan_init").ok()?;
            Some(Self {
                // Despite their names, the two cover reads as well.
                ignore: *process.get(b"AnnotateIgnoreWritesBegin").ok()?,
                resume: *process.get(b"AnnotateIgnoreWritesEnd").ok()?,
                before: *process.get(b"AnnotateHappensBefore").ok()?,
                after: *process.get(b"AnnotateHappensAfter").ok()?,
            })
        }
    }

    /// Windows has no such sanitizer.
    #[cfg(windows)]
    fn find() -> Option<Self> {
        None
    }
}

/// While this lives, the sanitizer ignores what its thread reads and writes.
pub struct Unwatched(PhantomData<*const ()>);

impl Unwatched {
    /// Starts that. It may be nested.
    #[inline]
    pub fn enter() -> Self {
        if let Some(annotations) = &*ANNOTATIONS {
            // SAFETY: the file may be null.
            unsafe { (annotations.ignore)(null(), 0) };
        }
        Self(PhantomData)
    }
}

impl Drop for Unwatched {
    #[inline]
    fn drop(&mut self) {
        if let Some(annotations) = &*ANNOTATIONS {
            // SAFETY: the file may be null, and this thread began to ignore.
            unsafe { (annotations.resume)(null(), 0) };
        }
    }
}

/// The name of the one order that all submissions and waits share.
fn order() -> *const c_void {
    (&raw const ANNOTATIONS).cast()
}

/// Says that what this thread has done comes before what follows any later [`acquire`].
#[inline]
pub fn release() {
    if let Some(annotations) = &*ANNOTATIONS {
        // SAFETY: the file may be null, and the address is only a name.
        unsafe { (annotations.before)(null(), 0, order()) };
    }
}

/// Says that what this thread does next comes after every earlier [`release`].
#[inline]
pub fn acquire() {
    if let Some(annotations) = &*ANNOTATIONS {
        // SAFETY: as in `release`.
        unsafe { (annotations.after)(null(), 0, order()) };
    }
}
