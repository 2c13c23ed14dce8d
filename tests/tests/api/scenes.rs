//! The benchmark's scenes give the checked-in bytes whatever the back end and the number of workers, and give the
//! sanitizer nothing to report.

use swiftlet_tests::bench::Scene;
use swiftlet_tests::expected::assert_file_holds;
use swiftlet_tests::*;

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
    let with_workers =
        |back_end| ["1", "2", "7"].map(|count| [("SWIFTLET_BACKEND", back_end), ("SWIFTLET_THREADS", count)]);
    let settings: Vec<_> = back_ends().into_iter().flat_map(with_workers).collect();
    let outputs = children(&settings.iter().map(|pair| &pair[..]).collect::<Vec<_>>(), hashes);
    for (setting, output) in settings.iter().zip(&outputs) {
        for (line, first) in output.value.split("\\n").zip(outputs[0].value.split("\\n")) {
            assert_eq!(line, first, "{setting:?} against {:?}", settings[0]);
        }
    }
    assert_file_holds(
        "tests/scene-hashes.txt",
        &outputs[0].value.trim_matches('"').replace("\\n", "\n"),
    );
}

#[test]
fn the_sanitizer_reports_nothing() {
    let output = child(&[("SWIFTLET_CHECK", "1")], || hashes().lines().count());
    assert_eq!(
        (output.value, output.stderr),
        (Scene::all().count().to_string(), String::new())
    );
}
