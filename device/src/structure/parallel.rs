//! The parallel loop of a build.

use parking_lot::Mutex;

use crate::{Engine, Result};

/// The primitives that are worth a task of their own.
pub(super) const GRAIN: usize = 2048;

/// Calls `body` on runs of `items`, each with the index of its first. All of them together stand for the work on
/// `primitives`. It fails if the device has been stopped, and some runs may then be left out.
pub(super) fn for_each_run<T: Send>(
    engine: &Engine,
    items: &mut [T],
    primitives: usize,
    body: impl Fn(usize, &mut [T]) + Sync,
) -> Result<()> {
    let length = items.len().div_ceil((primitives / GRAIN).max(1)).max(1);
    let runs: Vec<Mutex<&mut [T]>> = items.chunks_mut(length).map(Mutex::new).collect();
    engine.pool.for_each(runs.len(), |_, index| {
        if !engine.is_stopping() {
            body(index * length, &mut runs[index].lock());
        }
    });
    engine.check_stop()
}
