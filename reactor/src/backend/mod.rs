//! The back ends.

use crate::{Error, Function, Routine};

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
        write!(f, "{self:?}")
    }
}

impl Backend {
    /// The back end that `SWIFTLET_BACKEND` names (`cranelift`, `avx2` or `avx512`), or else the widest available.
    pub fn current() -> Backend {
        Backend::Cranelift
    }

    /// The back ends that this processor can run.
    pub fn available() -> Vec<Backend> {
        vec![Backend::Cranelift]
    }

    /// The lane count at which long routines run fastest.
    pub fn preferred_lanes(self) -> usize {
        8
    }

    /// Names this back end and the processor features it uses. Saved code only runs where this is the same.
    pub fn fingerprint(self) -> String {
        self.to_string()
    }
}

impl Function {
    /// Optimises the routine and generates its machine code.
    pub fn compile(self, _backend: Backend) -> Result<Routine, Error> {
        todo!()
    }
}
