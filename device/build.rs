//! Fingerprints what the generated machine code depends on, so that saved code is used only by the same build.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Result;
use std::path::Path;
use std::process::Command;

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> Result<()> {
    if !path.is_dir() {
        return std::fs::read(path).map(|bytes| bytes.hash(hasher));
    }
    let mut children = path
        .read_dir()?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    children.sort();
    children.iter().try_for_each(|child| hash_tree(child, hasher))
}

fn main() -> Result<()> {
    let mut hasher = DefaultHasher::new();
    for source in [
        "../reactor/src",
        "../reactor/interpreter/src",
        "../pipeline/compiler/src",
        "../pipeline/src",
        "src",
        "../Cargo.lock",
    ] {
        println!("cargo::rerun-if-changed={source}");
        hash_tree(Path::new(source), &mut hasher)?;
    }
    let setting = |name| std::env::var(name).unwrap_or_default();
    Command::new(setting("RUSTC"))
        .arg("--version")
        .output()?
        .stdout
        .hash(&mut hasher);
    ["TARGET", "PROFILE", "CARGO_ENCODED_RUSTFLAGS"]
        .map(setting)
        .hash(&mut hasher);
    println!("cargo::rustc-env=SWIFTLET_BUILD={:016x}", hasher.finish());
    Ok(())
}
