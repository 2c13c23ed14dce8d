//! Runs part of a test in a process of its own, for settings that are read once and for what reaches stderr.
//!
//! The child runs the same test from its start, and ends in its first call here. So all the calls of a test have the
//! same body, and the first comes before anything costly.

use std::fmt::Debug;
use std::process::Command;

/// Set in a child: the file that takes its result.
const RESULT_FILE: &str = "TEST_CHILD_RESULT";
/// Set in a child: a folder in which it and its siblings keep the shaders that they compile.
pub(super) const SHADER_FOLDER: &str = "TEST_CHILD_SHADERS";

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
    start(&["env"], environments, body)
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

/// As [`child`], in a mount namespace with a mock of a control group, whose files the shell commands `set_up` write.
/// `None` on a system that gives no such namespace.
pub fn child_in_container<T: Debug>(set_up: &str, body: impl FnOnce() -> T) -> Option<ChildOutput> {
    let unshare = ["unshare", "--map-root-user", "--mount"];
    let is_possible = || {
        Command::new(unshare[0])
            .args(&unshare[1..])
            .arg("true")
            .status()
            .unwrap()
            .success()
    };
    if !is_child() && !is_possible() {
        eprintln!("skipped: this system gives no mount namespace");
        return None;
    }
    let mock = format!(
        r#"set -e; mount -t tmpfs mock /sys/fs/cgroup
        cd /sys/fs/cgroup; echo 0::/ >membership; {set_up}; cd "$OLDPWD"
        mount --bind /sys/fs/cgroup/membership /proc/$$/cgroup; exec "$@""#
    );
    Some(child_under(&[&unshare[..], &["sh", "-c", &mock, "sh"]].concat(), body))
}

/// Runs `body` under a resource limit.
pub fn limited<T>(resource: libc::__rlimit_resource_t, limit: u64, body: impl FnOnce() -> T) -> T {
    let mut before = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the calls use nothing but the structures that they are given.
    unsafe {
        libc::getrlimit(resource, &mut before);
        assert_eq!(
            libc::setrlimit(
                resource,
                &libc::rlimit {
                    rlim_cur: limit,
                    ..before
                }
            ),
            0
        );
        let result = body();
        libc::setrlimit(resource, &before);
        result
    }
}

/// Whether this process is a child, in which the next call here runs its body and exits.
pub fn is_child() -> bool {
    std::env::var_os(RESULT_FILE).is_some()
}

fn start<T: Debug>(command: &[&str], environments: &[&[(&str, &str)]], body: impl FnOnce() -> T) -> Vec<ChildOutput> {
    if let Some(file) = std::env::var_os(RESULT_FILE) {
        std::fs::write(file, format!("{:?}", body())).unwrap();
        std::process::exit(0);
    }
    let thread = std::thread::current();
    let test = thread.name().expect("a test's thread has the test's name");
    let shaders = tempfile::tempdir().unwrap();
    let run = |environment: &&[(&str, &str)]| {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("result");
        let output = Command::new(command[0])
            .args(&command[1..])
            .arg(std::env::current_exe().unwrap())
            .args([test, "--exact", "--nocapture", "--include-ignored"])
            .env(RESULT_FILE, &file)
            .env(SHADER_FOLDER, shaders.path())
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
