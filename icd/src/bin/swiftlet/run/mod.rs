//! `swiftlet run`.
//!
//! Without a verdict to give, the command hands over to the program. With one, it watches the program, whose processes
//! all write to one [journal](device::journal), and judges that at the end.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod child;
mod driver_options;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, absolute};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use device::journal::lock_file;
use device::settings::path;

use self::child::Child;
use self::driver_options::{DriverOptions, Variable};
use crate::installation::Installation;
use crate::platform;
use crate::verdict::{self, Ending, Journal, Judge, VerdictOptions};

/// How often the command looks at the program.
const POLL: Duration = Duration::from_millis(10);
/// After `--stop-after` has ended a process, the time for the rest of the program to end before it is asked to.
const TIME_TO_END: Duration = Duration::from_secs(2);
/// The time after which it is killed.
const TIME_TO_OBEY: Duration = Duration::from_secs(12);
/// The longest wait for processes that use the driver and outlive the program.
const TIME_TO_LINGER: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Run {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    driver: DriverOptions,
    #[command(flatten)]
    verdict: VerdictOptions,
}

impl Run {
    /// Ends as the program ends, or with 1 if only the verdict fails.
    pub fn run(self, layout: &Installation) -> Result<ExitCode> {
        let mut variables: Vec<Variable> = vec![
            ("VK_DRIVER_FILES", layout.manifest.clone().into()),
            ("VK_ICD_FILENAMES", layout.manifest.clone().into()),
            ("WGPU_ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER", "1".into()),
        ];
        variables.extend(self.driver.variables()?);
        variables.extend(self.verdict.driver_variables());
        let (program, arguments) = self.command.split_first().context("no program was named")?;
        let mut command = match platform::command(program) {
            Ok(command) => command,
            Err(error) => return Ok(cannot_run(program, &error)),
        };
        command.args(arguments).envs(variables);

        let options = self.verdict.with_variables()?;
        if !self.driver.check && !options.wants_verdict() {
            self.driver.remove_earlier_profile()?;
            let Err(error) = platform::hand_over(command);
            return Ok(cannot_run(program, &error));
        }
        // A setting that the driver would refuse must not look like a program with nothing to report.
        device::Settings::from_env()?;
        let judge = Judge::new(options)?;
        let capture = self.driver.capture.clone().or(path("SWIFTLET_CAPTURE"));
        judge.keep_references_from(
            capture.as_deref(),
            &[self.driver.trace.clone(), self.driver.report.clone()],
        )?;
        self.driver.remove_earlier_profile()?;

        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let folder = absolute(scratch.path())?;
        if judge.compares_frames() && capture.is_none() {
            command.env("SWIFTLET_CAPTURE", &folder);
        }
        let journal_file = folder.join("journal");
        let lock = create(&lock_file(&journal_file))?;
        create(&journal_file)?;
        let mut journal = Journal::open(&journal_file)?;
        command.env("SWIFTLET_JOURNAL", journal_file);
        // The program may use `swiftlet run` itself.
        for name in verdict::VARIABLES {
            command.env_remove(name);
        }

        let child = match Child::start(command, judge.stops_program()) {
            Ok(child) => child,
            Err(error) => return Ok(cannot_run(program, &error)),
        };
        let ending = watch(child, &mut journal, judge.stops_program())?;
        if matches!(ending, Ending::Stopped) {
            journal.cut_at_stop();
        } else {
            wait_for_other_processes(&lock);
            journal.read_to_end()?;
        }
        let outcome = judge.judge(&journal, ending);
        drop((lock, journal, scratch));
        match ending {
            Ending::Exited(status) | Ending::Interrupted(status) if !status.success() => {
                outcome.inspect_err(|error| eprintln!("swiftlet: {error:#}")).ok();
                child::exit_with(status)
            }
            _ => outcome,
        }
    }
}

fn create(path: &Path) -> Result<File> {
    File::create(path).with_context(|| format!("cannot write {}", path.display()))
}

/// Exits as a shell would.
fn cannot_run(program: &OsStr, error: &io::Error) -> ExitCode {
    eprintln!("swiftlet: cannot run {program:?}: {error}");
    ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
}

/// Waits for the program. If it may be stopped, it is ended once any of its processes has had its frames.
fn watch(mut child: Child, journal: &mut Journal, may_stop: bool) -> Result<Ending> {
    let mut stopped_at = None;
    let mut was_asked = false;
    loop {
        let status = child.poll()?;
        if may_stop && stopped_at.is_none() {
            journal.catch_up().inspect_err(|_| child.kill())?;
            stopped_at = journal.has_stop().then(Instant::now);
        }
        match (status, stopped_at.map(|time| time.elapsed())) {
            (Some(_), Some(_)) => return Ok(Ending::Stopped),
            (Some(status), None) if child.was_interrupted() => return Ok(Ending::Interrupted(status)),
            (Some(status), None) => return Ok(Ending::Exited(status)),
            (None, Some(time)) if time > TIME_TO_OBEY => child.kill(),
            (None, Some(time)) if time > TIME_TO_END && !was_asked => {
                child.ask_to_end();
                was_asked = true;
            }
            (None, _) => {}
        }
        std::thread::sleep(POLL);
    }
}

/// A browser's GPU process, for one, ends a little after the browser.
fn wait_for_other_processes(lock: &File) {
    let start = Instant::now();
    while matches!(lock.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
        if start.elapsed() > TIME_TO_LINGER {
            eprintln!(
                "swiftlet: a process of the program still uses the driver; what it does from now on is not judged"
            );
            return;
        }
        std::thread::sleep(POLL);
    }
}
