//! A routine that is ready to run.

use interpreter::Program;

use crate::{Backend, Error};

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

    /// Loads what [`Routine::code`] gave, under the [`Backend::fingerprint`] of [`Backend::current`].
    pub fn load(name: &str, code: &[u8]) -> Result<Routine, Error> {
        Routine::load_for(Backend::current(), name, code)
    }

    /// As [`Routine::load`], for any back end. The interpreter verifies the code, and takes nothing else.
    pub fn load_for(backend: Backend, name: &str, code: &[u8]) -> Result<Routine, Error> {
        let code = match backend {
            Backend::Interpreter => {
                Code::Bytecode(Box::new(Program::load(code).map_err(|reason| Error::Bytecode {
                    routine: name.into(),
                    reason,
                })?))
            }
            #[cfg(feature = "jit")]
            _ => Code::Machine(crate::backend::native::load(name, code)?),
            #[cfg(not(feature = "jit"))]
            _ => return Err(Error::Unavailable(backend)),
        };
        Ok(Routine(code))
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
