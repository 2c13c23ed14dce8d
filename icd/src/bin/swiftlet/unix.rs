//! What Linux and macOS do their own way.
//!
//! Under a prefix the files go in `lib/swiftlet`, with a link in `bin` and a second manifest where the Vulkan loader
//! looks. Every path among them is relative, so the tree can be moved.

use std::convert::Infallible;
use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::installation::{remove, replace, write_manifest};

/// The Vulkan loader's file, and how to get it.
pub const LOADER: (&str, &str) = if cfg!(target_os = "macos") {
    ("libvulkan.1.dylib", "Homebrew: brew install vulkan-loader")
} else {
    ("libvulkan.so.1", "Debian: apt install libvulkan1")
};

const LINK: &str = "bin/swiftlet";
const LINK_TARGET: &str = "../lib/swiftlet/swiftlet";
const LOADER_MANIFEST: &str = "share/vulkan/icd.d/swiftlet_icd.json";

/// The command that starts a program, which is looked for as a shell would.
pub fn command(program: &OsStr) -> std::io::Result<Command> {
    Ok(Command::new(program))
}

/// Becomes the program, so that its signals and exit status are ours.
pub fn hand_over(mut command: Command) -> std::io::Result<Infallible> {
    Err(command.exec())
}

/// The folder of the installed files.
pub fn home(prefix: &Path) -> PathBuf {
    prefix.join("lib/swiftlet")
}

/// Makes the installed files known to the loader and the shell. Returns the path by which to run the command.
pub fn register(prefix: &Path) -> Result<PathBuf> {
    write_manifest(&prefix.join(LOADER_MANIFEST), "../../../lib/swiftlet")?;
    let link = prefix.join(LINK);
    replace(&link, |partial| std::os::unix::fs::symlink(LINK_TARGET, partial))?;
    Ok(link)
}

/// Undoes [`register`]. Returns whether there was anything to undo.
pub fn unregister(prefix: &Path) -> Result<bool> {
    let manifest = prefix.join(LOADER_MANIFEST);
    let link = prefix.join(LINK);
    let was_registered = manifest.exists();
    remove(&manifest)?;
    // pip and npm put a command of the same name here.
    if link.read_link().is_ok_and(|target| target == Path::new(LINK_TARGET)) {
        remove(&link)?;
    }
    Ok(was_registered)
}
