//! Queues, workers and the process, when things are scarce or go wrong.

mod fairness;
#[cfg(target_os = "linux")]
mod fork;
mod loss;
mod messages;
#[cfg(target_os = "linux")]
mod scarcity;

use std::time::{Duration, Instant};

use swiftlet_tests::ash::prelude::VkResult;
use swiftlet_tests::*;

const LOST: VkResult<()> = Err(vk::Result::ERROR_DEVICE_LOST);
/// How long a test waits for something that takes a moment, before it calls that a hang.
const PATIENCE: Duration = Duration::from_secs(120);

fn two_queues() -> (Gpu, [vk::Queue; 2]) {
    let gpu = Gpu::open(
        Driver::under_test(),
        Options {
            second_queue: true,
            ..Options::default()
        },
    );
    // SAFETY: the device was created with both queues.
    let queues = [0, 1].map(|index| unsafe { gpu.device.get_device_queue(0, index) });
    (gpu, queues)
}

/// Records and submits without waiting.
fn start(gpu: &Gpu, queue: vk::Queue, record: impl FnOnce(&Cmd<'_>)) -> vk::Fence {
    let info = vk::CommandBufferAllocateInfo::default()
        .command_pool(gpu.command_pool)
        .command_buffer_count(1);
    // SAFETY: what the submission uses lasts as long as the `Gpu`.
    unsafe {
        let buffers = gpu.device.allocate_command_buffers(&info).unwrap();
        gpu.device
            .begin_command_buffer(buffers[0], &Default::default())
            .unwrap();
        record(&Cmd::new(gpu, buffers[0]));
        gpu.device.end_command_buffer(buffers[0]).unwrap();
        let fence = gpu.own(
            gpu.device.create_fence(&Default::default(), None).unwrap(),
            ash::Device::destroy_fence,
        );
        let result = gpu
            .device
            .queue_submit(queue, &[vk::SubmitInfo::default().command_buffers(&buffers)], fence);
        assert!(result.is_ok() || result == LOST, "{result:?}");
        fence
    }
}

fn finish(gpu: &Gpu, fence: vk::Fence) -> VkResult<()> {
    // SAFETY: the fence lasts as long as the `Gpu`.
    unsafe { gpu.device.wait_for_fences(&[fence], true, PATIENCE.as_nanos() as u64) }
}

fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "still not so that {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// A dispatch that keeps every worker it can get until it is released.
struct Spinner<'g> {
    /// Whether it is released, and whether it has begun.
    flags: Buffer<'g>,
    fence: vk::Fence,
}

impl<'g> Spinner<'g> {
    fn shader() -> Shader {
        comp(
            "layout(binding = 0) coherent buffer B { uint released, begun; };
             void main() { atomicOr(begun, 1); while (released == 0) {} }",
        )
    }

    /// Returns once the shader runs.
    fn start(gpu: &'g Gpu, queue: vk::Queue, shader: &Shader, name: &std::ffi::CStr) -> Self {
        let flags = gpu.zeroed(8);
        let pipeline = gpu.compute(shader, gpu.bindings(&[flags.storage()]));
        gpu.name(pipeline, name);
        let fence = start(gpu, queue, |cmd| cmd.bind(pipeline).dispatch([4096, 1, 1]));
        wait_until("the shader runs", || flags.read::<u32>()[1] != 0);
        Self { flags, fence }
    }

    fn release(&self) {
        self.flags.write(&[1u32]);
    }
}

/// Adds 1 to its buffer for each workgroup, in a loop that the driver cannot know to be short.
fn long_increment() -> Shader {
    comp(
        "layout(binding = 0) buffer B { uint sum, zero; };
         void main() { for (uint i = 0; i <= zero; i++) atomicAdd(sum, 1); }",
    )
}

#[cfg(target_os = "linux")]
fn run_on_workers(gpu: &Gpu, long_increment: &Shader) {
    let sum = gpu.zeroed(8);
    gpu.run_compute(long_increment, &[sum.storage()], [10_000, 1, 1]);
    assert_eq!(sum.read::<u32>(), [10_000, 0]);
}

/// Runs `body` with too little address space left for the stack of another worker.
#[cfg(target_os = "linux")]
fn without_new_workers<T>(body: impl FnOnce() -> T) -> T {
    limited(libc::RLIMIT_AS, (process_status("VmSize") << 10) + (40 << 20), body)
}
