//! Checked-in files that tests generate.

use std::path::Path;

/// Checks that the file at `path`, from the repository's root, holds `text`. With `UPDATE_EXPECTED=1`, writes it.
pub fn assert_file_holds(path: &str, text: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path);
    if std::env::var_os("UPDATE_EXPECTED").is_some() {
        std::fs::write(&file, text).unwrap();
    }
    let held = std::fs::read_to_string(file).unwrap();
    let new: Vec<_> = text
        .lines()
        .filter(|line| !held.lines().any(|old| old == *line))
        .collect();
    assert!(
        held == text,
        "{path} differs; if that is intended, run with UPDATE_EXPECTED=1. New lines: {new:#?}"
    );
}
