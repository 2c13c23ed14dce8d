//! An instance and a device, and the owner of all that is made on them.

use std::cell::RefCell;
use std::ffi::CStr;

use ash::{ext::debug_utils, vk};

use super::{Driver, features::FeatureChain, messages::Messages};

/// What a [`Gpu`] enables.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Turns the robustness features on.
    pub robust: bool,
    /// Enables no device extension, and so only the features of Vulkan 1.3.
    pub core_only: bool,
    /// A device extension to leave off.
    pub without: Option<&'static CStr>,
    /// Creates queue 1 of family 0 too.
    pub second_queue: bool,
}

type Destructor = Box<dyn FnOnce(&ash::Device)>;

/// A device with one queue. Dropping it destroys its objects, and panics if a driver message was left unread.
pub struct Gpu {
    /// The driver's global entry points.
    pub entry: ash::Entry,
    /// The instance, with all its extensions enabled.
    pub instance: ash::Instance,
    /// The driver's first physical device.
    pub physical: vk::PhysicalDevice,
    /// The logical device.
    pub device: ash::Device,
    /// The first queue of family 0.
    pub queue: vk::Queue,
    /// A pool for family 0 whose command buffers can be reset.
    pub command_pool: vk::CommandPool,
    pub(super) command_buffer: vk::CommandBuffer,
    pub(super) fence: vk::Fence,
    messenger: vk::DebugUtilsMessengerEXT,
    messages: Box<Messages>,
    destructors: RefCell<Vec<Destructor>>,
}

impl Default for Gpu {
    fn default() -> Self {
        Self::new()
    }
}

impl Gpu {
    /// The driver under test, with every extension and feature on except robustness.
    pub fn new() -> Self {
        Self::open(Driver::under_test(), Options::default())
    }

    /// The driver under test, with every extension and feature on.
    pub fn robust() -> Self {
        Self::open(
            Driver::under_test(),
            Options {
                robust: true,
                ..Options::default()
            },
        )
    }

    /// Opens the first device of `driver`.
    pub fn open(driver: &Driver, options: Options) -> Self {
        let entry = driver.entry.clone();
        let messages = Box::<Messages>::default();
        // SAFETY: each call gets live handles, and structures that outlive it. `messages` outlives the messenger.
        unsafe {
            let offered = entry.enumerate_instance_extension_properties(None).unwrap();
            let names: Vec<_> = offered
                .iter()
                .map(|extension| extension.extension_name.as_ptr())
                .collect();
            let version = entry
                .try_enumerate_instance_version()
                .unwrap()
                .expect("a driver beyond Vulkan 1.0");
            let application = vk::ApplicationInfo::default().api_version(version);
            let info = vk::InstanceCreateInfo::default()
                .application_info(&application)
                .enabled_extension_names(&names);
            let instance = entry.create_instance(&info, None).expect("vkCreateInstance");
            let messenger = debug_utils::Instance::new(&entry, &instance)
                .create_debug_utils_messenger(&messages.messenger_info(), None)
                .unwrap();
            let physical = instance.enumerate_physical_devices().unwrap()[0];
            let device = create_device(&instance, physical, options);
            let info = vk::CommandPoolCreateInfo::default().flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
            let command_pool = device.create_command_pool(&info, None).unwrap();
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(command_pool)
                .command_buffer_count(1);
            Self {
                queue: device.get_device_queue(0, 0),
                command_buffer: device.allocate_command_buffers(&info).unwrap()[0],
                fence: device.create_fence(&vk::FenceCreateInfo::default(), None).unwrap(),
                destructors: RefCell::default(),
                entry,
                instance,
                physical,
                device,
                command_pool,
                messenger,
                messages,
            }
        }
    }

    /// The device's Vulkan 1.0 properties.
    pub fn properties(&self) -> vk::PhysicalDeviceProperties {
        // SAFETY: the physical device belongs to the instance.
        unsafe { self.instance.get_physical_device_properties(self.physical) }
    }

    /// The commands of a device extension: `gpu.extension(ash::khr::swapchain::Device::new)`.
    pub fn extension<T>(&self, load: fn(&ash::Instance, &ash::Device) -> T) -> T {
        load(&self.instance, &self.device)
    }

    /// A device command that `ash` lacks.
    ///
    /// # Safety
    /// `F` must be the type of a pointer to it.
    pub unsafe fn command<F>(&self, name: &CStr) -> F {
        // SAFETY: the device belongs to the instance; the rest is the caller's promise.
        unsafe {
            let address = self.instance.get_device_proc_addr(self.device.handle(), name.as_ptr());
            std::mem::transmute_copy(&address.expect("the device has the command"))
        }
    }

    /// Takes the warnings and errors that this instance has received.
    pub fn messages(&self) -> Vec<String> {
        self.messages.take()
    }

    /// Takes over `handle`, to destroy it with the device: `gpu.own(event, ash::Device::destroy_event)`.
    pub fn own<T: Copy + 'static>(
        &self,
        handle: T,
        destroy: unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>),
    ) -> T {
        // SAFETY: destructors run once, newest first, when the device is idle.
        self.defer(move |device| unsafe { destroy(device, handle, None) });
        handle
    }

    /// Runs `destructor` when the `Gpu` is dropped, before those of older objects.
    pub fn defer(&self, destructor: impl FnOnce(&ash::Device) + 'static) {
        self.destructors.borrow_mut().push(Box::new(destructor));
    }

    /// Allocates host-visible, coherent memory that has a device address.
    pub fn allocate(&self, needs: vk::MemoryRequirements) -> vk::DeviceMemory {
        let wanted = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: the physical device belongs to the instance.
        let memory = unsafe { self.instance.get_physical_device_memory_properties(self.physical) };
        let fits = |&index: &u32| {
            needs.memory_type_bits >> index & 1 == 1
                && memory.memory_types[index as usize].property_flags.contains(wanted)
        };
        let index = (0..memory.memory_type_count)
            .find(fits)
            .expect("a host-visible memory type");
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index)
            .push_next(&mut flags);
        // SAFETY: the memory type is one of the device's.
        self.own(
            unsafe { self.device.allocate_memory(&info, None) }.unwrap(),
            ash::Device::free_memory,
        )
    }
}

fn create_device(instance: &ash::Instance, physical: vk::PhysicalDevice, options: Options) -> ash::Device {
    // SAFETY: only what the physical device offers is enabled, and the structures outlive the calls.
    unsafe {
        let offered = instance.enumerate_device_extension_properties(physical).unwrap();
        let enabled = offered.iter().filter(|_| !options.core_only);
        let extensions: Vec<&CStr> = enabled
            .map(|extension| extension.extension_name_as_c_str().unwrap())
            .filter(|&name| Some(name) != options.without)
            .collect();
        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let features = instance
            .get_physical_device_features(physical)
            .robust_buffer_access(options.robust);
        let chain = FeatureChain::query(instance, physical, &extensions, options.robust);
        let priorities: &[f32] = if options.second_queue { &[1.0; 2] } else { &[1.0] };
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(priorities)];
        let info = vk::DeviceCreateInfo {
            p_next: chain.head(),
            ..Default::default()
        }
        .queue_create_infos(&queues)
        .enabled_extension_names(&names)
        .enabled_features(&features);
        instance.create_device(physical, &info, None).expect("vkCreateDevice")
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: once the device is idle or lost nothing is in use, and children go before their parents.
        unsafe {
            let _lost = self.device.device_wait_idle();
            self.destructors
                .take()
                .into_iter()
                .rev()
                .for_each(|destroy| destroy(&self.device));
            self.device.destroy_fence(self.fence, None);
            self.device.destroy_command_pool(self.command_pool, None);
            self.device.destroy_device(None);
            debug_utils::Instance::new(&self.entry, &self.instance).destroy_debug_utils_messenger(self.messenger, None);
            self.instance.destroy_instance(None);
        }
        let unread = self.messages();
        assert!(
            unread.is_empty() || std::thread::panicking(),
            "unexpected driver messages: {unread:#?}"
        );
    }
}
