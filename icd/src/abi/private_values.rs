//! The values that programs attach to handles through private data slots.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

/// By object and slot. Handles are addresses, so they are unique in the process.
static VALUES: Mutex<BTreeMap<(u64, u64), u64>> = Mutex::new(BTreeMap::new());
/// Spares the lock in programs that attach nothing.
static USED: AtomicBool = AtomicBool::new(false);

/// Attaches a value to an object.
pub fn set(object: u64, slot: u64, value: u64) {
    USED.store(true, Ordering::Relaxed);
    VALUES.lock().insert((object, slot), value);
}

/// The value that was attached, or 0.
pub fn get(object: u64, slot: u64) -> u64 {
    VALUES.lock().get(&(object, slot)).copied().unwrap_or(0)
}

/// Drops the values of a handle that is being destroyed, so that the next object at its address starts with none.
pub fn forget(object: u64) {
    if USED.load(Ordering::Relaxed) {
        VALUES
            .lock()
            .extract_if((object, 0)..=(object, u64::MAX), |_, _| true)
            .for_each(drop);
    }
}

/// Drops the values in a slot that is being destroyed.
pub fn forget_slot(slot: u64) {
    VALUES.lock().retain(|&(_, owner), _| owner != slot);
}
