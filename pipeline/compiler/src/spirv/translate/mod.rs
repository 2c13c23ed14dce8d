//! Translates one entry point of a module to shader IR, checking types on the way.
//!
//! Calls are inlined as they are met, and composites become lists of scalars. Variables, phis and return values go
//! through private memory, which the passes turn into SSA. Specialisation constants are ordinary instructions whose
//! operands happen to be constant, so the builder evaluates them. Only what the entry point reaches is looked at.

mod arithmetic;
mod atomic;
mod bfloat;
mod builtin;
mod clock;
mod composite;
mod content_probes;
mod cooperative;
mod debug;
mod float_controls;
mod flow;
mod glsl;
mod heap;
mod image;
mod interface;
mod locations;
mod matrix;
mod memory;
mod mesh;
mod modes;
mod pointer;
mod probes;
mod ray_query;
mod relaxed;
mod scalar;
mod stage;
mod subgroup;
mod switch;
mod tracing;
mod types;
mod variable;

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

use self::flow::BlockState;
use self::heap::Heaps;
use self::interface::Interface;
use self::pointer::Pointer;
use self::scalar::{Emitter, Scalar};
use self::types::{Kind, Ty};
use super::error::{Error, Problem, Result, require_fit};
use super::limits::Limit;
use super::module::{InstructionSet, Module};
use super::reader::{Id, Instruction};
use crate::ir::{Flags, Program, ShaderInfo, ShaderStage, Space, Type, Variable};
use crate::layout::PipelineLayout;
use crate::options::{Constants, Options};

/// What is to be compiled from a module.
pub(crate) struct Request<'a> {
    pub entry: &'a str,
    pub stage: ShaderStage,
    pub constants: &'a Constants,
    pub layout: &'a PipelineLayout,
    pub options: &'a Options,
    /// Refuse what nests deeper than [`SHALLOW`], as if that were the limit.
    pub shallow: bool,
}

/// The levels of control flow and of types with which reading and optimising fit an application's stack.
const SHALLOW: u32 = 24;

pub(crate) struct Translation {
    /// Values may still be used after the construct that defines them.
    pub program: Program,
    /// What the module declares.
    pub info: ShaderInfo,
    /// Whether some output is `Invariant`.
    pub invariant: bool,
}

pub(crate) fn translate(words: &[u32], request: &Request) -> Result<Translation> {
    let module = Module::parse(words)?;
    let emitter = Emitter::new((module.instructions.len() * 2).min(1 << 14));
    let mut translator = Translator {
        module: &module,
        emitter: &emitter,
        request,
        entities: vec![Entity::Undefined; module.instructions.len()],
        blocks: vec![BlockState::default(); module.blocks.len()],
        depth: 0,
        word: 0,
        info: ShaderInfo::default(),
        interface: Interface::default(),
        float_flags: [Flags::empty(); 3],
        workgroup_size: None,
        fixed_clock: None,
        explicit_shared: false,
        aliased_blocks: None,
        large_variables: FxHashMap::default(),
        first_queries: FxHashMap::default(),
        coherent_resources: FxHashSet::default(),
        heaps: RefCell::default(),
        strings: FxHashMap::default(),
        intended: match request.options.check {
            true => content_probes::Intended::by(&module),
            false => content_probes::Intended::default(),
        },
    };
    translator.entry_point()?;
    let Translator { info, interface, .. } = { translator };
    let mut program = emitter.finish();
    interface.drop_unwritten_outputs(&mut program.body);
    ray_query::reset_queries(&mut program);
    Ok(Translation {
        program,
        info,
        invariant: interface.invariant,
    })
}

/// A value of any type.
#[derive(Clone)]
struct Operand<'a> {
    ty: Ty,
    scalars: Rc<[Scalar<'a>]>,
}

impl<'a> std::ops::Deref for Operand<'a> {
    type Target = [Scalar<'a>];

    fn deref(&self) -> &Self::Target {
        &self.scalars
    }
}

/// What an id stands for.
#[derive(Clone)]
enum Entity<'a> {
    Undefined,
    Type(Ty),
    Value(Operand<'a>),
    Pointer(Rc<Pointer<'a>>),
    /// A value with too many scalars to handle one by one, or with a cooperative matrix: a copy in private memory, or
    /// else all zeros.
    Bulk(Ty, Option<Variable>),
}

struct Translator<'a> {
    module: &'a Module<'a>,
    emitter: &'a Emitter,
    request: &'a Request<'a>,
    /// By the position of the defining instruction. Inlining a function again overwrites its entries.
    entities: Vec<Entity<'a>>,
    blocks: Vec<BlockState>,
    /// The constructs and calls around the current instruction.
    depth: u32,
    /// Where the current instruction is in the module.
    word: u32,
    info: ShaderInfo,
    interface: Interface,
    /// The entry point's defaults for 16, 32 and 64-bit floats.
    float_flags: [Flags; 3],
    /// The constant that is decorated `WorkgroupSize`.
    workgroup_size: Option<Id>,
    /// The variable that stands for the clock, if that is fixed.
    fixed_clock: Option<Space>,
    /// Whether workgroup memory is made of blocks with an explicit layout.
    explicit_shared: bool,
    /// Where the `Aliased` blocks are in workgroup memory.
    aliased_blocks: Option<u32>,
    /// Private memory that all inlined copies of an instruction share.
    large_variables: FxHashMap<Id, Variable>,
    /// For each variable of ray queries, the number of its first.
    first_queries: FxHashMap<Variable, u32>,
    /// The resources whose variables are `Coherent` or `Volatile`.
    coherent_resources: FxHashSet<u64>,
    heaps: RefCell<Heaps>,
    /// Indices into the program's strings.
    strings: FxHashMap<Id, u32>,
    /// What the sanitizer does not report when the shader writes it.
    intended: content_probes::Intended,
}

impl<'a> Translator<'a> {
    fn entry_point(&mut self) -> Result<()> {
        let entry = self.find_entry_point()?;
        self.read_float_controls(entry);
        for instruction in self.module.globals() {
            self.checked(instruction, |this| this.global(instruction))?;
        }
        self.execution_modes(entry)?;
        self.start_clock();
        self.checked(entry, |this| {
            this.declare_mesh_interface(entry.string(2).1)?;
            this.declare_interface(entry.string(2).1)?;
            this.inline(entry.operands[1], Vec::new())?;
            this.write_outputs_at_exit()
        })
    }

    /// Runs `translate`, and blames `instruction` for whatever goes wrong in it.
    fn checked<T>(&mut self, instruction: &Instruction, translate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let checked = translate(self).and_then(|translated| {
            require_fit(!self.emitter.mismatch.get())?;
            self.charge(1)?;
            Ok(translated)
        });
        checked.map_err(|error| error.at(instruction.site()))
    }

    /// Counts work towards the limit on a shader's size.
    fn charge(&self, work: u32) -> Result<()> {
        self.emitter.work.set(self.emitter.work.get() + u64::from(work));
        Limit::InlinedSize.check(self.emitter.work.get())
    }

    /// Bounds a depth that the compiler recurses to.
    fn check_nesting(&self, limit: Limit, depth: u32) -> Result<()> {
        if self.request.shallow && depth > SHALLOW {
            Err(limit.into())
        } else {
            limit.check(depth.into())
        }
    }

    fn global(&mut self, instruction: &Instruction) -> Result<()> {
        use Op::*;
        match instruction.op {
            TypeForwardPointer => match self.module.definition(instruction.operands[0])? {
                pointer if matches!(pointer.op, TypePointer | TypeUntypedPointerKHR) => self.declare_type(pointer),
                _ => Err(Error::wrong_type(instruction.operands[0], "a pointer type")),
            },
            op if op.is_type() => self.declare_type(instruction),
            Variable | UntypedVariableKHR => self.declare_global(instruction),
            ConstantTrue
            | ConstantFalse
            | Constant
            | ConstantComposite
            | ConstantNull
            | ConstantCompositeReplicateEXT
            | SpecConstantTrue
            | SpecConstantFalse
            | SpecConstant
            | SpecConstantComposite
            | SpecConstantOp
            | SpecConstantCompositeReplicateEXT
            | Undef => self.declare_constant(instruction),
            ConstantSizeOfEXT => self.declare_size(instruction),
            MemoryModel => modes::check_memory_model(instruction.operands),
            Nop
            | Line
            | NoLine
            | Capability
            | Extension
            | ExtInstImport
            | EntryPoint
            | ExecutionMode
            | ExecutionModeId
            | ExtInst
            | ExtInstWithForwardRefsKHR
            | String
            | Source
            | SourceContinued
            | SourceExtension
            | Name
            | MemberName
            | ModuleProcessed
            | Decorate
            | DecorateId
            | DecorateString
            | MemberDecorate
            | MemberDecorateIdEXT
            | MemberDecorateString
            | DecorationGroup
            | GroupDecorate
            | GroupMemberDecorate => Ok(()),
            _ => Err(Error::invalid("the instruction is not allowed outside a function")),
        }
    }

    /// Translates an instruction that has nothing to do with control flow.
    #[inline(never)]
    fn instruction(&mut self, instruction: &Instruction) -> Result<()> {
        self.set_float_flags(instruction.result);
        self.word = instruction.site().offset;
        match instruction.op {
            Op::Nop | Op::SelectionMerge | Op::LoopMerge | Op::AssumeTrueKHR => Ok(()),
            Op::Line | Op::NoLine => self.line(instruction),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                match self.module.instruction_set(instruction.operands[0])? {
                    InstructionSet::Glsl => self.glsl(instruction),
                    InstructionSet::Printf => self.printf(instruction),
                    InstructionSet::DebugInfo => self.debug_info(instruction),
                    InstructionSet::LegacyDebugInfo | InstructionSet::Ignored => Ok(()),
                }
            }
            _ => {
                let subjects = [
                    Self::memory,
                    Self::cooperative,
                    Self::pointer_instruction,
                    Self::composite,
                    Self::arithmetic,
                    Self::matrix,
                    Self::image,
                    Self::atomic,
                    Self::subgroup,
                    Self::ray_query,
                    Self::stage_instruction,
                    Self::tracing_instruction,
                ];
                for translate in subjects {
                    if translate(self, instruction)? {
                        return Ok(());
                    }
                }
                Err(Error::invalid("the instruction is not allowed inside a function"))
            }
        }
    }

    fn bind(&mut self, id: Id, entity: Entity<'a>) -> Result<()> {
        self.entities[self.module.position(id)?] = entity;
        Ok(())
    }

    /// Gives the instruction its result, which must fit its result type. Returns `true`, for "handled".
    fn define(&mut self, instruction: &Instruction, scalars: &[Scalar<'a>]) -> Result<bool> {
        let ty = self.ty(instruction.ty)?;
        require_fit(ty.scalar_types()?.iter().eq(scalars.iter().map(|scalar| &scalar.ty)))?;
        self.charge(ty.weight / 4)?;
        let flushed = self.flushed(instruction, scalars);
        let scalars = flushed.as_deref().unwrap_or(scalars);
        let relaxed = self.relaxed(instruction, &ty, scalars);
        let scalars = relaxed.as_deref().unwrap_or(scalars);
        self.bind(
            instruction.result,
            Entity::Value(Operand {
                ty,
                scalars: scalars.into(),
            }),
        )?;
        Ok(true)
    }

    fn entity(&mut self, id: Id) -> Result<Entity<'a>> {
        let position = self.module.position(id)?;
        if matches!(self.entities[position], Entity::Undefined) {
            let Some(variable) = self
                .module
                .globals()
                .get(position)
                .filter(|global| variable::is_variable(global))
            else {
                return Err(match self.module.instructions[position] {
                    Instruction { ty: 0, .. } | Instruction { op: Op::Function, .. } => {
                        Error::wrong_type(id, "a value")
                    }
                    _ => Problem::Undefined(id).into(),
                });
            };
            self.checked(variable, |this| this.global_variable(variable))?;
            if self.is_mapped(id) {
                return Ok(std::mem::replace(&mut self.entities[position], Entity::Undefined));
            }
        }
        Ok(self.entities[position].clone())
    }

    fn ty(&self, id: Id) -> Result<Ty> {
        match &self.entities[self.module.position(id)?] {
            Entity::Type(ty) => Ok(ty.clone()),
            _ => Err(Error::wrong_type(id, "a type that is declared before its use")),
        }
    }

    /// The scalar type of the instruction's result, which is a scalar, vector or matrix.
    fn result_component(&self, instruction: &Instruction) -> Result<Type> {
        let component = self.ty(instruction.ty)?.component();
        Ok(component
            .ok_or_else(|| Error::wrong_type(instruction.ty, "a scalar or vector type"))?
            .0)
    }

    fn value(&mut self, id: Id) -> Result<Operand<'a>> {
        match self.entity(id)? {
            Entity::Value(value) => Ok(value),
            Entity::Pointer(pointer) => pointer
                .to_value()
                .ok_or_else(|| Error::wrong_type(id, "a variable pointer")),
            Entity::Bulk(ty, copy) => self.unpack_bulk(ty, copy),
            Entity::Type(_) | Entity::Undefined => Err(Error::wrong_type(id, "a value")),
        }
    }

    /// A scalar, vector or matrix, which has between 1 and 16 scalars.
    fn numeric(&mut self, id: Id) -> Result<Operand<'a>> {
        let value = self.value(id)?;
        if value.ty.component().is_some() {
            Ok(value)
        } else {
            Err(Error::wrong_type(id, "a scalar or vector"))
        }
    }

    /// Numeric operands that all have the same number of scalars.
    fn alike<const N: usize>(&mut self, ids: &[Id]) -> Result<[Operand<'a>; N]> {
        let ids = ids.first_chunk::<N>().ok_or(Problem::TooFewOperands(ids.len()))?;
        let first = self.numeric(ids[0])?;
        let mut values: [_; N] = std::array::from_fn(|_| first.clone());
        for (value, &id) in values.iter_mut().zip(ids).skip(1) {
            *value = self.numeric(id)?;
            require_fit(value.len() == first.len())?;
        }
        Ok(values)
    }

    fn scalar(&mut self, id: Id) -> Result<Scalar<'a>> {
        let value = self.value(id)?;
        if matches!(value.ty.kind, Kind::Scalar { .. }) {
            Ok(value[0])
        } else {
            Err(Error::wrong_type(id, "a scalar"))
        }
    }

    fn integer(&mut self, id: Id) -> Result<Scalar<'a>> {
        Some(self.scalar(id)?)
            .filter(|scalar| scalar.ty.is_int())
            .ok_or_else(|| Error::wrong_type(id, "an integer"))
    }

    fn constant(&mut self, id: Id) -> Result<u64> {
        // A variable is made on first use, which must not happen while a type is being declared.
        let is_variable = variable::is_variable(self.module.definition(id)?);
        let bits = if is_variable {
            None
        } else {
            self.integer(id)?.as_constant()
        };
        bits.ok_or_else(|| Error::wrong_type(id, "an integer constant"))
    }
}
