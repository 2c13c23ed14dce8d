//! `swiftlet install` and `swiftlet package`.
//!
//! Under a prefix the three files go in `lib/swiftlet`, with a link in `bin` and a second manifest where the Vulkan
//! loader looks. Every path among them is relative, so the tree can be moved. The `.deb` is that tree under `/usr`, and
//! the tarball is `lib/swiftlet` alone.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::installation::{Installation, LIBRARY, MANIFEST, replace, write_manifest};

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn install(layout: &Installation, prefix: &Path) -> Result<()> {
    let home = prefix.join("lib/swiftlet");
    for (from, name) in [(&layout.library, LIBRARY), (&layout.command, "swiftlet")] {
        replace(&home.join(name), |partial| std::fs::copy(from, partial).map(drop))?;
    }
    replace(&home.join("LICENSE"), |partial| {
        std::fs::write(partial, include_str!("../../../../LICENSE"))
    })?;
    write_manifest(&home.join(MANIFEST), ".")?;
    write_manifest(
        &prefix.join("share/vulkan/icd.d/swiftlet_icd.json"),
        "../../../lib/swiftlet",
    )?;
    replace(&prefix.join("bin/swiftlet"), |partial| {
        std::os::unix::fs::symlink("../lib/swiftlet/swiftlet", partial)
    })
}

pub fn package(layout: &Installation, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let staging = tempfile::tempdir()?;
    let root = staging.path().join("root");
    install(layout, &root.join("usr"))?;
    let lib = root.join("usr/lib");
    output(
        Command::new("strip")
            .args([LIBRARY, "swiftlet"])
            .current_dir(lib.join("swiftlet")),
    )?;

    let tarball = folder.join(format!("swiftlet-{VERSION}-{}-linux.tar.gz", std::env::consts::ARCH));
    output(
        Command::new("tar")
            .args(["--owner=0", "--group=0", "-czf"])
            .arg(&tarball)
            .arg("-C")
            .arg(lib)
            .arg("swiftlet"),
    )?;
    println!("{}", tarball.display());

    let architecture = output(Command::new("dpkg").arg("--print-architecture"))?;
    // What we link against is the oldest C library that the files are sure to run on.
    let glibc = output(Command::new("getconf").arg("GNU_LIBC_VERSION"))?.replace("glibc ", "");
    let control = format!(
        "Package: swiftlet\nVersion: {VERSION}\nArchitecture: {architecture}\nMaintainer: The Swiftlet project\n\
         Section: graphics\nPriority: optional\nDepends: libc6 (>= {glibc}), libgcc-s1\nRecommends: libvulkan1\n\
         Provides: vulkan-icd\nDescription: {}\n",
        env!("CARGO_PKG_DESCRIPTION")
    );
    replace(&root.join("DEBIAN/control"), |partial| std::fs::write(partial, control))?;
    let deb = folder.join(format!("swiftlet_{VERSION}_{architecture}.deb"));
    output(
        Command::new("dpkg-deb")
            .args(["--root-owner-group", "--build"])
            .args([&root, &deb]),
    )?;
    println!("{}", deb.display());
    Ok(())
}

/// Runs a tool and returns what it printed.
fn output(command: &mut Command) -> Result<String> {
    let tool = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {tool}"))?;
    ensure!(
        output.status.success(),
        "{tool} failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
