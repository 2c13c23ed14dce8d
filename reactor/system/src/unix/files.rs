//! Files.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

/// The permission bits that let the group and all others write.
const WRITABLE_BY_OTHERS: u32 = 0o022;

/// Creates a directory and its parents if they are missing. Returns whether only this user can write to it.
pub fn create_private_directory(path: &Path) -> io::Result<bool> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let metadata = path.metadata()?;
    Ok(metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & WRITABLE_BY_OTHERS == 0)
}
