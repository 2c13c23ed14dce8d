//! The folder of differences: pictures of each frame that does not match, and one page.

use std::path::{Path, PathBuf};

use anyhow::Result;
use device::capture::{Compression, Picture};

use super::difference::{self, Limits};
use super::folder::frames_in;
use super::name::FrameName;
use super::page::Page;
use super::state::State;
use crate::installation::{remove, replace};

const PAGE: &str = "comparison.html";
const ACTUAL: &str = ".actual.png";
const DIFFERENCE: &str = ".diff.png";

/// The folder is made only when there is something to put into it.
pub struct Output<'a> {
    folder: &'a Path,
    limits: Limits,
    page: Page,
}

impl<'a> Output<'a> {
    /// Deletes what an earlier comparison wrote there, which would mislead, and nothing else.
    pub fn new(folder: &'a Path, limits: Limits) -> Result<Self> {
        for ending in [ACTUAL, DIFFERENCE] {
            for name in frames_in(folder, ending).unwrap_or_default() {
                remove(&folder.join(format!("{name}{ending}")))?;
            }
        }
        remove(&folder.join(PAGE))?;
        Ok(Self {
            folder,
            limits,
            page: Page::default(),
        })
    }

    pub fn add(
        &mut self,
        name: &FrameName,
        state: &State,
        expected: Option<&Picture>,
        actual: Option<&Picture>,
    ) -> Result<()> {
        if state.matches() {
            return self.page.add(name, state, [None; 3]);
        }
        let pair = expected.zip(actual).filter(|_| state.difference().is_some());
        let difference = pair.map(|(expected, actual)| difference::draw(expected, actual, &self.limits));
        for (picture, ending) in [(actual, ACTUAL), (difference.as_ref(), DIFFERENCE)] {
            if let Some(picture) = picture {
                self.write(&format!("{name}{ending}"), &picture.to_png(Compression::Fast)?)?;
            }
        }
        self.page.add(name, state, [expected, actual, difference.as_ref()])
    }

    /// Returns the page's path.
    pub fn write_page(&self, references: &Path, tally: &str) -> Result<PathBuf> {
        let subject = format!("Compared with {}, with {}: {tally}.", references.display(), self.limits);
        self.write(PAGE, self.page.html(&subject).as_bytes())
    }

    fn write(&self, file_name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.folder.join(file_name);
        replace(&path, |partial| std::fs::write(partial, bytes))?;
        Ok(path)
    }
}
