//! A routine that is ready to run.

use interpreter::Program;

use crate::Error;

/// A compiled routine, which takes up to six numbers and returns one. It is `Send` and `Sync`, and dropping it frees
/// the code.
pub struct Routine(Code);

enum Code {
    /// An `extern "C"` function.
    #[cfg(feature = "jit")]
    Machine(system::memory::Code),
    /// In a box, since other routines hold its address.
    Bytecode(Box<Program>),
}

impl Routine {
    /// The most stack that a routine may spill to, which its caller must be ready for. Its stack slots come on top.
    pub const MAX_STACK: usize = Program::MAX_FRAME;

    /// Verifies bytecode for the interpreter.
    pub(crate) fn of_bytecode(name: &str, code: &[u8]) -> Result<Routine, Error> {
        let program = Program::load(code).map_err(|reason| Error::Bytecode {
            routine: name.into(),
            reason,
        })?;
        Ok(Routine(Code::Bytecode(Box::new(program))))
    }

    /// Copies machine code to executable memory, which is never writable at the same time.
    #[cfg(feature = "jit")]
    pub(crate) fn of_machine_code(name: &str, code: &[u8]) -> Result<Routine, Error> {
        let is_profiled = crate::debug::enabled("perf");
        let code = if is_profiled {
            system::memory::Code::apart(code)
        } else {
            system::memory::Code::packed(code)
        };
        let routine = Routine(Code::Machine(code.map_err(|error| Error::Memory(error.to_string()))?));
        if is_profiled && let Err(error) = routine.name_for_profiler(name) {
            log::warn!("cannot write the profiler's map: {error}");
        }
        Ok(routine)
    }

    #[cfg(feature = "jit")]
    fn name_for_profiler(&self, name: &str) -> std::io::Result<()> {
        use std::io::Write;
        let mut map = std::fs::File::options()
            .create(true)
            .append(true)
            .open(format!("/tmp/perf-{}.map", std::process::id()))?;
        let (start, length) = (self.entry().addr(), self.code().len());
        map.write_all(format!("{start:x} {length:x} {}\n", name.replace(char::is_control, " ")).as_bytes())
    }

    /// The machine code or bytecode, with its constants. It runs at any address.
    pub fn code(&self) -> &[u8] {
        match &self.0 {
            #[cfg(feature = "jit")]
            Code::Machine(code) => code.bytes(),
            Code::Bytecode(program) => program.bytes(),
        }
    }

    /// The target for [`call`](crate::call) in another routine. Machine code cannot call a routine of the interpreter.
    #[inline]
    pub fn entry(&self) -> *const u8 {
        match &self.0 {
            #[cfg(feature = "jit")]
            Code::Machine(code) => code.address(),
            Code::Bytecode(program) => std::ptr::without_provenance(program.entry() as usize),
        }
    }

    /// Runs the routine.
    ///
    /// # Safety
    ///
    /// The code must be a routine's, and every access and call that it makes with these arguments must be valid.
    #[inline]
    pub unsafe fn call<const N: usize>(&self, args: [u64; N]) -> u64 {
        const { assert!(N <= 6, "a routine takes at most six arguments") };
        let args = std::array::from_fn(|index| args.get(index).copied().unwrap_or(0));
        match &self.0 {
            #[cfg(feature = "jit")]
            Code::Machine(code) => {
                type Function = extern "C" fn(u64, u64, u64, u64, u64, u64) -> u64;
                let [a, b, c, d, e, f] = args;
                // SAFETY: every routine has this signature; the caller answers for what it does.
                unsafe { std::mem::transmute::<*const u8, Function>(code.address())(a, b, c, d, e, f) }
            }
            // SAFETY: the caller's promise.
            Code::Bytecode(program) => unsafe { program.run(args) },
        }
    }
}

impl std::fmt::Debug for Routine {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Routine({} bytes at {:p})", self.code().len(), self.entry())
    }
}
