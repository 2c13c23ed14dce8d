//! The `shared` module of a system on which Swiftlet shares nothing with other processes.
//!
//! Its types have no values, so the code that would use one can be compiled but never reached.

use std::io;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

/// What would stand for a shared object in another process.
pub enum Handle {}

/// A [`Handle`] that someone else closes.
pub type BorrowedHandle<'a> = &'a Handle;

/// Waits until a sync file is signalled.
pub fn poll_sync_file(file: &Handle, _limit: Duration) -> bool {
    match *file {}
}

/// Pages that other processes could map too.
pub enum SharedMemory {}

impl SharedMemory {
    /// Fails.
    pub fn new(_name: &str, _size: u64) -> io::Result<Self> {
        let reason = "only on Linux does Swiftlet share memory with other processes";
        Err(io::Error::new(io::ErrorKind::Unsupported, reason))
    }

    /// Maps what [`Self::export`] gave out.
    pub fn import(handle: BorrowedHandle<'_>) -> io::Result<Self> {
        match *handle {}
    }

    /// A new handle for the memory.
    pub fn export(&self) -> io::Result<Handle> {
        match *self {}
    }

    /// The first byte.
    pub fn address(&self) -> *mut u8 {
        match *self {}
    }

    /// The number of bytes.
    pub fn size(&self) -> u64 {
        match *self {}
    }

    /// Sleeps while a word of this memory has the value `seen`.
    pub fn sleep_while(&self, _word: &AtomicU32, _seen: u32, _limit: Duration) {
        match *self {}
    }

    /// Ends each [`Self::sleep_while`] on a word.
    pub fn wake_all(&self, _word: &AtomicU32) {
        match *self {}
    }
}
