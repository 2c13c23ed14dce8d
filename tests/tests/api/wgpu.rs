//! Programs that use wgpu, whose shaders come from naga.

use swiftlet_tests::servers::{python_client, through_loader};

/// Gives what the tests print to stderr.
fn run_small_tests(profile: &str) -> String {
    let mut suite = python_client("wgpu_suite.py");
    let _manifest = through_loader(&mut suite);
    let output = suite
        .arg("Swiftlet")
        .env("SWIFTLET_CONFORMANCE_VERSION", "1.4.5.5")
        .env("SWIFTLET_PROFILE", profile)
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{stderr}");
    stderr
}

#[test]
fn small_tests_get_the_right_numbers_and_pixels() {
    run_small_tests("");
}

#[test]
fn the_webgpu_profile_is_enough() {
    let stderr = run_small_tests("webgpu");
    assert!(!stderr.contains("Missing downlevel flags"), "{stderr}");
}

#[test]
fn a_ray_query_finds_the_triangles_of_two_instances() {
    let tests = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.current_dir(tests.join("programs/wgpu_rays"));
    cargo.args([
        "run",
        "--locked",
        "--target-dir",
        "../../../target/wgpu-rays",
        "Swiftlet",
    ]);
    let _manifest = through_loader(&mut cargo);
    let output = cargo.env("SWIFTLET_CONFORMANCE_VERSION", "1.4.5.5").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let expected = [[2.0, 70.0, 0.25, 0.5], [0.0; 4], [5.0, 71.0, 0.25, 0.5], [0.0; 4]];
    assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), format!("{expected:?}"));
}
