//! The thread state that the driver's work needs, set without disturbing the host program.

use std::cell::Cell;

use reactor::FloatMode;
use system::race_detector::Unwatched;

thread_local! {
    /// Whose messages those logged on this thread are: the number of an instance. The API boundary sets it for each
    /// command, and the driver's threads inherit it.
    pub static AUDIENCE: Cell<u64> = const { Cell::new(0) };
    static IS_DRIVER_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// Whether [`spawn`] started this thread. Any other belongs to the program.
pub fn is_driver_thread() -> bool {
    IS_DRIVER_THREAD.get()
}

/// Starts a thread in the driver's floating-point mode, to which no asynchronous signal is ever delivered.
pub fn spawn(
    builder: std::thread::Builder,
    body: impl FnOnce() + Send + 'static,
) -> std::io::Result<std::thread::JoinHandle<()>> {
    let audience = AUDIENCE.get();
    system::thread::spawn(builder, move || {
        let _unwatched = Unwatched::enter();
        AUDIENCE.set(audience);
        IS_DRIVER_THREAD.set(true);
        let _mode = FloatMode::enter();
        body();
    })
}
