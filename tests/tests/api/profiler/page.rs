//! The report's page.

use super::*;

#[test]
fn an_unnamed_shader_goes_by_the_names_in_its_module() {
    let profiled = profiled(|| {
        let gpu = Gpu::new();
        let source = r#"OpCapability Shader
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "<blur>"
            OpExecutionMode %main LocalSize 1 1 1
            %file = OpString "a&b.comp"
            OpSource GLSL 460 %file
            OpName %main "main"
            OpName %shared "<tile>"
            %void = OpTypeVoid
            %uint = OpTypeInt 32 0
            %pointer = OpTypePointer Workgroup %uint
            %shared = OpVariable %pointer Workgroup
            %function = OpTypeFunction %void
            %main = OpFunction %void None %function
            %entry = OpLabel
            OpReturn
            OpFunctionEnd"#;
        let stage = vk::ShaderStageFlags::COMPUTE;
        gpu.run_compute(&assemble(stage, "1.3", source).entry(stage, c"<blur>"), &[], [1; 3]);
        dispatch(&gpu, 1);
    });
    let page = profiled.text("report.html");
    for name in ["a&amp;b.comp", "&lt;blur&gt;", "&lt;tile&gt;", "Tally"] {
        assert!(page.contains(&format!("<bdi>{name}</bdi>")), "no {name} in {page}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn chromium_shows_the_costliest_pipeline_the_target_and_its_heat() {
    use swiftlet_tests::assets::Picture;
    use swiftlet_tests::servers::headless_chromium;

    // The green costs thousands of times as much as all else, so no load on the machine changes the outcome.
    let profiled = profiled(|| draw_scene(&Gpu::new(), 50_000));
    let mut chromium = headless_chromium(&profiled.path("browser"));
    chromium.args(["--disable-gpu", "--window-size=1280,1600", "--screenshot=page.png"]);
    chromium.arg(profiled.path("report.html")).current_dir(&profiled.folder);
    let output = chromium.output().unwrap();

    let document = String::from_utf8_lossy(&output.stdout);
    let as_text = "<bdi>&lt;/style&gt;&lt;/bdi&gt;&lt;img id=planted src=x&gt;\"\\\n&amp;amp; é</bdi>";
    assert!(document.contains(as_text), "{output:?}");
    assert!(!document.contains("id=\"planted\"") && !document.contains("<script"));
    let costly = format!("Graphics {}", profiled.counts()["pipelines"][2]["id"].as_str().unwrap());
    let line = document.lines().find(|line| line.contains("The costliest pipeline is"));
    assert!(line.unwrap().contains(&costly), "{line:?}");
    assert!(document.contains("<bdi>churn, "), "{document}");

    // Across the pass's card: the target, 320 wide and green on its left quarter, and then its heat map.
    let page = Picture::load(&profiled.path("page.png")).unwrap();
    let (green, red) = ([0, 255, 0, 255], [255, 0, 0, 255]);
    let rows = page.pixels.chunks(page.width as usize);
    let rows: Vec<_> = rows
        .filter(|row| row.iter().filter(|&&pixel| pixel == red).count() > 230)
        .collect();
    assert!((230..=240).contains(&rows.len()), "{} rows", rows.len());
    let row = rows[rows.len() / 2];
    let left = row.iter().position(|&pixel| pixel == green).unwrap();
    assert_eq!([row[left + 70], row[left + 90]], [green, red]);
    let brightness = |x: usize| {
        row[left + 356 + x][..3]
            .iter()
            .map(|&byte| u32::from(byte))
            .sum::<u32>()
    };
    assert!(
        brightness(40) > 150 && brightness(120) < 100,
        "{:?}",
        [40, 120].map(brightness)
    );
}
