//! What only Linux shows of the driver: its threads, signals, mappings and allocations.

use super::*;

/// The status files of the driver's threads.
fn workers() -> Vec<String> {
    let tasks = std::fs::read_dir("/proc/self/task").unwrap();
    let statuses = tasks.filter_map(|task| std::fs::read_to_string(task.ok()?.path().join("status")).ok());
    statuses
        .filter(|status| status.starts_with("Name:\tswiftlet-"))
        .collect()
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
        for _ in 0..3 {
            let gpu = Gpu::new();
            count_to_ten(&gpu, &shader);
            let running = workers();
            assert!(!running.is_empty());
            for status in running {
                let mask = status.lines().find_map(|line| line.strip_prefix("SigBlk:\t")).unwrap();
                let interrupt_and_terminate = 1 << 1 | 1 << 14;
                assert_eq!(
                    u64::from_str_radix(mask, 16).unwrap() & interrupt_and_terminate,
                    interrupt_and_terminate
                );
            }
        }
        wait_until("the workers have ended", || workers().is_empty());
    });
}

/// What the process holds.
#[derive(Debug)]
struct Holdings {
    allocated_bytes: usize,
    executable_bytes: usize,
    mappings: usize,
    threads: usize,
    descriptors: usize,
}

impl Holdings {
    fn now() -> Self {
        let entries = |path| std::fs::read_dir(path).unwrap().count();
        // SAFETY: only reads the allocator's statistics.
        let heap = unsafe { libc::mallinfo2() };
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let size = |line: &str| {
            let mut ends = line
                .split(['-', ' '])
                .map(|end| usize::from_str_radix(end, 16).unwrap());
            let start = ends.next().unwrap();
            ends.next().unwrap() - start
        };
        Self {
            allocated_bytes: heap.uordblks + heap.hblkhd,
            executable_bytes: maps.lines().filter(|line| line.contains(" r-x")).map(size).sum(),
            mappings: maps.lines().count(),
            threads: entries("/proc/self/task"),
            descriptors: entries("/proc/self/fd"),
        }
    }
}

#[test]
fn two_hundred_rounds_from_loading_to_unloading_leave_nothing() {
    // The allocator counts the freed blocks in a thread's cache as in use.
    child(
        &[
            ("SWIFTLET_THREADS", "2"),
            ("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0"),
        ],
        || {
            let shaders = nines();
            let rounds = |count| {
                (0..count).for_each(|_| draw_once(&Driver::open(&built_library()).unwrap(), &shaders));
                wait_until("the workers have ended", || workers().is_empty());
                Holdings::now()
            };
            let early = rounds(20);
            let late = rounds(180);
            let exact = |it: &Holdings| (it.executable_bytes, it.threads, it.descriptors);
            assert_eq!(exact(&late), exact(&early));
            // The C library keeps some stacks for reuse.
            let is_flat =
                late.allocated_bytes < early.allocated_bytes + (32 << 10) && late.mappings < early.mappings + 16;
            assert!(is_flat, "{early:?} became {late:?}");
        },
    );
}

#[test]
fn ten_thousand_pipelines_come_and_go() {
    child(&[], || {
        let source = "layout(constant_id = 0) const uint step = 0; layout(binding = 0) buffer B { uint n; };
            void main() { n += step; }";
        let gpu = Gpu::new();
        let shader = comp(source);
        let sum = gpu.zeroed(4);
        let first = gpu.compute(&shader, gpu.bindings(&[sum.storage()]));
        let round = |step: u32| {
            let info = vk::ShaderModuleCreateInfo::default().code(&shader.words);
            let entries = [vk::SpecializationMapEntry::default().size(4)];
            let data = step.to_ne_bytes();
            let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
            // SAFETY: the descriptions outlive the calls, and the pipeline is destroyed after its submission.
            unsafe {
                let module = gpu.device.create_shader_module(&info, None).unwrap();
                let stage = vk::PipelineShaderStageCreateInfo::default()
                    .stage(shader.stage)
                    .module(module);
                let stage = stage.name(c"main").specialization_info(&constants);
                let info = vk::ComputePipelineCreateInfo::default()
                    .stage(stage)
                    .layout(first.bindings.layout);
                let handle = gpu
                    .device
                    .create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
                    .unwrap()[0];
                gpu.submit(|cmd| cmd.bind(Pipeline { handle, ..first }).dispatch([1; 3]));
                gpu.device.destroy_pipeline(handle, None);
                gpu.device.destroy_shader_module(module, None);
            }
        };
        round(0);
        let before = Holdings::now();
        (1..10_000).for_each(round);
        let after = Holdings::now();
        assert_eq!(sum.read::<u32>(), [(0..10_000).sum::<u32>()]);
        // The device keeps at most 16 MiB of the routines of destroyed pipelines, and a few hundred bytes about each.
        let code = after.executable_bytes - before.executable_bytes;
        assert!(
            code <= 4096 << 12 && after.allocated_bytes < before.allocated_bytes + (4 << 20),
            "{before:?} became {after:?}"
        );
    });
}

#[test]
fn a_forked_child_makes_a_device_of_its_own() {
    let output = child(&[], || {
        let gpu = Gpu::new();
        let shader = counter();
        count_to_ten(&gpu, &shader);
        wait_until_idle();
        let mut status = -1;
        // SAFETY: the other threads are asleep and hold no lock, and the child never returns from here.
        unsafe {
            let id = libc::fork();
            if id == 0 {
                libc::alarm(60);
                libc::_exit(
                    std::panic::catch_unwind(|| count_to_ten(&Gpu::new(), &shader))
                        .is_err()
                        .into(),
                );
            }
            libc::waitpid(id, &mut status, 0);
        }
        count_to_ten(&gpu, &shader);
        status
    });
    assert_eq!(output.value, "0");
}

#[test]
fn signal_handlers_and_the_callers_mask_are_untouched() {
    child(&[("SWIFTLET_TIMEOUT", "100")], || {
        let signals = || {
            let handler = |signal| {
                // SAFETY: zeros are a valid action, and without a new one the call only reads.
                unsafe {
                    let mut action: libc::sigaction = std::mem::zeroed();
                    libc::sigaction(signal, std::ptr::null(), &mut action);
                    (action.sa_sigaction, action.sa_flags)
                }
            };
            let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
            (
                Vec::from_iter((1..=64).map(handler)),
                status.lines().find(|it| it.starts_with("SigBlk")).unwrap().to_owned(),
            )
        };
        let shader = counter();
        let before = signals();
        let gpu = Gpu::new();
        count_to_ten(&gpu, &shader);
        assert_eq!(signals(), before);
        drop(gpu);
        assert_eq!(signals(), before);
    });
}

/// Waits for a third of a second in which every thread of the driver sleeps, and none is woken.
fn wait_until_idle() {
    let activity = || {
        let wanted = |line: &&str| line.starts_with("State:") || line.contains("ctxt_switches");
        workers().concat().lines().filter(wanted).collect::<String>()
    };
    wait_until("the driver is idle", || {
        let before = activity();
        std::thread::sleep(Duration::from_millis(333));
        before.contains("sleeping") && !before.contains("running") && activity() == before
    });
}

#[test]
fn an_idle_or_blocked_device_never_wakes() {
    child(&[("SWIFTLET_TIMEOUT", "100")], || {
        let gpu = Gpu::new();
        count_to_ten(&gpu, &counter());
        wait_until_idle();
        let mut timeline = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        // SAFETY: the descriptions outlive the calls, and the semaphore is signalled before the device is dropped.
        unsafe {
            let semaphore = gpu
                .device
                .create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut timeline), None);
            let semaphore = gpu.own(semaphore.unwrap(), ash::Device::destroy_semaphore);
            let waits = [vk::SemaphoreSubmitInfo::default().semaphore(semaphore).value(1)];
            let submission = vk::SubmitInfo2::default().wait_semaphore_infos(&waits);
            gpu.device
                .queue_submit2(gpu.queue, &[submission], vk::Fence::null())
                .unwrap();
            // A caller that waits in the driver sleeps too. Its name makes it one of the threads that are watched.
            let device = gpu.device.clone();
            let queue = gpu.queue;
            let caller = std::thread::Builder::new().name("swiftlet-caller".into());
            let caller = caller.spawn(move || device.queue_wait_idle(queue)).unwrap();
            let idle = std::panic::catch_unwind(wait_until_idle);
            gpu.device
                .signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(1))
                .unwrap();
            assert_eq!((caller.join().unwrap(), idle.is_ok()), (Ok(()), true));
        }
    });
}

fn count_workers() -> usize {
    let gpu = Gpu::new();
    count_to_ten(&gpu, &counter());
    // A thread names itself when it starts.
    wait_until_idle();
    workers().len()
}

#[test]
fn workers_are_limited_by_affinity() {
    // SAFETY: takes no arguments.
    let processor = unsafe { libc::sched_getcpu() }.to_string();
    assert_eq!(
        child_under(&["taskset", "--cpu-list", &processor], count_workers).value,
        "1"
    );
}

#[test]
fn workers_are_limited_by_the_containers_quota() {
    let one_processor = "echo cpu >cgroup.controllers; echo 100000 100000 >cpu.max";
    if let Some(output) = child_in_container(one_processor, count_workers) {
        assert_eq!(output.value, "1");
    }
}

#[test]
fn valgrind_finds_no_error_and_nothing_lost() {
    let valgrind = [
        "valgrind",
        "--leak-check=full",
        "--errors-for-leak-kinds=definite,indirect",
        "--error-exitcode=1",
    ];
    let output = child_under(&valgrind, || {
        draw_once(Driver::under_test(), &nines());
        count_to_ten(&Gpu::new(), &counter());
    });
    assert!(output.stderr.contains("ERROR SUMMARY: 0 errors"), "{}", output.stderr);
}

#[test]
fn debug_output_that_cannot_be_written_is_dropped() {
    let full = [
        "timeout",
        "100",
        "sh",
        "-c",
        r#"SWIFTLET_DEBUG=serial,tasks,time exec "$@" 2>/dev/full"#,
        "sh",
    ];
    child_under(&full, || count_to_ten(&Gpu::new(), &counter()));
}
