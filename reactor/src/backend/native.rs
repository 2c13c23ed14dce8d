//! What the back ends that generate machine code have in common.

use std::io::{self, ErrorKind};
use std::sync::LazyLock;

use system::memory::Code;

use super::{Backend, Compiled, cranelift, wide};
use crate::opt::Program;
use crate::{Error, Function, debug};

/// Instructions, followed by their constants.
pub(super) struct MachineCode {
    pub bytes: Vec<u8>,
    pub instruction_bytes: usize,
    /// About how much stack a call takes.
    pub frame_bytes: usize,
}

pub(super) fn is_available(backend: Backend) -> bool {
    backend == Backend::Cranelift || processor(backend).is_some()
}

/// What the wide emitter knows of the processor, if `backend` is the wide emitter and can run.
pub(super) fn processor(backend: Backend) -> Option<wide::Processor> {
    // A virtual machine takes microseconds to tell its processor.
    static PROCESSORS: LazyLock<[Option<wide::Processor>; 2]> =
        LazyLock::new(|| [false, true].map(wide::Processor::detect));
    match backend {
        Backend::Avx2 => PROCESSORS[0],
        Backend::Avx512 => PROCESSORS[1],
        _ => None,
    }
}

/// Asks the system for a little executable memory.
pub(super) fn probe_memory() -> io::Result<()> {
    Code::packed(&[0; 16]).map(drop)
}

/// Whether the system gives this process executable memory. If not, the first call says so in the log.
pub(super) fn is_allowed() -> bool {
    static IS_ALLOWED: LazyLock<bool> = LazyLock::new(|| match probe_memory() {
        // A shortage may pass, and is no reason to be slow for good.
        Err(error) if error.kind() != ErrorKind::OutOfMemory => {
            log::warn!("shaders run in the interpreter, since the system forbids executable memory: {error}");
            false
        }
        _ => true,
    });
    *IS_ALLOWED
}

pub(super) fn compile(program: Program, backend: Backend) -> Result<Compiled, Error> {
    let name = program.function.name.clone();
    let code = match backend {
        Backend::Cranelift => cranelift::compile(&program, cranelift::host()?)?,
        _ => wide::compile(
            program,
            backend == Backend::Avx512,
            processor(backend).unwrap_or_default(),
        )?,
    };
    debug::dump("asm", || {
        format!("routine {name}\n{}", disassemble(&code.bytes[..code.instruction_bytes]))
    });
    Ok(Compiled {
        bytes: code.bytes,
        frame_bytes: code.frame_bytes,
    })
}

impl Function {
    /// Generates code with Cranelift for another processor, such as `aarch64-unknown-linux-gnu`, if that is built in.
    pub fn cross_compile(self, triple: &str) -> Result<Vec<u8>, Error> {
        Ok(cranelift::compile(&self.lower(Backend::Cranelift)?, &*cranelift::foreign(triple)?)?.bytes)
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
