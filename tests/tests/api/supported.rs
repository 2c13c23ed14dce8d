//! `docs/supported.md` is what the driver reports.

use std::fmt::Debug;

use swiftlet_tests::expected::assert_file_holds;
use swiftlet_tests::*;

fn extension_list(extensions: &[vk::ExtensionProperties]) -> String {
    let line = |extension: &vk::ExtensionProperties| {
        format!(
            "- `{}`\n",
            extension.extension_name_as_c_str().unwrap().to_string_lossy()
        )
    };
    extensions.iter().map(line).collect()
}

/// The fields of a feature structure that are false.
fn absent(features: &dyn Debug) -> String {
    let fields = format!("{features:#?}");
    let names: Vec<_> = fields
        .lines()
        .filter_map(|line| line.trim().strip_suffix(": 0,"))
        .map(|name| format!("`{name}`"))
        .collect();
    if names.is_empty() {
        "None".into()
    } else {
        names.join(", ")
    }
}

fn format_table(gpu: &Gpu) -> String {
    use vk::FormatFeatureFlags as Can;
    let row = |format| {
        // SAFETY: the physical device belongs to the instance.
        let properties = unsafe { gpu.instance.get_physical_device_format_properties(gpu.physical, format) };
        let all = properties.optimal_tiling_features | properties.buffer_features;
        let columns = [
            Can::SAMPLED_IMAGE,
            Can::SAMPLED_IMAGE_FILTER_LINEAR,
            Can::COLOR_ATTACHMENT | Can::DEPTH_STENCIL_ATTACHMENT,
            Can::COLOR_ATTACHMENT_BLEND,
            Can::STORAGE_IMAGE,
            Can::VERTEX_BUFFER,
        ];
        format!(
            "| `{format:?}` |{}\n",
            columns
                .map(|can| if all.intersects(can) { " yes |" } else { " |" })
                .concat()
        )
    };
    (1..=vk::Format::ASTC_12X12_SRGB_BLOCK.as_raw())
        .map(vk::Format::from_raw)
        .map(row)
        .collect()
}

#[test]
fn the_page_of_what_is_supported_is_current() {
    let gpu = Gpu::new();
    let mut v1_1 = vk::PhysicalDeviceVulkan11Features::default();
    let mut v1_2 = vk::PhysicalDeviceVulkan12Features::default();
    let mut v1_3 = vk::PhysicalDeviceVulkan13Features::default();
    let mut all = vk::PhysicalDeviceFeatures2::default()
        .push_next(&mut v1_1)
        .push_next(&mut v1_2)
        .push_next(&mut v1_3);
    // SAFETY: the physical device belongs to the instance.
    let [instance, device] = unsafe {
        gpu.instance.get_physical_device_features2(gpu.physical, &mut all);
        [
            gpu.entry.enumerate_instance_extension_properties(None),
            gpu.instance.enumerate_device_extension_properties(gpu.physical),
        ]
    }
    .map(|extensions| extension_list(&extensions.unwrap()));
    let [v1_0, v1_1, v1_2, v1_3] = [absent(&all.features), absent(&v1_1), absent(&v1_2), absent(&v1_3)];
    let minor = vk::api_version_minor(gpu.properties().api_version);
    let formats = format_table(&gpu);
    let page = format!(
        "# What is supported\n\n\
         The device reports Vulkan 1.{minor}. A test generates this page from the driver's answers;\n\
         `swiftlet run -- vulkaninfo` shows the rest, limits included.\n\n\
         ## Optional features that are absent\n\n\
         | Version | Features |\n|---|---|\n| 1.0 | {v1_0} |\n| 1.1 | {v1_1} |\n| 1.2 | {v1_2} |\n| 1.3 | {v1_3} |\n\n\
         ## Instance extensions\n\n{instance}\n## Device extensions\n\n{device}\n\
         ## Formats of Vulkan 1.0\n\n\
         | Format | Sampled | Filtered | Attachment | Blended | Storage | Vertex |\n|---|---|---|---|---|---|---|\n{formats}"
    );
    assert_file_holds("docs/supported.md", &page);
}
