//! When frames are shown: ids that can be waited for, wanted times, and the mode that takes the latest frame.

use std::ffi::c_void;

use ash::google;

use super::headless::screen;
use super::*;

/// Acquires an image and presents it as it is, with one more structure in the chain.
fn present_with<T>(screen: &Screen, more: &T) {
    let swapchains = [screen.swapchain];
    let indices = [screen.acquire(u64::MAX).unwrap()];
    let mut info = vk::PresentInfoKHR::default()
        .swapchains(&swapchains)
        .image_indices(&indices);
    info.p_next = std::ptr::from_ref(more).cast::<c_void>();
    // SAFETY: the image is acquired, and the structures outlive the call.
    unsafe {
        assert_eq!(screen.swapchains.queue_present(screen.gpu.queue, &info), Ok(false));
        screen.gpu.device.queue_wait_idle(screen.gpu.queue).unwrap();
    }
}

/// The time on the clock that frames go by.
fn now(gpu: &Gpu) -> u64 {
    let clocks = gpu.extension(khr::calibrated_timestamps::Device::new);
    let info = vk::CalibratedTimestampInfoKHR::default().time_domain(vk::TimeDomainKHR::DEVICE);
    // SAFETY: every device has this time domain.
    unsafe { clocks.get_calibrated_timestamps(&[info]) }.unwrap().0[0]
}

#[test]
fn the_second_form_of_ids_can_be_waited_for_in_the_mode_of_the_latest_frame() {
    let gpu = Gpu::new();
    let screen = screen(&gpu);
    let mut waits = registry::SurfaceCapabilitiesPresentWait2KHR::default();
    let mut ids = registry::SurfaceCapabilitiesPresentId2KHR {
        next: (&raw mut waits).cast(),
        ..Default::default()
    };
    let mut capabilities = vk::SurfaceCapabilities2KHR {
        p_next: (&raw mut ids).cast(),
        ..Default::default()
    };
    let surface = vk::PhysicalDeviceSurfaceInfo2KHR::default().surface(screen.surface);
    let query = khr::get_surface_capabilities2::Instance::new(&gpu.entry, &gpu.instance);
    // SAFETY: the surface is alive, and the chained structures outlive the call.
    let modes = unsafe {
        query
            .get_physical_device_surface_capabilities2(gpu.physical, &surface, &mut capabilities)
            .unwrap();
        screen
            .surfaces
            .get_physical_device_surface_present_modes(gpu.physical, screen.surface)
            .unwrap()
    };
    assert_eq!(
        [ids.present_id2_supported, waits.present_wait2_supported],
        [vk::TRUE; 2]
    );
    let latest = [vk::PresentModeKHR::from_raw(
        registry::PresentModeKHR::FIFO_LATEST_READY.as_raw(),
    )];
    assert!(modes.contains(&latest[0]), "{modes:?}");

    let mode = vk::SwapchainPresentModeInfoEXT::default().present_modes(&latest);
    let id = registry::PresentId2KHR {
        next: (&raw const mode).cast(),
        swapchain_count: 1,
        present_ids: &7,
        ..Default::default()
    };
    present_with(&screen, &id);
    let outcomes = [7, 8].map(|present_id| {
        let info = registry::PresentWait2InfoKHR {
            present_id,
            ..Default::default()
        };
        // SAFETY: the type is the command's, and the swapchain is alive.
        unsafe {
            let wait: registry::PFN_vkWaitForPresent2KHR = gpu.command(c"vkWaitForPresent2KHR");
            wait(in_registry(gpu.device.handle()), in_registry(screen.swapchain), &info)
        }
    });
    assert_eq!(outcomes, [registry::Result::SUCCESS, registry::Result::TIMEOUT]);
}

#[test]
fn a_frame_is_shown_no_sooner_than_wanted_and_reported_once() {
    let gpu = Gpu::new();
    let screen = screen(&gpu);
    let timing = gpu.extension(google::display_timing::Device::new);
    // SAFETY: the swapchain is alive.
    let refresh = unsafe { timing.get_refresh_cycle_duration(screen.swapchain) }.unwrap();
    let start = now(&gpu);
    let wanted = [(1, 0), (2, start + 3 * refresh.refresh_duration)];
    for (present_id, desired_present_time) in wanted {
        let times = [vk::PresentTimeGOOGLE {
            present_id,
            desired_present_time,
        }];
        present_with(&screen, &vk::PresentTimesInfoGOOGLE::default().times(&times));
    }
    let end = now(&gpu);
    // SAFETY: the swapchain is alive.
    let [past, again] = [(); 2].map(|()| unsafe { timing.get_past_presentation_timing(screen.swapchain) }.unwrap());
    assert_eq!(
        Vec::from_iter(past.iter().map(|frame| (frame.present_id, frame.desired_present_time))),
        wanted
    );
    for frame in past {
        let actual = frame.actual_present_time;
        assert!(
            [start, frame.earliest_present_time, actual, end].is_sorted(),
            "{frame:?}"
        );
        assert!(actual >= frame.desired_present_time, "{frame:?}");
    }
    assert!(again.is_empty() && refresh.refresh_duration > 0);
}

#[test]
fn a_fixed_clock_shows_each_frame_at_the_first_refresh_that_it_allows() {
    const REFRESH: u64 = 16_666_666;
    child(&[("SWIFTLET_CLOCK", "fixed")], || {
        let gpu = Gpu::new();
        let screen = screen(&gpu);
        // The clock starts at one second, just after refresh 60, and no frame waits for longer than another.
        for desired_present_time in [0, 0, 70 * REFRESH - 5, u64::MAX] {
            let times = [vk::PresentTimeGOOGLE::default().desired_present_time(desired_present_time)];
            present_with(&screen, &vk::PresentTimesInfoGOOGLE::default().times(&times));
        }
        let timing = gpu.extension(google::display_timing::Device::new);
        // SAFETY: the swapchain is alive.
        let past = unsafe { timing.get_past_presentation_timing(screen.swapchain) }.unwrap();
        let times = Vec::from_iter(past.iter().map(|frame| frame.actual_present_time));
        assert_eq!(times, [61, 62, 70, 131].map(|refresh| refresh * REFRESH));
    });
}
