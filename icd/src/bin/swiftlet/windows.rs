//! What Windows does its own way.
//!
//! The Vulkan loader finds drivers through one key of the machine's registry, which only an elevated process may write.
//! It reads no driver from the user's registry. In an elevated process it ignores `VK_DRIVER_FILES`.

use std::convert::Infallible;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use windows_sys::Win32::Foundation::TRUE;
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::UI::Shell::IsUserAnAdmin;
use windows_sys::core::BOOL;
use winreg::RegKey;
use winreg::enums::{HKEY_LOCAL_MACHINE, KEY_SET_VALUE};

use crate::installation::{COMMAND, MANIFEST};

/// The Vulkan loader's file, and how to get it.
pub const LOADER: (&str, &str) = ("vulkan-1.dll", "it comes with GPU drivers and the Vulkan runtime");

/// Each value of this key is named after a manifest's path.
const DRIVERS: &str = r"SOFTWARE\Khronos\Vulkan\Drivers";
/// The value of a driver that is switched on.
const ENABLED: u32 = 0;
const MACHINE: RegKey = RegKey::predef(HKEY_LOCAL_MACHINE);

const ELEVATED: &str = "in an elevated process the Vulkan loader ignores VK_DRIVER_FILES, \
                        and finds only the drivers that are registered";
const HOW_TO_REGISTER: &str = "`swiftlet install FOLDER` registers Swiftlet when an administrator runs it";

static HAS_HAD_CTRL_C: AtomicBool = AtomicBool::new(false);

/// The command that starts a program, which is looked for as a shell would.
pub fn command(program: &OsStr) -> std::io::Result<Command> {
    // `Command` alone finds no scripts, such as `npm.cmd`.
    let program = which::which(program).map_err(|error| std::io::Error::new(ErrorKind::NotFound, error))?;
    if is_elevated() && registered().is_empty() {
        eprintln!("swiftlet: {ELEVATED}; {HOW_TO_REGISTER}");
    }
    Ok(Command::new(program))
}

/// Runs the program and exits with its status, since a process here cannot become another.
pub fn hand_over(mut command: Command) -> std::io::Result<Infallible> {
    leave_ctrl_c_to_the_program();
    let status = command.status()?;
    std::process::exit(status.code().expect("every process on Windows ends with a code"))
}

/// The console sends Ctrl-C to the program as well, which decides what it means.
pub fn leave_ctrl_c_to_the_program() {
    extern "system" fn keep_waiting(_event: u32) -> BOOL {
        HAS_HAD_CTRL_C.store(true, Ordering::Relaxed);
        TRUE
    }
    // SAFETY: the handler only sets a flag, and lasts as long as the process.
    unsafe { SetConsoleCtrlHandler(Some(keep_waiting), TRUE) };
}

/// Whether a Ctrl-C has been left to the program.
pub fn has_had_ctrl_c() -> bool {
    HAS_HAD_CTRL_C.load(Ordering::Relaxed)
}

/// The folder of the installed files.
pub fn home(prefix: &Path) -> PathBuf {
    prefix.to_owned()
}

/// Makes the installed files known to the loader. Returns the path by which to run the command.
pub fn register(prefix: &Path) -> Result<PathBuf> {
    let manifest = std::path::absolute(prefix.join(MANIFEST))?;
    MACHINE
        .create_subkey(DRIVERS)
        .and_then(|(drivers, _)| drivers.set_value(&manifest, &ENABLED))
        .with_context(|| format!(r"the files are in place, but only an administrator can write HKLM\{DRIVERS}"))?;
    Ok(prefix.join(COMMAND))
}

/// Undoes [`register`]. Returns whether there was anything to undo.
pub fn unregister(prefix: &Path) -> Result<bool> {
    let manifest = std::path::absolute(prefix.join(MANIFEST))?;
    let is_ours = |path: &PathBuf| path.as_os_str().eq_ignore_ascii_case(&manifest);
    if !registered().iter().any(is_ours) {
        return Ok(false);
    }
    MACHINE
        .open_subkey_with_flags(DRIVERS, KEY_SET_VALUE)
        .and_then(|drivers| drivers.delete_value(&manifest))
        .with_context(|| format!(r"only an administrator can write HKLM\{DRIVERS}"))?;
    Ok(true)
}

/// The lines of `swiftlet info` on how the loader finds the driver.
pub fn show_registration() {
    let manifests = registered();
    if manifests.is_empty() {
        println!("registry  not registered; {HOW_TO_REGISTER}");
    }
    for manifest in manifests {
        let state = if manifest.is_file() { "" } else { ", which is missing" };
        println!("registry  {}{state}", manifest.display());
    }
    println!("elevated  {}; {ELEVATED}", if is_elevated() { "yes" } else { "no" });
}

/// The registered manifests that have our manifest's name.
fn registered() -> Vec<PathBuf> {
    // A machine that never had a driver has no key.
    let Ok(drivers) = MACHINE.open_subkey(DRIVERS) else {
        return Vec::new();
    };
    let names = drivers.enum_values().flatten().map(|(name, _)| PathBuf::from(name));
    names.filter(|path| path.ends_with(MANIFEST)).collect()
}

fn is_elevated() -> bool {
    // SAFETY: the function has no requirements.
    unsafe { IsUserAnAdmin() != 0 }
}
