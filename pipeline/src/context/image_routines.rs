//! How a running shader finds the routine for an image instruction, when its descriptors were not known beforehand.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Context;
use crate::sampler::{ImageKey, SamplerKey};

/// All that the code of an image routine depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageRoutineKey {
    /// The operation and the lane count, as `lower::image_code` encodes them.
    pub(crate) operation: u64,
    pub(crate) image: ImageKey,
    pub(crate) sampler: SamplerKey,
}

/// Where one context gets image routines from.
pub trait ImageRoutines: Send {
    /// The entry of the routine that the key generates, which stays valid until the next call. Or why there is none.
    fn find(&mut self, key: ImageRoutineKey) -> Result<*const u8, String>;
}

/// What generated code calls. If there is no routine, shaders are stopped, and this gives one that does nothing.
pub(super) extern "C" fn find(context: &mut Context, operation: u64, image: u64, sampler: u64) -> *const u8 {
    extern "C" fn nothing() {}

    let key = ImageRoutineKey {
        operation,
        image: ImageKey(image as u32),
        sampler: SamplerKey::at_start(sampler),
    };
    let found = match &mut context.image_routines {
        Some(routines) => catch_unwind(AssertUnwindSafe(|| routines.find(key))).ok(),
        None => None,
    };
    found
        .unwrap_or_else(|| Err("internal error".into()))
        .unwrap_or_else(|reason| {
            if context.stop_shaders() {
                log::error!("cannot compile an image routine: {reason}");
            }
            nothing as *const u8
        })
}
