//! `run` and `install` on Linux and macOS.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use crate::{build, outcome, succeed};

pub fn assert_runs_vulkaninfo(swiftlet: &Path) {
    let mut command = Command::new(swiftlet);
    let text = succeed(
        command
            .args(["run", "--", "vulkaninfo", "--summary"])
            .env("NODEVICE_SELECT", "1"),
    );
    assert!(
        text.contains("Swiftlet") && text.matches("deviceName").count() == 1,
        "{text}"
    );
}

#[test]
fn run_passes_on_the_arguments_and_the_exit_status() {
    let (_folder, swiftlet) = build();
    let script = "echo $WGPU_ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER $0; exit 42";
    assert_eq!(
        outcome(Command::new(&swiftlet).args(["run", "--", "sh", "-c", script, "--help"])),
        (42, "1 --help\n".into())
    );
}

#[test]
fn run_ends_by_the_signal_that_ends_the_program() {
    const SIGTERM: i32 = 15;
    let (_folder, swiftlet) = build();
    let status = Command::new(swiftlet)
        .args(["run", "--", "sh", "-c", "kill $$"])
        .status();
    assert_eq!(status.unwrap().signal(), Some(SIGTERM));
}

#[test]
fn an_installation_can_be_repeated_and_moved_and_the_loader_finds_it() {
    let (built, swiftlet) = build();
    let folder = tempfile::tempdir().unwrap();
    let first = folder.path().join("first");
    let prefix = folder.path().join("second place");
    succeed(Command::new(swiftlet).arg("install").arg(&first));
    succeed(Command::new(first.join("bin/swiftlet")).arg("install").arg(&first));
    drop(built);
    std::fs::rename(first, &prefix).unwrap();
    assert_runs_vulkaninfo(&prefix.join("bin/swiftlet"));
    let mut vulkaninfo = Command::new("vulkaninfo");
    vulkaninfo
        .env_remove("VK_ICD_FILENAMES")
        .env_remove("VK_DRIVER_FILES")
        .env("XDG_DATA_HOME", prefix.join("share"));
    assert!(succeed(vulkaninfo.arg("--summary").env("NODEVICE_SELECT", "1")).contains("Swiftlet"));
}
