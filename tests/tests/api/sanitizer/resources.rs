//! Named buffers and images whose memory is not mapped, and which a test destroys when it likes.

use std::ffi::CString;

use swiftlet_tests::*;

pub const RGBA: vk::Format = vk::Format::R8G8B8A8_UNORM;

pub fn name(gpu: &Gpu, handle: impl vk::Handle, name: &str) {
    let name = CString::new(name).unwrap();
    let info = vk::DebugUtilsObjectNameInfoEXT::default()
        .object_handle(handle)
        .object_name(&name);
    let debug = gpu.extension(ash::ext::debug_utils::Device::new);
    // SAFETY: the object is alive.
    unsafe { debug.set_debug_utils_object_name(&info) }.unwrap();
}

/// Memory named "heap".
pub fn allocate(gpu: &Gpu, info: vk::MemoryAllocateInfo) -> vk::DeviceMemory {
    // SAFETY: the memory type is the device's first.
    let memory = unsafe { gpu.device.allocate_memory(&info, None) }.unwrap();
    name(gpu, memory, "heap");
    memory
}

pub fn sized(size: u64) -> vk::MemoryAllocateInfo<'static> {
    vk::MemoryAllocateInfo::default().allocation_size(size)
}

/// A buffer at the start of some memory. It cannot be read or written through the harness's mapping.
pub fn buffer_in<'g>(gpu: &'g Gpu, memory: vk::DeviceMemory, size: usize, label: &str) -> Buffer<'g> {
    let usage = vk::BufferUsageFlags::from_raw(0x1ff) | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
    let info = vk::BufferCreateInfo::default().size(size as u64).usage(usage);
    let mut buffer = gpu.zeroed(4);
    // SAFETY: the new buffer is bound once, to memory that is large enough.
    unsafe {
        buffer.handle = gpu.device.create_buffer(&info, None).unwrap();
        gpu.device.bind_buffer_memory(buffer.handle, memory, 0).unwrap();
    }
    buffer.memory = memory;
    name(gpu, buffer.handle, label);
    buffer
}

/// A buffer that nothing has written, in memory of its own.
pub fn unwritten<'g>(gpu: &'g Gpu, size: usize, label: &str) -> Buffer<'g> {
    let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
    buffer_in(
        gpu,
        allocate(gpu, sized(size as u64).push_next(&mut flags)),
        size,
        label,
    )
}

/// Destroys a buffer from this module, and frees its memory.
pub fn release(device: &ash::Device, buffer: vk::Buffer, memory: vk::DeviceMemory) {
    // SAFETY: both are alive. Work that still uses them is the planted bug, which runs only under the sanitizer.
    unsafe {
        device.destroy_buffer(buffer, None);
        device.free_memory(memory, None);
    }
}

/// Has a buffer from this module go with the device.
pub fn kept<'g>(gpu: &Gpu, buffer: Buffer<'g>) -> Buffer<'g> {
    let (handle, memory) = (buffer.handle, buffer.memory);
    gpu.defer(move |device| release(device, handle, memory));
    buffer
}

pub fn fill(cmd: &Cmd<'_>, buffer: Buffer<'_>, offset: u64, size: u64) {
    // SAFETY: recording.
    unsafe { cmd.device.cmd_fill_buffer(cmd.raw, buffer.handle, offset, size, 0) };
    cmd.barrier();
}

/// Copies the first 16 bytes.
pub fn copy(cmd: &Cmd<'_>, from: Buffer<'_>, to: Buffer<'_>) {
    let region = vk::BufferCopy::default().size(16);
    // SAFETY: recording.
    unsafe { cmd.device.cmd_copy_buffer(cmd.raw, from.handle, to.handle, &[region]) };
}

/// Records a use of a buffer.
pub type BufferUse<'a> = Box<dyn Fn(&Cmd<'_>, Buffer<'_>) + 'a>;

/// Each command that reads a buffer, with how a report of it goes on after the kind of fault.
pub fn readers(gpu: &Gpu) -> Vec<(&'static str, BufferUse<'_>)> {
    let pass = Pass::new(&[gpu.image(RGBA, 4, 4)]);
    let placed = vert("layout(location = 0) in vec4 place; void main() { gl_Position = place; }");
    let state = Graphics::new(&pass, &[&placed]).vertex_buffer(16, &[(vk::Format::R32G32B32A32_SFLOAT, 0)]);
    let pipeline = gpu.graphics(&state, gpu.bindings(&[]));
    gpu.name(pipeline, c"mesh");
    let sound = gpu.zeroed(64);
    let drawing = |draw: fn(&Cmd<'_>, Buffer<'_>)| -> BufferUse<'_> {
        let pass = pass.clone();
        Box::new(move |cmd, buffer| cmd.render(&pass, || draw(cmd.bind(pipeline).vertices(&[sound]), buffer)))
    };
    vec![
        (
            ": a transfer reads from",
            Box::new(move |cmd, buffer| copy(cmd, buffer, sound)),
        ),
        (
            " in pipeline \"mesh\": a draw reads vertices from",
            drawing(|cmd, buffer| cmd.vertices(&[buffer]).draw(3, 1)),
        ),
        (
            " in pipeline \"mesh\": a draw reads indices from",
            drawing(|cmd, buffer| cmd.indices(buffer, vk::IndexType::UINT16).draw_indexed(3, 1)),
        ),
        (
            ": an indirect command reads its arguments from",
            // SAFETY: recording.
            drawing(|cmd, buffer| unsafe { cmd.device.cmd_draw_indirect(cmd.raw, buffer.handle, 0, 1, 16) }),
        ),
    ]
}
