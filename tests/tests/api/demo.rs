//! The README's demo.

use std::path::Path;

use swiftlet_tests::assets::Picture;
use swiftlet_tests::bench::Output;
use swiftlet_tests::*;

#[test]
fn the_demo_needs_no_other_program_and_draws_its_sources_as_the_readme_shows() {
    let folder = tempfile::tempdir().unwrap();
    let run = built_program(&[], Path::new(env!("CARGO_BIN_EXE_demo")))
        .env("PATH", "")
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(
        run.status.success() && String::from_utf8_lossy(&run.stdout).contains("VK_ICD_FILENAMES="),
        "{run:?}"
    );
    let drawn = Picture::load(&folder.path().join("demo.png")).unwrap();

    let sources = [
        vert(include_str!("../../shaders/demo/scene.vert")),
        frag(include_str!("../../shaders/demo/scene.frag")),
    ];
    let stale = demo::render(&Gpu::new(), &sources) != drawn;
    assert!(
        !stale,
        "in shaders/demo, run `glslangValidator -V FILE -o FILE.spv` on each source"
    );

    let shown = Picture::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/demo.png")).unwrap();
    assert_eq!(
        Output::Pixels.disagreement(drawn.pixels.as_flattened(), shown.pixels.as_flattened()),
        None
    );
}
