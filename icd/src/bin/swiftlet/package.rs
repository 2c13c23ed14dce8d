//! `swiftlet package`. The `.deb` is an installation under `/usr`, and the tarball is its `lib/swiftlet` alone.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::install::install;
use crate::installation::{COMMAND, Installation, LIBRARY, replace};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// One CPU architecture, in the words of the two file names.
struct Architecture {
    tarball: &'static str,
    debian: String,
}

/// Packages the files of the folder `build`, or else a stripped copy of our own.
pub fn package(build: Option<&Path>, folder: &Path) -> Result<()> {
    let layout = match build {
        Some(build) => Installation::beside(build.join(COMMAND))?,
        None => Installation::find()?,
    };
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let staging = tempfile::tempdir()?;
    let root = staging.path().join("root");
    install(&layout, &root.join("usr"))?;
    let lib = root.join("usr/lib");
    let binaries = [LIBRARY, COMMAND].map(|name| lib.join("swiftlet").join(name));
    let architecture = if build.is_some() {
        Architecture::of(&layout.library)?
    } else {
        output(Command::new("strip").args(&binaries))?;
        Architecture::own()?
    };

    let tarball = folder.join(format!("swiftlet-{VERSION}-{}-linux.tar.gz", architecture.tarball));
    output(
        Command::new("tar")
            .args(["--owner=0", "--group=0", "-czf"])
            .arg(&tarball)
            .arg("-C")
            .arg(lib)
            .arg("swiftlet"),
    )?;
    println!("{}", tarball.display());

    let control = format!(
        "Package: swiftlet\nVersion: {VERSION}\nArchitecture: {}\nMaintainer: The Swiftlet project\n\
         Section: graphics\nPriority: optional\nDepends: {}\nRecommends: libvulkan1\n\
         Provides: vulkan-icd\nDescription: {}\n",
        architecture.debian,
        dependencies(&binaries)?,
        env!("CARGO_PKG_DESCRIPTION")
    );
    replace(&root.join("DEBIAN/control"), |partial| std::fs::write(partial, control))?;
    let deb = folder.join(format!("swiftlet_{VERSION}_{}.deb", architecture.debian));
    // Every `dpkg` reads gzip, while those that are as old as glibc 2.17 know no zstd.
    output(
        Command::new("dpkg-deb")
            .args(["--root-owner-group", "-Zgzip", "-z6", "--build"])
            .args([&root, &deb]),
    )?;
    println!("{}", deb.display());
    Ok(())
}

impl Architecture {
    fn own() -> Result<Self> {
        Ok(Self {
            tarball: std::env::consts::ARCH,
            debian: output(Command::new("dpkg").arg("--print-architecture"))?,
        })
    }

    fn of(binary: &Path) -> Result<Self> {
        let header = output(Command::new("readelf").arg("--file-header").arg(binary))?;
        let (tarball, debian) = if header.contains("X86-64") {
            ("x86_64", "amd64")
        } else if header.contains("AArch64") {
            ("aarch64", "arm64")
        } else {
            bail!("{} is for neither x86-64 nor aarch64", binary.display())
        };
        Ok(Self {
            tarball,
            debian: debian.into(),
        })
    }
}

/// The Debian packages that the binaries need, going by the symbol versions that they name.
fn dependencies(binaries: &[PathBuf]) -> Result<String> {
    let versions = output(Command::new("readelf").arg("--version-info").args(binaries))?;
    let newest = versions
        .split_whitespace()
        .filter_map(glibc_version)
        .max()
        .context("the binaries do not use glibc")?;
    let numbers: Vec<String> = newest.iter().map(u32::to_string).collect();
    let libgcc = if versions.contains("libgcc_s.so") {
        ", libgcc-s1"
    } else {
        ""
    };
    Ok(format!("libc6 (>= {}){libgcc}", numbers.join(".")))
}

/// The numbers of a name such as `GLIBC_2.17`.
fn glibc_version(name: &str) -> Option<Vec<u32>> {
    let numbers = name.strip_prefix("GLIBC_")?.split('.');
    numbers.map(|number| number.parse().ok()).collect()
}

/// Runs a tool and returns what it printed, in English.
fn output(command: &mut Command) -> Result<String> {
    let tool = command.get_program().display().to_string();
    let output = command
        .env("LC_ALL", "C")
        .output()
        .with_context(|| format!("cannot run {tool}"))?;
    ensure!(
        output.status.success(),
        "{tool} failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
