//! How a profile is found and put together, and what a bad one is told.

use super::*;

/// Writes files, and gives the settings that name them. A child needs neither.
fn in_folder(files: &[(&str, String)], settings: &[&str]) -> (Option<tempfile::TempDir>, Vec<Value>) {
    if is_child() {
        return (None, Vec::new());
    }
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let settings = settings.iter().map(|name| json!(folder.path().join(name))).collect();
    (Some(folder), settings)
}

#[test]
fn required_profiles_add_up_and_the_first_supported_alternative_is_taken() {
    let extension = |name: &str| json!({ "extensions": { name: 1 } });
    let several = json!({
        "capabilities": {
            "own": limits(json!({ "maxImageDimension2D": 5000, "maxViewports": 2 })),
            "video": extension("VK_KHR_video_queue"),
            "meshes": extension("VK_EXT_mesh_shader"),
            "queries": extension("VK_KHR_ray_query"),
        },
        "profiles": {
            "VP_ALONE": { "api-version": "1.1.0", "capabilities": ["own"], "optionals": ["meshes"] },
            "VP_SUM": { "api-version": "1.4.0", "profiles": ["VP_CHOICE", "VP_BASE"], "capabilities": ["own"] },
            "VP_CHOICE": {
                "api-version": "1.2.0", "profiles": ["VP_SUM"], "capabilities": [["video", "meshes", "queries"]],
            },
            "VP_MORE": { "api-version": "1.0.0", "profiles": ["vulkan13"], "capabilities": ["own"] },
        },
    });
    let base = json!({
        "capabilities": {
            "own": limits(json!({ "maxImageDimension2D": 9000, "maxViewports": 1, "maxPushConstantsSize": 128 })),
        },
        "profiles": { "VP_BASE": { "api-version": "1.0.0", "capabilities": ["own"] } },
    });
    let files = [
        ("several.json", several.to_string()),
        ("a#b.json", format!("\u{feff}{base}")),
    ];
    let names = [
        "several.json#VP_ALONE",
        "several.json#VP_SUM",
        "several.json#VP_MORE",
        "a#b.json",
    ];
    let (_folder, settings) = in_folder(&files, &names);
    let expected = [
        ([1, 5000, 2, 128], String::new()),
        ([4, 9000, 2, 256], "VK_EXT_mesh_shader".into()),
        ([3, 5000, 2, 128], "VK_KHR_swapchain".into()),
        ([0, 9000, 1, 128], String::new()),
    ];
    assert_gives(&Vec::from_iter(settings.into_iter().zip(expected)), || {
        let gpu = Gpu::new();
        let vk::PhysicalDeviceProperties {
            api_version, limits, ..
        } = gpu.properties();
        let numbers = [
            vk::api_version_minor(api_version),
            limits.max_image_dimension2_d,
            limits.max_viewports,
            limits.max_push_constants_size,
        ];
        (numbers, extensions(&gpu).join(" "))
    });
}

#[test]
fn a_bad_profile_gets_a_message_with_the_file_and_the_cause() {
    let with = |block| profile("1.3.0", block).to_string();
    let limit = |name: &str, value: Value| with(limits(json!({ name: value })));
    let entry = |entry: Value| json!({ "profiles": { "VP_A": entry } }).to_string();
    let empty = json!({ "api-version": "1.0.0", "capabilities": [] });
    let two = json!({ "profiles": { "VP_A": empty, "VP_B": empty } }).to_string();
    let no_memory = json!({ "properties": { "VkPhysicalDeviceMemoryProperties": { "memoryTypes": [] } } });
    let bad_format = json!({ "VK_FORMAT_R8_UNORM": { "VkFormatProperties": { "bufferFeatures": ["VERTEX"] } } });
    #[rustfmt::skip]
    let cases = [
        ("cut.json", "{\n\"profiles\": {".to_owned(), "at line 2"),
        ("other.json", "{}".to_owned(), "missing field `profiles`"),
        ("two.json", two.clone(), "choose one of its profiles: VP_A, VP_B"),
        ("two.json#VP_C", two, "no profile \"VP_C\", only VP_A, VP_B"),
        ("version.json", profile("2.0.0", json!({})).to_string(), "the api-version is \"2.0.0\""),
        ("block.json", entry(json!({ "api-version": "1.0", "capabilities": ["x\n"] })), "no capability \"x\\n\""),
        (
            "base.json",
            entry(json!({ "api-version": "1.0", "capabilities": [], "profiles": ["VP_GONE"] })),
            "\"VP_A\" requires \"VP_GONE\": no JSON file in the same folder",
        ),
        ("feature.json", with(json!({ "features": { "S": { "logicOp": 1 } } })), "\"logicOp\" is 1, not true or"),
        ("number.json", limit("maxViewports", json!("many")), "\"maxViewports\" is \"many\", not a number"),
        ("negative.json", limit("maxViewports", json!(-1)), "cannot be negative"),
        ("short.json", limit("maxComputeWorkGroupSize", json!([1, 2])), "not 3 numbers"),
        ("odd.json", limit("nonCoherentAtomSize", json!(96)), "not a power of two"),
        ("flags.json", with(json!({ "formats": bad_format })), "in \"VK_FORMAT_R8_UNORM\": \"bufferFeatures\" is"),
        ("memory.json", with(no_memory), "a memory type that is DEVICE_LOCAL"),
    ];
    let files = cases
        .each_ref()
        .map(|(name, text, _)| (name.split('#').next().unwrap(), text.clone()));
    let mut expected = Vec::from_iter(cases.iter().map(|&(name, _, cause)| (name, cause)));
    expected.push(("fone", "no built-in profile (phone, vulkan10"));
    let (_folder, settings) = in_folder(&files, &Vec::from_iter(expected.iter().map(|&(name, _)| name)));
    let outputs = run_with(&settings, || {
        // SAFETY: an empty description is valid.
        unsafe { Driver::under_test().entry.create_instance(&Default::default(), None) }.map(drop)
    });
    for (output, (name, cause)) in outputs.iter().zip(expected) {
        assert_eq!(output.value, "Err(ERROR_INITIALIZATION_FAILED)", "{name}");
        for words in ["SWIFTLET_PROFILE", name, cause] {
            assert!(output.stderr.contains(words), "{words}: {}", output.stderr);
        }
    }
}
