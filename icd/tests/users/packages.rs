//! The Linux packages and the GitHub Action, each used in a folder outside the checkout.

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::unix::assert_runs_vulkaninfo;
use crate::{build, outcome, succeed};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A folder with a library and a command of a few kilobytes, which need nothing newer than `getrandom` of glibc 2.25.
fn small_build() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let source = "#include <sys/random.h>\nlong fill(void *bytes) { return getrandom(bytes, 1, 0); }\n";
    std::fs::write(folder.path().join("small.c"), source).unwrap();
    for name in ["libvk_swiftshader.so", "swiftlet"] {
        succeed(
            Command::new("cc")
                .args(["-shared", "-fPIC", "small.c", "-o", name])
                .current_dir(&folder),
        );
    }
    folder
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
fn the_deb_asks_for_the_glibc_that_the_binaries_need() {
    let (_folder, swiftlet) = build();
    let small = small_build();
    let written = succeed(
        Command::new(swiftlet)
            .args(["package", "--from", ".", "."])
            .current_dir(&small),
    );
    let deb = small.path().join(written.lines().last().unwrap());
    let depends = succeed(Command::new("dpkg-deb").arg("--field").arg(deb).arg("Depends"));
    assert_eq!(depends, "libc6 (>= 2.25)\n");
}

#[test]
fn the_windows_wheel_has_a_stand_in_that_forwards_to_the_driver() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["vk_swiftshader.dll", "swiftlet.exe"] {
        std::fs::write(folder.path().join(name), "").unwrap();
    }
    let python = |arguments: &[&str]| {
        let mut command = Command::new(in_checkout("target/python/bin/python"));
        succeed(command.args(arguments).current_dir(&folder))
    };
    let script = in_checkout("icd/packages/main.py");
    python(&[script.to_str().unwrap(), "--platform=x86_64-windows", "--from=.", "."]);
    let wheel = format!("swiftlet-{VERSION}-py3-none-win_amd64.whl");
    python(&["-m", "zipfile", "--extract", &wheel, "."]);
    let stand_in = std::fs::read(folder.path().join("swiftlet/stand_in/vulkan-1.dll")).unwrap();
    assert!(String::from_utf8_lossy(&stand_in).contains("vk_swiftshader.vkGetInstanceProcAddr"));
}

/// One test, since packaging takes longer than most uses of a package.
#[test]
fn one_command_makes_packages_that_serve_python_node_and_the_action() {
    let (built, _) = build();
    let packages = tempfile::tempdir().unwrap();
    succeed(
        Command::new(in_checkout("target/python/bin/python"))
            .arg(in_checkout("icd/packages/main.py"))
            .args(["--platform", &format!("{ARCH}-linux"), "--from"])
            .args([built.path(), packages.path()]),
    );
    drop(built);
    let checked = succeed(
        Command::new("sha256sum")
            .args(["--check", "SHA256SUMS"])
            .current_dir(&packages),
    );
    assert_eq!(checked.lines().count(), 4, "{checked}");
    use_the_wheel(packages.path());
    use_the_npm_package(packages.path());
    use_the_action(packages.path());
}

fn use_the_wheel(packages: &Path) {
    let project = tempfile::tempdir().unwrap();
    let tools = in_checkout("target/python/bin/python");
    let bin = project.path().join("venv/bin");
    succeed(
        Command::new(&tools)
            .args(["-m", "venv", "--without-pip", "venv"])
            .current_dir(&project),
    );
    succeed(
        Command::new(&tools)
            .args(["-m", "pip", "--python"])
            .arg(bin.join("python"))
            .args(["install", "swiftlet", "--no-index", "--find-links"])
            .arg(packages),
    );
    assert_runs_vulkaninfo(&bin.join("swiftlet"));

    // pytest and wgpu are borrowed, so that nothing is fetched.
    let borrowed = succeed(Command::new(&tools).args(["-c", "import site; print(site.getsitepackages()[0], end='')"]));
    std::fs::copy(
        in_checkout("icd/packages/tests/test_wgpu.py"),
        project.path().join("test_wgpu.py"),
    )
    .unwrap();
    // With this folder in the search path, opening the loader fails, as on a system that has none.
    let no_loader = tempfile::tempdir().unwrap();
    std::fs::write(no_loader.path().join("libvulkan.so.1"), "").unwrap();
    let python = bin.join("python").display().to_string();
    let with_option = [&python, "-m", "pytest", "--swiftlet"];
    let with_command = [&python, "-m", "swiftlet", "run", "--", &python, "-m", "pytest"];
    for (words, libraries) in [
        (&with_option[..], project.path()),
        (&with_option[..], no_loader.path()),
        (&with_command[..], no_loader.path()),
    ] {
        let text = succeed(
            Command::new(words[0])
                .args(&words[1..])
                .current_dir(&project)
                .env("PYTHONPATH", &borrowed)
                .env("LD_LIBRARY_PATH", libraries)
                .env("NODEVICE_SELECT", "1"),
        );
        assert!(text.contains("1 passed"), "{text}");
    }
}

fn use_the_npm_package(packages: &Path) {
    let project = tempfile::tempdir().unwrap();
    std::fs::write(project.path().join("package.json"), "{}").unwrap();
    succeed(
        Command::new("npm")
            .args(["install", "--offline", "--no-audit", "--cache=cache"])
            .arg(packages.join(format!("swiftlet-{VERSION}-{ARCH}-linux-npm.tgz")))
            .current_dir(&project),
    );
    assert_runs_vulkaninfo(&project.path().join("node_modules/.bin/swiftlet"));
    for name in ["browser.test.js", "page.html"] {
        std::fs::copy(in_checkout("icd/packages/tests").join(name), project.path().join(name)).unwrap();
    }
    let text = succeed(
        Command::new("timeout")
            .args(["600", "node", "--test", "--test-reporter=tap", "browser.test.js"])
            .current_dir(&project)
            .env("NODE_PATH", in_checkout("tests/programs/web/node_modules"))
            .env("NODEVICE_SELECT", "1")
            .env_remove("DISPLAY"),
    );
    assert!(text.contains("# pass 4"), "{text}");
}

/// Runs the action's script as a runner would, then a later step.
fn use_the_action(packages: &Path) {
    let runner = tempfile::tempdir().unwrap();
    let action = |packages: &Path| {
        let mut command = Command::new(in_checkout("icd/packages/set-up-action"));
        command
            .arg(packages)
            .env("RUNNER_OS", "Linux")
            .env("RUNNER_TEMP", runner.path());
        command.env("RUNNER_ARCH", if ARCH == "x86_64" { "X64" } else { "ARM64" });
        for name in ["GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH"] {
            command.env(name, runner.path().join(name));
        }
        outcome(&mut command)
    };
    let (code, text) = action(runner.path());
    assert!(code == 1 && text.contains("must hold exactly one"), "{code}: {text}");
    let (code, text) = action(packages);
    assert!(code == 0 && text.contains("device    Swiftlet"), "{code}: {text}");

    let read = |name| std::fs::read_to_string(runner.path().join(name)).unwrap();
    assert!(Path::new(read("GITHUB_PATH").trim()).join("swiftlet").is_file());
    let variables = read("GITHUB_ENV");
    let text = succeed(
        Command::new("vulkaninfo")
            .arg("--summary")
            .envs(variables.lines().map(|line| line.split_once('=').unwrap()))
            .env("NODEVICE_SELECT", "1"),
    );
    assert!(
        text.contains("Swiftlet") && text.matches("deviceName").count() == 1,
        "{text}"
    );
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
