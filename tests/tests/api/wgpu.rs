//! Programs that use wgpu, whose shaders come from naga.

use swiftlet_tests::servers::{python_client, through_loader};

#[test]
fn small_tests_get_the_right_numbers_and_pixels() {
    let mut suite = python_client("wgpu_suite.py");
    let _manifest = through_loader(&mut suite);
    let output = suite
        .arg("Swiftlet")
        .env("SWIFTLET_CONFORMANCE_VERSION", "1.4.5.5")
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
