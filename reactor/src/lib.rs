//! Reactor builds SIMD routines at run time and compiles them to machine code, or to bytecode for an interpreter.
//!
//! Inside [`compile`] or [`Function::build`], a thread-local builder records every operation on the handles [`Bool`],
//! [`Int`], [`Long`], [`Float`] and [`Double`], so a generator reads like the arithmetic it produces. A handle means
//! nothing outside the routine that made it.
//!
//! A value is *uniform* (one scalar) or *varying* (one per lane). An operation on uniform operands is uniform, and
//! mixing the two broadcasts. There is no execution mask: a mask is a varying [`Bool`], and control flow takes uniform
//! ones. Four neighbouring lanes are a *quad*.
//!
//! Arithmetic has no position in the program. Equal expressions are one value, constants fold at once, what is unused
//! costs nothing, and the rest is computed as late, and in as few loops, as possible. No operation traps, and each
//! gives the same bits on every back end, except for the sign and payload of a NaN that arithmetic produces.
//!
//! ```
//! use swiftlet_reactor::{Float, Long, compile};
//!
//! let routine = compile("scale", 8, |[data]: [Long; 1]| {
//!     let lanes = data.at(0).consecutive();
//!     lanes.store(lanes.load::<Float>() * 2.0 + 1.0);
//! })?;
//! let mut data = [1.5f32; 8];
//! // SAFETY: the routine touches eight floats at its first argument.
//! unsafe { routine.call([data.as_mut_ptr() as u64]) };
//! assert_eq!(data, [4.0; 8]);
//! # Ok::<(), swiftlet_reactor::Error>(())
//! ```

#![warn(missing_docs)]

mod backend;
mod build;
pub mod debug;
mod float_mode;
mod ir;
pub mod math;
mod opt;
mod routine;

pub use backend::Backend;
pub use build::*;
pub use float_mode::FloatMode;
pub use ir::{AtomicOp, Function};
pub use routine::Routine;

/// The most lanes that a routine may have.
pub const MAX_LANES: usize = 64;

/// Why a routine could not be compiled or loaded.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The generator used the builder wrongly.
    #[error("routine `{routine}` is malformed: {reason}")]
    Malformed {
        /// The routine's name.
        routine: String,
        /// The rule that it breaks.
        reason: String,
    },
    /// The back end cannot run on this processor, or is not in this build.
    #[error("this build cannot run the {0} back end on this processor")]
    Unavailable(Backend),
    /// `SWIFTLET_BACKEND` names no back end that is available.
    #[error("SWIFTLET_BACKEND is {name:?}, but on this processor this build runs only {available}")]
    Setting {
        /// The variable's value.
        name: std::ffi::OsString,
        /// The names that it may have.
        available: String,
    },
    /// A back end failed.
    #[error("code generation failed: {0}")]
    Codegen(String),
    /// The interpreter's verifier refused the code.
    #[error("the bytecode of routine `{routine}` is invalid: {reason}")]
    Bytecode {
        /// The routine's name.
        routine: String,
        /// What is wrong with it.
        reason: interpreter::Invalid,
    },
    /// So many values are live at once that a call would overflow the stack.
    #[error("routine `{routine}` needs {needed} bytes of stack for its values, over the limit of {limit}")]
    Stack {
        /// The routine's name.
        routine: String,
        /// The bytes that it would take.
        needed: usize,
        /// The bytes that it may take.
        limit: usize,
    },
    /// The system gave no executable memory.
    #[error("no executable memory: {0}")]
    Memory(String),
}

/// Builds a routine `lanes` wide (4, 8, 16, 32 or 64) and compiles it with [`Backend::current`].
///
/// `body` receives the routine's arguments, at most six. The routine returns 0 unless it ends in [`ret`].
pub fn compile<const N: usize>(name: &str, lanes: usize, body: impl FnOnce([Long; N])) -> Result<Routine, Error> {
    Function::build(name, lanes, body).compile(Backend::current())
}
