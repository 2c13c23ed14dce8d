//! Threads.

use std::io;
use std::thread::{Builder, JoinHandle};

/// The signals that a thread brings on itself, which must not be blocked.
const FAULTS: [libc::c_int; 6] = [
    libc::SIGSEGV,
    libc::SIGBUS,
    libc::SIGILL,
    libc::SIGFPE,
    libc::SIGTRAP,
    libc::SIGSYS,
];

/// Starts a thread to which no asynchronous signal is ever delivered.
pub fn spawn(builder: Builder, body: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    // A thread inherits its creator's mask, so blocking here leaves no moment at which it could take a signal.
    // SAFETY: both sets are plain data on this stack, filled in before they are read.
    let previous = unsafe {
        let mut blocked = std::mem::zeroed();
        let mut previous = std::mem::zeroed();
        libc::sigfillset(&mut blocked);
        for fault in FAULTS {
            libc::sigdelset(&mut blocked, fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut previous);
        previous
    };
    let thread = builder.spawn(body);
    // SAFETY: `previous` is the mask that this thread had.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &previous, std::ptr::null_mut()) };
    thread
}
