//! The folder of reference images. Only [`References::write`] and [`References::delete`] change it.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::num::NonZero;
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result, bail, ensure};
use device::capture::{Compression, Picture};
use device::settings::FrameChoice;

use super::FrameName;
use crate::installation::{remove, replace, same_file};

/// The frames that a run can have. The references of any others are left alone.
pub struct Expected {
    pub frames: FrameChoice,
    pub stop_after: Option<NonZero<u64>>,
}

impl Expected {
    fn includes(&self, name: &FrameName) -> bool {
        name.number.map_or(self.frames.last, |number| {
            self.frames.contains(number) && self.stop_after.is_none_or(|count| number < count.get())
        })
    }
}

pub struct References {
    pub folder: PathBuf,
    /// Those that the run has to have a frame for.
    pub expected: BTreeSet<FrameName>,
}

impl References {
    /// Lists the references, and checks that each expected one can be read.
    pub fn open(folder: &Path, expected: &Expected, may_be_new: bool) -> Result<Self> {
        let mut names = match frames_in(folder, ".png") {
            Err(error) if error.kind() == ErrorKind::NotFound && may_be_new => BTreeSet::new(),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!(
                    "there is no folder of references {}; --update makes it",
                    folder.display()
                )
            }
            names => names.with_context(|| format!("cannot read the references in {}", folder.display()))?,
        };
        names.retain(|name| expected.includes(name));
        let references = Self {
            folder: folder.into(),
            expected: names,
        };
        for name in &references.expected {
            references.read(name)?;
        }
        Ok(references)
    }

    /// Fails if other files would be written into this folder.
    pub fn refuse_folder(&self, other: &Path) -> Result<()> {
        let is_same = same_file(&self.folder, other) || absolute(&self.folder)? == absolute(other)?;
        ensure!(
            !is_same,
            "{} holds the references, so it can take no other frames",
            other.display()
        );
        Ok(())
    }

    /// Fails if a file to write is a reference.
    pub fn refuse_file(&self, file: &Path) -> Result<()> {
        let names = frames_in(&self.folder, ".png").unwrap_or_default();
        let is_reference = names.iter().any(|name| same_file(&self.path(name), file));
        ensure!(
            !is_reference,
            "{} is a reference, so it cannot be written to",
            file.display()
        );
        Ok(())
    }

    fn path(&self, name: &FrameName) -> PathBuf {
        self.folder.join(name.file_name())
    }

    /// A frame's reference, if it has one.
    pub fn read(&self, name: &FrameName) -> Result<Option<Picture>> {
        let path = self.path(name);
        let exists = path.symlink_metadata().is_ok();
        let picture = exists.then(|| read_picture(&path)).transpose();
        picture.with_context(|| format!("cannot read the reference {}", path.display()))
    }

    pub fn write(&self, name: &FrameName, picture: &Picture) -> Result<()> {
        let png = picture.to_png(Compression::Balanced)?;
        replace(&self.path(name), |partial| std::fs::write(partial, png))
    }

    pub fn delete(&self, name: &FrameName) -> Result<()> {
        remove(&self.path(name))
    }
}

/// The frames that have a file with this ending in a folder.
pub fn frames_in(folder: &Path, ending: &str) -> io::Result<BTreeSet<FrameName>> {
    let mut names = BTreeSet::new();
    for entry in folder.read_dir()? {
        names.extend(FrameName::of_file(&entry?.file_name().to_string_lossy(), ending));
    }
    Ok(names)
}

pub fn read_picture(path: &Path) -> Result<Picture> {
    Ok(Picture::from_png(&std::fs::read(path)?)?)
}
