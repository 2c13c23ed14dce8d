//! Machine code in executable memory.

use crate::Error;

/// A compiled routine: `extern "C" fn(u64, ...) -> u64`. It is `Send` and `Sync`, and dropping it frees the code.
#[derive(Debug)]
pub struct Routine {
    code: Vec<u8>,
}

impl Routine {
    /// Makes executable what [`Routine::code`] gave, under the same [`crate::Backend::fingerprint`].
    pub fn load(_name: &str, _code: &[u8]) -> Result<Routine, Error> {
        todo!()
    }

    /// The machine code with its constants. It runs at any address.
    pub fn code(&self) -> &[u8] {
        &self.code
    }

    /// The address to call.
    pub fn entry(&self) -> *const u8 {
        self.code.as_ptr()
    }

    /// Runs the routine.
    ///
    /// # Safety
    ///
    /// The code must be a routine's, and every access and call that it makes with these arguments must be valid.
    pub unsafe fn call<const N: usize>(&self, _args: [u64; N]) -> u64 {
        todo!()
    }
}
