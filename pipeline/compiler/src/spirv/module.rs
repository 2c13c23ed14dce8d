//! A structurally sound module: its instructions, indexed by id and grouped into functions and blocks.
//!
//! Nothing here depends on the entry point or on specialisation, and types are not looked at yet.

use std::ops::Range;

use spirv::Op;

use super::decorations::DecorationTable;
use super::error::{Error, Problem, Result, require};
use super::features;
use super::reader::{Id, Instruction, Reader};

/// An extended instruction set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum InstructionSet {
    Glsl,
    Printf,
    DebugInfo,
    /// The two older sets of debug information, which have literals among their operands.
    LegacyDebugInfo,
    /// A non-semantic set that means nothing to us.
    Ignored,
}

/// A basic block. All positions are indices into `Module::instructions`.
#[derive(Clone, Debug)]
pub(super) struct SpirvBlock {
    pub label: Id,
    /// The instructions between the label and the terminator.
    pub body: Range<usize>,
    /// Its `OpSelectionMerge` or `OpLoopMerge`.
    pub merge: Option<usize>,
    pub terminator: usize,
}

pub(super) struct Function {
    /// The position of `OpFunction`.
    pub start: usize,
    pub parameters: Vec<usize>,
    /// Indices into `Module::blocks`; the first is the entry.
    pub blocks: Range<usize>,
}

#[derive(Default)]
pub(super) struct Module<'a> {
    pub instructions: Vec<Instruction<'a>>,
    /// By id: the position of its definition plus one, or 0.
    definitions: Vec<u32>,
    pub decorations: DecorationTable,
    sets: rustc_hash::FxHashMap<Id, InstructionSet>,
    /// The number of instructions before the first function.
    globals: usize,
    pub functions: Vec<Function>,
    pub blocks: Vec<SpirvBlock>,
}

/// Where the next instruction falls.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ModulePart {
    Globals,
    Parameters,
    InBlock,
    BetweenBlocks,
    BetweenFunctions,
}

impl<'a> Module<'a> {
    pub fn parse(words: &'a [u32]) -> Result<Self> {
        let mut reader = Reader::new(words)?;
        let mut module = Self {
            instructions: Vec::with_capacity(words.len() / 4),
            definitions: vec![0; reader.bound as usize],
            ..Self::default()
        };
        let mut place = ModulePart::Globals;
        while let Some(site) = reader.next_site() {
            let trailing = place == ModulePart::BetweenFunctions && !may_follow_function(site.opcode);
            let read = if trailing {
                Err(Problem::TrailingWords.into())
            } else {
                reader.read()
            };
            place = read
                .and_then(|instruction| module.add(instruction, place))
                .map_err(|error| error.at(site))?;
        }
        let unfinished = match place {
            ModulePart::BetweenFunctions => return Ok(module),
            ModulePart::Globals => Error::from(Problem::Unfinished("before its first function")),
            _ => Error::from(Problem::Unfinished("inside a function")),
        };
        Err(match module.instructions.last() {
            Some(last) => unfinished.at(last.site()),
            None => unfinished,
        })
    }

    /// The instructions before the first function.
    pub fn globals(&self) -> &[Instruction<'a>] {
        &self.instructions[..self.globals]
    }

    pub fn bound(&self) -> u32 {
        self.definitions.len() as u32
    }

    /// The position of the instruction that defines `id`.
    pub fn position(&self, id: Id) -> Result<usize> {
        match self.definitions.get(id as usize) {
            Some(0) => Err(Problem::Undefined(id).into()),
            Some(&position) => Ok(position as usize - 1),
            None => Err(Problem::IdOutOfRange {
                id,
                bound: self.bound(),
            }
            .into()),
        }
    }

    pub fn definition(&self, id: Id) -> Result<&Instruction<'a>> {
        Ok(&self.instructions[self.position(id)?])
    }

    /// The text of an `OpString`.
    pub fn string(&self, id: Id) -> Result<String> {
        match self.definition(id)? {
            definition @ Instruction { op: Op::String, .. } => Ok(definition.string(0).0),
            _ => Err(Error::wrong_type(id, "a string")),
        }
    }

    pub fn instruction_set(&self, id: Id) -> Result<InstructionSet> {
        self.sets
            .get(&id)
            .copied()
            .ok_or_else(|| Error::wrong_type(id, "an extended instruction set"))
    }

    /// The index in `functions` of the function `id`.
    pub fn function_index(&self, id: Id) -> Result<usize> {
        let position = self.position(id)?;
        let found = self
            .functions
            .binary_search_by_key(&position, |function| function.start);
        found.map_err(|_| Error::wrong_type(id, "a function"))
    }

    /// The index, counted from the entry of `function`, of the block labelled `id`.
    pub fn block_index(&self, function: &Function, id: Id) -> Result<usize> {
        let start = self.position(id)? + 1;
        let found = self.blocks[function.blocks.clone()].binary_search_by_key(&start, |block| block.body.start);
        found.map_err(|_| Error::wrong_type(id, "a label of this function"))
    }

    fn add(&mut self, instruction: Instruction<'a>, place: ModulePart) -> Result<ModulePart> {
        let position = self.instructions.len();
        if instruction.result != 0 {
            let definition = &mut self.definitions[instruction.result as usize];
            if *definition != 0 {
                return Err(Problem::Redefined(instruction.result).into());
            }
            *definition = position as u32 + 1;
        }
        self.instructions.push(instruction);
        if matches!(instruction.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR) {
            self.check_extended_operands(&instruction)?;
        }
        let misplaced = || {
            Err(Error::invalid(
                "the instruction is not allowed in this part of the module",
            ))
        };
        Ok(match (instruction.op, place) {
            (Op::Function, ModulePart::Globals | ModulePart::BetweenFunctions) => {
                let first = self.blocks.len();
                self.functions.push(Function {
                    start: position,
                    parameters: Vec::new(),
                    blocks: first..first,
                });
                ModulePart::Parameters
            }
            (Op::FunctionParameter, ModulePart::Parameters) => {
                self.functions
                    .last_mut()
                    .into_iter()
                    .for_each(|function| function.parameters.push(position));
                place
            }
            (Op::Label, ModulePart::Parameters | ModulePart::BetweenBlocks) => {
                let body = position + 1..position + 1;
                self.blocks.push(SpirvBlock {
                    label: instruction.result,
                    body,
                    merge: None,
                    terminator: position,
                });
                self.functions
                    .last_mut()
                    .into_iter()
                    .for_each(|function| function.blocks.end += 1);
                ModulePart::InBlock
            }
            (Op::FunctionEnd, ModulePart::BetweenBlocks) => ModulePart::BetweenFunctions,
            (Op::Function | Op::FunctionParameter | Op::Label | Op::FunctionEnd, _) => return misplaced(),
            (_, ModulePart::Globals) => {
                self.add_global(&instruction)?;
                place
            }
            (op, ModulePart::InBlock) => self.add_to_block(op, position)?,
            (Op::Line | Op::NoLine | Op::Nop | Op::ExtInst | Op::ExtInstWithForwardRefsKHR, _) => place,
            _ => return misplaced(),
        })
    }

    fn check_extended_operands(&self, instruction: &Instruction) -> Result<()> {
        if self.sets.get(&instruction.operands[0]) == Some(&InstructionSet::LegacyDebugInfo) {
            return Ok(());
        }
        let bound = self.bound();
        let stray = instruction.operands[2..].iter().find(|id| !(1..bound).contains(id));
        stray.map_or(Ok(()), |&id| Err(Problem::IdOutOfRange { id, bound }.into()))
    }

    fn add_global(&mut self, instruction: &Instruction) -> Result<()> {
        self.globals += 1;
        match instruction.op {
            Op::Capability => features::check_capability(instruction.operands[0]),
            Op::Extension => features::check_extension(&instruction.string(0).0),
            Op::ExtInstImport => {
                let set = match instruction.string(0).0.as_str() {
                    "GLSL.std.450" => InstructionSet::Glsl,
                    "NonSemantic.DebugPrintf" => InstructionSet::Printf,
                    // Each version only adds to the one before.
                    name if name.starts_with("NonSemantic.Shader.DebugInfo.") => InstructionSet::DebugInfo,
                    "OpenCL.DebugInfo.100" | "DebugInfo" => InstructionSet::LegacyDebugInfo,
                    name if name.starts_with("NonSemantic.") => InstructionSet::Ignored,
                    name => return Err(Error::unsupported("extended instruction set", name)),
                };
                self.sets.insert(instruction.result, set);
                Ok(())
            }
            _ => self.decorations.record(instruction),
        }
    }

    fn add_to_block(&mut self, op: Op, position: usize) -> Result<ModulePart> {
        let block = self
            .blocks
            .last_mut()
            .ok_or_else(|| Error::invalid("the instruction is outside any block"))?;
        match op {
            Op::SelectionMerge | Op::LoopMerge => {
                require(
                    block.merge.replace(position).is_none(),
                    "a block has two merge instructions",
                )?;
            }
            Op::Branch
            | Op::BranchConditional
            | Op::Switch
            | Op::Return
            | Op::ReturnValue
            | Op::Kill
            | Op::TerminateInvocation
            | Op::IgnoreIntersectionKHR
            | Op::TerminateRayKHR
            | Op::Unreachable => {
                block.body.end = position;
                block.terminator = position;
                return Ok(ModulePart::BetweenBlocks);
            }
            _ => {}
        }
        Ok(ModulePart::InBlock)
    }
}

fn may_follow_function(opcode: u16) -> bool {
    matches!(
        Op::from_u32(opcode.into()),
        Some(Op::Function | Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
    )
}
