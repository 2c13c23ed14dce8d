//! Makes the program for one combination of shaders and state.

use std::sync::Arc;

use ash::vk;
use compiler::Shader;
use compiler::ir::{ShaderStage, Usage, Word, WordSet};
use pipeline::lower::{ShaderKey, Specialization};
use pipeline::pixel::plan::{Figure, PixelKey, Plan, Request};
use pipeline::raster::Primitive;
use pipeline::raster::scan::Samples;
use pipeline::raster::setup::{LineRule, SetupKey, Style};
use pipeline::vertex::fetch::VertexKey;
use pipeline::vertex::geometry::GeometryKey;
use pipeline::vertex::tessellation::{ControlKey, EvaluationKey, PatchLayout};
use pipeline::vertex::{Destination, VertexLayout, is_observable};

use super::code::Backlog;
use super::{Geometry, Program, Rasterizer, Tessellation, VectorSetup, VertexShading, corners_of, window};
use crate::Engine;
use crate::render::attachments::RenderTargets;
use crate::render::load::{CHUNK_BYTES, Load};
use crate::render::source::assembly::Topology;
use crate::render::source::tessellator::Modes;
use crate::stages::Shaders;
use crate::state::{Draw, GraphicsState, MAX_SAMPLES};

/// The work of shading a patch's vertices and running its control shader, in primitives.
const PATCH_WORK: u64 = 16;

/// The snapshots, query and capture state, and specialisations that a program was made for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Identity {
    pub snapshots: [usize; 2],
    pub counted: bool,
    pub captured: bool,
    /// The draw has several instances, each with too few vertices to fill vectors well.
    pub small_instances: bool,
    pub specializations: [Specialization; ShaderStage::FIRST_TRACING],
}

pub struct Linker<'a, 'b> {
    engine: &'b Engine,
    shaders: &'a Shaders,
    state: &'a GraphicsState,
    identity: &'b Identity,
    vertex: Option<ShaderKey<'a>>,
    tessellation: Option<[ShaderKey<'a>; 2]>,
    geometry: Option<ShaderKey<'a>>,
    fragment: Option<ShaderKey<'a>>,
}

impl<'a, 'b> Linker<'a, 'b> {
    pub fn new(engine: &'b Engine, draw: &Draw<'a>, identity: &'b Identity) -> Self {
        let key = |stage: ShaderStage| {
            let wanted = identity.specializations[stage as usize].clone();
            Some(engine.specialize(draw.shaders.get(stage)?, wanted))
        };
        let tessellation = key(ShaderStage::TessellationControl).zip(key(ShaderStage::TessellationEvaluation));
        Self {
            engine,
            shaders: draw.shaders,
            state: draw.state,
            identity,
            vertex: key(ShaderStage::Vertex),
            tessellation: tessellation.map(Into::into),
            geometry: key(ShaderStage::Geometry),
            fragment: key(ShaderStage::Fragment).filter(|_| !draw.state.raster.discard),
        }
    }

    /// One of the draw's shaders, for a program to keep.
    fn owned(&self, shader: &Shader) -> Arc<Shader> {
        self.shaders.0[shader.stage() as usize]
            .clone()
            .expect("the shader is one of the draw's")
    }

    /// `None` if the draw can have no effect.
    pub fn link(&self, targets: &RenderTargets, backlog: &mut Backlog<'a>) -> Option<Program> {
        let vertex = self.vertex.as_ref()?;
        let state = self.state;
        let engine = self.engine;
        let evaluation = self.tessellation.as_ref().map(|[_, evaluation]| evaluation);
        let last = self.geometry.as_ref().or(evaluation).unwrap_or(vertex).shader;
        let modes = self.tessellation.as_ref().map(|[control, evaluation]| {
            Modes::new(
                &control.shader.info().tessellation,
                &evaluation.shader.info().tessellation,
                state.assembly.domain_origin,
            )
        });
        let topology = Topology::new(&state.assembly, self.geometry.is_some());
        let corners = match (&self.geometry, &modes) {
            (Some(key), _) => corners_of(key.shader.info().geometry.output),
            (_, Some(modes)) => modes.corners(),
            _ => topology.corners,
        };
        // Invalid combinations of topology and stages draw nothing.
        let into_geometry = modes.map_or(topology.corners, |modes| modes.corners());
        if corners > 3
            || self
                .geometry
                .iter()
                .any(|stage| stage.shader.info().geometry.input.vertices() != into_geometry)
        {
            return None;
        }

        let captured = self.identity.captured && !last.info().xfb_outputs.is_empty();
        let layout = self.last_layout(last, captured);
        let final_destination = Destination {
            layout,
            project: !state.raster.discard,
        };
        let into = |next: Option<&ShaderKey>| match next {
            Some(next) => Destination {
                layout: VertexLayout::new(&next.shader.info().inputs, &WordSet::default()),
                project: false,
            },
            None => final_destination,
        };
        let after_vertex = into(
            self.tessellation
                .as_ref()
                .map(|[control, _]| control)
                .or(self.geometry.as_ref()),
        );
        let after_tessellation = into(self.geometry.as_ref());

        let key = VertexKey::new(
            vertex.clone(),
            &state.vertex_input,
            after_vertex,
            self.identity.small_instances,
        );
        let figure = self.figure(corners);
        let samples = self.samples(targets, figure);
        let rasterizer = self.rasterizer(backlog, targets, last, &layout, (figure, corners), samples);
        let vertex_routine = backlog.want(engine, key);

        let after_assembly = Load::bytes(u64::from(topology.corners * after_vertex.layout.stride()));
        let onward = self.onward_load(last, &layout, corners);
        let load = after_assembly
            + if modes.is_some() {
                Load::work(PATCH_WORK)
            } else {
                onward
            };

        let tessellation = self
            .tessellation
            .clone()
            .zip(modes)
            .map(|([control, evaluation], modes)| {
                let patch = PatchLayout::new(control.shader, evaluation.shader);
                let stride = after_tessellation.layout.stride();
                let control = ControlKey {
                    shader: control,
                    source: after_vertex.layout,
                    patch,
                };
                let evaluation = EvaluationKey {
                    shader: evaluation,
                    patch,
                    destination: after_tessellation,
                };
                Tessellation {
                    control: backlog.want(engine, control),
                    evaluation: backlog.want(engine, evaluation),
                    patch,
                    modes,
                    stride,
                    load: Load::bytes(stride.into()) + onward,
                }
            });
        let geometry = self.geometry.clone().map(|key| {
            let shader = self.owned(key.shader);
            let key = GeometryKey {
                shader: key,
                source: after_tessellation.layout,
                destination: final_destination,
            };
            Geometry {
                shader,
                routine: backlog.want(engine, key),
            }
        });
        let vertices = VertexShading {
            routine: vertex_routine,
            stride: after_vertex.layout.stride(),
            exact: vertex.shader.info().usage.contains(Usage::SIDE_EFFECTS) || self.identity.counted,
            is_observed: is_observable(vertex.shader) || self.identity.counted,
            mixes_instances: self.identity.small_instances,
        };
        let writes_point_size = last.info().outputs.contains(Word::POINT_SIZE);
        let point_size = layout.offset(Word::POINT_SIZE).filter(|_| writes_point_size);
        Some(Program {
            constants: window::constants(state, targets, &samples, figure, point_size),
            raster: state.raster,
            topology,
            provoking_last: state.assembly.provoking_vertex == vk::ProvokingVertexModeEXT::LAST_VERTEX,
            vertices,
            keeps_denormals: self.vertex_stages().any(|shader| shader.info().keeps_denormals),
            tessellation,
            geometry,
            last: self.owned(last),
            layout,
            captured,
            rasterizer,
            load,
            largest_piece: (CHUNK_BYTES / load.bytes) as u32,
        })
    }

    /// What one primitive comes to from the geometry shader on, where it leaves with this many corners.
    fn onward_load(&self, last: &Shader, layout: &VertexLayout, corners: u32) -> Load {
        let is_unfilled = corners == 3 && self.state.raster.polygon_mode != vk::PolygonMode::FILL;
        let distances = last
            .info()
            .outputs
            .intersection(&WordSet::range(Word::CLIP_DISTANCE, Word::CULL_DISTANCE));
        // Each clip distance may add a corner. So may the view volume, but to few primitives.
        let records = if is_unfilled { 3 } else { 1 } + distances.len();
        let record_bytes = (records * size_of::<Primitive>()) as u64;
        let Some(ShaderKey { shader, .. }) = self.geometry else {
            return Load {
                work: 1,
                bytes: record_bytes,
            };
        };
        let modes = shader.info().geometry;
        let vertices = u64::from(modes.max_vertices);
        let invocation = Load {
            work: vertices / 2 + 2,
            bytes: vertices * (u64::from(layout.stride()) + record_bytes),
        };
        invocation * u64::from(modes.invocations)
    }

    fn vertex_stages(&self) -> impl Iterator<Item = &Shader> {
        let all = self
            .vertex
            .iter()
            .chain(self.tessellation.iter().flatten())
            .chain(&self.geometry);
        all.map(|stage| stage.shader)
    }

    /// The fragment shader's inputs, then what the rasteriser and transform feedback read.
    fn last_layout(&self, last: &Shader, captured: bool) -> VertexLayout {
        let inputs = self
            .fragment
            .as_ref()
            .map(|stage| stage.shader.info().inputs)
            .unwrap_or_default();
        let mut rest = last
            .info()
            .outputs
            .intersection(&WordSet::range(Word::CLIP_DISTANCE, Word::PRIMITIVE_ID));
        last.info()
            .xfb_outputs
            .iter()
            .filter(|_| captured)
            .for_each(|output| rest.insert(output.word));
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

    /// How the vector set-up takes primitives with this many corners, if it does.
    fn style(&self, figure: Figure, corners: u32) -> Option<Style> {
        let raster = &self.state.raster;
        let rule = match raster.line_mode {
            vk::LineRasterizationModeKHR::BRESENHAM => LineRule::Bresenham,
            _ => LineRule::Rectangular,
        };
        match (figure, corners) {
            (Figure::Triangle, _) => Some(Style::Triangles),
            (Figure::Point, 1) => Some(Style::Points),
            (Figure::Line, _) if raster.line_stipple_enable => None,
            (Figure::Line, 2) => Some(Style::Lines(rule)),
            (Figure::Line, _) => Some(Style::Wireframe(rule)),
            (Figure::Point | Figure::SmoothLine, _) => None,
        }
    }

    fn samples(&self, targets: &RenderTargets, figure: Figure) -> Samples {
        let mut multisample = self.state.multisample;
        multisample.samples = targets
            .samples
            .unwrap_or(multisample.samples)
            .clamp(1, MAX_SAMPLES as u32);
        let bresenham =
            figure == Figure::Line && self.state.raster.line_mode == vk::LineRasterizationModeKHR::BRESENHAM;
        let whole_pixels = bresenham || figure == Figure::SmoothLine;
        let locations = if whole_pixels {
            [[8; 2]; MAX_SAMPLES]
        } else {
            multisample.locations()
        };
        Samples {
            count: multisample.samples,
            locations: locations.map(|location| location.map(|axis| axis.min(15))),
        }
    }

    fn rasterizer(
        &self,
        backlog: &mut Backlog<'a>,
        targets: &RenderTargets,
        last: &Shader,
        layout: &VertexLayout,
        (figure, corners): (Figure, u32),
        samples: Samples,
    ) -> Option<Rasterizer> {
        let engine = self.engine;
        let state = self.state;
        if state.raster.discard {
            return None;
        }
        let shader = self.fragment.as_ref().map(|stage| stage.shader);
        let outputs = &last.info().outputs;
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
        let pixel = plan.pixel.clone().map(|state| PixelKey {
            shader: self.fragment.clone(),
            state,
        });
        let pixel = pixel.map(|key| {
            let packing = key.packing();
            (backlog.want(engine, key), packing)
        });
        let has_one_viewport = !outputs.contains(Word::VIEWPORT_INDEX);
        let style = self.style(figure, corners).filter(|_| has_one_viewport);
        let setup = style.map(|style| VectorSetup {
            style,
            setup: backlog.want(engine, SetupKey::Setup(style)),
            cull: backlog.want(engine, SetupKey::Cull(style)),
        });
        let per_sample =
            state.multisample.sample_shading || shader.is_some_and(|shader| shader.info().fragment.sample_rate);
        Some(Rasterizer {
            figure,
            setup,
            scan: backlog.want(engine, plan.scan),
            early: plan.early.map(|key| backlog.want(engine, key)),
            pixel,
            invocations: u32::from(shader.is_some()) * if per_sample { samples.count } else { 1 },
            needs_ids: layout.offset(Word::PRIMITIVE_ID).is_some() && !id_in_vertices,
            keeps_denormals: shader.is_some_and(|shader| shader.info().keeps_denormals),
            plan,
        })
    }
}
