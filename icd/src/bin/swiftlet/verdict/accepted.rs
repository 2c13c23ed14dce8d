//! The list of accepted reports: a pattern to a line, in which `*` stands for any text.

use std::path::Path;

use anyhow::{Context, Result};

#[derive(Default)]
pub struct Accepted {
    pub patterns: Vec<String>,
}

impl Accepted {
    /// Reads a list. Empty lines and those that start with `#` say nothing.
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path)
            .with_context(|| format!("cannot read the accepted reports in {}", path.display()))?;
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let patterns = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
        Ok(Self {
            patterns: patterns.map(String::from).collect(),
        })
    }

    /// The first pattern that accepts a report.
    pub fn find(&self, message: &str) -> Option<&String> {
        self.patterns.iter().find(|pattern| matches(pattern, message))
    }
}

/// Whether the pattern matches any part of the message.
pub fn matches(pattern: &str, message: &str) -> bool {
    let mut pieces = pattern.split('*');
    pieces
        .try_fold(message, |rest, piece| Some(rest.split_once(piece)?.1))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pieces_of_a_pattern_match_in_their_order() {
        let message = "data race in pipeline \"blur\", compute shader at blur.comp:13: invocation";
        let patterns = ["\"blur\"", "race*blur.comp:13:", "*", "blur.comp*race", "blur.comp:1:"];
        assert_eq!(
            patterns.map(|pattern| matches(pattern, message)),
            [true, true, true, false, false]
        );
    }
}
