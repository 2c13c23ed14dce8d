//! From a draw's shaders and state to its routines.

use std::sync::Arc;

use ash::vk;
use compiler::Shader;
use compiler::ir::{OutputPrimitive, Usage, Word, WordSet};
use pipeline::lower::{Specialization, scratch_size};
use pipeline::pixel::plan::{Figure, PixelKey, Plan, Request};
use pipeline::raster::scan::{self, Samples, ScanKey};
use pipeline::raster::{Constants, Primitive, setup};
use pipeline::vertex::fetch::VertexKey;
use pipeline::vertex::geometry::GeometryKey;
use pipeline::vertex::tessellation::{ControlKey, EvaluationKey, PatchLayout};
use pipeline::vertex::{self, Destination, ShaderKey, VertexLayout};

use super::assembly::Topology;
use super::attachments::Targets;
use super::code::{Code, Compiler};
use super::load::{CHUNK_BYTES, Load};
use super::tessellator::Modes;
use super::window::{self, Window};
use crate::cache::{self, LocalCache};
use crate::stages::Shaders;
use crate::state::{Draw, GraphicsState, MAX_SAMPLES, Raster};
use crate::{Device, Result};

/// The two tessellation stages.
pub struct Tessellation {
    pub control: Code,
    pub evaluation: Code,
    pub patch: PatchLayout,
    pub modes: Modes,
    pub stride: u32,
    /// What each primitive that the tessellator makes comes to.
    pub load: Load,
}

impl Tessellation {
    /// The words that the control shader leaves for a patch.
    pub fn patch_words(&self) -> usize {
        self.patch.size() as usize / 4
    }

    /// The four outer and two inner levels in a patch's words.
    pub fn levels(&self, patch: &[u32]) -> [f32; 6] {
        let first = self.patch.levels() as usize / 4;
        std::array::from_fn(|level| f32::from_bits(patch[first + level]))
    }
}

/// The geometry stage.
pub struct Geometry {
    pub shader: Arc<Shader>,
    pub routine: Code,
}

/// Everything after the last vertex stage.
pub struct Rasterizer {
    pub figure: Figure,
    pub plan: Plan,
    /// The culling and the set-up routine, if the primitives are filled triangles in one viewport.
    pub triangles: Option<[Code; 2]>,
    pub scan: Code,
    pub pixel: Option<Code>,
    /// The groups in each of the pixel routine's bundles.
    pub bundle: usize,
    /// Invocations of the fragment shader for each covered pixel.
    pub invocations: u32,
    /// Whether the fragment shader reads a primitive id that vertices do not hold.
    pub needs_ids: bool,
    pub keeps_denormals: bool,
}

/// The routines and constants for one combination of shaders, state and sampler specialisations.
pub struct Program {
    pub constants: Constants,
    pub raster: Raster,
    pub topology: Topology,
    pub provoking_last: bool,
    pub vertex: Code,
    pub vertex_stride: u32,
    pub exact_vertices: bool,
    /// Whether any vertex stage does.
    pub keeps_denormals: bool,
    pub tessellation: Option<Tessellation>,
    pub geometry: Option<Geometry>,
    /// The last vertex stage, and the vertices that it leaves.
    pub last: Arc<Shader>,
    pub layout: VertexLayout,
    pub captured: bool,
    pub rasterizer: Option<Rasterizer>,
    /// What one input primitive comes to. For a patch, this covers the stages up to the control shader.
    pub load: Load,
    /// The most primitives of a piece that still fits a chunk.
    largest_piece: u32,
    scratch: usize,
}

impl Program {
    /// The most primitives of a piece, for a draw with this many to an instance.
    pub fn piece_size(&self, primitives: u32) -> u32 {
        let size = match self.load.work as u32 {
            // Larger pieces shade fewer vertices twice, and smaller ones spread better.
            1 if primitives > 16384 => 2048,
            1 => 512,
            work => 512 / work,
        };
        size.min(self.largest_piece).max(1)
    }

    /// Whether a stipple pattern runs on from each input primitive to the next.
    pub fn is_stippled_strip(&self) -> bool {
        let is_line_strip = self.topology.is_strip() && self.topology.corners == 2;
        self.raster.line_stipple_enable && is_line_strip && self.geometry.is_none()
    }
}

/// The work of shading a patch's vertices and running its control shader, in primitives.
const PATCH_WORK: u64 = 16;

/// The snapshots, query and capture state, and specialisations that a program was made for.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Identity {
    snapshots: [usize; 2],
    counted: bool,
    captured: bool,
    /// A vertex buffer is too large for 32-bit offsets.
    large_buffers: bool,
    specializations: [Specialization; 5],
}

/// The programs of one pass.
pub struct Programs<'a> {
    known: LocalCache<Identity, Option<Arc<Program>>>,
    last: Option<Last<'a>>,
    scratch: usize,
    pub compiler: Compiler<'a>,
}

struct Last<'a> {
    draw: Draw<'a>,
    identity: Identity,
    found: Option<(Arc<Program>, Arc<Window>)>,
}

/// Bytes of programs that a pass remembers.
const PROGRAM_MEMORY: usize = 4 << 20;

impl Default for Programs<'_> {
    fn default() -> Self {
        let known = cache::local(PROGRAM_MEMORY, |_, _| size_of::<Program>());
        Self { known, last: None, scratch: 0, compiler: Compiler::default() }
    }
}

fn stages(shaders: &Shaders) -> [Option<&Arc<Shader>>; 5] {
    std::array::from_fn(|stage| shaders.0[stage].as_ref())
}

impl<'a> Programs<'a> {
    /// The scratch memory that the programs found so far need.
    pub fn scratch(&self) -> usize {
        self.scratch
    }

    /// Makes the next draw read its descriptors again.
    pub fn forget_bindings(&mut self) {
        self.last = None;
    }

    /// The program and viewports of a draw; `None` if it can have no effect.
    pub fn find(
        &mut self,
        device: &Device,
        targets: &Targets,
        draw: &Draw<'a>,
        counted: bool,
        captured: bool,
    ) -> Option<(Arc<Program>, Arc<Window>)> {
        let snapshots = [std::ptr::from_ref(draw.shaders) as usize, std::ptr::from_ref(draw.state) as usize];
        let large_buffers = draw.vertex_buffers.iter().any(|buffer| buffer.size > u32::MAX.into());
        let same_sets =
            |last: &Draw| (last.bindings.sets.iter().zip(&draw.bindings.sets)).all(|(a, b)| a.data == b.data);
        let last = self.last.as_mut().filter(|last| {
            (last.identity.snapshots, last.identity.counted, last.identity.captured) == (snapshots, counted, captured)
                && last.identity.large_buffers == large_buffers
                && same_sets(&last.draw)
        });
        if let Some(last) = last {
            if !std::ptr::eq(last.draw.viewports, draw.viewports) || !std::ptr::eq(last.draw.scissors, draw.scissors) {
                last.draw = *draw;
                last.found = last.found.take().map(|(program, _)| with_window(program, targets, draw));
            }
            return last.found.clone();
        }

        // SAFETY: the application keeps the sets of a draw alive while it executes.
        let specialize = |shader: &Arc<Shader>| unsafe { Specialization::read(shader, draw.bindings) };
        let specializations = stages(draw.shaders).map(|shader| shader.map(specialize).unwrap_or_default());
        let identity = Identity { snapshots, counted, captured, large_buffers, specializations };
        let program = match self.known.get(&identity) {
            Some(program) => program.clone(),
            None => {
                let program = Linker::new(device, draw, &identity).link(targets, &mut self.compiler).map(Arc::new);
                self.known.insert(identity.clone(), program.clone());
                program
            }
        };
        self.scratch = self.scratch.max(program.as_ref().map_or(0, |program| program.scratch));
        let found = program.map(|program| with_window(program, targets, draw));
        self.last.insert(Last { draw: *draw, identity, found }).found.clone()
    }
}

fn with_window(program: Arc<Program>, targets: &Targets, draw: &Draw) -> (Arc<Program>, Arc<Window>) {
    let confined = program.rasterizer.as_ref().is_some_and(|rasterizer| rasterizer.figure != Figure::Point);
    let window =
        Window::new(targets.area, draw.viewports, draw.scissors, program.raster.depth_negative_one_to_one, confined);
    (program, Arc::new(window))
}

/// A shader with the part of a key that stands for it.
type Stage<'a> = (&'a Arc<Shader>, ShaderKey);

struct Linker<'a, 'b> {
    device: &'b Device,
    state: &'a GraphicsState,
    identity: &'b Identity,
    vertex: Option<Stage<'a>>,
    tessellation: Option<[Stage<'a>; 2]>,
    geometry: Option<Stage<'a>>,
    fragment: Option<Stage<'a>>,
}

/// Marks the keys of the two routines that depend on no state.
#[derive(Hash)]
enum TriangleRoutine {
    Cull,
    Setup,
}

impl TriangleRoutine {
    fn generate(&self) -> Result<reactor::Routine, reactor::Error> {
        let lanes = reactor::Backend::current().preferred_lanes().min(setup::MAX_LANES);
        match self {
            Self::Cull => reactor::compile("cull", lanes, setup::emit_cull),
            Self::Setup => reactor::compile("setup", lanes, setup::emit_setup),
        }
    }
}

impl<'a, 'b> Linker<'a, 'b> {
    fn new(device: &'b Device, draw: &Draw<'a>, identity: &'b Identity) -> Self {
        let shaders = stages(draw.shaders);
        let [vertex, control, evaluation, geometry, fragment] = std::array::from_fn(|stage| {
            let specialize = |shader| device.specialize(shader, identity.specializations[stage].clone());
            shaders[stage].map(|shader| (shader, ShaderKey::new(shader, specialize(shader))))
        });
        let (tessellation, fragment) =
            (control.zip(evaluation).map(Into::into), fragment.filter(|_| !draw.state.raster.discard));
        Self { device, state: draw.state, identity, vertex, tessellation, geometry, fragment }
    }

    fn link(&self, targets: &Targets, compiler: &mut Compiler<'a>) -> Option<Program> {
        let &(vertex, ref vertex_key) = self.vertex.as_ref()?;
        let (state, device) = (self.state, self.device);
        let evaluation = self.tessellation.as_ref().map(|[_, evaluation]| evaluation);
        let last = self.geometry.as_ref().or(evaluation).map_or(vertex, |stage| stage.0);
        let modes = self.tessellation.as_ref().map(|[control, evaluation]| {
            Modes::new(&control.0.info().tessellation, &evaluation.0.info().tessellation, state.assembly.domain_origin)
        });
        let topology = Topology::new(&state.assembly, self.geometry.is_some());
        let corners = match (&self.geometry, &modes) {
            (Some((shader, _)), _) => corners_of(shader.info().geometry.output),
            (_, Some(modes)) => modes.corners(),
            _ => topology.corners,
        };
        // Invalid combinations of topology and stages draw nothing.
        let into_geometry = modes.map_or(topology.corners, |modes| modes.corners());
        if corners > 3 || self.geometry.iter().any(|stage| stage.0.info().geometry.input.vertices() != into_geometry) {
            return None;
        }

        let captured = self.identity.captured && !last.info().xfb_outputs.is_empty();
        let layout = self.last_layout(last, captured);
        let final_destination = Destination { layout, project: !state.raster.discard };
        let into = |next: Option<&Stage>| match next {
            Some((next, _)) => {
                Destination { layout: VertexLayout::new(&next.info().inputs, &WordSet::default()), project: false }
            }
            None => final_destination,
        };
        let after_vertex = into(self.tessellation.as_ref().map(|[control, _]| control).or(self.geometry.as_ref()));
        let after_tessellation = into(self.geometry.as_ref());

        let key = VertexKey::new(vertex, vertex_key.clone(), &state.vertex_input, after_vertex)
            .with_large_buffers(self.identity.large_buffers);
        let figure = self.figure(corners);
        let samples = self.samples(targets, figure);
        let rasterizer = self.rasterizer(compiler, targets, last, &layout, figure, samples);
        let vertex_routine = compiler.want(device, Some(vertex), key, |key| key.generate(vertex));

        let after_assembly = Load::bytes(u64::from(topology.corners * after_vertex.layout.stride()));
        let onward = self.onward_load(last, &layout, corners);
        let load = after_assembly + if modes.is_some() { Load::work(PATCH_WORK) } else { onward };

        let mut scratch =
            self.vertex_stages().map(|shader| scratch_size(shader, vertex::lanes_for(shader))).max().unwrap_or(0);
        if let Some((shader, _)) = self.fragment {
            scratch = scratch.max(scratch_size(shader, PixelKey::lanes(Some(shader))));
        }
        let tessellation = self.tessellation.as_ref().zip(modes).map(|([control, evaluation], modes)| {
            let patch = PatchLayout::new(control.0, evaluation.0);
            let first = ControlKey { shader: control.1.clone(), source: after_vertex.layout, patch };
            let second = EvaluationKey { shader: evaluation.1.clone(), patch, destination: after_tessellation };
            scratch = scratch.max(scratch_size(control.0, first.lanes(control.0)));
            let (control, evaluation) = (control.0, evaluation.0);
            Tessellation {
                control: compiler.want(device, Some(control), first, |key| key.generate(control)),
                evaluation: compiler.want(device, Some(evaluation), second, |key| key.generate(evaluation)),
                patch,
                modes,
                stride: after_tessellation.layout.stride(),
                load: Load::bytes(after_tessellation.layout.stride().into()) + onward,
            }
        });
        let geometry = self.geometry.as_ref().map(|&(shader, ref key)| {
            let key =
                GeometryKey { shader: key.clone(), source: after_tessellation.layout, destination: final_destination };
            Geometry {
                shader: shader.clone(),
                routine: compiler.want(device, Some(shader), key, |key| key.generate(shader)),
            }
        });
        Some(Program {
            constants: window::constants(state, targets, &samples),
            raster: state.raster,
            topology,
            provoking_last: state.assembly.provoking_vertex == vk::ProvokingVertexModeEXT::LAST_VERTEX,
            vertex: vertex_routine,
            vertex_stride: after_vertex.layout.stride(),
            exact_vertices: vertex.info().usage.contains(Usage::SIDE_EFFECTS) || self.identity.counted,
            keeps_denormals: self.vertex_stages().any(|shader| shader.info().keeps_denormals),
            tessellation,
            geometry,
            last: last.clone(),
            layout,
            captured,
            rasterizer,
            load,
            largest_piece: (CHUNK_BYTES / load.bytes) as u32,
            scratch,
        })
    }

    /// What one primitive comes to from the geometry shader on, where it leaves with this many corners.
    fn onward_load(&self, last: &Shader, layout: &VertexLayout, corners: u32) -> Load {
        let is_unfilled = corners == 3 && self.state.raster.polygon_mode != vk::PolygonMode::FILL;
        let distances = last.info().outputs.intersection(&WordSet::range(Word::CLIP_DISTANCE, Word::CULL_DISTANCE));
        // Each clip distance may add a corner. So may the view volume, but to few primitives.
        let records = if is_unfilled { 3 } else { 1 } + distances.len();
        let record_bytes = (records * size_of::<Primitive>()) as u64;
        let Some((shader, _)) = self.geometry else { return Load { work: 1, bytes: record_bytes } };
        let modes = shader.info().geometry;
        let vertices = u64::from(modes.max_vertices);
        let invocation = Load { work: vertices / 2 + 2, bytes: vertices * (u64::from(layout.stride()) + record_bytes) };
        invocation * u64::from(modes.invocations)
    }

    fn vertex_stages(&self) -> impl Iterator<Item = &Shader> {
        let all = self.vertex.iter().chain(self.tessellation.iter().flatten()).chain(&self.geometry);
        all.map(|stage| stage.0.as_ref())
    }

    /// The fragment shader's inputs, then what the rasteriser and transform feedback read.
    fn last_layout(&self, last: &Shader, captured: bool) -> VertexLayout {
        let inputs = self.fragment.as_ref().map(|stage| stage.0.info().inputs).unwrap_or_default();
        let mut rest = last.info().outputs.intersection(&WordSet::range(Word::CLIP_DISTANCE, Word::PRIMITIVE_ID));
        last.info().xfb_outputs.iter().filter(|_| captured).for_each(|output| rest.insert(output.word));
        VertexLayout::new(&inputs, &rest)
    }

    fn figure(&self, corners: u32) -> Figure {
        let raster = &self.state.raster;
        match (corners, raster.polygon_mode) {
            (1, _) | (3, vk::PolygonMode::POINT) => Figure::Point,
            (2, _) if raster.line_mode == vk::LineRasterizationModeKHR::RECTANGULAR_SMOOTH => Figure::SmoothLine,
            (2, _) | (3, vk::PolygonMode::LINE) => Figure::Line,
            _ => Figure::Triangle,
        }
    }

    fn samples(&self, targets: &Targets, figure: Figure) -> Samples {
        let mut multisample = self.state.multisample;
        multisample.samples = targets.samples.unwrap_or(multisample.samples).clamp(1, MAX_SAMPLES as u32);
        let bresenham =
            figure == Figure::Line && self.state.raster.line_mode == vk::LineRasterizationModeKHR::BRESENHAM;
        let whole_pixels = bresenham || figure == Figure::SmoothLine;
        let locations = if whole_pixels { [[8; 2]; MAX_SAMPLES] } else { multisample.locations() };
        Samples { count: multisample.samples, locations: locations.map(|location| location.map(|axis| axis.min(15))) }
    }

    fn rasterizer(
        &self,
        compiler: &mut Compiler<'a>,
        targets: &Targets,
        last: &Shader,
        layout: &VertexLayout,
        figure: Figure,
        samples: Samples,
    ) -> Option<Rasterizer> {
        let (device, state) = (self.device, self.state);
        if state.raster.discard {
            return None;
        }
        let (shader, outputs) = (self.fragment.as_ref().map(|stage| stage.0.as_ref()), &last.info().outputs);
        let id_in_vertices = outputs.contains(Word::PRIMITIVE_ID);
        let plan = Plan::new(&Request {
            shader: shader.map(Shader::info),
            state,
            attachments: &targets.planes,
            samples,
            figure,
            provoking_last: figure == Figure::Point
                || state.assembly.provoking_vertex == vk::ProvokingVertexModeEXT::LAST_VERTEX,
            id_in_vertices,
            counted: self.identity.counted,
        });
        let pixel = plan.pixel.clone().map(|state| {
            let key = PixelKey { shader: self.fragment.as_ref().map(|stage| stage.1.clone()), state };
            compiler.want(device, shader, key, move |key| key.generate(shader))
        });
        let triangles = (figure == Figure::Triangle && !outputs.contains(Word::VIEWPORT_INDEX))
            .then_some([TriangleRoutine::Cull, TriangleRoutine::Setup])
            .map(|keys| keys.map(|key| compiler.want(device, None, key, TriangleRoutine::generate)));
        let scan = |key: &ScanKey| reactor::compile("scan", scan::LANES, |arguments| scan::emit(key, arguments));
        let per_sample =
            state.multisample.sample_shading || shader.is_some_and(|shader| shader.info().fragment.sample_rate);
        Some(Rasterizer {
            figure,
            triangles,
            scan: compiler.want(device, None, plan.scan, scan),
            pixel,
            bundle: PixelKey::bundle(shader),
            invocations: u32::from(shader.is_some()) * if per_sample { samples.count } else { 1 },
            needs_ids: layout.offset(Word::PRIMITIVE_ID).is_some() && !id_in_vertices,
            keeps_denormals: shader.is_some_and(|shader| shader.info().keeps_denormals),
            plan,
        })
    }
}

/// The corners of a geometry shader's primitives.
pub fn corners_of(output: OutputPrimitive) -> u32 {
    match output {
        OutputPrimitive::Points => 1,
        OutputPrimitive::LineStrip => 2,
        OutputPrimitive::TriangleStrip => 3,
    }
}
