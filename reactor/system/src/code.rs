//! Executable memory.
//!
//! Routines are small and many, so they are packed into *chunks*. A chunk is mapped for reading and executing, and
//! each system has its own way to fill it without making that mapping writable. No byte of it is written twice. So
//! running code is never disturbed, not even in a child of `fork`, which shares the chunk. A chunk is freed with its
//! last routine.

use std::io;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::os::code::{CodeWriter, Executable};

/// The bytes in a chunk. Larger ones save mappings, but one routine that lives long keeps more dead ones in memory.
const CHUNK_SIZE: usize = 128 << 10;
/// Each routine starts on a cache line.
const ALIGNMENT: usize = 64;

/// The chunk that is being filled.
static OPEN: Mutex<Weak<Chunk>> = Mutex::new(Weak::new());

struct Chunk {
    memory: Executable,
    /// Only the open chunk has this.
    room: Mutex<Option<Room>>,
}

/// The part of a chunk that has not been written.
struct Room {
    writer: CodeWriter,
    start: usize,
    end: usize,
    /// The process that may write it.
    process: u32,
}

impl Chunk {
    fn new(size: usize) -> io::Result<Arc<Self>> {
        let (writer, memory) = CodeWriter::new(size)?;
        let room = Room {
            writer,
            start: 0,
            end: size,
            process: std::process::id(),
        };
        Ok(Arc::new(Self {
            memory,
            room: Mutex::new(Some(room)),
        }))
    }

    /// Adds code. If it does not fit, the chunk is closed.
    fn append(self: Arc<Self>, bytes: &[u8]) -> io::Result<Code> {
        let mut slot = self.room.lock().unwrap_or_else(PoisonError::into_inner);
        // A child of `fork` may have closed the file, and given its number to another.
        std::mem::forget(slot.take_if(|room| room.process != std::process::id()));
        let fits = |room: &Room| room.start + bytes.len() <= room.end;
        let mut room = slot.take().filter(fits).ok_or(io::ErrorKind::OutOfMemory)?;
        let offset = room.start;
        room.writer.write(offset, bytes)?;
        room.start += bytes.len().next_multiple_of(ALIGNMENT);
        *slot = Some(room);
        drop(slot);
        Code::new(self, offset, bytes.len())
    }
}

/// Machine code that can be run, aligned to 64 bytes. It is never mapped for writing while it is executable.
pub struct Code {
    chunk: Arc<Chunk>,
    offset: usize,
    length: usize,
}

impl Code {
    fn new(chunk: Arc<Chunk>, offset: usize, length: usize) -> io::Result<Self> {
        let code = Self { chunk, offset, length };
        crate::os::code::publish(code.bytes())?;
        Ok(code)
    }

    /// A copy of `bytes`, packed with other code.
    pub fn packed(bytes: &[u8]) -> io::Result<Self> {
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(code) = open.upgrade().and_then(|chunk| chunk.append(bytes).ok()) {
            return Ok(code);
        }
        // A process that is at a limit on files can still map pages.
        let Ok(chunk) = Chunk::new(bytes.len().max(CHUNK_SIZE)) else {
            return Self::apart(bytes);
        };
        *open = Arc::downgrade(&chunk);
        chunk.append(bytes)
    }

    /// A copy of `bytes` in pages of its own that belong to no file, which is where profilers expect generated code.
    pub fn apart(bytes: &[u8]) -> io::Result<Self> {
        let chunk = Chunk {
            memory: Executable::copy_of(bytes)?,
            room: Mutex::new(None),
        };
        Self::new(Arc::new(chunk), 0, bytes.len())
    }

    /// The first instruction.
    #[inline]
    pub fn address(&self) -> *const u8 {
        self.chunk.memory.address().wrapping_add(self.offset)
    }

    /// The code.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: these bytes of the chunk have been written, never change again, and stay mapped while it lives.
        unsafe { std::slice::from_raw_parts(self.address(), self.length) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_routines_share_chunks_that_end_with_them() {
        let bytes = |index: usize| vec![index as u8; 1 + index % 200];
        let codes: Vec<Code> = (0..10_000).map(|index| Code::packed(&bytes(index)).unwrap()).collect();
        for (index, code) in codes.iter().enumerate() {
            assert_eq!(
                (code.bytes(), code.address().addr() % ALIGNMENT),
                (&bytes(index)[..], 0)
            );
        }
        let mut chunks: Vec<_> = codes.iter().map(|code| Arc::downgrade(&code.chunk)).collect();
        chunks.dedup_by(|a, b| a.ptr_eq(b));
        assert_eq!(chunks.len(), 11);

        let large = vec![7; 3 * CHUNK_SIZE + 1];
        assert!(Code::packed(&large).unwrap().bytes() == large && Code::apart(&large).unwrap().bytes() == large);
        drop(codes);
        assert!(chunks.iter().all(|chunk| chunk.strong_count() == 0));
    }
}
