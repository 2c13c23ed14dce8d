//! When the interpreter is chosen. What it computes is checked by every test that runs on each back end.

use swiftlet_tests::*;

use crate::containment::forbid;

const NOTE: &str = "shaders run in the interpreter, since the system forbids executable memory";

/// Loads the driver, and then refuses this thread and its children any more executable memory.
pub fn forbid_executable_memory() {
    Driver::under_test();
    forbid(libc::PROT_EXEC, libc::SECCOMP_RET_ERRNO | libc::EACCES as u32);
}

/// Triples 7 on each of two devices, once `restrict` has run.
fn triple(restrict: impl FnOnce()) -> [Vec<u32>; 2] {
    let shader = comp("layout(binding = 0) buffer B { uint n; }; void main() { n *= 3; }");
    restrict();
    [(); 2].map(|()| {
        let gpu = Gpu::new();
        let number = gpu.buffer(&[7u32]);
        gpu.run_compute(&shader, &[number.storage()], [1; 3]);
        gpu.messages();
        number.read::<u32>()
    })
}

#[test]
fn without_executable_memory_the_interpreter_runs_with_one_note() {
    let output = child(&[("SWIFTLET_BACKEND", "")], || triple(forbid_executable_memory));
    assert_eq!(output.value, "[[21], [21]]");
    assert_eq!(output.stderr.matches(NOTE).count(), 1, "{}", output.stderr);
}

#[test]
fn the_interpreter_never_asks_for_executable_memory() {
    let output = child(&[("SWIFTLET_BACKEND", "interpreter")], || {
        triple(|| {
            Driver::under_test();
            forbid(libc::PROT_EXEC, libc::SECCOMP_RET_KILL_PROCESS);
        })
    });
    assert_eq!((&*output.value, &*output.stderr), ("[[21], [21]]", ""));
}

#[test]
fn without_executable_memory_a_code_generator_that_is_asked_for_gives_no_device() {
    let output = child(&[("SWIFTLET_BACKEND", "cranelift")], || {
        forbid_executable_memory();
        let entry = &Driver::under_test().entry;
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        // SAFETY: the descriptions outlive the calls.
        unsafe {
            let instance = entry.create_instance(&Default::default(), None).unwrap();
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
            instance
                .create_device(instance.enumerate_physical_devices().unwrap()[0], &info, None)
                .err()
        }
    });
    assert_eq!(output.value, "Some(ERROR_INITIALIZATION_FAILED)");
    assert!(
        output.stderr.contains("shaders need executable memory"),
        "{}",
        output.stderr
    );
}
