//! Where the command, the library and the manifest are: side by side, in a build as in every kind of installation.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub const LIBRARY: &str = "libvk_swiftshader.so";
pub const MANIFEST: &str = "vk_swiftshader_icd.json";

/// The three files of a set-up whose manifest names its library.
pub struct Installation {
    pub command: PathBuf,
    pub library: PathBuf,
    pub manifest: PathBuf,
}

impl Installation {
    /// Finds the files beside this program. Cargo builds no manifest, so a missing one is written.
    pub fn find() -> Result<Self> {
        let command = std::env::current_exe().context("cannot find this program's own path")?;
        let library = command.with_file_name(LIBRARY);
        let manifest = command.with_file_name(MANIFEST);
        ensure!(
            library.is_file(),
            "{} is missing; in a checkout, `cargo build --release` makes it",
            library.display()
        );
        if !manifest.exists() {
            write_manifest(&manifest, ".")?;
        }
        let named =
            named_library(&manifest).with_context(|| format!("{} is not a driver manifest", manifest.display()))?;
        let same = named.canonicalize().ok() == Some(library.canonicalize()?);
        ensure!(
            same,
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

/// Writes a manifest for the library in `folder`, which is relative to the manifest.
pub fn write_manifest(path: &Path, folder: &str) -> Result<()> {
    let mut json: Value = serde_json::from_str(include_str!("../../../../vk_swiftshader_icd.json"))?;
    json["ICD"]["library_path"] = format!("{folder}/{LIBRARY}").into();
    replace(path, |partial| std::fs::write(partial, format!("{json:#}\n")))
}

/// Has `make` create a file, then moves it to `path`: a program that is using the old one keeps it whole.
pub fn replace(path: &Path, make: impl FnOnce(&Path) -> std::io::Result<()>) -> Result<()> {
    let partial = path.with_added_extension(std::process::id().to_string());
    std::fs::create_dir_all(path.with_file_name(""))
        .and_then(|()| make(&partial))
        .and_then(|()| std::fs::rename(&partial, path))
        .with_context(|| format!("cannot write {}", path.display()))
}
