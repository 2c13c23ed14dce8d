//! The `swiftlet` command. It works on the driver library that lies beside it.

mod info;
mod install;
mod installation;
#[cfg(target_os = "linux")]
mod package;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use installation::Installation;

/// A Vulkan driver that needs no GPU.
#[derive(Parser)]
#[command(name = "swiftlet", version)]
enum Command {
    /// Run a program with Swiftlet as its only Vulkan driver
    Run {
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
    /// Show the version, back end, threads and manifest, and check the set-up
    Info,
    /// Copy the driver and this command under a prefix, such as ~/.local, where the Vulkan loader finds it
    Install { prefix: PathBuf },
    /// Undo `install`
    Uninstall { prefix: PathBuf },
    /// Write a .deb and a relocatable tarball of this build into a folder
    #[cfg(target_os = "linux")]
    Package {
        folder: PathBuf,
        /// Take the library and the command from this folder, as they are; they may be for another CPU
        #[arg(long, value_name = "BUILD")]
        from: Option<PathBuf>,
    },
}

fn main() -> ExitCode {
    let command = Command::parse();
    execute(command).unwrap_or_else(|error| {
        eprintln!("swiftlet: {error:#}");
        ExitCode::FAILURE
    })
}

fn execute(command: Command) -> Result<ExitCode> {
    match command {
        Command::Run { command } => return Ok(run(&Installation::find()?, &command)),
        Command::Info => info::show(&Installation::find()?)?,
        Command::Install { prefix } => {
            let installed = install::install(&Installation::find()?, &prefix)?;
            println!("installed {}", installed.display());
        }
        Command::Uninstall { prefix } => install::uninstall(&prefix)?,
        #[cfg(target_os = "linux")]
        Command::Package { folder, from } => package::package(from.as_deref(), &folder)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Ends as the program ends. If it cannot be started, exits as a shell would.
fn run(layout: &Installation, command: &[OsString]) -> ExitCode {
    let variables = [
        ("VK_DRIVER_FILES", layout.manifest.as_os_str()),
        ("VK_ICD_FILENAMES", layout.manifest.as_os_str()),
        ("WGPU_ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER", "1".as_ref()),
    ];
    let Err(error) = platform::hand_over(&command[0], &command[1..], &variables);
    eprintln!("swiftlet: cannot run {:?}: {error}", command[0]);
    ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
}
