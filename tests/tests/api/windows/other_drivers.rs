//! What the loader asks of us when another driver is installed too.

use ash::vk::Handle;

use super::*;

/// The loader offers what any driver offers. Programs would then hand a null surface to drivers that crash on it.
#[test]
fn surfaceless_queries_are_not_offered() {
    // SAFETY: the call has no requirements.
    let offered = unsafe { Driver::under_test().entry.enumerate_instance_extension_properties(None) }.unwrap();
    let offers = |name| {
        offered
            .iter()
            .any(|extension| extension.extension_name_as_c_str() == Ok(name))
    };
    assert!(offers(khr::surface::NAME) && !offers(ash::google::surfaceless_query::NAME));
}

#[test]
fn a_surface_that_is_not_ours_is_unsupported_and_never_read() {
    let gpu = Gpu::new();
    let swapchains = khr::swapchain::Instance::new(&gpu.entry, &gpu.instance);
    // Nothing is mapped at these addresses.
    for surface in [0, 64].map(vk::SurfaceKHR::from_raw) {
        let screen = Screen::new(&gpu, surface);
        let surfaces = &screen.surfaces;
        let physical = gpu.physical;
        assert!(screen.capabilities().is_ok());
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(surface)
            .min_image_count(2)
            .image_format(vk::Format::B8G8R8A8_UNORM)
            .image_extent(vk::Extent2D { width: 1, height: 1 })
            .image_array_layers(1);
        // SAFETY: the driver promises to take any handle for a surface.
        unsafe {
            assert_eq!(
                surfaces.get_physical_device_surface_support(physical, 0, surface),
                Ok(false)
            );
            assert!(surfaces.get_physical_device_surface_formats(physical, surface).is_ok());
            assert!(
                surfaces
                    .get_physical_device_surface_present_modes(physical, surface)
                    .is_ok()
            );
            assert!(
                swapchains
                    .get_physical_device_present_rectangles(physical, surface)
                    .is_ok()
            );
            assert_eq!(
                screen.swapchains.create_swapchain(&info, None),
                Err(vk::Result::ERROR_SURFACE_LOST_KHR)
            );
        }
        assert!(gpu.messages()[0].contains("not made by Swiftlet"));
    }
}

/// The loader fails the program's call if any one driver cannot make the surface.
#[cfg(target_os = "linux")]
#[test]
fn a_window_that_we_cannot_reach_still_gets_a_surface() {
    let gpu = Gpu::new();
    let xcb = khr::xcb_surface::Instance::new(&gpu.entry, &gpu.instance);
    // SAFETY: the driver checks for a null connection.
    unsafe {
        let screen = Screen::new(&gpu, xcb.create_xcb_surface(&Default::default(), None).unwrap());
        assert!(gpu.messages().is_empty());
        assert_eq!(
            screen
                .surfaces
                .get_physical_device_surface_support(gpu.physical, 0, screen.surface),
            Ok(false)
        );
    }
    assert!(gpu.messages()[0].contains("the X connection is null"));
}
