//! What the command does alike on every system.

use std::process::Command;

use crate::{build, files_under, library_name, outcome, succeed};

#[test]
fn run_names_a_program_that_it_cannot_find() {
    let (_folder, swiftlet) = build();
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
        folder.path().file_name().unwrap().to_str().unwrap(),
    ] {
        assert!(
            text.to_lowercase().contains(&expected.to_lowercase()),
            "no {expected:?} in {text}"
        );
    }
}

#[test]
fn info_can_be_one_json_object() {
    let (_folder, swiftlet) = build();
    let text = succeed(
        Command::new(swiftlet)
            .args(["info", "--json"])
            .env("SWIFTLET_THREADS", "5"),
    );
    let info: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert_eq!((&info["threads"], &info["vulkan"]), (&5.into(), &"1.4".into()));
    let results = format!("results version {}", info["results_version"]);
    assert!(info["driver"].as_str().unwrap().ends_with(&results), "{text}");
    assert!(info["library"].as_str().unwrap().ends_with(&library_name()), "{text}");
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
    let library = folder.path().join(library_name());
    std::fs::write(&manifest, "{").unwrap();
    fails_with("is not a driver manifest", &[]);
    std::fs::write(&manifest, r#"{"ICD": {"library_path": "./other.so"}}"#).unwrap();
    fails_with("other.so", &[]);
    std::fs::remove_file(manifest).unwrap();
    std::fs::remove_file(&library).unwrap();
    fails_with(&format!("{} is missing", library_name()), &[]);
    std::fs::write(library, "text").unwrap();
    fails_with("cannot use", &[]);
}

/// On Windows this needs an administrator.
#[test]
fn uninstall_removes_what_install_wrote_and_nothing_else() {
    let (_folder, swiftlet) = build();
    let prefix = tempfile::tempdir().unwrap();
    let other = prefix.path().join("LICENSE");
    std::fs::write(&other, "another program's").unwrap();
    succeed(Command::new(&swiftlet).arg("install").arg(prefix.path()));
    assert!(
        files_under(prefix.path())
            .iter()
            .any(|path| path.ends_with(library_name()))
    );
    succeed(Command::new(&swiftlet).arg("uninstall").arg(prefix.path()));
    assert_eq!(std::fs::read_to_string(&other).unwrap(), "another program's");
    assert_eq!(files_under(prefix.path()), [other]);
    let (code, text) = outcome(Command::new(&swiftlet).arg("uninstall").arg(prefix.path()));
    assert!(code == 1 && text.contains("is not installed in"), "{code}: {text}");
}
