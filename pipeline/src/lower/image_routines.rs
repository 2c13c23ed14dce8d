//! How a running shader finds the routine for an image instruction, when its descriptors were not known beforehand.

use std::panic::{AssertUnwindSafe, catch_unwind};

use reactor::{FloatMode, Routine};

use super::Context;
use crate::sampler::{self, ImageKey, SamplerKey, Variant};

/// All that the code of an image routine depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageRoutineKey {
    /// The operation and the lane count, as [`super::image_code`] encodes them.
    operation: u64,
    image: ImageKey,
    sampler: SamplerKey,
}

impl ImageRoutineKey {
    /// Compiles the routine, which takes little stack.
    pub fn generate(&self) -> Result<Routine, reactor::Error> {
        // The shader that asks may be flushing denormals.
        let _mode = FloatMode::enter();
        let (operation, lanes) = super::image_code::decode(self.operation);
        let variant = Variant { operation, image: self.image, sampler: self.sampler };
        reactor::compile("image", lanes, |arguments| sampler::emit_routine(&variant, arguments))
    }
}

/// Where one context gets image routines from.
pub trait ImageRoutines: Send {
    /// The entry of the routine that the key generates, which stays valid until the next call. Or why there is none.
    fn find(&mut self, key: ImageRoutineKey) -> Result<*const u8, String>;
}

/// What generated code calls. If there is no routine, shaders are stopped, and this gives one that does nothing.
pub(super) extern "C" fn find(context: &mut Context, operation: u64, image: u64, sampler: u64) -> *const u8 {
    extern "C" fn nothing() {}

    let key = ImageRoutineKey { operation, image: ImageKey(image as u32), sampler: SamplerKey(sampler) };
    let found = match &mut context.image_routines {
        Some(routines) => catch_unwind(AssertUnwindSafe(|| routines.find(key))).ok(),
        None => None,
    };
    found.unwrap_or_else(|| Err("internal error".into())).unwrap_or_else(|reason| {
        if context.stop_shaders() {
            log::error!("cannot compile an image routine: {reason}");
        }
        nothing as *const u8
    })
}
