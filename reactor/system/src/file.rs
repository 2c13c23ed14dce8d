//! Files that other programs read while the driver writes them.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

/// How long a reader may keep a file from being replaced. Windows replaces none that is open.
const PATIENCE: Duration = Duration::from_secs(if cfg!(windows) { 2 } else { 0 });
const POLL: Duration = Duration::from_millis(5);

/// Gives a file new contents in one step, so that it is whole for a reader, and after the process is killed.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let partial = path.with_added_extension("part");
    fs::write(&partial, contents)?;
    let deadline = Instant::now() + PATIENCE;
    loop {
        match fs::rename(&partial, path) {
            Err(_) if Instant::now() < deadline => thread::sleep(POLL),
            outcome => return outcome,
        }
    }
}
