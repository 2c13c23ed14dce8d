//! The driver as a guest in someone else's process.

use swiftlet_tests::*;

/// The status files of the driver's threads.
fn workers() -> Vec<String> {
    let tasks = std::fs::read_dir("/proc/self/task").unwrap();
    let statuses = tasks.filter_map(|task| std::fs::read_to_string(task.ok()?.path().join("status")).ok());
    statuses.filter(|status| status.starts_with("Name:\tswiftlet-")).collect()
}

/// Counts to `n[0]`, which the driver cannot know to be short.
fn counter() -> Shader {
    comp("layout(binding = 0) coherent buffer B { uint n[]; }; void main() { while (n[1] != n[0]) n[1] += 2; }")
}

fn count_to_ten(gpu: &Gpu, shader: &Shader) {
    let numbers = gpu.buffer(&[10u32, 0]);
    gpu.run_compute(shader, &[numbers.storage()], [1; 3]);
    assert_eq!(numbers.read::<u32>(), [10, 10]);
}

#[test]
fn short_work_starts_no_thread() {
    let output = child(&[], || {
        let gpu = Gpu::new();
        let buffer = gpu.zeroed(8);
        // SAFETY: the command buffer is recording.
        gpu.submit(|cmd| unsafe { cmd.device.cmd_fill_buffer(cmd.raw, buffer.handle, 0, 8, 5) });
        (buffer.read::<u32>(), workers().len())
    });
    assert_eq!(output.value, "([5, 5], 0)");
}

#[test]
fn workers_take_no_signals_and_end_with_their_device() {
    child(&[("SWIFTLET_THREADS", "3")], || {
        let shader = counter();
        let descriptors = || std::fs::read_dir("/proc/self/fd").unwrap().count();
        let before = descriptors();
        for _ in 0..20 {
            let gpu = Gpu::new();
            count_to_ten(&gpu, &shader);
            let running = workers();
            assert!(!running.is_empty());
            for status in running {
                let mask = status.lines().find_map(|line| line.strip_prefix("SigBlk:\t")).unwrap();
                let interrupt_and_terminate = 1 << 1 | 1 << 14;
                assert_eq!(u64::from_str_radix(mask, 16).unwrap() & interrupt_and_terminate, interrupt_and_terminate);
            }
        }
        // A joined thread leaves the list a moment later.
        while !workers().is_empty() {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        assert_eq!(descriptors(), before);
    });
}

#[test]
fn eight_threads_with_small_stacks_each_have_a_device() {
    let shader = counter();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            let thread = std::thread::Builder::new().stack_size(256 << 10);
            thread.spawn_scoped(scope, || count_to_ten(&Gpu::new(), &shader)).unwrap();
        }
    });
}

#[test]
fn an_endless_shader_loses_the_device_and_is_named() {
    let output = child(&[("SWIFTLET_TIMEOUT", "1")], || {
        let gpu = Gpu::new();
        let pipeline = gpu.compute(&counter(), gpu.bindings(&[gpu.buffer(&[1u32, 0]).storage()]));
        gpu.name(pipeline, c"odd one");
        (gpu.try_submit(|cmd| cmd.bind(pipeline).dispatch([1; 3])), gpu.messages().len())
    });
    assert_eq!(output.value, "(Err(ERROR_DEVICE_LOST), 1)");
    assert!(output.stderr.contains("SWIFTLET_TIMEOUT") && output.stderr.contains("\"odd one\""), "{}", output.stderr);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_callers_floating_point_mode_is_neither_used_nor_changed() {
    const FLUSH_AND_ROUND_UP: u32 = 0x1f80 | 0x8040 | 0x4000;
    fn swap(new: u32) -> u32 {
        let mut old = 0u32;
        // SAFETY: the words are on this stack, and the test puts the mode back before it computes anything.
        unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new) };
        old
    }
    let gpu = Gpu::new();
    let numbers = gpu.buffer(&[1.0f32, 1e-10]);
    let shader = comp("layout(binding = 0) buffer B { float n[]; }; void main() { n[0] += n[1]; }");
    let pipeline = gpu.compute(&shader, gpu.bindings(&[numbers.storage()]));
    let normal = swap(FLUSH_AND_ROUND_UP);
    gpu.submit(|cmd| cmd.bind(pipeline).dispatch([1; 3]));
    assert_eq!(swap(normal), FLUSH_AND_ROUND_UP);
    assert_eq!(numbers.read::<f32>()[0], 1.0);
}
