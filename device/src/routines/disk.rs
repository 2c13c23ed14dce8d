//! The `SWIFTLET_CACHE` directory: one file for each routine or shader, named by its digest.
//!
//! Files appear by renaming, so parallel processes see them whole or not at all. A cache is never needed for a right
//! result, so failing to use it is a warning, which a process gives once.

use std::collections::BTreeSet;
use std::fs::DirEntry;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::{Digest, saved};

/// Bytes that the directory is trimmed to.
const CAPACITY: u64 = 256 << 20;
/// What the smallest file takes on most file systems.
const BLOCK: u64 = 4096;
/// Files written between two trims.
const TRIM_PERIOD: usize = 512;
const EXTENSION: &str = "swiftlet";

/// Warns of the first failure with a directory. The program may make any number of devices and routines.
fn warn_once(directory: &Path, message: std::fmt::Arguments) {
    static FAILED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    let is_first = FAILED.lock().insert(directory.into());
    if is_first {
        log::warn!("{message}");
    }
}

pub(super) struct Disk {
    directory: PathBuf,
    writes: AtomicUsize,
}

impl Disk {
    pub fn open(directory: &Path) -> Option<Self> {
        let open = || {
            if !system::files::create_private_directory(directory)? {
                return Err(io::Error::other(
                    "other users can write to it, and it holds code that would be run",
                ));
            }
            Ok(Self {
                directory: directory.canonicalize()?,
                writes: AtomicUsize::new(0),
            })
        };
        let warn = |error: &_| {
            warn_once(
                directory,
                format_args!("SWIFTLET_CACHE {directory:?} is not used: {error}"),
            )
        };
        open().inspect_err(warn).ok()
    }

    fn path(&self, digest: &Digest) -> PathBuf {
        self.directory
            .join(blake3::Hash::from(*digest).to_hex().as_str())
            .with_extension(EXTENSION)
    }

    pub fn read(&self, digest: &Digest) -> Option<Arc<[u8]>> {
        let bytes = std::fs::read(self.path(digest)).ok()?;
        saved::records(&bytes).find_map(|(name, code)| (name == *digest).then_some(code))
    }

    pub fn write(&self, digest: &Digest, code: &[u8]) {
        if let Err(error) = self.try_write(digest, code) {
            warn_once(
                &self.directory,
                format_args!("cannot write to SWIFTLET_CACHE {:?}: {error}", self.directory),
            );
        }
    }

    fn try_write(&self, digest: &Digest, code: &[u8]) -> io::Result<()> {
        // With our extension, what a killed process leaves behind is trimmed in time too.
        let mut file = tempfile::Builder::new()
            .suffix(&format!(".{EXTENSION}"))
            .tempfile_in(&self.directory)?;
        file.write_all(&saved::record(digest, code))?;
        // Windows replaces no file that is open. If that is a sound one, another writer was first.
        if let Err(error) = file.persist(self.path(digest))
            && self.read(digest).is_none()
        {
            return Err(error.into());
        }
        if self.writes.fetch_add(1, Ordering::Relaxed).is_multiple_of(TRIM_PERIOD) {
            self.trim(CAPACITY)?;
        }
        Ok(())
    }

    /// Removes our oldest files until the rest fit.
    fn trim(&self, capacity: u64) -> io::Result<()> {
        let describe = |entry: DirEntry| {
            // Asking by the path would open the file, and so get in the way of a writer on Windows.
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok(), metadata.len(), entry.path()))
        };
        let is_ours = |entry: &DirEntry| entry.path().extension().is_some_and(|extension| extension == EXTENSION);
        let entries = self.directory.read_dir()?.flatten();
        let mut files: Vec<_> = entries.filter(is_ours).filter_map(describe).collect();
        files.sort_unstable();
        let mut total = 0;
        for (_, size, path) in files.iter().rev() {
            total += size.next_multiple_of(BLOCK);
            if total > capacity {
                // Another process may have removed it first.
                let _ = std::fs::remove_file(path);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trimming_keeps_what_fits_and_what_is_not_ours() {
        let root = tempfile::tempdir().unwrap();
        let disk = Disk::open(&root.path().join("cache")).unwrap();
        std::fs::write(disk.directory.join("notes.txt"), [0; 5000]).unwrap();
        (0..4).for_each(|index| disk.write(&[index; 32], &[index; 1000]));
        assert_eq!(disk.read(&[3; 32]).as_deref(), Some(&[3; 1000][..]));
        disk.trim(2 * BLOCK + 1000).unwrap();
        assert_eq!((0..4).filter_map(|index| disk.read(&[index; 32])).count(), 2);
        assert!(disk.directory.join("notes.txt").exists());
    }

    #[test]
    fn writing_what_another_process_is_reading_is_no_failure() {
        let root = tempfile::tempdir().unwrap();
        let disk = Disk::open(&root.path().join("cache")).unwrap();
        disk.write(&[1; 32], b"code");
        let _reader = std::fs::File::open(disk.path(&[1; 32])).unwrap();
        disk.try_write(&[1; 32], b"code").unwrap();
        assert_eq!(disk.directory.read_dir().unwrap().count(), 1);
    }

    #[test]
    #[cfg(unix)]
    fn a_reader_keeps_a_whole_file_while_that_is_replaced() {
        let root = tempfile::tempdir().unwrap();
        let disk = Disk::open(&root.path().join("cache")).unwrap();
        disk.write(&[1; 32], b"old");
        let (mut reader, mut bytes) = (std::fs::File::open(disk.path(&[1; 32])).unwrap(), Vec::new());
        disk.write(&[1; 32], b"new");
        io::Read::read_to_end(&mut reader, &mut bytes).unwrap();
        assert_eq!(bytes, saved::record(&[1; 32], b"old"));
        assert_eq!(disk.read(&[1; 32]).as_deref(), Some(&b"new"[..]));
    }

    #[test]
    #[cfg(unix)]
    fn a_directory_that_others_can_write_is_not_used() {
        use std::os::unix::fs::PermissionsExt;
        let root = tempfile::tempdir().unwrap();
        std::fs::set_permissions(root.path(), PermissionsExt::from_mode(0o777)).unwrap();
        assert!(Disk::open(root.path()).is_none());
    }
}
