//! `SWIFTLET_STRICT`: each planted bug is harmless by default and shows with the setting, and its correct twin passes.

mod images;
mod memory;
mod order;
mod precision;

use swiftlet_tests::*;

/// Whether the program's bug is left in.
#[derive(Clone, Copy, PartialEq)]
enum Bug {
    Planted,
    Mended,
}

const DEFAULT: &[(&str, &str)] = &[("SWIFTLET_STRICT", "0")];
const STRICT: &[(&str, &str)] = &[("SWIFTLET_STRICT", "1")];
const CHECKED: &[(&str, &str)] = &[("SWIFTLET_STRICT", "1"), ("SWIFTLET_CHECK", "1")];

/// Runs a program that tells whether it got the right result, with and without its bug.
fn assert_catches(is_right: impl Fn(&Gpu, Bug) -> bool) {
    let outputs = children(&[DEFAULT, STRICT, CHECKED], || {
        [Bug::Planted, Bug::Mended].map(|bug| {
            let gpu = Gpu::new();
            let is_right = is_right(&gpu, bug);
            // The sanitizer may report the bug too.
            assert!(gpu.messages().is_empty() || bug == Bug::Planted);
            is_right
        })
    });
    let results = Vec::from_iter(outputs.iter().map(|output| &output.value));
    assert_eq!(results, ["[true, true]", "[false, true]", "[false, true]"]);
}

/// Runs a correct program, which checks its own results, with a seed that reverses and one that shuffles.
fn assert_spares(program: impl FnOnce(&Gpu)) {
    children(&[STRICT, &[("SWIFTLET_STRICT", "2")]], || program(&Gpu::new()));
}

#[test]
fn results_depend_on_the_seed_and_not_on_the_workers() {
    let with = |seed, workers| [("SWIFTLET_STRICT", seed), ("SWIFTLET_THREADS", workers)];
    let outputs = children(&[&with("2", "1"), &with("2", "5"), &with("4", "5")], || {
        let gpu = Gpu::new();
        let tickets = gpu.zeroed(4 * 5001);
        let race = comp(
            "layout(local_size_x = 1) in;
            layout(binding = 0) buffer B { uint next, tickets[]; };
            void main() { tickets[gl_WorkGroupID.x] = atomicAdd(next, 1); }",
        );
        gpu.run_compute(&race, &[tickets.storage()], [5000, 1, 1]);
        let memory = gpu.buffer_with(10_000, vk::BufferUsageFlags::empty()).read::<u8>();
        let texels = gpu.image(vk::Format::R32_UINT, 500, 500).read::<u32>();
        gpu.messages();
        [&tickets.read::<u8>(), &memory, bytemuck::cast_slice(&texels)].map(|bytes| blake3::hash(bytes).to_string())
    });
    assert_eq!(outputs[0].value, outputs[1].value);
    for (one, other) in outputs[1].value.split(',').zip(outputs[2].value.split(',')) {
        assert_ne!(one, other);
    }
}

#[test]
fn a_seed_that_is_no_number_is_refused_by_name() {
    let output = child(&[("SWIFTLET_STRICT", "yes")], || {
        let info = vk::InstanceCreateInfo::default();
        // SAFETY: the description outlives the call.
        unsafe { Driver::under_test().entry.create_instance(&info, None) }.err()
    });
    assert_eq!(output.value, "Some(ERROR_INITIALIZATION_FAILED)");
    assert!(
        output.stderr.contains("SWIFTLET_STRICT is \"yes\""),
        "{}",
        output.stderr
    );
}
