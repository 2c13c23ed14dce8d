//! The benchmark's scenes give the checked-in bytes whatever the back end and the number of workers, also on a
//! strict device, and give the sanitizer nothing to report.

use swiftlet_tests::bench::Scene;
use swiftlet_tests::expected::{assert_file_holds, file_text};
use swiftlet_tests::*;

const HASHES: &str = "tests/scene-hashes.txt";
/// The variable that tells a child to deny itself executable memory.
const FORBID_CODE: &str = "TEST_FORBID_CODE";

/// The end of the driver's description, such as `results version 1`.
fn results_version() -> String {
    let gpu = Gpu::new();
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
    // SAFETY: the physical device belongs to the instance.
    unsafe { gpu.instance.get_physical_device_properties2(gpu.physical, &mut all) };
    let description = driver.driver_info_as_c_str().unwrap().to_str().unwrap();
    description[description.find("results version").unwrap()..].to_owned()
}

/// Whether the version is still to be released, so that its results may change.
fn is_unreleased(version: &str) -> bool {
    let changelog = file_text("CHANGELOG.md");
    let announces = |section: &str| section.contains(&format!("This is {version}."));
    (changelog.split("\n## ")).any(|section| section.starts_with("Unreleased") && announces(section))
}

/// A line for each scene, with the hash of its result.
fn hashes() -> String {
    let line = |scene: &Scene| {
        let result = scene.result(Driver::under_test());
        assert!(
            result.chunks(4).any(|word| word != &result[..4]),
            "{} is blank",
            scene.name
        );
        format!("{} {}\n", &blake3::hash(&result).to_hex()[..32], scene.name)
    };
    Scene::all().map(line).collect()
}

#[test]
fn every_scene_has_the_same_bits_everywhere() {
    // In an emulator, each run takes minutes.
    let is_emulated = std::env::var_os("TEST_EMULATOR").is_some();
    let counts: &[&str] = if is_emulated { &["2"] } else { &["1", "2", "7"] };
    let with_workers = |back_end| {
        let setting = move |&count| [("SWIFTLET_BACKEND", back_end), ("SWIFTLET_THREADS", count)];
        counts.iter().map(setting)
    };
    let generators = back_ends().into_iter().filter(|&name| name != "interpreter");
    let mut settings: Vec<_> = generators.flat_map(with_workers).collect();
    // The interpreter is slow, so it runs once: last, when the shaders have been compiled for it.
    settings.push(match cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        true => [("SWIFTLET_BACKEND", ""), (FORBID_CODE, "1")],
        false => [("SWIFTLET_BACKEND", "interpreter"), ("SWIFTLET_THREADS", "2")],
    });
    let outputs = children(&settings.iter().map(|pair| &pair[..]).collect::<Vec<_>>(), || {
        #[cfg(target_os = "linux")]
        if std::env::var_os(FORBID_CODE).is_some() {
            crate::interpreter::forbid_executable_memory();
        }
        hashes()
    });
    for (setting, output) in settings.iter().zip(&outputs) {
        for (line, first) in output.value.split("\\n").zip(outputs[0].value.split("\\n")) {
            assert_eq!(line, first, "{setting:?} against {:?}", settings[0]);
        }
    }
    let version = results_version();
    let hashes = outputs[0].value.trim_matches('"').replace("\\n", "\n");
    let keeps_every_hash = file_text(HASHES).lines().skip(1).all(|line| hashes.contains(line));
    assert!(
        keeps_every_hash || is_unreleased(&version),
        "a result of the released {version} has changed: raise the version, and give the reason in the changelog"
    );
    assert_file_holds(HASHES, &format!("{version}\n{hashes}"));
}

#[test]
fn a_strict_device_gives_the_same_bits() {
    let outputs = children(&[&[("SWIFTLET_STRICT", "1")], &[("SWIFTLET_STRICT", "2")]], hashes);
    for output in outputs {
        let hashes = output.value.trim_matches('"').split("\\n");
        for (line, expected) in hashes.zip(file_text(HASHES).lines().skip(1)) {
            assert_eq!(line, expected);
        }
    }
}

#[test]
fn the_sanitizer_reports_nothing() {
    let output = child(&[("SWIFTLET_CHECK", "1")], || hashes().lines().count());
    assert_eq!(
        (output.value, output.stderr),
        (Scene::all().count().to_string(), String::new())
    );
}
