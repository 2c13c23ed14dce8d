//! The thread state that the driver's work needs, set without disturbing the host program.

use std::cell::Cell;

thread_local! {
    /// Whose messages those logged on this thread are: the number of an instance. The API boundary sets it for each
    /// command, and the driver's threads inherit it.
    pub static AUDIENCE: Cell<u64> = const { Cell::new(0) };
}

/// Sets a floating-point mode that rounds to nearest and has no traps, and puts the previous mode and its sticky flags
/// back when dropped.
pub struct FloatMode(control::Word);

impl FloatMode {
    /// Enters the driver's mode on this thread, which keeps denormals.
    pub fn enter() -> Self {
        Self::with(control::DEFAULT)
    }

    /// Enters the mode of shaders, in which a denormal result becomes zero. Powers and exponentials underflow all the
    /// time, and some processors take a hundred cycles over each denormal.
    pub fn flushing() -> Self {
        Self::with(control::DEFAULT | control::FLUSH_TO_ZERO)
    }

    fn with(word: control::Word) -> Self {
        let previous = control::read();
        control::write(word);
        Self(previous)
    }
}

impl Drop for FloatMode {
    fn drop(&mut self) {
        control::write(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
mod control {
    use std::arch::asm;

    pub type Word = u32;
    pub const DEFAULT: Word = 0x1f80;
    pub const FLUSH_TO_ZERO: Word = 1 << 15;

    pub fn read() -> Word {
        let mut word = 0;
        // SAFETY: stores four bytes into `word`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut word, options(nostack)) };
        word
    }

    pub fn write(word: Word) {
        // SAFETY: the word is the one that the caller came with, or the mode that Rust assumes but for flushing, on
        // which no address or length depends.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const word, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod control {
    use std::arch::asm;

    pub type Word = u64;
    pub const DEFAULT: Word = 0;
    pub const FLUSH_TO_ZERO: Word = 1 << 24;

    pub fn read() -> Word {
        let word;
        // SAFETY: reads a register that user code may read.
        unsafe { asm!("mrs {}, fpcr", out(reg) word, options(nostack)) };
        word
    }

    pub fn write(word: Word) {
        // SAFETY: the word is the one that the caller came with, or the mode that Rust assumes but for flushing, on
        // which no address or length depends.
        unsafe { asm!("msr fpcr, {}", in(reg) word, options(nostack)) };
    }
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
