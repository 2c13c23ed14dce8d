//! Sequences that trace rays.

use super::*;

#[test]
fn sequences_launch_the_bound_pipeline_or_one_that_they_choose() {
    let gpu = Gpu::new();
    let sums = gpu.zeroed(8);
    let bindings = gpu.bindings(&[sums.storage()]);
    let shader = glsl(
        Stages::RAYGEN_KHR,
        "#extension GL_EXT_ray_tracing : require
        layout(constant_id = 0) const uint amount = 0;
        layout(push_constant) uniform P { uint place; };
        layout(binding = 0) buffer B { uint sums[]; };
        void main() { atomicAdd(sums[place], amount); }",
    );
    let tracers = [1, 10].map(|amount| gpu.tracer(&Tracing::new(&[&[&shader.clone().constant(0, amount)]]), bindings));
    let launch = |tracer: &Tracer, width: u32| {
        let record = tracer.tables[0];
        let tables = [record.device_address, record.size, 0, 0, 0, 0, 0, 0, 0, 0, 0];
        [bytemuck::cast_slice(&tables), &[width, 2, 1, 0]].concat()
    };
    let trace = Token::Action(Kind::TRACE_RAYS2, 26);
    let pipelines = tracers.each_ref().map(|tracer| tracer.pipeline);

    let words = [&[1, 0][..], &launch(&tracers[1], 3), &[0, 0], &launch(&tracers[0], 4)].concat();
    let tokens = [Token::Pipeline, Token::SequenceIndex(0), trace];
    let choosing = Sequences::new(&gpu, Stages::RAYGEN_KHR, bindings, &tokens, &words).choosing_pipelines(&pipelines);
    gpu.submit(|cmd| choosing.execute(cmd.bind(pipelines[0])));
    assert_eq!(sums.read::<u32>(), [60, 8]);

    // The last sequence need not have its padding.
    let unpadded = Token::Action(Kind::TRACE_RAYS2, 25);
    let words = &launch(&tracers[1], 5)[..25];
    let inheriting = Sequences::new(&gpu, Stages::RAYGEN_KHR, bindings, &[unpadded], words);
    gpu.submit(|cmd| inheriting.execute(cmd.bind(pipelines[1]).push(&[1u32])));
    assert_eq!(sums.read::<u32>(), [60, 108]);
}
