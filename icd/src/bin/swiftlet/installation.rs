//! Where the command, the library and the manifest are: side by side, in a build as in every kind of installation.

use std::io::ErrorKind;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub const COMMAND: &str = if cfg!(windows) { "swiftlet.exe" } else { "swiftlet" };
pub const LIBRARY: &str = if cfg!(windows) {
    "vk_swiftshader.dll"
} else if cfg!(target_os = "macos") {
    "libvk_swiftshader.dylib"
} else {
    "libvk_swiftshader.so"
};
pub const MANIFEST: &str = "vk_swiftshader_icd.json";

/// The three files of a set-up whose manifest names its library.
pub struct Installation {
    pub command: PathBuf,
    pub library: PathBuf,
    pub manifest: PathBuf,
}

impl Installation {
    /// Finds the files beside this program.
    pub fn find() -> Result<Self> {
        let mut command = std::env::current_exe().context("cannot find this program's own path")?;
        // macOS gives the path by which the program was started.
        if command.is_symlink() {
            command = command.canonicalize()?;
        }
        Self::beside(command)
    }

    /// Finds the files beside `command`. Cargo builds no manifest, so a missing one is written.
    pub fn beside(command: PathBuf) -> Result<Self> {
        let library = command.with_file_name(LIBRARY);
        let manifest = command.with_file_name(MANIFEST);
        for file in [&command, &library] {
            ensure!(
                file.is_file(),
                "{} is missing; in a checkout, `cargo build --release` makes it",
                file.display()
            );
        }
        if !manifest.exists() {
            write_manifest(&manifest, ".")?;
        }
        let named =
            named_library(&manifest).with_context(|| format!("{} is not a driver manifest", manifest.display()))?;
        ensure!(
            same_file(&named, &library),
            "{} names {}, not {}",
            manifest.display(),
            named.display(),
            library.display()
        );
        Ok(Self {
            command,
            library,
            manifest,
        })
    }
}

fn named_library(manifest: &Path) -> Result<PathBuf> {
    let json: Value = serde_json::from_slice(&std::fs::read(manifest)?)?;
    Ok(manifest.with_file_name("").join(
        json["ICD"]["library_path"]
            .as_str()
            .context("it has no ICD.library_path")?,
    ))
}

/// Whether both paths lead to one place, and it exists.
pub fn same_file(one: &Path, other: &Path) -> bool {
    matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}

/// Writes a manifest for the library in `folder`, which is relative to the manifest.
pub fn write_manifest(path: &Path, folder: &str) -> Result<()> {
    let mut json: Value = serde_json::from_str(include_str!("../../../../vk_swiftshader_icd.json"))?;
    // The loader tells a path from a bare name by the system's own separator.
    json["ICD"]["library_path"] = format!("{folder}{MAIN_SEPARATOR}{LIBRARY}").into();
    replace(path, |partial| std::fs::write(partial, format!("{json:#}\n")))
}

/// Has `make` create a file, then moves it to `path`: a program that is using the old one keeps it whole.
pub fn replace(path: &Path, make: impl FnOnce(&Path) -> std::io::Result<()>) -> Result<()> {
    let partial = path.with_added_extension(std::process::id().to_string());
    std::fs::create_dir_all(path.with_file_name(""))
        .and_then(|()| make(&partial))
        .and_then(|()| std::fs::rename(&partial, path))
        .inspect_err(|_| drop(std::fs::remove_file(&partial)))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Deletes a file, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("cannot delete {}", path.display())),
    }
}
