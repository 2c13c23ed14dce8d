//! Other programs that tests start: display servers, and clients that reach the driver through the Vulkan loader.

use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// A running program, which is ended on drop.
pub struct Process(Child);

impl Process {
    /// Starts a program.
    pub fn start(command: &mut Command) -> Self {
        Self(
            command
                .spawn()
                .unwrap_or_else(|error| panic!("starting {:?}: {error}", command.get_program())),
        )
    }

    fn signal(&self, signal: libc::c_int) {
        // SAFETY: the child is waited for only on drop, so its id is still its own.
        unsafe { libc::kill(self.0.id() as libc::pid_t, signal) };
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // `SIGTERM` lets it clean up.
        self.signal(libc::SIGTERM);
        let _status = self.0.wait();
    }
}

/// Asks `done` again and again until it holds. Panics after a minute.
pub fn eventually(what: &str, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Makes the built driver the only one that `command` finds. The result holds the manifest.
pub fn through_loader(command: &mut Command) -> TempDir {
    let mut json: serde_json::Value = serde_json::from_str(include_str!("../../vk_swiftshader_icd.json")).unwrap();
    json["ICD"]["library_path"] = crate::built_library().to_str().into();
    let folder = tempfile::tempdir().unwrap();
    let manifest = folder.path().join("icd.json");
    std::fs::write(&manifest, json.to_string()).unwrap();
    command
        .env("VK_DRIVER_FILES", &manifest)
        .env("VK_ICD_FILENAMES", &manifest)
        .env("NODEVICE_SELECT", "1");
    folder
}

/// A command that runs a Python script of `tests/programs/clients`.
pub fn python_client(script: &str) -> Command {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    let python = tests.join("../target/python/bin/python");
    assert!(
        python.exists(),
        "{} is missing; tests/programs/install makes it",
        python.display()
    );
    let mut command = Command::new(python);
    command.arg(tests.join("programs/clients").join(script));
    command
}

/// A command that loads a page in Chromium, with no screen and no network, and prints its document.
pub fn headless_chromium(profile: &Path) -> Command {
    let mut command = Command::new("timeout");
    command.args(["300", "chromium", "--headless", "--dump-dom"]);
    // SAFETY: the call has no preconditions.
    let is_root = unsafe { libc::geteuid() } == 0;
    // Chromium refuses to start its sandbox as root.
    command.args(is_root.then_some("--no-sandbox"));
    command.args(["--disable-background-networking", "--no-proxy-server"]);
    command.arg("--host-resolver-rules=MAP * ~NOTFOUND");
    command.arg(format!("--user-data-dir={}", profile.display()));
    command.env_remove("DISPLAY");
    command
}

/// An X server with no screen, on a display number that was free.
pub struct Xvfb {
    /// The value for `DISPLAY`.
    pub display: String,
    _process: Process,
}

impl Xvfb {
    /// Starts the server with more arguments, and waits until it is ready.
    pub fn start(arguments: &[&str]) -> Self {
        let mut command = Command::new("Xvfb");
        command
            .args(["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "640x480x24"])
            .args(arguments);
        let mut process = Process::start(command.stdout(Stdio::piped()).stderr(Stdio::null()));
        let number = BufReader::new(process.0.stdout.take().unwrap())
            .lines()
            .next()
            .expect("Xvfb ended")
            .unwrap();
        Self {
            display: format!(":{number}"),
            _process: process,
        }
    }
}

/// A Wayland compositor with no screen, which allows screenshots.
pub struct Weston {
    process: Process,
    runtime: TempDir,
}

impl Weston {
    /// Starts the compositor and waits until it listens.
    pub fn start() -> Self {
        let runtime = tempfile::tempdir().unwrap();
        let mut command = Command::new("weston");
        command.args([
            "--backend=headless-backend.so",
            "--use-pixman",
            "--debug",
            "--no-config",
            "--socket=wayland",
        ]);
        let process = Process::start(command.env("XDG_RUNTIME_DIR", runtime.path()).stderr(Stdio::null()));
        eventually("Weston's socket", || {
            UnixStream::connect(runtime.path().join("wayland")).is_ok()
        });
        Self { process, runtime }
    }

    /// A new connection to the compositor.
    pub fn socket(&self) -> UnixStream {
        UnixStream::connect(self.runtime.path().join("wayland")).unwrap()
    }

    /// Stops the compositor for a time, as a debugger or a suspended machine would. `work` starts once it is stopped.
    pub fn stall(&self, time: Duration, work: impl FnOnce()) {
        self.process.signal(libc::SIGSTOP);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(time);
                self.process.signal(libc::SIGCONT);
            });
            work();
        });
    }

    /// Points a client at this compositor.
    pub fn connect<'c>(&self, client: &'c mut Command) -> &'c mut Command {
        client
            .env("XDG_RUNTIME_DIR", self.runtime.path())
            .env("WAYLAND_DISPLAY", "wayland")
    }
}
