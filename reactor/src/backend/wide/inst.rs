//! Instructions on virtual registers, and the register allocator's view of them.

use std::ops::Range;

use iced_x86::{Code, OpKind};
use regalloc2::{Block, InstRange, MachineEnv, Operand, OperandKind, PReg, PRegSet, RegClass, VReg};
use smallvec::SmallVec;

use super::opcodes::{LOAD, STORE};
use crate::ir::{Access, AtomicOp};

/// The vectors of the frame's scratch space, whose lanes are read or written one by one.
#[derive(Clone, Copy)]
pub(super) enum Scratch {
    /// The offsets or last pointers of a gather or scatter, or a vector that a lane is extracted from.
    Lanes,
    /// Its first pointers.
    Pointers,
    /// What a scatter stores.
    Stored,
    /// Where the lanes that are off load and store.
    Sink,
}

impl Scratch {
    pub const COUNT: usize = Scratch::Sink as usize + 1;
    /// The room for each.
    pub const BYTES: i32 = 64;

    pub fn offset(self) -> i32 {
        self as i32 * Self::BYTES
    }
}

pub(super) const SCALAR: RegClass = RegClass::Int;
pub(super) const VECTOR: RegClass = RegClass::Float;
pub(super) const MASK: RegClass = RegClass::Vector;

pub(super) const RAX: u8 = 0;
pub(super) const RDX: u8 = 2;
pub(super) const ARGUMENTS: [u8; 6] = [7, 6, 2, 1, 8, 9];
const CALLER_SAVED: [u8; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];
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
    pub fn moves(self, class: RegClass) -> (Code, Code, Size) {
        match class {
            SCALAR => (Code::Mov_r64_rm64, Code::Mov_rm64_r64, Size::Qword),
            VECTOR => (self.code(LOAD), self.code(STORE), self.size),
            MASK => (Code::VEX_Kmovw_kr_km16, Code::VEX_Kmovw_m16_kr, Size::K),
        }
    }

    pub fn registers(self) -> MachineEnv {
        let (vectors, masks) = if self.evex { (0..32, 1..8) } else { (0..16, 0..0) };
        MachineEnv {
            preferred_regs_by_class: [set(SCALAR, CALLER_SAVED), set(VECTOR, vectors), set(MASK, masks)],
            non_preferred_regs_by_class: [set(SCALAR, CALLEE_SAVED), PRegSet::empty(), PRegSet::empty()],
            scratch_by_class: [None; 3],
            fixed_stack_slots: Vec::new(),
        }
    }
}

fn set(class: RegClass, numbers: impl IntoIterator<Item = u8>) -> PRegSet {
    numbers
        .into_iter()
        .map(|number| PReg::new(number.into(), class))
        .collect()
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
    /// The values that pass between [segments](super::segments).
    Homes,
    /// The start of the [`Scratch`] vectors.
    Scratch,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Mem {
    pub base: Base,
    /// A register and its scale.
    pub index: Option<(VReg, u8)>,
    pub displacement: i32,
    pub broadcast: bool,
}

impl Mem {
    pub fn new(base: Base, displacement: i32) -> Mem {
        Mem {
            base,
            index: None,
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

    /// The same operand on the registers that `rename` gives.
    pub fn renamed(mut self, rename: &mut impl FnMut(VReg, OperandKind) -> VReg) -> Arg {
        let (output, inputs) = match &mut self {
            Arg::Def(output, _) | Arg::Early(output, _) | Arg::FixedDef(output, _) | Arg::FixedEarly(output, _) => {
                (Some(output), [None, None])
            }
            Arg::Use(input, _)
            | Arg::Any(input, _)
            | Arg::Merging(input)
            | Arg::Zeroing(input)
            | Arg::FixedUse(input, _) => (None, [Some(input), None]),
            Arg::Tied(output, input, _) => (Some(output), [Some(input), None]),
            Arg::Mem(Mem { base, index, .. }) => {
                let base = if let Base::Register(base) = base {
                    Some(base)
                } else {
                    None
                };
                (None, [base, index.as_mut().map(|(index, _)| index)])
            }
            Arg::Imm(..) => (None, [None, None]),
        };
        inputs
            .into_iter()
            .flatten()
            .for_each(|input| *input = rename(*input, OperandKind::Use));
        output
            .into_iter()
            .for_each(|output| *output = rename(*output, OperandKind::Def));
        self
    }

    /// Appends the allocator's operands to those of the instruction, which start at `first`.
    fn constrain(self, operands: &mut Vec<Operand>, first: usize) {
        let fixed = |number: u8| PReg::new(number.into(), SCALAR);
        match self {
            Arg::Def(register, _) => operands.push(Operand::reg_def(register)),
            Arg::Early(register, _) => operands.push(Operand::reg_temp(register)),
            Arg::Use(register, _) | Arg::Merging(register) | Arg::Zeroing(register) => {
                operands.push(Operand::reg_use(register))
            }
            Arg::Any(register, _) => operands.push(Operand::any_use(register)),
            Arg::Tied(output, input, _) => {
                operands.extend([
                    Operand::reg_use(input),
                    Operand::reg_reuse_def(output, operands.len() - first),
                ]);
            }
            Arg::Mem(Mem { base, index, .. }) => {
                if let Base::Register(base) = base {
                    operands.push(Operand::reg_use(base));
                }
                operands.extend(index.map(|(index, _)| Operand::reg_use(index)));
            }
            Arg::Imm(..) => {}
            Arg::FixedUse(register, number) => operands.push(Operand::reg_fixed_use(register, fixed(number))),
            Arg::FixedDef(register, number) => operands.push(Operand::reg_fixed_def(register, fixed(number))),
            Arg::FixedEarly(register, number) => {
                operands.push(Operand::reg_fixed_def_at_start(register, fixed(number)))
            }
        }
    }
}

/// What an instruction becomes once it has its registers. [`super::sequences`] has those that take several.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Plain(Code),
    Locked(Code),
    /// Names its one register three times, as in clearing it.
    Idiom(Code),
    Entry,
    Jump,
    /// To the block's first successor if the condition holds.
    Branch(Cc),
    Return,
    /// Jumps to the start of this segment.
    Leave(u32),
    Call,
    /// Stores a vector whose lanes will be loaded one by one. It is left out if the scratch space still has the vector.
    LayOut,
    Gather(Access),
    MaskedGather,
    MaskedStore,
    Scatter(Access),
    AtomicLoop(AtomicOp),
}

pub(super) struct Inst {
    pub kind: Kind,
    pub args: Range<u32>,
    pub operands: Range<u32>,
}

#[derive(Default)]
pub(super) struct BlockInfo {
    pub insts: Range<usize>,
    pub predecessors: SmallVec<[Block; 2]>,
    pub successors: SmallVec<[Block; 2]>,
    pub params: Vec<VReg>,
    /// For each successor, the values of its parameters.
    pub edge_args: [Vec<VReg>; 2],
    pub cold: bool,
    /// The number of loops around the block.
    pub depth: u32,
}

/// The instructions of a routine, or of one of its segments.
pub(super) struct Listing {
    pub isa: Isa,
    pub blocks: Vec<BlockInfo>,
    pub insts: Vec<Inst>,
    pub args: Vec<Arg>,
    pub operands: Vec<Operand>,
    pub registers: usize,
}

impl Listing {
    /// An empty listing with room for `insts` instructions.
    pub fn new(isa: Isa, insts: usize) -> Self {
        let args = Vec::with_capacity(3 * insts);
        let operands = Vec::with_capacity(3 * insts);
        Self {
            isa,
            blocks: Vec::new(),
            insts: Vec::with_capacity(insts),
            args,
            operands,
            registers: 0,
        }
    }

    /// A new virtual register.
    pub fn register(&mut self, class: RegClass) -> VReg {
        self.registers += 1;
        VReg::new(self.registers - 1, class)
    }

    pub fn push(&mut self, kind: Kind, args: &[Arg]) {
        let first_arg = self.args.len() as u32;
        let first = self.operands.len();
        self.args.extend_from_slice(args);
        args.iter().for_each(|arg| arg.constrain(&mut self.operands, first));
        let args = first_arg..self.args.len() as u32;
        let operands = first as u32..self.operands.len() as u32;
        self.insts.push(Inst { kind, args, operands });
    }

    pub fn operands(&self, inst: &Inst) -> &[Operand] {
        &self.operands[inst.operands.start as usize..inst.operands.end as usize]
    }

    pub fn args(&self, inst: &Inst) -> &[Arg] {
        &self.args[inst.args.start as usize..inst.args.end as usize]
    }
}

impl regalloc2::Function for Listing {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let insts = &self.blocks[block.index()].insts;
        InstRange::new(regalloc2::Inst::new(insts.start), regalloc2::Inst::new(insts.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].cold
    }

    fn is_ret(&self, inst: regalloc2::Inst) -> bool {
        matches!(self.insts[inst.index()].kind, Kind::Return | Kind::Leave(_))
    }

    fn is_branch(&self, inst: regalloc2::Inst) -> bool {
        matches!(self.insts[inst.index()].kind, Kind::Jump | Kind::Branch(_))
    }

    fn branch_blockparams(&self, block: Block, _: regalloc2::Inst, successor: usize) -> &[VReg] {
        &self.blocks[block.index()].edge_args[successor]
    }

    fn inst_operands(&self, inst: regalloc2::Inst) -> &[Operand] {
        self.operands(&self.insts[inst.index()])
    }

    fn inst_clobbers(&self, inst: regalloc2::Inst) -> PRegSet {
        match self.insts[inst.index()].kind {
            Kind::Call => {
                set(SCALAR, CALLER_SAVED.into_iter().filter(|&number| number != RAX))
                    | set(VECTOR, 0..32)
                    | set(MASK, 1..8)
            }
            _ => PRegSet::empty(),
        }
    }

    fn num_vregs(&self) -> usize {
        self.registers
    }

    /// In units of 8 bytes.
    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == VECTOR { self.isa.lanes / 2 } else { 1 }
    }
}
