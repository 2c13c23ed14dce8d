//! What the rest of the driver needs to know about a shader.
//!
//! The front end fills in what the module declares. [`ShaderInfo::scan`] then adds what the optimised code does.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::mesh::MeshInterface;
use super::probe::Check;
use super::ray::{QUERY_SIZE, RayOp};
use super::tracing::{Control, FramePart, FrameShape};
use super::{
    Block, Dimension, Flags, ImageInst, Inst, Node, Op, Program, Role, Space, SystemValue, Variable, Word, WordSet,
};

/// The limit of [`ShaderInfo::fixed_extents`].
pub const MAX_FIXED_EXTENT: u32 = 1 << 16;

/// A stage of a pipeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ShaderStage {
    #[default]
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Fragment,
    Compute,
    Task,
    Mesh,
    // The stages of ray tracing stay last.
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}

impl ShaderStage {
    /// Every stage, in the order of its number.
    pub const ALL: [Self; 14] = [
        Self::Vertex,
        Self::TessellationControl,
        Self::TessellationEvaluation,
        Self::Geometry,
        Self::Fragment,
        Self::Compute,
        Self::Task,
        Self::Mesh,
        Self::RayGeneration,
        Self::Intersection,
        Self::AnyHit,
        Self::ClosestHit,
        Self::Miss,
        Self::Callable,
    ];
    /// The length of a table with an entry for each stage.
    pub const COUNT: usize = Self::ALL.len();
    /// The number of the first stage of ray tracing.
    pub const FIRST_TRACING: usize = Self::RayGeneration as usize;

    /// Whether it is a stage of ray tracing pipelines.
    pub fn is_tracing(self) -> bool {
        self as usize >= Self::FIRST_TRACING
    }

    /// Whether its invocations come in workgroups, which have shared memory.
    pub fn has_workgroups(self) -> bool {
        matches!(self, Self::Compute | Self::Task | Self::Mesh)
    }
}

/// Where in the pixel an input is evaluated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Sampling {
    #[default]
    Center,
    Centroid,
    Sample,
}

/// How a fragment input varies over its primitive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Interpolation {
    pub flat: bool,
    pub no_perspective: bool,
    pub sampling: Sampling,
}

/// What a shader promises about the depth that it writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DepthMode {
    #[default]
    Any,
    Greater,
    Less,
    Unchanged,
}

/// The execution modes of a fragment shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FragmentModes {
    pub early_tests: bool,
    pub post_depth_coverage: bool,
    pub depth: DepthMode,
    /// The interface has `SampleId`, `SamplePosition` or a `Sample` input, whether or not the code still reads it.
    pub sample_rate: bool,
    /// `RequireFullQuadsKHR`.
    pub full_quads: bool,
    /// It declares a sample mask, a depth or stencil output, or an interlock, so no fragment may cover several pixels.
    pub pixel_rate: bool,
    /// It declares a `PerVertexKHR` input.
    pub reads_vertices: bool,
}

/// What a geometry shader takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum InputPrimitive {
    #[default]
    Points,
    Lines,
    LinesAdjacency,
    Triangles,
    TrianglesAdjacency,
}

impl InputPrimitive {
    /// The number of vertices.
    pub fn vertices(self) -> u32 {
        match self {
            Self::Points => 1,
            Self::Lines => 2,
            Self::Triangles => 3,
            Self::LinesAdjacency => 4,
            Self::TrianglesAdjacency => 6,
        }
    }
}

/// What a geometry shader emits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum OutputPrimitive {
    #[default]
    Points,
    LineStrip,
    TriangleStrip,
}

/// The execution modes of a geometry shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GeometryModes {
    pub input: InputPrimitive,
    pub output: OutputPrimitive,
    pub max_vertices: u32,
    /// At least 1 in a geometry shader.
    pub invocations: u32,
}

/// What the tessellator subdivides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TessellationDomain {
    Triangles,
    Quads,
    Isolines,
}

/// How the tessellator divides an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Spacing {
    Equal,
    FractionalEven,
    FractionalOdd,
}

/// The tessellation modes, each of which either tessellation stage may declare.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TessellationModes {
    pub domain: Option<TessellationDomain>,
    pub spacing: Option<Spacing>,
    pub clockwise: Option<bool>,
    pub point_mode: bool,
    pub output_vertices: Option<u32>,
}

/// Which invocations of a compute shader form a quad.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DerivativeGroup {
    Linear,
    Quads,
}

/// One word that transform feedback captures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct XfbOutput {
    pub word: Word,
    pub stream: u32,
    pub buffer: u32,
    /// Bytes from the start of the vertex.
    pub offset: u32,
}

/// An image, with its sampler if any, that an instruction names by constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ImageUse {
    /// Resource and array element.
    pub image: (u32, u32),
    pub sampler: Option<(u32, u32)>,
}

impl ImageUse {
    /// The use that an image instruction makes, unless a descriptor is chosen at run time.
    pub fn of(program: &Program, inst: &Inst, image: &ImageInst) -> Option<ImageUse> {
        let descriptor = |role| {
            let mut parts = image.args(&inst.args, role).map(|value| program.as_constant(value));
            Some((parts.next()?? as u32, parts.next()?? as u32))
        };
        let sampler = if image.has(Role::Sampler) {
            Some(descriptor(Role::Sampler)?)
        } else {
            None
        };
        Some(ImageUse {
            image: descriptor(Role::Image)?,
            sampler,
        })
    }
}

/// Kinds of things that a shader's code does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Usage(u32);

bitflags::bitflags! {
    impl Usage: u32 {
        /// Writes to buffers or images, prints, or has probes.
        const SIDE_EFFECTS = 1;
        const DISCARD = 1 << 1;
        /// Derivatives, implicit levels of detail or quad operations: helper lanes must run.
        const QUADS = 1 << 2;
        /// Can tell the subgroup size, so the routine must have exactly that many lanes.
        const SUBGROUPS = 1 << 3;
        const BARRIER = 1 << 4;
        const SHARED_MEMORY = 1 << 5;
        const INTERLOCK = 1 << 6;
        const INPUT_ATTACHMENTS = 1 << 7;
        /// Interpolates an input at the centroid, a sample or an offset.
        const INTERPOLATE_AT = 1 << 8;
        const IMAGES = 1 << 9;
        const RAY_QUERIES = 1 << 24;
        const LOOPS = 1 << 10;
        /// Reads an input attachment that has no `InputAttachmentIndex`.
        const UNINDEXED_ATTACHMENTS = 1 << 11;
        /// May stay in a loop until another invocation has written something.
        const WAITS = 1 << 12;
        /// Chooses an image or a sampler at run time, so that [`ShaderInfo::image_uses`] does not list them all.
        const INDEXED_IMAGES = 1 << 13;
        /// Has an atomic on a fixed word of a buffer, such as the length of a list.
        const COUNTER = 1 << 14;
    }
}

/// The interface and properties of a shader.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ShaderInfo {
    // Declared by the module.
    pub stage: ShaderStage,
    pub local_size: [u32; 3],
    /// 16, unless the pipeline or the device's profile asked for another.
    pub subgroup_size: u32,
    /// Whether the processor must not flush denormal results.
    pub keeps_denormals: bool,
    pub derivative_group: Option<DerivativeGroup>,
    pub fragment: FragmentModes,
    pub geometry: GeometryModes,
    pub tessellation: TessellationModes,
    pub mesh: MeshInterface,
    /// For the input words of a fragment shader; see [`ShaderInfo::interpolation_of`].
    pub interpolation: BTreeMap<Word, Interpolation>,
    pub xfb_outputs: Vec<XfbOutput>,
    /// The bytes per vertex in each transform feedback buffer.
    pub xfb_strides: [u32; 4],

    // Found by `scan`.
    pub inputs: WordSet,
    /// For a mesh shader, whose outputs are stores to shared memory, the front end fills this in.
    pub outputs: WordSet,
    pub system_values: BTreeSet<SystemValue>,
    pub usage: Usage,
    /// Sorted, without repeats.
    pub image_uses: Vec<ImageUse>,
    /// For each constant resource and array element, how many of its first bytes read-only loads at constant offsets
    /// reach, up to [`MAX_FIXED_EXTENT`].
    pub fixed_extents: BTreeMap<(u32, u32), u32>,
    /// The offset of each private variable that is still in use, among the `private_size` bytes of an invocation.
    pub private_offsets: BTreeMap<Variable, u32>,
    pub private_size: u32,
    /// Where the ray queries start among those bytes.
    pub query_offset: u32,
    /// The number of instructions, and the most parameters that a loop has.
    pub length: u32,
    pub carried: u32,
    /// If all its loops are counted chains of arithmetic, the most 32-bit words that one carries.
    pub chain_words: Option<u32>,
    /// The frames of a ray tracing shader, and how many of the first bytes of a [`Control`] it reads.
    pub frame: FrameShape,
    pub control_extent: u32,
    /// A bit for each vertex stream emitted to.
    pub streams: u32,
    /// A bound on the work of one invocation, in simple operations; `None` with a loop of unknown length.
    pub cost: Option<u64>,
}

impl ShaderInfo {
    /// How a fragment input is interpolated.
    pub fn interpolation_of(&self, word: Word) -> Interpolation {
        let flat = matches!(word, Word::LAYER | Word::VIEWPORT_INDEX | Word::PRIMITIVE_ID);
        self.interpolation.get(&word).copied().unwrap_or(Interpolation {
            flat,
            ..Interpolation::default()
        })
    }

    /// Whether the code reads a system value.
    pub fn reads(&self, value: SystemValue) -> bool {
        self.system_values.contains(&value)
    }

    /// Records what the finished `program` does.
    pub fn scan(&mut self, program: &Program) {
        program.body.for_each_inst(&mut |inst| self.note(program, inst));
        program.body.for_each_block(&mut |block| {
            self.length += block.nodes.len() as u32;
            for node in &block.nodes {
                if let Node::Loop(node) = node {
                    self.usage |= Usage::LOOPS;
                    self.carried = self.carried.max(node.params.len() as u32);
                }
            }
        });
        if self.usage.contains(Usage::LOOPS) && super::waiting::may_wait(program) {
            self.usage |= Usage::WAITS;
        }
        self.chain_words = super::chains::carried_words(program);
        if program.ray_queries > 0 {
            self.usage |= Usage::RAY_QUERIES;
            self.query_offset = self.private_size.next_multiple_of(64);
            self.private_size = self.query_offset + program.ray_queries * QUERY_SIZE;
        }
        self.frame = program.frame;
        self.image_uses.sort_unstable();
        self.image_uses.dedup();
        self.cost = program.body.cost();
    }

    fn note(&mut self, program: &Program, inst: &Inst) {
        let add = |set: &mut WordSet, first: Word, count: u32, index| match program.as_constant(index) {
            Some(index) => set.insert(first.plus((index as u32).min(count - 1))),
            None => (0..count).for_each(|index| set.insert(first.plus(index))),
        };
        if inst.op.is_subgroup() {
            self.usage |= Usage::SUBGROUPS;
        }
        if inst.op.is_quad() {
            self.usage |= Usage::QUADS;
        }
        if matches!(inst.op, Op::Atomic(Space::Buffer, _)) && program.as_constant(inst.args[2]).is_some() {
            self.usage |= Usage::COUNTER;
        }
        for variable in inst.variables() {
            self.private_offsets.entry(variable).or_insert_with(|| {
                // The two words to spare take the accesses that are out of bounds.
                let size = program.variables[variable.index()].size.next_multiple_of(4) + 8;
                self.private_size = self.private_size.saturating_add(size);
                self.private_size - size
            });
        }
        match inst.op {
            Op::Matrix(ref matrix) => {
                self.usage |= Usage::SUBGROUPS;
                if matrix.places.iter().any(|place| place.space == Space::Shared) {
                    self.usage |= Usage::SHARED_MEMORY;
                }
                if matches!(inst.written_space(), Some(Space::Buffer | Space::Physical)) {
                    self.usage |= Usage::SIDE_EFFECTS;
                }
            }
            Op::Load(Space::Buffer) if inst.flags.contains(Flags::READ_ONLY) => {
                let constant = |index: usize| program.as_constant(inst.args[index]);
                if let (Some(resource), Some(element), Some(offset)) = (constant(0), constant(1), constant(2))
                    && let end = offset + u64::from(program.ty(inst.results[0]).bytes())
                    && end <= MAX_FIXED_EXTENT.into()
                {
                    let extent = self.fixed_extents.entry((resource as u32, element as u32)).or_default();
                    *extent = (end as u32).max(*extent);
                }
            }
            Op::Load(Space::Frame(FramePart::Control)) => {
                let offset = program.as_constant(inst.args[0]);
                if let Some(offset) = offset.filter(|&offset| offset < size_of::<Control>() as u64) {
                    self.control_extent = self.control_extent.max(offset as u32 + 4);
                }
            }
            Op::Input(word) => self.inputs.insert(word),
            Op::Output(word) => self.outputs.insert(word),
            Op::InputAt { first, count } => add(&mut self.inputs, first, count, inst.args[1]),
            Op::OutputAt { first, count } | Op::LoadOutputAt { first, count } => {
                add(&mut self.outputs, first, count, inst.args[1]);
            }
            Op::Interpolate { first, count, .. } => {
                add(&mut self.inputs, first, count, inst.args[0]);
                self.usage |= Usage::INTERPOLATE_AT;
            }
            Op::System(value) => {
                use SystemValue::*;
                self.system_values.insert(value);
                if matches!(value, SubgroupId | NumSubgroups | SubgroupSize | SubgroupInvocation) {
                    self.usage |= Usage::SUBGROUPS;
                }
            }
            Op::Load(Space::Shared) | Op::Store(Space::Shared) | Op::Atomic(Space::Shared, _) => {
                self.usage |= Usage::SHARED_MEMORY;
            }
            Op::Store(Space::Buffer | Space::Physical)
            | Op::Atomic(Space::Buffer | Space::Physical, _)
            | Op::Print(_) => {
                self.usage |= Usage::SIDE_EFFECTS;
            }
            Op::Image(ref image) => {
                self.usage |= Usage::IMAGES;
                match ImageUse::of(program, inst, image) {
                    Some(image_use) => self.image_uses.push(image_use),
                    None => self.usage |= Usage::INDEXED_IMAGES,
                }
                if image.kind.writes() {
                    self.usage |= Usage::SIDE_EFFECTS;
                }
                if image.dimension == Dimension::Subpass {
                    self.usage |= Usage::INPUT_ATTACHMENTS;
                    let resource =
                        ImageUse::of(program, inst, image).and_then(|at| program.resources.get(at.image.0 as usize));
                    if resource.is_some_and(|it| it.input_attachment.is_none() && it.addressed_heap().is_none()) {
                        self.usage |= Usage::UNINDEXED_ATTACHMENTS;
                    }
                    self.system_values.extend([0, 1].map(SystemValue::FragCoord));
                }
            }
            Op::Probe(index) => {
                self.usage |= Usage::SIDE_EFFECTS;
                // The access itself may have been optimised away.
                if matches!(program.probes[index as usize].check, Check::Shared(_)) {
                    self.usage |= Usage::SHARED_MEMORY;
                }
            }
            Op::Discard => self.usage |= Usage::DISCARD,
            Op::Barrier => self.usage |= Usage::BARRIER,
            Op::BeginInterlock => self.usage |= Usage::INTERLOCK,
            Op::EmitVertex(stream) => self.streams |= 1 << (stream % 32),
            _ => {}
        }
    }
}

impl Block {
    /// The work of running each instruction once, in simple operations, which also measures the block's machine code.
    pub fn size(&self) -> u64 {
        let mut size = 0;
        self.for_each_inst(&mut |inst| size += inst.op.cost());
        size
    }

    /// A bound on the work of running the block, in simple operations; `None` with a loop of unknown length.
    pub fn cost(&self) -> Option<u64> {
        self.nodes.iter().try_fold(1u64, |sum, node| {
            let cost = match node {
                Node::Inst(inst) if inst.op == Op::Ray(RayOp::Proceed) => return None,
                Node::Inst(inst) => inst.op.cost(),
                Node::If(node) => node.then.cost()?.saturating_add(node.otherwise.cost()?),
                Node::Loop(node) => node.body.cost()?.saturating_mul(node.max_trips?.into()),
                Node::Scope(node) => node.body.cost()?,
            };
            Some(sum.saturating_add(cost))
        })
    }
}

impl Op {
    /// The rough work of the operation, where an addition is 1.
    pub fn cost(&self) -> u64 {
        use super::{BinaryOp::*, UnaryOp::*};
        match self {
            Op::Image(_) | Op::Print(_) | Op::Probe(_) => 60,
            Op::Atomic(..) | Op::Ray(_) => 40,
            Op::Matrix(matrix) => matrix.cost(),
            Op::Binary(Pow | Atan2 | UDiv | SDiv | URem | SRem) => 24,
            Op::Unary(Exp | Exp2 | Log | Log2 | Sin | Cos | Tan | Asin | Acos | Atan) => 14,
            Op::Unary(Sinh | Cosh | Tanh | Asinh | Acosh | Atanh) => 24,
            Op::Load(_) | Op::Store(_) | Op::Reduce(..) => 8,
            Op::Unary(Sqrt | InverseSqrt) | Op::Binary(FDiv) => 4,
            Op::Offset(super::OffsetOp::Index(_)) => 0,
            _ => 1,
        }
    }
}
