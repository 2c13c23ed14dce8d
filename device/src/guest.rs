//! The thread state that the driver's work needs, set without disturbing the host program.

use std::cell::Cell;

use reactor::FloatMode;

thread_local! {
    /// Whose messages those logged on this thread are: the number of an instance. The API boundary sets it for each
    /// command, and the driver's threads inherit it.
    pub static AUDIENCE: Cell<u64> = const { Cell::new(0) };
}

/// Starts a thread in the driver's floating-point mode, to which no asynchronous signal is ever delivered.
pub fn spawn(
    builder: std::thread::Builder,
    body: impl FnOnce() + Send + 'static,
) -> std::io::Result<std::thread::JoinHandle<()>> {
    // A thread inherits its creator's mask, so blocking here leaves no moment at which it could take a signal.
    // SAFETY: both sets are plain data on this stack, filled in before they are read.
    let previous = unsafe {
        let (mut blocked, mut previous) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut blocked);
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS] {
            libc::sigdelset(&mut blocked, fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut previous);
        previous
    };
    let audience = AUDIENCE.get();
    let thread = builder.spawn(move || {
        AUDIENCE.set(audience);
        let _mode = FloatMode::enter();
        body();
    });
    // SAFETY: `previous` is the mask that this thread had.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &previous, std::ptr::null_mut()) };
    thread
}
