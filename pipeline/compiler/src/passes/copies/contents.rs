//! What is known at one point of a program: which values, and which words of private variables, are copies of memory.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::fold::fold;
use crate::ir::{BinaryOp, Flags, Inst, OffsetOp, Op, Program, Space, Type, Value, Variable};

/// The instructions and places that the pass looks at in one program, beyond a single walk.
const BUDGET: usize = 1 << 22;
/// A larger distance from a base may be a negative one.
const MAX_DISTANCE: u64 = i32::MAX as u64;

/// A scalar in memory, as it was when it was loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Original {
    pub space: Space,
    /// The resource and the array element of a buffer.
    pub descriptor: Option<[Value; 2]>,
    /// What `offset` is added to.
    pub base: Option<Value>,
    pub offset: u32,
    pub ty: Type,
    pub flags: Flags,
    /// How often the memory had been written; `None` if it never is.
    pub version: Option<u32>,
}

/// What a value is.
#[derive(Clone, Copy)]
pub(super) enum Known {
    Constant(u64),
    /// Another value plus a constant.
    Sum(Value, u32),
    Copy(Original),
}

/// The words of a variable that are copies, by their offsets.
#[derive(Default)]
struct Copies {
    words: FxHashMap<u32, Original>,
    /// The loops around the stores.
    loop_depth: usize,
}

pub(super) struct Contents<'a> {
    program: &'a Program,
    values: FxHashMap<Value, Known>,
    /// The values of the loop that is being rehearsed, in its current iteration.
    pub rehearsed: FxHashMap<Value, Known>,
    variables: FxHashMap<Variable, Copies>,
    /// The variables that the enclosing blocks have stored copies in, oldest first.
    filled: Vec<Variable>,
    /// By [`aliases`], the writes so far.
    versions: FxHashMap<Space, u32>,
    budget: usize,
}

/// The one name of all spaces that can reach the same bytes as this one.
fn aliases(space: Space) -> Space {
    if space == Space::Physical { Space::Buffer } else { space }
}

impl<'a> Contents<'a> {
    pub fn new(program: &'a Program) -> Self {
        Contents {
            program,
            values: FxHashMap::default(),
            rehearsed: FxHashMap::default(),
            variables: FxHashMap::default(),
            filled: Vec::new(),
            versions: FxHashMap::default(),
            budget: BUDGET,
        }
    }

    /// `None` if that much work is not left.
    pub fn spend(&mut self, work: usize) -> Option<()> {
        self.budget = self.budget.checked_sub(work)?;
        Some(())
    }

    /// What [`Self::leave_block`] takes.
    pub fn enter_block(&self) -> usize {
        self.filled.len()
    }

    /// Forgets the copies that a block has made, since the code after it may be reached without them.
    pub fn leave_block(&mut self, entry: usize) {
        self.filled
            .drain(entry..)
            .for_each(|variable| _ = self.variables.remove(&variable));
    }

    /// What a word of a variable is a copy of, if that still has the same value.
    pub fn original(&self, variable: Variable, offset: u32) -> Option<Original> {
        let original = *self.variables.get(&variable)?.words.get(&offset)?;
        original
            .version
            .is_none_or(|version| version == self.version(original.space))
            .then_some(original)
    }

    /// The loops around the stores that filled a variable.
    pub fn loop_depth(&self, variable: Variable) -> usize {
        self.variables.get(&variable).map_or(0, |copies| copies.loop_depth)
    }

    fn version(&self, space: Space) -> u32 {
        self.versions.get(&aliases(space)).copied().unwrap_or(0)
    }

    fn note_write(&mut self, space: Space) {
        *self.versions.entry(aliases(space)).or_default() += 1;
    }

    pub fn known(&self, value: Value) -> Known {
        let found = self.rehearsed.get(&value).or_else(|| self.values.get(&value)).copied();
        self.program
            .as_constant(value)
            .map(Known::Constant)
            .or(found)
            .unwrap_or(Known::Sum(value, 0))
    }

    pub fn constant(&self, value: Value) -> Option<u64> {
        if let Known::Constant(bits) = self.known(value) {
            Some(bits)
        } else {
            None
        }
    }

    pub fn copied(&self, value: Value) -> Option<Original> {
        if let Known::Copy(original) = self.known(value) {
            Some(original)
        } else {
            None
        }
    }

    /// Moves past an instruction that is inside `loop_depth` loops.
    pub fn run(&mut self, inst: &Inst, loop_depth: usize) {
        match inst.op {
            Op::Store(Space::Private(variable)) if let Some(offset) = self.constant(inst.args[0]) => {
                self.store(variable, offset as u32, self.copied(inst.args[1]), loop_depth);
            }
            _ if let Some(known) = self.evaluate(inst) => _ = self.values.insert(inst.results[0], known),
            _ => self.forget_what_changes(inst),
        }
    }

    /// Writes one word of a variable, with a copy or with anything else.
    pub fn store(&mut self, variable: Variable, offset: u32, original: Option<Original>, loop_depth: usize) {
        self.note_write(Space::Private(variable));
        let copies = self.variables.entry(variable).or_default();
        let Some(original) = original else {
            copies.words.remove(&offset);
            return;
        };
        copies.words.insert(offset, original);
        copies.loop_depth = loop_depth;
        self.filled.push(variable);
    }

    /// Forgets all that an instruction may overwrite, or may let other invocations overwrite.
    pub fn forget_what_changes(&mut self, inst: &Inst) {
        match inst.op {
            _ if let Some(space) = inst.written_space() => {
                self.note_write(space);
                if let Space::Private(variable) = space {
                    self.variables.remove(&variable);
                }
            }
            Op::Output(_) | Op::Probe(_) => {}
            ref op if op.has_effect() => [Space::Shared, Space::Buffer]
                .into_iter()
                .for_each(|at| self.note_write(at)),
            _ => {}
        }
    }

    /// What the result of arithmetic or of a load is, if anything is known.
    pub fn evaluate(&self, inst: &Inst) -> Option<Known> {
        let moved = |base: Value, bytes: u64| {
            let (base, offset) = if let Known::Sum(base, offset) = self.known(base) {
                (base, offset)
            } else {
                (base, 0)
            };
            let offset = bytes
                .checked_add(offset.into())
                .filter(|&offset| offset <= MAX_DISTANCE)?;
            Some(Known::Sum(base, offset as u32))
        };
        let constants: Option<SmallVec<[u64; 3]>> = inst.args.iter().map(|&arg| self.constant(arg)).collect();
        match (&inst.op, &inst.args[..]) {
            (&Op::Load(space), _) => self.loaded(inst, space).map(Known::Copy),
            (op, &[first, ..]) if op.is_arithmetic() && constants.is_some() => {
                let ty = self.program.ty(inst.results[0]);
                Some(Known::Constant(
                    fold(op, self.program.ty(first), &constants?, ty)? & ty.mask(),
                ))
            }
            (Op::Binary(BinaryOp::IAdd), &[a, b]) => match self.constant(a) {
                Some(bytes) => moved(b, bytes),
                None => moved(a, self.constant(b)?),
            },
            (&Op::Offset(OffsetOp::Step { stride, .. }), &[offset, index]) => {
                moved(offset, self.constant(index)? * u64::from(stride))
            }
            _ => None,
        }
    }

    fn loaded(&self, load: &Inst, space: Space) -> Option<Original> {
        let (&address, descriptor) = load.args.split_last()?;
        let (base, offset) = match self.known(address) {
            Known::Constant(offset) => (None, u32::try_from(offset).ok()?),
            Known::Sum(base, offset) => (Some(base), offset),
            Known::Copy(_) => (Some(address), 0),
        };
        let ty = self.program.ty(load.results[0]);
        if let (Space::Private(variable), None) = (space, base)
            && let Some(earlier) = self.original(variable, offset).filter(|earlier| earlier.ty == ty)
        {
            return Some(earlier);
        }
        let ends_with_loop = descriptor
            .iter()
            .chain(&base)
            .any(|value| self.rehearsed.contains_key(value));
        if ends_with_loop || load.flags.contains(Flags::VOLATILE) || matches!(space, Space::Frame(_)) {
            return None;
        }
        let is_constant = space == Space::PushConstant || load.flags.contains(Flags::READ_ONLY);
        let version = (!is_constant).then(|| self.version(space));
        Some(Original {
            space,
            descriptor: descriptor.try_into().ok(),
            base,
            offset,
            ty,
            flags: load.flags,
            version,
        })
    }
}
