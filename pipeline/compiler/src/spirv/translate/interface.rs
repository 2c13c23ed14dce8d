//! Accesses to inputs and outputs.
//!
//! Outputs live in private variables, and are written out at the end or before each emitted vertex. Inputs are read
//! where they are used, through a private copy if an index is not constant. What other invocations share (per-vertex
//! inputs, and the outputs of tessellation control) is accessed in place, with a vertex and a word chosen at run time.
//! The outputs of a mesh shader are in shared memory; see [`super::mesh`].

use std::rc::Rc;

use spirv::StorageClass;

use super::locations::{Assigner, Leaf, Source};
use super::memory::Member;
use super::mesh::Planes;
use super::pointer::{Pointer, Root};
use super::scalar::{Scalar, Scalars};
use super::types::{Kind, Ty, TypeInfo};
use super::{Translator, builtin, variable};
use crate::ir::{Block, Flags, InterpolateAt, Node, Op, ShaderStage, Space, Type, Variable, Word, WordSet};
use crate::spirv::decorations::Decorations;
use crate::spirv::error::{Error, Problem, Result, require};
use crate::spirv::reader::{Id, Instruction};

/// The most scalars and other parts in the type of one variable, for one vertex.
const MAX_WEIGHT: u32 = 1024;

struct InterfaceVariable {
    /// Of one vertex, by rising offset.
    leaves: Vec<Leaf>,
    /// The bytes of one vertex, if the variable is an array of them.
    vertex_size: Option<u32>,
    output: bool,
    /// `None` if the variable is accessed in place.
    copy: Option<Variable>,
    /// Only for an output of a mesh shader.
    planes: Option<Planes>,
}

impl InterfaceVariable {
    /// The leaf at an offset from the start of the variable, and its vertex.
    fn leaf(&self, offset: u32) -> Option<(Leaf, u32)> {
        let size = self.vertex_size.unwrap_or(u32::MAX).max(1);
        let index = self
            .leaves
            .binary_search_by_key(&(offset % size), |leaf| leaf.offset)
            .ok()?;
        Some((self.leaves[index], offset / size))
    }

    /// The leaves from an offset within a vertex to `extra_bytes` beyond that.
    fn reached(&self, offset: u32, extra_bytes: u32) -> impl Iterator<Item = &Leaf> {
        let onward = &self.leaves[self.leaves.partition_point(|leaf| leaf.offset < offset)..];
        onward
            .iter()
            .take_while(move |leaf| leaf.offset - offset <= extra_bytes)
    }
}

#[derive(Default)]
pub(super) struct Interface {
    variables: Vec<Rc<InterfaceVariable>>,
    /// The output words that some instruction may store to.
    written: WordSet,
    pub captures: bool,
    pub invariant: bool,
}

impl Interface {
    /// Leaves the outputs that are only declared, such as most of `gl_PerVertex`, to their defaults.
    pub fn drop_unwritten_outputs(&self, block: &mut Block) {
        block.nodes.retain_mut(|node| {
            node.blocks_mut().for_each(|inner| self.drop_unwritten_outputs(inner));
            !matches!(node, Node::Inst(inst) if matches!(inst.op, Op::Output(word) if !self.written.contains(word)))
        });
    }
}

/// Where a pointer is within an interface variable.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    variable: usize,
    /// The offset if every dynamic index were 0.
    pub offset: u32,
    /// The most that dynamic indices add to that.
    extra_bytes: u32,
    /// What they add to the vertex and to the word or its plane, and the most they add to the word.
    vertex: Scalar<'a>,
    word: Scalar<'a>,
    extra_words: u32,
    /// Whether the next index chooses the vertex.
    at_vertices: bool,
}

impl Cursor<'_> {
    /// How many words from `first` the access may reach. Whatever its pointer claims, that is only as far as the words
    /// that vertices and patches keep side by side.
    fn count(&self, first: Word) -> u32 {
        let ends = [Word::POSITION, Word::CLIP_DISTANCE, Word::VERTEX_END, Word::PATCH];
        let end = ends
            .into_iter()
            .find(|&end| first < end)
            .map_or(Word::COUNT as u32, |end| end.0);
        self.extra_words.min(end - 1 - first.0) + 1
    }
}

/// Builds a scalar from its words. `read` takes the position among them, and the type to read it as.
fn from_words<'a>(leaf: Leaf, read: impl Fn(u32, Type) -> Scalar<'a>) -> Scalar<'a> {
    match leaf.ty {
        Type::I64 | Type::F64 => read(0, Type::I32).with_high(read(1, Type::I32)).bitcast(leaf.ty),
        Type::F16 | Type::F32 => read(0, Type::F32).resize(leaf.ty, true),
        Type::Bool => !read(0, Type::I32).equals(0),
        _ => read(0, Type::I32).resize(leaf.ty, false),
    }
}

fn to_words(leaf: Leaf, value: Scalar<'_>) -> Scalars<'_> {
    let word = match leaf.ty {
        Type::I64 | Type::F64 => return value.to_bits().halves().into_iter().collect(),
        Type::F16 | Type::F32 => value.widen(),
        Type::Bool => value.select(value.emitter().int(1), 0),
        _ => value.resize(Type::I32, leaf.signed),
    };
    Scalars::from_slice(&[word])
}

impl<'a> Translator<'a> {
    /// Makes the inputs and outputs that an entry point lists, as they matter even if they are not used.
    pub(super) fn declare_interface(&mut self, ids: &[Id]) -> Result<()> {
        for &id in ids {
            let variable = self.module.definition(id)?;
            if !variable::is_variable(variable) {
                return Err(Error::wrong_type(id, "a variable"));
            }
            if matches!(
                self.variable_type(variable)?.0,
                StorageClass::Input | StorageClass::Output
            ) {
                let pointer = self.pointer(id)?;
                if let Some(value) = variable::initialiser(variable) {
                    self.checked(variable, |this| this.store_id(&pointer, value))?;
                    if matches!(self.info.stage, ShaderStage::TessellationControl | ShaderStage::Mesh) {
                        self.emitter.effect(Op::Barrier, &[]);
                    }
                }
            }
        }
        let captured = self.info.xfb_outputs.iter().map(|output| output.word).collect();
        self.interface.written = self.interface.written.union(&captured);
        Ok(())
    }

    pub(super) fn interface_variable(&mut self, variable: &Instruction, ty: &Ty, output: bool) -> Result<Cursor<'a>> {
        let decorations = self.module.decorations.of(variable.result);
        let is_decorated = |has: fn(&Decorations) -> bool| match &ty.innermost().0.kind {
            Kind::Struct(members) => has(decorations) || members.iter().any(|member| has(&member.decorations)),
            _ => has(decorations),
        };
        let in_place = match self.info.stage {
            ShaderStage::TessellationControl => true,
            ShaderStage::TessellationEvaluation | ShaderStage::Geometry => !output,
            ShaderStage::Mesh => output,
            ShaderStage::Fragment if !output && is_decorated(|it| it.per_vertex) => {
                self.info.fragment.reads_vertices = true;
                true
            }
            ShaderStage::Compute if output => return Err(Error::invalid("a compute shader has an output")),
            ShaderStage::Task if output => return Err(Error::invalid("a task shader has an output")),
            _ => false,
        };
        let per_vertex = decorations
            .built_in
            .map_or(!is_decorated(|it| it.patch), builtin::is_per_vertex);
        let is_mesh_output = output && self.info.stage == ShaderStage::Mesh;
        let vertex = ty
            .array_element()
            .filter(|_| in_place && (per_vertex || is_mesh_output));
        require(
            vertex.is_some() || !is_mesh_output,
            "an output of a mesh shader is no array",
        )?;
        let single = vertex.unwrap_or(ty);
        require(
            single.weight <= MAX_WEIGHT,
            "an input or output is larger than all locations together",
        )?;
        self.charge(single.weight)?;

        let mut assigner = Assigner {
            info: &mut self.info,
            output,
            captures: self.interface.captures,
            leaves: Vec::new(),
            invariant: false,
            per_primitive: false,
            location: None,
            component: 0,
            capture: None,
        };
        assigner.declare(single, 0, decorations, decorations)?;
        self.interface.invariant |= assigner.invariant;
        let Assigner {
            leaves, per_primitive, ..
        } = assigner;
        let has_words = leaves.iter().any(|leaf| matches!(leaf.source, Source::Word(_)));
        require(
            !has_words || output || !self.info.stage.has_workgroups(),
            "a shader with workgroups has an input from another stage",
        )?;
        let planes = is_mesh_output
            .then(|| self.allocate_planes(single, per_primitive))
            .transpose()?;
        let copy = (vertex.is_none() && !(in_place && has_words))
            .then(|| self.emitter.builder().program.new_variable(ty.size));
        let vertex_size = vertex.map(|vertex| vertex.size);
        self.interface.variables.push(Rc::new(InterfaceVariable {
            leaves,
            vertex_size,
            output,
            copy,
            planes,
        }));
        let variable = self.interface.variables.len() - 1;
        let zero = self.emitter.int(0);
        Ok(Cursor {
            variable,
            offset: 0,
            extra_bytes: 0,
            vertex: zero,
            word: zero,
            extra_words: 0,
            at_vertices: vertex.is_some(),
        })
    }

    /// Follows an index into `length` elements of `stride` bytes.
    pub(super) fn index_interface(&self, cursor: &mut Cursor<'a>, index: Scalar<'a>, stride: u32, length: u32) {
        if std::mem::take(&mut cursor.at_vertices) {
            cursor.vertex = index;
        } else if let Some(index) = index.as_constant() {
            cursor.offset = cursor.offset.wrapping_add((index as u32).wrapping_mul(stride));
        } else {
            let word = |offset| match self.interface.variables[cursor.variable].leaf(offset) {
                Some((
                    Leaf {
                        source: Source::Word(word),
                        ..
                    },
                    _,
                )) if length > 1 => Some(word.0),
                _ => None,
            };
            let words = word(cursor.offset.wrapping_add(stride)).zip(word(cursor.offset));
            let words = match self.interface.variables[cursor.variable].planes {
                Some(_) => stride / 4,
                None => words.map_or(0, |(second, first)| second.saturating_sub(first)),
            };
            let last = length.saturating_sub(1);
            cursor.word = cursor.word + index * i64::from(words);
            cursor.extra_words = cursor.extra_words.saturating_add(last.saturating_mul(words));
            cursor.extra_bytes = cursor.extra_bytes.saturating_add(last.saturating_mul(stride));
        }
    }

    pub(super) fn load_interface(
        &mut self,
        pointer: &Pointer<'a>,
        cursor: Cursor<'a>,
        ty: &TypeInfo,
    ) -> Result<Scalars<'a>> {
        let variable = self.interface.variables[cursor.variable].clone();
        let places = self.places(pointer, ty)?;
        if let Some(copy) = variable.copy.filter(|_| variable.output || cursor.extra_bytes > 0) {
            let start = Cursor {
                word: self.emitter.int(0),
                extra_words: 0,
                ..cursor
            };
            for &leaf in variable.leaves.iter().filter(|_| !variable.output) {
                let value = self.read_leaf(&variable, start, leaf, 0)?;
                self.store_scalar(
                    Space::Private(copy),
                    &[self.emitter.int(0)],
                    (leaf.offset, leaf.ty, Flags::empty()),
                    value,
                );
            }
            return Ok(places
                .iter()
                .map(|&place| self.load_scalar(Space::Private(copy), &pointer.address, place))
                .collect());
        }
        let read = |&(offset, ty, _): &Member| match variable.leaf(cursor.offset.wrapping_add(offset)) {
            Some((leaf, vertex)) => self.read_leaf(&variable, cursor, leaf, vertex),
            None => Ok(self.emitter.constant(ty, 0)),
        };
        places.iter().map(read).collect()
    }

    fn read_leaf(
        &self,
        variable: &InterfaceVariable,
        cursor: Cursor<'a>,
        leaf: Leaf,
        vertex: u32,
    ) -> Result<Scalar<'a>> {
        let word = match leaf.source {
            Source::Word(word) => word,
            Source::BuiltIn(builtin, component) => return self.read_builtin(builtin, component),
            Source::Nothing => return Ok(self.emitter.constant(leaf.ty, 0)),
        };
        Ok(from_words(leaf, |half, ty| {
            if let Some(planes) = variable.planes {
                let address = planes.address(leaf, half, cursor.word, cursor.vertex + i64::from(vertex));
                return self
                    .emitter
                    .single(Op::Load(Space::Shared), &[address], ty, Flags::empty());
            }
            let first = word.plus(half);
            let count = cursor.count(first);
            let op = match (variable.copy, variable.output) {
                (Some(_), _) => return self.emitter.value(Op::Input(first), &[], ty),
                (None, false) => Op::InputAt { first, count },
                (None, true) => Op::LoadOutputAt { first, count },
            };
            self.emitter
                .value(op, &[cursor.vertex + i64::from(vertex), cursor.word], ty)
        }))
    }

    pub(super) fn store_interface(
        &mut self,
        pointer: &Pointer<'a>,
        cursor: Cursor<'a>,
        places: &[Member],
        scalars: &[Scalar<'a>],
    ) -> Result<()> {
        let variable = self.interface.variables[cursor.variable].clone();
        require(variable.output, "an input is written")?;
        for (&place, &value) in places.iter().zip(scalars) {
            let offset = cursor.offset.wrapping_add(place.0);
            if let Some(copy) = variable.copy {
                self.store_scalar(Space::Private(copy), &pointer.address, place, value);
                for leaf in variable.reached(offset, cursor.extra_bytes) {
                    if let Source::Word(word) = leaf.source {
                        (0..leaf.ty.bits().div_ceil(32))
                            .for_each(|half| self.interface.written.insert(word.plus(half)));
                    }
                }
            } else if let Some((planes, (leaf, vertex))) = variable.planes.zip(variable.leaf(offset)) {
                for (value, half) in to_words(leaf, value).into_iter().zip(0..) {
                    let address = planes.address(leaf, half, cursor.word, cursor.vertex + i64::from(vertex));
                    self.emitter.effect(Op::Store(Space::Shared), &[address, value]);
                }
                for &leaf in variable.reached(leaf.offset, cursor.extra_bytes) {
                    planes.note_written(leaf, &mut self.info);
                }
            } else if let Some((
                leaf @ Leaf {
                    source: Source::Word(word),
                    ..
                },
                vertex,
            )) = variable.leaf(offset)
            {
                for (value, half) in to_words(leaf, value).into_iter().zip(0..) {
                    let op = Op::OutputAt {
                        first: word.plus(half),
                        count: cursor.count(word.plus(half)),
                    };
                    self.emitter
                        .effect(op, &[cursor.vertex + i64::from(vertex), cursor.word, value]);
                }
            }
        }
        Ok(())
    }

    /// Copies the outputs from their private variables.
    pub(super) fn write_outputs(&mut self) -> Result<()> {
        for variable in self.interface.variables.iter().filter(|variable| variable.output) {
            for &leaf in &variable.leaves {
                let (Some(copy), Source::Word(word)) = (variable.copy, leaf.source) else {
                    continue;
                };
                let place = (leaf.offset, leaf.ty, Flags::empty());
                let value = self.load_scalar(Space::Private(copy), &[self.emitter.int(0)], place);
                for (value, half) in to_words(leaf, value).into_iter().zip(0..) {
                    self.tell_output(word.plus(half), value);
                    self.emitter.effect(Op::Output(word.plus(half)), &[value]);
                }
            }
        }
        self.charge(self.interface.variables.len() as u32)
    }

    pub(super) fn write_outputs_at_exit(&mut self) -> Result<()> {
        if self.info.stage == ShaderStage::Geometry {
            Ok(())
        } else {
            self.write_outputs()
        }
    }

    /// The `InterpolateAt` instructions. `args` are the pointer and then the sample or offset.
    pub(super) fn interpolate(&mut self, args: &[Id], at: InterpolateAt) -> Result<Scalars<'a>> {
        self.require_stage(ShaderStage::Fragment)?;
        let pointer = self.pointer(args[0])?;
        let (Root::Interface(cursor), Some(ty)) = (pointer.root, &pointer.pointee) else {
            return Err(Error::wrong_type(args[0], "a pointer to an input"));
        };
        let mut operands = Scalars::from_slice(&[cursor.word]);
        if let Some(&id) = args.get(1) {
            let wide = if at == InterpolateAt::Sample {
                Type::I32
            } else {
                Type::F32
            };
            operands.extend(self.numeric(id)?.iter().map(|scalar| scalar.resize(wide, true)));
        }
        let variable = self.interface.variables[cursor.variable].clone();
        let plain = self.load(&pointer, ty)?;
        let interpolated = |(&(offset, ty, _), plain): (&Member, Scalar<'a>)| match variable
            .leaf(cursor.offset.wrapping_add(offset))
        {
            _ if variable.output => Err(Problem::Mismatch.into()),
            Some((
                Leaf {
                    source: Source::Word(first),
                    ..
                },
                _,
            )) if !self.info.interpolation_of(first).flat => {
                let op = Op::Interpolate {
                    first,
                    count: cursor.count(first),
                    at,
                };
                Ok(self.emitter.value(op, &operands, Type::F32).resize(ty, true))
            }
            _ => Ok(plain),
        };
        self.places(&pointer, ty)?.iter().zip(plain).map(interpolated).collect()
    }
}
