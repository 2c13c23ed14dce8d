//! The `swiftlet` command, what it installs and packages, and the Rust entry point.

use std::path::{Path, PathBuf};
use std::process::Command;

use ash::vk;
use tempfile::TempDir;

/// A folder with the command and the library as Cargo built them.
fn build() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let library = std::env::current_exe().unwrap().with_file_name("libvk_swiftshader.so");
    let command = folder.path().join("swiftlet");
    std::fs::hard_link(library, folder.path().join("libvk_swiftshader.so")).unwrap();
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

fn assert_runs_vulkaninfo(swiftlet: &Path) {
    let mut command = Command::new(swiftlet);
    let text = succeed(
        command
            .args(["run", "--", "vulkaninfo", "--summary"])
            .env("NODEVICE_SELECT", "1"),
    );
    assert!(
        text.contains("Swiftlet") && text.matches("deviceName").count() == 1,
        "{text}"
    );
}

#[test]
fn run_passes_on_the_arguments_and_the_exit_status() {
    let (_folder, swiftlet) = build();
    let script = "echo $WGPU_ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER $0; exit 42";
    assert_eq!(
        outcome(Command::new(&swiftlet).args(["run", "--", "sh", "-c", script, "--help"])),
        (42, "1 --help\n".into())
    );
    let (code, text) = outcome(Command::new(&swiftlet).args(["run", "--", "/no/such/program"]));
    assert!(code == 127 && text.contains("/no/such/program"), "{code}: {text}");
}

#[test]
fn info_shows_the_settings_in_effect() {
    let (folder, swiftlet) = build();
    let text = succeed(
        Command::new(swiftlet)
            .arg("info")
            .env("SWIFTLET_THREADS", "5")
            .env("SWIFTLET_BACKEND", "cranelift"),
    );
    for expected in [
        "threads   5",
        "back end  cranelift",
        "device    Swiftlet",
        folder.path().to_str().unwrap(),
    ] {
        assert!(
            text.to_lowercase().contains(&expected.to_lowercase()),
            "no {expected:?} in {text}"
        );
    }
}

#[test]
fn info_names_what_is_broken() {
    let (folder, swiftlet) = build();
    let fails_with = |cause: &str, environment: &[(&str, &str)]| {
        let (code, text) = outcome(Command::new(&swiftlet).arg("info").envs(environment.iter().copied()));
        assert!(code == 1 && text.contains(cause), "{code}: no {cause:?} in {text}");
    };
    fails_with("SWIFTLET_THREADS", &[("SWIFTLET_THREADS", "many")]);
    fails_with("SWIFTLET_BACKEND", &[("SWIFTLET_BACKEND", "abacus")]);
    let manifest = folder.path().join("vk_swiftshader_icd.json");
    let library = folder.path().join("libvk_swiftshader.so");
    std::fs::write(&manifest, "{").unwrap();
    fails_with("is not a driver manifest", &[]);
    std::fs::write(&manifest, r#"{"ICD": {"library_path": "./other.so"}}"#).unwrap();
    fails_with("other.so", &[]);
    std::fs::remove_file(manifest).unwrap();
    std::fs::remove_file(&library).unwrap();
    fails_with("libvk_swiftshader.so is missing", &[]);
    std::fs::write(library, "text").unwrap();
    fails_with("cannot use", &[]);
}

#[test]
fn an_installation_can_be_repeated_and_moved_and_the_loader_finds_it() {
    let (built, swiftlet) = build();
    let folder = tempfile::tempdir().unwrap();
    let first = folder.path().join("first");
    let prefix = folder.path().join("second place");
    succeed(Command::new(swiftlet).arg("install").arg(&first));
    succeed(Command::new(first.join("bin/swiftlet")).arg("install").arg(&first));
    drop(built);
    std::fs::rename(first, &prefix).unwrap();
    assert_runs_vulkaninfo(&prefix.join("bin/swiftlet"));
    let mut vulkaninfo = Command::new("vulkaninfo");
    vulkaninfo
        .env_remove("VK_ICD_FILENAMES")
        .env_remove("VK_DRIVER_FILES")
        .env("XDG_DATA_HOME", prefix.join("share"));
    assert!(succeed(vulkaninfo.arg("--summary").env("NODEVICE_SELECT", "1")).contains("Swiftlet"));
}

#[test]
fn both_packages_work_where_they_are_unpacked() {
    let (built, swiftlet) = build();
    let folder = tempfile::tempdir().unwrap();
    let written = succeed(Command::new(swiftlet).arg("package").arg(folder.path()));
    drop(built);
    let (tarball, deb) = written.trim().split_once('\n').unwrap();
    succeed(Command::new("tar").args(["-xf", tarball]).current_dir(&folder));
    succeed(
        Command::new("dpkg-deb")
            .args(["--extract", deb, "root"])
            .current_dir(&folder),
    );
    assert_runs_vulkaninfo(&folder.path().join("swiftlet/swiftlet"));
    assert_runs_vulkaninfo(&folder.path().join("root/usr/bin/swiftlet"));
    let manifest = std::fs::read_to_string(folder.path().join("swiftlet/vk_swiftshader_icd.json")).unwrap();
    assert!(manifest.contains(r#""./libvk_swiftshader.so""#), "{manifest}");
}

#[test]
fn the_library_exports_only_the_driver_interface_and_needs_only_the_c_runtime() {
    let (folder, _) = build();
    let inspect = |tool, options: &[&str]| {
        succeed(
            Command::new(tool)
                .args(options)
                .arg(folder.path().join("libvk_swiftshader.so")),
        )
    };
    let exports = inspect("nm", &["--dynamic", "--defined-only", "--format=just-symbols"]);
    let others: Vec<_> = exports.lines().filter(|name| !name.starts_with("vk_icd")).collect();
    assert_eq!(others, ["vkGetInstanceProcAddr"]);
    for line in inspect("readelf", &["--dynamic"])
        .lines()
        .filter(|line| line.contains("NEEDED"))
    {
        assert!(
            ["[libc.", "[libm.", "[libgcc_s.", "[ld-linux"]
                .iter()
                .any(|name| line.contains(name)),
            "{line}"
        );
    }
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
