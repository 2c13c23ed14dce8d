//! The verdict on a run: how its program ended, its reports, and how its frames compare with their references.

mod accepted;
mod github;
mod journal;
mod json;
mod options;
mod report;
mod summary;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};

use anyhow::{Context, Result};

use self::accepted::Accepted;
pub use self::journal::Journal;
pub use self::options::{VARIABLES, VerdictOptions};
use self::report::Report;
use crate::reference::{Comparison, Expected, Limits, References};

/// How the program ended.
#[derive(Clone, Copy)]
pub enum Ending {
    Exited(ExitStatus),
    /// After the command was asked to end. Even with a status of 0, the program may not have done all its work.
    Interrupted(ExitStatus),
    /// `--stop-after` ended it, so its status means nothing.
    Stopped,
    /// It did not run under this command.
    Unknown,
}

impl Ending {
    fn status(self) -> Option<ExitStatus> {
        match self {
            Self::Exited(status) | Self::Interrupted(status) => Some(status),
            Self::Stopped | Self::Unknown => None,
        }
    }

    fn failure(self) -> Option<ExitStatus> {
        self.status().filter(|status| !status.success())
    }
}

/// All that is known about a run.
struct Verdict {
    ending: Ending,
    /// The id and the program of each process that used the driver.
    processes: Vec<(u32, String)>,
    reports: Vec<Report>,
    /// The accepted patterns that match no report.
    unused_patterns: Vec<String>,
    comparison: Option<Comparison>,
}

impl Verdict {
    fn unaccepted(&self) -> impl Iterator<Item = &Report> {
        self.reports.iter().filter(|report| report.accepted_by.is_none())
    }

    /// Whether all is well, apart from the frames.
    fn ran_well(&self) -> bool {
        self.ending.failure().is_none() && self.unaccepted().next().is_none()
    }

    fn passes(&self) -> bool {
        self.ran_well() && self.comparison.as_ref().is_none_or(Comparison::passes)
    }
}

/// What a run is held to.
pub struct Judge {
    options: VerdictOptions,
    accepted: Accepted,
    references: Option<References>,
}

impl Judge {
    /// Reads all the files that the options name, so that a bad one is found before the program runs.
    pub fn new(options: VerdictOptions) -> Result<Self> {
        let expected = Expected {
            frames: options.frames.clone().unwrap_or_default().1,
            stop_after: options.stop_after,
        };
        let open = |folder| References::open(folder, &expected, options.update);
        let judge = Self {
            accepted: options
                .accept
                .as_deref()
                .map(Accepted::read)
                .transpose()?
                .unwrap_or_default(),
            references: options.reference.as_deref().map(open).transpose()?,
            options,
        };
        judge.keep_references_from(Some(judge.diff_folder()), std::slice::from_ref(&judge.options.json))?;
        Ok(judge)
    }

    /// Refuses a folder or files to write that could take the place of a reference.
    pub fn keep_references_from(&self, folder: Option<&Path>, files: &[Option<PathBuf>]) -> Result<()> {
        let Some(references) = &self.references else {
            return Ok(());
        };
        folder.map_or(Ok(()), |folder| references.refuse_folder(folder))?;
        files.iter().flatten().try_for_each(|file| references.refuse_file(file))
    }

    pub fn compares_frames(&self) -> bool {
        self.references.is_some()
    }

    pub fn stops_program(&self) -> bool {
        self.options.stop_after.is_some()
    }

    fn diff_folder(&self) -> &Path {
        self.options.diff.as_deref().unwrap_or(Path::new("swiftlet-diff"))
    }

    /// Gives the verdict in every form that was asked for.
    pub fn judge(&self, journal: &Journal, ending: Ending) -> Result<ExitCode> {
        let reports = report::collect(journal, &self.accepted);
        let is_used = |pattern: &str| reports.iter().any(|report| accepted::matches(pattern, &report.message));
        let patterns = self.accepted.patterns.iter();
        let processes = journal.processes();
        let mut verdict = Verdict {
            ending,
            processes: processes
                .map(|(process, program)| (process.id, program.into()))
                .collect(),
            unused_patterns: patterns.filter(|pattern| !is_used(pattern)).cloned().collect(),
            reports,
            comparison: None,
        };
        if let Some(references) = &self.references {
            let limits = Limits {
                tolerance: self.options.tolerance.unwrap_or_default(),
                outliers: self.options.outliers.unwrap_or_default(),
            };
            let updates = self.options.update && verdict.ran_well() && !matches!(ending, Ending::Interrupted(_));
            // A first recording has no differences to show.
            let is_first = updates && references.expected.is_empty();
            let diff = (!is_first).then(|| self.diff_folder());
            let mut comparison = Comparison::new(references, journal.frames()?, limits, diff)?;
            if updates {
                comparison.update(references)?;
            }
            verdict.comparison = Some(comparison);
        }
        self.publish(&verdict)?;
        Ok(ExitCode::from(u8::from(!verdict.passes())))
    }

    fn publish(&self, verdict: &Verdict) -> Result<()> {
        // A reader that has closed its pipe must not change the exit status.
        if self.options.github {
            let _closed = std::io::stdout().write_all(github::annotations(verdict).as_bytes());
        }
        let _closed = std::io::stderr().write_all(summary::text(verdict, self.options.update).as_bytes());
        let Some(file) = &self.options.json else {
            return Ok(());
        };
        std::fs::create_dir_all(file.with_file_name(""))
            .and_then(|()| std::fs::write(file, format!("{:#}\n", json::of(verdict))))
            .with_context(|| format!("cannot write the verdict to {}", file.display()))
    }
}

/// `swiftlet verdict`: judges a journal that programs have written earlier.
pub fn of_journal(path: &Path, options: VerdictOptions) -> Result<ExitCode> {
    let judge = Judge::new(options.with_variables()?)?;
    let mut journal = Journal::open(path)?;
    journal.read_to_end()?;
    judge.judge(&journal, Ending::Unknown)
}
