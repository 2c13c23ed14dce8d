//! The back ends, and the way from a built function through one of them to a routine.

mod cranelift;
mod wide;

use std::sync::LazyLock;
use std::time::Instant;

use crate::opt::{self, Capabilities, Program};
use crate::{Error, Function, Routine, debug};

/// A way to turn a [`Function`] into machine code.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Backend {
    /// Cranelift, with 128-bit vectors.
    Cranelift,
    /// The wide emitter, with 256-bit vectors.
    Avx2,
    /// The wide emitter, with 512-bit vectors and mask registers.
    Avx512,
}

impl std::fmt::Display for Backend {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(["cranelift", "avx2", "avx512"][*self as usize])
    }
}

impl Backend {
    /// The back end that `SWIFTLET_BACKEND` names (`cranelift`, `avx2` or `avx512`), or else the widest available.
    /// A name that is unknown, or that this processor cannot run, is an error.
    pub fn chosen() -> Result<Backend, Error> {
        let available = Backend::available();
        let Some(name) = std::env::var_os("SWIFTLET_BACKEND").filter(|name| !name.is_empty()) else {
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

    /// The back ends that this processor can run, from the narrowest.
    pub fn available() -> Vec<Backend> {
        [Backend::Cranelift, Backend::Avx2, Backend::Avx512]
            .into_iter()
            .filter(|backend| backend.is_available())
            .collect()
    }

    fn is_available(self) -> bool {
        self == Backend::Cranelift || self.processor().is_some()
    }

    /// What the wide emitter knows of the processor, if this is the wide emitter and can run.
    fn processor(self) -> Option<wide::Processor> {
        wide::Processor::detect(self == Backend::Avx512).filter(|_| matches!(self, Backend::Avx2 | Backend::Avx512))
    }

    /// The lane count at which long routines run fastest.
    pub fn preferred_lanes(self) -> usize {
        self.target().lanes
    }

    /// Names this back end and the processor features it uses. Saved code only runs where this is the same.
    pub fn fingerprint(self) -> String {
        match self {
            Backend::Cranelift => format!("{self} {}", cranelift::fingerprint()),
            _ => format!("{self} {:?}", self.processor()),
        }
    }

    fn target(self) -> Capabilities {
        let (lanes, vector_registers, masked_bytes) = match self {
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
            mask_registers: self == Backend::Avx512,
            rounding_conversion: self != Backend::Cranelift,
            half_conversions,
            leading_zeros,
            rotations: self == Backend::Avx512,
            long_products: self != Backend::Avx2,
            masked_bytes,
            slow_divider: self.processor().is_some_and(|processor| processor.slow_divider),
        }
    }
}

/// Instructions, followed by their constants.
struct MachineCode {
    bytes: Vec<u8>,
    instruction_bytes: usize,
    /// About how much stack a call takes.
    frame_bytes: usize,
}

impl Function {
    /// Optimises the routine and generates its machine code.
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
            Backend::Cranelift => cranelift::compile(&program, cranelift::host()?)?,
            _ => wide::compile(
                program,
                backend == Backend::Avx512,
                backend.processor().unwrap_or_default(),
            )?,
        };
        if code.frame_bytes > stack {
            return Err(Error::Stack {
                routine: name.clone(),
                needed: code.frame_bytes,
                limit: stack,
            });
        }
        let routine = Routine::load(name, &code.bytes)?;
        debug::dump("time", || {
            let bytes = code.bytes.len();
            let generated = start.elapsed() - lowered;
            format!(
                "{name}: {nodes} nodes, {lanes} lanes, {bytes} bytes; passes {lowered:.1?}, {backend} {generated:.1?}"
            )
        });
        debug::dump("asm", || {
            format!("routine {name}\n{}", disassemble(&code.bytes[..code.instruction_bytes]))
        });
        Ok(routine)
    }

    /// Generates code with Cranelift for another processor, such as `aarch64-unknown-linux-gnu`, if that is built in.
    pub fn cross_compile(self, triple: &str) -> Result<Vec<u8>, Error> {
        Ok(cranelift::compile(&self.lower(Backend::Cranelift)?, &*cranelift::foreign(triple)?)?.bytes)
    }

    fn lower(self, backend: Backend) -> Result<Program, Error> {
        let routine = self.name.clone();
        opt::lower(self, backend.target()).map_err(|reason| Error::Malformed { routine, reason })
    }
}

fn disassemble(code: &[u8]) -> String {
    use iced_x86::{Decoder, DecoderOptions};
    if !cfg!(target_arch = "x86_64") {
        return format!("{code:02x?}");
    }
    let instructions = Decoder::new(64, code, DecoderOptions::NONE).into_iter();
    instructions
        .map(|instruction| format!("{:6x}  {instruction}\n", instruction.ip()))
        .collect()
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
