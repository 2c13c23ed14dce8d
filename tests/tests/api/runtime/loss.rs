//! Losing the device, and `SWIFTLET_TIMEOUT`.

use super::*;

#[test]
#[cfg(unix)]
fn no_queue_touches_memory_once_the_loss_is_reported() {
    const SIZE: usize = 128 << 20;
    child(&[("SWIFTLET_THREADS", "2")], || {
        let (gpu, queues) = two_queues();
        let pass = Pass::new(&[gpu.image(vk::Format::R8_UNORM, 8, 8)]);
        let pipeline = gpu.graphics(&Graphics::new(&pass, &[&fullscreen()]), gpu.bindings(&[]));
        let memory = gpu.allocate(vk::MemoryRequirements {
            size: SIZE as u64,
            alignment: 64,
            memory_type_bits: 1,
        });
        let info = vk::BufferCreateInfo::default()
            .size(SIZE as u64)
            .usage(vk::BufferUsageFlags::TRANSFER_DST);
        // SAFETY: the buffer lies in the memory, which is mapped until it is freed, when nothing uses it any more.
        unsafe {
            let buffer = gpu.own(
                gpu.device.create_buffer(&info, None).unwrap(),
                ash::Device::destroy_buffer,
            );
            gpu.device.bind_buffer_memory(buffer, memory, 0).unwrap();
            let mapped = gpu
                .device
                .map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())
                .unwrap();
            let fill = |cmd: &Cmd, value| cmd.device.cmd_fill_buffer(cmd.raw, buffer, 0, vk::WHOLE_SIZE, value);
            start(&gpu, queues[0], |cmd| (1..100_000).for_each(|value| fill(cmd, value)));
            wait_until("the fills run", || mapped.cast::<u32>().read_volatile() != 0);
            // A draw outside a rendering fails when it is executed.
            let failing = start(&gpu, queues[1], |cmd| cmd.bind(pipeline).draw(3, 1));
            assert_eq!(finish(&gpu, failing), LOST);
            // A worker that still wrote would end the process.
            assert_eq!(libc::mprotect(mapped, SIZE, libc::PROT_NONE), 0);
        }
        assert_eq!(
            gpu.messages(),
            ["the device is lost: a drawing command was recorded outside a rendering"]
        );
    });
}

#[test]
fn the_queue_that_ran_out_of_time_is_the_one_that_is_named() {
    child(&[("SWIFTLET_THREADS", "1"), ("SWIFTLET_TIMEOUT", "2")], || {
        let shader = Spinner::shader();
        let (gpu, queues) = two_queues();
        Spinner::start(&gpu, queues[0], &shader, c"first");
        let begun = processor_time();
        wait_until("the first is well ahead", || {
            processor_time() > begun + Duration::from_secs(1)
        });
        let second = Spinner::start(&gpu, queues[1], &shader, c"second");
        assert_eq!(finish(&gpu, second.fence), LOST);
        let messages = gpu.messages();
        assert!(messages.len() == 1 && messages[0].contains("\"first\""), "{messages:?}");
    });
}

#[test]
#[cfg(unix)]
fn time_without_a_processor_does_not_count() {
    child(&[("SWIFTLET_THREADS", "2"), ("SWIFTLET_TIMEOUT", "2")], || {
        let gpu = Gpu::new();
        let spinner = Spinner::start(&gpu, gpu.queue, &Spinner::shader(), c"spinner");
        let pause = "kill -STOP $PPID; sleep 2.5; kill -CONT $PPID; sleep 0.05";
        assert!(
            std::process::Command::new("sh")
                .args(["-c", pause])
                .status()
                .unwrap()
                .success()
        );
        spinner.release();
        assert_eq!(finish(&gpu, spinner.fence), Ok(()));
    });
}

#[test]
fn the_timeout_ends_a_tile_before_its_last_fragment() {
    const LAYERS: u32 = 20_000;
    child(&[("SWIFTLET_TIMEOUT", "1")], || {
        // With no loop, the shader never looks at the stop flag.
        let steps = "x = sin(x.yzwx) + x;".repeat(60);
        let shader = frag(&format!(
            "layout(binding = 0) buffer B {{ uint fragments; }}; layout(location = 0) out vec4 color;
             void main() {{ vec4 x = gl_FragCoord; {steps} color = x; atomicAdd(fragments, 1); }}"
        ));
        let gpu = Gpu::new();
        let pass = Pass::new(&[gpu.image(vk::Format::R8G8B8A8_UNORM, 64, 64)]);
        let fragments = gpu.zeroed(4);
        let state = Graphics::new(&pass, &[&fullscreen(), &shader]);
        let pipeline = gpu.graphics(&state, gpu.bindings(&[fragments.storage()]));
        assert_eq!(
            gpu.try_submit(|cmd| cmd.render(&pass, || cmd.bind(pipeline).draw(3, LAYERS))),
            LOST
        );
        assert!(gpu.messages()[0].contains("SWIFTLET_TIMEOUT"));
        assert!(fragments.read::<u32>()[0] < 64 * 64 * LAYERS);
    });
}

#[test]
fn the_timeout_ends_a_list_of_empty_indirect_draws() {
    child(&[("SWIFTLET_TIMEOUT", "0.3")], || {
        let gpu = Gpu::new();
        let pass = Pass::new(&[gpu.image(vk::Format::R8_UNORM, 8, 8)]);
        let command = gpu.zeroed(16);
        let pipeline = gpu.graphics(&Graphics::new(&pass, &[&fullscreen()]), gpu.bindings(&[]));
        // SAFETY: recording. The driver reads commands beyond the buffer as zeros.
        let draws = |cmd: &Cmd| unsafe { cmd.device.cmd_draw_indirect(cmd.raw, command.handle, 0, u32::MAX, 16) };
        let fence = start(&gpu, gpu.queue, |cmd| {
            cmd.render(&pass, || (0..1000).for_each(|_| draws(cmd.bind(pipeline))))
        });
        assert_eq!(finish(&gpu, fence), LOST);
        assert!(gpu.messages()[0].contains("SWIFTLET_TIMEOUT"));
    });
}
