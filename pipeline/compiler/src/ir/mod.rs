//! The shader IR: scalar, structured SSA, after inlining.
//!
//! A [`Program`] describes what one invocation does. Its body is a tree: a [`Block`] is a list of [`Node`]s and one
//! [`Exit`], and the nodes `If`, `Loop` and `Scope` hold further blocks. There are no phi instructions: a construct has
//! result values, a loop has parameters, and exits carry the arguments for them. A switch is nested scopes around a
//! chain of ifs; a continue construct, or a call with early returns, is a scope that is left by `Break`.
//!
//! Invariants, which [`verify`] checks:
//! - A value is defined once. It is visible to the later nodes of its block, to blocks nested in those, and to the
//!   block's exit. It leaves a construct only as an argument of an exit. Constants are visible everywhere.
//! - `Break` and `Continue` name an enclosing construct.
//! - Operand types match the operation, as documented on [`Op`].
//!
//! Invocations that part in a construct meet again at its end, and at the start of each loop iteration.
//!
//! There are no pointers. An access names a [`Space`] and takes a byte offset; a descriptor is a pair of integers
//! (index into [`Program::resources`], array element). So a variable pointer is just three `I32` values, and no value
//! that a shader can compute reaches outside its resources. No operation traps.

pub mod analysis;
mod chains;
pub mod elementary;
pub(crate) mod fold;
mod image;
mod info;
pub mod io;
pub mod matrix;
pub mod mesh;
pub mod offset;
mod op;
mod print;
pub mod probe;
pub mod ray;
pub mod tracing;
mod verify;
mod waiting;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::heap::{self, Heap, Place, Slots};
use smallvec::SmallVec;

pub use image::{Dimension, ImageInst, ImageKind, Role};
pub use info::{
    DepthMode, DerivativeGroup, FragmentModes, GeometryModes, ImageUse, InputPrimitive, Interpolation, OutputPrimitive,
    Sampling, ShaderInfo, ShaderStage, Spacing, TessellationDomain, TessellationModes, Usage, XfbOutput,
};
pub use io::{DISTANCES, LOCATIONS, SystemValue, Word, WordSet};
pub use offset::OffsetOp;
pub use op::{AtomicOp, Axis, BinaryOp, CompareOp, InterpolateAt, Op, Rounding, Scan, Space, UnaryOp};
pub(crate) use verify::fits;
pub use verify::{VerifyError, verify};

/// No valid dispatch has a workgroup with a greater id.
pub const MAX_WORKGROUP_ID: u32 = (1 << 20) - 1;

/// The type of a value. Integers have no sign: operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

impl Type {
    /// The number of significant bits.
    pub fn bits(self) -> u32 {
        match self {
            Type::Bool => 1,
            Type::I8 => 8,
            Type::I16 | Type::F16 => 16,
            Type::I32 | Type::F32 => 32,
            Type::I64 | Type::F64 => 64,
        }
    }

    /// The size in memory. A `Bool` takes four bytes.
    pub fn bytes(self) -> u32 {
        if self == Type::Bool { 4 } else { self.bits() / 8 }
    }

    /// All significant bits set.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// Whether this is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Type::F16 | Type::F32 | Type::F64)
    }

    /// Whether this is an integer type, which `Bool` is not.
    pub fn is_int(self) -> bool {
        matches!(self, Type::I8 | Type::I16 | Type::I32 | Type::I64)
    }
}

macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            /// The position in a side table.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

index_type!(
    /// An SSA value or a constant.
    Value
);
index_type!(
    /// The name of a loop or scope, unique in its program.
    Label
);
index_type!(
    /// An index into [`Program::variables`].
    Variable
);

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// A place in the shader's source. The default, line 0, means unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Position {
    /// An index into [`Program::strings`].
    pub file: u32,
    pub line: u32,
}

bitflags::bitflags! {
    /// What an instruction must keep to.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u8 {
        /// Not to be fused or reassociated (`NoContraction`, or feeding an `Invariant` output).
        const EXACT = 1;
        /// Signed zeros, infinities and NaNs are preserved.
        const PRESERVE_SPECIALS = 2;
        /// A volatile or coherent access, or an atomic that is not relaxed: never merged with another, hoisted or dropped.
        const VOLATILE = 4;
        /// A load from memory that nothing writes while the shader runs (uniform buffers, push constants).
        const READ_ONLY = 8;
        /// An atomic sum, minimum or maximum stores zero in place of a denormal.
        const FLUSH = 16;
        /// The `F16` result is not rounded, and keeps the precision of an `F32`. An `FConvert` to `F16` rounds it.
        const UNROUNDED = 32;
    }
}

/// One operation. [`Op`] documents the arguments and results of each.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub args: Values,
    pub results: Values,
    pub flags: Flags,
    pub position: Position,
}

impl Inst {
    /// An instruction without flags or position.
    pub fn new(op: Op, args: &[Value], results: &[Value]) -> Inst {
        Inst {
            op,
            args: args.into(),
            results: results.into(),
            flags: Flags::empty(),
            position: Position::default(),
        }
    }
}

/// A two-way branch. Each arm that ends in [`Exit::Yield`] gives the results.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct If {
    pub condition: Value,
    pub then: Block,
    pub otherwise: Block,
    pub results: Values,
}

/// A body that runs again on [`Exit::Continue`] and ends on [`Exit::Break`]. The body itself never ends in `Yield`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    pub label: Label,
    /// Visible in the body: `initial` in the first iteration, then the arguments of `Continue`.
    pub params: Values,
    pub initial: Values,
    pub body: Block,
    pub results: Values,
    /// An upper bound on how often the body starts, where a pass has proven one.
    pub max_trips: Option<u32>,
    /// The source asked for unrolling (`Some(true)`) or against it.
    pub unroll: Option<bool>,
}

impl Loop {
    /// How often the body is taken to start, where work is weighed.
    pub fn assumed_trips(&self) -> u32 {
        const WITHOUT_BOUND: u32 = 16;
        self.max_trips.unwrap_or(WITHOUT_BOUND)
    }
}

/// A body that runs once, and that [`Exit::Break`] can leave from any depth. `Yield` at its end leaves it too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    pub label: Label,
    pub body: Block,
    pub results: Values,
}

/// One step of a block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Inst(Inst),
    If(Box<If>),
    Loop(Box<Loop>),
    Scope(Box<Scope>),
}

impl Node {
    /// The values that the node defines for what follows it.
    pub fn results(&self) -> &[Value] {
        match self {
            Node::Inst(node) => &node.results,
            Node::If(node) => &node.results,
            Node::Loop(node) => &node.results,
            Node::Scope(node) => &node.results,
        }
    }

    /// See [`Node::results`].
    pub fn results_mut(&mut self) -> &mut [Value] {
        match self {
            Node::Inst(node) => &mut node.results,
            Node::If(node) => &mut node.results,
            Node::Loop(node) => &mut node.results,
            Node::Scope(node) => &mut node.results,
        }
    }

    /// The values that the node itself reads, leaving out its blocks.
    pub fn args(&self) -> &[Value] {
        match self {
            Node::Inst(node) => &node.args,
            Node::If(node) => std::slice::from_ref(&node.condition),
            Node::Loop(node) => &node.initial,
            Node::Scope(_) => &[],
        }
    }

    /// Calls `visit` on the instruction, or on those of the construct at any depth, in program order.
    pub fn for_each_inst<'a>(&'a self, visit: &mut impl FnMut(&'a Inst)) {
        match self {
            Node::Inst(inst) => visit(inst),
            _ => self.blocks().for_each(|block| block.for_each_inst(visit)),
        }
    }

    /// See [`Node::args`].
    pub fn args_mut(&mut self) -> &mut [Value] {
        match self {
            Node::Inst(node) => &mut node.args,
            Node::If(node) => std::slice::from_mut(&mut node.condition),
            Node::Loop(node) => &mut node.initial,
            Node::Scope(_) => &mut [],
        }
    }

    /// The blocks directly inside the node.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let blocks = match self {
            Node::Inst(_) => [None, None],
            Node::If(node) => [Some(&node.then), Some(&node.otherwise)],
            Node::Loop(node) => [Some(&node.body), None],
            Node::Scope(node) => [Some(&node.body), None],
        };
        blocks.into_iter().flatten()
    }

    /// See [`Node::blocks`].
    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let blocks = match self {
            Node::Inst(_) => [None, None],
            Node::If(node) => [Some(&mut node.then), Some(&mut node.otherwise)],
            Node::Loop(node) => [Some(&mut node.body), None],
            Node::Scope(node) => [Some(&mut node.body), None],
        };
        blocks.into_iter().flatten()
    }
}

/// How a block ends.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Exit {
    /// Goes on after the if or scope that directly holds this block, with its results.
    Yield(Values),
    /// Goes on after an enclosing loop or scope, with its results.
    Break(Label, Values),
    /// Starts the next iteration of an enclosing loop, with its parameters.
    Continue(Label, Values),
    /// Ends the invocation. `OpKill` is [`Op::Discard`] and then this. It also stands where control cannot arrive.
    #[default]
    Return,
}

impl Exit {
    /// The values carried.
    pub fn args(&self) -> &[Value] {
        match self {
            Exit::Yield(args) | Exit::Break(_, args) | Exit::Continue(_, args) => args,
            Exit::Return => &[],
        }
    }

    /// See [`Exit::args`].
    pub fn args_mut(&mut self) -> &mut [Value] {
        match self {
            Exit::Yield(args) | Exit::Break(_, args) | Exit::Continue(_, args) => args,
            Exit::Return => &mut [],
        }
    }
}

/// Nodes that run in order, and where control goes then.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Block {
    pub nodes: Vec<Node>,
    pub exit: Exit,
}

impl Block {
    /// Calls `visit` on this block and every block inside it, outer ones first.
    pub fn for_each_block<'a>(&'a self, visit: &mut impl FnMut(&'a Block)) {
        visit(self);
        self.nodes
            .iter()
            .flat_map(Node::blocks)
            .for_each(|block| block.for_each_block(visit));
    }

    /// Calls `visit` on every instruction at any depth, in program order.
    pub fn for_each_inst<'a>(&'a self, visit: &mut impl FnMut(&'a Inst)) {
        self.nodes.iter().for_each(|node| node.for_each_inst(visit));
    }

    /// Calls `visit` on every use of a value at any depth.
    pub fn for_each_use(&self, visit: &mut impl FnMut(Value)) {
        self.for_each_block(&mut |block| {
            block
                .nodes
                .iter()
                .flat_map(Node::args)
                .chain(block.exit.args())
                .for_each(|&value| visit(value));
        });
    }

    /// Lets `change` replace every use of a value at any depth.
    pub fn for_each_use_mut(&mut self, change: &mut impl FnMut(&mut Value)) {
        for node in &mut self.nodes {
            node.args_mut().iter_mut().for_each(&mut *change);
            node.blocks_mut().for_each(|block| block.for_each_use_mut(change));
        }
        self.exit.args_mut().iter_mut().for_each(change);
    }
}

/// Memory of one invocation. Each scalar in it takes 4 bytes, or 8 if it has 64 bits, at a multiple of 4.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VariableData {
    pub size: u32,
}

/// What a shader takes a binding for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ResourceKind {
    /// A uniform buffer or an inline uniform block.
    UniformBuffer,
    StorageBuffer,
    /// An image of any kind, or a texel buffer.
    Image,
    Sampler,
    CombinedImageSampler,
    /// An acceleration structure.
    Structure,
}

impl ResourceKind {
    /// The bytes of its descriptor in a heap.
    pub fn size_in_heap(self) -> u32 {
        match self {
            Self::UniformBuffer | Self::StorageBuffer | Self::Structure => heap::BUFFER_SIZE,
            Self::Image | Self::CombinedImageSampler => heap::IMAGE_SIZE,
            Self::Sampler => heap::SAMPLER_SIZE,
        }
    }
}

/// A descriptor binding that the shader declares, or a way in which it reads a heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Resource {
    pub set: u32,
    pub binding: u32,
    pub kind: ResourceKind,
    /// The `InputAttachmentIndex` of array element 0.
    pub input_attachment: Option<u32>,
    /// The byte of a buffer's bound range from which offsets count. Those before it are out of bounds.
    pub start: u32,
    /// Where it is, in a shader that uses descriptor heaps. The set and the binding then only name it.
    pub place: Option<Place>,
}

impl Resource {
    /// The heap, if the resource's array elements are offsets in that.
    pub fn addressed_heap(&self) -> Option<Heap> {
        match self.place? {
            Place::Descriptors(slots) | Place::HeapData(slots) if slots == Slots::by_offset(slots.heap) => {
                Some(slots.heap)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct ValueData {
    ty: Type,
    constant: Option<u64>,
}

/// The code of one entry point.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Ends in [`Exit::Return`].
    pub body: Block,
    pub variables: Vec<VariableData>,
    pub resources: Vec<Resource>,
    /// The number of ray queries; see [`ray`].
    pub ray_queries: u32,
    /// The bytes of workgroup memory.
    pub shared_size: u32,
    /// How many of the first of those are the [interface of a task or mesh shader](mesh), and so must stay in place.
    pub interface_size: u32,
    /// Whether the rest of workgroup memory starts as zeros.
    pub zero_shared: bool,
    /// Whether 8 and 16-bit values in workgroup memory are held as their bits. Otherwise each has a word to itself,
    /// as in a private variable.
    pub packs_shared: bool,
    /// As in [`ShaderInfo`], for the passes. They are zero in a stage without workgroups.
    pub local_size: [u32; 3],
    pub subgroup_size: u32,
    /// Empty outside a ray tracing pipeline.
    pub frame: tracing::FrameShape,
    /// File names and print formats.
    pub strings: Vec<String>,
    /// Empty unless the shader is compiled for the sanitizer.
    pub probes: Vec<probe::Probe>,
    values: Vec<ValueData>,
    constants: FxHashMap<(Type, u64), Value>,
    labels: u32,
}

impl Program {
    /// Moves all but the code and its values to a new program.
    pub(crate) fn take_declarations(&mut self) -> Program {
        Program {
            body: Block::default(),
            variables: std::mem::take(&mut self.variables),
            resources: std::mem::take(&mut self.resources),
            strings: std::mem::take(&mut self.strings),
            probes: std::mem::take(&mut self.probes),
            values: Vec::new(),
            constants: FxHashMap::default(),
            labels: 0,
            ..*self
        }
    }

    /// A fresh value, for some node to define.
    pub fn new_value(&mut self, ty: Type) -> Value {
        self.values.push(ValueData { ty, constant: None });
        Value(self.values.len() as u32 - 1)
    }

    /// The one value for a constant. Floats are given as their bits; bits beyond the type are dropped.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.mask();
        *self.constants.entry((ty, bits)).or_insert_with(|| {
            self.values.push(ValueData {
                ty,
                constant: Some(bits),
            });
            Value(self.values.len() as u32 - 1)
        })
    }

    /// An `I32` constant.
    pub fn int(&mut self, value: u32) -> Value {
        self.constant(Type::I32, value.into())
    }

    /// A fresh label.
    pub fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    /// A fresh private variable of `size` bytes.
    pub fn new_variable(&mut self, size: u32) -> Variable {
        self.variables.push(VariableData { size });
        Variable(self.variables.len() as u32 - 1)
    }

    /// The type of a value.
    pub fn ty(&self, value: Value) -> Type {
        self.values[value.index()].ty
    }

    /// The bits of a constant, zero-extended.
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        self.values[value.index()].constant
    }

    /// The bytes of all private variables and ray queries.
    pub fn private_memory(&self) -> u64 {
        let variables: u64 = self.variables.iter().map(|variable| u64::from(variable.size)).sum();
        variables + u64::from(self.ray_queries) * u64::from(ray::QUERY_SIZE)
    }

    /// The length of a side table indexed by [`Value`].
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// The length of a side table indexed by [`Label`].
    pub fn label_count(&self) -> usize {
        self.labels as usize
    }
}

impl std::hash::Hash for Program {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (
            &self.body,
            &self.variables,
            &self.resources,
            self.ray_queries,
            self.shared_size,
            self.zero_shared,
        )
            .hash(state);
        (self.packs_shared, self.interface_size).hash(state);
        (self.local_size, self.subgroup_size).hash(state);
        (self.frame, &self.strings, &self.probes, &self.values).hash(state);
    }
}
