//! Runs part of a test in a process of its own, for settings that are read once and for what reaches stderr.
//!
//! The child runs the same test from its start, so a test makes one call here, before it does anything costly.

use std::fmt::Debug;
use std::process::Command;

/// Set in a child: the file that takes its result.
const RESULT_FILE: &str = "TEST_CHILD_RESULT";

/// What a child that ran to its end left behind.
#[derive(Debug)]
pub struct ChildOutput {
    /// The `Debug` form of what the body returned.
    pub value: String,
    /// All that it wrote to stderr.
    pub stderr: String,
}

/// Runs `body` in a new process with more environment variables. Panics if it panics or dies.
pub fn child<T: Debug>(environment: &[(&str, &str)], body: impl FnOnce() -> T) -> ChildOutput {
    children(&[environment], body).remove(0)
}

/// Runs `body` in one new process after another, once for each environment.
pub fn children<T: Debug>(environments: &[&[(&str, &str)]], body: impl FnOnce() -> T) -> Vec<ChildOutput> {
    if let Some(file) = std::env::var_os(RESULT_FILE) {
        std::fs::write(file, format!("{:?}", body())).unwrap();
        std::process::exit(0);
    }
    let thread = std::thread::current();
    let test = thread.name().expect("a test's thread has the test's name");
    let run = |environment: &&[(&str, &str)]| {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("result");
        let output = Command::new(std::env::current_exe().unwrap())
            .args([test, "--exact", "--nocapture", "--include-ignored"])
            .env(RESULT_FILE, &file)
            .envs(environment.iter().copied())
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(output.status.success(), "the child with {environment:?} ended with {}:\n{stderr}", output.status);
        ChildOutput { value: std::fs::read_to_string(file).expect("the child's result"), stderr }
    };
    environments.iter().map(run).collect()
}
