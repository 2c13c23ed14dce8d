//! Notes which entry points are called, so that `tests/run` can name those that no test reaches.
//!
//! Only builds with debug assertions have this module, and it acts only if `TEST_ENTRY_POINTS` names a folder. The
//! file `all` there lists the entry points, and each one that is called gets an empty file of its name. Entry points
//! that share one function are called together. A file that cannot be written shows as an entry point not reached.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// An entry point, and whether this process has called it.
struct Watched {
    address: usize,
    file: PathBuf,
    called: AtomicBool,
}

/// Sorted by address.
static WATCHED: OnceLock<Vec<Watched>> = OnceLock::new();

/// Starts to watch the entry points with these names and addresses.
pub fn watch(entry_points: impl Iterator<Item = (&'static str, *const ())>) {
    let Some(folder) = std::env::var_os("TEST_ENTRY_POINTS").map(PathBuf::from) else {
        return;
    };
    let mut names = String::new();
    let mut watched = Vec::new();
    for (name, address) in entry_points {
        names += &format!("{name}\n");
        watched.push(Watched {
            address: address.addr(),
            file: folder.join(name),
            called: false.into(),
        });
    }
    let _ = File::create_new(folder.join("all")).and_then(|mut list| list.write_all(names.as_bytes()));
    watched.sort_by_key(|entry| entry.address);
    let _ = WATCHED.set(watched);
}

/// Notes a call of the function at `address`.
pub fn note_call(address: *const ()) {
    let Some(watched) = WATCHED.get() else { return };
    let first = watched.partition_point(|entry| entry.address < address.addr());
    for entry in watched[first..]
        .iter()
        .take_while(|entry| entry.address == address.addr())
    {
        if !entry.called.swap(true, Ordering::Relaxed) {
            let _ = File::create(&entry.file);
        }
    }
}
