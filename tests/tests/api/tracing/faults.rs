//! The mistakes of ray tracing programs do no harm, and the sanitizer names them.

use super::calls::recursion;
use super::*;

const LOST: Result<Vec<f32>, vk::Result> = Err(vk::Result::ERROR_DEVICE_LOST);

/// Runs `body` without the sanitizer, when nothing may be reported, and with it. Gives what it reports then.
fn reports(body: impl FnOnce(&Gpu)) -> Vec<String> {
    let check = |value| [("SWIFTLET_CHECK", value), ("SWIFTLET_THREADS", "1")];
    let outputs = children(&[&check("0"), &check("1")], || {
        let gpu = Gpu::new();
        body(&gpu);
        gpu.messages();
    });
    assert_eq!(outputs[0].stderr, "");
    let report = |line: &str| line.trim_start_matches("swiftlet: error: ").to_owned();
    outputs[1].stderr.lines().map(report).collect()
}

#[test]
fn a_record_outside_its_table_or_with_an_unknown_handle_runs_no_shader() {
    let reports = reports(|gpu| {
        let world = gpu.world(&[triangles(&[triangle(0.0, 1.0)], true)]).address;
        let start = generation(
            "layout(location = 0) rayPayloadEXT float found;
            layout(location = 1) callableDataEXT float data;
            void main() {
                found = -1;
                trace(ID < 2 ? 0.25 : 9, 0, ID, ID - 2);
                executeCallableEXT(~0u, 1);
                results[ID] = found;
            }",
        );
        let state = Tracing::new(&[&[&start], &[&answer(miss, "2")], &[&answer(closest_hit, "1")]]);
        let mut bench = Bench::new(gpu, &state, world, 4);
        assert_eq!(bench.run(4), [1.0, -1.0, 2.0, -1.0]);
        bench.tracer.tables[1] = gpu.table(&[[7; 32]]);
        assert_eq!(bench.run(4), [1.0, -1.0, -1.0, -1.0]);
    });
    let expected = [
        "out-of-bounds access in pipeline \"rays\": invocation (1, 0, 0) reads record 1 of the hit table, which has 64 bytes",
        "unknown shader group in pipeline \"rays\": invocation (2, 0, 0) finds a handle of no group of the pipeline in \
         record 0 of the miss table",
    ];
    assert_eq!(reports, expected);
}

#[test]
fn recursion_past_the_limit_of_the_pipeline_ends_at_that_of_the_device() {
    let reports = reports(|gpu| {
        let world = gpu.world(&[triangles(&[triangle(0.0, 1.0)], true)]).address;
        let mut state = recursion("uint[](2, 3, 1000)[ID]");
        state.recursion_depth = 2;
        assert_eq!(run(gpu, &state, world, 3), [2.0, 3.0, 31.0]);
    });
    let expected = "recursion too deep in pipeline \"rays\": invocation (1, 0, 0) traces a ray at depth 3, but \
        maxPipelineRayRecursionDepth is 2";
    assert_eq!(reports, [expected]);
}

#[test]
fn an_access_outside_a_payload_stays_among_the_variables() {
    let reports = reports(|gpu| {
        let start = generation(
            "layout(location = 0) callableDataEXT float small;
            void main() {
                float kept = results[ID] + ID;
                executeCallableEXT(0, 0);
                results[ID] = kept;
            }",
        );
        let wild = callable(
            "layout(location = 0) callableDataInEXT vec4 large[5000];
            void main() { for (int i = -99; i < 5099; i++) large[i * int(1 + ID * ID * ID)] += vec4(1e30); }",
        );
        let expected: Vec<f32> = (0..40).map(|id| id as f32).collect();
        assert_eq!(run(gpu, &Tracing::new(&[&[&start], &[&wild]]), 0, 40), expected);
    });
    let start = "out-of-bounds access in pipeline \"rays\", callable shader at word ";
    let end = "invocation (0, 0, 0) reads index -99 of 5000 elements in a payload, callable data or hit attributes";
    assert!(
        reports[0].starts_with(start) && reports[0].ends_with(end),
        "{reports:#?}"
    );
}

#[test]
fn endless_calls_of_callable_shaders_lose_the_device() {
    let gpu = Gpu::new();
    let body = "layout(location = 0) callableDataEXT float data[50000]; void main() { executeCallableEXT(0, 0); }";
    let state = Tracing::new(&[&[&generation(body)], &[&callable(body)]]);
    assert_eq!(Bench::new(&gpu, &state, 0, 1).try_run(1), LOST);
    assert_eq!(
        gpu.messages(),
        ["the device is lost: the calls of ray tracing shaders nest too deep for 256 MiB of stack"]
    );
}

#[test]
fn endless_tracing_runs_out_of_time() {
    child(&[("SWIFTLET_TIMEOUT", "0.3")], || {
        let gpu = Gpu::new();
        let start = generation(
            "layout(location = 0) rayPayloadEXT float found;
            void main() { do trace(0, 0, 0, 0); while (found == 1); }",
        );
        let state = Tracing::new(&[&[&start], &[&answer(miss, "1")]]);
        assert_eq!(Bench::new(&gpu, &state, 0, 1).try_run(100), LOST);
        let messages = gpu.messages();
        assert!(messages[0].contains("a launch of pipeline \"rays\""), "{messages:?}");
    });
}

#[test]
fn a_shader_in_the_wrong_stage_is_refused() {
    let gpu = Gpu::new();
    let mut misplaced = answer(miss, "1");
    misplaced.stage = Stage::CALLABLE_KHR;
    let created = gpu.try_tracing(&Tracing::new(&[&[&misplaced]]), gpu.bindings(&[]));
    assert_eq!(created.err(), Some(vk::Result::ERROR_UNKNOWN));
    let messages = gpu.messages();
    assert!(messages[0].starts_with("CALLABLE_KHR shader \"main\""), "{messages:?}");
}
