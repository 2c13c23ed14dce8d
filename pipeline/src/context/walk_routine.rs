//! How a running shader finds the routine that advances its ray queries.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Context;

/// Where one context gets that routine from.
pub trait WalkRoutine: Send {
    /// Its entry, which stays valid while this lives. Or why there is none.
    fn find(&mut self) -> Result<*const u8, String>;
}

/// What generated code calls. If there is no routine, shaders are stopped, and this gives one that finds no candidate.
pub(super) extern "C" fn find(context: &mut Context) -> *const u8 {
    extern "C" fn nothing() -> u64 {
        0
    }

    let source = context.walk_routine.as_mut();
    let found = source.and_then(|source| catch_unwind(AssertUnwindSafe(|| source.find())).ok());
    found
        .unwrap_or_else(|| Err("internal error".into()))
        .unwrap_or_else(|reason| {
            if context.stop_shaders() {
                log::error!("cannot compile the routine for rays: {reason}");
            }
            nothing as *const u8
        })
}
