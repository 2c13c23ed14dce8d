//! Runs part of a test in a process of its own, for settings that are read once and for what reaches stderr.
//!
//! The child runs the same test from its start, and ends in its first call here. So all the calls of a test have the
//! same body, and the first comes before anything costly.

use std::ffi::OsStr;
use std::fmt::Debug;
use std::path::Path;
use std::process::Command;

/// Set in a child: the file that takes its result.
const RESULT_FILE: &str = "TEST_CHILD_RESULT";
/// A folder that keeps compiled shaders. If it is not set, a test's children get one to share.
pub(super) const SHADER_FOLDER: &str = "TEST_SHADER_CACHE";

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
    start(&[], environments, body)
}

/// Runs `body` in a new process for each back end that this processor has.
pub fn on_each_back_end(body: impl FnOnce()) {
    let environments: Vec<_> = super::back_ends()
        .into_iter()
        .map(|name| [("SWIFTLET_BACKEND", name)])
        .collect();
    children(
        &Vec::from_iter(environments.iter().map(|environment| &environment[..])),
        body,
    );
}

/// As [`child`], through a command that takes the program and its arguments last, such as `valgrind`.
pub fn child_under<T: Debug>(command: &[&str], body: impl FnOnce() -> T) -> ChildOutput {
    start(command, &[&[]], body).remove(0)
}

/// Whether this process is a child, in which the next call here runs its body and exits.
pub fn is_child() -> bool {
    std::env::var_os(RESULT_FILE).is_some()
}

/// Runs a program that was built with the tests: through `wrapper`, and through the emulator in `TEST_EMULATOR` if any.
pub fn built_program(wrapper: &[&str], program: &Path) -> Command {
    let emulator = std::env::var("TEST_EMULATOR").unwrap_or_default();
    let before = wrapper.iter().copied().chain(emulator.split_whitespace());
    let mut words = before.map(OsStr::new).chain([program.as_os_str()]);
    let mut command = Command::new(words.next().expect("the program comes last"));
    command.args(words);
    command
}

fn start<T: Debug>(command: &[&str], environments: &[&[(&str, &str)]], body: impl FnOnce() -> T) -> Vec<ChildOutput> {
    if let Some(file) = std::env::var_os(RESULT_FILE) {
        std::fs::write(file, format!("{:?}", body())).unwrap();
        std::process::exit(0);
    }
    let thread = std::thread::current();
    let test = thread.name().expect("a test's thread has the test's name");
    let temporary = tempfile::tempdir().unwrap();
    let shaders = std::env::var_os(SHADER_FOLDER).unwrap_or(temporary.path().into());
    let run = |environment: &&[(&str, &str)]| {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("result");
        let output = built_program(command, &std::env::current_exe().unwrap())
            .args([test, "--exact", "--nocapture", "--include-ignored"])
            .env(RESULT_FILE, &file)
            .env(SHADER_FOLDER, &shaders)
            .envs(environment.iter().copied())
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(
            output.status.success(),
            "the child with {environment:?} ended with {}:\n{stderr}",
            output.status
        );
        ChildOutput {
            value: std::fs::read_to_string(file).expect("the child's result"),
            stderr,
        }
    };
    environments.iter().map(run).collect()
}
