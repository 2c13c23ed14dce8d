//! Instructions on virtual registers, each of which is written in one place.

use interpreter::Opcode;
use smallvec::SmallVec;

use crate::ir::{Block, Cond};

/// A virtual register.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct Register(pub u32);

impl Register {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Class {
    Scalar,
    Vector,
    /// A scalar that the frame starts with, and that is never written.
    Argument(u8),
    Constant(u64),
}

/// A register, or some of it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Place {
    pub register: Register,
    /// Where a piece starts, in bytes. `None` for a whole register, in which a narrow scalar is extended by zeros.
    pub piece: Option<u8>,
}

impl Place {
    /// The piece that starts this many words further on.
    pub fn at(self, word: usize) -> Place {
        Place {
            register: self.register,
            piece: Some(self.piece.unwrap_or(0) + 4 * word as u8),
        }
    }
}

impl From<Register> for Place {
    fn from(register: Register) -> Self {
        Place { register, piece: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Operand {
    Place(Place),
    Number(u32),
    /// An offset among the stack slots.
    Slot(u32),
}

impl From<Place> for Operand {
    fn from(place: Place) -> Self {
        Operand::Place(place)
    }
}

pub(super) type Operands = SmallVec<[Operand; 4]>;

pub(super) struct Instruction {
    pub opcode: Opcode,
    /// The first operand, if the instruction has a result.
    pub result: Option<Register>,
    pub operands: Operands,
    /// Whether it must run even if nothing uses its result.
    pub has_effect: bool,
}

impl Instruction {
    pub fn reads(&self) -> impl Iterator<Item = Register> {
        self.operands.iter().filter_map(|operand| match operand {
            Operand::Place(place) => Some(place.register),
            Operand::Number(_) | Operand::Slot(_) => None,
        })
    }
}

/// A comparison of two scalars.
#[derive(Clone, Copy)]
pub(super) struct Test {
    pub cond: Cond,
    pub is_long: bool,
    pub sides: [Place; 2],
}

impl Test {
    pub fn negated(self) -> Test {
        Test {
            cond: self.cond.negated_and_swapped(),
            sides: [self.sides[1], self.sides[0]],
            ..self
        }
    }

    /// The opcode that gives the answer, and the one that jumps if it is yes.
    pub fn opcodes(self) -> [Opcode; 2] {
        use Opcode::*;
        match (self.cond, self.is_long) {
            (Cond::Eq, false) => [Equal32, IfEqual32],
            (Cond::Ne, false) => [NotEqual32, IfNotEqual32],
            (Cond::LtS, false) => [LessS32, IfLessS32],
            (Cond::LeS, false) => [LessEqualS32, IfLessEqualS32],
            (Cond::LtU, false) => [LessU32, IfLessU32],
            (Cond::LeU, false) => [LessEqualU32, IfLessEqualU32],
            (Cond::Eq, true) => [Equal64, IfEqual64],
            (Cond::Ne, true) => [NotEqual64, IfNotEqual64],
            (Cond::LtS, true) => [LessS64, IfLessS64],
            (Cond::LeS, true) => [LessEqualS64, IfLessEqualS64],
            (Cond::LtU, true) => [LessU64, IfLessU64],
            (Cond::LeU, true) => [LessEqualU64, IfLessEqualU64],
        }
    }
}

/// How a block ends.
pub(super) enum Ending {
    /// With what each phi of the target takes.
    Jump(Block, Vec<(Register, Place)>),
    /// To the first block if the test holds. Neither has phis.
    Branch(Test, [Block; 2]),
    Return(Place),
}

impl Ending {
    pub fn reads(&self) -> SmallVec<[Register; 4]> {
        match self {
            Ending::Jump(_, moves) => moves.iter().map(|(_, from)| from.register).collect(),
            Ending::Branch(test, _) => test.sides.iter().map(|side| side.register).collect(),
            Ending::Return(value) => [value.register].into_iter().collect(),
        }
    }

    pub fn targets(&self) -> &[Block] {
        match self {
            Ending::Jump(target, _) => std::slice::from_ref(target),
            Ending::Branch(_, targets) => targets,
            Ending::Return(_) => &[],
        }
    }
}

pub(super) struct ListedBlock {
    pub is_cold: bool,
    pub phis: Vec<Register>,
    pub instructions: Vec<Instruction>,
    pub ending: Ending,
}

pub(super) struct Listing {
    pub lanes: usize,
    /// For each register.
    pub classes: Vec<Class>,
    /// In reverse postorder.
    pub blocks: Vec<ListedBlock>,
    /// For each label, its index in `blocks`.
    pub indices: Vec<usize>,
}

impl Listing {
    /// Drops the instructions whose results nothing reads, because their users have taken them in.
    pub fn remove_dead(&mut self) {
        let mut is_read = vec![false; self.classes.len()];
        let endings = self.blocks.iter().flat_map(|block| block.ending.reads());
        endings.for_each(|register| is_read[register.index()] = true);
        for block in self.blocks.iter_mut().rev() {
            block.instructions.reverse();
            block.instructions.retain(|instruction| {
                let stays = instruction.has_effect || instruction.result.is_some_and(|result| is_read[result.index()]);
                if stays {
                    instruction.reads().for_each(|read| is_read[read.index()] = true);
                }
                stays
            });
            block.instructions.reverse();
        }
    }
}
