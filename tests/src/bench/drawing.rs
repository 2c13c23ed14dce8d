//! Scenes that draw. Each is a list of passes, and each pass a list of batches of one mesh and one pipeline.

use super::stage::{RGBA8, Stage, noise, select, shader};
use super::{Group, Output, Prepared, Scene};
use crate::assets::{Grid, mipmapped, shadow_sampler};
use crate::*;

const fn scene(name: &'static str, prepare: fn(&Gpu) -> Prepared<'_>) -> Scene {
    Scene::new(name, Group::Drawing, Output::Pixels, prepare)
}

pub const SCENES: &[Scene] = &[
    scene("layers", |gpu| {
        Spec {
            draws: 8,
            blend: true,
            ..FLAT
        }
        .run(gpu, &["screen.vert", "layer.frag"])
    }),
    scene("widgets", |gpu| {
        Spec {
            draws: 3000,
            blend: true,
            ..FLAT
        }
        .run(gpu, &["widget.vert", "widget.frag"])
    })
    .robust(),
    scene("overlay", |gpu| {
        Spec {
            draws: 500,
            blend: true,
            format: vk::Format::R8G8B8A8_SRGB,
            ..FLAT
        }
        .run(gpu, &["widget.vert", "widget.frag"])
    }),
    scene("blur", |gpu| FLAT.run(gpu, &["screen.vert", "blur.frag"])),
    scene("raymarch", |gpu| {
        Spec {
            size: [640, 360],
            ..FLAT
        }
        .run(gpu, &["screen.vert", "raymarch.frag"])
    }),
    scene("lit", |gpu| LIT.run(gpu, &["big.vert", "pbr.frag"])),
    scene("msaa", |gpu| {
        Spec {
            grid: 24,
            samples: 4,
            ..BALLS
        }
        .run(gpu, &["big.vert", "diffuse.frag"])
    })
    .robust(),
    scene("dense", |gpu| {
        Spec { instances: 30, ..DENSE }.run(gpu, &["big.vert", "normal.frag"])
    }),
    scene("draws", |gpu| {
        Spec { draws: 10000, ..CRUMBS }.run(gpu, &["small.vert", "normal.frag"])
    }),
    scene("tiny", |gpu| {
        Spec { size: [64, 64], ..FLAT }.run(gpu, &["screen.vert", "layer.frag"])
    }),
    scene("shadow", shadow),
    scene("deferred", deferred),
    scene("text", text),
    scene("ground", ground),
    scene("mosaic", mosaic),
    scene("foliage", |gpu| {
        Spec {
            instances: 4000,
            depth: true,
            ..FLAT
        }
        .run(gpu, &["leaf.vert", "leaf.frag"])
    }),
    scene("tessellation", |gpu| {
        let terrain = Spec {
            grid: 24,
            depth: true,
            topology: vk::PrimitiveTopology::PATCH_LIST,
            ..FLAT
        };
        terrain.run(gpu, &["patch.vert", "terrain.tesc", "terrain.tese", "diffuse.frag"])
    }),
    scene("geometry", |gpu| {
        let particles = Spec {
            grid: 100,
            blend: true,
            topology: vk::PrimitiveTopology::POINT_LIST,
            ..FLAT
        };
        particles.run(gpu, &["particle.vert", "particle.geom", "widget.frag"])
    }),
    scene("points", |gpu| {
        let galaxy = Spec {
            grid: 90,
            depth: true,
            topology: vk::PrimitiveTopology::POINT_LIST,
            ..FLAT
        };
        galaxy.run(gpu, &["stars.vert", "normal.frag"])
    }),
    scene("lines", lines),
    scene("scrambled", scrambled),
    scene("coarse", coarse).peerless(),
    Scene::new("pipelines", Group::Pipelines, Output::Pixels, pipelines),
];

const fn scaling(name: &'static str, prepare: fn(&Gpu) -> Prepared<'_>) -> Scene {
    Scene::new(name, Group::Scaling, Output::Pixels, prepare)
}

pub const SCALING: &[Scene] = &[
    scaling("triangles-1", |gpu| {
        Spec { instances: 10, ..DENSE }.run(gpu, &["big.vert", "normal.frag"])
    }),
    scaling("triangles-10", |gpu| {
        Spec {
            instances: 100,
            ..DENSE
        }
        .run(gpu, &["big.vert", "normal.frag"])
    }),
    scaling("draws-1", |gpu| {
        Spec { draws: 5000, ..CRUMBS }.run(gpu, &["small.vert", "normal.frag"])
    }),
    scaling("draws-10", |gpu| {
        Spec { draws: 50000, ..CRUMBS }.run(gpu, &["small.vert", "normal.frag"])
    }),
    scaling("statements-1", |gpu| {
        Spec {
            size: [320, 180],
            ..FLAT
        }
        .run(gpu, &["screen.vert", "short.frag"])
    }),
    scaling("statements-10", |gpu| {
        Spec {
            size: [320, 180],
            ..FLAT
        }
        .run(gpu, &["screen.vert", "long.frag"])
    }),
];

/// A target and what is drawn into it.
#[derive(Clone, Copy)]
struct Spec {
    size: [u32; 2],
    format: vk::Format,
    samples: u32,
    depth: bool,
    cull: bool,
    blend: bool,
    topology: vk::PrimitiveTopology,
    /// Quads along each side of the mesh.
    grid: u32,
    draws: u32,
    instances: u32,
}

const FLAT: Spec = Spec {
    size: [1280, 720],
    format: RGBA8,
    samples: 1,
    depth: false,
    cull: false,
    blend: false,
    topology: vk::PrimitiveTopology::TRIANGLE_LIST,
    grid: 1,
    draws: 1,
    instances: 1,
};
const BALLS: Spec = Spec {
    depth: true,
    cull: true,
    grid: 32,
    draws: 60,
    ..FLAT
};
const LIT: Spec = Spec {
    format: vk::Format::R8G8B8A8_SRGB,
    ..BALLS
};
const DENSE: Spec = Spec {
    grid: 128,
    draws: 1,
    ..BALLS
};
const CRUMBS: Spec = Spec { grid: 3, ..BALLS };

#[derive(Clone)]
struct Batch<'g> {
    state: Graphics<'static>,
    bindings: Bindings,
    grid: Grid<'g>,
    draws: std::ops::Range<u32>,
    instances: u32,
}

impl Spec {
    /// A scene of one pass and one batch.
    fn run<'g>(self, gpu: &'g Gpu, shaders: &[&str]) -> Prepared<'g> {
        let (target, pass) = self.pass(gpu);
        let batch = self.batch(gpu, &pass, shaders, Stage::new(gpu, 1024).bindings(&[]));
        passes(gpu, target, vec![(pass, vec![batch])])
    }

    /// The target, and a pass that keeps nothing else.
    fn pass(self, gpu: &Gpu) -> (Image<'_>, Pass<'_>) {
        let [width, height] = self.size;
        let samples = vk::SampleCountFlags::from_raw(self.samples);
        let scratch = |format, usage| gpu.image_with(image_info(format, width, height).samples(samples).usage(usage));
        let target = gpu.image(self.format, width, height);
        let mut pass = Pass::new(&[target]);
        if self.samples > 1 {
            pass = Pass::new(&[scratch(self.format, vk::ImageUsageFlags::COLOR_ATTACHMENT)]).resolve(target);
            pass.colors[0].info.store_op = vk::AttachmentStoreOp::DONT_CARE;
        }
        if self.depth {
            pass = pass.depth(scratch(
                vk::Format::D32_SFLOAT,
                vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT,
            ));
            pass.depth
                .iter_mut()
                .for_each(|depth| depth.info.store_op = vk::AttachmentStoreOp::DONT_CARE);
        }
        (target, pass.clear([0.1, 0.1, 0.15, 1.0]))
    }

    fn batch<'g>(self, gpu: &'g Gpu, pass: &Pass<'_>, shaders: &[&str], bindings: Bindings) -> Batch<'g> {
        let mut state = Grid::state(pass, &[]).topology(self.topology);
        state.shaders = shaders.iter().map(|name| shader(name)).collect();
        state.tessellation.patch_control_points = 3;
        if self.cull {
            state.raster.cull_mode = vk::CullModeFlags::BACK;
        }
        if self.blend {
            state.blends.fill(ALPHA_BLEND);
        }
        Batch {
            state,
            bindings,
            grid: Grid::new(gpu, self.grid),
            draws: 0..self.draws,
            instances: self.instances,
        }
    }
}

impl Batch<'_> {
    fn record(&self, cmd: &Cmd<'_>, pipeline: Pipeline, frame: u32) {
        let indices = self.grid.bind(cmd.bind(pipeline));
        for draw in self.draws.clone() {
            select(cmd, pipeline, frame, draw);
            match self.state.assembly.topology {
                // Indexed points would repeat each vertex six times.
                vk::PrimitiveTopology::POINT_LIST => cmd.draw(indices, self.instances),
                _ => cmd.draw_indexed(indices, self.instances),
            }
        }
    }
}

fn passes<'g>(gpu: &'g Gpu, target: Image<'g>, passes: Vec<(Pass<'g>, Vec<Batch<'g>>)>) -> Prepared<'g> {
    Prepared::image(target, move || {
        let create = |batch: &Batch<'_>| gpu.graphics(&batch.state, batch.bindings);
        let pipelines: Vec<Vec<_>> = passes
            .iter()
            .map(|(_, batches)| batches.iter().map(create).collect())
            .collect();
        Box::new(move |cmd, frame| {
            for (number, ((pass, batches), pipelines)) in passes.iter().zip(&pipelines).enumerate() {
                if number > 0 {
                    cmd.barrier();
                }
                cmd.render(pass, || {
                    batches
                        .iter()
                        .zip(pipelines)
                        .for_each(|(batch, &with)| batch.record(cmd, with, frame))
                });
            }
        })
    })
}

/// The spheres of `lit`, with one fragment for 2 × 2 pixels.
fn coarse(gpu: &Gpu) -> Prepared<'_> {
    // A driver without the extension would ignore the rate, and draw another picture.
    // SAFETY: the physical device is alive.
    let offered = unsafe { gpu.instance.enumerate_device_extension_properties(gpu.physical) }.unwrap();
    let is_rate = |it: &vk::ExtensionProperties| it.extension_name_as_c_str() == Ok(vk::KHR_FRAGMENT_SHADING_RATE_NAME);
    assert!(offered.iter().any(is_rate), "the driver has no shading rates");
    let (target, pass) = LIT.pass(gpu);
    let mut batch = LIT.batch(
        gpu,
        &pass,
        &["big.vert", "pbr.frag"],
        Stage::new(gpu, 1024).bindings(&[]),
    );
    Prepared::image(target, move || {
        let size = vk::Extent2D { width: 2, height: 2 };
        let rate = vk::PipelineFragmentShadingRateStateCreateInfoKHR::default().fragment_size(size);
        batch.state.next = Some((&raw const rate).cast());
        let pipeline = gpu.graphics(&batch.state, batch.bindings);
        Box::new(move |cmd, frame| cmd.render(&pass, || batch.record(cmd, pipeline, frame)))
    })
}

/// A depth-only pass, then nine filtered comparisons a pixel.
fn shadow(gpu: &Gpu) -> Prepared<'_> {
    let stage = Stage::new(gpu, 1024);
    let map = gpu.image(vk::Format::D16_UNORM, 2048, 2048);
    let from_sun = Pass::new(&[]).depth(map);
    let (target, pass) = BALLS.pass(gpu);
    let cast = BALLS.batch(gpu, &from_sun, &["caster.vert"], stage.bindings(&[]));
    let light = BALLS.batch(
        gpu,
        &pass,
        &["big.vert", "shadowed.frag"],
        stage.bindings(&[map.sampled(shadow_sampler(gpu))]),
    );
    passes(gpu, target, vec![(from_sun, vec![cast]), (pass, vec![light])])
}

/// Three float targets, then eight lights over the whole screen.
fn deferred(gpu: &Gpu) -> Prepared<'_> {
    use vk::Format as F;
    let stage = Stage::new(gpu, 1024);
    let [width, height] = FLAT.size;
    let layers =
        [F::R16G16B16A16_SFLOAT, F::R16G16B16A16_SFLOAT, F::R32G32B32A32_SFLOAT].map(|f| gpu.image(f, width, height));
    let geometry = Pass::new(&layers).depth(gpu.image(F::D32_SFLOAT, width, height));
    let (target, lighting) = FLAT.pass(gpu);
    let nearest = gpu.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::CLAMP_TO_EDGE));
    let fill = BALLS.batch(gpu, &geometry, &["big.vert", "gbuffer.frag"], stage.bindings(&[]));
    let inputs = stage.bindings(&layers.map(|layer| layer.sampled(nearest)));
    let light = FLAT.batch(gpu, &lighting, &["screen.vert", "lights.frag"], inputs);
    passes(gpu, target, vec![(geometry, vec![fill]), (lighting, vec![light])])
}

/// A screen full of blended glyphs, 8 by 12 pixels each, from a one-channel atlas.
fn text(gpu: &Gpu) -> Prepared<'_> {
    let coverage: Vec<_> = noise()
        .take(128 * 192)
        .map(|value| ((value * 3.0 - 1.5) * 255.0) as u8)
        .collect();
    let stage = Stage::new(gpu, 1024);
    let atlas = gpu.image(vk::Format::R8_UNORM, 128, 192).write(&coverage);
    let page = Spec {
        instances: 160 * 60,
        blend: true,
        ..FLAT
    };
    let (target, pass) = page.pass(gpu);
    let glyphs = page.batch(
        gpu,
        &pass,
        &["glyph.vert", "glyph.frag"],
        stage.bindings(&[atlas.sampled(stage.bilinear)]),
    );
    passes(gpu, target, vec![(pass, vec![glyphs])])
}

/// A plain that runs to the horizon, filtered anisotropically from a texture of half floats.
fn ground(gpu: &Gpu) -> Prepared<'_> {
    const SIZE: u32 = 512;
    /// The half for 0.25. The 2,048 after it run up to 1.
    const QUARTER: u32 = 0x3400;
    let stage = Stage::new(gpu, 1024);
    let levels = SIZE.ilog2() + 1;
    let soil = gpu.image_with(image_info(vk::Format::R16G16B16A16_SFLOAT, SIZE, SIZE).mip_levels(levels));
    for level in 0..levels {
        let side = SIZE >> level;
        let ridge = |place: u32| (2 * place + 1).abs_diff(side) * 2048 / side;
        let texel = |index: u32| {
            let [across, down] = [index % side, index / side].map(ridge);
            [across, down, (across + down) / 2, 2048].map(|step| (QUARTER + step) as u16)
        };
        soil.write_level(
            vk::ImageAspectFlags::COLOR,
            level,
            &Vec::from_iter((0..side * side).map(texel)),
        );
    }
    let trilinear = sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::REPEAT);
    let anisotropic = gpu.sampler(trilinear.anisotropy_enable(true).max_anisotropy(8.0));
    let spec = Spec {
        size: [480, 270],
        ..FLAT
    };
    let (target, pass) = spec.pass(gpu);
    let bindings = stage.bindings(&[soil.sampled(anisotropic)]);
    let plain = spec.batch(gpu, &pass, &["screen.vert", "ground.frag"], bindings);
    passes(gpu, target, vec![(pass, vec![plain])])
}

/// Small stones, each with one of 16 textures of three sizes, so that the pixels of a block name different ones.
fn mosaic(gpu: &Gpu) -> Prepared<'_> {
    let stage = Stage::new(gpu, 1024);
    let trilinear = gpu.sampler(sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::REPEAT));
    let stone = |number: u32| {
        let size = 32 << (number % 3);
        let ridge = |place: u32| (2 * place + 1).abs_diff(size) * 255 / size;
        let texel = |x, y| [ridge(x), ridge(y), number * 17, 255].map(|byte| byte as u8);
        mipmapped(gpu, RGBA8, size, texel).sampled(trilinear)
    };
    let stones = (1..16).map(stone).fold(stone(0), Binding::and);
    let spec = Spec {
        size: [640, 360],
        ..FLAT
    };
    let (target, pass) = spec.pass(gpu);
    let wall = spec.batch(gpu, &pass, &["screen.vert", "mosaic.frag"], stage.bindings(&[stones]));
    passes(gpu, target, vec![(pass, vec![wall])])
}

/// Spheres as wireframes, and others as strips of lines.
fn lines(gpu: &Gpu) -> Prepared<'_> {
    let few = Spec { draws: 4, ..BALLS };
    let (target, pass) = few.pass(gpu);
    let bindings = Stage::new(gpu, 1024).bindings(&[]);
    let mut wireframes = few.batch(gpu, &pass, &["big.vert", "normal.frag"], bindings);
    let mut strips = wireframes.clone();
    wireframes.state.raster.polygon_mode = vk::PolygonMode::LINE;
    strips.state.assembly.topology = vk::PrimitiveTopology::LINE_STRIP;
    strips.draws = 4..8;
    passes(gpu, target, vec![(pass, vec![wireframes, strips])])
}

/// Fine meshes whose triangles are in no order.
fn scrambled(gpu: &Gpu) -> Prepared<'_> {
    let few = Spec { instances: 4, ..DENSE };
    let (target, pass) = few.pass(gpu);
    let bindings = Stage::new(gpu, 1024).bindings(&[]);
    let mut spheres = few.batch(gpu, &pass, &["big.vert", "normal.frag"], bindings);
    spheres.grid = spheres.grid.scrambled();
    passes(gpu, target, vec![(pass, vec![spheres])])
}

/// A hundred materials, each with a pipeline of its own and drawn once.
fn pipelines(gpu: &Gpu) -> Prepared<'_> {
    let small = Spec {
        size: [320, 180],
        grid: 8,
        ..BALLS
    };
    let (target, pass) = small.pass(gpu);
    let base = small.batch(
        gpu,
        &pass,
        &["big.vert", "variant.frag"],
        Stage::new(gpu, 1024).bindings(&[]),
    );
    let material = |number| {
        let mut batch = Batch {
            draws: number..number + 1,
            ..base.clone()
        };
        batch.state.shaders[1].constants.push((0, number));
        batch
    };
    passes(gpu, target, vec![(pass, (0..100).map(material).collect())])
}
