//! Swapchains on each window system. On Linux, every test starts a display server of its own.

mod headless;
mod other_drivers;
mod queries;
mod timing;
#[cfg(target_os = "linux")]
mod wayland;
#[cfg(windows)]
mod win32;
#[cfg(target_os = "linux")]
mod x11;

use ash::{khr, prelude::VkResult};
use swiftlet_tests::*;

const COLOR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;

/// A surface, which is destroyed on drop along with its latest swapchain.
struct Screen<'g> {
    gpu: &'g Gpu,
    surfaces: khr::surface::Instance,
    swapchains: khr::swapchain::Device,
    surface: vk::SurfaceKHR,
    swapchain: vk::SwapchainKHR,
    extent: vk::Extent2D,
}

/// What [`Screen::present`] shows at a pixel: its first three bytes.
fn pattern(frame: u8, x: u32, y: u32) -> [u8; 3] {
    [x as u8, y as u8, frame]
}

impl<'g> Screen<'g> {
    fn new(gpu: &'g Gpu, surface: vk::SurfaceKHR) -> Self {
        let surfaces = khr::surface::Instance::new(&gpu.entry, &gpu.instance);
        let swapchains = khr::swapchain::Device::new(&gpu.instance, &gpu.device);
        Self {
            gpu,
            surfaces,
            swapchains,
            surface,
            swapchain: vk::SwapchainKHR::null(),
            extent: vk::Extent2D::default(),
        }
    }

    fn capabilities(&self) -> VkResult<vk::SurfaceCapabilitiesKHR> {
        // SAFETY: the surface is alive.
        unsafe {
            self.surfaces
                .get_physical_device_surface_capabilities(self.gpu.physical, self.surface)
        }
    }

    /// Replaces the swapchain with one of three images.
    fn configure(&mut self, format: vk::Format, width: u32, height: u32) {
        self.configure_from(Default::default(), format, vk::Extent2D { width, height });
    }

    /// As [`Self::configure`], with the flags and the chain of `base`.
    fn configure_from(&mut self, base: vk::SwapchainCreateInfoKHR, format: vk::Format, extent: vk::Extent2D) {
        self.extent = extent;
        let info = base
            .surface(self.surface)
            .min_image_count(3)
            .image_format(format)
            .image_extent(self.extent)
            .image_array_layers(1)
            .image_usage(
                vk::ImageUsageFlags::TRANSFER_SRC
                    | vk::ImageUsageFlags::TRANSFER_DST
                    | vk::ImageUsageFlags::COLOR_ATTACHMENT,
            )
            .pre_transform(vk::SurfaceTransformFlagsKHR::IDENTITY)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
            .present_mode(vk::PresentModeKHR::FIFO)
            .old_swapchain(self.swapchain);
        // SAFETY: the surface is alive, and `present` leaves no work in flight.
        unsafe {
            self.swapchain = self.swapchains.create_swapchain(&info, None).unwrap();
            self.swapchains.destroy_swapchain(info.old_swapchain, None);
        }
    }

    fn acquire(&self, timeout: u64) -> VkResult<u32> {
        let device = &self.gpu.device;
        // SAFETY: the swapchain is alive and the fence is new.
        unsafe {
            let fence = self.gpu.own(
                device.create_fence(&Default::default(), None)?,
                ash::Device::destroy_fence,
            );
            let (index, _) =
                self.swapchains
                    .acquire_next_image(self.swapchain, timeout, vk::Semaphore::null(), fence)?;
            device.wait_for_fences(&[fence], true, u64::MAX).map(|()| index)
        }
    }

    /// Acquires an image and presents it as it is, after these semaphores, and returns without waiting.
    fn flip(&self, semaphores: &[vk::Semaphore], id: u64) -> VkResult<bool> {
        // SAFETY: the swapchain is alive, and each semaphore's signal has been submitted.
        unsafe {
            let fence = self.gpu.device.create_fence(&Default::default(), None)?;
            let (index, _) =
                self.swapchains
                    .acquire_next_image(self.swapchain, u64::MAX, vk::Semaphore::null(), fence)?;
            self.gpu.device.wait_for_fences(&[fence], true, u64::MAX)?;
            self.gpu.device.destroy_fence(fence, None);
            let swapchains = [self.swapchain];
            let indices = [index];
            let ids = [id];
            let mut id = vk::PresentIdKHR::default().present_ids(&ids);
            let info = vk::PresentInfoKHR::default()
                .swapchains(&swapchains)
                .image_indices(&indices);
            self.swapchains
                .queue_present(self.gpu.queue, &info.wait_semaphores(semaphores).push_next(&mut id))
        }
    }

    /// Presents the [`pattern`] with an alpha of 0 and `frame` as its id, and waits. Returns whether it was suboptimal.
    fn present(&self, frame: u8) -> VkResult<bool> {
        self.present_changes(frame, &[])
    }

    /// As [`Self::present`], telling which rectangles have changed. With none, all of the image has.
    fn present_changes(&self, frame: u8, changes: &[vk::RectLayerKHR]) -> VkResult<bool> {
        let gpu = self.gpu;
        let vk::Extent2D { width, height } = self.extent;
        let pixel = |n| pattern(frame, n % width, n / width).into_iter().chain([0]);
        let pixels = gpu.buffer(&(0..width * height).flat_map(pixel).collect::<Vec<_>>());
        let range = vk::ImageSubresourceRange::default()
            .aspect_mask(COLOR)
            .level_count(1)
            .layer_count(1);
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(COLOR).layer_count(1);
        let region = vk::BufferImageCopy::default()
            .image_subresource(layers)
            .image_extent(self.extent.into());
        let swapchains = [self.swapchain];
        let indices = [self.acquire(u64::MAX)?];
        // SAFETY: the image is acquired, and the copy has finished before it is presented.
        unsafe {
            let image = self.swapchains.get_swapchain_images(self.swapchain)?[indices[0] as usize];
            gpu.submit(|cmd| {
                cmd.transition(image, range, vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL);
                cmd.device
                    .cmd_copy_buffer_to_image(cmd.raw, pixels.handle, image, vk::ImageLayout::GENERAL, &[region]);
                cmd.transition(image, range, vk::ImageLayout::GENERAL, vk::ImageLayout::PRESENT_SRC_KHR);
            });
            let fences = [gpu.own(
                gpu.device.create_fence(&Default::default(), None)?,
                ash::Device::destroy_fence,
            )];
            let mut fence = vk::SwapchainPresentFenceInfoEXT::default().fences(&fences);
            let ids = [frame.into()];
            let mut id = vk::PresentIdKHR::default().present_ids(&ids);
            let regions = [vk::PresentRegionKHR::default().rectangles(changes)];
            let mut regions = vk::PresentRegionsKHR::default().regions(&regions);
            let info = vk::PresentInfoKHR::default()
                .push_next(&mut regions)
                .push_next(&mut id)
                .swapchains(&swapchains)
                .image_indices(&indices)
                .push_next(&mut fence);
            let outcome = self.swapchains.queue_present(gpu.queue, &info);
            gpu.device.wait_for_fences(&fences, true, u64::MAX).and(outcome)
        }
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing is in flight, and the swapchain goes before its surface.
        unsafe {
            self.swapchains.destroy_swapchain(self.swapchain, None);
            self.surfaces.destroy_surface(self.surface, None);
        }
    }
}
