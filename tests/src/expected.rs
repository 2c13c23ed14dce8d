//! Checked-in files that tests generate.

use std::path::{Path, PathBuf};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The text of the file at `path`, from the repository's root.
pub fn file_text(path: &str) -> String {
    std::fs::read_to_string(in_repository(path)).unwrap()
}

/// Checks that the file at `path`, from the repository's root, holds `text`. With `UPDATE_EXPECTED=1`, writes it.
pub fn assert_file_holds(path: &str, text: &str) {
    if std::env::var_os("UPDATE_EXPECTED").is_some() {
        std::fs::write(in_repository(path), text).unwrap();
    }
    let held = file_text(path);
    let new: Vec<_> = text
        .lines()
        .filter(|line| !held.lines().any(|old| old == *line))
        .collect();
    assert!(
        held == text,
        "{path} differs; if that is intended, run with UPDATE_EXPECTED=1. New lines: {new:#?}"
    );
}
