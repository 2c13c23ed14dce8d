//! Machine code in executable memory, which is never writable at the same time.

use std::io::Write;

use cranelift_jit::{BranchProtection, JITMemoryKind, JITMemoryProvider, SystemMemoryProvider};

use crate::{Error, debug};

/// A compiled routine: `extern "C" fn(u64, ...) -> u64`. It is `Send` and `Sync`, and dropping it frees the code.
pub struct Routine {
    entry: *const u8,
    length: usize,
    memory: SystemMemoryProvider,
}

// SAFETY: the memory belongs to the routine alone, and does not change between `load` and `drop`.
unsafe impl Send for Routine {}
// SAFETY: as above.
unsafe impl Sync for Routine {}

impl Routine {
    /// The most stack that a routine may spill to, which its caller must be ready for. Its stack slots come on top.
    pub const MAX_STACK: usize = 32 << 20;

    /// Makes executable what [`Routine::code`] gave, under the same [`crate::Backend::fingerprint`].
    pub fn load(name: &str, code: &[u8]) -> Result<Routine, Error> {
        let refused = |error: &dyn std::fmt::Display| Error::Memory(error.to_string());
        let mut memory = SystemMemoryProvider::new();
        let entry =
            memory.allocate(code.len().max(1), 64, JITMemoryKind::Executable).map_err(|error| refused(&error))?;
        // SAFETY: `entry` is a fresh, writable allocation of at least this length.
        unsafe { entry.copy_from_nonoverlapping(code.as_ptr(), code.len()) };
        let mut routine = Routine { entry, length: code.len(), memory };
        routine.memory.finalize(BranchProtection::None).map_err(|error| refused(&error))?;
        if debug::enabled("perf")
            && let Err(error) = routine.name_for_profiler(name)
        {
            log::warn!("cannot write the profiler's map: {error}");
        }
        Ok(routine)
    }

    fn name_for_profiler(&self, name: &str) -> std::io::Result<()> {
        let mut map =
            std::fs::File::options().create(true).append(true).open(format!("/tmp/perf-{}.map", std::process::id()))?;
        map.write_all(format!("{:x} {:x} {}\n", self.entry.addr(), self.length, name.escape_debug()).as_bytes())
    }

    /// The machine code with its constants. It runs at any address.
    pub fn code(&self) -> &[u8] {
        // SAFETY: `load` filled these bytes, which stay readable until `drop`.
        unsafe { std::slice::from_raw_parts(self.entry, self.length) }
    }

    /// The address to call.
    pub fn entry(&self) -> *const u8 {
        self.entry
    }

    /// Runs the routine.
    ///
    /// # Safety
    ///
    /// The code must be a routine's, and every access and call that it makes with these arguments must be valid.
    #[inline]
    pub unsafe fn call<const N: usize>(&self, args: [u64; N]) -> u64 {
        const { assert!(N <= 6, "a routine takes at most six arguments") };
        let [a, b, c, d, e, f] = std::array::from_fn(|index| args.get(index).copied().unwrap_or(0));
        // SAFETY: every routine has this signature; the caller answers for what it does.
        unsafe {
            std::mem::transmute::<*const u8, extern "C" fn(u64, u64, u64, u64, u64, u64) -> u64>(self.entry)(
                a, b, c, d, e, f,
            )
        }
    }
}

impl Drop for Routine {
    fn drop(&mut self) {
        // SAFETY: running the code borrows the routine, so nothing is running it now.
        unsafe { self.memory.free_memory() };
    }
}

impl std::fmt::Debug for Routine {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Routine({} bytes at {:p})", self.length, self.entry)
    }
}
