//! What a child of `fork` can do with its parent's device.

use super::*;

/// Runs `body` in a child of `fork`, and returns the child's status.
fn forked(body: impl FnOnce()) -> i32 {
    let mut status = -1;
    // SAFETY: the C library's allocator works in a child, and the child never returns from here.
    unsafe {
        let id = libc::fork();
        if id == 0 {
            libc::alarm(PATIENCE.as_secs() as u32);
            libc::_exit(
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(body))
                    .is_err()
                    .into(),
            );
        }
        libc::waitpid(id, &mut status, 0);
    }
    status
}

#[test]
fn a_child_destroys_what_it_inherited_and_leaves_the_parents_code_alone() {
    let environments: [&[_]; 2] = [&[], &[("SWIFTLET_TIMEOUT", "100")]];
    let outputs = children(&environments, || {
        let shader = long_increment();
        let mut gpu = Some(Gpu::new());
        let other = comp("layout(binding = 0) buffer B { uint n; }; void main() { n = 5; }");
        run_on_workers(gpu.as_ref().unwrap(), &shader);
        // SAFETY: no other thread uses the device.
        unsafe { gpu.as_ref().unwrap().device.device_wait_idle() }.unwrap();
        let status = forked(|| {
            let own = Gpu::new();
            let number = own.zeroed(4);
            own.run_compute(&other, &[number.storage()], [1; 3]);
            assert_eq!(number.read::<u32>(), [5]);
            drop(gpu.take());
        });
        run_on_workers(gpu.as_ref().unwrap(), &shader);
        status
    });
    assert!(
        outputs
            .iter()
            .all(|output| output.value == "0" && output.stderr.is_empty()),
        "{outputs:?}"
    );
}

#[test]
fn a_child_keeps_the_files_that_it_has_put_in_place_of_its_parents() {
    const DESCRIPTORS: std::ops::Range<i32> = 3..64;
    let output = child(&[], || {
        let shader = long_increment();
        let gpu = Gpu::new();
        run_on_workers(&gpu, &shader);
        // SAFETY: no other thread uses the device.
        unsafe { gpu.device.device_wait_idle() }.unwrap();
        forked(|| {
            // SAFETY: the child uses none of the files that it inherited under these numbers.
            let replace = |number| unsafe { libc::dup2(2, number) } == number;
            assert!(DESCRIPTORS.clone().all(replace));
            let own = Gpu::new();
            run_on_workers(&own, &shader);
            let file = |number| std::fs::read_link(format!("/proc/self/fd/{number}")).ok();
            assert!(DESCRIPTORS.clone().all(|number| file(number) == file(2)));
        })
    });
    assert_eq!(output.value, "0");
}

#[test]
fn a_child_that_waits_for_its_parents_work_is_told_why_it_cannot() {
    let output = child(&[], || {
        let gpu = Gpu::new();
        let spinner = Spinner::start(&gpu, gpu.queue, &Spinner::shader(), c"spinner");
        let status = forked(|| {
            assert_eq!(finish(&gpu, spinner.fence), LOST);
            assert!(gpu.messages()[0].contains("child of fork"));
            // SAFETY: the child ends without using the device again.
            unsafe { gpu.device.destroy_device(None) };
        });
        spinner.release();
        (status, finish(&gpu, spinner.fence))
    });
    assert_eq!(output.value, "(0, Ok(()))");
}
