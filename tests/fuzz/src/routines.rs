//! Generates the routine of a shader's stage as the device would.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use ash::vk;
use compiler::Shader;
use compiler::ir::{Op, ShaderStage, Space, WordSet};
use pipeline::compute::{ComputeJob, ComputeKey, Grid, WorkgroupLayout};
use pipeline::context::{Context, ImageRoutineKey, ImageRoutines, Runtime};
use pipeline::format::Format;
use pipeline::lower::{ShaderKey, Specialization};
use pipeline::mesh::{MeshKey, TaskKey};
use pipeline::pixel::plan::{ATTACHMENTS, DEPTH, Figure, PixelKey, Plan, Request};
use pipeline::raster::scan::Samples;
use pipeline::raster::tile::Planes;
use pipeline::routine::{Code, Routine};
use pipeline::state::{Attribute, GraphicsState};
use pipeline::tracing::TracingKey;
use pipeline::vertex::fetch::VertexKey;
use pipeline::vertex::geometry::GeometryKey;
use pipeline::vertex::tessellation::{ControlKey, EvaluationKey, PatchLayout};
use pipeline::vertex::{Destination, VertexLayout};
use reactor::{Backend, Error};

use super::{Choices, Resources};

/// The most scratch memory and the most work of a compute shader that is run.
const MOST_SCRATCH: usize = 16 << 20;
const MOST_WORK: u64 = 1 << 27;
/// The most iterations of a loop that does not look at the stop flag.
const UNPOLLED_TRIPS: u64 = 1 << 12;

pub fn generate(shader: &Shader, resources: Resources, choices: &mut Choices) {
    let specialization = match choices.pick(&[true, false]) && !resources.is_ambiguous {
        // SAFETY: `resources` keeps the sets alive.
        true => unsafe { Specialization::read(shader, &resources.bindings()) },
        false => Specialization::general(),
    };
    let info = shader.info();
    let key = ShaderKey { shader, specialization };
    let layout = |words| VertexLayout::new(words, &WordSet::default());
    let source = layout(&info.inputs);
    let destination = Destination {
        layout: layout(&info.outputs),
        project: true,
    };
    let patch = PatchLayout::new(shader, shader);
    let routine = match info.stage {
        ShaderStage::Vertex => {
            let mut input = GraphicsState::default().vertex_input;
            input.attributes.fill(Attribute {
                format: vk::Format::R32G32B32A32_SFLOAT,
                binding: 0,
                offset: 0,
            });
            Code::generate(&VertexKey::new(key, &input, destination, true)).map(drop)
        }
        ShaderStage::TessellationControl => Code::generate(&ControlKey {
            shader: key,
            source,
            patch,
        })
        .map(drop),
        ShaderStage::TessellationEvaluation => Code::generate(&EvaluationKey {
            shader: key,
            patch,
            destination,
        })
        .map(drop),
        ShaderStage::Geometry => Code::generate(&GeometryKey {
            shader: key,
            source,
            destination,
        })
        .map(drop),
        ShaderStage::Task => Code::generate(&TaskKey { shader: key }).map(drop),
        ShaderStage::Mesh => Code::generate(&MeshKey {
            shader: key,
            payload_size: info.mesh.payload_size,
            destination,
            provoking_last: choices.pick(&[true, false]),
        })
        .map(drop),
        ShaderStage::RayGeneration
        | ShaderStage::Intersection
        | ShaderStage::AnyHit
        | ShaderStage::ClosestHit
        | ShaderStage::Miss
        | ShaderStage::Callable => Code::generate(&TracingKey(key)).map(drop),
        ShaderStage::Fragment => pixel(shader, key, choices),
        ShaderStage::Compute => {
            // Image routines are made by the current back end, and machine code cannot call the interpreter's.
            let backend = match Backend::current() {
                Backend::Interpreter => Backend::Interpreter,
                _ => choices.pick(&Backend::available()),
            };
            let layout = WorkgroupLayout::new(info, 2, backend);
            Routine::generate(&ComputeKey { shader: key, layout }).map(|it| run(shader, &it, layout, &resources))
        }
    };
    routine.expect("a shader that is accepted has a routine");
}

fn pixel(shader: &Shader, key: ShaderKey, choices: &mut Choices) -> Result<(), Error> {
    let mut state = GraphicsState::default();
    state.multisample.samples = choices.pick(&[1, 4]);
    state.blend.attachments[0].write_mask = vk::ColorComponentFlags::RGBA;
    (state.depth_stencil.depth_test, state.depth_stencil.depth_write) = (true, true);
    state.depth_stencil.depth_compare = vk::CompareOp::LESS;
    state.attachment_map.color_inputs[0] = Some(0);
    let mut attachments = [None; ATTACHMENTS];
    attachments[0] = Format::of(vk::Format::R8G8B8A8_UNORM).map(|format| Planes { format, first: 0 });
    attachments[DEPTH] = Format::of(vk::Format::D32_SFLOAT).map(|format| Planes { format, first: 4 });
    let plan = Plan::new(&Request {
        shader: Some(shader.info()),
        state: &state,
        attachments: &attachments,
        samples: Samples {
            count: state.multisample.samples,
            locations: state.multisample.locations(),
        },
        figure: choices.pick(&[Figure::Triangle, Figure::Point]),
        provoking_last: false,
        id_in_vertices: false,
        counted: false,
    });
    match plan.pixel {
        Some(state) => Code::generate(&PixelKey {
            shader: Some(key),
            state,
        })
        .map(drop),
        None => Ok(()),
    }
}

/// The image routines of one run.
#[derive(Default)]
struct Generated(std::collections::HashMap<ImageRoutineKey, Code>);

impl ImageRoutines for Generated {
    fn find(&mut self, key: ImageRoutineKey) -> Result<*const u8, String> {
        Ok(self
            .0
            .entry(key)
            .or_insert_with(|| Code::generate(&key).expect("an image routine"))
            .entry())
    }
}

/// Runs two workgroups, unless the shader answers for its own addresses or would take too long.
fn run(shader: &Shader, routine: &Routine<ComputeJob>, layout: WorkgroupLayout, resources: &Resources) {
    let info = shader.info();
    let mut is_physical = false;
    shader.program().body.for_each_inst(&mut |inst| {
        is_physical |= matches!(inst.op, Op::Load(space) | Op::Store(space) | Op::Atomic(space, _) if space == Space::Physical);
    });
    let work = info
        .cost
        .unwrap_or(u64::from(info.length) * UNPOLLED_TRIPS)
        .saturating_mul(layout.invocations());
    // With the stop flag raised, a loop of unknown length ends after one iteration.
    let runtime = Arc::new(Runtime::new(Arc::new(AtomicU32::new(1))).expect("there is memory"));
    let mut context = Context::new(runtime).with_image_routines(Box::<Generated>::default());
    let (bindings, grid) = (
        resources.bindings(),
        Grid {
            base: [0; 3],
            count: [2, 1, 1],
        },
    );
    if !is_physical && !resources.is_ambiguous && routine.scratch() <= MOST_SCRATCH && work <= MOST_WORK {
        let mut job = ComputeJob {
            bindings: &raw const bindings,
            grid,
            first: 0,
            items: layout.items(grid.count),
        };
        // SAFETY: `resources` keeps the descriptors and their memory alive.
        unsafe { routine.run(&mut job, &mut context) }.expect("scratch memory");
        assert!(resources.guards_are_intact(), "the shader wrote outside its resources");
    }
}
