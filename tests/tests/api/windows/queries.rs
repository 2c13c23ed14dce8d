//! What a program asks before it presents, and the commands for groups of devices.

use ash::ext;

use super::*;

fn headless(gpu: &Gpu) -> Screen<'_> {
    let headless = ext::headless_surface::Instance::new(&gpu.entry, &gpu.instance);
    // SAFETY: the extension is enabled.
    Screen::new(
        gpu,
        unsafe { headless.create_headless_surface(&Default::default(), None) }.unwrap(),
    )
}

#[test]
fn every_format_of_a_surface_can_be_presented() {
    let gpu = Gpu::new();
    let mut screen = headless(&gpu);
    let newer = khr::get_surface_capabilities2::Instance::new(&gpu.entry, &gpu.instance);
    let info = vk::PhysicalDeviceSurfaceInfo2KHR::default().surface(screen.surface);
    // SAFETY: the surface is alive.
    let formats = unsafe {
        assert_eq!(
            screen
                .surfaces
                .get_physical_device_surface_support(gpu.physical, 0, screen.surface),
            Ok(true)
        );
        let formats = screen
            .surfaces
            .get_physical_device_surface_formats(gpu.physical, screen.surface)
            .unwrap();
        let mut again = vec![vk::SurfaceFormat2KHR::default(); formats.len()];
        newer
            .get_physical_device_surface_formats2(gpu.physical, &info, &mut again)
            .unwrap();
        assert_eq!(Vec::from_iter(again.iter().map(|it| it.surface_format)), formats);
        formats
    };
    assert!(
        formats.iter().any(|it| it.format == vk::Format::B8G8R8A8_SRGB),
        "{formats:?}"
    );
    assert_eq!(formats[0].color_space, vk::ColorSpaceKHR::SRGB_NONLINEAR);
    assert!(
        formats
            .iter()
            .any(|it| it.color_space == vk::ColorSpaceKHR::PASS_THROUGH_EXT)
    );
    for surface_format in formats {
        let base = vk::SwapchainCreateInfoKHR::default().image_color_space(surface_format.color_space);
        screen.configure_from(base, surface_format.format, vk::Extent2D { width: 5, height: 3 });
        // This is a hint, which a surface of ordinary range may ignore.
        let metadata = [vk::HdrMetadataEXT::default().max_luminance(1000.0)];
        // SAFETY: the swapchain is alive.
        unsafe {
            gpu.extension(ext::hdr_metadata::Device::new)
                .set_hdr_metadata(&[screen.swapchain], &metadata)
        };
        assert_eq!(screen.present(1), Ok(false), "{surface_format:?}");
    }
}

#[test]
fn capabilities_name_the_present_modes_that_a_swapchain_can_switch_among() {
    let gpu = Gpu::new();
    let screen = headless(&gpu);
    let query = khr::get_surface_capabilities2::Instance::new(&gpu.entry, &gpu.instance);
    let mut mode = vk::SurfacePresentModeEXT::default().present_mode(vk::PresentModeKHR::FIFO);
    let info = vk::PhysicalDeviceSurfaceInfo2KHR::default()
        .surface(screen.surface)
        .push_next(&mut mode);
    let mut modes = [vk::PresentModeKHR::IMMEDIATE; 8];
    let mut compatible = vk::SurfacePresentModeCompatibilityEXT::default().present_modes(&mut modes);
    let mut protection = vk::SurfaceProtectedCapabilitiesKHR::default().supports_protected(true);
    let mut answer = vk::SurfaceCapabilities2KHR::default()
        .push_next(&mut compatible)
        .push_next(&mut protection);
    // SAFETY: the surface is alive, and the list has the room that is given.
    unsafe { query.get_physical_device_surface_capabilities2(gpu.physical, &info, &mut answer) }.unwrap();
    assert_eq!(
        answer.surface_capabilities.max_image_extent,
        screen.capabilities().unwrap().max_image_extent
    );
    assert_eq!(protection.supports_protected, vk::FALSE);
    let count = compatible.present_mode_count as usize;
    assert!(
        modes[..count].contains(&vk::PresentModeKHR::FIFO),
        "Vulkan requires it: {modes:?}"
    );
}

#[test]
fn the_one_device_of_the_group_presents_its_own_images() {
    let gpu = Gpu::new();
    let mut screen = headless(&gpu);
    screen.configure(vk::Format::B8G8R8A8_UNORM, 5, 3);
    let local = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
    let mut group = vk::DeviceGroupPresentCapabilitiesKHR::default();
    // SAFETY: the surface and the swapchain are alive, and the fence is new.
    unsafe {
        screen
            .swapchains
            .get_device_group_present_capabilities(&mut group)
            .unwrap();
        assert_eq!((group.modes, &group.present_mask[..2]), (local, &[1, 0][..]));
        assert_eq!(
            screen.swapchains.get_device_group_surface_present_modes(screen.surface),
            Ok(local)
        );
        let rectangles = khr::swapchain::Instance::new(&gpu.entry, &gpu.instance);
        let rectangles = rectangles
            .get_physical_device_present_rectangles(gpu.physical, screen.surface)
            .unwrap();
        assert_eq!(rectangles, [screen.capabilities().unwrap().current_extent.into()]);

        let fence = gpu.own(
            gpu.device.create_fence(&Default::default(), None).unwrap(),
            ash::Device::destroy_fence,
        );
        let info = vk::AcquireNextImageInfoKHR::default()
            .swapchain(screen.swapchain)
            .fence(fence)
            .device_mask(1);
        assert_eq!(screen.swapchains.acquire_next_image2(&info), Ok((0, false)));
        assert_eq!(gpu.device.wait_for_fences(&[fence], true, u64::MAX), Ok(()));
    }
    assert_eq!(screen.acquire(0), Ok(1));
}

#[test]
fn a_swapchain_image_can_be_drawn_to_with_several_samples() {
    /// `VkSwapchainFlagsSurfaceCapabilitiesEXT`.
    #[repr(C)]
    struct Supported(vk::StructureType, *mut std::ffi::c_void, vk::SwapchainCreateFlagsKHR);
    const MULTISAMPLED: vk::SwapchainCreateFlagsKHR = vk::SwapchainCreateFlagsKHR::from_raw(1 << 8);
    let gpu = Gpu::new();
    let mut screen = headless(&gpu);
    let mut supported = Supported(
        vk::StructureType::from_raw(1_000_616_001),
        std::ptr::null_mut(),
        Default::default(),
    );
    let mut answer = vk::SurfaceCapabilities2KHR {
        p_next: (&raw mut supported).cast(),
        ..Default::default()
    };
    let info = vk::PhysicalDeviceSurfaceInfo2KHR::default().surface(screen.surface);
    let query = khr::get_surface_capabilities2::Instance::new(&gpu.entry, &gpu.instance);
    // SAFETY: the surface is alive, and the chained structure outlives the call.
    unsafe { query.get_physical_device_surface_capabilities2(gpu.physical, &info, &mut answer) }.unwrap();
    assert!(supported.2.contains(MULTISAMPLED));

    let format = vk::Format::R8G8B8A8_UNORM;
    let base = vk::SwapchainCreateInfoKHR::default().flags(MULTISAMPLED);
    screen.configure_from(base, format, vk::Extent2D { width: 1, height: 1 });
    let index = screen.acquire(0).unwrap() as usize;
    let mut target = gpu.image(format, 1, 1);
    // SAFETY: the swapchain is alive.
    target.handle = unsafe { screen.swapchains.get_swapchain_images(screen.swapchain) }.unwrap()[index];
    let pass = Pass::new(&[target.viewed(|view| view)]);
    let one_sample =
        frag("layout(location = 0) out vec4 color; void main() { color = vec4(gl_SampleID == 0 ? 0.8 : 0); }");
    let mut state = Graphics::new(&pass, &[&fullscreen(), &one_sample]);
    state.multisample.rasterization_samples = vk::SampleCountFlags::TYPE_4;
    let pipeline = gpu.graphics(&state, gpu.bindings(&[]));
    let mut samples = vk::MultisampledRenderToSingleSampledInfoEXT::default()
        .multisampled_render_to_single_sampled_enable(true)
        .rasterization_samples(vk::SampleCountFlags::TYPE_4);
    let colors = [pass.colors[0].info];
    let info = vk::RenderingInfo::default().render_area(pass.area()).layer_count(1);
    let info = info.color_attachments(&colors).push_next(&mut samples);
    // SAFETY: the command buffer is recording, and the image is acquired.
    gpu.submit(|cmd| unsafe {
        cmd.transition(
            target.handle,
            target.range(),
            vk::ImageLayout::UNDEFINED,
            vk::ImageLayout::GENERAL,
        );
        cmd.device.cmd_begin_rendering(cmd.raw, &info);
        cmd.bind(pipeline).draw(3, 1);
        cmd.device.cmd_end_rendering(cmd.raw);
    });
    assert_eq!(target.read::<[u8; 4]>(), [[51; 4]]);
}
