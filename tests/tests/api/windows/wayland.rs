//! A window of a real Wayland compositor.

use std::path::Path;
use std::process::Command;

use swiftlet_tests::assets::Picture;
use swiftlet_tests::servers::{Process, Weston, eventually, through_loader};

fn pictures(folder: &Path) -> impl Iterator<Item = Picture> {
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|file| file.extension() == Some("png".as_ref())).map(|file| Picture::load(&file).unwrap())
}

#[test]
fn the_compositor_shows_the_frames_that_vkcube_presents() {
    let weston = Weston::start();
    let frames = tempfile::tempdir().unwrap();
    let mut vkcube = Command::new("vkcube-wayland");
    vkcube.args(["--width", "100", "--height", "100"]).env("SWIFTLET_CAPTURE", frames.path());
    let _manifest = through_loader(&mut vkcube);
    let _vkcube = Process::start(weston.connect(&mut vkcube));
    // More frames than the driver has buffers, so the compositor's releases have been heard.
    eventually("ten frames", || std::fs::read_dir(frames.path()).unwrap().count() > 10);
    eventually("a presented frame on the screen", || {
        let shots = tempfile::tempdir().unwrap();
        assert!(
            weston.connect(&mut Command::new("weston-screenshooter")).current_dir(&shots).status().unwrap().success()
        );
        let screen = pictures(shots.path()).next().unwrap();
        pictures(frames.path()).any(|frame| {
            let middle = &frame.pixels[50 * 100..][..100];
            assert_ne!(middle[0], middle[50], "the cube is in the middle of the frame");
            screen.pixels.windows(100).any(|row| row == middle)
        })
    });
}
