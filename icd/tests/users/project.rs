//! A user's folder, in which the command runs a program that is part of the test.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::{build, outcome};

/// Set for the program: which of its variants it is.
const VARIANT: &str = "TEST_VARIANT";

pub struct Project {
    _build: TempDir,
    swiftlet: PathBuf,
    folder: TempDir,
}

impl Project {
    /// The program is this test again, which then runs `program` here and exits. So this call comes first.
    pub fn new(program: impl FnOnce(&str)) -> Self {
        if let Ok(variant) = std::env::var(VARIANT) {
            program(&variant);
            std::process::exit(0);
        }
        let (_build, swiftlet) = build();
        Self {
            _build,
            swiftlet,
            folder: tempfile::tempdir().unwrap(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The command, in this folder, with arguments that spaces separate.
    pub fn swiftlet(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.swiftlet);
        command.args(arguments.split_whitespace()).current_dir(&self.folder);
        command.env_remove("GITHUB_WORKSPACE").env("SWIFTLET_THREADS", "1");
        command
    }

    /// `swiftlet run` with these options, on a variant of the program.
    pub fn command(&self, options: &str, variant: &str) -> Command {
        let program = program(variant);
        let mut command = self.swiftlet(&format!("run {options} --"));
        command.arg(program.get_program()).args(program.get_args());
        command.env(VARIANT, variant);
        command
    }

    /// Runs [`Self::command`], and asserts its exit code and a part of what it prints. Returns all of that.
    #[track_caller]
    pub fn expect(&self, options: &str, variant: &str, code: i32, part: &str) -> String {
        expect(&mut self.command(options, variant), code, part)
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&std::fs::read(self.path(name)).unwrap()).unwrap()
    }

    /// The names and contents of the files in a folder, in order.
    pub fn files(&self, folder: &str) -> Vec<(String, Vec<u8>)> {
        let read = |path: &Path| {
            let name = path.file_name().unwrap().to_str().unwrap();
            (name.into(), std::fs::read(path).unwrap())
        };
        let mut files: Vec<_> = crate::files_under(&self.path(folder))
            .iter()
            .map(|path| read(path))
            .collect();
        files.sort();
        files
    }

    pub fn names(&self, folder: &str) -> Vec<String> {
        self.files(folder).into_iter().map(|(name, _)| name).collect()
    }
}

/// A variant of the running test's program, by itself.
pub fn program(variant: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
    command.env(VARIANT, variant);
    command
}

#[track_caller]
pub fn expect(command: &mut Command, code: i32, part: &str) -> String {
    let (actual, text) = outcome(command);
    assert!(
        actual == code && text.contains(part),
        "{actual}, and no {part:?} in:\n{text}"
    );
    text
}
