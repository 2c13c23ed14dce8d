//! The thread's floating-point mode, on which the results of routines and of constant folding depend.

/// Sets a floating-point mode that rounds to nearest and has no traps, and puts the previous mode and its sticky flags
/// back when dropped.
pub struct FloatMode(control::Word);

impl FloatMode {
    /// Enters the driver's mode on this thread, which keeps denormals.
    pub fn enter() -> Self {
        Self::with(control::DEFAULT)
    }

    /// Enters the mode of shaders, in which a denormal counts as zero. Powers and exponentials underflow all the time,
    /// and some processors take a hundred cycles over each denormal. Arm cannot flush results without flushing operands
    /// too, so x86 does both.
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
    /// The bits for results and for operands.
    pub const FLUSH_TO_ZERO: Word = 1 << 15 | 1 << 6;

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
