//! Files in memory, futexes and sync files.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use memmap2::MmapRaw;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{MemfdFlags, SealFlags};
use rustix::process::{Resource, getrlimit};
use rustix::thread::futex;

/// What stands for a shared object when it is passed to another process.
pub type Handle = OwnedFd;
/// A [`Handle`] that someone else closes.
pub type BorrowedHandle<'a> = BorrowedFd<'a>;

/// A file in memory whose size is fixed, so that no other process can make our mapping of it fault.
pub(crate) fn memory_file(name: &str, size: u64) -> io::Result<OwnedFd> {
    // Growing a file past this limit would raise a signal that ends the process.
    if getrlimit(Resource::Fsize).current.is_some_and(|limit| size > limit) {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let file = rustix::fs::memfd_create(name, MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
    rustix::fs::ftruncate(&file, size)?;
    rustix::fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW)?;
    Ok(file)
}

/// Waits for at most `limit` until a sync file is signalled, and tells whether it is. It may return early.
pub fn poll_sync_file(file: &Handle, limit: Duration) -> bool {
    // A file that has failed counts too, since nothing will signal it any more.
    let mut files = [PollFd::new(file, PollFlags::IN)];
    poll(&mut files, limit.try_into().ok().as_ref()).is_ok_and(|ready| ready > 0)
}

/// Pages that other processes can map too. They stay readable and writable while this lives.
pub struct SharedMemory {
    mapping: MmapRaw,
    file: OwnedFd,
}

impl SharedMemory {
    /// `size` bytes of zeros. Tools show the name.
    pub fn new(name: &str, size: u64) -> io::Result<Self> {
        Self::map(memory_file(name, size)?)
    }

    /// Maps what [`Self::export`] gave out. The caller keeps its handle.
    pub fn import(handle: BorrowedHandle<'_>) -> io::Result<Self> {
        if !rustix::fs::fcntl_get_seals(handle).is_ok_and(|seals| seals.contains(SealFlags::SHRINK)) {
            return Err(io::Error::other("it was not exported by Swiftlet"));
        }
        Self::map(handle.try_clone_to_owned()?)
    }

    fn map(file: OwnedFd) -> io::Result<Self> {
        Ok(Self {
            mapping: MmapRaw::map_raw(&file)?,
            file,
        })
    }

    /// A new handle for the memory.
    pub fn export(&self) -> io::Result<Handle> {
        self.file.try_clone()
    }

    /// The first byte, which starts a page.
    pub fn address(&self) -> *mut u8 {
        self.mapping.as_mut_ptr()
    }

    /// The number of bytes.
    pub fn size(&self) -> u64 {
        self.mapping.len() as u64
    }

    /// Sleeps while a word of this memory has the value `seen`, for at most `limit`. It may return early.
    pub fn sleep_while(&self, word: &AtomicU32, seen: u32, limit: Duration) {
        // Every way of returning means the same to the caller: look again.
        let _ = futex::wait(word, futex::Flags::empty(), seen, limit.try_into().ok().as_ref());
    }

    /// Ends each [`Self::sleep_while`] on a word, in every process.
    pub fn wake_all(&self, word: &AtomicU32) {
        // Waking cannot fail on mapped memory, and sleepers have a limit besides.
        let _ = futex::wake(word, futex::Flags::empty(), i32::MAX as u32);
    }
}
