//! The `swiftlet` command, what it installs and packages, and the Rust entry point.

mod command;
#[cfg(target_os = "linux")]
mod packages;
#[cfg(target_os = "linux")]
mod page;
mod project;
mod references;
mod sources;
#[cfg(unix)]
mod unix;
#[cfg(unix)]
mod verdicts;
#[cfg(windows)]
mod windows;

use std::env::consts::EXE_EXTENSION;
use std::path::{Path, PathBuf};
use std::process::Command;

use ash::vk;
use tempfile::TempDir;

fn library_name() -> String {
    libloading::library_filename("vk_swiftshader").into_string().unwrap()
}

/// A folder with the command and the library as Cargo built them.
fn build() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let library = std::env::current_exe().unwrap().with_file_name(library_name());
    let command = folder.path().join("swiftlet").with_extension(EXE_EXTENSION);
    std::fs::hard_link(library, folder.path().join(library_name())).unwrap();
    std::fs::hard_link(env!("CARGO_BIN_EXE_swiftlet"), &command).unwrap();
    (folder, command)
}

/// The exit code, and all that was printed.
fn outcome(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
    )
}

fn succeed(command: &mut Command) -> String {
    let (code, text) = outcome(command);
    assert_eq!(code, 0, "{command:?}: {text}");
    text
}

/// The paths of the files and links under a folder.
fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] })
        .collect()
}

#[test]
fn the_rust_entry_reaches_the_device_with_no_loader() {
    // SAFETY: the instance outlives the calls on it.
    let properties = unsafe {
        let instance = vk_swiftshader::entry()
            .create_instance(&vk::InstanceCreateInfo::default(), None)
            .unwrap();
        let properties = instance.get_physical_device_properties(instance.enumerate_physical_devices().unwrap()[0]);
        instance.destroy_instance(None);
        properties
    };
    assert!(
        properties
            .device_name_as_c_str()
            .unwrap()
            .to_bytes()
            .starts_with(b"Swiftlet")
    );
}
