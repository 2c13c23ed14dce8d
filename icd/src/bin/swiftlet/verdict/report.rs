//! A report, and what its words tell.
//!
//! The driver words a report as `KIND in SUBJECT, STAGE shader at FILE:LINE: DETAILS`, and may leave out any part after
//! the kind. So a new kind needs no change here.

use std::collections::{BTreeSet, HashMap};

use super::accepted::Accepted;
use super::journal::Journal;

/// The longest text that is taken for a kind.
const LONGEST_KIND: usize = 40;

/// One message, however often it came.
pub struct Report {
    pub message: String,
    pub count: usize,
    /// The ids of the processes that had it.
    pub processes: BTreeSet<u32>,
    /// The pattern that accepts it.
    pub accepted_by: Option<String>,
}

/// The reports of a journal, in the order in which they first came.
pub fn collect(journal: &Journal, accepted: &Accepted) -> Vec<Report> {
    let mut reports = Vec::new();
    let mut indices = HashMap::new();
    for (process, message) in journal.reports() {
        let index = *indices.entry(message).or_insert_with(|| {
            reports.push(Report {
                message: message.into(),
                count: 0,
                processes: BTreeSet::new(),
                accepted_by: accepted.find(message).cloned(),
            });
            reports.len() - 1
        });
        reports[index].count += 1;
        reports[index].processes.insert(process.id);
    }
    reports
}

impl Report {
    /// Such as `data race` or `the device is lost`. A message that does not start with a kind is an `error`.
    pub fn kind(&self) -> &str {
        let ends = [" in ", ", ", ": "]
            .into_iter()
            .filter_map(|end| self.message.find(end));
        let is_plain = |words: &&str| {
            words.len() <= LONGEST_KIND && words.chars().all(|c| c.is_ascii_alphabetic() || " -".contains(c))
        };
        let start = ends.min().map(|end| &self.message[..end]);
        start.filter(is_plain).unwrap_or("error")
    }

    /// The file and line of the shader's source, if the report has them.
    pub fn place(&self) -> Option<(String, u32)> {
        const BEFORE: &str = " shader at ";
        let start = outside_quotes(&self.message).find(|&at| self.message[at..].starts_with(BEFORE))?;
        let (place, _) = self.message[start + BEFORE.len()..].split_once(": ")?;
        let (file, line) = place.rsplit_once(':')?;
        // The driver doubles each backslash.
        Some((file.replace(r"\\", "/"), line.parse().ok()?))
    }
}

/// The offsets of the characters that are no part of a quoted name, which could hold any words.
fn outside_quotes(text: &str) -> impl Iterator<Item = usize> {
    let mut is_quoted = false;
    let mut is_escaped = false;
    text.char_indices().filter_map(move |(at, character)| {
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        (!is_quoted).then_some(at)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(message: &str) -> (String, Option<(String, u32)>) {
        let report = Report {
            message: message.into(),
            count: 1,
            processes: BTreeSet::new(),
            accepted_by: None,
        };
        (report.kind().into(), report.place())
    }

    #[test]
    fn a_name_cannot_pose_as_a_place() {
        let message = r#"data race in pipeline "\" shader at a:1: ", compute shader at C:\\b.comp:13: invocation"#;
        assert_eq!(read(message), ("data race".into(), Some(("C:/b.comp".into(), 13))));
    }

    #[test]
    fn a_message_may_lack_a_kind_and_a_place() {
        assert_eq!(read("the device is lost: a cause"), ("the device is lost".into(), None));
        assert_eq!(read("there is no memory type 7"), ("error".into(), None));
        assert_eq!(read("data race in a shader at word 9: it"), ("data race".into(), None));
    }
}
