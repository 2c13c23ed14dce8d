//! `VkAllocationCallbacks` give the memory of handles, and may refuse to.

use std::alloc::Layout;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::c_void;

use ash::{ext, khr, prelude::VkResult};
use swiftlet_tests::*;
use vk::SystemAllocationScope as Scope;

const OUT_OF_MEMORY: vk::Result = vk::Result::ERROR_OUT_OF_HOST_MEMORY;

/// An allocator that gives a number of allocations, and knows those that are alive.
struct Ration {
    left: Cell<usize>,
    alive: RefCell<HashMap<*mut c_void, (Layout, Scope)>>,
}

impl Ration {
    fn new(allocations: usize) -> Self {
        Self {
            left: allocations.into(),
            alive: RefCell::default(),
        }
    }

    fn scopes(&self) -> Vec<Scope> {
        let mut scopes = Vec::from_iter(self.alive.borrow().values().map(|&(_, scope)| scope));
        scopes.sort();
        scopes
    }

    fn callbacks(&self) -> vk::AllocationCallbacks<'_> {
        vk::AllocationCallbacks::default()
            .user_data(std::ptr::from_ref(self).cast_mut().cast())
            .pfn_allocation(Some(Self::allocate))
            .pfn_reallocation(Some(Self::reallocate))
            .pfn_free(Some(Self::free))
    }

    unsafe extern "system" fn allocate(this: *mut c_void, size: usize, alignment: usize, scope: Scope) -> *mut c_void {
        // SAFETY: the user data is the ration, which outlives what it allocates.
        let this = unsafe { &*this.cast::<Self>() };
        let Some(left) = this.left.get().checked_sub(1) else {
            return std::ptr::null_mut();
        };
        this.left.set(left);
        let layout = Layout::from_size_align(size.max(1), alignment).unwrap();
        // SAFETY: the size is not zero.
        let memory = unsafe { std::alloc::alloc(layout) }.cast();
        this.alive.borrow_mut().insert(memory, (layout, scope));
        memory
    }

    extern "system" fn reallocate(_: *mut c_void, _: *mut c_void, _: usize, _: usize, _: Scope) -> *mut c_void {
        std::ptr::null_mut()
    }

    unsafe extern "system" fn free(this: *mut c_void, memory: *mut c_void) {
        // SAFETY: as above, and the memory was allocated with this layout. Overwriting it shows a use after this.
        unsafe {
            let (layout, _) = (*this.cast::<Self>()).alive.borrow_mut().remove(&memory).unwrap();
            memory.cast::<u8>().write_bytes(0xff, layout.size());
            std::alloc::dealloc(memory.cast(), layout);
        }
    }
}

/// Lets each allocation of a creation fail in turn, and checks that none leaks. Returns the scopes of all of them.
#[track_caller]
fn scopes_of<T>(
    create: impl Fn(Option<&vk::AllocationCallbacks>) -> VkResult<T>,
    destroy: impl Fn(T, Option<&vk::AllocationCallbacks>),
) -> Vec<Scope> {
    let mut allowed = 0;
    loop {
        let ration = Ration::new(allowed);
        let callbacks = ration.callbacks();
        let outcome = create(Some(&callbacks));
        let scopes = ration.scopes();
        let outcome = outcome.map(|created| destroy(created, Some(&callbacks)));
        assert_eq!(ration.scopes(), [], "with {allowed} allocations");
        match outcome {
            Ok(()) => return scopes,
            Err(code) => assert_eq!(code, OUT_OF_MEMORY),
        }
        allowed += 1;
    }
}

#[test]
fn a_refusal_fails_any_creation_and_leaks_nothing() {
    let gpu = Gpu::new();
    let device = &gpu.device;
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0; 2])];
    let device_info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    let memory_info = vk::MemoryAllocateInfo::default().allocation_size(4096);
    let headless = ext::headless_surface::Instance::new(&gpu.entry, &gpu.instance);
    let surfaces = khr::surface::Instance::new(&gpu.entry, &gpu.instance);
    // SAFETY: each object is unused, and is destroyed once, with the callbacks that it was created with.
    unsafe {
        let of_instance = scopes_of(
            |with| gpu.entry.create_instance(&Default::default(), with),
            |instance, with| instance.destroy_instance(with),
        );
        assert_eq!(of_instance, [Scope::INSTANCE; 2], "itself and its physical device");
        let of_device = scopes_of(
            |with| gpu.instance.create_device(gpu.physical, &device_info, with),
            |device, with| device.destroy_device(with),
        );
        assert_eq!(of_device, [Scope::DEVICE; 3], "itself and its queues");
        let of_objects = [
            scopes_of(
                |with| device.allocate_memory(&memory_info, with),
                |memory, with| device.free_memory(memory, with),
            ),
            scopes_of(
                |with| device.create_sampler(&Default::default(), with),
                |sampler, with| device.destroy_sampler(sampler, with),
            ),
            scopes_of(
                |with| headless.create_headless_surface(&Default::default(), with),
                |surface, with| surfaces.destroy_surface(surface, with),
            ),
        ];
        assert_eq!(of_objects, [[Scope::OBJECT]; 3]);
    }
}

#[test]
fn objects_use_the_callbacks_of_their_device_and_command_buffers_those_of_their_pool() {
    let gpu = Gpu::new();
    let [of_device, of_pool] = [usize::MAX, 3].map(Ration::new);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    // SAFETY: each object is unused, and is destroyed once, with the callbacks that it was created with.
    unsafe {
        let device = gpu
            .instance
            .create_device(gpu.physical, &info, Some(&of_device.callbacks()));
        let device = device.unwrap();
        let event = device.create_event(&Default::default(), None).unwrap();
        // Another device has no part in them.
        gpu.sampler(Default::default());
        let pool = device.create_command_pool(&Default::default(), Some(&of_pool.callbacks()));
        let buffers = vk::CommandBufferAllocateInfo::default().command_pool(pool.unwrap());
        assert!(
            device
                .allocate_command_buffers(&buffers.command_buffer_count(1))
                .is_ok()
        );
        assert_eq!(
            device.allocate_command_buffers(&buffers.command_buffer_count(2)),
            Err(OUT_OF_MEMORY)
        );
        assert_eq!(of_pool.scopes(), [Scope::OBJECT; 2], "itself and one command buffer");
        assert_eq!(of_device.scopes(), [Scope::OBJECT, Scope::DEVICE, Scope::DEVICE]);
        device.destroy_command_pool(pool.unwrap(), Some(&of_pool.callbacks()));
        device.destroy_event(event, None);
        device.destroy_device(Some(&of_device.callbacks()));
    }
    assert_eq!([of_device.scopes(), of_pool.scopes()], [[]; 2]);
}

#[test]
fn of_several_pipelines_those_that_got_memory_work() {
    let gpu = Gpu::new();
    let number = gpu.buffer(&[20u32]);
    let bindings = gpu.bindings(&[number.storage()]);
    let shader = comp("layout(binding = 0) buffer B { uint n; }; void main() { n += 3; }");
    let mut module = vk::ShaderModuleCreateInfo::default().code(&shader.words);
    let stage = vk::PipelineShaderStageCreateInfo::default()
        .stage(shader.stage)
        .name(&shader.entry)
        .push_next(&mut module);
    let info = vk::ComputePipelineCreateInfo::default()
        .stage(stage)
        .layout(bindings.layout);
    let ration = Ration::new(1);
    let callbacks = ration.callbacks();
    // SAFETY: the descriptions outlive the call.
    let outcome = unsafe {
        gpu.device
            .create_compute_pipelines(vk::PipelineCache::null(), &[info; 2], Some(&callbacks))
    };
    let (handles, code) = outcome.unwrap_err();
    assert_eq!((handles[1], code), (vk::Pipeline::null(), OUT_OF_MEMORY));
    let pipeline = Pipeline {
        handle: handles[0],
        bind_point: vk::PipelineBindPoint::COMPUTE,
        bindings,
    };
    gpu.submit(|cmd| cmd.bind(pipeline).dispatch([1; 3]));
    assert_eq!(number.read::<u32>(), [23]);
    // SAFETY: the pipeline is no longer in use.
    unsafe { gpu.device.destroy_pipeline(handles[0], Some(&callbacks)) };
    assert_eq!(
        ration.scopes(),
        [],
        "although a command buffer still refers to the pipeline"
    );
}
