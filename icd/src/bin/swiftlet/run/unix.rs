//! Watching a program on Linux and macOS, so that signals act on it as if it ran by itself.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int, siginfo_t};
use rustix::process::{self, Pid, Resource, Signal};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

/// The signals that ask a program to end.
const INTERRUPTIONS: [c_int; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];

/// The running program.
pub struct Child {
    process: std::process::Child,
    /// Whether it has a session of its own, so that a signal can reach all its processes.
    is_leader: bool,
    signals: SignalsInfo<WithRawSiginfo>,
    was_interrupted: bool,
}

impl Child {
    /// Starts the program. Only one that `may_stop` can be ended with all its processes.
    pub fn start(mut command: Command, may_stop: bool) -> io::Result<Self> {
        // A signal that is ignored, as under `nohup`, must stay so for the program.
        let caught = INTERRUPTIONS.into_iter().chain([SIGUSR1, SIGUSR2]);
        let signals = SignalsInfo::new(caught.filter(|&signal| !is_ignored(signal)))?;
        if may_stop {
            // With only a process group of its own, it would be suspended when it touches the terminal.
            // SAFETY: `setsid` is one system call, which is allowed between `fork` and `exec`.
            unsafe { command.pre_exec(|| Ok(process::setsid().map(drop)?)) };
        }
        Ok(Self {
            process: command.spawn()?,
            is_leader: may_stop,
            signals,
            was_interrupted: false,
        })
    }

    /// Passes on the signals that have come, and tells whether the program has ended.
    pub fn poll(&mut self) -> io::Result<Option<ExitStatus>> {
        // This comes first, so that a Ctrl-C that has ended the program is seen below.
        let status = self.process.try_wait()?;
        for info in self.signals.pending() {
            self.was_interrupted |= INTERRUPTIONS.contains(&info.si_signo);
            let has_it_already = is_from_keyboard(&info) && !self.is_leader;
            if let Some(signal) = Signal::from_named_raw(info.si_signo).filter(|_| status.is_none() && !has_it_already)
            {
                self.send(signal);
            }
        }
        Ok(status)
    }

    /// Whether someone has asked this command to end.
    pub fn was_interrupted(&self) -> bool {
        self.was_interrupted
    }

    pub fn ask_to_end(&self) {
        self.send(Signal::TERM);
    }

    pub fn kill(&self) {
        self.send(Signal::KILL);
    }

    fn send(&self, signal: Signal) {
        let id = Pid::from_child(&self.process);
        // It fails only if the program has just ended, or has become another user's.
        let _unsent = if self.is_leader {
            process::kill_process_group(id, signal)
        } else {
            process::kill_process(id, signal)
        };
    }
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid action, and the call only writes the present one there.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// The terminal sends these to all the processes of its foreground group.
fn is_from_keyboard(info: &siginfo_t) -> bool {
    #[cfg(target_os = "linux")]
    let has_no_sender = info.si_code == libc::SI_KERNEL;
    #[cfg(target_os = "macos")]
    let has_no_sender = info.si_pid == 0;
    has_no_sender && [SIGINT, SIGQUIT].contains(&info.si_signo)
}

/// Ends this command with the program's code, or by its signal.
pub fn exit_with(status: ExitStatus) -> ! {
    let signal = status.signal().unwrap_or(0);
    if signal != 0 {
        // A core file of this command would take the place of the program's.
        let none = process::Rlimit {
            current: Some(0),
            maximum: Some(0),
        };
        let _unlimited = process::setrlimit(Resource::Core, none);
        let _unknown = signal_hook::low_level::emulate_default_handler(signal);
    }
    std::process::exit(status.code().unwrap_or(128 + signal))
}
