//! `VkSwapchainKHR`: its images, and who has each.
//!
//! An image is free, acquired by the application, or queued to be shown. Showing copies it, so it is free again at
//! once, and an acquisition's semaphore and fence can always be signalled on the spot.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;
use device::clock::FixedClock;
use device::image::{Image, ImageInfo};
use device::memory::Memory;
use device::sync::{Fence, Semaphore};
use device::{Device, Error, Result};
use parking_lot::Mutex;
use vulkanalia_sys::PresentWait2InfoKHR;

use super::frame::{Frame, Order};
use super::surface::FORMATS;
use super::{Presenter, capture, registry, timing};
use crate::abi::{Allocator, Object, entry_points, enumerate, object, slice};
use crate::logical_device::LogicalDevice;

entry_points! {
    PFN_vkCreateSwapchainKHR => create ["VK_KHR_swapchain"];
    PFN_vkDestroySwapchainKHR => destroy ["VK_KHR_swapchain"];
    PFN_vkGetSwapchainImagesKHR => get_images ["VK_KHR_swapchain"];
    PFN_vkAcquireNextImageKHR => acquire ["VK_KHR_swapchain"];
    PFN_vkAcquireNextImage2KHR => acquire2 ["VK_KHR_swapchain", "VK_KHR_device_group"];
    PFN_vkReleaseSwapchainImagesEXT => release ["VK_EXT_swapchain_maintenance1", "VK_KHR_swapchain_maintenance1"];
    PFN_vkWaitForPresentKHR => wait_for_present ["VK_KHR_present_wait"];
    PFN_vkWaitForPresent2KHR => wait_for_present2 ["VK_KHR_present_wait2"];
    PFN_vkGetRefreshCycleDurationGOOGLE => refresh_duration ["VK_GOOGLE_display_timing"];
    PFN_vkGetPastPresentationTimingGOOGLE => past_timing ["VK_GOOGLE_display_timing"];
}

const COLOR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;

/// What a `VkSwapchainKHR` stands for.
pub struct Swapchain {
    surface: vk::SurfaceKHR,
    /// What [`super::Window::presents_in_call`] says.
    pub(super) presents_in_call: bool,
    pub(super) extent: vk::Extent2D,
    order: Order,
    opaque: bool,
    slots: Vec<Slot>,
    /// Taken when the swapchain is destroyed, after which the window system may be gone.
    presenter: Mutex<Option<Box<dyn Presenter>>>,
    state: Mutex<State>,
}

object!(vk::SwapchainKHR => Swapchain);

struct Slot {
    handle: vk::Image,
    image: Arc<Image>,
    memory: Memory,
}

impl Drop for Slot {
    fn drop(&mut self) {
        // SAFETY: the handle was made for this slot, and applications do not destroy swapchain images.
        unsafe { self.handle.destroy() }
    }
}

#[derive(Default)]
struct State {
    free: VecDeque<u32>,
    acquired: Vec<u32>,
    /// Presentations that are queued.
    queued: usize,
    mode: vk::PresentModeKHR,
    /// The id of the latest frame shown; `None` before the first frame.
    shown: Option<u64>,
    history: timing::History,
    /// Why no more images can be acquired.
    failure: Option<vk::Result>,
}

impl State {
    fn give_up(&mut self, index: u32) -> Result<()> {
        let position = self.acquired.iter().position(|&each| each == index);
        self.acquired
            .remove(position.ok_or_else(|| Error::invalid(format!("swapchain image {index} is not acquired")))?);
        Ok(())
    }
}

/// What the application says about one frame.
pub(super) struct Request {
    pub index: u32,
    pub id: u64,
    /// The rows that changed.
    pub changed: std::ops::Range<u32>,
    pub mode: Option<vk::PresentModeKHR>,
    pub time: Option<vk::PresentTimeGOOGLE>,
}

impl Swapchain {
    /// The memory of an image, which other images can be bound to.
    pub fn memory(&self, index: u32) -> Result<&Memory> {
        let slot = self.slots.get(index as usize);
        slot.map(|slot| &slot.memory)
            .ok_or_else(|| Error::invalid(format!("the swapchain has no image {index}")))
    }

    /// Takes an image back from the application. [`Self::show`] must follow.
    pub(super) fn enqueue(&self, index: u32) -> Result<()> {
        let mut state = self.state.lock();
        state.give_up(index)?;
        state.queued += 1;
        Ok(())
    }

    /// Gives a frame its time on a fixed clock. That is known at once, so the request has no time left to wait for.
    pub(super) fn time_by(&self, clock: &FixedClock, request: &mut Request) {
        let timing = timing::show_on_fixed_clock(clock, request.time.unwrap_or_default());
        if request.time.take().is_some() {
            self.state.lock().history.add(timing);
        }
    }

    /// The number of frames that are yet to be shown.
    pub(super) fn queued(&self) -> usize {
        self.state.lock().queued
    }

    /// How a presentation turns out, as far as is known now.
    pub(super) fn status(&self) -> Result<vk::Result> {
        match self.state.lock().failure {
            Some(vk::Result::ERROR_OUT_OF_DATE_KHR) | None => {}
            Some(code) => return Err(code.into()),
        }
        let resized = registry::window(self.surface)?
            .extent()?
            .is_some_and(|extent| extent != self.extent);
        Ok(if resized {
            vk::Result::SUBOPTIMAL_KHR
        } else {
            vk::Result::SUCCESS
        })
    }

    /// Shows a queued image whose rendering has finished, and frees it.
    pub(super) fn show(&self, device: &Device, request: Request) {
        let mut state = self.state.lock();
        state.mode = request.mode.unwrap_or(state.mode);
        let mode = state.mode;
        let changed = if state.shown.is_some() {
            request.changed
        } else {
            0..self.extent.height
        };
        drop(state);
        let texels = self.slots[request.index as usize].image.surface(COLOR, 0, 0);
        let pitch = texels.row_pitch as usize;
        let size = pitch * (self.extent.height as usize - 1) + self.extent.width as usize * 4;
        // SAFETY: the slot owns these bytes, and nothing may write to an image while it is queued.
        let pixels = unsafe { std::slice::from_raw_parts(texels.address as *const u8, size) };
        let frame = Frame {
            pixels,
            pitch,
            extent: self.extent,
            order: self.order,
            opaque: self.opaque,
            changed,
            mode,
        };
        capture::offer(&device.settings.capture, &frame);
        let mut failure = None;
        let timing = timing::show_on_time(request.time.unwrap_or_default(), || {
            if let Some(presenter) = self.presenter.lock().as_mut() {
                failure = presenter.show(&frame).err().map(|error| error.report());
            }
        });
        let mut state = self.state.lock();
        if request.time.is_some() && failure.is_none() {
            state.history.add(timing);
        }
        state.failure = failure.or(state.failure);
        state.shown = state.shown.max(Some(request.id));
        state.free.push_back(request.index);
        state.queued -= 1;
    }
}

fn create(
    device: &LogicalDevice,
    info: &vk::SwapchainCreateInfoKHR,
    _: Allocator,
    out: &mut vk::SwapchainKHR,
) -> Result<()> {
    let refuse = |reason| Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, reason);
    // SAFETY: valid usage: the old swapchain is null or alive.
    if let Some(old) = unsafe { info.old_swapchain.try_get() } {
        old.state
            .lock()
            .failure
            .get_or_insert(vk::Result::ERROR_OUT_OF_DATE_KHR);
    }
    let window = registry::window(info.surface)?;
    let known = FORMATS.into_iter().find(|(format, _)| *format == info.image_format);
    let (format, order) = known.ok_or_else(|| refuse(format!("a swapchain cannot have {:?}", info.image_format)))?;
    if let Some(folder) = &device.device.settings.capture.folder {
        std::fs::create_dir_all(folder)
            .map_err(|error| refuse(format!("SWIFTLET_CAPTURE: cannot make {folder:?}: {error}")))?;
    }
    let mut description = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(format)
        .extent(info.image_extent.into())
        .mip_levels(1)
        .array_layers(info.image_array_layers)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(info.image_usage);
    if info.flags.contains(vk::SwapchainCreateFlagsKHR::MUTABLE_FORMAT) {
        description.flags = vk::ImageCreateFlags::MUTABLE_FORMAT | vk::ImageCreateFlags::EXTENDED_USAGE;
    }
    let description = ImageInfo::new(&description)?;
    let slot = |_| {
        let image = Arc::new(Image::new(description));
        let memory = Memory::allocate(&device.heap, image.memory_size(COLOR))?;
        image.bind(COLOR, memory.address() as u64);
        Ok(Slot {
            handle: Object::create_unasked(image.clone()),
            image,
            memory,
        })
    };
    let extent = info.image_extent;
    let opaque = info.composite_alpha == vk::CompositeAlphaFlagsKHR::OPAQUE;
    let swapchain = Arc::new(Swapchain {
        slots: (0..info.min_image_count).map(slot).collect::<Result<_>>()?,
        presenter: Mutex::new(Some(window.presenter(extent, opaque)?)),
        state: Mutex::new(State {
            free: (0..info.min_image_count).collect(),
            mode: info.present_mode,
            ..State::default()
        }),
        surface: info.surface,
        presents_in_call: window.presents_in_call(),
        extent,
        order,
        opaque,
    });
    *out = Object::create(swapchain.clone());
    if let Some(registry) = device.device.registry() {
        for slot in &swapchain.slots {
            registry.add_undefined_memory(&slot.memory);
            registry.add_image(&slot.image, COLOR, Some(&slot.memory));
        }
    }
    Ok(())
}

fn destroy(device: &Device, handle: vk::SwapchainKHR, _: Allocator) {
    // SAFETY: valid usage: the handle is null or alive.
    let Some(swapchain) = (unsafe { handle.try_get() }) else {
        return;
    };
    // A lost device shows nothing more, so there is nothing to wait for.
    let _lost = device.wait_until(None, || swapchain.queued() == 0);
    swapchain.presenter.lock().take();
    if let Some(registry) = device.registry() {
        for slot in &swapchain.slots {
            registry.destroy_image(slot.image.clone());
            registry.free_memory(&slot.memory);
        }
    }
    // SAFETY: valid usage: the application gives the handle up.
    unsafe { handle.destroy() }
}

fn get_images(_: vk::Device, swapchain: &Swapchain, count: &mut u32, out: *mut vk::Image) -> vk::Result {
    // SAFETY: valid usage: `out` has room for `count`.
    unsafe { enumerate(swapchain.slots.iter().map(|slot| slot.handle), count, out) }
}

/// Waits up to `timeout` nanoseconds until `done`. `false` if the time ran out.
fn wait(device: &Device, swapchain: &Swapchain, timeout: u64, done: impl Fn(&State) -> bool) -> Result<bool> {
    let deadline = Instant::now()
        .checked_add(Duration::from_nanos(timeout))
        .filter(|_| timeout != u64::MAX);
    device.wait_until(deadline, || done(&swapchain.state.lock()))
}

fn acquire(
    device: &Arc<Device>,
    swapchain: &Swapchain,
    timeout: u64,
    semaphore: Option<&Semaphore>,
    fence: Option<&Fence>,
    out: &mut u32,
) -> Result<vk::Result> {
    wait(device, swapchain, timeout, |state| {
        !state.free.is_empty() || state.failure.is_some()
    })?;
    let mut state = swapchain.state.lock();
    if let Some(code) = state.failure {
        return Err(code.into());
    }
    let Some(index) = state.free.pop_front() else {
        return Ok(if timeout == 0 {
            vk::Result::NOT_READY
        } else {
            vk::Result::TIMEOUT
        });
    };
    state.acquired.push(index);
    drop(state);
    *out = index;
    let points = [
        semaphore.map(|semaphore| semaphore.signal_point(0)),
        fence.map(Fence::point),
    ];
    points.iter().flatten().for_each(|point| device.signal(point));
    Ok(vk::Result::SUCCESS)
}

fn acquire2(device: &Arc<Device>, info: &vk::AcquireNextImageInfoKHR, out: &mut u32) -> Result<vk::Result> {
    // SAFETY: valid usage: the swapchain is alive, and the others are null or alive.
    let (swapchain, semaphore, fence) =
        unsafe { (info.swapchain.get(), info.semaphore.try_get(), info.fence.try_get()) };
    acquire(device, swapchain, info.timeout, semaphore, fence, out)
}

fn release(_: vk::Device, info: &vk::ReleaseSwapchainImagesInfoEXT) -> Result<()> {
    // SAFETY: valid usage: the swapchain is alive, and the array has its count.
    let (swapchain, indices) = unsafe {
        (
            info.swapchain.get(),
            slice(info.p_image_indices, info.image_index_count),
        )
    };
    let mut state = swapchain.state.lock();
    indices
        .iter()
        .try_for_each(|&index| state.give_up(index).map(|()| state.free.push_back(index)))
}

fn wait_for_present(device: &Device, swapchain: &Swapchain, id: u64, timeout: u64) -> Result<vk::Result> {
    wait(device, swapchain, timeout, |state| {
        state.shown >= Some(id) || state.failure.is_some() && state.queued == 0
    })?;
    let state = swapchain.state.lock();
    match state.failure {
        _ if state.shown >= Some(id) => Ok(vk::Result::SUCCESS),
        Some(code) => Err(code.into()),
        None => Ok(vk::Result::TIMEOUT),
    }
}

fn wait_for_present2(device: &Device, swapchain: &Swapchain, info: &PresentWait2InfoKHR) -> Result<vk::Result> {
    wait_for_present(device, swapchain, info.present_id, info.timeout)
}

fn refresh_duration(_: vk::Device, _: vk::SwapchainKHR, out: &mut vk::RefreshCycleDurationGOOGLE) {
    out.refresh_duration = timing::REFRESH_DURATION;
}

fn past_timing(
    _: vk::Device,
    swapchain: &Swapchain,
    count: &mut u32,
    out: *mut vk::PastPresentationTimingGOOGLE,
) -> vk::Result {
    // SAFETY: valid usage: `out` is null or has room for `count`.
    unsafe { swapchain.state.lock().history.report(count, out) }
}
