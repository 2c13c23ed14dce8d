//! The `swiftlet` command. It works on the driver library that lies beside it.

mod info;
mod install;
mod installation;
#[cfg(target_os = "linux")]
mod package;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod reference;
mod run;
mod verdict;
mod words;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use installation::Installation;
use run::Run;
use verdict::VerdictOptions;

/// A Vulkan driver that needs no GPU.
#[derive(Parser)]
#[command(name = "swiftlet", version)]
enum Command {
    /// Run a program with Swiftlet as its only Vulkan driver
    Run(Box<Run>),
    /// Judge what programs have written to a SWIFTLET_JOURNAL, as `run` would
    Verdict {
        journal: PathBuf,
        #[command(flatten)]
        options: Box<VerdictOptions>,
    },
    /// Show the version, back end, threads and manifest, and check the set-up
    Info {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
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
        Command::Run(run) => return run.run(&Installation::find()?),
        Command::Verdict { journal, options } => return verdict::of_journal(&journal, *options),
        Command::Info { json: false } => info::show(&Installation::find()?)?,
        Command::Info { json: true } => info::show_json(&Installation::find()?)?,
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
