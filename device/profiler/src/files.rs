//! The files of one process.
//!
//! Many processes may be given the same name. The first to write *claims* it, and the others put their number in it.
//! A file that has contents is never claimed, since it may be that of an earlier process of the same run.
//!
//! A process may be killed at any time. So the page and the counts are replaced in one step, and the trace only grows.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::events::Event;
use crate::sums::Sums;
use crate::trace::{self, Trace};
use crate::{counts_file, page};

/// Checks that a file can be written here, without making it.
pub fn check_path(path: &Path) -> io::Result<()> {
    if path.exists() && !path.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    // The library's error would name the temporary file.
    let probe = tempfile::tempfile_in(path.parent().unwrap_or(path));
    probe.map(drop).map_err(|error| error.kind().into())
}

/// The file of counts that comes with a report.
pub fn counts_path(report: &Path) -> PathBuf {
    report.with_extension("counts.json")
}

/// What the user should hear about a file.
pub enum FileError {
    /// The first name had contents, so the second was taken.
    Taken(PathBuf, PathBuf),
    Unwritable(PathBuf, io::Error),
}

/// Where a profile goes.
pub struct Files {
    trace: Option<TraceFile>,
    report: Option<Name>,
}

impl Files {
    /// No file is made until the first [write](Self::write).
    pub fn new(trace: Option<PathBuf>, report: Option<PathBuf>) -> Self {
        Self {
            trace: trace.map(|path| TraceFile {
                name: Name::new(path),
                trace: Trace::default(),
                end: 0,
            }),
            report: report.map(Name::new),
        }
    }

    /// Brings the files up to date. Of each file, `tell` hears only the first failure.
    pub fn write(&mut self, sums: &Sums, events: &[Event], tell: &dyn Fn(FileError)) {
        if let Some(file) = &mut self.trace {
            let outcome = file.append(sums, events, tell);
            file.name.note(outcome, tell);
        }
        if let Some(name) = &mut self.report {
            let outcome = write_report(name, sums, tell);
            name.note(outcome, tell);
        }
    }
}

fn write_report(name: &mut Name, sums: &Sums, tell: &dyn Fn(FileError)) -> io::Result<()> {
    let page = page::render(sums);
    let path = name.claim(&page, sums.process.id, tell)?;
    replace(path, &page)?;
    replace(&counts_path(path), &counts_file::render(sums))
}

fn replace(path: &Path, contents: &str) -> io::Result<()> {
    // A link stays, and what it leads to is replaced.
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    system::file::replace(&path, contents.as_bytes())
}

struct TraceFile {
    name: Name,
    trace: Trace,
    /// Where the last event that was written after the opening ends.
    end: u64,
}

impl TraceFile {
    fn append(&mut self, sums: &Sums, events: &[Event], tell: &dyn Fn(FileError)) -> io::Result<()> {
        let opening = trace::opening(&sums.process);
        let path = self
            .name
            .claim(&(opening.clone() + trace::ENDING), sums.process.id, tell)?;
        let text = self.trace.extend(sums, events) + trace::ENDING;
        let mut file = File::options().write(true).open(path)?;
        file.seek(SeekFrom::Start(opening.len() as u64 + self.end))?;
        file.write_all(text.as_bytes())?;
        self.end += (text.len() - trace::ENDING.len()) as u64;
        Ok(())
    }
}

/// The name that the user gave, and the one that this process has.
struct Name {
    wanted: PathBuf,
    claimed: Option<PathBuf>,
    has_failed: bool,
}

impl Name {
    fn new(wanted: PathBuf) -> Self {
        Self {
            wanted,
            claimed: None,
            has_failed: false,
        }
    }

    /// The file of this process. A new one starts with `contents`, which must not be empty.
    fn claim(&mut self, contents: &str, process: u32, tell: &dyn Fn(FileError)) -> io::Result<&Path> {
        let mut attempt = 0;
        while self.claimed.is_none() {
            let path = self.candidate(process, attempt);
            if fill_if_empty(&path, contents)? {
                if attempt > 0 {
                    tell(FileError::Taken(self.wanted.clone(), path.clone()));
                }
                self.claimed = Some(path);
            }
            attempt += 1;
        }
        Ok(self.claimed.as_deref().expect("the loop has ended"))
    }

    /// `name.html`, `name.PROCESS.html`, and since containers reuse numbers, `name.PROCESS-2.html` and so on.
    fn candidate(&self, process: u32, attempt: u32) -> PathBuf {
        let number = match attempt {
            0 => return self.wanted.clone(),
            1 => process.to_string(),
            _ => format!("{process}-{attempt}"),
        };
        let extension = self.wanted.extension().unwrap_or_default();
        self.wanted.with_extension(number).with_added_extension(extension)
    }

    fn note(&mut self, outcome: io::Result<()>, tell: &dyn Fn(FileError)) {
        if let Err(error) = outcome
            && !std::mem::replace(&mut self.has_failed, true)
        {
            let path = self.claimed.as_ref().unwrap_or(&self.wanted);
            tell(FileError::Unwritable(path.clone(), error));
        }
    }
}

/// Writes to a file that is missing or empty, and tells whether it was.
fn fill_if_empty(path: &Path, contents: &str) -> io::Result<bool> {
    if path.metadata().is_ok_and(|known| known.len() > 0) {
        return Ok(false);
    }
    let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
    file.lock()?;
    let is_empty = file.metadata()?.len() == 0;
    if is_empty {
        file.write_all(contents.as_bytes())?;
    }
    Ok(is_empty)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn of_many_that_claim_a_name_at_once_each_gets_a_file() {
        let folder = tempfile::tempdir().unwrap();
        let wanted = folder.path().join("a.b.html");
        fs::write(&wanted, "").unwrap();
        let claim = |number: usize| {
            let mut name = Name::new(wanted.clone());
            let path = name.claim(&number.to_string(), 7, &drop).unwrap();
            assert_eq!(fs::read_to_string(path).unwrap(), number.to_string());
            path.file_name().unwrap().to_str().unwrap().to_owned()
        };
        let mut names: Vec<_> = std::thread::scope(|scope| {
            let threads = [0, 1, 2, 3].map(|number| scope.spawn(move || claim(number)));
            threads.map(|thread| thread.join().unwrap()).into()
        });
        names.sort();
        assert_eq!(names, ["a.b.7-2.html", "a.b.7-3.html", "a.b.7.html", "a.b.html"]);
    }
}
