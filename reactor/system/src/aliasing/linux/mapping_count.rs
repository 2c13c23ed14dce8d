//! Keeps aliases from using up the mappings that a process may have.
//!
//! A process at the limit cannot even allocate memory. Only the system knows which neighbours it has joined and what
//! else the process has mapped, so it is asked. That is slow, and is done only when the worst case could be too many.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::sync::{Mutex, PoisonError};

/// A new mapping in the middle of another makes three of one.
const MAPPINGS_PER_CHANGE: usize = 2;
/// One in this many of the mappings is left to the rest of the process.
const RESERVED_SHARE: usize = 8;
/// With room for fewer changes than this, counting would take longer than making them.
const FEWEST_CHANGES: usize = 256;
/// The rest of the process maps too, so the count is not trusted for more changes than this.
const MOST_CHANGES: usize = 8192;

/// The limit, and the mappings that the process has. `None` where the system does not tell.
fn limit_and_count() -> Option<(usize, usize)> {
    let limit = std::fs::read_to_string("/proc/sys/vm/max_map_count").ok()?;
    let lines = BufReader::new(File::open("/proc/self/maps").ok()?).split(b'\n');
    Some((limit.trim().parse().ok()?, lines.map_while(Result::ok).count()))
}

/// Fails unless the process has room for the mappings that one change may add.
pub fn claim_mappings() -> io::Result<()> {
    static CHANGES_LEFT: Mutex<usize> = Mutex::new(0);
    let mut left = CHANGES_LEFT.lock().unwrap_or_else(PoisonError::into_inner);
    if *left == 0 {
        let (limit, count) = limit_and_count().unwrap_or((usize::MAX, 0));
        let changes = (limit - limit / RESERVED_SHARE).saturating_sub(count) / MAPPINGS_PER_CHANGE;
        if changes < FEWEST_CHANGES {
            let reason = format!("the process has {count} of the {limit} mappings that vm.max_map_count allows");
            return Err(io::Error::other(reason));
        }
        *left = changes.min(MOST_CHANGES);
    }
    *left -= 1;
    Ok(())
}
