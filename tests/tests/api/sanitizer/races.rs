//! Workgroups of one dispatch that race on a buffer are reported with both sides.

use swiftlet_tests::*;

use super::{Planted, assert_reported, off_and_on};

const PRELUDE: &str = "#extension GL_EXT_shader_explicit_arithmetic_types : require
    #define GROUP gl_WorkGroupID.x
    layout(binding = 1) buffer Alias { uint alias[]; };
    layout(binding = 1) buffer Bytes { uint8_t bytes[]; };
    layout(binding = 1) coherent buffer Coherent { uint coherent_words[]; };
    layout(binding = 1, row_major) buffer Matrix { mat2 matrix; };";

/// The messages from two dispatches of two workgroups, with one buffer at both bindings.
fn run(gpu: &Gpu, planted: &Planted) -> Vec<String> {
    let buffer = gpu.zeroed(256);
    super::resources::name(gpu, buffer.handle, "data");
    let pipeline = planted.pipeline(gpu, &[buffer.storage(), buffer.storage()]);
    gpu.submit(|cmd| {
        for _ in 0..2 {
            cmd.bind(pipeline).dispatch([2, 1, 1]);
            cmd.barrier();
        }
    });
    gpu.messages()
}

#[test]
fn races_between_workgroups_name_both_sides() {
    off_and_on(|gpu| {
        let cases = [
            ("data[5] = 1", "data[9] = data[5]", "reads", "wrote"),
            ("data[9] = alias[5]", "data[5] = 1", "writes", "read"),
            ("data[5] = 1", "data[5] = 2", "writes", "wrote"),
            ("data[5] = 0", "atomicAdd(data[5], 1)", "updates", "wrote"),
        ];
        for (first, second, does, did) in cases {
            let body = format!(
                "{PRELUDE}
                void main() {{
                    if (GROUP == 0 && ID == 3) {first}; // other
                    if (GROUP == 1 && ID == 60) {second}; // bug
                }}"
            );
            let planted = Planted::compute("64", &body);
            let expected = format!(
                "data race in pipeline \"planted\", compute shader at {}: invocation (60, 0, 0) of workgroup (1, 0, 0) \
                 {does} 4 bytes at offset 20 of set 0, binding 0, in buffer \"data\", \
                 which invocation (3, 0, 0) of workgroup (0, 0, 0) {did} at {} in the same dispatch",
                planted.place("// bug"),
                planted.place("// other")
            );
            assert_reported(run(gpu, &planted), &expected);
        }
    });
}

#[test]
fn workgroups_that_share_a_buffer_safely_are_not_reported() {
    super::checked(|gpu| {
        let statements = [
            "data[GROUP] += data[2]",
            "bytes[GROUP] += uint8_t(1)",
            "matrix[GROUP] += vec2(1)",
            "data[1 + atomicAdd(data[0], 1)] = GROUP",
            "data[0] = 1",
            "coherent_words[1 + GROUP] = 5;
            memoryBarrierBuffer();
            if (atomicAdd(coherent_words[0], 1) % 2 == 1) { memoryBarrierBuffer(); data[3] = coherent_words[2 - GROUP]; }",
        ];
        for statement in statements {
            let planted = Planted::compute("1", &format!("{PRELUDE}\nvoid main() {{ {statement}; }}"));
            assert_eq!(run(gpu, &planted), [""; 0], "{statement}");
        }
    });
}

#[test]
fn a_race_is_found_when_the_workgroups_run_on_several_workers() {
    child(&[("SWIFTLET_CHECK", "1"), ("SWIFTLET_THREADS", "4")], || {
        let gpu = Gpu::new();
        let body = "void main() {
            uint own = gl_GlobalInvocationID.x;
            data[own] = data[own == data.length() - 1 ? 0 : own] + 1;
        }";
        let pipeline = Planted::compute("64", body).pipeline(&gpu, &[gpu.zeroed(256 * 256).storage()]);
        gpu.submit(|cmd| cmd.bind(pipeline).dispatch([256, 1, 1]));
        let messages = gpu.messages();
        let names_both = |text: &String| text.contains("workgroup (0, 0, 0)") && text.contains("workgroup (255, 0, 0)");
        assert!(!messages.is_empty() && messages.iter().all(names_both), "{messages:#?}");
    });
}
