//! Machine code in executable memory, which is never writable at the same time.

use std::io::Write;

use system::memory::Code;

use crate::{Error, debug};

/// A compiled routine: `extern "C" fn(u64, ...) -> u64`. It is `Send` and `Sync`, and dropping it frees the code.
pub struct Routine(Code);

impl Routine {
    /// The most stack that a routine may spill to, which its caller must be ready for. Its stack slots come on top.
    pub const MAX_STACK: usize = 32 << 20;

    /// Makes executable what [`Routine::code`] gave, under the same [`crate::Backend::fingerprint`].
    pub fn load(name: &str, code: &[u8]) -> Result<Routine, Error> {
        let is_profiled = debug::enabled("perf");
        let code = if is_profiled {
            Code::apart(code)
        } else {
            Code::packed(code)
        };
        let routine = Routine(code.map_err(|error| Error::Memory(error.to_string()))?);
        if is_profiled && let Err(error) = routine.name_for_profiler(name) {
            log::warn!("cannot write the profiler's map: {error}");
        }
        Ok(routine)
    }

    fn name_for_profiler(&self, name: &str) -> std::io::Result<()> {
        let mut map = std::fs::File::options()
            .create(true)
            .append(true)
            .open(format!("/tmp/perf-{}.map", std::process::id()))?;
        map.write_all(
            format!(
                "{:x} {:x} {}\n",
                self.entry().addr(),
                self.code().len(),
                name.replace(char::is_control, " ")
            )
            .as_bytes(),
        )
    }

    /// The machine code with its constants. It runs at any address.
    pub fn code(&self) -> &[u8] {
        self.0.bytes()
    }

    /// The address to call.
    #[inline]
    pub fn entry(&self) -> *const u8 {
        self.0.address()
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
            std::mem::transmute::<*const u8, extern "C" fn(u64, u64, u64, u64, u64, u64) -> u64>(self.entry())(
                a, b, c, d, e, f,
            )
        }
    }
}

impl std::fmt::Debug for Routine {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Routine({} bytes at {:p})", self.code().len(), self.entry())
    }
}
