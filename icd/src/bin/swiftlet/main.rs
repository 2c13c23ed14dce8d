//! The `swiftlet` command. It works on the driver library that lies beside it.

mod info;
mod install;
mod installation;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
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
    /// Copy the driver and this command under a prefix, such as ~/.local
    Install { prefix: PathBuf },
    /// Write a .deb and a relocatable tarball of this build into a folder
    Package { folder: PathBuf },
}

fn main() -> ExitCode {
    let command = Command::parse();
    execute(command).unwrap_or_else(|error| {
        eprintln!("swiftlet: {error:#}");
        ExitCode::FAILURE
    })
}

fn execute(command: Command) -> Result<ExitCode> {
    let layout = Installation::find()?;
    match command {
        Command::Run { command } => return Ok(run(&layout, &command)),
        Command::Info => info::show(&layout)?,
        Command::Install { prefix } => {
            install::install(&layout, &prefix)?;
            println!("installed {}", prefix.join("bin/swiftlet").display());
        }
        Command::Package { folder } => install::package(&layout, &folder)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Becomes the program, so that its signals and exit status are ours. If that fails, exits as a shell would.
fn run(layout: &Installation, command: &[OsString]) -> ExitCode {
    let error = std::process::Command::new(&command[0])
        .args(&command[1..])
        .env("VK_DRIVER_FILES", &layout.manifest)
        .env("VK_ICD_FILENAMES", &layout.manifest)
        .env("WGPU_ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER", "1")
        .exec();
    eprintln!("swiftlet: cannot run {:?}: {error}", command[0]);
    ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
}
