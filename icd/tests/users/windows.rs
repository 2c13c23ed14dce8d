//! `run` and `install` on Windows. The tests need an administrator.

use std::process::Command;

use crate::{build, outcome, succeed};

#[test]
fn run_finds_a_script_and_passes_on_the_arguments_and_the_exit_status() {
    let (folder, swiftlet) = build();
    let script = "@echo %WGPU_ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER% %1\r\n@exit 1000\r\n";
    std::fs::write(folder.path().join("script.cmd"), script).unwrap();
    let others = std::env::var_os("PATH").unwrap();
    let path = [folder.path().to_owned()]
        .into_iter()
        .chain(std::env::split_paths(&others));
    let mut command = Command::new(swiftlet);
    let (code, text) = outcome(
        command
            .args(["run", "--", "script", "--help"])
            .env("PATH", std::env::join_paths(path).unwrap()),
    );
    assert!(code == 1000 && text.starts_with("1 --help\r\n"), "{code}: {text}");
}

#[test]
fn install_registers_the_manifest_until_uninstall() {
    let (_folder, swiftlet) = build();
    let folder = tempfile::tempdir().unwrap();
    let prefix = folder.path().join("Program Files");
    let installed = prefix.join("swiftlet.exe");
    let manifest = prefix.join("vk_swiftshader_icd.json");
    let listed = || {
        let (_, values) = outcome(Command::new("reg").args(["query", r"HKLM\SOFTWARE\Khronos\Vulkan\Drivers"]));
        let mut lines = values.lines();
        lines.any(|line| line.contains(manifest.to_str().unwrap()) && line.ends_with("0x0"))
    };

    succeed(Command::new(&swiftlet).arg("install").arg(&prefix));
    succeed(Command::new(&installed).arg("install").arg(&prefix));
    assert!(listed());
    let json = std::fs::read_to_string(&manifest).unwrap();
    assert!(json.contains(r#"".\\vk_swiftshader.dll""#), "{json}");
    let text = succeed(Command::new(&installed).arg("info"));
    for expected in [
        &format!("registry  {}", manifest.display()),
        "elevated  yes",
        "ignores VK_DRIVER_FILES",
    ] {
        assert!(text.contains(expected), "no {expected:?} in {text}");
    }

    let text = succeed(Command::new(&installed).arg("uninstall").arg(&prefix));
    assert!(text.contains("cannot delete a running program"), "{text}");
    assert!(!listed() && !manifest.exists());
}
