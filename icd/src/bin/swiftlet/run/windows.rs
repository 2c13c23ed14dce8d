//! Watching a program on Windows.

use std::io;
use std::process::{Command, ExitStatus};

use crate::platform;

/// The running program.
pub struct Child(std::process::Child);

impl Child {
    /// Starts the program.
    pub fn start(mut command: Command, _may_stop: bool) -> io::Result<Self> {
        platform::leave_ctrl_c_to_the_program();
        command.spawn().map(Self)
    }

    /// Tells whether the program has ended.
    pub fn poll(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.try_wait()
    }

    /// Whether someone has asked this command to end.
    pub fn was_interrupted(&self) -> bool {
        platform::has_had_ctrl_c()
    }

    /// A console program cannot be asked, so this ends it, with all its processes.
    pub fn ask_to_end(&self) {
        let mut taskkill = Command::new("taskkill");
        let _unsent = taskkill.args(["/T", "/F", "/PID", &self.0.id().to_string()]).output();
    }

    pub fn kill(&mut self) {
        let _ended_already = self.0.kill();
    }
}

/// Ends this command with the program's code.
pub fn exit_with(status: ExitStatus) -> ! {
    std::process::exit(status.code().expect("every process on Windows ends with a code"))
}
