//! Surfaces with no display, and `SWIFTLET_CAPTURE`.

use ash::ext;
use swiftlet_tests::assets::Picture;

use super::*;

pub fn screen(gpu: &Gpu) -> Screen<'_> {
    let headless = ext::headless_surface::Instance::new(&gpu.entry, &gpu.instance);
    // SAFETY: the extension is enabled.
    let mut screen = Screen::new(
        gpu,
        unsafe { headless.create_headless_surface(&Default::default(), None) }.unwrap(),
    );
    screen.configure(vk::Format::B8G8R8A8_UNORM, 5, 3);
    screen
}

#[test]
fn images_run_out_until_one_is_released() {
    let gpu = Gpu::new();
    let screen = screen(&gpu);
    let acquired = [0, 0, 0, 0, 1000].map(|timeout| screen.acquire(timeout));
    assert_eq!(
        acquired,
        [
            Ok(0),
            Ok(1),
            Ok(2),
            Err(vk::Result::NOT_READY),
            Err(vk::Result::TIMEOUT)
        ]
    );
    let info = vk::ReleaseSwapchainImagesInfoEXT::default()
        .swapchain(screen.swapchain)
        .image_indices(&[1]);
    // SAFETY: the image is acquired and not in use.
    unsafe { ext::swapchain_maintenance1::Device::new(&gpu.instance, &gpu.device).release_swapchain_images(&info) }
        .unwrap();
    assert_eq!(screen.acquire(0), Ok(1));
}

#[test]
fn a_present_ends_a_frame_of_the_profile() {
    let profiled = crate::profiler::profiled(|| {
        let gpu = Gpu::new();
        let screen = screen(&gpu);
        gpu.image(vk::Format::R8_UNORM, 1, 1).write(&[0u8]);
        for frame in 1..=3 {
            screen.present(frame).unwrap();
        }
    });
    let counts = profiled.counts();
    assert_eq!(counts["frames_end_with"], "present");
    let frames = counts["frames"].as_array().unwrap().iter();
    assert!(
        frames
            .map(|frame| &frame["counts"]["transferred_bytes"])
            .eq(&[61, 60, 60]),
        "{counts}"
    );
    assert_eq!(profiled.slices("frame")[2]["name"], "Frame 3");
}

#[test]
fn a_present_can_be_waited_for_by_its_id() {
    let gpu = Gpu::new();
    let screen = screen(&gpu);
    assert_eq!(screen.present(7), Ok(false));
    let waiter = khr::present_wait::Device::new(&gpu.instance, &gpu.device);
    // SAFETY: the swapchain is alive.
    let outcomes = [6, 7, 8].map(|id| unsafe { waiter.wait_for_present(screen.swapchain, id, 0) });
    assert_eq!(outcomes, [Ok(()), Ok(()), Err(vk::Result::TIMEOUT)]);
}

#[test]
fn captured_frames_are_opaque_rgb_files_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let frames = folder.path().join("new folder");
    child(&[("SWIFTLET_CAPTURE", frames.to_str().unwrap())], || {
        // The child makes a folder of its own, and ends without unwinding.
        std::fs::remove_dir(&folder).unwrap();
        let gpu = Gpu::new();
        let screen = screen(&gpu);
        (0..5).for_each(|frame| assert_eq!(screen.present(frame), Ok(false)));
    });
    let mut files: Vec<_> = std::fs::read_dir(frames)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    files.sort();
    let seen: Vec<_> = files.iter().map(|file| Picture::load(file).unwrap().at(4, 2)).collect();
    assert_eq!(seen, [0, 1, 2, 3, 4].map(|frame| [frame, 2, 4, 255]));
}
