//! Instructions on virtual registers.

use std::ops::Range;

use iced_x86::{Code, OpKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::opcodes::{Family, Fused, LOAD, STORE};
use super::processor::Processor;
use crate::ir::{Access, AtomicOp};

/// The vectors of scratch space at the bottom of the frame.
#[derive(Clone, Copy)]
pub(super) enum Scratch {
    /// Where the lanes that are off load and store.
    Sink,
    /// Where one value waits while others move in a cycle.
    Cycle,
    /// Where a register's value waits while a move from memory to memory passes through it.
    Borrowed,
}

impl Scratch {
    /// The room for each.
    const BYTES: i32 = 64;
    pub const END: i32 = (Scratch::Borrowed as i32 + 1) * Self::BYTES;

    pub fn offset(self) -> i32 {
        self as i32 * Self::BYTES
    }
}

/// A kind of register.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Class {
    Scalar,
    Vector,
    Mask,
}

impl Class {
    pub const COUNT: usize = 3;
    pub const ALL: [Class; Self::COUNT] = [SCALAR, VECTOR, MASK];
}

pub(super) const SCALAR: Class = Class::Scalar;
pub(super) const VECTOR: Class = Class::Vector;
pub(super) const MASK: Class = Class::Mask;

/// A virtual register, which is written once. Its bits are its number, whether it is a constant, and its class.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct VReg(u32);

impl VReg {
    const CONSTANT: u32 = 4;

    pub const fn new(index: usize, class: Class) -> VReg {
        VReg((index as u32) << 3 | class as u32)
    }

    /// The register of this number as one of [`Listing::constants`].
    pub fn constant(self) -> VReg {
        VReg(self.0 | Self::CONSTANT)
    }

    pub fn is_constant(self) -> bool {
        self.0 & Self::CONSTANT != 0
    }

    pub fn index(self) -> usize {
        self.0 as usize >> 3
    }

    pub fn class(self) -> Class {
        Class::ALL[self.0 as usize & 3]
    }
}

pub(super) const RAX: u8 = 0;
pub(super) const RDX: u8 = 2;
pub(super) const ARGUMENTS: [u8; 6] = [7, 6, 2, 1, 8, 9];
pub(super) const CALLER_SAVED: [u8; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];
pub(super) const CALLEE_SAVED: [u8; 5] = [3, 12, 13, 14, 15];

/// The part of a register that an instruction names.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Size {
    Byte,
    Word,
    Dword,
    Qword,
    Xmm,
    Ymm,
    Zmm,
    K,
}

/// The encoding and vector width of one routine.
#[derive(Clone, Copy)]
pub(super) struct Isa {
    pub evex: bool,
    pub processor: Processor,
    pub lanes: usize,
    pub size: Size,
}

impl Isa {
    /// The register that holds half a vector.
    pub fn half(self) -> Size {
        if self.size == Size::Zmm { Size::Ymm } else { Size::Xmm }
    }

    pub fn all_lanes(self) -> u32 {
        (1 << self.lanes) - 1
    }

    /// The instructions that load and store a whole register of a class, and the size that they name.
    pub fn moves(self, class: Class) -> (Code, Code, Size) {
        match class {
            SCALAR => (Code::Mov_r64_rm64, Code::Mov_rm64_r64, Size::Qword),
            VECTOR => (self.code(LOAD), self.code(STORE), self.size),
            MASK => (Code::VEX_Kmovw_kr_km16, Code::VEX_Kmovw_m16_kr, Size::K),
        }
    }
}

/// A condition code, in x86's numbering.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Cc(pub u8);

impl Cc {
    pub const BELOW: Cc = Cc(2);
    pub const EQUAL: Cc = Cc(4);
    pub const NOT_EQUAL: Cc = Cc(5);
    pub const BELOW_OR_EQUAL: Cc = Cc(6);
    pub const ABOVE: Cc = Cc(7);
    pub const SIGN: Cc = Cc(8);
    pub const LESS: Cc = Cc(12);
    pub const LESS_OR_EQUAL: Cc = Cc(14);
    pub const GREATER: Cc = Cc(15);

    pub fn negated(self) -> Cc {
        Cc(self.0 ^ 1)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Base {
    Register(VReg),
    /// The constants after the code.
    Pool,
    /// The routine's stack slots.
    Slots,
    /// The spill slot of a vector, whose lanes are read one by one.
    Lanes(VReg),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Mem {
    pub base: Base,
    /// A register and its scale.
    pub index: Option<(VReg, u8)>,
    /// The index is half a vector, with an offset for each pair of lanes.
    pub has_half_index: bool,
    pub displacement: i32,
    pub broadcast: bool,
}

impl Mem {
    pub fn new(base: Base, displacement: i32) -> Mem {
        Mem {
            base,
            index: None,
            has_half_index: false,
            displacement,
            broadcast: false,
        }
    }
}

/// An operand. They come in the instruction's own order, with those that it does not name anywhere among them.
#[derive(Clone, Copy)]
pub(super) enum Arg {
    Def(VReg, Size),
    /// Written while inputs are still needed, so it shares a register with none.
    Early(VReg, Size),
    Use(VReg, Size),
    /// A register or a spill slot.
    Any(VReg, Size),
    /// The first is written over the second. At most one per instruction.
    Tied(VReg, VReg, Size),
    Mem(Mem),
    Imm(OpKind, i64),
    /// Lanes that are off keep the destination.
    Merging(VReg),
    Zeroing(VReg),
    /// An unnamed input, output or early output in this scalar register.
    FixedUse(VReg, u8),
    FixedDef(VReg, u8),
    FixedEarly(VReg, u8),
}

impl Arg {
    pub fn byte(value: impl Into<u64>) -> Arg {
        Arg::Imm(OpKind::Immediate8, value.into() as i64)
    }

    pub fn inputs(self) -> impl Iterator<Item = VReg> {
        let (first, second) = match self {
            Arg::Use(input, _)
            | Arg::Any(input, _)
            | Arg::Tied(_, input, _)
            | Arg::Merging(input)
            | Arg::Zeroing(input)
            | Arg::FixedUse(input, _) => (Some(input), None),
            Arg::Mem(Mem { base, index, .. }) => {
                let base = match base {
                    Base::Register(input) | Base::Lanes(input) => Some(input),
                    Base::Pool | Base::Slots => None,
                };
                (base, index.map(|(index, _)| index))
            }
            _ => (None, None),
        };
        first.into_iter().chain(second)
    }

    pub fn output(self) -> Option<VReg> {
        match self {
            Arg::Def(output, _)
            | Arg::Early(output, _)
            | Arg::Tied(output, ..)
            | Arg::FixedDef(output, _)
            | Arg::FixedEarly(output, _) => Some(output),
            _ => None,
        }
    }

    /// The number of the scalar register that an unnamed operand must be in.
    pub fn fixed_register(self) -> Option<u8> {
        match self {
            Arg::FixedUse(_, number) | Arg::FixedDef(_, number) | Arg::FixedEarly(_, number) => Some(number),
            _ => None,
        }
    }
}

/// What an instruction becomes once it has its registers. [`super::sequences`] has those that take several.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Plain(Code),
    /// Its last two operands may be swapped.
    Commutative(Code),
    /// A multiply-add, whose three inputs may come in any order.
    Fused(Fused),
    Locked(Code),
    /// Names its one register three times, as in clearing it.
    Idiom(Code),
    /// What is left of an instruction that was taken back.
    Nothing,
    Entry,
    Jump,
    /// To the block's first successor if the condition holds.
    Branch(Cc),
    Return,
    Call,
    /// Stores a vector whose lanes will be loaded one by one.
    LayOut,
    Gather(Access),
    /// The processor's own gather.
    NativeGather(Family),
    MaskedStore,
    Quotient,
    Scatter(Access),
    AtomicLoop(AtomicOp),
}

pub(super) struct Inst {
    pub kind: Kind,
    pub args: Range<u32>,
}

/// A block. Only one with several predecessors has parameters, and each of those ends in a plain jump.
pub(super) struct BlockInfo {
    pub insts: Range<usize>,
    pub predecessors: SmallVec<[usize; 2]>,
    pub successors: SmallVec<[usize; 2]>,
    pub params: Vec<VReg>,
    /// The values of the successor's parameters.
    pub edge_args: Vec<VReg>,
    pub cold: bool,
    /// The number of loops around the block.
    pub depth: u32,
    /// The top of the innermost of them, or the first block.
    pub header: usize,
}

/// The instructions of a routine. A block comes after those that dominate it.
pub(super) struct Listing {
    pub isa: Isa,
    pub blocks: Vec<BlockInfo>,
    pub insts: Vec<Inst>,
    pub args: Vec<Arg>,
    /// The instruction that makes each constant, wherever the allocator wants it. It reads no register, and keeps the
    /// flags.
    pub constants: FxHashMap<VReg, Inst>,
    pub registers: usize,
}

impl Listing {
    /// An empty listing in which the registers below `registers` are taken.
    pub fn new(isa: Isa, registers: usize) -> Self {
        Self {
            isa,
            blocks: Vec::new(),
            insts: Vec::with_capacity(registers),
            args: Vec::with_capacity(3 * registers),
            constants: FxHashMap::default(),
            registers,
        }
    }

    /// A new virtual register.
    pub fn register(&mut self, class: Class) -> VReg {
        self.registers += 1;
        VReg::new(self.registers - 1, class)
    }

    pub fn push(&mut self, kind: Kind, args: &[Arg]) {
        let first = self.args.len() as u32;
        self.args.extend_from_slice(args);
        let args = first..self.args.len() as u32;
        self.insts.push(Inst { kind, args });
    }

    pub fn args(&self, inst: &Inst) -> &[Arg] {
        &self.args[inst.args.start as usize..inst.args.end as usize]
    }
}
