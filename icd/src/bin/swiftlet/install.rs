//! `swiftlet install` and `swiftlet uninstall`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::installation::{COMMAND, Installation, LIBRARY, MANIFEST, remove, replace, same_file, write_manifest};
use crate::platform;

/// On Windows the prefix itself holds the files, and may have a `LICENSE` of its own.
const LICENSE: &str = if cfg!(windows) {
    "swiftlet-LICENSE.txt"
} else {
    "LICENSE"
};

/// Returns the path by which to run the installed command.
pub fn install(layout: &Installation, prefix: &Path) -> Result<PathBuf> {
    let home = platform::home(prefix);
    for (from, to) in [
        (&layout.library, home.join(LIBRARY)),
        (&layout.command, home.join(COMMAND)),
    ] {
        if !same_file(from, &to) {
            replace(&to, |partial| std::fs::copy(from, partial).map(drop))?;
        }
    }
    replace(&home.join(LICENSE), |partial| {
        std::fs::write(partial, include_str!("../../../../LICENSE"))
    })?;
    write_manifest(&home.join(MANIFEST), ".")?;
    platform::register(prefix)
}

/// Removes what `install` wrote, and nothing else.
pub fn uninstall(prefix: &Path) -> Result<()> {
    let home = platform::home(prefix);
    // The loader may still list files that were deleted by hand.
    let was_registered = platform::unregister(prefix)?;
    let command = home.join(COMMAND);
    ensure!(
        was_registered || command.exists(),
        "Swiftlet is not installed in {}",
        prefix.display()
    );
    for name in [MANIFEST, LIBRARY, LICENSE] {
        remove(&home.join(name))?;
    }
    if cfg!(windows) && same_file(&command, &std::env::current_exe()?) {
        println!("left {}: Windows cannot delete a running program", command.display());
        return Ok(());
    }
    remove(&command)?;
    // The folder stays if it holds other files.
    let _kept = std::fs::remove_dir(home);
    Ok(())
}
