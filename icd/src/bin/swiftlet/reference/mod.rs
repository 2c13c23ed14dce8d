//! Compares the frames of a run with a folder of reference images, and updates that on request.

mod difference;
mod folder;
mod name;
mod output;
mod page;
mod state;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use device::capture::Picture;

pub use self::difference::{Limits, Outliers, Tolerance};
pub use self::folder::{Expected, References};
pub use self::name::FrameName;
use self::output::Output;
use self::state::State;

/// What to tell a user whose run had no frames.
pub const NO_FRAMES: &str = "no frame was captured; a program that never presents needs --from readback, buffer or \
                             render, and --size and --frames may have ruled all out";

/// A frame, or a reference that lacks one.
pub struct Compared {
    pub name: FrameName,
    pub state: State,
    file: Option<PathBuf>,
}

impl Compared {
    fn read(file: Option<&Path>) -> Result<Option<Picture>> {
        let read = |file| folder::read_picture(file).with_context(|| format!("cannot read the frame {file:?}"));
        file.map(read).transpose()
    }
}

/// What an update has done to the references.
#[derive(Clone, Copy, Default)]
pub struct Update {
    written: usize,
    deleted: usize,
    /// The missing frames of series that the run did not have at all.
    kept: usize,
}

impl fmt::Display for Update {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} written, {} deleted", self.written, self.deleted)?;
        if self.kept > 0 {
            write!(out, ", {} kept whose names this run did not use", self.kept)?;
        }
        Ok(())
    }
}

pub struct Comparison {
    /// Where the references are.
    pub folder: PathBuf,
    pub frames: Vec<Compared>,
    /// The page of the differences, if there are any.
    pub page: Option<PathBuf>,
    pub update: Option<Update>,
}

impl Comparison {
    /// Compares frames, given by their files, and writes what does not match into the folder `diff`, if there is one.
    pub fn new(
        references: &References,
        mut files: BTreeMap<FrameName, PathBuf>,
        limits: Limits,
        diff: Option<&Path>,
    ) -> Result<Self> {
        let mut output = diff.map(|folder| Output::new(folder, limits)).transpose()?;
        let mut comparison = Self {
            folder: references.folder.clone(),
            frames: Vec::new(),
            page: None,
            update: None,
        };
        let names: BTreeSet<_> = files.keys().chain(&references.expected).cloned().collect();
        for name in names {
            let file = files.remove(&name);
            let expected = references.read(&name)?;
            let actual = Compared::read(file.as_deref())?;
            let state = State::of(expected.as_ref(), actual.as_ref(), &limits);
            if let Some(output) = &mut output {
                output.add(&name, &state, expected.as_ref(), actual.as_ref())?;
            }
            comparison.frames.push(Compared { name, state, file });
        }
        if let Some(output) = output.filter(|_| comparison.mismatches().next().is_some()) {
            comparison.page = Some(output.write_page(&references.folder, &comparison.tally())?);
        }
        Ok(comparison)
    }

    /// Writes the frames that do not match, and deletes the references that their series no longer has.
    ///
    /// A run of some tests must not delete the references of the others, so a series with no frames at all is kept.
    pub fn update(&mut self, references: &References) -> Result<()> {
        if self.has_no_frames() {
            return Ok(());
        }
        let made = self.frames.iter().filter(|frame| frame.file.is_some());
        let used: BTreeSet<_> = made.map(|frame| &frame.name.series).collect();
        let mut update = Update::default();
        for frame in self.mismatches() {
            if let Some(picture) = Compared::read(frame.file.as_deref())? {
                references.write(&frame.name, &picture)?;
                update.written += 1;
            } else if used.contains(&frame.name.series) {
                references.delete(&frame.name)?;
                update.deleted += 1;
            } else {
                update.kept += 1;
            }
        }
        self.update = Some(update);
        Ok(())
    }

    /// The frames that did not match, before any update.
    pub fn mismatches(&self) -> impl Iterator<Item = &Compared> {
        self.frames.iter().filter(|frame| !frame.state.matches())
    }

    pub fn has_no_frames(&self) -> bool {
        self.frames.iter().all(|frame| frame.file.is_none())
    }

    /// A run without frames never passes, since it shows nothing.
    pub fn passes(&self) -> bool {
        self.update.is_some() || !self.has_no_frames() && self.mismatches().next().is_none()
    }

    /// Such as `1 different, 9 same`.
    pub fn tally(&self) -> String {
        let mut counts = BTreeMap::<_, usize>::new();
        for frame in &self.frames {
            *counts.entry((frame.state.matches(), frame.state.word())).or_default() += 1;
        }
        let parts: Vec<_> = counts
            .iter()
            .map(|((_, word), count)| format!("{count} {word}"))
            .collect();
        parts.join(", ")
    }
}
