//! The driver as a guest in someone else's process.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod thread_sanitizer;

use std::time::Duration;

use swiftlet_tests::*;

/// Waits for something that takes a moment, such as a joined thread leaving the list.
fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "still not so that {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Counts to `n[0]`, which the driver cannot know to be short, or until that is 0.
fn counter() -> Shader {
    comp(
        "layout(binding = 0) coherent buffer B { uint n[]; };
          void main() { while (n[1] != n[0] && n[0] != 0) n[1] += 2; }",
    )
}

fn count_to_ten(gpu: &Gpu, shader: &Shader) {
    let numbers = gpu.buffer(&[10u32, 0]);
    gpu.run_compute(shader, &[numbers.storage()], [1; 3]);
    assert_eq!(numbers.read::<u32>(), [10, 10]);
}

/// Submits [`counter`], and returns once it runs. The `Gpu` must stay until that has ended.
fn start_counting(gpu: &Gpu, numbers: Buffer<'_>) {
    let pipeline = gpu.compute(&counter(), gpu.bindings(&[numbers.storage()]));
    let info = vk::CommandBufferAllocateInfo::default()
        .command_pool(gpu.command_pool)
        .command_buffer_count(1);
    // SAFETY: what the submission uses lasts as long as the `Gpu`.
    unsafe {
        let buffers = gpu.device.allocate_command_buffers(&info).unwrap();
        gpu.device
            .begin_command_buffer(buffers[0], &Default::default())
            .unwrap();
        Cmd::new(gpu, buffers[0]).bind(pipeline).dispatch([4, 1, 1]);
        gpu.device.end_command_buffer(buffers[0]).unwrap();
        let submission = vk::SubmitInfo::default().command_buffers(&buffers);
        gpu.device
            .queue_submit(gpu.queue, &[submission], vk::Fence::null())
            .unwrap();
    }
    wait_until("the shader runs", || numbers.read::<u32>()[1] != 0);
}

#[test]
fn eight_threads_with_small_stacks_each_have_a_device() {
    let shader = counter();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            let thread = std::thread::Builder::new().stack_size(256 << 10);
            thread
                .spawn_scoped(scope, || count_to_ten(&Gpu::new(), &shader))
                .unwrap();
        }
    });
}

#[test]
fn a_pipeline_is_created_and_recorded_while_the_only_worker_is_busy() {
    child(&[("SWIFTLET_THREADS", "1"), ("SWIFTLET_TIMEOUT", "60")], || {
        let (gpu, shader) = (
            Gpu::new(),
            comp("layout(binding = 0) buffer B { uint n; }; void main() { n += 7; }"),
        );
        let numbers = gpu.buffer(&[1u32, 0]);
        let sum = gpu.zeroed(4);
        start_counting(&gpu, numbers);
        gpu.submit(|cmd| {
            cmd.bind(gpu.compute(&shader, gpu.bindings(&[sum.storage()])))
                .dispatch([1; 3]);
            numbers.write(&[0u32]);
        });
        assert_eq!(sum.read::<u32>(), [7]);
    });
}

#[test]
fn an_endless_shader_loses_the_device_and_is_named() {
    let output = child(&[("SWIFTLET_TIMEOUT", "1")], || {
        let gpu = Gpu::new();
        let pipeline = gpu.compute(&counter(), gpu.bindings(&[gpu.buffer(&[1u32, 0]).storage()]));
        gpu.name(pipeline, c"odd one");
        (
            gpu.try_submit(|cmd| cmd.bind(pipeline).dispatch([1; 3])),
            gpu.messages().len(),
        )
    });
    assert_eq!(output.value, "(Err(ERROR_DEVICE_LOST), 1)");
    assert!(
        output.stderr.contains("SWIFTLET_TIMEOUT") && output.stderr.contains("\"odd one\""),
        "{}",
        output.stderr
    );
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
    let numbers = gpu.buffer(&[1.0f32, 1e-10, 0.0]);
    // The second sum is folded as the shader is read, and the third as it is optimised.
    let shader = comp(
        "layout(binding = 0) buffer B { float n[]; }; layout(constant_id = 0) const float TINY = 1e-10;
         void main() { n[0] += n[1]; n[1] = 1.0 + TINY; float one = 1.0; n[2] = one + TINY; }",
    );
    let bindings = gpu.bindings(&[numbers.storage()]);
    let normal = swap(FLUSH_AND_ROUND_UP);
    let pipeline = gpu.compute(&shader, bindings);
    gpu.submit(|cmd| cmd.bind(pipeline).dispatch([1; 3]));
    assert_eq!(swap(normal), FLUSH_AND_ROUND_UP);
    assert_eq!(numbers.read::<f32>(), [1.0; 3]);
}

/// Draws a square that is too large for the calling thread, with a new device.
fn draw_once(driver: &Driver, shaders: &[Shader; 2]) {
    let gpu = Gpu::open(driver, Options::default());
    let target = gpu.image(vk::Format::R8_UINT, 256, 256);
    let pass = Pass::new(&[target]);
    gpu.run_draw(&pass, &Graphics::new(&pass, &shaders.each_ref()), &[], 3);
    assert!(target.read::<u8>() == [9; 256 * 256]);
}

fn nines() -> [Shader; 2] {
    [
        fullscreen(),
        frag("layout(location = 0) out uint color; void main() { color = 9; }"),
    ]
}

#[test]
fn the_library_can_be_closed_and_opened_again() {
    child(&[], || {
        let shaders = nines();
        (0..3).for_each(|_| draw_once(&Driver::open(&built_library()).unwrap(), &shaders));
    });
}

#[test]
fn the_process_may_exit_while_a_shader_runs() {
    let output = child(&[], || {
        let gpu = Box::leak(Box::new(Gpu::new()));
        let numbers = gpu.buffer(&[1u32, 0]);
        start_counting(gpu, numbers);
        numbers.read::<u32>()[0]
    });
    assert_eq!((&output.value[..], &output.stderr[..]), ("1", ""));
}
