//! A program under ThreadSanitizer. Preloaded, the sanitizer sees each `memcpy`, which is how these tests touch memory.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::*;

const SANITIZER: [(&str, &str); 3] = [
    ("LD_PRELOAD", "libtsan.so.2"),
    ("TSAN_OPTIONS", "exitcode=0"),
    ("SWIFTLET_THREADS", "3"),
];
const WORDS: usize = 1 << 20;

#[test]
fn a_correct_program_gets_no_report() {
    let shaders = nines();
    let output = child(&SANITIZER, || {
        draw_once(Driver::under_test(), &shaders);
        let gpu = Gpu::new();
        let source = gpu.zeroed(4 * WORDS);
        let target = gpu.zeroed(4 * WORDS);
        for round in 1..4u32 {
            source.write(&vec![round; WORDS]);
            let region = vk::BufferCopy::default().size(4 * WORDS as u64);
            // SAFETY: the command buffer is recording.
            gpu.submit(|cmd| unsafe {
                cmd.device
                    .cmd_copy_buffer(cmd.raw, source.handle, target.handle, &[region])
            });
            assert!(target.read::<u32>() == vec![round; WORDS]);
        }
    });
    assert_eq!(output.stderr, "");
}

/// Has one thread write bytes that another then reads, and gives the sanitizer no reason to see an order but, perhaps,
/// a semaphore.
fn hand_over(through_semaphore: bool) -> ChildOutput {
    child(&SANITIZER, || {
        let gpu = Gpu::new();
        let mut timeline = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut timeline);
        let device = &gpu.device;
        let mut bytes = vec![0u8; 4096];
        let address = bytes.as_mut_ptr() as usize;
        let size = std::hint::black_box(bytes.len());
        let is_written = AtomicBool::new(false);
        // SAFETY: the semaphore outlives the thread, and the bytes are read only once they have been written.
        unsafe {
            let semaphore = gpu.own(
                device.create_semaphore(&info, None).unwrap(),
                ash::Device::destroy_semaphore,
            );
            std::thread::scope(|scope| {
                let writer = scope.spawn(|| {
                    libc::memset(address as _, 7, size);
                    let signal = vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(1);
                    device.signal_semaphore(&signal).unwrap();
                    is_written.store(true, Relaxed);
                });
                if through_semaphore {
                    let semaphores = [semaphore];
                    let wait = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&[1]);
                    device.wait_semaphores(&wait, u64::MAX).unwrap();
                } else {
                    wait_until("the bytes are written", || is_written.load(Relaxed));
                }
                assert!(std::slice::from_raw_parts(address as *const u8, size).to_vec() == [7; 4096]);
                writer.join().unwrap();
            });
        }
    })
}

#[test]
fn a_semaphore_orders_the_programs_threads() {
    assert_eq!(hand_over(true).stderr, "");
}

#[test]
fn the_programs_own_race_is_still_found() {
    let stderr = hand_over(false).stderr;
    assert!(stderr.contains("ThreadSanitizer: data race"), "{stderr}");
}
