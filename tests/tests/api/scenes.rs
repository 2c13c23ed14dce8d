//! The benchmark's scenes give the same bytes whatever the back end and the number of workers.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use swiftlet_tests::bench::Scene;
use swiftlet_tests::*;

fn back_ends() -> Vec<&'static str> {
    let mut names = vec!["cranelift"];
    #[cfg(target_arch = "x86_64")]
    {
        names.extend(is_x86_feature_detected!("avx2").then_some("avx2"));
        names.extend(is_x86_feature_detected!("avx512bw").then_some("avx512"));
    }
    names
}

/// A line for each scene, with the hash of its result.
fn hashes() -> String {
    let line = |scene: &Scene| {
        let result = scene.result(Driver::under_test());
        assert!(result.chunks(4).any(|word| word != &result[..4]), "{} is blank", scene.name);
        format!("{} {:016x}\n", scene.name, BuildHasherDefault::<DefaultHasher>::new().hash_one(result))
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
}
