//! Scenes of one dispatch.

use super::stage::{RGBA8, Stage, select, shader};
use super::{Frame, Group, Output, Prepared, Scene};
use crate::*;

const fn scene(name: &'static str, output: Output, prepare: fn(&Gpu) -> Prepared<'_>) -> Scene {
    Scene::new(name, Group::Compute, output, prepare)
}

pub const SCENES: &[Scene] = &[
    scene("matmul", Output::Floats, |gpu| kernel(gpu, "matmul.comp", [32, 32, 1])),
    scene("cooperative", Output::Floats, cooperative),
    scene("network", Output::Exact, |gpu| kernel(gpu, "network.comp", [4, 64, 1])),
    scene("quantised", Output::Exact, |gpu| {
        kernel(gpu, "quantised.comp", [384, 1, 1])
    }),
    scene("nbody", Output::Floats, |gpu| kernel(gpu, "nbody.comp", [64, 1, 1])),
    scene("reduce", Output::Floats, |gpu| {
        kernel(gpu, "reduce.comp", [16384, 1, 1])
    })
    .robust(),
    scene("histogram", Output::Floats, |gpu| {
        kernel(gpu, "histogram.comp", [256, 1, 1])
    }),
    scene("stream", Output::Floats, |gpu| kernel(gpu, "stream.comp", [8192, 1, 1])),
    scene("filter", Output::Pixels, filter),
    scene("hash", Output::Exact, |gpu| kernel(gpu, "hash.comp", [8192, 1, 1])),
    scene("sort", Output::Exact, |gpu| kernel(gpu, "sort.comp", [1024, 1, 1])),
    scene("modular", Output::Exact, |gpu| {
        kernel(gpu, "modular.comp", [2048, 1, 1])
    }),
    scene("census", Output::Exact, census),
    scene("forest", Output::Exact, |gpu| kernel(gpu, "forest.comp", [1024, 1, 1])),
];

fn dispatch<'g>(
    gpu: &'g Gpu,
    shader: Shader,
    bindings: Bindings,
    groups: [u32; 3],
) -> impl FnOnce() -> Frame<'g> + use<'g> {
    move || {
        let pipeline = gpu.compute(&shader, bindings);
        Box::new(move |cmd, frame| {
            select(cmd.bind(pipeline), pipeline, frame, 0);
            cmd.dispatch(groups);
        })
    }
}

/// From one buffer of 16 MiB to another.
fn kernel<'g>(gpu: &'g Gpu, name: &str, groups: [u32; 3]) -> Prepared<'g> {
    let stage = Stage::new(gpu, 1 << 22);
    Prepared::buffer(stage.result, dispatch(gpu, shader(name), stage.bindings(&[]), groups))
}

/// The product of `matmul`, in cooperative matrices.
fn cooperative(gpu: &Gpu) -> Prepared<'_> {
    let shader = matrix_shader(concat!(
        "#define COMPUTE\n",
        include_str!("../../shaders/bench/common.glsl"),
        include_str!("../../shaders/bench/cooperative.comp")
    ));
    let stage = Stage::new(gpu, 1 << 19);
    Prepared::buffer(stage.result, dispatch(gpu, shader, stage.bindings(&[]), [8, 8, 1]))
}

/// Atomics on counters in a buffer, which each frame clears first.
fn census(gpu: &Gpu) -> Prepared<'_> {
    const CELL_BYTES: u64 = 4 * 32 * 32;
    let stage = Stage::new(gpu, 1 << 21);
    let cells = stage.result;
    let start = dispatch(gpu, shader("census.comp"), stage.bindings(&[]), [256, 1, 1]);
    Prepared::buffer(cells, move || {
        let count = start();
        Box::new(move |cmd, frame| {
            // SAFETY: the command buffer is recording, and the cells lie within the buffer.
            unsafe { cmd.device.cmd_fill_buffer(cmd.raw, cells.handle, 0, CELL_BYTES, 0) };
            cmd.barrier();
            count(cmd, frame);
        })
    })
}

/// A 5 by 5 edge-preserving filter from one storage image to another.
fn filter(gpu: &Gpu) -> Prepared<'_> {
    let stage = Stage::new(gpu, 1024);
    let after = gpu.image(RGBA8, 1024, 1024);
    let before = gpu.image(RGBA8, 1024, 1024).write(&stage.texture.read::<u32>());
    Prepared::image(
        after,
        dispatch(
            gpu,
            shader("filter.comp"),
            stage.bindings(&[before.storage(), after.storage()]),
            [64, 64, 1],
        ),
    )
}
