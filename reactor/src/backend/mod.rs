//! The back ends, and the way from a built function through one of them to a routine.

#[cfg(feature = "jit")]
mod cranelift;
mod interpreter;
#[cfg(feature = "jit")]
mod native;
#[cfg(feature = "jit")]
mod wide;

use std::sync::LazyLock;
use std::time::Instant;

use crate::opt::{self, Capabilities, Program};
use crate::{Error, Function, Routine, debug};

/// A way to turn a [`Function`] into a [`Routine`]. All but the interpreter generate machine code, and need the feature
/// `jit`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Backend {
    /// Bytecode, which needs no executable memory.
    Interpreter,
    /// Cranelift, with 128-bit vectors.
    Cranelift,
    /// The wide emitter, with 256-bit vectors.
    Avx2,
    /// The wide emitter, with 512-bit vectors and mask registers.
    Avx512,
}

impl std::fmt::Display for Backend {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(["interpreter", "cranelift", "avx2", "avx512"][*self as usize])
    }
}

impl Backend {
    /// The back end that `SWIFTLET_BACKEND` names (`interpreter`, `cranelift`, `avx2` or `avx512`), or else the fastest
    /// that the processor and the system allow. A name that is unknown, or that is not available, is an error.
    pub fn chosen() -> Result<Backend, Error> {
        let available = Backend::available();
        let Some(name) = std::env::var_os("SWIFTLET_BACKEND").filter(|name| !name.is_empty()) else {
            #[cfg(feature = "jit")]
            if !native::is_allowed() {
                return Ok(Backend::Interpreter);
            }
            return Ok(available[available.len() - 1]);
        };
        available
            .iter()
            .copied()
            .find(|backend| name == *backend.to_string())
            .ok_or_else(|| {
                let names: Vec<String> = available.iter().map(Backend::to_string).collect();
                Error::Setting {
                    name,
                    available: names.join(", "),
                }
            })
    }

    /// What [`Backend::chosen`] gave when this was first called.
    ///
    /// # Panics
    /// If that was an error, which a program reports before it compiles anything.
    pub fn current() -> Backend {
        static CURRENT: LazyLock<Backend> =
            LazyLock::new(|| Backend::chosen().unwrap_or_else(|error| panic!("{error}")));
        *CURRENT
    }

    /// The back ends that this build can run on this processor, from the slowest.
    pub fn available() -> Vec<Backend> {
        [Backend::Interpreter, Backend::Cranelift, Backend::Avx2, Backend::Avx512]
            .into_iter()
            .filter(|backend| backend.is_available())
            .collect()
    }

    fn is_available(self) -> bool {
        match self {
            Backend::Interpreter => true,
            #[cfg(feature = "jit")]
            _ => native::is_available(self),
            #[cfg(not(feature = "jit"))]
            _ => false,
        }
    }

    /// The lanes of a register, among which values move cheaply. Long routines of machine code run fastest at this
    /// width. The interpreter pays for each instruction once for all lanes, so it gains from more.
    pub fn preferred_lanes(self) -> usize {
        match self {
            Backend::Interpreter => ::interpreter::PART_LANES,
            _ => self.target().lanes,
        }
    }

    /// Names this back end and the processor features it uses. Saved code only runs where this is the same.
    pub fn fingerprint(self) -> String {
        match self {
            #[cfg(feature = "jit")]
            Backend::Cranelift => format!("{self} {}", cranelift::fingerprint()),
            #[cfg(feature = "jit")]
            Backend::Avx2 | Backend::Avx512 => format!("{self} {:?}", native::processor(self)),
            _ => self.to_string(),
        }
    }

    /// Checks that routines can be loaded, which for machine code takes executable memory.
    pub fn check_memory(self) -> std::io::Result<()> {
        match self {
            #[cfg(feature = "jit")]
            Backend::Cranelift | Backend::Avx2 | Backend::Avx512 => native::probe_memory(),
            _ => Ok(()),
        }
    }

    fn has_slow_divider(self) -> bool {
        match self {
            #[cfg(feature = "jit")]
            Backend::Avx512 => native::processor(self).is_some_and(|processor| processor.slow_divider),
            _ => false,
        }
    }

    fn target(self) -> Capabilities {
        let (lanes, vector_registers, masked_bytes) = match self {
            Backend::Interpreter => (crate::MAX_LANES, 64, 1),
            Backend::Cranelift if cfg!(target_arch = "aarch64") => (4, 32, u8::MAX),
            Backend::Cranelift => (4, 16, u8::MAX),
            Backend::Avx2 => (8, 16, 4),
            Backend::Avx512 => (16, 32, 1),
        };
        let half_conversions = self != Backend::Cranelift;
        let leading_zeros = self == Backend::Avx512;
        Capabilities {
            lanes,
            vector_registers,
            mask_registers: matches!(self, Backend::Avx512 | Backend::Interpreter),
            rounding_conversion: self != Backend::Cranelift,
            half_conversions,
            leading_zeros,
            rotations: self == Backend::Avx512,
            long_products: self != Backend::Avx2,
            masked_bytes,
            slow_divider: self.has_slow_divider(),
        }
    }
}

impl Routine {
    /// Loads what [`Routine::code`] gave, under the [`Backend::fingerprint`] of [`Backend::current`].
    pub fn load(name: &str, code: &[u8]) -> Result<Routine, Error> {
        Routine::load_for(Backend::current(), name, code)
    }

    /// As [`Routine::load`], for any back end. The interpreter verifies the code, and takes nothing else.
    pub fn load_for(backend: Backend, name: &str, code: &[u8]) -> Result<Routine, Error> {
        match backend {
            Backend::Interpreter => Routine::of_bytecode(name, code),
            #[cfg(feature = "jit")]
            _ => Routine::of_machine_code(name, code),
            #[cfg(not(feature = "jit"))]
            _ => Err(Error::Unavailable(backend)),
        }
    }
}

/// What [`Routine::load_for`] takes.
struct Compiled {
    bytes: Vec<u8>,
    /// About how much stack a call takes.
    frame_bytes: usize,
}

impl Function {
    /// Optimises the routine and generates its code.
    pub fn compile(self, backend: Backend) -> Result<Routine, Error> {
        self.compile_within(backend, Routine::MAX_STACK)
    }

    fn compile_within(self, backend: Backend, stack: usize) -> Result<Routine, Error> {
        if !backend.is_available() {
            return Err(Error::Unavailable(backend));
        }
        let start = Instant::now();
        let nodes = self.nodes.len();
        let lanes = self.lanes;
        let program = self.lower(backend)?;
        let name = &program.function.name.clone();
        let lowered = start.elapsed();
        debug::dump("ir", || program.to_string());
        let code = match backend {
            #[cfg(feature = "jit")]
            Backend::Cranelift | Backend::Avx2 | Backend::Avx512 => native::compile(program, backend)?,
            _ => interpreter::compile(&program),
        };
        if code.frame_bytes > stack {
            return Err(Error::Stack {
                routine: name.clone(),
                needed: code.frame_bytes,
                limit: stack,
            });
        }
        let routine = Routine::load_for(backend, name, &code.bytes)?;
        debug::dump("time", || {
            let bytes = code.bytes.len();
            let generated = start.elapsed() - lowered;
            format!(
                "{name}: {nodes} nodes, {lanes} lanes, {bytes} bytes; passes {lowered:.1?}, {backend} {generated:.1?}"
            )
        });
        Ok(routine)
    }

    fn lower(self, backend: Backend) -> Result<Program, Error> {
        let routine = self.name.clone();
        opt::lower(self, backend.target()).map_err(|reason| Error::Malformed { routine, reason })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Int, Long};

    #[test]
    fn a_routine_that_spills_more_than_the_stack_allows_is_refused() {
        let reverse = |[data]: [Long; 1]| {
            let row = |index: usize| data.at(64 * index).consecutive();
            let rows: Vec<Int> = (0..100).map(|index| row(index).load()).collect();
            rows.into_iter()
                .rev()
                .enumerate()
                .for_each(|(index, value)| row(index).store(value));
        };
        for backend in Backend::available() {
            let compile = |stack| Function::build("reverse", 16, reverse).compile_within(backend, stack);
            assert!(
                matches!(compile(1024), Err(Error::Stack { needed: 1025.., .. })),
                "{backend}"
            );
            assert!(compile(16 << 10).is_ok(), "{backend}");
        }
    }
}
