//! New memory, and memory that is not coherent.

use swiftlet_tests::*;

use super::{Bug, assert_catches, assert_spares};

/// Several pages, and a last one in part.
const WORDS: usize = 2500;
const ATOM: u64 = 64;

/// A buffer in the first type of memory that the host can see, as a program that asks for no more gets.
struct Staging<'g> {
    gpu: &'g Gpu,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
}

impl<'g> Staging<'g> {
    fn new(gpu: &'g Gpu, flags: vk::MemoryAllocateFlags) -> Self {
        let device = &gpu.device;
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(4 * WORDS as u64).usage(usage);
        // SAFETY: the new buffer is bound once, to new memory that meets its requirements.
        unsafe {
            let buffer = gpu.own(device.create_buffer(&info, None).unwrap(), ash::Device::destroy_buffer);
            let needs = device.get_buffer_memory_requirements(buffer);
            let types = gpu.instance.get_physical_device_memory_properties(gpu.physical);
            let fits = |&index: &u32| {
                let flags = types.memory_types[index as usize].property_flags;
                needs.memory_type_bits >> index & 1 == 1 && flags.contains(vk::MemoryPropertyFlags::HOST_VISIBLE)
            };
            let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(flags);
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index((0..types.memory_type_count).find(fits).unwrap())
                .push_next(&mut flags);
            let memory = gpu.own(device.allocate_memory(&info, None).unwrap(), ash::Device::free_memory);
            device.bind_buffer_memory(buffer, memory, 0).unwrap();
            Self { gpu, buffer, memory }
        }
    }

    /// Maps the memory for as long as `access` runs.
    fn mapped<T>(&self, access: impl FnOnce(&mut [u32]) -> T) -> T {
        let device = &self.gpu.device;
        // SAFETY: the memory has this many words, and the device is idle.
        unsafe {
            let start = device.map_memory(self.memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty());
            let result = access(std::slice::from_raw_parts_mut(start.unwrap().cast(), WORDS));
            device.unmap_memory(self.memory);
            result
        }
    }

    /// Writes the first words, and flushes the first bytes.
    fn write(&self, values: &[u32], flushed: u64) {
        let range = vk::MappedMemoryRange::default().memory(self.memory).size(flushed);
        self.mapped(|words| {
            words[..values.len()].copy_from_slice(values);
            // SAFETY: the range is mapped.
            unsafe { self.gpu.device.flush_mapped_memory_ranges(&[range]) }.unwrap();
        });
    }

    /// Invalidates the first bytes, and reads all words.
    fn read(&self, invalidated: u64) -> Vec<u32> {
        let range = vk::MappedMemoryRange::default().memory(self.memory).size(invalidated);
        self.mapped(|words| {
            // SAFETY: the range is mapped.
            unsafe { self.gpu.device.invalidate_mapped_memory_ranges(&[range]) }.unwrap();
            words.to_vec()
        })
    }

    fn fill_on_device(&self, value: u32) {
        // SAFETY: the command buffer is recording.
        self.gpu.submit(|cmd| unsafe {
            cmd.device
                .cmd_fill_buffer(cmd.raw, self.buffer, 0, vk::WHOLE_SIZE, value)
        });
    }

    fn read_on_device(&self) -> Vec<u32> {
        let copy = self.gpu.zeroed(4 * WORDS);
        let all = vk::BufferCopy::default().size(copy.size as u64);
        // SAFETY: the command buffer is recording.
        self.gpu
            .submit(|cmd| unsafe { cmd.device.cmd_copy_buffer(cmd.raw, self.buffer, copy.handle, &[all]) });
        copy.read()
    }
}

/// The bytes that a program flushes or invalidates.
fn covered(bug: Bug) -> u64 {
    if bug == Bug::Planted { ATOM } else { vk::WHOLE_SIZE }
}

#[test]
fn a_counter_that_is_never_cleared() {
    assert_catches(|gpu, bug| {
        let counter = gpu.buffer_with(4, vk::BufferUsageFlags::empty());
        if bug == Bug::Mended {
            counter.write(&[0u32]);
        }
        let count = comp("layout(binding = 0) buffer B { uint n; }; void main() { atomicAdd(n, 1); }");
        gpu.run_compute(&count, &[counter.storage()], [3, 1, 1]);
        counter.read::<u32>() == [3]
    });
}

#[test]
fn memory_that_is_taken_for_zeros_without_asking() {
    assert_catches(|gpu, bug| {
        let zero_initialize = vk::MemoryAllocateFlags::from_raw(8);
        let flags = Some(zero_initialize).filter(|_| bug == Bug::Mended);
        let staging = Staging::new(gpu, flags.unwrap_or_default());
        let on_host = staging.mapped(|words| words == [0; WORDS]);
        assert_eq!(on_host, staging.read_on_device() == [0; WORDS]);
        on_host
    });
}

#[test]
fn a_flush_that_falls_short() {
    assert_catches(|gpu, bug| {
        let staging = Staging::new(gpu, vk::MemoryAllocateFlags::empty());
        staging.write(&[7; WORDS], covered(bug));
        let seen = staging.read_on_device();
        assert_eq!(seen[..16], [7; 16]);
        seen == [7; WORDS]
    });
}

#[test]
fn an_invalidation_that_falls_short() {
    assert_catches(|gpu, bug| {
        let staging = Staging::new(gpu, vk::MemoryAllocateFlags::empty());
        staging.write(&[1; WORDS], vk::WHOLE_SIZE);
        staging.fill_on_device(7);
        let seen = staging.read(covered(bug));
        assert_eq!(seen[..16], [7; 16]);
        seen == [7; WORDS]
    });
}

#[test]
fn a_flush_gives_the_device_just_what_the_host_wrote() {
    assert_spares(|gpu| {
        let staging = Staging::new(gpu, vk::MemoryAllocateFlags::empty());
        staging.write(&[1; WORDS], vk::WHOLE_SIZE);
        staging.fill_on_device(7);
        // The host last saw this very value there.
        staging.write(&[1; 3], vk::WHOLE_SIZE);
        let mut expected = [7; WORDS];
        expected[..3].fill(1);
        assert_eq!(staging.read_on_device(), expected);
        assert_eq!(staging.read(vk::WHOLE_SIZE), expected);
    });
}
