//! Reads a [journal](device::journal), also while it grows.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use device::journal::{Entry, Event, Process, VERSION};

use crate::reference::FrameName;

/// The entries that have been read so far.
pub struct Journal {
    path: PathBuf,
    file: BufReader<File>,
    /// The start of a line whose end has not been written yet.
    line: Vec<u8>,
    entries: Vec<Entry>,
}

impl Journal {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read the journal {}", path.display()))?;
        Ok(Self {
            path: path.into(),
            file: BufReader::new(file),
            line: Vec::new(),
            entries: Vec::new(),
        })
    }

    /// Reads the whole lines that have been added.
    pub fn catch_up(&mut self) -> Result<()> {
        while self.read_line().with_context(|| self.place())? {}
        Ok(())
    }

    /// Reads the rest. A line that is cut off may have been a report, so it is an error.
    pub fn read_to_end(&mut self) -> Result<()> {
        self.catch_up()?;
        ensure!(self.line.is_empty(), "{}: it is cut off", self.place());
        Ok(())
    }

    fn place(&self) -> String {
        let line = self.entries.len() + 1;
        format!("cannot read line {line} of the journal {}", self.path.display())
    }

    fn read_line(&mut self) -> Result<bool> {
        self.file.read_until(b'\n', &mut self.line)?;
        if !self.line.ends_with(b"\n") {
            return Ok(false);
        }
        let json: serde_json::Value = serde_json::from_slice(&std::mem::take(&mut self.line))?;
        if json["version"] != VERSION {
            bail!("its version is {}, and this Swiftlet reads {VERSION}", json["version"]);
        }
        self.entries.push(serde_json::from_value(json)?);
        Ok(true)
    }

    fn first_stop(&self) -> Option<usize> {
        self.entries.iter().position(|entry| matches!(entry.event, Event::Stop))
    }

    /// Whether `SWIFTLET_STOP_AFTER` has ended a process.
    pub fn has_stop(&self) -> bool {
        self.first_stop().is_some()
    }

    /// Forgets what followed the first stop. How much that is depends on how fast the program was ended.
    pub fn cut_at_stop(&mut self) {
        self.entries.truncate(self.first_stop().unwrap_or(usize::MAX));
    }

    /// Each process that has created an instance, with the name of its program.
    pub fn processes(&self) -> impl Iterator<Item = (Process, &str)> {
        self.entries.iter().filter_map(|entry| match &entry.event {
            Event::Start { program } => Some((entry.process, program.as_str())),
            _ => None,
        })
    }

    /// Each report's text, with its process.
    pub fn reports(&self) -> impl Iterator<Item = (Process, &str)> {
        self.entries.iter().filter_map(|entry| match &entry.event {
            Event::Report { message } => Some((entry.process, message.as_str())),
            _ => None,
        })
    }

    /// The file of each frame, under a name that is the same in every run.
    ///
    /// Processes that use one name for their series are numbered in the order of their first frames.
    pub fn frames(&self) -> Result<BTreeMap<FrameName, PathBuf>> {
        let mut users: HashMap<&str, Vec<Process>> = HashMap::new();
        let mut frames = BTreeMap::new();
        for Entry { process, event, .. } in &self.entries {
            let Event::Frame { series, number, file } = event else {
                continue;
            };
            let users = users.entry(series).or_default();
            let earlier = users.iter().position(|user| user == process).unwrap_or(users.len());
            if earlier == users.len() {
                users.push(*process);
            }
            let name = FrameName::new(series, earlier + 1, *number)
                .with_context(|| format!("the journal {} has a series named {series:?}", self.path.display()))?;
            frames.insert(name, file.clone());
        }
        Ok(frames)
    }
}
