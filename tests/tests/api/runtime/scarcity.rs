//! Limits on address space, threads, mappings, files and a container's memory.

use super::*;

fn mappings() -> usize {
    std::fs::read_to_string("/proc/self/maps").unwrap().lines().count()
}

fn allocate(gpu: &Gpu, size: u64) -> vk::DeviceMemory {
    // SAFETY: the description outlives the call.
    unsafe {
        gpu.device
            .allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(size), None)
    }
    .unwrap()
}

/// The heap's size and its budget.
fn heap(gpu: &Gpu) -> (u64, u64) {
    let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
    let mut properties = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
    // SAFETY: the physical device belongs to the instance.
    unsafe {
        gpu.instance
            .get_physical_device_memory_properties2(gpu.physical, &mut properties)
    };
    (properties.memory_properties.memory_heaps[0].size, budget.heap_budget[0])
}

#[test]
fn workers_leave_half_of_a_limited_address_space_to_the_program() {
    child(&[("SWIFTLET_THREADS", "64")], || {
        let vertex = vert(
            "void main() {
                 vec2 corner = vec2(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1);
                 gl_Position = vec4(corner, 0, gl_VertexIndex < 3 ? 1 : -1);
             }",
        );
        let nines = frag("layout(location = 0) out uint color; void main() { color = 9; }");
        Driver::under_test();
        let limit = (process_status("VmSize") << 10) + (2 << 30);
        limited(libc::RLIMIT_AS, limit, || {
            let gpu = Gpu::new();
            let target = gpu.image(vk::Format::R8_UINT, 1024, 1024);
            let pass = Pass::new(&[target]);
            gpu.run_draw(&pass, &Graphics::new(&pass, &[&vertex, &nines]), &[], 900_000);
            assert!(target.read::<u8>() == vec![9; 1 << 20]);
            let (size, budget) = heap(&gpu);
            assert!(size <= limit && budget < size, "{budget} of {size}");
            gpu.own(allocate(&gpu, 900 << 20), ash::Device::free_memory);
        });
    });
}

#[test]
fn work_runs_on_the_threads_that_the_system_gives() {
    child(&[("SWIFTLET_THREADS", "8")], || {
        let shader = long_increment();
        let gpu = Gpu::new();
        let sum = gpu.zeroed(8);
        gpu.run_compute(&shader, &[sum.storage()], [1; 3]);
        let threads = process_status("Threads");
        without_new_workers(|| run_on_workers(&gpu, &shader));
        assert_eq!(process_status("Threads"), threads);
    });
}

#[test]
fn shaders_run_where_no_file_can_be_made() {
    child(&[], || {
        let shader = long_increment();
        Driver::under_test();
        for resource in [libc::RLIMIT_FSIZE, libc::RLIMIT_NOFILE] {
            limited(resource, 0, || run_on_workers(&Gpu::new(), &shader));
        }
    });
}

#[test]
fn freeing_every_other_allocation_uses_up_no_mappings() {
    const SIZE: u64 = 64 << 10;
    child(&[], || {
        let gpu = Gpu::new();
        let mappings_before = mappings();
        let kibibytes_before = process_status("VmSize");
        let mut memories: Vec<_> = (0..20_000).map(|_| allocate(&gpu, SIZE)).collect();
        // SAFETY: the word is inside the memory, and each allocation is freed once.
        unsafe {
            let word = |memory| {
                gpu.device
                    .map_memory(memory, SIZE - 4, 4, Default::default())
                    .unwrap()
                    .cast::<u32>()
            };
            for &memory in memories.iter().step_by(2) {
                word(memory).write(7);
                gpu.device.free_memory(memory, None);
            }
            assert!(mappings() < mappings_before + 100);
            for memory in memories.iter_mut().step_by(2) {
                *memory = allocate(&gpu, SIZE);
                assert_eq!(word(*memory).read(), 0);
            }
            memories
                .into_iter()
                .for_each(|memory| gpu.device.free_memory(memory, None));
        }
        assert!(process_status("VmSize") < kibibytes_before + (16 << 10));
    });
}

#[test]
fn a_containers_memory_use_and_thread_limit_count() {
    let limits = "echo 6 >pids.max; echo 300000000 >memory.max
        echo 250000000 >memory.current; echo inactive_file 20000000 >memory.stat; export SWIFTLET_THREADS=8";
    let output = child_in_container(limits, || {
        let shader = long_increment();
        let gpu = Gpu::new();
        let threads = process_status("Threads");
        let heap = heap(&gpu);
        run_on_workers(&gpu, &shader);
        (heap, process_status("Threads") - threads)
    });
    if let Some(output) = output {
        assert_eq!(output.value, "((300000000, 70000000), 3)");
    }
}
