//! No queue waits for another.

use super::*;

#[test]
fn a_queue_runs_while_another_holds_every_worker() {
    // If a submission does wait, the timeout ends the test.
    let environments = ["1", "3"].map(|count| [("SWIFTLET_THREADS", count), ("SWIFTLET_TIMEOUT", "60")]);
    children(&[&environments[0], &environments[1]], || {
        let short = comp("layout(binding = 0) buffer B { uint sum; }; void main() { sum += 7; }");
        let long = long_increment();
        let (gpu, queues) = two_queues();
        let spinner = Spinner::start(&gpu, queues[0], &Spinner::shader(), c"spinner");
        let sum = gpu.zeroed(8);
        // The first runs on the submitting thread, but needs a worker to compile it.
        for (shader, groups) in [(&short, 1), (&long, 1000)] {
            let pipeline = gpu.compute(shader, gpu.bindings(&[sum.storage()]));
            let fence = start(&gpu, queues[1], |cmd| cmd.bind(pipeline).dispatch([groups, 1, 1]));
            assert_eq!(finish(&gpu, fence), Ok(()));
        }
        assert_eq!(sum.read::<u32>(), [1007, 0]);
        spinner.release();
        assert_eq!(finish(&gpu, spinner.fence), Ok(()));
    });
}

#[test]
#[cfg(target_os = "linux")]
fn queues_take_turns_where_the_system_gives_one_thread() {
    let output = child(&[("SWIFTLET_THREADS", "1")], || {
        let append = comp(
            "layout(binding = 0) buffer B { uint zero, count, list[]; }; layout(push_constant) uniform P { uint item; };
             void main() { for (uint i = 0; i <= zero; i++) list[count++] = item; }",
        );
        let (gpu, queues) = two_queues();
        let list = gpu.zeroed(4 * 7);
        let append = gpu.compute(&append, gpu.bindings(&[list.storage()]));
        let spinner = Spinner::start(&gpu, queues[0], &Spinner::shader(), c"spinner");
        without_new_workers(|| {
            let fences = [1, 2, 3, 11, 12].map(|item: u32| {
                start(&gpu, queues[item as usize / 10], |cmd| {
                    cmd.bind(append).push(&[item]).dispatch([1; 3])
                })
            });
            spinner.release();
            assert_eq!(fences.map(|fence| finish(&gpu, fence)), [Ok(()); 5]);
        });
        list.read::<u32>()[2..].to_vec()
    });
    assert_eq!(output.value, "[11, 1, 12, 2, 3]");
}
