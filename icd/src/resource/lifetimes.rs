//! What the sanitizer, if it is on, is told of the lives and the names of buffers, images, views and memory.

use std::sync::Arc;

use ash::vk::{self, Handle};
use device::Device;
use device::memory::Memory;
use device::sanitizer::Registry;

use crate::abi::handle::GivenUp;
use crate::abi::{Allocator, Chain, Object};

/// A handle whose object the sanitizer follows.
pub trait Followed: Object {
    /// Tells the sanitizer that the program gives the object up.
    fn end(registry: &Registry, object: Arc<Self::Target>);
}

impl Followed for vk::Buffer {
    fn end(registry: &Registry, buffer: Arc<Self::Target>) {
        registry.destroy_buffer(buffer);
    }
}

impl Followed for vk::BufferView {
    fn end(registry: &Registry, view: Arc<Self::Target>) {
        registry.destroy_buffer_view(view.clone(), &view.buffer, view.descriptor);
    }
}

impl Followed for vk::Image {
    fn end(registry: &Registry, image: Arc<Self::Target>) {
        registry.destroy_image(image);
    }
}

impl Followed for vk::ImageView {
    fn end(registry: &Registry, view: Arc<Self::Target>) {
        registry.destroy_image_view(view);
    }
}

impl Followed for vk::DeviceMemory {
    fn end(registry: &Registry, memory: Arc<Self::Target>) {
        registry.free_memory(&memory);
    }
}

/// A handle for memory that has just been allocated or imported.
pub(super) fn create_memory(device: &Device, info: &vk::MemoryAllocateInfo, memory: Memory) -> vk::DeviceMemory {
    let memory = Arc::new(memory);
    let handle = Object::create(memory.clone());
    if let Some(registry) = device.registry() {
        // SAFETY: valid usage.
        let flags = unsafe { info.find::<vk::MemoryAllocateFlagsInfo>() }.map_or(0, |info| info.flags.as_raw());
        if flags & vulkanalia_sys::MemoryAllocateFlags::ZERO_INITIALIZE_EXT.bits() == 0 {
            registry.add_undefined_memory(&memory);
        }
    }
    handle
}

/// As [`crate::abi::handle::destroy`], for a handle that is [`Followed`].
pub(super) fn destroy<H: Followed>(device: &Device, handle: GivenUp<H>, _: Allocator) {
    if let Some(registry) = device.registry()
        && let Some(object) = handle.object()
    {
        H::end(registry, object);
    }
    handle.destroy();
}

/// Gives an object the name that reports use, if it is of a type that they mention.
///
/// # Safety
/// The handle must be a live one of this type.
pub unsafe fn set_name(registry: &Registry, ty: vk::ObjectType, handle: u64, name: Option<String>) {
    // SAFETY: the caller's promise.
    unsafe {
        match ty {
            vk::ObjectType::BUFFER => registry.set_name(vk::Buffer::from_raw(handle).get(), name),
            vk::ObjectType::BUFFER_VIEW => registry.set_name(vk::BufferView::from_raw(handle).get(), name),
            vk::ObjectType::IMAGE => registry.set_name(vk::Image::from_raw(handle).get(), name),
            vk::ObjectType::IMAGE_VIEW => registry.set_name(vk::ImageView::from_raw(handle).get(), name),
            vk::ObjectType::DEVICE_MEMORY => registry.set_name(vk::DeviceMemory::from_raw(handle).get(), name),
            _ => {}
        }
    }
}
