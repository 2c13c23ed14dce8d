//! Scenes of many short commands.

use super::stage::{RGBA8, Stage, select, shader};
use super::{Group, Output, Prepared, Scene};
use crate::assets::Grid;
use crate::*;

pub const SCENES: &[Scene] = &[
    Scene::new("passes", Group::Drawing, Output::Pixels, passes),
    Scene::new("dispatches", Group::Compute, Output::Floats, dispatches),
];

/// A hundred passes of one small draw, each of which resolves 4 samples. After every fifth, another target gets one.
fn passes(gpu: &Gpu) -> Prepared<'_> {
    let multisampled = |width, height| {
        let info = image_info(RGBA8, width, height).samples(vk::SampleCountFlags::TYPE_4);
        let target = gpu.image(RGBA8, width, height);
        let samples = gpu.image_with(info.usage(vk::ImageUsageFlags::COLOR_ATTACHMENT));
        (
            target,
            Pass::new(&[samples]).resolve(target).clear([0.1, 0.1, 0.15, 1.0]),
        )
    };
    let (target, cleared) = multisampled(640, 360);
    let (_, aside) = multisampled(640, 360);
    let bindings = Stage::new(gpu, 1024).bindings(&[]);
    let quad = Grid::new(gpu, 1);
    let mut state = Grid::state(&cleared, &[]);
    state.shaders = vec![shader("widget.vert"), shader("widget.frag")];
    state.blends.fill(ALPHA_BLEND);
    Prepared::image(target, move || {
        let pipeline = gpu.graphics(&state, bindings);
        let main = [cleared.clone(), cleared.load()];
        let aside = [aside.clone(), aside.load()];
        Box::new(move |cmd, frame| {
            let indices = quad.bind(cmd.bind(pipeline));
            let draw = |pass: &Pass<'_>, number| {
                select(cmd, pipeline, frame, number);
                cmd.render(pass, || cmd.draw_indexed(indices, 1));
                cmd.barrier();
            };
            for number in 0..100 {
                draw(&main[usize::from(number > 0)], number);
                if number % 5 == 0 {
                    draw(&aside[usize::from(number > 0)], number);
                }
            }
        })
    })
}

/// A thousand dispatches of 16 workgroups, with no barrier between them.
fn dispatches(gpu: &Gpu) -> Prepared<'_> {
    let stage = Stage::new(gpu, 1 << 20);
    let bindings = stage.bindings(&[]);
    let shader = shader("slice.comp");
    Prepared::buffer(stage.result, move || {
        let pipeline = gpu.compute(&shader, bindings);
        Box::new(move |cmd, frame| {
            cmd.bind(pipeline);
            for number in 0..1000 {
                select(cmd, pipeline, frame, number);
                cmd.dispatch([16, 1, 1]);
            }
        })
    })
}
